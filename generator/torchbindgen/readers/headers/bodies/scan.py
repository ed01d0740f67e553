"""What the code of one translation unit holds, function bodies included.

Each unit has its own cache entry, so that an edit to a source costs one parse of that source.
"""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

from torchbindgen.errors import UserError
from torchbindgen.model.cpp_type import CppType
from torchbindgen.model.fingerprints import digest
from torchbindgen.readers.headers.bodies.facts import UnitFacts
from torchbindgen.readers.headers.cache import InputChecksums, cached
from torchbindgen.readers.headers.libclang.precompiled import PrecompiledHeader
from torchbindgen.readers.headers.request import place_key


@dataclass(frozen=True)
class ForwardParameter:
    name: str  # empty where C++ gives none
    is_pack: bool = False
    name_offset: int | None = None  # for one without a name: where " name" can be inserted


@dataclass(frozen=True, kw_only=True)
class Forward:
    """The definition of a `forward` method, or of a kernel. Offsets count bytes of the file."""

    path: Path  # resolved
    body_offset: int  # just after the opening brace
    result: str  # valid inside the body
    parameters: tuple[ForwardParameter, ...]
    is_const: bool
    is_noexcept: bool  # it has an exception specification, whatever that evaluates to
    is_template: bool  # a member template, as against a member of a class template
    symbol: str = ""  # a kernel's mangled name
    in_macro: bool = False  # the brace is in a #define, so what is inserted must stay on its line


@dataclass(frozen=True)
class SkippedForward:
    """A definition into which no line can be inserted."""

    path: Path
    line: int
    reason: str
    macro_offset: int | None = None  # as `body_offset`, where a macro in `path` has the body


@dataclass(frozen=True)
class Forwards:
    files: tuple[Path, ...]  # the non-system files that were read; resolved and sorted
    definitions: tuple[Forward, ...]  # by path and offset
    skipped: tuple[SkippedForward, ...] = ()
    # The free functions of tensors that touch their memory, or call something that might.
    kernels: tuple[Forward, ...] = ()


@dataclass(frozen=True)
class Block:
    """A `PYBIND11_MODULE` with its body. Offsets count bytes of the file."""

    path: Path
    start: int
    end: int


@dataclass(frozen=True)
class Usage:
    """What a unit asks of the compiler."""

    files: tuple[Path, ...] = ()  # the user's own that it includes
    declaring: frozenset[str] = frozenset()  # the system headers that declare what it names
    tested: frozenset[str] = frozenset()  # the macros that its `#if` lines ask for
    errors: frozenset[tuple[str, int]] = frozenset()  # each by its file's name and its line
    module_blocks: tuple[Block, ...] = ()  # what they name does not count
    # Where a header defines an object with a constructor or a destructor, and not `inline`.
    outright: tuple[tuple[Path, int], ...] = ()


@dataclass(frozen=True)
class Scan:
    forwards: Forwards
    layers: frozenset[str]  # the unqualified names of the classes in torch::nn that it names
    instantiations: frozenset[tuple[Path, CppType]]  # of user's templates, each with its header
    code: UnitFacts = field(default_factory=UnitFacts)
    usage: Usage = Usage()


@dataclass(frozen=True)
class Mentions:
    """What function bodies name, and so must have a spec. Sorted, as it is part of a key."""

    layers: tuple[str, ...]
    instantiations: tuple[CppType, ...]

    @classmethod
    def of(cls, scans: Sequence[Scan], headers: Collection[Path]) -> Self:
        """Keeps the instantiations of those templates that one of these headers defines."""
        instances = {cpp for s in scans for header, cpp in s.instantiations if header in headers}
        layers = {name for scan in scans for name in scan.layers}
        return cls(tuple(sorted(layers)), tuple(sorted(instances, key=str)))


def in_order(definitions: Iterable[Forward]) -> tuple[Forward, ...]:
    """The definitions sorted by place. Of several at one place, the first stays."""
    found: dict[tuple[Path, int], Forward] = {}
    for each in definitions:
        found.setdefault((each.path, each.body_offset), each)
    return tuple(found[place] for place in sorted(found))


def agreed(forwards: Sequence[Forward]) -> tuple[tuple[Forward, ...], tuple[SkippedForward, ...]]:
    """One line must suit all expansions of a macro. Where they differ, the macro is skipped."""
    first = {(each.path, each.body_offset): each for each in in_order(forwards)}
    disputed = {
        (each.path, each.body_offset)
        for each in forwards
        if each.in_macro and each != first[each.path, each.body_offset]
    }
    reason = "it comes from a macro whose uses differ in their result or parameters"
    skipped = tuple(
        SkippedForward(path, path.read_bytes().count(b"\n", 0, offset) + 1, reason, offset)
        for path, offset in sorted(disputed)
    )
    return tuple(each for place, each in first.items() if place not in disputed), skipped


def scan_source(
    flags: Sequence[str], precompiled: PrecompiledHeader, source: Path, cache: Path
) -> Scan:
    return _scan(flags, precompiled, source.absolute(), cache)


def scan_headers(
    flags: Sequence[str], precompiled: PrecompiledHeader, headers: Sequence[Path], cache: Path
) -> Scan:
    return _scan(flags, precompiled, tuple(path.resolve() for path in headers), cache)


def _scan(
    flags: Sequence[str], precompiled: PrecompiledHeader, code: Path | tuple[Path, ...], cache: Path
) -> Scan:
    def read() -> tuple[Scan, InputChecksums]:
        # Imported late, so that a hit does not load libclang.
        from torchbindgen.readers.headers.bodies.local.unit import read_code
        from torchbindgen.readers.headers.bodies.scanner import scan_unit
        from torchbindgen.readers.headers.bodies.usage import usage_of
        from torchbindgen.readers.headers.libclang import units

        if isinstance(code, Path) and not code.is_file():
            raise UserError("no such file", code)
        clang = units.Clang(flags, precompiled)
        source = code if isinstance(code, Path) else units.include_lines(code)
        # Errors are left to the compiler, which explains them better.
        unit = clang.parse(source, units.INCOMPLETE | units.KEEP_GOING)
        scan, (facts, kernels) = scan_unit(unit), read_code(unit)
        forwards = replace(scan.forwards, kernels=in_order(kernels))
        scan = replace(scan, forwards=forwards, code=facts, usage=usage_of(unit))
        return scan, clang.inputs(unit)

    return cached(cache / f"{digest(place_key(flags), code)}.scan", precompiled.identity, read)
