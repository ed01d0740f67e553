"""One Python function from the C++ overloads of one name."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from torchbindgen.model.cpp_type import CppType
from torchbindgen.model.spec import Routine
from torchbindgen.model.twin import TwinSignature
from torchbindgen.plan import calls, known_types
from torchbindgen.plan.calls import Site
from torchbindgen.plan.catalog import Entry
from torchbindgen.plan.conversions import Conversions, Unbindable
from torchbindgen.plan.decisions import CONSTRUCTOR
from torchbindgen.plan.natives import Callee, Target, callee
from torchbindgen.plan.output import Native, Outcome, Overload, PythonFunction, Status
from torchbindgen.plan.signatures import PythonParameter
from torchbindgen.plan.twins import TwinCall, TwinMatcher
from torchbindgen.readers.twins import parse_signature


@dataclass
class Collected:
    """What planning the members of one spec adds up to."""

    natives: list[Native] = field(default_factory=list)
    outcomes: list[Outcome] = field(default_factory=list)
    needs: set[CppType] = field(default_factory=set)


@dataclass(frozen=True)
class Candidate:
    routine: Routine
    target: Target
    label: str  # for the report


@dataclass
class BoundOverload:
    candidate: Candidate
    callee: Callee
    twin: TwinCall | None = None


def label(owner: str, routine: Routine) -> str:
    parameters = ", ".join(str(parameter.type) for parameter in routine.parameters)
    return f"{owner}({parameters}){' const' * routine.const}"


class RoutinePlanner:
    def __init__(self, conversions: Conversions, entry: Entry, collected: Collected) -> None:
        self.conversions = conversions
        self.entry = entry
        self.collected = collected

    def bind(self, site: Site, member: str, candidates: Sequence[Candidate]) -> list[BoundOverload]:
        """The overloads that Python can call, in the order to try them. Reports the others."""
        bound: list[BoundOverload] = []
        for candidate in sorted(candidates, key=_precedence):
            try:
                overload = label(member or self.entry.spec.name, candidate.routine)
                if reason := site.decided.skip or self.entry.decisions.member(overload).skip:
                    raise Unbindable(reason)
                if any(_shadows(other.routine, candidate.routine) for other in candidates):
                    raise Unbindable("C++ cannot tell it from the overload that has defaults")
                made = callee(self.conversions, candidate.routine, candidate.target, "")
            except Unbindable as obstacle:
                self._report(candidate, "skipped", str(obstacle))
                continue
            if any(_accepted(made) == _accepted(other.callee) for other in bound):
                self._report(candidate, "provided", "another overload takes the same arguments")
            else:
                bound.append(BoundOverload(candidate, made))
                if shorter := _without_opaque_defaults(candidate.routine):
                    made = callee(self.conversions, shorter, candidate.target, "")
                    bound.append(BoundOverload(candidate, made))
        bound.sort(key=lambda each: self._breadth(each.callee))
        self._match_twin(site, member, bound)
        if member == CONSTRUCTOR and any(each.twin for each in bound):
            bound = self._one_constructor(bound)
        for number, each in enumerate(bound, start=1):
            self._name(each, site, number)
            self._report(each.candidate, "bound", self._python_name(site))
        return bound

    def function(
        self,
        site: Site,
        bound: list[BoundOverload],
        doc: str = "",
        keywords: tuple[PythonParameter, ...] = (),
    ) -> PythonFunction:
        overloads: dict[object, Overload] = {}
        for each in bound:
            if each.twin is None:
                made = [calls.plain_overload(site, each.callee, keywords)]
            else:
                made = [calls.twin_overload(site, each.callee, each.twin)]
                if each.twin.options_slot:
                    made.append(calls.options_overload(site, each.callee, each.twin))
            for overload in made:
                overloads.setdefault(overload.stubs[0].parameters, overload)
        docs = dict.fromkeys(each.candidate.routine.doc for each in bound)
        makes_module = site.role == "function" and any(each.callee.gives_module for each in bound)
        return PythonFunction(
            name=site.name,
            overloads=tuple(overloads.values()),
            doc=site.decided.doc or "\n\n".join(filter(None, docs)) or doc,
            wrappers=("_rt.factory",) * makes_module,
        )

    def _match_twin(self, site: Site, member: str, bound: list[BoundOverload]) -> None:
        twin = self._twin_signature(site, member)
        known = [name for each in bound for s in each.callee.slots for name in (s.name, s.cpp_name)]
        self.entry.decisions.note_arguments(member, [*known, *(p.name for p in twin or ())])
        if twin is None:
            return
        is_module = self.conversions.catalog.is_module(self.entry.spec.cpp)
        for each in bound:
            shown = self._python_name(site).rpartition(f"{self.entry.module}.")[2]
            matcher = TwinMatcher(self.conversions, each.callee.slots, site.decided, shown)
            each.twin = matcher.match(twin, constructs_module=is_module and member == CONSTRUCTOR)

    def _twin_signature(self, site: Site, member: str) -> TwinSignature | None:
        if site.decided.signature is not None:
            return parse_signature(site.decided.signature)
        name = ".".join(filter(None, (self.entry.twin, member)))
        return self.conversions.catalog.request.twins.signatures.get(name)

    def _one_constructor(self, bound: list[BoundOverload]) -> list[BoundOverload]:
        """The twin's arguments and an options object do all that the shorthand overloads do."""
        matched = [each for each in bound if each.twin]
        best = max(matched, key=lambda each: _reach(each.twin))
        for each in bound:
            if each is not best:
                self._report(each.candidate, "provided", "torch's arguments, or an options object")
        return [best]

    def _breadth(self, made: Callee) -> tuple[int, int]:
        """Narrow overloads go first: an int also passes as a float, and a class as its base."""
        classes = self.conversions.catalog.classes
        wide = {*known_types.FLOATS, "c10::Scalar", "std::function", known_types.ANY_MODULE}
        nodes = [node for slot in made.slots for node in slot.type.walk()]
        holders = self.conversions.catalog.holders
        objects = [
            classes[c] for node in nodes if (c := holders.get(node, node.decayed)) in classes
        ]
        depth = sum(len(spec.bases) for spec in objects if not spec.options)
        return sum(node.name in wide for node in nodes), -depth

    def _name(self, each: BoundOverload, site: Site, number: int) -> None:
        member = "new" if site.role == "constructor" else site.name
        name = f"{self.entry.identifier}__{member}" + (f"__{number}" if number > 1 else "")
        each.callee = replace(each.callee, native=replace(each.callee.native, name=name))
        self.collected.natives.append(each.callee.native)
        self.collected.needs |= each.callee.needs

    def _python_name(self, site: Site) -> str:
        is_member = site.role != "constructor" and self.entry.spec.cpp in site.catalog.classes
        return f"{self.entry.python}.{site.name}" if is_member else self.entry.python

    def _report(self, candidate: Candidate, status: Status, detail: str) -> None:
        self.collected.outcomes.append(Outcome(candidate.label, status, detail))


def calling(prefix: str) -> Callable[[str], str]:
    return lambda arguments: f"{prefix}({arguments})"


def _precedence(candidate: Candidate) -> tuple[bool, int]:
    """Of overloads that look alike from Python, the first is kept: one that loses no digits."""
    types = [node.name for p in candidate.routine.parameters for node in p.type.walk()]
    return candidate.routine.const, -sum(name in ("double", "int64_t") for name in types)


def _without_opaque_defaults(routine: Routine) -> Routine | None:
    """A default that cannot be written out, such as a lambda, still applies to a shorter call."""
    opaque = [index for index, p in enumerate(routine.parameters) if p.default == "?"]
    return replace(routine, parameters=routine.parameters[: opaque[0]]) if opaque else None


def _shadows(longer: Routine, routine: Routine) -> bool:
    """Whether a call with all of the routine's arguments suits the longer one just as well."""
    count = len(routine.parameters)
    given, rest = longer.parameters[:count], longer.parameters[count:]
    same = [p.type.decayed for p in given] == [p.type.decayed for p in routine.parameters]
    is_rival = (longer.name, longer.const) == (routine.name, routine.const)
    return is_rival and same and bool(rest) and all(parameter.default for parameter in rest)


def _accepted(made: Callee) -> list[tuple[str, bool]]:
    return [(slot.annotation, slot.default is None) for slot in made.slots]


def _reach(call: TwinCall | None) -> int:
    return len(call.by_slot) + len(call.keywords) + bool(call.options_slot) if call else 0
