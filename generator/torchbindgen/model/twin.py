"""The Python side of torch, as data: what a binding's signature should look like."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

Kind: TypeAlias = Literal["positional", "keyword", "args", "kwargs"]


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
