"""Runs code on fake tensors, and numbers them: two are alike if the same operators made them."""

from collections.abc import Callable, Hashable, Sequence
from typing import Any
from weakref import ref

import torch
from torch import Tensor
from torch.nn import Module

from ..core.torch_private import (
    FakeTensor,
    FakeTensorMode,
    OpOverload,
    TorchDispatchMode,
    example_size,
    forbid_data_access,
    pytree,
    schema_of,
    storage_identity,
    untraced,
    use_count,
)
from ..core.walking import leaves

aten = torch.ops.aten
_LARGEST_TABLE = 4096


class Expressions(TorchDispatchMode):  # type: ignore[no-untyped-call]
    """The model's own tensors are never written to, as a fake one stands in for each."""

    def __init__(self) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.draws = 0  # of random numbers, in this run
        self.makes_real_constants = True
        self._fakes = FakeTensorMode(allow_non_fake_inputs=True)
        self._numbers: dict[Hashable, int] = {}
        self._known: dict[int, tuple[int, Tensor]] = {}  # holds the tensor, to reserve its id
        self._stand_ins: dict[int, Tensor] = {}  # by the id of the model's tensor
        self._writes: dict[int, int] = {}  # by storage, the last operator that wrote to it
        self._stale: set[int] = set()  # real storages that missed a write, as that was fake

    def start_run(self) -> None:
        """A graph repeats what is done in place to the model's tensors, so that is forgotten."""
        self.draws = 0
        for tensor in self._stand_ins.values():
            self._writes.pop(storage_identity(tensor), None)

    def call(self, function: Callable[..., object], args: object, name: Hashable) -> Hashable:
        """Describes the result. The tensors in `args` count as the inputs of that name."""
        blank = pytree.tree_map_only(Tensor, self._blank, args)
        blank = pytree.tree_map_only(torch.SymInt, example_size, blank)
        for position, leaf in enumerate(pytree.tree_leaves(blank)):
            self._name(leaf, (name, position))
        with self._fakes, self:
            result = function(*blank)
        return self.describe(result)

    def describe(self, value: object) -> Hashable:
        keys = tuple(map(repr, value)) if isinstance(value, dict) else ()
        return keys, tuple(map(self._describe_leaf, leaves(value)))

    def release(self) -> bool:
        """Lets go of all tensors, and tells whether C++ still holds a fake one of them."""
        fakes = [ref(t) for _, t in self._known.values() if self._fakes.is_our_fake(t)]
        self._known.clear()
        self._stand_ins.clear()
        return any((tensor := each()) is not None and use_count(tensor) > 1 for each in fakes)

    def __torch_dispatch__(
        self,
        func: OpOverload,
        types: object,
        args: Sequence[Any] = (),
        kwargs: dict[str, object] | None = None,
    ) -> object:
        kwargs = kwargs or {}
        if func is torch.ops.prim.device.default:
            return args[0].fake_device
        if func is aten.equal.default and not all(map(self._is_real, args)):
            return args[0] is args[1]  # as for attention; the tracer refuses any other use
        if func is aten.lift_fresh.default:  # a literal, which no operator has made
            with untraced():
                self._name(args[0], repr(args[0].tolist()))
        is_random = torch.Tag.nondeterministic_seeded in func.tags
        self.draws += is_random
        expression = self._number((func, self.describe([args, kwargs]), is_random and self.draws))
        args, kwargs = pytree.tree_map_only(Tensor, self._stand_in, (args, kwargs))
        # What depends on no input is real, so that a static variable of unread code stays so.
        is_constant = not is_random and all(map(self._is_real, pytree.tree_leaves((args, kwargs))))
        if is_real := is_constant and self.makes_real_constants:
            with untraced():
                result = func(*args, **kwargs)
        else:
            result = func(*args, **kwargs)
        for tensor in written_by(func, args, kwargs):
            self._writes[storage_identity(tensor)] = expression
            if not is_real:
                self._stale.add(storage_identity(tensor))
        for position, leaf in enumerate(pytree.tree_leaves(result)):
            self._name(leaf, (expression, position))
        return result

    def _blank(self, tensor: Tensor) -> Tensor:
        """A fake tensor like this one, with fixed sizes: C++ can read them and fix no tracer's."""
        shape, strides = (list(map(example_size, each)) for each in (tensor.shape, tensor.stride()))
        dtype, device = tensor.dtype, tensor.device
        with untraced(), self._fakes:
            return torch.empty_strided(
                shape, strides, dtype=dtype, device=device, requires_grad=tensor.requires_grad
            ).clone()  # a leaf could not be changed in place

    def _number(self, expression: Hashable) -> int:
        return self._numbers.setdefault(expression, len(self._numbers))

    def _name(self, value: object, expression: Hashable) -> None:
        if isinstance(value, Tensor):
            self._known.setdefault(id(value), (self._number(expression), value))
            if self._fakes.is_our_fake(value):
                forbid_data_access(value)

    def _describe_leaf(self, value: object) -> Hashable:
        if not isinstance(value, Tensor):
            return id(value) if isinstance(value, Module) else repr(value)
        if id(value) not in self._known:  # so it is the model's
            with torch.no_grad():
                self._stand_ins[id(value)] = self._blank(value)
            with untraced():  # a small table from `from_blob` is a new tensor in each call
                is_table = is_borrowed(value) and value.numel() <= _LARGEST_TABLE
                name = repr(value.tolist()) if is_table else id(value)
            for tensor in (value, self._stand_in(value)):
                self._name(tensor, name)
        return self._known[id(value)][0], self._writes.get(storage_identity(self._stand_in(value)))

    def _stand_in(self, tensor: Tensor) -> Tensor:
        return self._stand_ins.get(id(tensor), tensor)

    def _is_real(self, value: object) -> bool:
        if not isinstance(value, Tensor):
            return True
        return not isinstance(value, FakeTensor) and storage_identity(value) not in self._stale


def is_borrowed(tensor: Tensor) -> bool:
    """Whether its memory is another's, as with `torch::from_blob`."""
    if isinstance(tensor, FakeTensor) or tensor.layout is not torch.strided:
        return False
    return not tensor.untyped_storage().resizable()


def written_by(operator: object, args: Sequence[object], kwargs: dict[str, object]) -> list[Tensor]:
    schema = schema_of(operator)
    parameters = schema.arguments if schema else []
    given = {each.name: value for each, value in zip(parameters, args, strict=False)} | kwargs
    written = [given.get(p.name) for p in parameters if p.alias_info and p.alias_info.is_write]
    return [leaf for leaf in pytree.tree_leaves(written) if isinstance(leaf, Tensor)]
