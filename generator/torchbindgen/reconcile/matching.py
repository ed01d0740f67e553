"""Pairs the members that one source gives a class with those that another gives it."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import TypeAlias

from torchbindgen.model.spec import Routine
from torchbindgen.reconcile.members import Item, SpecMember
from torchbindgen.reconcile.similarity import is_java_overload, similarity
from torchbindgen.reconcile.spec_index import SpecIndex

MemberPair: TypeAlias = tuple[SpecMember, SpecMember]  # the old and the new


@dataclass
class Matching:
    same: list[MemberPair] = field(
        default_factory=list
    )  # of each name, the closest pairs come first
    changed: list[MemberPair] = field(
        default_factory=list
    )  # the name lives on with another signature
    removed: list[SpecMember] = field(default_factory=list)
    added: list[SpecMember] = field(default_factory=list)


def match_members(
    old: Iterable[SpecMember], new: Iterable[SpecMember], index: SpecIndex
) -> Matching:
    """`index` is the side that knows the aliases and the real names of types."""
    overloads: dict[str, tuple[list[SpecMember], list[SpecMember]]] = defaultdict(lambda: ([], []))
    for side, members in enumerate((old, new)):
        for member in members:
            overloads[member.key][side].append(member)
    matching = Matching()
    for olds, news in overloads.values():
        before = [form for member in olds for form in _unfolded(member, news, index)]
        after = [form for member in news for form in _unfolded(member, olds, index)]
        same = _same(before, after, index)
        paired = {member for pair in same for member in pair}
        # Java's further ways to call a routine that both sides have are no members of their own.
        lost = _unmatched(before, paired, [new for _, new in same], index)
        gained = _unmatched(after, paired, [old for old, _ in same], index)
        changed = _one_to_one(sorted(((a, b) for a in lost for b in gained), key=_distance))
        paired.update(member for pair in changed for member in pair)
        matching.same += same
        matching.changed += changed
        matching.removed += (member for member in lost if member not in paired)
        matching.added += (member for member in gained if member not in paired)
    return matching


def _unmatched(
    members: list[SpecMember], paired: set[SpecMember], shared: list[SpecMember], index: SpecIndex
) -> list[SpecMember]:
    return [
        member
        for member in members
        if member not in paired and not any(is_java_overload(member, s, index) for s in shared)
    ]


def _unfolded(
    member: SpecMember, others: list[SpecMember], index: SpecIndex
) -> Iterator[SpecMember]:
    """Java shows `f(a, b); f(a);` as it shows `f(a, b = ?)`, so the other side decides."""

    def is_declared(form: SpecMember) -> bool:
        count = len(form.parameters)
        return any(
            not other.javadoc_only
            and len(other.parameters) == count
            and similarity(form, other, index)
            for other in others
        )

    for count, parameter in enumerate(member.parameters if member.javadoc_only else ()):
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


def _same(old: list[SpecMember], new: list[SpecMember], index: SpecIndex) -> list[MemberPair]:
    # The free operators of a namespace can be thousands of overloads of one name. So identical
    # ones are looked up, and only the rest are compared with all others.
    by_item: dict[Item, list[SpecMember]] = defaultdict(list)
    for member in new:
        by_item[member.item].append(member)
    identical = _one_to_one((a, b) for a in old for b in by_item.get(a.item, ()))
    settled = {member for pair in identical for member in pair}
    unsettled = [member for member in new if member not in settled]
    scores = {
        (a, b): score
        for a in old
        for b in (unsettled if a in settled else new)
        if (score := similarity(a, b, index))
    }
    ranked = sorted(scores, key=scores.__getitem__, reverse=True)
    pairs = _one_to_one([*identical, *ranked])
    paired = {member for pair in pairs for member in pair}
    # Several overloads can stand for one: Java's for each way to pass a string, C++'s for const.
    for a, b in ranked:
        if a not in paired or (b not in paired and _is_variant(a, b, pairs)):
            pairs.append((a, b))
            paired.update((a, b))
    return pairs


def _is_variant(old: SpecMember, new: SpecMember, pairs: list[MemberPair]) -> bool:
    """Whether Javadoc cannot tell `new` from what `old` is paired with already."""
    if new.javadoc_only:
        return not old.javadoc_only
    return old.javadoc_only and any(
        a is old and _parameter_types(b) == _parameter_types(new) for a, b in pairs
    )


def _parameter_types(member: SpecMember) -> list[object]:
    return [parameter.type.decayed for parameter in member.parameters]


def _one_to_one(ranked: Iterable[MemberPair]) -> list[MemberPair]:
    pairs: list[MemberPair] = []
    paired: set[SpecMember] = set()
    for pair in ranked:
        if paired.isdisjoint(pair):
            pairs.append(pair)
            paired.update(pair)
    return pairs


def _distance(pair: MemberPair) -> tuple[int, int]:
    old, new = (
        {*_parameter_types(member), *(p.name for p in member.parameters)} for member in pair
    )
    return -len(old & new), len(old ^ new)
