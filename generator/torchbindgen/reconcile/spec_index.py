"""A set of specs, indexed by every name that another source might know them by."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cached_property

from torchbindgen.model.cpp_type import CppType, parse_type
from torchbindgen.model.spec import Class, Spec, Variable
from torchbindgen.model.spelling import respell
from torchbindgen.reconcile.members import SpecMember, own_members


class SpecIndex:
    def __init__(
        self, specs: Iterable[Spec], spellings: Mapping[CppType, CppType] | None = None
    ) -> None:
        """`spellings` has what the compiler makes of types that the other source names."""
        self.specs = {respell(spec.cpp): spec for spec in in_order(specs) if not spec.vanished}
        self._members = {cpp: own_members(spec) for cpp, spec in self.specs.items()}
        classes = [spec for spec in self.specs.values() if isinstance(spec, Class)]
        self._aliases = {
            respell(parse_type(alias)): spec.cpp for spec in classes for alias in spec.aliases
        }
        self.spellings = spellings or {}
        self._by_name: dict[str, list[Spec]] = defaultdict(list)
        for spec in self.specs.values():
            self._by_name[spec.cpp.name].append(spec)
        self._holders = {spec.holder: spec for spec in classes if spec.holder}
        self._derived: dict[CppType, list[Class]] = defaultdict(list)
        for spec in classes:
            for base in spec.bases:
                self._derived[base].append(spec)

    def resolve(self, cpp: CppType) -> CppType:
        """The type respelled, and with each alias in it replaced by what it names."""
        cpp = respell(cpp)
        if known := self.spellings.get(replace(cpp, const=False) if cpp.const else cpp):
            return replace(known, const=True) if cpp.const and not known.is_reference else known
        if cpp.args or cpp.scope:
            scope = cpp.scope and self.resolve(cpp.scope)
            cpp = replace(cpp, args=tuple(map(self.resolve, cpp.args)), scope=scope)
        target = self._aliases.get(replace(cpp, const=False) if cpp.const else cpp)
        return replace(target, const=cpp.const) if target else cpp

    def find(self, cpp: CppType) -> Spec | None:
        """The spec of this class, enum or function, or of the class that this holder holds."""
        if found := self.specs.get(cpp):
            return found
        resolved = self.resolve(cpp).decayed
        return self.specs.get(resolved) or self._holders.get(resolved)

    def instantiations(self, template: str) -> list[Spec]:
        return self._by_name.get(template, [])

    @cached_property
    def type_names(self) -> frozenset[str]:
        types = [*self.specs, *self._holders]
        types += (cpp for members in self._members.values() for m in members for cpp in m.types)
        return frozenset(node.name for cpp in set(types) for node in cpp.walk())

    def members(self, spec: Spec) -> list[SpecMember]:
        """The members that the spec declares itself. They are the same objects on every call."""
        return self._members[respell(spec.cpp)]

    def with_ancestors(self, spec: Spec) -> list[Spec]:
        """The spec and those of its ancestors, nearest first."""
        found = [spec]
        for current in found:  # grows as it goes, since Javadoc may list only the direct base
            for base in map(self.find, bases_of(current)):
                if base and not any(base is known for known in found):
                    found.append(base)
        return found

    def visible_members(self, spec: Spec) -> list[SpecMember]:
        """The spec's own members, and the inherited ones that no nearer name hides."""
        visible = list(self.members(spec))
        for ancestor in self.with_ancestors(spec)[1:]:
            # A private override leaves the method callable through the base.
            hidden = {"", *(m.key for m in visible if m.public or m.group == "fields")}
            visible += (member for member in self.members(ancestor) if member.key not in hidden)
        return visible

    def most_derived(self, spec: Spec) -> list[Class]:
        """The classes that derive from the spec and from which nothing derives."""
        return [
            subclass
            for subclass in self._derived.get(spec.cpp, ())
            if subclass.cpp not in self._derived
        ]

    def named_in(self, types: Iterable[CppType]) -> Iterator[Spec]:
        for cpp in types:
            yield from filter(None, map(self.find, cpp.walk()))

    def needs(self, spec: Spec) -> Iterator[Spec]:
        """What the spec names. Its template arguments lead from a CRTP base to its class."""
        of_members = {cpp for member in self.members(spec) for cpp in member.types}
        if isinstance(spec, Variable):
            of_members.add(spec.type)
        elif isinstance(spec, Class) and spec.element:
            of_members.add(spec.element)
        return self.named_in({*bases_of(spec), *spec.cpp.args, *of_members})


def bases_of(spec: Spec) -> tuple[CppType, ...]:
    return spec.bases if isinstance(spec, Class) else ()


def in_order(specs: Iterable[Spec]) -> list[Spec]:
    return sorted(specs, key=lambda spec: (str(spec.cpp), spec.name, spec.page or ""))
