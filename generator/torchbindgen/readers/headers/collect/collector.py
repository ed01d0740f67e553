"""Reads classes and enums, and after them all that their bases and members name."""

from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from clang.cindex import AvailabilityKind, Cursor, CursorKind, Type

from torchbindgen.model.cpp_type import UNKNOWN, CppType
from torchbindgen.model.identifiers import is_identifier
from torchbindgen.model.spec import Class, Enum, Enumerator, Field, Routine, Variable
from torchbindgen.readers.headers.collect.members import SOURCES, MemberReader
from torchbindgen.readers.headers.collect.namespace_index import NamespaceIndex
from torchbindgen.readers.headers.libclang import cursors
from torchbindgen.readers.headers.libclang.cursors import kind
from torchbindgen.readers.headers.libclang.files import USER, FileIndex, FileOrigin
from torchbindgen.readers.headers.libclang.naming import (
    CLONEABLE,
    MODULE,
    MODULE_HOLDER,
    declarations_in,
    spell,
)
from torchbindgen.readers.headers.libclang.parsing import Parser
from torchbindgen.readers.headers.probes.instances import Members, probed_members, written_members

# Ends the chain that a member of `Grid<N>` starts by returning `Grid<N + 1>`.
MAX_PROBE_ROUNDS = 16


@dataclass(frozen=True, kw_only=True)
class ClassRecord:
    """A class as it was read: its own members, and what `assembly` needs to finish it."""

    spec: Class
    origin: FileOrigin
    bases: tuple[tuple[CppType, bool], ...]  # the direct ones, and whether each is public
    is_instantiation: bool
    is_visible: bool  # other code can name it
    torch_args: frozenset[str]  # the fields that TORCH_ARG declared
    # Whether the compiler, rather than the author, writes the constructor.
    generates_default: bool
    generates_copy: bool


class Collector:
    def __init__(
        self,
        parser: Parser,
        files: FileIndex,
        index: NamespaceIndex,
        stops_at_libtorch: bool = False,
    ) -> None:
        self._stops_at_libtorch = stops_at_libtorch
        self._parser = parser
        self._files = files
        self._index = index
        self._reader = MemberReader(files, index.redeclarations)
        self._seen: set[CppType] = set()
        self._searched: set[CppType] = set()
        self._queue: deque[Cursor] = deque()
        self.records: dict[CppType, ClassRecord] = {}
        self.enums: list[Enum] = []
        self.incomplete: dict[CppType, Cursor] = {}  # the classes that are only declared
        self.named: set[CppType] = set()  # each class and enum that a declaration names
        self.template_operators: set[str] = set()  # the friends of the user's class templates
        self.in_libtorch: set[CppType] = set()  # where it stopped

    def add(self, declaration: Cursor, is_requested: bool = False) -> None:
        """Has the class or enum read, if it is requested, the user's or the frontend's."""
        cpp = spell(declaration.type)
        if cpp == UNKNOWN or cpp in self._seen:
            return
        origin = self._files.origin(cursors.template_of(declaration) or declaration)
        if origin == FileOrigin.SYSTEM and not (is_requested or self._index.is_asked_for(str(cpp))):
            return
        self._seen.add(cpp)
        if cpp.name in (CLONEABLE, MODULE_HOLDER):
            self.in_libtorch.add(MODULE)  # Cloneable is not read, so nothing else leads to its base
            self.add_all_in(declaration.type)
        elif (
            self._stops_at_libtorch
            and origin == FileOrigin.FRONTEND
            and self._is_precompiled(declaration)
        ):
            self.in_libtorch.add(cpp)
        else:
            self._enqueue(cpp, declaration)

    def _enqueue(self, cpp: CppType, declaration: Cursor) -> None:
        self._queue.append(declaration.get_definition() or declaration)
        for holder in self._index.holders.get(cpp, ()):
            self.add(holder)

    def routines(self, candidates: Iterable[Cursor]) -> tuple[Routine, ...]:
        """Reads those that are not deleted, nor hidden by one before them."""
        found: dict[object, Routine | None] = {}
        for cursor in candidates:
            signature = cursor.type.get_canonical()
            name = "" if cursors.is_constructor(cursor) else cursor.spelling
            key: object = cursor.get_usr()
            if kind(cursor) != CursorKind.FUNCTION_TEMPLATE:
                types = tuple(each.data[0] for each in cursors.argument_types(signature))
                key = name, types, cursor.is_const_method(), signature.get_ref_qualifier().value
            if key not in found:
                routine = found[key] = None if _is_deleted(cursor) else self._reader.routine(cursor)
                if routine and not routine.unsupported:
                    for part in (signature.get_result(), *cursors.argument_types(signature)):
                        self.add_all_in(part)
        return tuple(filter(None, found.values()))

    def variable(self, name: str, cursor: Cursor) -> Variable:
        variable = self._reader.variable(name, cursor)
        if not variable.unsupported:
            self.add_all_in(cursor.type)
        return variable

    def complete(self) -> None:
        """Reads until nothing more is wanted. Instantiations wait, to share a probe."""
        waiting = self._read_written()
        for _ in range(MAX_PROBE_ROUNDS):
            if not waiting:
                break
            for answer in probed_members(self._parser, waiting):
                if isinstance(answer, Members):
                    self._read_class(answer)
                else:
                    self._queue.append(answer)
            waiting = self._read_written()

    def _read_written(self) -> list[Cursor]:
        waiting = []
        while self._queue:
            cursor = self._queue.popleft()
            if cursors.is_instantiation(cursor):
                waiting.append(cursor)
            elif kind(cursor) == CursorKind.ENUM_DECL:
                self._read_enum(cursor)
            elif cursor.is_definition():
                self._read_class(written_members(cursor))
        return waiting

    def add_all_in(self, clang_type: Type) -> None:
        cpp = spell(clang_type)
        if cpp != UNKNOWN and cpp not in self._searched:
            self._searched.add(cpp)
            for declaration in declarations_in(clang_type):
                self.named.add(spell(declaration.type))
                if cursors.is_incomplete(declaration) and self._is_visible(declaration):
                    self.incomplete[spell(declaration.type)] = declaration
                self.add(declaration)

    def _is_precompiled(self, declaration: Cursor) -> bool:
        """Whether <torch/torch.h> alone declares it, and all of its template arguments."""
        parts = declarations_in(declaration.type)
        return not any(
            self._parser.inputs.get(Path(cursors.file_name(p)).absolute()) for p in parts
        )

    def _is_visible(self, cursor: Cursor) -> bool:
        listed = self._files.origin(cursors.as_written(cursor)) == FileOrigin.LISTED
        return all(
            bool(listed or scope.spelling)
            if kind(scope) == CursorKind.NAMESPACE
            else cursors.access(cursors.as_written(scope)) == "public"
            and kind(scope) not in (*cursors.METHODS, CursorKind.FUNCTION_DECL)
            for scope in cursors.enclosing(cursor)
        )

    def _read_enum(self, cursor: Cursor) -> None:
        if not self._is_visible(cursor):
            return
        cpp = spell(cursor.type)
        constants = cursors.children(cursor, CursorKind.ENUM_CONSTANT_DECL)
        self.enums.append(
            Enum(
                name=cpp.short_name,
                cpp=cpp,
                values=tuple(
                    Enumerator(name=c.spelling, value=cursors.enumerator_value(c))
                    for c in constants
                ),
                unscoped=self._files.origin(cursor) in USER and not cursor.is_scoped_enum(),
                header=self._files.header(cursor),
                sources=SOURCES,
                doc=self._files.doc(cursor),
            )
        )

    def _read_class(self, members: Members) -> None:
        owner = members.owner
        written = cursors.as_written(owner)
        cpp = spell(owner.type)
        for base, _ in members.bases:
            self.add(base)
        for nested in members.nested:
            self.add(nested)
        is_users = self._files.origin(written) in USER
        routines = self.routines(r for r in members.routines if not _is_special(r, owner))
        if is_users:
            self._add_friend_operators(written, is_template=written != owner)
            routines += tuple(
                replace(routine, access=cursors.access(cursor))
                for cursor in members.for_subclasses
                if not _is_special(cursor, owner)
                for routine in self.routines([cursor])
            )
        declared = [child for child in cursors.children(written) if cursors.is_constructor(child)]
        copies = [c for c in declared if c.is_copy_constructor()]
        defaults = [c for c in declared if c.is_default_constructor()]
        self.records[cpp] = ClassRecord(
            spec=Class(
                name=cpp.short_name,
                cpp=cpp,
                constructors=tuple(routine for routine in routines if not routine.name),
                methods=tuple(routine for routine in routines if routine.name),
                fields=self._fields(members, written),
                abstract=owner.is_abstract_record(),
                final=is_users and cursors.is_final(written),
                unsupported="union" if kind(owner) == CursorKind.UNION_DECL else None,
                header=self._files.header(written),
                sources=SOURCES,
                doc=self._files.doc(written),
            ),
            origin=self._files.origin(written),
            bases=tuple((spell(base.type), public) for base, public in members.bases),
            is_instantiation=bool(cpp.args or cpp.empty_brackets or cpp.scope),
            is_visible=self._is_visible(owner),
            torch_args=frozenset(
                field.spelling
                for field in cursors.children(written, CursorKind.FIELD_DECL)
                if self._files.is_made_by(field, "TORCH_ARG")
            ),
            generates_default=all(c.is_default_method() for c in defaults),
            generates_copy=all(c.is_default_method() for c in copies),
        )

    def _add_friend_operators(self, written: Cursor, is_template: bool) -> None:
        for friend in cursors.children(written, CursorKind.FRIEND_DECL):
            for operator in filter(cursors.is_operator, cursors.children(friend)):
                if is_template:
                    self.template_operators.add(operator.spelling)
                elif kind(operator) != CursorKind.CXX_METHOD:
                    self._index.add_operator(operator)

    def _fields(self, members: Members, written: Cursor) -> tuple[Field, ...]:
        declared = cursors.children(written, CursorKind.FIELD_DECL, CursorKind.VAR_DECL)
        by_name = {cursor.spelling: cursor for cursor in declared}
        fields: list[Field] = []
        for cursor in (*members.owner.type.get_fields(), *members.static_fields):
            fields += self._reader.fields(cursor, by_name.get(cursor.spelling, cursor))
            self._add_types_of(cursor)
        return tuple(fields)

    def _add_types_of(self, field: Cursor) -> None:
        self.add_all_in(field.type)
        if not is_identifier(field.spelling):  # an anonymous union or struct
            for member in field.type.get_fields():
                self._add_types_of(member)


def _is_special(routine: Cursor, owner: Cursor) -> bool:
    """Copy and move constructors, and a base's default one, which is not inherited."""
    if kind(routine) != CursorKind.CONSTRUCTOR:
        return False
    if routine.is_copy_constructor() or routine.is_move_constructor():
        return True
    return routine.semantic_parent != owner and not list(routine.get_arguments())


def _is_deleted(routine: Cursor) -> bool:
    if kind(routine) == CursorKind.FUNCTION_TEMPLATE:
        return cursors.printed(routine, cursors.TERSE_OUTPUT).endswith("= delete")
    return bool(routine.availability == AvailabilityKind.NOT_AVAILABLE)
