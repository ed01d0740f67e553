"""Matches the weights of two models, and tries the match out before anything is changed."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor
from torch.nn import Module

from torchbindgen.verify.arguments import Arguments
from torchbindgen.verify.departures import first_departure, locate
from torchbindgen.verify.measures import scaled_gap
from torchbindgen.verify.outputs import paired_outputs
from torchbindgen.verify.porting.alternatives import Alternatives
from torchbindgen.verify.porting.matching import Choices, Match, WeightSource, WeightUses, match
from torchbindgen.verify.porting.problems import choices_by_hand, match_problems
from torchbindgen.verify.porting.selection import ignored_weights
from torchbindgen.verify.tracing import Trace, trace
from torchbindgen.verify.weights import Weight, overwrite, preserved, weights_of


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
        self.original, self.port = original, port
        self.arguments: Arguments = dict(enumerate(inputs))
        self.original_weights, self.port_weights = weights_of(original), weights_of(port)
        self.by_hand = choices_by_hand(self.original_weights, self.port_weights, pairs or {})
        self.patterns = [ignore] if isinstance(ignore, str) else list(ignore)
        weights = [*self.original_weights, *self.port_weights]
        self.ignored = ignored_weights(self.patterns, (original, port), weights)
        # The search runs with these values, and what follows it with the real ones.
        self.trial_values = _varied([w for w in self.original_weights if w not in self.ignored])
        self.expected = self._trace_original()
        self.original_usage = self._usage(self.original_weights, self.expected)
        self.port_usage = self._usage(self.port_weights, self._trace_port(Match()))
        self.choices = dict(self.by_hand)
        self.match = match(self.original_usage, self.port_usage, self.choices)
        self.actual = self._trace_port(self.match)
        if not self.problems():
            self._search()
        if self.trial_values:
            self.trial_values = {}
            self.expected, self.actual = self.traces()

    def problems(self, *, strict: bool = False) -> list[str]:
        """The match's faults. `strict` adds the original's used buffers that the port lacks."""
        return match_problems(self.original_usage, self.port_usage, self.match, strict=strict)

    def outputs_agree(self) -> bool:
        pairs = paired_outputs(self.expected.output, self.actual.output).values()
        return not any(scaled_gap(*pair) for pair in pairs)

    def write(self, found: Match) -> None:
        for target, source in found.sources.items():
            overwrite(
                target.tensor, source.values_for(target, self.trial_values.get(source.weight))
            )

    def traces(self, *, training: bool = False, **detail: bool) -> tuple[Trace, Trace]:
        """The original's, and the port's with the matched weights. `detail` is for `trace`."""
        expected = self._trace_original(training=training, **detail)
        return expected, self._trace_port(self.match, training=training, **detail)

    def departure(self, *, training: bool = False, rtol: float | None = None) -> str:
        """A sentence on the first layer of the port that departs, or nothing if none does."""
        expected, actual = self.traces(training=training, named=True, with_values=True)
        found = locate(expected, actual, self.match.counterparts, rtol)
        if found is None:
            return ""
        layer = self.port.get_submodule(found.layer)
        text = f"{found.layer or 'the port itself'} ({type(layer).__name__})"
        if next(layer.children(), None) is not None:
            text += ", in its own forward"
        if found.gap:
            text += f": {found.gap.detail}"
        return f"The first layer that departs is {text}."

    def _search(self) -> None:
        alternatives = Alternatives(self.port_usage, self.by_hand)
        # The second round is for weights on which these inputs have little effect.
        for strict in (False, True):
            while self._improve(alternatives, strict):
                pass
            if first_departure(self.expected, self.actual):
                return
        self._prefer_names()

    def _prefer_names(self) -> None:
        """Where two orders of some weights give the same results, their names decide."""
        by_name = {name: w for w in self.original_usage.weights for name in w.names}
        change: Choices = {}
        for target, source in self.match.sources.items():
            namesake = by_name.get(target.name)
            is_open = target not in self.by_hand and target.name not in source.weight.names
            if is_open and namesake and namesake.form == target.form:
                change[target] = WeightSource(namesake, "name")
        if not change:
            return
        found = match(self.original_usage, self.port_usage, self.choices | change)
        if match_problems(self.original_usage, self.port_usage, found):
            return
        actual = self._trace_port(found)
        if not any(first_departure(self.expected, actual, strict=s) for s in (False, True)):
            self.choices, self.match, self.actual = self.choices | change, found, actual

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

    def _usage(self, weights: list[Weight], traced: Trace) -> WeightUses:
        uses = [use for use in traced.uses if use.weight not in self.ignored]
        uses = [replace(use, upstream=use.upstream - self.ignored) for use in uses]
        return WeightUses([weight for weight in weights if weight not in self.ignored], uses)

    def _trace_original(self, *, training: bool = False, **detail: bool) -> Trace:
        with preserved(self.original):
            for weight, values in self.trial_values.items():
                overwrite(weight.tensor, values)
            self.original.train(training)
            return trace(self.original, self.original_weights, self.arguments, **detail)

    def _trace_port(self, found: Match, *, training: bool = False, **detail: bool) -> Trace:
        with preserved(self.port):
            self.write(found)
            self.port.train(training)
            return trace(self.port, self.port_weights, self.arguments, **detail)


def _varied(weights: list[Weight]) -> dict[Weight, Tensor]:
    """Other values for each parameter that holds one number throughout.

    A layer of zeros would hide a wrong match of all that comes before it. A vector only grows, as
    it may be a variance.
    """
    generator = torch.Generator().manual_seed(0)
    varied = {}
    for weight in weights:
        values = weight.tensor.detach()
        is_plain = weight.is_parameter and values.is_floating_point() and not values.is_sparse
        if not (is_plain and values.numel() and values.min() == values.max()):
            continue
        if len(weight.sizes) > 1:
            noise = torch.randn(values.shape, generator=generator) / values[0].numel() ** 0.5
        else:
            noise = 0.1 + 0.1 * torch.rand(values.shape, generator=generator)
        varied[weight] = values + noise.to(values)
    return varied
