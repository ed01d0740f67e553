"""What the generated Python must do. templates/python turns it into text."""

from dataclasses import dataclass, field
from typing import Literal, TypeAlias

from torchbindgen.model.cpp_type import CppType
from torchbindgen.model.kernel_facts import KernelFacts
from torchbindgen.model.twin import Kind
from torchbindgen.plan.ir.expressions import NONE, Annotation, Code, Constant, Expression, union

OPTIONS = "options"  # what an options argument is called, for the conditions in overrides


@dataclass(frozen=True)
class PythonParameter:
    name: str
    annotation: Annotation
    default: Expression | None = None
    kind: Kind = "positional"

    @property
    def accepts(self) -> Annotation:
        return union(self.annotation, NONE) if self.default == NONE else self.annotation


@dataclass(frozen=True)
class Stub:
    parameters: tuple[PythonParameter, ...]
    returns: Annotation = NONE


# ---- The steps around a call


@dataclass(frozen=True)
class AcceptOnly:
    """Checks an argument that the twin has and C++ lacks."""

    callee: str
    name: str
    values: tuple[Expression, ...]

    @property
    def singleton(self) -> Constant | None:
        """An accepted value that `is` can test for, which spares most calls the check."""
        constants = (value for value in self.values if isinstance(value, Constant))
        return next((each for each in constants if isinstance(each.value, bool | None)), None)


@dataclass(frozen=True)
class Assign:
    name: str
    value: Expression


@dataclass(frozen=True)
class RequireOptions:
    """Checks the class of a struct, ahead of the conditions that read it."""

    cls: str
    name: str = OPTIONS
    if_omitted: Literal["refuse", "construct", "pass"] = "refuse"
    is_aliased: bool = False  # the conditions call it `options`


@dataclass(frozen=True)
class Refuse:
    when: Code
    message: str


@dataclass(frozen=True)
class Warn:
    when: Code
    message: str


@dataclass(frozen=True)
class Differ:
    """The call is known to give another result than its twin's."""

    when: Code
    message: str


@dataclass(frozen=True)
class CallInstead:
    when: Code
    sibling: str
    arguments: tuple[Expression, ...]


@dataclass(frozen=True)
class MoveModule:
    """Moves a new module to its device and dtype."""

    device: Expression
    dtype: Expression


PythonStep: TypeAlias = (
    AcceptOnly | Assign | RequireOptions | Refuse | Warn | Differ | CallInstead | MoveModule | Code
)

# ---- The calls


@dataclass(frozen=True, kw_only=True)
class CallNative:
    form: Literal["function", "method", "reset", "constructor"]
    native: str
    arguments: tuple[Expression, ...] = ()
    passing: tuple[Expression, ...] = ()  # arguments whose state in Python must reach C++ first
    within: Code | None = None  # a context manager
    # For a struct's constructor: the options and fields to set afterwards.
    values: tuple[tuple[str, Expression], ...] = ()
    takes_values: bool = False  # further ones come as keywords
    is_tensor_function: bool = False  # Dynamo takes another way to it


@dataclass(frozen=True)
class ConstructFromOptions:
    """Passes all arguments to the constructor of the options, and those to the class's own."""

    cls: str
    options: str


@dataclass(frozen=True)
class NotBound:
    message: str


@dataclass(frozen=True, kw_only=True)
class Overload:
    parameters: tuple[PythonParameter, ...]  # without `self`
    before: tuple[PythonStep, ...] = ()
    call: CallNative | ConstructFromOptions | NotBound
    after: tuple[PythonStep, ...] = ()
    stubs: tuple[Stub, ...]


Decorator: TypeAlias = Literal[
    "constructor",
    "factory",
    "unless_registered",
    "binary",
    "equality",
    "in_place",
    "iterating",
    "indexing",
]


@dataclass(frozen=True, kw_only=True)
class PythonFunction:
    name: str
    kind: Literal["function", "method", "static method"]
    overloads: tuple[Overload, ...] = ()
    doc: str = ""
    wrapper: Decorator | None = None  # the runtime's decorator around the whole set of overloads
    further_stubs: tuple[Stub, ...] = ()  # for one that the runtime implements

    @property
    def tensor_functions(self) -> list[str | None]:
        """For each overload, its native if that is a `TensorFunction`'s."""
        calls = [overload.call for overload in self.overloads]
        return [
            call.native if isinstance(call, CallNative) and call.is_tensor_function else None
            for call in calls
        ]

    @property
    def stubs(self) -> tuple[Stub, ...]:
        own = (stub for overload in self.overloads for stub in overload.stubs)
        return tuple(dict.fromkeys((*own, *self.further_stubs)))


@dataclass(frozen=True, kw_only=True)
class PythonVariable:
    name: str
    read: str  # natives
    write: str | None
    annotation: Annotation
    doc: str


# ---- Functions of tensors. These mirror runtime/python/kernels/.

ResultForm: TypeAlias = Literal["nothing", "single", "tuple", "list"]


@dataclass(frozen=True, kw_only=True)
class SchemaParameter:
    name: str
    type: str  # as an operator's schema spells it
    default: Expression | None = None
    enum: str = ""  # the Python class, whose members cross by name, or as numbers if they are flags
    is_tuple: bool = False


@dataclass(frozen=True, kw_only=True)
class Schema:
    parameters: tuple[SchemaParameter, ...]
    form: ResultForm
    returns: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class TensorFunction:
    """One overload of a user's function that takes or returns tensors."""

    native: str
    name: str  # of its operator, and of its facts in the overrides
    is_kernel: bool  # if not, a tracer can follow its body
    symbol: str = ""  # by which calls from C++ are caught; empty if they are not
    schema: Schema | None = None
    obstacle: str = ""  # why it can be in no graph
    calls_kernels: bool = False
    is_random: bool = False
    has_state: bool = False  # its result depends on more than its arguments, or it has effects
    has_static_tensors: bool = False
    has_unseen_code: bool = False


# ---- Classes. The first four mirror runtime/python/core/classes.py.


@dataclass(frozen=True, kw_only=True)
class Shortcuts:
    """The ways in which a call of `forward` may pass Python by. See plan/calls/shortcuts.py."""

    native: str | None = None  # what `forward` only passes its arguments to
    arity: int = 0
    direct: CppType | None = None  # its parameter, if a Sequential can call it with one tensor
    unless: tuple[Expression, ...] = ()  # conditions on `self` under which Python is needed


@dataclass(frozen=True)
class Difference:
    when: Code | None  # None where it depends on the input
    message: str
    options_field: str | None = None  # the field that the condition calls `options`


@dataclass(frozen=True, kw_only=True)
class Twin:
    cls: str
    arguments: tuple[tuple[str, str], ...]
    lacking: tuple[tuple[str, tuple[Expression, ...]], ...]
    differences: tuple[Difference, ...]


@dataclass(frozen=True, kw_only=True)
class ClassInfo:
    name: str
    constructor_fields: tuple[str, ...] | None = None
    opaque_fields: tuple[str, ...] = ()
    unbound_fields: tuple[tuple[str, str], ...] = ()
    virtuals: tuple[str, ...] = ()
    sealed_virtuals: tuple[tuple[str, str], ...] = ()
    replay_obstacle: str = ""
    copies_in_cpp: bool = False
    initialisers: tuple[tuple[str, str | None], ...] = ()  # each field with its native
    converters: tuple[tuple[str, tuple[Expression, ...]], ...] = ()  # natives, with the defaults
    values: tuple[str, ...] = ()
    attributes: tuple[tuple[str, tuple[tuple[str, ...], ...]], ...] = ()
    constants: tuple[str, ...] = ()
    state_order: tuple[str, ...] = ()
    equal_is_shortcut: bool = False
    size_branches: Literal["none", "some"] | None = None
    shortcuts: Shortcuts = field(default_factory=Shortcuts)
    state_guards: tuple[Refuse, ...] = ()
    explanations: tuple[Code, ...] = ()
    declares_forward: bool = False
    twin: Twin | None = None
    new_container: str | None = None


@dataclass(frozen=True)
class Attribute:
    """What the stub declares."""

    name: str
    annotation: Annotation
    doc: str = ""
    read_only: bool = False


@dataclass(frozen=True)
class OptionAccessor:
    option: str


@dataclass(frozen=True)
class FieldProperty:
    field: str
    const: bool
    doc: str


@dataclass(frozen=True, kw_only=True)
class DatasetInfo:
    """Mirrors runtime/python/values/datasets.py."""

    size: str
    get: str | None
    get_batch: str | None
    reset: str | None
    unpacks: bool
    is_stream: bool


ClassAttribute: TypeAlias = OptionAccessor | FieldProperty | DatasetInfo | Expression


@dataclass(frozen=True, kw_only=True)
class PythonClass:
    name: str
    bases: tuple[str, ...]  # as the generated code names them
    base_module: str  # to import just before the class, as it may need earlier ones in turn
    stub_bases: tuple[Annotation, ...]
    spec: str
    doc: str = ""
    info: ClassInfo
    attributes: tuple[tuple[str, ClassAttribute], ...] = ()
    variables: tuple[PythonVariable, ...] = ()
    functions: tuple[PythonFunction, ...] = ()
    stub_attributes: tuple[Attribute, ...] = ()
    stub_functions: tuple[PythonFunction, ...] = ()  # those that the runtime implements
    nested: tuple[tuple[str, str], ...] = ()
    properties: tuple[tuple[str, str, str | None], ...] = ()  # each with its getter and setter
    unbound_variables: tuple[tuple[str, str], ...] = ()  # each with the reason


@dataclass(frozen=True, kw_only=True)
class PythonEnum:
    name: str
    spec: str
    doc: str
    values: tuple[tuple[str, int], ...]
    is_int: bool = False
    is_flag: bool = False
    is_signed_flag: bool = False  # and it has a negative enumerator
    printer: str | None = None  # the native for `str`


@dataclass(frozen=True)
class Alias:
    name: str
    module: str  # in full
    target: str


@dataclass(kw_only=True)
class PythonModule:
    name: str  # dotted, within the package; empty for its root
    enums: list[PythonEnum] = field(default_factory=list)
    classes: list[PythonClass] = field(default_factory=list)
    functions: list[PythonFunction] = field(default_factory=list)
    variables: list[PythonVariable] = field(default_factory=list)
    aliases: list[Alias] = field(default_factory=list)
    unbound_variables: list[tuple[str, str]] = field(default_factory=list)  # with the reasons
    submodules: list[str] = field(default_factory=list)
    from_runtime: tuple[str, ...] = ()
    # Only the root has these, for the whole package.
    tensor_functions: tuple[TensorFunction, ...] = ()
    kernel_facts: dict[str, KernelFacts] = field(default_factory=dict)

    @property
    def defined(self) -> list[str]:
        groups = (self.enums, self.classes, self.functions, self.variables)
        return [item.name for group in groups for item in group]

    @property
    def exported(self) -> list[str]:
        aliases = [alias.name for alias in self.aliases]
        return sorted([*self.defined, *self.submodules, *aliases, *self.from_runtime])
