"""The steps from a request to its declarations."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import TypeVar

from clang.cindex import Cursor

from torchbindgen.errors import UserError
from torchbindgen.model.cpp_type import CppType
from torchbindgen.model.spec import Class, Field, Function, Option, Parameter, Routine, Spec
from torchbindgen.readers.headers.assembly import Alias, Assembly
from torchbindgen.readers.headers.bodies import failing_bodies
from torchbindgen.readers.headers.cache import Inputs
from torchbindgen.readers.headers.closure import Closure
from torchbindgen.readers.headers.defaults import OPAQUE, failing_defaults
from torchbindgen.readers.headers.files import USER, Files, Origin
from torchbindgen.readers.headers.members import SOURCES
from torchbindgen.readers.headers.namespace_index import NamespaceIndex
from torchbindgen.readers.headers.naming import qualified_name, spell
from torchbindgen.readers.headers.parsing import Parser
from torchbindgen.readers.headers.precompiled import PrecompiledHeader
from torchbindgen.readers.headers.request import Declarations, HeaderRequest, LeftOut
from torchbindgen.readers.headers.requested import instantiate, look_up
from torchbindgen.readers.headers.scan import Mentions
from torchbindgen.readers.headers.scanner import scan_unit
from torchbindgen.readers.headers.traits import Traits
from torchbindgen.readers.headers.units import Clang

_Valued = TypeVar("_Valued", Parameter, Field, Option)


def read(
    request: HeaderRequest, mentions: Mentions, precompiled: PrecompiledHeader
) -> tuple[Declarations, Inputs]:
    for path in request.headers:
        if not path.is_file():
            raise UserError("no such file", path)
    parser = Parser(request, Clang(request.flags, precompiled))
    unit = parser.parse_headers()
    files = Files(request, parser.headers)
    in_headers = scan_unit(unit)
    index = NamespaceIndex(unit, files, request.namespaces)
    requested, left_out = _requested(parser, request)

    closure = Closure(parser, files, index)
    for cursor in look_up(parser, request.names):
        index.add_named(cursor)
    for cursor in (*index.types, *(cursor for _, cursor in requested)):
        closure.want(cursor, is_requested=True)
    for cursor in _mentioned_modules(index, files, {*mentions.layers, *in_headers.layers}):
        closure.want(cursor)
    functions = list(_functions(index, closure, files))
    closure.complete()

    aliases = {
        cpp: [Alias(qualified_name(alias), files.doc(alias)) for alias in found]
        for cpp, found in index.aliases.items()
    }
    names = {spell(cursor.type): name for name, cursor in reversed(requested)}
    classes = Assembly(closure.records, Traits(parser, closure.records), aliases, names).classes()
    classes = _with_checked_bodies(parser, classes, closure)
    specs: list[Spec] = [*classes, *closure.enums, *functions]
    specs += _unused_templates(index, closure, files)
    specs = sorted(_with_checked_defaults(parser, specs), key=lambda spec: str(spec.cpp))
    read_files = tuple(sorted({path.resolve() for path in parser.inputs}))
    return Declarations(tuple(specs), parser.includes, read_files, left_out), parser.inputs


def _requested(
    parser: Parser, request: HeaderRequest
) -> tuple[list[tuple[str, Cursor]], tuple[LeftOut, ...]]:
    """The instantiations with their names, and all that is left out."""
    entries = (*request.instantiate, *request.documented)
    found = instantiate(parser, list(dict.fromkeys(cpp for _, cpp in entries)))
    for name, cpp in request.instantiate:
        if isinstance(found[cpp], str):
            raise UserError(f"cannot instantiate {name} as {cpp}: {found[cpp]}")
    failed = (LeftOut(cpp, reason) for cpp, reason in found.items() if isinstance(reason, str))
    classes = [(name, found[cpp]) for name, cpp in entries if not isinstance(found[cpp], str)]
    return classes, (*parser.left_out, *failed)


def _with_checked_bodies(parser: Parser, classes: list[Class], closure: Closure) -> list[Class]:
    records = closure.records
    instances = (c for c in classes if records[c.cpp].is_instantiation)
    failing = failing_bodies(parser, (c for c in instances if records[c.cpp].origin in USER))

    def checked(spec: Class, routines: tuple[Routine, ...]) -> tuple[Routine, ...]:
        return tuple(
            replace(each, unsupported=f"does not compile: {failing[spec.cpp, each]}")
            if failing and (spec.cpp, each) in failing
            else each
            for each in routines
        )

    return [
        replace(c, constructors=checked(c, c.constructors), methods=checked(c, c.methods))
        for c in classes
    ]


def _mentioned_modules(index: NamespaceIndex, files: Files, words: set[str]) -> Iterator[Cursor]:
    """libtorch's modules that the user's code names, and so may register as children."""
    for module, holders in index.holders.items():
        for holder in holders:
            if files.origin(holder) == Origin.FRONTEND and words & {
                module.short_name,
                holder.spelling,
            }:
                yield holder


def _functions(index: NamespaceIndex, closure: Closure, files: Files) -> Iterator[Function]:
    for name, declarations in index.functions.items():
        if overloads := closure.routines(declarations):
            yield Function(
                name=declarations[0].spelling,
                cpp=CppType(name),
                overloads=overloads,
                header=files.header(declarations[0]),
                sources=SOURCES,
                doc=next((overload.doc for overload in overloads if overload.doc), ""),
            )


def _unused_templates(index: NamespaceIndex, closure: Closure, files: Files) -> Iterator[Class]:
    used = {cpp.name for cpp in closure.records}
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


def _with_checked_defaults(parser: Parser, specs: Sequence[Spec]) -> list[Spec]:
    defaults: list[tuple[CppType, str]] = []

    def collect(cpp: CppType, default: str) -> str:
        defaults.append((cpp, default))
        return default

    for spec in specs:
        _map_defaults(spec, collect)
    failing = failing_defaults(parser, defaults)
    return [
        _map_defaults(spec, lambda cpp, default: OPAQUE if (cpp, default) in failing else default)
        for spec in specs
    ]


def _map_defaults(spec: Spec, change: Callable[[CppType, str], str]) -> Spec:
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
            options=values(spec.options),
        )
    return spec
