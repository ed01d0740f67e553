"""Which of clang's complaints count, and how the user is told of them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from clang.cindex import Diagnostic, TranslationUnit

from torchbindgen.errors import UserError

MAIN_FILE = "torchbindgen-input.cpp"
ERRORS_SHOWN = 5


@dataclass(frozen=True)
class Place:
    file: str
    line: int
    is_system: bool


@dataclass(frozen=True)
class Error:
    """A copy, since libclang frees a diagnostic together with its translation unit."""

    text: str
    notes: tuple[str, ...]
    places: tuple[Place, ...]  # its own, then those of its notes


def errors(unit: TranslationUnit) -> list[Error]:
    return [
        _copy(found)
        for found in unit.diagnostics
        if found.severity == Diagnostic.Fatal
        or (found.severity == Diagnostic.Error and not _is_about_intrinsics(found))
    ]


def explain(found: Sequence[Error]) -> UserError:
    first, *others = (_located(error) for error in found[:ERRORS_SHOWN])
    lines = [first.cause, *map(str, others)]
    if len(found) > ERRORS_SHOWN:
        lines.append(f"and {len(found) - ERRORS_SHOWN} more")
    if any("included multiple times" in note for note in found[0].notes):
        lines.append("This header is included more than once: start it with #pragma once.")
    return UserError("\n".join(lines), first.file, first.line)


def is_about_precompiled(error: Error) -> bool:
    return any(word in error.text for word in ("precompiled header", "PCH file", "AST file"))


def _copy(error: Diagnostic) -> Error:
    notes = list(error.children)
    locations = [diagnostic.location for diagnostic in (error, *notes)]
    return Error(
        error.spelling,
        tuple(note.spelling for note in notes),
        tuple(Place(at.file.name, at.line, at.is_in_system_header) for at in locations if at.file),
    )


def _is_about_intrinsics(error: Diagnostic) -> bool:
    """libclang borrows g++'s own headers, and <immintrin.h> or <omp.h> are for g++ alone."""
    if "__builtin_ia32_" in error.spelling:
        return True
    location = error.location
    return bool(location.is_in_system_header) and _is_the_compilers(location.file.name)


@cache
def _is_the_compilers(header: str) -> bool:
    return Path(header).with_name("stddef.h").is_file()


def _located(error: Error) -> UserError:
    """An error inside a library's template is placed where the user's code caused it."""
    places = [place for place in error.places if place.file != MAIN_FILE]
    if not places:
        return UserError(f"error: {error.text}")
    place = next((place for place in places if not place.is_system), places[0])
    return UserError(f"error: {error.text}", place.file, place.line)
