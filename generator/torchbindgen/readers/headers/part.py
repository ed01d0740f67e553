"""Reads one part of a request, the user's or libtorch's, into plain data."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TypeVar

from torchbindgen.model.cpp_type import CppType
from torchbindgen.model.spec import Class, Field, Function, Parameter, Routine, Spec
from torchbindgen.readers.headers.assembly import Alias
from torchbindgen.readers.headers.bodies import failing_bodies
from torchbindgen.readers.headers.collector import ClassRecord, Collector
from torchbindgen.readers.headers.defaults import OPAQUE, failing_defaults
from torchbindgen.readers.headers.files import USER, Files
from torchbindgen.readers.headers.members import SOURCES
from torchbindgen.readers.headers.namespace_index import NamespaceIndex
from torchbindgen.readers.headers.naming import qualified_name
from torchbindgen.readers.headers.parsing import Parser
from torchbindgen.readers.headers.traits import probe_traits

_Valued = TypeVar("_Valued", Parameter, Field)
_Spec = TypeVar("_Spec", bound=Spec)


@dataclass(frozen=True)
class Part:
    records: Mapping[CppType, ClassRecord] = field(default_factory=dict)
    traits: Mapping[CppType, set[str]] = field(default_factory=dict)
    aliases: Mapping[CppType, list[Alias]] = field(default_factory=dict)
    others: Mapping[CppType, Spec] = field(default_factory=dict)  # all that is no class

    def joined(self, later: "Part") -> "Part":
        """Both parts may have a class, or add aliases to it, or overloads to a function."""
        others = {**later.others, **self.others}
        for cpp, more in later.others.items():
            if isinstance(first := others[cpp], Function) and isinstance(more, Function):
                overloads = dict.fromkeys((*first.overloads, *more.overloads))
                others[cpp] = replace(first, overloads=tuple(overloads))
        return Part(
            {**later.records, **self.records},
            {**later.traits, **self.traits},
            {
                cpp: [*self.aliases.get(cpp, ()), *later.aliases.get(cpp, ())]
                for cpp in (*self.aliases, *later.aliases)
            },
            others,
        )


def read_part(parser: Parser, files: Files, index: NamespaceIndex, collector: Collector) -> Part:
    """Reads what the index lists and the collector has been given, and all that those name."""
    for cursor in index.types:
        collector.add(cursor, is_requested=True)
    functions = list(_functions(index, collector, files))
    collector.complete()

    records = collector.records
    instances = (r.spec for r in records.values() if r.is_instantiation and r.origin in USER)
    bodies = failing_bodies(parser, instances)
    classes = [_without_failing_bodies(record.spec, bodies) for record in records.values()]
    defaults = failing_defaults(parser, _defaults([*classes, *functions]))

    def checked(cpp: CppType, default: str) -> str:
        return OPAQUE if (cpp, default) in defaults else default

    others: list[Spec] = [*collector.enums, *_unused_templates(index, collector, files)]
    others += (_map_defaults(function, checked) for function in functions)
    return Part(
        records={c.cpp: replace(records[c.cpp], spec=_map_defaults(c, checked)) for c in classes},
        traits=probe_traits(parser, classes),
        aliases={
            cpp: [Alias(qualified_name(alias), files.doc(alias)) for alias in found]
            for cpp, found in index.aliases.items()
        },
        others={spec.cpp: spec for spec in others},
    )


def _functions(index: NamespaceIndex, collector: Collector, files: Files) -> Iterator[Function]:
    for name, declarations in index.functions.items():
        if overloads := collector.routines(declarations):
            yield Function(
                name=declarations[0].spelling,
                cpp=CppType(name),
                overloads=overloads,
                header=files.header(declarations[0]),
                sources=SOURCES,
                doc=next((overload.doc for overload in overloads if overload.doc), ""),
            )


def _unused_templates(index: NamespaceIndex, collector: Collector, files: Files) -> Iterator[Class]:
    used = {cpp.name for cpp in collector.records}
    for template in index.templates:
        name = qualified_name(template)
        if name not in used:
            yield Class(
                name=template.spelling,
                cpp=CppType(name),
                unsupported="template",
                header=files.header(template),
                sources=SOURCES,
                doc=files.doc(template),
            )


def _without_failing_bodies(spec: Class, failing: Mapping[tuple[CppType, Routine], str]) -> Class:
    def checked(routines: tuple[Routine, ...]) -> tuple[Routine, ...]:
        return tuple(
            replace(each, unsupported=f"does not compile: {failing[spec.cpp, each]}")
            if failing and (spec.cpp, each) in failing
            else each
            for each in routines
        )

    return replace(spec, constructors=checked(spec.constructors), methods=checked(spec.methods))


def _defaults(specs: Iterable[Spec]) -> Sequence[tuple[CppType, str]]:
    found: list[tuple[CppType, str]] = []

    def collect(cpp: CppType, default: str) -> str:
        found.append((cpp, default))
        return default

    for spec in specs:
        _map_defaults(spec, collect)
    return found


def _map_defaults(spec: _Spec, change: Callable[[CppType, str], str]) -> _Spec:
    def values(found: tuple[_Valued, ...]) -> tuple[_Valued, ...]:
        return tuple(
            replace(one, default=change(one.type, one.default)) if one.default else one
            for one in found
        )

    def routines(found: tuple[Routine, ...]) -> tuple[Routine, ...]:
        return tuple(replace(one, parameters=values(one.parameters)) for one in found)

    if isinstance(spec, Function):
        return replace(spec, overloads=routines(spec.overloads))
    if isinstance(spec, Class):
        return replace(
            spec,
            constructors=routines(spec.constructors),
            methods=routines(spec.methods),
            fields=values(spec.fields),
        )
    return spec
