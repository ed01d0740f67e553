"""Calls C++ from code that torch.compile is tracing.

A call is a graph break, which is always right. Under `fullgraph=True` the ATen calls that C++
makes are traced instead, which is right as long as it has no effect besides them, and reads nothing
that can change without failing a guard.
"""

import itertools
import threading
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Any, TypeVar
from weakref import WeakValueDictionary

import torch
from torch import Tensor

from ..core.links import BoundModule, Link
from ..core.native import is_bound
from ..core.torch_private import (
    dynamo_constant,
    dynamo_wants_whole_graph,
    fake_mode,
    mark_static,
    reparametrized,
)
from ..core.walking import capsule_of_struct, is_shared, leaves, read_fields
from ..values.fields import detached
from . import bodies
from .closures import variable_read_below
from .names import reachable_children
from .operands import Operands
from .rehearsals import refuse_hidden_writes
from .snapshots import Snapshot, preserved
from .watching import left_to_caller

_T = TypeVar("_T")
_ADVICE = "Compile it without fullgraph=True."
_functions: dict[str, Callable[..., object]] = {}
_links: WeakValueDictionary[str, Link] = WeakValueDictionary()
_serials = itertools.count()
_swapping = threading.RLock()
_eagerly: Any = None  # `_call`, hidden from Dynamo, once Dynamo is imported


def new_key(link: Link) -> str:
    """Stands for the link in a graph. Older Dynamos pass only constants to `_handle`."""
    key = f"{link.type_name} {next(_serials)}"
    _links[key] = link
    return key


def call(link: Link, function: Callable[..., _T], args: tuple[object, ...]) -> _T:
    """Dynamo traces this function, and guards on all that it reads."""
    if not _wants_whole_graph():
        result: _T = _eagerly(link.call, function, *args)
        return result
    handle = _handle(link.key, function)
    modules = [module for _, module in link.module().named_modules()]
    guarded = [_settings(module) for module in modules]
    state = [
        tensor
        for module in modules
        for registry in (module._parameters, module._buffers)
        for tensor in registry.values()
        if tensor is not None
    ]
    # Hooks that Dynamo has traced computed these, so the real module has older ones.
    computed = {n: v for n, v in _attributes(link.module()).items() if n in link.tensors.computed}
    for value in args:
        if isinstance(value, Tensor):
            mark_static(value)  # C++ reads sizes as plain numbers
    result = _traced(handle, guarded, state, list(computed), list(computed.values()), list(args))
    return result


def read(module: BoundModule, name: str, from_cpp: Callable[[BoundModule, str], object]) -> object:
    """An option or a field, for code that Dynamo is tracing."""
    link = module._cpp
    if _wants_whole_graph() and _handle(link.key, from_cpp) and name in link.plain_attributes:
        return link.plain_attributes[name]
    return _eagerly(from_cpp, module, name)


def _attributes(module: torch.nn.Module) -> dict[str, Any]:
    """`vars(module)`, which Dynamo can list only in this way before torch 2.13."""
    names, own = super(torch.nn.Module, module).__getattribute__("__dict__"), vars(module)
    return {name: own[name] for name in names if name in own}


def _settings(module: torch.nn.Module) -> list[object]:
    """What a graph bakes in. C++ may call a Python module too, where Dynamo does not see it."""
    values = list(_attributes(module).values())
    # Dynamo sets no guard on an empty dict of hooks that is read in the usual way.
    plain = super(torch.nn.Module, module)
    specialise = torch.fx.experimental.symbolic_shapes.guard_scalar
    return [
        module._cpp.fingerprint if is_bound(module) else type(module).__name__,
        *[
            list(plain.__getattribute__(hooks))
            for hooks in ("_forward_hooks", "_forward_pre_hooks")
        ],
        *[specialise(value) for value in values if isinstance(value, (int, float))],
        *[value for value in values if isinstance(value, str)],
    ]


def outside_graphs(function: Callable[..., _T], *args: object) -> _T:
    """Keeps Dynamo out of bookkeeping, which it would pick up after a graph break."""
    return (_eagerly or _call)(function, *args)


def refresh(root: Link) -> None:
    """Makes graphs that have baked in the old values of fields fail their guards."""
    for link in root.tree():
        fields = read_fields(link.capsule)
        plain = [v for v in leaves(fields) if not isinstance(v, Tensor | torch.nn.Module)]
        link.show_mode()
        link.note_baked(f"{link.key} {plain}", _plain_attributes(link.module(), fields))


def _plain_attributes(module: BoundModule, fields: dict[str, object]) -> dict[str, object]:
    """Those that Dynamo can guard on: numbers, strings and None, alone or in a list."""
    found = {}
    for name, paths in module._cpp_class.attributes.items():
        field, option = paths[0]
        if field not in fields:
            continue
        value = detached(getattr(fields[field], option)()) if option else fields[field]
        items = value if isinstance(value, list | tuple) else [value]
        if all(isinstance(item, int | float | str | None) for item in items):
            found[name] = value
    return found


@dynamo_constant
def _wants_whole_graph() -> bool:
    """Runs at compile time, which is also the first time that importing Dynamo costs nothing."""
    global _eagerly
    if _eagerly is None:
        _eagerly = torch.compiler.disable(_call)  # type: ignore[no-untyped-call]
        torch.compiler.allow_in_graph(_traced)  # type: ignore[no-untyped-call]
    return dynamo_wants_whole_graph()


@dynamo_constant
def _handle(key: str, function: Callable[..., object]) -> str:
    """Runs at compile time too. From now on the link keeps its fingerprint up to date."""
    refresh(_links[key])
    _links[key].forget_preparation()
    _functions[function.__name__] = function
    return f"{key} {function.__name__}"


def _call(function: Callable[..., _T], *args: object) -> _T:
    return function(*args)


def _traced(
    handle: str,
    guarded: object,
    tensors: list[Tensor],
    computed_names: list[str],
    computed: list[Tensor],
    args: list[object],
) -> Any:
    key, _, name = handle.rpartition(" ")
    link, function = _links[key], _functions[name]
    model = link.module()
    with _swapping, reachable_children(model):
        state = dict(zip(_state_names(model), tensors, strict=True))
        state |= zip(computed_names, computed, strict=True)
        with reparametrized(model, state):
            _clear_computed(link)
            with preserved(model) as snapshot, left_to_caller(snapshot.all_links):
                try:
                    with _checked(link, function, args, snapshot):
                        result = link.call(function, *args)
                finally:
                    _clear_computed(link)
                changed = [field.name for field in snapshot.changed()]
    changed += snapshot.unregistered
    if changed:
        raise RuntimeError(
            f"{link.type_name} assigns to its members in C++ ('{changed[0]}'), which a graph "
            f"cannot repeat. {_ADVICE}"
        )
    return result


def _state_names(model: torch.nn.Module) -> list[str]:
    """In the order in which `call` lists the tensors."""
    return [
        f"{path}.{name}".lstrip(".")
        for path, module in model.named_modules()
        for registry in (module._parameters, module._buffers)
        for name, tensor in registry.items()
        if tensor is not None
    ]


def _clear_computed(root: Link) -> None:
    """Each call computes these weights anew, so they are no change, and no fake one must stay."""
    for link in root.tree():
        link.tensors.clear_computed()


def _checked(
    root: Link, function: Callable[..., object], args: list[object], snapshot: Snapshot
) -> AbstractContextManager[object]:
    if not fake_mode():  # the eager backend runs the graph as it is, after these checks
        return nullcontext()
    if variable := variable_read_below(root.module()):
        raise _unguarded(root.type_name, f"calls Python that reads {variable}")
    found = _bodies(root, function, snapshot)
    _refuse_unguarded(found, snapshot)
    return Operands(root, args, snapshot).checked_on_fake_tensors(found)


def _bodies(root: Link, function: Callable[..., object], snapshot: Snapshot) -> list[bodies.Body]:
    """The bodies that a call may run, even below a Python module, as Dynamo sees none of them."""
    found = [] if root.is_libtorch else [bodies.method_of(root, function)]
    found += [bodies.forward_of(link) for link in snapshot.links if link is not root]
    return bodies.with_callables(found, root)


def _refuse_unguarded(found: list[bodies.Body], snapshot: Snapshot) -> None:
    """Guards see the fingerprints, which follow only changes made through the modules."""
    if not found:
        return
    bodies.refuse_memory(found)
    bodies.refuse_static_tensors(found, is_rehearsed=False)
    bodies.refuse_deeds(found)
    refuse_hidden_writes(found, snapshot)
    for body in found:
        if body.unread:
            raise _unguarded(found[0].name, f"runs {body.unread}, which may read anything")
        if body.effects and body.effects.reads_globals:
            raise _unguarded(body.name, f"reads {body.effects.reads_globals[0]}")
    owners = list(snapshot.owners.values())
    for value in (*owners, *(item for field in snapshot.fields for item in _items(field.value))):
        if capsule_of_struct(value) and is_shared(value):
            raise _unguarded(found[0].name, f"may read a {type(value).__name__} that others share")
    for owner in owners:
        for name in owner._cpp_class.opaque_fields:
            raise _unguarded(found[0].name, f"may read '{name}' of {type(owner).__name__}")
    for link in snapshot.links:  # a class that only a source defines shows no fields
        if not link.effects:
            continue
        for field in link.effects.changing_fields:
            if field.rpartition("::")[2] not in snapshot.names:
                raise _unguarded(found[0].name, f"may read {field}")


def _items(value: object) -> list[object]:
    """The value, and all that it holds, with the structs on the way."""
    inner = read_fields(capsule) if (capsule := capsule_of_struct(value)) else value
    if capsule and is_shared(value):  # only these can lead in a circle
        return [value]
    held = list(inner.values()) if isinstance(inner, dict) else inner
    parts = held if isinstance(held, list | tuple | set) else ()
    return [value, *(item for part in parts for item in _items(part))]


def _unguarded(name: str, deed: str) -> RuntimeError:
    return RuntimeError(f"{name} {deed}, and a graph would not see that change. {_ADVICE}")
