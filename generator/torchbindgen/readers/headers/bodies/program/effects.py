"""Gives each of the user's routines and classes its effects."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from typing import assert_never

from torchbindgen.model.effects import ClassEffects, Effects
from torchbindgen.model.spec import Class, Enum, Function, Routine, Spec, Variable
from torchbindgen.readers.headers.bodies.facts import (
    CallTarget,
    ClassFacts,
    UnitFacts,
    default_construction,
    field_initialisers,
)
from torchbindgen.readers.headers.bodies.program.escapes import Escapes
from torchbindgen.readers.headers.bodies.program.graph import Program
from torchbindgen.readers.headers.bodies.program.pointers import Pointers
from torchbindgen.readers.headers.bodies.program.sizes import SizeBranches
from torchbindgen.readers.headers.request import Declarations


def with_effects(declarations: Declarations, units: Sequence[UnitFacts]) -> Declarations:
    analysis = _Analysis(Program(units))
    specs = tuple(map(analysis.spec, declarations.specs))
    return replace(declarations, specs=specs, class_effects=analysis.classes())


class _Analysis:
    def __init__(self, program: Program) -> None:
        self._program = program
        self._touching: set[str] = set()
        program.settle(self._update_touching)
        self._escapes = Escapes(program)
        self._pointers = Pointers(program)
        self._sizes = SizeBranches(program)
        self._methods = {m.key for each in program.classes.values() for m in each.methods}
        self._by_name: dict[str, list[ClassFacts]] = defaultdict(list)
        for each in program.classes.values():
            self._by_name[each.name].append(each)

    def spec(self, spec: Spec) -> Spec:
        if isinstance(spec, Function):
            return replace(spec, overloads=tuple(map(self._routine, spec.overloads)))
        if isinstance(spec, Class):
            owners = self._by_name.get(_without_arguments(str(spec.cpp)), [])
            constructors = tuple(self._constructor(each, owners) for each in spec.constructors)
            return replace(
                spec, constructors=constructors, methods=tuple(map(self._routine, spec.methods))
            )
        if isinstance(spec, Enum | Variable):
            return spec
        assert_never(spec)

    def _routine(self, routine: Routine) -> Routine:
        # Python may hold an object of a derived class by its base.
        is_open = routine.usr in self._program.bodies or (
            routine.pure and routine.usr in self._methods
        )
        keys = self._program.resolve(CallTarget(routine.usr, "virtual" if is_open else "exact"))
        if not any(key in self._program.bodies for key in keys):
            return routine
        symbols = (body.direct.symbol for body in self._program.bodies.get(routine.usr, ()))
        effects = self._of_call(keys)
        return replace(routine, effects=replace(effects, symbol=next(symbols, routine.symbol)))

    def _constructor(self, routine: Routine, owners: Sequence[ClassFacts]) -> Routine:
        if not owners or any(m.key == routine.usr for each in owners for m in each.methods):
            return self._routine(routine)
        # It is implicit or inherited, and so makes whatever else the class has by default.
        keys = {default_construction(each.key) for each in owners}
        if routine.usr and routine.parameters:
            keys = {routine.usr, *(field_initialisers(each.key) for each in owners)}
        if not keys <= self._program.bodies.keys():
            return routine
        about_operands = keys & {routine.usr}
        effects = replace(
            self._of_call(keys),
            null_tested=self._pointers.null_tested(about_operands),
            extents=self._pointers.extents(about_operands),
        )
        return replace(routine, effects=effects)

    def _of_call(self, keys: Collection[str]) -> Effects:
        return replace(
            self._effects(keys),
            escapes=self._escapes.of(keys),
            null_tested=self._pointers.null_tested(keys),
            extents=self._pointers.extents(keys),
        )

    def _effects(self, keys: Collection[str]) -> Effects:
        """The effects of these functions and their callees, but for those about operands."""
        program = self._program
        reached = program.reached(keys)
        parts = [body.direct for key in reached for body in program.bodies.get(key, ())]
        # A kernel is one step for its caller, whatever it calls and however it loops.
        near = program.reached(keys, stops=self._is_kernel)
        entered = {key for key in near if key in keys or not self._is_kernel(key)}
        called = {callee for key in entered for callee in program.callees[key]}
        return Effects(
            unseen=_union([program.names[key]] for key in reached if key not in program.bodies),
            touches_memory=not self._touching.isdisjoint(keys),
            kernels=_union(
                [program.bodies[k][0].direct.symbol] for k in called if self._is_kernel(k)
            ),
            size_branches=self._sizes.of(reached, entered),
            reads_globals=_union(each.reads_globals for each in parts),
            writes_globals=_union(each.writes_globals for each in parts),
            static_tensors=_union(each.static_tensors for each in parts),
            outside=_union(each.outside for each in parts),
            random=_union(each.random for each in parts),
            written_fields=_union(each.written_fields for each in parts),
            child_uses=tuple(sorted({use for each in parts for use in each.child_uses}, key=repr)),
            makes_mutable_lambda=any(each.makes_mutable_lambda for each in parts),
        )

    def _update_touching(self, key: str) -> bool:
        helpers = (each for each in self._program.callees[key] if not self._is_kernel(each))
        touches = any(body.direct.touches_memory for body in self._program.bodies[key])
        if key in self._touching or not (touches or not self._touching.isdisjoint(helpers)):
            return False
        self._touching.add(key)
        return True

    def _is_kernel(self, key: str) -> bool:
        return key in self._touching and self._program.bodies[key][0].can_be_operator

    def classes(self) -> tuple[ClassEffects, ...]:
        changing = self._changing_fields()
        found = []
        for name, versions in sorted(self._by_name.items()):
            family = self._with_bases(versions)
            methods = [method for each in family for method in each.methods]
            making = {m.key for m in methods if m.name in ("", "reset")}
            making |= {field_initialisers(each.key) for each in family}
            making |= {default_construction(each.key) for each in versions}
            destructors = {m.key for m in methods if m.name.startswith("~")}
            found.append(
                ClassEffects(
                    name=name,
                    construction=self._of_all(making),
                    forward=self._of_all({m.key for m in methods if m.name == "forward"}),
                    destruction=self._effects(destructors & self._program.names.keys()),
                    changing_fields=_union(changing[each.name] for each in family),
                )
            )
        return tuple(found)

    def _of_all(self, keys: set[str]) -> Effects | None:
        needed = keys & self._program.names.keys()  # pure and deleted ones need no body
        return self._effects(needed) if needed <= self._program.bodies.keys() else None

    def _with_bases(self, classes: Sequence[ClassFacts]) -> list[ClassFacts]:
        found, known = list(classes), self._program.classes
        for each in found:
            found += [known[key] for key in each.bases if key in known and known[key] not in found]
        return found

    def _changing_fields(self) -> dict[str, set[str]]:
        """The fields that may change, by the name of the class that declares them."""
        constructing = self._only_constructing()
        found: dict[str, set[str]] = defaultdict(set)
        for body in (body for bodies in self._program.bodies.values() for body in bodies):
            for write in body.writes:
                if write.is_state and not (write.is_immediate and body.key in constructing):
                    found[write.field.rpartition("::")[0]].add(write.field)
        return found

    def _only_constructing(self) -> set[str]:
        """Constructors, a module's `reset`, and the private methods that nothing else calls."""
        program = self._program
        bodies = [body for each in program.bodies.values() for body in each]
        methods = [(each, method) for each in program.classes.values() for method in each.methods]
        found = {body.key for body in bodies if body.role == "constructor"}
        resets = {m.key for each, m in methods if each.is_module and m.name == "reset"}
        later = {
            key for b in bodies for callee in b.later_callees for key in program.resolve(callee)
        }
        # An override of a library's method may be called from there.
        private = {m.key for _, m in methods if not m.is_public and not m.overrides} - later
        helpers = (private | resets) - found
        allowed = found | {body.key for body in bodies if body.role == "destructor"}
        while exposed := {key for key in helpers if not program.callers[key] <= allowed | helpers}:
            helpers -= exposed
        return found | helpers


def _union(parts: Iterable[Iterable[str]]) -> tuple[str, ...]:
    return tuple(sorted({name for part in parts for name in part}))


def _without_arguments(cpp: str) -> str:
    depth, kept = 0, ""
    for character in cpp:
        depth += character == "<"
        kept += character if depth == 0 else ""
        depth -= character == ">"
    return kept
