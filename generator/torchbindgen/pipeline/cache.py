"""The per-user cache, for what does not depend on one project.

An entry is a file or a folder directly under the cache, with a digest in its name. A record marks
it as whole (see Note [The one rule] in model/records.py), and whoever uses it sets its mtime. Any
entry may vanish at any time, which costs only the time to make it again.
"""

import os
import re
import shutil
import time
from contextlib import suppress
from pathlib import Path
from uuid import uuid4

import platformdirs

from torchbindgen.model.fingerprints import DIGEST_LENGTH

SIZE_LIMIT = 5 * 2**30
_IN_USE_SECONDS = 15 * 60
_REMOVED = "torchbindgen-removed"
# The user may name a folder that holds other files, and those must stay, even with a digest in
# their names. So each kind of entry is listed.
_DIGEST = f"[0-9a-f]{{{DIGEST_LENGTH}}}"
ENTRY = re.compile(
    rf"(headers|libtorch|runtime|runtime-headers|system)-{_DIGEST}(\.lock)?"
    rf"|{_DIGEST}\.(declarations|fingerprints|includes|libtorch|lock|scan|source|twins|{_REMOVED})"
    rf"|{_DIGEST}-[0-9a-f]{{8}}\.pch"
)


def cache_folder(build_dir: Path) -> Path:
    """It is in `build_dir` where the user has no home to write to, as in some containers."""
    if chosen := os.environ.get("TORCHBINDGEN_CACHE"):
        return Path(chosen).expanduser().absolute()
    with suppress(OSError, RuntimeError):
        folder = platformdirs.user_cache_path("torchbindgen")
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if os.access(folder, os.W_OK):
            return folder
    return build_dir.absolute() / "header-cache"  # no package can have a hyphen in its name


def trim(folder: Path, limit: int = SIZE_LIMIT) -> None:
    """Removes the least recently used entries, but none that a run may be using right now."""
    entries = []
    for path in folder.glob("*"):
        with suppress(OSError):  # another run may be trimming too
            if ENTRY.fullmatch(path.name):
                entries.append((path.lstat().st_mtime, _size(path), path))
    excess = sum(size for _, size, _ in entries) - limit
    for used, size, path in sorted(entries):
        if excess <= 0 or used > time.time() - _IN_USE_SECONDS:
            return
        with suppress(OSError):
            _remove(path)
        excess -= size


def _size(entry: Path) -> int:
    return sum(path.lstat().st_size for path in (entry, *entry.rglob("*")) if path.is_file())


def _remove(entry: Path) -> None:
    if entry.is_symlink() or not entry.is_dir():
        entry.unlink()
    else:  # renamed first, so that a kill cannot leave half an entry under its name
        shutil.rmtree(entry.rename(entry.with_name(f"{uuid4().hex}.{_REMOVED}")))
