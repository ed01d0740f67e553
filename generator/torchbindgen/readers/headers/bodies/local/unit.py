"""Reads the user's classes and functions in one translation unit."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Literal

from clang.cindex import Cursor, CursorKind, TranslationUnit, TypeKind

from torchbindgen.readers.headers.bodies.definitions import body_of, kernel_definition
from torchbindgen.readers.headers.bodies.facts import (
    Body,
    CallTarget,
    ClassFacts,
    Method,
    UnitFacts,
    default_construction,
    field_initialisers,
)
from torchbindgen.readers.headers.bodies.local import library, shapes
from torchbindgen.readers.headers.bodies.local.calls import (
    FUNCTIONS,
    is_member,
    key_of,
    pattern_of,
    required_count,
)
from torchbindgen.readers.headers.bodies.local.changes import accessed_field
from torchbindgen.readers.headers.bodies.local.function import FunctionScan, Initialiser
from torchbindgen.readers.headers.bodies.local.handovers import AddressReader
from torchbindgen.readers.headers.bodies.local.pointers import pointer_uses
from torchbindgen.readers.headers.bodies.local.shapes import Shape, shape_of
from torchbindgen.readers.headers.bodies.local.sizes import size_facts
from torchbindgen.readers.headers.bodies.local.syntax import LISTS, Node, TooDeepError, full_name
from torchbindgen.readers.headers.bodies.local.world import (
    direct_effects,
    field_writes,
    is_device_code,
)
from torchbindgen.readers.headers.bodies.scan import Forward
from torchbindgen.readers.headers.libclang import cursors, queries
from torchbindgen.readers.headers.libclang.cursors import kind
from torchbindgen.readers.headers.libclang.diagnostics import errors
from torchbindgen.readers.headers.libclang.units import files_of, is_system

# A longer header that never names torch is a library's. Only what the user's code calls is read.
_LONGEST_OWN_HEADER = 150_000
_TEMPLATES = (CursorKind.CLASS_TEMPLATE, CursorKind.CLASS_TEMPLATE_PARTIAL_SPECIALIZATION)
_CLASSES = frozenset({*cursors.RECORDS, *_TEMPLATES})
_MEMORY = re.compile(rf"(\.|->)(template )?({'|'.join(sorted(library.MEMORY))})\b")

_FunctionKind = Literal["constructor", "destructor", "method", "function"]


def read_code(unit: TranslationUnit) -> tuple[UnitFacts, list[Forward]]:
    """The unit's facts, and the definitions of the functions that may turn out to be kernels."""
    try:
        reader = _UnitReader(unit)
        return reader.code, reader.kernels
    finally:
        shapes.forget(unit)


class _UnitReader:
    def __init__(self, unit: TranslationUnit) -> None:
        self.code = UnitFacts()
        self.kernels: list[Forward] = []
        self._texts = {
            f.name: cursors.contents(unit, f) for f in files_of(unit) if not is_system(unit, f)
        }
        self._faults = [
            place
            for error in errors(unit)
            for place in (*error.places[:1], error.user_place)
            if place
        ]
        self._seen: set[str] = set()
        self._waiting: list[Cursor] = []
        own = {
            name
            for name, text in self._texts.items()
            if name == unit.spelling or len(text) <= _LONGEST_OWN_HEADER or b"torch" in text
        }
        for top in cursors.non_system_children(unit.cursor):
            if cursors.file_name(top) in own:
                found = cursors.descendants(top, *FUNCTIONS, *_CLASSES)
                self._waiting += [top, *(cursor for cursor, _ in found)]
        while self._waiting:
            self._read(self._waiting.pop())

    def _read(self, cursor: Cursor) -> None:
        if kind(cursor) not in FUNCTIONS and kind(cursor) not in _CLASSES:
            return
        if cursors.is_in_system_header(cursor) or cursor.get_usr() in self._seen:
            return
        self._seen.add(cursor.get_usr())
        definition = cursor.get_definition()
        with suppress(TooDeepError):  # it stays declared, with no body
            if kind(cursor) in FUNCTIONS:
                self._function(definition or cursor)
            elif definition is None or cursors.is_in_system_header(definition):
                return  # the user's code only declares it
            elif not definition.spelling.startswith("(lambda"):
                self._class(definition)

    def _function(self, cursor: Cursor) -> None:
        key, name = cursor.get_usr(), full_name(cursor)
        if key != key_of(cursor):
            self.code.specialisations.add((key_of(cursor), key))
        body, role = body_of(cursor), _role(cursor)
        if cursor.is_deleted_method() or (body is None and cursor.is_pure_virtual_method()):
            return
        self.code.declared[key] = name
        if (body is None and not cursor.is_default_method()) or self._is_faulty(cursor):
            return
        function = self._parts(cursor, body)
        summary = self._summary(function, key, name, cursor, role)
        self.code.bodies.append(self._as_kernel(summary, function, cursor))

    def _parts(self, cursor: Cursor, body: Cursor | None) -> FunctionScan:
        blocks = cursors.children(cursor, CursorKind.COMPOUND_STMT, CursorKind.CXX_TRY_STMT)
        initialisers, implied = [], []
        if cursors.is_constructor(cursor):
            initialisers = list(_initialisers(cursor))
            is_copy = cursor.is_copy_constructor() or cursor.is_move_constructor()
            if body is not None or not is_copy:
                implied = list(self._implied(cursor.semantic_parent, initialisers))
        statements = [Node(each) for each in blocks if not cursor.is_default_method()]
        result = shape_of(cursor.result_type)
        return FunctionScan(cursors.parameters(cursor), result, statements, initialisers, implied)

    def _summary(
        self, function: FunctionScan, key: str, name: str, cursor: Cursor, role: _FunctionKind
    ) -> Body:
        writes = set() if role == "destructor" else set(field_writes(function))
        is_getter = role == "method" and accessed_field(cursor) is not None
        written = {
            w.field for w in writes if not (w.is_immediate and (role == "constructor" or is_getter))
        }
        direct = direct_effects(function, written)
        if kind(cursor) in FUNCTIONS:
            direct = replace(direct, symbol="" if _is_templated(cursor) else cursor.mangled_name)
            # In a template, a macro may hide a member's name. Printing shows it.
            is_hidden = any(c.is_method and not c.name for c in function.calls.values())
            if is_hidden and _MEMORY.search(cursors.printed(cursor)):
                direct = replace(direct, touches_memory=True)
        callees = list(self._callees(function))
        addresses = AddressReader(function)
        return Body(
            key=key,
            name=name,
            file=str(Path(cursors.file_name(cursor)).resolve()),
            role=role,
            parameter_count=len(function.parameters),
            can_be_operator=False,
            direct=direct,
            callees=frozenset({*function.implied, *(callee for callee, _ in callees)}),
            later_callees=frozenset(callee for callee, is_immediate in callees if not is_immediate),
            writes=frozenset(writes),
            stores=tuple(addresses.stores),
            handovers=tuple(addresses.handovers),
            sizes=size_facts(function),
            pointers=pointer_uses(function),
        )

    def _callees(self, function: FunctionScan) -> Iterator[tuple[CallTarget, bool]]:
        """The callees, each with whether it is called at once and on `this`."""
        named = {call.named for call in function.calls.values()}
        for node in function.nodes:
            if (call := function.calls.get(node)) is not None:
                is_on_this = call.receiver is None or call.receiver.is_this
                for target in call.targets:
                    self._reach(target.function)
                    yield target.callee, is_on_this and node.enclosing_lambda is None
                self._reach(call.made.own_class if call.made else None)
            elif node.kind == CursorKind.DECL_REF_EXPR and node not in named:
                # A function that is passed as a value counts where it is named, as a lambda does.
                found = node.declaration
                if found and kind(found) in FUNCTIONS and not cursors.is_in_system_header(found):
                    self._reach(found)
                    yield CallTarget(key_of(found), "virtual"), False
            elif node.kind in LISTS and node.shape.own_class is not None:
                self._reach(node.shape.own_class)
                yield CallTarget(field_initialisers(node.shape.own_class.get_usr())), True
            elif node.kind == CursorKind.VAR_DECL and node.shape.own_class is not None:
                for each in cursors.children(node.shape.own_class, CursorKind.DESTRUCTOR):
                    self._reach(each)
                    yield CallTarget(key_of(each)), False

    def _reach(self, cursor: Cursor | None) -> None:
        if cursor is not None:
            self._waiting.append(pattern_of(cursor) if kind(cursor) in FUNCTIONS else cursor)

    def _as_kernel(self, summary: Body, function: FunctionScan, cursor: Cursor) -> Body:
        if kind(cursor) != CursorKind.FUNCTION_DECL or _is_templated(cursor):
            return summary
        takes_tensor = any(shape_of(p.type).plain.is_tensors for p in function.parameters)
        if not takes_tensor or not cursors.has_external_linkage(cursor) or is_device_code(cursor):
            return summary
        definition = kernel_definition(cursor, self._texts.get(cursors.file_name(cursor), b""))
        if definition is not None and (summary.direct.touches_memory or summary.callees):
            self.kernels.append(definition)
        return replace(summary, can_be_operator=definition is not None)

    def _class(self, cursor: Cursor) -> None:
        key, name = cursor.get_usr(), full_name(cursor)
        members = cursors.children(cursor, *FUNCTIONS)
        bases = _bases(cursor)
        own_bases = [base.own_class for base in bases if base.own_class is not None]
        self._waiting += own_bases
        # In a library's header, a virtual call of the base may be all that leads to an override.
        self._waiting += [each for each in members if each.is_virtual_method()]
        self.code.classes.append(
            ClassFacts(
                key=key,
                name=name,
                bases=tuple(base.get_usr() for base in own_bases),
                is_module=any(base.is_module for base in bases),
                methods=tuple(map(_method, members)),
            )
        )
        for part in (field_initialisers(key), default_construction(key)):
            self.code.declared[part] = f"{name}::{name.rpartition('::')[2]}"
        fields = cursors.children(cursor, CursorKind.FIELD_DECL)
        initialisers = [Initialiser(f, value) for f in fields if (value := _default_of(f))]
        constructors = [each for each in members if cursors.is_constructor(each)]
        defaults = [each for each in constructors if required_count(each) == 0]
        for each in defaults:
            self._reach(each)
        implied = [CallTarget(each.get_usr()) for each in defaults] or list(
            self._implied(cursor, [])
        )
        for part, function in (
            (field_initialisers(key), FunctionScan(initialisers=initialisers)),
            (default_construction(key), FunctionScan(implied=implied)),
        ):
            if not any(map(self._is_faulty, fields)):
                summary = self._summary(
                    function, part, self.code.declared[part], cursor, "constructor"
                )
                self.code.bodies.append(summary)

    def _implied(self, owner: Cursor, initialisers: list[Initialiser]) -> Iterator[CallTarget]:
        """What a constructor runs for the bases and fields that its initialisers leave out."""
        self._reach(owner)
        yield CallTarget(field_initialisers(owner.get_usr()))
        named = {each.field.spelling for each in initialisers if each.field is not None}
        made = [each.value.shape.own_class for each in initialisers if each.field is None]
        if any(each is not None and each == owner for each in made):
            return  # it delegates
        parts = [base for base in _bases(owner) if not any(m and m == base.own_class for m in made)]
        for field in cursors.children(owner, CursorKind.FIELD_DECL):
            if field.spelling not in named and _default_of(field) is None:
                parts.append(shape_of(field.type))
        for part in parts:
            while part.is_array or (part.name == "array" and part.arguments):
                part = part.target if part.is_array else part.arguments[0]
            is_holder = any(each.name == "ModuleHolder" for each in part.lineage)
            inner = (part.pointee if is_holder and part.pointee else part).own_class
            if inner is not None:
                self._reach(inner)
                yield CallTarget(default_construction(inner.get_usr()))

    def _is_faulty(self, cursor: Cursor) -> bool:
        """clang drops the statements that it cannot understand, and what is left proves nothing."""
        if not self._faults:
            return False
        file, lines = (
            cursors.file_name(cursor),
            range(cursor.extent.start.line, cursor.extent.end.line + 1),
        )
        if cursors.is_invalid(cursor) or any(
            f.file == file and f.line in lines for f in self._faults
        ):
            return True
        # A use of a faulty declaration gets no error of its own, only an expression of no type.
        unknown = (
            [] if _is_templated(cursor) else cursors.descendants(cursor, CursorKind.UNEXPOSED_EXPR)
        )
        return any(shape_of(each.type).kind == TypeKind.DEPENDENT for each, _ in unknown)


def _role(function: Cursor) -> _FunctionKind:
    if cursors.is_constructor(function):
        return "constructor"
    if kind(function) == CursorKind.DESTRUCTOR:
        return "destructor"
    return "method" if is_member(function) else "function"


def _is_templated(cursor: Cursor) -> bool:
    kinds = (*_TEMPLATES, CursorKind.FUNCTION_TEMPLATE)
    scopes = (*cursors.enclosing(cursor), *cursors.enclosing(cursor.lexical_parent))
    return cursors.template_of(cursor) is not None or any(kind(each) in kinds for each in scopes)


def _bases(owner: Cursor) -> list[Shape]:
    return [shape_of(each.type) for each in cursors.children(owner, CursorKind.CXX_BASE_SPECIFIER)]


def _method(cursor: Cursor) -> Method:
    return Method(
        key=cursor.get_usr(),
        name="" if cursors.is_constructor(cursor) else cursor.spelling,
        is_public=cursors.access(cursor) == "public",
        overrides=tuple(map(key_of, queries.overridden(cursor))),
    )


def _default_of(field: Cursor) -> Node | None:
    """The field's initialiser, as against an expression in its type."""
    found = [each for each in cursors.children(field) if kind(each).is_expression()]
    is_after_name = bool(found) and found[-1].extent.end.offset >= field.location.offset
    is_bound = (
        bool(found) and shape_of(field.type).is_array and not shape_of(found[-1].type).is_array
    )
    return Node(found[-1]) if is_after_name and not is_bound and not field.is_bitfield() else None


def _initialisers(constructor: Cursor) -> Iterator[Initialiser]:
    field = None
    for child in cursors.children(constructor):
        if kind(child) == CursorKind.MEMBER_REF:
            field = child.referenced
        elif kind(child).is_expression():
            yield Initialiser(field, Node(child))
            field = None
