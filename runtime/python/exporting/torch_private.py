"""The private parts of torch that export uses. Those that are slow to import are imported late."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch._dispatch.python import enable_python_dispatcher
from torch._subclasses.fake_tensor import FakeTensor, FakeTensorMode
from torch.nn.utils.stateless import _reparametrize_module as reparametrized
from torch.utils import _pytree as pytree
from torch.utils._python_dispatch import TorchDispatchMode

__all__ = [
    "FakeTensor",
    "FakeTensorMode",
    "TorchDispatchMode",
    "enable_python_dispatcher",
    "pytree",
    "reparametrized",
]


def schema_of(operator: object) -> torch.FunctionSchema | None:
    return operator._schema if isinstance(operator, torch._ops.OpOverload) else None


@contextmanager
def as_in_export() -> Iterator[None]:
    """Sets the flags that code sees during an export, such as `torch.compiler.is_exporting()`."""
    from torch._export.utils import _compiling_state_context
    from torch.export._trace import _ignore_backend_decomps

    with _compiling_state_context(), _ignore_backend_decomps():
        yield


def below_autograd(is_below: bool) -> Any:
    """Autograd breaks operators like `linear` into its parts. Below it, a mode sees them whole."""
    key = torch._C.DispatchKey.AutogradFunctionality
    return torch._C._SetExcludeDispatchKeyGuard(key, is_below)


def map_dynamic_shapes(
    function: Callable[[Any, Any, Any], Any], model: Any, arguments: Any, declared: Any
) -> Any:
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


def value_range(least: int, most: int) -> Any:
    from torch.utils._sympy.value_ranges import ValueRanges

    return ValueRanges(least, most)


def assert_operator() -> Any:
    return torch.ops.aten._assert_scalar.default
