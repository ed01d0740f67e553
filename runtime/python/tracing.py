"""Says so when a tracer meets C++ code that reads the values or the sizes of tensors."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

import torch
from torch.compiler import is_dynamo_compiling
from torch.utils._python_dispatch import TorchDispatchMode

from .diagnostics import warn
from .native import native

_VALUE_ERRORS = re.compile(
    r"aten(\.|::)equal|_local_scalar_dense|data-dependent|\.item\(\)|torch\.nonzero"
    r"|DataDependentOutput|DynamicOutputShape"
)
_TAKES_SIZES = re.compile(r"\b(size|shape|output_size|end|length)\b")  # in an operator's schema


def explain(error: Exception) -> None:
    if _VALUE_ERRORS.search(repr(error)):
        error.add_note(
            "The C++ code reads the values of a tensor, which fake, meta and batched tensors lack."
        )
    elif "symbolic sizes" in str(error):
        error.add_note(
            "The C++ code reads the values of a tensor, or a dynamic size, as a plain number."
        )


@contextmanager
def watched(capsule: object) -> Iterator[None]:
    """Surrounds a call."""
    try:
        with _warning_of_reads(capsule) if native.is_tracing() else nullcontext():
            yield
    except Exception as error:
        explain(error)
        raise


@contextmanager
def _warning_of_reads(capsule: object) -> Iterator[None]:
    """torch.jit.trace notices reads of values and of sizes only when Python code makes them."""
    graph = torch._C._get_tracing_state().graph()
    start = len(list(graph.nodes()))
    with _ValueReads() as reads:  # type: ignore[no-untyped-call]
        yield
    recorded = list(graph.nodes())[start:]
    sized = [node.kind() for node in recorded if _TAKES_SIZES.search(node.schema())]
    messages = [
        f"reads tensor values in C++ ({operator}). The trace keeps the path taken for this "
        "input, and may be wrong for others."
        for operator in dict.fromkeys(reads.operators)
    ] + [
        f"computes sizes in C++ ({operator}). The trace keeps them as constants, and may be "
        "wrong for inputs of other shapes."
        for operator in sized[:1]
    ]
    for message in messages:
        warn(f"{native.type_name(capsule)} {message}", torch.jit.TracerWarning)  # type: ignore[attr-defined]


def has_values(tensor: object) -> bool:
    """Whether code may branch on a tensor's values: it has some, and no tracer is at work."""
    if is_dynamo_compiling() or not isinstance(tensor, torch.Tensor):
        return False
    hidden = tensor.is_meta or native.is_tracing() or torch._C._functorch.is_batchedtensor(tensor)
    return type(tensor) in (torch.Tensor, torch.nn.Parameter) and not hidden


def holds_nan(tensor: torch.Tensor) -> bool:
    return has_values(tensor) and bool(tensor.isnan().any())


def comparing_identity(function: Callable[..., Any]) -> Callable[..., Any]:
    """Makes torch::equal true of one tensor and itself, and false of any two."""

    def call(*args: Any) -> Any:
        with _EqualIfSame():  # type: ignore[no-untyped-call]
            result = function(*args)
        _forget_comparisons()
        return result

    return call


def _forget_comparisons() -> None:
    """torch.export records a call before any mode answers it, and could not lower this one."""
    from torch.fx.experimental.proxy_tensor import get_proxy_mode

    if mode := get_proxy_mode():
        graph = mode.tracer.graph
        for node in graph.find_nodes(op="call_function", target=torch.ops.aten.equal.default):
            if not node.users:
                graph.erase_node(node)


class _EqualIfSame(TorchDispatchMode):  # type: ignore[no-untyped-call]
    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func is torch.ops.aten.equal.default:
            return args[0] is args[1]
        return _run(func, args, kwargs)


class _ValueReads(TorchDispatchMode):  # type: ignore[no-untyped-call]
    operators: tuple[str, ...] = ()

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if torch.Tag.data_dependent_output in func.tags:
            self.operators += (str(func),)
        return _run(func, args, kwargs)


def _run(func: Any, args: Any, kwargs: Any) -> Any:
    """A mode switches the tracer off, but that records a convolution only further down."""
    with torch._C._SetExcludeDispatchKeyGuard(torch._C._dispatch_key_parse("Tracer"), False):
        return func(*args, **(kwargs or {}))
