"""Stops a call from Python that is known to give another result in C++ than in torch."""

import sys
import threading
from collections.abc import Iterator
from types import FrameType

from torch.compiler import is_dynamo_compiling

from .native import PACKAGE, is_replaying, link_of, native, shared


class ParityError(RuntimeError):
    """libtorch's C++ frontend would compute something else here than torch.nn does."""


ParityError.__module__ = PACKAGE


class _Blocks(threading.local):
    """The `with allow_differences()` blocks that a thread is in, each as the list that it gave."""

    open: tuple[list[str], ...] = ()


class _Permission:
    def __init__(self) -> None:
        self.calls: list[object] = []  # calls of `allow_differences` that began no block
        self.blocks = _Blocks()


# One permission serves all packages, as a model may have layers of several.
_permission: _Permission = vars(shared).setdefault("permission", _Permission())


class allow_differences:
    """Gives C++'s result where that would otherwise raise a `ParityError`.

    A plain call holds for the rest of the program. As a context manager it holds for that block
    and thread, and gives a list that collects the message of each difference that was met.
    """

    def __init__(self) -> None:
        _permission.calls.append(self)

    def __enter__(self) -> list[str]:
        if self in _permission.calls:
            _permission.calls.remove(self)
        met: list[str] = []
        _permission.blocks.open += (met,)
        return met

    def __exit__(self, *error: object) -> None:
        _permission.blocks.open = _permission.blocks.open[:-1]


def differs(message: str) -> None:
    """What an override's `differs` rule calls when its condition holds."""
    blocks = _permission.blocks.open
    is_allowed = bool(blocks or _permission.calls)
    # When traced code raises, Dynamo runs it again as it is, and the frames can be searched then.
    if not is_dynamo_compiling():
        is_allowed = is_allowed or any(map(_acts_for_cpp, _library_frames()))
        for met in blocks:
            if message not in met:
                met.append(message)
    if not is_allowed:
        raise ParityError(f"{message} For C++'s own result, use {PACKAGE}.allow_differences().")


def _library_frames() -> Iterator[FrameType]:
    """The frames between here and the nearest code of the user's, innermost first."""
    frame: FrameType | None = sys._getframe(1)
    while frame is not None:
        name = frame.f_globals.get("__name__", "")
        is_bindings = "_rt" in frame.f_globals or "._runtime." in name
        if not (is_bindings or name.startswith("torch.")):
            return
        yield frame
        frame = frame.f_back


def _acts_for_cpp(frame: FrameType) -> bool:
    """Whether the frame shows that the user's Python has not asked for this call.

    A hook must not change what C++ gets from a layer, yet it sends C++'s call through the layer's
    Python. A copy runs a constructor again that was accepted before. What the hook itself calls is
    still checked, as its frame is the user's and ends the search.
    """
    own, name = frame.f_locals.get("self"), frame.f_code.co_name
    if name == "__setstate__" or (hasattr(own, "__dict__") and is_replaying(own)):
        return True
    if frame.f_globals["__name__"].endswith(".calls.diversion"):
        return True
    # An AnyModule calls Python with no frame in between, but then C++ is running an ancestor.
    link = link_of(own) if name == "forward" else None
    return link is not None and native.running_thread(link.capsule) is not None
