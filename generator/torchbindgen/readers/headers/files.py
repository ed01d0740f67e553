"""Whose file a declaration stands in, and what the text there says."""

import re
from collections.abc import Iterable
from enum import Enum, auto
from pathlib import Path

from clang.cindex import Cursor, SourceLocation

from torchbindgen.readers.headers.comments import documentation
from torchbindgen.readers.headers.request import HeaderRequest

_COMMENT_LITERAL_OR_WORD = re.compile(
    r"""//[^\n]*|/\*.*?\*/|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])'|(\w+)""", re.DOTALL
)


class Origin(Enum):
    LISTED = auto()  # a header that the user named
    INCLUDED = auto()  # a non-system header that one of those includes
    FRONTEND = auto()  # libtorch's C++ frontend
    SYSTEM = auto()


USER = (Origin.LISTED, Origin.INCLUDED)


def read_text(path: Path) -> str:
    return path.read_text(encoding="utf-8-sig", errors="replace")


def identifiers_in(paths: Iterable[Path]) -> set[str]:
    return {word for path in paths for word in _COMMENT_LITERAL_OR_WORD.findall(read_text(path))}


class Files:
    def __init__(self, request: HeaderRequest) -> None:
        self._listed = {path.resolve() for path in request.headers}
        self._frontend = request.frontend.resolve()
        self._include_dirs = request.split_flags()[0]
        self._places: dict[str, tuple[Path, Origin]] = {}
        self._lines: dict[Path, list[str]] = {}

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
        return documentation(lines, start.line - 1, start.column - 1, end.line - 1)

    def is_made_by(self, cursor: Cursor, macro: str) -> bool:
        location = cursor.location
        line = self._lines_at(location)[location.line - 1]
        rest = line.encode()[location.column - 1 :]  # columns count bytes
        return re.match(rf"{macro}\b".encode(), rest) is not None

    def _lines_at(self, location: SourceLocation) -> list[str]:
        path = self.place(location)[0]
        if path not in self._lines:
            self._lines[path] = read_text(path).split("\n") if path.is_file() else []
        return self._lines[path]
