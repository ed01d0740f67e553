"""The `__init__` of a class."""

from dataclasses import dataclass, field, replace

from torchbindgen.model.spec import Class, Parameter, Routine
from torchbindgen.plan import names
from torchbindgen.plan.calls import Site
from torchbindgen.plan.decisions import CONSTRUCTOR
from torchbindgen.plan.defaults import python_default
from torchbindgen.plan.fields import Fields
from torchbindgen.plan.natives import OMITTED, Target
from torchbindgen.plan.options import options_of
from torchbindgen.plan.output import Outcome, Overload, PythonFunction, Status, Stub
from torchbindgen.plan.routines import BoundOverload, Candidate, RoutinePlanner, calling, label
from torchbindgen.plan.signatures import PythonParameter, printed, source_of


@dataclass
class Constructors:
    function: PythonFunction | None = None
    bound: list[BoundOverload] = field(default_factory=list)
    blank: tuple[str, ...] | None = None  # fields from whose values a constructor can be called


class ConstructorPlanner:
    def __init__(self, planner: RoutinePlanner, fields: Fields) -> None:
        self.planner = planner
        self.conversions = planner.conversions
        self.catalog = planner.conversions.catalog
        self.entry = planner.entry
        assert isinstance(self.entry.spec, Class)
        self.spec = self.entry.spec
        self.is_module = self.catalog.is_module(self.spec.cpp)
        self.fields = fields
        self.site = Site(
            catalog=self.catalog,
            module=self.entry.module,
            name=CONSTRUCTOR,
            role="constructor",
            decided=self.entry.decisions.member(CONSTRUCTOR),
        )

    def plan(self) -> Constructors:
        if self.spec.abstract:
            self.report(self.spec.constructors, "skipped", "the class is abstract")
            return Constructors()
        fixed = any(member.type.const and not member.static for member in self.spec.fields)
        if self.spec.aggregate and not self.spec.bases and (fixed or not self.spec.constructors):
            self.report(self.spec.constructors, "provided", "a constructor that takes the fields")
            bound = self._bind_braces()
        else:
            bound = self.bind(self.spec.constructors)
        if not bound:
            return Constructors()
        keywords = () if self.is_module else tuple(self._keywords())
        self.entry.decisions.note_arguments(CONSTRUCTOR, [keyword.name for keyword in keywords])
        function = self.planner.function(self.site, bound, keywords=keywords)
        overloads = function.overloads
        if self.spec.aggregate and keywords and not bound[0].callee.slots:
            overloads = (self._by_fields(bound[0], keywords),)
        function = replace(function, overloads=overloads, wrappers=("_rt.constructor",))
        return Constructors(function, bound, self._blank(bound))

    def bind(self, routines: tuple[Routine, ...]) -> list[BoundOverload]:
        target = Target(calling("new Bound_"), creates=True)
        candidates = [Candidate(routine, target, self._label(routine)) for routine in routines]
        return self.planner.bind(self.site, CONSTRUCTOR, candidates)

    def report(self, routines: tuple[Routine, ...], status: Status, detail: str) -> None:
        outcomes = [Outcome(self._label(routine), status, detail) for routine in routines]
        self.planner.collected.outcomes += outcomes

    def _label(self, routine: Routine) -> str:
        return label(f"{self.spec.cpp}::{self.spec.cpp.short_name}", routine)

    def _bind_braces(self) -> list[BoundOverload]:
        """For an aggregate with a field that cannot be set afterwards."""
        members = [member for member in self.spec.fields if not member.static]
        routine = Routine(
            parameters=tuple(
                Parameter(name=m.name, type=m.type, default=m.default) for m in members
            )
        )
        target = Target(lambda arguments: f"new Bound_{{{arguments}}}", creates=True)
        candidate = Candidate(routine, target, self._label(routine))
        return self.planner.bind(self.site, CONSTRUCTOR, [candidate])

    def _keywords(self) -> list[PythonParameter]:
        settable = [
            (o.name, o.accepts, o.option.type, o.option.default) for o in self.fields.options
        ]
        settable += [
            (public.name, str(public.conversion.accepts), public.field.type, public.field.default)
            for public in self.fields.public
            if not public.field.type.const
        ]
        return [
            PythonParameter(
                name,
                accepts,
                (default and python_default(self.conversions, cpp, default)) or OMITTED,
                "keyword",
            )
            for name, accepts, cpp, default in settable
        ]

    def _by_fields(self, empty: BoundOverload, keywords: tuple[PythonParameter, ...]) -> Overload:
        """An aggregate takes its fields in order, as braces do."""
        presets = self.site.decided.defaults
        parameters = [
            PythonParameter(
                p.name, p.annotation, source_of(presets[p.name]) if p.name in presets else p.default
            )
            for p in keywords
        ]
        values = ", ".join(f"{parameter.name!r}: {parameter.name}" for parameter in parameters)
        stub = Stub(parameters=("self", *printed(parameters, annotated=True)), returns="None")
        return Overload(
            parameters=("self", *printed(parameters, annotated=False)),
            body=(f"self._cpp_adopt(_native.{empty.callee.native.name}(), {{{values}}})",),
            stubs=(stub,),
        )

    def _blank(self, bound: list[BoundOverload]) -> tuple[str, ...] | None:
        rows = {(names.bare(name), m.type.decayed): name for name, m in self.fields.types.items()}
        found = []
        for each in bound:
            # A module's defaults may shape it, so each parameter must come from a field.
            slots = [s for s in each.callee.slots if self.is_module or s.default is None]
            wanted = [(names.bare(slot.cpp_name), slot.type) for slot in slots]
            if all(key in rows for key in wanted):
                found.append(tuple(rows[key] for key in wanted))
        return (max if self.is_module else min)(found, key=len, default=None)


def with_options_spread(
    planner: RoutinePlanner, constructors: Constructors, options_stubs: dict[str, tuple[Stub, ...]]
) -> PythonFunction | None:
    """Lets `Net(3, depth=2)` stand for `Net(NetOptions(3).depth(2))`, where there is no twin."""
    function, catalog = constructors.function, planner.conversions.catalog
    for each in constructors.bound:
        slots = each.callee.slots
        takes_options = len(slots) == 1 and options_of(planner.conversions, slots[0].type)
        if function and takes_options and not each.twin:
            options = catalog.types[slots[0].type]
            reference = catalog.reference(options, planner.entry.module)
            spread = Overload(
                parameters=("self", "*args", "**options"),
                body=(f"{planner.entry.name}.__init__(self, {reference}(*args, **options))",),
                stubs=options_stubs.get(options.python, ()),
            )
            if spread.stubs:
                return replace(function, overloads=(*function.overloads, spread))
    return function
