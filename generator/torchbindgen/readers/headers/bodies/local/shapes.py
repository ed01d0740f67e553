"""What a type's values can hold: addresses, shares in other objects, tensors."""

from collections.abc import Iterator
from enum import IntEnum
from functools import cached_property
from weakref import WeakKeyDictionary

from clang.cindex import Cursor, CursorKind, TranslationUnit, Type, TypeKind

from torchbindgen.readers.headers.bodies.local import library
from torchbindgen.readers.headers.libclang import cursors
from torchbindgen.readers.headers.libclang.cursors import kind
from torchbindgen.readers.headers.libclang.naming import type_kind

_REFERENCES = (TypeKind.LVALUEREFERENCE, TypeKind.RVALUEREFERENCE)
_ARRAYS = (
    TypeKind.CONSTANTARRAY,
    TypeKind.INCOMPLETEARRAY,
    TypeKind.VARIABLEARRAY,
    TypeKind.DEPENDENTSIZEDARRAY,
)
_OPEN = (TypeKind.DEPENDENT, TypeKind.UNEXPOSED, TypeKind.AUTO)
_FUNCTIONS = (TypeKind.FUNCTIONPROTO, TypeKind.FUNCTIONNOPROTO)
_CLASSES = (
    *cursors.RECORDS,
    CursorKind.CLASS_TEMPLATE,
    CursorKind.CLASS_TEMPLATE_PARTIAL_SPECIALIZATION,
)
_KNOWN: "WeakKeyDictionary[TranslationUnit, dict[int, Shape]]" = WeakKeyDictionary()


class Holds(IntEnum):
    NOTHING = 0
    SHARES = 1  # a copy keeps alive what it refers to
    ADDRESSES = 2


def shape_of(clang_type: Type) -> "Shape":
    known = _KNOWN.setdefault(clang_type._tu, {})
    written = clang_type.data[0]
    if written not in known:
        canonical = clang_type.get_canonical()
        known[written] = known.setdefault(canonical.data[0], Shape(canonical))
    return known[written]


def forget(unit: TranslationUnit) -> None:
    """Shapes refer to their unit, which would otherwise never be freed."""
    _KNOWN.pop(unit, None)


class Shape:
    def __init__(self, canonical: Type) -> None:
        self.type = canonical
        self.kind = type_kind(canonical)
        self.is_pointer = self.kind == TypeKind.POINTER
        self.is_reference = self.kind in _REFERENCES
        self.is_array = self.kind in _ARRAYS

    @cached_property
    def is_const(self) -> bool:
        return self.type.is_const_qualified() or (self.is_array and self.target.is_const)

    @cached_property
    def target(self) -> "Shape":
        """What a pointer, a reference or an array is of. For any other type, itself."""
        if self.is_array:
            return shape_of(self.type.element_type)
        return shape_of(self.type.get_pointee()) if self.is_pointer or self.is_reference else self

    @property
    def plain(self) -> "Shape":
        return self.target if self.is_reference else self

    @cached_property
    def record(self) -> Cursor | None:
        if self.kind != TypeKind.RECORD and self.kind not in _OPEN:
            return None
        found = self.type.get_declaration()
        return found if found is not None and kind(found) in _CLASSES else None

    @property
    def is_open(self) -> bool:
        """Whether only a template's arguments would say what it is."""
        return self.kind in _OPEN and self.record is None

    @cached_property
    def name(self) -> str:
        """The unqualified name of a library's class. Empty for any other type."""
        is_library = self.record is not None and cursors.is_in_system_header(self.record)
        return str(self.record.spelling) if self.record is not None and is_library else ""

    @cached_property
    def is_closure(self) -> bool:
        return self.record is not None and self.record.spelling.startswith("(lambda")

    @property
    def number(self) -> int:
        """Tells one lambda from the others."""
        return int(self.record.hash) if self.record is not None else 0

    @cached_property
    def own_class(self) -> Cursor | None:
        """The definition of a user's class, as it is written."""
        if self.record is None or self.name or self.is_closure:
            return None
        return cursors.as_written(self.record).get_definition()

    @cached_property
    def arguments(self) -> "list[Shape]":
        """The template arguments that are types."""
        count = self.type.get_num_template_arguments() if self.record is not None else 0
        found = (self.type.get_template_argument_type(index) for index in range(count))
        shapes = (shape_of(each) for each in found if type_kind(each) != TypeKind.INVALID)
        return [each for each in shapes if each.name not in library.POLICIES]

    @cached_property
    def bases(self) -> "list[Shape]":
        if self.record is None:
            return []
        written = cursors.as_written(self.record)
        found = cursors.children(written.get_definition() or written, CursorKind.CXX_BASE_SPECIFIER)
        return [shape_of(each.type) for each in found]

    @cached_property
    def fields(self) -> "list[Shape]":
        if self.kind == TypeKind.RECORD and self.record and kind(self.record) in cursors.RECORDS:
            return [shape_of(each.type) for each in self.type.get_fields()]
        found = cursors.children(self.own_class, CursorKind.FIELD_DECL) if self.own_class else []
        return [shape_of(each.type) for each in found]

    @cached_property
    def lineage(self) -> "list[Shape]":
        """Itself and all its bases."""
        found = [self]
        for each in found:
            found += [base for base in each.bases if base not in found]
        return found

    @property
    def is_tensor(self) -> bool:
        return self.name in library.TENSORS

    @cached_property
    def is_module(self) -> bool:
        return any(each.name in ("Module", "Cloneable") for each in self.lineage)

    @cached_property
    def pointee(self) -> "Shape | None":
        """What a smart pointer or a module's holder points to."""
        owners = (each for each in self.lineage if each.name in library.OWNERS and each.arguments)
        return next((each.arguments[0] for each in owners), None)

    @cached_property
    def leads_to_module(self) -> bool:
        return self.name == "AnyModule" or (self.pointee or self.target).is_module

    @cached_property
    def is_view(self) -> bool:
        return self.name in library.VIEWS or "iterator" in self.name.lower()

    @property
    def is_indirect(self) -> bool:
        return self.is_pointer or self.is_view

    @cached_property
    def element(self) -> "Shape":
        """What a pointer, a view or an iterator leads to."""
        if not self.is_view or not self.arguments:
            return self.target
        first = self.arguments[0]
        return first.element if self.name in library.WRAPPING_ITERATORS else first

    @cached_property
    def parts(self) -> "list[Shape]":
        """Itself, and all that a copy of it copies."""
        found = [self]
        for each in found:
            found += [part for part in dict.fromkeys(each._inner()) if part not in found]
        return found

    def _inner(self) -> "Iterator[Shape]":
        if self.is_array:
            yield self.target
        elif self.own_class is not None:
            for base in self.bases:
                yield from self.arguments if base.is_open else [base]
            yield from self.fields
        elif self.name == "unique_ptr" or not (self.pointee or self.is_view or self.is_module):
            yield from self.arguments

    @cached_property
    def holds(self) -> Holds:
        return max(part._holds_itself() for part in self.parts)

    def _holds_itself(self) -> Holds:
        if self.is_pointer:
            return Holds.NOTHING if self.target.kind in _FUNCTIONS else Holds.ADDRESSES
        is_opaque = self.is_open or self.is_closure or self.name in library.OPAQUE
        is_incomplete = self.record is not None and not self.name and self.own_class is None
        if self.is_reference or self.is_view or is_opaque or is_incomplete:
            return Holds.ADDRESSES
        shares = self.is_tensor or self.pointee or self.is_module or self.name in library.HANDLES
        return Holds.SHARES if shares else Holds.NOTHING

    @cached_property
    def has_views(self) -> bool:
        return any(part.is_view or part.is_reference for part in self.parts)

    @cached_property
    def reaches_tensor(self) -> bool:
        found = [self]
        for each in found:
            further = (*each.parts, each.element, each.pointee or each)
            found += [part for part in dict.fromkeys(further) if part not in found]
        return any(
            each.is_tensor or each.is_module or each.name in library.HANDLES for each in found
        )

    @cached_property
    def is_tensors(self) -> bool:
        """Whether it is a tensor, or a list or an optional of them."""
        is_wrapper = self.name in library.TENSOR_WRAPPERS and bool(self.arguments)
        return self.is_tensor or (is_wrapper and self.arguments[0].is_tensors)
