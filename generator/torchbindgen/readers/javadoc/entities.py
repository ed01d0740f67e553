"""Joins the Java classes that JavaCPP makes of each C++ entity into one spec."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace

from torchbindgen.errors import UserError
from torchbindgen.model.cpp_type import ARRAY, POINTER, SIGNATURE, CppType
from torchbindgen.model.spec import Class, Enum, Enumerator, Function, Spec
from torchbindgen.readers.javadoc.identifiers import (
    is_fundamental,
    is_identifier,
    is_qualified_name,
)
from torchbindgen.readers.javadoc.java import JavaType
from torchbindgen.readers.javadoc.mapping import TypeMapper
from torchbindgen.readers.javadoc.members import JAVADOC, free_functions, with_members
from torchbindgen.readers.javadoc.page import Page, is_javacpp
from torchbindgen.readers.javadoc.page_index import PageIndex

_HOLDER = "ModuleHolder"
_SCAFFOLDING = {"torch::nn::Cloneable", f"torch::nn::{_HOLDER}"}
_VIEWS = {"c10::ArrayRef", "c10::OptionalArrayRef", "c10::basic_string_view"}
_BASE_PAGE = re.compile(r"(\w+Impl)(?:Base)+")

_InScope = Callable[[CppType], bool]


def documented_specs(index: PageIndex, in_scope: _InScope) -> list[Spec]:
    faults = index.faults
    for page, error in index.unreadable_names.items():
        with faults.collected():
            if _is_wanted(CppType(index.spellings[page].partition("<")[0].strip()), in_scope):
                cause = f"cannot read the C++ name of {page.name}: {error}"
                raise UserError(cause, page.file, page.line)
    holders = {page: held for page in index.types if (held := _held_module(page, index))}
    specs: dict[CppType, Spec] = {}
    for page, cpp in index.types.items():
        if page not in holders and cpp not in specs and _is_wanted(cpp, in_scope):
            with faults.collected():
                own = _type_spec(page, index)
                specs[own.cpp] = own
    # In name order the nearest base comes first: `ImplBase` before `ImplBaseBase`.
    for spec in list(specs.values()):
        if (concrete := _implied_class(spec)) and in_scope(concrete.cpp):
            specs.setdefault(concrete.cpp, concrete)
    for page, held in holders.items():
        if in_scope(held):
            module = specs.get(held) or Class(name=held.short_name, cpp=held, sources=JAVADOC)
            if isinstance(module, Class):
                with faults.collected():
                    specs[held] = _with_holder(module, page, index)
    for page in index.pages:
        if page not in index.spellings and _may_list_functions(page):
            with faults.collected():
                for function in _functions(page, index, in_scope):
                    specs.setdefault(function.cpp, function)
    return list(specs.values())


def _is_wanted(cpp: CppType, in_scope: _InScope) -> bool:
    is_converted = str(cpp).startswith("std::") or cpp.name in _VIEWS
    is_iterator = cpp.scope is not None and cpp.name in ("iterator", "const_iterator")
    return not (is_converted or is_iterator or cpp.name in _SCAFFOLDING) and in_scope(cpp)


def _type_spec(page: Page, index: PageIndex) -> Class | Enum:
    cpp, name = index.types[page], page.declaration.simple_name
    if is_identifier(name) and (
        is_fundamental(cpp.name) or cpp.name in (POINTER, ARRAY, SIGNATURE)
    ):
        # Several pages may stand for `void`, so each goes by its own name.
        reason = f"its page stands for {cpp}, which is not a class"
        own_name = CppType(name)
        return Class(name=name, cpp=own_name, page=page.name, sources=JAVADOC, unsupported=reason)
    if not is_identifier(name) or not is_qualified_name(cpp.name):
        raise UserError(f"{name} ({cpp}) is not the name of a C++ class", page.file, page.line)
    if page.declaration.kind == "enum":
        values = _enumerators(page, index)
        return Enum(name=name, cpp=cpp, page=page.name, values=values, sources=JAVADOC)
    spec = Class(
        name=name,
        cpp=cpp,
        page=page.name,
        bases=tuple(index.types[base] for base in index.ancestors(page) if base in index.types),
        base_only=bool(cpp.args and _BASE_PAGE.fullmatch(name)),
        sources=JAVADOC,
    )
    # These reasons stand only if the headers turn out to have no such class.
    if page.declaration.has("Opaque"):
        return replace(spec, unsupported="an opaque handle, and no header defines it as a class")
    if name.endswith("Pointer") and name != cpp.short_name and not cpp.args:
        spec = replace(spec, unsupported=f"its page points to a {cpp}, which is not a class")
    return with_members(spec, TypeMapper(index, page))


def _enumerators(page: Page, index: PageIndex) -> tuple[Enumerator, ...]:
    """The pages show no values, so positions stand in until the headers are read."""
    names = [
        each.value("Name") or each.name
        for each in page.members(index.faults)
        if each.parameters is None and each.type.simple_name == page.declaration.simple_name
    ]
    return tuple(
        Enumerator(name=name, value=position)
        for position, name in enumerate(filter(is_identifier, names))
    )


def _implied_class(base: Spec) -> Class | None:
    """The concrete class that a base takes as its template argument."""
    if not isinstance(base, Class) or not base.base_only:
        return None
    name = re.sub("(Base)+$", "", base.name)
    for argument in base.cpp.args:
        if argument.short_name == name:
            return Class(name=name, cpp=argument, bases=(base.cpp, *base.bases), sources=JAVADOC)
    return None


def _held_module(page: Page, index: PageIndex) -> CppType | None:
    """The module that the page is the holder of, if it is one."""
    extends = page.declaration.extends
    if base := index.find(extends, page):
        cpp = index.types.get(base)
        return cpp.args[0] if cpp and cpp.short_name == _HOLDER and cpp.args else None
    if extends is None or not extends.name.endswith(f"Impl{_HOLDER}"):
        return None
    module = index.find(JavaType(extends.name.removesuffix(_HOLDER)), page)
    holder = index.types[page]
    # TORCH_MODULE(Name) holds NameImpl.
    return (module and index.types.get(module)) or CppType(f"{holder.name}Impl")


def _with_holder(module: Class, page: Page, index: PageIndex) -> Class:
    holder = _type_spec(page, index)
    methods = holder.methods if isinstance(holder, Class) else ()
    statics = (replace(method, on_holder=True) for method in methods if method.static)
    return replace(module, holder=holder.cpp, methods=(*module.methods, *statics))


def _functions(page: Page, index: PageIndex, in_scope: _InScope) -> Iterator[Function]:
    for name, overloads in free_functions(TypeMapper(index, page)).items():
        cpp = CppType(name)
        if _is_wanted(cpp, in_scope):
            yield Function(
                name=cpp.short_name, cpp=cpp, page=page.name, overloads=overloads, sources=JAVADOC
            )


def _may_list_functions(page: Page) -> bool:
    declaration = page.declaration
    if declaration.kind != "class" or "abstract" in declaration.modifiers:
        return False
    is_callback = declaration.extends and declaration.extends.simple_name == "FunctionPointer"
    return not is_callback and is_javacpp(page)
