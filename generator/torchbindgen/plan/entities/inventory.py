"""Which specs become Python objects, and under what names."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from torchbindgen.model import known_types
from torchbindgen.model.cpp_type import CppType, parse_type
from torchbindgen.model.effects import ClassEffects
from torchbindgen.model.identifiers import is_identifier
from torchbindgen.model.spec import OPERATORS, Class, Enum, Function, Routine, Spec, Variable
from torchbindgen.model.store import spec_path
from torchbindgen.plan import names
from torchbindgen.plan.entities.decisions import Decisions, OverrideMatcher
from torchbindgen.plan.entities.index import Index
from torchbindgen.plan.entities.member_names import name_members
from torchbindgen.plan.ir.output import (
    INSTANTIATE,
    NEVER_DEFINED,
    WRAP,
    BindingOutcome,
    Subject,
    not_compiled,
)
from torchbindgen.plan.ir.request import PlanRequest
from torchbindgen.plan.names import RUNTIME

# What every package has at its root. C++ of the same name gets a trailing underscore.
ROOT_NAMES = (
    *("BindingWarning", "ParityError", "ParityWarning", "allow_differences", "load", "save"),
    *("export", "load_tensors", "use_torch_layers"),
)
_RESERVED = (*ROOT_NAMES, "nn", "optim", "_runtime", "_build", "_effects")
# What the generated code of any module uses itself, and what the runtime keeps on each object.
_IN_MODULES = ("torch", "enum", "classmethod", "staticmethod", "_native", "_package", RUNTIME)
_ON_OBJECTS = ("_cpp", "_cpp_adopt", "_cpp_class")


@dataclass(frozen=True)
class Entry:
    """A spec that is bound."""

    spec: Spec
    module: str
    name: str
    twin: str | None
    decisions: Decisions

    @property
    def python(self) -> str:
        return names.dotted(self.module, self.name)

    @property
    def identifier(self) -> str:
        return self.python.replace(".", "__")

    @property
    def spec_file(self) -> str:
        return str(spec_path(self.spec))


@dataclass(frozen=True)
class FreeOperator:
    routine: Routine
    namespace: str
    owner: CppType | None  # the first of its operands that is one of the user's classes
    is_reflected: bool  # that is its second


class Inventory:
    """Planning asks its questions for each class and function, so none may scan all the specs."""

    def __init__(self, request: PlanRequest) -> None:
        self.request = request
        self.matcher = OverrideMatcher(request.overrides.overrides)
        classes = [spec for spec in request.specs if isinstance(spec, Class)]
        self.classes = {spec.cpp: spec for spec in classes if not spec.incomplete}
        self.class_effects = {each.name: each for each in request.class_effects}
        self.holders = {spec.holder: spec.cpp for spec in self.classes.values() if spec.holder}
        self._holder_names = Counter(holder.name for holder in self.holders)
        self.left_out: list[BindingOutcome] = []
        self._enclosing = {str(cpp): spec for cpp, spec in self.classes.items()}
        self._taken: set[str] = set(_RESERVED)
        functions = [spec for spec in request.specs if isinstance(spec, Function)]
        instantiations = [spec for spec in functions if _is_instantiation(spec)]
        public = sorted(filter(self._is_public, request.specs), key=_precedence)
        own = [s for s in public if not (names.is_libtorch(s.cpp) or names.is_detail(s.cpp))]
        # A variable gives way: it moves no class or function into a submodule.
        self._short_names = self._counted(s for s in own if not isinstance(s, Variable))
        self._names_with_variables = self._counted(own)
        self._public_names: set[str] = set()
        self._public_names = {
            self._default_name(spec) for spec in public if not names.is_detail(spec.cpp)
        }
        self._taken |= {self._module(spec) for spec in public}
        self.entries = self._with_distinct_names([*filter(None, map(self._entry, public))])
        # The bound classes and enums.
        typed = {e.spec.cpp: e for e in self.entries if isinstance(e.spec, Class | Enum)}
        # The classes that C++ only declares, as in `struct Context;`.
        self.handles = {s.cpp: typed.pop(s.cpp) for s in classes if s.incomplete and s.cpp in typed}
        self.types = typed
        self.left_out += (
            BindingOutcome(Subject(cpp), "provided", "what its pybind11 caster converts it to")
            for cpp, spec in self.classes.items()
            if spec.caster is not None
        )
        self.operators = [
            self._free_operator(routine, spec.cpp.namespace)
            for spec in functions
            if spec.name == OPERATORS
            for routine in spec.overloads
        ]
        self.by_python = {entry.python: entry for entry in self.entries}
        self._decisions = {entry.spec.cpp: entry.decisions for entry in self.entries}
        self._nested = Index([*self.types.values()], lambda entry: [entry.spec.cpp.namespace])
        self._families = Index([*self.classes.values()], lambda spec: [spec.cpp, *spec.bases])
        self._by_owner = Index(self.operators, lambda free: [free.owner])
        self._by_operand = Index(
            self.operators, lambda free: [each.type.decayed for each in free.routine.parameters]
        )
        self._instantiations = Index(instantiations, lambda spec: [spec.cpp.namespace])
        self._instantiated = {
            names.qualified(spec.cpp.namespace, spec.cpp.short_name) for spec in instantiations
        }
        for spec in sorted(self.classes.values(), key=lambda spec: len(spec.bases)):
            if spec.cpp in self.types:
                self._name_members(spec)

    def is_module(self, cpp: CppType) -> bool:
        spec = self.classes.get(cpp)
        return cpp == known_types.MODULE or (spec is not None and known_types.MODULE in spec.bases)

    def chain(self, spec: Class) -> list[Class]:
        """The class and its ancestors, nearest first, short of torch::nn::Module itself."""
        known = [self.classes[base] for base in spec.bases if base in self.classes]
        return [spec, *(base for base in known if base.cpp != known_types.MODULE)]

    def direct_bases(self, spec: Class) -> list[CppType]:
        """The class's direct bases, in the order in which it names them."""
        further = {base for owner in self.chain(spec)[1:] for base in owner.bases}
        return [base for base in spec.bases if base not in further]

    def effects_of(self, spec: Class) -> ClassEffects | None:
        """An instantiation has those of its template."""
        scope = f"{spec.cpp.scope.name}::" if spec.cpp.scope else ""
        return self.class_effects.get(scope + spec.cpp.name)

    def python_base(self, spec: Class) -> Entry | None:
        same_kind = (b for b in spec.bases if self.is_module(b) == self.is_module(spec.cpp))
        return next((self.types[base] for base in same_kind if base in self.types), None)

    def nested_in(self, spec: Class) -> list[Entry]:
        return self._nested.find(str(spec.cpp))

    def family(self, cpp: CppType) -> list[Class]:
        """The class and all that derive from it."""
        return self._families.find(cpp)

    def operators_of(self, owners: Iterable[CppType]) -> list[FreeOperator]:
        """The free operators that become methods of these classes."""
        return self._by_owner.find(*owners)

    def operators_taking(self, operand: CppType) -> list[FreeOperator]:
        return self._by_operand.find(operand)

    def instantiations_in(self, classes: Iterable[CppType]) -> list[Function]:
        """The instantiations that overrides name of these classes' member templates."""
        return self._instantiations.find(*map(str, classes))

    def decisions_of(self, cpp: CppType) -> Decisions | None:
        """The decisions for a class, enum, function or variable. None unless it is bound."""
        return self._decisions.get(cpp)

    def full_name(self, entry: Entry) -> str:
        return f"{self.request.package}.{entry.python}"

    def reference(self, entry: Entry, module: str) -> str:
        """How the generated code of a module names an entry."""
        return entry.name if entry.module == module else f"_package.{entry.python}"

    def aliases(self, entry: Entry) -> Iterator[str]:
        """The entry's further dotted names. Each is given out once."""
        declared = entry.spec.aliases if isinstance(entry.spec, Class) else ()
        wanted = [*entry.decisions.whole.aliases]
        for alias in map(parse_type, declared):
            if alias.namespace not in self._enclosing:
                module = names.python_module(alias.namespace) if names.is_libtorch(alias) else ""
                wanted.append(names.dotted(module, names.legal(alias.short_name)))
        for name in wanted:
            if name not in self._taken and name not in _IN_MODULES:
                self._taken.add(name)
                yield name
            elif name in entry.decisions.whole.aliases:
                entry.decisions.complain(f"the alias '{name}' is taken")

    def is_instantiated(self, template: str) -> bool:
        """Whether an override names an instantiation of the function template of this name."""
        return template in self._instantiated

    def _is_public(self, spec: Spec) -> bool:
        """Whether it gets a name in a module, as against none or one in a class."""
        if isinstance(spec, Class):
            return not spec.base_only and spec.caster is None
        is_method = _is_instantiation(spec) and spec.cpp.namespace in self._enclosing
        return not (is_method or (isinstance(spec, Function) and spec.name == OPERATORS))

    def _counted(self, specs: Iterable[Spec]) -> Counter[str]:
        """A function template and its instantiation of the same name count once."""
        keys = {
            (self._short_name(s), s.cpp.name if isinstance(s, Function) else s.cpp) for s in specs
        }
        return Counter(name for name, _ in keys)

    def _free_operator(self, routine: Routine, namespace: str) -> FreeOperator:
        for position, parameter in enumerate(routine.parameters):
            spec = self.classes.get(parameter.type.decayed)
            if (
                spec
                and not names.is_libtorch(spec.cpp)
                and (spec.base_only or spec.cpp in self.types)
            ):
                return FreeOperator(routine, namespace, spec.cpp, is_reflected=position > 0)
        return FreeOperator(routine, namespace, None, is_reflected=False)

    def _entry(self, spec: Spec) -> Entry | None:
        """Under the name that it would like. If it is left out, this records why."""
        if known_types.is_converted(spec.cpp):
            self.left_out.append(
                BindingOutcome(Subject(spec.cpp), "provided", "a Python type stands for it")
            )
            return None
        module, name = self._module(spec), self._short_name(spec)
        default = names.dotted(module, name)
        decisions = self.matcher.about(default, name, str(spec.cpp))
        # The name of an instantiation is the user's own choice, from an override.
        if isinstance(spec, Function) and not _is_instantiation(spec):
            spelled = decisions.spelling(name)
            if spelled != name:
                known_as = (default, name, str(spec.cpp), names.dotted(module, spelled), spelled)
                decisions, name = self.matcher.about(*known_as), spelled
        if reason := decisions.whole.skip or self._obstacle(spec):
            is_template = isinstance(spec, Class) and spec.unsupported == "template"
            is_gone = decisions.whole.skip or spec.vanished
            remedy = None if is_gone else INSTANTIATE if is_template else WRAP
            self.left_out.append(
                BindingOutcome(Subject(spec.cpp), "skipped", reason, remedy=remedy)
            )
            return None
        if reason := self._build_failure(spec):
            self.left_out.append(
                BindingOutcome(Subject(spec.cpp), "skipped", reason, by_build=True)
            )
            return None
        twin = decisions.whole.twin or (f"torch.{default}" if names.is_libtorch(spec.cpp) else None)
        signatures = self.request.twins.signatures
        if decisions.whole.twin and not {twin, f"{twin}.__init__"} & signatures.keys():
            decisions.complain(f"torch has no signature for '{twin}'")
        for needed in decisions.whole.needs:
            if needed not in self.classes:
                decisions.complain(f"there is no class {needed}")
        return Entry(spec, module, names.legal(decisions.whole.rename or name), twin, decisions)

    def _with_distinct_names(self, entries: list[Entry]) -> list[Entry]:
        """The entries, with distinct names. Unchanged names choose first: `in_` before `in`."""

        def is_changed(entry: Entry) -> bool:
            own = entry.decisions.whole.rename or self._short_name(entry.spec)
            return entry.name != own or entry.python in self._taken or own in _IN_MODULES

        named: dict[CppType, Entry] = {}
        for entry in sorted(entries, key=is_changed):
            name = entry.name
            while names.dotted(entry.module, name) in self._taken or name in _IN_MODULES:
                name += "_"
            named[entry.spec.cpp] = replace(entry, name=name)
            self._taken.add(names.dotted(entry.module, name))
        return [named[entry.spec.cpp] for entry in entries]

    def _name_members(self, spec: Class) -> None:
        """Call this for the class's bases first."""
        inherited = self.request.twins.module_attributes if self.is_module(spec.cpp) else ()
        reserved = names.IN_CLASS_BODIES.union(inherited)
        taken = {*reserved, *_ON_OBJECTS}
        taken.update(names.legal(names.preferred_name(e.spec)) for e in self.nested_in(spec))
        for made in self.instantiations_in([spec.cpp]):
            if made.name != made.cpp.short_name:  # or it shares the name of its template
                taken.add(made.name)
        decisions = self._decisions[spec.cpp]
        bases = [self._decisions[base] for base in spec.bases if base in self.types]
        member_names = name_members(self.chain(spec), decisions, bases, taken)
        decisions.set_member_names(member_names, reserved)

    def _obstacle(self, spec: Spec) -> str | None:
        if spec.vanished:
            return f"{headers_of(spec)} do not declare it"
        if isinstance(spec, Function) and not is_identifier(spec.name):
            return "an operator"
        if not isinstance(spec, Class):
            return None
        if spec.unsupported == "template":
            return "a template; name an instantiation with `using`, or under `instantiate`"
        return spec.unsupported

    def _build_failure(self, spec: Spec) -> str | None:
        if {f"vtable for {spec.cpp}", f"typeinfo for {spec.cpp}"} & self.request.undefined:
            return f"a virtual method is {NEVER_DEFINED}; add its file with --source or --link"
        return not_compiled(Subject(spec.cpp), self.request.uncompilable)

    def _short_name(self, spec: Spec) -> str:
        outer = self._enclosing.get(spec.cpp.namespace)
        prefix = self._short_name(outer) if outer and not names.is_libtorch(spec.cpp) else ""
        holder = spec.holder if isinstance(spec, Class) else None
        # A holder that is a template has one name for all its instantiations.
        is_shared = holder and (
            self._holder_names[holder.name] > 1 or holder.name == known_types.HOLDER
        )
        return prefix + (spec.name if is_shared else names.preferred_name(spec))

    def _default_name(self, spec: Spec) -> str:
        return names.dotted(self._module(spec), self._short_name(spec))

    def _module(self, spec: Spec) -> str:
        """What is in a `detail` namespace gives way to what is not."""
        if outer := self._enclosing.get(spec.cpp.namespace):
            return self._module(outer)
        module = self._usual_module(spec)
        is_taken = names.dotted(module, self._short_name(spec)) in self._public_names
        gives_way = is_taken and names.is_detail(spec.cpp)
        return names.dotted(module, names.DETAIL) if gives_way else module

    def _usual_module(self, spec: Spec) -> str:
        """A user's namespaces become submodules only where names would collide."""
        if names.is_libtorch(spec.cpp):
            return names.python_module(spec.cpp.namespace)
        counts = self._names_with_variables if isinstance(spec, Variable) else self._short_names
        if counts[self._short_name(spec)] <= 1:
            return ""
        return ".".join(names.legal(part) for part in spec.cpp.namespace.split("::") if part)


def headers_of(spec: Spec) -> str:
    """The spec's headers, in words for a message about drift. Only libtorch's have a version."""
    is_libtorch = names.is_libtorch(spec.cpp)
    return f"the headers of torch {spec.torch}" if is_libtorch else "the given headers"


def _is_instantiation(spec: Spec) -> bool:
    return isinstance(spec, Function) and bool(spec.cpp.args or spec.cpp.empty_brackets)


def _precedence(spec: Spec) -> tuple[bool, bool]:
    """A sort key for specs that want the same name. The first gets it."""
    is_template = isinstance(spec, Function) and all(each.unsupported for each in spec.overloads)
    return isinstance(spec, Variable), is_template
