"""Remembers the last generation, so that a run does not repeat it without cause.

It is repeated if the contents of any file that it read or wrote have changed, with one exception.
After an edit of C++, the header reader is asked the same questions again, mostly from its cache,
and if the answers are the same then so is all that would be generated.
"""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from importlib import resources
from pathlib import Path
from typing import TYPE_CHECKING

from torchbindgen.build.cuda import find_nvcc
from torchbindgen.build.toolchain import Torch, find_compiler
from torchbindgen.model.fingerprints import Fingerprints, digest
from torchbindgen.model.records import Record
from torchbindgen.pipeline.compile_commands import database_file
from torchbindgen.pipeline.file_selection import select
from torchbindgen.pipeline.linking import Exclusions
from torchbindgen.pipeline.settings import SHIPPED_SPECS, Settings

if TYPE_CHECKING:
    from torchbindgen.readers.headers import Declarations, HeaderRequest

_TOOL = [str(resources.files(f"torchbindgen{part}")) for part in ("", ".templates", ".runtime")]
_ENVIRONMENT = ("CXX", "CXXFLAGS", "CFLAGS", "CPATH", "CPLUS_INCLUDE_PATH")


@dataclass(frozen=True, kw_only=True)
class Summary:
    """What the command says of the generated package, also when it had nothing to do."""

    counts: dict[str, int] = field(default_factory=dict)  # by status, and of files "left out"
    skipped: list[str] = field(default_factory=list)  # the user's own members, with reasons
    warnings: list[str] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class Stamp:
    """Losing it costs time only, so it needs no version."""

    inputs: str = ""  # digests of all that was read but C++,
    outputs: str = ""  # of the specs and the generated files,
    cpp: str = ""  # of `cpp_files`,
    declarations: str = ""  # and of what the header reader made of them
    cpp_files: list[str] = field(default_factory=list)
    summary: Summary = field(default_factory=Summary)
    exclusions: Exclusions = field(default_factory=Exclusions)
    libraries: str = ""  # digests of the libraries with which its symbols were undefined,
    headers: str = ""  # and of the inputs and headers with which its members did not compile
    unlinked: list[str] = field(default_factory=list)  # members that no link has yet confirmed
    verified: str = ""  # a digest of the last link in which nothing was missing

    def save(self, build_folder: Path) -> None:
        _record(build_folder).save(self)


def load_stamp(build_folder: Path) -> Stamp:
    stored = _record(build_folder).current()
    return stored.value if stored else Stamp()


def _record(build_folder: Path) -> Record[Stamp]:
    layout = [list(each.__annotations__) for each in (Stamp, Summary, Exclusions)]
    return Record(build_folder / "stamp.record", layout)


def inputs_digest(settings: Settings, parses: bool, torch: Torch, contents: Fingerprints) -> str:
    """Take it before the inputs are read, so that an edit during the run shows in the next."""
    databases = [database_file(Path(path)) for path in settings.compile_commands]
    roots: list[str | Path] = [*_TOOL, SHIPPED_SPECS, settings.spec_folder / "overrides"]
    roots += [torch.version_file, find_compiler()[0], *databases, *settings.javadoc]
    return digest(
        replace(settings, jobs=0, debug=False, package_version=""),
        select(settings.headers, settings.sources, settings.exclude) if parses else None,
        Path.cwd(),
        find_nvcc(),
        [os.environ.get(name) for name in _ENVIRONMENT],
        contents.of_all(_files(roots)),
    )


def outputs_digest(folders: Iterable[Path], contents: Fingerprints) -> str:
    return contents.of_all(_files(folders))


def with_answers(
    stamp: Stamp,
    answers: Mapping["HeaderRequest", "Declarations"],
    started_ns: int,
    contents: Fingerprints,
    cache: Path,
) -> Stamp:
    files = sorted({str(path) for pair in answers.items() for path in _files_read(*pair, cache)})
    cpp = contents.of_all(files)
    # The reader may have seen a file as it was before an edit during this run.
    is_edited = any(p.exists() and p.stat().st_ctime_ns > started_ns for p in map(Path, files))
    declarations = digest([replace(declared, files=()) for declared in answers.values()])
    return replace(stamp, cpp_files=files, cpp="" if is_edited else cpp, declarations=declarations)


def requests_record(stamp: Stamp, build_folder: Path) -> "Record[list[HeaderRequest]]":
    """What the header reader was asked. The stamp's inputs include this very code."""
    return Record(build_folder / "requests.record", stamp.inputs)


def _files_read(request: "HeaderRequest", declared: "Declarations", cache: Path) -> Iterator[Path]:
    """Sources count too, as the layers and templates that they name get specs."""
    from torchbindgen.readers.headers.bodies.scan import scan_source
    from torchbindgen.readers.headers.include_search import SearchPath
    from torchbindgen.readers.headers.libclang.precompiled import PrecompiledHeader

    yield from (*declared.files, *request.sources)
    precompiled = PrecompiledHeader(request.flags, request.frontend, cache)
    read: dict[SearchPath, set[Path]] = defaultdict(set)
    for source in request.sources:
        flags = request.flags_of(source)
        scan = scan_source(flags, precompiled, source, cache)
        read[SearchPath.of(flags)].update(scan.forwards.files)
    for search, paths in read.items():
        yield from paths
        yield from search.watched({path: path.read_bytes() for path in paths if path.is_file()})


def _files(roots: Iterable[str | Path]) -> Iterator[str]:
    for root in map(str, roots):
        try:
            entries = sorted(os.scandir(root), key=lambda entry: entry.name)
        except OSError:
            yield root
            continue
        for entry in entries:
            if not entry.name.startswith((".", "__pycache__")):
                yield from _files([entry.path]) if entry.is_dir() else [entry.path]
