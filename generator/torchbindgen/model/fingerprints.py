"""Digests of the contents of files, for deciding whether work must be done again.

Only content counts, so a file that is restored with an older time shows as changed, and one that
is merely touched does not. To save reading, an unchanged size, mtime, ctime and inode vouch for a
digest that was taken earlier. They cannot vouch for a file that had only just been written then,
because a second write within the same tick of the clock would leave all four as they were.
"""

import hashlib
import json
import os
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from torchbindgen.model.staging import write_changes

DIGEST_LENGTH = 32
_COARSEST_TICK_NS = 2_000_000_000


def checksum(data: bytes) -> str:
    """Stored files hold its first digits (names of specs, learned evidence), so it must stay."""
    return hashlib.sha256(data).hexdigest()[:DIGEST_LENGTH]


def file_checksum(path: str | Path) -> str | None:
    """None if there is no such file, or it cannot be read."""
    try:
        with Path(path).open("rb") as stream:
            return hashlib.file_digest(stream, "sha256").hexdigest()[:DIGEST_LENGTH]
    except OSError:
        return None


def digest(*values: object) -> str:
    """A checksum of plain values, whose `repr` must be the same in every process."""
    return checksum(repr(values).encode())


class Fingerprints:
    """Remembers digests in the file `record`, whose loss costs nothing but time."""

    def __init__(self, record: Path) -> None:
        self._record = record
        self._known: dict[str, Any] = {}  # a path's size, mtime, ctime, inode and digest
        self._seen: set[str] = set()
        self._is_changed = False
        with suppress(OSError, ValueError, TypeError):
            self._known = dict(json.loads(record.read_bytes()))

    def of(self, path: str | Path) -> str | None:
        """The file's checksum, as `file_checksum` gives it."""
        name = os.fspath(path)
        try:
            found = os.stat(name)  # noqa: PTH116 - making a Path would take longer than the call
        except OSError:
            return None
        status = [found.st_size, found.st_mtime_ns, found.st_ctime_ns, found.st_ino]
        self._seen.add(name)
        known = self._known.get(name)
        if isinstance(known, list) and known[:-1] == status:
            return str(known[-1])
        is_settled = found.st_ctime_ns < time.time_ns() - _COARSEST_TICK_NS
        contents = file_checksum(name)
        if is_settled and contents:
            self._known[name] = [*status, contents]
            self._is_changed = True
        return contents

    def of_each(self, paths: Iterable[str | Path]) -> dict[str, str | None]:
        return {os.fspath(path): self.of(path) for path in paths}

    def of_all(self, paths: Iterable[str | Path]) -> str:
        """One digest of these files' names and contents."""
        return digest([(os.fspath(path), self.of(path)) for path in paths])

    def save(self) -> None:
        if self._is_changed:
            for path in self._known.keys() - self._seen:
                if not Path(path).exists():
                    del self._known[path]
            write_changes({self._record: json.dumps(self._known)})
            self._is_changed = False
