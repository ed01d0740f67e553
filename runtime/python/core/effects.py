"""What the bodies of the package's own C++ do, as the header reader found it.

The generator's `model/effects.py` explains each fact.
"""

import importlib
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from .package import PACKAGE


class ChildUse(NamedTuple):
    field: str
    cls: str
    member: str
    is_call: bool


@dataclass(frozen=True, kw_only=True)
class Effects:
    unseen: tuple[str, ...] = ()
    touches_memory: bool = False
    kernels: tuple[str, ...] = ()
    size_branches: tuple[str, ...] = ()
    reads_globals: tuple[str, ...] = ()
    writes_globals: tuple[str, ...] = ()
    static_tensors: tuple[str, ...] = ()
    outside: tuple[str, ...] = ()
    random: tuple[str, ...] = ()
    written_fields: tuple[str, ...] = ()
    child_uses: tuple[ChildUse, ...] = ()
    makes_mutable_lambda: bool = False


class ClassEffects(NamedTuple):
    construction: Effects | None  # None where a body could not be read
    forward: Effects | None
    changing_fields: tuple[str, ...]


def of_class(type_name: str) -> ClassEffects | None:
    """The effects of a class, by its demangled name.

    None for libtorch's classes, and for those that no file defines.
    """
    table: dict[str, ClassEffects] = importlib.import_module(f"{PACKAGE}._effects").CLASSES
    return table.get(plain_name(type_name))


def of_function(function: Callable[..., object]) -> Effects | None:
    """The effects of a function of the extension module, or None if its body was not read."""
    table: dict[str, Effects] = importlib.import_module(f"{PACKAGE}._effects").FUNCTIONS
    return table.get(function.__name__)


def plain_name(type_name: str) -> str:
    """The name without template arguments, which the compiler and the reader spell differently."""
    name = type_name.replace("(anonymous namespace)::", "")
    while (shorter := re.sub("<[^<>]*>", "", name)) != name:
        name = shorter
    return name
