"""Records the operators that code calls at some sizes, far faster than an export does."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import torch
from torch import Tensor

from ..core.torch_private import (
    FakeTensor,
    FakeTensorMode,
    OpOverload,
    TorchDispatchMode,
    below_autograd,
    pytree,
    schema_of,
)
from .formulas import agree

aten = torch.ops.aten
# Code skips these where they would change nothing: indexing skips a slice of the whole length.
# So one that keeps the shape and the dtype does not count as a call.
OPTIONAL_OPERATORS = {
    *(aten.slice, aten.narrow, aten.view, aten.reshape, aten.expand, aten.alias, aten.to),
    *(aten.contiguous, aten.detach, aten.detach_, aten.lift_fresh, aten.lift_fresh_copy),
}


class Value(NamedTuple):
    """Stands for a tensor: an input by name, or a result by the number of its call."""

    source: int | tuple[str, object]
    position: int = 0

    def __repr__(self) -> str:
        return "tensor"


class OperatorCall(NamedTuple):
    operator: OpOverload
    args: tuple[Any, ...]  # as the operator's schema has them, with `Value`s for tensors
    kwargs: tuple[tuple[str, object], ...]

    def __repr__(self) -> str:
        arguments = [*map(repr, self.args), *(f"{name}={value!r}" for name, value in self.kwargs)]
        return f"{self.operator.overloadpacket.__name__}({', '.join(arguments)})"


@dataclass
class Recording:
    """What a run did, without the calls that had no effect."""

    calls: list[OperatorCall]
    results: tuple[object, ...] = ()
    error: str | None = None

    def difference(self, other: "Recording") -> tuple[str, str] | None:
        """What this run and the other do where they first part, if they do."""
        if self.error or other.error:
            ours, theirs = (f"raises {r.error}" if r.error else "succeeds" for r in (self, other))
            return None if self.error and other.error else (ours, theirs)
        for steps in zip([*self.calls, self.results], [*other.calls, other.results], strict=False):
            if not _same(*steps):
                ours, theirs = (
                    f"calls {s}" if isinstance(s, OperatorCall) else "returns" for s in steps
                )
                if ours == theirs:
                    return f"{ours} with other values", theirs
                return ours, theirs
        return None


class Recorder(TorchDispatchMode):  # type: ignore[no-untyped-call]
    """Runs code on fake tensors, and sees the same whole operators that an export does."""

    def __init__(self) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.fake_mode = FakeTensorMode(allow_non_fake_inputs=True)
        self._layouts: dict[object, object] = {}  # of results, which are slow to work out
        self._values: dict[int, tuple[Value, object]] = {}  # holds the tensor, to reserve its id
        self._calls: list[OperatorCall] = []

    def record(self, run: Callable[[], object], inputs: Mapping[str | int, object]) -> Recording:
        """`inputs` has the tensors that two recordings are to know by the same names."""
        self._values = {id(t): (Value(("input", name)), t) for name, t in inputs.items()}
        self._calls = []
        try:
            with torch.no_grad(), below_autograd(True), self:
                results = self._refer(pytree.tree_leaves(run()))
        except Exception as error:
            return Recording([], error=f"{type(error).__name__}: {error}".splitlines()[0])
        return _without_unused(self._calls, results)

    def forget_layouts(self) -> None:
        self._layouts.clear()

    def __torch_dispatch__(
        self,
        func: OpOverload,
        types: object,
        args: Sequence[Any] = (),
        kwargs: Mapping[str, object] | None = None,
    ) -> object:
        if func is torch.ops.prim.device.default:
            return args[0].fake_device
        if func is torch.ops.aten.equal.default:  # only libtorch's attention gets this far
            return args[0] is args[1]
        kwargs = kwargs or {}
        given = _without_defaults(func, args)
        call = OperatorCall(func, self._refer(given), self._refer(tuple(kwargs.items())))
        result = self._run(func, args, kwargs)
        if (
            func.overloadpacket in OPTIONAL_OPERATORS
            and _layout(result)[::2] == _layout(args[0])[::2]
        ):
            self._values[id(result)] = (call.args[0], result)
            return result
        tensors = result if isinstance(result, list | tuple) else [result]
        for position, tensor in enumerate(tensors):
            self._values[id(tensor)] = (Value(len(self._calls), position), tensor)
        self._calls.append(call)
        return result

    def _run(
        self, func: OpOverload, args: Sequence[object], kwargs: Mapping[str, object]
    ) -> object:
        key = (func, _layout(args), _layout(tuple(kwargs.items())))
        if key in self._layouts:
            return self._allocate(self._layouts[key])
        with below_autograd(False), self.fake_mode:
            result = func(*args, **kwargs)
        tensors = result if isinstance(result, list | tuple) else [result]
        if not _mutates(func) and all(isinstance(t, Tensor) for t in tensors):
            self._layouts[key] = _layout(result)
        return result

    def _allocate(self, layout: Any) -> object:
        if not isinstance(layout, _TensorSpec):
            return [self._allocate(each) for each in layout]
        meta = torch.empty_strided(layout.shape, layout.strides, dtype=layout.dtype, device="meta")
        return FakeTensor(self.fake_mode, meta, layout.device)

    def _refer(self, argument: object) -> Any:
        if isinstance(argument, list | tuple):
            return tuple(map(self._refer, argument))
        if not isinstance(argument, Tensor):
            return argument
        if id(argument) not in self._values:
            self._values[id(argument)] = (Value(("constant", _Constant(argument))), argument)
        return self._values[id(argument)][0]


class _TensorSpec(NamedTuple):
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    dtype: torch.dtype
    device: torch.device


@dataclass(eq=False)
class _Constant:
    tensor: Tensor

    def __eq__(self, other: Any) -> bool:
        ours, theirs = self.tensor, other.tensor
        if ours is theirs or isinstance(ours, FakeTensor) or isinstance(theirs, FakeTensor):
            return ours is theirs
        alike = (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype)
        return alike and torch.allclose(ours, theirs, rtol=0, atol=0, equal_nan=True)


def _layout(argument: object) -> tuple[object, ...]:
    if isinstance(argument, Tensor):
        device = argument.fake_device if isinstance(argument, FakeTensor) else argument.device
        return _TensorSpec(argument.shape, argument.stride(), argument.dtype, device)
    if isinstance(argument, list | tuple):
        return tuple(map(_layout, argument))
    return type(argument), argument  # as 1 == 1.0, but they give results of different dtypes


def _same(first: object, second: object) -> bool:
    if isinstance(first, tuple) and isinstance(second, tuple):
        return len(first) == len(second) and all(map(_same, first, second))
    return agree(first, second)


def _results_in(argument: object) -> Iterator[int]:
    if isinstance(argument, Value):
        if isinstance(argument.source, int):
            yield argument.source
    elif isinstance(argument, tuple):
        for item in argument:
            yield from _results_in(item)


def _without_unused(calls: list[OperatorCall], results: tuple[object, ...]) -> Recording:
    """An export drops some of the calls whose results go unused, so drop them all."""
    used = set(_results_in(results))
    for number in reversed(range(len(calls))):
        if number in used or _mutates(calls[number].operator):
            used.update([number, *_results_in(calls[number])])
    numbers = {old: new for new, old in enumerate(sorted(used))}

    def renumber(argument: object) -> Any:
        if isinstance(argument, Value):
            source, position = argument
            return Value(numbers[source], position) if isinstance(source, int) else argument
        return tuple(map(renumber, argument)) if isinstance(argument, tuple) else argument

    kept = [OperatorCall(*renumber(calls[number])) for number in numbers]
    # Both runs end by storing the buffers that were assigned to, but in no fixed order.
    stores: list[OperatorCall] = []
    while kept and _is_store(kept[-1]):
        stores.insert(0, kept.pop())
    return Recording(kept + sorted(stores, key=lambda c: str(c.args[0].source)), renumber(results))


def _mutates(operator: object) -> bool:
    schema = schema_of(operator)
    return schema is not None and schema.is_mutable


def _is_store(call: OperatorCall) -> bool:
    return call.operator is aten.copy_.default and not isinstance(call.args[0].source, int)


def _without_defaults(operator: OpOverload, args: Sequence[object]) -> tuple[object, ...]:
    """torch drops the last arguments if they are defaults, but not an undefined tensor from C++."""
    given, schema = tuple(args), schema_of(operator)
    if schema is None or not given or given[-1] is not None:
        return given
    for parameter in reversed(schema.arguments[: len(given)]):
        is_plain = not isinstance(given[-1], Tensor) and parameter.has_default_value()
        if not (is_plain and given[-1] == parameter.default_value):
            break
        given = given[:-1]
    return given
