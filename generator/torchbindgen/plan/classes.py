"""A class: puts its fields, constructors and methods together."""

from dataclasses import replace

from torchbindgen.errors import UserError
from torchbindgen.model.spec import Class
from torchbindgen.plan import names
from torchbindgen.plan.catalog import Entry
from torchbindgen.plan.constructors import ConstructorPlanner, Constructors, with_options_spread
from torchbindgen.plan.conversions import Conversions
from torchbindgen.plan.fields import PublicField, plan_fields
from torchbindgen.plan.methods import MethodPlanner
from torchbindgen.plan.options import BoundOption, options_of
from torchbindgen.plan.output import (
    Attribute,
    Binding,
    Overload,
    Planned,
    PythonClass,
    PythonFunction,
    Stub,
)
from torchbindgen.plan.routines import Collected, RoutinePlanner


class ClassPlanner:
    def __init__(self, conversions: Conversions, entry: Entry) -> None:
        assert isinstance(entry.spec, Class)
        self.conversions = conversions
        self.catalog = conversions.catalog
        self.entry = entry
        self.spec = entry.spec
        self.decided = entry.decisions.whole
        self.is_module = self.catalog.is_module(self.spec.cpp)
        self.base = self.catalog.python_base(self.spec)
        inherited = self.catalog.request.twins.module_attributes if self.is_module else ()
        self.reserved = names.IN_CLASS_BODIES.union(inherited)
        self.collected = Collected(needs={*self.decided.needs})
        self.planner = RoutinePlanner(conversions, entry, self.collected)
        self.fields = plan_fields(conversions, entry, self.reserved, self.collected)
        self.settings: dict[str, str] = {}
        self.attributes = {public.name: _attribute(public) for public in self.fields.public}
        self.stub_functions: list[PythonFunction] = []

    def plan(self, constructor_stubs: dict[str, tuple[Stub, ...]]) -> Planned:
        """`constructor_stubs` has those of the classes planned so far, and gains this one's."""
        is_container = self.is_module and self.decided.protocol is not None
        constructors = self._container() if is_container else self._constructors()
        initialiser = with_options_spread(self.planner, constructors, constructor_stubs)
        constructor_stubs[self.entry.python] = initialiser.stubs if initialiser else ()
        protocol = f"the protocol of torch.nn.{self.decided.protocol}" if is_container else None
        methods = MethodPlanner(self.planner, self.fields, self.reserved).plan(protocol)
        functions = [*filter(None, [initialiser]), *methods.functions]
        self._refuse_collisions(functions)
        if self.is_module:
            self._describe_module(constructors, functions)
        else:
            self._describe_struct()
        if methods.shortcut:
            self.settings["_cpp_forward"] = methods.shortcut
        self.settings["_cpp_blank"] = repr(constructors.blank)
        self._set("_cpp_opaque", tuple(self.fields.opaque))
        bases = [self.catalog.types[b] for b in self.spec.bases if b in self.catalog.types]
        nested = self.catalog.nested_in(self.spec)
        self.collected.needs |= {entry.spec.cpp for entry in (*bases, *nested)}
        binding = Binding(
            kind="module" if self.is_module else "structure",
            identifier=self.entry.identifier,
            python=self.entry.python,
            cpp=str(self.spec.cpp),
            spec=self.entry.spec_file,
            header=self.spec.header,
            fields=tuple(self.fields.rows.values()),
            bases=tuple(str(base.spec.cpp) for base in bases),
            direct=methods.direct,
            natives=tuple(self.collected.natives),
        )
        python = self._python_class(constructors, functions, nested)
        outcomes, needs = tuple(self.collected.outcomes), frozenset(self.collected.needs)
        return Planned(binding=binding, python=python, outcomes=outcomes, needs=needs)

    def _refuse_collisions(self, functions: list[PythonFunction]) -> None:
        members = [function.name for function in functions]
        members += [public.name for public in self.fields.public]
        members += [option.name for option in self.fields.options if option.option.storage]
        for place, name in self.entry.decisions.renames():
            if members.count(name) + (name in members and name in self.reserved) > 1:
                raise UserError(f"{place}: {self.entry.name} has another member named {name!r}")

    def _constructors(self) -> Constructors:
        constructors = ConstructorPlanner(self.planner, self.fields).plan()
        if constructors.function is None and self.base:
            # The base's would construct the wrong C++ class.
            self.settings["__init__"] = f"_rt.{'Module' if self.is_module else 'Struct'}.__init__"
        twins = [each.twin for each in constructors.bound if each.twin]
        for parameter in (parameter for twin in twins for parameter in twin.kept):
            self.settings[parameter.name] = str(parameter.default)
            self.attributes[parameter.name] = Attribute(parameter.name, parameter.annotation)
        return constructors

    def _container(self) -> Constructors:
        """The runtime fills an empty C++ container."""
        planner = ConstructorPlanner(self.planner, self.fields)
        planner.site = replace(planner.site, decided=replace(planner.site.decided, signature=""))
        empty = tuple(routine for routine in self.spec.constructors if not routine.parameters)
        others = tuple(routine for routine in self.spec.constructors if routine.parameters)
        planner.report(others, "provided", f"the arguments of torch.nn.{self.decided.protocol}")
        for each in planner.bind(empty):
            self.settings["_cpp_new"] = f"_native.{each.callee.native.name}"
        return Constructors(blank=())

    def _describe_module(self, constructors: Constructors, functions: list[PythonFunction]) -> None:
        paths = {public.name: [public.field.name] for public in self.fields.public}
        taken = {*paths, *(function.name for function in functions)}
        twins = [each.twin for each in constructors.bound if each.twin]
        synonyms = {ours: theirs for t in twins for theirs, ours in t.renamed_options.items()}
        # torch.nn keeps its arguments as attributes, so the options double as those.
        for public in self.fields.public:
            for option in options_of(self.conversions, public.field.type).values():
                for name in {option.name, synonyms.get(option.name, option.name)} - taken:
                    if name not in self.reserved and not name.startswith("_"):
                        paths.setdefault(name, []).append(f"{public.field.name}.{option.name}")
                        self.attributes.setdefault(name, Attribute(name, option.gives))
        for option in self.fields.options:
            if option.option.storage:
                self._add_module_option(option)
        self.settings["_cpp_name"] = repr(self.entry.python)
        self._set("_cpp_attributes", {name: " ".join(paths[name]) for name in sorted(paths)})
        self._set("_cpp_constants", tuple(p.name for p in self.fields.public if p.field.type.const))
        self._set("_cpp_state_order", self.decided.state_order)
        self._set("_cpp_equal_is_shortcut", self.decided.equal_is_shortcut)
        forward = [function for function in functions if function.name == "forward"]
        self.stub_functions += [replace(function, name="__call__", doc="") for function in forward]

    def _add_module_option(self, option: BoundOption) -> None:
        name = names.legal(option.name, self.reserved)
        self.settings[name] = f"_rt.option({option.option.name!r})"
        self.stub_functions.append(replace(self._accessor(option), name=name))

    def _describe_struct(self) -> None:
        for option in self.fields.options:
            if option.option.storage:
                self.settings[option.name] = f"_rt.option({option.option.name!r})"
                self.stub_functions.append(self._accessor(option))
        for public in self.fields.public:
            arguments = [repr(public.field.name), *["const=True"] * public.field.type.const]
            arguments += [f"doc={public.doc!r}"] * bool(public.doc)
            self.settings[public.name] = f"_rt.field({', '.join(arguments)})"
        values = [option.name for option in self.fields.options]
        self.settings["_cpp_values"] = repr(
            (*values, *(public.name for public in self.fields.public))
        )

    def _accessor(self, option: BoundOption) -> PythonFunction:
        stubs = (
            Stub(parameters=("self",), returns=option.gives),
            Stub(parameters=("self", f"value: {option.accepts}", "/"), returns="typing.Self"),
        )
        doc = self.entry.decisions.member(option.option.name).doc or option.option.doc
        overload = Overload(parameters=(), body=(), stubs=stubs)
        return PythonFunction(name=option.name, overloads=(overload,), doc=doc)

    def _set(self, name: str, value: object) -> None:
        """The runtime's bases have the empty value already."""
        if value or self.base:
            self.settings[name] = repr(value)

    def _python_class(
        self, constructors: Constructors, functions: list[PythonFunction], nested: list[Entry]
    ) -> PythonClass:
        base, runtime = (
            self.base,
            f"_rt.{self.decided.protocol or self._runtime_base(constructors)}",
        )
        elsewhere = base.module if base and base.module != self.entry.module else ""
        heirs = [e for e in nested if isinstance(e.spec, Class) and self.spec.cpp in e.spec.bases]
        return PythonClass(
            name=self.entry.name,
            base=self.catalog.reference(base, self.entry.module) if base else runtime,
            base_module=f"{self.catalog.request.package}.{elsewhere}" if elsewhere else "",
            stub_base=self.catalog.full_name(base) if base else runtime,
            spec=self.entry.spec_file,
            doc=self.decided.doc or self.spec.doc,
            settings=tuple(self.settings.items()),
            functions=tuple(functions),
            stub_attributes=tuple(self.attributes[name] for name in sorted(self.attributes)),
            stub_functions=tuple(self.stub_functions),
            nested=tuple(
                (names.legal(names.preferred_name(entry.spec), self.reserved), entry.name)
                for entry in nested
                if entry not in heirs and entry.name != names.preferred_name(entry.spec)
            ),
        )

    def _runtime_base(self, constructors: Constructors) -> str:
        if self.is_module:
            return "Module"
        fields = self.fields
        all_public = len(fields.public) == len(fields.rows) and not fields.opaque
        has_tensors = any(public.conversion.tensors for public in fields.public)
        is_record = all_public and has_tensors and constructors.blank is not None
        return "Record" if is_record and not fields.options else "Struct"


def _attribute(public: PublicField) -> Attribute:
    gives = str(public.conversion.gives)
    return Attribute(public.name, gives, public.doc, read_only=public.field.type.const)
