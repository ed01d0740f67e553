"""Runs libclang, on top of the precompiled <torch/torch.h>."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from clang.cindex import (
    Config,
    File,
    Index,
    SourceLocation,
    TranslationUnit,
    TranslationUnitLoadError,
    TranslationUnitSaveError,
)

from torchbindgen.errors import UserError
from torchbindgen.model.fingerprints import checksum, file_checksum
from torchbindgen.model.project import Language, language_of
from torchbindgen.readers.headers.cache import InputChecksums
from torchbindgen.readers.headers.include_search import SearchPath
from torchbindgen.readers.headers.libclang import cursors, dialects
from torchbindgen.readers.headers.libclang.diagnostics import MAIN_FILE, errors, explain
from torchbindgen.readers.headers.libclang.precompiled import HeaderVariant, PrecompiledHeader
from torchbindgen.readers.headers.request import split_flag
from torchbindgen.readers.headers.worker import stop_if_abandoned

# Values of CXTranslationUnit_Flags.
INCOMPLETE = 0x02  # instantiates no more function bodies than it must
KEEP_GOING = 0x200  # after a missing #include too
SKIP_FUNCTION_BODIES = 0x40
_FOR_SERIALIZATION = 0x10

_FLAGS = ("-w", "-ferror-limit=0", "-ftemplate-backtrace-limit=0", "-fno-spell-checking")
_ABOUT_PRECOMPILED = re.compile("precompiled (header|file)|PCH file|AST file")
_INCLUDE_LINE = re.compile(r'^#include "(.+)"$', re.MULTILINE)
_IS_AN_EXTENSION = re.compile(rb"torch/extension\.h|PYBIND11_MODULE")
# In an extension, <torch/torch.h> brings pybind11 with it, and code may rely on that.
_USES_PYBIND11 = re.compile(rb"\b(py|pybind11)::")
_INCLUDES_PYBIND11 = re.compile(rb"#\s*include.*(pybind11|extra\.h)")


class Clang:
    """Parses with one set of flags."""

    def __init__(self, flags: Sequence[str], precompiled: PrecompiledHeader) -> None:
        self._flags = tuple(flags)
        self._precompiled = precompiled
        self._search = SearchPath.of(flags)
        self._variants: dict[tuple[Path, ...], HeaderVariant] = {}

    def parse(
        self,
        source: str | Path,
        options: int = 0,
        flags: Sequence[str] = (),
        with_torch: bool = False,
    ) -> TranslationUnit:
        """Parses a text or a file. Its cursor lists libtorch's declarations only `with_torch`.

        The file's suffix gives the language. A text has that of the files in its `include_lines`.
        """
        all_flags = (*self._flags, *flags)
        language = _language(_files_named(source))
        if language == "c":
            return _parse(source, ("-x", "c", *dialects.for_c(all_flags)), options)
        if language == "cuda":
            fitted = [*dialects.toolkit_flags(all_flags), *dialects.for_cuda(all_flags)]
        else:
            fitted = dialects.for_cpp(all_flags)

        def attempt(path: Path) -> TranslationUnit:
            loading = ("-x", language, "-include-pch", str(path), "-Xclang", "-fno-validate-pch")
            return _parse(source, (*loading, *fitted), options, not with_torch)

        precompiled = self._precompiled.variant(self.variant_for(source))
        path = precompiled.path()
        with suppress(UserError):
            unit = attempt(path)
            if not any(_ABOUT_PRECOMPILED.search(error.text) for error in errors(unit)[:1]):
                return unit
        return attempt(precompiled.path())  # the cache may have been deleted meanwhile

    def variant_for(self, source: str | Path) -> HeaderVariant:
        files = _files_named(source)
        if _language(files) != "c++":
            return "cuda" if _language(files) == "cuda" else "plain"
        if files not in self._variants:
            text = b"\n".join(self._search.reached(files).values())
            relies = _USES_PYBIND11.search(text) and not _INCLUDES_PYBIND11.search(text)
            self._variants[files] = (
                "extension" if relies or _IS_AN_EXTENSION.search(text) else "plain"
            )
        return self._variants[files]

    def inputs(self, unit: TranslationUnit) -> InputChecksums:
        """What the unit read after libtorch, and what it would read if that appeared."""
        found: InputChecksums = {}
        for error in errors(unit):
            if error.missing_header and error.places:
                folders = [Path(error.places[0].file).parent]
                folders += map(Path, split_flag(self._flags, "-I", "-isystem", "-iquote")[0])
                paths = ((folder / error.missing_header).absolute() for folder in folders)
                found |= {path: None for path in paths if not path.exists()}
        own_texts = {}
        for file in files_of(unit):
            # Not resolved, since a link may come to point elsewhere.
            path, text = Path(file.name).absolute(), cursors.contents(unit, file)
            found[path] = checksum(text)
            if not is_system(unit, file):
                own_texts[path] = text
        return {path: file_checksum(path) for path in self._search.watched(own_texts)} | found


def precompile(flags: Sequence[str], variant: HeaderVariant, target: Path) -> list[str]:
    """Saves <torch/torch.h> in `target`, and returns the headers that went into it."""
    text = "#include <torch/torch.h>\n"
    if variant != "plain":
        text += "#include <torch/extension.h>\n"
    if variant == "cuda":
        flags = ("-x", "cuda", *dialects.toolkit_flags(flags), *dialects.for_cuda(flags))
    else:
        flags = ("-x", "c++-header", *flags)
    unit = _parse(text, flags, INCOMPLETE | SKIP_FUNCTION_BODIES | _FOR_SERIALIZATION)
    if errors(unit):
        raise explain(errors(unit))
    try:
        unit.save(str(target))
    except TranslationUnitSaveError:
        raise UserError("cannot write to the cache; is the disk full?", target.parent) from None
    return sorted({str(Path(file.name).absolute()) for file in files_of(unit)})


def include_lines(headers: Iterable[Path]) -> str:
    return "".join(f'#include "{path.resolve()}"\n' for path in headers)


def files_of(unit: TranslationUnit) -> Iterator[File]:
    """The files that were read after the precompiled header."""
    if unit.spelling != MAIN_FILE:
        yield unit.get_file(unit.spelling)
    for inclusion in unit.get_includes():
        yield inclusion.include


def is_system(unit: TranslationUnit, file: File) -> bool:
    return bool(SourceLocation.from_offset(unit, file, 0).is_in_system_header)


def _files_named(source: str | Path) -> tuple[Path, ...]:
    return (
        (source,) if isinstance(source, Path) else tuple(map(Path, _INCLUDE_LINE.findall(source)))
    )


def _language(files: Sequence[Path]) -> Language:
    return language_of(files[0]) if len(files) == 1 else "c++"


def _parse(
    source: str | Path, flags: Sequence[str], options: int, only_local: bool = False
) -> TranslationUnit:
    stop_if_abandoned()
    index = Index.create(excludeDecls=only_local)
    name, unsaved = (MAIN_FILE, [(MAIN_FILE, source)]) if isinstance(source, str) else (source, [])
    try:
        return index.parse(str(name), [*_with_own_builtins(flags), *_FLAGS], unsaved, options)
    except TranslationUnitLoadError:
        shown = " ".join(flag for flag in flags if not flag.startswith(("-D_", "-U_")))
        raise UserError(f"libclang could not parse with the flags {shown}") from None


def _with_own_builtins(flags: Sequence[str]) -> list[str]:
    """A compiler's <immintrin.h> and the like suit only itself, so libclang's take their place."""
    folders, words = split_flag(flags, "-isystem")
    resources = getattr(Config, "resource_dir", None)
    for folder in map(Path, folders):
        if resources and (folder.name == "include-fixed" or (folder / "stdarg.h").is_file()):
            words += ("-isystem", f"{resources}/include", "-idirafter", str(folder))
        else:
            words += ("-isystem", str(folder))
    if resources and "cuda" in flags:
        # clang's replacements of <new> and <cmath> must come before the standard library's.
        words = [
            "-resource-dir",
            resources,
            "-isystem",
            f"{resources}/include/cuda_wrappers",
            *words,
        ]
    return words
