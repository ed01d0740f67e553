"""Every use of what torch keeps private in Python. A new torch is checked against this file.

A module's own registries and hook dicts are exempt, as is overriding one of its methods.
What is slow to import is imported late.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from typing import Any, Protocol, TypeVar

import torch
from torch import Tensor
from torch._dispatch.python import enable_python_dispatcher as enable_python_dispatcher
from torch._ops import OpOverload as OpOverload
from torch._subclasses.fake_tensor import FakeTensor as FakeTensor
from torch._subclasses.fake_tensor import FakeTensorMode as FakeTensorMode
from torch.nn.modules import module as _module
from torch.nn.utils.stateless import _reparametrize_module
from torch.utils import _python_dispatch, _pytree

_Function = TypeVar("_Function", bound=Callable[..., object])

pytree = _pytree
TorchDispatchMode = _python_dispatch.TorchDispatchMode
GLOBAL_HOOKS = (
    _module._global_forward_hooks,
    _module._global_forward_pre_hooks,
    _module._global_backward_hooks,
    _module._global_backward_pre_hooks,
)
# The FakeTensorMode that is active, or None.
fake_mode: Callable[[], FakeTensorMode | None] = partial(
    torch._C._get_dispatch_mode, torch._C._TorchDispatchModeKey.FAKE
)


class ProxyMode(Protocol):
    """The part that is used of torch's `ProxyTorchDispatchMode`, which is slow to import."""

    @property
    def tracer(self) -> torch.fx.proxy.TracerBase: ...


def use_count(tensor: Tensor) -> int:
    """How many references C++ has to the tensor, Python's own object being one."""
    return int(tensor._use_count())  # type: ignore[attr-defined]


def has_storage(tensor: Tensor) -> bool:
    is_wrapper = torch._C._functorch.is_functorch_wrapped_tensor(tensor)
    return torch._C._has_storage(tensor) and not is_wrapper


def count_as_parameter(tensor: Tensor) -> None:
    """Makes `isinstance(tensor, Parameter)` true, and leaves its class alone."""
    tensor._is_param = True


def storage_identity(tensor: Tensor) -> int:
    return int(tensor.untyped_storage()._cdata) if has_storage(tensor) else id(tensor)


def can_set_data(tensor: Tensor, data: Tensor) -> bool:
    return torch._has_compatible_shallow_copy_type(tensor, data)


def swap_contents(first: Tensor, second: Tensor) -> None:
    """Makes each Python object stand for the other's C++ tensor, autograd history included."""
    torch._C._swap_tensor_impl(first, second)


def is_same_script_module(first: torch.jit.ScriptModule, second: torch.jit.ScriptModule) -> bool:
    """Whether both wrap one C++ module."""
    return hash(first._c) == hash(second._c)  # each is a handle, which hashes its address


def is_batched(tensor: Tensor) -> bool:
    return torch._C._functorch.is_batchedtensor(tensor)


def reparametrized(
    module: torch.nn.Module, tensors: Mapping[str, Tensor]
) -> AbstractContextManager[None]:
    return _reparametrize_module(module, dict(tensors))


@contextmanager
def untraced() -> Iterator[None]:
    """Hides the operators that run inside from every tracer."""
    with _python_dispatch._disable_current_modes(), torch._C.DisableTorchFunction():
        yield


def jit_graph() -> torch.Graph | None:
    """The graph that torch.jit.trace is recording, or None."""
    state = torch._C._get_tracing_state()
    return state.graph() if state else None


@contextmanager
def jit_paused() -> Iterator[None]:
    state = torch._C._get_tracing_state()
    torch._C._set_tracing_state(None)  # type: ignore[attr-defined]
    try:
        yield
    finally:
        torch._C._set_tracing_state(state)  # type: ignore[attr-defined]


@contextmanager
def module_calls_unpatched() -> Iterator[None]:
    """A tracer patches `Module.__call__`, to count the calls of each layer."""
    base: Any = torch.nn.Module
    patched, base.__call__ = base.__call__, base._wrapped_call_impl
    try:
        yield
    finally:
        base.__call__ = patched


def export_root(mode: ProxyMode) -> torch.nn.Module | None:
    """The module that the user gave to torch.export, given its `proxy_mode()`."""
    return getattr(getattr(mode.tracer, "scope_root", None), "_export_root", None)


def forbid_data_access(fake: Tensor) -> None:
    """Makes the untyped `data_ptr()` raise as the typed one does, and not give a null pointer."""
    torch._C._set_throw_on_mutable_data_ptr(fake)


def example_size(size: int | torch.SymInt) -> int:
    """Leaves a symbolic size free. One that depends on values has no example, and counts as 2."""
    hint = size if isinstance(size, int) else size.node.hint
    return 2 if hint is None else int(hint)


def raise_in_script(message: str) -> None:
    """A RuntimeError, which TorchScript's own `raise` is not. That only keeps the operator used."""
    token = torch.ops.aten._functional_assert_scalar(0, message, torch.empty(0))
    raise RuntimeError(str(token))


def proxy_mode() -> ProxyMode | None:
    """What records the graph of torch.export, or None."""
    from torch.fx.experimental.proxy_tensor import get_proxy_mode

    return get_proxy_mode()


class Intercepting(TorchDispatchMode):  # type: ignore[no-untyped-call]
    """Shows `handler` each operator and its arguments. It answers, or gives NotImplemented."""

    def __init__(self, handler: Callable[[OpOverload, Sequence[object]], object]) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.handler = handler

    def __torch_dispatch__(
        self,
        func: OpOverload,
        types: object,
        args: Sequence[object] = (),
        kwargs: Mapping[str, object] | None = None,
    ) -> object:
        if (answer := self.handler(func, args)) is not NotImplemented:
            return answer
        # A mode switches the tracer off, but that records a convolution only further down.
        with torch._C._SetExcludeDispatchKeyGuard(torch._C._dispatch_key_parse("Tracer"), False):
            return func(*args, **(kwargs or {}))


def dynamo_wants_whole_graph() -> bool:
    from torch._dynamo.symbolic_convert import InstructionTranslator

    return bool(InstructionTranslator.current_tx().one_graph)


def dynamo_constant(function: _Function) -> _Function:
    """Does what `torch.compiler.assume_constant_result` does, without importing Dynamo."""
    vars(function)["_dynamo_marked_constant"] = True
    return function


def saved_values(node: object) -> list[object]:
    """What a node of the autograd graph keeps for the backward pass.

    A tensor that a hook has packed counts as None. Unpacking it could run a checkpoint again.
    """

    def unpacked(saved: Any) -> object:
        if isinstance(saved, list | tuple):
            return [unpacked(each) for each in saved]
        return saved.data if isinstance(saved.data, Tensor) else None

    return [
        unpacked(getattr(node, f"_raw{name}"))
        if hasattr(node, f"_raw{name}")
        else getattr(node, name)
        for name in dir(node)
        if name.startswith("_saved_")
    ]


def mark_static(tensor: Tensor) -> None:
    torch._dynamo.mark_static(tensor)


# What follows is for export.


def schema_of(operator: object) -> torch.FunctionSchema | None:
    return operator._schema if isinstance(operator, OpOverload) else None


@contextmanager
def as_in_export() -> Iterator[None]:
    """Sets the flags that code sees during an export, such as `torch.compiler.is_exporting()`."""
    from torch._export.utils import _compiling_state_context
    from torch.export._trace import _ignore_backend_decomps

    with _compiling_state_context(), _ignore_backend_decomps():
        yield


@contextmanager
def below_autograd(is_below: bool) -> Iterator[None]:
    """Autograd breaks `linear` and its like into parts. Below it, a mode sees them whole."""
    keys, excluding = torch._C.DispatchKey, torch._C._SetExcludeDispatchKeyGuard
    # The second is that of an undefined tensor, which C++ passes for a missing bias.
    with excluding(keys.AutogradFunctionality, is_below), excluding(keys.AutogradOther, is_below):
        yield


def map_dynamic_shapes(
    function: Callable[[_pytree.KeyPath, object, object], object],
    model: torch.nn.Module,
    arguments: tuple[tuple[object, ...], dict[str, object]],
    declared: Any,
) -> object:
    """Checks `dynamic_shapes`, and maps it with `function(path, input, declaration)`."""
    from torch.export import dynamic_shapes

    named = dynamic_shapes._combine_args(model, *arguments)
    dynamic_shapes._check_dynamic_shapes(named, declared)
    tree = named if isinstance(declared, dict) else type(declared)(named.values())
    return dynamic_shapes._tree_map_with_path(function, tree, declared, tree_name="inputs")


def new_size(shape_env: Any, name: str, example: int, least: int, most: int) -> torch.SymInt:
    from torch._dynamo.source import ConstantSource
    from torch.fx.experimental.symbolic_shapes import DimDynamic

    symbol = shape_env.create_symbol(example, ConstantSource(name), DimDynamic.DYNAMIC)
    shape_env.constrain_symbol_range(symbol, least, most)
    return shape_env.create_symintnode(symbol, hint=example)  # type: ignore[no-any-return]


def value_range(least: int, most: int) -> object:
    from torch.utils._sympy.value_ranges import ValueRanges

    return ValueRanges(least, most)


def assert_operator() -> OpOverload:
    operator: OpOverload = torch.ops.aten._assert_scalar.default
    return operator
