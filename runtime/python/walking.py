"""Looks into the values that cross to and from C++."""

from collections.abc import Iterator
from typing import Any

from .native import native


def read_fields(capsule: object) -> dict[str, Any]:
    return {name: native.read_field(capsule, name) for name in native.field_names(capsule)}


def leaves(value: object) -> Iterator[Any]:
    """What containers and structs hold, at any depth. A module is a leaf."""
    if hasattr(type(value), "_cpp_values") and "_cpp_struct" in vars(value):
        value = read_fields(vars(value)["_cpp_struct"])
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list | tuple | set):
        for item in value:
            yield from leaves(item)
    else:
        yield value
