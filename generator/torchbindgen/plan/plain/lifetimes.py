"""The plan's ownership as `py::keep_alive`, and as copies where that is not enough.

`keep_alive` keeps a Python object. For a bound class that is the very thing that C++ points to.
For a `const std::string&` it is not: C++ sees a converted value, which ends with the call. So
the lambda passes a copy from the heap instead, and hands that copy to the holder.
"""

from dataclasses import dataclass, field
from typing import Literal, TypeAlias

from torchbindgen.model import known_types as known
from torchbindgen.model.cpp_type import POINTER, VOID, CppType
from torchbindgen.model.effects import Operand
from torchbindgen.plan.ir.cpp import CallSetter, Construct, Native
from torchbindgen.plan.plain.parameters import Taken
from torchbindgen.plan.plain.terms import (
    SELF,
    Declare,
    Evaluate,
    Scalar,
    Statement,
    Symbol,
    Term,
    call,
    operation,
)
from torchbindgen.plan.plain.types import Inexpressible, Types

Holder: TypeAlias = Operand | Literal["result", "static"]


@dataclass
class Lifetimes:
    keep_alive: list[tuple[int, int]] = field(default_factory=list)
    statements: list[Statement] = field(default_factory=list)
    owned: list[Term] = field(default_factory=list)  # the copies that a new object takes along


def plan_lifetimes(
    types: Types, native: Native, taken: list[Taken | None], order: list[Taken], values: list[Term]
) -> Lifetimes:
    """`taken` and `values` go with the native's parameters. A copy replaces its value."""
    constructs = isinstance(native.call, Construct)
    found = Lifetimes()

    def position(operand: Holder) -> int | None:
        """The operand's index as `py::keep_alive` counts. None unless it is a Python object."""
        if operand == "this" or (operand == "result" and constructs):
            return 1
        if operand == "result":
            return 0 if _is_python_object(types, native) else None
        each = taken[operand] if isinstance(operand, int) else None
        if each is None or not _is_itself(types, each):
            return None
        names = [other.keyword.name for other in order]
        return names.index(each.keyword.name) + 1 + (constructs or native.receiver is not None)

    def subject(operand: Operand) -> Term:
        return SELF if operand == "this" else values[operand]

    copies: dict[int, Symbol] = {}
    for keep in native.keeps:
        kept, holder = keep.source, keep.holder
        if holder == "result" and not constructs and not _may_point_to(types, native, kept):
            continue  # `own_memory` sees to the tensors
        nurse, patient = position(holder), position(kept)
        if nurse is None and holder != "static":
            raise Inexpressible("plain pybind11 cannot keep alive what C++ goes on pointing to")
        if nurse is not None and patient is not None:
            found.keep_alive.append((nurse, patient))
            continue
        types.helpers.add("keeping")
        if patient is not None or kept == "this":
            found.statements.append(Evaluate(call("glue::keep_object_for_good", subject(kept))))
            continue
        if kept not in copies:
            copies[kept] = _copy(found, native, kept, taken[kept], values)
        if holder == "static" and keep.replaces:
            # The earlier copy lasts until the call has ended, as C++ may still read it.
            latest = call("glue::keep_latest", Scalar(f"{native.label}, {kept}"), copies[kept])
            found.statements.append(Declare(f"earlier_{kept}", latest))
        elif holder == "static":
            found.statements.append(Evaluate(call("glue::keep_for_good", copies[kept])))
        elif constructs and nurse == 1:
            found.owned = list(dict.fromkeys([*found.owned, copies[kept]]))
        elif holder != "result":
            found.statements.append(Evaluate(call("glue::keep", subject(holder), copies[kept])))
        else:
            raise Inexpressible("its result may point into an argument that pybind11 converts")
    return found


def _copy(
    found: Lifetimes, native: Native, index: int, taken: Taken | None, values: list[Term]
) -> Symbol:
    parameter = native.parameters[index]
    copy = Symbol(f"kept_{parameter.name}")
    is_view = taken is not None and taken.is_view
    if parameter.type.name == POINTER and not is_view:
        raise Inexpressible(f"plain pybind11 cannot keep alive what `{parameter.name}` points to")
    if taken and is_view:
        if taken.may_be_absent:
            raise Inexpressible(f"plain pybind11 cannot keep alive what `{parameter.name}` shows")
        found.statements.append(Declare(copy.name, call("glue::heap_copy", taken.variable)))
        values[index] = taken.value(operation("*", copy))
    else:
        found.statements.append(Declare(copy.name, call("glue::heap_copy", values[index])))
        values[index] = operation("*", copy)
    return copy


def _is_itself(types: Types, taken: Taken) -> bool:
    """Whether C++ gets the object that Python passed."""
    if taken.cpp.name == POINTER:
        return types.is_object(taken.cpp.args[0])
    return types.is_object(taken.cpp) and not taken.may_be_absent


def _is_python_object(types: Types, native: Native) -> bool:
    cpp = native.returns.decayed
    if cpp.name == known.FUNCTION:
        return not native.outputs
    target = cpp.args[0] if types.is_handle(cpp) and cpp.args else cpp
    return not native.outputs and types.is_object(types.inventory.holders.get(target, target))


def _may_point_to(types: Types, native: Native, source: Operand) -> bool:
    """Whether the result in Python may point to `source`, other than by a tensor's memory."""
    cpp = native.returns.decayed
    is_text = cpp == known.C_STRING or cpp.name in ("std::string_view", known.ARRAY_REF)
    if cpp == VOID or is_text or isinstance(native.call, CallSetter):
        return False
    if cpp.name == POINTER or (native.returns.is_reference and types.is_object(cpp)):
        # The result leads to an object, and a converted argument may have none within it.
        parts = () if source == "this" else native.parameters[source].type.walk()
        return source == "this" or any(map(types.is_object, parts))
    return bool(types.conversions.contents.pointees(cpp))


def _is_shown_by_body(native: Native, source: Operand) -> bool:
    effects = native.effects
    escapes = effects.escapes if effects and not effects.unseen else ()
    return any(each.source == source and each.holder == "result" for each in escapes)


def own_memory(types: Types, native: Native, taken: list[Taken | None], result: Term) -> Term:
    """A tensor that `from_blob` has made over a converted argument must not outlive the call."""
    for index in native.lends:
        each = taken[index]
        is_array = each is not None and each.stored.name in (
            "std::vector",
            known.ARRAY,
            "std::string",
        )
        if each and is_array and native.returns == known.TENSOR and not each.may_be_absent:
            if each.stored.args[:1] != (CppType("bool"),):
                types.helpers.add("own memory")
                result = call("glue::cloned_if_within", result, each.variable)
        elif _is_shown_by_body(native, index):
            raise Inexpressible("its result may lie over an argument that pybind11 converts")
    return result
