"""Which C++ type each documented Java class stands for."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import PurePath

from torchbindgen.errors import UserError
from torchbindgen.model.cpp_type import MAX_NESTING, CppType, TypeSyntaxError, parse_type
from torchbindgen.model.spelling import respell
from torchbindgen.readers.javadoc.java import JavaType
from torchbindgen.readers.javadoc.page import (
    Faults,
    Page,
    has_pointer_constructor,
    is_global_class,
    is_javacpp,
)

_NOT_DOCUMENTED_HERE = ("java.", "org.bytedeco.javacpp.")


class PageIndex:
    def __init__(self, pages: Sequence[Page], faults: Faults) -> None:
        self.faults = faults
        latest = {_identity(page): page for page in pages}
        self.pages = [latest[key] for key in sorted(latest)]
        self._by_name: dict[str, list[Page]] = defaultdict(list)
        for page in self.pages:
            self._by_name[page.name].append(page)
        # The C++ names, as written, of the pages that stand for a C++ class or enum.
        self.spellings: dict[Page, str] = {}
        for page in self.pages:
            with faults.collected():
                if self._stands_for_cpp(page):
                    self.spellings[page] = self._spelling(page)
        self.types: dict[Page, CppType] = {}
        self.unreadable_names: dict[Page, TypeSyntaxError] = {}
        for page, spelling in self.spellings.items():
            try:
                self.types[page] = respell(parse_type(spelling))
            except TypeSyntaxError as error:
                self.unreadable_names[page] = error
        self._documented = set(map(str, self.types.values()))

    def find(self, java: JavaType | None, seen_from: Page) -> Page | None:
        """The page of a type, whose name may start with its package."""
        if java is None or java.name.startswith(_NOT_DOCUMENTED_HERE):
            return None
        name = java.name
        while name and name not in self._by_name:
            name = name.partition(".")[2]
        found = self._by_name.get(name, [])
        if len(found) > 1:
            folder = PurePath(seen_from.file).parent
            found = [page for page in found if PurePath(page.file).parent == folder]
        return found[0] if len(found) == 1 else None

    def ancestors(self, page: Page) -> Iterator[Page]:
        """The page's superclasses, nearest first, up to the first whose page is missing."""
        current = page
        for _ in range(MAX_NESTING):
            extends = current.declaration.extends
            if extends is None or is_global_class(current):
                return
            # Javadoc prints java.lang.Object just as it prints a C++ class of that name.
            if extends.name == "Object" and not has_pointer_constructor(current):
                return
            if not (base := self.find(extends, current)):
                return
            yield base
            current = base
        raise UserError(
            f"{page.name} inherits from itself, or through more than {MAX_NESTING} classes",
            page.file,
            page.line,
        )

    def is_member_alias(self, cpp: CppType) -> bool:
        """A type inside a documented class would have a page, were it not an alias."""
        return cpp.namespace in self._documented and str(cpp.decayed) not in self._documented

    def commonest_namespaces(self) -> list[str]:
        counts = Counter(cpp.namespace or "the global namespace" for cpp in self.types.values())
        return [name for name, _ in counts.most_common(6) if not name.startswith("std")]

    def _stands_for_cpp(self, page: Page) -> bool:
        declaration = page.declaration
        if declaration.kind == "enum":
            return declaration.has("Name", "Namespace") or any(
                "intern" in each.text for each in page.details + page.summaries
            )
        # JavaCPP declares no abstract class; those are helpers written in Java.
        if declaration.kind != "class" or "abstract" in declaration.modifiers:
            return False
        chain = [page, *self.ancestors(page)]
        root = chain[-1].declaration.extends
        if root is None or root.simple_name in ("Object", "FunctionPointer", chain[-1].name):
            return False
        return any(map(is_javacpp, chain))

    def _spelling(self, page: Page) -> str:
        parts: list[str] = []
        current: Page | None = page
        while current:
            if current is page or self._stands_for_cpp(current):
                parts.append(current.declaration.value("Name") or current.declaration.simple_name)
            if current.declaration.has("Namespace"):
                parts.append(current.declaration.value("Namespace"))
                break
            outer = self._by_name.get(current.name.rpartition(".")[0])
            current = self.find(JavaType(outer[0].name), current) if outer else None
        return "::".join(filter(None, reversed(parts)))


def _identity(page: Page) -> tuple[str, str, str, bool]:
    """A Java name can recur in another package: for another C++ class, or for the preset."""
    declaration = page.declaration
    # Releases spell the namespaces and template arguments of a @Name differently.
    cpp_name = declaration.value("Name").partition("<")[0].rpartition("::")[2]
    return page.name, declaration.value("Namespace"), cpp_name, is_global_class(page)
