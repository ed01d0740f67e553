"""Finishes each class with what only the whole set tells: names, holders, ancestors, traits."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace

from torchbindgen.model.cpp_type import UNKNOWN, CppType
from torchbindgen.model.fingerprints import digest
from torchbindgen.model.spec import Class, Field, Function, Routine, Spec
from torchbindgen.readers.headers.collect.collector import ClassRecord
from torchbindgen.readers.headers.collect.options import with_options
from torchbindgen.readers.headers.collect.traits import Traits
from torchbindgen.readers.headers.libclang.files import USER, FileOrigin
from torchbindgen.readers.headers.libclang.naming import (
    CLONEABLE,
    MODULE,
    MODULE_HOLDER,
    identifier_for,
)


@dataclass(frozen=True)
class TypeAliasName:
    name: str  # qualified
    doc: str


class Assembly:
    def __init__(
        self,
        records: Mapping[CppType, ClassRecord],
        traits: Traits,
        aliases: Mapping[CppType, list[TypeAliasName]],
        requested: Mapping[CppType, str],
        others: Iterable[Spec],
    ) -> None:
        self._records = records
        self._traits = traits
        self._aliases = aliases
        self._requested = requested
        self._used_as_base = {base for record in records.values() for base, _ in record.bases}
        self._in_signatures = set(_in_signatures(records.values(), others))
        self._derived_names = Counter(identifier_for(cpp) for cpp in records)
        self._holders: dict[CppType, list[CppType]] = defaultdict(list)
        for cpp in records:
            for ancestor in self._ancestors(cpp):
                if ancestor.name == MODULE_HOLDER:
                    self._holders[ancestor.args[0]].append(cpp)

    def classes(self) -> list[Class]:
        holders = {holder for found in self._holders.values() for holder in found}
        return [
            self._finish(record)
            for cpp, record in self._records.items()
            if record.is_visible and cpp not in holders
        ]

    def _finish(self, record: ClassRecord) -> Class:
        spec = with_options(record.spec, record.torch_args)
        cpp = spec.cpp
        holder = self._holder(record)
        aliases = self._aliases.get(cpp, [])
        named_by_alias = record.is_instantiation and aliases
        return replace(
            spec,
            name=self._given_name(record, holder) or self._derived_name(cpp),
            aliases=tuple(dict.fromkeys(a.name for a in aliases if a.name != str(cpp))),
            bases=self._ancestors(cpp),
            holder=holder,
            base_only=self._is_base_only(record, holder),
            aggregate=self._traits.is_aggregate(cpp),
            copyable=self._traits.is_copyable(cpp),
            movable=record.origin not in USER or self._traits.is_movable(cpp),
            hashable=record.origin in USER and self._traits.is_hashable(cpp),
            constructors=self._constructors(record),
            fields=(*spec.fields, *self._fields_of_hidden_bases(cpp, hidden=False)),
            methods=(*spec.methods, *self._holder_methods(holder)),
            doc=(named_by_alias and aliases[0].doc) or spec.doc,
        )

    def _direct_bases(self, cpp: CppType) -> tuple[tuple[CppType, bool], ...]:
        if cpp.name == CLONEABLE:
            return ((MODULE, True),)
        return self._records[cpp].bases if cpp in self._records else ()

    def _ancestors(self, cpp: CppType) -> tuple[CppType, ...]:
        """Nearest first, and none before a class that derives from it."""
        found: list[CppType] = []
        level = [cpp]
        while level:
            level = [b for c in level for b, public in self._direct_bases(c) if public]
            level = [base for base in dict.fromkeys(level) if base != UNKNOWN]
            found = [base for base in found if base not in level] + level
        return tuple(found)

    def _fields_of_hidden_bases(self, cpp: CppType, hidden: bool) -> Iterator[Field]:
        for base, public in self._direct_bases(cpp):
            if public and not hidden:
                continue
            if base in self._records:
                for field in self._records[base].spec.fields:
                    yield replace(field, access="private", unsupported="in a non-public base")
            yield from self._fields_of_hidden_bases(base, hidden=True)

    def _holder(self, record: ClassRecord) -> CppType | None:
        cpp = record.spec.cpp
        # A user's further holder for one of libtorch's modules does not displace libtorch's.
        holders = sorted(
            self._holders.get(cpp, ()), key=lambda h: self._records[h].origin != record.origin
        )
        plain = CppType(MODULE_HOLDER, (cpp,))
        return holders[0] if holders else plain if plain in self._aliases else None

    def _holder_methods(self, holder: CppType | None) -> Iterator[Routine]:
        if holder is not None and holder in self._records:
            for method in self._records[holder].spec.methods:
                if method.static:
                    yield replace(method, on_holder=True)

    def _given_name(self, record: ClassRecord, holder: CppType | None) -> str | None:
        cpp = record.spec.cpp
        if not record.is_instantiation:
            return record.spec.name
        aliases = self._aliases.get(cpp) or (self._aliases.get(holder) if holder else None)
        if holder and not holder.args and cpp not in self._aliases:
            return holder.short_name
        if aliases:
            return aliases[0].name.rpartition("::")[2]
        return self._requested.get(cpp) or (self._requested.get(holder) if holder else None)

    def _derived_name(self, cpp: CppType) -> str:
        name = identifier_for(cpp)
        return name if self._derived_names[name] == 1 else f"{name}_{digest(str(cpp))[:6]}"

    def _is_base_only(self, record: ClassRecord, holder: CppType | None) -> bool:
        cpp = record.spec.cpp
        if cpp == MODULE:
            return True
        if cpp not in self._used_as_base or (cpp in self._requested and record.origin in USER):
            return False
        # What names such a base would be lost with it. A module passes as any module instead.
        is_passed = cpp in self._in_signatures and MODULE not in self._ancestors(cpp)
        if is_passed and record.origin in USER:
            return False
        if record.is_instantiation:
            return holder is None and cpp not in self._aliases
        return record.origin == FileOrigin.INCLUDED

    def _constructors(self, record: ClassRecord) -> tuple[Routine, ...]:
        constructors = record.spec.constructors
        cpp = record.spec.cpp
        if record.origin in USER and not self._traits.is_destructible(cpp):
            return tuple(
                replace(each, unsupported="no public destructor")
                if each.access == "public"
                else each
                for each in constructors
            )
        if not record.generates_default:
            return constructors
        if not self._traits.is_default_constructible(cpp) and not (
            record.origin in USER and self._traits.is_default_constructible_as_base(cpp)
        ):
            return tuple(routine for routine in constructors if routine.parameters)
        if any(
            all(parameter.default for parameter in routine.parameters) and not routine.unsupported
            for routine in constructors
        ):
            return constructors
        return (Routine(sources=record.spec.sources), *constructors)


def _in_signatures(records: Iterable[ClassRecord], others: Iterable[Spec]) -> Iterator[CppType]:
    """The types that functions and the listed classes' public members name, self-mentions aside."""
    for spec in others:
        yield from types_in(spec.overloads if isinstance(spec, Function) else ())
    for own in (record.spec for record in records if record.origin == FileOrigin.LISTED):
        members: list[Routine | Field] = [*own.constructors, *own.methods, *own.fields]
        yield from (cpp for cpp in types_in(members) if cpp != own.cpp)


def types_in(members: Iterable[Routine | Field]) -> Iterator[CppType]:
    """The types that the public members name, template arguments included."""
    for member in (each for each in members if each.access == "public"):
        if isinstance(member, Field):
            types = [member.type]
        else:
            types = [member.returns, *(parameter.type for parameter in member.parameters)]
        yield from (node.decayed for cpp in types for node in cpp.walk())
