"""Records what one call of a model computes, operator by operator.

C++ may use a weight without calling its layer, so uses are seen at the operators. Hooks only
tell which layer is running.

What is known about a tensor is kept by its storage, so that all its views share it. A weight is
*used* where it, or something computed from weights alone, meets a value that depends on the
inputs. That place is the same however a layer is written.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.multiprocessing.reductions import StorageWeakRef
from torch.nn import Module
from torch.utils._python_dispatch import TorchDispatchMode

from torchbindgen.verify.arguments import Arguments, call_with
from torchbindgen.verify.measures import copied, leaves, quantiles
from torchbindgen.verify.outputs import named_outputs
from torchbindgen.verify.weights import Weight

# For each operator, which argument's which dimension runs along the features that come in.
_INPUT_DIMS = {
    "mm": {0: -1, 1: -2},
    "bmm": {0: -1, 1: -2},
    "addmm": {1: -1, 2: -2},
    "baddbmm": {1: -1, 2: -2},
    "mv": {0: -1},
    "addmv": {1: -1},
    "embedding": {0: 0},
}


@dataclass(frozen=True, eq=False)
class Use:
    weight: Weight
    step: int
    upstream: frozenset[Weight]  # all that went into the value that it is applied to
    input_axis: int | None  # of a matrix, if the operator shows it


@dataclass(frozen=True, eq=False)
class TracedStep:
    """An operator that computes from the inputs, with its first result."""

    index: int
    layer: str
    parents: frozenset[int]
    upstream: frozenset[Weight]
    size: int
    dtype: torch.dtype
    quantiles: Tensor
    value: Tensor | None


@dataclass(frozen=True)
class Visit:
    """A call of a layer."""

    layer: str
    upstream: frozenset[Weight]  # all that went into its inputs


@dataclass
class Trace:
    visits: list[Visit] = field(default_factory=list)
    uses: list[Use] = field(default_factory=list)
    steps: list[TracedStep] = field(default_factory=list)
    final_steps: set[int] = field(default_factory=set)  # whose results are returned
    output: Any = None


def trace(
    model: Module,
    weights: Sequence[Weight],
    arguments: Arguments,
    *,
    named: bool = False,
    with_values: bool = False,
) -> Trace:
    """Only a `named` trace has visits, and the name of each step's layer."""
    given = copied(arguments)
    recorder = _Recorder(weights, _tensors(given), with_values)
    try:
        with ExitStack() as stack:
            if named:
                stack.enter_context(_watching_layers(model, recorder.running, recorder.visit))
            with repeatable_call(), torch.no_grad(), recorder:
                output = call_with(model, given)
    except (RuntimeError, TypeError):
        if not named:
            raise
        # A bound model refuses a hook that it cannot run. Weights then name its layers.
        return trace(model, weights, arguments, with_values=with_values)
    return recorder.finish(output)


def failing_layer(model: Module, arguments: Arguments) -> str:
    """The innermost layer whose call raises. It is empty if none does, or only the model's own."""
    running = [""]
    with _watching_layers(model, running, lambda *_: None), suppress(Exception):
        call_with(model, arguments)
    return running[-1]


@contextmanager
def repeatable_call() -> Iterator[None]:
    """Fixes the seed, and turns off the shortcuts in which one operator stands for many layers."""
    was_fused = torch.backends.mha.get_fastpath_enabled()
    torch.backends.mha.set_fastpath_enabled(False)
    torch.default_generator.manual_seed(0)
    if torch.cuda.is_initialized():  # type: ignore[no-untyped-call]
        torch.cuda.manual_seed(0)
    try:
        with torch.inference_mode(False):
            yield
    finally:
        torch.backends.mha.set_fastpath_enabled(was_fused)


class _Matrix(NamedTuple):
    """The strides at which a storage runs along the two axes of a weight."""

    weight: Weight
    strides: tuple[int, ...]


class _Lineage(NamedTuple):
    upstream: frozenset[Weight] = frozenset()
    from_inputs: bool = False
    step: int | None = None
    matrix: _Matrix | None = None


class _Recorder(TorchDispatchMode):
    def __init__(self, weights: Sequence[Weight], inputs: list[Tensor], with_values: bool) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.trace, self.with_values = Trace(), with_values
        self.running = [""]
        self.origins = {_storage(tensor): _Lineage(from_inputs=True) for tensor in inputs}
        # A model that is given no tensor makes its own.
        self.unknown = _Lineage(from_inputs=not inputs)
        self.stored: dict[object, list[Weight]] = {}
        for weight in weights:
            self.stored.setdefault(_storage(weight.tensor), []).append(weight)
        self.first_read: dict[Weight, int] = {}
        self.input_axes: dict[Weight, int] = {}

    def __torch_dispatch__(
        self, func: Any, types: Any, args: Sequence[Any] = (), kwargs: Any = None
    ) -> Any:
        result = func(*args, **(kwargs or {}))
        name = func.overloadpacket.__name__
        is_view = func.is_view or name == "_unsafe_view"
        reads_only_sizes = name.endswith("_like") or name.startswith("new_")
        if not (is_view or reads_only_sizes):
            self._note_input_axes(name, args)
            self._record(_tensors((args, kwargs)), _tensors(result))
        return result

    def visit(self, layer: str, inputs: Any) -> None:
        upstreams = (self._origin(tensor).upstream for tensor in _tensors(inputs))
        self.trace.visits.append(Visit(layer, frozenset[Weight]().union(*upstreams)))

    def finish(self, output: Any) -> Trace:
        self.trace.output = copied(output)
        returned = [self._origin(t).step for t in _tensors([*named_outputs(output).values()])]
        self.trace.final_steps = {step for step in returned if step is not None}
        # What is read but meets no input, such as a weight that C++ takes as a number.
        used = {use.weight for use in self.trace.uses}
        self._use([weight for weight in self.first_read if weight not in used], frozenset())
        return self.trace

    def _record(self, operands: list[Tensor], results: list[Tensor]) -> None:
        origins = [self._origin(operand) for operand in operands]
        fixed = [w for origin in origins if not origin.from_inputs for w in origin.upstream]
        for weight in fixed:
            self.first_read.setdefault(weight, len(self.first_read))
        upstream = frozenset[Weight]().union(*(origin.upstream for origin in origins))
        flowing = [origin for origin in origins if origin.from_inputs]
        if not flowing:
            for result in results:
                matrix = _carried_over(operands, origins, result)
                self.origins[_storage(result)] = _Lineage(upstream, matrix=matrix)
        elif results:
            # A matrix comes before its bias, as where the two are applied one after the other.
            in_order = sorted({*fixed}, key=lambda w: (-len(w.sizes), self.first_read[w]))
            self._use(in_order, frozenset[Weight]().union(*(o.upstream for o in flowing)))
            step = TracedStep(
                index=len(self.trace.steps),
                layer=self.running[-1],
                parents=frozenset(o.step for o in flowing if o.step is not None),
                upstream=upstream,
                size=results[0].numel(),
                dtype=results[0].dtype,
                quantiles=quantiles(results[0]),
                value=results[0].clone() if self.with_values else None,
            )
            self.trace.steps.append(step)
            self.origins |= {_storage(r): _Lineage(upstream, True, step.index) for r in results}

    def _use(self, weights: list[Weight], upstream: frozenset[Weight]) -> None:
        for weight in weights:
            step = len(self.trace.steps)
            self.trace.uses.append(Use(weight, step, upstream, self.input_axes.get(weight)))
            upstream |= {weight}

    def _note_input_axes(self, operator: str, args: Sequence[Any]) -> None:
        dims = _INPUT_DIMS.get(operator, {})
        if operator == "convolution":
            is_transposed = args[6]
            dims = {1: 0 if is_transposed else 1}
        for position, dim in dims.items():
            operand = args[position]
            matrix = self._origin(operand).matrix
            if matrix and operand.shape[dim] > 1 and operand.stride(dim) in matrix.strides:
                self.input_axes[matrix.weight] = matrix.strides.index(operand.stride(dim))

    def _origin(self, tensor: Tensor) -> _Lineage:
        storage = _storage(tensor)
        if storage in self.origins:
            return self.origins[storage]
        weights = self.stored.get(storage, [])
        if len(weights) > 1:  # slices of one block of memory: the one in which this view starts
            before = [w for w in weights if w.tensor.data_ptr() <= tensor.data_ptr()]
            weights = sorted(before, key=lambda w: (w.tensor is tensor, w.tensor.data_ptr()))[-1:]
        if not weights:
            return self.unknown
        (weight,) = weights
        is_matrix = len(weight.sizes) == 2 and tensor.layout == torch.strided
        matrix = _Matrix(weight, _strides(weight.tensor)) if is_matrix else None
        return _Lineage(frozenset(weights), matrix=matrix)


def _carried_over(
    operands: list[Tensor], origins: list[_Lineage], result: Tensor
) -> _Matrix | None:
    """Follows a matrix's axes through a copy, a cast or a product with a mask."""
    for operand, origin in zip(operands, origins, strict=True):
        if origin.matrix and operand.shape == result.shape and result.layout == torch.strided:
            moved = dict(zip(_strides(operand), _strides(result), strict=True))
            if all(stride in moved for stride in origin.matrix.strides):
                return origin.matrix._replace(
                    strides=tuple(map(moved.__getitem__, origin.matrix.strides))
                )
    return None


@contextmanager
def _watching_layers(
    model: Module, running: list[str], visit: Callable[[str, Any], None]
) -> Iterator[None]:
    """Keeps the names of the running layers in `running`, and shows `visit` each call's inputs."""

    def enter(name: str, layer: Module, inputs: Any) -> None:
        running.append(name)
        visit(name, inputs)

    def leave(*_: Any) -> None:
        running.pop()

    with ExitStack() as hooks:
        for name, layer in model.named_modules():
            if name and not isinstance(layer, torch.jit.ScriptModule):  # which takes no hooks
                hooks.enter_context(layer.register_forward_pre_hook(partial(enter, name)))
                hooks.enter_context(layer.register_forward_hook(leave))
        yield


def _strides(tensor: Tensor) -> tuple[int, ...]:
    return tuple(tensor.stride(dim) for dim, size in enumerate(tensor.shape) if size != 1)


def _storage(tensor: Tensor) -> object:
    """A key that keeps no memory alive, and that no later storage can have."""
    dense = tensor._values() if tensor.is_sparse else tensor
    dense = dense if dense.layout == torch.strided else dense.values()
    return StorageWeakRef(dense.untyped_storage())  # type: ignore[no-untyped-call]


def _tensors(value: Any) -> list[Tensor]:
    return [leaf for leaf in leaves(value) if isinstance(leaf, Tensor)]
