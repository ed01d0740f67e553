"""Finds where each `forward` is defined, so that a copy of its file can divert calls to Python."""

from collections.abc import Sequence
from pathlib import Path

from torchbindgen.model.fingerprints import digest
from torchbindgen.readers.headers.cache import Inputs, cached
from torchbindgen.readers.headers.precompiled import PrecompiledHeader
from torchbindgen.readers.headers.scan import (
    Forward,
    ForwardParameter,
    Forwards,
    SkippedForward,
    scan_headers,
    scan_source,
)

__all__ = [
    "Forward",
    "ForwardParameter",
    "Forwards",
    "SkippedForward",
    "find_forwards",
    "libtorch_forwards",
]


def find_forwards(
    flags: Sequence[str],
    frontend: Path,
    headers: Sequence[Path],
    sources: Sequence[Path],
    cache: Path,
) -> Forwards:
    """Those in the user's files. The headers are one unit, in this order; each source is one."""
    precompiled = PrecompiledHeader(flags, frontend, cache)
    scans = [scan_headers(flags, precompiled, headers, cache)] if headers else []
    scans += [scan_source(flags, precompiled, source, cache) for source in sources]
    return _merged([scan.forwards for scan in scans])


def libtorch_forwards(flags: Sequence[str], frontend: Path, cache: Path) -> Forwards:
    """Those that libtorch's modules define in headers. `files` holds just these headers."""
    precompiled = PrecompiledHeader(flags, frontend, cache)

    def read() -> tuple[Forwards, Inputs]:
        from torchbindgen.readers.headers.definitions import libtorch_definitions
        from torchbindgen.readers.headers.units import Clang

        return libtorch_definitions(Clang(flags, precompiled).parse("", with_torch=True)), {}

    # The user's include folders have no bearing on these, so all projects share the entry.
    return cached(cache / f"{digest(precompiled.identity)}.forwards", precompiled.identity, read)


def _merged(parts: Sequence[Forwards]) -> Forwards:
    """A header that several units include counts once."""
    definitions = {(f.path, f.body_offset): f for part in parts[::-1] for f in part.definitions}
    return Forwards(
        files=tuple(sorted({path for part in parts for path in part.files})),
        definitions=tuple(definitions[place] for place in sorted(definitions)),
        skipped=tuple(dict.fromkeys(each for part in parts for each in part.skipped)),
    )
