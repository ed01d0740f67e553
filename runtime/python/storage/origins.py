"""Records how each C++ object was made, and makes another in the same way."""

import copy
import functools
from collections.abc import Callable
from typing import Any, cast

import torch
from torch import Tensor
from torch.nn import Module

from ..core.links import BoundModule, Link
from ..core.native import awaits_cpp, is_bound, link_of, native, replaying
from ..core.origins import ByConstructor, ByFactory, ByParent, Origin, Replay
from ..core.overloads import replayable
from ..core.registry import SlotKey
from ..core.torch_private import count_as_parameter
from ..core.walking import leaves
from ..state.children import cpp_type
from ..state.construction import inspect_new_module
from ..values.structs import Struct, StructOrigin, snapshot


class constructor:
    """Wraps a generated `__init__`, and learns its class as that is defined."""

    def __init__(self, initialise: Callable[..., None]) -> None:
        self.initialise = initialise

    def __set_name__(self, cls: type[Any], name: str) -> None:
        initialise = self.initialise

        @functools.wraps(initialise)
        def record(self: BoundModule | Struct, *args: object, **kwargs: object) -> None:
            args, kwargs = replayable(args, kwargs)
            if isinstance(self, Struct):
                initialise(self, *args, **kwargs)
                self._cpp_note_origin(StructOrigin(cls, args, kwargs))
                return
            making = _Making(ByConstructor("constructor", cls, args, kwargs))
            initialise(self, *args, **kwargs)
            if not awaits_cpp(self):
                making.record(self, cls._cpp_class.replay_obstacle)

        setattr(cls, name, record)


def factory(function: Callable[..., Module]) -> Callable[..., Module]:
    """Wraps a generated function that returns a module."""

    @functools.wraps(function)
    def record(*args: object, **kwargs: object) -> Module:
        args, kwargs = replayable(args, kwargs)
        making = _Making(ByFactory("factory", record, args, kwargs))
        module = function(*args, **kwargs)
        if is_bound(module) and module._cpp.origin is None:
            making.record(module, module._cpp_class.replay_obstacle)
        return module

    return record


def replay(origin: Origin, type_name: str = "", successor: Module | None = None) -> BoundModule:
    """A new module, made from copies of the recorded arguments, which C++ may thus change."""
    if origin.kind == "member":
        return cast(BoundModule, _member(replay(origin.parent)._cpp, origin.step, type_name))
    args, kwargs = copy.deepcopy((origin.args, origin.kwargs))
    if origin.kind == "factory":
        return cast(BoundModule, origin.function(*args, **kwargs))
    module = origin.cls.__new__(origin.cls)
    # C++ must call the Python overrides of the module that will take this one's object over.
    with replaying(module, module if successor is None else successor):
        origin.cls.__init__(module, *args, **kwargs)
    return cast(BoundModule, module)


class _Making:
    """A call of a constructor or a factory that is about to run."""

    def __init__(self, call: ByConstructor | ByFactory) -> None:
        self.call = call
        self.given = list(leaves((call.args, call.kwargs)))
        self.plain_tensors = [value for value in self.given if type(value) is Tensor]
        self.random_state = torch.default_generator.get_state()

    def record(self, module: BoundModule, obstacle: str) -> None:
        for tensor in self.plain_tensors:
            if type(tensor) is not Tensor:  # C++ has registered it, but it is the caller's too
                tensor.__class__ = Tensor
                count_as_parameter(tensor)
        inspect_new_module(module, self.given)
        keywords = {name: snapshot(value) for name, value in self.call.kwargs.items()}
        origin = self.call._replace(args=tuple(map(snapshot, self.call.args)), kwargs=keywords)
        link = module._cpp
        random_state = self.random_state if link.has_own_code() else None
        _hand_down(link, origin, Replay(obstacle, _why_closures_differ(link), random_state))


def _why_closures_differ(root: Link) -> str:
    for link in root.tree():
        effects = link.effects.construction if link.effects else None
        if effects and (sources := (*effects.random, *effects.reads_globals)):
            return f"may have captured a value from {sources[0]}"
        if effects and effects.makes_mutable_lambda:
            return "may change what it has captured"
    return ""


def _hand_down(link: Link, origin: Origin, terms: Replay) -> None:
    link.note_origin(origin, terms)
    for step, member in _members(link).items():
        member_link = link_of(member)
        if member_link and member_link.origin is None:
            _hand_down(member_link, ByParent("member", origin, step), terms)


def _members(link: Link) -> dict[str | SlotKey, Module | None]:
    """Children by name, and the modules that are only members by their slot."""
    slots = {} if link.is_libtorch else native.module_slots(link.capsule)
    by_slot = [(key, held) for key, (_, held, _) in slots.items()]
    return dict([*link.children.shown.items(), *by_slot])


def _member(link: Link, step: str | SlotKey, type_name: str) -> Module | None:
    members = _members(link)
    if step in members:
        return members[step]
    # Format 1 has the index of the field for its name, so the position and the class must tell.
    alike = [m for key, m in members.items() if isinstance(key, tuple) and key[1] == step[1]]
    loose = [m for m in alike if m is not None and m not in link.children.shown.values()]
    return next((m for m in loose if cpp_type(m) == type_name), loose[0])
