"""Matches the weights of two models, and tries the match out before anything is changed."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from typing import Any

from torch.nn import Module

from torchbindgen.parity.measures import scaled_gap
from torchbindgen.porting.alternatives import Alternatives
from torchbindgen.porting.departures import first_departure, measure
from torchbindgen.porting.matching import Match, Usage, match
from torchbindgen.porting.outputs import paired_outputs
from torchbindgen.porting.problems import choices_by_hand, match_problems
from torchbindgen.porting.tracing import Trace, trace
from torchbindgen.porting.weights import Weight, overwrite, preserved, weights_of


class Search:
    """Both models are as they were whenever one of its methods returns."""

    def __init__(
        self,
        original: Module,
        port: Module,
        inputs: Sequence[Any],
        pairs: Mapping[str, str] | None,
        ignore: Iterable[str],
    ) -> None:
        for role, model in (("original", original), ("port", port)):
            if not isinstance(model, Module):
                raise TypeError(f"the {role} must be a torch.nn.Module, not {type(model).__name__}")
        self.original, self.port, self.inputs = original, port, inputs
        self.original_weights, self.port_weights = weights_of(original), weights_of(port)
        self.by_hand = choices_by_hand(self.original_weights, self.port_weights, pairs or {})
        self.ignored = _named_by(ignore, [*self.original_weights, *self.port_weights])
        self.expected = self._trace_original()
        self.original_usage = self._usage(self.original_weights, self.expected)
        self.port_usage = self._usage(self.port_weights, self._trace_port(Match()))
        self.choices = dict(self.by_hand)
        self.match = match(self.original_usage, self.port_usage, self.choices)
        self.actual = self._trace_port(self.match)
        if not self.problems():
            alternatives = Alternatives(self.port_usage, self.by_hand)
            # The second round is for weights on which these inputs have little effect.
            for strict in (False, True):
                while self._improve(alternatives, strict):
                    pass
                if first_departure(self.expected, self.actual):
                    break

    def problems(self, *, strict: bool = False) -> list[str]:
        """With `strict`, also the buffers that the original stores and uses, and the port lacks."""
        return match_problems(self.original_usage, self.port_usage, self.match, strict=strict)

    def outputs_agree(self) -> bool:
        pairs = paired_outputs(self.expected.output, self.actual.output).values()
        return not any(scaled_gap(*pair) for pair in pairs)

    def write(self, found: Match) -> None:
        for target, source in found.sources.items():
            overwrite(target.tensor, source.values_for(target))

    def departure(self, *, training: bool = False, rtol: float | None = None) -> str:
        """A sentence on the first layer of the port that departs, or nothing if none does."""
        expected = self._trace_original(training=training, detailed=True)
        actual = self._trace_port(self.match, training=training, detailed=True)
        step = first_departure(expected, actual, rtol)
        if step is None:
            return ""
        # A layer that is called inside a prebuilt library runs no hooks, but its weights name it.
        inside = f"{step.layer}.".removeprefix(".")
        owners = [
            name.rpartition(".")[0]
            for use in actual.uses
            if use.step == step.index
            for name in use.weight.names
            if name.startswith(inside)
        ]
        name = step.layer if step.layer in owners or not owners else owners[0]
        layer = self.port.get_submodule(name)
        is_parent = next(layer.children(), None) is not None
        place = f"{name or 'the port itself'} ({type(layer).__name__})"
        amount = measure(expected, actual, self.match, step)
        return (
            f"The first layer that departs is {place}{', in its own forward' * is_parent}"
            f"{f': {amount.detail}' if amount else ''}."
        )

    def _improve(self, alternatives: Alternatives, strict: bool) -> bool:
        """Takes another match if with it the port follows the original for longer."""
        departure = first_departure(self.expected, self.actual, strict=strict)
        if departure is None:
            return False
        for change in alternatives.around(departure.index, self.match):
            choices = self.choices | change
            found = match(self.original_usage, self.port_usage, choices)
            if match_problems(self.original_usage, self.port_usage, found):
                continue
            actual = self._trace_port(found)
            if strict and first_departure(self.expected, actual):
                continue
            later = first_departure(self.expected, actual, strict=strict)
            if later is None or later.index > departure.index:
                self.choices, self.match, self.actual = choices, found, actual
                return True
        return False

    def _usage(self, weights: list[Weight], traced: Trace) -> Usage:
        uses = [use for use in traced.uses if use.weight not in self.ignored]
        uses = [replace(use, upstream=use.upstream - self.ignored) for use in uses]
        return Usage([weight for weight in weights if weight not in self.ignored], uses)

    def _trace_original(self, *, training: bool = False, detailed: bool = False) -> Trace:
        with preserved(self.original):
            self.original.train(training)
            return trace(self.original, self.original_weights, self.inputs, detailed=detailed)

    def _trace_port(self, found: Match, *, training: bool = False, detailed: bool = False) -> Trace:
        with preserved(self.port):
            self.write(found)
            self.port.train(training)
            return trace(self.port, self.port_weights, self.inputs, detailed=detailed)


def _named_by(patterns: Iterable[str], weights: list[Weight]) -> set[Weight]:
    found: set[Weight] = set()
    for pattern in [patterns] if isinstance(patterns, str) else patterns:
        named = {w for w in weights if any(fnmatchcase(name, pattern) for name in w.names)}
        if not named:
            raise ValueError(f"ignore: neither model has a parameter or buffer like {pattern!r}")
        found |= named
    return found
