"""What Python gets for a `std::function` that C++ made."""

from collections.abc import Callable
from typing import NoReturn


class CppCallable:
    def __init__(self, function: Callable[..., object], type_name: str) -> None:
        self.function = function
        self.type_name = type_name
        self.kept: list[object] = []  # what it may refer to

    def __call__(self, *args: object) -> object:
        return self.function(*args)

    def __repr__(self) -> str:
        return "<C++ function>"

    def __reduce__(self) -> NoReturn:
        raise TypeError("cannot copy or pickle a C++ function")
