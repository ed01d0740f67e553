"""Every use of what torch keeps private in Python. A new torch is checked against this file.

A module's own registries and hook dicts are exempt, as is overriding one of its methods.
"""

from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from functools import cache, partial
from typing import Any

import torch
from torch import Tensor
from torch.nn.modules import module as _module
from torch.nn.utils.stateless import _reparametrize_module
from torch.utils import _python_dispatch, _pytree

pytree = _pytree
GLOBAL_HOOKS = (
    _module._global_forward_hooks,
    _module._global_forward_pre_hooks,
    _module._global_backward_hooks,
    _module._global_backward_pre_hooks,
)
# The FakeTensorMode that is active, or None.
fake_mode: Callable[[], Any] = partial(
    torch._C._get_dispatch_mode, torch._C._TorchDispatchModeKey.FAKE
)


def use_count(tensor: Tensor) -> int:
    """How many references C++ has to the tensor, Python's own object being one."""
    return tensor._use_count()


def storage_identity(tensor: Tensor) -> int:
    return int(tensor.untyped_storage()._cdata) if torch._C._has_storage(tensor) else id(tensor)


def can_set_data(tensor: Tensor, data: Tensor) -> bool:
    return torch._has_compatible_shallow_copy_type(tensor, data)


def swap_contents(first: Tensor, second: Tensor) -> None:
    """Makes each Python object stand for the other's C++ tensor, autograd history included."""
    torch._C._swap_tensor_impl(first, second)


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


def jit_graph() -> Any:
    return torch._C._get_tracing_state().graph()


class Intercepting(_python_dispatch.TorchDispatchMode):  # type: ignore[no-untyped-call]
    """Shows `handler` each operator and its arguments. It answers, or gives NotImplemented."""

    def __init__(self, handler: Callable[[Any, Any], Any]) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.handler = handler

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if (answer := self.handler(func, args)) is not NotImplemented:
            return answer
        # A mode switches the tracer off, but that records a convolution only further down.
        with torch._C._SetExcludeDispatchKeyGuard(torch._C._dispatch_key_parse("Tracer"), False):
            return func(*args, **(kwargs or {}))


def dynamo_wants_whole_graph() -> bool:
    from torch._dynamo.symbolic_convert import InstructionTranslator

    return bool(InstructionTranslator.current_tx().one_graph)


def dynamo_constant(function: Any) -> Any:
    """As `torch.compiler.assume_constant_result`, which would import all of Dynamo."""
    function._dynamo_marked_constant = True
    return function


@cache
def let_dynamo_trace(cls: type) -> None:
    """Dynamo turns away every instance of torch's recurrent layers, for code that these lack."""
    from torch._dynamo import config
    from torch._dynamo.variables.builder import VariableBuilder

    wrap = VariableBuilder.wrap_module

    def wrap_module(self: Any, value: Any) -> Any:
        with config.patch(allow_rnn=config.allow_rnn or isinstance(value, cls)):
            return wrap(self, value)

    VariableBuilder.wrap_module = wrap_module  # type: ignore[method-assign]


def mark_static(tensor: Tensor) -> None:
    torch._dynamo.mark_static(tensor)
