"""Compares the gradients of a port with those of its original."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.nn import Module

from torchbindgen.parity.measures import copied, largest, leaves, random_projections
from torchbindgen.porting.outputs import paired_outputs
from torchbindgen.porting.search import Search
from torchbindgen.porting.tracing import repeatable_call
from torchbindgen.porting.weights import Weight


@dataclass(frozen=True)
class GradientPair:
    name: str
    layer: str | None  # None for an input
    expected: Tensor
    actual: Tensor


@dataclass(frozen=True)
class Call:
    output: Any
    inputs: dict[str, Tensor]  # those that take gradients
    weights: list[Weight]

    @classmethod
    def of(
        cls, model: Module, weights: list[Weight], inputs: Sequence[Any], tracked_count: int
    ) -> "Call":
        trained = [w for w in weights if w.is_parameter and _is_fractional(w.tensor)]
        for weight in trained:
            weight.tensor.requires_grad_()
        with repeatable_call(), torch.enable_grad():
            given = copied(inputs)
            fractional = [
                (f"input {index}", leaf)
                for index, leaf in enumerate(leaves(given))
                if isinstance(leaf, Tensor) and _is_fractional(leaf)
            ]
            tracked = {name: leaf.requires_grad_() for name, leaf in fractional[:tracked_count]}
            # Clones, since a model may change its inputs in place.
            return cls(model(*copied(given, keep_graph=True)), tracked, trained)

    def gradients(self, outputs: list[Any]) -> dict[Weight | str, Tensor]:
        """They are returned, and not added to any `grad`."""
        sources: dict[Weight | str, Tensor] = {w: w.tensor for w in self.weights}
        sources.update(self.inputs.items())
        with torch.inference_mode(False), torch.enable_grad():
            terms = random_projections(outputs)
            if not (terms and sources):
                return {key: torch.zeros_like(tensor) for key, tensor in sources.items()}
            found = torch.autograd.grad(terms, [*sources.values()], materialize_grads=True)
        return {key: gradient.to_dense() for key, gradient in zip(sources, found, strict=True)}


def call_both(search: Search) -> tuple[Call, Call]:
    """The original's call and the port's. The caller must preserve both models.

    torch refuses gradients for some inputs, such as a loss's target, so the last ones are left
    out until the original takes the call.
    """
    count = len(leaves(search.inputs))
    while True:
        try:
            expected = Call.of(search.original, search.original_weights, search.inputs, count)
            break
        except RuntimeError:
            if not count:
                raise
            count -= 1
    return expected, Call.of(search.port, search.port_weights, search.inputs, count)


def gradient_pairs(search: Search, original: Call, port: Call) -> Iterator[GradientPair]:
    """In the order of the backward pass. Weights that either model ties are summed."""
    outputs = paired_outputs(original.output, port.output).values()
    expected = original.gradients([pair[0] for pair in outputs])
    actual = port.gradients([pair[1] for pair in outputs])
    for duplicate, weight in search.match.duplicates.items():
        if duplicate in expected and weight in expected:
            expected[weight] = expected[weight] + expected[duplicate]
    copies: dict[Weight, list[Weight]] = {}
    sources = search.match.sources
    for target in dict.fromkeys(use.weight for use in search.actual.uses) | sources:
        if target in sources and target in actual and sources[target].weight in expected:
            copies.setdefault(sources[target].weight, []).append(target)
    for weight, targets in reversed(copies.items()):
        total = torch.stack([sources[t].as_original(actual[t]) for t in targets]).sum(0)
        yield GradientPair(targets[0].name, targets[0].layer_name, expected[weight], total)
    for name in port.inputs:
        yield GradientPair(name, None, expected[name], actual[name])


def scales(pairs: Sequence[GradientPair]) -> list[float]:
    """The size of the terms that each gradient was summed from, as far as that can be told.

    Some gradients are zero but for rounding, such as that of the keys' bias in attention.
    """
    by_layer: dict[str, float] = {}
    for pair in pairs:
        key = pair.name if pair.layer is None else pair.layer
        by_layer[key] = max(by_layer.get(key, 0), largest(pair.expected))
    floor = max(by_layer.values(), default=0) / 1000
    return [max(by_layer[p.name if p.layer is None else p.layer], floor) for p in pairs]


def _is_fractional(tensor: Tensor) -> bool:
    return tensor.is_floating_point() or tensor.is_complex()
