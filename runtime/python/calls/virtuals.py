"""Runs a class's own C++ `train`, `zero_grad` and `to` where torch.nn would run its equivalents."""

from collections.abc import Callable

import torch
from torch import Tensor

from ..core.links import BoundModule
from ..core.native import link_of, native

Convert = Callable[[Tensor], Tensor]


def train(module: BoundModule, mode: bool) -> None:
    link = module._cpp
    if "train" not in link.overrides:
        for child in module.children():  # before its own flag, as in C++
            child.train(mode)
        for stand_in in link.children.stand_ins.values():
            stand_in._cpp.take_mode(mode)
        module.training = mode
        return
    with link.running(computes=False):
        native.call_train(link.capsule, mode)
    for each in link.tree():
        each.show_mode()


def zero_grad(module: BoundModule, set_to_none: bool) -> None:
    """Each module zeroes its own gradients and leaves the rest to its children, as in C++."""
    link = module._cpp
    if "zero_grad" in link.overrides:
        with link.running(computes=False):
            native.call_zero_grad(link.capsule, set_to_none)
    elif any("zero_grad" in each.overrides for each in link.tree()):
        for child in module.children():
            child.zero_grad(set_to_none)
        torch.nn.ParameterList(module.parameters(recurse=False)).zero_grad(set_to_none)
    else:
        torch.nn.Module.zero_grad(module, set_to_none)


def convert(module: BoundModule, function: Convert) -> bool:
    """Calls the override of `to` that torch's function amounts to. False if there is none."""
    link = module._cpp
    if not any(name.startswith("to(") for name in link.overrides):
        return False
    device, dtype = _target(function)
    given = {"device": device, "dtype": dtype}
    arguments = ", ".join(name for name, value in given.items() if value is not None)
    if f"to({arguments})" not in link.overrides:
        return False
    if device is not None and device.type == "meta":  # C++ cannot move a tensor there
        torch.nn.Module._apply(module, function)  # type: ignore[no-untyped-call]
    tensors = [*module.parameters(), *module.buffers()]
    # C++ would make floats of integers too.
    kept = [(t, t.data) for t in tensors if dtype and function(t.new_empty(0)).dtype != dtype]
    with link.running(computes=False):
        native.call_to(link.capsule, device, dtype, False)
    with torch.no_grad():
        for tensor, data in kept:
            if tensor.dtype == dtype:
                moved = function(data)
                is_untouched = tensor.is_meta or torch.equal(tensor, moved.to(dtype))
                tensor.data = moved if is_untouched else tensor.to(data.dtype)
        _convert_the_rest(module, function)
    return True


def _convert_the_rest(module: BoundModule, function: Convert) -> None:
    """What torch converts and C++ does not: gradients, and what its registries do not hold."""
    for link in filter(None, map(link_of, module.modules())):
        for name in link.tensors.unshown().keys() - link.tensors.computed:
            if (tensor := link.tensors.shown[name]) is not None:
                tensor.data = function(tensor)
    for parameter in module.parameters():
        if parameter.grad is not None:
            parameter.grad.data = parameter.grad.to(parameter)


def _target(function: Convert) -> tuple[torch.device | None, torch.dtype | None]:
    """Finds out by trial what a function such as the one behind `.double()` converts to."""
    single, double = (function(torch.zeros(1, dtype=d)) for d in (torch.float32, torch.float64))
    dtype = single.dtype if single.dtype == double.dtype else None
    try:
        moves = not function(torch.zeros(1, device="meta")).is_meta
    except NotImplementedError:  # it tried to copy the data
        return single.device, dtype
    except RuntimeError:  # as share_memory() does
        return None, None
    if moves:
        return None, None
    return single.device if single.is_meta else None, dtype
