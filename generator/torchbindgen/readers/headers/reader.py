"""The steps from a request to its declarations.

The user's headers are read first, up to where they name libtorch's classes. Those are read apart
from any header of the user's, so that an edit, or another project, finds them in the cache.
Bound sources come before either, since they tell which further headers are needed.
"""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from clang.cindex import Cursor

from torchbindgen.errors import UserError
from torchbindgen.model.cpp_type import CppType
from torchbindgen.model.fingerprints import digest
from torchbindgen.model.spec import Class
from torchbindgen.readers.headers.bodies.scan import Mentions
from torchbindgen.readers.headers.bodies.scanner import scan_unit
from torchbindgen.readers.headers.cache import InputChecksums, cached
from torchbindgen.readers.headers.collect.assembly import Assembly
from torchbindgen.readers.headers.collect.collector import Collector
from torchbindgen.readers.headers.collect.namespace_index import NamespaceIndex
from torchbindgen.readers.headers.collect.part import Part, read_part, with_macros
from torchbindgen.readers.headers.collect.traits import Traits
from torchbindgen.readers.headers.libclang import cursors
from torchbindgen.readers.headers.libclang.files import FileIndex
from torchbindgen.readers.headers.libclang.naming import MODULE, qualified_name, spell
from torchbindgen.readers.headers.libclang.parsing import Parser
from torchbindgen.readers.headers.libclang.precompiled import PrecompiledHeader
from torchbindgen.readers.headers.libclang.units import Clang
from torchbindgen.readers.headers.probes.requested import instantiate, look_up
from torchbindgen.readers.headers.request import Declarations, HeaderRequest, LeftOut
from torchbindgen.readers.headers.sources import SourceReader


def read(
    request: HeaderRequest, mentions: Mentions, precompiled: PrecompiledHeader, cache: Path
) -> tuple[Declarations, InputChecksums]:
    for path in request.headers:
        if not path.is_file():
            raise UserError("no such file", path)
    sources = SourceReader(request, precompiled, cache)
    headers = tuple(path for path in request.headers if path not in request.bound_sources)
    request = replace(request, headers=headers)
    parser = Parser(request, Clang(request.flags, precompiled), sources.headers)
    unit = parser.parse_headers()
    files = FileIndex(request, {path.resolve() for path in headers}.intersection(parser.headers))
    in_headers = scan_unit(unit, frozenset(parser.headers))
    index = NamespaceIndex(unit, files, request.namespaces)
    for cursor in look_up(parser, request.names):
        index.add_named(cursor)
    requested, failed = _requested(parser, request)
    collector = Collector(parser, files, index, stops_at_libtorch=True)
    functions = [each for each in requested if cursors.kind(each[2]) not in cursors.TAGS]
    requested = [each for each in requested if each not in functions]
    for _, _, cursor in requested:
        collector.add(cursor, is_requested=True)
    mentioned = (
        *mentions.instantiations,
        *Mentions.of([in_headers], parser.headers).instantiations,
    )
    for found in instantiate(parser, [*mentioned, *_default_instantiations(index)]).values():
        if not isinstance(found, str):  # a source may name one with a type of its own
            collector.add(found)
    sources.add_header_types(parser, collector)
    own = with_macros(read_part(parser, files, index, collector, functions), parser, files)
    own = sources.joined_to(own, parser)

    bare = HeaderRequest(precompiled.flags, request.frontend, request.namespaces)
    layers = {*mentions.layers, *in_headers.layers}
    in_libtorch = collector.in_libtorch | sources.in_libtorch
    whole = _libtorch_part(bare, in_libtorch, layers, precompiled, cache).joined(own)
    inputs = sources.inputs | parser.inputs

    names = {spell(cursor.type): name for name, _, cursor in reversed(requested)}
    traits = Traits(whole.records, whole.traits)
    classes = Assembly(whole.records, traits, whole.aliases, names, whole.others.values()).classes()
    declarations = Declarations(
        specs=tuple(sorted([*classes, *whole.others.values()], key=lambda spec: str(spec.cpp))),
        includes=parser.includes,
        files=tuple(sorted({path.resolve() for path in inputs})),
        left_out=(*parser.left_out, *sources.left_out, *failed),
        spellings=(
            *((cpp, spell(cursor.type)) for _, cpp, cursor in requested),
            *(_typedefs(index) if request.names or request.documented else ()),
        ),
        layers=tuple(sorted(_named_layers(classes, layers), key=str)),
    )
    return declarations, inputs


def _typedefs(index: NamespaceIndex) -> Iterator[tuple[CppType, CppType]]:
    for cursor in index.typedefs:
        yield CppType(qualified_name(cursor)), spell(cursor.underlying_typedef_type)


def _named_layers(classes: Iterable[Class], names: Collection[str]) -> Iterator[CppType]:
    for each in classes:
        is_layer = each.holder is not None and each.cpp.namespace == "torch::nn"
        if is_layer and any(cpp and cpp.short_name in names for cpp in (each.cpp, each.holder)):
            yield each.cpp


def _requested(
    parser: Parser, request: HeaderRequest
) -> tuple[list[tuple[str, CppType, Cursor]], list[LeftOut]]:
    """The instantiations with their two names, and the documented ones that fail."""
    entries = (*request.instantiate, *request.documented)
    found = instantiate(parser, list(dict.fromkeys(cpp for _, cpp in entries)))
    for name, cpp in request.instantiate:
        if isinstance(found[cpp], str):
            raise UserError(f"cannot instantiate {name} as {cpp}: {found[cpp]}")
    failed = [LeftOut(cpp, reason) for cpp, reason in found.items() if isinstance(reason, str)]
    made = [(name, cpp, found[cpp]) for name, cpp in entries if not isinstance(found[cpp], str)]
    return made, failed


def _default_instantiations(index: NamespaceIndex) -> Iterator[CppType]:
    for template in index.templates:
        first = cursors.children(template, *cursors.TEMPLATE_PARAMETERS)[0]
        if " = " in cursors.printed(first):  # then all have a default
            yield CppType(qualified_name(template), empty_brackets=True)


def _libtorch_part(
    request: HeaderRequest,
    types: Collection[CppType],
    layers: Collection[str],
    precompiled: PrecompiledHeader,
    cache: Path,
) -> Part:
    """The request's namespaces, these types, and the modules of these unqualified names."""
    if not (request.namespaces or types or layers):
        return Part()
    wanted = sorted({MODULE, *types}, key=str)

    def read() -> tuple[Part, InputChecksums]:
        clang = Clang(request.flags, precompiled)
        parser, files = Parser(request, clang), FileIndex(request, ())
        index = NamespaceIndex(clang.parse("", with_torch=True), files, request.namespaces)
        collector = Collector(parser, files, index)
        for cursor in (*instantiate(parser, wanted).values(), *_holders(index, layers)):
            if not isinstance(cursor, str):
                collector.add(cursor)
        return read_part(parser, files, index, collector), {}

    key = digest(precompiled.identity, request.namespaces, wanted, sorted(layers))
    return cached(cache / f"{key}.libtorch", precompiled.identity, read)


def _holders(index: NamespaceIndex, layers: Collection[str]) -> Iterator[Cursor]:
    """The holders of libtorch's modules that the user's code names, and so may register."""
    for module, holders in index.holders.items():
        yield from (h for h in holders if module.short_name in layers or h.spelling in layers)
