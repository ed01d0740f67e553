"""Whose file a declaration stands in, and what the text there says."""

import re
from collections.abc import Iterable
from enum import Enum, auto
from functools import cache
from pathlib import Path

from clang.cindex import Cursor, SourceLocation

from torchbindgen.readers.headers.libclang import cursors
from torchbindgen.readers.headers.libclang.comments import documentation
from torchbindgen.readers.headers.request import HeaderRequest, split_flag


class FileOrigin(Enum):
    LISTED = auto()  # a header that the user named
    INCLUDED = auto()  # a non-system header that one of those includes
    FRONTEND = auto()  # libtorch's C++ frontend
    SYSTEM = auto()


USER = (FileOrigin.LISTED, FileOrigin.INCLUDED)


def _decode(data: bytes) -> str:
    return data.decode("utf-8-sig", errors="replace")


def _raw_lines(path: Path) -> list[bytes]:
    return path.read_bytes().splitlines() if path.is_file() else []


class FileIndex:
    def __init__(self, request: HeaderRequest, headers: Iterable[Path]) -> None:
        """`headers` are the files of which all is to be read, resolved."""
        self._listed = set(headers)
        self._frontend = request.frontend.resolve()
        self._include_dirs = [Path(path).resolve() for path in split_flag(request.flags, "-I")[0]]
        system_dirs = (Path(path).resolve() for path in split_flag(request.flags, "-isystem")[0])
        self._system_dirs = sorted(system_dirs, key=lambda folder: -len(folder.parts))
        self._places: dict[str, tuple[Path, FileOrigin]] = {}
        self._raw_lines = cache(_raw_lines)
        self._lines = cache(lambda path: list(map(_decode, self._raw_lines(path))))

    def _place(self, cursor: Cursor) -> tuple[Path, FileOrigin]:
        name = cursors.file_name(cursor)
        if name not in self._places:
            path = Path(name).resolve()
            if path in self._listed:
                origin = FileOrigin.LISTED
            elif path.is_relative_to(self._frontend):
                origin = FileOrigin.FRONTEND
            elif cursors.is_in_system_header(cursor) or not path.is_file():
                origin = FileOrigin.SYSTEM
            else:
                origin = FileOrigin.INCLUDED
            self._places[name] = path, origin
        return self._places[name]

    def origin(self, cursor: Cursor) -> FileOrigin:
        return self._place(cursor)[1]

    def header(self, cursor: Cursor) -> str:
        """The file as one would #include it."""
        return self.header_at(*self._place(cursor))

    def header_at(self, path: Path, origin: FileOrigin = FileOrigin.LISTED) -> str:
        for folder in self._include_dirs if origin in USER else self._system_dirs:
            if path.is_relative_to(folder):
                return path.relative_to(folder).as_posix()
        return path.name

    def doc(self, cursor: Cursor) -> str:
        path, extent = self._place(cursor)[0], cursor.extent
        start, end = extent.start, extent.end
        lines = self._lines(path)
        if not 0 < start.line <= end.line <= len(lines):
            return ""
        return documentation(lines, start.line - 1, self._column(path, start), end.line - 1)

    def doc_at(self, path: Path, line: int) -> str:
        return documentation(self._lines(path), line - 1, 0, line - 1)

    def is_listed(self, path: Path) -> bool:
        return path in self._listed

    def is_made_by(self, cursor: Cursor, macro: str) -> bool:
        path, location = self._place(cursor)[0], cursor.location
        line = "".join(self._lines(path)[location.line - 1 : location.line])
        return bool(line and re.match(rf"{macro}\b", line[self._column(path, location) :]))

    def _column(self, path: Path, location: SourceLocation) -> int:
        """Counted in characters from 0, where clang counts bytes from 1."""
        return len(_decode(self._raw_lines(path)[location.line - 1][: location.column - 1]))
