"""Shows the caller what C++ has done to an argument that it took by mutable reference.

C++ works on a converted copy. What it changes there reaches the caller, or the call raises.
"""

from collections import Counter
from collections.abc import Mapping, MutableMapping, MutableSequence, MutableSet, Sequence
from typing import Any

from torch import Tensor
from torch.jit import ScriptModule

from ..core.native import native, shared
from ..core.torch_private import can_set_data, is_same_script_module, swap_contents, use_count
from ..core.walking import capsule_of_struct, is_shared
from .fields import fields_holding


def write_back_tensor(given: Tensor | None, assigned: Tensor | None, is_retained: bool) -> None:
    """Does what `given = assigned` does in C++, which changes no other tensor.

    `is_retained` says that the call has left another reference to the old tensor.
    """
    if given is None or assigned is None:
        raise TypeError(
            "C++ assigned to a Tensor& argument, and None cannot become a tensor, nor a tensor "
            "None. Pass an empty tensor, such as torch.empty(0)."
        )
    if type(given) is Tensor and not _is_registered(given):
        holders = fields_holding(given)
        swap_contents(
            given, assigned.view_as(assigned) if assigned.requires_grad else assigned.detach()
        )
        for capsule, field in holders:
            native.write_field(capsule, field, given)
    elif is_retained or not can_set_data(given, assigned):
        raise RuntimeError(
            "C++ assigned to a Tensor& argument that is a module's parameter or buffer, and the "
            "new value cannot take its place. Pass a clone of it, and assign that to the module."
        )
    else:  # modules and optimizers must go on holding this very tensor
        given.data = assigned


def write_back_value(given: object, before: object, after: object, is_returned: bool) -> None:
    """`before` and `after` are C++'s copy, converted back."""
    if _updated(given, before, after) is not given and not is_returned:
        raise TypeError(
            f"C++ changed an argument by reference, and a {type(given).__name__} cannot show that"
            + ("; pass a list" if isinstance(after, list) else "")
        )


def _is_registered(tensor: Tensor) -> bool:
    links = list(shared.links.values()) if use_count(tensor) > 1 else []
    return any(each is tensor for link in links for each in link.tensors.shown.values())


def _updated(given: object, before: object, after: object) -> object:
    """The caller's own object if it now shows the new value, or else that value."""
    if capsule_of_struct(after) and not is_shared(after):
        return given if native.assign_struct(given, after) else after
    if isinstance(after, dict) and isinstance(before, dict):
        return _updated_mapping(given, before, after)
    if isinstance(after, list | tuple) and isinstance(before, list | tuple):
        return _updated_sequence(given, before, after)
    if isinstance(after, set) and after != before and isinstance(given, MutableSet):
        given &= after
        given |= after
        return given
    return given if _is_unchanged(before, after) else after


def _updated_sequence(given: Any, before: Sequence[object], after: Sequence[Any]) -> object:
    is_array = hasattr(given, "__array_interface__")
    old = list(given) if is_array or isinstance(given, Sequence) else list(before)
    new = [*_updated_items(old, before, after), *after[len(old) :]]
    if len(new) == len(old) and all(a is b for a, b in zip(old, new, strict=True)):
        return given
    if isinstance(given, list | bytearray):
        given[:] = new
    elif isinstance(given, MutableSequence):
        while given:
            given.pop()
        given.extend(new)
    elif is_array and len(new) == len(old) and given.flags.writeable:
        values = type(given)(given.shape, given.dtype)
        values[:] = new
        if values.dtype.kind != "f" and values.tolist() != list(after):
            return after
        given[:] = values
    else:
        return after
    return given


def _updated_mapping(
    given: Any, before: Mapping[object, object], after: Mapping[object, object]
) -> object:
    # A key may have changed on its way, as a str does that becomes a path.
    common = [key for key in after if key in before and key in given]
    parts = ([each[key] for key in common] for each in (given, before, after))
    new = {**after, **dict(zip(common, _updated_items(*parts), strict=True))}
    is_unchanged = new.keys() == before.keys() and all(
        new[key] is given[key] if key in given else _is_unchanged(before[key], new[key])
        for key in new
    )
    if is_unchanged:
        return given
    if not isinstance(given, MutableMapping):
        return after
    for key in [key for key in given if key not in new]:
        del given[key]
    given.update(new)
    return given


def _updated_items(
    old: Sequence[object], before: Sequence[object], after: Sequence[object]
) -> list[Any]:
    """An object that stands twice, as in `[[0]] * 2`, cannot show two values."""
    counts = Counter(map(id, old))
    items = []
    for item, was, now in zip(old, before, after, strict=False):
        if counts[id(item)] == 1:
            items.append(_updated(item, was, now))
        else:
            items.append(item if _is_unchanged(was, now) else now)
    return items


def _is_unchanged(before: object, after: object) -> bool:
    if isinstance(after, list | tuple) and isinstance(before, list | tuple):
        return len(before) == len(after) and all(map(_is_unchanged, before, after))
    if isinstance(before, ScriptModule) and isinstance(after, ScriptModule):
        return is_same_script_module(before, after)
    if before is after or isinstance(before, Tensor) or isinstance(after, Tensor):
        return before is after
    return bool(before == after or (before != before and after != after))  # NaN stays NaN
