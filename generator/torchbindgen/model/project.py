"""A package's own C++: its files, and how to compile and link them."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, TypeAlias

Language: TypeAlias = Literal["c++", "c", "cuda"]

MANIFEST = "package.yaml"  # records these files, in the folder of the package's specs
# The names of the macros that can change what libtorch's headers, or the standard library's, mean.
READ_BY_LIBRARIES = re.compile(r"_|NDEBUG|C10_|CAFFE2_|TORCH_|AT_|USE_|PYBIND11_|FMT_")
_LANGUAGES: dict[str, Language] = {".c": "c", ".cu": "cuda", ".cuh": "cuda"}


def language_of(path: Path) -> Language:
    return _LANGUAGES.get(path.suffix, "c++")


@dataclass(frozen=True, kw_only=True)
class ProjectFiles:
    """Every path is absolute."""

    headers: tuple[Path, ...] = ()  # what they declare is bound
    found_in_folders: tuple[Path, ...] = ()  # the headers that the user did not name one by one
    includes: tuple[Path, ...] = ()  # what the prelude includes, in order; known once they are read
    sources: tuple[Path, ...] = ()  # C++, C and CUDA. With no headers, what they define is bound
    extra: tuple[Path, ...] = ()  # sources with hand-written bindings
    include_dirs: tuple[Path, ...] = ()
    system_include_dirs: tuple[Path, ...] = ()
    defines: tuple[str, ...] = ()  # NAME or NAME=VALUE
    options: tuple[str, ...] = ()  # further words for the compiler's command line
    # What a compilation database gives one source, beyond what all share. They come last, but
    # their include folders come first. C and CUDA get `defines`, and not `options`.
    source_options: tuple[tuple[Path, tuple[str, ...]], ...] = ()
    cuda_options: tuple[str, ...] = ()  # for nvcc
    standard: str = ""  # the value of -std, such as "gnu++23", where torch's own will not do
    link: tuple[Path | str, ...] = ()  # files, and names or flags for the linker

    @property
    def bound(self) -> tuple[Path, ...]:
        """The files whose declarations are bound."""
        return self.headers or self.sources

    @property
    def has_own_code(self) -> bool:
        return bool(self.headers or self.includes or self.sources or self.extra)

    @property
    def has_cuda(self) -> bool:
        return any(language_of(path) == "cuda" for path in (*self.headers, *self.sources))

    @property
    def cuda_sources(self) -> tuple[Path, ...]:
        return tuple(path for path in self.sources if language_of(path) == "cuda")

    @property
    def library_files(self) -> tuple[Path, ...]:
        return tuple(library for library in self.link if isinstance(library, Path))

    def is_third_party(self, header: str) -> bool:
        """Whether a header, as one would #include it, is from a folder with none that is bound."""
        folders = (*self.include_dirs, *self.system_include_dirs)
        path = next((folder / header for folder in folders if (folder / header).is_file()), None)
        if path is None:
            return False
        nearest = max(filter(path.is_relative_to, folders), key=lambda folder: len(folder.parts))
        return not any(own.is_relative_to(nearest) for own in self.bound)
