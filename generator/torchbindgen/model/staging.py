"""Changes a set of files so that a failure leaves none of them half written."""

import os
import socket
import threading
import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path
from zlib import crc32

import psutil

from torchbindgen.errors import UserError

_SUFFIX = ".torchbindgen-staged"
_LONGEST_RUN_SECONDS = 24 * 3600


def write_changes(changes: Mapping[Path, str | bytes | None]) -> None:
    """Writes each text and removes each file that maps to None.

    Every text is on the disk, beside its target, before the first target is touched.
    """
    texts = {path: text for path, text in changes.items() if text is not None}
    staged = {path: staging_path(path) for path in texts}
    removed = [path for path in changes if path not in texts]
    try:
        for path, text in texts.items():
            _stage(path, staged[path], text)
        try:
            _commit(staged, removed)
        except (KeyboardInterrupt, SystemExit):
            # Only renames remain, and half of them would be a mixture.
            _commit({path: file for path, file in staged.items() if file.exists()}, removed)
            raise
    finally:
        _tidy({path.parent for path in changes}, staged.values())


def staging_path(target: Path) -> Path:
    """Where this thread may write what it then renames to `target`."""
    writer = f"{threading.get_ident()}.{_machine()}.{os.getpid()}"
    return target.with_name(f".{target.name}.{writer}{_SUFFIX}")


@cache
def _machine() -> str:
    """Names this host or container, as a process id means nothing in another one."""
    namespace = os.path.realpath("/proc/self/ns/pid").rpartition("/")[2]
    return f"{crc32(f'{socket.gethostname()} {namespace}'.encode()):08x}"


def _stage(target: Path, staged: Path, text: str | bytes) -> None:
    try:
        staged.parent.mkdir(parents=True, exist_ok=True)
        staged.write_bytes(text.encode() if isinstance(text, str) else text)
    except OSError as error:
        raise UserError(f"cannot write it: {error.strerror}", target) from None


def _commit(staged: dict[Path, Path], removed: list[Path]) -> None:
    """Takes each step off its list once it is done, so that a second call resumes."""
    try:
        # Removals go first: a spec that moves must never be there twice.
        while removed:
            path = removed[-1]
            path.unlink(missing_ok=True)
            removed.pop()
        for path in list(staged):
            staged[path].replace(path)
            del staged[path]
    except OSError as error:
        raise UserError(f"cannot change it: {error.strerror}", path) from None


def _tidy(folders: set[Path], unused: Iterable[Path]) -> None:
    for path in unused:
        with suppress(OSError):
            path.unlink()
    for folder in sorted(folders, reverse=True):
        with suppress(OSError):
            for path in folder.glob(f".*.*{_SUFFIX}"):
                if _was_abandoned(path):
                    path.unlink()
            folder.rmdir()  # fails, as it should, unless the folder is empty


def _was_abandoned(staged: Path) -> bool:
    """Whether the run that staged the file was killed, as against still at work."""
    *_, machine, process = staged.name.removesuffix(_SUFFIX).split(".")
    if machine == _machine():
        return not psutil.pid_exists(int(process))
    return staged.stat().st_mtime < time.time() - _LONGEST_RUN_SECONDS
