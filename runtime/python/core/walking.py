"""Looks into the values that cross to and from C++."""

from collections.abc import Callable, Iterator
from typing import TypeGuard

from .classes import BoundStruct, Capsule
from .native import native


def read_fields(capsule: Capsule) -> dict[str, object]:
    """Containers are copies. A struct that is itself a field, or a pointee, is not."""
    return {name: native.read_field(capsule, name) for name in native.field_names(capsule)}


def is_callable(value: object) -> TypeGuard[Callable[..., object]]:
    """After `callable`, mypy makes up a class, which stubtest then misses in the package."""
    return callable(value)


def capsule_of_struct(value: object) -> Capsule | None:
    return vars(value).get("_cpp_capsule") if hasattr(type(value), "_cpp_class") else None


def is_struct(value: object) -> TypeGuard[BoundStruct]:
    """Whether it is a struct of any generated package. Each has its own `Struct`."""
    return hasattr(type(value), "_cpp_is_shared")


def is_shared(value: object) -> bool:
    """Whether it is a struct that lies in a shared_ptr, so that others may hold it too."""
    return is_struct(value) and value._cpp_is_shared


def leaves(value: object, seen: dict[int, object] | None = None) -> Iterator[object]:
    """What containers and structs hold, at any depth. A module is a leaf."""
    if capsule := capsule_of_struct(value):
        seen = {} if seen is None else seen  # pointers may lead in a circle
        if id(value) in seen:
            return
        seen[id(value)] = value
        value = read_fields(capsule)
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list | tuple | set):
        for item in value:
            yield from leaves(item, seen)
    else:
        yield value


def is_same(old: object, new: object) -> bool:
    return old is new or (isinstance(old, int | float | str) and old == new)


def bears_name(field: str, name: str) -> bool:
    """Whether a member is called as a registered name is, but for marks such as `m_` and `_`."""
    return field.removeprefix("m_").strip("_") == name.removeprefix("m_").strip("_")
