"""What plain pybind11 must say. templates/pybind11 turns it into text."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, TypeAlias

from torchbindgen.model.cpp_type import CppType
from torchbindgen.model.spec import Routine
from torchbindgen.model.twin import Kind
from torchbindgen.plan.ir.cpp import MappedType
from torchbindgen.plan.ir.expressions import Annotation
from torchbindgen.plan.ir.output import Plan
from torchbindgen.plan.ir.python import Alias, Stub
from torchbindgen.plan.plain.terms import Lambda, MethodAddress, Term

Policy: TypeAlias = Literal["copy", "reference", "reference_internal"]


@dataclass(frozen=True)
class Keyword:
    """One `py::arg`."""

    name: str
    default: Term | None = None
    kind: Kind = "positional"
    refuses_none: bool = False  # pybind11 would pass None as a null pointer


@dataclass(frozen=True)
class Init:
    """`py::init<...>()`, which passes its arguments straight to a constructor."""

    types: tuple[CppType, ...]


@dataclass(frozen=True)
class Factories:
    """`py::init(...)`. Of two, the second serves subclasses in Python."""

    lambdas: tuple[Lambda, ...]


@dataclass(frozen=True, kw_only=True)
class Def:
    """One overload."""

    name: str
    target: Lambda | MethodAddress | Init | Factories
    keywords: tuple[Keyword, ...] = ()
    is_static: bool = False
    is_operator: bool = False
    releases_gil: bool = False
    policy: Policy | None = None
    keeps: tuple[tuple[int, int], ...] = ()  # the arguments of each `py::keep_alive`
    doc: str = ""
    stub: Stub = field(default_factory=lambda: Stub(()))


@dataclass(frozen=True, kw_only=True)
class Property:
    name: str
    member: str | None = None  # qualified, where a pointer to the field is all that it takes
    getter: Lambda | None = None
    setter: Lambda | None = None
    is_writable: bool
    is_static: bool = False
    policy: Policy | None = None
    annotation: Annotation
    doc: str = ""


@dataclass(frozen=True)
class MethodProperty:
    """A property that an override makes of methods."""

    name: str
    getter: str
    setter: str | None
    annotation: Annotation


@dataclass(frozen=True, kw_only=True)
class Overridable:
    """A method of a trampoline."""

    owner: CppType
    routine: Routine
    python: str
    parameters: tuple[str, ...]
    by_address: frozenset[str]  # parameters that Python must see themselves, and not as copies


@dataclass(frozen=True, kw_only=True)
class Bound:
    """What has a name in a module, and a `bind_` function of its own."""

    name: str
    module: str
    identifier: str
    cpp: CppType
    header: str | None
    doc: str = ""


@dataclass(frozen=True, kw_only=True)
class PlainClass(Bound):
    is_module: bool
    bases: tuple[CppType, ...]
    stub_bases: tuple[Annotation, ...]
    defs: tuple[Def, ...]
    hidden: tuple[str, ...]  # the members of its bases that its own hide, even if skipped
    properties: tuple[Property, ...]
    method_properties: tuple[MethodProperty, ...]
    overridable: tuple[Overridable, ...] | None  # None if it has no trampoline
    protected: tuple[tuple[CppType, str], ...]  # the methods that `super()` must reach
    nested: tuple[tuple[str, str], ...]
    is_sequential: bool
    fits_any_module: bool

    @property
    def is_callable(self) -> bool:
        named = [*(each.name for each in self.defs), *self.hidden]
        return self.is_module and (self.is_sequential or "forward" in named)


@dataclass(frozen=True, kw_only=True)
class PlainEnum(Bound):
    values: tuple[tuple[str, str], ...]  # Python's name and C++'s
    is_flag: bool
    is_arithmetic: bool
    printer: Lambda | None


@dataclass(frozen=True, kw_only=True)
class PlainFunction(Bound):
    defs: tuple[Def, ...]
    prototypes: tuple[Routine, ...]  # its declarations, if no header has them


@dataclass(frozen=True, kw_only=True)
class PlainConstant(Bound):
    value: Term
    annotation: Annotation


PlainItem: TypeAlias = PlainClass | PlainEnum | PlainFunction | PlainConstant


@dataclass(frozen=True, kw_only=True)
class SourceFile:
    stem: str
    unit: int  # the files of one unit are compiled together
    items: tuple[PlainItem, ...]
    headers: tuple[str, ...]  # libtorch's


@dataclass(frozen=True, kw_only=True)
class PlainModule:
    name: str  # dotted, within the package; empty for its root
    items: tuple[PlainItem, ...]
    submodules: tuple[str, ...]
    aliases: tuple[Alias, ...]

    @property
    def exported(self) -> list[str]:
        names = [each.name for each in self.items] + [alias.name for alias in self.aliases]
        return sorted([*names, *self.submodules])


@dataclass(frozen=True, kw_only=True)
class PlainPlan:
    plan: Plan  # whose outcomes are this form's
    items: tuple[PlainItem, ...]  # in an order in which pybind11 can register them
    files: tuple[SourceFile, ...]
    modules: tuple[PlainModule, ...]
    tags: tuple[tuple[CppType, str], ...]
    mapped_types: tuple[MappedType, ...]
    caster_headers: tuple[str, ...]
    helpers: frozenset[str]  # the optional parts of the header of casters that are in use
    subclassed: tuple[CppType, ...]  # the classes whose objects may have a half in Python

    @cached_property
    def nested(self) -> list[tuple[PlainClass, str, str]]:
        """Each outer class with an attribute, and the name of that one's class in the module."""
        present = {(item.module, item.name) for item in self.items}
        classes = (item for item in self.items if isinstance(item, PlainClass))
        return [
            (c, name, inner)
            for c in classes
            for name, inner in c.nested
            if (c.module, inner) in present
        ]

    @property
    def has_modules(self) -> bool:
        return "module" in self.helpers
