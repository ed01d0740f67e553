"""Lifts the signatures out of a class page in the HTML layout of JDK 8, 11, 17 or 25."""

import re
from collections.abc import Iterator
from typing import TypeAlias

from lxml import etree

from torchbindgen.errors import UserError
from torchbindgen.readers.javadoc.files import PageFile
from torchbindgen.readers.javadoc.page import Page, SignatureText
from torchbindgen.readers.javadoc.signature import parse_declaration

_Element: TypeAlias = etree._Element

_LAST_COUNTED_LINE = 65535  # libxml2 gives this number to every later line too
_END_OF_PAGE = re.compile(r"</html\s*>", re.IGNORECASE)
_NAME_CELLS = {"colOne", "colLast", "colSecond", "colConstructorName"}
_NAME_CELLS |= {"col-second", "col-constructor-name"}
_TYPE_CELLS = {"colFirst", "col-first"}


def read_html(file: PageFile) -> list[Page]:
    """The page in the document, or nothing if it is no class page."""
    root = _parse(file)
    if root is None:
        return []
    heads, details, names = _since_jdk17(root) if "type-signature" in file.text else ([],) * 3
    if not heads:
        heads, details, names = _until_jdk11(root)
    if not heads:
        return []
    if not _END_OF_PAGE.search(file.text):
        raise UserError("the page is cut short (it has no </html>); save it again", file.name)
    head = _signature(heads[0])
    # The summary repeats the details without their annotations, unless some were lost.
    summaries = _summaries(names) if len(names) > sum(map(_is_routine, details)) else ()
    page = Page(
        file=file.name,
        line=head.line,
        declaration=head.parse(parse_declaration, file.name),
        details=tuple(details),
        summaries=tuple(summaries),
    )
    return [page]


def _parse(file: PageFile) -> _Element | None:
    parser = etree.HTMLParser(encoding="utf-8", huge_tree=True, remove_comments=True)
    root = etree.fromstring(file.text.encode() or b" ", parser)
    for error in parser.error_log:
        if "depth" in error.message:
            raise UserError("the HTML nests deeper than the limit", file.name, error.line)
    return root


def _until_jdk11(root: _Element) -> tuple[list[_Element], list[SignatureText], list[_Element]]:
    heads, details = [], []
    for block in root.iter("pre"):
        parent, before = block.getparent(), block.getprevious()
        # A <pre> in a comment lies in a <div class="block">.
        if parent is None or before is None or parent.get("class") != "blockList":
            continue
        if before.tag == "h4":
            details.append(_signature(block))
        elif before.tag in ("hr", "br", "div") and not details:
            heads.append(block)
    names = [
        cell
        for table in root.iter("table")
        if table.get("class") == "memberSummary"
        for cell in table.iter("td", "th")
        if cell.get("class") in _NAME_CELLS and _names_routine(cell)
    ]
    return heads, details, names


def _since_jdk17(root: _Element) -> tuple[list[_Element], list[SignatureText], list[_Element]]:
    heads, details, names = [], [], []
    for block in root.iter("div"):
        role = _role(block)
        if role == "type-signature":
            heads.append(block)
        elif role == "member-signature":
            details.append(_signature(block))
        elif role in _NAME_CELLS and _names_routine(block):
            names.append(block)
    return heads, details, names


def _role(element: _Element) -> str:
    return (element.get("class") or "").partition(" ")[0]


def _names_routine(cell: _Element) -> bool:
    if not len(cell) or cell[0].tag != "code":
        return False
    return "(" in _text(cell[0])


def _is_routine(signature: SignatureText) -> bool:
    return signature.text.rstrip().endswith(")")


def _summaries(name_cells: list[_Element]) -> Iterator[SignatureText]:
    for cell in name_cells:
        before = cell.getprevious()
        returns = _text(before) if before is not None and _role(before) in _TYPE_CELLS else ""
        name = _signature(cell[0])
        yield name._replace(text=f"{returns} {name.text}")


def _signature(element: _Element) -> SignatureText:
    line: int = element.sourceline  # type: ignore[assignment]
    return SignatureText(_text(element), line if line < _LAST_COUNTED_LINE else None)


def _text(element: _Element) -> str:
    return etree.tostring(element, method="text", encoding="unicode", with_tail=False)
