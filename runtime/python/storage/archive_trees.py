"""A module's state as the nested names that C++'s `torch::save` writes."""

from collections.abc import Iterator

import torch
from torch import Tensor
from torch.nn import Module

from ..calls.preparation import computed_weights
from ..core.classes import Capsule
from ..core.native import link_of, native

Tree = dict[str, object]
# What pruning, weight norm and spectral norm register in place of a weight.
_SUFFIXES = ("_orig", "_v")


def children(module: Module) -> Iterator[tuple[str, Module]]:
    for name, child in module._modules.items():
        link = link_of(child)
        if child is not None and (link is None or native.is_serializable(link.capsule)):
            yield name, child


def descendants(module: Module, stop_at: str, prefix: str = "") -> Iterator[tuple[str, Module]]:
    """The module and its descendants, with their paths.

    The walk goes no deeper than a module whose class overrides the method `stop_at`.
    """
    yield prefix, module
    if not overrides(module, stop_at):
        for name, child in children(module):
            yield from descendants(child, stop_at, f"{prefix}{name}.")


def overrides(module: Module, method: str) -> bool:
    link = link_of(module)
    return link is not None and method in link.overrides


def registered(module: Module) -> dict[str, Tensor]:
    if link := link_of(module):
        link.refresh()
    tensors = {**module._parameters, **module._buffers}
    return {name: tensor for name, tensor in tensors.items() if tensor is not None}


def computed_names(module: Module) -> list[str]:
    """The weights that Python computes from others. Plain C++ knows only these."""
    stems = [n.removesuffix(s) for n in module._parameters for s in _SUFFIXES if n.endswith(s)]
    by_hook = [name for name in stems if isinstance(vars(module).get(name), Tensor)]
    return [*by_hook, *getattr(module, "parametrizations", ())]


def tree_of(module: Module) -> Tree | Capsule:
    """Maps names to (tensor, is_buffer) and to trees. A module that saves itself is its capsule."""
    if (link := link_of(module)) and "save" in link.overrides:
        return link.capsule
    tree: Tree = {
        name: (tensor.detach().requires_grad_(tensor.requires_grad), name in module._buffers)
        for name, tensor in registered(module).items()
    }
    if names := computed_names(module):
        with computed_weights(module, has_effects=False), torch.no_grad():
            values = {name: getattr(module, name).clone() for name in names}
        tree |= {
            name: (v.requires_grad_(v.is_floating_point()), False) for name, v in values.items()
        }
    return tree | {name: tree_of(child) for name, child in children(module)}


def flattened(tree: object, prefix: str = "") -> Iterator[tuple[str, Tensor]]:
    if not isinstance(tree, dict):
        return
    for name, entry in tree.items():
        if isinstance(entry, tuple | Tensor):
            yield prefix + name, entry[0] if isinstance(entry, tuple) else entry
        else:
            yield from flattened(entry, f"{prefix}{name}.")
