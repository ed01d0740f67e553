"""Before C++ runs a module, settles what Python has added to the descendants that C++ will call."""

from typing import Any

from torch.nn import Module
from torch.nn.modules import module as torch_module

from .children import link_of
from .diagnostics import BindingWarning, warn
from .native import native, shared, touch

GLOBAL_HOOKS = (
    torch_module._global_forward_hooks,
    torch_module._global_forward_pre_hooks,
    torch_module._global_backward_hooks,
    torch_module._global_backward_pre_hooks,
)
# These pre-hooks only compute a weight, so they can run without the child's input.
_WEIGHT_HOOKS = ("BasePruningMethod", "WeightNorm", "SpectralNorm")


def note_global_hooks() -> None:
    """torch announces no change of its global hooks, so each call that may see one looks."""
    if any(GLOBAL_HOOKS) != shared.hooked_globally:
        shared.hooked_globally = not shared.hooked_globally
        touch()


def is_plain(module: Any) -> bool:
    """Whether calling a bound module from Python would do no more than call C++."""
    added = module._forward_pre_hooks or _addition(module) or module._compiled_call_impl
    return not (added or module._cpp_equal_is_shortcut or module._cpp_needs_python())


def prepare(module: Any, computes: bool, path: str = "") -> bool:
    """Returns whether nothing had to be done, and so need be until `touch` is called."""
    link = module._cpp
    link.tensors.push_shadowed(module)
    module._cpp_refuse_state(computes)
    settled = not link.tensors.shadowed
    for name, child in link.children.held.items():
        child_link = link_of(child)
        if child_link is None or not link.children.is_used_by_cpp(name):
            continue
        addition = _addition(child)
        settled = settled and not addition and not child._forward_pre_hooks
        native.set_plain(child_link.capsule, is_plain(child))
        if link.children.is_type_erased(name) and (addition or child._forward_pre_hooks):
            link.children.adapt(name)
            continue
        if addition and computes and not child._cpp_only_holds:
            warn(
                f"{addition} of '{path}{name}' will not run: C++ calls that child directly",
                BindingWarning,
            )
        for hook in filter(_computes_weight, list(child._forward_pre_hooks.values())):
            hook(child, ())
        settled &= prepare(child, computes, f"{path}{name}.")
    return settled


def _addition(module: Module) -> str:
    """Names what Python has put around the module's C++ forward, if anything."""
    if module._forward_hooks or not all(map(_computes_weight, module._forward_pre_hooks.values())):
        return "the forward hook"
    if module._backward_hooks or module._backward_pre_hooks:
        return "the backward hook"
    if "forward" in vars(module) or _is_overridden(type(module)):
        return "the Python forward"
    return "the global hook" if shared.hooked_globally else ""


def _is_overridden(cls: type) -> bool:
    definer = next(base for base in cls.__mro__ if {"forward", "__call__"} & vars(base).keys())
    return "_cpp_name" not in vars(definer)


def _computes_weight(hook: object) -> bool:
    return any(
        base.__name__ in _WEIGHT_HOOKS and base.__module__.startswith("torch.nn.utils.")
        for base in type(hook).__mro__
    )
