"""Compares what a call in eval mode does not show: rates, momenta, and which weights are frozen."""

import math
import re
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase

import torch
from torch.nn import Module

from torchbindgen.verify.porting.search import Search
from torchbindgen.verify.porting.selection import REQUIRES_GRAD, Setting, settings_of
from torchbindgen.verify.weights import Weight

_PRECISION = 1e-6  # C++ may keep a setting as a float


@dataclass(frozen=True)
class _LayerSettings:
    name: str
    kind: str
    settings: dict[str, Setting]


def setting_differences(search: Search) -> Iterator[str]:
    """A sentence on each, but for those that the user ignores."""
    for name, ours, their_name, theirs in (*_of_layers(search), *_of_weights(search)):
        names = (name, their_name)
        is_ignored = any(fnmatchcase(each, p) for each in names for p in search.patterns)
        if not (is_ignored or _agree(ours, theirs)):
            yield f"the port's {name} is {ours}, and the original's {their_name} is {theirs}"


def _agree(ours: Setting, theirs: Setting) -> bool:
    if ours is None or theirs is None:
        return ours is theirs
    return math.isclose(ours, theirs, rel_tol=_PRECISION)


def _of_weights(search: Search) -> Iterator[tuple[str, Setting, str, Setting]]:
    for target, source in search.match.sources.items():
        ours, theirs = target.tensor.requires_grad, source.weight.tensor.requires_grad
        if target.is_parameter or source.weight.is_parameter:
            name, their_name = (f"{w.name}.{REQUIRES_GRAD}" for w in (target, source.weight))
            yield name, ours, their_name, theirs


def _of_layers(search: Search) -> Iterator[tuple[str, Setting, str, Setting]]:
    for ours, theirs in _paired_layers(search):
        for setting in sorted(ours.settings.keys() & theirs.settings.keys()):
            name, their_name = (f"{x.name}.{setting}".removeprefix(".") for x in (ours, theirs))
            yield name, ours.settings[setting], their_name, theirs.settings[setting]


def _paired_layers(search: Search) -> Iterator[tuple[_LayerSettings, _LayerSettings]]:
    """Layers of one kind that have matching weights, or else the same place, or the same name."""
    port, original = _layers(search.port), _layers(search.original)

    def alike(pairs: list[tuple[str, str]]) -> list[tuple[str, str]]:
        known = [(a, b) for a, b in pairs if a in port and b in original]
        return [(a, b) for a, b in known if port[a].kind == original[b].kind]

    sources = search.match.sources.items()
    pairs = alike([(target.layer_name, source.weight.layer_name) for target, source in sources])
    if _could_differ(*_unpaired(port, original, pairs)):
        pairs += _by_place(search, *_unpaired(port, original, pairs))
        ours, theirs = _unpaired(port, original, pairs)
        pairs += alike([(name, name) for name in ours if name in theirs])
    for name, their_name in dict.fromkeys(pairs):
        yield port[name], original[their_name]


def _unpaired(
    port: dict[str, _LayerSettings],
    original: dict[str, _LayerSettings],
    pairs: list[tuple[str, str]],
) -> tuple[dict[str, _LayerSettings], dict[str, _LayerSettings]]:
    ours, theirs = {pair[0] for pair in pairs}, {pair[1] for pair in pairs}
    return (
        {name: layer for name, layer in port.items() if name not in ours},
        {name: layer for name, layer in original.items() if name not in theirs},
    )


def _could_differ(port: dict[str, _LayerSettings], original: dict[str, _LayerSettings]) -> bool:
    """If not, there is no need to call the models again."""
    pairs = ((a, b) for a in port.values() for b in original.values())
    return any(a.kind == b.kind and a.settings != b.settings for a, b in pairs)


def _by_place(
    search: Search, port: dict[str, _LayerSettings], original: dict[str, _LayerSettings]
) -> list[tuple[str, str]]:
    """A layer's place is the set of weights that have gone into its input.

    Where the models call unequally many layers of a kind at one place, none of them is paired.
    """
    expected, actual = search.traces(named=True)
    counterparts = search.match.counterparts
    matched = frozenset(counterparts.values())
    ours: dict[Hashable, list[str]] = {}
    theirs: dict[Hashable, list[str]] = {}
    for visit in actual.visits:
        if visit.layer in port:
            place: frozenset[Weight] = search.match.translate(visit.upstream)
            ours.setdefault((port[visit.layer].kind, place), []).append(visit.layer)
    for visit in expected.visits:
        if visit.layer in original:
            place = visit.upstream & matched
            theirs.setdefault((original[visit.layer].kind, place), []).append(visit.layer)
    return [
        pair
        for key, names in ours.items()
        if len(names) == len(theirs.get(key, ()))
        for pair in zip(names, theirs[key], strict=True)
    ]


def _layers(model: Module) -> dict[str, _LayerSettings]:
    """The layers that have settings, by name."""
    found = (_LayerSettings(name, _kind(m), settings_of(m)) for name, m in model.named_modules())
    return {layer.name: layer for layer in found if layer.settings}


def _kind(layer: Module) -> str:
    """The layer's class, in torch.nn if it has one. `BatchNorm1d` and `BatchNorm2d` are alike."""
    bases = [base for base in type(layer).__mro__ if base is not Module]
    in_torch = (base for base in bases if getattr(torch.nn, base.__name__, None) is base)
    return re.sub(r"\dd$", "", next(in_torch, type(layer)).__name__)
