"""Where a body puts addresses, whatever the order of its statements.

Every expression is evaluated once, either to the places where its object lies or to the addresses
that its value holds. A reference is a pointer that is followed wherever it is named. So
`impl->terms.push_back(term)` stores the contents of the variable `term` in what `this` owns.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from itertools import count
from typing import NamedTuple

from clang.cindex import CursorKind, TypeKind

from torchbindgen.readers.headers.bodies.facts import Addresses, AddressStore, Derived, Place
from torchbindgen.readers.headers.bodies.local.function import FunctionScan
from torchbindgen.readers.headers.bodies.local.shapes import Holds, Shape, shape_of
from torchbindgen.readers.headers.bodies.local.syntax import (
    CASTS,
    CHOICES,
    LISTS,
    LOOPS,
    REFERENCES,
    VARIABLES,
    Node,
    full_name,
    identity,
)
from torchbindgen.readers.headers.libclang import cursors
from torchbindgen.readers.headers.libclang.cursors import kind

THIS: Addresses = (Place("own", "this"),)
STATIC: Addresses = (Place("own", "static"),)

_RESULT: Addresses = (Place("own", "result"),)
_WIDE_INTEGERS = (TypeKind.LONG, TypeKind.ULONG, TypeKind.LONGLONG, TypeKind.ULONGLONG)
_UNCERTAIN = CHOICES | LOOPS
_UNCERTAIN |= {CursorKind.CXX_FOR_RANGE_STMT, CursorKind.LAMBDA_EXPR, CursorKind.CXX_TRY_STMT}


class Evaluated(NamedTuple):
    addresses: Addresses = ()
    is_place: bool = False


def contents(places: Addresses) -> Addresses:
    return (Derived("contents", places),) if places else ()


def copied(places: Addresses, holds: Holds) -> Addresses:
    """The addresses in a copy of the object that lies there."""
    if not places or holds == Holds.NOTHING:
        return ()
    return (Derived("shared", places),) if holds == Holds.SHARES else contents(places)


def joined(parts: Iterable[Addresses]) -> Addresses:
    return tuple(term for part in parts for term in part)


class Expressions(ABC):
    """Follows addresses through all expressions but calls, which a subclass adds."""

    def __init__(self, function: FunctionScan) -> None:
        self.function = function
        self.stores: list[AddressStore] = []
        self._numbers = count()
        self._locals: dict[object, Addresses] = {}
        self._bindings: dict[int, Addresses] = {}
        self._evaluated: dict[Node, Evaluated] = {}
        self._may_have_returned = False

    @abstractmethod
    def call(self, node: Node, into: Addresses = ()) -> Evaluated:
        """`into` is where a constructor builds its object, unless that is a temporary."""

    def run(self) -> None:
        for index, parameter in enumerate(self.function.parameters):
            shape = shape_of(parameter.type)
            holds = Holds.ADDRESSES if shape.is_array else shape.holds
            if holds != Holds.NOTHING:
                given = Place("own", index, is_shared=holds == Holds.SHARES)
                self.store(self.local(identity(parameter)), (given,))
        for each in self.function.initialisers:
            if each.field is None:
                self._initialise(THIS, each.value.shape, each.value)
            else:
                name = full_name(each.field)
                member = (Derived("member", THIS, name),)
                self._initialise(member, shape_of(each.field.type), each.value, name)
        for node in self.function.nodes:
            self._visit(node)

    def _visit(self, node: Node) -> None:
        if node.is_expression:
            self.evaluate(node)
        elif node.kind in VARIABLES:
            self._declare(node)
        elif node.kind == CursorKind.RETURN_STMT:
            self._return(node)

    def local(self, key: object = None) -> Addresses:
        """The place of a variable, or with no key a new one."""
        if key is None or key not in self._locals:
            self._locals[key] = (Place("local", next(self._numbers)),)
        return self._locals[key]

    def store(self, target: Addresses, value: Addresses, variable: str = "") -> None:
        if target and value:
            self.stores.append(AddressStore(target, value, variable))

    def evaluate(self, node: Node) -> Evaluated:
        if node not in self._evaluated:
            found = self._evaluate(node)
            if len(found.addresses) > 1:  # or the terms could double with each call of a chain
                gathered = self.local()
                self.store(gathered, found.addresses)
                found = Evaluated(contents(gathered), found.is_place)
            self._evaluated[node] = found
        return self._evaluated[node]

    def value(self, node: Node) -> Addresses:
        found = self.evaluate(node)
        if not found.is_place:
            return found.addresses
        return found.addresses if node.shape.is_array else copied(found.addresses, node.shape.holds)

    def place(self, node: Node) -> Addresses:
        found = self.evaluate(node)
        if found.is_place or not found.addresses:
            return found.addresses
        temporary = self.local(node)
        self.store(temporary, found.addresses)
        return temporary

    def inside(self, node: Node) -> Addresses:
        """Where its elements lie, or what it points to."""
        shape = node.shape
        if shape.is_indirect:
            return self.value(node)
        place = self.place(node)
        if place and (shape.pointee or shape.is_tensor or shape.is_open):
            return (Derived("owned", place), *(contents(place) if shape.is_open else ()))
        return place

    def converted(self, node: Node, wanted: Shape) -> Addresses:
        """What a variable of this type holds, if libclang may not show the conversion to it."""
        if wanted.is_reference:
            return self.place(node)
        given = node.shape
        is_same = given.record is not None and given.record == wanted.record
        may_refer = wanted.record is not None and wanted.holds == Holds.ADDRESSES
        if may_refer and not (is_same or given.is_indirect) and self.evaluate(node).is_place:
            return self.place(node) + self.value(node)
        return self.value(node) if wanted.holds != Holds.NOTHING else ()

    def is_certain(self, node: Node) -> bool:
        """Whether it runs exactly once in every call that returns."""
        return not self._may_have_returned and not any(
            above.kind in _UNCERTAIN or above.operator in ("&&", "||") for above in node.ancestors()
        )

    def is_operand(self, node: Node) -> bool:
        return node.is_this or node.local in self.function.positions

    def assign(self, node: Node, target: Node, value: Addresses) -> None:
        is_single = not target.is_field or target.is_on_this or self.is_operand(target.operands[0])
        is_single = is_single and not target.declared.is_reference
        variable = target.lasting if value and is_single and self.is_certain(node) else ""
        self.store(self.place(target), value, variable)

    def _initialise(self, place: Addresses, shape: Shape, value: Node, variable: str = "") -> None:
        call = self.function.calls.get(value)
        if call is not None and call.is_construction and not shape.is_reference:
            self._evaluated[value] = self.call(value, place)
        else:
            self.store(place, self.converted(value, shape), variable)

    def _declare(self, node: Node) -> None:
        place = (
            (Derived("member", STATIC, node.lasting),) if node.lasting else self.local(node.local)
        )
        if node.is_loop_variable and node.parent is not None:
            source = node.parent.operands[0]
            elements = self.inside(source)
            if source.shape.own_class is not None:
                elements += self.value(source)
            self.store(
                place, elements if node.shape.is_reference else copied(elements, node.shape.holds)
            )
        elif node.initialiser is not None:
            self._initialise(place, node.shape, node.initialiser)
        for binding in node.children:
            if binding.local is not None and binding.kind == CursorKind.UNEXPOSED_DECL:
                self._bindings[binding.local] = (
                    contents(place) if node.shape.is_reference else place
                )

    def _return(self, node: Node) -> None:
        closure = node.enclosing_lambda
        for given in node.operands:
            if closure is not None:
                self.store(self.local((closure.shape.number, "value")), self.value(given))
                if self.evaluate(given).is_place:
                    self.store(self.local((closure.shape.number, "place")), self.place(given))
            elif self.function.result is not None:
                self.store(_RESULT, self.converted(given, self.function.result))
        self._may_have_returned |= closure is None

    def _evaluate(self, node: Node) -> Evaluated:
        operands = node.operands
        if node.kind in REFERENCES:
            return self._named(node)
        if node.kind == CursorKind.CXX_THIS_EXPR:
            return Evaluated(THIS)
        if node.kind == CursorKind.CALL_EXPR:
            return self.call(node)
        if node.kind == CursorKind.LAMBDA_EXPR:
            return Evaluated(self._captures(node))
        if not operands:
            return Evaluated()
        if node.kind == CursorKind.ARRAY_SUBSCRIPT_EXPR or node.is_unary("*"):
            is_array = operands[0].shape.is_array
            return Evaluated(
                self.value(operands[0]) if is_array else self.inside(operands[0]), True
            )
        if node.is_unary("&"):
            return Evaluated(self.place(operands[0]))
        if node.is_update:
            if node.operator == "=":
                self.assign(node, operands[0], self.converted(operands[1], operands[0].shape))
            return self.evaluate(operands[0])
        if node.kind in CASTS or node.operator == ",":
            return self._cast(node, operands[-1])
        if node.kind == CursorKind.CXX_NEW_EXPR:
            made = self.local(node)
            self._initialise(made, node.shape.target, operands[-1])
            return Evaluated(made)
        if node.kind in LISTS:
            return Evaluated(self._listed(node))
        if node.kind == CursorKind.CONDITIONAL_OPERATOR:
            operands = operands[1:]
            if all(self.evaluate(each).is_place for each in operands):
                return Evaluated(joined(map(self.place, operands)), True)
        is_empty = node.shape.holds == Holds.NOTHING and node.kind != CursorKind.UNEXPOSED_EXPR
        return Evaluated(() if is_empty else joined(map(self.value, operands)))

    def _named(self, node: Node) -> Evaluated:
        if node.local in self._bindings:
            return Evaluated(self._bindings[node.local], True)
        if node.local is not None:
            place = self.local(node.local)
        elif node.is_field:
            owner = self.object_of(node.operands[0]) if node.operands else THIS
            place = (Derived("member", owner, node.lasting),) if owner else ()
        elif node.lasting:
            place = (Derived("member", STATIC, node.lasting),)
        else:  # a function, or a member of a type that a template leaves open
            return Evaluated(joined(map(self.inside, node.operands)), True)
        declared = node.declared
        is_decayed = declared.is_array and kind(node.declaration) == CursorKind.PARM_DECL
        return Evaluated(contents(place) if declared.is_reference or is_decayed else place, True)

    def object_of(self, node: Node) -> Addresses:
        """The places of what stands before a `.` or a `->`."""
        if node.shape.is_pointer:
            return self.value(node)
        return self.inside(node) if node.shape.is_open else self.place(node)

    def _cast(self, node: Node, operand: Node) -> Evaluated:
        is_number = node.shape.kind in _WIDE_INTEGERS
        if is_number and operand.shape.is_pointer:  # from here on, it cannot be followed
            self.store(STATIC, self.value(operand))
        if node.shape.is_pointer or node.shape.is_view:
            return Evaluated(self.value(operand))
        return self.evaluate(operand)

    def _listed(self, node: Node) -> Addresses:
        shape, items = node.shape, node.operands
        if shape.holds == Holds.NOTHING and (shape.record is not None or shape.is_array):
            return ()
        fields = [] if shape.bases else shape.fields
        found: list[Addresses] = []
        for index, item in enumerate(items):
            designators = cursors.children(item.converted, CursorKind.MEMBER_REF)
            if designators and item.converted.type.spelling == "void":
                found.append(self.converted(item, shape_of(designators[-1].type)))
            elif shape.is_array:
                found.append(self.converted(item, shape.target))
            elif shape.own_class is not None and index < len(fields):
                found.append(self.converted(item, fields[index]))
            else:
                found.append(self.value(item) + (self.place(item) if shape.has_views else ()))
        return joined(found)

    def _captures(self, node: Node) -> Addresses:
        """libclang shows what a lambda copies. Whatever else its body names, it refers to."""
        key = node.shape.number
        copies = {
            each.local
            for part in cursors.children(node.cursor)[:-1]
            if kind(part).is_expression()
            for each in Node(part).walk()
        }
        found: dict[int | None, Addresses] = {}
        for child in node.children[:-1]:
            if child.kind == CursorKind.PARM_DECL:
                given = "places" if child.shape.is_reference else "values"
                if child.shape.holds != Holds.NOTHING:
                    self.store(self.local(child.local), contents(self.local((key, given))))
            else:
                found[child.local] = copied(self.local(child.local), child.shape.holds)
        inner = {each.local for each in node.walk() if each.kind in VARIABLES}
        for each in node.walk():
            is_member = each.kind == CursorKind.MEMBER_REF_EXPR and not each.operands
            if is_member or each.kind == CursorKind.CXX_THIS_EXPR:
                found[None] = THIS
            elif each.local is not None and each.local not in inner:
                found[each.local] = self.value(each) if each.local in copies else self.place(each)
        return joined(found.values())
