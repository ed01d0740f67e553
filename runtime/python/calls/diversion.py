"""Runs in Python the calls that C++ makes of a module. See Note [Diverting a call] in the C++."""

import inspect
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import cast

import torch
from torch.nn import Module

from ..core.diagnostics import BindingWarning, warn
from ..core.links import BoundModule, Link
from ..core.native import awaits_cpp, invalidate, is_bound, is_generated, link_of, native, shared
from ..core.torch_private import GLOBAL_HOOKS
from ..state.children import cpp_type, only_holds
from .transformers import STEPS

UNPATCHED_CALL = torch.nn.Module.__call__
A_GLOBAL_HOOK = "the global hook"
# These pre-hooks only compute a weight, so they can run without the module's input.
_WEIGHT_HOOKS = ("BasePruningMethod", "WeightNorm", "SpectralNorm")


def divert(callee: int, caller: int, obstacle: str) -> Callable[[list[object]], object] | None:
    """What to call in place of C++'s forward, if anything. `obstacle` is a type Python lacks."""
    link = shared.links.get(callee)
    module = link.module() if link else None
    if link is None or module is None:
        return None
    target = _replacement(module, shared.links.get(caller)) if link.stands_in_for else module
    if target is module and not (needs_diversion(module) or is_watched_globally()):
        if not link.stands_in_for:
            native.divert(link.capsule, False)  # torch does not announce that a hook is removed
        return None
    if obstacle:
        cause = f"{link.type_name}::forward uses {obstacle}, which cannot pass through Python"
        if target is not module:
            raise TypeError(f"C++ cannot call the {cpp_type(target)} in its place: {cause}")
        if (what := addition(module)) == A_GLOBAL_HOOK:  # a profiler, which must not stop the model
            warn(f"{what} will not run: {cause}", BindingWarning)
        elif what:
            raise TypeError(f"{what} cannot run: {cause}")
        return None
    if target is not module:
        link.count_call()
        link.pass_mode_to(target)
    return lambda args: target(*_without_defaults(type(module).forward, args))


def addition(module: Module) -> str:
    """Names what Python has put around the module's C++ forward, if anything."""
    if module._forward_hooks or not all(map(computes_weight, module._forward_pre_hooks.values())):
        return "the forward hook"
    if module._backward_hooks or module._backward_pre_hooks:
        return "the backward hook"
    if has_python_forward(module):
        return "the Python forward"
    return A_GLOBAL_HOOK if any(GLOBAL_HOOKS) else ""


def needs_diversion(module: BoundModule) -> bool:
    forward_hooks = module._forward_hooks or module._forward_pre_hooks
    hooks = forward_hooks or module._backward_hooks or module._backward_pre_hooks
    is_compiled = module._compiled_call_impl is not None
    is_changed = module._cpp.tensors.computed or has_python_forward(module)
    return bool(hooks or is_compiled or is_changed or runs_in_steps(module._cpp))


def runs_in_steps(link: Link) -> bool:
    """Whether Python must call the children of a transformer layer. See transformers.py."""
    return link.type_name in STEPS and _has_additions_below(link)


def only_reads_children(link: Link) -> bool:
    """Attention reads the weights of `out_proj`. Its hooks do not run, in torch.nn either."""
    return link.type_name == "torch::nn::MultiheadAttentionImpl"


def _has_additions_below(link: Link) -> bool:
    if only_reads_children(link):
        return False
    if link.children.stand_ins:
        return True
    children = [child for child in link.children.shown.values() if is_bound(child)]
    return any(
        (not only_holds(child) and addition(child)) or _has_additions_below(child._cpp)
        for child in children
    )


def has_python_forward(module: Module) -> bool:
    names = {"forward", "__call__"}
    definer = next(base for base in type(module).__mro__ if not names.isdisjoint(vars(base)))
    return "forward" in vars(module) or not is_generated(definer)


def is_watched_globally() -> bool:
    """Whether a global hook is set, or a tracer such as torch.fx has patched `__call__`."""
    return any(GLOBAL_HOOKS) or torch.nn.Module.__call__ is not UNPATCHED_CALL


def note_global_hooks() -> None:
    """torch announces no change of its global hooks, so each call that may see one looks."""
    if any(GLOBAL_HOOKS) != shared.hooked_globally:
        shared.hooked_globally = not shared.hooked_globally
        invalidate()


def mark(module: BoundModule) -> None:
    """Announces that Python may have added something to the module's calls."""
    if "_cpp" in vars(module) or awaits_cpp(module):
        native.divert(module._cpp.capsule, True)
    invalidate()


def computes_weight(hook: object) -> bool:
    return any(
        base.__name__ in _WEIGHT_HOOKS and base.__module__.startswith("torch.nn.utils.")
        for base in type(hook).__mro__
    )


@contextmanager
def given_to_cpp(modules: list[BoundModule]) -> Iterator[None]:
    """Surrounds a function that may call these modules, or their descendants, itself."""
    outer = getattr(shared.threads, "given", [])
    shared.threads.given = [*modules, *outer]
    try:
        yield
    finally:
        shared.threads.given = outer


def _replacement(module: BoundModule, caller: Link | None) -> Module:
    """A stand-in may be a child elsewhere, so the nearest holder below the caller decides."""
    given = getattr(shared.threads, "given", [])
    if caller is None and any(each is module for each in given):
        return module
    pending = deque(filter(None, [caller, *map(link_of, given)]))
    while pending:
        children = pending.popleft().children
        for name, child in children.shown.items():
            if children.called(name) is module:
                return cast(Module, child)
        pending += filter(None, (link_of(children.called(name)) for name in children.shown))
    weak_parent = module._cpp.stands_in_for
    if weak_parent and (parent := weak_parent()):
        for name, stand_in in parent.children.stand_ins.items():
            if stand_in is module:
                return cast(Module, parent.children.shown[name])
    return module


def _without_defaults(forward: Callable[..., object], args: list[object]) -> list[object]:
    """C++ fills in default arguments, which a hook or a replacement does not expect."""
    defaults = _defaults(forward, len(args)) if len(args) > 1 else ()
    for default in reversed(defaults):
        if type(args[-1]) is not type(default) or args[-1] != default:
            break
        args = args[:-1]
    return args


def _find_defaults(forward: Callable[..., object], count: int) -> tuple[object, ...]:
    for overload in getattr(inspect.unwrap(forward), "overloads", [forward]):
        parameters = list(inspect.signature(overload).parameters.values())[1:]
        if len(parameters) >= count:
            return tuple(parameter.default for parameter in parameters[:count])
    return ()


_defaults: Callable[[Callable[..., object], int], tuple[object, ...]] = cache(_find_defaults)
