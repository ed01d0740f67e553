"""Which variables a body computes from which, and on which it branches."""

from collections.abc import Iterable

from clang.cindex import CursorKind

from torchbindgen.readers.headers.bodies.facts import RESULT, SIZE, Quantity, SizeCall, SizeFacts
from torchbindgen.readers.headers.bodies.local import library
from torchbindgen.readers.headers.bodies.local.calls import CallSite
from torchbindgen.readers.headers.bodies.local.function import FunctionScan
from torchbindgen.readers.headers.bodies.local.syntax import LISTS, VARIABLES, Node, full_name
from torchbindgen.readers.headers.libclang import cursors

_NONE: frozenset[Quantity] = frozenset()


def size_facts(function: FunctionScan) -> SizeFacts:
    return _SizeReader(function).facts


class _SizeReader:
    def __init__(self, function: FunctionScan) -> None:
        self._function = function
        self.facts = SizeFacts()
        self._origins: dict[Node, frozenset[Quantity]] = {}
        # In reverse, each node comes after all that lie below it.
        for node in reversed(function.nodes):
            if node.is_expression:
                found = self._expression(node)
                # A tensor's values are no sizes, whatever it was made from.
                is_inert = node.shape.is_tensors or node.shape.leads_to_module
                self._origins[node] = _NONE if is_inert else found
            self._statement(node)
        for each in function.initialisers:
            if each.field is not None:
                self._flow([Quantity("lasting", full_name(each.field))], self._of([each.value]))
        self.facts.calls.extend(
            SizeCall(each, (), (), Quantity("call", -1)) for each in function.implied
        )

    def _of(self, nodes: Iterable[Node | None]) -> frozenset[Quantity]:
        return _NONE.union(*(self._origins.get(node, _NONE) for node in nodes if node))

    def _flow(self, targets: Iterable[Quantity | None], origins: frozenset[Quantity]) -> None:
        for target in targets:
            if target is not None and origins:
                self.facts.flows.setdefault(target, set()).update(origins)

    def _variables(self, node: Node | None) -> frozenset[Quantity]:
        """What changes if this is assigned to: for `shape[0]`, `shape`."""
        while node is not None:
            if (name := self._function.name_of(node)) is not None:
                return frozenset({name})
            call = self._function.calls.get(node)
            if call is not None and call.name == "tie":
                return _NONE.union(*map(self._variables, call.arguments))
            node = next(iter(call.operands if call else node.operands), None)
        return _NONE

    def _statement(self, node: Node) -> None:
        function = self._function
        if node.kind in VARIABLES:
            name = function.name_of(node)
            self._flow([name], self._of([node.initialiser]))
            if name is not None:
                bindings = (each for each in node.children if each.kind in VARIABLES)
                self._flow(map(function.name_of, bindings), frozenset({name}))
                if node.shape.is_reference and not node.shape.target.is_const:
                    self._flow(self._variables(node.initialiser), frozenset({name}))
        elif node.kind == CursorKind.RETURN_STMT:
            closure = node.enclosing_lambda
            self._flow(
                [_of_lambda(closure, "result") if closure else RESULT], self._of(node.operands)
            )
        elif node.kind == CursorKind.CXX_FOR_RANGE_STMT and node.operands:
            source = node.operands[0]
            variables = (each for each in node.children if each.kind in VARIABLES)
            self._flow(map(function.name_of, variables), self._of([source]))
            if source.shape.name in library.COUNTING_RANGES or source.shape.is_open:
                self.facts.branches.update(self._of([source]))
        elif node.operator in ("&&", "||"):
            self._branch(node, node.operands[0])
        elif (condition := function.condition(node)) is not None:
            self._branch(node, condition)

    def _branch(self, node: Node, condition: Node) -> None:
        origins = self._of([condition])
        if origins and not self._function.is_check(node) and not self._is_in_check(node):
            self.facts.branches.update(origins)

    def _is_in_check(self, node: Node) -> bool:
        function = self._function
        return any(
            each.parent
            and function.condition(each.parent) is each
            and function.is_check(each.parent)
            for each in (node, *node.ancestors())
        )

    def _expression(self, node: Node) -> frozenset[Quantity]:
        if node in self._function.calls:
            return self._call(self._function.calls[node])
        if node.kind == CursorKind.LAMBDA_EXPR:
            parameters = (each for each in node.children if each.kind == CursorKind.PARM_DECL)
            self._flow(
                map(self._function.name_of, parameters), frozenset({_of_lambda(node, "given")})
            )
            return frozenset({_of_lambda(node, "result")})
        found = self._of(node.operands)
        if node.kind in LISTS and node.shape.own_class is not None:
            fields = cursors.children(node.shape.own_class, CursorKind.FIELD_DECL)
            self._flow((Quantity("lasting", full_name(each)) for each in fields), found)
        if node.is_update:
            self._flow(self._variables(node.operands[0]), self._of(node.operands[1:]))
        name = self._function.name_of(node)
        return found | {name} if name is not None else found

    def _call(self, call: CallSite) -> frozenset[Quantity]:
        found = _NONE
        for target in call.targets:
            result = Quantity("call", len(self.facts.calls))
            arguments = tuple(self._of([each]) for each in target.arguments)
            outputs = tuple(
                self._variables(each) if each and call.changes(each) else _NONE
                for each in target.arguments
            )
            self.facts.calls.append(SizeCall(target.callee, arguments, outputs, result))
            found |= {result}
        if call.is_own:
            return found | self._of([call.receiver])
        if _is_size(call):
            return frozenset({SIZE})
        if call.is_method and call.name in library.COUNTS and not call.arguments:
            return found
        given = self._of(call.arguments)
        for each in call.operands:
            if each.shape.is_closure:
                others = (other for other in call.arguments if other is not each)
                self._flow([_of_lambda(each, "given")], self._of(others))
        changes = not call.is_const and call.name not in library.LOOKUPS
        if changes and call.receiver is not None and not call.receiver.shape.is_tensors:
            self._flow(self._variables(call.receiver), given)
        elif call.name in library.SWAPS | library.COPY_TO_FIRST | library.COPY_TO_LAST:
            self._flow(_NONE.union(*map(self._variables, call.arguments)), given)
        return found | given | self._of([call.receiver])


def _is_size(call: CallSite) -> bool:
    if call.name not in library.SIZES or not call.operands:
        return False
    subject = call.object or call.operands[0].shape
    if subject.is_open:
        return call.name != "size" or len(call.operands) > 1
    return subject.is_tensor or "TensorAccessor" in subject.name


def _of_lambda(closure: Node, part: str) -> Quantity:
    return Quantity("local", f"{closure.shape.number} {part}")
