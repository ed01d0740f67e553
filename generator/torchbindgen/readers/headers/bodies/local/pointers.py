"""What a body does with each raw pointer: tests it, follows it and how far, or hands it on."""

from collections import defaultdict

from clang.cindex import CursorKind, TypeKind

from torchbindgen.readers.headers.bodies.facts import PointerUses, Quantity
from torchbindgen.readers.headers.bodies.local.function import FunctionScan
from torchbindgen.readers.headers.bodies.local.shapes import shape_of
from torchbindgen.readers.headers.bodies.local.syntax import (
    CASTS,
    REFERENCES,
    VARIABLES,
    Node,
    full_name,
)
from torchbindgen.readers.headers.libclang import queries

_NULLS = (
    CursorKind.CXX_NULL_PTR_LITERAL_EXPR,
    CursorKind.GNU_NULL_EXPR,
    CursorKind.INTEGER_LITERAL,
)


def pointer_uses(function: FunctionScan) -> dict[Quantity, PointerUses]:
    found: dict[Quantity, PointerUses] = defaultdict(PointerUses)
    for index, parameter in enumerate(function.parameters):
        shape = shape_of(parameter.type)
        if shape.is_pointer or shape.is_array:
            found[Quantity("parameter", index)] = PointerUses()
    for node in function.nodes:
        name = function.name_of(node) if node.kind in REFERENCES else None
        if name is not None and (node.shape.is_pointer or name in found):
            _record(function, node, found[name])
    return dict(found)


def _record(function: FunctionScan, node: Node, uses: PointerUses) -> None:
    """Adds what the context of this expression does with the pointer."""
    parent = node.parent
    if _is_test(function, node):
        choices = [each for each in node.ancestors() if function.condition(each) is not None][:1]
        if not any(map(function.aborts, choices)):  # `assert(p)` is no way to accept null
            uses.is_tested = True
            uses.is_rejected |= any(map(function.is_check, choices))
    elif parent is None or _is_only_item(node):
        _initialises_field(function, parent or node, uses)
    elif parent.kind in CASTS or parent.kind == CursorKind.CONDITIONAL_OPERATOR:
        if parent.shape.kind != TypeKind.VOID:
            if parent.shape.target.type.get_size() != node.shape.target.type.get_size():
                uses.extent = None
            _record(function, parent, uses)
    elif parent.kind in VARIABLES and parent.shape.is_pointer:
        _copy(function.name_of(parent), uses)
    elif parent.operator == "=" and parent.operands[1] is node:
        _copy(function.name_of(parent.operands[0]), uses)
    elif parent.operator not in ("=", "==", "!="):
        _follow(function, node, parent, uses)


def _follow(function: FunctionScan, node: Node, parent: Node, uses: PointerUses) -> None:
    call = function.call_taking(node)
    if call is not None and node is not call.receiver and any(t.function for t in call.targets):
        for target in call.targets:
            positions = (index for index, each in enumerate(target.arguments) if each is node)
            uses.handed_to.update((target.callee, index) for index in positions)
        return
    last = None
    if parent.kind == CursorKind.MEMBER_REF_EXPR or parent.is_unary("*"):
        last = 0
    elif parent.kind == CursorKind.ARRAY_SUBSCRIPT_EXPR and parent.operands[0] is node:
        last = _greatest(function, parent.operands[1])
    if parent.parent and parent.parent.is_unary("&"):
        last = None  # `&p[0]` is a pointer again
    uses.is_followed |= parent.kind != CursorKind.CXX_DELETE_EXPR
    uses.extent = None if last is None or uses.extent is None else max(uses.extent, last + 1)


def _is_only_item(node: Node) -> bool:
    """Whether it is the `p` of a member's initialiser `member{p}`."""
    parent = node.parent
    return (
        parent is not None
        and parent.parent is None
        and parent.operands == [node]
        and parent.kind == CursorKind.INIT_LIST_EXPR
    )


def _initialises_field(function: FunctionScan, root: Node, uses: PointerUses) -> None:
    field = next((each.field for each in function.initialisers if each.value is root), None)
    is_pointer = field is not None and shape_of(field.type).is_pointer
    _copy(Quantity("lasting", full_name(field)) if is_pointer else None, uses)


def _copy(name: Quantity | None, uses: PointerUses) -> None:
    if name is None:  # to where it cannot be traced
        uses.is_followed, uses.extent = True, None
    else:
        uses.copies.add(name)


def _is_test(function: FunctionScan, node: Node) -> bool:
    parent = node.parent
    if node.is_truth or parent is None:
        return node.is_truth
    if parent.operator in ("==", "!="):
        return any(
            part.kind in _NULLS
            for each in parent.operands
            if each is not node
            for part in _bare(each)
        )
    return parent.operator in ("!", "&&", "||") or function.condition(parent) is node


def _bare(node: Node) -> list[Node]:
    """C's NULL is a cast of zero."""
    return node.operands[-1:] if node.kind in CASTS else [node]


def _greatest(function: FunctionScan, index: Node) -> int | None:
    """The greatest value of an index that is never negative."""
    constant = _constant(index)
    if constant is not None:
        return constant if constant >= 0 else None
    if index.operator in ("+", "*") and len(index.operands) == 2:
        left, right = (_greatest(function, each) for each in index.operands)
        if left is None or right is None:
            return None
        return left + right if index.operator == "+" else left * right
    loops = (each for each in index.ancestors() if each.kind == CursorKind.FOR_STMT)
    bounds = (_last_round(function, loop, index.local) for loop in loops if index.local is not None)
    return next((bound for bound in bounds if bound is not None), None)


def _last_round(function: FunctionScan, loop: Node, counter: int | None) -> int | None:
    """The counter's last value: 2 in `for (int i = 0; i < 3; ++i)`, if nothing else changes `i`."""
    if len(loop.children) != 4 or counter is None:
        return None
    start, condition, step, _ = loop.children
    first = next((each.initialiser for each in start.children if each.local == counter), None)
    if first is None or _greatest(function, first) is None or step.operator != "++":
        return None
    if condition.operator not in ("<", "<=") or condition.operands[0].local != counter:
        return None
    for use in function.mentions[counter]:
        # Whatever only reads a number converts it first, from a variable to its value.
        is_read = use.converted is not use.cursor and not (
            use.parent and use.parent.is_update and use.parent.operands[0] is use
        )
        if not is_read and use.parent is not step:
            return None
    limit = _constant(condition.operands[1])
    if limit is None:
        return None
    return max(limit - 1 if condition.operator == "<" else limit, 0)


def _constant(node: Node) -> int | None:
    # libclang must not be asked for the value of what depends on a template's parameters.
    for each in node.walk():
        is_parameter = (
            each.kind in REFERENCES
            and each.declaration is not None
            and each.declaration.kind == CursorKind.TEMPLATE_NON_TYPE_PARAMETER
        )
        if is_parameter or each.shape.is_open:
            return None
    return queries.integer_value(node.cursor)
