"""Reads one part of a request, the user's or libtorch's, into plain data."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TypeVar

from clang.cindex import Cursor, CursorKind

from torchbindgen.model.cpp_type import UNKNOWN, CppType
from torchbindgen.model.spec import (
    OPERATORS,
    Class,
    Field,
    Function,
    Parameter,
    Routine,
    Spec,
    Variable,
)
from torchbindgen.readers.headers.collect.assembly import TypeAliasName, types_in
from torchbindgen.readers.headers.collect.collector import ClassRecord, Collector
from torchbindgen.readers.headers.collect.members import SOURCES
from torchbindgen.readers.headers.collect.namespace_index import NamespaceIndex
from torchbindgen.readers.headers.collect.traits import probe_traits
from torchbindgen.readers.headers.libclang import cursors
from torchbindgen.readers.headers.libclang.files import USER, FileIndex
from torchbindgen.readers.headers.libclang.naming import identifier_for, qualified_name, spell
from torchbindgen.readers.headers.libclang.parsing import Parser
from torchbindgen.readers.headers.probes import protocols
from torchbindgen.readers.headers.probes.casters import probe_casters
from torchbindgen.readers.headers.probes.defaults import OPAQUE, failing_defaults
from torchbindgen.readers.headers.probes.failing_bodies import failing_bodies
from torchbindgen.readers.headers.probes.macros import constant_macros

_Valued = TypeVar("_Valued", Parameter, Field)
_Spec = TypeVar("_Spec", bound=Spec)
_LIBRARIES = ("std::", "torch::", "at::", "c10::")


@dataclass(frozen=True)
class Part:
    records: Mapping[CppType, ClassRecord] = field(default_factory=dict)
    traits: Mapping[CppType, set[str]] = field(default_factory=dict)
    aliases: Mapping[CppType, list[TypeAliasName]] = field(default_factory=dict)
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


def read_part(
    parser: Parser,
    files: FileIndex,
    index: NamespaceIndex,
    collector: Collector,
    instantiated: Sequence[tuple[str, CppType, Cursor]] = (),
) -> Part:
    """Reads what the index lists and the collector has been given, and all that those name.

    `instantiated` has functions that templates have made, each with its two names.
    """
    for cursor in index.types:
        collector.add(cursor, is_requested=True)
    variables = [collector.variable(name, cursor) for name, cursor in index.variables.items()]
    functions = [
        _function(name, cpp, [cursor], collector, files) for name, cpp, cursor in instantiated
    ]
    functions += _functions(index, collector, files, operators=False)
    collector.complete()
    # The classes have added their friends by now.
    _add_instantiated_operators(parser, files, index, collector)
    functions += _functions(index, collector, files, operators=True)
    elements = protocols.element_types(parser, _users_classes(collector))
    for element in elements.values():
        collector.add_all_in(element)
    collector.complete()

    records = collector.records
    instances = (r.spec for r in records.values() if r.is_instantiation and r.origin in USER)
    bodies = failing_bodies(parser, instances)
    classes = [_without_failing_bodies(record.spec, bodies) for record in records.values()]
    defaults = failing_defaults(parser, _defaults([*classes, *functions]))

    def checked(cpp: CppType, default: str) -> str:
        return OPAQUE if (cpp, default) in defaults else default

    casters = probe_casters(parser, _may_have_casters(collector))
    flags = _flags(parser, index, collector)
    classes = [
        replace(
            spec,
            element=spell(elements[spec.cpp]).decayed if spec.cpp in elements else None,
            caster=casters.get(spec.cpp),
        )
        for spec in classes
    ]
    others: list[Spec] = [replace(enum, flags=enum.cpp in flags) for enum in collector.enums]
    others += (*variables, *_unused_templates(index, collector, files))
    others += _incomplete_classes(index, collector, files, functions)
    others += (
        Class(name=identifier_for(cpp), cpp=cpp, caster=name, sources=SOURCES)
        for cpp, name in casters.items()
        if cpp not in records
    )
    others += (_map_defaults(function, checked) for function in functions)
    return Part(
        records={c.cpp: replace(records[c.cpp], spec=_map_defaults(c, checked)) for c in classes},
        traits=probe_traits(parser, classes),
        aliases={
            cpp: [TypeAliasName(qualified_name(alias), files.doc(alias)) for alias in found]
            for cpp, found in index.aliases.items()
        },
        others={spec.cpp: spec for spec in others},
    )


def with_macros(part: Part, parser: Parser, files: FileIndex) -> Part:
    """A declaration keeps its name against a macro such as `#define kRed kRed`."""
    macros = {each.cpp: each for each in _macros(parser, files) if each.cpp not in part.records}
    return replace(part, others={**macros, **part.others})


def _functions(
    index: NamespaceIndex, collector: Collector, files: FileIndex, operators: bool
) -> Iterator[Function]:
    for name, declarations in index.functions.items():
        cpp = CppType(name)
        if (cpp.short_name == OPERATORS) == operators:
            function = _function(cpp.short_name, cpp, declarations, collector, files)
            if function.overloads:
                yield function


def _function(
    name: str, cpp: CppType, declarations: Sequence[Cursor], collector: Collector, files: FileIndex
) -> Function:
    overloads = collector.routines(declarations)
    return Function(
        name=name,
        cpp=cpp,
        overloads=overloads,
        header=files.header(declarations[0]),
        sources=SOURCES,
        doc=next((overload.doc for overload in overloads if overload.doc), ""),
    )


def _users_classes(collector: Collector) -> list[Class]:
    return [r.spec for r in collector.records.values() if r.origin in USER and r.is_visible]


def _free_operators(index: NamespaceIndex) -> list[Cursor]:
    found = (c for name, c in index.functions.items() if CppType(name).short_name == OPERATORS)
    return [cursor for declarations in found for cursor in declarations]


def _add_instantiated_operators(
    parser: Parser, files: FileIndex, index: NamespaceIndex, collector: Collector
) -> None:
    templates = (c for c in _free_operators(index) if c.kind == CursorKind.FUNCTION_TEMPLATE)
    names = {*collector.template_operators, *(cursor.spelling for cursor in templates)}
    classes = [spec.cpp for spec in _users_classes(collector)]
    for cursor in protocols.instantiated_operators(parser, classes, names):
        if files.origin(cursors.as_written(cursor)) in USER:
            index.add_operator(cursor)


def _flags(parser: Parser, index: NamespaceIndex, collector: Collector) -> set[CppType]:
    declared = (cursor for found in index.redeclarations.values() for cursor in found)
    candidates = (*_free_operators(index), *(declared if parser.headers else ()))
    if all(cursor.spelling != "operator|" for cursor in candidates):
        return set()
    return protocols.flag_enums(parser, [enum.cpp for enum in collector.enums])


def _may_have_casters(collector: Collector) -> list[CppType]:
    """The runtime converts libtorch's types and the standard library's, or knows their casters."""
    named = {*collector.named, *collector.records, *(enum.cpp for enum in collector.enums)}
    return sorted((c for c in named - {UNKNOWN} if not str(c).startswith(_LIBRARIES)), key=str)


def _unused_templates(
    index: NamespaceIndex, collector: Collector, files: FileIndex
) -> Iterator[Class]:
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


def _incomplete_classes(
    index: NamespaceIndex, collector: Collector, files: FileIndex, functions: Iterable[Function]
) -> Iterator[Class]:
    """The incomplete classes that callers meet, as against a class's hidden implementation."""
    members: list[Routine | Field] = [each for f in functions for each in f.overloads]
    for spec in _users_classes(collector):
        members += (*spec.constructors, *spec.methods, *spec.fields)
    met = set(types_in(members))
    for cpp, cursor in collector.incomplete.items():
        if cpp in met and not str(cpp).startswith(_LIBRARIES):
            aliases = index.aliases.get(cpp, [])
            names = dict.fromkeys(map(qualified_name, aliases))
            yield Class(
                name=cpp.short_name,
                cpp=cpp,
                aliases=tuple(name for name in names if name != str(cpp)),
                incomplete=True,
                copyable=False,
                movable=False,
                header=files.header(cursor),
                sources=SOURCES,
                doc=next(filter(None, map(files.doc, (cursor, *aliases))), ""),
            )


def _macros(parser: Parser, files: FileIndex) -> Iterator[Variable]:
    listed = list(filter(files.is_listed, parser.headers))
    for macro, cpp in constant_macros(parser, listed).items():
        yield Variable(
            name=macro.name,
            cpp=CppType(macro.name),
            type=cpp,
            macro=True,
            header=files.header_at(macro.header),
            sources=SOURCES,
            doc=files.doc_at(macro.header, macro.line),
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
