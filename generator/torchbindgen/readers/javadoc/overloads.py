"""Folds Java's overloads back into the C++ routines that they were made from."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace

from torchbindgen.model.cpp_type import UNKNOWN
from torchbindgen.model.spec import Routine
from torchbindgen.readers.javadoc.java import JavaMember, JavaVariable
from torchbindgen.readers.javadoc.mapping import ADAPTERS, carrier_family

UNKNOWN_DEFAULT = "?"

_OverloadKey = tuple[object, ...]


@dataclass(eq=False)
class JavaOverload:
    routine: Routine
    java: JavaMember
    required: int | None = None  # the length of the shortest form folded into it

    @property
    def variables(self) -> tuple[JavaVariable, ...]:
        return self.java.parameters or ()


def fold(overloads: Iterable[JavaOverload]) -> tuple[Routine, ...]:
    """One routine for each C++ overload, in the order given."""
    distinct: dict[_OverloadKey, JavaOverload] = {}
    for overload in overloads:
        distinct.setdefault(_key(overload), overload)
    positions = {overload: position for position, overload in enumerate(distinct.values())}
    longer_forms: dict[_OverloadKey, list[JavaOverload]] = defaultdict(list)
    folded = set()
    for key in sorted(distinct, key=len, reverse=True):
        overload = distinct[key]
        # JavaCPP writes a shorter form after the whole one. Only the details keep that order.
        candidates = [
            each
            for each in longer_forms[key]
            if positions[each] < positions[overload] or not each.java.detailed
        ]
        if whole := _best(candidates, overload):
            whole.required = len(overload.variables)
            folded.add(overload)
            continue
        for dropped, variable in enumerate(reversed(overload.variables), start=1):
            if not _may_have_default(variable):
                break
            longer_forms[key[:-dropped]].append(overload)
    return tuple(_with_defaults(each) for each in distinct.values() if each not in folded)


def null_value(variable: JavaVariable) -> str | None:
    return variable.value("ByRef", "nullValue") or variable.value("ByVal", "nullValue") or None


def _key(overload: JavaOverload) -> _OverloadKey:
    routine = overload.routine
    parameters = [
        (java.name, carrier_family(java.type) if cpp.type == UNKNOWN else cpp.type.decayed)
        for cpp, java in zip(routine.parameters, overload.variables, strict=True)
    ]
    return ((routine.name, routine.static), *parameters)


def _may_have_default(variable: JavaVariable) -> bool:
    """JavaCPP gives every defaulted object a `nullValue`, unless an adapter converts it."""
    is_object = variable.has("ByRef", "ByVal") and not variable.has(*ADAPTERS)
    return not is_object or null_value(variable) is not None


def _best(candidates: list[JavaOverload], shorter: JavaOverload) -> JavaOverload | None:
    """Only one of them can have the defaults, or the short call would be ambiguous in C++."""
    count = len(shorter.variables)
    ranks = {
        each: (null_value(each.variables[count]) is not None, each.required is None)
        for each in candidates
        if carrier_family(each.java.type) == carrier_family(shorter.java.type)
    }
    top = max(ranks.values(), default=None)
    best = [each for each, rank in ranks.items() if rank == top]
    return best[0] if len(best) == 1 else None


def _with_defaults(overload: JavaOverload) -> Routine:
    parameters = []
    optional = False
    for index, parameter in enumerate(overload.routine.parameters):
        default = null_value(overload.variables[index])
        optional = optional or default is not None or index == overload.required
        parameters.append(
            replace(parameter, default=default or UNKNOWN_DEFAULT) if optional else parameter
        )
    return replace(overload.routine, parameters=tuple(parameters))
