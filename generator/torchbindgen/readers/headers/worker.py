"""Keeps Ctrl-C working while libclang runs.

Python handles a signal in the main thread, between bytecodes. A parse would delay that by seconds,
and a callback from libclang would swallow the exception. So libclang runs in another thread, and
the main one only waits.
"""

import threading
from collections.abc import Callable
from concurrent.futures import CancelledError, Future
from typing import TypeVar

_Result = TypeVar("_Result")
_current = threading.local()


def interruptibly(work: Callable[[], _Result]) -> _Result:
    if hasattr(_current, "abandoned"):
        return work()
    outcome: Future[_Result] = Future()
    abandoned = threading.Event()

    def run() -> None:
        _current.abandoned = abandoned
        try:
            outcome.set_result(work())
        except BaseException as error:
            outcome.set_exception(error)

    try:
        # A daemon, because an executor's thread would be waited for at exit.
        threading.Thread(target=run, name="libclang", daemon=True).start()
        return outcome.result()
    finally:
        abandoned.set()


def stop_if_abandoned() -> None:
    """Ends work whose caller was interrupted and lives on, as a notebook does."""
    abandoned = getattr(_current, "abandoned", None)
    if abandoned is not None and abandoned.is_set():
        raise CancelledError
