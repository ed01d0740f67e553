"""Questions about function bodies that libclang answers only through its C interface."""

from ctypes import POINTER, byref, c_size_t, c_uint, c_void_p, string_at
from typing import NamedTuple

from clang import cindex
from clang.cindex import Cursor, SourceLocation

from torchbindgen.readers.headers.libclang.c_api import c_api
from torchbindgen.readers.headers.libclang.cursors import evaluated

# By CXUnaryOperatorKind.
_UNARY = ("", "++", "--", "++", "--", "&", "*", "+", "-", "~", "!")


def integer_value(expression: Cursor) -> int | None:
    """None unless it is a constant."""
    value = evaluated(expression)
    return value if isinstance(value, int) else None


def argument_count(call: Cursor) -> int:
    """-1 for a construction that depends on a template's parameters."""
    return int(c_api().clang_Cursor_getNumArguments(call))


def has_initialiser(variable: Cursor) -> bool:
    return bool(c_api().clang_Cursor_getVarDeclInitializer(variable).data[1])


def has_static_storage(variable: Cursor) -> bool:
    return bool(c_api().clang_Cursor_hasVarDeclGlobalStorage(variable) == 1)


def is_dynamic(call: Cursor) -> bool:
    return bool(c_api().clang_Cursor_isDynamicCall(call))


def unary_operator(expression: Cursor) -> str:
    number = c_api().clang_getCursorUnaryOperatorKind(expression)
    return str(_UNARY[number]) if number < len(_UNARY) else ""


def overridden(method: Cursor) -> list[Cursor]:
    """The methods that this one overrides, however far up."""
    array, count = POINTER(Cursor)(), c_uint()
    c_api().clang_getOverriddenCursors(method, byref(array), byref(count))
    nearest = [Cursor.from_buffer_copy(array[index]) for index in range(count.value)]
    if nearest:
        c_api().clang_disposeOverriddenCursors(array)
    for each in nearest:
        each._tu = method._tu
    return [*nearest, *(further for each in nearest for further in overridden(each))]


class Spelling(NamedTuple):
    """Where a token is written: for one that a macro supplies, in the macro's definition."""

    file: str
    offset: int
    around: bytes  # the text that was asked for


def spelling(cursor: Cursor, location: SourceLocation, before: int = 0, after: int = 0) -> Spelling:
    library, file, offset, size = c_api(), c_void_p(), c_uint(), c_size_t()
    library.clang_getSpellingLocation(location, byref(file), None, None, byref(offset))
    start = library.clang_getFileContents(cursor._tu, file, byref(size)) if file else None
    if not start:
        return Spelling("", 0, b"")
    first, last = max(offset.value - before, 0), min(offset.value + after, size.value)
    name = str(cindex._CXString.from_result(library.clang_getFileName(file)))
    return Spelling(name, offset.value, string_at(start + first, last - first))
