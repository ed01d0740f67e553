"""Where C++'s enums need more than Python's give."""

import enum
from typing import Any


def enum_name(member: enum.Enum) -> str:
    """An IntEnum would print as its number."""
    cls = type(member).__name__
    return f"{cls}.{member.name}" if member.name else f"{cls}({member.value})"


def unnamed_value(cls: type[enum.IntEnum], value: object) -> enum.Enum | None:
    """Stands for `_missing_`. An unscoped enum holds all that its bits can, as `kRead | kWrite`."""
    limit = 1 << max((int(each).bit_length() for each in cls), default=0)
    least = -limit if any(each < 0 for each in cls) else 0
    if not (isinstance(value, int) and least <= value < limit):
        return None
    member: Any = int.__new__(cls, value)
    member._name_, member._value_ = None, value
    return cls._value2member_map_.setdefault(value, member)


def signed_inverse(flags: enum.Flag) -> enum.Flag:
    """enum.Flag would drop the sign of a negative enumerator, and bits with it."""
    return type(flags)(~flags.value)


def signed_combination(cls: Any, value: object) -> object:
    """Stands for `_missing_`."""
    if not isinstance(value, int) or value >= 0:
        return super(cls, cls)._missing_(value)
    member = object.__new__(cls)
    member._name_, member._value_ = None, value
    return cls._value2member_map_.setdefault(value, member)
