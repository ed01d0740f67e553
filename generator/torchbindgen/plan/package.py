"""Plans every spec, then picks what was asked for and lays it out in modules and shards."""

from collections.abc import Iterable
from dataclasses import replace
from fnmatch import fnmatchcase

from torchbindgen.errors import UserError
from torchbindgen.model.cpp_type import CppType
from torchbindgen.model.spec import Class, Enum, Function
from torchbindgen.model.spelling import respell
from torchbindgen.model.stored_form import suggestion
from torchbindgen.plan import known_types, names
from torchbindgen.plan.calls import Site
from torchbindgen.plan.catalog import Catalog, Entry
from torchbindgen.plan.classes import ClassPlanner
from torchbindgen.plan.conversions import Conversions
from torchbindgen.plan.natives import Target
from torchbindgen.plan.output import (
    Binding,
    MappedType,
    Outcome,
    Plan,
    Planned,
    PythonClass,
    PythonEnum,
    PythonFunction,
    PythonModule,
    Stub,
)
from torchbindgen.plan.request import PlanRequest
from torchbindgen.plan.routines import Candidate, Collected, RoutinePlanner, calling, label
from torchbindgen.plan.sharding import shards


def plan_package(request: PlanRequest) -> Plan:
    catalog = Catalog(request)
    conversions = Conversions(catalog)
    planned = _plan_entries(conversions)
    chosen = _chosen(catalog, planned)
    used = {cpp for entry in chosen for cpp in planned[entry.python].needs}
    tags = sorted((cpp for cpp in used if cpp.namespace == known_types.TAGS), key=str)
    outcomes = [outcome for entry in chosen for outcome in planned[entry.python].outcomes]
    outcomes += [] if request.only else catalog.left_out
    outcomes += [outcome for entry in chosen for outcome in _vanished(catalog, entry)]
    bound = [entry for entry in chosen if planned[entry.python].python]
    mappings = request.overrides.types
    return Plan(
        package=request.package,
        modules=_modules(catalog, bound, planned),
        shards=shards([planned[entry.python].binding for entry in bound]),
        tags=tuple((str(tag), conversions.tag_string(tag)) for tag in tags),
        mapped_types=tuple(
            MappedType(cpp=str(cpp), via=str(respell(m.via)), from_via=m.from_via, to_via=m.to_via)
            for cpp, m in conversions.mapped.items()
        ),
        extra_cpp=request.overrides.cpp,
        outcomes=tuple(sorted(dict.fromkeys(outcomes), key=lambda outcome: outcome.member)),
        unmatched=(
            *catalog.decider.unmatched(),
            *(
                (mapping.place, f"nothing has the type {mapping.type}")
                for mapping in mappings
                if not conversions.has_seen(respell(mapping.type))
            ),
        ),
    )


def _plan_entries(conversions: Conversions) -> dict[str, Planned]:
    constructor_stubs: dict[str, tuple[Stub, ...]] = {}
    planned = {}
    # Options first, as a module can take on the constructor of its options.
    entries = conversions.catalog.entries
    for entry in sorted(entries, key=lambda each: not getattr(each.spec, "options", ())):
        match entry.spec:
            case Class():
                planned[entry.python] = ClassPlanner(conversions, entry).plan(constructor_stubs)
            case Enum():
                planned[entry.python] = _plan_enum(entry, entry.spec)
            case Function():
                planned[entry.python] = _plan_function(conversions, entry, entry.spec)
    return planned


def _vanished(catalog: Catalog, entry: Entry) -> Iterable[Outcome]:
    spec = entry.spec
    hidden = [c for c in catalog.chain(spec)[1:] if c.base_only] if isinstance(spec, Class) else []
    for drift in (drift for owner in (spec, *hidden) for drift in owner.drift):
        if drift.change == "vanished":
            reason = f"the headers (torch {spec.torch}) no longer declare `{drift.was}`"
            yield Outcome(f"{spec.cpp}::{drift.member}", "skipped", reason)


def _binding(entry: Entry) -> Binding:
    return Binding(
        kind="enum" if isinstance(entry.spec, Enum) else "function",
        identifier=entry.identifier,
        python=entry.python,
        cpp=str(entry.spec.cpp),
        spec=entry.spec_file,
        header=entry.spec.header,
    )


def _plan_enum(entry: Entry, spec: Enum) -> Planned:
    values = tuple((names.enumerator(value.name), value.value) for value in spec.values)
    doc = entry.decisions.whole.doc or spec.doc
    return Planned(
        binding=_binding(entry),
        python=PythonEnum(name=entry.name, spec=entry.spec_file, doc=doc, values=values),
        outcomes=(Outcome(str(spec.cpp), "bound", entry.python),),
        needs=frozenset(),
    )


def _plan_function(conversions: Conversions, entry: Entry, spec: Function) -> Planned:
    catalog, decided = conversions.catalog, entry.decisions.whole
    collected = Collected()
    planner = RoutinePlanner(conversions, entry, collected)
    site = Site(
        catalog=catalog, module=entry.module, name=entry.name, role="function", decided=decided
    )
    target = Target(calling(f"::{spec.cpp}"))
    candidates = [
        Candidate(replace(routine, static=True), target, label(str(spec.cpp), routine))
        for routine in spec.overloads
    ]
    bound = planner.bind(site, "", candidates)
    known = {other.python for other in catalog.entries}
    for sibling in (redirect.target(entry.name) for redirect in decided.redirects):
        if names.dotted(entry.module, sibling) not in known:
            entry.decisions.complain(f"there is no function '{sibling}'")
    siblings = {names.dotted(entry.module, r.target(entry.name)) for r in decided.redirects}
    collected.needs |= {other.spec.cpp for other in catalog.entries if other.python in siblings}
    return Planned(
        binding=replace(_binding(entry), natives=tuple(collected.natives)),
        python=planner.function(site, bound, spec.doc) if bound else None,
        outcomes=tuple(collected.outcomes),
        needs=frozenset(collected.needs),
    )


def _chosen(catalog: Catalog, planned: dict[str, Planned]) -> list[Entry]:
    """The entries that `only` names, and all that those need."""
    if not catalog.request.only:
        return catalog.entries
    pending: list[CppType] = []
    for pattern in catalog.request.only:
        hits = [
            e for e in catalog.entries if any(fnmatchcase(n, pattern) for n in (e.name, e.python))
        ]
        if not hits:
            near = suggestion(pattern, [entry.name for entry in catalog.entries])
            raise UserError(f"--only: no class or function is named {pattern!r}; {near[:200]}")
        pending += [entry.spec.cpp for entry in hits]
    if not all(map(names.is_libtorch, pending)):
        # A user's module may register any that its code names.
        pending += [
            cpp for cpp in catalog.types if names.is_libtorch(cpp) and catalog.is_module(cpp)
        ]
    wanted: set[CppType] = set()
    by_cpp = {entry.spec.cpp: entry for entry in catalog.entries}
    while pending:
        cpp = pending.pop()
        if cpp in by_cpp and cpp not in wanted:
            wanted.add(cpp)
            pending += planned[by_cpp[cpp].python].needs
    return [entry for entry in catalog.entries if entry.spec.cpp in wanted]


def _modules(
    catalog: Catalog, entries: list[Entry], planned: dict[str, Planned]
) -> tuple[PythonModule, ...]:
    modules = {"": PythonModule(name="")}

    def module(name: str) -> PythonModule:
        if name not in modules:
            parent, _, last = name.rpartition(".")
            module(parent).submodules.append(last)
            modules[name] = PythonModule(name=name)
        return modules[name]

    for entry in _in_definition_order(catalog, entries):
        match planned[entry.python].python:
            case PythonClass() as made:
                module(entry.module).classes.append(made)
            case PythonEnum() as enum:
                module(entry.module).enums.append(enum)
            case PythonFunction() as function:
                module(entry.module).functions.append(function)
        for alias in catalog.aliases(entry):
            parent, _, name = alias.rpartition(".")
            module(parent).aliases.append((name, catalog.full_name(entry)))
    return tuple(modules[name] for name in sorted(modules))


def _in_definition_order(catalog: Catalog, entries: list[Entry]) -> Iterable[Entry]:
    """By name, except that a class follows its base and the classes nested in it."""
    by_name = {entry.python: entry for entry in entries}
    ordered: dict[str, Entry] = {}

    def visit(entry: Entry, path: frozenset[str]) -> None:
        if entry.python in ordered or entry.python in path or entry.python not in by_name:
            return
        if isinstance(entry.spec, Class):
            nested = [
                other
                for other in catalog.nested_in(entry.spec)
                if entry.spec.cpp not in getattr(other.spec, "bases", ())
            ]
            for earlier in filter(None, (catalog.python_base(entry.spec), *nested)):
                visit(earlier, path | {entry.python})
        ordered[entry.python] = entry

    for name in sorted(by_name):
        visit(by_name[name], frozenset())
    return ordered.values()
