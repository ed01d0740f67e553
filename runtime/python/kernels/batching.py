"""`vmap` for an operator that has no rule of its own: one call for each element of the batch."""

from collections.abc import Callable, Sequence
from typing import Any, Protocol

import torch
from torch import Tensor

from ..core.torch_private import pytree


class Batch(Protocol):
    """What vmap tells a rule."""

    batch_size: int
    randomness: str


def one_by_one(
    call: Callable[..., object],
    label: str,
    size: int,
    axes: Sequence[object],
    args: Sequence[object],
) -> tuple[object, object]:
    """The results, and the axis of the batch in each."""
    if not size:
        raise RuntimeError(f"vmap cannot run {label} on an empty batch; use register_vmap")

    def element(value: Any, axis: Any, index: int) -> object:
        if isinstance(value, list):
            return [element(*pair, index) for pair in zip(value, axis, strict=True)]
        return value if axis is None else value.select(axis, index)

    calls = [
        call(*(element(value, axis, index) for value, axis in zip(args, axes, strict=True)))
        for index in range(size)
    ]

    def stacked(*results: Any) -> object:
        if isinstance(results[0], Tensor):
            if all(result.shape == results[0].shape for result in results):
                return torch.stack(results)
        elif all(result == results[0] for result in results):
            return results[0]
        raise RuntimeError(
            f"vmap cannot stack the results of {label}, as their sizes or values differ"
        )

    results = pytree.tree_map(stacked, *calls)
    return results, pytree.tree_map(lambda each: 0 if isinstance(each, Tensor) else None, results)
