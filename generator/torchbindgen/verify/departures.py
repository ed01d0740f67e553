"""Finds the step at which a port first leaves the values of its original.

The two models need not have the same layers, operators or layouts. So a step of the port *agrees*
if any step of the original has the same sorted values. One that does not is *excused* if a later
step that depends on it agrees far better, as when the port adds a bias separately. The first
step that is neither, and that the output depends on, departs.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import torch

from torchbindgen.verify.gradients import is_fractional
from torchbindgen.verify.measures import Gap, Tolerance, gap
from torchbindgen.verify.tracing import Trace, TracedStep
from torchbindgen.verify.weights import Weight

_MARGIN = 10  # an output gathers the errors of many steps, so each is held to a tighter bound
_EXCUSE, _STRICT_EXCUSE = 10, 10_000  # how many times better the later step must agree


@dataclass(frozen=True)
class Departure:
    layer: str  # empty for the model itself
    is_midway: bool  # the layer had computed something already, and that agreed
    gap: Gap | None


def locate(
    original: Trace, port: Trace, counterparts: Mapping[Weight, Weight], rtol: float | None = None
) -> Departure | None:
    """The first layer of the port that departs. The traces must be named, and have values.

    `counterparts` has the original's weight for each of the port's.
    """
    step = first_departure(original, port, rtol)
    if step is None:
        return None
    # A layer that is called inside a prebuilt library runs no hooks, but its weights name it.
    inside = f"{step.layer}.".removeprefix(".")
    owners = [
        name.rpartition(".")[0]
        for use in port.uses
        if use.step == step.index
        for name in use.weight.names
        if name.startswith(inside)
    ]
    layer = step.layer if step.layer in owners or not owners else owners[0]
    is_midway = any(port.steps[parent].layer == layer for parent in step.parents)
    return Departure(layer, is_midway, _measure(original, port, counterparts, step))


def first_departure(
    original: Trace, port: Trace, rtol: float | None = None, *, strict: bool = False
) -> TracedStep | None:
    """`strict` also finds faults that later steps damp, but may take rounding for a fault."""
    excuse = _STRICT_EXCUSE if strict else _EXCUSE
    by_size: dict[int, list[torch.Tensor]] = {}
    for step in original.steps:
        by_size.setdefault(step.size, []).append(step.quantiles)
    known = {size: torch.stack(rows) for size, rows in by_size.items()}
    # For each step that the output depends on, the least distance among later steps that agree.
    later = dict.fromkeys(port.final_steps, math.inf)
    first = None
    for step in reversed(port.steps):
        if step.index not in later:
            continue
        least = later[step.index]
        distance = (
            _distances(step, known[step.size]).min().item() if step.size in known else math.inf
        )
        if distance <= _bound(step, rtol):
            if _is_informative(step):
                least = distance
        elif not distance > excuse * least:
            least = math.inf
            # A mask or an index is built in many ways, and shows in the values that it affects.
            if is_fractional(step.dtype) and (step.upstream or step.size in known):
                first = step
        for parent in step.parents:
            later[parent] = min(later.get(parent, math.inf), least)
    return first


def _measure(
    original: Trace, port: Trace, counterparts: Mapping[Weight, Weight], departure: TracedStep
) -> Gap | None:
    """How far off the value is that the departing layer hands on."""
    last = departure
    for step in port.steps[departure.index + 1 :]:
        if step.layer != departure.layer:
            break
        if last.index in step.parents and is_fractional(step.dtype):
            last = step
    upstream = {counterparts[weight] for weight in last.upstream if weight in counterparts}
    taken = set(counterparts.values())
    earlier = port.steps[: departure.index]

    def rank(other: TracedStep) -> tuple[int, bool]:
        return len((other.upstream & taken) ^ upstream), other.size != last.size

    def closeness(other: TracedStep) -> tuple[bool, float]:
        if other.size != last.size:
            return True, -other.index
        alike = (step for step in earlier if step.size == other.size)
        is_spoken_for = any(_distances(s, other.quantiles) <= _bound(s, None) for s in alike)
        return is_spoken_for, _distances(last, other.quantiles).item()

    candidates = [step for step in original.steps if is_fractional(step.dtype)]
    if not candidates:
        return None
    best = min(map(rank, candidates))
    counterpart = min((step for step in candidates if rank(step) == best), key=closeness)
    expected, actual = counterpart.value, last.value
    assert expected is not None and actual is not None
    if expected.numel() == actual.numel():
        expected = expected.reshape(actual.shape)
    return gap(expected, actual, Tolerance(0, 0))


def _distances(step: TracedStep, others: torch.Tensor) -> torch.Tensor:
    return (others - step.quantiles).square().sum(-1).sqrt()


def _bound(step: TracedStep, rtol: float | None) -> float:
    relative = rtol or Tolerance.of(step.dtype).relative
    return relative / _MARGIN * step.quantiles.square().sum().sqrt().item()


def _is_informative(step: TracedStep) -> bool:
    """Zeros or a mask may well agree though what they were made from does not."""
    return is_fractional(step.dtype) and bool(step.quantiles.any())
