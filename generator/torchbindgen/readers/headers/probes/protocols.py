"""What only an expression shows: the elements of a range, and whether an enum's values combine."""

from collections.abc import Iterable, Iterator, Sequence

from clang.cindex import Cursor, CursorKind, Type

from torchbindgen.model.cpp_type import CppType
from torchbindgen.model.spec import Class
from torchbindgen.readers.headers.libclang import cursors
from torchbindgen.readers.headers.libclang.naming import spell
from torchbindgen.readers.headers.libclang.parsing import Parser

_PROBE = "torchbindgen_protocol_"
_BOOLEANS = ("true", "false")
_VALUE = "std::declval<{}>()"


def element_types(parser: Parser, classes: Iterable[Class]) -> dict[CppType, Type]:
    """The type that a loop gives, for each class that declares `begin` and `end`."""
    ranges = [s.cpp for s in classes if {"begin", "end"} <= {m.name for m in s.methods}]
    expressions = [f"*{_VALUE.format(f'::{cpp}&')}.begin()" for cpp in ranges]
    return {ranges[i]: alias.underlying_typedef_type for i, alias in _typed(parser, expressions)}


def flag_enums(parser: Parser, enums: Sequence[CppType]) -> set[CppType]:
    """The enums that have an `operator|`, which a macro or a template may have given them."""
    values = (_VALUE.format(f"::{cpp}") for cpp in enums)
    found = _typed(parser, [f"{value} | {value}" for value in values])
    return {enums[i] for i, alias in found if spell(alias.underlying_typedef_type) == enums[i]}


def instantiated_operators(
    parser: Parser, classes: Iterable[CppType], names: Iterable[str]
) -> Iterator[Cursor]:
    """What operators that are templates, or friends of templates, become for these classes."""
    symbols = sorted(name.removeprefix("operator") for name in names)
    expressions = []
    for cpp in classes:
        own = _VALUE.format(f"::{cpp}&")
        others = [str(a) for a in cpp.args if a.name[0].isalpha() and a.name not in _BOOLEANS]
        operands = [_VALUE.format(other) for other in dict.fromkeys(others or ["double"])]
        if "<<" in symbols:
            expressions.append(f"{_VALUE.format('std::ostream&')} << {own}")
        if not (cpp.args or cpp.empty_brackets):
            continue
        for symbol in symbols:
            expressions += [f"{own} {symbol} {other}" for other in (own, *operands)]
            expressions += [f"{other} {symbol} {own}" for other in operands]
            if symbol in ("-", "+", "~"):
                expressions.append(f"{symbol}{own}")
    for _, alias in _typed(parser, expressions):
        for call, _parent in cursors.descendants(alias, CursorKind.CALL_EXPR):
            called = call.referenced
            is_function = called is not None and cursors.kind(called) == CursorKind.FUNCTION_DECL
            if is_function and cursors.is_operator(called):
                yield called


def _typed(parser: Parser, expressions: Sequence[str]) -> Iterator[tuple[int, Cursor]]:
    """For each expression that is valid, its index and an alias of its type."""
    if not expressions:
        return
    lines = [
        f"namespace {_PROBE}{index} {{ using T = decltype({expression}); }}"
        for index, expression in enumerate(expressions)
    ]
    unit = parser.probe(lines)
    failed = parser.failed_lines(unit)
    for index, scope in cursors.numbered(unit.cursor, _PROBE):
        if index not in failed:
            yield from ((index, a) for a in cursors.children(scope, CursorKind.TYPE_ALIAS_DECL))
