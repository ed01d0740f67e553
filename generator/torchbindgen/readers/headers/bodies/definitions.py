"""Describes each `forward` and kernel: where its body starts, what it takes and returns."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path

from clang.cindex import Cursor, CursorKind, ExceptionSpecificationKind, TypeKind

from torchbindgen.readers.headers.bodies.scan import (
    Forward,
    ForwardParameter,
    Forwards,
    SkippedForward,
    agreed,
)
from torchbindgen.readers.headers.libclang import cursors, queries
from torchbindgen.readers.headers.libclang.cursors import kind
from torchbindgen.readers.headers.libclang.naming import declarations_in, type_kind

_AFTER_A_NAME = (b")", b",", b"=", b"[", b"(")
_NAMELESS = "a parameter without a name comes from a macro"
_DEFINE = re.compile(rb"#\s*define\b")
_UNSPELLABLE = re.compile(r"\bauto\b|\((lambda|unnamed|anonymous) |type-parameter-")


def user_definitions(methods: Iterable[Cursor], texts: Mapping[Path, bytes]) -> Forwards:
    """The definitions among these methods, in the files that `texts` holds."""
    found = []
    for method in filter(_is_forward, methods):
        path = _path(method)
        if path in texts and (body := body_of(method)) is not None:
            found.append(
                _in_macro(method, body, texts) or _describe(method, texts[path], _brace(body) + 1)
            )
    definitions, disputed = agreed([each for each in found if isinstance(each, Forward)])
    skipped = [*(each for each in found if isinstance(each, SkippedForward)), *disputed]
    closed = {(each.path, each.macro_offset) for each in skipped}
    return Forwards(
        tuple(sorted(texts)),
        tuple(each for each in definitions if (each.path, each.body_offset) not in closed),
        tuple(dict.fromkeys(skipped)),
    )


def kernel_definition(function: Cursor, text: bytes) -> Forward | None:
    """None if no line can be inserted into it. `text` is that of its file."""
    body = body_of(function)
    if body is None or _is_constexpr(function):
        return None
    found = _describe(function, text, _brace(body) + 1)
    return replace(found, symbol=function.mangled_name) if isinstance(found, Forward) else None


def _in_macro(
    method: Cursor, body: Cursor, texts: Mapping[Path, bytes]
) -> Forward | SkippedForward | None:
    """The definition where a user's macro spells it, if one does."""
    brace = queries.spelling(body, body.extent.start)
    path = Path(brace.file).resolve()
    if path not in texts or (path, brace.offset) == (_path(method), _brace(body)):
        return None
    # The brace must not also open other functions, as it does if the macro is given their names.
    name = queries.spelling(method, method.location)
    between = texts[path][name.offset : brace.offset] if name.file == brace.file else b""
    if not between.startswith(b"forward") or _DEFINE.search(between):
        return None
    found = _describe(method, texts[path], brace.offset + 1)
    if isinstance(found, Forward) and all(each.name for each in found.parameters):
        return replace(found, path=path, in_macro=True)
    reason = found.reason if isinstance(found, SkippedForward) else _NAMELESS
    return SkippedForward(
        path,
        between.count(b"\n") + texts[path].count(b"\n", 0, name.offset) + 1,
        reason,
        brace.offset + 1,
    )


def _describe(method: Cursor, text: bytes, body_offset: int) -> Forward | SkippedForward:
    result = _result(method)
    parameters = tuple(map(_parameter, cursors.parameters(method)))
    gaps = [each.name_offset for each in parameters if each.name_offset is not None]
    if text[body_offset - 1 : body_offset] != b"{":
        reason = "its body comes from a macro"
    elif not all(text.startswith(_AFTER_A_NAME, gap) for gap in gaps):
        reason = _NAMELESS
    elif method.type.is_function_variadic():
        reason = "it is variadic"
    elif result is None:
        reason = "its deduced result type cannot be written out"
    else:
        specification = method.exception_specification_kind
        return Forward(
            path=_path(method),
            body_offset=body_offset,
            result=result,
            parameters=parameters,
            is_const=method.is_const_method(),
            is_noexcept=specification != ExceptionSpecificationKind.NONE,
            is_template=kind(method) == CursorKind.FUNCTION_TEMPLATE,
        )
    return SkippedForward(_path(method), method.location.line, reason)


def _is_forward(method: Cursor) -> bool:
    if method.spelling != "forward" or method.is_static_method() or cursors.is_invalid(method):
        return False
    if kind(method.semantic_parent) in (*cursors.NAMESPACES, CursorKind.TRANSLATION_UNIT):
        return False
    return not _is_constexpr(method)


def _is_constexpr(function: Cursor) -> bool:
    printed = cursors.printed(function, cursors.TERSE_OUTPUT)
    specifiers = re.split(rf"\b{re.escape(function.spelling)}[(<]", printed)[0]
    return bool({"constexpr", "consteval"} & set(specifiers.split()))


def _path(method: Cursor) -> Path:
    return Path(method.location.file.name).resolve()


def body_of(method: Cursor) -> Cursor | None:
    for owner in (method, *cursors.children(method, CursorKind.CXX_TRY_STMT)):
        for body in cursors.children(owner, CursorKind.COMPOUND_STMT):
            return body
    return None


def _brace(body: Cursor) -> int:
    return int(body.extent.start.offset)


def _parameter(parameter: Cursor) -> ForwardParameter:
    # clang places a parameter without a name at the token that would follow the name.
    offset = None if parameter.spelling else parameter.location.offset
    return ForwardParameter(parameter.spelling, parameter.type.spelling.endswith("..."), offset)


def _result(method: Cursor) -> str | None:
    result = core = method.result_type
    while type_kind(core) in (TypeKind.POINTER, TypeKind.LVALUEREFERENCE, TypeKind.RVALUEREFERENCE):
        core = core.get_pointee()
    if type_kind(core) == TypeKind.AUTO:
        result = result.get_canonical()
        if any(method in cursors.enclosing(each) for each in declarations_in(result)):
            return None  # the body itself declares it
    text: str = result.spelling.replace("(anonymous namespace)::", "")
    return None if _UNSPELLABLE.search(text) else text
