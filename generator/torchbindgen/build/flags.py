"""The compiler's flags for each kind of file."""

from collections.abc import Iterable, Sequence
from itertools import pairwise
from pathlib import Path

from torchbindgen.build import cuda
from torchbindgen.build.toolchain import (
    Torch,
    environment_flags,
    find_compiler,
    is_clang,
    pybind11_include,
    python_include,
)
from torchbindgen.model.project import READ_BY_LIBRARIES, ProjectFiles

# As `torch.utils.cpp_extension` defines them. Nothing imports the module of that name.
OF_AN_EXTENSION = ("-DTORCH_EXTENSION_NAME=_unused_extension", "-DTORCH_API_INCLUDE_EXTENSION_H")


def openmp_library(torch: Torch) -> Path | None:
    """The runtime that torch loads, where it brings one."""
    names = ("libgomp*.so*", "libomp*.so*", "libiomp*.so*")
    return next((path for name in names for path in sorted(torch.library_dir.glob(name))), None)


def openmp(torch: Torch) -> list[str]:
    """Empty where the compiler cannot use torch's runtime. See runtime/include/parallel_for.h."""
    library = openmp_library(torch)
    is_gnu = library is None or library.name.startswith("libgomp")
    return [] if is_clang() and is_gnu else ["-fopenmp"]


class Flags:
    """CXXFLAGS, CFLAGS or CUDAFLAGS comes before each of these lists."""

    def __init__(self, torch: Torch, debug: bool) -> None:
        self.torch = torch
        self.debug = debug
        self.compiler = [*find_compiler(), *environment_flags("CXXFLAGS")]

    def runtime(self) -> list[str]:
        # The runtime includes none of the user's code. It reads what torch_private.h names.
        return [*self.libtorch_alone(), "-fno-access-control"]

    def libtorch_alone(self) -> list[str]:
        """All that computes is in libtorch, so -O2 would only cost time."""
        return [*self._cpp(""), *_hiding(), *_level("-O1", self.compiler), "-DNDEBUG"]

    def cpp(self, project: ProjectFiles, shares_symbols: bool) -> list[str]:
        """What a precompiled header has in common with all the files that use it."""
        return [
            *self._cpp(project.standard),
            *(["-fno-semantic-interposition"] if shares_symbols else _hiding()),
            *_level("-O2", self.compiler),
            *openmp(self.torch),
            *OF_AN_EXTENSION,
            "-DPYBIND11_NO_ASSERT_GIL_HELD_INCREF_DECREF",
            *(f"-D{each}" for each in project.defines if READ_BY_LIBRARIES.match(each)),
            *without_forced_includes(project.options),
            *self._debugging(),
        ]

    def c(self) -> list[str]:
        level = _level("-O2", environment_flags("CFLAGS"))
        return ["-fPIC", *level, *openmp(self.torch), *self._folders(), *self._debugging()]

    def cuda(self, project: ProjectFiles) -> list[str]:
        year = (project.standard or self.torch.standard)[-2:]
        has_standard = any(word.startswith(("-std", "--std")) for word in project.cuda_options)
        has_level = any(word.startswith(("-O", "--optimize")) for word in project.cuda_options)
        return [
            *([] if has_standard else [f"-std=c++{min(year, '20')}"]),
            *([] if has_level else ["-O0" if self.debug else "-O2"]),
            *(["-g", "-lineinfo"] if self.debug else []),
            f"-D_GLIBCXX_USE_CXX11_ABI={self.torch.abi}",
            "-Xcompiler=-fPIC",
            *(f"-Xcompiler={flag}" for flag in openmp(self.torch)),
            *cuda.NVCC_FLAGS,
            *cuda.architecture_flags([*environment_flags("CUDAFLAGS"), *project.cuda_options]),
            *OF_AN_EXTENSION,
            *self._folders(),
            *project.cuda_options,
        ]

    def _cpp(self, standard: str) -> list[str]:
        return [
            f"-std={standard or f'gnu++{self.torch.standard}'}",
            f"-D_GLIBCXX_USE_CXX11_ABI={self.torch.abi}",
            "-fPIC",
            "-pipe",  # the assembler then runs beside the compiler
            *(["-fpch-instantiate-templates"] if is_clang() else []),
            *self._folders(),
        ]

    def _folders(self) -> list[str]:
        return system([*self.torch.include_dirs, pybind11_include(self.torch), python_include()])

    def _debugging(self) -> list[str]:
        return ["-O0", "-g"] if self.debug else []


def system(folders: Iterable[Path]) -> list[str]:
    return [word for folder in dict.fromkeys(folders) for word in ("-isystem", str(folder))]


def _hiding() -> list[str]:
    # With unique symbols, two versions of a package in one process would share their statics.
    unique = [] if is_clang() else ["-fno-gnu-unique"]
    return ["-fvisibility=hidden", "-fvisibility-inlines-hidden", *unique]


def _level(default: str, given: Sequence[str]) -> list[str]:
    return [] if any(word.startswith("-O") for word in given) else [default]


def forced_includes(options: Sequence[str]) -> list[str]:
    return [word for flag, word in pairwise(options) if flag == "-include"]


def without_forced_includes(options: Sequence[str]) -> list[str]:
    pairs = zip(("", *options), options, strict=False)
    return [word for flag, word in pairs if "-include" not in (flag, word)]
