"""The arguments of a call, as one value."""

from collections.abc import Callable
from typing import Any, TypeAlias

from torch import Tensor

from torchbindgen.verify.measures import leaves

Key: TypeAlias = int | str  # an argument's position or keyword
Arguments: TypeAlias = dict[Key, Any]


def call_with(callee: Callable[..., Any], arguments: Arguments) -> Any:
    positional = [value for key, value in arguments.items() if isinstance(key, int)]
    keywords = {key: value for key, value in arguments.items() if isinstance(key, str)}
    return callee(*positional, **keywords)


def named_tensors(arguments: Arguments) -> dict[str, Tensor]:
    """The tensors, by names such as `0`, `mask`, or `1.0` for the first within argument 1."""
    return {
        str(key) if leaf is value else f"{key}.{index}": leaf
        for key, value in arguments.items()
        for index, leaf in enumerate(leaves(value))
        if isinstance(leaf, Tensor)
    }
