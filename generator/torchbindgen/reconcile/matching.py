"""Pairs the members that one source gives a class with those that another gives it."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import TypeAlias

from torchbindgen.model.spec import Routine
from torchbindgen.reconcile.catalog import Catalog
from torchbindgen.reconcile.likeness import likeness
from torchbindgen.reconcile.members import Member

Pair: TypeAlias = tuple[Member, Member]  # the old and the new


@dataclass
class Matching:
    same: list[Pair] = field(default_factory=list)  # of each name, the closest pairs come first
    changed: list[Pair] = field(default_factory=list)  # the name lives on with another signature
    removed: list[Member] = field(default_factory=list)
    added: list[Member] = field(default_factory=list)


def match_members(old: Iterable[Member], new: Iterable[Member], catalog: Catalog) -> Matching:
    """`catalog` is the side that knows the aliases and the real names of types."""
    overloads: dict[str, tuple[list[Member], list[Member]]] = defaultdict(lambda: ([], []))
    for side, members in enumerate((old, new)):
        for member in members:
            overloads[member.key][side].append(member)
    matching = Matching()
    for olds, news in overloads.values():
        before = [form for member in olds for form in _unfolded(member, news, catalog)]
        after = [form for member in news for form in _unfolded(member, olds, catalog)]
        same = _same(before, after, catalog)
        paired = {member for pair in same for member in pair}
        lost = [member for member in before if member not in paired]
        gained = [member for member in after if member not in paired]
        changed = _one_to_one(sorted(((a, b) for a in lost for b in gained), key=_distance))
        paired.update(member for pair in changed for member in pair)
        matching.same += same
        matching.changed += changed
        matching.removed += (member for member in lost if member not in paired)
        matching.added += (member for member in gained if member not in paired)
    return matching


def _unfolded(member: Member, others: list[Member], catalog: Catalog) -> Iterator[Member]:
    """Java shows `f(a, b); f(a);` as it shows `f(a, b = ?)`, so the other side decides."""

    def is_declared(form: Member) -> bool:
        count = len(form.parameters)
        return any(
            not other.rough and len(other.parameters) == count and likeness(form, other, catalog)
            for other in others
        )

    for count, parameter in enumerate(member.parameters if member.rough else ()):
        if parameter.default == "?" and isinstance(routine := member.item, Routine):
            shorter = replace(member, item=replace(routine, parameters=member.parameters[:count]))
            if is_declared(shorter) and is_declared(member):
                yield shorter
                required = (
                    replace(each, default=None) if each.default == "?" else each
                    for each in member.parameters
                )
                yield replace(member, item=replace(routine, parameters=tuple(required)))
                return
    yield member


def _same(old: list[Member], new: list[Member], catalog: Catalog) -> list[Pair]:
    identical = _one_to_one((a, b) for a in old for b in new if a.item == b.item)
    if len(identical) == len(old) == len(new):
        return identical
    scores = {(a, b): score for a in old for b in new if (score := likeness(a, b, catalog))}
    ranked = sorted(scores, key=scores.__getitem__, reverse=True)
    pairs = _one_to_one([*identical, *ranked])
    paired = {member for pair in pairs for member in pair}
    # Several overloads can stand for one: Java's for each way to pass a string, C++'s for const.
    for a, b in ranked:
        if a not in paired or (b not in paired and _is_variant(a, b, pairs)):
            pairs.append((a, b))
            paired.update((a, b))
    return pairs


def _is_variant(old: Member, new: Member, pairs: list[Pair]) -> bool:
    """Whether Javadoc cannot tell `new` from what `old` is paired with already."""
    if new.rough:
        return not old.rough
    return old.rough and any(a is old and _takes(b) == _takes(new) for a, b in pairs)


def _takes(member: Member) -> list[object]:
    return [parameter.type.decayed for parameter in member.parameters]


def _one_to_one(ranked: Iterable[Pair]) -> list[Pair]:
    pairs: list[Pair] = []
    paired: set[Member] = set()
    for pair in ranked:
        if paired.isdisjoint(pair):
            pairs.append(pair)
            paired.update(pair)
    return pairs


def _distance(pair: Pair) -> tuple[int, int]:
    old, new = ({*_takes(member), *(p.name for p in member.parameters)} for member in pair)
    return -len(old & new), len(old ^ new)
