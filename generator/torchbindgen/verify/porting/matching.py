"""Gives each weight of a port one of the original's, from how the two models use them."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

import torch
from torch import Tensor

from torchbindgen.verify.tracing import Use
from torchbindgen.verify.weights import Weight

Reason: TypeAlias = Literal["order of use", "results", "layer", "name", "shape", "hand"]


@dataclass(frozen=True)
class WeightSource:
    """The weight of the original from which one of the port's is copied."""

    weight: Weight
    reason: Reason
    transposed: bool | None = None  # None while nothing has shown it

    def values_for(self, target: Weight, values: Tensor | None = None) -> Tensor:
        """The weight's values, or others in their place, laid out as the target is."""
        values = self.weight.tensor.detach() if values is None else values
        if self.transposed:
            values = values.reshape(self.weight.sizes).T
        return (
            values if values.shape == target.tensor.shape else values.reshape(target.tensor.shape)
        )

    def as_original(self, values: Tensor) -> Tensor:
        """The inverse of `values_for`."""
        if self.transposed:
            values = values.reshape(self.weight.sizes[::-1]).T
        return values.reshape(self.weight.tensor.shape)


# What the user or a trial has settled. None keeps the port's own values.
Choices: TypeAlias = dict[Weight, WeightSource | None]


@dataclass(frozen=True)
class WeightUses:
    """The weights of one model that are to be matched, and their uses in order."""

    weights: Sequence[Weight]
    uses: Sequence[Use]

    @property
    def used(self) -> set[Weight]:
        return {use.weight for use in self.uses}


@dataclass
class Match:
    sources: dict[Weight, WeightSource] = field(default_factory=dict)  # by the port's weight
    # Weights of the original that equal a matched one, where the port ties the two.
    duplicates: dict[Weight, Weight] = field(default_factory=dict)

    @property
    def taken(self) -> set[Weight]:
        return {source.weight for source in self.sources.values()} | self.duplicates.keys()

    @property
    def counterparts(self) -> dict[Weight, Weight]:
        return {target: source.weight for target, source in self.sources.items()}

    def translate(self, weights: Iterable[Weight]) -> frozenset[Weight]:
        return frozenset(self.sources[w].weight for w in weights if w in self.sources)


def match(original: WeightUses, port: WeightUses, choices: Choices) -> Match:
    found = Match({target: _oriented(s, target) for target, s in choices.items() if s})
    _match_used(found, original, port, choices)
    _match_unused(found, original, port, choices)
    return found


def _match_used(found: Match, original: WeightUses, port: WeightUses, choices: Choices) -> None:
    """Each use in the port takes the earliest of the original's uses that is most like it.

    Uses are alike if the same weights lie upstream of them. That keeps a bias with its matrix,
    and the layers of a branch together, in whichever order the branches are computed.
    """
    group = _grouping(original, port)
    open_uses: dict[Hashable, list[Use]] = {}
    for use in original.uses:
        open_uses.setdefault(group(use.weight), []).append(use)
    # Only where one model has more weights can it have untied what the other ties.
    surplus = Counter(group(w) for w in port.used if choices.get(w, True))
    surplus.subtract(map(group, original.used))
    taken = found.taken
    for use in port.uses:
        target, key = use.weight, group(use.weight)
        if choices.get(target, True) is None:
            continue
        source = found.sources.get(target)
        candidates = open_uses.get(group(source.weight) if source else key, [])
        if source:
            allowed = [c for c in candidates if c.weight is source.weight]
            if not allowed and surplus[key] < 0:
                others = [c for c in candidates if c.weight not in taken]
                allowed = [c for c in others if _equal(c.weight, source.weight)]
        else:
            allowed = [c for c in candidates if c.weight not in taken or surplus[key] > 0]
        if not allowed:
            continue
        upstream = found.translate(use.upstream)
        best = min(allowed, key=lambda candidate: _unlikeness(candidate.upstream, upstream))
        if not source and surplus[key] > 0 and any(w.is_parameter for w in best.upstream - taken):
            surplus[key] -= 1  # that use lies further on, so the original lacks this weight
            continue
        candidates.remove(best)
        if source and best.weight is not source.weight:
            found.duplicates[best.weight] = source.weight
            surplus[key] += 1
            taken.add(best.weight)
            continue
        if not source:
            surplus[key] -= best.weight in taken
            taken.add(best.weight)
        source = _oriented(source or WeightSource(best.weight, "order of use"), target)
        if source.transposed is None and None not in (use.input_axis, best.input_axis):
            source = WeightSource(source.weight, source.reason, use.input_axis != best.input_axis)
        found.sources[target] = source


def _match_unused(found: Match, original: WeightUses, port: WeightUses, choices: Choices) -> None:
    """What the inputs do not reach is matched only where one candidate stands out."""
    layers = {(w.layer_name, s.weight.layer_name) for w, s in found.sources.items()}
    used = original.used | port.used
    rules: dict[Reason, Callable[[Weight, Weight], bool]] = {
        "layer": lambda a, b: a.own_name == b.own_name and (a.layer_name, b.layer_name) in layers,
        "name": lambda a, b: not {*a.names}.isdisjoint(b.names),
        "shape": lambda a, b: all(w.is_parameter or w not in used for w in (a, b)),
    }
    for reason, fits in rules.items():
        taken = found.taken
        targets = [w for w in port.weights if w not in found.sources and w not in choices]
        free = [w for w in original.weights if w not in taken]
        pairs = [(a, b) for a in targets for b in free if a.form == b.form and fits(a, b)]
        counts = Counter(weight for pair in pairs for weight in pair)
        for target, weight in pairs:
            if counts[target] == counts[weight] == 1:
                found.sources[target] = _oriented(WeightSource(weight, reason), target)


def _unlikeness(first: frozenset[Weight], second: frozenset[Weight]) -> tuple[int, int]:
    """Matrices count first. Vectors are applied in other orders, or left out, more often."""
    unshared = first ^ second
    return sum(len(weight.sizes) > 1 for weight in unshared), len(unshared)


def _oriented(source: WeightSource, target: Weight) -> WeightSource:
    """Shapes tell whether to transpose, unless the matrix is square."""
    if target.is_square:
        return source
    return WeightSource(source.weight, source.reason, source.weight.sizes != target.sizes)


def _grouping(original: WeightUses, port: WeightUses) -> Callable[[Weight], Hashable]:
    """A parameter may match a buffer only if the parameters of its form do not pair off."""
    counts = [Counter(w.form for w in usage.used if w.is_parameter) for usage in (original, port)]
    # Counting uses as well allows for ties that only one of the models has.
    uses = [
        Counter(use.weight.form for use in usage.uses if use.weight.is_parameter)
        for usage in (original, port)
    ]
    return lambda w: (
        w.form,
        w.is_parameter and any(ours[w.form] == theirs[w.form] for ours, theirs in (counts, uses)),
    )


def _equal(first: Weight, second: Weight) -> bool:
    return torch.equal(first.tensor, second.tensor)
