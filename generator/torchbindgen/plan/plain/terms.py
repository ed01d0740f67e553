"""The C++ within a binding's lambda, as values."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

from torchbindgen.model.cpp_type import CppType


@dataclass(frozen=True)
class Symbol:
    """The name of a variable, a function or an enumerator."""

    name: str
    template_arguments: tuple[CppType, ...] = ()


@dataclass(frozen=True)
class Scalar:
    value: bool | int | float | str


@dataclass(frozen=True)
class HeaderDefault:
    """A default argument, whose text passes through whole."""

    type: CppType
    text: str


@dataclass(frozen=True)
class Member:
    of: "Term"
    name: str


@dataclass(frozen=True)
class Invoke:
    callee: "Term"
    arguments: tuple["Term", ...] = ()


@dataclass(frozen=True)
class Create:
    type: CppType
    arguments: tuple["Term", ...] = ()
    how: Literal["value", "braces", "new", "new with braces", "shared", "cast"] = "value"


@dataclass(frozen=True)
class Operation:
    """An operator applied: a single operand follows the symbol, `[]` has two, and `?` three."""

    symbol: str
    operands: tuple["Term", ...]


@dataclass(frozen=True)
class MethodAddress:
    """A pointer to the one overload that has these parameters."""

    name: str  # qualified
    parameters: tuple[CppType, ...]
    const: bool = False


Term: TypeAlias = (
    Symbol | Scalar | HeaderDefault | Member | Invoke | Create | Operation | MethodAddress
)

SELF = Symbol("self")


def call(function: str, *arguments: Term) -> Invoke:
    return Invoke(Symbol(function), arguments)


def call_template(function: str, cpp: CppType, *arguments: Term) -> Invoke:
    """A call with one explicit template argument, as in `std::make_unique<T>(x)`."""
    return Invoke(Symbol(function, (cpp,)), arguments)


def call_on(receiver: Term, method: str, *arguments: Term) -> Invoke:
    return Invoke(Member(receiver, method), arguments)


def operation(symbol: str, *operands: Term) -> Operation:
    return Operation(symbol, operands)


@dataclass(frozen=True)
class Declare:
    name: str
    value: Term


@dataclass(frozen=True)
class Evaluate:
    value: Term
    when: Term | None = None


@dataclass(frozen=True)
class Throw:
    """Raises ValueError."""

    when: Term
    message: str


@dataclass(frozen=True)
class UseNamespace:
    name: str


@dataclass(frozen=True)
class Return:
    value: Term


Statement: TypeAlias = Declare | Evaluate | Throw | UseNamespace | Return


@dataclass(frozen=True)
class Formal:
    type: CppType
    name: str


@dataclass(frozen=True)
class Lambda:
    parameters: tuple[Formal, ...]
    body: tuple[Statement, ...]
    returns: CppType | None = None  # None where the body makes it plain
