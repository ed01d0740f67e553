"""Refuses what libtorch's archives cannot hold. Its writer checks nothing itself."""

from collections.abc import Iterator
from pathlib import Path

import torch
from torch import Tensor
from torch.nn import Module

from ..core.native import native
from .archive_files import temporary_file
from .archive_trees import flattened

_GATHER = "Gather it into plain tensors first, as DTensor.full_tensor() does."


def require_plain_state(module: Module) -> None:
    for path, each in module.named_modules():
        if any(cls.__name__ == "FullyShardedDataParallel" for cls in type(each).__mro__):
            raise TypeError(f"'{path or type(module).__name__}' is sharded. {_GATHER}")
    for key, tensor in (*module.named_parameters(), *module.named_buffers()):
        if tensor.is_meta:
            raise RuntimeError(f"{key} is on the meta device, which holds no data. Use to_empty().")
        require_plain(f"'{key}'", tensor)


def require_plain(name: str, tensor: Tensor) -> None:
    """The writer copies a tensor's storage, and would crash on one that does not hold its data."""
    if type(tensor).__torch_dispatch__ is not Tensor.__torch_dispatch__:
        raise TypeError(f"{name} is a {type(tensor).__name__}, which C++ cannot hold. {_GATHER}")
    if tensor.layout is torch.strided and tensor.numel() and not tensor.untyped_storage().size():
        raise TypeError(f"the memory of {name} has been freed, as sharding does. {_GATHER}")


def write_checked(tree: object, path: Path, module: Module | None) -> None:
    """Writes the archive, and reads it back. `module` is what the tree came from, if anything."""
    if not (fault := _round_trip(tree, path)):
        return
    with temporary_file() as trial:
        for name, entry in _entries(tree, module):
            if _round_trip({name: entry}, trial):
                raise ValueError(
                    f"cannot save '{name}', as torch::load could not read the file. Its format "
                    f"lacks that name, or that kind of tensor. libtorch said: {fault}"
                )
    raise ValueError(f"cannot save this, as torch::load could not read the file: {fault}")


def _round_trip(tree: object, path: Path) -> str | None:
    """What went wrong in reading, if anything did."""
    with path.open("wb") as stream:
        native.write_archive(tree, stream.write)
    try:
        found = dict(flattened(native.read_archive(str(path))))
    except RuntimeError as error:
        return str(error).strip().partition("\n")[0] or type(error).__name__
    return next((f"{key} is lost" for key, _ in flattened(tree) if key not in found), None)


def _entries(tree: object, module: Module | None) -> Iterator[tuple[str, object]]:
    """Each tensor and each child on its own, with those of modules that save themselves."""
    if isinstance(tree, dict):
        for name, entry in tree.items():
            yield name, entry if isinstance(entry, tuple) else {}
            yield from _entries(entry, None)
    if module is not None:
        for each in module.modules():
            for name in (*each._modules, *each._parameters, *each._buffers):
                yield name, {}
