"""Compares the defaults of a C++ options class with those of the twin's arguments."""

import inspect
import keyword
from collections.abc import Iterator
from typing import Any

from torchbindgen.verify.measures import Gap
from torchbindgen.verify.parity.protocol import Side
from torchbindgen.verify.parity.values import compute


def twin_overload(subject: Any) -> Any:
    """The generated function that takes the twin's arguments."""
    is_class = isinstance(subject, type)
    function = subject.__init__ if is_class else subject
    return getattr(function, "overloads", [function])[0]


def declared_options(cls: Any) -> tuple[str, ...]:
    """The options of a bound options class. Anything else has none."""
    return tuple(cls._cpp_class.values) if hasattr(cls, "_cpp_class") else ()


def options_class(side: Side) -> Any:
    """The class into which the binding gathers the twin's arguments, if there is one."""
    first = twin_overload(side.subject)
    for function in getattr(side.subject, "overloads", [first]):
        for name in function.__code__.co_names:
            found = function.__globals__.get(name) or getattr(side.nn, name, None)
            if declared_options(found):
                return found
    return None


def option_names(side: Side) -> dict[str, str]:
    """For each of the twin's arguments that is an option, the option's name."""
    options = declared_options(options_class(side))
    return {
        name: option
        for name in inspect.signature(twin_overload(side.subject)).parameters
        for option in options
        if option == name or (keyword.iskeyword(option[:-1]) and option.startswith(name))
    }


def required_options(side: Side) -> dict[str, Any]:
    """The case's arguments that the options' constructor requires."""
    constructor = inspect.signature(twin_overload(options_class(side))).parameters
    return {
        option: side.args[name]
        for name, option in option_names(side).items()
        if name in side.args and option in constructor
        if constructor[option].default is inspect.Parameter.empty
    }


def default_gaps(side: Side) -> Iterator[tuple[str, Gap]]:
    cls = options_class(side)
    if cls is None:
        return
    required = compute(required_options(side), side.nn)
    parameters = inspect.signature(twin_overload(side.subject)).parameters
    for name, option in option_names(side).items():
        default = parameters[name].default
        if option in required or default is inspect.Parameter.empty:
            continue
        try:
            # Through C++, so that `1` and `(1, 1)` compare equal.
            expected = cls(**required, **{option: default})._cpp.items()[option]
        except TypeError:
            if default is None:  # it stands for a value that is worked out from others
                continue
            raise
        declared = cls(**required)._cpp.items()[option]
        if declared is not None and declared != expected:  # C++ fills in an empty one when called
            yield option, Gap(f"{default!r} in Python, {declared!r} in C++")
