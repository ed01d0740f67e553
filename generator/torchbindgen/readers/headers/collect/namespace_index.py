"""One pass over the namespaces, to list what they declare."""

from collections import defaultdict
from collections.abc import Iterable

from clang.cindex import Cursor, CursorKind, TranslationUnit

from torchbindgen.model.cpp_type import CppType
from torchbindgen.model.identifiers import is_identifier
from torchbindgen.model.spec import OPERATORS
from torchbindgen.readers.headers.libclang import cursors
from torchbindgen.readers.headers.libclang.cursors import kind
from torchbindgen.readers.headers.libclang.files import USER, FileIndex, FileOrigin
from torchbindgen.readers.headers.libclang.naming import (
    MODULE,
    MODULE_HOLDER,
    declaration_of,
    qualified_name,
    spell,
)
from torchbindgen.readers.headers.probes import casters

_FUNCTIONS = cursors.METHODS | {CursorKind.FUNCTION_DECL, CursorKind.CONSTRUCTOR}
# Libraries that users extend, and of which a project may have a copy among its own folders.
_OFTEN_COPIED = (f"{casters.NAMESPACE}::", "fmt::formatter")


class NamespaceIndex:
    """The declarations at namespace scope in a unit, less the system's, in their order."""

    def __init__(self, unit: TranslationUnit, files: FileIndex, namespaces: Iterable[str]) -> None:
        self._files = files
        self._namespaces = tuple(f"{name.strip(':')}::" for name in namespaces)
        self._roots = {name.partition("::")[0] for name in (MODULE.name, *self._namespaces)}
        self.types: list[Cursor] = []  # the classes and enums asked for
        self.templates: list[Cursor] = []  # the user's class templates
        self.functions: dict[str, list[Cursor]] = defaultdict(list)  # asked for, by name
        self.variables: dict[str, Cursor] = {}  # the user's, with the values of anonymous enums
        self.aliases: dict[CppType, list[Cursor]] = defaultdict(list)
        self.typedefs: list[Cursor] = []  # the user's aliases, of any type
        self.holders: dict[CppType, list[Cursor]] = defaultdict(list)  # by the module they hold
        self.redeclarations: dict[str, list[Cursor]] = defaultdict(list)  # of functions, by USR
        self._scan(unit.cursor, "")

    def add_named(self, cursor: Cursor) -> None:
        """Adds a declaration that was asked for by name, wherever it stands."""
        origin = self._files.origin(cursor)
        if origin in USER or not self.is_asked_for(qualified_name(cursor)):
            self._add(cursor.get_definition() or cursor, origin, wanted=True)
            if kind(cursor) in cursors.ALIASES:
                self.types += filter(None, [declaration_of(cursor.underlying_typedef_type)])

    def add_operator(self, cursor: Cursor) -> None:
        scopes = (s for s in cursors.enclosing(cursor) if kind(s) == CursorKind.NAMESPACE)
        namespace = next(map(qualified_name, scopes), "")
        known = self.functions[f"{namespace}::{OPERATORS}".removeprefix("::")]
        if all(other.get_usr() != cursor.get_usr() for other in known):  # a probe finds it again
            known.append(cursor)

    def is_asked_for(self, qualified: str) -> bool:
        return qualified.startswith(self._namespaces)

    def _scan(self, scope: Cursor, prefix: str) -> None:
        asked = self.is_asked_for(prefix)
        for cursor in cursors.children(scope):
            if not prefix and self._is_foreign(cursor):
                continue
            origin = self._files.origin(cursor)
            if origin == FileOrigin.LISTED and cursors.is_variable_template(cursor):
                self.variables[f"{prefix}{cursor.spelling}"] = cursor
            elif kind(cursor) in cursors.NAMESPACES:
                inner = prefix if cursors.is_transparent(cursor) else f"{prefix}{cursor.spelling}::"
                on_the_way = any(name.startswith(inner) for name in self._namespaces) and inner
                if origin != FileOrigin.SYSTEM or on_the_way or self.is_asked_for(inner):
                    self._scan(cursor, inner)
            elif asked or origin != FileOrigin.SYSTEM:
                self._add(cursor, origin, wanted=asked or origin == FileOrigin.LISTED)

    def _is_foreign(self, cursor: Cursor) -> bool:
        """A quick test that dismisses most of the thousands of top-level declarations."""
        if not cursors.is_in_system_header(cursor):
            return False
        return kind(cursor) != CursorKind.NAMESPACE or cursor.spelling not in self._roots

    def _extends_a_library(self, record: Cursor) -> bool:
        """Whether the class is there for a library to call, as `std::hash<Cell>` is."""
        template = cursors.template_of(record)
        if template is not None and self._files.origin(template.canonical) == FileOrigin.SYSTEM:
            return True
        return qualified_name(record).startswith(_OFTEN_COPIED)

    def _add(self, cursor: Cursor, origin: FileOrigin, wanted: bool) -> None:
        form = kind(cursor)
        is_users = wanted and origin in USER
        if form == CursorKind.ENUM_DECL and cursor.is_anonymous():
            values = cursors.children(cursor, CursorKind.ENUM_CONSTANT_DECL) if is_users else ()
            self.variables |= {qualified_name(value): value for value in values}
        elif form == CursorKind.VAR_DECL:
            if is_users and _is_at_namespace_scope(cursor):
                self.variables[qualified_name(cursor)] = cursor
        elif form in cursors.TAGS and cursor.is_definition():
            if wanted and not (is_users and self._extends_a_library(cursor)):
                self.types.append(cursor)
            for base in cursors.children(cursor, CursorKind.CXX_BASE_SPECIFIER):
                if spell(base.type).name == MODULE_HOLDER:
                    self.holders[spell(base.type).args[0]].append(cursor)
        elif form in cursors.ALIASES:
            if origin in USER:
                self.typedefs.append(cursor)
            target = declaration_of(cursor.underlying_typedef_type)
            if target is not None:
                self.aliases[spell(cursor.underlying_typedef_type)].append(cursor)
                # `using Shape = std::vector<int64_t>` asks for no class.
                home = self._files.origin(cursors.template_of(target) or target)
                if wanted and (
                    home != FileOrigin.SYSTEM or self.is_asked_for(qualified_name(target))
                ):
                    self.types.append(target)
        elif form == CursorKind.CLASS_TEMPLATE:
            if origin == FileOrigin.LISTED and cursor.is_definition():
                self.templates.append(cursor)
        elif form in _FUNCTIONS:
            self.redeclarations[cursor.get_usr()].append(cursor)
            if wanted and _is_named_free_function(cursor):
                self.functions[qualified_name(cursor)].append(cursor)
            elif is_users and cursors.is_operator(cursor) and _is_at_namespace_scope(cursor):
                self.add_operator(cursor)


def _is_at_namespace_scope(cursor: Cursor) -> bool:
    """Whether it belongs to a namespace. `void Net::reset() {}` only stands in one."""
    return kind(cursor.semantic_parent) in (*cursors.NAMESPACES, CursorKind.TRANSLATION_UNIT)


def _is_named_free_function(cursor: Cursor) -> bool:
    if not _is_at_namespace_scope(cursor):
        return False
    is_specialization = (
        kind(cursor) == CursorKind.FUNCTION_DECL and cursors.template_of(cursor) is not None
    )
    return is_identifier(cursor.spelling) and not is_specialization
