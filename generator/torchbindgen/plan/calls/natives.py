"""The native function for one C++ overload, and what its parameters and result are in Python."""

from dataclasses import dataclass, replace

from torchbindgen.model import known_types as known
from torchbindgen.model.cpp_type import ARRAY, POINTER, REFERENCE, VOID, CppType
from torchbindgen.model.override import MemberOverride
from torchbindgen.model.spec import Routine
from torchbindgen.plan.calls.ownership import Ownership
from torchbindgen.plan.calls.parameters import BoundParameter, plan_parameters
from torchbindgen.plan.ir.cpp import Call, Construct, Native, Receiver
from torchbindgen.plan.ir.expressions import (
    NONE,
    Annotation,
    TypeName,
    generic,
)
from torchbindgen.plan.ir.output import INSTANTIATE, NEVER_DEFINED, Remedy, Subject
from torchbindgen.plan.types.conversions import (
    Conversion,
    Conversions,
    Unbindable,
    Unbuildable,
)

_UNDECIDED = MemberOverride()


@dataclass(frozen=True, kw_only=True)
class Candidate:
    """A C++ overload, and how a native function would reach it."""

    subject: Subject
    routine: Routine
    call: Call
    receiver: Receiver | None = None
    virtual_name: str | None = None


@dataclass(frozen=True, kw_only=True)
class Callee:
    """A C++ overload that can be called."""

    native: Native
    parameters: tuple[BoundParameter, ...]
    gives: Annotation
    gives_module: bool
    needs: frozenset[CppType]


def plan_callee(
    conversions: Conversions, candidate: Candidate, decided: MemberOverride = _UNDECIDED
) -> Callee:
    routine = candidate.routine
    if routine.unsupported == "template" and routine.name.isidentifier():
        raise Unbindable("a template; name an instantiation under `instantiate`", INSTANTIATE)
    if routine.unsupported:
        # The reader gives either a label, such as "variadic", or a whole clause.
        lead = "" if routine.unsupported.startswith("it ") else "C++ marks it as: "
        raise Unbindable(f"{lead}{routine.unsupported}; wrap it in a plain function")
    if routine.symbol in conversions.inventory.request.undefined:
        raise Unbuildable(
            f"declared but {NEVER_DEFINED}; add its file with --source or --link, "
            "or define it under `cpp` in an override",
            Remedy("define"),
        )
    conversions.require_compiled(candidate.subject)
    owner, constructs = candidate.subject.entity, isinstance(candidate.call, Construct)
    parameters = plan_parameters(conversions, owner, routine, decided, constructs)
    result, returns = Conversion(None, NONE), VOID
    if routine.returns != VOID and not isinstance(candidate.call, Construct):
        result = conversions.of(routine.returns)
        returns = _returned(conversions, routine, result)
        if returns.name == "std::vector" and returns.args[0].name in ("char", "std::byte"):
            result = replace(result, gives=TypeName("builtins.bytes"))
    if result.gives is None:
        raise conversions.one_way(routine.returns, "to_via")
    outputs = [p.conversion.gives for p in parameters if p.native.passing == "output"]
    given = list(filter(None, outputs))
    if returns != VOID or not outputs:
        given.insert(0, result.gives)
    is_owned = conversions.is_shared(returns.decayed) or returns.name == known.UNIQUE_PTR
    ownership = Ownership(
        conversions=conversions,
        owner=owner,
        routine=routine,
        constructs=constructs,
        has_object=candidate.receiver is not None,
        stated=decided.keeps,
    )
    native = Native(
        label=str(candidate.subject),
        receiver=candidate.receiver,
        parameters=tuple(parameter.native for parameter in parameters),
        call=candidate.call,
        returns=returns,
        gets_pointer=returns.name == POINTER and routine.returns.decayed.name == known.UNIQUE_PTR,
        keeps=ownership.keeps(),
        lends=ownership.lends(),
        virtual_name=candidate.virtual_name,
        effects=routine.effects,
        symbol=routine.symbol,
    )
    return Callee(
        native=native,
        parameters=parameters,
        gives=generic("builtins.tuple", *given) if given[1:] else given[0],
        gives_module=result.modules and is_owned,
        needs=result.needs.union(*(parameter.conversion.needs for parameter in parameters)),
    )


def _returned(conversions: Conversions, routine: Routine, result: Conversion) -> CppType:
    cpp = routine.returns
    is_container = cpp.is_mutable_reference and cpp.decayed.name in (*known.CONTAINERS, ARRAY)
    if cpp.name == REFERENCE and (conversions.is_object(cpp) or is_container):
        return cpp
    if cpp.name == REFERENCE and cpp.decayed.name == known.UNIQUE_PTR:
        pointer = CppType(POINTER, cpp.decayed.args[:1])
        conversions.of(pointer)  # which refuses a pointer to a number
        return pointer
    if not result.copyable and cpp.is_reference:
        raise Unbindable(f"it returns a reference to a {cpp.decayed}, which cannot be copied")
    spec = conversions.inventory.classes.get(cpp.decayed)
    if spec and conversions.is_object(cpp) and not spec.movable:
        raise Unbindable(f"it returns a {cpp.decayed}, which can be neither copied nor moved")
    return cpp.decayed
