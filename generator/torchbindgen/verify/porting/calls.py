"""Calls a port and its original on the same inputs, and pairs their gradients."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.nn import Module

from torchbindgen.verify.arguments import Arguments, named_tensors
from torchbindgen.verify.gradients import TrackedCall, is_fractional, tracking_most
from torchbindgen.verify.measures import copied, largest
from torchbindgen.verify.outputs import paired_outputs
from torchbindgen.verify.porting.search import Search
from torchbindgen.verify.tracing import repeatable_call
from torchbindgen.verify.weights import Weight


@dataclass(frozen=True)
class GradientPair:
    name: str
    layer: str | None  # None for an input
    expected: Tensor
    actual: Tensor


def call_both(search: Search) -> tuple[TrackedCall, TrackedCall]:
    """The original's call and the port's. The caller must preserve both models."""
    for tensor in _trained([*search.original_weights, *search.port_weights]).values():
        tensor.requires_grad_()
    inputs = named_tensors(search.arguments)
    names = [name for name, tensor in inputs.items() if is_fractional(tensor.dtype)]
    expected = tracking_most(partial(_call, search.original, search.arguments), names)
    return expected, _call(search.port, search.arguments, list(expected.tracked))


def gradient_pairs(
    search: Search, original: TrackedCall, port: TrackedCall
) -> Iterator[GradientPair]:
    """Both models' gradients, in the order of the backward pass. Tied weights are summed."""
    outputs = paired_outputs(original.output, port.output).values()
    expected = _gradients(original, [pair[0] for pair in outputs], search.original_weights)
    actual = _gradients(port, [pair[1] for pair in outputs], search.port_weights)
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
    for name in port.tracked:
        yield GradientPair(f"input {name}", None, expected[name], actual[name])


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


def _call(model: Module, arguments: Arguments, names: Sequence[str]) -> TrackedCall:
    with repeatable_call():
        return TrackedCall.of(model, copied(arguments), names)


def _trained(weights: list[Weight]) -> dict[Weight, Tensor]:
    return {w: w.tensor for w in weights if w.is_parameter and is_fractional(w.tensor.dtype)}


def _gradients(
    call: TrackedCall, outputs: list[Any], weights: list[Weight]
) -> dict[Weight | str, Tensor]:
    """Two models may well differ in which gradients are sparse, and which are None or zero."""

    def dense(gradient: Tensor | None, tensor: Tensor) -> Tensor:
        return (torch.zeros_like(tensor) if gradient is None else gradient).to_dense()

    of_inputs, of_weights = call.gradients(outputs, _trained(weights))
    found: dict[Weight | str, Tensor] = {w: dense(g, w.tensor) for w, g in of_weights.items()}
    found.update((name, dense(g, call.tracked[name])) for name, g in of_inputs.items())
    return found
