"""C++'s constants, variables and static fields, as attributes that read and write through."""

import sys
from abc import ABCMeta
from collections.abc import Callable
from types import ModuleType
from typing import NoReturn


class Variable:
    def __init__(
        self, read: Callable[[], object], write: Callable[[object], None] | None = None
    ) -> None:
        self._read = read
        self._write = write

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, instance: object, owner: type | None = None) -> object:
        return self._read()

    def __set__(self, instance: object, value: object) -> None:
        if self._write is None:
            raise AttributeError(f"cannot set '{self._name}': it is const in C++, or has no copy")
        self._write(value)


class UnboundVariable(Variable):
    """An attribute of that name would look like the variable, and never reach C++."""

    def __init__(self, reason: str) -> None:
        self._reason = reason

    def __get__(self, instance: object, owner: type | None = None) -> NoReturn:
        raise AttributeError(f"'{self._name}' is not bound: {self._reason}")

    def __set__(self, instance: object, value: object) -> NoReturn:
        raise AttributeError(f"cannot set '{self._name}', as it is not bound: {self._reason}")


class HasVariables(ABCMeta):  # so that a subclass can still add an abstract base
    """The metaclass through which `Class.count = 3` reaches C++, and does not hide the field."""

    def __setattr__(cls, name: str, value: object) -> None:
        found = next((vars(base)[name] for base in cls.__mro__ if name in vars(base)), None)
        if isinstance(found, Variable):
            found.__set__(None, value)
        else:
            super().__setattr__(name, value)


def add_variables(module: str, variables: dict[str, Variable]) -> None:
    """Gives the Python module a class of its own, since only a class can have properties."""

    def names(self: ModuleType) -> list[str]:
        bound = (name for name, each in variables.items() if not isinstance(each, UnboundVariable))
        return sorted({*vars(self), *bound})

    sys.modules[module].__class__ = type("module", (ModuleType,), {**variables, "__dir__": names})
