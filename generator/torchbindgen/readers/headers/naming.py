"""Turns libclang's types and declarations into the names that specs use."""

import re
from collections.abc import Iterator, Mapping
from functools import lru_cache

from clang.cindex import Cursor, Type, TypeKind

from torchbindgen.model.cpp_type import UNKNOWN, CppType, TypeSyntaxError, parse_type
from torchbindgen.model.spelling import respell
from torchbindgen.readers.headers.cursors import (
    TAGS,
    argument_types,
    enclosing,
    is_transparent,
    kind,
)

MODULE = CppType("torch::nn::Module")
CLONEABLE = "torch::nn::Cloneable"
MODULE_HOLDER = "torch::nn::ModuleHolder"

_INDIRECT = (TypeKind.POINTER, TypeKind.LVALUEREFERENCE, TypeKind.RVALUEREFERENCE)
_UNDEDUCED = ("auto", "decltype")


def spell(clang_type: Type) -> CppType:
    return _parse(clang_type.get_canonical().spelling)


@lru_cache(maxsize=8192)
def _parse(spelling: str) -> CppType:
    try:
        parsed = parse_type(spelling.replace("(anonymous namespace)::", ""))
    except TypeSyntaxError:
        return UNKNOWN
    if any(node.name in _UNDEDUCED or node.name.startswith("unnamed") for node in parsed.walk()):
        return UNKNOWN
    return respell(parsed)


def type_kind(clang_type: Type) -> TypeKind:
    try:
        return clang_type.kind
    except ValueError:  # the binding lacks names for some of the library's kinds
        return TypeKind.UNEXPOSED


def declaration_of(clang_type: Type) -> Cursor | None:
    """The class or enum that the type is, through any aliases."""
    canonical = clang_type.get_canonical()
    if type_kind(canonical) in (TypeKind.RECORD, TypeKind.ENUM):
        return canonical.get_declaration()
    return None


def declarations_in(clang_type: Type) -> Iterator[Cursor]:
    """Every class and enum that occurs in the type."""
    canonical = clang_type.get_canonical()
    form = type_kind(canonical)
    parts = []
    if form in _INDIRECT:
        parts = [canonical.get_pointee()]
    elif form == TypeKind.CONSTANTARRAY:
        parts = [canonical.element_type]
    elif form == TypeKind.FUNCTIONPROTO:
        parts = [canonical.get_result(), *argument_types(canonical)]
    elif form in (TypeKind.RECORD, TypeKind.ENUM):
        yield canonical.get_declaration()
        count = canonical.get_num_template_arguments()
        parts = [canonical.get_template_argument_type(index) for index in range(count)]
    for part in parts:
        yield from declarations_in(part)


def qualified_name(cursor: Cursor, instances: Mapping[str, str] | None = None) -> str:
    """The name at global scope. `instances` says, by USR, what each class template stands for."""
    parts = []
    for scope in enclosing(cursor):
        if instances and scope.get_usr() in instances:
            parts.append(instances[scope.get_usr()])
            break
        if is_transparent(scope):
            continue
        if kind(scope) in TAGS and scope is not cursor:
            parts.append(str(spell(scope.type)))
            break
        parts.append(scope.spelling)
    return "::".join(reversed(parts))


def identifier_for(cpp: CppType) -> str:
    """A name for an instantiation that has none: `Pool<2, ns::Net>` gives `Pool_2_Net`."""
    text = re.sub(r"(?<![\w:])(?:\w+::)+", "", str(cpp))
    for mark, word in (("-", " minus"), ("*", " ptr "), ("&", " ref ")):
        text = text.replace(mark, word)
    return "_".join(re.findall(r"\w+", text))
