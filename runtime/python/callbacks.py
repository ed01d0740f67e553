"""What the C++ runtime asks of Python. It looks these names up."""

import copy
import enum
from typing import Any
from weakref import WeakKeyDictionary, ref

import torch

from .callables import CppCallable
from .children import link_of
from .diagnostics import Mismatch, WrongType, WrongValue
from .module import Module
from .native import find_class, native, shared

__all__ = [
    "CppCallable",
    "Mismatch",
    "WrongType",
    "WrongValue",
    "capsule_of",
    "clone_module",
    "enum_member",
    "enum_value",
    "find_module",
    "wrap_module",
    "wrap_struct",
]

_stand_ins: WeakKeyDictionary[torch.nn.Module, object] = WeakKeyDictionary()


def capsule_of(module: object) -> object:
    if not isinstance(module, torch.nn.Module):
        return None
    link = link_of(module)
    return link.capsule if link else _stand_in(module)


def _stand_in(module: torch.nn.Module) -> object:
    """A C++ module with the state of a Python one, for C++ code that walks its descendants."""
    if module not in _stand_ins:
        _stand_ins[module] = native.stand_in(ref(module))
    capsule = _stand_ins[module]
    native.clear_registries(capsule)
    for is_buffer, registry in ((False, module._parameters), (True, module._buffers)):
        for name, tensor in registry.items():
            native.register_tensor(capsule, name, tensor, is_buffer)
    native.set_children(capsule, dict(module.named_children()))
    native.set_training(capsule, bool(module.training))
    return capsule


def find_module(address: int) -> object:
    link = shared.links.get(address)
    return link.module() if link else None


def wrap_module(name: str | None, capsule: object) -> Module:
    cls = find_class(name) if name else Module
    module: Module = cls.__new__(cls)
    module._cpp_adopt(capsule)
    return module


def wrap_struct(name: str, capsule: object) -> object:
    cls = find_class(name)
    struct = cls.__new__(cls)
    vars(struct)["_cpp_struct"] = capsule
    return struct


def enum_value(name: str, member: object) -> int | None:
    cls = find_class(name)
    if isinstance(member, str):
        member = cls.__members__.get(member)
    # Another package's enum of that name stands for the same C++ type.
    known = isinstance(member, enum.Enum) and type(member).__name__ == cls.__name__
    return int(member.value) if known else None  # type: ignore[attr-defined]


def enum_member(name: str, value: int) -> Any:
    return find_class(name)(value)


def clone_module(module: torch.nn.Module, device: torch.device | None) -> torch.nn.Module:
    return copy.deepcopy(module).to(device)
