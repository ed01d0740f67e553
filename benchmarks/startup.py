"""Import time, and a run with nothing to do, each beside `import torch`."""

import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks.rows import Row, timed

_ROOT = Path(__file__).parents[1]
_IMPORTS = """
import time
start = time.perf_counter()
import torch
middle = time.perf_counter()
import torchcpp.nn
print(middle - start, time.perf_counter() - middle)
"""


def measure(scratch: Path, repeats: int) -> Iterator[Row]:
    command = Path(sys.executable).with_name("regenerate-bindings")
    idle, torch, ours = [], [], []
    for _ in range(5 * repeats):
        idle.append(timed(["env", "-C", _ROOT, command], scratch).seconds)
        output = subprocess.check_output([sys.executable, "-c", _IMPORTS], cwd=_ROOT / "generated")
        torch.append(float(output.split()[0]))
        ours.append(float(output.split()[1]))
    yield Row("run with nothing to do, against `import torch`", "s", idle, torch, 1 / 2)
    yield Row("`import torchcpp.nn`, against `import torch`", "s", ours, torch, 0.05)
