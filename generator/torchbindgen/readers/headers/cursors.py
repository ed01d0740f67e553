"""Questions about cursors, among them those that libclang's Python binding leaves out."""

from collections.abc import Iterator
from ctypes import c_int, c_uint, c_void_p
from functools import cache
from typing import Any

from clang import cindex
from clang.cindex import (
    AccessSpecifier,
    Cursor,
    CursorKind,
    ExceptionSpecificationKind,
    Type,
    TypeKind,
)

from torchbindgen.model.spec import Access

RECORDS = frozenset({CursorKind.CLASS_DECL, CursorKind.STRUCT_DECL, CursorKind.UNION_DECL})
TAGS = RECORDS | {CursorKind.ENUM_DECL}
ALIASES = frozenset({CursorKind.TYPEDEF_DECL, CursorKind.TYPE_ALIAS_DECL})
METHODS = frozenset(
    {CursorKind.CXX_METHOD, CursorKind.CONVERSION_FUNCTION, CursorKind.FUNCTION_TEMPLATE}
)

# Values of CXPrintingPolicyProperty.
SUPPRESS_INITIALIZERS = 6
TERSE_OUTPUT = 17
POLISH_FOR_DECLARATION = 18
CONSTANTS_AS_WRITTEN = 23


@cache
def _library() -> Any:
    library = cindex.conf.lib
    text = cindex._CXString
    for prototype in (
        ("clang_getCursorPrintingPolicy", [Cursor], c_void_p),
        ("clang_PrintingPolicy_setProperty", [c_void_p, c_int, c_uint], None),
        ("clang_PrintingPolicy_dispose", [c_void_p], None),
        ("clang_getCursorPrettyPrinted", [Cursor, c_void_p], text, text.from_result),
        ("clang_Cursor_isFunctionInlined", [Cursor], c_uint),
        ("clang_Cursor_isInlineNamespace", [Cursor], c_uint),
        ("clang_Cursor_isVariadic", [Cursor], c_uint),
        ("clang_getExceptionSpecificationType", [Type], c_int),
    ):
        cindex.register_function(library, prototype, False)
    return library


def kind(cursor: Cursor) -> CursorKind:
    try:
        return cursor.kind
    except ValueError:  # the binding lacks names for some of the library's kinds
        return CursorKind.UNEXPOSED_EXPR if cursor._kind_id < 200 else CursorKind.UNEXPOSED_ATTR


def children(cursor: Cursor, *kinds: CursorKind) -> list[Cursor]:
    return [child for child in cursor.get_children() if kind(child) in kinds]


def access(cursor: Cursor) -> Access:
    specifier = cursor.access_specifier
    if specifier == AccessSpecifier.PRIVATE:
        return "private"
    return "protected" if specifier == AccessSpecifier.PROTECTED else "public"


def enclosing(cursor: Cursor) -> Iterator[Cursor]:
    """The cursor and the scopes around it, innermost first."""
    while cursor is not None and kind(cursor) != CursorKind.TRANSLATION_UNIT:
        yield cursor
        cursor = cursor.semantic_parent


def template_of(cursor: Cursor) -> Cursor | None:
    """The template, or the member of a template, that this was made from."""
    return _library().clang_getSpecializedCursorTemplate(cursor)


def is_instantiation(cursor: Cursor) -> bool:
    """Whether this class was made from a template. Such a cursor shows no members."""
    if kind(cursor) not in RECORDS or template_of(cursor) is None:
        return False
    return cursor.type.get_num_template_arguments() >= 0 and not any(
        kind(child).is_declaration() or kind(child) == CursorKind.CXX_BASE_SPECIFIER
        for child in cursor.get_children()
    )


def as_written(cursor: Cursor) -> Cursor:
    """The declaration that stands in a file: for what a template made, the template's."""
    if kind(cursor) in RECORDS:
        if cursor.type.get_num_template_arguments() >= 0 and not is_instantiation(cursor):
            return cursor
        while (template := template_of(cursor)) is not None:
            cursor = template.get_definition() or template
            if kind(cursor) not in RECORDS:
                break
        return cursor
    if kind(cursor) == CursorKind.FUNCTION_TEMPLATE:
        return cursor
    return template_of(cursor) or cursor


def overloads(cursor: Cursor) -> list[Cursor]:
    """What a using-declaration, or a name that is not resolved yet, may stand for."""
    library, names = _library(), cursor.referenced
    if names is None:
        return []
    count = library.clang_getNumOverloadedDecls(names)
    return [library.clang_getOverloadedDecl(names, index) for index in range(count)]


def argument_types(signature: Type) -> list[Type]:
    """The binding's own method defines a class on every call, which is slow."""
    library = _library()
    count = library.clang_getNumArgTypes(signature)
    return [library.clang_getArgType(signature, index) for index in range(count)]


def enumerator_value(constant: Cursor) -> int:
    """The binding's own property takes `bool` and aliases such as `uint8_t` for signed."""
    underlying = constant.semantic_parent.enum_type.get_canonical().kind
    if TypeKind.BOOL.value <= underlying.value <= TypeKind.UINT128.value:
        return int(_library().clang_getEnumConstantDeclUnsignedValue(constant))
    return int(_library().clang_getEnumConstantDeclValue(constant))


def is_constructor(cursor: Cursor) -> bool:
    if kind(cursor) == CursorKind.FUNCTION_TEMPLATE:
        return bool(_library().clang_getTemplateCursorKind(cursor) == CursorKind.CONSTRUCTOR.value)
    return bool(kind(cursor) == CursorKind.CONSTRUCTOR)


def is_inline_function(cursor: Cursor) -> bool:
    return bool(_library().clang_Cursor_isFunctionInlined(cursor))


def is_consteval(cursor: Cursor) -> bool:
    if cursor.location.is_in_system_header:  # printing is slow, and libtorch has none
        return False
    return "consteval" in printed(cursor, TERSE_OUTPUT).partition("(")[0].split()


def is_final(cursor: Cursor) -> bool:
    return bool(children(cursor, CursorKind.CXX_FINAL_ATTR))


def is_noexcept(routine: Cursor) -> bool:
    """A canonical type has `noexcept(...)` and `throw()` reduced to `noexcept`, or to none."""
    specification = _library().clang_getExceptionSpecificationType(routine.type.get_canonical())
    return bool(specification == ExceptionSpecificationKind.BASIC_NOEXCEPT.value)


def is_variadic(cursor: Cursor) -> bool:
    return bool(_library().clang_Cursor_isVariadic(cursor))


def is_transparent(cursor: Cursor) -> bool:
    """Whether qualified names leave this scope out."""
    if kind(cursor) == CursorKind.NAMESPACE:
        return not cursor.spelling or bool(_library().clang_Cursor_isInlineNamespace(cursor))
    if kind(cursor) == CursorKind.ENUM_DECL:
        return bool(cursor.is_anonymous())
    return kind(cursor) in (CursorKind.LINKAGE_SPEC, CursorKind.UNEXPOSED_DECL)


def printed(cursor: Cursor, *properties: int) -> str:
    """The declaration as clang prints it: macros expanded, no comments and no attributes."""
    library = _library()
    policy = library.clang_getCursorPrintingPolicy(cursor)
    try:
        for name in (POLISH_FOR_DECLARATION, *properties):
            library.clang_PrintingPolicy_setProperty(policy, name, 1)
        return str(library.clang_getCursorPrettyPrinted(cursor, policy))
    finally:
        library.clang_PrintingPolicy_dispose(policy)
