"""One Python function from the C++ overloads of one name."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from torchbindgen.model import known_types
from torchbindgen.model.cpp_type import CppType
from torchbindgen.model.effects import Effects
from torchbindgen.model.override import MemberOverride
from torchbindgen.model.spec import Routine
from torchbindgen.model.twin import TwinSignature, parse_signature
from torchbindgen.plan import names
from torchbindgen.plan.calls import overloads
from torchbindgen.plan.calls.flattening import flattened
from torchbindgen.plan.calls.natives import Callee, Candidate, plan_callee
from torchbindgen.plan.calls.overloads import Definition
from torchbindgen.plan.calls.twins import TwinCall, TwinMatcher
from torchbindgen.plan.entities.decisions import CONSTRUCTOR
from torchbindgen.plan.entities.inventory import Entry
from torchbindgen.plan.ir.cpp import Native
from torchbindgen.plan.ir.output import BindingOutcome, Status, Subject, overload_name
from torchbindgen.plan.ir.python import Overload, PythonFunction, PythonParameter
from torchbindgen.plan.types.conversions import Conversions, Unbindable, Unbuildable


@dataclass
class Collected:
    """What planning the members of one spec adds up to."""

    natives: list[Native] = field(default_factory=list)
    outcomes: list[BindingOutcome] = field(default_factory=list)
    needs: set[CppType] = field(default_factory=set)

    def report(self, subject: Subject, status: Status, detail: str) -> None:
        self.outcomes.append(BindingOutcome(subject, status, detail))

    def skip(self, subject: Subject, obstacle: Unbindable) -> None:
        by_build = isinstance(obstacle, Unbuildable)
        self.outcomes.append(
            BindingOutcome(subject, "skipped", str(obstacle), by_build, obstacle.remedy)
        )


@dataclass
class BoundOverload:
    candidate: Candidate
    callee: Callee
    twin: TwinCall | None = None


class RoutinePlanner:
    def __init__(self, conversions: Conversions, entry: Entry, collected: Collected) -> None:
        self.conversions = conversions
        self.inventory = conversions.inventory
        self.entry = entry
        self.collected = collected

    def bind(
        self, definition: Definition, member: str, candidates: Sequence[Candidate]
    ) -> list[BoundOverload]:
        """The overloads that Python can call, in the order to try them. Reports the others."""
        bound: list[BoundOverload] = []
        for candidate in sorted(candidates, key=_precedence):
            try:
                overload = overload_name(member or self.entry.spec.name, candidate.routine)
                if reason := definition.decided.skip or self.entry.decisions.member(overload).skip:
                    raise Unbindable(reason, remedy=None)
                if self._is_instantiated(candidate):
                    self.collected.report(candidate.subject, "provided", "its instantiations")
                    continue
                if any(_shadows(other.routine, candidate.routine) for other in candidates):
                    raise Unbindable("C++ cannot tell it from the overload that has defaults")
                callees = self._callees(candidate, definition.decided)
            except Unbindable as obstacle:
                self.collected.skip(candidate.subject, obstacle)
                continue
            if any(_accepted(callees[0]) == _accepted(other.callee) for other in bound):
                reason = "another overload takes the same arguments"
                self.collected.report(candidate.subject, "provided", reason)
            else:
                bound += [BoundOverload(candidate, callee) for callee in callees]
        bound.sort(key=lambda each: self._breadth(each.callee))
        self._match_twin(definition, member, bound)
        if member == CONSTRUCTOR and any(each.twin for each in bound):
            bound = self._one_constructor(bound)
        for each in bound:
            if each.twin and not member:
                each.callee = flattened(self.conversions, each.callee, each.twin)
            each.callee = self.add_native(definition, each.callee)
        for each in bound:
            detail = self.python_name(definition) + _left_at_default(each.candidate, bound)
            self.collected.report(each.candidate.subject, "bound", detail)
        return bound

    def function(
        self,
        definition: Definition,
        bound: list[BoundOverload],
        doc: str = "",
        settable: Sequence[PythonParameter] = (),
    ) -> PythonFunction:
        distinct: dict[object, Overload] = {}
        for each in bound:
            if each.twin is None:
                made = [overloads.plain_overload(definition, each.callee, settable)]
            else:
                made = [overloads.twin_overload(definition, each.callee, each.twin)]
                if each.twin.options_parameter:
                    made.append(overloads.options_overload(definition, each.callee, each.twin))
            for overload in made:
                unseen = None if each.twin else _unseen_in_stubs(each.callee)
                distinct.setdefault((overload.stubs[0].parameters, unseen), overload)
        docs = dict.fromkeys(each.candidate.routine.doc for each in bound)
        is_function = definition.role == "function"
        makes_module = is_function and any(each.callee.gives_module for each in bound)
        if makes_module and not names.is_libtorch(self.entry.spec.cpp):
            effects = (each.candidate.routine.effects for each in bound)
            makes_module = self.entry.decisions.whole.replayable or not any(map(reach_of, effects))
        return PythonFunction(
            name=definition.name,
            kind="function" if is_function else "method",
            overloads=tuple(distinct.values()),
            doc=definition.decided.doc or "\n\n".join(filter(None, docs)) or doc,
            wrapper="factory" if makes_module else None,
        )

    def add_native(self, definition: Definition, callee: Callee) -> Callee:
        """Gives the callee's native function its name, and has it compiled."""
        member = "new" if definition.role == "constructor" else definition.name
        name = stem = f"{self.entry.identifier}__{member}"
        taken, number = {native.name for native in self.collected.natives}, 1
        while name in taken:
            number += 1
            name = f"{stem}__{number}"
        self.collected.natives.append(replace(callee.native, name=name))
        self.collected.needs |= callee.needs
        return replace(callee, native=self.collected.natives[-1])

    def _is_instantiated(self, candidate: Candidate) -> bool:
        is_template = candidate.routine.unsupported == "template"
        return is_template and self.inventory.is_instantiated(candidate.subject.name)

    def _callees(self, candidate: Candidate, decided: MemberOverride) -> list[Callee]:
        """A shorter call leaves to C++ the defaults that Python could not give or ask for."""
        parameters = candidate.routine.parameters

        def with_first(count: int) -> Callee:
            routine = replace(candidate.routine, parameters=parameters[:count])
            return plan_callee(self.conversions, replace(candidate, routine=routine), decided)

        required = max((i + 1 for i, p in enumerate(parameters) if not p.default), default=0)
        for count in range(len(parameters), required - 1, -1):
            try:
                longest = with_first(count)
                break
            except Unbindable as obstacle:
                is_libtorch = names.is_libtorch(self.entry.spec.cpp)
                if count == required or is_libtorch or isinstance(obstacle, Unbuildable):
                    raise
        callees = [longest]
        while True:
            optional = enumerate(callees[-1].parameters[required:], start=required)
            lacking = [index for index, parameter in optional if parameter.default is None]
            if not lacking:
                return callees
            callees.append(with_first(lacking[-1]))

    def _match_twin(self, definition: Definition, member: str, bound: list[BoundOverload]) -> None:
        twin = self._twin_signature(definition, member)
        parameters = [parameter for each in bound for parameter in each.callee.parameters]
        known = [name for parameter in parameters for name in (parameter.name, parameter.cpp_name)]
        self.entry.decisions.note_arguments(member, [*known, *(p.name for p in twin or ())])
        if twin is None:
            return
        is_module = self.inventory.is_module(self.entry.spec.cpp)
        shown = self.python_name(definition).removeprefix(f"{self.entry.module}.")
        for each in bound:
            matcher = TwinMatcher(
                self.conversions, each.callee.parameters, definition.decided, shown
            )
            each.twin = matcher.match(twin, constructs_module=is_module and member == CONSTRUCTOR)

    def _twin_signature(self, definition: Definition, member: str) -> TwinSignature | None:
        if definition.decided.signature is not None:
            return parse_signature(definition.decided.signature)
        name = ".".join(filter(None, (self.entry.twin, member)))
        return self.inventory.request.twins.signatures.get(name)

    def _one_constructor(self, bound: list[BoundOverload]) -> list[BoundOverload]:
        """The twin's arguments and an options object do all that the shorthand overloads do."""
        best = max((each for each in bound if each.twin), key=lambda each: _reach(each.twin))
        for each in bound:
            if each is not best:
                reason = "torch's arguments, or an options object"
                self.collected.report(each.candidate.subject, "provided", reason)
        return [best]

    def _breadth(self, callee: Callee) -> tuple[int, int, int, int]:
        """Narrow overloads go first: an int also passes as a float, and a class as its base."""
        classes, holders = self.inventory.classes, self.inventory.holders
        nodes = [node for parameter in callee.parameters for node in parameter.type.walk()]
        objects = [classes[c] for n in nodes if (c := holders.get(n, n.decayed)) in classes]
        depth = sum(len(spec.bases) for spec in objects if not spec.options)
        return (
            sum(
                p.native.passing in ("output", "buffer")
                or p.type.name == known_types.SPAN
                or self.conversions.is_lenient(p.conversion)
                for p in callee.parameters
            ),
            sum(node.name in known_types.WIDE for node in nodes),
            -depth,
            sum(_integer_widths(callee)),
        )

    def python_name(self, definition: Definition) -> str:
        is_member = (
            definition.role != "constructor" and self.entry.spec.cpp in self.inventory.classes
        )
        return f"{self.entry.python}.{definition.name}" if is_member else self.entry.python


def reach_of(effects: Effects | None) -> str:
    """How a body reaches outside its objects, so that a copy must not run it again; or ""."""
    if effects is None or effects.unseen:
        return f"no file has the body of {effects.unseen[0] if effects else 'its constructor'}"
    if effects.outside:
        return f"constructing one uses {effects.outside[0]}"
    return f"constructing one changes {effects.writes_globals[0]}" if effects.writes_globals else ""


def _left_at_default(candidate: Candidate, bound: Sequence[BoundOverload]) -> str:
    count = max(len(each.callee.parameters) for each in bound if each.candidate is candidate)
    left = [parameter.name for parameter in candidate.routine.parameters[count:]]
    return f", with {' and '.join(left)} left at the default" if left else ""


def _precedence(candidate: Candidate) -> tuple[bool, int]:
    """A sort key for overloads that Python sees as one. The first is kept, and loses no digits."""
    types = [node.name for p in candidate.routine.parameters for node in p.type.walk()]
    return candidate.routine.const, -sum(name in ("double", "int64_t") for name in types)


def _shadows(longer: Routine, routine: Routine) -> bool:
    """Whether a call with all of the routine's arguments suits the longer one just as well."""
    count = len(routine.parameters)
    given, rest = longer.parameters[:count], longer.parameters[count:]
    same = [p.type.decayed for p in given] == [p.type.decayed for p in routine.parameters]
    is_rival = (longer.name, longer.const) == (routine.name, routine.const)
    return is_rival and same and bool(rest) and all(parameter.default for parameter in rest)


def _accepted(callee: Callee) -> object:
    return [(p.annotation, p.default is None) for p in callee.parameters], _unseen_in_stubs(callee)


def _unseen_in_stubs(callee: Callee) -> tuple[object, ...]:
    """What else tells overloads apart: the widths of integers, and whether the object is const."""
    return callee.native.receiver, *_integer_widths(callee)


def _integer_widths(callee: Callee) -> list[int]:
    nodes = [node.name for parameter in callee.parameters for node in parameter.type.walk()]
    return [known_types.INTEGERS[name] for name in nodes if name in known_types.INTEGERS]


def _reach(call: TwinCall | None) -> int:
    return len(call.by_parameter) + len(call.keywords) + bool(call.options_parameter) if call else 0
