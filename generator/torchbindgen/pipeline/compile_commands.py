"""Reads compiler flags from `compile_commands.json`, or from clang's `compile_flags.txt`."""

import json
import re
import shlex
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from torchbindgen.errors import UserError

CPP_SUFFIXES = (".cc", ".cpp", ".cxx", ".c++", ".C")
_MAX_BYTES = 256 * 2**20
_WITH_VALUE = re.compile(r"(-I|-isystem|-iquote|-idirafter|-D|-U|-include(?!-pch)|-std=)(.*)", re.S)
# A database may be of another compiler, so only options that decide what the code means are kept.
_MEANINGFUL = re.compile(
    r"-m(arch=.*|(no-)?(avx|sse|ssse|fma|f16c|bmi|amx|popcnt).*)|-pthread"
    r"|-f(no-)?(openmp|permissive|unsigned-char|signed-char|char8_t|strict-aliasing|wrapv)"
)
# These suit the project's own build, but not a module that Python loads or generated code.
_UNSUITABLE = re.compile(r"-Werror.*|-pedantic-errors|-f(no-)?(lto|visibility|pi[ce]|PI[CE]).*")


@dataclass
class CompilerFlags:
    """The flags of one or more commands, sorted by kind."""

    include_dirs: list[Path] = field(default_factory=list)
    system_include_dirs: list[Path] = field(default_factory=list)
    defines: dict[str, str] = field(default_factory=dict)  # each macro's NAME or NAME=VALUE
    options: list[tuple[str, ...]] = field(default_factory=list)  # each with its argument
    standard: str = ""
    conflicts: dict[str, str] = field(default_factory=dict)  # a warning for each macro

    def add(self, other: "CompilerFlags", file: Path) -> None:
        """The earlier definition of a macro wins, and so does the newer standard."""
        self.include_dirs += other.include_dirs
        self.system_include_dirs += other.system_include_dirs
        self.options += [option for option in other.options if option not in set(self.options)]
        self.standard = max(self.standard, other.standard, key=standard_year)
        for name, definition in other.defines.items():
            if (first := self.defines.setdefault(name, definition)) != definition:
                self.conflicts[name] = (
                    f"{file}: has both -D{first} and -D{definition}. "
                    "All files are compiled with the first; choose another with -D"
                )


def standard_year(standard: str) -> int:
    """2020 for "c++20" and "gnu++2a". 0 for a standard of C, or none."""
    version = standard.partition("++")[2]
    drafts = {"0x": 11, "1y": 14, "1z": 17, "2a": 20, "2b": 23, "2c": 26, "98": -2}
    return (
        2000 + (drafts.get(version) or int(version))
        if version in drafts or version.isdecimal()
        else 0
    )


def read_flags(paths: Sequence[Path], sources: Collection[Path]) -> CompilerFlags:
    """Those with which `sources` are compiled, or those of all C++ if none of them is listed."""
    merged = CompilerFlags()
    for path in map(database_file, paths):
        for flags in _commands(path, _text(path), sources):
            merged.add(flags, path)
    return merged


def database_file(path: Path) -> Path:
    return path / "compile_commands.json" if path.is_dir() else path


def sorted_flags(words: Sequence[str], folder: Path, keeps_all: bool = False) -> CompilerFlags:
    """Paths are relative to `folder`."""
    flags, remaining = CompilerFlags(), iter(words)
    for word in remaining:
        match = _WITH_VALUE.fullmatch(word)
        if not match:
            if _MEANINGFUL.fullmatch(word) or (keeps_all and not _UNSUITABLE.fullmatch(word)):
                takes_argument = word == "--param" or word.startswith("-X")
                flags.options.append((word, next(remaining, "")) if takes_argument else (word,))
            continue
        flag, value = match[1], match[2] or next(remaining, "")
        if flag == "-D":
            flags.defines[re.split(r"[=(]", value)[0]] = value
        elif flag == "-U":
            flags.defines.pop(value, None)
        elif flag == "-std=":
            flags.standard = value
        elif flag == "-include":
            value = value.strip('<>"')  # as CMake lists the headers to precompile
            file = folder / value
            flags.options.append((flag, str(file.resolve()) if file.is_file() else value))
        elif (folder / value).is_dir():  # as compilers do, ignore a folder that is not there
            is_own = flag in ("-I", "-iquote")
            folders = flags.include_dirs if is_own else flags.system_include_dirs
            folders.append((folder / value).resolve())
    return flags


def _commands(path: Path, text: str, sources: Collection[Path]) -> Iterator[CompilerFlags]:
    try:
        if path.suffix == ".txt":
            words = [word for line in text.splitlines() for word in _words_of_line(line.strip())]
            yield sorted_flags(words, path.parent, keeps_all=True)
            return
        entries = [(path.parent / each["directory"], each) for each in json.loads(text)]
        listed = [(folder, e) for folder, e in entries if (folder / e["file"]).resolve() in sources]
        listed = listed or [(f, e) for f, e in entries if Path(e["file"]).suffix in CPP_SUFFIXES]
        if not listed:
            raise UserError("it has no command that compiles C++", path)
        for folder, entry in listed:
            yield sorted_flags(list(_words_of_entry(entry, folder)), folder)
    except json.JSONDecodeError as error:
        raise UserError(f"it is not JSON: {error.msg}", path, error.lineno) from None
    except (KeyError, TypeError, AttributeError, RecursionError):
        cause = "expected a list of entries with `directory`, `file`, and `command` or `arguments`"
        raise UserError(cause, path) from None
    except ValueError as error:
        raise UserError(f"cannot split a command into words: {error}", path) from None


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
    for word in words:
        if word.startswith("@"):
            yield from shlex.split(_text(folder / word[1:]))
        elif word != "-Xclang":  # CMake puts it before `-include` and before its file
            yield word


def _text(path: Path) -> str:
    try:
        if path.stat().st_size > _MAX_BYTES:
            raise UserError(f"it is larger than {_MAX_BYTES // 2**20} MiB", path)
        return path.read_text(encoding="utf-8-sig", errors="surrogateescape")
    except OSError as error:
        raise UserError(f"cannot read it: {error.strerror}", path) from None
