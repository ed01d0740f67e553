"""What a body does by itself to globals, fields, files, tensors' memory and other modules."""

import re
from collections.abc import Iterator

from clang.cindex import Cursor, CursorKind

from torchbindgen.model.effects import ChildUse, Effects
from torchbindgen.readers.headers.bodies.facts import Write
from torchbindgen.readers.headers.bodies.local import library
from torchbindgen.readers.headers.bodies.local.calls import CallSite
from torchbindgen.readers.headers.bodies.local.changes import Changes, accessed_field
from torchbindgen.readers.headers.bodies.local.function import FunctionScan
from torchbindgen.readers.headers.bodies.local.shapes import Shape
from torchbindgen.readers.headers.bodies.local.syntax import VARIABLES, Node, full_name
from torchbindgen.readers.headers.libclang import cursors, queries

_MUTABLE = re.compile(rb"[)\]]\s*mutable\b")
_LONGEST_SPECIFIERS = 200
_MODULE = "torch::nn::Module"


def direct_effects(function: FunctionScan, written_fields: set[str]) -> Effects:
    changes, calls = Changes(function), function.calls.values()
    statics = [node for node in function.nodes if _is_own_static(node)]
    changeable = [n for n in statics if n.is_expression and _can_change(n.declared)]
    library_calls = [call for call in calls if not call.is_own]
    lambdas = (node for node in function.nodes if node.kind == CursorKind.LAMBDA_EXPR)
    return Effects(
        touches_memory=any(map(_touches_memory, calls)),
        reads_globals=tuple({n.lasting for n in changeable if not _is_overwritten(function, n)}),
        writes_globals=tuple({node.lasting for node in changeable if changes.is_changed(node)}),
        static_tensors=tuple({node.lasting for node in statics if node.shape.reaches_tensor}),
        outside=tuple({way for call in library_calls for way in _ways_outside(call)}),
        random=tuple({source for call in library_calls for source in _chances(call)}),
        written_fields=tuple(written_fields),
        child_uses=tuple({use for node in function.nodes for use in _child_uses(function, node)}),
        makes_mutable_lambda=any(map(_is_mutable_lambda, lambdas)),
    )


def field_writes(function: FunctionScan) -> Iterator[Write]:
    """Less those to the function's own local objects."""
    changes = Changes(function)
    for node in function.nodes:
        call, field, owner = function.calls.get(node), node, next(iter(node.operands), None)
        if call is not None and call.is_own and call.is_method and call.gives_reference:
            field, owner = accessed_field(call.function) or node, call.receiver
        if not field.is_field or cursors.is_in_system_header(field.declaration):
            continue
        shape = field.shape
        if shape.name not in library.LOCKS and not _is_local(owner) and changes.is_changed(node):
            is_immediate = _is_part_of_this(function, owner) and node.enclosing_lambda is None
            yield Write(field.lasting, not (shape.is_tensor or shape.leads_to_module), is_immediate)


def _is_local(node: Node | None) -> bool:
    while node is not None and node.is_field and node.operands and not node.shape.is_pointer:
        node = node.operands[0]
    return node is not None and node.local is not None and node.declared.own_class is not None


def _is_part_of_this(function: FunctionScan, node: Node | None) -> bool:
    while node is not None and not node.is_this:
        call = function.calls.get(node)
        if not node.is_field and (call is None or call.receiver is None):
            return False
        node = call.receiver if call else next(iter(node.operands), None)
    return True


def _is_own_static(node: Node) -> bool:
    if not node.lasting or node.is_field or node.shape.name in library.LOCKS:
        return False
    return not cursors.is_in_system_header(node.declaration)


def _can_change(shape: Shape) -> bool:
    behind = shape.plain.pointee or shape.plain.target
    return not shape.plain.is_const or not (behind.is_const or shape.plain.is_array)


def _is_overwritten(function: FunctionScan, node: Node) -> bool:
    call, parent = function.call_taking(node), node.parent
    if call is not None:
        return call.name == "operator=" and call.receiver is node
    return parent is not None and parent.operator == "=" and parent.operands[0] is node


def is_device_code(function: Cursor) -> bool:
    return bool(cursors.children(function, CursorKind.CUDAGLOBAL_ATTR, CursorKind.CUDADEVICE_ATTR))


def _touches_memory(call: CallSite) -> bool:
    if call.is_own:
        return any(cursors.children(each, CursorKind.CUDAGLOBAL_ATTR) for each in call.candidates)
    subject = call.object
    if subject is None:
        return call.name in library.LAUNCHES
    if subject.name in library.STORAGES:
        return call.name in library.STORAGE_MEMORY
    if call.name == "data" and call.named is not None:  # without a type, it gives a tensor
        is_typed = bool(cursors.children(call.named.cursor, CursorKind.TYPE_REF))
        return (subject.is_tensor and not call.node.shape.is_tensor) or (
            subject.is_open and is_typed
        )
    return call.name in library.MEMORY and (subject.is_tensor or subject.is_open)


def _ways_outside(call: CallSite) -> Iterator[str]:
    for each in (call.node, *call.operands):
        is_idle = call.is_construction and not call.arguments
        if each.shape.target.name in library.FILE_STREAMS and not is_idle:
            yield "std::" + each.shape.target.name.removeprefix("basic_")
    name, scope = call.name, call.scope
    if call.is_construction:
        if call.node.shape.name in library.OPENING_CLASSES and call.arguments:
            yield scope
    elif scope == "std::filesystem":
        if name not in library.PURE_PATH_FUNCTIONS and not name.startswith("operator"):
            yield f"{scope}::{name}"
    elif scope.startswith(("torch", "at")):
        if name in library.ARCHIVE_CALLS and any(map(_is_path, call.arguments)):
            yield f"{scope}::{name}"
    elif not scope and not call.is_method:
        words = {each.name for a in call.arguments for each in a.walk() if each.lasting}
        is_file = name in library.STREAM_CALLS and not words & library.CONSOLE
        if is_file or (name in library.SYSTEM_CALLS and call.function is not None):
            yield name


def _is_path(node: Node) -> bool:
    shape = node.shape
    is_text = shape.name in ("basic_string", "basic_string_view", "path")
    return is_text or shape.is_open or shape.target.type.spelling in ("char", "const char")


def _chances(call: CallSite) -> Iterator[str]:
    if call.name == "now" and call.scope.startswith("std::chrono"):
        yield f"{call.scope}::now"
    elif call.name in library.CHANCE and call.scope in ("", "std") and not call.is_method:
        yield call.name
    elif not call.is_construction and call.name not in ("operator=", "seed", "move"):
        engines = (each.shape.target.name for each in call.operands)
        yield from (f"std::{name}" for name in engines if name in library.ENGINES)


def _child_uses(function: FunctionScan, node: Node) -> Iterator[ChildUse]:
    if node.kind != CursorKind.MEMBER_REF_EXPR or node.is_on_this:
        return
    base, member = node.operands[0], node.declaration
    module = base.shape.target
    if member is None and base.shape.pointee is not None:  # a template leaves `->` unresolved
        module = base.shape.pointee
    if not module.is_module or module.name in library.MODULE_CONTAINERS:
        return
    if node.name in ("forward", "operator()") or (member is not None and _is_common(member)):
        return
    while base in function.calls or base.operator == "*":
        call = function.calls.get(base)
        if call is not None and call.name not in ("operator->", "operator*", "get", "ptr", "as"):
            break
        inner = call.receiver if call else base.operands[0]
        if inner is None:
            break
        base = inner
    field = base.name if base.is_field and base.is_on_this else ""
    is_call = node.parent in function.calls and function.calls[node.parent].named is node
    yield ChildUse(field, full_name(module.record), node.name, is_call)


def _is_common(member: Cursor) -> bool:
    """Whether every module has it."""
    if cursors.kind(member) == CursorKind.OVERLOADED_DECL_REF or member.semantic_parent is None:
        return False
    overridden = [] if cursors.kind(member) in VARIABLES else queries.overridden(member)
    owners = {full_name(each.semantic_parent) for each in (member, *overridden)}
    return _MODULE in owners or "std::enable_shared_from_this" in owners


def _is_mutable_lambda(node: Node) -> bool:
    start = queries.spelling(node.cursor, node.cursor.extent.start)
    body = queries.spelling(node.cursor, node.children[-1].cursor.extent.start, _LONGEST_SPECIFIERS)
    length = body.offset - start.offset if body.file == start.file else _LONGEST_SPECIFIERS
    return bool(_MUTABLE.search(body.around[-length:]))
