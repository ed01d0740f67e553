"""Finds the simplest facts that explain a kernel's calls, as the overrides would state them."""

import itertools
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import torch

from ..checks import variant
from ..facts import (
    DATA_DEPENDENT,
    Arguments,
    Facts,
    Layout,
    Outcome,
    StatedFacts,
    StatedResult,
    named,
)
from .calls import SeenCall
from .sizes import SizeFitter, common

_KEPT = 16  # the calls that the facts are first fitted to
_CORRECTIONS = 24
_CONDITIONS = 3  # in one case


class ShapeCase(NamedTuple):
    conditions: tuple[str, ...]
    results: list[StatedResult]
    calls: Sequence[SeenCall]


class Inferred(NamedTuple):
    facts: StatedFacts
    evidence: list[SeenCall]  # enough of the calls to arrive at the same facts again
    doubts: list[str]


def infer(earlier: Sequence[SeenCall], new: Sequence[SeenCall]) -> Inferred:
    """Fits a few calls, and then takes in each that the facts get wrong."""
    calls = sorted(dict.fromkeys(new), key=_volume)
    step = max(1, len(calls) // _KEPT)
    kinds = {tuple(map(variant, call.values)): call for call in calls}
    varied = dict.fromkeys([*earlier, *list(kinds.values())[:_KEPT], *calls[::-step]])
    evidence = list(varied)[: max(len(earlier), 2 * _KEPT)]
    for _ in range(_CORRECTIONS):
        cases = _cases(evidence, _CONDITIONS)
        facts = _stated(evidence, cases)
        wrong = next((call for call in calls if contradiction(facts, call)), None)
        if wrong is None:
            return Inferred(facts, evidence, _doubts(cases or []))
        if wrong in evidence:
            break
        evidence.append(wrong)
    return Inferred(_stated(evidence, None), evidence, [])


def contradiction(stated: StatedFacts, call: SeenCall) -> str | None:
    facts = Facts(stated)
    if facts.refusal:
        return None
    if call.resizes:
        return f"it changed the sizes or strides of {call.resizes[0]}"
    if unstated := [name for name in call.writes if name not in facts.writes]:
        return f"it wrote to {unstated[0]}"
    if call.is_random and not facts.is_random:
        return "it was random"
    return facts.contradiction(call.arguments, call.outcomes)


def _volume(call: SeenCall) -> int:
    return sum(layout.numel() for layout in named(call.arguments, Layout).values())


def _stated(calls: Sequence[SeenCall], cases: list[ShapeCase] | None) -> StatedFacts:
    facts: StatedFacts = {}
    writes = [name for name in calls[0].names if any(name in call.writes for call in calls)]
    has_results = any(call.outcomes for call in calls)
    if writes or not has_results:
        facts["writes"] = writes
    if any(call.is_random for call in calls):
        facts["random"] = True
    if resized := [name for call in calls for name in call.resizes]:
        facts["refuse"] = f"it changes the sizes or strides of {resized[0]}"
    elif cases is None:
        facts["refuse"] = "its arguments do not explain the number, ranks or dtypes of its results"
    elif len(cases) > 1:
        facts["cases"] = [{"when": " and ".join(c.conditions), "results": c.results} for c in cases]
    elif has_results:
        facts["results"] = cases[0].results
    return facts


def _cases(calls: Sequence[SeenCall], conditions: int) -> list[ShapeCase] | None:
    """The cases that explain the calls' results.

    A single case is enough if it leaves nothing open. Otherwise the calls are divided in the way
    that leaves least open.
    """
    whole = _results(calls)
    best = None if whole is None else [ShapeCase((), whole, calls)]
    shapes = {(call.values, tuple(map(_shape, call.outcomes))) for call in calls}
    follows_data = len(shapes) > len({call.values for call in calls})
    if not conditions or (best and (follows_data or not _open_points(best))):
        return best
    for groups in _divisions(calls, is_needed=best is None):
        parts = [_cases(group, conditions - 1 if best is None else 0) for group in groups.values()]
        if None in parts:
            continue
        cases = [
            case._replace(conditions=(condition, *case.conditions))
            for condition, part in zip(groups, parts, strict=True)
            for case in part or ()
        ]
        if best is None or (_open_points(cases), len(cases)) < (_open_points(best), len(best)):
            best = cases
        if len(best) == len(groups) and not _open_points(best):
            break
    return best


def _shape(outcome: Outcome) -> object:
    return outcome.value.shape if isinstance(outcome.value, Layout) else outcome.value


def _open_points(cases: Sequence[ShapeCase]) -> int:
    return max(
        sum(
            str(result.get("sizes")).count(DATA_DEPENDENT)
            + (result.get("strides") == "any")
            + ("shares" in result)
            for result in case.results
        )
        for case in cases
    )


def _divisions(calls: Sequence[SeenCall], is_needed: bool) -> Iterator[dict[str, list[SeenCall]]]:
    """Any formula fits one call. So unless a division is needed, it must be a likely one."""
    conditions = [_conditions(call.arguments) for call in calls]
    for subject, is_switch in sorted(conditions[0], key=lambda each: not each[1]):
        groups: dict[str, list[SeenCall]] = {}
        for call, each in zip(calls, conditions, strict=True):
            groups.setdefault(each.get((subject, is_switch), ""), []).append(call)
        is_borne_out = all(len({call.values for call in group}) > 1 for group in groups.values())
        if len(groups) > 1 and "" not in groups and (is_needed or is_switch or is_borne_out):
            yield dict(sorted(groups.items()))


def _conditions(arguments: Arguments) -> dict[tuple[str, bool], str]:
    """What holds of a call, by its subject, and by whether code is likely to switch on that."""
    rank = max((layout.dim() for layout in named(arguments, Layout).values()), default=0)
    found = {}
    for name, value in arguments.items():
        found[f"{name} is", True] = f"{name} is None" if value is None else f"{name} is not None"
        if isinstance(value, bool):
            found[name, True] = name if value else f"not {name}"
        elif isinstance(value, str | torch.dtype):
            found[name, True] = f"{name} == {value!r}"
        elif isinstance(value, int) and -rank <= value <= rank:  # it may be an axis
            found[name, name in ("dim", "axis")] = f"{name} == {value}"
        elif isinstance(value, Layout):
            found[f"{name}.dim", False] = f"{name}.dim() == {value.dim()}"
            found[f"{name}.dtype", False] = f"{name}.dtype == {value.dtype}"
            found[f"{name}.device", False] = f"{name}.device.type == {value.device.type!r}"
        elif isinstance(value, tuple):
            found[name, False] = f"len({name}) == {len(value)}"
    return found


def _results(calls: Sequence[SeenCall]) -> list[StatedResult] | None:
    if len({len(call.outcomes) for call in calls}) > 1:
        return None
    scopes = [call.arguments for call in calls]
    free_sizes: dict[str, tuple[int, ...]] = {}
    results = []
    for position, outcomes in enumerate(zip(*(call.outcomes for call in calls), strict=True)):
        result = _result(scopes, outcomes, free_sizes)
        if result is None:
            return None
        results.append(result)
        shapes = [each.value.shape for each in outcomes if isinstance(each.value, Layout)]
        if "sizes" in result and len(set(map(len, shapes))) == 1:
            for axis, size in enumerate(result["sizes"]):
                if size == DATA_DEPENDENT:
                    sizes = tuple(shape[axis] for shape in shapes)
                    free_sizes[f"results[{position}].size({axis})"] = sizes
    return results


def _result(
    scopes: Sequence[Arguments], outcomes: Sequence[Outcome], free_sizes: dict[str, tuple[int, ...]]
) -> StatedResult | None:
    values = [outcome.value for outcome in outcomes]
    if len(set(map(type, values))) > 1:
        return None
    layouts = [value for value in values if isinstance(value, Layout)]
    if not layouts:
        return {"kind": "none" if values[0] is None else "number"}
    if outcomes[0].input and len({outcome.input for outcome in outcomes}) == 1:
        return {"input": outcomes[0].input}
    tensors = common(scopes, Layout)
    sizes = SizeFitter(scopes, free_sizes).fit([layout.shape for layout in layouts])
    dtype = _dtype(scopes, tensors, [layout.dtype for layout in layouts])
    device = _device(scopes, tensors, [layout.device for layout in layouts])
    if sizes is None or dtype is None or device is None:
        return None
    result: StatedResult = {"sizes": sizes, "dtype": dtype, "device": device}
    shared = [outcome.shares for outcome in outcomes if outcome.shares]
    if (strides := _strides(tensors, layouts)) != "contiguous":
        result["strides"] = strides
    if shared:
        result["shares"] = shared[0]
    return result


def _first_equal(
    candidates: Mapping[str, Sequence[object]], values: Sequence[object]
) -> str | None:
    return next((formula for formula, each in candidates.items() if each == values), None)


def _dtype(
    scopes: Sequence[Arguments], tensors: dict[str, list[Layout]], dtypes: list[torch.dtype]
) -> str | None:
    given = {f"{name}.dtype": [each.dtype for each in layouts] for name, layouts in tensors.items()}
    candidates = common(scopes, torch.dtype) | given | {str(dtypes[0]): [dtypes[0] for _ in dtypes]}
    if formula := _first_equal(candidates, dtypes):
        return formula
    for (first, ones), (second, others) in itertools.combinations(given.items(), 2):
        try:
            if list(map(torch.promote_types, ones, others)) == dtypes:
                return f"torch.promote_types({first}, {second})"
        except RuntimeError:  # as for the 8-bit floats
            continue
    return None


def _device(
    scopes: Sequence[Arguments], tensors: dict[str, list[Layout]], devices: list[torch.device]
) -> str | None:
    given = {f"{name}.device": [t.device for t in layouts] for name, layouts in tensors.items()}
    types = {device.type for device in devices}
    constant = devices[0].type if types in ({"cpu"}, {"cuda"}) else None
    return _first_equal(common(scopes, torch.device) | given, devices) or constant


def _strides(tensors: dict[str, list[Layout]], layouts: Sequence[Layout]) -> str:
    if any(layout.offset for layout in layouts):
        return "any"
    if all(layout.is_dense_in(range(layout.dim())) for layout in layouts):
        return "contiguous"
    for name, given in tensors.items():
        pairs = zip(layouts, given, strict=True)
        if all(ours.shape == its.shape and ours.is_dense_in(its.order()) for ours, its in pairs):
            return f"like({name})"
    for order in (layout.order() for layout in layouts):
        if all(layout.is_dense_in(order) for layout in layouts):
            return f"order({', '.join(map(str, order))})"
    return "any"


def _doubts(cases: Sequence[ShapeCase]) -> list[str]:
    """Where other facts would explain the calls as well."""
    doubts = []
    for case in cases:
        formulas = " ".join(str(result.get("sizes", "")) for result in case.results)
        if not formulas.strip():
            continue
        terms = SizeFitter([call.arguments for call in case.calls], {}).terms
        where = f" where {' and '.join(case.conditions)}" if case.conditions else ""
        count = len(set(zip(*terms.values(), strict=True))) or 1
        if count < 3:
            doubts.append(f"only {'one shape' if count == 1 else 'two shapes'}{where}")
            continue
        for name, values in terms.items():
            tensor = name.partition(".")[0]
            is_used = re.search(rf"(?<![\w.]){re.escape(name)}(?![\w.])", formulas)
            if is_used and len(set(values)) == 1:
                doubts.append(f"{name} was always {values[0]}{where}")
            elif is_used:
                twins = [n for n, v in terms.items() if v == values and n.startswith(f"{tensor}.")]
                doubts += [f"{name} always equalled {n}{where}" for n in twins if n != name]
    return doubts
