"""What the overrides say of a kernel. The generator's `model/kernel_facts.py` explains each fact.

A formula is Python, which the generator has checked. It is evaluated on fake tensors to make a
promise, on real ones to check that, and on `Layout`s to test it against recorded calls.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from types import CodeType
from typing import Any, NamedTuple, TypedDict, TypeVar, overload

import torch
from torch import Tensor

from ..core.caching import cache
from .torch_private import is_faking, shares_memory

DATA_DEPENDENT = "data-dependent"
Arguments = Mapping[str, object]
_T = TypeVar("_T")
_Size = int | torch.SymInt


class Layout(NamedTuple):
    """All of a tensor but its values. It answers formulas as the tensor would."""

    shape: tuple[int, ...]
    strides: tuple[int, ...]
    dtype: torch.dtype
    device: torch.device
    offset: int = 0

    @classmethod
    def of(cls, tensor: Tensor) -> "Layout":
        if tensor.layout != torch.strided:
            return cls(tuple(tensor.shape), (), tensor.dtype, tensor.device)
        offset = int(tensor.storage_offset())
        return cls(tuple(tensor.shape), tensor.stride(), tensor.dtype, tensor.device, offset)

    def size(self, axis: int) -> int:
        return self.shape[axis]

    def dim(self) -> int:
        return len(self.shape)

    def numel(self) -> int:
        return math.prod(self.shape)

    def order(self) -> list[int]:
        """Its axes from the outermost in, as `empty_like` keeps them. An expanded one stays put."""
        strides = dict(enumerate(self.strides))
        moving = sorted((a for a in strides if strides[a]), key=lambda axis: -strides[axis])
        return [moving.pop(0) if strides.get(axis) else axis for axis in range(self.dim())]

    def is_dense_in(self, order: Sequence[int]) -> bool:
        if sorted(order) != list(range(len(self.strides))):
            return False
        expected = 1
        for axis in reversed(order):
            if self.shape[axis] > 1 and self.strides[axis] != expected:
                return not self.numel()
            expected *= self.shape[axis]
        return True


class Outcome(NamedTuple):
    """What one result of a real call was."""

    value: Layout | int | None  # 0 stands for any number
    input: str | None = None  # the argument that it was
    shares: str | None = None  # the argument whose memory it had


class Result(NamedTuple):
    kind: str = "tensor"
    input: str | None = None
    sizes: str | Sequence[int | str] = ()
    strides: str = "contiguous"
    dtype: str | None = None
    device: str | None = None
    shares: str | None = None


class StatedResult(TypedDict, total=False):
    """The fields of a `Result` that the overrides give."""

    kind: str
    input: str
    sizes: str | Sequence[int | str]
    strides: str
    dtype: str
    device: str
    shares: str


class StatedCase(TypedDict):
    when: str
    results: list[StatedResult]


class StatedFacts(TypedDict, total=False):
    writes: Sequence[str]
    random: bool
    may_copy: bool
    refuse: str
    cases: list[StatedCase]
    results: list[StatedResult]


class Unexplained(RuntimeError):
    """The facts do not cover a call."""


class Facts:
    def __init__(self, stated: StatedFacts) -> None:
        self.writes: tuple[str, ...] = tuple(stated.get("writes", ()))
        self.is_random: bool | None = stated.get("random")
        self.may_copy: bool = stated.get("may_copy", False)
        self.refusal: str = stated.get("refuse", "")
        self.cases = [
            (case["when"], [Result(**each) for each in case["results"]])
            for case in stated.get("cases", ())
        ]
        if "results" in stated:
            self.cases.append(("True", [Result(**each) for each in stated["results"]]))
        self.is_stated = bool(self.cases) or "writes" in stated
        self.text = str(self.cases)

    @property
    def all_results(self) -> list[Result]:
        return [result for _, results in self.cases for result in results]

    @property
    def may_share_memory(self) -> bool:
        """Whether an operator would give a copy, where the function gives an argument's memory."""
        return any(result.shares for result in self.all_results)

    def results_for(self, arguments: Arguments) -> list[Result]:
        for when, results in self.cases:
            if evaluate(when, arguments):
                return results
        raise Unexplained("none of the cases that were learned covers these arguments")

    def promise(self, arguments: Arguments, types: Sequence[str], boxes: bool) -> list[object]:
        """Results without values. `types` are the schema's. `boxes` leaves numbers in tensors."""
        results: list[object] = []
        scope = {**arguments, "results": results}
        for position, result in enumerate(self.results_for(arguments)):
            if result.kind == "number":  # a compiler must not take it for a constant
                box = torch.empty((), dtype=NUMBER_DTYPES[types[position]])
                results.append(box if boxes else box.item())
            elif result.kind == "none":
                results.append(None)
            elif result.input:
                results.append(evaluate(result.input, scope))
            else:
                results.append(_empty(result, scope))
        return results

    def contradiction(self, arguments: Arguments, outcomes: Sequence[Outcome]) -> str | None:
        """How a real call differs from the promise. Its tensors are `Layout`s."""
        if not outcomes and not self.cases:
            return None
        scope = {**arguments, "results": [outcome.value for outcome in outcomes]}
        try:
            results = self.results_for(arguments)
            if len(results) != len(outcomes):
                return f"it gave {len(outcomes)} results, not the {len(results)} expected"
            for position, (result, outcome) in enumerate(zip(results, outcomes, strict=True)):
                if difference := _difference(result, outcome, scope):
                    subject = f"its result {position}" if len(results) > 1 else "its result"
                    return f"{subject} {difference}"
        except Unexplained as error:
            return str(error)
        return None


NUMBER_DTYPES = {
    "SymInt": torch.int64,
    "int": torch.int64,
    "float": torch.float64,
    "bool": torch.bool,
}


@overload
def described(value: tuple[object, ...]) -> tuple[object, ...]: ...
@overload
def described(value: object) -> object: ...
def described(value: object) -> object:
    """An argument with `Layout`s for its tensors, and tuples for its lists."""
    if isinstance(value, Tensor):
        return Layout.of(value)
    return tuple(map(described, value)) if isinstance(value, list | tuple) else value


def named(arguments: Arguments, kind: type[_T]) -> dict[str, _T]:
    """The arguments of one type, those in lists included, each by its formula."""
    found = {}
    for name, value in arguments.items():
        if isinstance(value, kind):
            found[name] = value
        elif isinstance(value, list | tuple) and not isinstance(value, Layout):
            found |= named({f"{name}[{index}]": item for index, item in enumerate(value)}, kind)
    return found


def outcomes_of(results: Sequence[object], arguments: Arguments) -> tuple[Outcome, ...]:
    tensors = named(arguments, Tensor)

    def outcome(result: object) -> Outcome:
        if not isinstance(result, Tensor):
            return Outcome(None if result is None else 0)
        same = (name for name, tensor in tensors.items() if tensor is result)
        shared = (name for name, tensor in tensors.items() if shares_memory(tensor, result))
        identical = next(same, None)
        return Outcome(Layout.of(result), identical, identical or next(shared, None))

    return tuple(map(outcome, results))


def evaluate(formula: str, scope: Arguments) -> Any:
    try:
        return eval(_compiled(formula), _GLOBALS, scope)
    except (LookupError, AttributeError, ArithmeticError, TypeError, NameError) as error:
        raise Unexplained(f"`{formula}` has no value for these arguments ({error})") from None


class _Like(NamedTuple):
    tensor: Any


@cache
def _compiled(formula: str) -> CodeType:
    return compile(formula.strip(), "<kernel facts>", "eval")


def _of_several(function: Callable[[object, object], object]) -> Callable[..., object]:
    def apply(first: object, *others: object) -> object:
        return function(first, apply(*others)) if others else first

    return apply


_GLOBALS: dict[str, object] = {
    "__builtins__": {},
    "torch": torch,
    "min": _of_several(torch.sym_min),
    "max": _of_several(torch.sym_max),
    "abs": abs,
    "len": len,
    "int": torch.sym_int,
    "like": _Like,
    "order": lambda *axes: axes,
}


def _sizes(result: Result, scope: Arguments, free: Callable[[int], _Size]) -> list[_Size]:
    """`free` gives the size of an axis that depends on the data."""
    sizes: list[_Size] = []
    items = [result.sizes] if isinstance(result.sizes, str) else result.sizes
    for item in items:
        if item == DATA_DEPENDENT:
            sizes.append(free(len(sizes)))
        else:
            value = evaluate(str(item), scope)
            sizes += value if isinstance(value, list | tuple) else [value]
    return sizes


def _dtype_and_device(
    result: Result, scope: Arguments, kind: type[Tensor | Layout]
) -> tuple[torch.dtype, torch.device]:
    arguments = {name: value for name, value in scope.items() if name != "results"}
    first = next(iter(named(arguments, kind).values()), None)
    if result.dtype:
        dtype = evaluate(result.dtype, scope)
    else:
        dtype = torch.get_default_dtype() if first is None else first.dtype
    if result.device is None:
        return dtype, torch.device("cpu") if first is None else first.device
    is_word = result.device in ("cpu", "cuda")
    return dtype, torch.device(result.device if is_word else evaluate(result.device, scope))


def _empty(result: Result, scope: Arguments) -> Tensor:
    sizes = _sizes(result, scope, lambda _: torch.library.get_ctx().new_dynamic_size())
    dtype, device = _dtype_and_device(result, scope, Tensor)
    if not is_faking():
        device = torch.device("meta")
    if result.strides in ("contiguous", "any"):
        return torch.empty(sizes, dtype=dtype, device=device)
    order = evaluate(result.strides, scope)
    if not isinstance(order, _Like):
        return torch.empty_permuted(sizes, order, dtype=dtype, device=device)
    like = torch.empty_like(order.tensor, dtype=dtype, device=device)
    if list(like.shape) != sizes:
        raise Unexplained(f"`{result.strides}` needs the sizes of that tensor")
    return like


def _difference(result: Result, outcome: Outcome, scope: Arguments) -> str | None:
    layout = outcome.value
    kind = "tensor" if isinstance(layout, Layout) else "none" if layout is None else "number"
    if kind != result.kind:
        return f"is of the kind `{kind}`, not `{result.kind}`"
    if not isinstance(layout, Layout):
        return None
    if result.input:
        return None if outcome.input == result.input else f"is not the argument {result.input}"
    if outcome.shares and not result.shares:
        return f"shares the memory of {outcome.shares}"
    sizes = _sizes(result, scope, lambda axis: layout.shape[axis] if axis < layout.dim() else 0)
    if list(layout.shape) != sizes:
        return f"has the sizes {list(layout.shape)}, not the {sizes} expected"
    dtype, device = _dtype_and_device(result, scope, Layout)
    if layout.dtype != dtype:
        return f"has the dtype {layout.dtype}, not the {dtype} expected"
    if layout.device.type != device.type or device.index not in (None, layout.device.index):
        return f"is on {layout.device}, not on {device} as expected"
    if result.strides == "any":
        return None
    order = (
        range(layout.dim()) if result.strides == "contiguous" else evaluate(result.strides, scope)
    )
    if not layout.is_dense_in(order.tensor.order() if isinstance(order, _Like) else order):
        return f"has the strides {layout.strides}, which are not `{result.strides}`"
    if layout.offset and not result.shares:
        return f"starts {layout.offset} elements into its memory"
    return None
