"""A plan: everything that the templates print, with no decision left to them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

from torchbindgen.model.cpp_type import CppType
from torchbindgen.model.effects import ClassEffects
from torchbindgen.model.spec import Routine
from torchbindgen.plan import names
from torchbindgen.plan.ir.cpp import Binding, Caster, MappedType, Shard
from torchbindgen.plan.ir.python import (
    PythonClass,
    PythonEnum,
    PythonFunction,
    PythonModule,
    PythonVariable,
)

Status: TypeAlias = Literal["bound", "provided", "skipped"]
NEVER_DEFINED = "never defined"  # in the reason for all that a link has shown to be missing


@dataclass(frozen=True)
class Subject:
    """What an outcome is about: a class, enum or function, or a member or an overload of one."""

    entity: CppType
    member: str = ""
    routine: Routine | None = None
    declarer: CppType | None = field(default=None, compare=False)  # the base that it comes from

    @property
    def name(self) -> str:
        """Qualified. All overloads of a function share it."""
        return f"{self.entity}::{self.member}" if self.member else str(self.entity)

    def __str__(self) -> str:
        return overload_name(self.name, self.routine) if self.routine else self.name


def overload_name(name: str, routine: Routine) -> str:
    """An overload as the report spells it, and as an override may: `Net::size(int) const`."""
    parameters = ", ".join(str(parameter.type) for parameter in routine.parameters)
    qualifier = " const" if routine.const else ""
    return f"{name}({parameters}){qualifier}"


@dataclass(frozen=True)
class Remedy:
    """What a user can write to bind something that is skipped."""

    kind: Literal["wrap", "map", "rename", "instantiate", "rebuilt", "define", "lengths"]
    cpp: CppType | None = None  # the type to map


WRAP, RENAME, INSTANTIATE = Remedy("wrap"), Remedy("rename"), Remedy("instantiate")


@dataclass(frozen=True)
class BindingOutcome:
    """What became of one C++ declaration. "provided" means that Python has it in another form."""

    subject: Subject
    status: Status
    detail: str  # the Python name, or the reason
    by_build: bool = False  # it is skipped because it did not compile or link
    remedy: Remedy | None = None

    @property
    def member(self) -> str:
        return str(self.subject)

    @property
    def is_own(self) -> bool:
        """Whether it is about the user's code rather than libtorch's."""
        return not names.is_libtorch(self.subject.declarer or self.subject.entity)


def not_compiled(subject: Subject, errors: Mapping[str, str]) -> str | None:
    """The reason to skip it, if a build has failed over it."""
    error = errors.get(str(subject))
    return None if error is None else f"its binding does not compile: {error}"


@dataclass(frozen=True, kw_only=True)
class Planned:
    """One spec's share of the plan."""

    binding: Binding
    python: PythonClass | PythonEnum | PythonFunction | PythonVariable | None
    outcomes: tuple[BindingOutcome, ...]
    needs: frozenset[CppType]


@dataclass(frozen=True, kw_only=True)
class Plan:
    package: str
    modules: tuple[PythonModule, ...] = ()
    shards: tuple[Shard, ...]
    tags: tuple[tuple[CppType, str], ...] = ()  # each tag of libtorch's, with its string
    mapped_types: tuple[MappedType, ...] = ()
    casters: tuple[Caster, ...] = ()  # those that the mapped types go through
    extra_cpp: str = ""
    class_effects: tuple[ClassEffects, ...] = ()
    outcomes: tuple[BindingOutcome, ...] = ()
    left_out: tuple[tuple[str, str], ...] = ()  # the inputs that could not be read, and why
    unmatched: tuple[tuple[str, str], ...] = ()  # the place and the cause, for each idle override

    @property
    def bindings(self) -> list[Binding]:
        return [binding for shard in self.shards for binding in shard.bindings]

    @property
    def wrapped_symbols(self) -> list[str]:
        return sorted(forward.routine.symbol for each in self.bindings for forward in each.wrapped)
