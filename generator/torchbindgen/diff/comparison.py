"""Compares two APIs as their users see them: public members, inherited ones included."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from torchbindgen.diff.change import Change
from torchbindgen.diff.details import OMITTED, Detail, MemberComparison, spec_details
from torchbindgen.model.spec import Class, Routine, Spec
from torchbindgen.reconcile.matching import Matching, match_members
from torchbindgen.reconcile.members import SpecMember, is_javadoc_only
from torchbindgen.reconcile.similarity import (
    counterpart,
    is_unused_instantiation,
    may_be_java_only,
    may_be_no_class,
)
from torchbindgen.reconcile.spec_index import SpecIndex, bases_of


def compare(old: Sequence[Spec], new: Sequence[Spec]) -> list[Change]:
    """The changes, ordered by class. Either side may be specs, raw Javadoc or declarations.

    A change to an inherited member is listed once, on the base, unless that is a base which C++
    code never names: then it is listed on each class that derives from it.
    """
    changes = dict.fromkeys(_ApiComparison(SpecIndex(old), SpecIndex(new)).changes())
    return sorted(changes, key=lambda change: (change.subject, change.member or ""))


class _ApiComparison:
    def __init__(self, old: SpecIndex, new: SpecIndex) -> None:
        self.old, self.new = old, new
        pairs = [(spec, counterpart(spec, new)) for spec in old.specs.values()]
        # Only headers know aliases, so the search runs from both sides.
        reverse = [(counterpart(spec, old), spec) for spec in new.specs.values()]
        self.pairs = list(
            {(a.cpp, b.cpp): (a, b) for a, b in (*pairs, *reverse) if a and b}.values()
        )
        self.paired_old = {a.cpp for a, _ in self.pairs}
        self.paired_new = {b.cpp for _, b in self.pairs}

    def changes(self) -> Iterator[Change]:
        for spec in self.old.specs.values():
            if spec.cpp not in self.paired_old and _is_visibly_absent(spec, self.old, self.new):
                yield Change(subject=_subject(spec), change="removed", breaking=True)
        for spec in self.new.specs.values():
            if spec.cpp not in self.paired_new and _is_visibly_absent(spec, self.new, self.old):
                yield Change(subject=_subject(spec), change="added", breaking=False)
        shown = [(a, b) for a, b in self.pairs if not self.are_implementation_bases(a, b)]
        of_members = {(a.cpp, b.cpp): list(self.member_changes(a, b)) for a, b in shown}
        by_class = {cpp: {change for change, _ in found} for (_, cpp), found in of_members.items()}
        for old, new in shown:
            subject = _subject(old if is_javadoc_only(new.sources) else new)
            if details := list(spec_details(old, new, (self.old, self.new))):
                yield replace(_changed(details), subject=subject)
            bases = [by_class.get(base.cpp, set()) for base in self.new.with_ancestors(new)[1:]]
            for change, inherited in of_members[old.cpp, new.cpp]:
                if not (inherited and any(change in listed for listed in bases)):
                    yield replace(change, subject=subject)

    def are_implementation_bases(self, old: Spec, new: Spec) -> bool:
        has_derived = bool(self.old.most_derived(old) and self.new.most_derived(new))
        return has_derived and (
            _is_implementation_base(old, self.old) or _is_implementation_base(new, self.new)
        )

    def member_changes(self, old: Spec, new: Spec) -> Iterator[tuple[Change, bool]]:
        """The changes, as yet without subjects, each with whether its member is inherited."""
        names = (
            self.old
            if is_javadoc_only(new.sources) and not is_javadoc_only(old.sources)
            else self.new
        )
        matching = match_members(_public(old, self.old), _public(new, self.new), names)
        for before in matching.removed:
            if _could_show(new, before, old, before.owner.cpp in self.paired_old):
                omitted = _may_be_omitted(before, new, matching)
                change = Change(
                    subject="",
                    change="removed",
                    breaking=not omitted,
                    was=str(before),
                    details=(OMITTED,) if omitted else (),
                )
                yield replace(change, member=before.name), before.owner is not old
        for after in matching.added:
            if _could_show(old, after, new, after.owner.cpp in self.paired_new):
                change = Change(subject="", change="added", breaking=False, now=str(after))
                yield replace(change, member=after.name), after.owner is not new
        for before, after in (*matching.same, *matching.changed):
            details = list(MemberComparison(before, after, names).details())
            if (before, after) in matching.changed and not details:
                details = [Detail("its signature changed")]
            if details:
                change = replace(_changed(details), was=str(before), now=str(after))
                inherited = before.owner is not old and after.owner is not new
                yield replace(change, member=after.name), inherited


def _changed(details: Iterable[Detail]) -> Change:
    texts, breaking = zip(*details, strict=True)
    return Change(subject="", change="changed", breaking=any(breaking), details=texts)


def _public(spec: Spec, index: SpecIndex) -> list[SpecMember]:
    return [member for member in index.visible_members(spec) if member.public]


def _may_be_omitted(member: SpecMember, new: Spec, matching: Matching) -> bool:
    """Presets leave out fields, and the shortened overloads of a routine, that C++ still has."""
    if not is_javadoc_only(new.sources):
        return False
    return member.group == "fields" or any(
        _is_shortened(member, whole) for whole, _ in matching.same if whole.key == member.key
    )


def _is_shortened(member: SpecMember, whole: SpecMember) -> bool:
    count = len(member.parameters)
    kept = [(each.name, each.type) for each in whole.parameters[:count]]
    is_prefix = [(each.name, each.type) for each in member.parameters] == kept
    return member.javadoc_only and count < len(whole.parameters) and is_prefix


def _could_show(other: Spec, member: SpecMember, spec: Spec, has_owner: bool) -> bool:
    """Whether `other` would show this member of `spec` if it had it."""
    lenient = is_javadoc_only(other.sources)
    if (
        member.owner is not spec
        and not has_owner
        and (lenient or member.owner.cpp in bases_of(other))
    ):
        return False  # the other side has no spec of the base that it comes from
    on_holder = isinstance(member.item, Routine) and member.item.on_holder
    if lenient and on_holder and isinstance(other, Class) and not other.holder:
        return False  # newer presets have no pages of holders
    if lenient and not member.javadoc_only and isinstance(member.item, Routine):
        is_operator = member.name.startswith("operator") and not member.name.isidentifier()
        return not (is_operator or member.item.unsupported)  # Java has no form for these
    return True


def _is_visibly_absent(spec: Spec, own: SpecIndex, other: SpecIndex) -> bool:
    """Whether C++ code can tell that the other side has no such spec."""
    is_doubtful = may_be_no_class(spec) or may_be_java_only(spec)
    if is_doubtful and not all(is_javadoc_only(s.sources) for s in other.specs.values()):
        return False
    return not (_is_implementation_base(spec, own) or is_unused_instantiation(spec, other))


def _is_implementation_base(spec: Spec, index: SpecIndex) -> bool:
    # `Module` is only a base too, but one that code names: its changes are listed once.
    is_instantiation = isinstance(spec, Class) and spec.base_only and bool(spec.cpp.args)
    return is_instantiation and bool(index.most_derived(spec))


def _subject(spec: Spec) -> str:
    """The name that C++ code uses: an instantiation's alias, where it has one."""
    aliases = spec.aliases if isinstance(spec, Class) and spec.cpp.args else ()
    return next((name for name in aliases if name.rpartition("::")[2] == spec.name), str(spec.cpp))
