"""Runs libclang on top of <torch/torch.h>, which is precompiled once for each set of flags."""

import re
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

from clang.cindex import File, Index, SourceLocation, TranslationUnit, TranslationUnitLoadError

from torchbindgen.errors import UserError
from torchbindgen.readers.headers import cursors
from torchbindgen.readers.headers.cache import (
    Inputs,
    checksum,
    digest,
    libclang_identity,
    mark_used,
    scratch_file,
    torch_identity,
)
from torchbindgen.readers.headers.diagnostics import (
    MAIN_FILE,
    errors,
    explain,
    is_about_precompiled,
)
from torchbindgen.readers.headers.request import split_flag
from torchbindgen.readers.headers.worker import stop_if_abandoned

# Values of CXTranslationUnit_Flags.
INCOMPLETE = 0x02  # instantiates no more function bodies than it must
KEEP_GOING = 0x200  # after a missing #include too
_FOR_SERIALIZATION = 0x10
_SKIP_FUNCTION_BODIES = 0x40

_FLAGS = ("-w", "-ferror-limit=0", "-fno-spell-checking")
_NOT_FOUND = re.compile(r"'(.+)' file not found")


class Clang:
    """Parses with one set of flags."""

    def __init__(self, flags: Sequence[str], frontend: Path, cache: Path) -> None:
        self._flags = tuple(flags)
        self._frontend = frontend
        self._cache = cache

    def parse(
        self,
        source: str | Path,
        options: int = 0,
        flags: Sequence[str] = (),
        with_torch: bool = False,
    ) -> TranslationUnit:
        """Parses a text or a file. Its cursor lists libtorch's declarations only `with_torch`."""

        def attempt(precompiled: Path) -> TranslationUnit:
            words = ("-x", "c++", "-include-pch", str(precompiled), *self._flags, *flags)
            return _parse(source, words, options, only_local=not with_torch)

        precompiled = self._precompiled()
        with suppress(UserError):
            unit = attempt(precompiled)
            if not any(map(is_about_precompiled, errors(unit)[:1])):
                return unit
        precompiled.unlink(missing_ok=True)  # it is gone, or a system header has changed since
        return attempt(self._precompiled())

    def inputs(self, unit: TranslationUnit) -> Inputs:
        """What the unit read after libtorch, and where each missing header would be found."""
        found: Inputs = {}
        for error in errors(unit):
            if (missing := _NOT_FOUND.match(error.text)) and error.places:
                folders = [Path(error.places[0].file).parent]
                folders += map(Path, split_flag(self._flags, "-I", "-isystem", "-iquote")[0])
                paths = ((folder / missing[1]).absolute() for folder in folders)
                found |= {path: None for path in paths if not path.exists()}
        for file in files_of(unit):
            # Not resolved, since a link may come to point elsewhere.
            found[Path(file.name).absolute()] = checksum(cursors.contents(unit, file))
        return found

    def _precompiled(self) -> Path:
        """<torch/torch.h> without function bodies, which every later parse loads in no time."""
        flags = split_flag(self._flags, "-I", "-include", "-iquote")[1]
        key = digest(flags, torch_identity(self._frontend), libclang_identity())
        for path in self._cache.glob(f"{key}-*.pch"):
            with suppress(OSError):
                if _is_intact(path):  # libclang may crash on a damaged one
                    mark_used(path)
                    return path
            path.unlink(missing_ok=True)
        _is_intact.cache_clear()
        options = INCOMPLETE | _SKIP_FUNCTION_BODIES | _FOR_SERIALIZATION
        unit = _parse("#include <torch/torch.h>\n", ("-x", "c++-header", *flags), options)
        if errors(unit):
            raise explain(errors(unit))
        with scratch_file(self._cache) as scratch:
            unit.save(str(scratch))
            return scratch.replace(self._cache / f"{key}-{_crc(scratch)}.pch")


def include_lines(headers: Iterable[Path]) -> str:
    return "".join(f'#include "{path.resolve()}"\n' for path in headers)


def files_of(unit: TranslationUnit) -> Iterator[File]:
    """The files that were read after libtorch."""
    if unit.spelling != MAIN_FILE:
        yield unit.get_file(unit.spelling)
    for inclusion in unit.get_includes():
        yield inclusion.include


def is_system(unit: TranslationUnit, file: File) -> bool:
    return bool(SourceLocation.from_offset(unit, file, 0).is_in_system_header)


def _parse(
    source: str | Path, flags: Sequence[str], options: int, only_local: bool = False
) -> TranslationUnit:
    stop_if_abandoned()
    index = Index.create(excludeDecls=only_local)
    name, unsaved = (MAIN_FILE, [(MAIN_FILE, source)]) if isinstance(source, str) else (source, [])
    try:
        return index.parse(str(name), [*flags, *_FLAGS], unsaved, options)
    except TranslationUnitLoadError:
        raise UserError(f"libclang could not parse with the flags {' '.join(flags)}") from None


@cache
def _is_intact(precompiled: Path) -> bool:
    return precompiled.stem.endswith(_crc(precompiled))


def _crc(path: Path) -> str:
    return f"{zlib.crc32(path.read_bytes()):08x}"
