"""Runs libclang: on libtorch's headers once, then on the user's and on generated sources."""

import zlib
from collections.abc import Sequence
from pathlib import Path

from clang.cindex import Diagnostic, Index, TranslationUnit, TranslationUnitLoadError

from torchbindgen.errors import UserError
from torchbindgen.readers.headers.cache import digest, scratch_file, torch_identity
from torchbindgen.readers.headers.request import HeaderRequest

ERRORS_SHOWN = 5

_MAIN_FILE = "torchbindgen-input.cpp"
_FLAGS = ("-w", "-ferror-limit=0", "-fno-spell-checking")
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
        if errors(unit) and _is_about_precompiled(errors(unit)[0]):
            self._precompiled.unlink(missing_ok=True)  # a system header has changed since
            self._precompiled = _precompile(self._request, self._cache)
            unit = self._parse_headers()
        # A header without a guard must not be included again where another one includes it.
        nested = {Path(e.include.name).resolve() for e in unit.get_includes() if e.depth > 1}
        outermost = tuple(path for path in self.includes if path.resolve() not in nested)
        if outermost and outermost != self.includes:
            self.includes = outermost
            unit = self._parse_headers()
        return self._reordered(unit) if errors(unit) else unit

    def probe(self, lines: Sequence[str], *flags: str) -> TranslationUnit:
        """Parses generated code after the headers. Its own lines count from 0 in `blamed_line`."""
        text = "\n".join([self._include_lines(), *lines])
        options = TranslationUnit.PARSE_INCOMPLETE  # instantiates no more bodies than it must
        return _parse(text, (*self._flags(), *flags), options, only_local=True)

    def blamed_line(self, error: Diagnostic) -> int | None:
        """Which of a probe's lines caused the error, directly or by instantiating a template."""
        for diagnostic in (error, *error.children):
            location = diagnostic.location
            if location.file is not None and location.file.name == _MAIN_FILE:
                return int(location.line) - len(self.includes) - 2
        return None

    def _flags(self) -> tuple[str, ...]:
        return ("-x", "c++", *self._request.flags, "-include-pch", str(self._precompiled))

    def _include_lines(self) -> str:
        return "".join(f'#include "{path.resolve()}"\n' for path in self.includes)

    def _parse_headers(self) -> TranslationUnit:
        return _parse(self._include_lines(), self._flags(), TranslationUnit.PARSE_NONE)

    def _reordered(self, unit: TranslationUnit) -> TranslationUnit:
        """Moves failing headers to the end, since some count on others having come first."""
        failed: dict[Path, UserError] = {}
        while found := errors(unit):
            file = found[0].location.file
            place = Path(file.name).resolve() if file else Path()
            culprits = tuple(path for path in self.includes if path.resolve() == place)
            if place in failed or culprits in ((), self.includes[-1:]):
                raise _explain(found)
            failed[place] = _explain(found)
            self.includes = (*(path for path in self.includes if path not in culprits), *culprits)
            unit = self._parse_headers()
        return unit


def errors(unit: TranslationUnit) -> list[Diagnostic]:
    return [found for found in unit.diagnostics if found.severity >= Diagnostic.Error]


def _explain(found: Sequence[Diagnostic]) -> UserError:
    first, *others = (_located(error) for error in found[:ERRORS_SHOWN])
    lines = [first.cause, *map(str, others)]
    if len(found) > ERRORS_SHOWN:
        lines.append(f"and {len(found) - ERRORS_SHOWN} more")
    return UserError("\n".join(lines), first.file, first.line)


def _located(error: Diagnostic) -> UserError:
    """An error inside a library's template is placed where the user's code caused it."""
    places = [note.location for note in (error, *error.children) if note.location.file]
    places = [place for place in places if place.file.name != _MAIN_FILE]
    if not places:
        return UserError(f"error: {error.spelling}")
    place = next((place for place in places if not place.is_in_system_header), places[0])
    return UserError(f"error: {error.spelling}", place.file.name, place.line)


def _is_about_precompiled(error: Diagnostic) -> bool:
    return any(word in error.spelling for word in ("precompiled header", "PCH file", "AST file"))


def _parse(
    text: str, flags: Sequence[str], options: int, only_local: bool = False
) -> TranslationUnit:
    index = Index.create(excludeDecls=only_local)
    try:
        return index.parse(_MAIN_FILE, [*flags, *_FLAGS], [(_MAIN_FILE, text)], options)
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
        raise _explain(errors(unit))
    with scratch_file(cache) as scratch:
        unit.save(str(scratch))
        return scratch.replace(cache / _precompiled_name(key, scratch))


def _precompiled_name(key: str, path: Path) -> str:
    return f"{key}-{zlib.crc32(path.read_bytes()):08x}.pch"
