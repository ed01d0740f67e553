"""The files and folders of a project that a build starts from."""

import os
from collections.abc import Iterator
from pathlib import Path

from torchbindgen.model.owned_folder import LISTING
from torchbindgen.model.store import OVERRIDES, load_manifest
from torchbindgen.pipeline.compile_commands import database_file
from torchbindgen.pipeline.settings import Settings

_MARKS_OF_OUTPUT = (LISTING, "CMakeCache.txt", "pyvenv.cfg")


def cpp_inputs(settings: Settings) -> list[Path]:
    """Headers and sources, or folders of them, as the settings or else the specs name them."""
    named = [*map(Path, (*settings.headers, *settings.sources, *settings.extra))]
    manifest = None if settings.has_inputs else load_manifest(settings.spec_folder)
    if manifest:
        recorded = (*manifest.headers, *manifest.sources, *manifest.extra)
        named += [_plain(settings.spec_folder / path) for path in recorded]
    return named


def search_folders(settings: Settings) -> list[Path]:
    """Where an `#include` may find a file of the project."""
    folders = [*map(Path, settings.include_dirs), *filter(Path.is_dir, map(Path, settings.headers))]
    manifest = None if settings.has_inputs else load_manifest(settings.spec_folder)
    if manifest:
        folders += [_plain(settings.spec_folder / path) for path in manifest.include_dirs]
    return folders


def other_inputs(settings: Settings) -> list[Path]:
    """The inputs that are not C++. The specs are among them unless each build writes them anew."""
    specs = settings.spec_folder / OVERRIDES if settings.has_inputs else settings.spec_folder
    databases = [database_file(Path(path)) for path in settings.compile_commands]
    return [specs, *map(Path, settings.javadoc), *databases]


def below(path: Path) -> Iterator[Path]:
    """The path, and all in it that is not hidden, generated or built."""
    yield path
    if path.is_dir():
        for child in sorted(path.iterdir()):
            is_hidden = child.name.startswith((".", "__pycache__"))
            is_output = any((child / mark).exists() for mark in _MARKS_OF_OUTPUT)
            if not (is_hidden or is_output or (child.is_symlink() and child.is_dir())):
                yield from below(child)


def _plain(path: Path) -> Path:
    return Path(os.path.normpath(path))
