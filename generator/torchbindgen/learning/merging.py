"""Changes the learned facts in their file, and leaves every edit and comment where it is.

It is a merge of three versions: what `learn` wrote last, what the file says now, and what is new.
A value that the file still has as it was written is replaced, in the text. Any other is an edit.

    written   sizes: [n]              dtype: x.dtype
    now       sizes: [n]  # checked   dtype: torch.int64
    new       sizes: [n, 2]           dtype: y.dtype
    result    sizes: [n, 2]  # checked   dtype: torch.int64
"""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from torchbindgen.errors import UserError
from torchbindgen.model.yaml_document import NOT_TEXT, parse_document
from torchbindgen.model.yaml_format import FORMAT

HEADING = (
    "# What `regenerate-bindings learn` saw the kernels do. Read it, correct it and commit it.\n"
    "# A later run adds to it, and keeps your edits. Delete an entry to have it learned afresh.\n"
)
_ABSENT: Any = object()


class _Dumper(yaml.SafeDumper):
    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, indentless=False)

    def ignore_aliases(self, data: object) -> bool:
        return True


def _represent_list(dumper: _Dumper, items: list[Any]) -> yaml.Node:
    is_flat = not any(isinstance(item, dict) for item in items)
    return dumper.represent_sequence("tag:yaml.org,2002:seq", items, flow_style=is_flat)


_Dumper.add_representer(list, _represent_list)
_Dumper.add_implicit_resolver("tag:yaml.org,2002:float", NOT_TEXT, None)


class _Change(NamedTuple):
    start: int
    end: int
    text: str


def merged(text: str, file: Path, written: Mapping[str, Any], new: Mapping[str, Any]) -> str:
    """`written` and `new` have the facts by kernel. None in `new` removes a kernel."""
    if not text.strip():
        text = HEADING
    text = text if text.endswith("\n") else text + "\n"
    data = parse_document(text, file).data
    if data is None:
        text += f"format: {FORMAT}\n"
        data = {}
    # An entry that was deleted comes back, unlike a key within one.
    present = _plain(data.get("kernels") or {})
    before = {name: facts for name, facts in written.items() if name in present}
    after = {name: facts for name, facts in (before | dict(new)).items() if facts is not None}
    merge = _Merge(text, file)
    merge.mapping(
        yaml.compose(text, yaml.BaseLoader),
        {"kernels": present} if "kernels" in data else {},
        {"kernels": before} if "kernels" in data else {},
        {"kernels": after} if after or "kernels" in data else {},
    )
    for start, end, replacement in sorted(merge.changes, key=lambda c: c[:2])[::-1]:
        text = text[:start] + replacement + text[end:]
    return text


class _Merge:
    def __init__(self, text: str, file: Path) -> None:
        self._text, self._file = text, file
        self.changes: list[_Change] = []

    def mapping(self, node: Any, now: Any, written: Any, new: Any) -> None:
        if node.flow_style:
            raise self._not_in_blocks(node)
        column = node.value[0][0].start_mark.column
        for key, value in node.value:
            versions = [each.get(key.value, _ABSENT) for each in (now, written, new)]
            self._entry(key, value, *versions)
        added = {key: value for key, value in new.items() if key not in now and key not in written}
        if added:
            end = self._line_end(node)
            self.changes.append(_Change(end, end, " " * column + _dumped(added, column) + "\n"))

    def _entry(self, key: Any, node: Any, now: Any, written: Any, new: Any) -> None:
        """`key` is None for an item of a list."""
        if new in (written, now):
            return
        if new and _is_block(node, yaml.MappingNode) and type(written) is type(new) is dict:
            is_reshaped = ("input" in new, "kind" in new) != ("input" in written, "kind" in written)
            if not is_reshaped or now == written:
                self.mapping(node, now, written, new)
            return
        if _is_block(node, yaml.SequenceNode) and _are_parallel(now, written, new):
            for item, *versions in zip(node.value, now, written, new, strict=True):
                self._entry(None, item, *versions)
            return
        if now != written:
            if key and key.value == "kernels" and now:  # or new kernels could never be added
                raise self._not_in_blocks(node)
            return
        start, end = (key or node).start_mark, self._line_end(node)
        if new is _ABSENT:
            self._remove(start, end)
        elif key is None:
            self.changes.append(_Change(start.index, _end(node), _dumped(new, start.column)))
        elif node.start_mark.line == start.line:  # a comment may follow
            first, _, rest = _dumped({key.value: new}, start.column).partition("\n")
            self.changes.append(_Change(start.index, _end(node), first))
            if rest:
                self.changes.append(_Change(end, end, rest + "\n"))
        else:
            replacement = _dumped({key.value: new}, start.column) + "\n"
            self.changes.append(_Change(start.index, end, replacement + self._comments(start, end)))

    def _not_in_blocks(self, node: Any) -> UserError:
        cause = "`learn` can add to this only if it has one key to a line, without { }"
        return UserError(cause, self._file, node.start_mark.line + 1)

    def _remove(self, start: Any, end: int) -> None:
        """The first key of an item of a list shares its line with the dash, which stays."""
        line = start.index - start.column
        before = self._text[line : start.index].rstrip()
        self.changes.append(
            _Change(line, end, (before and before + "\n") + self._comments(start, end))
        )

    def _comments(self, start: Any, end: int) -> str:
        """The comments in text that is to be removed, one to a line. No fact holds a `#`."""
        lines = self._text[start.index : end].splitlines()
        comments = [line[line.index("#") :] for line in lines if "#" in line]
        return "".join(f"{' ' * start.column}{comment}\n" for comment in comments)

    def _line_end(self, node: Any) -> int:
        return self._text.index("\n", _end(node) - 1) + 1


def _is_block(node: Any, kind: type) -> bool:
    return isinstance(node, kind) and not getattr(node, "flow_style", False)


def _are_parallel(*versions: Any) -> bool:
    """Lists of results, or of cases with the same conditions."""
    if not all(isinstance(v, list) and all(isinstance(i, dict) for i in v) for v in versions):
        return False
    _, written, new = ([item.get("when") for item in version] for version in versions)
    return written == new and len(versions[0]) == len(new)


def _end(node: Any) -> int:
    """A block's own end lies past the comments that follow it."""
    if _is_block(node, yaml.MappingNode):
        return _end(node.value[-1][1])
    return _end(node.value[-1]) if _is_block(node, yaml.SequenceNode) else int(node.end_mark.index)


def _dumped(data: Any, column: int) -> str:
    text = yaml.dump(data, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=2**30)
    return text.rstrip("\n").replace("\n", "\n" + " " * column)


def _plain(data: Any) -> Any:
    """As JSON has it."""
    if isinstance(data, dict):
        return {key: _plain(value) for key, value in data.items()}
    return list(map(_plain, data)) if isinstance(data, tuple) else data
