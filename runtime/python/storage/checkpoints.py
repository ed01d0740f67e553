"""Reads and writes the files of C++'s `torch::save` and `torch::load`."""

from collections.abc import Sequence
from pathlib import Path

import torch
from torch import Tensor
from torch.nn import Module

from ..calls.link import passing
from ..core.native import link_of, native
from ..state import optimizers
from .archive_checks import require_plain, require_plain_state, write_checked
from .archive_files import PathOrStream, name_of, reading, writing
from .archive_trees import (
    Tree,
    children,
    computed_names,
    descendants,
    flattened,
    overrides,
    registered,
    tree_of,
)

_SOURCE_SUFFIXES = ("orig", "mask", "g", "u", "v")  # of pruning, weight norm and spectral norm


def save(
    value: Module | torch.optim.Optimizer | Tensor | Sequence[Tensor],
    path: PathOrStream,
    *,
    like: Module | None = None,
) -> None:
    """Writes a module, a bound optimizer, a tensor or a list of them, as `torch::load` reads it.

    `path` may be a file that is open for writing bytes. C++ wants an entry for each of its
    children, even one without state. If it has such children and the module does not, pass a
    bound instance of the C++ class as `like`.
    """
    if isinstance(value, Module):
        require_plain_state(value)
        tree = tree_of(value)
        if like is not None:
            _fit(tree, value, like)
        own_savers = [each for _, each in descendants(value, "save") if overrides(each, "save")]
        with passing(own_savers), writing(path) as draft:
            write_checked(tree, draft, value)
    elif isinstance(value, Tensor | list | tuple):
        tensors = [value] if isinstance(value, Tensor) else value
        tree = {str(index): (_with_data(tensor), False) for index, tensor in enumerate(tensors)}
        with writing(path) as draft:
            write_checked(tree, draft, None)
    else:
        contents = optimizers.archive(_bound_optimizer(value))
        with writing(path) as draft:
            draft.write_bytes(contents)


def load(target: Module | torch.optim.Optimizer, path: PathOrStream) -> None:
    """Reads what C++'s `torch::save` wrote into a module, or a bound optimizer, in place."""
    with reading(path) as file:
        if isinstance(target, Module):
            _load_module(target, file, name_of(path))
        else:
            optimizers.load_archive(_bound_optimizer(target), file.read_bytes())


def load_tensors(path: PathOrStream) -> list[Tensor]:
    """Reads what `torch::save` wrote for a tensor, or a vector of them."""
    with reading(path) as file:
        tree = _read(file, name_of(path))
    tensors = [tree.get(str(index)) for index in range(len(tree))]
    if not all(isinstance(tensor, Tensor) for tensor in tensors):
        raise RuntimeError(f"{name_of(path)} holds a module or an optimizer; read it with load()")
    return tensors  # type: ignore[return-value]


def _load_module(module: Module, file: Path, name: str) -> None:
    require_plain_state(module)
    saved = dict(flattened(_read(file, name)))
    heading = f"{name} does not suit {type(module).__name__}"
    _refuse_mismatch(saved, module, heading)
    targets = {key: tensor for key, tensor in _targets(module).items() if key in saved}
    _refuse_untying(saved, targets, heading)
    for prefix, each in descendants(module, "load"):
        if (link := link_of(each)) and "load" in link.overrides:
            with passing(each):
                native.call_load(link.capsule, str(file), prefix.split(".")[:-1])
    with torch.no_grad():
        for key, tensor in targets.items():
            tensor.copy_(saved[key])


def _read(file: Path, name: str) -> Tree:
    try:
        return native.read_archive(str(file))
    except RuntimeError as error:
        raise RuntimeError(
            f"{name} is not an archive of C++'s torch::save. (torch.load reads the files of "
            f"Python's torch.save.) libtorch said: {str(error).strip().splitlines()[0]}"
        ) from None


def _bound_optimizer(candidate: object) -> optimizers.Optimizer:
    if not optimizers.is_optimizer(candidate):
        raise TypeError(f"expected a module or a bound optimizer, got {type(candidate).__name__}")
    for group in candidate.param_groups:
        for parameter in group["params"]:
            require_plain("a parameter of the optimizer", parameter)
    return candidate


def _with_data(tensor: object) -> Tensor:
    if not isinstance(tensor, Tensor) or tensor.is_meta:
        raise TypeError(f"expected tensors that hold data, got {tensor!r}")
    require_plain("a tensor", tensor)
    return tensor.detach().requires_grad_(tensor.requires_grad)


def _fit(tree: object, module: Module, like: Module) -> None:
    """Leaves out what is Python's alone, checks the rest, and adds the children without state."""
    wanted, optional = _targets(like), _not_persistent(module)
    for prefix, each in descendants(module, "save"):
        if names := computed_names(each):
            sources = (f"{prefix}parametrizations.", *(f"{prefix}{name}_" for name in names))
            optional |= {key for key, _ in flattened(tree) if key.startswith(sources)}
    for key in optional - wanted.keys():
        *owners, name = key.split(".")
        branch = tree
        for owner in owners:
            branch = branch.get(owner, {}) if isinstance(branch, dict) else {}
        if isinstance(branch, dict):
            branch.pop(name, None)
    if isinstance(tree, dict):
        heading = f"this module does not suit {type(like).__name__}"
        _refuse_mismatch(dict(flattened(tree)), like, heading)
        _add_children(tree, like)


def _add_children(tree: object, like: Module) -> None:
    if isinstance(tree, dict):
        for name, child in children(like):
            _add_children(tree.setdefault(name, {}), child)


def _targets(module: Module) -> dict[str, Tensor]:
    """The tensor that each key is loaded into, but for the modules that load themselves."""
    found: dict[str, Tensor] = {}
    unshown: dict[str, Tensor] = {}
    for prefix, each in descendants(module, "load"):
        if not overrides(each, "load"):
            found |= {prefix + name: tensor for name, tensor in registered(each).items()}
            if link := link_of(each):
                unshown |= {prefix + name: t for name, t in link.tensors.unshown().items()}
    # After `head->weight = embed->weight`, C++ loads the head's key into an unused tensor.
    loaded = {id(tensor) for key, tensor in found.items() if key not in unshown}
    return {k: unshown[k] if k in unshown and id(t) in loaded else t for k, t in found.items()}


def _not_persistent(module: Module) -> set[str]:
    modules = descendants(module, "")
    return {prefix + name for prefix, each in modules for name in each._non_persistent_buffers_set}


def _refuse_mismatch(saved: dict[str, Tensor], module: Module, heading: str) -> None:
    own, covered = _targets(module), {*saved, *_not_persistent(module)}
    modules = list(descendants(module, "load"))
    computed = {prefix + name for prefix, each in modules for name in computed_names(each)}
    # What a class writes in its own `save` or reads in its own `load` is its own affair.
    private = tuple(p for p, each in modules if overrides(each, "save") or overrides(each, "load"))
    unknown = [k for k in saved if k not in own and k not in computed and not k.startswith(private)]
    faults = [
        *(f"missing {k} {list(t.shape)}" for k, t in own.items() if k not in covered),
        *(
            f"unexpected {k} {list(saved[k].shape)}"
            for k in unknown
            if not _is_source(k, saved, own)
        ),
        *(
            f"{k} is {list(t.shape)}, but should be {list(own[k].shape)}"
            for k, t in saved.items()
            if k in own and t.shape != own[k].shape
        ),
    ]
    if faults:
        raise RuntimeError("\n  ".join([f"{heading}:", *faults]))


def _is_source(key: str, saved: dict[str, Tensor], own: dict[str, Tensor]) -> bool:
    """Whether it only served to compute a weight that the file holds too, and the module takes."""
    owner, marker, rest = key.partition("parametrizations.")
    stem, _, suffix = key.rpartition("_")
    weight = owner + rest.partition(".")[0] if marker else stem
    return weight in saved and weight in own and bool(marker or suffix in _SOURCE_SUFFIXES)


def _refuse_untying(saved: dict[str, Tensor], targets: dict[str, Tensor], heading: str) -> None:
    first_keys: dict[int, str] = {}
    for key, tensor in targets.items():
        first = first_keys.setdefault(id(tensor), key)
        one, other = saved[first], saved[key].to(saved[first].dtype)
        if first != key and not _are_equal(one, other):
            raise RuntimeError(f"{heading}: {first} and {key} are tied, but their values differ")


def _are_equal(one: Tensor, other: Tensor) -> bool:
    """NaN counts as equal to NaN."""
    return bool(((one == other) | (one.isnan() & other.isnan())).all())
