"""Chooses among the overloads of a function by trying them in order."""

import inspect
from collections.abc import Callable, Iterator
from types import TracebackType

from .diagnostics import Mismatch, WrongType, WrongValue
from .native import native

_AnyCallable = Callable[..., object]


def overloaded(first: _AnyCallable) -> _AnyCallable:
    """Starts a set of overloads. The result's `overload` decorates each further one."""
    candidates = [first]

    def dispatch(*args: object, **kwargs: object) -> object:
        return _call_first_fit(candidates, [], *replayable(args, kwargs))

    def resume(error: BaseException, /, *args: object, **kwargs: object) -> object:
        """Runs when overloads.cpp has tried the first overload, and that has raised."""
        if not _is_misfit(error, error.__traceback__):
            raise error
        return _call_first_fit(candidates, [error.with_traceback(None)], args, kwargs)

    def overload(further: _AnyCallable) -> _AnyCallable:
        candidates.append(further)
        return function

    for name in ("__module__", "__name__", "__qualname__", "__doc__"):
        setattr(dispatch, name, getattr(first, name))
    vars(dispatch).update(overload=overload, overloads=candidates)
    function: _AnyCallable = dispatch
    if "." not in first.__qualname__:  # a method stays in Python, where Dynamo can trace it
        function = native.new_overloaded(first, dispatch, resume)
    return function


def _call_first_fit(
    candidates: list[_AnyCallable],
    failures: list[BaseException],
    args: tuple[object, ...],
    kwargs: dict[str, object],
) -> object:
    """`failures` has the errors of the candidates that were tried already."""
    for candidate in candidates[len(failures) :]:
        try:
            return candidate(*args, **kwargs)
        except (Mismatch, TypeError) as error:
            within = error.__traceback__.tb_next if error.__traceback__ else None
            if not _is_misfit(error, within):
                raise
            failures.append(error.with_traceback(None))
    raise _best_error(candidates, failures)


def replayable(
    args: tuple[object, ...], kwargs: dict[str, object]
) -> tuple[tuple[object, ...], dict[str, object]]:
    """Turns iterators, such as `model.parameters()`, into lists that can be read twice."""

    def listed(value: object) -> object:
        return list(value) if isinstance(value, Iterator) else value

    return tuple(map(listed, args)), {name: listed(value) for name, value in kwargs.items()}


def or_default(value: object) -> object:
    """Where torch takes None for "the default", `...` asks C++ for its own."""
    return ... if value is None else value


class FirstSignature:
    """Shows `inspect.signature(cls)` the first overload of `__init__`."""

    def __get__(self, instance: object, owner: type[object]) -> inspect.Signature | None:
        overloads = getattr(owner.__init__, "overloads", None)
        if instance is not None or not overloads:
            raise AttributeError("__signature__")
        signature = inspect.signature(overloads[0])
        return signature.replace(parameters=list(signature.parameters.values())[1:])


def _is_misfit(error: BaseException, within: TracebackType | None) -> bool:
    """A TypeError that came from within an overload shows that the arguments did bind."""
    return isinstance(error, Mismatch) or (isinstance(error, TypeError) and within is None)


def _best_error(candidates: list[_AnyCallable], failures: list[BaseException]) -> Exception:
    name = candidates[0].__qualname__.removesuffix(".__init__")
    wrong_values = [failure for failure in failures if isinstance(failure, WrongValue)]
    if wrong_values:
        return WrongValue(f"{name}(): {'; or '.join(dict.fromkeys(map(str, wrong_values)))}")
    lines = [
        f"\n  {name}{inspect.signature(candidate)}: {failure}"
        for candidate, failure in zip(candidates, failures, strict=True)
    ]
    return WrongType(f"no overload of {name}() takes these arguments:{''.join(lines)}")
