"""A package's own C++ files: from the user's inputs, and to and from their stored forms."""

import json
import os
import re
from collections.abc import Iterable
from dataclasses import asdict, replace
from pathlib import Path

from torchbindgen.errors import UserError
from torchbindgen.model.project import ProjectFiles
from torchbindgen.model.spec import Manifest
from torchbindgen.pipeline.compile_commands import read_flags, standard_year
from torchbindgen.pipeline.file_selection import select
from torchbindgen.pipeline.settings import Inputs

BUILD_RECORD = "project.json"  # among the generated sources: all that the build stage must know
_DEFINITION = re.compile(r"([A-Za-z_]\w*)(\([\w, .]*\))?(=.*)?")
# Neither #include nor CMake can spell a path with these.
_UNSPELLABLE = re.compile(r'["\\;\n|]')
_PATHS = ("headers", "found_in_folders", "sources", "extra", "include_dirs", "system_include_dirs")
_FORCED_INCLUDE = "-include"


def from_inputs(inputs: Inputs, torch_standard: str) -> tuple[ProjectFiles, list[str]]:
    """The files, and warnings about the inputs."""
    selection = select(inputs.headers, inputs.sources, inputs.exclude)
    listed = read_flags([*map(Path, inputs.compile_commands)], set(selection.sources))
    named = _resolved(Path(), inputs.headers)
    given = {_macro_name(definition) for definition in inputs.defines}
    overruled = {*given, "_GLIBCXX_USE_CXX11_ABI"}  # the latter is for the installed torch to say
    is_newer = standard_year(listed.standard) > standard_year(f"c++{torch_standard}")
    include_dirs = [
        *_without_libtorch(_resolved(Path(), inputs.include_dirs)),
        *filter(Path.is_dir, named),
        *_without_libtorch(listed.include_dirs),
    ]
    files = ProjectFiles(
        headers=selection.headers,
        found_in_folders=tuple(header for header in selection.headers if header not in named),
        sources=tuple(s for s in selection.sources if s not in _resolved(Path(), inputs.extra)),
        include_dirs=tuple(dict.fromkeys(include_dirs)),
        system_include_dirs=_without_libtorch(listed.system_include_dirs),
        defines=(*(d for n, d in listed.defines.items() if n not in overruled), *inputs.defines),
        options=tuple(word for option in listed.options for word in option),
        standard=listed.standard if is_newer else "",
        link=tuple(_library(Path(), library) for library in inputs.link),
    )
    warnings = [
        *(f"--exclude {pattern!r} matches no file" for pattern in selection.unused_patterns),
        *(warning for name, warning in listed.conflicts.items() if name not in overruled),
    ]
    return with_extra(files, inputs.extra), warnings


def with_extra(files: ProjectFiles, extra: Iterable[str]) -> ProjectFiles:
    return _checked(replace(files, extra=_resolved(Path(), extra) or files.extra))


def from_manifest(manifest: Manifest, folder: Path) -> ProjectFiles:
    paths = {name: _resolved(folder, getattr(manifest, name)) for name in _PATHS}
    options = [
        str((folder / word).resolve()) if flag == _FORCED_INCLUDE and word[:1] == "." else word
        for flag, word in zip(("", *manifest.options), manifest.options, strict=False)
    ]
    files = ProjectFiles(
        defines=manifest.defines,
        options=tuple(options),
        standard=manifest.standard,
        link=tuple(_library(folder, library) for library in manifest.link),
    )
    return _checked(replace(files, **paths))  # type: ignore[arg-type]


def to_manifest(files: ProjectFiles, folder: Path) -> Manifest:
    paths = {name: tuple(relative(p, folder) for p in getattr(files, name)) for name in _PATHS}
    options = [
        f"./{relative(Path(word), folder)}" if flag == _FORCED_INCLUDE and word[:1] == "/" else word
        for flag, word in zip(("", *files.options), files.options, strict=False)
    ]
    return Manifest(
        **paths,
        defines=files.defines,
        options=tuple(options),
        standard=files.standard,
        link=tuple(relative(x, folder) if isinstance(x, Path) else x for x in files.link),
    )


def build_record(files: ProjectFiles, folder: Path) -> str:
    includes = [relative(path, folder) for path in files.includes]
    return json.dumps({**asdict(to_manifest(files, folder)), "includes": includes}, indent=1) + "\n"


def from_build_record(folder: Path) -> ProjectFiles:
    try:
        stored = json.loads((folder / BUILD_RECORD).read_bytes())
        fields = {name: tuple(v) if isinstance(v, list) else v for name, v in stored.items()}
        includes = _resolved(folder, fields.pop("includes"))
        return replace(from_manifest(Manifest(**fields), folder), includes=includes)  # type: ignore[arg-type]
    except FileNotFoundError:
        raise UserError("nothing is generated yet; run `generate`", folder) from None
    except (ValueError, KeyError, TypeError, AttributeError):
        raise UserError("it is damaged; run `generate`", folder / BUILD_RECORD) from None


def relative(path: Path, folder: Path) -> str:
    return os.path.relpath(path, folder.resolve())


def _checked(files: ProjectFiles) -> ProjectFiles:
    for path in (*(path for name in _PATHS for path in getattr(files, name)), *files.library_files):
        if not path.exists():
            raise UserError("no such file or folder", relative(path, Path.cwd()))
        if _UNSPELLABLE.search(str(path)):
            raise UserError('a path for C++ cannot hold any of " \\ ; |', path)
    for path in filter(Path.is_dir, files.extra):
        raise UserError("--extra takes files, and this is a folder", relative(path, Path.cwd()))
    for definition in files.defines:
        _macro_name(definition)
    return files


def _macro_name(definition: str) -> str:
    match = _DEFINITION.fullmatch(definition)
    if not match:
        raise UserError(f"-D {definition!r} is neither NAME nor NAME=VALUE")
    return match[1]


def _without_libtorch(include_dirs: Iterable[Path]) -> tuple[Path, ...]:
    """The headers of another libtorch would not suit the torch that the package runs with."""
    landmarks = ("torch/torch.h", "ATen/ATen.h")
    distinct = dict.fromkeys(include_dirs)
    return tuple(f for f in distinct if not any((f / header).exists() for header in landmarks))


def _resolved(folder: Path, paths: Iterable[str]) -> tuple[Path, ...]:
    return tuple(dict.fromkeys((folder / path).resolve() for path in paths))


def _library(folder: Path, library: str) -> Path | str:
    is_file = not library.startswith("-") and re.search(r"/|\.(a|o|so(\.\d+)*)$", library)
    # Not resolved, as the name of a link to a shared library is the one that gets loaded.
    return Path(os.path.normpath(folder.resolve() / library)) if is_file else library
