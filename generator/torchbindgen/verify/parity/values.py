"""The values in a case file, as trees that can be both computed and printed as Python."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import reduce
from typing import Any

import torch

from torchbindgen.model.stored_form import suggestion
from torchbindgen.model.yaml_document import Document, KeyPath


@dataclass(frozen=True)
class ValueName:
    dotted: str  # it starts with `torch`, or with `nn` for the namespace of the side that runs


@dataclass(frozen=True)
class ValueCall:
    function: str
    args: tuple[Any, ...] = ()
    keywords: dict[str, Any] = field(default_factory=dict)


# Each kind of value, and the keys that may stand beside it.
_TENSOR = ("dtype", "scale", "grad")
_KINDS = {
    "randn": _TENSOR,
    "rand": _TENSOR,
    "signs": _TENSOR,
    "probabilities": _TENSOR,
    "log_probabilities": _TENSOR,
    "randint": ("high", *_TENSOR),
    "tensor": _TENSOR,
    "packed": ("lengths",),
    "module": ("args",),
    "torch": (),
    "list": (),
    "by_dims": (),
}


def with_grad(tensor: torch.Tensor, grad: torch.Tensor) -> torch.Tensor:
    tensor.requires_grad_().grad = grad
    return tensor


def resolve(dotted: str, nn: Any = torch.nn) -> Any:
    root, *steps = dotted.split(".")
    return reduce(getattr, steps, {"nn": nn, "torch": torch, "with_grad": with_grad}[root])


def compute(value: Any, nn: Any = torch.nn) -> Any:
    match value:
        case ValueName(dotted):
            return resolve(dotted, nn)
        case ValueCall(function, args, keywords):
            return resolve(function, nn)(*compute(args, nn), **compute(keywords, nn))
        case tuple() | list():
            return type(value)(compute(item, nn) for item in value)
        case dict():
            return {key: compute(item, nn) for key, item in value.items()}
    return value


def source(value: Any) -> str:
    match value:
        case ValueName(dotted):
            return dotted
        case ValueCall(function, args, keywords):
            return f"{function}({arguments_source(args, keywords)})"
        case tuple():
            items = arguments_source(value, {})
            return f"({items},)" if len(value) == 1 else f"({items})"
        case list():
            return f"[{arguments_source(value, {})}]"
        case dict():
            return "{" + ", ".join(f"{k!r}: {source(v)}" for k, v in value.items()) + "}"
        case float() if not math.isfinite(value):
            return f"float('{value}')"
    return repr(value)


def arguments_source(args: tuple[Any, ...] | list[Any], keywords: Mapping[str, Any]) -> str:
    return ", ".join([*map(source, args), *(f"{k}={source(v)}" for k, v in keywords.items())])


@dataclass(frozen=True)
class ValueReader:
    document: Document
    dims: int | None  # the N of a name that ends in Nd

    def keywords(self, data: Any, path: KeyPath) -> dict[str, Any]:
        if not isinstance(data, dict):
            raise self.document.error("expected a mapping of names to values", path)
        for key in data:
            if not key.isidentifier():
                raise self.document.error(f"{key!r} is not an argument's name", (*path, key))
        return {key: self.value(item, (*path, key)) for key, item in data.items()}

    def value(self, data: Any, path: KeyPath) -> Any:
        if isinstance(data, tuple):
            return tuple(self.value(item, (*path, i)) for i, item in enumerate(data))
        if not isinstance(data, dict):
            return data
        kind = next((key for key in data if key in _KINDS), None)
        if kind is None:
            first = next(iter(data), "")
            raise self.document.error(f"unknown value {first!r}; {suggestion(first, _KINDS)}", path)
        for key in data.keys() - {kind, *_KINDS[kind]}:
            raise self.document.error(f"{key!r} does not go with {kind!r}", (*path, key))
        made = self._made(kind, data, (*path, kind))
        if "scale" in data:
            made = ValueCall(
                "torch.mul", (made, self._typed(data["scale"], int | float, path, "scale"))
            )
        if "dtype" in data:
            dtype = self._name(data["dtype"], (*path, "dtype"))
            if not isinstance(compute(dtype), torch.dtype):
                raise self.document.error(f"{data['dtype']!r} is not a dtype", (*path, "dtype"))
            made = ValueCall("torch.Tensor.to", (made, dtype))
        if "grad" in data:
            made = ValueCall("with_grad", (made, self.value(data["grad"], (*path, "grad"))))
        return made

    def _made(self, kind: str, data: dict[str, Any], path: KeyPath) -> Any:
        body = data[kind]
        match kind:
            case "by_dims":
                if not (self.dims and isinstance(body, tuple) and len(body) >= self.dims):
                    cause = "'by_dims' needs a name that ends in 1d, 2d or 3d, and a value for each"
                    raise self.document.error(cause, path)
                return self.value(body[self.dims - 1], (*path, self.dims - 1))
            case "torch":
                return self._name(body, path)
            case "module":
                self._name(f"nn.{body}", path)
                keywords = self.keywords(data.get("args", {}), (*path[:-1], "args"))
                return ValueCall(f"nn.{body}", (), keywords)
            case "list":
                return list(self.value(self._typed(body, tuple, path[:-1], kind), path))
            case "tensor":
                return ValueCall("torch.tensor", (self.value(body, path),))
            case "packed":
                lengths = self._typed(data.get("lengths"), tuple, path[:-1], "lengths")
                arguments = (self.value(body, path), self.value(lengths, path), False, False)
                return ValueCall("torch.nn.utils.rnn.pack_padded_sequence", arguments)
        shape = self.value(body, path)
        if not (isinstance(shape, tuple) and all(type(n) is int and n >= 0 for n in shape)):
            raise self.document.error(f"{kind!r} takes a shape, such as [2, 3]", path)
        normal = ValueCall("torch.randn", (shape,))
        match kind:
            case "randint":
                high = self._typed(data.get("high"), int, path[:-1], "high")
                return ValueCall("torch.randint", (high, shape))
            case "signs":
                return ValueCall("torch.sign", (normal,))
            case "probabilities":
                return ValueCall("torch.softmax", (normal, -1))
            case "log_probabilities":
                return ValueCall("torch.log_softmax", (normal, -1))
        return ValueCall(f"torch.{kind}", (shape,))

    def _typed(self, value: Any, kind: Any, path: KeyPath, key: str) -> Any:
        if not isinstance(value, kind):
            wanted = "a list" if kind is tuple else "a number"
            raise self.document.error(f"{key!r} must be {wanted}", (*path, key))
        return value

    def _name(self, text: object, path: KeyPath) -> ValueName:
        dotted = f"torch.{text}"
        try:
            resolve(dotted)
        except AttributeError:
            raise self.document.error(f"there is no {dotted}", path) from None
        return ValueName(dotted)
