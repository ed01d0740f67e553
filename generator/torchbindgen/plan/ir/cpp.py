"""What the generated C++ must do. templates/cpp turns it into text."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

from torchbindgen.model.cpp_type import VOID, CppType
from torchbindgen.model.effects import Effects, Operand
from torchbindgen.model.spec import Routine

Passing: TypeAlias = Literal[
    "read",  # by const reference, so that overloads which only read share one signature
    "written",  # by mutable reference
    "moved",
    "omissible",  # Python may leave it to a default that only C++ can evaluate
    "assembled",  # options, of which Python passes the values
    "output",  # by mutable reference to a value that is returned; Python may give its first one
    "buffer",  # a pointer to bytes or numbers, with a length
    "taken",  # a unique_ptr, to which Python gives up its object
    "lent",  # a const reference to a unique_ptr
]
Receiver: TypeAlias = Literal["module", "struct", "const struct"]


@dataclass(frozen=True)
class Keep:
    """The source must live as long as the holder. See plan/calls/ownership.py."""

    source: Operand
    holder: Operand | Literal["result", "static"]
    replaces: bool = False  # each call overwrites what the last one kept
    inherits: bool = False  # only what the source itself keeps need live


@dataclass(frozen=True, kw_only=True)
class NativeParameter:
    name: str
    type: CppType  # without its reference or const
    passing: Passing
    takes_none: bool
    is_rvalue: bool = False
    by_address: bool = False  # C++ takes a pointer to it
    as_array: bool = False  # C++ takes the C array itself, and not the runtime's wrapper of it
    default: str | None = None  # as the header has it
    # For a buffer: the parameters and numbers whose product is the least length that it needs.
    length: tuple[str | int, ...] = ()
    # For options that are assembled: all their values, and the names of the constructor's.
    values: tuple["OptionValue", ...] = ()
    constructor: tuple[str, ...] = ()


@dataclass(frozen=True)
class OptionValue:
    option: str
    parameter: NativeParameter


@dataclass(frozen=True)
class CallFunction:
    name: str
    scope: CppType | Literal["class", "global"]


@dataclass(frozen=True)
class CallMethod:
    name: str


@dataclass(frozen=True)
class CallProtected:
    """A protected virtual method, which `super()` must reach."""

    owner: CppType
    routine: Routine


@dataclass(frozen=True)
class CallSetter:
    """Gives the object itself, as a base's setter returns only the base."""

    name: str


@dataclass(frozen=True)
class AssignItem:
    """Assigns its second argument to what `operator[]` gives for its first."""


@dataclass(frozen=True)
class CallOperator:
    """An operator called by its symbol, as no name reaches a friend declared only in its class."""

    symbol: str
    is_reflected: bool = False  # the object is the right operand
    namespace: str = ""  # the operator's, where its operands would not lead there


@dataclass(frozen=True)
class Print:
    """Gives what `<<` writes to a stream."""

    namespace: str = ""


@dataclass(frozen=True)
class Iterate:
    """Gives all the elements that a loop over the object finds."""

    is_mutable: bool = False  # it has a `begin` that is not const


@dataclass(frozen=True)
class Hash:
    """Gives what std::hash makes of the object."""


@dataclass(frozen=True)
class ConvertTo:
    """Converts the object to the type of the result."""


# In braces: a field by its name, an element of one, a whole base, or the first part of a base.
BraceItem: TypeAlias = "str | tuple[str, int] | CppType | Braces"


@dataclass(frozen=True)
class Braces:
    items: tuple[BraceItem, ...]


@dataclass(frozen=True)
class Reinitialise:
    """Constructs an aggregate anew from its first members, so that the rest get their defaults."""

    braces: Braces


@dataclass(frozen=True)
class AccessVariable:
    name: str
    scope: Literal["class", "global", "macro"]
    to: Literal["read", "write"]


@dataclass(frozen=True, kw_only=True)
class Construct:
    with_braces: bool = False
    for_class: bool = True  # false if the class is abstract, or the constructor protected
    for_subclass: bool = False


Call: TypeAlias = (
    CallFunction
    | CallMethod
    | CallProtected
    | CallSetter
    | AssignItem
    | CallOperator
    | Print
    | Iterate
    | Hash
    | ConvertTo
    | Reinitialise
    | AccessVariable
    | Construct
)


@dataclass(frozen=True, kw_only=True)
class Native:
    """A function of the extension module. It takes its arguments by position only."""

    name: str = ""
    label: str  # as the report spells the member, so that a compiler's error can be blamed on it
    receiver: Receiver | None
    parameters: tuple[NativeParameter, ...]
    call: Call
    returns: CppType = VOID
    gets_pointer: bool = False  # C++ gives a reference to a unique_ptr, which keeps its object
    keeps: tuple[Keep, ...] = ()
    lends: tuple[int, ...] = ()  # the parameters over whose values a tensor in the result may lie
    virtual_name: str | None = None  # the Python override that a call of this passes over
    effects: Effects | None = None
    symbol: str = ""  # of what it calls, if no header defines that

    @property
    def outputs(self) -> list[NativeParameter]:
        return [parameter for parameter in self.parameters if parameter.passing == "output"]

    @property
    def takes_instance(self) -> bool:
        """Whether a constructor must be told which Python object it works for."""
        return isinstance(self.call, Construct) and self.call.for_subclass


@dataclass(frozen=True, kw_only=True)
class BoundField:
    """A row in a class's table of fields."""

    name: str
    label: str
    owner: CppType
    member: str
    reached_by: Literal["name", "accessor", "exposure", "base"]  # with "base", `owner` is the field
    is_hidden: bool  # a nearer class has a member of its name
    # Only copies see the "bytes" of a private one. "bits" has no address, as a bit-field has none.
    access: Literal["read-write", "read-only", "opaque", "bytes", "bits"] = "read-write"
    type: CppType = VOID
    is_guarded: bool = False  # a thread of C++ may be changing it
    is_slot: bool = False  # it can hold a tensor or a module


@dataclass(frozen=True, kw_only=True)
class Virtual:
    """A method that the generated subclass overrides, to call Python's."""

    owner: CppType
    routine: Routine
    python: str
    is_forward: bool = False
    # What each parameter brings back: an output, a changed list or tensor, or nothing.
    writes: tuple[Literal["output", "in place", ""], ...] = ()
    parameter_names: tuple[str, ...] = ()


@dataclass(frozen=True)
class WrappedForward:
    """A forward in libtorch's library, whose calls the linker sends to a wrapper."""

    owner: CppType
    routine: Routine


@dataclass(frozen=True)
class Caster:
    """A type that pybind11 converts."""

    cpp: CppType
    header: str | None = None  # None if the package's own headers have the caster
    is_torchscript: bool = False
    is_handle: bool = False  # it is only declared, and the runtime converts pointers to it


@dataclass(frozen=True, kw_only=True)
class Binding:
    """The C++ for one class, enum, function or variable."""

    kind: Literal["module", "structure", "enum", "handle", "function"]
    identifier: str
    python: str
    cpp: CppType
    spec: str
    header: str | None
    fields: tuple[BoundField, ...] = ()
    bases: tuple[CppType, ...] = ()
    holder: CppType | None = None
    casters: tuple[Caster, ...] = ()
    copyable: bool = False
    converts: bool = False  # it has constructors that convert an argument
    is_exception: bool = False
    guards_clone: bool = False  # its subclass refuses a clone that would lack Python's methods
    direct: CppType | None = None  # forward's parameter, if a Sequential can call it with a tensor
    passes: tuple[CppType, ...] = ()  # the types that hooks on its forward see
    forward_label: str = ""  # what `direct` and `passes` belong to
    subclass_label: str = ""
    virtuals: tuple[Virtual, ...] | None = None  # None if it gets no subclass
    wrapped: tuple[WrappedForward, ...] = ()
    enumerators: tuple[tuple[str, int], ...] = ()  # as they were read, for the compiler to confirm
    source: str = ""  # the one that defines a type that it needs, where no header does
    natives: tuple[Native, ...] = ()

    @property
    def direct_wrapper(self) -> int | None:
        """Which of `wrapped` is the forward that `direct` calls, counting from 1."""
        for number, forward in enumerate(self.wrapped, start=1):
            types = [parameter.type for parameter in forward.routine.parameters]
            if forward.owner == self.cpp and types == [self.direct]:  # a base's may be hidden
                return number
        return None

    @property
    def protected_methods(self) -> list[tuple[CppType, str]]:
        calls = [native.call for native in self.natives]
        found = [(c.owner, c.routine.name) for c in calls if isinstance(c, CallProtected)]
        return list(dict.fromkeys(found))


@dataclass(frozen=True, kw_only=True)
class Prototype:
    """Declares what only a source defines: a function, a variable, or with neither a class."""

    label: str
    namespace: str
    name: str
    function: Routine | None = None
    variable: CppType | None = None


@dataclass(frozen=True, kw_only=True)
class Shard:
    headers: tuple[str, ...]  # those that the prelude lacks
    casters: tuple[Caster, ...]  # likewise
    bindings: tuple[Binding, ...]
    source: str = ""  # the user's source that it includes, which is then not compiled by itself
    prototypes: tuple[Prototype, ...] = ()


@dataclass(frozen=True, kw_only=True)
class MappedType:
    cpp: CppType
    via: CppType
    from_via: str | None
    to_via: str | None
