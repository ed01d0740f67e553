"""A class of the plan as a `py::class_`."""

from collections.abc import Iterator
from dataclasses import replace

from torchbindgen.model import known_types as known
from torchbindgen.model.cpp_type import POINTER, VOID, CppType
from torchbindgen.model.spec import Class
from torchbindgen.plan.classes.fields import PublicField
from torchbindgen.plan.entities.inventory import Entry
from torchbindgen.plan.ir.cpp import Binding, Virtual
from torchbindgen.plan.ir.expressions import Annotation, TypeName
from torchbindgen.plan.ir.output import Subject
from torchbindgen.plan.ir.python import (
    NotBound,
    OptionAccessor,
    PythonClass,
    PythonParameter,
    Stub,
)
from torchbindgen.plan.plain import parameters
from torchbindgen.plan.plain.defs import Scope
from torchbindgen.plan.plain.ir import Def, MethodProperty, Overridable, PlainClass, Property
from torchbindgen.plan.plain.members import Tally, label_of, plan_defs, read_variable
from torchbindgen.plan.plain.terms import (
    SELF,
    Evaluate,
    Formal,
    Lambda,
    Member,
    Return,
    Symbol,
    Throw,
    call,
    call_on,
    operation,
)
from torchbindgen.plan.plain.types import Inexpressible, Types, reference

SEQUENTIAL = CppType("torch::nn::SequentialImpl")
_VALUE = Symbol("value")
_THE_CLASS = Formal(reference(CppType("py::object"), const=True), "")


class PlainClassPlanner:
    def __init__(
        self, types: Types, tally: Tally, entry: Entry, binding: Binding, python: PythonClass
    ) -> None:
        assert isinstance(entry.spec, Class)
        self.types, self.inventory, self.tally = types, types.inventory, tally
        self.entry, self.spec, self.binding, self.python = entry, entry.spec, binding, python
        self.cpp = binding.cpp
        self.is_module = binding.kind == "module"
        self.overridable = self._overridable()
        self.scope = Scope(
            types=types,
            binding=binding,
            has_trampoline=self.overridable is not None,
            state_guards=python.info.state_guards,
            attributes=python.info.attributes,
            dependent_fields=tuple(name for name, _ in python.info.initialisers),
        )

    def plan(self) -> PlainClass:
        defs, hidden = [], []
        options = {each.name: each for each in self.types.fields(self.cpp).options}
        for function in self.python.functions:
            made = plan_defs(self.scope, self.tally, function)
            defs += made
            if made and function.name in options:  # one whose setter may do more than assign
                self.tally.confirm(str(Subject(self.cpp, options[function.name].option.name)))
            is_refused = any(isinstance(each.call, NotBound) for each in function.overloads)
            if not made and (is_refused or self._is_inherited(function.name)):
                hidden.append(function.name)
        defs += self._accessors()
        if self.is_module:
            methods = (each for owner in self.inventory.chain(self.spec) for each in owner.methods)
            for method in (each for each in methods if each.name == "train" and each.virtual):
                self.tally.confirm(str(Subject(self.cpp, "train", method)))  # the base's reaches it
        if "__iter__" in dict(self.python.attributes):  # Python would index it without end
            hidden.append("__iter__")
        bases = self._bases()
        # pybind11 refuses to define a method where it finds a base's property.
        fields = {each.name for base in bases for each in self.types.public_fields(base)}
        hidden += sorted(fields & {each.name for each in defs})
        if self.cpp == SEQUENTIAL:
            self.types.accepts(CppType(known.ANY_MODULE))
        return PlainClass(
            name=self.entry.name,
            module=self.entry.module,
            identifier=self.binding.identifier,
            cpp=self.cpp,
            header=self.binding.header,
            doc=self.python.doc,
            is_module=self.is_module,
            bases=bases,
            stub_bases=tuple(map(self.types.gives, bases)) or (self._root(),),
            defs=tuple(defs),
            hidden=tuple(name for name in hidden if self.cpp != SEQUENTIAL or name != "forward"),
            properties=(*self._fields(bases), *self._static_fields()),
            method_properties=tuple(self._method_properties(defs)),
            overridable=self.overridable,
            protected=tuple(self.binding.protected_methods),
            nested=self.python.nested,
            is_sequential=self.cpp == SEQUENTIAL,
            fits_any_module=self._fits_any_module(),
        )

    def _root(self) -> Annotation:
        return TypeName(f"{self.inventory.request.package}._Object")

    def _is_inherited(self, method: str) -> bool:
        """C++ would not call the base's method of this name, so Python must not fall back on it."""
        bases = (self.inventory.classes[b] for b in self.spec.bases if b in self.types.registered)
        chain = (owner for base in bases for owner in self.inventory.chain(base))
        return any(each.name == method for owner in chain for each in owner.methods)

    def _bases(self) -> tuple[CppType, ...]:
        """The nearest of the bound ancestors, along each line."""
        bound = [b for b in self.spec.bases if b in self.types.registered and b != known.MODULE]
        bound += [known.MODULE] if self.is_module else []
        specs = filter(None, map(self.inventory.classes.get, bound))
        further = {base for spec in specs for base in spec.bases}
        nearest = [base for base in bound if base not in further]
        return tuple(sorted(nearest, key=lambda b: self.inventory.is_module(b) != self.is_module))

    def _accessors(self) -> Iterator[Def]:
        """Inherited ones too, so that a chain of setters keeps the derived class."""
        chain = reversed(self.inventory.chain(self.spec))
        options = {option.name: option for owner in chain for option in owner.options}
        docs = {function.name: function.doc for function in self.python.stub_functions}
        for name, accessor in self.python.attributes:
            if not isinstance(accessor, OptionAccessor):
                continue
            option = options[accessor.option]
            with self.tally.attempt(str(Subject(self.cpp, option.name))):
                gives = self.types.gives(option.type)
                nullable = self.types.conversions.of(option.type).nullable
                given = PythonParameter(_VALUE.name, self.types.or_none(option.type))
                taken = parameters.take(self.types, given, option.type, takes_none=nullable)
                itself = Formal(reference(self.cpp), SELF.name)
                getter = Lambda((itself,), (Return(call_on(SELF, option.name)),))
                setting = (Evaluate(call_on(SELF, option.name, taken.value())), Return(SELF))
                yield Def(name=name, target=getter, doc=docs.get(name, ""), stub=Stub((), gives))
                yield Def(
                    name=name,
                    target=Lambda((itself, taken.formal), setting, itself.type),
                    keywords=(taken.keyword,),
                    stub=Stub((taken.stub,), TypeName("typing.Self")),
                )

    def _fields(self, bases: tuple[CppType, ...]) -> Iterator[Property]:
        specs = filter(None, map(self.inventory.classes.get, bases))
        inherited = {owner.cpp for spec in specs for owner in self.inventory.chain(spec)}
        rows = {row.name: row for row in self.binding.fields}
        for public in self.types.public_fields(self.cpp):
            row = rows[public.field.name]
            with self.tally.attempt(row.label):
                made = self._field(public, f"{row.owner}::{row.member}", row.is_slot)
                if row.access == "bits":  # no pointer to a member reaches it
                    made = self._through_lambdas(made, public)
                if row.owner not in inherited:
                    yield made

    def _field(self, public: PublicField, member: str, is_slot: bool) -> Property:
        cpp = public.field.type.decayed
        is_object = self.types.is_object(cpp)
        made = Property(
            name=public.name,
            member=member,
            is_writable=public.accepts is not None and self.types.is_assignable(cpp),
            # pybind11's default would give references to the elements of a container.
            policy=None if is_object or not cpp.args else "copy",
            annotation=self.types.gives(cpp),
            doc=public.doc,
        )
        if made.is_writable:
            self.types.accepts(cpp)
        if not (self.is_module and is_slot and made.is_writable):
            return made
        if cpp != known.TENSOR:
            return replace(made, is_writable=False)
        # Assigning to the member would leave the registered tensor, which optimizers get, as it is.
        self.types.helpers.add("registered")
        message = f"{public.name} is a parameter or a buffer; change it in place, as with copy_()"
        is_registered = call("glue::is_registered", SELF, Member(SELF, public.field.name))
        return self._through_lambdas(made, public, Throw(is_registered, message))

    def _through_lambdas(self, made: Property, public: PublicField, *checks: Throw) -> Property:
        itself, field = Formal(reference(self.cpp), SELF.name), Member(SELF, public.field.name)
        value = Formal(reference(public.field.type.decayed, const=True), _VALUE.name)
        setter = Lambda((itself, value), (*checks, Evaluate(operation("=", field, _VALUE))))
        getter = Lambda((itself,), (Return(field),))
        return replace(
            made, member=None, getter=getter, setter=setter if made.is_writable else None
        )

    def _method_properties(self, defs: list[Def]) -> Iterator[MethodProperty]:
        getters = {each.name: each.stub.returns for each in defs if not each.keywords}
        for name, getter, setter in self.python.properties:
            if getter in getters:
                is_bound = any(each.name == setter for each in defs)
                yield MethodProperty(name, getter, setter if is_bound else None, getters[getter])

    def _static_fields(self) -> Iterator[Property]:
        for variable in self.python.variables:
            with self.tally.attempt(label_of(self.scope, variable)):
                name, value, cpp, annotation = read_variable(self.scope, variable)
                setter = None
                if variable.write and self.types.is_assignable(cpp):
                    self.types.accepts(cpp)
                    formals = (_THE_CLASS, Formal(reference(cpp, const=True), _VALUE.name))
                    setter = Lambda(formals, (Evaluate(operation("=", name, _VALUE)),))
                yield Property(
                    name=variable.name,
                    getter=Lambda((_THE_CLASS,), (Return(value),)),
                    setter=setter,
                    is_writable=setter is not None,
                    is_static=True,
                    annotation=annotation,
                    doc=variable.doc,
                )

    def _overridable(self) -> tuple[Overridable, ...] | None:
        found, is_possible = [], True
        for virtual in self.binding.virtuals or ():
            try:
                found.append(self._override(virtual))
            except Inexpressible as obstacle:
                subject = Subject(self.cpp, f"({virtual.python} in subclasses in Python)")
                self.tally.skip(subject, str(obstacle))
                is_possible &= not virtual.routine.pure
        has_use = bool(found) or (self.spec.abstract and self.binding.virtuals is not None)
        return tuple(found) if is_possible and has_use else None

    def _override(self, virtual: Virtual) -> Overridable:
        routine, types = virtual.routine, self.types
        arguments = [f"argument{n}" for n, _ in enumerate(routine.parameters, 1)]
        arguments = [p.name or name for p, name in zip(routine.parameters, arguments, strict=True)]
        by_address = set()
        for name, cpp in zip(arguments, (p.type for p in routine.parameters), strict=True):
            if cpp.name == POINTER and types.is_object(cpp.args[0]):
                cpp = cpp.args[0]
            elif types.is_object(cpp) and cpp.is_reference:
                if cpp.is_mutable_reference or not types.conversions.of(cpp).copyable:
                    by_address.add(name)
            elif cpp.is_mutable_reference and not types.conversions.is_shared(cpp.decayed):
                raise Inexpressible(f"Python would change a copy of `{name}`, unseen by C++")
            types.gives(cpp)
        if routine.returns.is_reference:
            raise Inexpressible("nothing would keep alive what Python returns by reference")
        if routine.returns != VOID:
            types.accepts(routine.returns)
        return Overridable(
            owner=virtual.owner,
            routine=routine,
            python=virtual.python,
            parameters=tuple(arguments),
            by_address=frozenset(by_address),
        )

    def _fits_any_module(self) -> bool:
        """Whether torch::nn::AnyModule can hold it, which takes a single plain `forward`."""
        declared = (
            [each for each in owner.methods if each.name == "forward"]
            for owner in self.inventory.chain(self.spec)
        )
        forwards = next(filter(None, declared), [])
        if not self.is_module or len(forwards) != 1 or self.spec.abstract:
            return False
        (forward,) = forwards
        if forward.unsupported or forward.static or forward.const or forward.noexcept:
            return False
        types = [forward.returns, *(parameter.type for parameter in forward.parameters)]
        is_copied = all(
            not cpp.is_mutable_reference
            and all(node.decayed not in self.types.registered for node in cpp.walk())
            and all(node.name != known.UNIQUE_PTR for node in cpp.walk())
            for cpp in types
        )
        is_linked = forward.symbol not in self.inventory.request.undefined
        return is_copied and is_linked and forward.access == "public" and forward.returns != VOID
