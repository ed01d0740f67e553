"""Whose file a declaration stands in, and what the text there says."""

import re
from enum import Enum, auto
from functools import cache
from pathlib import Path

from clang.cindex import Cursor, SourceLocation

from torchbindgen.readers.headers.comments import documentation
from torchbindgen.readers.headers.request import HeaderRequest, split_flag


class Origin(Enum):
    LISTED = auto()  # a header that the user named
    INCLUDED = auto()  # a non-system header that one of those includes
    FRONTEND = auto()  # libtorch's C++ frontend
    SYSTEM = auto()


USER = (Origin.LISTED, Origin.INCLUDED)


def _decode(data: bytes) -> str:
    return data.decode("utf-8-sig", errors="replace")


def _raw_lines(path: Path) -> list[bytes]:
    return path.read_bytes().splitlines() if path.is_file() else []


class Files:
    def __init__(self, request: HeaderRequest) -> None:
        self._listed = {path.resolve() for path in request.headers}
        self._frontend = request.frontend.resolve()
        self._include_dirs = [Path(path).resolve() for path in split_flag(request.flags, "-I")[0]]
        self._places: dict[str, tuple[Path, Origin]] = {}
        self._lines: dict[Path, list[str]] = {}
        self._raw_lines = cache(_raw_lines)

    def place(self, location: SourceLocation) -> tuple[Path, Origin]:
        file = location.file
        if file is None:
            return Path(), Origin.SYSTEM
        name = file.name
        if name not in self._places:
            path = Path(name).resolve()
            if path in self._listed:
                origin = Origin.LISTED
            elif path.is_relative_to(self._frontend):
                origin = Origin.FRONTEND
            elif location.is_in_system_header or not path.is_file():
                origin = Origin.SYSTEM
            else:
                origin = Origin.INCLUDED
            self._places[name] = path, origin
        return self._places[name]

    def origin(self, cursor: Cursor) -> Origin:
        return self.place(cursor.location)[1]

    def header(self, cursor: Cursor) -> str:
        """The file as one would #include it."""
        path, origin = self.place(cursor.location)
        torch_include = [folder for folder in self._frontend.parents if folder.name == "include"]
        folders = self._include_dirs if origin in USER else (self._frontend, *torch_include[:1])
        for folder in folders:
            if path.is_relative_to(folder):
                return path.relative_to(folder).as_posix()
        return path.name

    def doc(self, cursor: Cursor) -> str:
        start, end = cursor.extent.start, cursor.extent.end
        lines = self._lines_at(start)
        if not 0 < start.line <= end.line <= len(lines):
            return ""
        return documentation(lines, start.line - 1, self._column(start), end.line - 1)

    def is_made_by(self, cursor: Cursor, macro: str) -> bool:
        location = cursor.location
        line = self._lines_at(location)[location.line - 1]
        return re.match(rf"{macro}\b", line[self._column(location) :]) is not None

    def _column(self, location: SourceLocation) -> int:
        """Counted in characters from 0, where clang counts bytes from 1."""
        line = self._raw_lines(self.place(location)[0])[location.line - 1]
        return len(_decode(line[: location.column - 1]))

    def _lines_at(self, location: SourceLocation) -> list[str]:
        path = self.place(location)[0]
        if path not in self._lines:
            self._lines[path] = [_decode(line) for line in self._raw_lines(path)]
        return self._lines[path]
