"""A class: puts its fields, constructors and methods together."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from torchbindgen.errors import UserError
from torchbindgen.model import known_types
from torchbindgen.model.cpp_type import VOID
from torchbindgen.model.spec import Class
from torchbindgen.plan import names
from torchbindgen.plan.calls.routines import Collected, RoutinePlanner, reach_of
from torchbindgen.plan.classes import layers, operators, protocols, ranges
from torchbindgen.plan.classes.constructors import ConstructorPlanner, Constructors
from torchbindgen.plan.classes.fields import plan_fields
from torchbindgen.plan.classes.methods import MethodPlanner, Methods
from torchbindgen.plan.classes.subclasses import guards_clone, plan_virtuals
from torchbindgen.plan.classes.variables import plan_variable
from torchbindgen.plan.entities.decisions import CONSTRUCTOR
from torchbindgen.plan.entities.inventory import Entry
from torchbindgen.plan.ir.cpp import Binding, Virtual
from torchbindgen.plan.ir.expressions import NONE, Code, Name, TypeName, generic, in_runtime
from torchbindgen.plan.ir.output import WRAP, Planned, Subject
from torchbindgen.plan.ir.python import (
    Attribute,
    ClassAttribute,
    ClassInfo,
    FieldProperty,
    OptionAccessor,
    PythonClass,
    PythonFunction,
    PythonParameter,
    PythonVariable,
    Refuse,
    Stub,
)
from torchbindgen.plan.types.conversions import Conversions, Unbindable
from torchbindgen.plan.types.options import BoundOption, options_of


class ClassPlanner:
    def __init__(
        self,
        conversions: Conversions,
        entry: Entry,
        other_class: Callable[[Entry], PythonClass | None],
    ) -> None:
        """`other_class` gives the plan of another class, unless that one waits for this."""
        assert isinstance(entry.spec, Class)
        self.conversions = conversions
        self.inventory = conversions.inventory
        self.entry = entry
        self.spec = entry.spec
        self.other_class = other_class
        self.decided = entry.decisions.whole
        self.is_module = self.inventory.is_module(self.spec.cpp)
        self.base = self.inventory.python_base(self.spec)
        inherited = self.inventory.request.twins.module_attributes if self.is_module else ()
        self.reserved = names.IN_CLASS_BODIES.union(inherited)
        self.collected = Collected(needs={*self.decided.needs})
        self.planner = RoutinePlanner(conversions, entry, self.collected)
        self.fields = plan_fields(conversions, entry, self.reserved, self.collected)
        self.subclassing = Subject(self.spec.cpp, "(subclasses in Python)")
        self.attributes: dict[str, ClassAttribute] = {}
        self.stub_attributes = {
            public.name: Attribute(public.name, public.gives, public.doc, not public.accepts)
            for public in self.fields.public
        }
        self.stub_functions: list[PythonFunction] = []
        self.sealed_virtuals: dict[str, str] = {}
        self.unbound_variables: dict[str, str] = {}
        self.is_exception = not known_types.EXCEPTIONS.keys().isdisjoint(map(str, self.spec.bases))

    def plan(self) -> Planned:
        container = self.decided.protocol if self.is_module else None
        method_planner = MethodPlanner(self.planner, self.fields, self.reserved)
        virtuals = None if container else self._virtuals(method_planner)
        constructors = self._constructors(container, has_subclass=virtuals is not None)
        methods = _plan_methods(
            method_planner, container and f"the protocol of torch.nn.{container}"
        )
        functions = [*filter(None, [constructors.function]), *methods.functions]
        variables = tuple(self._static_fields(method_planner))
        self._refuse_collisions(functions)
        self._settle_protocols({function.name for function in functions})
        functions = self._with_properties(functions, methods)
        dataset = protocols.plan_dataset(method_planner, self.conversions)
        info = ClassInfo(
            name=self.entry.python,
            constructor_fields=constructors.fields,
            opaque_fields=tuple(self.fields.opaque),
            unbound_fields=tuple(self.fields.unbound.items()),
            virtuals=tuple(dict.fromkeys(virtual.python for virtual in virtuals or ())),
            sealed_virtuals=tuple(self.sealed_virtuals.items()),
            replay_obstacle=self._replay_obstacle(),
            initialisers=constructors.initialisers,
            converters=constructors.converters,
            new_container=constructors.new_container,
        )
        if self.is_module:
            info = self._describe_module(info, constructors, methods)
        else:
            info = self._describe_struct(info)
        bases = tuple(base for base in self.spec.bases if base in self.inventory.types)
        nested = self.inventory.nested_in(self.spec)
        self.collected.needs |= {*bases, *(entry.spec.cpp for entry in nested)}
        is_own_struct = not (self.is_module or names.is_libtorch(self.spec.cpp))
        is_copyable = is_own_struct and self.conversions.of(self.spec.cpp).copyable
        is_self_contained = self.fields.copies_in_cpp and not self._destruction_obstacle()
        info = replace(
            info, copies_in_cpp=is_copyable and is_self_contained and not self.is_exception
        )
        binding = Binding(
            kind="module" if self.is_module else "structure",
            identifier=self.entry.identifier,
            python=self.entry.python,
            cpp=self.spec.cpp,
            spec=self.entry.spec_file,
            header=self.spec.header,
            fields=tuple(self.fields.rows.values()),
            bases=bases,
            holder=self.spec.holder if self.is_module else None,
            copyable=is_copyable,
            converts=bool(constructors.converters),
            is_exception=self.is_exception,
            guards_clone=guards_clone(self.inventory.chain(self.spec)),
            direct=methods.shortcuts.direct if methods.shortcuts else None,
            passes=tuple(methods.passes),
            forward_label=methods.forward_label,
            subclass_label=str(self.subclassing),
            virtuals=virtuals if constructors.bound else None,
            wrapped=tuple(layers.library_forwards(self.inventory, self.spec))
            if self.is_module
            else (),
            natives=tuple(self.collected.natives),
        )
        return Planned(
            binding=binding,
            python=replace(
                self._python_class(info, functions, nested, dataset),
                variables=variables,
                unbound_variables=tuple(self.unbound_variables.items()),
                properties=tuple(methods.properties),
            ),
            outcomes=tuple(self.collected.outcomes),
            needs=frozenset(self.collected.needs),
        )

    def _virtuals(self, methods: MethodPlanner) -> tuple[Virtual, ...] | None:
        try:
            self.conversions.require_compiled(self.subclassing)
            virtuals = plan_virtuals(
                self.conversions, self.spec, methods.python_name, self.sealed_virtuals
            )
        except Unbindable as obstacle:
            obstacle.remedy = None if obstacle.remedy == WRAP else obstacle.remedy
            self.collected.skip(self.subclassing, obstacle)
            return None
        for routine in (virtual.routine for virtual in virtuals or ()):
            for cpp in {routine.returns, *(p.type for p in routine.parameters)} - {VOID}:
                self.collected.needs |= self.conversions.of(cpp).needs
        return virtuals

    def _static_fields(self, methods: MethodPlanner) -> Iterator[PythonVariable]:
        for owner, member in self.fields.static:
            if owner.cpp in methods.own_classes:
                decided = self.entry.decisions.member(member.name, names.legal(member.name))
                name = decided.rename or names.legal(member.name, self.reserved)
                subject = Subject(self.spec.cpp, member.name, declarer=owner.cpp)
                if variable := plan_variable(self.planner, subject, member, name, decided):
                    yield variable
                else:
                    self.unbound_variables[name] = self.collected.outcomes[-1].detail

    def _settle_protocols(self, methods: set[str]) -> None:
        """Python takes the hash from a class with `__eq__`, and iterates one with `__getitem__`."""
        if "__eq__" in methods and self.is_module:  # torch keeps modules in sets
            self.attributes["__hash__"] = Name(in_runtime("identity_hash"))
        elif "__lt__" in methods and "__hash__" not in methods and not self.is_module:
            hashed = "hash_of_type" if "__eq__" in methods else "hash_of_fields"
            self.attributes["__hash__"] = Name(in_runtime(hashed))
        ends = ranges.range_of(self.inventory, self.spec)
        if "__getitem__" in methods and not (ends or ranges.is_sequence(self.inventory, self.spec)):
            self.attributes["__iter__"] = Name(in_runtime("not_iterable"))
            never = Stub((), TypeName("typing.NoReturn"))
            self.stub_functions.append(
                PythonFunction(name="__iter__", kind="method", further_stubs=(never,))
            )

    def _with_properties(
        self, functions: list[PythonFunction], methods: Methods
    ) -> list[PythonFunction]:
        """The stubs show a property in place of the method whose name it takes."""
        by_name = {function.name: function for function in functions}
        for name, getter, setter in methods.properties:
            stubs = [stub for stub in by_name[getter].stubs if not stub.parameters]
            if not stubs or (setter and setter not in by_name):
                cause = (
                    f"the property '{name}' needs a getter without parameters, and a bound setter"
                )
                raise UserError(f"{self.entry.name}: {cause}")
            doc = by_name[getter].doc
            self.stub_attributes[name] = Attribute(name, stubs[0].returns, doc, setter is None)
            if hidden := by_name.get(name):
                overloads = tuple(replace(overload, stubs=()) for overload in hidden.overloads)
                by_name[name] = replace(hidden, overloads=overloads)
        return list(by_name.values())

    def _destruction_obstacle(self) -> str:
        effects = self.inventory.effects_of(self.spec)
        outside = effects.destruction.outside if effects and not self.decided.replayable else ()
        return f"destroying one uses {outside[0]}" if outside else ""

    def _replay_obstacle(self) -> str:
        effects = self.inventory.effects_of(self.spec)
        if effects is None or self.decided.replayable:
            return ""
        return reach_of(effects.construction) or self._destruction_obstacle()

    def _refuse_collisions(self, functions: list[PythonFunction]) -> None:
        members = [function.name for function in functions]
        members += [public.name for public in self.fields.public]
        members += [option.name for option in self.fields.options if option.option.storage]
        for place, name in self.entry.decisions.renames():
            if members.count(name) + (name in members and name in self.reserved) > 1:
                raise UserError(f"{place}: {self.entry.name} has another member named {name!r}")

    def _constructors(self, container: str | None, has_subclass: bool) -> Constructors:
        planner = ConstructorPlanner(self.planner, self.fields, has_subclass)
        if container:
            return planner.plan_container(container)
        constructors = planner.plan(self._constructor_stubs)
        if constructors.function is None and self.base:
            # The base's would construct the wrong C++ class.
            root = "Module" if self.is_module else "Struct"
            self.attributes[CONSTRUCTOR] = Name(in_runtime(f"{root}.{CONSTRUCTOR}"))
        for twin in filter(None, (each.twin for each in constructors.bound)):
            for kept in twin.kept:
                self.attributes[kept.name] = kept.default or NONE
                self.stub_attributes[kept.name] = Attribute(kept.name, kept.annotation)
        return constructors

    def _constructor_stubs(self, entry: Entry) -> tuple[Stub, ...]:
        other = self.other_class(entry)
        functions = other.functions if other else ()
        return next((function.stubs for function in functions if function.name == CONSTRUCTOR), ())

    def _describe_module(
        self, info: ClassInfo, constructors: Constructors, methods: Methods
    ) -> ClassInfo:
        paths = self._attribute_paths(constructors, methods)
        for option in self.fields.options:
            if option.option.storage:
                self._add_accessor(names.legal(option.name, self.reserved), option)
        forward = [function for function in methods.functions if function.name == "forward"]
        self.stub_functions += [replace(function, name="__call__", doc="") for function in forward]
        base = self.other_class(self.base) if self.base else None
        inherited = base.info if base else info
        guards = [Refuse(Code(guard.when), guard.message) for guard in self.decided.refuse_state]
        declared = (
            [r for r in c.methods if r.name == "forward"] for c in self.inventory.chain(self.spec)
        )
        return replace(
            info,
            attributes=tuple((name, tuple(paths[name])) for name in sorted(paths)),
            constants=tuple(public.name for public in self.fields.public if not public.accepts),
            state_order=self.decided.state_order,
            equal_is_shortcut=self.decided.equal_is_shortcut,
            size_branches=self.decided.size_branches,
            shortcuts=methods.shortcuts or inherited.shortcuts,
            state_guards=(*inherited.state_guards, *guards),
            explanations=tuple(map(Code, self.decided.explain)),
            declares_forward=any(r.symbol for r in next(filter(None, declared), [])),
            twin=layers.plan_twin(self.inventory, self.entry, constructors, self.fields, paths),
        )

    def _attribute_paths(
        self, constructors: Constructors, methods: Methods
    ) -> dict[str, list[tuple[str, ...]]]:
        """torch.nn keeps its arguments as attributes, so the options double as those."""
        paths: dict[str, list[tuple[str, ...]]] = {
            public.name: [(public.field.name,)] for public in self.fields.public
        }
        taken = {*paths, *(function.name for function in methods.functions), *self.reserved}
        twins = filter(None, (each.twin for each in constructors.bound))
        synonyms = {ours: theirs for twin in twins for theirs, ours in twin.option_names.items()}
        for public in self.fields.public:
            for option in options_of(self.conversions, public.field.type).values():
                for name in {option.name, synonyms.get(option.name, option.name)} - taken:
                    if not name.startswith("_"):
                        paths.setdefault(name, []).append((public.field.name, option.name))
                        self.stub_attributes.setdefault(name, Attribute(name, option.gives))
        return paths

    def _describe_struct(self, info: ClassInfo) -> ClassInfo:
        for option in self.fields.options:
            if option.option.storage:
                self._add_accessor(option.name, option)
        for public in self.fields.public:
            const = not public.accepts
            self.attributes[public.name] = FieldProperty(public.field.name, const, public.doc)
        options = [option.name for option in self.fields.options]
        return replace(info, values=(*options, *(public.name for public in self.fields.public)))

    def _add_accessor(self, name: str, option: BoundOption) -> None:
        self.attributes[name] = OptionAccessor(option.option.name)
        value = PythonParameter("value", option.accepts, kind="positional only")
        self.stub_functions.append(
            PythonFunction(
                name=name,
                kind="method",
                doc=self.entry.decisions.member(option.option.name).doc or option.option.doc,
                further_stubs=(Stub((), option.gives), Stub((value,), TypeName("typing.Self"))),
            )
        )

    def _python_class(
        self,
        info: ClassInfo,
        functions: list[PythonFunction],
        nested: list[Entry],
        dataset: protocols.Dataset | None,
    ) -> PythonClass:
        base = self.base
        runtime = in_runtime(self.decided.protocol or self._runtime_base(info, dataset is not None))
        mixins = [TypeName(info.twin.cls)] if info.twin else []
        if self.is_exception and not base:
            also = (known_types.EXCEPTIONS.get(str(each)) for each in self.spec.bases)
            mixins += [TypeName(name) for name in also if name]
        if dataset:
            self.attributes["_cpp_dataset"] = dataset.info
            mixin = in_runtime("StreamDataset") if dataset.info.is_stream else in_runtime("Dataset")
            mixins.append(generic(mixin, dataset.item))
        elsewhere = base.module if base and base.module != self.entry.module else ""
        # A nested class that derives from this one is defined after it.
        earlier = [e for e in nested if self.spec.cpp not in getattr(e.spec, "bases", ())]
        return PythonClass(
            name=self.entry.name,
            bases=(
                self.inventory.reference(base, self.entry.module) if base else runtime,
                *(mixin.dotted for mixin in mixins),
            ),
            base_module=f"{self.inventory.request.package}.{elsewhere}" if elsewhere else "",
            stub_bases=(TypeName(self.inventory.full_name(base) if base else runtime), *mixins),
            spec=self.entry.spec_file,
            doc=self.decided.doc or self.spec.doc,
            info=info,
            attributes=tuple(self.attributes.items()),
            functions=tuple(functions),
            stub_attributes=tuple(value for _, value in sorted(self.stub_attributes.items())),
            stub_functions=tuple(self.stub_functions),
            nested=tuple(
                (names.legal(names.preferred_name(entry.spec), self.reserved), entry.name)
                for entry in earlier
                if entry.name != names.preferred_name(entry.spec)
            ),
        )

    def _runtime_base(self, info: ClassInfo, is_dataset: bool) -> str:
        if self.is_module:
            return "Layer" if info.twin else "Module"
        if self.is_exception:
            return "Error"
        fields = self.fields
        all_public = len(fields.public) == len(fields.rows) and not fields.opaque
        has_tensors = any(public.has_tensors for public in fields.public)
        is_record = all_public and has_tensors and info.constructor_fields is not None
        return "Record" if is_record and not (fields.options or is_dataset) else "Struct"


def _plan_methods(planner: MethodPlanner, provided: str | None) -> Methods:
    """The named methods, then the operators and the protocols, which are planned through them."""
    special = planner.add_named(provided, operators.has_special_method)
    if not provided:
        planner.methods.functions += operators.plan_operators(planner, special)
        planner.methods.functions += protocols.plan_protocols(planner)
        planner.report_ends()
    return planner.methods
