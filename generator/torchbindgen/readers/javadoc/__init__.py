"""Reads the Javadoc of a JavaCPP preset into specs.

`files` finds the pages, `html_page` and `text_page` lift Java signatures out of them, and
`signature` parses those. `page_index`, `mapping`, `overloads`, `members` and `entities` then undo
JavaCPP's mapping of classes, types, default arguments, members and modules.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from torchbindgen.errors import UserError
from torchbindgen.model.cpp_type import CppType
from torchbindgen.model.spec import Spec
from torchbindgen.readers.javadoc.entities import documented_specs
from torchbindgen.readers.javadoc.files import PageFile, find_files
from torchbindgen.readers.javadoc.html_page import read_html
from torchbindgen.readers.javadoc.page import Faults, Page, is_javacpp
from torchbindgen.readers.javadoc.page_index import PageIndex
from torchbindgen.readers.javadoc.text_page import read_text

__all__ = ["Documentation", "read_pages"]

_NO_CLASS = (
    "no Java class declaration found: expected a Javadoc class page, as HTML or as UTF-8 text"
)


@dataclass(frozen=True)
class Documentation:
    specs: tuple[Spec, ...]  # sorted by C++ name
    left_out: tuple[UserError, ...]  # one for each page or signature that could not be read


def read_pages(inputs: Sequence[Path], in_scope: Callable[[CppType], bool]) -> Documentation:
    """The documented classes, enums and functions in scope. Of two inputs, the later one wins.

    A faulty page in a folder or an archive is left out. Its fault is raised only if the page is
    itself an input, or if nothing else is left.
    """
    faults = Faults(named=frozenset(map(str, inputs)))
    index = PageIndex([page for path in inputs for page in _pages_of(path, faults)], faults)
    specs = documented_specs(index, in_scope)
    if inputs and not specs:
        raise next(iter(faults.found), None) or UserError(
            "the pages document nothing in scope; choose the scope with --namespace "
            f"(they have: {', '.join(index.commonest_namespaces()) or 'no C++ class'})",
            ", ".join(map(str, inputs)),
        )
    specs.sort(key=lambda spec: (str(spec.cpp), spec.name))
    return Documentation(tuple(specs), tuple(faults.found))


def _pages_of(path: Path, faults: Faults) -> list[Page]:
    pages: list[Page] = []
    earlier = len(faults.found)
    for file in find_files(path, faults):
        with faults.collected():
            pages += _pages_in(file)
    if not pages:
        raise next(iter(faults.found[earlier:]), None) or UserError(
            "holds no Javadoc class pages (.html or .txt)", path
        )
    if not any(map(is_javacpp, pages)):
        raise UserError(
            "this Javadoc is not JavaCPP's: no class extends Pointer or has its annotations", path
        )
    # The last page of a class wins, and text loses details that the HTML beside it has.
    return sorted(pages, key=lambda page: len(page.details))


def _pages_in(file: PageFile) -> list[Page]:
    pages = read_html(file) if file.is_html else read_text(file)
    if not pages and file.must_be_page:
        raise UserError(_NO_CLASS, file.name)
    return pages
