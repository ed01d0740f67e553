"""Runs libclang: on libtorch's headers once, then on the user's and on generated sources."""

import zlib
from collections.abc import Sequence
from pathlib import Path

from clang.cindex import Index, TranslationUnit, TranslationUnitLoadError

from torchbindgen.errors import UserError
from torchbindgen.readers.headers.cache import digest, scratch_file, torch_identity
from torchbindgen.readers.headers.diagnostics import (
    MAIN_FILE,
    Error,
    errors,
    explain,
    is_about_precompiled,
)
from torchbindgen.readers.headers.request import HeaderRequest

_FLAGS = ("-w", "-ferror-limit=0", "-fno-spell-checking")
_ALREADY_VALIDATED = ("-Xclang", "-fno-validate-pch")  # by the parse of the headers
_FOR_SERIALIZATION = 0x10


class Parser:
    """Parses sources that start with <torch/torch.h> and the user's headers."""

    def __init__(self, request: HeaderRequest, cache: Path) -> None:
        self._request = request
        self._cache = cache
        self._precompiled = _precompile(request, cache)
        self.includes: tuple[Path, ...] = ()

    def parse_headers(self) -> TranslationUnit:
        """The headers, bodies and all. Settles `includes` on the way."""
        self.includes = tuple({path.resolve(): path for path in self._request.headers}.values())
        unit = self._parse_headers()
        if errors(unit) and is_about_precompiled(errors(unit)[0]):
            self._precompiled.unlink(missing_ok=True)  # a system header has changed since
            self._precompiled = _precompile(self._request, self._cache)
            unit = self._parse_headers()
        # A header without a guard must not be included again where another one includes it.
        nested = _included_by_others(unit) if len(self.includes) > 1 else set()
        outermost = tuple(path for path in self.includes if path.resolve() not in nested)
        if outermost and outermost != self.includes:
            self.includes = outermost
            unit = self._parse_headers()
        return self._reordered(unit) if errors(unit) else unit

    def probe(self, lines: Sequence[str], *flags: str) -> TranslationUnit:
        """Parses generated code after the headers. Its own lines count from 0 in `blamed_line`."""
        text = "\n".join([self._include_lines(), *lines])
        options = TranslationUnit.PARSE_INCOMPLETE  # instantiates no more bodies than it must
        return _parse(text, (*self._flags(), *_ALREADY_VALIDATED, *flags), options, only_local=True)

    def blamed_line(self, error: Error) -> int | None:
        """Which of a probe's lines caused the error, directly or by instantiating a template."""
        for place in error.places:
            if place.file == MAIN_FILE:
                return place.line - len(self.includes) - 2
        return None

    def _flags(self) -> tuple[str, ...]:
        return ("-x", "c++", *self._request.flags, "-include-pch", str(self._precompiled))

    def _include_lines(self) -> str:
        return "".join(f'#include "{path.resolve()}"\n' for path in self.includes)

    def _parse_headers(self) -> TranslationUnit:
        return _parse(self._include_lines(), self._flags(), TranslationUnit.PARSE_NONE)

    def _reordered(self, unit: TranslationUnit) -> TranslationUnit:
        """Moves failing headers to the end, since some count on others having come first."""
        tried = set()
        while found := errors(unit):
            blamed = [Path(place.file).resolve() for place in found[0].places[:1]]
            culprits = tuple(path for path in self.includes if path.resolve() in blamed)
            if self.includes in tried or culprits in ((), self.includes[-1:]):
                raise explain(found)
            tried.add(self.includes)
            self.includes = (*(path for path in self.includes if path not in culprits), *culprits)
            unit = self._parse_headers()
        return unit


def _included_by_others(unit: TranslationUnit) -> set[Path]:
    """Leaves out a header that only its own includes lead back to."""
    nested, root = set(), Path()
    for inclusion in unit.get_includes():
        if inclusion.depth == 1:
            root = Path(inclusion.include.name).resolve()
        else:
            nested.add((inclusion.include.name, root))
    return {path for name, root in nested if (path := Path(name).resolve()) != root}


def _parse(
    text: str, flags: Sequence[str], options: int, only_local: bool = False
) -> TranslationUnit:
    index = Index.create(excludeDecls=only_local)
    try:
        return index.parse(MAIN_FILE, [*flags, *_FLAGS], [(MAIN_FILE, text)], options)
    except TranslationUnitLoadError:
        raise UserError(f"libclang could not parse with the flags {' '.join(flags)}") from None


def _precompile(request: HeaderRequest, cache: Path) -> Path:
    """<torch/torch.h> without function bodies, which every later parse loads in no time."""
    flags = request.split_flags()[1]
    key = digest(flags, torch_identity(request.frontend))
    for path in cache.glob(f"{key}-*.pch"):
        if path.name == _precompiled_name(key, path):  # libclang may crash on a damaged one
            return path
        path.unlink(missing_ok=True)
    options = (
        TranslationUnit.PARSE_INCOMPLETE
        | TranslationUnit.PARSE_SKIP_FUNCTION_BODIES
        | _FOR_SERIALIZATION
    )
    unit = _parse("#include <torch/torch.h>\n", ("-x", "c++-header", *flags), options)
    if errors(unit):
        raise explain(errors(unit))
    with scratch_file(cache) as scratch:
        unit.save(str(scratch))
        return scratch.replace(cache / _precompiled_name(key, scratch))


def _precompiled_name(key: str, path: Path) -> str:
    return f"{key}-{zlib.crc32(path.read_bytes()):08x}.pch"
