"""What a generated class tells the runtime about its C++ class."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import ClassVar, NamedTuple, Protocol

from torch.nn import Module

# A PyCapsule that holds a C++ object. Only the extension module can look inside.


class Capsule:
    """The type, for annotations only, of the extension's objects that hold a C++ object."""


class FieldPath(NamedTuple):
    """Where an attribute is stored: in a field, or in an option of that field."""

    field: str
    option: str | None = None


class FastPath(NamedTuple):
    """The native function to which `forward` passes `arity` tensors, and does nothing else."""

    function: Callable[..., object]
    arity: int


class StateGuard(NamedTuple):
    """A state that C++ would crash on. `when` takes the module, and whether the call computes."""

    when: Callable[[Module, bool], object]
    message: str


class Difference(NamedTuple):
    """A way in which a layer may differ from its twin. `when` takes the module.

    It is None where the difference depends on the input.
    """

    when: Callable[[Module], object] | None
    message: str


@dataclass(frozen=True, kw_only=True)
class Twin:
    """The torch.nn class of one of libtorch's layers."""

    cls: type[Module]
    # Each argument of its constructor that C++ has, with the attribute that holds it.
    arguments: Mapping[str, str] = field(default_factory=dict)
    # Each that C++ lacks, with the values that C++ behaves as. The first is the usual one.
    lacking: Mapping[str, tuple[object, ...]] = field(default_factory=dict)
    differences: tuple[Difference, ...] = ()


@dataclass(frozen=True, kw_only=True)
class ClassInfo:
    """Each generated class has its own, as `_cpp_class`, which covers inherited members too."""

    name: str  # dotted, within the package
    # The fields from whose values a constructor can be called, if there are such.
    constructor_fields: tuple[str, ...] | None = None
    opaque_fields: tuple[str, ...] = ()  # the fields that Python can neither read nor copy
    # The public fields that Python lacks, each with the reason.
    unbound_fields: Mapping[str, str] = field(default_factory=dict)
    virtuals: tuple[str, ...] = ()  # the Python names of the methods that a subclass may override
    # The methods that a subclass would override in vain, each with the reason.
    sealed_virtuals: Mapping[str, str] = field(default_factory=dict)
    replay_obstacle: str = ""  # why a copy must not run its constructor

    # For structs.
    values: tuple[str, ...] = ()  # the Python names of its options and public fields
    copies_in_cpp: bool = False  # its copy constructor gives an object that stands by itself
    # For each field whose default may depend on earlier ones, what has C++ work it out again.
    initialisers: Mapping[str, Callable[[object], None] | None] = field(default_factory=dict)
    # The constructors that convert an argument. Each gives a capsule.
    converters: tuple[Callable[[object], Capsule], ...] = ()

    # For modules.
    attributes: Mapping[str, tuple[FieldPath, ...]] = field(default_factory=dict)
    constants: tuple[str, ...] = ()  # the attributes that cannot be set
    state_order: tuple[str, ...] = ()
    equal_is_shortcut: bool = False
    size_branches: str | None = None  # "none" or "some", where an override says
    fast_path: FastPath | None = None
    # Whether `forward`, given one tensor, would now do more than call C++.
    needs_python: Callable[[Module], object] | None = None
    state_guards: tuple[StateGuard, ...] = ()
    # Each takes the module and the arguments of a call that failed, and may say why it did.
    explanations: tuple[Callable[..., str | None], ...] = ()
    declares_forward: bool = False  # a header declares its forward and leaves the body to a symbol
    twin: Twin | None = None
    new_container: Callable[[], Capsule] | None = None  # a container's empty constructor

    def check_subclass(self, cls: type) -> None:
        if "_cpp_class" in vars(cls):
            return
        for name, reason in self.sealed_virtuals.items():
            if name in vars(cls):
                raise TypeError(f"C++ could not call {cls.__name__}.{name}: {reason}")

    def refuse_unbound(self, name: str) -> None:
        """An attribute of that name would look like the field, and never reach C++."""
        if reason := self.unbound_fields.get(name):
            raise AttributeError(
                f"cannot set '{name}' of {self.name}, as it is not bound: {reason}"
            )


class Described(Protocol):
    """A bound module or a struct, of any generated package."""

    _cpp_class: ClassVar[ClassInfo]


class BoundStruct(Described, Protocol):
    """The part of `values.structs.Struct` that the files which it imports use."""

    @property
    def _cpp_is_shared(self) -> bool: ...
    def _cpp_report_changes(self, on_change: Callable[[], None]) -> None: ...
