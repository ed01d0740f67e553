"""Gives each file as little of libtorch as it needs, precompiled.

Note [Tiers]
g++ instantiates the templates of all that is precompiled again in every file, so an empty file
takes seconds after <torch/torch.h>. A file that includes all of torch gets the smallest tier that
declares what it names, or lacks only a few headers, which are then added. Empty headers stand in
for <torch/torch.h> and its like. clang++ stores instantiations, and gets only the largest tier.
- The reader resolves each name against all of torch, and a template's open call to every function
  of its name. All that it finds is included, so the same overloads win.
- An extension also gets the <math.h> and <stdlib.h> that <Python.h> would bring, as they decide
  what a bare `exp(1.0f)` or `abs(0.5)` calls.
- A tier defines each macro of torch's that the file tests with `#if`.
- What else may be missing, such as a macro that the file expands, fails to compile. The build then
  compiles that file as it is written.

A file includes its tier with `-include`, which works with or without the compiled header beside it.
So a build that needs a tier only once or twice does not wait for it, and has it made afterwards.
"""

import fcntl
import os
import re
import signal
import subprocess
import time
from collections.abc import Callable, Sequence, Set
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, cached_property

from torchbindgen.build.failures import CompileError
from torchbindgen.build.prebuilt import Prebuilt, Store, wait_for
from torchbindgen.build.progress import TICK_SECONDS
from torchbindgen.build.toolchain import is_clang, plain_messages
from torchbindgen.readers.headers.bodies.scan import Usage

UMBRELLAS = ("torch/torch.h", "torch/all.h", "torch/extension.h")
# Code counts on torch for these, and they cost little.
_STANDARD = ("cassert", "chrono", "fstream", "iomanip", "iostream", "map", "random", "thread")
_TENSORS = (
    *_STANDARD,
    "torch/types.h",
    "torch/version.h",
    "ATen/Dispatch.h",
    "ATen/Parallel.h",
    "torch/library.h",
)
_MODULES = (
    *_TENSORS,
    "torch/enum.h",
    "torch/expanding_array.h",
    "torch/nn/cloneable.h",
    "torch/nn/module.h",
    "torch/nn/modules/container/any.h",
    "torch/nn/pimpl.h",
    "torch/nn/utils/rnn.h",
)
_ALL = (*_STANDARD, "torch/all.h")
_MOST_ADDED = 16  # beyond these, parsing them takes longer than the next tier does
_CAN_BE_ADDED = re.compile(r"torch/(?!.*(?:python|pybind))(?:(?!csrc/)|csrc/autograd/).*\.h")
_HEADER = "precompiled.h"
_MOST_IN_BACKGROUND = 2


class Tier:
    def __init__(self, entry: Prebuilt, command: Sequence[str]) -> None:
        self.entry = entry
        self.header = entry.folder / _HEADER
        self.stand_ins = entry.folder / "stand-ins"
        self._command = command
        self._compiled = entry.folder / f"{_HEADER}.gch"
        self._process: subprocess.Popen[bytes] | None = None

    @cached_property
    def files(self) -> set[str]:
        self.entry.finish()
        return set(map(_name, self.entry.inputs()))

    @cached_property
    def macros(self) -> set[str]:
        listed = (self.entry.finish() / "macros.txt").read_text(errors="replace")
        return set(re.findall(r"^#define (\w+)", listed, re.MULTILINE))

    def start(self) -> None:
        """Gives `compile` a head start. Either that or `cancel` must follow."""
        self._process = self._start(None)

    def compile(self, tick: Callable[[], None]) -> None:
        self._process = self._process or self._start(tick)
        try:
            if self._process and wait_for(self._process, tick):
                log = self.entry.folder / "precompiled.log"
                raise CompileError(log.read_text(errors="replace").splitlines(), log)
        finally:
            self.cancel()

    def cancel(self) -> None:
        if self._process and self._process.poll() is None:
            os.killpg(self._process.pid, signal.SIGTERM)
            self._process.wait()
        self._process = None

    def compile_later(self) -> None:
        """In a process that outlives this one, and yields to all others.

        Each takes over a gigabyte, so it needs one of a few slots. With none free, the next build
        asks again.
        """
        for number in range(_MOST_IN_BACKGROUND):
            with (self.entry.folder.parent / f"background-{number}.lock").open("ab") as slot:
                if _try_lock(slot.fileno()):
                    if process := self._start(None, ("nice", "-n", "19"), (slot.fileno(),)):
                        process.returncode = 0  # nobody waits for it, which Popen would warn of
                    return

    def _start(
        self, tick: Callable[[], None] | None, prefix: Sequence[str] = (), locks: Sequence[int] = ()
    ) -> "subprocess.Popen[bytes] | None":
        """None if it is there. Only with a `tick` does it wait for another that makes it."""
        if not self._command or self._compiled.exists():
            return None
        with (self.entry.finish() / "precompiled.log").open("ab") as log:
            # The child inherits the lock with the file, and so holds it until it ends.
            while not (is_locked := _try_lock(log.fileno())) and tick:
                tick()
                time.sleep(TICK_SECONDS)
            if is_locked:
                script = f'[ -e {_HEADER}.gch ] || {{ "$@" -o part && mv part {_HEADER}.gch; }}'
                return subprocess.Popen(
                    [*prefix, "sh", "-c", script, "sh", *self._command, str(self.header)],
                    cwd=self.entry.folder,
                    env=plain_messages(),
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=log,
                    pass_fds=locks,
                    process_group=0,
                )
        return None


def _try_lock(file: int) -> bool:
    with suppress(BlockingIOError):
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        return True
    return False


@dataclass(frozen=True)
class Prefix:
    """What a file is compiled after."""

    tier: Tier
    added: tuple[str, ...] = ()
    is_as_written: bool = False  # it includes the real <torch/torch.h> too

    @property
    def flags(self) -> list[str]:
        hiding = [] if self.is_as_written else ["-isystem", str(self.tier.stand_ins)]
        headers = (str(self.tier.header), *self.added)
        return [*hiding, *(word for header in headers for word in ("-include", header))]


class Tiers:
    """Those for one compiler and its flags."""

    def __init__(self, store: Store, command: Sequence[str], compiles: bool) -> None:
        self._store, self._command, self._compiles = store, command, compiles
        sizes = (_ALL,) if is_clang() else (_TENSORS, _MODULES, _ALL)
        self._tiers = [self.of(headers) for headers in sizes]
        self._extension = self.of(("torch/extension.h",))

    def of(self, headers: Sequence[str]) -> Tier:
        files = {_HEADER: "".join(f"#include <{name}>\n" for name in headers).encode()}
        files |= {f"stand-ins/{name}": b"" for name in UMBRELLAS if name not in headers}
        outline = [*self._command, "-xc++", "-E", "-dM", _HEADER, "-o", "macros.txt"]
        entry = self._store.entry("headers", files, lambda: files, outline)
        return Tier(entry, [*self._command, "-xc++-header"] if self._compiles else [])

    def as_written(self) -> Prefix:
        return Prefix(self._tiers[-1], is_as_written=True)

    def smallest(self, usage: Usage, has_modules: bool = False) -> Prefix:
        declaring = set(map(_name, usage.declaring))
        has_modules |= any(name.startswith("torch/nn/") for name in declaring)
        for tier in self._tiers[-2:] if has_modules else self._tiers:
            missing = declaring - tier.files
            added = set(filter(_CAN_BE_ADDED.fullmatch, missing))
            is_too_much = len(added) > _MOST_ADDED or "torch/all.h" in added
            if is_too_much and tier is not self._tiers[-1]:
                continue
            if not self._has_any(missing - added, usage.tested - tier.macros - {"defined"}):
                return Prefix(tier, tuple(sorted(added)))
        return self.as_written()

    def _has_any(self, files: Set[str], macros: Set[str]) -> bool:
        """What all of torch lacks too, a file includes by itself or leaves undefined."""
        whole = self._extension
        return bool((files and files & whole.files) or (macros and macros & whole.macros))


def _name(file: str) -> str:
    """A header of torch's goes by the name that includes it, as it may be an instrumented copy."""
    folder, base = os.path.split(file)
    _, found, name = os.path.normpath(file).rpartition("/include/torch/")
    return f"torch/{name}" if found else f"{_resolved(folder)}/{base}"


@cache
def _resolved(folder: str) -> str:
    return os.path.realpath(folder)
