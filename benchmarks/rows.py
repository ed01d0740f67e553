"""A row of the results, and the timing of commands and calls."""

import os
import subprocess
import sys
import time
import timeit
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean, median

ROOT = Path(__file__).parents[1]
COMMAND = Path(sys.executable).with_name("regenerate-bindings")
CORES = len(os.sched_getaffinity(0))
_ROUNDS = 15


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
    """With the default flags. Unless told otherwise, torchbindgen keeps its cache in `cwd`."""
    unwanted = ("CMAKE_CXX_COMPILER_LAUNCHER", "CXXFLAGS", "LDFLAGS", "MAKEFLAGS")
    variables = {name: value for name, value in os.environ.items() if name not in unwanted}
    variables["TORCHBINDGEN_CACHE"] = str(cwd / "cache")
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


def microseconds(calls: list[Callable[[], object]], number: int, repeats: int) -> list[list[float]]:
    """For each call, one sample a repeat: the best of several rounds, taken in turns."""
    samples: list[list[float]] = [[] for _ in calls]
    for _ in range(repeats):
        rounds = [[timeit.timeit(call, number=number) for call in calls] for _ in range(_ROUNDS)]
        for side, seconds in zip(samples, zip(*rounds, strict=True), strict=True):
            side.append(min(seconds) / number * 1e6)
    return samples


def geometric_means(timings: list[list[list[float]]]) -> list[list[float]]:
    """Of several results of `microseconds`, in the same form."""
    sides = zip(*timings, strict=True)
    return [[geometric_mean(kinds) for kinds in zip(*side, strict=True)] for side in sides]
