"""A row of the results, and the timing of a command."""

import os
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path
from statistics import median


@dataclass(frozen=True)
class Row:
    measure: str
    unit: str
    ours: list[float]
    baseline: list[float]
    limit: float | None  # for the ratio

    def cells(self) -> list[str]:
        """The ratio is of the medians, and its spread that of the samples taken side by side."""
        ratio = median(self.ours) / median(self.baseline)
        paired = len(self.ours) == len(self.baseline)
        baselines = self.baseline if paired else [median(self.baseline)] * len(self.ours)
        ratios = [ours / theirs for ours, theirs in zip(self.ours, baselines, strict=True)]
        return [
            self.measure,
            f"{median(self.ours):.3g} {self.unit}",
            f"{median(self.baseline):.3g} {self.unit}",
            f"{ratio:.3f} ({min(ratios):.3f} to {max(ratios):.3f})",
            f"{self.limit:.3f}, {'met' if ratio <= self.limit else 'missed'}" if self.limit else "",
        ]


@dataclass(frozen=True)
class Usage:
    seconds: float
    peak_gigabytes: float  # of the largest process


def timed(command: list[str | Path], cwd: Path, **environment: str) -> Usage:
    unwanted = ("CMAKE_CXX_COMPILER_LAUNCHER", "TORCHBINDGEN_CACHE", "MAKEFLAGS")
    variables = {name: value for name, value in os.environ.items() if name not in unwanted}
    log = cwd / "bench.log"
    start = time.perf_counter()
    with log.open("w") as stream:
        process = subprocess.Popen(
            command, cwd=cwd, env=variables | environment, stdout=stream, stderr=stream
        )
        _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise SystemExit(f"{command[0]} failed:\n{log.read_text()[-3000:]}")
    return Usage(time.perf_counter() - start, usage.ru_maxrss * 1024 / 1e9)
