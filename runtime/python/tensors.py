"""Keeps a module's parameters and buffers the same objects in Python and in C++.

C++ holds each in its registry, and in any number of slots: members, or elements of members. The
slots that held a tensor when it was registered are its route, and get whatever replaces it.
"""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor

from .native import native, refuse_while_running, touch

Key = tuple[int, int]
Slots = dict[Key, tuple[str, Tensor | None]]
Registry = dict[str, Tensor | None]


def is_named(field: str, name: str) -> bool:
    return field.removeprefix("m_").strip("_") == name.strip("_")


def _shape(tensor: Tensor | None) -> torch.Size | None:
    return None if tensor is None or torch.nn.parameter.is_lazy(tensor) else tensor.shape


class Tensors:
    def __init__(self, capsule: object) -> None:
        self.capsule = capsule
        self.held: Registry = {}
        self.routes: dict[str, list[Key]] = defaultdict(list)
        self.aliases: set[Key] = set()  # slots that picked a tensor up later, as a cache does
        self.from_cpp: dict[str, bool] = {}  # the names that C++ registered: is it a buffer?
        # Names that Python unregistered, as pruning does. C++ gets the attribute of that name.
        self.shadowed: set[str] = set()
        self.retired: list[Tensor | None] = []
        self.pinned: set[str] = set()  # C++ also holds these where no slot reaches

    def store_parameter(self, name: str, tensor: Tensor | None) -> None:
        self._store(name, tensor, is_buffer=False)

    def store_buffer(self, name: str, tensor: Tensor | None) -> None:
        self._store(name, tensor, is_buffer=True)

    def remove(self, name: str) -> None:
        self._release(name)
        native.unregister_tensor(self.capsule, name)
        native.mark_seen(self.capsule)
        self.held.pop(name, None)
        if name in self.from_cpp:
            self.shadowed.add(name)
            touch()

    def expect(self, name: str, field: str) -> None:
        """Prepares for Python to register a tensor that is so far only a field."""
        slots: Slots = native.read_slots(self.capsule)[0]
        self.routes[name] = [key for key, (found, _) in slots.items() if found == field]
        self.from_cpp[name] = False
        self.shadowed.add(name)

    def push_shadowed(self, module: torch.nn.Module) -> None:
        for name in self.shadowed:
            tensor = getattr(module, name) if self.routes[name] else getattr(module, name, None)
            self._write(name, tensor, self.from_cpp[name])

    def clear_shadowed(self) -> None:
        for name in self.shadowed:
            self._write(name, None, self.from_cpp[name])

    @contextmanager
    def swappable(self) -> Iterator[None]:
        """Lets go of the tensors where torch is set to swap their contents, as that demands."""
        swaps = torch.__future__.get_swap_module_params_on_conversion()
        buffers = native.read_registries(self.capsule)[1] if swaps else {}
        names = [name for name in self.held if name not in self.pinned] if swaps else []
        for name in names:
            self._write(name, None, name in buffers)
        try:
            yield
        finally:
            for name in names:
                self._write(name, self.held[name], name in buffers)

    def pull(self, module: Any, parameters: Registry, buffers: Registry, slots: Slots) -> None:
        registered = {
            name: tensor
            for name, tensor in (parameters | buffers).items()
            if name not in self.shadowed
        }
        new = {n for n, t in registered.items() if n not in self.held or self.held[n] is not t}
        values = {
            name: (self._registered if name in new else self._rebound)(name, tensor, slots)
            for name, tensor in registered.items()
        }
        self.from_cpp.update({name: name in buffers for name in new})
        self._extend_routes(values, new, slots)
        for name, value in values.items():
            if name in new or value is not registered[name]:
                self._accept(module, name, value, name in buffers)
        self.held = values
        order = {name: index for index, name in enumerate(module._cpp_state_order)}
        for mirror, registry in ((module._parameters, parameters), (module._buffers, buffers)):
            names = [name for name in dict.fromkeys([*mirror, *registry]) if name in values]
            if new:
                names.sort(key=lambda name: order.get(name, len(order)))
            mirror.show({name: values[name] for name in names if name in registry})

    def _accept(self, module: Any, name: str, value: Tensor | None, is_buffer: bool) -> None:
        self.pinned.discard(name)
        if not is_buffer and type(value) is Tensor and value.is_leaf:
            value.__class__ = torch.nn.Parameter  # the same tensor, so nothing is copied
        if is_buffer and name in module._buffers:
            # This is what torch.export listens to.
            self.held[name] = value  # C++ has let go of the old one already
            torch.nn.Module.__setattr__(module, name, value)  # type: ignore[arg-type]
        else:
            self._write(name, value, is_buffer)

    def _registered(self, name: str, tensor: Tensor | None, slots: Slots) -> Tensor | None:
        """What a newly registered name stands for: `a->weight = b->weight` skips the registry."""
        self.routes.pop(name, None)
        if tensor is None or any(held is tensor for _, held in slots.values()):
            return tensor
        for field, held in slots.values():
            if held is not None and is_named(field, name):
                return held if held.is_leaf and held.shape == tensor.shape else tensor
        return tensor

    def _rebound(self, name: str, tensor: Tensor | None, slots: Slots) -> Tensor | None:
        """What a known name stands for, now that C++ may have assigned to its member."""
        route = self.routes[name] = [key for key in self.routes[name] if key in slots]
        members = [key for key in route if key not in self.aliases]
        moved = [key for key in members if slots[key][1] is not tensor]
        named = [key for key in moved if is_named(slots[key][0], name)]
        if named or (moved and moved == members):
            self.routes[name] = members
            return slots[(named or moved)[0]][1]
        self.routes[name] = [key for key in route if slots[key][1] is tensor]
        return tensor

    def _extend_routes(self, values: Registry, new: set[str], slots: Slots) -> None:
        taken = {key for route in self.routes.values() for key in route}
        names_of = defaultdict(list)
        for name, value in values.items():
            names_of[id(value)].append(name)
        for key, (field, tensor) in slots.items():
            owners = [] if key in taken else names_of[id(tensor)]
            named = [name for name in owners if is_named(field, name)]
            if named or (owners and tensor is not None):
                owner = (named or owners)[0]
                self.routes[owner].append(key)
                (self.aliases.discard if named or owner in new else self.aliases.add)(key)

    def _store(self, name: str, tensor: Tensor | None, is_buffer: bool) -> None:
        if tensor is not (old := self.held.get(name)):
            self._release(name)
            if _shape(old) != _shape(tensor):
                touch()  # C++ may trust the shape
        self._write(name, tensor, is_buffer)
        self.held[name] = tensor
        self.shadowed.discard(name)

    def _write(self, name: str, tensor: Tensor | None, is_buffer: bool) -> None:
        native.register_tensor(self.capsule, name, tensor, is_buffer)
        for key in self.routes.get(name, ()):
            native.write_tensor_slot(self.capsule, key, tensor)
        native.mark_seen(self.capsule)

    def _release(self, name: str) -> None:
        """Checks that C++ can do without the tensor that a name has stood for."""
        refuse_while_running(self.capsule, f"replace '{name}'", by_this_thread=False)
        # A callback may swap it, as functional_call does, while the C++ around it has a pointer.
        is_running = native.running_thread(self.capsule)
        self.retired = [*self.retired, self.held.get(name)] if is_running else []
        if name in self.pinned:
            raise RuntimeError(
                f"cannot replace '{name}' of {native.type_name(self.capsule)}: C++ also holds it "
                "where the binding cannot reach (in a class that is not bound, a lambda or a "
                "view), and would go on using the old tensor. Change it in place, or bind the "
                "header that declares the class."
            )
