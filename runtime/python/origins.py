"""Records how each C++ object was made, so that a copy can be made the same way.

An origin is plain data, as pickles store it: ("constructor", class, args, kwargs),
("factory", function, args, kwargs), ("member", the parent's origin, name or key), or ("fields",).
"""

import copy
import functools
from collections import Counter
from collections.abc import Callable
from typing import Any

import torch

from .children import link_of
from .native import native
from .overloads import replayable
from .structs import Struct, snapshot
from .walking import leaves


class constructor:
    """Wraps a generated `__init__`, and learns its class as that is defined."""

    def __init__(self, initialise: Callable[..., None]) -> None:
        self.initialise = initialise

    def __set_name__(self, cls: type, name: str) -> None:
        initialise = self.initialise

        @functools.wraps(initialise)
        def record(self: Any, *args: Any, **kwargs: Any) -> None:
            args, kwargs = replayable(args, kwargs)
            initialise(self, *args, **kwargs)
            if isinstance(self, Struct):
                # This also keeps alive what C++ took by reference.
                vars(self)["_cpp_origin"] = (cls, args, kwargs)
            else:
                _record(self, "constructor", cls, args, kwargs)

        setattr(cls, name, record)


def factory(function: Callable[..., Any]) -> Callable[..., Any]:
    """Wraps a generated function that returns a module."""

    @functools.wraps(function)
    def record(*args: Any, **kwargs: Any) -> Any:
        args, kwargs = replayable(args, kwargs)
        module = function(*args, **kwargs)
        link = link_of(module)
        if link and link.origin is None:
            _record(module, "factory", record, args, kwargs)
        return module

    return record


def replay(origin: tuple[Any, ...]) -> Any:
    """A new module, made from copies of the recorded arguments, which C++ may thus change."""
    if origin[0] == "member":
        return _members(replay(origin[1])._cpp)[origin[2]]
    kind, maker, args, kwargs = origin
    args, kwargs = copy.deepcopy((args, kwargs))
    if kind == "factory":
        return maker(*args, **kwargs)
    module = maker.__new__(maker)
    vars(module)["_cpp_replaying"] = True
    maker.__init__(module, *args, **kwargs)
    return module


def _record(module: Any, kind: str, maker: Any, args: Any, kwargs: dict[str, Any]) -> None:
    _pin_unreachable(module._cpp, given=list(leaves((args, kwargs))))
    keywords = {name: snapshot(value) for name, value in kwargs.items()}
    _hand_down(module._cpp, (kind, maker, tuple(map(snapshot, args)), keywords))


def _hand_down(link: Any, origin: tuple[Any, ...]) -> None:
    link.origin = origin
    for step, member in _members(link).items():
        member_link = link_of(member)
        if member_link and member_link.origin is None:
            _hand_down(member_link, ("member", origin, step))


def _members(link: Any) -> dict[Any, Any]:
    """Children by name, and the modules that are only members by the key of their slot."""
    children = link.children
    return {**children.held, **{key: slot[1] for key, slot in children.slots.items()}}


def _pin_unreachable(root: Any, given: list[Any]) -> None:
    """Finds what C++ holds more often than the registries and slots account for.

    Only a new module can tell: later, graphs and other modules hold its tensors too.
    """
    links = list({id(link): link for link in root.tree()}.values())
    older = [m for value in given if isinstance(value, torch.nn.Module) for m in value.modules()]
    tensors = [tensor for m in older for tensor in (*m._parameters.values(), *m._buffers.values())]
    foreign = set(map(id, (*given, *older, *tensors)))
    seen: Counter[int] = Counter()
    for link in links:
        tensor_slots, module_slots = native.read_slots(link.capsule)
        seen.update(id(slot[1]) for slot in (*tensor_slots.values(), *module_slots.values()))
        seen.update(map(id, (*link.tensors.held.values(), *link.children.held.values())))
    for link in (link for link in links if link.origin is None):
        for name, tensor in link.tensors.held.items():
            new = tensor is not None and id(tensor) not in foreign
            if new and tensor._use_count() > seen[id(tensor)] + 1:  # Python's own reference
                link.tensors.pinned.add(name)
        for name, child in link.children.held.items():
            new = link_of(child) is not None and id(child) not in foreign
            if new and native.holders(child._cpp.capsule) > seen[id(child)]:
                link.children.pinned.add(name)
