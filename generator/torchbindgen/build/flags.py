"""The compiler's flags for each kind of file."""

import re
import subprocess
from functools import cached_property
from itertools import pairwise

from torchbindgen.build.toolchain import (
    Torch,
    environment_flags,
    find_compiler,
    pybind11_include,
    python_include,
)
from torchbindgen.model.project import ProjectFiles

# The definitions that can change what libtorch's headers, or the standard library's, mean.
_READ_BY_LIBRARIES = re.compile(r"_|NDEBUG|C10_|CAFFE2_|TORCH_|AT_|USE_|PYBIND11_|FMT_")


class Flags:
    """CXXFLAGS comes before each of these lists."""

    def __init__(self, torch: Torch, debug: bool) -> None:
        self.torch = torch
        self.debug = debug
        self.compiler = [*find_compiler(), *environment_flags("CXXFLAGS")]

    @cached_property
    def version(self) -> str:
        answer = subprocess.run([*self.compiler, "--version"], capture_output=True)
        return answer.stdout.decode(errors="replace")

    @property
    def is_clang(self) -> bool:
        return "clang" in self.version

    def runtime(self) -> list[str]:
        # The runtime includes none of the user's code. It reads what torch_private.h names.
        return [*self._common(""), *self._level("-O1"), "-DNDEBUG", "-fno-access-control"]

    def package(self, project: ProjectFiles, has_own_code: bool) -> list[str]:
        """What the precompiled header shares with all the files that use it."""
        if not has_own_code:  # all that computes is in libtorch, so -O2 would only cost time
            return [*self._common(""), *self._level("-O1"), "-DNDEBUG"]
        return [
            *self._common(project.standard),
            *self._level("-O2"),
            "-DPYBIND11_NO_ASSERT_GIL_HELD_INCREF_DECREF",
            *(f"-D{each}" for each in project.defines if _READ_BY_LIBRARIES.match(each)),
            *without_forced_includes(project.options),
            *(["-O0", "-g"] if self.debug else []),
        ]

    def _common(self, standard: str) -> list[str]:
        folders = (*self.torch.include_dirs, pybind11_include(self.torch), python_include())
        return [
            f"-std={standard or f'gnu++{self.torch.standard}'}",
            f"-D_GLIBCXX_USE_CXX11_ABI={self.torch.abi}",
            *("-fPIC", "-fvisibility=hidden", "-fvisibility-inlines-hidden"),
            # Without the latter, two versions of a package in one process would share statics.
            "-fpch-instantiate-templates" if self.is_clang else "-fno-gnu-unique",
            *(f"-isystem{folder}" for folder in dict.fromkeys(folders)),
        ]

    def _level(self, default: str) -> list[str]:
        return [] if any(word.startswith("-O") for word in self.compiler) else [default]


def forced_includes(options: tuple[str, ...]) -> list[str]:
    return [word for flag, word in pairwise(options) if flag == "-include"]


def without_forced_includes(options: tuple[str, ...]) -> list[str]:
    pairs = zip(("", *options), options, strict=False)
    return [word for flag, word in pairs if "-include" not in (flag, word)]
