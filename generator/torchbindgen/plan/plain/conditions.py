"""A guard's Python condition as C++, for the part of Python that means the same in both."""

import ast
from collections.abc import Mapping
from dataclasses import dataclass

from torchbindgen.model import known_types as known
from torchbindgen.model.cpp_type import CppType
from torchbindgen.plan.ir.expressions import Code, in_runtime
from torchbindgen.plan.plain.terms import (
    SELF,
    Create,
    Member,
    Operation,
    Scalar,
    Symbol,
    Term,
    call,
    call_on,
    operation,
)
from torchbindgen.plan.plain.types import Inexpressible, Types
from torchbindgen.plan.types.options import options_of

_BOOL, _INT, _FLOAT = CppType("bool"), CppType("int64_t"), CppType("double")
_TRUE = Symbol("true")
_COMPARISONS = {
    ast.Eq: "==",
    ast.NotEq: "!=",
    ast.Lt: "<",
    ast.LtE: "<=",
    ast.Gt: ">",
    ast.GtE: ">=",
}
_ARITHMETIC = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*"}
_SIZED = (*known.CONTAINERS, known.STRING.name)
# The runtime's rules that the header of casters has in C++ too.
_RULES = ("lstm_weights_misfit",)


@dataclass(frozen=True)
class Typed:
    term: Term
    type: CppType


class Conditions:
    def __init__(
        self,
        types: Types,
        names: Mapping[str, Typed],
        paths: Mapping[str, tuple[tuple[str, ...], ...]],
    ) -> None:
        """`paths` lead to the options that the default form shows as attributes of `self`."""
        self.types = types
        self.names = names
        self.paths = paths

    def translate(self, condition: Code) -> Term:
        try:
            return self._truth(ast.parse(condition.text.strip(), mode="eval").body)
        except Inexpressible as part:
            raise Inexpressible(f"its guard cannot be written in C++, for `{part}`") from None

    def _truth(self, node: ast.expr) -> Term:
        match node:
            case ast.BoolOp(ast.And(), values):
                return _joined("&&", [t for t in map(self._truth, values) if t != _TRUE])
            case ast.BoolOp(ast.Or(), values):
                return _joined("||", [*map(self._truth, values)])
            case ast.UnaryOp(ast.Not(), operand):
                return operation("!", self._truth(operand))
            case ast.Compare(left, operators, others):
                pairs = zip([left, *others], operators, others, strict=False)
                return _joined("&&", [self._comparison(*each) for each in pairs])
        value = self._value(node)
        if value.type.name in _SIZED:
            return operation("!", call_on(value.term, "empty"))
        return self._number(node).term

    def _comparison(self, left: ast.expr, operator: ast.cmpop, right: ast.expr) -> Term:
        match left, operator, right:
            case _, ast.Is() | ast.IsNot(), ast.Constant(None):
                value = self._value(left)
                if value.type.name != known.OPTIONAL:
                    raise Inexpressible(f"{ast.unparse(left)} is None")
                present = call_on(value.term, "has_value")
                return operation("!", present) if isinstance(operator, ast.Is) else present
            case _, ast.In() | ast.NotIn(), ast.Tuple(items) | ast.List(items) if items:
                found = _joined("||", [self._comparison(left, ast.Eq(), item) for item in items])
                return found if isinstance(operator, ast.In) else operation("!", found)
            case (
                ast.Subscript(ast.Attribute(of, "shape"), ast.Slice(None, ast.Constant(1), None)),
                ast.Eq(),
                ast.Tuple([size]),
            ):
                tensor = self._tensor(of)
                first = operation("==", call_on(tensor, "size", Scalar(0)), self._number(size).term)
                return operation("&&", operation(">", call_on(tensor, "dim"), Scalar(0)), first)
        if type(operator) not in _COMPARISONS:
            raise Inexpressible(ast.unparse(ast.Compare(left, [operator], [right])))
        first_value, second_value = self._value(left), self._value(right)
        are_texts = first_value.type == second_value.type == known.STRING
        if not are_texts or isinstance(first_value.term, Scalar):
            first_value, second_value = self._number(left), self._number(right)
        return operation(_COMPARISONS[type(operator)], first_value.term, second_value.term)

    def _value(self, node: ast.expr) -> Typed:
        match node:
            case ast.Constant(bool() | int() | float() | str() as constant):
                kinds = {bool: _BOOL, int: _INT, float: _FLOAT, str: known.STRING}
                return Typed(Scalar(constant), kinds[type(constant)])
            case ast.Name(name) if name in self.names:
                return self.names[name]
            case ast.UnaryOp(ast.USub(), operand):
                number = self._number(operand)
                return Typed(operation("-", number.term), number.type)
            case ast.BinOp(left, operator, right):
                return self._arithmetic(node, self._number(left), operator, self._number(right))
            case ast.Attribute(of, "ndim"):
                return Typed(call_on(self._tensor(of), "dim"), _INT)
            case ast.Subscript(ast.Attribute(of, "shape"), index):
                return Typed(call_on(self._tensor(of), "size", self._number(index).term), _INT)
            case ast.Attribute(of, name) if found := self._attribute(self._value(of), name):
                return found
            case ast.Call(function, arguments, []) if found := self._call(function, arguments):
                return found
        raise Inexpressible(ast.unparse(node))

    def _attribute(self, owner: Typed, name: str) -> Typed | None:
        fields = self.types.public_fields(owner.type)
        for each in fields:
            if each.name == name:
                return Typed(Member(owner.term, each.field.name), each.field.type.decayed)
        if owner.term != SELF:
            return None
        for path in self.paths.get(name, ()):
            for field in (public.field for public in fields if public.field.name == path[0]):
                option = options_of(self.types.conversions, field.type).get(path[-1])
                if option:
                    holder = Member(owner.term, field.name)
                    return Typed(call_on(holder, option.option.name), option.option.type)
        return None

    def _arithmetic(
        self, node: ast.expr, left: Typed, operator: ast.operator, right: Typed
    ) -> Typed:
        are_integers = not {left.type.name, right.type.name} & known.FLOATS
        if isinstance(operator, ast.Mod) and are_integers:
            self.types.helpers.add("modulo")
            return Typed(call("glue::modulo", left.term, right.term), _INT)
        if type(operator) not in _ARITHMETIC:
            raise Inexpressible(ast.unparse(node))
        wide = _INT if are_integers else _FLOAT
        first = left.term if left.type == wide else Create(wide, (left.term,), "cast")
        return Typed(operation(_ARITHMETIC[type(operator)], first, right.term), wide)

    def _call(self, function: ast.expr, arguments: list[ast.expr]) -> Typed | None:
        rule = ast.unparse(function).removeprefix(in_runtime("rules."))
        match function, arguments:
            case _, [ast.Name("self")] if rule in _RULES:
                self.types.helpers.add(rule)
                return Typed(call(f"glue::{rule}", SELF), _BOOL)
            case ast.Attribute(ast.Name("torch"), "is_tensor"), [tensor]:
                self._tensor(tensor)
                return Typed(_TRUE, _BOOL)
            case ast.Name("len"), [sized] if self._value(sized).type.name in known.CONTAINERS:
                size = call_on(self._value(sized).term, "size")
                return Typed(Create(_INT, (size,), "cast"), _INT)
            case ast.Attribute(of, "dim" | "numel" as method), []:
                if self._value(of).type == known.TENSOR:
                    return Typed(call_on(self._tensor(of), method), _INT)
            case ast.Attribute(of, "size"), [index]:
                return Typed(call_on(self._tensor(of), "size", self._number(index).term), _INT)
        if isinstance(function, ast.Attribute) and not arguments:
            owner = self._value(function.value)
            for each in options_of(self.types.conversions, owner.type).values():
                if each.name == function.attr:
                    return Typed(call_on(owner.term, each.option.name), each.option.type)
        return None

    def _number(self, node: ast.expr) -> Typed:
        value = self._value(node)
        name = value.type.name
        if name.startswith(("unsigned", "size_t")):  # C++ would make the other operand unsigned
            return Typed(Create(_FLOAT, (value.term,), "cast"), _FLOAT)
        if name not in (*known.INTEGERS, *known.FLOATS, "bool"):
            raise Inexpressible(ast.unparse(node))
        return value

    def _tensor(self, node: ast.expr) -> Term:
        value = self._value(node)
        if value.type != known.TENSOR:
            raise Inexpressible(ast.unparse(node))
        return value.term


def _joined(symbol: str, terms: list[Term]) -> Term:
    return Operation(symbol, tuple(terms)) if terms[1:] else next(iter(terms), _TRUE)
