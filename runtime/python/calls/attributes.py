"""A module's public fields and options as attributes, which read and write through to C++."""

from functools import partial
from types import FunctionType
from typing import Any

import torch

from ..core.links import BoundModule, Link
from ..core.native import invalidate, native, refuse_while_running
from ..core.registry import as_registry
from ..tracing import compiling
from ..values import fields
from . import diversion

_REGISTRIES = ("_parameters", "_buffers", "_modules")
_REGISTERED = (torch.Tensor, torch.nn.Module)  # torch 2.9 cannot trace a union of these


class unless_registered:
    """A method such as `gain()`, which gives way where C++ registers `gain_` as "gain"."""

    def __init__(self, method: FunctionType) -> None:
        self.method = method

    def __get__(self, module: BoundModule | None, owner: type) -> object:
        if module is not None:
            for key in _REGISTRIES:
                if self.method.__name__ in vars(module).get(key, ()):
                    return vars(module)[key][self.method.__name__]
        return self.method.__get__(module, owner)


def is_field(module: BoundModule, name: str) -> bool:
    """Whether the name is a field's, and stands for no registered tensor or child."""
    if name not in module._cpp_class.attributes:
        return False
    computed = module._cpp.tensors.computed
    return name not in computed and not any(name in vars(module)[key] for key in _REGISTRIES)


def read(module: BoundModule, name: str) -> object:
    field, option = module._cpp_class.attributes[name][0]
    value = read_field(module, field)
    return getattr(value, option)() if option else value


def read_field(module: BoundModule, field: str) -> object:
    link = module._cpp
    value = fields.read(link.capsule, field, partial(_changed, module))
    fields.note_home(value, module, field)
    link.children.keep_members(field, value)
    return value


def write(module: BoundModule, name: str, value: Any) -> bool:
    """Passes an assignment on to C++. Returns False if torch must see it too."""
    if is_field(module, name):
        _write_field(module, name, value)
        return True
    link: Link | None = vars(module).get("_cpp")
    if link is None:
        return False
    if name == "_modules":
        link.children.replace(value)
        as_registry(module._modules).show(dict(value))
    elif name in _REGISTRIES:
        vars(module)[name].become(value)
    elif name != "training" and hasattr(type(module), name):
        diversion.mark(module)
    # Tensors, modules and None are let through, as they reach torch's registries.
    elif not (value is None or isinstance(value, _REGISTERED)):
        module._cpp_class.refuse_unbound(name)
    return name in _REGISTRIES


def _write_field(module: BoundModule, name: str, value: object) -> None:
    if name in module._cpp_class.constants:
        raise AttributeError(f"'{name}' of {type(module).__name__} is const in C++")
    link, paths = module._cpp, module._cpp_class.attributes[name]
    if not isinstance(value, bool | int | float):
        refuse_while_running(link.capsule, f"set '{name}'", by_this_thread=False)
    # As in torch.nn, assigning a module or a parameter registers it.
    if not paths[0].option and isinstance(value, torch.nn.Module):
        link.children.register_field(name, paths[0].field, value)
    elif not paths[0].option and isinstance(value, torch.nn.Parameter):
        native.write_field(link.capsule, paths[0].field, value)
        link.tensors.expect(name, value)
        module._parameters[name] = value
    else:
        for field, option in paths:
            if option:
                getattr(native.read_field(link.capsule, field), option)(value)
            else:
                native.write_field(link.capsule, field, value)
                link.children.keep_members(field, value)
        _changed(module)


def _changed(module: BoundModule) -> None:
    module._cpp.pull_tree()
    if module._cpp.fingerprint:
        compiling.refresh(module._cpp)
    invalidate()
