"""Python expressions and type annotations as values."""

import ast
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import TypeAlias

from torchbindgen.plan.names import RUNTIME


def in_runtime(name: str) -> str:
    return f"{RUNTIME}.{name}"


@dataclass(frozen=True)
class Constant:
    value: object = field(compare=False)
    _key: str = field(init=False, repr=False)  # tells 1 from 1.0 and True, as == does not

    def __post_init__(self) -> None:
        object.__setattr__(self, "_key", repr(self.value))


@dataclass(frozen=True)
class Name:
    dotted: str


@dataclass(frozen=True)
class Code:
    """Python from an override or a twin's signature, which passes through whole."""

    text: str

    @property
    def names(self) -> frozenset[str]:
        tree = ast.parse(self.text.strip())
        return frozenset(node.id for node in ast.walk(tree) if isinstance(node, ast.Name))


@dataclass(frozen=True)
class OrElse:
    """The value, unless it is None."""

    value: "Expression"
    fallback: "Expression"


@dataclass(frozen=True)
class ReadOption:
    """Reads the named option of the `options` at hand."""

    name: str


@dataclass(frozen=True)
class NewOptions:
    cls: str
    keywords: tuple[tuple[str, "Expression"], ...]


Expression: TypeAlias = Constant | Name | Code | OrElse | ReadOption | NewOptions

NONE = Constant(None)
OMITTED = Constant(...)  # what Python passes for a default that only C++ can evaluate


def parse_expression(text: str) -> Expression:
    try:
        return Constant(ast.literal_eval(text))
    except ValueError:
        return Code(text)


@dataclass(frozen=True)
class TypeName:
    """Named in full, as `builtins.int`. Each stub shortens what it can."""

    dotted: str
    args: tuple["Annotation", ...] = ()


@dataclass(frozen=True)
class TypeList:
    """The parameters of a Callable."""

    items: tuple["Annotation", ...]


@dataclass(frozen=True)
class Union:
    options: tuple["Annotation", ...]


Annotation: TypeAlias = TypeName | TypeList | Union | Constant | Code

ANY = TypeName("typing.Any")
OBJECT = TypeName("builtins.object")
_LITERAL = "typing.Literal"


def generic(dotted: str, *args: Annotation) -> TypeName:
    return TypeName(dotted, args)


def literal(values: Iterable[str]) -> TypeName:
    return TypeName(_LITERAL, tuple(map(Constant, values)))


def union(*annotations: Annotation) -> Annotation:
    """Each option once, with the literals joined, and None last."""
    options = list(dict.fromkeys(option for each in annotations for option in _options(each)))
    literals = [o for o in options if isinstance(o, TypeName) and o.dotted == _LITERAL]
    joined = [option for option in options if option not in literals and option != NONE]
    if literals:
        values = dict.fromkeys(value for each in literals for value in each.args)
        joined.append(TypeName(_LITERAL, tuple(values)))
    if NONE in options:
        joined.append(NONE)
    return joined[0] if len(joined) == 1 else Union(tuple(joined))


def allows_none(annotation: Annotation) -> bool:
    return NONE in _options(annotation)


def without_none(annotation: Annotation) -> Annotation:
    return union(*(option for option in _options(annotation) if option != NONE))


def _options(annotation: Annotation) -> tuple[Annotation, ...]:
    return annotation.options if isinstance(annotation, Union) else (annotation,)


def parse_annotation(text: str) -> Annotation:
    return _annotation(ast.parse(text.strip(), mode="eval").body)


def _annotation(node: ast.expr) -> Annotation:
    match node:
        case ast.Constant(value):
            return Constant(value)
        case ast.Name() | ast.Attribute():
            return TypeName(ast.unparse(node))
        case ast.BinOp(left, ast.BitOr(), right):
            return union(_annotation(left), _annotation(right))
        case ast.List(items):
            return TypeList(tuple(map(_annotation, items)))
        case ast.Subscript(base, ast.Tuple(items)) if items:
            return TypeName(ast.unparse(base), tuple(map(_annotation, items)))
        case ast.Subscript(base, item):
            return TypeName(ast.unparse(base), (_annotation(item),))
    return Code(ast.unparse(node))
