"""Puts the items of a plain package in order, and into files and modules."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import PurePosixPath
from typing import TypeAlias

from torchbindgen.model import known_types as known
from torchbindgen.model.cpp_type import CppType
from torchbindgen.model.spec import Class, Enum, Function, Variable
from torchbindgen.plan import names
from torchbindgen.plan.entities.inventory import Entry, Inventory
from torchbindgen.plan.ir.cpp import Binding
from torchbindgen.plan.ir.expressions import OBJECT, Name
from torchbindgen.plan.ir.output import Plan
from torchbindgen.plan.ir.python import (
    CallNative,
    Overload,
    PythonClass,
    PythonEnum,
    PythonFunction,
    PythonParameter,
    PythonVariable,
)
from torchbindgen.plan.ir.request import PlanRequest
from torchbindgen.plan.plain.classes import PlainClassPlanner
from torchbindgen.plan.plain.defs import Scope
from torchbindgen.plan.plain.ir import (
    PlainClass,
    PlainConstant,
    PlainEnum,
    PlainFunction,
    PlainItem,
    PlainModule,
    PlainPlan,
    SourceFile,
)
from torchbindgen.plan.plain.members import Tally, label_of, plan_defs, read_variable
from torchbindgen.plan.plain.terms import Lambda
from torchbindgen.plan.plain.types import Inexpressible, Types
from torchbindgen.plan.types.conversions import Conversions

_Python: TypeAlias = PythonClass | PythonEnum | PythonFunction | PythonVariable
# Each unit pays for libtorch's headers once, and its compiler's memory grows with its defs.
_DEFS_PER_UNIT = 450
_OTHER_FILES = ("module", "libtorch")


def plan_plain(request: PlanRequest, plan: Plan) -> PlainPlan:
    inventory, tally = Inventory(request), Tally(plan)
    entries = inventory.by_python
    pythons: dict[str, _Python] = {}
    for module in plan.modules:
        defined: list[_Python] = [*module.enums, *module.classes, *module.functions]
        defined += module.variables
        for each in defined:
            pythons[names.dotted(module.name, each.name)] = each
    bindings = []
    for binding in sorted(plan.bindings, key=lambda each: each.python):
        if reason := _obstacle(entries[binding.python], binding):
            tally.refuse(str(binding.cpp), reason)
        else:
            bindings.append(binding)
    registered = {binding.cpp for binding in bindings if binding.cpp in inventory.types}
    types = Types(Conversions(inventory), registered)
    planned = (_item(types, tally, entries[b.python], b, pythons[b.python]) for b in bindings)
    items = _in_order(list(filter(None, planned)))
    return PlainPlan(
        plan=replace(plan, outcomes=tally.outcomes()),
        items=items,
        files=tuple(_files(items)),
        modules=tuple(_modules(plan, items)),
        tags=tuple((tag, types.conversions.tag_string(tag)) for tag in sorted(types.tags, key=str)),
        mapped_types=tuple(each for each in plan.mapped_types if each.cpp in types.mapped),
        caster_headers=tuple(sorted(types.headers)),
        helpers=frozenset(types.helpers),
        subclassed=_subclassed(types, items),
    )


def _obstacle(entry: Entry, binding: Binding) -> str | None:
    spec = entry.spec
    if binding.is_exception:
        return "plain pybind11 raises it as it does any std::exception"
    if isinstance(spec, Class) and spec.incomplete:
        return "pybind11 cannot bind an incomplete type"
    if binding.kind not in ("module", "structure", "enum", "function"):
        return f"plain pybind11 has no form for it ({binding.kind})"
    if spec.source and not isinstance(spec, Function):
        return "only a source declares it; move it to a header"
    return None


def _item(
    types: Types, tally: Tally, entry: Entry, binding: Binding, python: _Python
) -> PlainItem | None:
    scope, spec = Scope(types=types, binding=binding), entry.spec
    if isinstance(python, PythonClass):
        return PlainClassPlanner(types, tally, entry, binding, python).plan()
    if isinstance(python, PythonEnum) and isinstance(spec, Enum):
        tally.confirm(str(spec.cpp))
        if python.is_flag:
            types.helpers.add("flags")
        pairs = zip(python.values, spec.values, strict=True)
        return PlainEnum(
            name=entry.name,
            module=entry.module,
            identifier=binding.identifier,
            cpp=spec.cpp,
            header=spec.header,
            doc=python.doc,
            values=tuple((name, value.name) for (name, _), value in pairs),
            is_flag=python.is_flag,
            is_arithmetic=python.is_int,
            printer=_printer(scope, tally, python.printer),
        )
    if isinstance(python, PythonFunction) and isinstance(spec, Function):
        defs = plan_defs(scope, tally, python)
        labels = {native.label for native in binding.natives if tally.is_confirmed(native.label)}
        routines = (tally.subjects[label].routine for label in sorted(labels))
        made = PlainFunction(
            name=entry.name,
            module=entry.module,
            identifier=binding.identifier,
            cpp=spec.cpp,
            header=spec.header,
            defs=tuple(defs),
            prototypes=tuple(filter(None, routines)) if spec.source else (),
        )
        return made if defs else None
    if isinstance(python, PythonVariable) and isinstance(spec, Variable):
        with tally.attempt(label_of(scope, python)):
            if python.write:
                raise Inexpressible("a module's attribute cannot follow a variable that changes")
            _, value, _, annotation = read_variable(scope, python)
            return PlainConstant(
                name=entry.name,
                module=entry.module,
                identifier=binding.identifier,
                cpp=spec.cpp,
                header=spec.header,
                doc=python.doc,
                value=value,
                annotation=annotation,
            )
    return None


def _printer(scope: Scope, tally: Tally, native: str | None) -> Lambda | None:
    if native is None:
        return None
    printing = CallNative(form="function", native=native, arguments=(Name("value"),))
    overload = Overload(parameters=(PythonParameter("value", OBJECT),), call=printing, stubs=())
    function = PythonFunction(name="__str__", kind="function", overloads=(overload,))
    targets = (each.target for each in plan_defs(scope, tally, function))
    return next((target for target in targets if isinstance(target, Lambda)), None)


def _in_order(items: list[PlainItem]) -> tuple[PlainItem, ...]:
    """Enums come first, as they are defaults, and a class follows its bases.

    Structs precede modules and functions, whose signatures then show their names in Python.
    """
    classes = {item.cpp: item for item in items if isinstance(item, PlainClass)}
    ordered: dict[str, PlainItem] = {}

    def add(item: PlainItem) -> None:
        if isinstance(item, PlainClass):
            for base in item.bases:
                if base in classes:
                    add(classes[base])
        ordered.setdefault(item.identifier, item)

    def rank(item: PlainItem) -> int:
        if isinstance(item, PlainClass):
            return 2 if item.is_module else 1
        return 0 if isinstance(item, PlainEnum) else 3

    for item in sorted(items, key=rank):
        add(item)
    return tuple(ordered.values())


def _files(items: tuple[PlainItem, ...]) -> Iterator[SourceFile]:
    """The user's own are all in the first unit, so that each static of theirs exists once."""
    has_own = not all(names.is_libtorch(item.cpp) for item in items)
    groups: dict[tuple[bool, str], list[PlainItem]] = defaultdict(list)
    for item in items:
        is_libtorch = names.is_libtorch(item.cpp)
        stem = re.sub(r"\W", "_", PurePosixPath(item.header or "declared").stem, flags=re.ASCII)
        if is_libtorch and has_own:
            stem = "libtorch"
        elif stem.lower() in _OTHER_FILES:
            stem += "_bindings"
        groups[is_libtorch, stem].append(item)
    unit, size = 1, 0
    for (is_libtorch, stem), members in sorted(groups.items()):
        weight = sum(_weight(item) for item in members)
        if is_libtorch and size and size + weight > _DEFS_PER_UNIT:
            unit, size = unit + 1, 0
        size += weight
        headers = {item.header for item in members if item.header and is_libtorch}
        yield SourceFile(stem=stem, unit=unit, items=tuple(members), headers=tuple(sorted(headers)))


def _weight(item: PlainItem) -> int:
    if isinstance(item, PlainClass):
        return 3 + len(item.defs) + 2 * len(item.properties)
    return len(item.defs) if isinstance(item, PlainFunction) else 1


def _modules(plan: Plan, items: tuple[PlainItem, ...]) -> Iterator[PlainModule]:
    present = {names.dotted(plan.package, item.module, item.name) for item in items}
    for module in plan.modules:
        yield PlainModule(
            name=module.name,
            items=tuple(item for item in items if item.module == module.name),
            submodules=tuple(module.submodules),
            aliases=tuple(a for a in module.aliases if f"{a.module}.{a.target}" in present),
        )


def _subclassed(types: Types, items: tuple[PlainItem, ...]) -> tuple[CppType, ...]:
    found: set[CppType] = set()
    for item in items:
        if isinstance(item, PlainClass) and item.overridable is not None:
            family = (item.cpp, *types.inventory.classes[item.cpp].bases)
            found.update(cpp for cpp in family if cpp in types.registered or cpp == known.MODULE)
    return tuple(sorted(found, key=str))
