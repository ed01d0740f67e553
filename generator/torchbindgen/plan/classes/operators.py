"""Operators, member and free, as Python's special methods."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from torchbindgen.model import known_types as known
from torchbindgen.model.cpp_type import VOID, CppType
from torchbindgen.model.spec import Enum, Routine
from torchbindgen.plan import names
from torchbindgen.plan.calls.natives import Candidate
from torchbindgen.plan.calls.overloads import Definition
from torchbindgen.plan.calls.routines import RoutinePlanner
from torchbindgen.plan.classes.methods import NO_SPECIAL_METHOD, MethodPlanner
from torchbindgen.plan.entities.inventory import FreeOperator, Inventory
from torchbindgen.plan.ir.cpp import CallOperator, ConvertTo, Print
from torchbindgen.plan.ir.expressions import TypeName
from torchbindgen.plan.ir.output import RENAME, WRAP, BindingOutcome, Subject
from torchbindgen.plan.ir.python import Decorator, PythonFunction
from torchbindgen.plan.types.conversions import Unbindable

_ARITHMETIC = {
    **{"+": "add", "-": "sub", "*": "mul", "/": "truediv", "%": "mod"},
    **{"&": "and", "|": "or", "^": "xor", "<<": "lshift", ">>": "rshift"},
}
_COMPARISONS = {"==": "eq", "!=": "ne", "<": "lt", "<=": "le", ">": "gt", ">=": "ge"}
_MIRRORED = {"<": ">", ">": "<", "<=": ">=", ">=": "<="}
_UNARY = {"-": "neg", "+": "pos", "~": "invert", "bool": "bool"}
_THREE_WAY = "<=>"
_OF_FLAGS = ("|", "&", "^", "~", "|=", "&=", "^=")
_STREAM = CppType("std::ostream")

_Special = tuple[str, Decorator | None]  # a method's name, and what adapts it to its protocol


def has_special_method(method: Routine) -> bool:
    is_operator = method.access == "public" and not (method.static or method.name.isidentifier())
    symbol = _symbol(method)
    return is_operator and bool(
        _number_method(method) or symbol == _THREE_WAY or _special(symbol, len(method.parameters))
    )


def plan_operators(planner: MethodPlanner, members: list[Routine]) -> Iterator[PythonFunction]:
    """`members` are those of the class's own operators that `has_special_method`."""
    candidates = [planner.candidate(routine) for routine in members]
    own = planner.inventory.operators_of(planner.own_classes)
    instantiated = {free.routine.name for free in own if not free.routine.unsupported}
    for free in own:
        candidate = _as_method(planner, free)
        if free.routine.unsupported == "template" and free.routine.name in instantiated:
            planner.collected.report(candidate.subject, "provided", "its instantiations")
        else:
            candidates.append(candidate)
    grouped: dict[_Special, list[Candidate]] = defaultdict(list)
    for candidate in sorted(candidates, key=lambda each: _symbol(each.routine) == _THREE_WAY):
        decided = planner.entry.decisions.member(candidate.routine.name)
        forms = list(_forms(candidate, decided.rename))
        if decided.skip or not forms:
            obstacle = Unbindable(
                decided.skip or NO_SPECIAL_METHOD, None if decided.skip else RENAME
            )
            planner.collected.skip(candidate.subject, obstacle)
            continue
        for special, form in forms:
            grouped[special].append(form)
    for (name, wrapper), overloads in grouped.items():
        if function := planner.function(name, overloads[0].routine.name, overloads):
            function = replace(function, wrapper=wrapper)
            yield _returning_self(function) if wrapper == "in_place" else function


def plan_printer(planner: RoutinePlanner) -> str | None:
    """The native through which `str` reaches an enum's `<<`, if it has one."""
    entry = planner.entry
    for free in planner.inventory.operators_taking(entry.spec.cpp):
        if _printed_type(free.routine) == entry.spec.cpp:
            routine = replace(
                free.routine, parameters=free.routine.parameters[1:], returns=known.STRING
            )
            subject = Subject(entry.spec.cpp, routine.name, free.routine)
            candidate = Candidate(subject=subject, routine=routine, call=Print(free.namespace))
            definition = Definition(
                inventory=planner.inventory,
                module=entry.module,
                name="__str__",
                role="function",
                decided=entry.decisions.member(routine.name),
            )
            for bound in planner.bind(definition, routine.name, [candidate]):
                return bound.callee.native.name
    return None


def without_a_class(inventory: Inventory) -> Iterator[BindingOutcome]:
    """What became of the free operators of which no operand is one of the user's classes."""
    attached = {free.routine.name for free in inventory.operators if free.owner}
    enums = [entry.spec for entry in inventory.entries if isinstance(entry.spec, Enum)]
    flags = {spec.cpp for spec in enums if spec.flags}
    printable = {spec.cpp for spec in enums}
    for free in (free for free in inventory.operators if not free.owner):
        routine = free.routine
        subject = Subject(CppType(names.qualified(free.namespace, routine.name)), "", routine)
        is_template = routine.unsupported == "template"
        operands = {parameter.type.decayed for parameter in routine.parameters}
        if _printed_type(routine) in printable:
            continue  # the enum has reported it
        if _symbol(routine) in _OF_FLAGS and (operands & flags or (is_template and flags)):
            yield BindingOutcome(subject, "provided", "the operators of enum.Flag")
        elif is_template and routine.name in attached:
            yield BindingOutcome(subject, "provided", "a method of each class that it suits")
        else:
            reason = "an operator of which no operand is one of your classes"
            yield BindingOutcome(subject, "skipped", reason, remedy=WRAP)


def _symbol(routine: Routine) -> str:
    return routine.name.removeprefix("operator").strip()


def _number_method(routine: Routine) -> str | None:
    """The special method for a conversion such as `operator double`."""
    if routine.parameters or not routine.name.startswith("operator "):
        return None
    name = routine.returns.decayed.name
    return "__float__" if name in known.FLOATS else "__int__" if name in known.INTEGERS else None


def _printed_type(free: Routine) -> CppType | None:
    operands = [parameter.type.decayed for parameter in free.parameters]
    return operands[1] if _symbol(free) == "<<" and operands[0] == _STREAM else None


def _special(symbol: str, operands: int, is_reflected: bool = False) -> _Special | None:
    """`operands` are those besides the object, which is the right one if it `is_reflected`."""
    if operands == 0:
        return (f"__{_UNARY[symbol]}__", None) if symbol in _UNARY else None
    if symbol in _COMPARISONS:
        name = _COMPARISONS[_MIRRORED.get(symbol, symbol) if is_reflected else symbol]
        return f"__{name}__", "equality" if symbol == "==" else "binary"
    if symbol in _ARITHMETIC:
        prefix = "r" if is_reflected else ""
        return f"__{prefix}{_ARITHMETIC[symbol]}__", "binary"
    if symbol.endswith("=") and symbol[:-1] in _ARITHMETIC and not is_reflected:
        return f"__i{_ARITHMETIC[symbol[:-1]]}__", "in_place"
    return None


def _as_method(planner: MethodPlanner, free: FreeOperator) -> Candidate:
    routine = free.routine
    operands = list(routine.parameters)
    own = operands.pop(free.is_reflected).type
    method = replace(routine, parameters=tuple(operands), const=not own.is_mutable_reference)
    method = replace(method, effects=None)  # which count the object among the parameters
    namespace = free.namespace if free.namespace != own.decayed.namespace else ""
    call: CallOperator | Print = CallOperator(_symbol(routine), free.is_reflected, namespace)
    if _printed_type(routine):
        method, call = replace(method, parameters=(), returns=known.STRING), Print(namespace)
    subject = Subject(planner.spec.cpp, routine.name, routine)
    return replace(planner.candidate(method), subject=subject, call=call)


def _forms(candidate: Candidate, rename: str | None) -> Iterator[tuple[_Special, Candidate]]:
    routine, call = candidate.routine, candidate.call
    operator = call if isinstance(call, CallOperator) else CallOperator(_symbol(routine))
    if rename:
        yield (rename, None), candidate
    elif name := _number_method(routine):
        yield (name, None), replace(candidate, call=ConvertTo())
    elif isinstance(call, Print):
        yield ("__str__", None), candidate
    elif operator.symbol == _THREE_WAY:
        compared = replace(candidate, routine=replace(routine, returns=CppType("bool")))
        for symbol in _MIRRORED:
            special = _special(symbol, 1, operator.is_reflected)
            assert special
            yield special, replace(compared, call=replace(operator, symbol=symbol))
    elif special := _special(operator.symbol, len(routine.parameters), operator.is_reflected):
        returns = VOID if special[1] == "in_place" else routine.returns
        yield special, replace(candidate, routine=replace(routine, returns=returns))


def _returning_self(function: PythonFunction) -> PythonFunction:
    itself = TypeName("typing.Self")
    overloads = (
        replace(overload, stubs=tuple(replace(stub, returns=itself) for stub in overload.stubs))
        for overload in function.overloads
    )
    return replace(function, overloads=tuple(overloads))
