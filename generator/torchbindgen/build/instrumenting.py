"""Copies C++ files, adding to each `forward` and each kernel a line that shows Python the call.

The user's files are never edited. What is compiled is a mirror of them in the build folder, in
which every file lies under its own absolute path, so that relative includes lead to other copies.
"""

import codecs
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path

from torchbindgen.errors import UserError
from torchbindgen.model.quoting import cpp_string
from torchbindgen.model.staging import write_changes
from torchbindgen.readers.headers.bodies.scan import Block, Forward


def instrumented(
    files: Iterable[Path],
    forwards: Iterable[Forward],
    sources: Sequence[Path] = (),
    removed: Sequence[Block] = (),
    inlined: Collection[tuple[Path, int]] = (),
) -> dict[Path, bytes]:
    """The new contents of each file. Line numbers, and the file's name in messages, stay."""
    by_file = defaultdict(list)
    for forward in forwards:
        by_file[forward.path].append(forward)
    texts = {}
    for path in files:
        # Each shard includes the header too, and would construct and destroy the object again.
        insertions = [(offset, "inline ") for file, offset in inlined if file == path]
        insertions += (pair for f in by_file[path] for pair in _insertions(f, path in sources))
        texts[path] = _instrumented(path, _without(removed, path), by_file[path], insertions)
    return texts


def _without(blocks: Sequence[Block], path: Path) -> bytes:
    """Nothing imports the module of an old binding, which would take seconds to compile."""
    text = path.read_bytes()
    for block in (block for block in blocks if block.path == path):
        if text.startswith(b"PYBIND11_MODULE", block.start):
            blank = re.sub(rb"[^\r\n]", b" ", text[block.start : block.end])
            text = text[: block.start] + blank + text[block.end :]
    return text


def _instrumented(
    path: Path, text: bytes, forwards: Sequence[Forward], insertions: Iterable[tuple[int, str]]
) -> bytes:
    if any(text[each.body_offset - 1 : each.body_offset] != b"{" for each in forwards):
        raise UserError("it changed while it was being read; run again", path)
    for offset, insertion in sorted(insertions, reverse=True):
        text = text[:offset] + insertion.encode() + text[offset:]
    heading = "#include <runtime/include/intercept.h>\n" if forwards else ""
    heading += f"#line 1 {cpp_string(str(path))}\n"
    return heading.encode() + text.removeprefix(codecs.BOM_UTF8)


def _insertions(forward: Forward, is_source: bool) -> Iterable[tuple[int, str]]:
    arguments = ["this", "tbg_Result"]
    for index, parameter in enumerate(forward.parameters):
        name = parameter.name or f"tbg_parameter_{index}"
        if parameter.name_offset is not None:
            yield parameter.name_offset, f" {name}"
        arguments.append(f"TBG_PASS({name})..." if parameter.is_pack else f"TBG_PASS({name})")
    if forward.symbol:
        routed = ", ".join([cpp_string(forward.symbol), *arguments[1:]])
        yield forward.body_offset, f" using tbg_Result = {forward.result}; TBG_ROUTE({routed});"
        return
    # A class that only a source defines has no spec, so this is Python's one way to call it.
    macros = ["TBG_OFFER"] if is_source and not forward.is_template else []
    macros.append("TBG_INTERCEPT_NOEXCEPT" if forward.is_noexcept else "TBG_INTERCEPT")
    calls = "".join(f" {macro}({', '.join(arguments)});" for macro in macros)
    yield forward.body_offset, f" using tbg_Result = {forward.result};{calls}"


class Mirror:
    def __init__(self, root: Path) -> None:
        self.root = root

    def path(self, original: Path) -> Path:
        return self.root / original.relative_to(original.anchor)

    def update(self, contents: Mapping[Path, bytes], include_dirs: Iterable[Path]) -> None:
        """Touches only the copies that differ, as Ninja goes by their times."""
        wanted = {self.path(path): text for path, text in contents.items()}
        for link in [path for path in self.root.rglob("*") if path.is_symlink()]:
            link.unlink()
        present = {path: path.read_bytes() for path in self.root.rglob("*") if path.is_file()}
        paths = wanted.keys() | present.keys()
        write_changes({p: wanted.get(p) for p in paths if wanted.get(p) != present.get(p)})
        self._repeat_links(contents.keys(), include_dirs)

    def _repeat_links(self, files: Iterable[Path], include_dirs: Iterable[Path]) -> None:
        """An include that goes through a symbolic link must reach the copy too."""
        for folder in {*(path.parent for path in files), *include_dirs}:
            for link in filter(Path.is_symlink, folder.glob("*")):
                target = self.path(link.resolve())
                if target.exists() and not self.path(link).exists():
                    self.path(folder).mkdir(parents=True, exist_ok=True)
                    self.path(link).symlink_to(target)
