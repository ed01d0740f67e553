"""A folder of generated files, which lists its own so that nobody else's is ever touched."""

import json
from collections.abc import Mapping
from pathlib import Path, PurePosixPath

from torchbindgen.errors import UserError
from torchbindgen.model.staging import write_changes

LISTING = ".torchbindgen.json"


def owned_files(folder: Path) -> set[str]:
    listing = folder / LISTING
    try:
        names = json.loads(listing.read_bytes())["files"]
    except FileNotFoundError:
        return set()
    except (ValueError, KeyError, TypeError):
        raise UserError(
            f"it is damaged; delete the folder {folder} and run again", listing
        ) from None
    return {name for name in names if _is_inside(name)}


def folder_changes(folder: Path, files: Mapping[str, bytes]) -> dict[Path, bytes | None]:
    """What would be written, or with None removed, to make the folder hold these files."""
    owned = owned_files(folder)
    changes: dict[Path, bytes | None] = {}
    for name in sorted(owned | files.keys()):
        path = folder / name
        present = path.read_bytes() if path.exists() else None
        if present != files.get(name):
            if present is not None and name not in owned:
                cause = "this run would replace it, but did not generate it; move or delete it"
                raise UserError(cause, path)
            changes[path] = files.get(name)
    return changes


def update_folder(folder: Path, files: Mapping[str, bytes]) -> None:
    changes, owned = folder_changes(folder, files), owned_files(folder)
    # Listed before they exist, so that a run that is cut short leaves no file unaccounted for.
    if files.keys() - owned:
        _write_listing(folder, owned | files.keys())
    for path in [path for path, contents in changes.items() if contents is None]:
        changes.update(dict.fromkeys(path.parent.glob(f"__pycache__/{path.stem}.*.pyc")))
    write_changes(changes)
    if owned - files.keys():
        _write_listing(folder, set(files))


def _write_listing(folder: Path, names: set[str]) -> None:
    write_changes({folder / LISTING: json.dumps({"format": 1, "files": sorted(names)}, indent=1)})


def _is_inside(name: str) -> bool:
    path = PurePosixPath(name)
    return not path.is_absolute() and ".." not in path.parts
