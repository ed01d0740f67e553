"""A Java class page, whatever its layout."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple, TypeVar

from torchbindgen.errors import UserError
from torchbindgen.readers.javadoc.java import Declaration, JavaMember
from torchbindgen.readers.javadoc.signature import SignatureError, parse_member

_Parsed = TypeVar("_Parsed")
_ANNOTATION = re.compile(r"@(?:[\w.]+\.)?(?:By(?:Val|Ref)|Cast|Namespace|StdString)\b")
_POINTER_CAST = re.compile(r"\((?:[\w.]+\.)?Pointer\s+p\)")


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

    def members(self) -> list[JavaMember]:
        """The public members: the detailed ones, then those in the summary alone."""
        found = [signature.parse(parse_member, self.file) for signature in self.details]
        detailed = {member.erasure for member in found}
        for signature in self.summaries:
            member = signature.parse(parse_member, self.file)
            if member.erasure not in detailed:
                found.append(replace(member, detailed=False))
        return [each for each in found if each.modifiers.isdisjoint({"protected", "private"})]


def is_javacpp(page: Page) -> bool:
    """Whether the page, taken alone, shows that JavaCPP made its class."""
    extends = page.declaration.extends
    return (
        page.declaration.has("Name", "Namespace", "Opaque", "NoOffset")
        or (extends is not None and extends.name in ("Pointer", "org.bytedeco.javacpp.Pointer"))
        or has_pointer_constructor(page)
        or any(_ANNOTATION.search(each.text) for each in page.details)
    )


def has_pointer_constructor(page: Page) -> bool:
    """JavaCPP gives one to each class that stands for a C++ class."""
    return any(_POINTER_CAST.search(each.text) for each in page.details + page.summaries)
