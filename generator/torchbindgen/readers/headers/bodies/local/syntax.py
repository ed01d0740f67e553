"""A body as a tree that is cheap to walk again, without parentheses and implicit conversions."""

import re
from collections.abc import Iterator
from functools import cached_property

from clang.cindex import Cursor, CursorKind, TypeKind

from torchbindgen.readers.headers.bodies.local.shapes import Shape, shape_of
from torchbindgen.readers.headers.libclang import cursors, queries
from torchbindgen.readers.headers.libclang.cursors import kind

CASTS = frozenset(
    {
        CursorKind.CSTYLE_CAST_EXPR,
        CursorKind.CXX_STATIC_CAST_EXPR,
        CursorKind.CXX_DYNAMIC_CAST_EXPR,
        CursorKind.CXX_REINTERPRET_CAST_EXPR,
        CursorKind.CXX_CONST_CAST_EXPR,
        CursorKind.CXX_FUNCTIONAL_CAST_EXPR,
    }
)
REFERENCES = frozenset({CursorKind.DECL_REF_EXPR, CursorKind.MEMBER_REF_EXPR})
# libclang has no kind for a structured binding, or for the variable that it takes apart.
VARIABLES = frozenset({CursorKind.VAR_DECL, CursorKind.PARM_DECL, CursorKind.UNEXPOSED_DECL})
LISTS = frozenset({CursorKind.INIT_LIST_EXPR, CursorKind.CXX_PAREN_LIST_INIT_EXPR})
LOOPS = frozenset({CursorKind.FOR_STMT, CursorKind.WHILE_STMT, CursorKind.DO_STMT})
CHOICES = frozenset({CursorKind.IF_STMT, CursorKind.CONDITIONAL_OPERATOR, CursorKind.SWITCH_STMT})

_WRAPPERS = (CursorKind.UNEXPOSED_EXPR, CursorKind.PAREN_EXPR)
_EXPRESSIONS = range(100, 200)
_KEPT = frozenset(range(100, 400)) | {
    each.value for each in (*VARIABLES, CursorKind.VARIABLE_REF, CursorKind.OVERLOADED_DECL_REF)
}
_LAST_MEMBER = re.compile(rb"(?:\.|->|::)\s*(?:template\s+)?(\w+)\s*(?:<[^;{}.]*>)?\Z")
_LONGEST_MEMBER = 200
# Python's own limit must not be met, since libclang's callbacks would swallow the error.
_DEEPEST = 100


class TooDeepError(Exception):
    """A body is nested too deeply to be read."""


class Node:
    def __init__(self, cursor: Cursor, parent: "Node | None" = None) -> None:
        self.depth: int = parent.depth + 1 if parent else 0
        if self.depth > _DEEPEST:
            raise TooDeepError
        self.converted = cursor  # with the conversions that its context asks for
        inner = _parts(cursor)
        while kind(cursor) in _WRAPPERS and len(inner) == 1:
            cursor, inner = inner[0], _parts(inner[0])
        self.cursor = cursor
        self.kind = kind(cursor)
        self.parent = parent
        self.is_expression = cursor._kind_id in _EXPRESSIONS
        if self.kind == CursorKind.CXX_UNARY_EXPR:
            inner = []  # sizeof runs nothing
        elif self.kind == CursorKind.LAMBDA_EXPR:
            inner = _lambda_parts(inner)
        elif self.kind in VARIABLES and self.is_loop_variable:
            inner = [each for each in inner if kind(each) in VARIABLES]
        self.children: list[Node] = [Node(each, self) for each in inner]
        self.operands: list[Node] = [child for child in self.children if child.is_expression]

    @cached_property
    def shape(self) -> Shape:
        return shape_of(self.cursor.type)

    @cached_property
    def declaration(self) -> Cursor | None:
        """What it names or declares."""
        return self.cursor if self.kind in VARIABLES else self.cursor.referenced

    @property
    def declared(self) -> Shape:
        """The type of the variable that it names, which unlike its own may be a reference."""
        return shape_of(self.declaration.type) if self.declaration is not None else self.shape

    @cached_property
    def local(self) -> int | None:
        """A number for the parameter or automatic variable that it names or declares."""
        if self.kind != CursorKind.DECL_REF_EXPR and self.kind not in VARIABLES:
            return None
        found = self.declaration
        if found is None or kind(found) not in VARIABLES or queries.has_static_storage(found):
            return None
        return identity(found)

    @cached_property
    def lasting(self) -> str:
        """The qualified name of the field or static variable that it names or declares."""
        found = self.declaration if self.kind in REFERENCES or self.kind in VARIABLES else None
        if found is None or self.local is not None:
            return ""
        return full_name(found) if kind(found) in (CursorKind.FIELD_DECL, *VARIABLES) else ""

    @cached_property
    def is_field(self) -> bool:
        return bool(self.lasting) and kind(self.declaration) == CursorKind.FIELD_DECL

    @cached_property
    def name(self) -> str:
        """The name that a reference uses, even if a template leaves open what it refers to."""
        for child in self.children:
            if child.kind == CursorKind.OVERLOADED_DECL_REF:
                return str(child.cursor.spelling)
        if self.cursor.spelling:
            return str(self.cursor.spelling)
        text = queries.spelling(self.cursor, self.cursor.extent.end, _LONGEST_MEMBER).around
        match = _LAST_MEMBER.search(text)
        return match[1].decode() if match else ""

    @cached_property
    def operator(self) -> str:
        """The symbol of a built-in operator."""
        if self.kind == CursorKind.UNARY_OPERATOR:
            return queries.unary_operator(self.cursor)
        if self.kind in (CursorKind.BINARY_OPERATOR, CursorKind.COMPOUND_ASSIGNMENT_OPERATOR):
            return str(self.cursor.spelling)
        return ""

    @property
    def is_update(self) -> bool:
        """Whether it is a built-in operator that changes its first operand."""
        is_compound = self.kind == CursorKind.COMPOUND_ASSIGNMENT_OPERATOR
        return is_compound or self.operator in ("=", "++", "--")

    def is_unary(self, symbol: str) -> bool:
        return self.operator == symbol and len(self.operands) == 1

    @property
    def is_loop_variable(self) -> bool:
        return self.parent is not None and self.parent.kind == CursorKind.CXX_FOR_RANGE_STMT

    @property
    def is_this(self) -> bool:
        """Whether it is `this` or `*this`."""
        if self.kind in CASTS or self.is_unary("*"):
            return bool(self.operands) and self.operands[-1].is_this
        return bool(self.kind == CursorKind.CXX_THIS_EXPR)

    @property
    def is_on_this(self) -> bool:
        """Whether a member is named on `this`, as in `width` or `this->width`."""
        return not self.operands or self.operands[0].is_this

    @property
    def is_truth(self) -> bool:
        return bool(shape_of(self.converted.type).kind == TypeKind.BOOL)

    @cached_property
    def initialiser(self) -> "Node | None":
        """The initialiser in a variable's declaration. Other operands are part of its type."""
        return self.operands[-1] if self.operands and queries.has_initialiser(self.cursor) else None

    @property
    def enclosing_lambda(self) -> "Node | None":
        return next((up for up in self.ancestors() if up.kind == CursorKind.LAMBDA_EXPR), None)

    def ancestors(self) -> Iterator["Node"]:
        node = self.parent
        while node is not None:
            yield node
            node = node.parent

    def walk(self) -> Iterator["Node"]:
        """Itself and all below it, in the order of the text."""
        waiting = [self]
        while waiting:
            node = waiting.pop()
            yield node
            waiting += reversed(node.children)


def identity(declaration: Cursor) -> int:
    return int(declaration.data[0])


def full_name(declaration: Cursor) -> str:
    """Qualified, without template arguments."""
    scopes = (each for each in cursors.enclosing(declaration) if not cursors.is_transparent(each))
    names = [re.sub(r"(?<=\w)(?<!operator)<.*", "", each.spelling) for each in scopes]
    return "::".join(name for name in reversed(names) if not name.startswith("("))


def _parts(cursor: Cursor) -> list[Cursor]:
    return [child for child in cursors.children(cursor) if child._kind_id in _KEPT]


def _lambda_parts(parts: list[Cursor]) -> list[Cursor]:
    """The variables that its captures declare, its parameters and its body."""
    captured = [each.referenced for each in parts if kind(each) == CursorKind.VARIABLE_REF]
    places = [each.location for each in parts if kind(each) == CursorKind.VARIABLE_REF]
    declared = [each for each, at in zip(captured, places, strict=True) if each.location == at]
    return [*declared, *(each for each in parts if kind(each) == CursorKind.PARM_DECL), *parts[-1:]]
