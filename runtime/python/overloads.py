"""Chooses among the overloads of a function by trying them in order."""

import inspect
from collections.abc import Callable, Iterator
from typing import Any

from .diagnostics import Mismatch, WrongType, WrongValue
from .native import native

Function = Callable[..., Any]


def overloaded(first: Function) -> Any:
    """Starts a set of overloads. The result's `overload` decorates each further one."""
    candidates = [first]
    is_method = "." in first.__qualname__  # Dynamo traces those, and cannot call has_iterator
    has_iterator = native.has_iterator

    def dispatch(*args: Any, **kwargs: Any) -> Any:
        if is_method or has_iterator(args, kwargs):
            args, kwargs = replayable(args, kwargs)
        try:
            return first(*args, **kwargs)
        except (Mismatch, TypeError) as error:
            if not _is_misfit(error):
                raise
            failures: list[Exception] = [error.with_traceback(None)]
        for candidate in candidates[1:]:
            try:
                return candidate(*args, **kwargs)
            except (Mismatch, TypeError) as error:
                if not _is_misfit(error):
                    raise
                failures.append(error.with_traceback(None))
        raise _best_error(candidates, failures)

    def overload(further: Function) -> Function:
        candidates.append(further)
        return dispatch

    for name in ("__module__", "__name__", "__qualname__", "__doc__"):
        setattr(dispatch, name, getattr(first, name))
    vars(dispatch).update(overload=overload, overloads=candidates)
    return dispatch


def replayable(
    args: tuple[Any, ...], kwargs: dict[str, Any]
) -> tuple[tuple[Any, ...], dict[str, Any]]:
    """Turns iterators, such as `model.parameters()`, into lists that can be read twice."""

    def listed(value: object) -> object:
        return list(value) if isinstance(value, Iterator) else value

    return tuple(map(listed, args)), {name: listed(value) for name, value in kwargs.items()}


def or_default(value: object) -> object:
    """Where torch takes None for "the default", `...` asks C++ for its own."""
    return ... if value is None else value


class FirstSignature:
    """Shows `inspect.signature(cls)` the first overload of `__init__`."""

    def __get__(self, instance: object, owner: Any) -> inspect.Signature | None:
        overloads = getattr(owner.__init__, "overloads", None)
        if instance is not None or not overloads:
            raise AttributeError("__signature__")
        signature = inspect.signature(overloads[0])
        return signature.replace(parameters=list(signature.parameters.values())[1:])


def _is_misfit(error: Exception) -> bool:
    """Any other TypeError came from within an overload, so the arguments did bind."""
    return isinstance(error, Mismatch) or not (error.__traceback__ and error.__traceback__.tb_next)


def _best_error(candidates: list[Function], failures: list[Exception]) -> Exception:
    name = candidates[0].__qualname__.removesuffix(".__init__")
    wrong_values = [failure for failure in failures if isinstance(failure, WrongValue)]
    if wrong_values:
        return WrongValue(f"{name}(): {'; or '.join(dict.fromkeys(map(str, wrong_values)))}")
    lines = [
        f"\n  {name}{inspect.signature(candidate)}: {failure}"
        for candidate, failure in zip(candidates, failures, strict=True)
    ]
    return WrongType(f"no overload of {name}() takes these arguments:{''.join(lines)}")
