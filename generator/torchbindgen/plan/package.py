"""Plans every spec, then picks what was asked for and lays it out in modules and shards."""

from collections.abc import Iterable
from dataclasses import replace
from fnmatch import fnmatchcase

from torchbindgen.errors import UserError
from torchbindgen.model import known_types
from torchbindgen.model.cpp_type import CppType
from torchbindgen.model.spec import Class, Enum, Function, Variable
from torchbindgen.model.spelling import respell
from torchbindgen.model.stored_form import suggestion
from torchbindgen.plan import names
from torchbindgen.plan.calls.kernels import KernelPlanner
from torchbindgen.plan.calls.natives import Candidate
from torchbindgen.plan.calls.overloads import Definition
from torchbindgen.plan.calls.routines import Collected, RoutinePlanner
from torchbindgen.plan.classes import operators
from torchbindgen.plan.classes.planner import ClassPlanner
from torchbindgen.plan.classes.variables import plan_variable
from torchbindgen.plan.entities.inventory import ROOT_NAMES, Entry, Inventory, headers_of
from torchbindgen.plan.ir.cpp import Binding, Caster, MappedType
from torchbindgen.plan.ir.expressions import TypeName, in_runtime
from torchbindgen.plan.ir.output import BindingOutcome, Plan, Planned, Subject
from torchbindgen.plan.ir.python import (
    Alias,
    ClassInfo,
    PythonClass,
    PythonEnum,
    PythonFunction,
    PythonModule,
    PythonVariable,
)
from torchbindgen.plan.ir.request import PlanRequest
from torchbindgen.plan.sharding import shards
from torchbindgen.plan.sources import Sources, call_of
from torchbindgen.plan.types.conversions import Conversions


def plan_package(request: PlanRequest) -> Plan:
    inventory = Inventory(request)
    conversions = Conversions(inventory)
    planned = _plan_entries(conversions)
    kernels = KernelPlanner(conversions, planned)
    planned = {name: kernels.marked(each) for name, each in planned.items()}
    chosen = _chosen(inventory, planned)
    used = {cpp for entry in chosen for cpp in planned[entry.python].needs}
    tags = sorted((cpp for cpp in used if cpp.namespace == known_types.TAGS), key=str)
    outcomes = [outcome for entry in chosen for outcome in planned[entry.python].outcomes]
    outcomes += [] if request.only else [*inventory.left_out, *operators.without_a_class(inventory)]
    outcomes += [outcome for entry in chosen for outcome in _vanished(inventory, entry)]
    bound = [entry for entry in chosen if planned[entry.python].python]
    distinct = {(outcome.member, outcome.status, outcome.detail): outcome for outcome in outcomes}
    mappings = request.overrides.types
    in_prelude = _casters_of_mappings(conversions)
    sources = Sources(request.specs)
    bindings = (_placed(conversions, planned[e.python], in_prelude, sources) for e in bound)
    modules = _with_unbound_variables(_modules(inventory, bound, planned), request, outcomes)
    modules[0].tensor_functions = kernels.functions_of(planned[entry.python] for entry in bound)
    modules[0].kernel_facts = kernels.facts
    return Plan(
        package=request.package,
        modules=modules,
        shards=shards(_wrapping_once(bindings), sources),
        tags=tuple((tag, conversions.tag_string(tag)) for tag in tags),
        mapped_types=tuple(
            MappedType(cpp=cpp, via=respell(m.via), from_via=m.from_via, to_via=m.to_via)
            for cpp, m in conversions.mapped.items()
        ),
        casters=in_prelude,
        extra_cpp=request.overrides.cpp,
        class_effects=request.class_effects,
        outcomes=tuple(sorted(distinct.values(), key=lambda outcome: outcome.member)),
        left_out=request.left_out,
        unmatched=(
            *inventory.matcher.unmatched(),
            *kernels.unmatched,
            *(
                (mapping.place, f"nothing has the type {mapping.type}")
                for mapping in mappings
                if not conversions.has_seen(respell(mapping.type))
            ),
        ),
    )


def _plan_entries(conversions: Conversions) -> dict[str, Planned]:
    planned: dict[str, Planned] = {}
    started: set[str] = set()

    def plan(entry: Entry) -> PythonClass | None:
        """A class asks for the plans of its base and its options."""
        if entry.python not in started:
            started.add(entry.python)
            match entry.spec:
                case Class(incomplete=True):
                    planned[entry.python] = _plan_handle(entry)
                case Class():
                    planned[entry.python] = ClassPlanner(conversions, entry, plan).plan()
                case Enum():
                    planned[entry.python] = _plan_enum(conversions, entry, entry.spec)
                case Function():
                    planned[entry.python] = _plan_function(conversions, entry, entry.spec)
                case Variable():
                    planned[entry.python] = _plan_variable(conversions, entry, entry.spec)
        made = planned[entry.python].python if entry.python in planned else None
        return made if isinstance(made, PythonClass) else None

    for entry in conversions.inventory.entries:
        plan(entry)
    return planned


def _casters_of_mappings(conversions: Conversions) -> tuple[Caster, ...]:
    vias = (respell(mapping.via) for mapping in conversions.mapped.values())
    return conversions.casters({node.decayed for via in vias for node in via.walk()})


def _placed(
    conversions: Conversions, planned: Planned, known: tuple[Caster, ...], sources: Sources
) -> Binding:
    """The binding, with the casters and the source that its shard must include."""
    casters = (caster for caster in conversions.casters(planned.needs) if caster not in known)
    source = sources.to_include(planned.binding.cpp, planned.needs)
    return replace(planned.binding, casters=tuple(casters), source=source)


def _wrapping_once(bindings: Iterable[Binding]) -> list[Binding]:
    """A forward that several classes inherit gets its wrapper beside the first."""
    first: dict[str, Binding] = {}
    return [
        replace(
            b, wrapped=tuple(f for f in b.wrapped if first.setdefault(f.routine.symbol, b) is b)
        )
        for b in bindings
    ]


def _vanished(inventory: Inventory, entry: Entry) -> Iterable[BindingOutcome]:
    spec = entry.spec
    hidden = (
        [c for c in inventory.chain(spec)[1:] if c.base_only] if isinstance(spec, Class) else []
    )
    for drift in (drift for owner in (spec, *hidden) for drift in owner.drift):
        if drift.change == "vanished":
            reason = f"{headers_of(spec)} no longer declare `{drift.was}`"
            yield BindingOutcome(Subject(spec.cpp, drift.member), "skipped", reason)


def _planned(
    entry: Entry, python: PythonEnum | PythonFunction | PythonVariable | None, collected: Collected
) -> Planned:
    binding = Binding(
        kind="enum" if isinstance(entry.spec, Enum) else "function",
        identifier=entry.identifier,
        python=entry.python,
        cpp=entry.spec.cpp,
        spec=entry.spec_file,
        header=entry.spec.header,
        natives=tuple(collected.natives),
    )
    outcomes, needs = tuple(collected.outcomes), frozenset(collected.needs)
    return Planned(binding=binding, python=python, outcomes=outcomes, needs=needs)


def _plan_handle(entry: Entry) -> Planned:
    collected = Collected()
    collected.report(Subject(entry.spec.cpp), "bound", entry.python)
    planned = _planned(entry, None, collected)
    python = PythonClass(
        name=entry.name,
        bases=(in_runtime("Handle"),),
        base_module="",
        stub_bases=(TypeName(in_runtime("Handle")),),
        spec=entry.spec_file,
        doc=entry.decisions.whole.doc or entry.spec.doc,
        info=ClassInfo(name=entry.python),
    )
    return replace(planned, binding=replace(planned.binding, kind="handle"), python=python)


def _plan_enum(conversions: Conversions, entry: Entry, spec: Enum) -> Planned:
    collected = Collected()
    collected.report(Subject(spec.cpp), "bound", entry.python)
    members = names.enumerators(spec)
    python = PythonEnum(
        name=entry.name,
        spec=entry.spec_file,
        doc=entry.decisions.whole.doc or spec.doc,
        values=tuple((members[value.name], value.value) for value in spec.values),
        is_int=spec.unscoped,
        is_flag=spec.flags,
        is_signed_flag=spec.flags
        and not spec.unscoped
        and any(value.value < 0 for value in spec.values),
        printer=operators.plan_printer(RoutinePlanner(conversions, entry, collected)),
    )
    planned = _planned(entry, python, collected)
    read = () if names.is_libtorch(spec.cpp) else tuple((v.name, v.value) for v in spec.values)
    return replace(planned, binding=replace(planned.binding, enumerators=read))


def _plan_variable(conversions: Conversions, entry: Entry, spec: Variable) -> Planned:
    collected = Collected()
    planner = RoutinePlanner(conversions, entry, collected)
    python = plan_variable(planner, Subject(spec.cpp), spec, entry.name, entry.decisions.whole)
    return _planned(entry, python, collected)


def _plan_function(conversions: Conversions, entry: Entry, spec: Function) -> Planned:
    inventory, decided = conversions.inventory, entry.decisions.whole
    collected = Collected()
    planner = RoutinePlanner(conversions, entry, collected)
    definition = Definition(
        inventory=inventory, module=entry.module, name=entry.name, role="function", decided=decided
    )
    candidates = [
        Candidate(
            subject=Subject(spec.cpp, "", r), routine=replace(r, static=True), call=call_of(spec, r)
        )
        for r in spec.overloads
    ]
    bound = planner.bind(definition, "", candidates)
    for sibling in (redirect.target(entry.name) for redirect in decided.redirects):
        if other := inventory.by_python.get(names.dotted(entry.module, sibling)):
            collected.needs.add(other.spec.cpp)
        else:
            entry.decisions.complain(f"there is no function '{sibling}'")
    return _planned(
        entry, planner.function(definition, bound, spec.doc) if bound else None, collected
    )


def _chosen(inventory: Inventory, planned: dict[str, Planned]) -> list[Entry]:
    """The entries that `only` names, and all that those need."""
    if not inventory.request.only:
        return inventory.entries
    pending: list[CppType] = []
    for pattern in inventory.request.only:
        hits = [
            e for e in inventory.entries if any(fnmatchcase(n, pattern) for n in (e.name, e.python))
        ]
        if not hits:
            near = suggestion(pattern, [entry.name for entry in inventory.entries])
            raise UserError(f"--only: no class or function is named {pattern!r}; {near[:200]}")
        pending += [entry.spec.cpp for entry in hits]
    if not all(map(names.is_libtorch, pending)):
        # A user's module may register any that its code names.
        pending += [
            cpp for cpp in inventory.types if names.is_libtorch(cpp) and inventory.is_module(cpp)
        ]
    wanted: set[CppType] = set()
    by_cpp = {entry.spec.cpp: entry for entry in inventory.entries}
    while pending:
        cpp = pending.pop()
        if cpp in by_cpp and cpp not in wanted:
            wanted.add(cpp)
            pending += planned[by_cpp[cpp].python].needs
    return [entry for entry in inventory.entries if entry.spec.cpp in wanted]


def _modules(
    inventory: Inventory, entries: list[Entry], planned: dict[str, Planned]
) -> tuple[PythonModule, ...]:
    modules = {"": PythonModule(name="")}

    def module(name: str) -> PythonModule:
        if name not in modules:
            parent, _, last = name.rpartition(".")
            module(parent).submodules.append(last)
            modules[name] = PythonModule(name=name)
        return modules[name]

    for entry in _in_definition_order(inventory, entries):
        match planned[entry.python].python:
            case PythonClass() as made:
                module(entry.module).classes.append(made)
            case PythonEnum() as enum:
                module(entry.module).enums.append(enum)
            case PythonFunction() as function:
                module(entry.module).functions.append(function)
            case PythonVariable() as variable:
                module(entry.module).variables.append(variable)
        for alias in inventory.aliases(entry):
            parent, _, name = alias.rpartition(".")
            home = names.dotted(inventory.request.package, entry.module)
            module(parent).aliases.append(Alias(name, home, entry.name))
    modules[""].from_runtime = ROOT_NAMES
    return tuple(modules[name] for name in sorted(modules))


def _with_unbound_variables(
    modules: tuple[PythonModule, ...], request: PlanRequest, outcomes: Iterable[BindingOutcome]
) -> tuple[PythonModule, ...]:
    """Assigning to one must raise, and not make an attribute that C++ never sees."""
    variables = {spec.cpp for spec in request.specs if isinstance(spec, Variable)}
    root, taken = modules[0], set(modules[0].exported)
    for outcome in outcomes:
        name = names.legal(outcome.subject.entity.short_name)
        if (
            outcome.status == "skipped"
            and outcome.subject.entity in variables
            and name not in taken
        ):
            root.unbound_variables.append((name, outcome.detail))
    return modules


def _in_definition_order(inventory: Inventory, entries: list[Entry]) -> Iterable[Entry]:
    """The entries by name, except that a class follows its base and the classes nested in it."""
    by_name = {entry.python: entry for entry in entries}
    ordered: dict[str, Entry] = {}

    def visit(entry: Entry, path: frozenset[str]) -> None:
        if entry.python in ordered or entry.python in path or entry.python not in by_name:
            return
        if isinstance(entry.spec, Class):
            nested = [
                other
                for other in inventory.nested_in(entry.spec)
                if entry.spec.cpp not in getattr(other.spec, "bases", ())
            ]
            for earlier in filter(None, (inventory.python_base(entry.spec), *nested)):
                visit(earlier, path | {entry.python})
        ordered[entry.python] = entry

    for name in sorted(by_name):
        visit(by_name[name], frozenset())
    return ordered.values()
