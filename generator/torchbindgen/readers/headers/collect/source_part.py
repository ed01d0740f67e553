"""Reads what one source defines with external linkage, as a translation unit of its own.

Generated code sees a source in one of two ways. It declares the functions and variables itself,
from their specs. Or it includes the source, which is needed for classes and possible only for C++.
So a type that C or CUDA defines can pass by pointer alone.

Types from the user's headers are only noted here. The bindings include those headers, so that is
where the types are read.
"""

import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path

from clang.cindex import Cursor, CursorKind, TLSKind, TranslationUnit, Type, TypeKind

from torchbindgen.model.cpp_type import CppType
from torchbindgen.model.project import Language, language_of
from torchbindgen.model.spec import Class, Parameter, Routine, Spec, Variable
from torchbindgen.readers.headers.collect.collector import Collector
from torchbindgen.readers.headers.collect.members import MemberReader
from torchbindgen.readers.headers.collect.namespace_index import NamespaceIndex
from torchbindgen.readers.headers.collect.part import Part, read_part
from torchbindgen.readers.headers.libclang import cursors
from torchbindgen.readers.headers.libclang.cursors import kind
from torchbindgen.readers.headers.libclang.files import FileIndex, FileOrigin
from torchbindgen.readers.headers.libclang.naming import declaration_of, declarations_in, spell
from torchbindgen.readers.headers.libclang.parsing import IncludeTree, Parser
from torchbindgen.readers.headers.probes.defaults import is_plain
from torchbindgen.readers.headers.request import HeaderRequest

_BINDING_MACROS = r"(PYBIND11_\w+|(STABLE_)?TORCH_LIBRARY\w*)"
_BINDING_PARAMETER = re.compile(r"pybind11::module_?|torch::Library")
_ON_THE_DEVICE = (
    CursorKind.CUDAGLOBAL_ATTR,
    CursorKind.CUDADEVICE_ATTR,
    CursorKind.CUDACONSTANT_ATTR,
    CursorKind.CUDASHARED_ATTR,
)


@dataclass(frozen=True)
class HeaderType:
    headers: tuple[Path, ...]  # what to include for it
    size: int  # as the source sees it; negative if it is incomplete there


@dataclass(frozen=True)
class SourcePart:
    part: Part = field(default_factory=Part)
    in_headers: Mapping[CppType, HeaderType] = field(default_factory=dict)
    in_libtorch: frozenset[CppType] = frozenset()
    # By symbol, the functions that it only declares, perhaps with the defaults or the comment.
    declared: Mapping[str, Routine] = field(default_factory=dict)


def read_source(
    request: HeaderRequest, source: Path, parser: Parser, unit: TranslationUnit
) -> SourcePart:
    """`source` may be a CUDA header, of which all that it declares is read."""
    files = FileIndex(request, _own_files(request, source, unit))
    index = NamespaceIndex(unit, files, ())
    members = _SourceMembers(files, index, language_of(source))
    collector = _SourceCollector(parser, files, index, members)
    functions = [cursor for found in index.redeclarations.values() for cursor in found]
    _keep_exported(index, files, source)
    for cursor in functions:
        owner = cursor.semantic_parent
        if kind(owner) in cursors.RECORDS and _is_strong(cursor) and members.is_cpp:
            collector.add(owner)
    part = read_part(parser, files, index, collector)

    def located(spec: Spec) -> Spec:
        declaration = collector.incomplete.get(spec.cpp)
        is_in_header = declaration is not None and files.origin(declaration) != FileOrigin.LISTED
        return spec if is_in_header else replace(spec, source=str(source))

    tree = IncludeTree(unit)
    declared = (members.routine(c) for c in functions if _may_add_to_a_definition(c, files))
    return SourcePart(
        Part(
            records={
                cpp: replace(record, spec=replace(record.spec, source=str(source)))
                for cpp, record in part.records.items()
            },
            traits=part.traits,
            aliases={cpp: names for cpp, names in part.aliases.items() if cpp in part.records},
            others={
                cpp: located(spec)
                for cpp, spec in part.others.items()
                if not (isinstance(spec, Class) and spec.caster)  # the bindings lack that caster
            },
        ),
        in_headers={
            cpp: HeaderType(tuple(_headers_of(cursor, files, tree, source)), cursor.type.get_size())
            for cpp, cursor in collector.in_headers.items()
        },
        in_libtorch=frozenset(collector.in_libtorch),
        declared={routine.symbol: routine for routine in declared},
    )


class _SourceMembers(MemberReader):
    """Adds what a declaration of a free function or a variable must repeat."""

    def __init__(self, files: FileIndex, index: NamespaceIndex, language: Language) -> None:
        super().__init__(files, index.redeclarations)
        self.is_cpp = language == "c++"

    def routine(self, cursor: Cursor) -> Routine:
        routine = super().routine(cursor)
        if kind(cursor) != CursorKind.FUNCTION_DECL:
            return routine
        signature = cursor.type.get_canonical()
        types = [signature.get_result(), *cursors.argument_types(signature)]
        reason = next(filter(None, map(self._why_unreachable, types)), None)
        is_included = self.is_cpp and any(map(self.own_types, types))
        if not is_included and not _has_symbol(cursor):
            reason = "inline or static, so only its own source can call it"
        versions = self._redeclarations.get(cursor.get_usr(), [cursor])
        return replace(
            routine,
            parameters=tuple(
                _with_evaluated_default(parameter, [cursors.parameters(v)[index] for v in versions])
                for index, parameter in enumerate(routine.parameters)
            ),
            noexcept=cursors.is_noexcept(cursor),
            c_linkage=not cursor.mangled_name.startswith("_Z"),
            unsupported=routine.unsupported or reason,
            symbol=cursor.mangled_name,
        )

    def variable(self, name: str, cursor: Cursor) -> Variable:
        variable = super().variable(name, cursor)
        reason = self._why_unreachable(cursor.type)
        if cursor.tls_kind != TLSKind.NONE or _is_inline_variable(cursor):
            reason = "inline or thread-local, so only its own source can use it"
        return replace(
            variable, symbol=cursor.mangled_name, unsupported=variable.unsupported or reason
        )

    def own_types(self, clang_type: Type) -> list[Cursor]:
        """The declarations in this type that the source itself defines."""
        found = (each for each in declarations_in(clang_type) if not cursors.is_incomplete(each))
        return [each for each in found if self._files.origin(each) == FileOrigin.LISTED]

    def _why_unreachable(self, clang_type: Type) -> str | None:
        own = [] if self.is_cpp else self.own_types(clang_type)
        canonical = clang_type.get_canonical()
        if not own:
            return None
        if canonical.kind == TypeKind.POINTER and kind(own[0]) in cursors.RECORDS:
            is_plain_class = cursors.template_of(own[0]) is None
            if is_plain_class and declaration_of(canonical.get_pointee()) is not None:
                return None
        return f"it uses {spell(own[0].type)}, which no C++ header defines"


class _SourceCollector(Collector):
    def __init__(
        self, parser: Parser, files: FileIndex, index: NamespaceIndex, members: _SourceMembers
    ) -> None:
        super().__init__(parser, files, index, stops_at_libtorch=True)
        self._reader = self._members = members
        self.in_headers: dict[CppType, Cursor] = {}

    def _enqueue(self, cpp: CppType, declaration: Cursor) -> None:
        if not self._members.own_types(declaration.type):
            self.in_headers[cpp] = declaration
        elif self._members.is_cpp:
            super()._enqueue(cpp, declaration)
        else:
            self.incomplete[cpp] = declaration


def _own_files(request: HeaderRequest, source: Path, unit: TranslationUnit) -> set[Path]:
    """The source, and those of its headers that the bindings cannot include a second time."""
    index = NamespaceIndex(unit, FileIndex(request, ()), ())
    functions = (cursor for found in index.redeclarations.values() for cursor in found)
    defining = {Path(cursors.file_name(cursor)) for cursor in functions if _is_strong(cursor)}
    included = (Path(inclusion.include.name) for inclusion in unit.get_includes())
    others = [path for path in included if language_of(path) != "c++"]
    return {path.resolve() for path in (source, *defining, *others)}


def _keep_exported(index: NamespaceIndex, files: FileIndex, source: Path) -> None:
    """Narrows the index to what other files could use."""

    def is_exported(cursor: Cursor) -> bool:
        if kind(cursor) == CursorKind.FUNCTION_TEMPLATE or _is_old_binding(cursor, files):
            return False
        if kind(cursor) in cursors.TAGS and language_of(source) != "c++":
            return False
        is_here = Path(cursors.file_name(cursor)).resolve() == source
        on_device = cursors.children(cursor, *_ON_THE_DEVICE)
        if on_device and not (_is_strong(cursor) and _is_also_on_the_host(cursor)):
            return False
        if source.suffix == ".cuh":
            return is_here and kind(cursor) in (CursorKind.FUNCTION_DECL, CursorKind.VAR_DECL)
        if kind(cursor) == CursorKind.FUNCTION_DECL and not is_here:
            return _is_strong(cursor)
        is_defined = _is_definition(cursor) and files.origin(cursor) == FileOrigin.LISTED
        return is_defined and cursors.has_external_linkage(cursor)

    index.types = [c for c in index.types if is_exported(c) and not cursors.is_instantiation(c)]
    index.templates = []
    index.variables = {
        name: cursor
        for name, cursor in index.variables.items()
        if kind(cursor) == CursorKind.VAR_DECL and is_exported(cursor)
    }
    for name, declarations in list(index.functions.items()):
        index.functions[name] = list(filter(is_exported, declarations))
        if not index.functions[name]:
            del index.functions[name]


def _is_definition(cursor: Cursor) -> bool:
    """C's `int count;` defines the variable too, though only at the end of the unit."""
    if kind(cursor) == CursorKind.VAR_DECL and cursor.storage_class.name != "EXTERN":
        return not cursors.is_transparent(cursor.lexical_parent) or bool(cursor.is_definition())
    return bool(cursor.is_definition())


def _has_symbol(function: Cursor) -> bool:
    definition = function.get_definition() or function
    return cursors.has_external_linkage(definition) and not cursors.is_inline_function(definition)


def _is_inline_variable(variable: Cursor) -> bool:
    """libclang neither tells nor prints that."""
    return any(token.spelling == "inline" for token in islice(variable.get_tokens(), 3))


def _is_strong(function: Cursor) -> bool:
    """Whether this is the one definition that a program may have."""
    scopes = cursors.enclosing(function)
    is_template = any("TEMPLATE" in kind(scope).name for scope in scopes)
    return bool(function.is_definition()) and not is_template and _has_symbol(function)


def _is_also_on_the_host(function: Cursor) -> bool:
    return bool(cursors.children(function, CursorKind.CUDAHOST_ATTR))


def _is_old_binding(cursor: Cursor, files: FileIndex) -> bool:
    """Whether it is a binding block, a function that takes its module or library, or `main`."""
    if files.is_made_by(cursor, _BINDING_MACROS):
        return True
    if kind(cursor) != CursorKind.FUNCTION_DECL:
        return False
    types = (spell(each.type).decayed.name for each in cursors.parameters(cursor))
    is_entry = cursor.mangled_name == "main" or cursor.spelling.startswith("PyInit_")
    return is_entry or any(map(_BINDING_PARAMETER.fullmatch, types))


def _may_add_to_a_definition(cursor: Cursor, files: FileIndex) -> bool:
    if kind(cursor) != CursorKind.FUNCTION_DECL or cursor.get_definition() is not None:
        return False
    parts = (part for each in cursors.parameters(cursor) for part in cursors.children(each))
    return files.origin(cursor) == FileOrigin.LISTED or any(kind(p).is_expression() for p in parts)


def _with_evaluated_default(parameter: Parameter, versions: list[Cursor]) -> Parameter:
    """A default may name a constant that only the source can see."""
    if not parameter.default or is_plain(parameter.default):
        return parameter
    if declaration_of(versions[0].type) is not None:  # an enum's value has a name
        return parameter
    values = (cursors.evaluated(version) for version in versions)
    value = next((each for each in values if each is not None), None)
    if value is None or not math.isfinite(value):
        return parameter
    if parameter.type.decayed.name == "bool":
        return replace(parameter, default="true" if value else "false")
    return replace(parameter, default=repr(value))


def _headers_of(
    declaration: Cursor, files: FileIndex, tree: IncludeTree, source: Path
) -> Iterator[Path]:
    """What the source itself includes is most likely to stand alone, unless that is CUDA."""
    for part in declarations_in(declaration.type):
        if files.origin(part) == FileOrigin.INCLUDED:
            chain = tree.chain(cursors.file_name(part))
            headers = [path for path in chain if not files.is_listed(path)]
            yield chain[0] if language_of(source) == "cuda" else headers[-1]
