"""Imports successive versions of one package into a process, side by side.

Python never unloads an extension, and the loader hands out the old one again for the same path.
So each version is imported from a copy of its own, under a name of its own, and shares neither
Python modules nor C++ statics with another. The first has the package's plain name.
"""

import importlib.util
import os
import re
import shutil
import sys
from collections.abc import Sequence
from contextlib import suppress
from hashlib import sha256
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType
from uuid import uuid4

from torchbindgen.model.fingerprints import digest
from torchbindgen.model.owned_folder import owned_files

_VERSIONED = re.compile(r"(\w+)_[0-9a-f]{8}")

_imported: dict[tuple[str, str], ModuleType] = {}  # by the plain name and a digest of the files
_newest: dict[str, ModuleType] = {}


def import_version(package: Path, cache: Path) -> ModuleType:
    """The package as it is in this folder now."""
    files = {name: (package / name).read_bytes() for name in sorted(owned_files(package))}
    plain = package.name
    version = digest(plain, {name: sha256(data).digest() for name, data in files.items()})
    if (plain, version) not in _imported:
        is_first = plain not in sys.modules and plain not in _newest
        name = plain if is_first else f"{plain}_{version[:8]}"
        _imported[plain, version] = _import(name, _copy(files, cache / f"{version}.package"))
    if not _newest:
        sys.meta_path.append(_OtherVersions())
    _newest[plain] = _imported[plain, version]
    return _newest[plain]


def _copy(files: dict[str, bytes], entry: Path) -> Path:
    if not all((entry / name).is_file() for name in files):
        shutil.rmtree(entry, ignore_errors=True)
        scratch = entry.with_name(f"{uuid4().hex}.tmp")
        for name, data in files.items():
            (scratch / name).parent.mkdir(parents=True, exist_ok=True)
            (scratch / name).write_bytes(data)
        with suppress(OSError):  # another process was first, with the same files
            scratch.rename(entry)
        shutil.rmtree(scratch, ignore_errors=True)
    os.utime(entry)
    return entry


def _import(name: str, folder: Path) -> ModuleType:
    spec = importlib.util.spec_from_file_location(name, folder / "__init__.py")
    assert spec and spec.loader
    module = importlib.util.module_from_spec(spec)
    _forget(name)  # it may stand for another version since a pickle asked for it
    sys.modules[name] = module
    try:
        spec.loader.exec_module(module)
    except BaseException:
        _forget(name)
        raise
    return module


def _forget(package: str) -> None:
    for name in [name for name in sys.modules if name.partition(".")[0] == package]:
        del sys.modules[name]


class _OtherVersions(MetaPathFinder, Loader):
    """Lets a pickle that names a version from another process open with the newest one here."""

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        match = _VERSIONED.fullmatch(name)
        return ModuleSpec(name, self) if match and match[1] in _newest else None

    def exec_module(self, module: ModuleType) -> None:
        newest = _newest[module.__name__.rpartition("_")[0]].__name__
        for name, loaded in list(sys.modules.items()):
            if name.partition(".")[0] == newest:
                sys.modules[module.__name__ + name.removeprefix(newest)] = loaded
