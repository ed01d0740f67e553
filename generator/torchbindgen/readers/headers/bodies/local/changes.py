"""Whether the code around a variable's name may change the variable, or what it leads to."""

from clang.cindex import Cursor, CursorKind

from torchbindgen.readers.headers.bodies.local import library
from torchbindgen.readers.headers.bodies.local.calls import CallSite, is_mutable, pattern_of
from torchbindgen.readers.headers.bodies.local.function import FunctionScan
from torchbindgen.readers.headers.bodies.local.shapes import Shape
from torchbindgen.readers.headers.bodies.local.syntax import CASTS, VARIABLES, Node
from torchbindgen.readers.headers.libclang import cursors


def accessed_field(function: Cursor | None) -> Node | None:
    """The field, if all that this method does is to return it, as TORCH_ARG's getters do."""
    definition = pattern_of(function).get_definition() if function is not None else None
    if not definition:
        return None
    for body in cursors.children(definition, CursorKind.COMPOUND_STMT):
        statements = cursors.children(body)
        if len(statements) == 1 and cursors.kind(statements[0]) == CursorKind.RETURN_STMT:
            returned = Node(statements[0]).operands
            if returned and returned[0].is_field and returned[0].is_on_this:
                return returned[0]
    return None


class Changes:
    def __init__(self, function: FunctionScan) -> None:
        self._function = function
        self._aliases: set[int] = set()  # that are being looked at

    def is_changed(self, node: Node, is_handle: bool = False) -> bool:
        """Whether this use may change the node, or with `is_handle`, what the node points to."""
        parent, shape = node.parent, node.shape
        call = self._function.call_taking(node)
        if call is not None:
            return self._by_call(call, node, is_handle)
        if parent is None:
            return False
        if parent.is_update and parent.operands[0] is node:
            return not is_handle or self.is_changed(parent, is_handle)
        if parent.kind in VARIABLES:
            return self._through(parent)
        if parent.kind == CursorKind.CXX_FOR_RANGE_STMT:
            variables = [each for each in parent.children if each.kind in VARIABLES]
            return parent.operands[0] is node and any(map(self._through, variables))
        if parent.kind == CursorKind.RETURN_STMT:
            result = self._function.result
            is_exposed = result is not None and (is_mutable(result) or _is_mutable_handle(result))
            return is_exposed and not shape.leads_to_module and node.enclosing_lambda is None
        if parent.kind == CursorKind.MEMBER_REF_EXPR:
            return not shape.leads_to_module and self.is_changed(parent)
        if parent.kind == CursorKind.ARRAY_SUBSCRIPT_EXPR or parent.is_unary("*"):
            return parent.operands[0] is node and self.is_changed(parent)
        if parent.is_unary("&"):
            return self.is_changed(parent, is_handle=True)
        if parent.operator == "=":  # the address is kept somewhere
            return _is_mutable_handle(shape) and _is_mutable_handle(parent.shape)
        if parent.kind in CASTS or parent.kind == CursorKind.CONDITIONAL_OPERATOR:
            return not node.is_truth and self.is_changed(parent, is_handle)
        return parent.shape.is_pointer and self.is_changed(parent, is_handle=True)

    def _by_call(self, call: CallSite, node: Node, is_handle: bool) -> bool:
        shape, name = node.shape, call.name
        if node is call.receiver and name == "operator=":
            return not is_handle
        if shape.is_tensor or shape.leads_to_module:
            may_assign = call.is_own or name in library.SWAPS or name == "tie"
            return (
                may_assign
                and node is not call.receiver
                and not shape.target.is_module
                and call.changes(node)
            )
        if node is call.receiver:
            return self._by_method(call, shape, is_handle)
        if name in library.PASSING_THROUGH and not (call.is_own or call.is_method):
            is_moved = name == "move" and shape.record is not None
            return is_moved or self.is_changed(call.node, not call.gives_reference)
        if call.is_construction and not call.is_own and _is_mutable_handle(call.node.shape):
            return self.is_changed(call.node, is_handle=True)
        if shape.is_view and _is_mutable_handle(shape):
            is_source = name in library.COPY_TO_LAST and node in call.arguments[:2]
            is_read = name in library.READING_ALGORITHMS or call.is_construction or call.is_method
            return call.is_own or not (is_read or is_source)
        return call.changes(node)

    def _by_method(self, call: CallSite, receiver: Shape, is_handle: bool) -> bool:
        if call.is_own:
            is_getter = accessed_field(call.function) is not None
            return not call.is_const and (not is_getter or self.is_changed(call.node))
        if call.is_const or call.name in library.READING_METHODS:
            if call.gives_reference:
                return self.is_changed(call.node)
            return _is_mutable_handle(call.node.shape) and self.is_changed(call.node, True)
        if call.named is None:  # a function pointer, or in a template any callable, is called
            return receiver.name in library.ENGINES
        is_step = is_handle and receiver.is_view
        return not is_step and call.name != "forward"

    def _through(self, variable: Node) -> bool:
        """Whether this variable is another name for the thing, and is used to change it."""
        shape = variable.shape
        is_alias = is_mutable(shape) or _is_mutable_handle(shape.plain) or shape.is_open
        if not is_alias or variable.local is None or variable.local in self._aliases:
            return False
        self._aliases.add(variable.local)
        names = [each.local for each in (variable, *variable.children) if each.kind in VARIABLES]
        uses = [use for name in names if name is not None for use in self._function.mentions[name]]
        found = any(self.is_changed(use, not is_mutable(shape) or shape.is_pointer) for use in uses)
        self._aliases.remove(variable.local)
        return found


def _is_mutable_handle(shape: Shape) -> bool:
    if shape.leads_to_module or shape.name in ("basic_string_view", "ArrayRef"):
        return False
    behind = shape.pointee or shape.element
    return (
        behind is not shape
        and not shape.is_reference
        and not behind.is_const
        and "const" not in shape.name
    )
