"""Finds how long each pointer to bytes or numbers must be. One without a length stays unbound.

The length is what an override states, or the declaration (`int size[2]`), or the body (`size[1]`).
Else it is the integer that is named after the pointer, or the only integer.
"""

import re
from collections.abc import Container, Mapping, Sequence
from typing import NamedTuple

from torchbindgen.model import known_types as known
from torchbindgen.model.cpp_type import POINTER, CppType
from torchbindgen.model.spec import Parameter, Routine
from torchbindgen.plan import names
from torchbindgen.plan.ir.output import Remedy
from torchbindgen.plan.types.conversions import Unbindable

_OF_LENGTHS = frozenset(
    {"bytes", "cap", "capacity", "count", "len", "length", "n", "nbytes", "size", "sz"}
)
_FILLERS = frozenset({"max", "num", "of"})
_OF_TEXT = frozenset({"file", "filename", "name", "path"})
_ELEMENTS = frozenset({*known.BYTES, *known.INTEGERS, *known.FLOATS, "bool", "void"})


class Length(NamedTuple):
    """The product of a number and of the parameters at these positions."""

    number: int = 1
    positions: tuple[int, ...] = ()


def buffer_lengths(
    routine: Routine, stated: Mapping[str, int | str], mapped: Container[CppType]
) -> dict[int, Length]:
    """The length of each buffer, by its position. `stated` are the lengths in an override."""
    parameters = routine.parameters
    integers = [i for i, p in enumerate(parameters) if _is_integer(p.type)]
    extents = dict(routine.effects.extents) if routine.effects else {}
    found = {}
    for index, pointer in enumerate(parameters):
        if not points_to_elements(pointer.type) or pointer.type.decayed in mapped:
            continue
        named = [i for i in integers if _is_named_after(parameters[i], pointer)]
        if (name := pointer.name or f"arg{index}") in stated:
            found[index] = _parsed(stated[name], parameters, integers)
        elif len(named) == 1:
            found[index] = Length(positions=(named[0],))
        elif pointer.type.decayed == known.C_STRING or pointer.type.args[0].name == "void":
            found |= _of_text_or_handle(parameters, index, integers)
        elif number := pointer.length or extents.get(index):
            found[index] = Length(number)
        elif len(integers) == 1 and not _is_anothers(parameters, integers[0], index):
            found[index] = Length(positions=(integers[0],))
        else:
            raise _no_length(pointer)
    return found


def points_to_elements(cpp: CppType) -> bool:
    return cpp.name == POINTER and cpp.args[0].name in _ELEMENTS


def _of_text_or_handle(
    parameters: Sequence[Parameter], index: int, integers: Sequence[int]
) -> dict[int, Length]:
    """The length for text or a handle. Neither needs one, so an integer must look like a length."""
    pointer = parameters[index]
    is_text = pointer.type.decayed == known.C_STRING
    if is_text and not _words(pointer).isdisjoint(_OF_TEXT):
        return {}
    free = [i for i in integers if not _is_anothers(parameters, i, index)]
    lengths = [i for i in free if _looks_like_length(parameters[i], is_text)]
    if lengths and len(integers) > 1:
        raise _no_length(pointer)
    return {index: Length(positions=tuple(lengths))} if lengths else {}


def _parsed(text: int | str, parameters: Sequence[Parameter], integers: Sequence[int]) -> Length:
    positions = {parameters[i].name or f"arg{i}": i for i in integers}
    length = Length()
    for factor in (part.strip() for part in str(text).split("*")):
        if factor.isascii() and factor.isdecimal():
            length = length._replace(number=length.number * int(factor))
        elif factor in positions:
            length = length._replace(positions=(*length.positions, positions[factor]))
        else:
            cause = f"its length in an override has {factor!r}, which is no integer parameter"
            raise Unbindable(cause, Remedy("lengths"))
    return length


def _no_length(pointer: Parameter) -> Unbindable:
    cause = f"nothing says how long `{pointer.type} {pointer.name}` is"
    return Unbindable(f"{cause}; state it under `lengths` in an override", Remedy("lengths"))


def _is_integer(cpp: CppType) -> bool:
    return not cpp.is_mutable_reference and known.INTEGERS.get(cpp.decayed.name, 0) >= 16


def _looks_like_length(parameter: Parameter, is_text: bool) -> bool:
    if not parameter.name:
        return parameter.type.decayed.name == "size_t"
    if is_text:  # the `hidden_size` of `Net(const char* title, int hidden_size)` is none
        return not _words(parameter) - _OF_LENGTHS
    return _has_length_word(parameter)


def _has_length_word(parameter: Parameter) -> bool:
    words = names.snake_case(parameter.name).split("_")
    return any(word in _OF_LENGTHS or word.endswith(("len", "size", "num")) for word in words)


def _is_anothers(parameters: Sequence[Parameter], length: int, pointer: int) -> bool:
    others = (p for i, p in enumerate(parameters) if i != pointer and p.type.name == POINTER)
    return any(_is_named_after(parameters[length], other) for other in others)


def _is_named_after(length: Parameter, pointer: Parameter) -> bool:
    """Whether a length is named after a pointer: `srcSize` after `src`, `keylen` after `key`."""
    rest = {re.sub("(?<=.)(len|size)$", "", word) for word in _words(length) - _OF_LENGTHS}
    return _has_length_word(length) and bool(rest) and rest <= _words(pointer)


def _words(parameter: Parameter) -> set[str]:
    return set(filter(None, names.snake_case(parameter.name).split("_"))) - _FILLERS
