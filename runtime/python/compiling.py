"""Calls C++ from code that torch.compile is tracing.

A call is a graph break, which is always right. Under `fullgraph=True` the ATen calls that C++
makes are traced instead, which is right as long as it has no effect besides them.
"""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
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
        return _eagerly(link.call, function, *args)
    modules = dict(link.module().named_modules())
    guarded = [_settings(module) for module in modules.values()]
    state = {
        f"{path}.{name}".lstrip("."): tensor
        for path, module in modules.items()
        for registry in (module._parameters, module._buffers)
        for name, tensor in registry.items()
        if tensor is not None
    }
    # Hooks that Dynamo has traced computed these, so the real module has older ones.
    state.update({n: v for n, v in vars(modules[""]).items() if n in link.tensors.shadowed})
    for value in args:
        if isinstance(value, Tensor):
            torch._dynamo.mark_static(value)  # C++ reads sizes as plain numbers
    return _traced(handle, guarded, list(state), list(state.values()), list(args))


def read(module: Any, name: str, from_cpp: Callable[[Any, str], Any]) -> Any:
    """An option or a field, for code that Dynamo is tracing."""
    if _handle_if_whole_graph(module._cpp, from_cpp) and name in module._cpp.plain_attributes:
        return module._cpp.plain_attributes[name]
    return _eagerly(from_cpp, module, name)


def _settings(module: Any) -> list[object]:
    """What a graph bakes in. C++ may call a Python module too, where Dynamo does not see it."""
    values = list(vars(module).values())
    specialise = torch.fx.experimental.symbolic_shapes.guard_scalar
    return [
        module._cpp.fingerprint if hasattr(type(module), "_cpp_name") else type(module).__name__,
        *[list(vars(module)[hooks]) for hooks in ("_forward_hooks", "_forward_pre_hooks")],
        *[specialise(value) for value in values if isinstance(value, (int, float))],
        *[value for value in values if isinstance(value, str)],
    ]


def outside_graphs(function: Callable[..., Any], *args: Any) -> Any:
    """Keeps Dynamo out of bookkeeping, which it would pick up after a graph break."""
    return (_eagerly or _call)(function, *args)


def refresh(root: Any) -> None:
    """Makes graphs that have baked in the old values of fields fail their guards."""
    for link in root.tree():
        fields = read_fields(link.capsule)
        plain = [v for v in leaves(fields) if not isinstance(v, Tensor | torch.nn.Module)]
        link.fingerprint = f"{id(link)} {plain}"
        for name, paths in link.module()._cpp_attributes.items():
            field, _, option = paths.split()[0].partition(".")
            value = getattr(fields[field], option)() if option else fields[field]
            items = value if isinstance(value, list | tuple) else [value]
            if all(isinstance(item, int | float | str | None) for item in items):
                link.plain_attributes[name] = value
            else:
                link.plain_attributes.pop(name, None)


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


def _call(function: Callable[..., Any], *args: Any) -> Any:
    return function(*args)


def _traced(
    handle: str, guarded: object, names: list[str], tensors: list[Tensor], args: list[Any]
) -> Any:
    link, function = _links[handle], _functions[handle.partition(" ")[2]]
    state = dict(zip(names, tensors, strict=True))
    with _swapping, _keeping_computed(link), _reparametrize_module(link.module(), state):
        expected = _identities(before := _snapshot(link))
        result = link.call(function, *args)
        if _identities(_snapshot(link)) != expected:
            _undo(link, before)
            raise RuntimeError(
                f"{native.type_name(link.capsule)} assigns to its members in C++, which a graph "
                "cannot repeat. Compile it without fullgraph=True."
            )
    return result


@contextmanager
def _keeping_computed(root: Any) -> Iterator[None]:
    """Hooks of children set their weights as attributes, where no fake tensor must stay."""
    owners = [(vars(link.module()), link.tensors.shadowed) for link in root.tree()]
    saved = [(own, {name: own[name] for name in names & own.keys()}) for own, names in owners]
    try:
        yield
    finally:
        for own, values in saved:
            own.update(values)


def _snapshot(root: Any) -> list[dict[str, Any]]:
    for link in root.tree():
        link.tensors.clear_shadowed()  # each call computes these anew
    return [read_fields(link.capsule) for link in root.tree()]


def _identities(snapshot: object) -> list[object]:
    return [id(v) if isinstance(v, Tensor | torch.nn.Module) else repr(v) for v in leaves(snapshot)]


def _undo(root: Any, snapshot: list[dict[str, Any]]) -> None:
    """Leaves no fake tensor behind in C++."""
    for link, fields in zip(root.tree(), snapshot, strict=False):
        for name, value in fields.items():
            native.write_field(link.capsule, name, value)
    root.pull_tree()
