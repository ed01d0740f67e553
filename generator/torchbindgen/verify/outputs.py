"""Pairs what a port returns with what its original returns."""

import dataclasses
from collections.abc import Mapping
from typing import Any

from torch import Tensor


def named_outputs(value: Any, name: str = "output") -> dict[str, Any]:
    """The tensors and plain values within `value`, by names such as `output[0].logits`."""
    if isinstance(value, Tensor | int | float | complex | str):
        return {name: value}
    if (fields := _fields(value)) is not None:
        parts = {f"{name}.{key}": part for key, part in fields.items()}
    elif isinstance(value, list | tuple):
        parts = {f"{name}[{index}]": part for index, part in enumerate(value)}
    else:
        return {}  # None, or an object such as a cache, which has no counterpart in C++
    return {k: v for inner, part in parts.items() for k, v in named_outputs(part, inner).items()}


def paired_outputs(original: Any, port: Any) -> dict[str, tuple[Any, Any]]:
    """Both models' outputs, by the port's names. None stands for one that is not returned."""
    expected, actual = named_outputs(original), named_outputs(port)
    if expected.keys() == actual.keys():
        return {name: (expected[name], value) for name, value in actual.items()}
    if isinstance(port, Tensor) and _fields(original) is not None:
        # A record, as the models of transformers return, of which the port computes one field.
        alike = [v for v in expected.values() if isinstance(v, Tensor) and v.shape == port.shape]
        return {"output": (next(iter(alike or expected.values()), None), port)}
    in_order = list(expected.values())
    pairs = {name: (in_order.pop(0) if in_order else None, v) for name, v in actual.items()}
    return pairs | {f"the original's {n}": (expected[n], None) for n in [*expected][len(actual) :]}


def _fields(value: Any) -> Mapping[Any, Any] | None:
    if isinstance(value, Mapping):
        return value
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if getattr(getattr(value, "_cpp_class", None), "values", ()):  # a bound struct
        return dict(value._cpp.items())
    return None
