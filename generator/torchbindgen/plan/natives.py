"""The native function for one C++ overload, and what its parameters and result are in Python."""

from dataclasses import dataclass, replace

from torchbindgen.model.cpp_type import REFERENCE, RVALUE_REFERENCE, VOID, CppType
from torchbindgen.model.spec import Parameter, Routine
from torchbindgen.plan import known_types as known
from torchbindgen.plan import names, ownership
from torchbindgen.plan.conversions import Conversion, Conversions, Unbindable, Unbuildable
from torchbindgen.plan.cpp import Call, Construct, Native, NativeParameter, Passing, Receiver
from torchbindgen.plan.defaults import python_default
from torchbindgen.plan.expressions import NONE, OMITTED, Annotation, Expression, allows_none
from torchbindgen.plan.output import NEVER_DEFINED, Subject

# What the generated code of a function uses itself.
_TAKEN = ("self", "torch", "_native", "_rt", "Bound_", "method_")


@dataclass(frozen=True, kw_only=True)
class Candidate:
    """A C++ overload, and how a native function would reach it."""

    subject: Subject
    routine: Routine
    call: Call
    receiver: Receiver | None = None
    virtual_name: str | None = None


@dataclass(frozen=True, kw_only=True)
class BoundParameter:
    """A C++ parameter, as Python fills it."""

    native: NativeParameter
    cpp_name: str
    annotation: Annotation
    conversion: Conversion
    default: Expression | None
    has_python_state: bool

    @property
    def name(self) -> str:
        return self.native.name

    @property
    def type(self) -> CppType:
        return self.native.type


@dataclass(frozen=True, kw_only=True)
class Callee:
    """A C++ overload that can be called."""

    native: Native
    parameters: tuple[BoundParameter, ...]
    gives: Annotation
    gives_module: bool
    needs: frozenset[CppType]


def plan_callee(conversions: Conversions, candidate: Candidate) -> Callee:
    routine = candidate.routine
    if routine.unsupported:
        raise Unbindable(f"C++ marks it as: {routine.unsupported}; wrap it in a plain function")
    if routine.symbol in conversions.inventory.request.undefined:
        raise Unbuildable(
            f"declared but {NEVER_DEFINED}; add its file with --source or --link, "
            "or define it under `cpp` in an override"
        )
    conversions.require_compiled(candidate.subject)
    parameters = _parameters(conversions, routine.parameters)
    result, returns = Conversion(None, NONE), VOID
    if routine.returns != VOID and not isinstance(candidate.call, Construct):
        result = conversions.of(routine.returns)
        returns = _returned(conversions, routine, result)
    if result.gives is None:
        raise Unbindable(f"the override that maps {routine.returns.decayed} has no `to_via`")
    native = Native(
        label=str(candidate.subject),
        receiver=candidate.receiver,
        parameters=tuple(parameter.native for parameter in parameters),
        call=candidate.call,
        returns=returns,
        keeper=ownership.keeper(
            conversions, candidate.subject.entity, routine, candidate.call, candidate.receiver
        ),
        virtual_name=candidate.virtual_name,
    )
    return Callee(
        native=native,
        parameters=parameters,
        gives=result.gives,
        gives_module=result.modules and conversions.is_shared(routine.returns.decayed),
        needs=result.needs.union(*(parameter.conversion.needs for parameter in parameters)),
    )


def _returned(conversions: Conversions, routine: Routine, result: Conversion) -> CppType:
    cpp = routine.returns
    # Python shows a value where it lies only if it can keep its owner alive.
    has_owner = not routine.static or conversions.inventory.is_module(cpp.decayed)
    is_container = cpp.is_mutable_reference and cpp.decayed.name in known.CONTAINERS
    if cpp.name == REFERENCE and has_owner and (conversions.is_object(cpp) or is_container):
        return cpp
    if not result.copyable and cpp.is_reference:
        raise Unbindable(f"it returns a reference to a {cpp.decayed}, which cannot be copied")
    return cpp.decayed


def _parameters(
    conversions: Conversions, parameters: tuple[Parameter, ...]
) -> tuple[BoundParameter, ...]:
    bound: list[BoundParameter] = []
    for index, parameter in enumerate(parameters):
        name = names.legal(parameter.name or f"arg{index}", {*_TAKEN, *(p.name for p in bound)})
        # Python has no parameter without a default after one with.
        optional = all(later.default not in (None, "?") for later in parameters[index:])
        has_tensor = any(earlier.type == known.TENSOR for earlier in bound)
        written = parameter if optional else replace(parameter, default=None)
        bound.append(_parameter(conversions, written, name, has_tensor))
    return tuple(bound)


def _parameter(
    conversions: Conversions, parameter: Parameter, name: str, has_tensor: bool
) -> BoundParameter:
    cpp, bare = parameter.type, parameter.type.decayed
    conversion = conversions.of(cpp)
    if conversion.accepts is None:
        raise Unbindable(f"the override that maps {bare} has no `from_via`")
    if cpp.is_mutable_reference and not conversions.is_written_back(bare):
        raise Unbindable(f"Python cannot see what C++ writes to `{cpp} {parameter.name}`")
    if cpp.name != REFERENCE and not conversion.copyable:
        raise Unbindable(f"it takes a {bare} by value, which cannot be copied")

    default = python_default(conversions, bare, parameter.default) if parameter.default else None
    passing: Passing = "read"
    if cpp.is_mutable_reference:
        passing = "written"
    elif parameter.default and not default and conversion.copyable:
        passing, default = "omissible", OMITTED
    elif cpp.name == RVALUE_REFERENCE:
        passing = "moved"
    # Few functions expect their first tensor undefined, and some would crash on it.
    may_be_undefined = bare == known.TENSOR and (has_tensor or default is not None)
    native = NativeParameter(
        name=name,
        type=bare,
        passing=passing,
        takes_none=default == NONE or may_be_undefined or allows_none(conversion.accepts),
        is_rvalue=cpp.name == RVALUE_REFERENCE,
        default=parameter.default if passing == "omissible" else None,
    )
    return BoundParameter(
        native=native,
        cpp_name=parameter.name,
        annotation=conversion.accepts,
        conversion=conversion,
        default=default,
        has_python_state=conversions.has_python_state(bare),
    )
