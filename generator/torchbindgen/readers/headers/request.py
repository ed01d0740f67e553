"""What the header reader is asked, and what it answers."""

from dataclasses import dataclass
from pathlib import Path

from torchbindgen.model.cpp_type import CppType
from torchbindgen.model.spec import Spec


@dataclass(frozen=True)
class HeaderRequest:
    flags: tuple[str, ...]  # -std, -D, -I for the user's folders, -isystem for all others
    frontend: Path  # torch/csrc/api/include in the installed torch
    namespaces: tuple[str, ...] = ()  # libtorch's, to read whole with those nested in them
    headers: tuple[Path, ...] = ()  # the user's: all that they declare is read
    found_in_folders: tuple[Path, ...] = ()  # those of `headers` that may be left out if faulty
    sources: tuple[Path, ...] = ()  # the user's: only searched for libtorch's module names
    instantiate: tuple[tuple[str, CppType], ...] = ()  # further instantiations, each with a name
    documented: tuple[tuple[str, CppType], ...] = ()  # the same from Javadoc, which may fail

    def split_flags(self) -> tuple[tuple[Path, ...], tuple[str, ...]]:
        """The -I folders, and the other flags."""
        folders, others = [], []
        flags = iter(self.flags)
        for flag in flags:
            if flag.startswith("-I"):
                folders.append(Path(flag[2:] or next(flags, "")).resolve())
            else:
                others.append(flag)
        return tuple(folders), tuple(others)


@dataclass(frozen=True)
class LeftOut:
    """A header, or a documented instantiation, that could not be read."""

    subject: Path | CppType
    reason: str  # with what to do about it


@dataclass(frozen=True)
class Declarations:
    specs: tuple[Spec, ...]  # sorted by C++ name
    includes: tuple[Path, ...]  # what to #include after <torch/torch.h> to see each header once
    files: tuple[Path, ...]  # the non-system files that were read, sources included
    left_out: tuple[LeftOut, ...] = ()
