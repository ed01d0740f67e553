"""Copies and pickles a module: constructs another C++ object, then gives it the saved state.

A child that C++ constructed waits for its parent, whose new C++ object has a child for it. If it
was copied alone, it gets a C++ object of its own when it is first used.
"""

from typing import Any

import torch

from . import origins
from .callables import CppCallable
from .children import cpp_type
from .native import native
from .structs import FORMAT, blank_call, checked_format, refuse_opaque
from .tensors import is_named
from .walking import leaves, read_fields

_REGISTRIES = ("_parameters", "_buffers", "_modules")


def state_of(module: Any) -> dict[str, Any]:
    # A pointer to a class that only a source file defines is copied as the child that it is.
    opaque = [f for f in module._cpp_opaque if not any(is_named(f, n) for n in module._modules)]
    refuse_opaque(module, opaque)
    link = module._cpp
    link.tensors.clear_shadowed()  # computed weights are part of a graph, and come back by hook
    link.settled_at = -1
    fields = read_fields(link.capsule)
    if module._cpp_is_container:
        fields.pop("modules_", None)  # the children again
    functions = {name: found for name, value in fields.items() if (found := _functions_in(value))}
    origin = link.origin
    from_python = origin is not None and origin[0] == "constructor"
    if not from_python and not functions and _has_blank(module):
        origin = ("fields",)
    if origin is None:
        raise TypeError(
            f"cannot copy this {cpp_type(module)}: a C++ method constructed it, with arguments "
            "that Python does not know. Construct one in Python and load this one's state_dict."
        )
    state = torch.nn.Module.__getstate__(module)  # type: ignore[no-untyped-call]
    state.update({name: dict(state[name]) for name in _REGISTRIES})
    del state["_cpp"]
    state["_cpp_state"] = {
        "format": FORMAT,
        "type": cpp_type(module),
        "origin": origin,
        "fields": {name: value for name, value in fields.items() if name not in functions},
        "functions": functions,
    }
    return dict(state)


def restore(module: Any, state: dict[str, Any]) -> None:
    saved = checked_format(state["_cpp_state"])
    vars(module).pop("_cpp", None)
    torch.nn.Module.__setstate__(module, state)  # type: ignore[no-untyped-call]
    if saved["origin"][0] == "constructor" and _has_all_state(module):
        finish(module)


def finish(module: Any) -> Any:
    """Gives a restored module its C++ object, and returns its link."""
    saved = vars(module).get("_cpp_state")
    if saved is None:
        raise AttributeError(
            f"{type(module).__name__} has no C++ module: its __init__ must call super().__init__()"
        )
    origin = saved["origin"]
    if origin[0] == "fields":
        origin = ("constructor", *blank_call(type(module), saved["fields"]))
    # Initialising weights that are about to be replaced must not advance the user's generator.
    with torch.random.fork_rng(devices=[]), torch.inference_mode(False):
        fresh = origins.replay(origin)
    _take_over(module, fresh)
    return module._cpp


def _take_over(module: Any, fresh: Any) -> None:
    """Moves a new module's C++ object to a restored one, and overwrites its state."""
    own, link = vars(module), fresh._cpp
    saved = own.pop("_cpp_state")
    wanted = {name: own[name] for name in _REGISTRIES}
    own.update({name: vars(fresh)[name] for name in _REGISTRIES})
    link.attach(module)
    link.origin = None if saved["origin"][0] == "fields" else saved["origin"]
    for name, child in wanted["_modules"].items():
        counterpart = module._modules.get(name)
        waiting = vars(child).get("_cpp_state") if child is not None else None
        if waiting and waiting["type"] == cpp_type(counterpart) and _is_unclaimed(counterpart):
            _take_over(child, counterpart)
            link.children.held[name] = child
    module._modules.show(link.children.held)
    replaced = _fill_pinned(link.tensors, wanted["_parameters"], wanted["_buffers"])
    _write_fields(module, saved, replaced)
    module._modules = wanted["_modules"]
    for name in ("_parameters", "_buffers"):  # first, as a name may move from one to the other
        for gone in own[name].keys() - wanted[name].keys():
            del own[name][gone]
    module._parameters, module._buffers = wanted["_parameters"], wanted["_buffers"]
    module.training = own["training"]
    link.pull()


def _is_unclaimed(fresh: Any) -> bool:
    return bool(fresh._cpp.module() is fresh)


def _fill_pinned(tensors: Any, *registries: dict[str, Any]) -> dict[int, torch.Tensor]:
    """Tensors that cannot be replaced take the saved values instead."""
    replaced = {}
    for registry in registries:
        for name in tensors.pinned & registry.keys():
            kept, value = tensors.held[name], registry[name]
            kept.data = value.data
            registry[name] = replaced[id(value)] = kept.requires_grad_(value.requires_grad)
    return replaced


def _write_fields(module: Any, saved: dict[str, Any], replaced: dict[int, torch.Tensor]) -> None:
    capsule = module._cpp.capsule
    for name in native.field_names(capsule):
        if name in saved["fields"]:
            value = saved["fields"][name]
            native.write_field(capsule, name, replaced.get(id(value), value))
        elif saved["functions"].get(name, []) != _functions_in(native.read_field(capsule, name)):
            raise TypeError(
                f"cannot copy this {saved['type']} whole: '{name}' holds another C++ function "
                "than its constructor puts there"
            )


def _functions_in(value: object) -> list[str]:
    """C++ functions cannot be copied, as they may capture `this`. The constructor's must do."""
    return [leaf.type_name for leaf in leaves(value) if isinstance(leaf, CppCallable)]


def _has_blank(module: Any) -> bool:
    return module._cpp_blank is not None and bool(native.is_bound_exactly(module._cpp.capsule))


def _has_all_state(module: Any) -> bool:
    """False within a cycle of references, where a descendant is restored after the module."""
    children = vars(module).get("_modules")
    return children is not None and all(c is None or _has_all_state(c) for c in children.values())
