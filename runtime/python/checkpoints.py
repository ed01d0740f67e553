"""Reads and writes the files of C++'s `torch::save` and `torch::load`."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import torch
from torch import Tensor
from torch.nn import Module

from .children import link_of
from .native import native

Tree = dict[str, Any]


def save(
    module: Module | torch.optim.Optimizer,
    path: str | os.PathLike[str],
    *,
    like: Module | None = None,
) -> None:
    """Writes a module, or a bound optimizer, as C++'s `torch::load` reads it.

    C++ wants an entry for each of its children, even one without state. If it has such children
    and `module` does not, pass a bound instance of the C++ class as `like`.
    """
    if not isinstance(module, Module):
        archive = _bound_optimizer(module)._cpp_archive()
        with _replacing(Path(path)) as stream:
            stream.write(archive)
        return
    _refuse_meta(module)
    tree = _tree(module)
    if like is not None:
        _refuse_mismatch(_state(module), like, f"this module does not suit {type(like).__name__}")
        _add_children(tree, like)
    with _replacing(Path(path)) as stream:
        native.write_archive(tree, stream.write)


def load(module: Module | torch.optim.Optimizer, path: str | os.PathLike[str]) -> None:
    """Reads what C++'s `torch::save` wrote into a module, or a bound optimizer, in place."""
    if not isinstance(module, Module):
        _bound_optimizer(module)._cpp_load_archive(Path(path).read_bytes())
        return
    _refuse_meta(module)
    Path(path).open("rb").close()  # for Python's own errors, such as FileNotFoundError
    try:
        saved = dict(_flatten(native.read_archive(os.fspath(path))))
    except RuntimeError as error:
        raise RuntimeError(
            f"{path} is not an archive of C++'s torch::save. (torch.load reads the files of "
            f"Python's torch.save.) libtorch said: {str(error).splitlines()[0]}"
        ) from None
    _refuse_mismatch(saved, module, f"{path} does not suit {type(module).__name__}")
    with torch.no_grad():
        for key, tensor in _state(module).items():
            if key in saved:
                tensor.copy_(saved[key])


def _bound_optimizer(candidate: object) -> Any:
    if not hasattr(candidate, "_cpp_archive"):
        raise TypeError(f"expected a module or a bound optimizer, got {type(candidate).__name__}")
    return candidate


def _children(module: Module) -> Iterator[tuple[str, Module]]:
    for name, child in module._modules.items():
        link = link_of(child)
        if child is not None and (link is None or native.is_serializable(link.capsule)):
            yield name, child


def _tree(module: Module) -> Tree:
    tree: Tree = {
        name: (tensor.detach().requires_grad_(tensor.requires_grad), is_buffer)
        for is_buffer, registry in ((False, module._parameters), (True, module._buffers))
        for name, tensor in registry.items()
        if tensor is not None
    }
    return tree | {name: _tree(child) for name, child in _children(module)}


def _add_children(tree: Tree, like: Module) -> None:
    for name, child in _children(like):
        _add_children(tree.setdefault(name, {}), child)


def _flatten(tree: Tree, prefix: str = "") -> Iterator[tuple[str, Tensor]]:
    for name, entry in tree.items():
        if isinstance(entry, dict):
            yield from _flatten(entry, f"{prefix}{name}.")
        else:
            yield prefix + name, entry[0] if isinstance(entry, tuple) else entry


def _state(module: Module) -> dict[str, Tensor]:
    return dict(_flatten(_tree(module)))


def _refuse_meta(module: Module) -> None:
    for key, tensor in _state(module).items():
        if tensor.is_meta:
            raise RuntimeError(f"{key} is on the meta device, which holds no data. Use to_empty().")


def _refuse_mismatch(saved: dict[str, Tensor], module: Module, heading: str) -> None:
    own = _state(module)
    optional = {
        f"{path}.{name}".lstrip(".")
        for path, descendant in module.named_modules(remove_duplicate=False)
        for name in descendant._non_persistent_buffers_set
    }
    covered = {*saved, *optional}
    faults = [
        *(f"missing {k} {list(t.shape)}" for k, t in own.items() if k not in covered),
        *(f"unexpected {k} {list(t.shape)}" for k, t in saved.items() if k not in own),
        *(
            f"{k} is {list(t.shape)}, but should be {list(own[k].shape)}"
            for k, t in saved.items()
            if k in own and t.shape != own[k].shape
        ),
    ]
    if faults:
        raise RuntimeError("\n  ".join([f"{heading}:", *faults]))


@contextmanager
def _replacing(path: Path) -> Iterator[BinaryIO]:
    """A stream whose contents replace the file only once they are all on the disk."""
    target = path.resolve()
    partial = target.with_name(f".{os.urandom(8).hex()}.partial")
    try:
        with partial.open("xb") as stream:
            if target.exists():
                partial.chmod(target.stat().st_mode & 0o777)
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        partial.replace(target)
    except OSError as error:
        raise type(error)(error.errno, error.strerror, str(path)) from None
    finally:
        partial.unlink(missing_ok=True)
