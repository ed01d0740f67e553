"""The `__init__` of a class."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import takewhile

from torchbindgen.model.effects import Effects, Escape
from torchbindgen.model.spec import Class, Field, Option, Parameter, Routine
from torchbindgen.plan import names
from torchbindgen.plan.calls.natives import Candidate, plan_callee
from torchbindgen.plan.calls.overloads import Definition
from torchbindgen.plan.calls.routines import BoundOverload, RoutinePlanner
from torchbindgen.plan.classes.aggregates import braces_before, fields_in_order
from torchbindgen.plan.classes.fields import Fields
from torchbindgen.plan.classes.methods import ANY_ARGUMENTS
from torchbindgen.plan.entities.decisions import CONSTRUCTOR
from torchbindgen.plan.entities.inventory import Entry
from torchbindgen.plan.ir.cpp import Construct, Reinitialise
from torchbindgen.plan.ir.expressions import OMITTED, Annotation, Constant, Expression, Name
from torchbindgen.plan.ir.output import Status, Subject
from torchbindgen.plan.ir.python import (
    CallNative,
    ConstructFromOptions,
    Overload,
    PythonFunction,
    PythonParameter,
    Stub,
)
from torchbindgen.plan.types.conversions import Unbindable
from torchbindgen.plan.types.defaults import python_default
from torchbindgen.plan.types.options import options_of


@dataclass
class Constructors:
    function: PythonFunction | None = None
    bound: list[BoundOverload] = field(default_factory=list)
    fields: tuple[str, ...] | None = None  # those from whose values a constructor can be called
    new_container: str | None = None
    initialisers: tuple[tuple[str, str | None], ...] = ()
    converters: tuple[tuple[str, tuple[Expression, ...]], ...] = ()


class ConstructorPlanner:
    def __init__(self, planner: RoutinePlanner, fields: Fields, has_subclass: bool) -> None:
        self.planner = planner
        self.conversions = planner.conversions
        self.inventory = planner.inventory
        self.entry = planner.entry
        assert isinstance(self.entry.spec, Class)
        self.spec = self.entry.spec
        self.is_module = self.inventory.is_module(self.spec.cpp)
        self.fields = fields
        self.has_subclass = has_subclass
        self.declared = [r for r in self.spec.constructors if has_subclass or r.access == "public"]
        self.definition = Definition(
            inventory=self.inventory,
            module=self.entry.module,
            name=CONSTRUCTOR,
            role="constructor",
            decided=self.entry.decisions.member(CONSTRUCTOR),
        )

    def plan(self, stubs_of: Callable[[Entry], tuple[Stub, ...]]) -> Constructors:
        """`stubs_of` tells how another class is constructed."""
        if self.spec.abstract and not self.has_subclass:
            self._report(self.declared, "skipped", "the class is abstract")
            return Constructors()
        fixed = any(member.type.const and not member.static for member in self.spec.fields)
        if self.spec.aggregate and not self.spec.bases and (fixed or not self.declared):
            self._report(self.declared, "provided", "a constructor that takes the fields")
            bound = self._bind_braces()
        else:
            bound = self._bind(self.definition, self.declared)
        if not bound:
            return Constructors()
        settable = () if self.is_module else self._settable()
        self.entry.decisions.note_arguments(CONSTRUCTOR, [keyword.name for keyword in settable])
        function = self.planner.function(self.definition, bound, settable=settable)
        overloads = function.overloads
        is_filled = self.spec.aggregate and settable and not bound[0].callee.parameters
        if is_filled:
            overloads = (self._by_fields(bound[0], settable),)
        overloads += self._by_options(bound, stubs_of)
        function = replace(function, overloads=overloads, wrapper="constructor")
        return Constructors(
            function,
            bound,
            self._constructor_fields(bound),
            initialisers=tuple(self._initialisers()) if is_filled else (),
            converters=tuple(self._converters(bound)),
        )

    def plan_container(self, protocol: str) -> Constructors:
        """The runtime fills an empty C++ container."""
        others = [routine for routine in self.declared if routine.parameters]
        self._report(others, "provided", f"the arguments of torch.nn.{protocol}")
        definition = replace(
            self.definition, decided=replace(self.definition.decided, signature="")
        )
        bound = self._bind(definition, [r for r in self.declared if not r.parameters])
        return Constructors(fields=(), new_container=bound[0].callee.native.name if bound else None)

    def _bind(self, definition: Definition, routines: Sequence[Routine]) -> list[BoundOverload]:
        candidates = []
        for routine in routines:
            for_class = routine.access == "public" and not self.spec.abstract
            call = Construct(for_class=for_class, for_subclass=self.has_subclass)
            candidates.append(Candidate(subject=self._subject(routine), routine=routine, call=call))
        return self.planner.bind(definition, CONSTRUCTOR, candidates)

    def _report(self, routines: Sequence[Routine], status: Status, detail: str) -> None:
        for routine in routines:
            self.planner.collected.report(self._subject(routine), status, detail)

    def _subject(self, routine: Routine) -> Subject:
        return Subject(self.spec.cpp, self.spec.cpp.short_name, routine)

    def _bind_braces(self) -> list[BoundOverload]:
        """Binds construction by braces, for an aggregate with a field that cannot be set later."""
        members = [member for member in self.spec.fields if not member.static]
        parameters = (Parameter(name=m.name, type=m.type, default=m.default) for m in members)
        escapes = (Escape(i, "this") for i, m in enumerate(members) if self._may_point(m))
        routine = Routine(parameters=tuple(parameters), effects=Effects(escapes=tuple(escapes)))
        call = Construct(with_braces=True)
        candidate = Candidate(subject=self._subject(routine), routine=routine, call=call)
        return self.planner.bind(self.definition, CONSTRUCTOR, [candidate])

    def _may_point(self, member: Field) -> bool:
        return bool(self.conversions.contents.pointees(member.type))

    def _has_own_default(self, name: str) -> bool:
        """Whether no constructor gives a member another value than its initialiser does."""
        if self.spec.aggregate or names.is_libtorch(self.spec.cpp):
            return True
        written = [r.effects.written_fields if r.effects else None for r in self.declared]
        return all(
            fields is not None and not any(f.rpartition("::")[2] == name for f in fields)
            for fields in written
        )

    def _settable(self) -> list[PythonParameter]:
        settable = [
            (o.name, o.accepts, o.option, o.option.storage or o.name) for o in self.fields.options
        ]
        members: list[tuple[str, Annotation, Option | Field, str]] = [*settable]
        members += [
            (public.name, public.accepts, public.field, public.field.name)
            for public in self.fields.public
            if public.accepts
        ]
        keywords = []
        for name, accepts, member, storage in members:
            default = member.default if self._has_own_default(storage) else None
            shown = python_default(self.conversions, member.type, default) if default else None
            keywords.append(PythonParameter(name, accepts, shown or OMITTED, "keyword"))
        return keywords

    def _positional_count(self) -> int:
        """How many fields stand before the first that braces have and Python does not."""
        settable = [public.field for public in self.fields.public if public.accepts]
        if self.fields.options or any(
            row.reached_by == "base" for row in self.fields.rows.values()
        ):
            return len(settable) + len(self.fields.options) if self.fields.options else 0
        declared = fields_in_order(self.inventory, self.spec)
        pairs = zip(declared, settable, strict=False)
        leading = takewhile(lambda p: p[0] is p[1] and p[0].unsupported != "anonymous union", pairs)
        return len(list(leading))

    def _initialisers(self) -> Iterator[tuple[str, str | None]]:
        """The initialisers of fields whose defaults may name others: `hidden = 4 * width`."""
        for public in self.fields.public[1:]:
            if public.field.default != "?":
                continue
            braces = braces_before(self.inventory, self.spec, public.field)
            if braces is None or not self.spec.movable:
                yield public.name, None
                continue
            candidate = Candidate(
                subject=Subject(self.spec.cpp, f"(the default of {public.field.name})"),
                routine=Routine(effects=Effects()),
                call=Reinitialise(braces),
                receiver="struct",
            )
            definition = replace(
                self.definition, name=f"default_{public.name}", role="struct method"
            )
            try:
                callee = plan_callee(self.conversions, candidate)
                yield public.name, self.planner.add_native(definition, callee).native.name
            except Unbindable:
                yield public.name, None

    def _converters(
        self, bound: list[BoundOverload]
    ) -> Iterator[tuple[str, tuple[Expression, ...]]]:
        converting = self.conversions.converting_constructors(self.spec)
        for each in bound:
            defaults = [parameter.default for parameter in each.callee.parameters[1:]]
            is_plain = each.callee.parameters and all(defaults) and not self.has_subclass
            if each.candidate.routine in converting and is_plain:
                yield each.callee.native.name, tuple(filter(None, defaults))

    def _by_fields(self, empty: BoundOverload, settable: Sequence[PythonParameter]) -> Overload:
        """An aggregate takes its fields in order, as braces do."""
        presets = {
            name: Constant(value) for name, value in self.definition.decided.defaults.items()
        }
        count = self._positional_count()
        parameters = tuple(
            replace(
                parameter,
                default=presets.get(parameter.name, parameter.default),
                kind="positional" if index < count else "keyword",
            )
            for index, parameter in enumerate(settable)
        )
        values = tuple((parameter.name, Name(parameter.name)) for parameter in parameters)
        call = CallNative(form="constructor", native=empty.callee.native.name, values=values)
        return Overload(parameters=parameters, call=call, stubs=(Stub(parameters),))

    def _by_options(
        self, bound: list[BoundOverload], stubs_of: Callable[[Entry], tuple[Stub, ...]]
    ) -> tuple[Overload, ...]:
        """Lets `Net(3, depth=2)` stand for `Net(NetOptions(3).depth(2))`, if there is no twin."""
        for each in bound:
            taken = [parameter.type for parameter in each.callee.parameters]
            if len(taken) == 1 and options_of(self.conversions, taken[0]) and not each.twin:
                options = self.inventory.types[taken[0]]
                reference = self.inventory.reference(options, self.entry.module)
                if stubs := stubs_of(options):
                    call = ConstructFromOptions(self.entry.name, reference)
                    return (Overload(parameters=ANY_ARGUMENTS, call=call, stubs=stubs),)
        return ()

    def _constructor_fields(self, bound: list[BoundOverload]) -> tuple[str, ...] | None:
        rows = {(names.bare(name), m.type.decayed): name for name, m in self.fields.types.items()}
        found = []
        for each in bound:
            # A module's defaults may shape it, so each parameter must come from a field.
            needed = [p for p in each.callee.parameters if self.is_module or p.default is None]
            wanted = [(names.bare(parameter.cpp_name), parameter.type) for parameter in needed]
            if all(key in rows for key in wanted):
                found.append(tuple(rows[key] for key in wanted))
        return (max if self.is_module else min)(found, key=len, default=None)
