"""What Python's protocols ask of a method that stands for a C++ operator."""

import functools
import operator
from collections.abc import Callable, Iterable, Iterator, Sized
from typing import NoReturn, TypeVar

from ..core.diagnostics import Mismatch
from .structs import Struct

_Owner = TypeVar("_Owner")
_Item = TypeVar("_Item")
_Binary = Callable[[object, object], object]
identity_hash = object.__hash__


def binary(method: _Binary) -> _Binary:
    """Leaves an operand that no overload takes to that operand's own methods."""

    @functools.wraps(method)
    def operate(self: object, other: object) -> object:
        try:
            return method(self, other)
        except Mismatch:
            return NotImplemented

    return operate


def in_place(method: _Binary) -> _Binary:
    """Python assigns the result, whatever C++ returns."""
    attempt = binary(method)

    @functools.wraps(method)
    def operate(self: object, other: object) -> object:
        return NotImplemented if attempt(self, other) is NotImplemented else self

    return operate


def equality(method: _Binary) -> _Binary:
    """Two structs that C++ has no `==` for still compare by their fields."""
    attempt = binary(method)

    @functools.wraps(method)
    def operate(self: object, other: object) -> object:
        result = attempt(self, other)
        is_alike = result is NotImplemented and type(other) is type(self)
        return Struct.__eq__(self, other) if is_alike and isinstance(self, Struct) else result

    return operate


def iterating(elements: Callable[[_Owner], Iterable[_Item]]) -> Callable[[_Owner], Iterator[_Item]]:
    """C++ gives all elements at once, as a change to the object would spoil its iterators."""

    @functools.wraps(elements)
    def iterate(self: _Owner) -> Iterator[_Item]:
        return iter(elements(self))

    return iterate


def indexing(method: Callable[..., _Item]) -> Callable[..., _Item]:
    """Checks an index into a sequence, as C++ does not, and counts a negative one from the end."""

    @functools.wraps(method)
    def access(self: Sized, index: object, /, *value: object) -> _Item:
        if hasattr(index, "__index__"):
            size, given = len(self), operator.index(index)
            index = given + size if given < 0 else given
            if not 0 <= index < size:
                raise IndexError(f"{type(self).__name__} of size {size} has no item {given}")
        return method(self, index, *value)

    return access


def not_iterable(self: object) -> NoReturn:
    """Python would otherwise count up through `[]`, and C++ would never say where to stop."""
    raise TypeError(f"{type(self).__name__} is not iterable: it has neither begin() nor size()")


def hash_of_type(self: object) -> int:
    """A constant hash, for an ordered struct whose own `==` may ignore any field."""
    return 0
