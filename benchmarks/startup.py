"""Import time, and a run with nothing to do, each beside `import torch`."""

import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.rows import COMMAND, ROOT, Row

_IMPORTS = """
import time
start = time.perf_counter()
import torch
middle = time.perf_counter()
import torchcpp.nn
print(middle - start, time.perf_counter() - middle)
"""


def measure(scratch: Path, repeats: int) -> Iterator[Row]:
    idle, torch, ours = [], [], []
    for _ in range(5 * repeats):
        start = time.perf_counter()
        subprocess.run([COMMAND], cwd=ROOT, check=True, capture_output=True)  # as `make` ran it
        idle.append(time.perf_counter() - start)
        output = subprocess.check_output([sys.executable, "-c", _IMPORTS], cwd=ROOT / "generated")
        torch.append(float(output.split()[0]))
        ours.append(float(output.split()[1]))
    yield Row("run with nothing to do, against `import torch`", "s", idle, torch, 1 / 4)
    yield Row("`import torchcpp.nn`, against `import torch`", "s", ours, torch, 0.05)
