"""Finds formulas for the sizes of a result. Where the calls do not bear one out, there is none.

A size that is taken to depend on the data is never wrong, and only costs a compiler some freedom.
"""

import ast
import itertools
import operator
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

import torch

from ...exporting.formulas import Formula, find
from ..facts import DATA_DEPENDENT, Arguments, Layout, Unexplained, evaluate, named

Shape = tuple[int, ...]
_T = TypeVar("_T")
_SEARCHED_TERMS = 6  # the search takes their cube
_OPERATORS: dict[Callable[..., object], ast.operator] = {
    operator.add: ast.Add(),
    operator.sub: ast.Sub(),
    operator.mul: ast.Mult(),
    operator.floordiv: ast.FloorDiv(),
}
_FUNCTIONS: dict[Callable[..., object], str] = {torch.sym_min: "min", torch.sym_max: "max"}


def common(scopes: Sequence[Arguments], kind: type[_T]) -> dict[str, list[_T]]:
    """The values of the arguments that are of this type in every call, by their formulas."""
    found = [named(scope, kind) for scope in scopes]
    names = [name for name in found[0] if all(name in each for each in found)]
    columns = {name: [each[name] for each in found] for name in names}
    return {name: values for name, values in columns.items() if type(values[0]) is kind}


class SizeFitter:
    """`earlier` has the sizes of earlier results that depend on the data, by their formulas."""

    def __init__(self, scopes: Sequence[Arguments], earlier: dict[str, Shape]) -> None:
        self._scopes, self._earlier = scopes, earlier
        self._tensors = common(scopes, Layout)
        self._integers = {name: tuple(values) for name, values in common(scopes, int).items()}
        self._sizes = dict(self._size_terms())
        self.terms = self._sizes | self._integers

    def _size_terms(self) -> Iterator[tuple[str, Shape]]:
        for name, layouts in self._tensors.items():
            ranks = {layout.dim() for layout in layouts}
            axes = range(min(ranks)) if len(ranks) == 1 else range(-min(ranks), min(ranks))
            for axis in sorted(axes, key=lambda axis: (axis < 0, abs(axis))):
                yield f"{name}.size({axis})", tuple(layout.size(axis) for layout in layouts)
            if len(ranks) > 1:
                yield f"{name}.numel()", tuple(layout.numel() for layout in layouts)
        for name in self._scopes[0]:
            values = [scope[name] for scope in self._scopes]
            lengths = tuple(len(value) for value in values if type(value) is tuple)
            if len(lengths) == len(values) and len(set(lengths)) > 1:
                yield f"len({name})", lengths

    def fit(self, shapes: Sequence[Shape]) -> str | list[int | str] | None:
        """Formulas for the sizes of these shapes, or None if nothing explains their rank."""
        wholes: dict[str, list[object]] = {
            f"{n}.shape": [t.shape for t in tensors] for n, tensors in self._tensors.items()
        }
        wholes |= {name: [scope[name] for scope in self._scopes] for name in self._scopes[0]}
        for name, values in wholes.items():
            if values == list(shapes) and any(shapes):
                return name
        if len({len(shape) for shape in shapes}) == 1:
            return [self._fit_one(values) for values in zip(*shapes, strict=True)]
        for name, layouts in self._tensors.items():
            if sizes := self._around_a_slice(name, layouts, shapes):
                return sizes
        return None

    def _around_a_slice(
        self, name: str, layouts: Sequence[Layout], shapes: Sequence[Shape]
    ) -> list[int | str] | None:
        """Sizes that keep a slice of an argument's shape, as `[x.shape[:-1], w.size(0)]` does.

        Such a formula holds for any number of batch axes.
        """
        added = {len(shape) - each.dim() for shape, each in zip(shapes, layouts, strict=True)}
        if len(added) > 1:
            return None
        least = min(layout.dim() for layout in layouts)
        for head, tail, lead in sorted(itertools.product(range(4), repeat=3), key=sum):
            trail = min(added) + head + tail - lead
            kept = [layout.shape[head : layout.dim() - tail] for layout in layouts]
            middles = [shape[lead : len(shape) - trail] for shape in shapes]
            if trail >= 0 and head + tail <= least and kept == middles:
                part = f"[{head or ''}:{-tail or ''}]" if head or tail else ""
                columns = [tuple(shape[axis] for shape in shapes) for axis in range(-trail, lead)]
                fitted = list(map(self._fit_one, columns))
                return [*fitted[trail:], f"{name}.shape{part}", *fitted[:trail]]
        return None

    def _fit_one(self, values: Shape) -> int | str:
        rows = [tuple(term[n] for term in self.terms.values()) for n in range(len(values))]
        distinct = dict(zip(rows, values, strict=True))
        is_constant = len(set(values)) == 1
        for name, term in (self.terms | self._earlier).items():
            if term == values:
                return name
        if any(distinct[row] != value for row, value in zip(rows, values, strict=True)):
            return self._by_floats(values) or DATA_DEPENDENT
        if is_constant and len(distinct) > 1:
            return values[0]
        for formula in self._usual_formulas(with_guesses=len(distinct) > 2):
            if self._gives(formula, values):
                return formula
        if is_constant:
            return values[0]
        return self._by_floats(values) or self._searched(distinct) or DATA_DEPENDENT

    def _gives(self, formula: str, values: Shape) -> bool:
        try:
            pairs = zip(self._scopes, values, strict=True)
            return all(evaluate(formula, scope) == value for scope, value in pairs)
        except (Unexplained, ValueError):
            return False

    def _usual_formulas(self, with_guesses: bool) -> Iterator[str]:
        """Formulas that the search misses: with terms that did not vary, or a term as divisor."""
        # Terms with the same values count once, under the first of their names.
        names = {values: name for name, values in reversed(self.terms.items())}
        terms = [name for values, name in reversed(names.items()) if set(values) != {1}]
        terms = terms[: 2 * _SEARCHED_TERMS]
        yield from (f"{a} * {b}" for a, b in itertools.combinations(terms, 2))
        yield from (f"{name}.numel()" for name in self._tensors)
        if not with_guesses:
            return
        yield from (f"{a} + {b}" for a, b in itertools.combinations(terms, 2))
        yield from (f"{a} + {b} + {c}" for a, b, c in itertools.combinations(terms, 3))
        yield from (f"{a} + 2 * {b}" for a, b in itertools.permutations(terms, 2))
        yield from (f"min({a}, {b})" for a, b in itertools.combinations(terms, 2))
        yield from (f"max({a}, {b})" for a, b in itertools.combinations(terms, 2))
        for size, other in itertools.permutations(terms, 2):
            yield from (f"{size} // {other}", f"({size} + {other} - 1) // {other}")
            yield from (f"{size} - {other}", f"{size} - {other} + 1")
        integers = list(self._integers)[: 2 * _SEARCHED_TERMS]
        for size, window, step in itertools.product(self._sizes, terms, integers):
            yield f"({size} - {window}) // {step} + 1"
            yield from (f"({size} + 2 * {pad} - {window}) // {step} + 1" for pad in integers)

    def _by_floats(self, values: Shape) -> str | None:
        if len(set(values)) < 3:
            return None
        pairs = itertools.product(self._sizes, common(self._scopes, float))
        scaled = (f"int({size} * {factor})" for size, factor in pairs)
        return next((formula for formula in scaled if self._gives(formula, values)), None)

    def _searched(self, samples: dict[Shape, int]) -> str | None:
        """A formula with several steps must also predict a call that it was not fitted to."""
        rows = sorted(samples, key=sum)
        formula = self._search(rows, samples)
        if formula is None:
            return None
        if _steps(formula) > 1 or formula.function in _FUNCTIONS:
            without_last = self._search(rows[:-1], samples) if len(rows) > 2 else None
            value_of = dict(zip(self.terms, rows[-1], strict=True)).__getitem__
            if without_last is None or _value(without_last, value_of) != samples[rows[-1]]:
                return None
        elif len(rows) < 3 and formula.function is operator.add and abs(formula.operands[1]) > 1:
            return None
        return ast.unparse(_tree(formula))

    def _search(self, rows: Sequence[Shape], samples: dict[Shape, int]) -> Formula | None:
        columns: dict[Shape, str] = {}
        for name, column in zip(self.terms, zip(*rows, strict=True), strict=True):
            if len(set(column)) > 1:
                columns.setdefault(column, name)
        terms = [Formula(column, None, (name,)) for column, name in columns.items()]
        terms = terms[:_SEARCHED_TERMS]
        values = tuple(samples[row] for row in rows)
        return find(values, terms, len(terms)) if terms and len(set(values)) > 1 else None


def _steps(formula: object) -> int:
    if not isinstance(formula, Formula) or formula.function is None:
        return 0
    return 1 + sum(map(_steps, formula.operands))


def _value(formula: object, value_of: Callable[[str], int]) -> object:
    if not isinstance(formula, Formula):
        return formula
    if formula.function is None:
        return value_of(formula.operands[0])
    return formula.function(*(_value(operand, value_of) for operand in formula.operands))


def _tree(formula: Formula | float) -> ast.expr:
    if not isinstance(formula, Formula):
        return ast.Constant(formula)
    if formula.function is None:
        return ast.parse(str(formula.operands[0]), mode="eval").body
    if formula.function in _FUNCTIONS:
        return ast.Call(ast.Name(_FUNCTIONS[formula.function]), [*map(_tree, formula.operands)], [])
    left, right = formula.operands
    if formula.function is operator.add and isinstance(right, int) and right < 0:
        return ast.BinOp(_tree(left), ast.Sub(), ast.Constant(-right))
    return ast.BinOp(_tree(left), _OPERATORS[formula.function], _tree(right))
