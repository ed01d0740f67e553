"""Loads the extension module, after checking that it suits the installed torch."""

import gc
import importlib
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from types import ModuleType
from typing import Any
from weakref import WeakValueDictionary

import torch

PACKAGE = __name__.rsplit(".", 2)[0]


def _load() -> ModuleType:
    built_for = importlib.import_module(f"{PACKAGE}._build").TORCH
    # Builds of one release for other accelerators ("+cpu", "+cu130") share their C++ interface.
    if str(torch.__version__).partition("+")[0] != built_for:
        raise ImportError(
            f"{PACKAGE} was built for torch {built_for}, but torch {torch.__version__} is "
            f"installed. Rebuild it with regenerate-bindings, or install torch=={built_for}."
        )
    try:
        return importlib.import_module(f"{PACKAGE}._native")
    except ModuleNotFoundError:
        raise ImportError(
            f"{PACKAGE} is not compiled for this Python. Run regenerate-bindings."
        ) from None
    except ImportError as error:
        raise ImportError(
            f"{PACKAGE} does not suit the installed libraries. "
            f"Rebuild it with regenerate-bindings. The loader said: {error}"
        ) from None


def _shared_state() -> ModuleType:
    """One instance serves all generated packages, as their modules can be each other's children."""
    fresh = ModuleType("_torchbindgen_shared_1")
    vars(fresh).update(
        links=WeakValueDictionary(),  # by the address of the C++ module
        epoch=0,  # grows with each change that can alter how a module must be called
        hooked_globally=False,
    )
    return sys.modules.setdefault(fresh.__name__, fresh)


native: Any = _load()
shared: Any = _shared_state()


def touch() -> None:
    """Makes every module look at its descendants again before its next call."""
    shared.epoch += 1


def refuse_while_running(capsule: object, change: str, *, by_this_thread: bool) -> None:
    """C++ would go on to use what the change has freed."""
    thread = native.running_thread(capsule)
    if thread == "another" or (thread and by_this_thread):
        owner = native.type_name(capsule)
        raise RuntimeError(f"cannot {change} of {owner} while {thread} thread is running it")


@contextmanager
def collector_paused() -> Iterator[None]:
    """For defining classes. They are no garbage, yet would set off a pass over all of torch's."""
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
