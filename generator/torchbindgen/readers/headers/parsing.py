"""Parses the user's headers as one unit, and generated code after them."""

from collections.abc import Sequence
from pathlib import Path

from clang.cindex import TranslationUnit

from torchbindgen.readers.headers.cache import Inputs
from torchbindgen.readers.headers.diagnostics import MAIN_FILE, Error, errors, explain
from torchbindgen.readers.headers.request import HeaderRequest
from torchbindgen.readers.headers.units import INCOMPLETE, Clang, include_lines

_ALREADY_VALIDATED = ("-Xclang", "-fno-validate-pch")  # by the parse of the headers


class Parser:
    """Parses sources that start with <torch/torch.h> and the user's headers."""

    def __init__(self, request: HeaderRequest, cache: Path) -> None:
        self._request = request
        self._clang = Clang(request.flags, request.frontend, cache)
        self.inputs: Inputs = {}
        self.includes: tuple[Path, ...] = ()

    def parse_headers(self) -> TranslationUnit:
        """The headers, bodies and all. Settles `includes` on the way."""
        self.includes = tuple({path.resolve(): path for path in self._request.headers}.values())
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
        text = "\n".join([include_lines(self.includes), *lines])
        return self._clang.parse(text, INCOMPLETE, (*_ALREADY_VALIDATED, *flags))

    def blamed_line(self, error: Error) -> int | None:
        """Which of a probe's lines caused the error, directly or by instantiating a template."""
        for place in error.places:
            if place.file == MAIN_FILE:
                return place.line - len(self.includes) - 2
        return None

    def _parse_headers(self) -> TranslationUnit:
        unit = self._clang.parse(include_lines(self.includes), with_torch=True)
        self.inputs = self._clang.inputs(unit) | self.inputs
        return unit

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
