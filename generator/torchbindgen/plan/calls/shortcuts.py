"""Decides when a call of `forward` may pass the generated Python by.

There are two such ways. `module(x)` can go straight to the native function, and a Sequential can
call its steps from C++. Either is right only while the Python would do nothing but call C++.
"""

from collections.abc import Sequence

from torchbindgen.model import known_types
from torchbindgen.model.spec import Routine
from torchbindgen.plan.calls.routines import BoundOverload
from torchbindgen.plan.ir.expressions import Code, Constant, Expression, Name
from torchbindgen.plan.ir.python import (
    CallInstead,
    CallNative,
    Differ,
    Overload,
    PythonFunction,
    Refuse,
    Shortcuts,
    Warn,
)

_ALWAYS = (Constant(True),)


def plan_shortcuts(
    forward: PythonFunction,
    declared: Sequence[Routine],
    bound: Sequence[BoundOverload],
    has_own_defaults: bool,
) -> Shortcuts:
    routine = None if has_own_defaults else _unary_routine(declared)
    unary = _overload_of(routine, forward, bound) if routine else None
    direct = routine.parameters[0].type if routine and unary else None
    unless = _python_is_needed(unary) if unary else ()
    only, *others = forward.overloads
    call = only.call
    assert isinstance(call, CallNative)
    passes_on = call.arguments == tuple(Name(parameter.name) for parameter in only.parameters)
    # The conditions speak only for a call with one tensor.
    is_covered = not only.before or (only is unary and len(only.parameters) == 1)
    adds = others or call.passing or call.within or only.after or unless == _ALWAYS
    if passes_on and is_covered and not adds:
        arity = len(only.parameters)
        return Shortcuts(native=call.native, arity=arity, direct=direct, unless=unless)
    return Shortcuts(direct=direct, unless=unless)


def _unary_routine(declared: Sequence[Routine]) -> Routine | None:
    """The overload that C++ picks for a single tensor, if it only reads that and gives a tensor."""
    unary = [
        routine
        for routine in declared
        if [p.type.decayed for p in routine.parameters[:1]] == [known_types.TENSOR]
        and all(parameter.default for parameter in routine.parameters[1:])
    ]
    if len(unary) != 1 or unary[0].returns.decayed != known_types.TENSOR:
        return None
    taken = unary[0].parameters[0].type
    if unary[0].access != "public" or (taken.is_reference and not taken.args[0].const):
        return None
    return unary[0]


def _overload_of(
    routine: Routine, forward: PythonFunction, bound: Sequence[BoundOverload]
) -> Overload | None:
    natives = {each.callee.native.name for each in bound if each.candidate.routine == routine}
    overloads = [
        o for o in forward.overloads if isinstance(o.call, CallNative) and o.call.native in natives
    ]
    return overloads[0] if overloads and overloads[0].parameters else None


def _python_is_needed(overload: Overload) -> tuple[Expression, ...]:
    """The conditions on the module under which a call with one tensor does more than call C++."""
    call = overload.call
    assert isinstance(call, CallNative)
    passed, *others = (parameter.name for parameter in overload.parameters)
    has_statements = any(isinstance(step, Code) for step in overload.before)
    if call.within or has_statements or call.arguments[0] != Name(passed):
        return _ALWAYS
    # What looks at another argument is taken to leave that one's default alone.
    if any(isinstance(step, Code) and step.names.isdisjoint(others) for step in overload.after):
        return _ALWAYS
    guards = [
        step.when
        for step in overload.before
        if isinstance(step, Refuse | Warn | Differ | CallInstead)
    ]
    conditions = tuple(when for when in guards if when.names.isdisjoint(others))
    return _ALWAYS if any(passed in when.names for when in conditions) else conditions
