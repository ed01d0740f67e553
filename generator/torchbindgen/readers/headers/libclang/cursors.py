"""Questions about cursors, among them those that libclang's Python binding leaves out."""

import re
from collections.abc import Iterator
from ctypes import (
    byref,
    c_size_t,
    c_void_p,
    string_at,
)
from functools import cache
from typing import Any

from clang import cindex
from clang.cindex import (
    AccessSpecifier,
    Cursor,
    CursorKind,
    ExceptionSpecificationKind,
    File,
    LinkageKind,
    PrintingPolicy,
    PrintingPolicyProperty,
    TranslationUnit,
    Type,
    TypeKind,
)

from torchbindgen.model.spec import Access
from torchbindgen.readers.headers.libclang.c_api import Visitor, c_api

RECORDS = frozenset({CursorKind.CLASS_DECL, CursorKind.STRUCT_DECL, CursorKind.UNION_DECL})
TAGS = RECORDS | {CursorKind.ENUM_DECL}
NAMESPACES = (CursorKind.NAMESPACE, CursorKind.LINKAGE_SPEC, CursorKind.UNEXPOSED_DECL)
ALIASES = frozenset({CursorKind.TYPEDEF_DECL, CursorKind.TYPE_ALIAS_DECL})
METHODS = frozenset(
    {CursorKind.CXX_METHOD, CursorKind.CONVERSION_FUNCTION, CursorKind.FUNCTION_TEMPLATE}
)
TEMPLATE_PARAMETERS = (
    CursorKind.TEMPLATE_TYPE_PARAMETER,
    CursorKind.TEMPLATE_NON_TYPE_PARAMETER,
    CursorKind.TEMPLATE_TEMPLATE_PARAMETER,
)

SUPPRESS_INITIALIZERS = PrintingPolicyProperty.SuppressInitializers
TERSE_OUTPUT = PrintingPolicyProperty.TerseOutput
CONSTANTS_AS_WRITTEN = PrintingPolicyProperty.ConstantsAsWritten

_INTEGER, _FLOAT = 1, 2  # of CXEvalResultKind
_CONTINUE, _RECURSE = 1, 2  # of CXChildVisitResult


def _owned(result: Any, source: Cursor | Type) -> Any:
    """A cursor or type must keep its translation unit alive."""
    result._tu = source._tu
    return result


def contents(unit: TranslationUnit, file: File) -> bytes:
    """The file as it was parsed, which may not be what the disk holds by now."""
    size = c_size_t()
    start = c_api().clang_getFileContents(unit, file, byref(size))
    return string_at(start, size.value) if start else b""


def kind(cursor: Cursor) -> CursorKind:
    return _kind(cursor._kind_id)


@cache
def _kind(number: int) -> CursorKind:
    try:
        return CursorKind.from_id(number)
    except ValueError:  # the binding lacks names for some of the library's kinds
        return CursorKind.UNEXPOSED_EXPR if number < 200 else CursorKind.UNEXPOSED_ATTR


def children(cursor: Cursor, *kinds: CursorKind) -> list[Cursor]:
    """The children of these kinds, or all. Several times faster than `get_children`."""
    wanted = {each.value for each in kinds}
    found = []

    def visit(child: Cursor, _parent: Cursor, _: None) -> int:
        if not wanted or child._kind_id in wanted:
            found.append(_owned(child, cursor))
        return _CONTINUE

    c_api().clang_visitChildren(cursor, Visitor(visit), None)
    return found


def numbered(unit: Cursor, prefix: str) -> Iterator[tuple[int, Cursor]]:
    """The namespaces of a probe, each with the number that follows the prefix in its name."""
    for scope in children(unit, CursorKind.NAMESPACE):
        if scope.spelling.startswith(prefix):
            yield int(scope.spelling.removeprefix(prefix)), scope


def is_in_system_header(cursor: Cursor) -> bool:
    library = c_api()
    return bool(library.clang_Location_isInSystemHeader(library.clang_getCursorLocation(cursor)))


def non_system_children(cursor: Cursor) -> list[Cursor]:
    return [child for child in children(cursor) if not is_in_system_header(child)]


def file_name(cursor: Cursor) -> str:
    """Empty where it has no file. Unlike `location`, this need not count the file's lines."""
    library, file = c_api(), c_void_p()
    location = library.clang_getCursorLocation(cursor)
    library.clang_getExpansionLocation(location, byref(file), None, None, None)
    return str(cindex._CXString.from_result(library.clang_getFileName(file))) if file else ""


def descendants(cursor: Cursor, *kinds: CursorKind) -> list[tuple[Cursor, Cursor]]:
    """The descendants of these kinds, with their parents. Much faster than `walk_preorder`."""
    wanted = {each.value for each in kinds}
    found = []

    def visit(child: Cursor, parent: Cursor, _: None) -> int:
        if child._kind_id in wanted:
            found.append((_owned(child, cursor), _owned(parent, cursor)))
        return _RECURSE

    c_api().clang_visitChildren(cursor, Visitor(visit), None)
    return found


def parameters(routine: Cursor) -> list[Cursor]:
    if kind(routine) == CursorKind.FUNCTION_TEMPLATE or routine.semantic_parent is None:
        # The parameters of a function type in the result are children too.
        found = children(routine, CursorKind.PARM_DECL)
        return [each for each in found if each.semantic_parent.spelling == routine.spelling]
    return list(routine.get_arguments())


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
    return cursor.specialized_template


def is_instantiation(cursor: Cursor) -> bool:
    """Whether this class was made from a template. Such a cursor shows no members."""
    if kind(cursor) not in RECORDS or template_of(cursor) is None:
        return False
    return cursor.type.get_num_template_arguments() >= 0 and not any(
        kind(child).is_declaration() or kind(child) == CursorKind.CXX_BASE_SPECIFIER
        for child in cursor.get_children()
    )


def is_incomplete(cursor: Cursor) -> bool:
    """Whether this is a class that the unit declares and never defines."""
    return kind(cursor) in RECORDS and cursor.get_definition() is None and not template_of(cursor)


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
    library, names = c_api(), cursor.referenced
    if names is None:
        return []
    count = library.clang_getNumOverloadedDecls(names)
    return [_owned(library.clang_getOverloadedDecl(names, index), cursor) for index in range(count)]


def argument_types(signature: Type) -> list[Type]:
    """The binding's own method defines a class on every call, which is slow."""
    library = c_api()
    count = library.clang_getNumArgTypes(signature)
    return [_owned(library.clang_getArgType(signature, index), signature) for index in range(count)]


def enumerator_value(constant: Cursor) -> int:
    """The binding's own property takes `bool` and aliases such as `uint8_t` for signed."""
    underlying = constant.semantic_parent.enum_type.get_canonical().kind
    if TypeKind.BOOL.value <= underlying.value <= TypeKind.UINT128.value:
        return int(c_api().clang_getEnumConstantDeclUnsignedValue(constant))
    return int(c_api().clang_getEnumConstantDeclValue(constant))


def evaluated(declaration: Cursor) -> int | float | None:
    """The value of its initialiser or default, if that is a constant number."""
    library = c_api()
    result = library.clang_Cursor_Evaluate(declaration)
    if not result:
        return None
    try:
        form = library.clang_EvalResult_getKind(result)
        if form == _INTEGER and library.clang_EvalResult_isUnsignedInt(result):
            return int(library.clang_EvalResult_getAsUnsigned(result))
        if form == _INTEGER:
            return int(library.clang_EvalResult_getAsLongLong(result))
        return float(library.clang_EvalResult_getAsDouble(result)) if form == _FLOAT else None
    finally:
        library.clang_EvalResult_dispose(result)


def is_constructor(cursor: Cursor) -> bool:
    if kind(cursor) == CursorKind.FUNCTION_TEMPLATE:
        return bool(c_api().clang_getTemplateCursorKind(cursor) == CursorKind.CONSTRUCTOR.value)
    return bool(kind(cursor) == CursorKind.CONSTRUCTOR)


def is_operator(routine: Cursor) -> bool:
    """Whether its name is `operator` and a symbol, as against `operator new` or a literal's."""
    return bool(re.fullmatch(r"operator[-+*/%^&|~!=<>,]+", routine.spelling))


def is_variable_template(cursor: Cursor) -> bool:
    """libclang has no kind for one."""
    is_named = kind(cursor) == CursorKind.UNEXPOSED_DECL and cursor.spelling.isidentifier()
    return is_named and printed(cursor, TERSE_OUTPUT).startswith("template")


def has_external_linkage(variable: Cursor) -> bool:
    return bool(variable.linkage == LinkageKind.EXTERNAL)


def is_inline_function(cursor: Cursor) -> bool:
    return bool(cursor.is_function_inlined())


def is_consteval(cursor: Cursor) -> bool:
    if cursor.location.is_in_system_header:  # printing is slow, and libtorch has none
        return False
    return "consteval" in printed(cursor, TERSE_OUTPUT).partition("(")[0].split()


def is_final(cursor: Cursor) -> bool:
    return bool(children(cursor, CursorKind.CXX_FINAL_ATTR))


def is_noexcept(routine: Cursor) -> bool:
    """A canonical type has `noexcept(...)` and `throw()` reduced to `noexcept`, or to none."""
    signature = routine.type.get_canonical()
    if signature.kind != TypeKind.FUNCTIONPROTO:  # C's `int f()`
        return False
    specification = signature.get_exception_specification_kind()
    return bool(specification == ExceptionSpecificationKind.BASIC_NOEXCEPT)


def is_invalid(declaration: Cursor) -> bool:
    return bool(c_api().clang_isInvalidDeclaration(declaration))


def is_variadic(cursor: Cursor) -> bool:
    return bool(c_api().clang_Cursor_isVariadic(cursor))


def is_transparent(cursor: Cursor) -> bool:
    """Whether qualified names leave this scope out."""
    if kind(cursor) == CursorKind.NAMESPACE:
        return not cursor.spelling or bool(c_api().clang_Cursor_isInlineNamespace(cursor))
    if kind(cursor) == CursorKind.ENUM_DECL:
        return bool(cursor.is_anonymous())
    return kind(cursor) in (CursorKind.LINKAGE_SPEC, CursorKind.UNEXPOSED_DECL)


def printed(cursor: Cursor, *properties: PrintingPolicyProperty) -> str:
    """The declaration as clang prints it: macros expanded, no comments and no attributes."""
    policy = PrintingPolicy.create(cursor)
    for name in (PrintingPolicyProperty.PolishForDeclaration, *properties):
        policy.set_property(name, 1)
    return str(cursor.pretty_printed(policy))
