"""Calls a model or a function, and takes the gradients of what it returns."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import torch
from torch import Tensor
from torch.utils._pytree import tree_map_only

from torchbindgen.verify.arguments import Arguments, call_with, named_tensors

_T = TypeVar("_T")
_K = TypeVar("_K")


@dataclass(frozen=True)
class TrackedCall:
    output: Any
    arguments: Arguments  # as the call has left them
    tracked: dict[str, Tensor]  # the inputs that take gradients, by name

    @classmethod
    def of(
        cls, callee: Callable[..., Any], arguments: Arguments, names: Iterable[str]
    ) -> "TrackedCall":
        """The arguments must be the caller's own, as the call may change them."""
        tensors = named_tensors(arguments)
        tracked = {name: tensors[name].requires_grad_() for name in names}
        with torch.enable_grad():
            # Autograd does not let a callee work in place on a leaf.
            clones = {id(tensor): tensor.clone() for tensor in tracked.values()}
            given = tree_map_only(Tensor, lambda tensor: clones.get(id(tensor), tensor), arguments)
            return cls(call_with(callee, given), given, tracked)

    def gradients(
        self, outputs: Sequence[Any], weights: Mapping[_K, Tensor]
    ) -> tuple[dict[str, Tensor | None], dict[_K, Tensor | None]]:
        """The gradients of the tracked inputs and of the weights. No `grad` is changed.

        A tensor that is frozen, or that the outputs do not depend on, has None.
        """
        sources = [t for t in (*self.tracked.values(), *weights.values()) if t.requires_grad]
        found: dict[int, Tensor | None] = {}
        with torch.inference_mode(False), torch.enable_grad():
            terms = _random_projections(outputs)
            if terms and sources:
                results = torch.autograd.grad(terms, sources, allow_unused=True)
                found = dict(zip(map(id, sources), results, strict=True))
        return (
            {name: found.get(id(tensor)) for name, tensor in self.tracked.items()},
            {key: found.get(id(tensor)) for key, tensor in weights.items()},
        )


def is_fractional(dtype: torch.dtype) -> bool:
    return dtype.is_floating_point or dtype.is_complex


def tracking_most(attempt: Callable[[Sequence[str]], _T], names: Sequence[str]) -> _T:
    """Runs `attempt` with as many of the named inputs as it can take gradients for.

    torch refuses some, such as a loss's target, so the last ones are left out until it succeeds.
    """
    for count in range(len(names), 0, -1):
        try:
            return attempt(names[:count])
        except RuntimeError:
            continue
    return attempt(())


def _random_projections(outputs: Sequence[Any]) -> list[Tensor]:
    """Scalars to differentiate. Plain sums would not do: that of a softmax is constant."""
    generator = torch.Generator().manual_seed(0)
    return [
        (output * torch.randn(output.shape, generator=generator).to(output.device)).sum().real
        for output in outputs
        if isinstance(output, Tensor) and output.requires_grad
    ]
