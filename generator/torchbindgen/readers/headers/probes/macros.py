"""The macros of the user's headers that stand for a number or a string.

The text only suggests names. The compiler says which of them are still defined after the last
header, and what type each has.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from clang.cindex import CursorKind, Type, TypeKind

from torchbindgen.model.cpp_type import POINTER, CppType
from torchbindgen.readers.headers.libclang import cursors
from torchbindgen.readers.headers.libclang.include_guards import guard_of
from torchbindgen.readers.headers.libclang.naming import spell, type_kind
from torchbindgen.readers.headers.libclang.parsing import Parser

_PROBE = "torchbindgen_macro_"
# As its one argument, neither `1, 2` nor `1;` passes for a value.
_SAME = "template <class T> constexpr T torchbindgen_same(T value) { return value; }"
_LINES_OF_A_PROBE = 5
_DEFINITION = re.compile(rb"^(?:\xef\xbb\xbf)?[ \t]*#[ \t]*define[ \t]+(\w+)[ \t\\]+(\S?)", re.M)
# These would describe the generated file that uses the macro.
_OF_THE_PLACE = re.compile(rb"\b__(FILE|LINE|COUNTER|DATE|TIME|TIMESTAMP)__\b")
_STRING = CppType(POINTER, (CppType("char", const=True),))


@dataclass(frozen=True)
class Macro:
    name: str
    header: Path
    line: int


def constant_macros(parser: Parser, headers: Sequence[Path]) -> dict[Macro, CppType]:
    """The macros that are constants, each with its type, which is const."""
    by_name = {macro.name: macro for header in reversed(headers) for macro in _defined_in(header)}
    waiting = list(by_name.values())
    found: dict[Macro, CppType] = {}
    while waiting:
        unit = parser.probe([_SAME, *(_probe(macro, i) for i, macro in enumerate(waiting))])
        failed = {(line - 1) // _LINES_OF_A_PROBE for line in parser.failed_lines(unit) if line}
        scopes = dict(cursors.numbered(unit.cursor, _PROBE))
        # A macro with half a pair of brackets swallows the probes after it, which go again.
        reached = next((i for i in range(1, len(waiting)) if i not in scopes), len(waiting))
        for index, macro in enumerate(waiting[:reached]):
            if index in failed or index not in scopes:
                continue
            for value in cursors.children(scopes[index], CursorKind.VAR_DECL):
                if _is_number(value.type) or spell(value.type).decayed == _STRING:
                    found[macro] = replace(spell(value.type), const=True)
        waiting = waiting[reached:]
    return found


def _defined_in(header: Path) -> Iterator[Macro]:
    text = header.read_bytes()
    guard = guard_of(text)
    line, counted = 1, 0
    for match in _DEFINITION.finditer(text):
        line += text.count(b"\n", counted, match.start())
        counted = match.start()
        end = text.find(b"\n", match.end())
        value = text[match.start(2) : end if end >= 0 else len(text)]
        is_empty = not match[2] and b"\\" not in match[0]
        if match[1] != guard and not is_empty and not _OF_THE_PLACE.search(value):
            yield Macro(match[1].decode(), header, line)


def _probe(macro: Macro, index: int) -> str:
    return (
        f"namespace {_PROBE}{index} {{\n"
        f"#ifdef {macro.name}\n"
        f"constexpr auto torchbindgen_value = torchbindgen_same({macro.name});\n"
        "#endif\n"
        "}"
    )


def _is_number(clang_type: Type) -> bool:
    form = type_kind(clang_type.get_canonical())
    return bool(TypeKind.BOOL.value <= form.value <= TypeKind.LONGDOUBLE.value)
