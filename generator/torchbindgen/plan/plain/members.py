"""Keeps count of what becomes of each member, while functions and variables are planned."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from torchbindgen.model import known_types as known
from torchbindgen.model.cpp_type import ARRAY, CppType
from torchbindgen.plan.ir.cpp import AccessVariable
from torchbindgen.plan.ir.expressions import Annotation
from torchbindgen.plan.ir.output import WRAP, BindingOutcome, Plan, Remedy, Subject
from torchbindgen.plan.ir.python import CallNative, PythonFunction, PythonVariable
from torchbindgen.plan.plain.defs import DefPlanner, Scope
from torchbindgen.plan.plain.ir import Def
from torchbindgen.plan.plain.terms import Create, Symbol, Term, call
from torchbindgen.plan.plain.types import Inexpressible

_NO_FORM = "plain pybind11 has no form for it"
_FOR_COPIES = Remedy("rebuilt")


class Tally:
    """A member that the plan binds stays bound only if it is confirmed here."""

    def __init__(self, plan: Plan) -> None:
        self._outcomes = plan.outcomes
        self.subjects = {outcome.member: outcome.subject for outcome in plan.outcomes}
        self._confirmed: set[str] = set()
        self._obstacles: dict[str, str] = {}
        self._further: list[BindingOutcome] = []

    def confirm(self, label: str) -> None:
        self._confirmed.add(label)

    def is_confirmed(self, label: str) -> bool:
        return label in self._confirmed

    @contextmanager
    def attempt(self, label: str) -> Iterator[None]:
        try:
            yield
        except Inexpressible as obstacle:
            self.refuse(label, str(obstacle))
        else:
            self.confirm(label)

    def refuse(self, label: str, reason: str) -> None:
        self._obstacles.setdefault(label, reason)

    def skip(self, subject: Subject, reason: str) -> None:
        """Reports as skipped a member for which the plan has no outcome."""
        self._further.append(BindingOutcome(subject, "skipped", reason))

    def outcomes(self) -> tuple[BindingOutcome, ...]:
        # Nothing here copies an object field by field, so a private field is no loss.
        kept = [self._revised(each) for each in self._outcomes if each.remedy != _FOR_COPIES]
        distinct = {(o.member, o.status, o.detail): o for o in (*kept, *self._further)}
        return tuple(sorted(distinct.values(), key=lambda outcome: outcome.member))

    def _revised(self, outcome: BindingOutcome) -> BindingOutcome:
        if outcome.status != "bound":
            return outcome
        obstacle = self._obstacles.get(outcome.member)
        if outcome.member in self._confirmed:
            partly = f"{outcome.detail}, but not in every form: {obstacle}"
            return replace(outcome, detail=partly) if obstacle else outcome
        reason = obstacle or self._obstacles.get(str(outcome.subject.entity), _NO_FORM)
        return replace(outcome, status="skipped", detail=reason, remedy=WRAP)


def plan_defs(scope: Scope, tally: Tally, function: PythonFunction) -> list[Def]:
    natives = {native.name: native for native in scope.binding.natives}
    found: dict[object, Def] = {}
    for overload in function.overloads:
        if not isinstance(overload.call, CallNative):
            continue  # a shorthand of Python's own, or the refusal of what is skipped already
        native = natives[overload.call.native]
        subject = tally.subjects.get(native.label)
        routine = subject.routine if subject else None
        with tally.attempt(native.label):
            made = DefPlanner(scope, function, overload, native, routine).plan()
            # pybind11 would never reach a const overload that has the same parameters.
            passed = tuple(parameter.type for parameter in native.parameters)
            found.setdefault((made.stub.parameters, passed), made)
    defs = list(found.values())
    return [replace(each, doc=function.doc) for each in defs[:1]] + defs[1:]


def read_variable(
    scope: Scope, variable: PythonVariable
) -> tuple[Symbol, Term, CppType, Annotation]:
    """The variable's name in C++, a copy of its value, and that copy's C++ and Python types."""
    native = next(each for each in scope.binding.natives if each.name == variable.read)
    access, types, cpp = native.call, scope.types, native.returns.decayed
    if not isinstance(access, AccessVariable):
        raise Inexpressible(_NO_FORM)
    name = Symbol(f"{scope.binding.cpp}::{access.name}" if access.scope == "class" else access.name)
    if cpp == known.C_STRING or cpp.name == "std::string_view":
        return name, Create(cpp, (name,), "cast"), cpp, types.gives(known.STRING)
    if cpp.name == ARRAY:
        listed = CppType("std::vector", (cpp.args[0].decayed,))
        ends = (call("std::begin", name), call("std::end", name))
        return name, Create(listed, ends), cpp, types.gives(listed)
    annotation = types.gives(cpp)
    if not types.conversions.of(cpp).copyable:
        raise Inexpressible(f"a {cpp} cannot be copied")
    return name, Create(cpp, (name,), "cast"), cpp, annotation


def label_of(scope: Scope, variable: PythonVariable) -> str:
    return next(each.label for each in scope.binding.natives if each.name == variable.read)
