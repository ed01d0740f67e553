"""The Python side of torch, as data: what a binding's signature should look like."""

import ast
from dataclasses import dataclass
from typing import Literal, TypeAlias

Kind: TypeAlias = Literal["positional only", "positional", "keyword", "args", "kwargs"]


@dataclass(frozen=True)
class TwinParameter:
    name: str
    kind: Kind = "positional"
    default: str | None = None  # a Python literal, or "..." where the value has none


TwinSignature: TypeAlias = tuple[TwinParameter, ...]


@dataclass(frozen=True)
class Twins:
    signatures: dict[str, TwinSignature]  # by dotted name: "torch.nn.Linear.forward"
    module_attributes: frozenset[str]  # the names that torch.nn.Module itself uses


def parse_signature(text: str) -> TwinSignature:
    """Parses `a, b=1, *, c=None`. Raises SyntaxError."""
    function = ast.parse(f"lambda {text}: 0", mode="eval").body
    if not isinstance(function, ast.Lambda):
        raise SyntaxError("not a list of parameters")
    arguments = function.args
    positional = [*arguments.posonlyargs, *arguments.args]
    defaults = [None] * (len(positional) - len(arguments.defaults)) + arguments.defaults
    groups: list[tuple[Kind, list[tuple[ast.arg | None, ast.expr | None]]]] = [
        ("positional", list(zip(positional, defaults, strict=True))),
        ("args", [(arguments.vararg, None)]),
        ("keyword", list(zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True))),
        ("kwargs", [(arguments.kwarg, None)]),
    ]
    return tuple(
        TwinParameter(argument.arg, kind, ast.unparse(default) if default else None)
        for kind, members in groups
        for argument, default in members
        if argument
    )
