"""Fits one set of flags to the language of a file, and to the compiler that will build it."""

import re
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from clang.cindex import CursorKind, Index, TranslationUnit

from torchbindgen.readers.headers.libclang import cursors
from torchbindgen.readers.headers.request import CUDA_PATH, PREDEFINED, split_flag

_DEFINITION = re.compile(r"^#define (\w+)(\([^)]*\))? ?(.*)$", re.MULTILINE)
_STAND_INS = Path(__file__).with_name("stand_ins")


def for_cpp(flags: Sequence[str]) -> list[str]:
    macros, words = split_flag(split_flag(flags, CUDA_PATH)[1], PREDEFINED)
    return [*_as_the_compiler("c++", macros), *words]


def for_c(flags: Sequence[str]) -> list[str]:
    """The flags may be those of the project's C++."""
    macros, words = split_flag(split_flag(flags, CUDA_PATH)[1], PREDEFINED)
    macros = [text for text in macros if "#define __cplusplus " not in text]
    words = [word for word in words if not re.match(r"-std=\w+\+\+|-f(no-)?char8_t", word)]
    return [*_as_the_compiler("c", macros), *words]


def for_cuda(flags: Sequence[str]) -> list[str]:
    """The flags for CUDA. Clang's own macros stay, so that the toolkit picks code that it reads."""
    return split_flag(split_flag(flags, CUDA_PATH)[1], PREDEFINED)[1]


def toolkit_flags(flags: Sequence[str]) -> list[str]:
    """The flags with which clang reads CUDA as nvcc's pass for the host does."""
    words = ["--cuda-host-only", "-nocudalib", "-DC10_CUDA_NO_CMAKE_CONFIGURE_FILE"]
    for toolkit in split_flag(flags, CUDA_PATH)[0][-1:]:
        words.append(f"{CUDA_PATH}{toolkit}")
        words += ("-idirafter", f"{toolkit}/include", "-idirafter", f"{toolkit}/include/cccl")
    return [*words, "-idirafter", str(_STAND_INS)]


def _as_the_compiler(language: str, macros: Sequence[str]) -> list[str]:
    """Flags that replace libclang's predefined macros with the compiler's.

    They take effect after the precompiled header, so libtorch and most of the standard library
    are read with libclang's own macros, and only declare what libclang understands.
    """
    if not macros:
        return []
    definitions = _DEFINITION.findall(macros[-1])
    foreign = _own_macros(language) - {name for name, _, _ in definitions}
    return [
        *(f"-U{name}" for name in sorted(foreign)),
        *(f"-D{name}{parameters}={value}" for name, parameters, value in definitions),
    ]


@cache
def _own_macros(language: str) -> frozenset[str]:
    """The newest standard has them all."""
    flags = ["-x", language, "-std=gnu++26" if language == "c++" else "-std=gnu23"]
    record = TranslationUnit.PARSE_DETAILED_PROCESSING_RECORD
    unit = Index.create().parse("empty", flags, [("empty", "")], record)
    macros = cursors.children(unit.cursor, CursorKind.MACRO_DEFINITION)
    return frozenset(macro.spelling for macro in macros)
