"""How two versions of one member or class differ, as far as both sides can know."""

import re
from collections.abc import Iterator
from typing import NamedTuple, TypeAlias

from torchbindgen.diff.defaults import canonical_default, is_literal
from torchbindgen.model.cpp_type import UNKNOWN, CppType
from torchbindgen.model.spec import (
    Class,
    Enumerator,
    Field,
    Option,
    Parameter,
    Routine,
    Spec,
    Variable,
)
from torchbindgen.reconcile.members import SpecMember, is_javadoc_only
from torchbindgen.reconcile.similarity import types_agree
from torchbindgen.reconcile.spec_index import SpecIndex

_Valued: TypeAlias = Parameter | Field | Option
OMITTED = "the newer pages omit it, and C++ may still have it"
_MADE_UP_NAME = re.compile(r"(arg\d+)?")  # JavaCPP's, for a parameter that has none


class Detail(NamedTuple):
    text: str
    breaking: bool = True


class MemberComparison:
    def __init__(self, old: SpecMember, new: SpecMember, index: SpecIndex) -> None:
        self.old, self.new, self.index = old, new, index
        self.lenient = old.javadoc_only or new.javadoc_only

    def details(self) -> Iterator[Detail]:
        old, new = self.old.item, self.new.item
        if self.old.group != self.new.group:
            if not self.lenient:
                yield Detail(f"it moved from the {self.old.group} to the {self.new.group}")
        elif isinstance(old, Routine) and isinstance(new, Routine):
            if not (self.lenient and (old.unsupported or new.unsupported)):
                yield from self.routine(old, new)
        elif isinstance(old, Field | Option) and isinstance(new, Field | Option):
            yield from self.type("the type", old.type, new.type)
            yield from self.default("the default", old, new)
        elif isinstance(old, Enumerator) and old != new and not self.lenient:
            yield Detail("its value changed")

    def routine(self, old: Routine, new: Routine) -> Iterator[Detail]:
        yield from self.type("the result", old.returns, new.returns)
        for before, after in zip(old.parameters, new.parameters, strict=False):
            yield from self.parameter(before, after)
        for lost in old.parameters[len(new.parameters) :]:
            yield Detail(f"parameter {lost.name or lost.type} was removed")
        for gained in new.parameters[len(old.parameters) :]:
            yield Detail(f"parameter {gained.name or gained.type} is new", gained.default is None)
        if old.static != new.static:
            yield _became("static", new.static, breaking=old.static)
        if old.const != new.const and not self.lenient:
            yield _became("const", new.const, breaking=old.const)

    def parameter(self, old: Parameter, new: Parameter) -> Iterator[Detail]:
        label = new.name or str(new.type)
        made_up = self.lenient and any(_MADE_UP_NAME.fullmatch(p.name) for p in (old, new))
        # JavaCPP puts an underscore before a name that Java reserves.
        escaped = self.lenient and old.name.lstrip("_") == new.name.lstrip("_")
        if old.name and old.name != new.name and not (made_up or escaped):
            yield Detail(f"parameter {old.name} is now {new.name or 'unnamed'}")
        yield from self.type(f"the type of {label}", old.type, new.type)
        yield from self.default(f"the default of {label}", old, new)

    def type(self, what: str, old: CppType, new: CppType) -> list[Detail]:
        old, new = self.index.resolve(old), self.index.resolve(new)
        if old == new or UNKNOWN in (old, new):
            return []
        if self.lenient and types_agree(old, new, self.index, typedefs=True):
            return []
        passes_alike = old.is_mutable_reference == new.is_mutable_reference
        harmless = old.decayed == new.decayed and passes_alike
        return [Detail(f"{what} changed from {old} to {new}", not harmless)]

    def default(self, what: str, old: _Valued, new: _Valued) -> Iterator[Detail]:
        if old.default is None or new.default is None:
            # Javadoc shows that a parameter has a default more reliably than that it has none.
            lacking = self.old if old.default is None else self.new
            comparable = not lacking.javadoc_only or (
                self.old.javadoc_only and self.new.javadoc_only
            )
            if comparable and old.default != new.default:
                if new.default is not None:
                    yield Detail(f"{what} is new", False)
                elif lacking.javadoc_only:
                    yield Detail(f"{what} is not shown: {OMITTED}", False)
                else:
                    yield Detail(f"{what} was removed")
        elif "?" not in (old.default, new.default):
            before = canonical_default(old.default, old.type)
            after = canonical_default(new.default, new.type)
            # JavaCPP rewrites any default that is not a literal.
            comparable = self.old.javadoc_only == self.new.javadoc_only or all(
                map(is_literal, (before, after))
            )
            if comparable and before != after:
                yield Detail(f"{what} changed from {old.default} to {new.default}")


def spec_details(old: Spec, new: Spec, sides: tuple[SpecIndex, SpecIndex]) -> Iterator[Detail]:
    if type(old) is not type(new):
        yield Detail(f"it is now of kind {type(new).__name__.lower()}")
    if isinstance(old, Variable) and isinstance(new, Variable) and old.type != new.type:
        yield Detail(f"the type changed from {old.type} to {new.type}")
    if not (isinstance(old, Class) and isinstance(new, Class)):
        return
    if is_javadoc_only(old.sources) or is_javadoc_only(new.sources):
        return
    if old.abstract != new.abstract:
        yield _became("abstract", new.abstract, breaking=new.abstract)
    if old.copyable != new.copyable:
        yield _became("copyable", new.copyable, breaking=old.copyable)
    before, after = _other_names(old, *sides), _other_names(new, *reversed(sides))
    yield from (Detail(f"{each} was removed") for each in sorted(before - after))
    yield from (Detail(f"{each} is new", False) for each in sorted(after - before))


def _other_names(spec: Class, index: SpecIndex, other: SpecIndex) -> set[str]:
    """The other names through which C++ code reaches the class."""
    found = {f"the name {name}" for name in (str(index.resolve(spec.cpp)), *spec.aliases)}
    for base in spec.bases:
        known = index.find(base) or other.find(base)
        if not (isinstance(known, Class) and known.base_only):
            found.add(f"the base {index.resolve(base)}")
    return found | {f"the holder {spec.holder}"} if spec.holder else found


def _became(quality: str, has_it: bool, breaking: bool) -> Detail:
    return Detail(f"it is {'now' if has_it else 'no longer'} {quality}", breaking)
