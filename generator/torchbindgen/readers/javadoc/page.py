"""A Java class page, whatever its layout."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import NamedTuple, TypeVar

from torchbindgen.errors import UserError
from torchbindgen.readers.javadoc.java import Declaration, JavaMember
from torchbindgen.readers.javadoc.signature import SignatureError, parse_member

_Parsed = TypeVar("_Parsed")
_ANNOTATION = re.compile(r"@(?:[\w.]+\.)?(?:By(?:Val|Ref)|Cast|Namespace|StdString)\b")
_POINTER_CAST = re.compile(r"\((?:[\w.]+\.)?Pointer\s+p\)")


@dataclass(frozen=True)
class Faults:
    """Keeps the fault of one page from stopping the others, unless the user named that page."""

    named: frozenset[str]
    found: list[UserError] = field(default_factory=list)

    @contextmanager
    def collected(self) -> Iterator[None]:
        try:
            yield
        except UserError as fault:
            if str(fault.file) in self.named:
                raise
            self.found.append(fault)


class SignatureText(NamedTuple):
    text: str
    line: int | None

    def parse(self, parser: Callable[[str], _Parsed], file: str) -> _Parsed:
        try:
            return parser(self.text)
        except SignatureError as error:
            excerpt = " ".join(self.text[:400].split())[:100]
            raise UserError(
                f"cannot read the Java signature {excerpt!r}: {error}", file, self.line
            ) from error


@dataclass(frozen=True, slots=True, eq=False)
class Page:
    """Members stay text until they are asked for: most pages only name a type."""

    file: str
    line: int | None
    declaration: Declaration
    details: tuple[SignatureText, ...]
    summaries: tuple[SignatureText, ...]

    @property
    def name(self) -> str:
        return self.declaration.name

    def members(self, faults: Faults) -> list[JavaMember]:
        """The public members: the detailed ones, then those in the summary alone."""
        found = list(self._parsed(self.details, faults))
        detailed = {member.erasure for member in found}
        for member in self._parsed(self.summaries, faults):
            if member.erasure not in detailed:
                found.append(replace(member, detailed=False))
        return [each for each in found if each.modifiers.isdisjoint({"protected", "private"})]

    def _parsed(self, signatures: Iterable[SignatureText], faults: Faults) -> Iterator[JavaMember]:
        for signature in signatures:
            with faults.collected():
                yield signature.parse(parse_member, self.file)


def is_javacpp(page: Page) -> bool:
    """Whether the page, taken alone, shows that JavaCPP made its class."""
    extends = page.declaration.extends
    return (
        page.declaration.has("Name", "Namespace", "Opaque", "NoOffset")
        or (extends is not None and extends.name in ("Pointer", "org.bytedeco.javacpp.Pointer"))
        or is_global_class(page)
        or has_pointer_constructor(page)
        or any(_ANNOTATION.search(each.text) for each in page.details)
    )


def is_global_class(page: Page) -> bool:
    """A preset's functions are in a class that extends one of its own name, in another package."""
    extends = page.declaration.extends
    return extends is not None and extends.simple_name == page.name


def has_pointer_constructor(page: Page) -> bool:
    """JavaCPP gives one to each class that stands for a C++ class."""
    return any(_POINTER_CAST.search(each.text) for each in page.details + page.summaries)
