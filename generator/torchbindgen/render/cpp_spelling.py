"""How the terms of a plain binding are written in C++."""

import math
from typing import assert_never

from torchbindgen.model.cpp_type import POINTER, CppType
from torchbindgen.model.quoting import cpp_string
from torchbindgen.plan.plain.terms import (
    Create,
    HeaderDefault,
    Invoke,
    Member,
    MethodAddress,
    Operation,
    Scalar,
    Symbol,
    Term,
)

_LOGICAL = ("&&", "||")


def term(value: Term) -> str:
    match value:
        case Symbol(name, types):
            return f"{name}<{_types(types)}>" if types else name
        case Scalar():
            return _scalar(value.value)
        case HeaderDefault(cpp, text):
            return _named(cpp) + text if text.startswith("{") else f"static_cast<{cpp}>({text})"
        case Member(Operation("*", (pointer,)), name):
            return f"{_tight(pointer)}->{name}"
        case Member(owner, name):
            return f"{_tight(owner)}.{name}"
        case Invoke(callee, arguments):
            return f"{_tight(callee)}({_listed(arguments)})"
        case Create():
            return _created(value)
        case Operation():
            return _operation(value)
        case MethodAddress(name, parameters, const):
            qualifier = ", py::const_" if const else ""
            return f"py::overload_cast<{_types(parameters)}>(&{name}{qualifier})"
        case _:
            assert_never(value)


def _scalar(value: bool | int | float | str) -> str:
    if isinstance(value, str):
        return cpp_string(value)
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, int):
        return "INT64_MIN" if value == -(2**63) else f"{value}{'ULL' if value >= 2**63 else ''}"
    if math.isfinite(value):
        return repr(value)
    limit = "quiet_NaN" if math.isnan(value) else "infinity"
    return f"{'-' if value < 0 else ''}std::numeric_limits<double>::{limit}()"


def _created(value: Create) -> str:
    cpp, arguments = value.type, _listed(value.arguments)
    forms = {
        "value": f"{_named(cpp)}({arguments})",
        "braces": f"{_named(cpp)}{{{arguments}}}",
        "new": f"new {cpp}({arguments})",
        "new with braces": f"new {cpp}{{{arguments}}}",
        "shared": f"std::make_shared<{cpp}>({arguments})",
        "cast": f"static_cast<{cpp}>({arguments})",
    }
    return forms[value.how]


def _named(cpp: CppType) -> str:
    """`unsigned int{}` is no C++."""
    return f"std::decay_t<{cpp}>" if " " in cpp.name or cpp.name == POINTER else str(cpp)


def _operation(value: Operation) -> str:
    symbol, operands = value.symbol, value.operands
    if len(operands) == 1:
        return (
            f"static_cast<bool>({term(operands[0])})"
            if symbol == "bool"
            else symbol + _tight(operands[0])
        )
    if symbol == "[]":
        return f"{_tight(operands[0])}[{term(operands[1])}]"
    parts = [f"({term(each)})" if _is_looser(each, symbol) else term(each) for each in operands]
    return "{} ? {} : {}".format(*parts) if symbol == "?" else f" {symbol} ".join(parts)


def _is_looser(operand: Term, symbol: str) -> bool:
    if not isinstance(operand, Operation) or len(operand.operands) == 1 or operand.symbol == "[]":
        return False
    return symbol not in _LOGICAL or operand.symbol in (*_LOGICAL, "?")


def _tight(value: Term) -> str:
    return f"({term(value)})" if isinstance(value, Operation) else term(value)


def _types(types: tuple[CppType, ...]) -> str:
    return ", ".join(map(str, types))


def _listed(values: tuple[Term, ...]) -> str:
    return ", ".join(map(term, values))
