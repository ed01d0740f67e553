"""The methods of a class, those of bases that Python does not see included."""

import ast
from dataclasses import dataclass, field, replace

from torchbindgen.model.cpp_type import REFERENCE, CppType
from torchbindgen.model.override import Member
from torchbindgen.model.spec import Class, Parameter, Routine
from torchbindgen.plan import known_types, names
from torchbindgen.plan.calls import Role, Site, module_call, one_line, refusals
from torchbindgen.plan.fields import Fields
from torchbindgen.plan.natives import Target
from torchbindgen.plan.output import Outcome, Overload, PythonFunction, Status, Stub
from torchbindgen.plan.routines import BoundOverload, Candidate, RoutinePlanner, calling, label

_PROVIDED = {"operator=": "Python assigns by reference", "operator==": "== compares all fields"}
_FOR_MODULES = {"operator=": _PROVIDED["operator="], "pretty_print": "repr()"}
_PYTHON_NAMES = {"operator()": "__call__", "operator[]": "__getitem__"}
_TRAIN_HOOK = "_cpp_train"


@dataclass
class Methods:
    functions: list[PythonFunction] = field(default_factory=list)
    direct: bool = False  # a Sequential can call its forward with one tensor
    shortcut: str | None = None  # forward's native and its arity, if Python only passes them on


class MethodPlanner:
    def __init__(self, planner: RoutinePlanner, fields: Fields, reserved: frozenset[str]) -> None:
        self.planner = planner
        self.entry = planner.entry
        self.catalog = planner.conversions.catalog
        assert isinstance(self.entry.spec, Class)
        self.spec = self.entry.spec
        self.is_module = self.catalog.is_module(self.spec.cpp)
        self.role: Role = "module method" if self.is_module else "struct method"
        self.fields = fields
        self.reserved = reserved
        self.methods = Methods()
        base = self.catalog.python_base(self.spec)
        self.inherited = self.catalog.chain(self.catalog.classes[base.spec.cpp]) if base else []
        self.own: dict[str, list[Routine]] = {}
        for owner in self.catalog.chain(self.spec):
            if owner not in self.inherited:
                hidden = set(self.own)
                for routine in owner.methods:
                    if routine.name not in hidden:
                        self.own.setdefault(routine.name, []).append(routine)

    def plan(self, provided: str | None) -> Methods:
        """`provided` says what stands for all of them, if anything does."""
        for name, routines in self.own.items():
            decided = self.entry.decisions.member(name, names.legal(name))
            stand_in = provided or (_FOR_MODULES if self.is_module else _PROVIDED).get(name)
            if stand_in:
                self._report(routines, "provided", stand_in)
            else:
                self._add(name, routines, decided)
        for option in self.fields.options:
            if not option.option.storage and option.owner not in self.inherited:
                self._add_accessors(option.name, option.option.name, option.option.type)
        if self.is_module and (guards := self.entry.decisions.whole.refuse_state):
            self._add_plain("_cpp_refuse_state", ("self", "computes"), *refusals(guards))
        return self.methods

    def _add(self, name: str, routines: list[Routine], decided: Member) -> None:
        known = {
            routine.name for owner in self.catalog.chain(self.spec) for routine in owner.methods
        }
        for sibling in {*decided.also, *(r.target(name) for r in decided.redirects)} - known:
            self.entry.decisions.complain(f"there is no member '{sibling}'")
        python = decided.rename or self._python_name(name)
        if python is None:
            self._report(routines, "skipped", "an operator; give it a `rename` in an override")
            return
        routines = routines + [
            routine for also in decided.also for routine in self.own.get(also, [])
        ]
        static = all(routine.static for routine in routines)
        site = self._site(python, "function" if static else self.role, decided)
        reported = len(self.planner.collected.outcomes)
        bound = self.planner.bind(site, name, [self._candidate(r, static) for r in routines])
        if not bound:
            self._refuse_inherited(name, python, self.planner.collected.outcomes[reported].detail)
            return
        function = replace(self.planner.function(site, bound), static=static)
        slots = [row.name for row in self.fields.rows.values() if row.is_slot]
        if self.is_module and not static and python in map(names.bare, slots):
            function = replace(function, wrappers=("_rt.unless_registered",))
        self.methods.functions.append(function)
        if self.is_module and python == "forward" == name:
            self._add_direct(bound, decided)
            self._add_shortcut(bound, function, decided)

    def _site(self, name: str, role: Role, decided: Member) -> Site:
        module = self.entry.module
        return Site(catalog=self.catalog, module=module, name=name, role=role, decided=decided)

    def _python_name(self, name: str) -> str | None:
        if not name.isidentifier():
            return None if self.is_module else _PYTHON_NAMES.get(name)
        if self.is_module and name == "train" and all(r.virtual for r in self.own[name]):
            return _TRAIN_HOOK
        return names.legal(name, self.reserved)

    def _candidate(self, routine: Routine, static: bool) -> Candidate:
        if static:
            scope = self.spec.holder if routine.on_holder else "Bound_"
            target = Target(calling(f"{scope}::{routine.name}"))
        elif self.is_module:
            target = Target(calling(f"self.as<Bound_>().{routine.name}"), "tbg::Self self")
        else:
            target = Target(calling(f"self.{routine.name}"), "Bound_& self")
        return Candidate(routine, target, label(f"{self.spec.cpp}::{routine.name}", routine))

    def _add_accessors(self, python: str, name: str, cpp: CppType) -> None:
        """For an option whose setter may do more than assign."""
        itself = CppType(REFERENCE, (self.spec.cpp,))
        value = Parameter(name="value", type=CppType(REFERENCE, (replace(cpp, const=True),)))
        getter = self._candidate(Routine(name=name, returns=cpp), static=False)
        setter = self._candidate(Routine(name=name, parameters=(value,), returns=itself), False)
        # Through `self`, as a base's setter returns only the base.
        chained = replace(setter.target, call=lambda given: f"(self.{name}({given}), self)")
        if self.is_module:
            chained = replace(
                chained,
                call=lambda given: f"(self.as<Bound_>().{name}({given}), self.as<Bound_>())",
            )
        site = self._site(python, self.role, Member())
        bound = self.planner.bind(site, name, [getter, replace(setter, target=chained)])
        self.methods.functions.append(self.planner.function(site, bound))

    def _add_direct(self, bound: list[BoundOverload], decided: Member) -> None:
        def takes_one(routine: Routine) -> bool:
            return bool(routine.parameters) and all(p.default for p in routine.parameters[1:])

        single = [routine for routine in self.own["forward"] if takes_one(routine)]
        single = [r for r in single if r.parameters[0].type.decayed == known_types.TENSOR]
        chosen = [each for each in bound if [each.candidate.routine] == single]
        if not chosen or decided.defaults or single[0].returns.decayed != known_types.TENSOR:
            return
        first = single[0].parameters[0].type
        self.methods.direct = not first.is_reference or first.args[0].const
        passed = (
            chosen[0].twin.parameters[0].name if chosen[0].twin else chosen[0].callee.slots[0].name
        )
        others = {p.name for p in chosen[0].twin.parameters} if chosen[0].twin else set()
        others = (others | {slot.name for slot in chosen[0].callee.slots}) - {passed}
        conditions = ["True"] if decided.before else []
        guards = [guard.when for guard in (*decided.refuse, *decided.warn)]
        for when in (*guards, *(redirect.when for redirect in decided.redirects)):
            used = {n.id for n in ast.walk(ast.parse(when)) if isinstance(n, ast.Name)}
            if not used & others:  # those have their defaults in such a call
                conditions.append("True" if passed in used else f"({one_line(when)})")
        if conditions:
            answer = "True" if "True" in conditions else " or ".join(conditions)
            self._add_plain("_cpp_needs_python", ("self",), f"return {answer}")

    def _add_shortcut(
        self, bound: list[BoundOverload], forward: PythonFunction, decided: Member
    ) -> None:
        callee, overload = bound[0].callee, forward.overloads[0]
        passed = [parameter.partition("=")[0] for parameter in overload.parameters[1:]]
        call = module_call(callee, passed)
        # `_cpp_needs_python` speaks for conditions on the module, and only with one input.
        is_guarded = bool(decided.refuse or decided.warn or decided.redirects)
        is_covered = self.methods.direct and len(passed) == 1 and not decided.before
        only_calls = len(overload.body) == 1 or (is_guarded and is_covered)
        if len(forward.overloads) == 1 and overload.body[-1] == call and only_calls:
            self.methods.shortcut = f"(_native.{callee.native.name}, {len(passed)})"

    def _refuse_inherited(self, name: str, python: str, reason: str) -> None:
        """C++ would not call the base's method, so Python must not fall back on it."""
        hides = any(routine.name == name for base in self.inherited for routine in base.methods)
        is_replaced = any(python == rename for _, rename in self.entry.decisions.renames())
        if (hides or name == "forward") and not is_replaced:
            message = f"{self.entry.name}.{python} is not bound: {reason}"
            parameters = ("self", "*args", "**kwargs")
            self._add_plain(python, parameters, f"raise NotImplementedError({message!r})")

    def _add_plain(self, name: str, parameters: tuple[str, ...], *body: str) -> None:
        typed = tuple(p if p == "self" else f"{p}: builtins.object" for p in parameters)
        stubs = (Stub(parameters=typed, returns="typing.NoReturn"),)
        overload = Overload(parameters=parameters, body=body, stubs=stubs)
        self.methods.functions.append(PythonFunction(name=name, overloads=(overload,)))

    def _report(self, routines: list[Routine], status: Status, detail: str) -> None:
        self.planner.collected.outcomes += [
            Outcome(label(f"{self.spec.cpp}::{routine.name}", routine), status, detail)
            for routine in routines
        ]
