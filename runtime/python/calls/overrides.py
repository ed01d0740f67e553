"""Calls the methods with which a Python subclass overrides C++'s virtual ones."""

from collections.abc import Callable
from typing import Any

import torch

from ..core.links import BoundModule
from ..core.native import final_owner, is_generated


def subclass_instance(instance: object) -> object:
    """The object whose Python overrides C++ must call, or None if its class adds none."""
    instance = final_owner(instance)
    return None if is_generated(type(instance)) else instance


def find_override(instance: object, name: str) -> object:
    if instance is None:
        return None
    definer = next((base for base in type(instance).__mro__ if name in vars(base)), None)
    is_pythons = definer not in (None, torch.nn.Module) and not is_generated(definer)
    return getattr(instance, name) if is_pythons or name in vars(instance) else None


def call_override(
    method: Callable[..., Any], arguments: list[object], outputs: str, names: str, has_result: bool
) -> tuple[object, ...]:
    """Gives the result, and then each argument as C++ must now have it.

    An override has the signature of the bound method: it returns its outputs after its result,
    and takes them by keyword where they stand before an input. It may leave them out of its result
    and change them in place instead.
    """
    returned = [index for index, kind in enumerate(outputs) if kind == "o"]
    are_moved = "o" in outputs.rstrip("o")
    keywords = {names.split()[i]: arguments[i] for i in returned} if are_moved else {}
    positional = [x for i, x in enumerate(arguments) if not (are_moved and i in returned)]
    result = method(*positional, **keywords)
    count = len(returned) + has_result
    if not returned or (result is None and not has_result):
        return result, *arguments
    if count > 1 and not (isinstance(result, tuple) and len(result) == count):
        if has_result and all(isinstance(arguments[i], dict | list | set) for i in returned):
            return result, *arguments
        raise TypeError(f"C++ needs {count} values from {method.__name__}, with its outputs")
    values = result if count > 1 else (result,)
    for index, value in zip(returned, values[has_result:], strict=True):
        arguments[index] = value
    return values[0], *arguments


def refuse_lossy_clone(instance: BoundModule | None) -> None:
    names = () if instance is None else ("forward", *instance._cpp_class.virtuals)
    if overridden := [name for name in names if find_override(instance, name)]:
        raise TypeError(
            f"C++ cannot clone() a {type(instance).__name__}, as the clone would lack the Python "
            f"method '{overridden[0]}'. Give C++ a copy.deepcopy() of it."
        )
