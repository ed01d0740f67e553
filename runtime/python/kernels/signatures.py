"""A function's signature as an operator has it, and the values that cross between the two."""

import operator
from collections.abc import Iterable, Sequence
from enum import Enum, Flag
from typing import Any, NamedTuple

import torch
from torch import Tensor

from ..core.diagnostics import WrongType, WrongValue
from ..core.native import find_class

Form = str  # how a function gives its results: "nothing", "single", "tuple" or "list"
REQUIRED = object()
_SYMBOLIC = (torch.SymInt, torch.SymFloat, torch.SymBool)
_NUMBERS = (int, float, *_SYMBOLIC)
_ACCEPTED: dict[str, tuple[type, ...]] = {
    "Tensor": (Tensor, type(None)),  # None is an undefined tensor
    "SymInt": (int, torch.SymInt),
    "float": _NUMBERS,
    "bool": (bool, torch.SymBool),
    "str": (str,),
    "Scalar": (*_NUMBERS, complex),
    "ScalarType": (torch.dtype,),
    "Device": (torch.device,),
    "Generator": (torch.Generator,),
}


class Parameter(NamedTuple):
    name: str
    type: str
    default: object = REQUIRED  # `...` if only C++ can evaluate it; the operator then takes None
    enum: str = ""
    is_tuple: bool = False

    def to_operator(self, value: object) -> object:
        if value is ... or (value is None and self.type.endswith("?")):
            return None
        if self.enum:
            member = self._member(int(value) if isinstance(value, torch.SymInt) else value)
            return member.value if isinstance(member, Flag) else member.name
        try:
            return _converted(value, self.type)
        except TypeError:
            got = type(value).__name__
            raise WrongType(f"argument '{self.name}': expected {self.type}, got {got}") from None

    def to_native(self, value: Any) -> object:
        if value is None:
            return ... if self.default is ... else None
        if self.enum:
            return self._member(value)
        return tuple(value) if self.is_tuple else value

    def _member(self, value: object) -> Enum:
        cls: type[Enum] = find_class(self.enum)
        try:
            return cls[value] if isinstance(value, str) else cls(value)
        except (KeyError, ValueError):
            raise WrongValue(f"argument '{self.name}': {value!r} is no {cls.__name__}") from None

    def spelled(self, is_written: bool, has_default: bool) -> str:
        alias = f"({self.name}_!)" if is_written else ""
        text = f"{self.type.replace('Tensor', 'Tensor' + alias)} {self.name}"
        return f"{text}={_spelled(self.default)}" if has_default else text


class Signature:
    def __init__(self, parameters: list[Parameter], form: Form, returns: Sequence[str]) -> None:
        self.parameters, self.form, self.returns = parameters, form, tuple(returns)
        self.names = tuple(parameter.name for parameter in parameters)
        self.is_adapted = any(p.enum or p.is_tuple or p.default is ... for p in parameters)
        # A schema has defaults only from the last that it cannot spell.
        self._defaults: tuple[object, ...] = ()
        for parameter in reversed(parameters):
            if _spelled(parameter.default) is None or (parameter.enum and "Int" in parameter.type):
                break
            value = None if parameter.default is ... else parameter.default
            self._defaults = (list(value) if isinstance(value, tuple) else value, *self._defaults)

    def schema(self, writes: Sequence[str], returns: Sequence[str]) -> str:
        first_default = len(self.parameters) - len(self._defaults)
        arguments = [
            parameter.spelled(parameter.name in writes, position >= first_default)
            for position, parameter in enumerate(self.parameters)
        ]
        results = returns[0] if len(returns) == 1 else f"({', '.join(returns)})"
        return f"({', '.join(arguments)}) -> {results}"

    def filled(self, args: tuple[object, ...]) -> tuple[object, ...]:
        """The dispatcher leaves out the last arguments where they equal their defaults."""
        missing = len(self.parameters) - len(args)
        return args + self._defaults[-missing:] if missing else args

    def to_operator(self, args: Sequence[object]) -> tuple[object, ...]:
        return tuple(p.to_operator(value) for p, value in zip(self.parameters, args, strict=True))

    def to_native(self, args: Sequence[object]) -> tuple[object, ...]:
        return tuple(p.to_native(value) for p, value in zip(self.parameters, args, strict=True))


def spread(result: Any, form: Form) -> tuple[Any, ...]:
    """The results one by one, as the facts list them."""
    if form == "single":
        return (result,)
    return () if form == "nothing" else tuple(result)


def gathered(results: Sequence[object], form: Form) -> object:
    if form == "single":
        return results[0]
    if form == "nothing":
        return None
    return list(results) if form == "list" else tuple(results)


def form_of(returns: Sequence[str]) -> Form:
    """The form of an operator's results: `["Tensor[]"]` gives "list"."""
    if len(returns) == 1:
        return "list" if returns[0].endswith("]") else "single"
    return "tuple" if returns else "nothing"


def _converted(value: Any, spelled: str) -> object:
    """Takes what the native function does, and gives what the dispatcher takes."""
    if spelled.endswith("?"):
        return None if value is None else _converted(value, spelled[:-1])
    if spelled.endswith("]"):
        item, _, length = spelled[:-1].rpartition("[")
        if length and not isinstance(value, Iterable):
            value = [value] * int(length)
        if isinstance(value, str):
            raise TypeError
        return [_converted(each, item) for each in value]
    if isinstance(value, _ACCEPTED[spelled]):
        return float(value) if spelled == "float" and isinstance(value, int) else value
    if spelled == "SymInt":
        return operator.index(value)
    if spelled in ("float", "Scalar") and hasattr(value, "__float__"):
        return float(value)
    if spelled == "Device" and isinstance(value, str):
        return torch.device(value)
    raise TypeError


def _spelled(default: object) -> str | None:
    """A default value as a schema spells it, or None if a schema cannot hold it."""
    if default is ... or default is None:
        return "None"
    if isinstance(default, bool | int | float):
        return repr(default)
    if isinstance(default, str) and default.isascii() and default.isidentifier():
        return f'"{default}"'
    if isinstance(default, tuple) and all(type(item) is int for item in default):
        return repr(list(default))
    return None
