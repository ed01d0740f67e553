"""A package's own C++ files: from the settings, and to and from its manifest."""

import os
import re
from pathlib import Path

from torchbindgen.errors import UserError
from torchbindgen.model.project import ProjectFiles
from torchbindgen.model.spec import Manifest
from torchbindgen.pipeline.settings import Settings

_HEADERS = (".h", ".hh", ".hpp", ".hxx")
_SOURCES = (".cc", ".cpp", ".cxx")
_DEFINITION = re.compile(r"[A-Za-z_]\w*(\([\w, .]*\))?(=.*)?")
# Neither #include nor CMake can spell a path with these.
_UNSPELLABLE = re.compile(r'["\\;\n|]')


def _checked(files: ProjectFiles) -> ProjectFiles:
    for path in (*files.headers, *files.sources, *files.include_dirs, *files.library_files):
        if not path.exists():
            raise UserError("no such file or folder", relative(path, Path.cwd()))
        if _UNSPELLABLE.search(str(path)):
            raise UserError('a path for C++ cannot hold any of " \\ ; |', path)
    for definition in files.defines:
        if not _DEFINITION.fullmatch(definition):
            raise UserError(f"-D {definition!r} is neither NAME nor NAME=VALUE")
    return files


def to_manifest(files: ProjectFiles, folder: Path) -> Manifest:
    def stored(paths: tuple[Path, ...]) -> tuple[str, ...]:
        return tuple(relative(path, folder) for path in paths)

    return Manifest(
        headers=stored(files.headers),
        sources=stored(files.sources),
        include_dirs=stored(files.include_dirs),
        defines=files.defines,
        link=tuple(relative(x, folder) if isinstance(x, Path) else x for x in files.link),
    )


def relative(path: Path, folder: Path) -> str:
    return os.path.relpath(path, folder.resolve())


def from_settings(settings: Settings) -> ProjectFiles:
    folders = [path for path in settings.headers if Path(path).is_dir()]
    # Those of another libtorch would not suit the torch that the package is imported with.
    includes = [path for path in settings.include_dirs if not _is_libtorch(Path(path))]
    files = ProjectFiles(
        headers=_expanded(settings.headers, _HEADERS),
        sources=_expanded(settings.sources, _SOURCES),
        include_dirs=_resolved(Path(), (*includes, *folders)),
        defines=settings.defines,
        link=tuple(_library(Path(), library) for library in settings.link),
    )
    return _checked(files)


def from_manifest(manifest: Manifest, folder: Path) -> ProjectFiles:
    files = ProjectFiles(
        headers=_resolved(folder, manifest.headers),
        sources=_resolved(folder, manifest.sources),
        include_dirs=_resolved(folder, manifest.include_dirs),
        defines=manifest.defines,
        link=tuple(_library(folder, library) for library in manifest.link),
    )
    return _checked(files)


def _is_libtorch(include_dir: Path) -> bool:
    return any((include_dir / header).exists() for header in ("torch/torch.h", "ATen/ATen.h"))


def _resolved(folder: Path, paths: tuple[str, ...]) -> tuple[Path, ...]:
    return tuple(dict.fromkeys((folder / path).resolve() for path in paths))


def _expanded(paths: tuple[str, ...], suffixes: tuple[str, ...]) -> tuple[Path, ...]:
    files: list[Path] = []
    for path in map(Path, paths):
        found = sorted(file for file in path.rglob("*") if _is_own(file, path, suffixes))
        if path.is_dir() and not found:
            raise UserError(f"holds no file that ends in {', '.join(suffixes)}", path)
        files += found or [path]
    return _resolved(Path(), tuple(map(str, files)))


def _is_own(file: Path, root: Path, suffixes: tuple[str, ...]) -> bool:
    """Leaves out hidden, generated and build folders, so that `--header .` works."""
    if file.suffix not in suffixes:
        return False
    inside = [root / folder for folder in file.relative_to(root).parents[:-1]]
    marks = (".torchbindgen.json", "CMakeCache.txt", "pyvenv.cfg")
    return not any(f.name[0] == "." or any((f / m).exists() for m in marks) for f in inside)


def _library(folder: Path, library: str) -> Path | str:
    is_file = not library.startswith("-") and re.search(r"/|\.(a|o|so(\.\d+)*)$", library)
    # Not resolved, as the name of a link to a shared library is the one that gets loaded.
    return Path(os.path.normpath(folder.resolve() / library)) if is_file else library
