"""Reads compiler flags from `compile_commands.json`, or from clang's `compile_flags.txt`."""

import json
import re
import shlex
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from torchbindgen.build.parser_flags import accepts
from torchbindgen.errors import UserError
from torchbindgen.model.project import Language, language_of
from torchbindgen.pipeline.compiler_options import (
    CompilerFlags,
    Option,
    sorted_flags,
    standard_year,
    words_of,
)

CPP_SUFFIXES = (".cc", ".cpp", ".cxx", ".c++", ".C")
_MAX_BYTES = 256 * 2**20
# These suit the project's own build, but not a module that Python loads or generated code.
_UNSUITABLE = re.compile(
    r"-Werror.*|-pedantic-errors|-f(no-)?(lto|fat-lto|visibility|pi[ce]|PI[CE]).*"
    r"|-o.*|-c|-M.*|-x.*|--|-include-pch|-Winvalid-pch|-save-temps.*|-f(no-)?(color-)?diagnostics.*"
    r"|-fno-exceptions|-fno-rtti"
)


@dataclass
class Database:
    """`shared` is for the headers, and for any source that is not in `own`."""

    shared: CompilerFlags = field(default_factory=CompilerFlags)
    own: dict[Path, CompilerFlags] = field(default_factory=dict)
    conflicts: dict[str, str] = field(default_factory=dict)  # a warning for each macro
    refused: dict[Option, str] = field(default_factory=dict)  # and for each option


def read_flags(paths: Sequence[Path], sources: Collection[Path]) -> Database:
    """Those with which `sources` are compiled, or those of all C++ if none of them is listed.

    The headers get the options that all those commands share, and the folders and macros of any.
    """
    database = Database()
    for path in map(database_file, paths):
        commands = _commands(path, _text(path), sources)
        for file, flags in commands.items():
            flags.options = _suitable(flags.options, language_of(file), path, database)
        cpp = [flags for file, flags in commands.items() if language_of(file) == "c++"]
        # C has the same headers, which then need its folders and macros.
        for flags in cpp or commands.values():
            _add_for_headers(database, flags, path)
        if cpp:
            database.shared.options += (
                option for option in cpp[0].options if all(option in each.options for each in cpp)
            )
        database.own = {f: flags for f, flags in commands.items() if f in sources} | database.own
    return database


def database_file(path: Path) -> Path:
    return path / "compile_commands.json" if path.is_dir() else path


def _add_for_headers(database: Database, flags: CompilerFlags, path: Path) -> None:
    """The earlier definition of a macro wins, and so does the newer standard."""
    shared = database.shared
    shared.include_dirs += flags.include_dirs
    shared.system_include_dirs += flags.system_include_dirs
    shared.standard = max(shared.standard, flags.standard, key=standard_year)
    for name, definition in flags.defines.items():
        if (first := shared.defines.setdefault(name, definition)) != definition:
            database.conflicts[name] = (
                f"{path}: has both -D{first} and -D{definition}. "
                "The headers are bound with the first; choose another with -D"
            )


def _suitable(
    options: Sequence[Option], language: Language, path: Path, database: Database
) -> list[Option]:
    """A database may be of another compiler, whose options this one need not know."""
    kept = [option for option in options if not _UNSUITABLE.fullmatch(option[0])]
    doubtful = [option for option in kept if option[0] not in ("-include", "-imacros")]
    if language == "cuda" or not doubtful or accepts(language, words_of(doubtful)):
        return kept
    refused = [option for option in doubtful if not accepts(language, option)]
    for option in refused:
        database.refused[option] = f"{path}: left out {shlex.join(option)}, which CXX refuses"
    return [option for option in kept if option not in refused]


def _commands(path: Path, text: str, sources: Collection[Path]) -> dict[Path, CompilerFlags]:
    """By the file that each compiles. Of several for one file, the first counts."""
    try:
        if path.suffix.lower() == ".txt":
            words = [word for line in text.splitlines() for word in _words_of_line(line.strip())]
            return {path: sorted_flags(words, path.parent)}
        entries: dict[Path, tuple[Path, object]] = {}
        for entry in json.loads(text):
            folder = path.parent / entry["directory"]
            entries.setdefault((folder / entry["file"]).resolve(), (folder, entry))
        listed = [file for file in entries if file in sources]
        listed = listed or [file for file in entries if file.suffix in CPP_SUFFIXES]
        if not listed:
            raise UserError("it has no command that compiles C++", path)
        return {file: _flags_of_entry(file, *entries[file]) for file in listed}
    except json.JSONDecodeError as error:
        raise UserError(f"it is not JSON: {error.msg}", path, error.lineno) from None
    except (KeyError, TypeError, AttributeError, RecursionError):
        cause = "expected a list of entries with `directory`, `file`, and `command` or `arguments`"
        raise UserError(cause, path) from None
    except ValueError as error:
        raise UserError(f"cannot split a command into words: {error}", path) from None


def _flags_of_entry(file: Path, folder: Path, entry: object) -> CompilerFlags:
    def is_the_file(word: str) -> bool:
        return word.endswith(file.suffix) and (folder / word).resolve() == file

    return sorted_flags([w for w in _words_of_entry(entry, folder) if not is_the_file(w)], folder)


def _words_of_line(line: str) -> list[str]:
    """A line is one word, unless it has the prefix by which CMake marks several."""
    if line.startswith("SHELL:"):
        return shlex.split(line.removeprefix("SHELL:"))
    return [line] if line else []


def _words_of_entry(entry: Any, folder: Path) -> Iterator[str]:
    command = entry.get("command")
    words = entry.get("arguments", shlex.split(command) if isinstance(command, str) else None)
    if not isinstance(words, list):
        raise TypeError
    remaining = iter(words)
    for word in remaining:
        if word.startswith("@"):
            yield from shlex.split(_text(folder / word[1:]))
        elif word == "--options-file":  # nvcc's form of the same
            yield from shlex.split(_text(folder / next(remaining, "")))
        else:
            yield word


def _text(path: Path) -> str:
    try:
        if path.stat().st_size > _MAX_BYTES:
            raise UserError(f"it is larger than {_MAX_BYTES // 2**20} MiB", path)
        return path.read_text(encoding="utf-8-sig", errors="surrogateescape")
    except OSError as error:
        raise UserError(f"cannot read it: {error.strerror}", path) from None
