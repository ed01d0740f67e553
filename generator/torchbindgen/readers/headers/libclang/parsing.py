"""Parses the user's headers as one unit, and generated code after them."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from clang.cindex import TranslationUnit

from torchbindgen.readers.headers.cache import InputChecksums
from torchbindgen.readers.headers.libclang.diagnostics import (
    MAIN_FILE,
    ParseError,
    errors,
    explain,
    summary,
)
from torchbindgen.readers.headers.libclang.include_guards import shared_guards
from torchbindgen.readers.headers.libclang.limits import exceeded_limits
from torchbindgen.readers.headers.libclang.units import (
    INCOMPLETE,
    KEEP_GOING,
    SKIP_FUNCTION_BODIES,
    Clang,
    include_lines,
)
from torchbindgen.readers.headers.request import HeaderRequest, LeftOut


class Parser:
    """Parses sources that start with <torch/torch.h> and the user's headers."""

    def __init__(self, request: HeaderRequest, clang: Clang, further: Sequence[Path] = ()) -> None:
        """The `further` headers come after the request's, and may be left out."""
        self._clang = clang
        self._given = {path.resolve(): path for path in (*request.needed, *request.headers)}
        further = [path for path in further if path not in self._given]
        self._optional = {path.resolve() for path in (*request.found_in_folders, *further)}
        self._given |= {path: path for path in further}
        self._probe_options = INCOMPLETE
        self._nested: set[Path] = set()  # without a guard, and included by another header
        self.headers = list(self._given)  # resolved, in a working order, less those left out
        self.left_out: list[LeftOut] = []
        self.inputs: InputChecksums = {}

    @property
    def includes(self) -> tuple[Path, ...]:
        return tuple(self._given[path] for path in self.headers if path not in self._nested)

    @property
    def has_pybind11(self) -> bool:
        is_precompiled = self._clang.variant_for(include_lines(self.includes)) != "plain"
        read = (path for path, checksum in self.inputs.items() if checksum)
        return is_precompiled or any(path.match("pybind11/cast.h") for path in read)

    def parse_source(self) -> tuple[TranslationUnit, list[ParseError]]:
        """The one file of the request, and the errors that make its declarations unreliable.

        An error in a body or in a library does not. It may be libclang's alone, and if it is not,
        the compiler will explain it.
        """
        text = include_lines(self.includes)
        unit = self._clang.parse(text, KEEP_GOING | INCOMPLETE)
        self.inputs = self._clang.inputs(unit)
        self._probe_options |= SKIP_FUNCTION_BODIES
        found = errors(self.probe([])) if errors(unit) else []
        own = [error for error in found if not (error.user_place and error.user_place.is_system)]
        return unit, own or exceeded_limits(unit, self.headers)

    def parse_headers(self) -> TranslationUnit:
        """The headers, bodies and all. Settles their order, and which are left out, on the way."""
        moved: dict[frozenset[ParseError], set[Path]] = defaultdict(set)  # to cure these errors
        incurable: set[ParseError] = set()
        put_first: set[Path] = set()
        while True:
            unit = self._clang.parse(include_lines(self.includes), KEEP_GOING)
            self.inputs = self._clang.inputs(unit) | self.inputs
            tree = IncludeTree(unit)
            if twice := tree.entered_twice() - self._nested:
                self._nested |= twice
                continue
            found = errors(unit)
            missing = [error for error in found if error.missing_header]
            if faults := missing or shared_guards(unit, self.headers):
                self._leave_out(faults, tree)
            elif found:
                # Some headers count on others having come first, so those that fail go last.
                # Each gets one try for the same errors, as the orders are too many to go through.
                tried = moved[frozenset(found)]
                failing = {tree.chain(error.user_file)[-1] for error in found} - tried
                tried |= failing
                order = sorted(self.headers, key=tried.__contains__)
                incurable.update(error for error in found if error.conflicting_file)
                found.sort(key=lambda error: error not in incurable)
                if found[0] not in incurable and failing and order != self.headers:
                    self.headers = order
                    continue
                # Others are broken by what comes before them, so those get one try at the front.
                header = tree.chain(found[0].user_file)[-1]
                if found[0] not in incurable and self._is_sound_alone(header):
                    if header not in put_first:
                        put_first.add(header)
                        self.headers.sort(key=lambda path: path != header)
                        continue
                    found[0] = replace(found[0], broken_by=self._breaker_of(header))
                incurable.add(found[0])
                self._leave_out(found[:1], tree, shown=found)
            elif faults := exceeded_limits(unit, self.headers):
                self._leave_out(faults, tree)
            else:
                return unit

    def probe(
        self, lines: Sequence[str], *flags: str, with_bodies: bool = False
    ) -> TranslationUnit:
        """Parses generated code after the headers. Its own lines count from 0 in `blamed_line`."""
        text = "\n".join([include_lines(self.includes), *lines])
        return self._clang.parse(
            text, KEEP_GOING | (0 if with_bodies else self._probe_options), flags
        )

    def blamed_line(self, error: ParseError) -> int | None:
        """Which of a probe's lines caused the error, directly or by instantiating a template."""
        for place in error.places:
            if place.file == MAIN_FILE:
                return place.line - len(self.includes) - 2
        return None

    def failed_lines(self, probe: TranslationUnit) -> set[int | None]:
        return {self.blamed_line(error) for error in errors(probe)}

    def _is_sound_alone(self, header: Path) -> bool:
        return header in self.headers[1:] and not self._has_errors([header])

    def _breaker_of(self, header: Path) -> Path | None:
        """The first header after which this one has errors."""
        others = [path.resolve() for path in self.includes if path.resolve() != header]

        def is_broken_by(last: int) -> bool:
            unit = self._clang.parse(include_lines([*others[: last + 1], header]), KEEP_GOING)
            tree = IncludeTree(unit)
            return any(tree.chain(error.user_file)[-1] == header for error in errors(unit))

        index = bisect_left(range(len(others)), True, key=is_broken_by)
        return others[index] if index < len(others) else None

    def _has_errors(self, headers: Sequence[Path]) -> bool:
        return bool(errors(self._clang.parse(include_lines(headers), KEEP_GOING)))

    def _leave_out(
        self, faults: Sequence[ParseError], tree: "IncludeTree", shown: Sequence[ParseError] = ()
    ) -> None:
        """Drops the header to blame for each fault, or raises if the user asked for it by name."""
        reasons: dict[Path, ParseError] = {}
        for fault in faults:
            # Of two that conflict, either may go. A header that includes a faulty one goes in
            # the next round.
            blamed = (
                next((path for path in tree.chain(file) if path in self.headers), None)
                for file in (fault.user_file, fault.conflicting_file)
            )
            header = next((path for path in blamed if path in self._optional), None)
            if header is None:
                raise explain(shown or [fault])
            reasons.setdefault(header, fault)
        self.left_out += (LeftOut(self._given[h], summary(fault)) for h, fault in reasons.items())
        self.headers = [path for path in self.headers if path not in reasons]
        self._nested.clear()


class IncludeTree:
    def __init__(self, unit: TranslationUnit) -> None:
        # For each time that a file was entered: itself, then those that led to it.
        self._chains: dict[Path, list[list[Path]]] = defaultdict(list)
        chain: list[Path] = []
        for inclusion in unit.get_includes():
            path = Path(inclusion.include.name).resolve()
            chain = [path, *chain[len(chain) - inclusion.depth + 1 :]]
            self._chains[path].append(chain)

    def chain(self, file: str | None) -> list[Path]:
        """The file, and the headers through which it was last included."""
        path = Path(file or MAIN_FILE).resolve()
        return self._chains.get(path, [[path]])[-1]

    def entered_twice(self) -> set[Path]:
        """The headers that the unit includes itself, and again through another."""

        def find() -> Iterator[Path]:
            for path, chains in self._chains.items():
                if [path] in chains and any(chain[-1] != path for chain in chains):
                    yield path

        twice = set(find())
        # Of two headers that include each other, one has to stay.
        return {path for path in twice if any(c[-1] not in twice for c in self._chains[path])}
