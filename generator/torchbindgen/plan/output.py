"""A plan: everything that the templates print, with no decision left to them.

Annotations name their types in full (`builtins.int`), and are shortened for each stub.
"""

from dataclasses import dataclass, field
from typing import Literal, TypeAlias

from torchbindgen.model.cpp_type import CppType

Status: TypeAlias = Literal["bound", "provided", "skipped"]
NEVER_DEFINED = "never defined"  # in the reason for all that a link has shown to be missing


@dataclass(frozen=True)
class Outcome:
    """What became of one C++ declaration. "provided" means that Python has it in another form."""

    member: str
    status: Status
    detail: str  # the Python name, or the reason


@dataclass(frozen=True, kw_only=True)
class Native:
    """A C++ lambda that the extension module exposes."""

    name: str
    names: str  # of its parameters, spaced; those that accept None end in "?"
    parameters: tuple[str, ...]
    returns: str
    body: str
    symbol: str = ""


@dataclass(frozen=True, kw_only=True)
class FieldRow:
    name: str
    access: str  # the C++ expression for it in `object`
    is_slot: bool


@dataclass(frozen=True, kw_only=True)
class Binding:
    """The C++ for one class, enum or function."""

    kind: Literal["module", "structure", "enum", "function"]
    identifier: str
    python: str
    cpp: str
    spec: str
    header: str | None
    fields: tuple[FieldRow, ...] = ()
    bases: tuple[str, ...] = ()
    direct: bool = False
    natives: tuple[Native, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Stub:
    parameters: tuple[str, ...]
    returns: str


@dataclass(frozen=True, kw_only=True)
class Overload:
    parameters: tuple[str, ...]
    body: tuple[str, ...]
    stubs: tuple[Stub, ...]


@dataclass(frozen=True, kw_only=True)
class PythonFunction:
    name: str
    overloads: tuple[Overload, ...]
    doc: str = ""
    static: bool = False
    wrappers: tuple[str, ...] = ()  # decorators around the whole set of overloads, innermost first

    @property
    def is_public(self) -> bool:
        return not self.name.startswith("_cpp_")

    @property
    def stubs(self) -> tuple[Stub, ...]:
        return tuple(dict.fromkeys(stub for overload in self.overloads for stub in overload.stubs))


@dataclass(frozen=True)
class Attribute:
    name: str
    annotation: str
    doc: str = ""
    read_only: bool = False


@dataclass(frozen=True, kw_only=True)
class PythonClass:
    name: str
    base: str  # as the generated code names it
    base_module: str  # to import just before the class, as it may need earlier ones in turn
    stub_base: str
    spec: str
    doc: str = ""
    settings: tuple[tuple[str, str], ...] = ()  # class attributes, with their source text
    functions: tuple[PythonFunction, ...] = ()
    stub_attributes: tuple[Attribute, ...] = ()
    stub_functions: tuple[PythonFunction, ...] = ()  # those that a setting or a base implements
    nested: tuple[tuple[str, str], ...] = ()


@dataclass(frozen=True, kw_only=True)
class PythonEnum:
    name: str
    spec: str
    doc: str
    values: tuple[tuple[str, int], ...]


@dataclass(frozen=True, kw_only=True)
class Planned:
    """One spec's share of the plan."""

    binding: Binding
    python: PythonClass | PythonEnum | PythonFunction | None
    outcomes: tuple[Outcome, ...]
    needs: frozenset[CppType]


@dataclass(kw_only=True)
class PythonModule:
    name: str  # dotted, within the package; empty for its root
    enums: list[PythonEnum] = field(default_factory=list)
    classes: list[PythonClass] = field(default_factory=list)
    functions: list[PythonFunction] = field(default_factory=list)
    aliases: list[tuple[str, str]] = field(default_factory=list)  # to a full dotted name
    submodules: list[str] = field(default_factory=list)

    @property
    def defined(self) -> list[str]:
        groups = (self.enums, self.classes, self.functions)
        return [item.name for group in groups for item in group]


@dataclass(frozen=True, kw_only=True)
class Shard:
    headers: tuple[str, ...]  # libtorch's
    bindings: tuple[Binding, ...]


@dataclass(frozen=True, kw_only=True)
class MappedType:
    cpp: str
    via: str
    from_via: str | None
    to_via: str | None


@dataclass(frozen=True, kw_only=True)
class Plan:
    package: str
    modules: tuple[PythonModule, ...] = ()
    shards: tuple[Shard, ...]
    tags: tuple[tuple[str, str], ...] = ()  # the C++ type and the string of each
    mapped_types: tuple[MappedType, ...] = ()
    extra_cpp: str = ""
    outcomes: tuple[Outcome, ...] = ()
    unmatched: tuple[tuple[str, str], ...] = ()  # the place and the cause, for each idle override
