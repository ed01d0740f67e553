"""Finds a formula that gives a number from the sizes of tensors, given a few samples of both.

Few samples fit many formulas, so this prefers the simplest, and the caller must check it.
"""

import itertools
import math
import operator
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import reduce
from typing import Any

import torch

Values = tuple[Any, ...]  # an int or a float for each sample
FLOAT_TOLERANCE = 5e-7  # relative; C++ often computes a scale as a 32-bit float


@dataclass(frozen=True)
class Formula:
    """`function(*operands)`, with its value in each sample. A size has no function."""

    values: Values
    function: Callable[..., object] | None = None
    operands: tuple[Any, ...] = ()  # formulas and plain numbers; for a size, where it is read


def agree(first: object, second: object) -> bool:
    if isinstance(first, float) and isinstance(second, float):
        both_nan = math.isnan(first) and math.isnan(second)
        return both_nan or math.isclose(first, second, rel_tol=FLOAT_TOLERANCE)
    return type(first) is type(second) and bool(first == second)


def find(values: Values, sizes: Sequence[Formula], input_count: int) -> Formula | None:
    """A formula that gives all the values. The sizes of the inputs come first among `sizes`."""
    search = _Search(sizes, input_count)
    candidates = search.floats(values) if isinstance(values[0], float) else search.integers(values)
    return next((c for c in candidates if all(map(agree, c.values, values))), None)


def approximate(values: Values, sizes: Sequence[Formula], input_count: int) -> Formula | float:
    """The constant or smooth formula that gives the first value, and most of the others.

    It is for values that code chose by a branch: this formula stops holding at that branch.
    """
    products = _Search(sizes, input_count).products
    first: float = values[0]
    if isinstance(first, float):
        candidates = [f for term in products for f in _scaled_powers(values, term)]
    else:
        candidates = [f for term in products for f in _lines(values, term)]
    best = max(candidates, key=lambda c: sum(map(agree, c.values, values)), default=None)
    if best is None or sum(map(agree, best.values, values)) <= values.count(first):
        return first
    return best


class _Search:
    """Proposes formulas, simplest first. A proposal need not give all the values."""

    def __init__(self, sizes: Sequence[Formula], input_count: int) -> None:
        self.sizes = sizes
        self.inputs = sizes[:input_count]
        self.products = _products(sizes, 3)
        self.input_products = _products(self.inputs, 3)

    def integers(self, values: Values) -> Iterator[Formula]:
        for term in self.products:
            yield from itertools.islice(_lines(values, term), 1)
        yield from self._polynomials(values)
        terms = list(dict.fromkeys([*self.sizes, *_products(self.inputs, 2)]))
        # With only two distinct values, a nested formula would spell out a branch.
        depths = 3 if len(set(values)) > 2 else 1
        for depth in range(depths):
            yield from self._nested(values, terms, depth)

    def floats(self, values: Values) -> Iterator[Formula]:
        if not all(map(math.isfinite, values)):
            return
        for term in self.products:
            yield from _scaled_powers(values, term)
        if all(value.is_integer() for value in values):
            integers = tuple(map(int, values))
            yield from (_apply(torch.sym_float, formula) for formula in self.integers(integers))
        for term in self.products:
            yield from _shifted_powers(values, term)
        for above, below in itertools.permutations(_products(self.inputs, 2), 2):
            if all(below.values):
                yield from _scaled_powers(values, _apply(operator.truediv, above, below))

    def _polynomials(self, values: Values) -> Iterator[Formula]:
        """Sums of a few products, such as `height + width` or `(n * n + n) / 2`."""
        sums = itertools.chain(
            *(itertools.combinations(self.input_products, count) for count in (2, 3, 4)),
            itertools.combinations(self.sizes, 2),
        )
        wanted = torch.tensor([[v - values[0]] for v in values], dtype=torch.float64, device="cpu")
        for terms in itertools.islice(sums, 6000):
            if len(terms) + 2 > len(values):
                continue  # any values would fit
            matrix = wanted.new_tensor([term.values for term in terms]).T
            solution = torch.linalg.lstsq(matrix - matrix[0], wanted).solution.flatten().tolist()
            factors = [Fraction(factor).limit_denominator(64) for factor in solution]
            divisor = math.lcm(*(factor.denominator for factor in factors))
            parts = [_line(term, int(f * divisor)) for term, f in zip(terms, factors, strict=True)]
            total = reduce(lambda a, b: _apply(operator.add, a, b), parts)
            yield _line(total, 1, values[0] * divisor - total.values[0], divisor)

    def _nested(self, values: Values, terms: list[Formula], depth: int) -> Iterator[Formula]:
        """A formula of one term, inside `depth` products and sums: `batch * (length // 2)`."""
        if depth == 0:
            for term in terms:
                yield from itertools.islice(_lines(values, term), 1)
                yield from _quotients(values, term)
                yield from _clamped(values, term)
            return

        def inner(rest: Iterable[int]) -> Iterator[Formula]:
            wanted = tuple(rest)
            found = self._nested(wanted, terms, depth - 1) if len(set(wanted)) > 1 else ()
            return (formula for formula in found if formula.values == wanted)

        step = math.gcd(*(value - values[0] for value in values))
        if step > 1:
            yield from (_line(f, step, values[0] % step) for f in inner(v // step for v in values))
        for factor in self._factors():
            if all(d and v % d == 0 for v, d in zip(values, factor.values, strict=True)):
                rest = map(operator.floordiv, values, factor.values)
                yield from (_apply(operator.mul, factor, f) for f in inner(rest))
        for size, sign in itertools.product(self.inputs, (1, -1)):
            part = _line(size, sign)
            rest = map(operator.sub, values, part.values)
            yield from (_apply(operator.add, part, f) for f in inner(rest))

    def _factors(self) -> Iterator[Formula]:
        yield from self.sizes
        for size in self.inputs:
            yield from (_line(size, 1, offset) for offset in (-1, 1, -2, 2))
            for divisor in (2, 3, 4, 7, 8, 14, 16, 32):
                yield from (_line(size, 1, offset, divisor) for offset in (0, divisor - 1))


def _apply(function: Callable[..., object], *operands: object) -> Formula:
    columns = [o.values if isinstance(o, Formula) else itertools.repeat(o) for o in operands]
    return Formula(tuple(map(function, *columns)), function, operands)


def _products(sizes: Sequence[Formula], degree: int) -> list[Formula]:
    return [
        reduce(lambda a, b: _apply(operator.mul, a, b), factors)
        for count in range(1, degree + 1)
        for factors in itertools.combinations_with_replacement(sizes, count)
    ]


def _line(term: Formula, factor: float, offset: float = 0, divisor: int = 1) -> Formula:
    """`(factor * term + offset) // divisor`, without the steps that change nothing."""
    if factor != 1:
        term = _apply(operator.mul, term, factor)
    if offset != 0:
        term = _apply(operator.add, term, offset)
    return term if divisor == 1 else _apply(operator.floordiv, term, divisor)


def _lines(values: Values, term: Formula) -> Iterator[Formula]:
    """The lines with a whole slope through the first sample and each other."""
    for size, value in zip(term.values, values, strict=True):
        run, rise = size - term.values[0], value - values[0]
        if run and rise and rise % run == 0:
            yield _line(term, rise // run, values[0] - rise // run * term.values[0])


def _quotients(values: Values, term: Formula) -> Iterator[Formula]:
    """`(a * term + b) // d`, as in pooling, and in scaling by a fraction."""
    pairs = sorted(set(zip(term.values, values, strict=True)))
    run, rise = pairs[-1][0] - pairs[0][0], pairs[-1][1] - pairs[0][1]
    if not run or not rise or any(b[1] < a[1] for a, b in itertools.pairwise(pairs)):
        return
    powers_of_two = [2**n for n in range(1, 13)]
    for divisor in dict.fromkeys([*powers_of_two, *range(3, 101), max(2, round(run / rise))]):
        factor = max(1, round(divisor * rise / run))
        if factor > 1 and divisor > 20:
            continue  # so fine a fraction fits by chance
        gaps = [divisor * value - factor * size for size, value in pairs]
        least, most = max(gaps), min(gaps) + divisor - 1
        if least <= most:
            usual = [offset for offset in (0, divisor - 1) if least <= offset <= most]
            if usual or len(set(values)) > 2:  # any single step would fit, and that is a branch
                yield _line(term, factor, usual[0] if usual else least, divisor)


def _clamped(values: Values, term: Formula) -> Iterator[Formula]:
    """`min(line, limit)` and `max(line, limit)`."""
    for function, limit in ((torch.sym_min, max(values)), (torch.sym_max, min(values))):
        size, value = next(p for p in zip(term.values, values, strict=True) if p[1] != limit)
        for slope in (1, -1):
            yield _apply(function, _line(term, slope, value - slope * size), limit)


def _powers(term: Formula) -> Iterator[Formula]:
    number = _apply(torch.sym_float, term)
    yield number
    if all(value > 0 for value in term.values):
        root = _apply(operator.pow, number, 0.5)
        yield from (
            _apply(operator.truediv, 1.0, number),
            root,
            _apply(operator.truediv, 1.0, root),
        )


def _scaled_powers(values: Values, term: Formula) -> Iterator[Formula]:
    """`c * term`, `c / term`, and the same of its square root."""
    for power in _powers(term):
        if power.values[0]:
            yield _line(power, _rounded(values[0] / power.values[0]))


def _shifted_powers(values: Values, term: Formula) -> Iterator[Formula]:
    """Powers of `term + k`, as in `1 / (n - 1)`, and powers plus a constant, as in `1 - 1 / n`."""
    low, high = (term.values.index(end(term.values)) for end in (min, max))
    if all(values):  # zero has no negative power
        for exponent in (1, -1, 2, -2):
            first, last = values[low] ** exponent, values[high] ** exponent
            if first != last:
                slope = (last - first) / (term.values[high] - term.values[low])
                shift = round(first / slope) - term.values[low]
                yield from _scaled_powers(values, _line(term, 1, shift))
    for power in _powers(term):
        if run := power.values[high] - power.values[low]:
            slope = _rounded((values[high] - values[low]) / run)
            yield _line(power, slope, _rounded(values[low] - slope * power.values[low]))


def _rounded(number: float) -> float:
    """The short decimal that the code most likely had, if there is one."""
    short = float(f"{number:.4g}")
    return short if agree(short, number) else number
