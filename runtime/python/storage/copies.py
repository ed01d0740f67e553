"""Copies and pickles a module: constructs another C++ object, then gives it the saved state.

A child that C++ constructed waits for its parent, whose new C++ object has a child for it. If it
was copied alone, it gets a C++ object of its own when it is first used.
"""

from typing import Any, TypedDict, cast

import torch
from torch.nn import Module

from ..core.links import BoundModule, Link, TensorView
from ..core.native import invalidate, is_bound, native
from ..core.origins import ByConstructor, Origin, StoredOrigin, from_stored, to_stored
from ..core.registry import as_registry
from ..core.walking import bears_name, leaves, read_fields
from ..state.children import cpp_type
from ..values.callables import CppCallable
from ..values.pickling import FORMAT, call_from_fields, checked_format, refuse_opaque, refuse_replay
from . import origins

_REGISTRIES = ("_parameters", "_buffers", "_modules")
# In place of an origin, for a module that is constructed from the values of its fields.
_FROM_FIELDS = ("fields",)


class _Saved(TypedDict):
    """What a pickle holds as `_cpp_state`. A restored module keeps it until it is finished."""

    format: int
    type: str
    origin: StoredOrigin
    fields: dict[str, object]
    functions: dict[str, list[str]]  # for each field that holds C++ functions, their types
    random_state: torch.Tensor | None
    unshown: dict[str, torch.Tensor]
    stand_ins: dict[str, BoundModule]
    sharing: list[str]  # the names whose stand-ins take the tensors of their replacements
    examples: dict[str, BoundModule]


# What format 1 lacks. It had no stand-ins, and its registries held what Python showed.
_ADDED_SINCE_FORMAT_1: dict[str, object] = {
    "stand_ins": {},
    "unshown": {},
    "examples": {},
    "sharing": (),
    "random_state": None,  # which format 2 lacks too
}


def state_of(module: BoundModule) -> dict[str, object]:
    link = module._cpp
    link.refresh()
    # A pointer to a class that only a source file defines is copied as the child that it is.
    opaque = module._cpp_class.opaque_fields
    refuse_opaque(module, [f for f in opaque if not any(bears_name(f, n) for n in module._modules)])
    refuse_replay(module, link.replay.obstacle or module._cpp_class.replay_obstacle)
    if link.tensors.computed:
        link.tensors.clear_computed()  # they are part of a graph, and come back by hook
        invalidate()
    fields = read_fields(link.capsule)
    if link.is_container:
        fields.pop("modules_", None)  # the children again
    functions = {name: found for name, value in fields.items() if (found := _functions_in(value))}
    _refuse_hidden_state(module, fields, functions)
    origin = None if link.origin is None else to_stored(link.origin)
    from_python = link.origin is not None and link.origin.kind == "constructor"
    if not from_python and not functions and _is_made_from_fields(module):
        origin = _FROM_FIELDS
    if origin is None:
        raise TypeError(
            f"cannot copy this {cpp_type(module)}: a C++ method constructed it, with arguments "
            "that Python does not know. Construct one in Python and load this one's state_dict."
        )
    state = torch.nn.Module.__getstate__(module)  # type: ignore[no-untyped-call]
    state.update({name: dict(state[name]) for name in _REGISTRIES}, training=module.training)
    del state["_cpp"]
    children = link.children
    saved: _Saved = {
        "format": FORMAT,
        "type": cpp_type(module),
        "origin": origin,
        "fields": {name: value for name, value in fields.items() if name not in functions},
        "functions": functions,
        "random_state": link.replay.random_state if _holds_functions(link) else None,
        "unshown": link.tensors.unshown(),
        "stand_ins": dict(children.stand_ins),
        "sharing": [name for name, each in children.stand_ins.items() if each._cpp.shares_tensors],
        "examples": dict(children.examples),
    }
    return {**state, "_cpp_state": saved}


def restore(module: BoundModule, state: dict[str, Any]) -> None:
    saved = cast(_Saved, _ADDED_SINCE_FORMAT_1 | checked_format(state["_cpp_state"]))
    vars(module).pop("_cpp", None)
    torch.nn.Module.__setstate__(module, state | {"_cpp_state": saved})  # type: ignore[no-untyped-call]
    if saved["origin"][0] == "constructor" and _has_all_state(module):
        finish(module)


def finish(module: BoundModule) -> Link:
    """Gives a restored module its C++ object, and returns its link."""
    saved: _Saved | None = vars(module).get("_cpp_state")
    if saved is None:
        raise AttributeError(
            f"{type(module).__name__} has no C++ module: its __init__ must call super().__init__()"
        )
    origin = _origin_in(saved)
    if origin is None:
        origin = ByConstructor("constructor", *call_from_fields(type(module), saved["fields"]))
    # Initialising weights that are about to be replaced must not advance the user's generator.
    with torch.random.fork_rng(devices=[]), torch.inference_mode(False):
        if saved["random_state"] is not None:
            torch.set_rng_state(saved["random_state"].cpu())
        fresh = origins.replay(origin, saved["type"], module)
    _take_over(module, fresh)
    return module._cpp


def _origin_in(saved: _Saved) -> Origin | None:
    return None if saved["origin"][0] == _FROM_FIELDS[0] else from_stored(saved["origin"])


def _take_over(module: BoundModule, fresh: BoundModule) -> None:
    """Moves a new module's C++ object to a restored one, and overwrites its state."""
    own, link = vars(module), fresh._cpp
    saved: _Saved = own.pop("_cpp_state")
    wanted = {name: own[name] for name in _REGISTRIES}
    own.update({name: vars(fresh)[name] for name in _REGISTRIES})
    link.attach(module)
    module.training = own["training"]
    link.note_origin(_origin_in(saved))
    _restore_children(module, wanted["_modules"], saved)
    replaced = _fill_pinned(link.tensors, wanted["_parameters"], wanted["_buffers"])
    for name in ("_parameters", "_buffers"):  # first, as a name may move from one to the other
        for gone in own[name].keys() - wanted[name].keys():
            del own[name][gone]
    link.tensors.clear_computed()  # as the saved fields have them
    module._parameters, module._buffers = wanted["_parameters"], wanted["_buffers"]
    for name, tensor in saved["unshown"].items():
        link.tensors.register_unshown(name, tensor)
    _write_fields(module, saved, replaced)
    link.tensors.forget_old_storages()
    link.pull()


def _restore_children(module: BoundModule, wanted: dict[str, Module | None], saved: _Saved) -> None:
    """First those that C++ calls, and then the replacements, for which these become stand-ins."""
    children = module._cpp.children
    called = wanted | saved["stand_ins"]
    for name, child in called.items():
        counterpart = children.shown.get(name)
        if is_bound(child) and is_bound(counterpart) and _awaits(child, counterpart):
            _take_over(child, counterpart)
            children.rewrap(counterpart, child)
    as_registry(module._modules).show(children.shown)
    examples = saved["examples"] or children.examples
    children.set_examples({})  # so that a container takes each item as it is, with no stand-in
    module._modules = called
    children.set_examples(examples)
    if saved["stand_ins"]:
        module._modules = wanted
        for name in saved["sharing"]:
            children.share_tensors(name)


def _awaits(child: BoundModule, fresh: BoundModule) -> bool:
    waiting: _Saved | None = vars(child).get("_cpp_state")
    return bool(waiting and waiting["type"] == cpp_type(fresh) and fresh._cpp.module() is fresh)


def _fill_pinned(
    tensors: TensorView, *registries: dict[str, torch.Tensor]
) -> dict[int, torch.Tensor]:
    """Tensors that cannot be replaced take the saved values instead."""
    replaced = {}
    for registry in registries:
        for name in tensors.pinned & registry.keys():
            kept, value = tensors.shown[name], registry[name]
            assert kept is not None  # only a tensor can be pinned
            kept.data = value.data
            registry[name] = replaced[id(value)] = kept.requires_grad_(value.requires_grad)
    return replaced


def _write_fields(module: BoundModule, saved: _Saved, replaced: dict[int, torch.Tensor]) -> None:
    link = module._cpp
    for name in native.field_names(link.capsule):
        if name in saved["fields"]:
            value = saved["fields"][name]
            native.write_field(link.capsule, name, replaced.get(id(value), value))
            link.children.keep_members(name, value)
        elif saved["functions"].get(name, []) != _functions_in(
            native.read_field(link.capsule, name)
        ):
            raise TypeError(
                f"cannot copy this {saved['type']} whole: '{name}' holds another C++ function "
                "than its constructor puts there"
            )


def _refuse_hidden_state(
    module: BoundModule, fields: dict[str, object], functions: dict[str, list[str]]
) -> None:
    """A copy has what Python can read, and besides that only what the constructor makes."""
    link = module._cpp
    qualified = link.effects.changing_fields if link.effects else ()
    changing = {name.rpartition("::")[2] for name in qualified}
    causes = dict.fromkeys(functions, link.replay.closure_obstacle)
    causes |= dict.fromkeys(functions.keys() & changing, "may have been set again since")
    for name, cause in causes.items():
        if cause:
            raise TypeError(f"cannot copy this {link.type_name}: the C++ function '{name}' {cause}")
    if not native.is_bound_exactly(link.capsule) and (lost := changing - fields.keys()):
        raise TypeError(
            f"cannot copy this {link.type_name}: its '{min(lost)}' may have changed, and the class "
            "is not bound. Declare it in a header that is."
        )


def _holds_functions(root: Link) -> bool:
    return any(_functions_in(read_fields(link.capsule)) for link in root.tree())


def _functions_in(value: object) -> list[str]:
    """C++ functions cannot be copied, as they may capture `this`. The constructor's must do."""
    return [leaf.type_name for leaf in leaves(value) if isinstance(leaf, CppCallable)]


def _is_made_from_fields(module: BoundModule) -> bool:
    has_fields = module._cpp_class.constructor_fields is not None
    return has_fields and native.is_bound_exactly(module._cpp.capsule)


def _has_all_state(module: Module) -> bool:
    """False within a cycle of references, where a descendant is restored after the module."""
    children = vars(module).get("_modules")
    return children is not None and all(c is None or _has_all_state(c) for c in children.values())
