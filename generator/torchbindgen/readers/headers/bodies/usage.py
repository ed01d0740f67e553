"""Finds which of the system's headers a unit needs, so that the build can leave out the rest."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from clang.cindex import Cursor, CursorKind, TranslationUnit

from torchbindgen.readers.headers.bodies.scan import Block, Usage
from torchbindgen.readers.headers.libclang import cursors
from torchbindgen.readers.headers.libclang.diagnostics import errors
from torchbindgen.readers.headers.libclang.units import files_of, is_system

_NAMES_TORCH = re.compile(rb"torch|\b(?:at|c10|nn)::|Tensor")
_CONDITION = re.compile(rb"^\s*#\s*(?:el)?if(?:n?def)?\b((?:\\\r?\n|.)*)", re.MULTILINE)
_DEFINITION = re.compile(rb"^\s*#\s*define\s+(\w+)((?:\\\r?\n|.)*)", re.MULTILINE)
_NAME = re.compile(rb"[A-Za-z_]\w*")
# A word in capitals, or one such as `__device__`, may be a macro for anything.
_NEEDS_NO_INLINE = re.compile(rb"\b(inline|constexpr|template|__\w+__|[A-Z]+_[A-Z_]+)\b")
_GUARD = re.compile(rb"#\s*ifndef\s+(\w+)\s+#\s*define\s+\1[ \t]*\r?\n")
_DIRECTIVE = re.compile(rb"^\s*#\s*(if|endif|define|undef|include)", re.MULTILINE)
_REFERENCES = (
    CursorKind.TYPE_REF,
    CursorKind.TEMPLATE_REF,
    CursorKind.DECL_REF_EXPR,
    CursorKind.MEMBER_REF_EXPR,
    CursorKind.CALL_EXPR,
    CursorKind.OVERLOADED_DECL_REF,
)


def usage_of(unit: TranslationUnit) -> Usage:
    texts = {f.name: cursors.contents(unit, f) for f in files_of(unit) if not is_system(unit, f)}
    walked = {name for name, text in texts.items() if _NAMES_TORCH.search(text)} | {unit.spelling}
    tops = [c for c in cursors.non_system_children(unit.cursor) if cursors.file_name(c) in walked]
    blocks = tuple(block for top in tops for block in _module_block(top, texts))
    declarations = {
        declaration.hash: declaration
        for top in tops
        if not any(_lies_in(top, block) for block in blocks)
        for declaration in _named_in(top)
    }
    defined = (each.get_definition() or each for each in declarations.values())
    in_system = filter(cursors.is_in_system_header, defined)
    places = filter(None, (error.user_place for error in errors(unit)))
    return Usage(
        files=tuple(sorted(Path(name).resolve() for name in texts)),
        declaring=frozenset(filter(None, map(cursors.file_name, in_system))),
        tested=_tested_macros(b"\n".join(texts.values())),
        outright=tuple(_defined_outright(unit.cursor, texts, unit.spelling)),
        errors=frozenset((Path(place.file).name, place.line) for place in places),
        module_blocks=blocks,
    )


def _tested_macros(text: bytes) -> frozenset[str]:
    """The macros that conditions test, directly or not: `#if A` tests B after `#define A B`."""
    text = _GUARD.sub(b"", text)
    bodies: dict[bytes, bytes] = {}
    for name, body in _DEFINITION.findall(text):
        bodies[name] = bodies.get(name, b"") + b" " + body
    names = _NAME.findall(b" ".join(_CONDITION.findall(text)))
    for name in names:
        names += _NAME.findall(bodies.pop(name, b""))
    return frozenset(name.decode() for name in names)


def _defined_outright(
    scope: Cursor, texts: Mapping[str, bytes], main_file: str
) -> Iterator[tuple[Path, int]]:
    for child in cursors.non_system_children(scope):
        name = cursors.file_name(child)
        if cursors.kind(child) in cursors.NAMESPACES:
            yield from _defined_outright(child, texts, main_file)
        elif cursors.kind(child) == CursorKind.VAR_DECL and name != main_file and name in texts:
            start = child.extent.start.offset
            before_name = texts[name][start : child.location.offset]
            is_one_object = child.is_definition() and cursors.has_external_linkage(child)
            is_outright = before_name and not _NEEDS_NO_INLINE.search(before_name)
            if is_one_object and is_outright and not child.type.is_pod():
                yield Path(name).resolve(), start


def _named_in(top: Cursor) -> Iterator[Cursor]:
    """Where a template leaves a call open, every function that it may come to be."""
    for cursor, _ in cursors.descendants(top, *_REFERENCES):
        if cursors.kind(cursor) == CursorKind.OVERLOADED_DECL_REF:
            yield from cursors.overloads(cursor)
        elif (declaration := cursor.referenced) is not None:
            yield declaration


def _module_block(top: Cursor, texts: Mapping[str, bytes]) -> Iterator[Block]:
    """The `PYBIND11_MODULE` block, if taking it out changes nothing that follows it."""
    if top.spelling.startswith("pybind11_init_") and top.is_definition():
        name, start, end = cursors.file_name(top), top.location.offset, top.extent.end.offset
        text = texts[name][start:end]
        found = _DIRECTIVE.findall(text)
        is_closed = found.count(b"if") == found.count(b"endif") == len(found) / 2
        if text.startswith(b"PYBIND11_MODULE") and text.endswith(b"}") and is_closed:
            yield Block(Path(name).resolve(), start, end)


def _lies_in(top: Cursor, block: Block) -> bool:
    is_between = block.start <= top.location.offset < block.end
    return is_between and Path(cursors.file_name(top)).resolve() == block.path
