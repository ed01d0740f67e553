"""Loads the extension module, after checking that it suits the installed torch."""

import gc
import importlib
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from types import ModuleType
from typing import TYPE_CHECKING, Any, Protocol, TypeGuard, cast
from weakref import WeakKeyDictionary, WeakValueDictionary

import torch

from .classes import Capsule
from .links import BoundModule, Link
from .package import PACKAGE as PACKAGE


def _load() -> ModuleType:
    built_for = importlib.import_module(f"{PACKAGE}._build").TORCH
    # Builds of one release for other accelerators ("+cpu", "+cu130") share their C++ interface.
    if str(torch.__version__).partition("+")[0] != built_for:
        raise ImportError(
            f"{PACKAGE} was built for torch {built_for}, but torch {torch.__version__} is "
            f"installed. Rebuild it with regenerate-bindings, or install torch=={built_for}."
        )
    try:
        extension = importlib.import_module(f"{PACKAGE}._native")
    except ModuleNotFoundError:
        raise ImportError(
            f"{PACKAGE} is not compiled for this Python. Run regenerate-bindings."
        ) from None
    except ImportError as error:
        raise ImportError(
            f"{PACKAGE} does not suit the installed libraries. "
            f"Rebuild it with regenerate-bindings. The loader said: {error}"
        ) from None
    # Generated classes name bases as `mylib._C.nn.Base`, before Python would set `mylib._C`.
    parent, _, child = PACKAGE.rpartition(".")
    if parent:
        setattr(sys.modules[parent], child, sys.modules[PACKAGE])
    return extension


class _Shared(Protocol):
    """The state that all generated packages share, as one's modules can be another's children."""

    links: WeakValueDictionary[int, Link]  # by the address of the C++ module
    # The structs in a shared_ptr, by address and constness.
    structs: WeakValueDictionary[tuple[int, bool], object]
    proxies: WeakKeyDictionary[torch.nn.Module, Capsule]  # for each module written in Python
    threads: threading.local
    epoch: int  # grows with each change that can alter how a module must be called
    hooked_globally: bool
    native: object  # the part of all this that is in C++


def _shared_state() -> _Shared:
    fresh = ModuleType("_torchbindgen_shared_4")
    vars(fresh).update(
        links=WeakValueDictionary(),
        structs=WeakValueDictionary(),
        proxies=WeakKeyDictionary(),
        threads=threading.local(),
        epoch=0,
        hooked_globally=False,
        native=None,
    )
    return cast(_Shared, sys.modules.setdefault(fresh.__name__, fresh))


if TYPE_CHECKING:
    from . import primitives as native
else:
    native = _load()
shared = _shared_state()
shared.native = native.share_state(shared.native)
__all__ = ["native"]


def invalidate() -> None:
    """Makes every module prepare its descendants again before its next call."""
    shared.epoch += 1


def is_bound(module: object) -> TypeGuard[BoundModule]:
    """Whether it is a module of any generated package. Each has its own `BoundModule`."""
    return hasattr(type(module), "_cpp_pulled")


def link_of(module: object) -> Link | None:
    """The module's link, or None for a module written in Python."""
    return module._cpp if is_bound(module) else None


@contextmanager
def replaying(module: torch.nn.Module, successor: torch.nn.Module) -> Iterator[None]:
    """Marks a module whose constructor runs only to make a C++ object for `successor`."""
    vars(module)["_cpp_replaying"] = successor  # `setattr` would register it as a child
    try:
        yield
    finally:
        del vars(module)["_cpp_replaying"]


def is_replaying(module: object) -> bool:
    return "_cpp_replaying" in vars(module)


def final_owner(instance: object) -> object:
    """The Python object that will own this one's C++ object: itself, or a replay's successor."""
    return vars(instance).get("_cpp_replaying", instance)


def awaits_cpp(module: object) -> bool:
    """Whether it is a copy that has no C++ object yet. See `storage.copies`."""
    return "_cpp_state" in vars(module)


def is_generated(cls: type) -> bool:
    """Tells the classes of a package, and the runtime's, from their Python subclasses."""
    return "_cpp_class" in vars(cls)


def refuse_while_running(capsule: Capsule, change: str, *, by_this_thread: bool) -> None:
    """C++ would go on to use what the change has freed."""
    thread = native.running_thread(capsule)
    if thread == "another" or (thread and by_this_thread):
        owner = native.type_name(capsule)
        raise RuntimeError(f"cannot {change} of {owner} while {thread} thread is running it")


@contextmanager
def collector_paused() -> Iterator[None]:
    """Pauses the garbage collector, which defining many classes would set off in vain."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def find_class(name: str) -> Any:
    """A generated class, by its dotted name within the package."""
    module, _, attribute = f"{PACKAGE}.{name}".rpartition(".")
    return getattr(sys.modules.get(module) or importlib.import_module(module), attribute)
