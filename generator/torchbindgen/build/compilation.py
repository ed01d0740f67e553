"""Configures and compiles one package's sources."""

import json
import os
import re
import subprocess
import sysconfig
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import cmake
import ninja
import psutil

from torchbindgen.build.failures import explain_failure
from torchbindgen.build.toolchain import Torch, extension_name, find_compiler, python_include
from torchbindgen.errors import UserError
from torchbindgen.model.project import ProjectFiles

_CMAKE = str(Path(cmake.CMAKE_BIN_DIR) / "cmake")
_NINJA = str(Path(ninja.BIN_DIR) / "ninja")
_STATUS = re.compile(r"\[(\d+)/(\d+)\] ")
_BYTES_PER_COMPILER = 2_500_000_000

Progress = Callable[[int, int], None]


def default_jobs() -> int:
    affordable = psutil.virtual_memory().available // _BYTES_PER_COMPILER
    return max(1, min(len(os.sched_getaffinity(0)), affordable))


class Compilation:
    def __init__(
        self, sources: Path, folder: Path, torch: Torch, cache: Path, debug: bool = False
    ) -> None:
        self.sources = sources.resolve()
        self.folder = folder.resolve()
        self.torch = torch
        self.log = folder / "build.log"
        self.extension = folder / extension_name()

    def run(self, project: ProjectFiles, jobs: int | None, progress: Progress) -> None:
        self._configure()
        pending = _STATUS.findall(self._ninja("-n").communicate()[0])
        if not pending and self.extension.exists():
            return
        progress(0, int(pending[-1][1]) if pending else 1)
        process = self._ninja(f"-j{jobs or default_jobs()}", "-k0")
        assert process.stdout
        lines = []
        with process:
            for line in process.stdout:
                lines.append(line)
                if status := _STATUS.match(line):
                    progress(int(status[1]), int(status[2]))
        self.log.write_text("".join(lines))
        if process.returncode:
            raise explain_failure(lines, self.log)

    @contextmanager
    def head_start(self, jobs: int, has_own_code: bool) -> Iterator[None]:
        """Compiles what no spec affects in the background. `run` repeats what fails here."""
        if not (self.sources / "CMakeLists.txt").exists():
            yield
            return
        self._configure()
        listed = self._ninja("-t", "targets", "all").communicate()[0].splitlines()
        targets = [line.partition(":")[0] for line in listed]
        headers = [name for name in targets if not has_own_code and name.endswith((".gch", ".pch"))]
        process = self._ninja(f"-j{jobs}", *headers, "runtime")
        try:
            yield
        except BaseException:
            process.terminate()
            raise
        finally:
            process.communicate()

    def objects(self) -> list[Path]:
        """Those of the current build, as a removed source leaves its object behind."""
        inputs = self._ninja("-t", "inputs", self.extension.name).communicate()[0]
        return [
            self.folder / line.strip("'")
            for line in inputs.splitlines()
            if line.strip("'").endswith(".o")
        ]

    def _ninja(self, *arguments: str) -> "subprocess.Popen[str]":
        return subprocess.Popen(
            [_NINJA, *arguments],
            cwd=self.folder,
            env=os.environ | {"NINJA_STATUS": "[%f/%t] ", "LC_MESSAGES": "C"},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
        )

    def _configure(self) -> None:
        definitions = {
            "CMAKE_MAKE_PROGRAM": _NINJA,
            "CMAKE_BUILD_TYPE": "",
            "CMAKE_CXX_STANDARD": self.torch.standard,
            "TORCH_ROOT": self.torch.root,
            "TORCH_ABI": self.torch.abi,
            "PYTHON_INCLUDE": python_include(),
            "EXTENSION_SUFFIX": sysconfig.get_config_var("EXT_SUFFIX"),
        }
        command = [_CMAKE, "-G", "Ninja", "-S", str(self.sources), "-B", str(self.folder)]
        command += [f"-D{name}={value}" for name, value in definitions.items()]
        # CMake reads these from the environment, and only when it starts afresh.
        variables = ("CXXFLAGS", "LDFLAGS", "CMAKE_CXX_COMPILER_LAUNCHER")
        settings = [command, find_compiler(), [os.environ.get(name) for name in variables]]
        record = self.folder / "configured.json"
        wanted = json.dumps([settings, (self.sources / "CMakeLists.txt").read_text()])
        ninja_file = self.folder / "build.ninja"
        previous = record.read_text() if record.exists() and ninja_file.exists() else ""
        if previous == wanted:
            return
        record.unlink(missing_ok=True)
        fresh = [] if previous.startswith(json.dumps([settings])[:-1]) else ["--fresh"]
        result = subprocess.run([*command, *fresh], capture_output=True, errors="replace")
        if result.returncode:
            self.log.write_text(result.stdout + result.stderr)
            cause = " ".join(result.stderr.split())[:400]
            raise UserError(f"CMake could not configure the build: {cause}\nThe log is {self.log}")
        record.write_text(wanted)
