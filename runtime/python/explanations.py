"""Adds the likely cause to an error from libtorch that does not name it."""

import inspect
from collections.abc import Mapping, Sequence
from typing import Any


def explain(
    module: Any, error: BaseException, args: Sequence[object], kwargs: Mapping[str, object]
) -> None:
    """Edits the message of what the module's forward raised, so that the error keeps its type."""
    rules = module._cpp_class.explanations
    is_about_values = isinstance(error, RuntimeError | ValueError | IndexError)
    if not (rules and is_about_values and error.args and isinstance(error.args[0], str)):
        return
    arguments = _in_order(module, args, kwargs)
    for cause in filter(None, (rule(module, *arguments) for rule in rules)):
        if cause not in error.args[0]:
            error.args = (f"{error.args[0]}\n{cause}", *error.args[1:])


def _in_order(module: Any, args: Sequence[object], kwargs: Mapping[str, object]) -> list[object]:
    """Rules take the arguments by position."""
    forward = type(module).forward
    first = getattr(forward, "overloads", [forward])[0]
    later = list(inspect.signature(first).parameters)[1 + len(args) :]
    return [*args, *(kwargs.get(name) for name in later)]
