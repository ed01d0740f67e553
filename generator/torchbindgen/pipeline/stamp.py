"""Remembers the last generation, so that a run with nothing to do reads no spec."""

import hashlib
import json
import os
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass, field, replace
from importlib import resources
from pathlib import Path

from torchbindgen.model.staging import write_changes
from torchbindgen.pipeline.settings import SHIPPED_SPECS, Settings

_TOOL = [str(resources.files(f"torchbindgen{part}")) for part in ("", ".templates", ".runtime")]


@dataclass(frozen=True, kw_only=True)
class Stamp:
    """Losing it costs time only, so it needs no version."""

    digest: str = ""
    watched: list[str] = field(default_factory=list)  # beyond what the settings name
    counts: dict[str, int] = field(default_factory=dict)
    skipped: list[str] = field(default_factory=list)  # of the user's own members
    unmatched: list[str] = field(default_factory=list)
    libraries: list[str] = field(default_factory=list)
    undefined: dict[str, str] = field(default_factory=dict)  # mangled name to plain one
    linked: str = ""  # the state of the libraries with which those were undefined
    unlinked: list[str] = field(default_factory=list)  # members that no build has yet confirmed

    def is_current(self, settings: Settings, parsed: bool) -> bool:
        return self.digest == _digest(settings, self.watched, parsed)

    def sealed(self, settings: Settings, parsed: bool, started: int) -> "Stamp":
        """Stays open if an input was edited after `started`, as the run may have missed that."""
        inputs = [*self.watched, *settings.javadoc, str(settings.spec_folder / "overrides")]
        edited = any(modified > started for _, modified, _ in _files(inputs))
        return replace(self, digest="" if edited else _digest(settings, self.watched, parsed))

    def save(self, settings: Settings) -> None:
        write_changes({settings.build_folder / "stamp.json": json.dumps(asdict(self))})


def state_of_libraries(link: Iterable[Path | str]) -> str:
    names = list(map(str, link))
    return repr((names, list(_files(names)), os.environ.get("LDFLAGS")))


def load_stamp(settings: Settings) -> Stamp:
    try:
        return Stamp(**json.loads((settings.build_folder / "stamp.json").read_bytes()))
    except (OSError, ValueError, TypeError):
        return Stamp()


def _digest(settings: Settings, watched: list[str], parsed: bool) -> str:
    folders = (SHIPPED_SPECS, settings.spec_folder, settings.source_folder)
    roots = [*_TOOL, *map(str, folders), *settings.javadoc, *watched]
    # A folder of C++ may hold our outputs too, so only the names of its C++ files count.
    listed = [name for name, _, _ in _files([*settings.headers, *settings.sources])]
    cpp = [name for name in listed if name.endswith(("h", "pp", "xx", "cc"))]
    state = (
        replace(settings, jobs=0, package_version=""),
        parsed,
        os.environ.get("CXX"),
        list(_files(roots)),
        cpp,
    )
    return hashlib.sha256(repr(state).encode()).hexdigest()


def _files(roots: Iterable[str]) -> Iterator[tuple[str, int, int]]:
    for root in map(Path, roots):
        if root.is_dir():
            ignored = (".", "__pycache__")
            yield from _files(
                sorted(str(p) for p in root.iterdir() if not p.name.startswith(ignored))
            )
        elif root.exists():
            status = root.stat()
            yield str(root), status.st_mtime_ns, status.st_size
