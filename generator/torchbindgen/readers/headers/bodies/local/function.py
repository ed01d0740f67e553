"""The code that one function runs, in the form that each of the analyses starts from."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from clang.cindex import Cursor, CursorKind

from torchbindgen.readers.headers.bodies.facts import CallTarget, Quantity
from torchbindgen.readers.headers.bodies.local import library
from torchbindgen.readers.headers.bodies.local.calls import CallSite
from torchbindgen.readers.headers.bodies.local.shapes import Shape
from torchbindgen.readers.headers.bodies.local.syntax import CHOICES, LOOPS, Node, identity

_EXITS = (CursorKind.RETURN_STMT, CursorKind.BREAK_STMT, CursorKind.CONTINUE_STMT)


@dataclass(frozen=True)
class Initialiser:
    field: Cursor | None  # None for a base, or another constructor of the same class
    value: Node


class FunctionScan:
    def __init__(
        self,
        parameters: Sequence[Cursor] = (),
        result: Shape | None = None,
        statements: Sequence[Node] = (),
        initialisers: Sequence[Initialiser] = (),
        implied: Sequence[CallTarget] = (),
    ) -> None:
        self.parameters = parameters
        self.result = result
        self.statements = statements
        self.initialisers = initialisers
        self.implied = implied  # what a constructor runs on `this` without saying so
        roots = [*(each.value for each in initialisers), *statements]
        self.nodes = [node for root in roots for node in root.walk()]
        self.calls = {
            node: CallSite(node) for node in self.nodes if node.kind == CursorKind.CALL_EXPR
        }
        self.positions = {identity(each): index for index, each in enumerate(parameters)}
        self.mentions: dict[int, list[Node]] = defaultdict(list)  # of each local variable
        for node in self.nodes:
            if node.kind == CursorKind.DECL_REF_EXPR and node.local is not None:
                self.mentions[node.local].append(node)

    def name_of(self, node: Node) -> Quantity | None:
        """The variable that it names or declares."""
        if node.local in self.positions:
            return Quantity("parameter", self.positions[node.local])
        if node.local is not None:
            return Quantity("local", node.local)
        return Quantity("lasting", node.lasting) if node.lasting else None

    def call_taking(self, node: Node) -> CallSite | None:
        """The call of which this is an argument or the receiver."""
        for above in (node.parent, node.parent and node.parent.parent):
            if above in self.calls and node in self.calls[above].operands:
                return self.calls[above]
        return None

    def condition(self, node: Node) -> Node | None:
        """The condition of a choice or a loop."""
        if node.kind == CursorKind.DO_STMT:
            return node.children[-1]
        if node.kind not in CHOICES and node.kind not in LOOPS:
            return None
        heads = [each for each in node.children[:-1] if each.is_expression]
        return next((each for each in heads if not self._is_step(each)), None)

    def _is_step(self, node: Node) -> bool:
        """Whether it is the `i = 0` or `++i` beside a condition, which libclang does not mark."""
        name = self.calls[node].name if node in self.calls else ""
        is_step = node.is_update or node.operator == "," or name in ("operator++", "operator--")
        return is_step and not node.is_truth

    def is_check(self, node: Node) -> bool:
        """Whether it is a choice that decides no more than whether to fail."""
        condition = self.condition(node)
        if condition is None or node.kind in LOOPS or node.kind == CursorKind.SWITCH_STMT:
            return False
        arms = node.children[node.children.index(condition) + 1 :]
        return any(map(self._fails, arms)) or all(map(self._only_checks, arms))

    def aborts(self, node: Node) -> bool:
        """Whether one way through this choice ends the process, as `assert` does."""
        calls = (self.calls[each] for each in node.walk() if each in self.calls)
        return self.is_check(node) and any(call.name in library.ABORTING for call in calls)

    def _fails(self, node: Node) -> bool:
        if node.kind == CursorKind.COMPOUND_STMT:
            leaves = any(each.kind in _EXITS for each in node.walk())
            return not leaves and any(map(self._fails, node.children))
        if node in self.calls:
            name = self.calls[node].name
            return name in library.THROWING or name in library.ABORTING
        return bool(node.kind == CursorKind.CXX_THROW_EXPR)

    def _only_checks(self, node: Node) -> bool:
        if node.kind == CursorKind.COMPOUND_STMT:
            return all(map(self._only_checks, node.children))
        if node.kind == CursorKind.DO_STMT:  # as macros wrap their statements
            return self._only_checks(node.children[0])
        if (condition := self.condition(node)) is not None and node.kind not in LOOPS:
            return all(map(self._only_checks, node.children[node.children.index(condition) + 1 :]))
        is_idle = node.kind == CursorKind.NULL_STMT
        is_marker = node in self.calls and self.calls[node].name == "deprecated_AT_ERROR"
        return is_idle or is_marker or self._fails(node)
