"""A C++ signature in the types of torch's dispatcher, which knows fewer than the bindings do."""

from torchbindgen.model import known_types as known
from torchbindgen.model.cpp_type import VOID, CppType
from torchbindgen.model.spec import Enum, Parameter, Routine
from torchbindgen.plan.ir.cpp import Native, NativeParameter
from torchbindgen.plan.ir.expressions import NONE, OMITTED, Expression
from torchbindgen.plan.ir.python import ResultForm, Schema, SchemaParameter
from torchbindgen.plan.types.conversions import Conversions
from torchbindgen.plan.types.defaults import python_default

_NUMBERS = {
    **dict.fromkeys((*known.INTEGERS, "c10::SymInt"), "SymInt"),
    **dict.fromkeys(known.FLOATS, "float"),
    "bool": "bool",
}
_RESULTS = {**_NUMBERS, known.TENSOR.name: "Tensor"}
_ARGUMENTS = {
    **_RESULTS,
    "std::string": "str",
    "std::string_view": "str",
    "c10::Scalar": "Scalar",
    "c10::ScalarType": "ScalarType",
    "c10::Device": "Device",
    "at::Generator": "Generator",
}
_LISTED = ("Tensor", "Tensor?", "SymInt", "float", "bool", "str")


class NoSchema(Exception):
    """A signature that no schema can state. The message says why."""


def plan_schema(conversions: Conversions, native: Native, routine: Routine) -> Schema:
    if any(node in conversions.mapped for node in native.returns.walk()):
        raise NoSchema(f"an operator cannot return a {native.returns}")
    form, returns = _results(native.returns)
    declared = routine.parameters[: len(native.parameters)]
    parameters = [
        _parameter(conversions, parameter, written)
        for parameter, written in zip(native.parameters, declared, strict=True)
    ]
    return Schema(parameters=tuple(parameters), form=form, returns=returns)


def _parameter(
    conversions: Conversions, native: NativeParameter, declared: Parameter
) -> SchemaParameter:
    cpp = native.type
    is_written_back = native.passing == "written" and cpp.name in known.CONTAINERS
    if native.passing == "output" or (is_written_back and known.TENSOR not in cpp.walk()):
        raise NoSchema(f"an operator cannot write to `{declared.type} {native.name}`")
    spelled = _argument_type(conversions, cpp)
    is_omissible = native.passing == "omissible"
    # None stands for a default that only C++ can evaluate, so it can mean nothing else.
    if spelled is None or not native.name.isascii() or (is_omissible and spelled.endswith("?")):
        raise NoSchema(f"an operator cannot take `{declared.type} {native.name}`")
    default: Expression | None = OMITTED if is_omissible else None
    if declared.default and not is_omissible:
        default = python_default(conversions, cpp, declared.default)
    if default in (NONE, OMITTED):
        spelled = spelled.removesuffix("?") + "?"
    inner = cpp.args[0].decayed if cpp.name == known.OPTIONAL else cpp
    entry = conversions.inventory.types.get(inner)
    return SchemaParameter(
        name=native.name,
        type=spelled,
        default=default,
        enum=entry.python if entry and isinstance(entry.spec, Enum) else "",
        is_tuple=inner.name in known.TUPLES,
    )


def _argument_type(conversions: Conversions, cpp: CppType) -> str | None:
    cpp = cpp.decayed
    if cpp in conversions.mapped:
        return None
    if cpp == known.C_STRING:
        return "str"
    if cpp.name in _ARGUMENTS:
        return _ARGUMENTS[cpp.name]
    entry = conversions.inventory.types.get(cpp)
    if entry and isinstance(entry.spec, Enum):
        return "SymInt" if entry.spec.flags else "str"
    if cpp.name == known.OPTIONAL:
        inner = _argument_type(conversions, cpp.args[0])
        return f"{inner}?" if inner and not inner.endswith("?") else None
    if cpp.name == known.EXPANDING:
        is_whole = not cpp.args[1:] or cpp.args[1].name in known.INTEGERS
        return f"SymInt[{cpp.args[0]}]" if is_whole else None
    if cpp.name in (*known.LISTS, known.ARRAY_REF, known.ARRAY):
        items = cpp.args[:1]
    elif cpp.name in known.TUPLES:
        items = cpp.args
    else:
        return None
    if any(item.decayed in conversions.inventory.types for item in items):
        return None
    spellings = {_argument_type(conversions, item) for item in items}
    return f"{spellings.pop()}[]" if len(spellings) == 1 and spellings <= set(_LISTED) else None


def _results(cpp: CppType) -> tuple[ResultForm, tuple[str, ...]]:
    if cpp == VOID:
        return "nothing", ()
    if cpp.name in known.LISTS and cpp.args[0] == known.TENSOR:
        return "list", ()
    form: ResultForm = "tuple"
    if cpp.name in known.TUPLES:
        items = list(cpp.args)
    elif cpp.name == known.ARRAY and cpp.args[1].name.isdecimal():
        items = [cpp.args[0] for _ in range(int(cpp.args[1].name))]
    else:
        form, items = "single", [cpp]
    optional_tensor = CppType(known.OPTIONAL, (known.TENSOR,))
    items = [known.TENSOR if item == optional_tensor else item.decayed for item in items]
    if not all(item.name in _RESULTS for item in items):
        raise NoSchema(f"an operator cannot return a {cpp}")
    return form, tuple(_RESULTS[item.name] for item in items)
