"""A module's public fields and options as attributes, which read and write through to C++."""

from typing import Any

import torch

from . import compiling
from .native import native, refuse_while_running, touch
from .structs import read_field

_REGISTRIES = ("_parameters", "_buffers", "_modules")


class unless_registered:
    """A method such as `gain()`, which gives way where C++ registers `gain_` as "gain"."""

    def __init__(self, method: Any) -> None:
        self.method = method

    def __get__(self, module: Any, owner: type) -> Any:
        for key in _REGISTRIES if module is not None else ():
            if self.method.__name__ in vars(module).get(key, ()):
                return vars(module)[key][self.method.__name__]
        return self.method.__get__(module, owner)


def is_field(module: Any, name: str) -> bool:
    """Whether the name is a field's, and stands for no registered tensor or child."""
    if name not in module._cpp_attributes:
        return False
    shadowed = module._cpp.tensors.shadowed
    return name not in shadowed and not any(name in vars(module)[key] for key in _REGISTRIES)


def read(module: Any, name: str) -> Any:
    field, _, option = module._cpp_attributes[name].split()[0].partition(".")
    value = read_field(module._cpp.capsule, field, lambda: _changed(module))
    return getattr(value, option)() if option else value


def write(module: Any, name: str, value: Any) -> bool:
    """Passes an assignment on to C++. Returns False if torch must see it too."""
    if is_field(module, name):
        return _write_field(module, name, value)
    link = vars(module).get("_cpp")
    if link is None:
        return False
    if name == "training":
        native.set_training(link.capsule, bool(value))
    elif name == "_modules":
        link.children.replace(value)
        module._modules.show(dict(value))
    elif name in _REGISTRIES:
        vars(module)[name].become(value)
    elif name == "forward" or hasattr(type(module), name):
        touch()
    return name in _REGISTRIES


def _write_field(module: Any, name: str, value: Any) -> bool:
    if name in module._cpp_constants:
        raise AttributeError(f"'{name}' of {type(module).__name__} is const in C++")
    link = module._cpp
    if not isinstance(value, bool | int | float):
        refuse_while_running(link.capsule, f"set '{name}'", by_this_thread=False)
    paths = module._cpp_attributes[name].split()
    if "." not in paths[0] and isinstance(value, torch.nn.Parameter | torch.nn.Module):
        # As in torch.nn, assigning one registers it.
        is_module = isinstance(value, torch.nn.Module)
        registry = link.children if is_module else link.tensors
        native.write_field(link.capsule, paths[0], value)
        link.pull()
        registry.expect(name, paths[0])
        (module._modules if is_module else module._parameters)[name] = value
        return True
    for field, _, option in (path.partition(".") for path in paths):
        if option:
            getattr(native.read_field(link.capsule, field), option)(value)
        else:
            native.write_field(link.capsule, field, value)
    _changed(module)
    return True


def _changed(module: Any) -> None:
    module._cpp.pull_tree()
    if module._cpp.fingerprint:
        compiling.refresh(module._cpp)
    touch()
