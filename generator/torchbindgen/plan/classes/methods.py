"""The methods of a class, those of bases that Python does not see included."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

from torchbindgen.model import known_types
from torchbindgen.model.cpp_type import POINTER, REFERENCE, VOID, CppType
from torchbindgen.model.override import MemberOverride
from torchbindgen.model.spec import Class, Function, Option, Parameter, Routine
from torchbindgen.plan import names
from torchbindgen.plan.calls.natives import Candidate
from torchbindgen.plan.calls.overloads import Definition, Role
from torchbindgen.plan.calls.routines import BoundOverload, RoutinePlanner
from torchbindgen.plan.calls.shortcuts import plan_shortcuts
from torchbindgen.plan.classes import ranges
from torchbindgen.plan.classes.fields import Fields
from torchbindgen.plan.ir.cpp import (
    AssignItem,
    Call,
    CallFunction,
    CallMethod,
    CallProtected,
    CallSetter,
    Receiver,
)
from torchbindgen.plan.ir.expressions import OBJECT, TypeName
from torchbindgen.plan.ir.output import RENAME, Status, Subject
from torchbindgen.plan.ir.python import (
    NotBound,
    Overload,
    PythonFunction,
    PythonParameter,
    Shortcuts,
    Stub,
)
from torchbindgen.plan.types.conversions import Unbindable

NO_SPECIAL_METHOD = "an operator; give it a `rename` in an override"
_PROVIDED = {"operator=": "Python assigns by reference"}
_FOR_MODULES = {
    **_PROVIDED,
    "pretty_print": "repr()",
    "_forward_populate_default_args": "the defaults of forward()",  # FORWARD_HAS_DEFAULT_ARGS
}
_OF_AUTOGRAD = dict.fromkeys(("forward", "backward"), "apply()")
_PYTHON_NAMES = {"operator()": "__call__", "operator[]": "__getitem__"}
ANY_ARGUMENTS = (
    PythonParameter("args", OBJECT, kind="args"),
    PythonParameter("kwargs", OBJECT, kind="kwargs"),
)


@dataclass
class Methods:
    functions: list[PythonFunction] = field(default_factory=list)
    shortcuts: Shortcuts | None = None  # None if `forward` is left to the Python base
    passes: list[CppType] = field(default_factory=list)
    forward_label: str = ""
    properties: list[tuple[str, str, str | None]] = field(default_factory=list)


class MethodPlanner:
    def __init__(self, planner: RoutinePlanner, fields: Fields, reserved: frozenset[str]) -> None:
        self.planner = planner
        self.entry = planner.entry
        self.inventory = planner.inventory
        self.collected = planner.collected
        assert isinstance(self.entry.spec, Class)
        self.spec = self.entry.spec
        self.is_module = self.inventory.is_module(self.spec.cpp)
        self.role: Role = "module method" if self.is_module else "struct method"
        self.fields = fields
        self.reserved = reserved
        self.methods = Methods()
        base = self.inventory.python_base(self.spec)
        self.inherited = self.inventory.chain(self.inventory.classes[base.spec.cpp]) if base else []
        self.own: dict[str, list[Routine]] = {}
        self.owners: dict[str, Class] = {}
        for owner in self.inventory.chain(self.spec):
            if owner in self.inherited:
                continue
            for routine in owner.methods:
                if self.owners.setdefault(routine.name, owner) is owner and self._can_call(routine):
                    self.own.setdefault(routine.name, []).append(routine)
        chain = self.inventory.chain(self.spec)
        self.own_classes = [owner.cpp for owner in chain if owner not in self.inherited]
        self.spellings: dict[Routine, str] = {}  # of instantiations, whose names are Python's
        for made in self.inventory.instantiations_in(self.own_classes):
            self._add_instantiation(made)
        self.stand_ins = _FOR_MODULES if self.is_module else _PROVIDED
        if any(base.name == known_types.AUTOGRAD_FUNCTION for base in self.spec.bases):
            self._add_apply()

    def add_named(
        self, provided: str | None, is_special: Callable[[Routine], bool]
    ) -> list[Routine]:
        """Adds the methods that Python calls by name, and returns those left for special methods.

        `provided` says what stands for all of them, if anything does.
        """
        special: list[Routine] = []
        for name, routines in self.own.items():
            decided = self.entry.decisions.member(name, names.legal(name))
            if not (provided or decided.rename):
                special += filter(is_special, routines)
                routines = [r for r in routines if r not in special and not self._only_iterates(r)]
            if not routines:
                continue
            if stand_in := provided or self.stand_ins.get(name):
                self._report(routines, "provided", stand_in)
            elif self.is_module and name == "train" and all(r.virtual for r in routines):
                self._report(routines, "bound", f"{self.entry.python}.train")  # by the runtime
            else:
                self._add(name, routines, decided)
        for option in self.fields.options:
            if not option.option.storage and option.owner not in self.inherited:
                self._add_accessors(option.name, option.option)
        return special

    def function(self, python: str, member: str, calls: list[Candidate]) -> PythonFunction | None:
        """The special method `python`, which stands for the C++ member named `member`."""
        decided = replace(self.entry.decisions.member(member), rename=None)
        definition = self._definition(python, self.role, decided)
        bound = self.planner.bind(definition, member, calls)
        return self.planner.function(definition, bound) if bound else None

    def _add_instantiation(self, made: Function) -> None:
        spelling = replace(made.cpp, name=made.cpp.short_name, scope=None)
        for routine in (replace(each, name=made.name) for each in made.overloads):
            self.own.setdefault(made.name, []).append(routine)
            self.spellings[routine] = str(spelling)

    def _add_apply(self) -> None:
        """An autograd function's `apply` takes the parameters of `forward`, less the context."""
        self.stand_ins = self.stand_ins | _OF_AUTOGRAD
        if "apply" in self.owners:
            return
        for forward in self.own.get("forward", []):
            effects = forward.effects and replace(
                forward.effects, escapes=(), null_tested=(), extents=()
            )
            apply = replace(
                forward, name="apply", parameters=forward.parameters[1:], effects=effects
            )
            self.own.setdefault("apply", []).append(apply)

    def _only_iterates(self, routine: Routine) -> bool:
        """Whether it is a `begin` or an `end` whose iterator means nothing to Python."""
        if routine.name.removeprefix("c") not in ranges.ENDS or routine.parameters:
            return False
        if not ranges.range_of(self.inventory, self.spec):
            return False
        try:
            conversion = self.planner.conversions.of(routine.returns)
        except Unbindable:
            return True
        return routine.returns.name == POINTER and conversion.refers

    def report_ends(self) -> None:
        """Reports `begin` and `end`, but for the one that planning `__iter__` has reported."""
        reported = {outcome.subject for outcome in self.collected.outcomes}
        ends = [r for each in self.own.values() for r in each if self._only_iterates(r)]
        ends = [routine for routine in ends if self._subject(routine) not in reported]
        if any(function.name == "__iter__" for function in self.methods.functions):
            self._report(ends, "provided", "iteration")
        else:
            self._report(ends, "skipped", "it serves iteration, which is not bound")

    def python_name(self, owner: Class, routine: Routine) -> str | None:
        """The Python name of an own or inherited method. None if Python does not see it."""
        declarer = self.inventory.types.get(owner.cpp, self.entry)
        decided = declarer.decisions.member(routine.name, names.legal(routine.name))
        return None if decided.skip else decided.rename or self._default_name(routine.name)

    def _can_call(self, routine: Routine) -> bool:
        return routine.access == "public" or (routine.access == "protected" and not self.spec.final)

    def _add(self, name: str, routines: list[Routine], decided: MemberOverride) -> None:
        known = {r.name for owner in self.inventory.chain(self.spec) for r in owner.methods}
        for sibling in {*decided.also, *(r.target(name) for r in decided.redirects)} - known:
            self.entry.decisions.complain(f"there is no member '{sibling}'")
        python = decided.rename or self._default_name(name)
        if python is None:
            remedy = None if decided.skip else RENAME
            obstacle = Unbindable(decided.skip or NO_SPECIAL_METHOD, remedy)
            for routine in routines:
                self.collected.skip(self._subject(routine), obstacle)
            return
        if self.is_module and python == "forward":
            self.methods.shortcuts = Shortcuts()
        routines = routines + [r for also in decided.also for r in self.own.get(also, [])]
        static = all(routine.static for routine in routines)
        definition = self._definition(python, "function" if static else self.role, decided)
        reported = len(self.planner.collected.outcomes)
        candidates = [self.candidate(routine, python, static) for routine in routines]
        bound = self.planner.bind(definition, name, candidates)
        if not bound:
            self._refuse_inherited(name, python, self.planner.collected.outcomes[reported].detail)
            return
        function = self.planner.function(definition, bound)
        slots = [names.bare(row.name) for row in self.fields.rows.values() if row.is_slot]
        if static:
            function = replace(function, kind="static method")
        elif self.is_module and python in slots:
            function = replace(function, wrapper="unless_registered")
        self.methods.functions.append(self._checking_indices(function))
        if decided.property:
            setter = decided.setter and self.python_name(self.spec, Routine(name=decided.setter))
            self.methods.properties.append((decided.property, python, setter))
        if python == "__getitem__":
            self._add_item_assignment(name, [each.candidate for each in bound])
        if self.is_module and python == "forward" == name and not static:
            has_defaults = bool(decided.defaults)
            self.methods.shortcuts = plan_shortcuts(function, self.own[name], bound, has_defaults)
            self.methods.passes = self._passed_types(bound)
            self.methods.forward_label = bound[0].callee.native.label

    def _add_item_assignment(self, name: str, readers: list[Candidate]) -> None:
        writers = []
        for reader in filter(self._gives_assignable_item, readers):
            routine = reader.routine
            item = CppType(REFERENCE, (replace(routine.returns.decayed, const=True),))
            parameters = (*routine.parameters, Parameter(name="value", type=item))
            routine = replace(routine, parameters=parameters, returns=VOID, effects=None)
            # With a subject of its own, an assignment that does not compile leaves reading bound.
            subject = replace(reader.subject, member=f"{name}=", routine=routine)
            writer = replace(reader, subject=subject, routine=routine, virtual_name=None)
            writers.append(replace(writer, call=AssignItem()))
        if function := self.function("__setitem__", name, writers):
            self.methods.functions.append(self._checking_indices(function))

    def _checking_indices(self, function: PythonFunction) -> PythonFunction:
        is_access = function.name in ("__getitem__", "__setitem__")
        is_checked = is_access and ranges.is_sequence(self.inventory, self.spec)
        return replace(function, wrapper="indexing") if is_checked else function

    def _gives_assignable_item(self, reader: Candidate) -> bool:
        routine = reader.routine
        is_plain = reader.call == CallMethod("operator[]") and len(routine.parameters) == 1
        if not (is_plain and routine.returns.is_mutable_reference):
            return False
        key = routine.parameters[0].type
        item = self.planner.conversions.of(routine.returns)
        is_read = key.name != POINTER and (not key.is_reference or key.args[0].const)
        return bool(
            is_read and item.accepts and item.copyable and not (item.is_view or item.refers)
        )

    def _definition(self, name: str, role: Role, decided: MemberOverride) -> Definition:
        return Definition(
            inventory=self.inventory,
            module=self.entry.module,
            name=name,
            role=role,
            decided=decided,
        )

    def _default_name(self, name: str) -> str | None:
        if not name.isidentifier():
            return None if self.is_module else _PYTHON_NAMES.get(name)
        return names.legal(name, self.reserved)

    def candidate(
        self, routine: Routine, python: str | None = None, static: bool = False
    ) -> Candidate:
        """`python` is the name under which a Python subclass overrides it."""
        subject, name = self._subject(routine), self.spellings.get(routine, routine.name)
        if static:
            scope = self.spec.holder if routine.on_holder else None
            call: Call = CallFunction(name, scope or "class")
            return Candidate(subject=subject, routine=routine, call=call)
        call = CallMethod(name)
        if routine.access == "protected":
            call = CallProtected(self.owners[routine.name].cpp, routine)
        receiver: Receiver = "const struct" if routine.const else "struct"
        # A user's class may inherit a method of libtorch's that it leaves to Python to define.
        is_overridable = routine.virtual and (routine.pure or not names.is_libtorch(self.spec.cpp))
        return Candidate(
            subject=subject,
            routine=routine,
            call=call,
            receiver="module" if self.is_module else receiver,
            virtual_name=python if is_overridable else None,
        )

    def _add_accessors(self, python: str, option: Option) -> None:
        """Adds a getter and a setter, for an option whose setter may do more than assign."""
        name, cpp = option.name, option.type
        itself = CppType(REFERENCE, (self.spec.cpp,))
        value = Parameter(name="value", type=CppType(REFERENCE, (replace(cpp, const=True),)))
        getters = [Routine(name=name, returns=cpp, const=not self.is_module)]
        has_parts = self.planner.conversions.is_object(cpp) or cpp.name in known_types.CONTAINERS
        if option.mutable and has_parts:
            getters.insert(0, Routine(name=name, returns=CppType(REFERENCE, (cpp,))))
        routine = Routine(name=name, parameters=(value,), returns=itself)
        setter = replace(self.candidate(routine, python), call=CallSetter(name))
        definition = self._definition(python, self.role, MemberOverride())
        candidates = [*(self.candidate(getter, python) for getter in getters), setter]
        bound = self.planner.bind(definition, name, candidates)
        self.methods.functions.append(self.planner.function(definition, bound))

    def _passed_types(self, bound: list[BoundOverload]) -> list[CppType]:
        routines = [each.candidate.routine for each in bound]
        types = [t for r in routines for t in (r.returns, *(p.type for p in r.parameters))]
        wanted = dict.fromkeys(cpp.decayed for cpp in types if cpp != VOID)
        can_pass = self.planner.conversions.can_reach_hooks
        return [cpp for cpp in wanted if cpp != known_types.TENSOR and can_pass(cpp)]

    def _refuse_inherited(self, name: str, python: str, reason: str) -> None:
        """C++ would not call the base's method, so Python must not fall back on it."""
        hides = any(routine.name == name for base in self.inherited for routine in base.methods)
        is_replaced = any(python == rename for _, rename in self.entry.decisions.renames())
        if (hides or name == "forward") and not is_replaced:
            overload = Overload(
                parameters=ANY_ARGUMENTS,
                call=NotBound(f"{self.entry.name}.{python} is not bound: {reason}"),
                stubs=(Stub(ANY_ARGUMENTS, TypeName("typing.NoReturn")),),
            )
            function = PythonFunction(name=python, kind="method", overloads=(overload,))
            self.methods.functions.append(function)

    def _report(self, routines: list[Routine], status: Status, detail: str) -> None:
        for routine in routines:
            self.collected.report(self._subject(routine), status, detail)

    def _subject(self, routine: Routine) -> Subject:
        owner = self.owners.get(routine.name, self.spec)
        return Subject(self.spec.cpp, routine.name, routine, declarer=owner.cpp)
