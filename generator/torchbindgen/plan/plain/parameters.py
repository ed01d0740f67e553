"""A Python parameter as a lambda declares it, and the value that C++ then gets."""

import re
from dataclasses import dataclass, replace

from torchbindgen.model import known_types as known
from torchbindgen.model.cpp_type import POINTER, CppType
from torchbindgen.model.spec import Enum
from torchbindgen.plan import names
from torchbindgen.plan.ir.expressions import (
    NONE,
    OMITTED,
    Code,
    Constant,
    Expression,
    Name,
    allows_none,
    union,
)
from torchbindgen.plan.ir.python import PythonParameter
from torchbindgen.plan.plain.ir import Keyword
from torchbindgen.plan.plain.terms import (
    Create,
    Formal,
    Scalar,
    Symbol,
    Term,
    call,
    call_on,
    call_template,
    operation,
)
from torchbindgen.plan.plain.types import CHAR, SCALAR, Inexpressible, Types, optional, reference

# Words that Python allows as names, and C++ does not.
_KEYWORDS = frozenset(
    {"auto", "bool", "case", "char", "const", "default", "delete", "double", "float", "int", "long"}
    | {"new", "operator", "register", "short", "signed", "static", "switch", "template", "this"}
)
_SMALL = frozenset({*known.INTEGERS, *known.FLOATS, "bool", "c10::ScalarType", POINTER})
_NUMBER = CppType("std::variant", (CppType("int64_t"), CppType("double")))


@dataclass(frozen=True, kw_only=True)
class Taken:
    formal: Formal
    keyword: Keyword
    stub: PythonParameter
    cpp: CppType  # what C++ wants
    stored: CppType  # what pybind11 converts to. It owns its data, where the other is a view.
    may_be_absent: bool  # the variable is an optional around that

    @property
    def variable(self) -> Symbol:
        return Symbol(self.formal.name)

    @property
    def is_view(self) -> bool:
        return self.stored != self.cpp and self.cpp not in (known.TENSOR, SCALAR, CHAR)

    def value(self, variable: Term | None = None) -> Term:
        """The argument's value, if present. `variable` is a copy to read, not the lambda's own."""
        stored = variable or self.variable
        stored = operation("*", stored) if self.may_be_absent else stored
        if self.stored == self.cpp:
            return stored
        if self.cpp == known.TENSOR:
            return call_on(stored, "value_or", Create(known.TENSOR))
        if self.cpp == known.C_STRING:
            return call_on(stored, "c_str")
        if self.cpp == SCALAR:
            return call("glue::scalar", stored)
        return Create(self.cpp, (stored,))


def take(
    types: Types,
    parameter: PythonParameter,
    cpp: CppType,
    takes_none: bool = False,
    none_is_absent: bool = False,
    is_mutable: bool = False,
) -> Taken:
    """`none_is_absent` if None leaves the value to C++, as a default of `...` always does."""
    default = parameter.default
    stored = _stored(types, cpp)
    # torch's caster refuses None, where the runtime gives an undefined tensor.
    wants_none = default == NONE or allows_none(parameter.annotation)
    if cpp == known.TENSOR and wants_none and not none_is_absent:
        stored = optional(cpp)
    elif cpp == known.C_STRING and default == NONE:
        none_is_absent = True
    annotation = types.accepts(stored.args[0] if stored.name == POINTER else stored)
    is_handle = types.is_handle(stored)
    if is_handle and takes_none:
        annotation = union(annotation, NONE)
    may_be_absent = none_is_absent or default == OMITTED
    declared = stored
    if default == OMITTED and allows_none(annotation):  # None is a value, so it cannot be the mark
        types.helpers.add("omissible")
        declared = CppType("glue::Omissible", (stored,))
    elif may_be_absent:
        declared, annotation = optional(stored), union(annotation, NONE)
        default = NONE if default == OMITTED else default
    elif default == NONE and not allows_none(annotation):
        default = None  # the twin's default is one that C++ lacks
    is_small = declared.name in _SMALL or _enum(types, declared) is not None
    formal = declared if is_small and not is_mutable else reference(declared, const=not is_mutable)
    value = None if default is None else _default(types, stored, default)
    is_literal = isinstance(default, Constant) and not isinstance(value, Symbol)
    return Taken(
        formal=Formal(
            formal, parameter.name + "_" if parameter.name in _KEYWORDS else parameter.name
        ),
        keyword=Keyword(
            parameter.name, value, parameter.kind, is_handle and not allows_none(annotation)
        ),
        stub=replace(
            parameter,
            annotation=annotation,
            default=default if is_literal or default is None else OMITTED,
        ),
        cpp=cpp,
        stored=stored,
        may_be_absent=may_be_absent,
    )


def _stored(types: Types, cpp: CppType) -> CppType:
    if cpp in types.conversions.mapped:
        types.accepts(cpp)  # which refuses a pointer
        return cpp
    if cpp == known.C_STRING or cpp.name == "std::string_view":
        return known.STRING
    if cpp.name == known.ARRAY_REF and cpp.args[0].name != "bool":
        return CppType("std::vector", (cpp.args[0].decayed,))
    if cpp.name == known.OPTIONAL and cpp.args[0].name in (known.ARRAY_REF, "std::string_view"):
        return optional(_stored(types, cpp.args[0]))
    if cpp == SCALAR:
        types.helpers.add("scalar")
        return _NUMBER
    if cpp.name == POINTER and not (
        types.is_object(cpp.args[0]) or cpp.args[0].decayed == known.TENSOR
    ):
        raise Inexpressible(f"{cpp} needs checks that plain pybind11 does not make")
    return CppType("int8_t") if cpp == CHAR else cpp


def _enum(types: Types, cpp: CppType) -> Enum | None:
    entry = types.inventory.types.get(cpp)
    return entry.spec if entry and isinstance(entry.spec, Enum) else None


def _default(types: Types, cpp: CppType, default: Expression) -> Term:
    """pybind11 keeps a default as a Python value, so any C++ that gives that value will do."""
    match default:
        case Constant(value):
            return _constant(types, cpp, value)
        case Name(text) | Code(text) if re.fullmatch(r"torch\.\w+", text):
            torch = call("py::module_::import", Scalar("torch"))
            return call_on(torch, "attr", Scalar(text.removeprefix("torch.")))
    raise Inexpressible("only Python can evaluate the default of one of its arguments")


def _constant(types: Types, cpp: CppType, value: object) -> Term:
    if value is None or value is ...:
        return call("py::none" if value is None else "py::ellipsis")
    if cpp.name == known.OPTIONAL:
        return _constant(types, cpp.args[0], value)
    if isinstance(value, tuple | list):
        element = cpp.args[0] if cpp.args else cpp
        return call("py::make_tuple", *(_constant(types, element, item) for item in value))
    if enum := _enum(types, cpp):
        spelled = names.enumerators(enum)
        for each in enum.values:
            if value in (spelled[each.name], each.value):
                return Symbol(f"{cpp}::{each.name}")
    elif isinstance(value, bool | int | float | str) and cpp.name != "c10::Device":
        return Scalar(value)
    raise Inexpressible(f"pybind11 does not take the default {value!r} for a {cpp}")


def constant(types: Types, cpp: CppType, value: Constant) -> Term:
    """A value that the plan fixes, as the C++ type."""
    if value == NONE:
        return Create(cpp, (Symbol("nullptr"),), "cast") if types.is_handle(cpp) else Create(cpp)
    term = _constant(types, cpp, value.value)
    if cpp.name in _SMALL or cpp == known.STRING or isinstance(term, Symbol):
        return Create(cpp, (term,), "cast")
    types.accepts(cpp)
    types.helpers.add("converted")
    return call_template("glue::converted", cpp, term)
