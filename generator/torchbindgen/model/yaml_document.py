"""YAML text as plain data that remembers its lines. libyaml composes it, within our limits."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from functools import lru_cache
from os import PathLike
from typing import Any, TypeAlias

import yaml
from yaml.composer import Composer, ComposerError

from torchbindgen.errors import UserError

MAX_CHARACTERS = 16_000_000
MAX_DEPTH = 32
MAX_ALIASED_VALUES = 100_000

FilePath: TypeAlias = str | PathLike[str]
KeyPath: TypeAlias = tuple[str | int, ...]

# YAML 1.2's core schema, which editors use too: `1e-5` is a number, and `no` and `1:30` are text.
NOT_TEXT = re.compile(
    r"((?P<null>|~|null|Null|NULL)|(?P<bool>true|True|TRUE|false|False|FALSE)"
    r"|(?P<decimal>[-+]?\d{1,100})|(?P<prefixed>0x[\da-fA-F]{1,100}|0o[0-7]{1,100})"
    r"|[-+]?(\.\d+|\d+(\.\d*)?)([eE][-+]?\d+)?|[-+]?\.(inf|Inf|INF)|\.(nan|NaN|NAN))\Z",
    re.ASCII,
)
_TOO_DEEP = f"it nests deeper than the limit of {MAX_DEPTH} levels"
_TOO_ALIASED = f"its aliases expand past the limit of {MAX_ALIASED_VALUES:,} values"
_REWORDED = {
    "found undefined alias": "a * names no anchor; quote a pattern",
    "exceeded maximum nesting depth": _TOO_DEEP,
    "but found another document": "a second YAML document starts here; a file holds one",
}
# What pasting brings along, and libyaml's messages do not name.
_HINTS = {
    "\t": "indent with spaces, not tabs",
    "\u00a0": "replace the no-break space with a plain one",
    "```": "remove the Markdown fence",
}


@dataclass(frozen=True)
class Document:
    file: FilePath
    data: Any  # of dicts with text keys, tuples and scalars
    root: yaml.Node | None

    def line(self, path: KeyPath) -> int:
        """The line of the value at `path`, or of the nearest one around it."""
        node = start = self.root
        for step in path:
            if isinstance(node, yaml.MappingNode):
                start, node = next((e for e in node.value if e[0].value == step), (start, None))
            elif isinstance(node, yaml.SequenceNode) and step in range(len(node.value)):
                start = node = node.value[step]
        return start.start_mark.line + 1 if start else 1

    def error(self, cause: str, path: KeyPath = ()) -> UserError:
        return UserError(cause, self.file, self.line(path))


def parse_document(text: str, file: FilePath, verbatim_keys: Collection[str] = ()) -> Document:
    """Under `verbatim_keys`, numbers and booleans stay text, spelled as they were written."""
    if len(text) > MAX_CHARACTERS:
        raise UserError(f"it is longer than the limit of {MAX_CHARACTERS:,} characters", file)
    encoded = text.removeprefix("\ufeff").encode(errors="surrogatepass")
    try:
        try:
            return _Loader(encoded, file, verbatim_keys).document()
        except ComposerError as error:
            if "duplicate anchor" not in str(error):
                raise
            return _AnchorReusingLoader(encoded, file, verbatim_keys).document()
    except yaml.MarkedYAMLError as error:
        cause = f"invalid YAML: {_REWORDED.get(error.problem or '', error.problem)}"
        if error.context and error.context_mark and error.problem not in _REWORDED:
            cause += f" ({error.context} that starts on line {error.context_mark.line + 1})"
        line = error.problem_mark.line + 1 if error.problem_mark else None
        nearby = "".join(text.split("\n")[max(line - 2, 0) : line]) if line else ""
        cause += "".join(f"; {hint}" for culprit, hint in _HINTS.items() if culprit in nearby)
        raise UserError(cause, file, line) from None
    except yaml.reader.ReaderError as error:
        line = encoded.count(b"\n", 0, error.position) + 1
        raise UserError(f"invalid YAML: {error.reason}", file, line) from None


class _Loader(yaml.CSafeLoader):
    def __init__(self, text: bytes, file: FilePath, verbatim_keys: Collection[str]) -> None:
        super().__init__(text)
        self.file, self.verbatim_keys = file, verbatim_keys
        self.anchors: dict[Any, yaml.Node] = {}
        self.depth = 0
        # Composing a node adds one, and reading it takes one, so only aliases use this up.
        self.allowance = MAX_ALIASED_VALUES + len(text) // 100

    def document(self) -> Document:
        root = self.get_single_node()
        return Document(self.file, root and self.value(root, 0), root)

    def error(self, cause: str, node: yaml.Node) -> UserError:
        return UserError(cause, self.file, node.start_mark.line + 1)

    # The composer calls the next three for each node. It has no other hook.
    def descend_resolver(self, parent: Any, index: Any) -> None:
        if self.depth > MAX_DEPTH:
            raise self.error(_TOO_DEEP, parent)
        self.depth += 1
        self.allowance += 1

    def ascend_resolver(self) -> None:
        self.depth -= 1

    def resolve(self, kind: Any, value: Any, implicit: Any) -> str:
        return ""  # so a node has a tag only if the text gives it one

    def value(self, node: Any, depth: int, verbatim: bool = False) -> Any:
        # Long text counts for more, as it is read again wherever it is used.
        self.allowance -= 1 + len(node.value) // 100
        if self.allowance < 0 or depth > MAX_DEPTH:
            raise self.error(_TOO_DEEP if depth > MAX_DEPTH else _TOO_ALIASED, node)
        if node.tag:
            raise self.error(f"YAML tags are not accepted, found {node.tag!r}", node)
        if node.id == "scalar":
            return node.value if node.style else _scalar(node.value, verbatim)
        if node.id == "sequence":
            return tuple(self.value(child, depth + 1) for child in node.value)
        found: dict[str, Any] = {}
        for key, child in node.value:
            if key.id != "scalar":
                raise self.error("a key must be text", key)
            if key.value in found:
                first = Document(self.file, None, node).line((key.value,))
                raise self.error(f"duplicate key {key.value!r}, first given on line {first}", key)
            self.allowance -= 1
            found[key.value] = self.value(child, depth + 1, key.value in self.verbatim_keys)
        merged = found.pop("<<", ())
        for source in merged if isinstance(merged, tuple) else (merged,):
            if not isinstance(source, dict):
                raise Document(self.file, None, node).error("'<<' merges only mappings", ("<<",))
            found = source | found
        return found


class _AnchorReusingLoader(Composer, _Loader):
    """YAML lets a later anchor take over a name. The faster composer refuses that."""

    def __init__(self, text: bytes, file: FilePath, verbatim_keys: Collection[str]) -> None:
        _Loader.__init__(self, text, file, verbatim_keys)

    def compose_node(self, parent: Any, index: Any) -> Any:
        event: Any = self.peek_event()
        if not isinstance(event, yaml.AliasEvent):
            self.anchors.pop(event.anchor, None)
        return super().compose_node(parent, index)


@lru_cache(maxsize=4096)
def _scalar(text: str, verbatim: bool) -> bool | int | float | str | None:
    match = NOT_TEXT.match(text)
    if not match or (verbatim and text not in ("", "~", "null")):
        return text
    if match["decimal"] or match["prefixed"]:
        return int(text, 10 if match["decimal"] else 0)
    if match["bool"]:
        return text.lower() == "true"
    return None if match["null"] is not None else float(re.sub(r"\.(?=[iInN])", "", text))
