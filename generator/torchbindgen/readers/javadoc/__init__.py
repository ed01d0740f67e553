"""Reads the Javadoc of a JavaCPP preset into specs.

`files` finds the pages, `html_page` and `text_page` lift Java signatures out of them, and
`signature` parses those. `page_index`, `mapping`, `overloads`, `members` and `entities` then undo
JavaCPP's mapping of classes, types, default arguments, members and modules.
"""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from torchbindgen.errors import UserError
from torchbindgen.model.cpp_type import CppType
from torchbindgen.model.spec import Spec
from torchbindgen.readers.javadoc.entities import documented_specs
from torchbindgen.readers.javadoc.files import find_files
from torchbindgen.readers.javadoc.html_page import read_html
from torchbindgen.readers.javadoc.page import Page, is_javacpp
from torchbindgen.readers.javadoc.page_index import PageIndex
from torchbindgen.readers.javadoc.text_page import read_text

__all__ = ["read_javadoc"]

_NO_CLASS = (
    "no Java class declaration found: expected a Javadoc class page, as HTML or as UTF-8 text"
)


def read_javadoc(inputs: Sequence[Path], in_scope: Callable[[CppType], bool]) -> list[Spec]:
    """The documented classes, enums and functions in scope, sorted by C++ name.

    Where two inputs document one class, the later one wins.
    """
    if not inputs:
        return []
    index = PageIndex([page for path in inputs for page in _pages_of(path)])
    specs = documented_specs(index, in_scope)
    if not specs:
        raise UserError(
            "the pages document nothing in scope; choose the scope with --namespace "
            f"(they have: {', '.join(index.commonest_namespaces()) or 'no C++ class'})",
            ", ".join(map(str, inputs)),
        )
    return sorted(specs, key=lambda spec: (str(spec.cpp), spec.name))


def _pages_of(path: Path) -> list[Page]:
    pages = list(_read_files(path))
    if not pages:
        raise UserError("holds no Javadoc class pages (.html or .txt)", path)
    if not any(map(is_javacpp, pages)):
        raise UserError(
            "this Javadoc is not JavaCPP's: no class extends Pointer or has its annotations", path
        )
    # The last page of a class wins, and text loses details that the HTML beside it has.
    return sorted(pages, key=lambda page: len(page.details))


def _read_files(path: Path) -> Iterator[Page]:
    for file in find_files(path):
        pages = read_html(file) if file.is_html else read_text(file)
        if not pages and file.must_be_page:
            raise UserError(_NO_CLASS, file.name)
        yield from pages
