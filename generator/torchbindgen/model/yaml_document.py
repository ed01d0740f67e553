"""YAML text as plain data that remembers its lines.

The data is built from the parser's events: libyaml's own composer recurses without a limit,
and PyYAML's constructor drops lines, lets a duplicate key win and reads `1e-5` as text.
"""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from os import PathLike
from typing import Any, TypeAlias

import yaml

from torchbindgen.errors import UserError

MAX_CHARACTERS = 16_000_000
MAX_DEPTH = 32
MAX_ALIASED_VALUES = 100_000

File: TypeAlias = str | PathLike[str]
KeyPath: TypeAlias = tuple[str | int, ...]

# YAML 1.2's core schema, which editors use too: `no`, `on` and `1:30` are text.
_NULLS = frozenset({"", "~", "null"})
_WORDS = {
    **dict.fromkeys((*_NULLS, "Null", "NULL")),
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
}
_NUMBER = re.compile(
    r"(?P<decimal>[-+]?\d{1,100})|(?P<prefixed>0x[\da-fA-F]{1,100}|0o[0-7]{1,100})"
    r"|(?P<float>[-+]?(\.\d+|\d+(\.\d*)?)([eE][-+]?\d+)?)"
    r"|[-+]?\.(inf|Inf|INF)|\.(nan|NaN|NAN)",
    re.ASCII,
)


def scalar_value(text: str) -> bool | int | float | str | None:
    """What the text means when it stands without quotes."""
    number = _NUMBER.fullmatch(text)
    if not number:
        return _WORDS.get(text, text)
    if number["decimal"] or number["prefixed"]:
        return int(text, 10 if number["decimal"] else 0)
    return float(text if number["float"] else text.replace(".", ""))


@dataclass(frozen=True)
class Document:
    file: File
    data: Any  # of dicts with text keys, tuples and scalars
    lines: dict[KeyPath, int]

    def line(self, path: KeyPath) -> int:
        """The line of the value at `path`, or of the nearest one around it."""
        while path and path not in self.lines:
            path = path[:-1]
        return self.lines.get(path, 1)

    def error(self, cause: str, path: KeyPath = ()) -> UserError:
        return UserError(cause, self.file, self.line(path))


def parse_document(text: str, file: File, verbatim_keys: Collection[str] = ()) -> Document:
    """Under `verbatim_keys`, numbers and booleans stay text, spelled as they were written."""
    if len(text) > MAX_CHARACTERS:
        raise UserError(f"it is longer than the limit of {MAX_CHARACTERS:,} characters", file)
    encoded = text.removeprefix("\ufeff").encode(errors="surrogatepass")
    builder = _Builder(yaml.parse(encoded, yaml.CSafeLoader), file, verbatim_keys)
    try:
        return Document(file, builder.stream(), builder.lines)
    except yaml.MarkedYAMLError as error:
        cause = f"invalid YAML: {error.problem}"
        if error.context and error.context_mark:
            cause += f" ({error.context} that starts on line {error.context_mark.line + 1})"
        line = error.problem_mark.line + 1 if error.problem_mark else None
        if line and "\t" in "".join(text.split("\n")[line - 1 : line]):
            cause += "; indent with spaces, not tabs"
        raise UserError(cause, file, line) from None
    except yaml.reader.ReaderError as error:
        line = encoded.count(b"\n", 0, error.position) + 1
        raise UserError(f"invalid YAML: {error.reason}", file, line) from None


def _line_of(event: Any) -> int:
    return int(event.start_mark.line) + 1


class _Builder:
    def __init__(self, events: Iterator[Any], file: File, verbatim_keys: Collection[str]) -> None:
        self.events = events
        self.file = file
        self.verbatim_keys = verbatim_keys
        self.lines: dict[KeyPath, int] = {}
        self.anchors: dict[str, Any] = {}
        self.aliased_values = 0

    def error(self, cause: str, event: Any) -> UserError:
        return UserError(cause, self.file, _line_of(event))

    def stream(self) -> Any:
        documents: list[Any] = []
        for event in self.events:
            if isinstance(event, yaml.DocumentStartEvent):
                if documents:
                    raise self.error("a second YAML document starts here; a file holds one", event)
                documents.append(self.value(next(self.events), ()))
        return documents[0] if documents else None

    def value(self, event: Any, path: KeyPath) -> Any:
        self.lines.setdefault(path, _line_of(event))
        self.check_depth(len(path), event)
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self.anchors:
                raise self.error(f"*{event.anchor} names no anchor; quote a pattern", event)
            self.count_expansion(self.anchors[event.anchor], len(path), event)
            return self.anchors[event.anchor]
        if event.tag:
            raise self.error(f"YAML tags are not accepted, found {event.tag!r}", event)
        value: Any
        if isinstance(event, yaml.ScalarEvent):
            verbatim = path and path[-1] in self.verbatim_keys and event.value not in _NULLS
            value = event.value if event.style or verbatim else scalar_value(event.value)
        elif isinstance(event, yaml.SequenceStartEvent):
            value = tuple(self.value(e, (*path, i)) for i, e in enumerate(self.children()))
        else:
            value = self.mapping(path)
        if event.anchor:
            self.anchors[event.anchor] = value
        return value

    def children(self) -> Iterator[Any]:
        while not isinstance(event := next(self.events), yaml.CollectionEndEvent):
            yield event

    def mapping(self, path: KeyPath) -> dict[str, Any]:
        found: dict[str, Any] = {}
        for event in self.children():
            if not isinstance(event, yaml.ScalarEvent):
                raise self.error("a key must be text", event)
            key = event.value
            if key in found:
                first = self.lines[*path, key]
                raise self.error(f"duplicate key {key!r}, first given on line {first}", event)
            self.lines[*path, key] = _line_of(event)
            found[key] = self.value(next(self.events), (*path, key))
        merged = found.pop("<<", ())
        for source in merged if isinstance(merged, tuple) else (merged,):
            if not isinstance(source, dict):
                raise UserError("'<<' merges only mappings", self.file, self.lines[*path, "<<"])
            found = source | found
        return found

    def check_depth(self, depth: int, event: Any) -> None:
        if depth > MAX_DEPTH:
            raise self.error(f"it nests deeper than the limit of {MAX_DEPTH} levels", event)

    def count_expansion(self, value: Any, depth: int, alias: Any) -> None:
        self.check_depth(depth, alias)
        # Long text counts for more, as it is read again wherever it is used.
        self.aliased_values += 1 + (len(value) // 100 if isinstance(value, str) else 0)
        if self.aliased_values > MAX_ALIASED_VALUES:
            cause = f"its aliases expand past the limit of {MAX_ALIASED_VALUES:,} values"
            raise self.error(cause, alias)
        if isinstance(value, dict | tuple):
            for child in value.values() if isinstance(value, dict) else value:
                self.count_expansion(child, depth + 1, alias)
