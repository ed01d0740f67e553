"""Calls C++ from code that torch.compile is tracing.

A call is a graph break, which is always right. Under `fullgraph=True` the ATen calls that C++
makes are traced instead, which is right as long as it has no effect besides them.
"""

import threading
from collections.abc import Callable
from typing import Any
from weakref import WeakValueDictionary

import torch
from torch import Tensor
from torch.nn.utils.stateless import _reparametrize_module

from .native import native
from .walking import leaves, read_fields

_functions: dict[str, Callable[..., Any]] = {}
_links: WeakValueDictionary[str, Any] = WeakValueDictionary()
_swapping = threading.RLock()
_eagerly: Any = None


def call(link: Any, function: Callable[..., Any], args: tuple[Any, ...]) -> Any:
    """Dynamo traces this function, and guards on all that it reads."""
    handle = _handle_if_whole_graph(link, function)
    if not handle:
        return _eagerly(link, function, args)
    modules = dict(link.module().named_modules())
    guarded = [
        (module.training, module._cpp.fingerprint)
        for module in modules.values()
        if hasattr(type(module), "_cpp_name")
    ]
    state = {
        f"{path}.{name}".lstrip("."): tensor
        for path, module in modules.items()
        for registry in (module._parameters, module._buffers)
        for name, tensor in registry.items()
        if tensor is not None
    }
    for value in args:
        if isinstance(value, Tensor):
            torch._dynamo.mark_static(value)  # C++ reads sizes as plain numbers
    return _traced(handle, guarded, list(state), list(state.values()), list(args))


def refresh(root: Any) -> None:
    """Makes graphs that have baked in the old values of fields fail their guards."""
    for link in root.tree():
        values = leaves(read_fields(link.capsule))
        plain = [v for v in values if not isinstance(v, Tensor | torch.nn.Module)]
        link.fingerprint = f"{id(link)} {plain}"


def _handle_if_whole_graph(link: Any, function: Callable[..., Any]) -> str:
    """Runs at compile time, which is also the first time that importing Dynamo costs nothing."""
    from torch._dynamo.symbolic_convert import InstructionTranslator

    global _eagerly
    if _eagerly is None:
        _eagerly = torch.compiler.disable(_call)  # type: ignore[no-untyped-call]
        torch.compiler.allow_in_graph(_traced)  # type: ignore[no-untyped-call]
    if not InstructionTranslator.current_tx().one_graph:
        return ""
    refresh(link)
    link.settled_at = -1
    handle = f"{id(link)} {function.__name__}"
    _links[handle], _functions[function.__name__] = link, function
    return handle


_handle_if_whole_graph._dynamo_marked_constant = True  # type: ignore[attr-defined]


def _call(link: Any, function: Callable[..., Any], args: tuple[Any, ...]) -> Any:
    return link.call(function, *args)


def _traced(
    handle: str, guarded: object, names: list[str], tensors: list[Tensor], args: list[Any]
) -> Any:
    link, function = _links[handle], _functions[handle.partition(" ")[2]]
    state = dict(zip(names, tensors, strict=True))
    with _swapping, _reparametrize_module(link.module(), state):
        before = _snapshot(link)
        result = link.call(function, *args)
        if _snapshot(link) != before:
            _undo(link, before)
            raise RuntimeError(
                f"{native.type_name(link.capsule)} assigns to its members in C++, which a graph "
                "cannot repeat. Compile it without fullgraph=True."
            )
    return result


class _Fields(dict[str, Any]):
    def __ne__(self, other: Any) -> bool:
        return not self == other

    def __eq__(self, other: Any) -> bool:
        return self._identity() == other._identity()

    def _identity(self) -> list[object]:
        return [id(v) if isinstance(v, Tensor | torch.nn.Module) else repr(v) for v in leaves(self)]


def _snapshot(root: Any) -> list[_Fields]:
    return [_Fields(read_fields(link.capsule)) for link in root.tree()]


def _undo(root: Any, snapshot: list[_Fields]) -> None:
    """Leaves no fake tensor behind in C++."""
    for link, fields in zip(root.tree(), snapshot, strict=False):
        for name, value in fields.items():
            native.write_field(link.capsule, name, value)
    root.pull_tree()
