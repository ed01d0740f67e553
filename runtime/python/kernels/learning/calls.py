"""A real call without its values, and its form in JSON."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

import torch

from ..facts import Layout, Outcome


class SeenCall(NamedTuple):
    names: tuple[str, ...]
    values: tuple[object, ...]  # with Layouts for tensors, and tuples for lists
    outcomes: tuple[Outcome, ...]
    writes: tuple[str, ...] = ()
    resizes: tuple[str, ...] = ()
    is_random: bool = False

    @property
    def arguments(self) -> dict[str, object]:
        return dict(zip(self.names, self.values, strict=True))

    def to_json(self) -> dict[str, object]:
        seen = {
            "arguments": {name: _encoded(value) for name, value in self.arguments.items()},
            "results": [[_encoded(value), *aliases] for value, *aliases in self.outcomes],
        }
        further = {"writes": self.writes, "resizes": self.resizes, "random": self.is_random}
        return seen | {key: value for key, value in further.items() if value}

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> "SeenCall":
        return cls(
            names=tuple(data["arguments"]),
            values=tuple(map(_decoded, data["arguments"].values())),
            outcomes=tuple(Outcome(_decoded(value), *rest) for value, *rest in data["results"]),
            writes=tuple(data.get("writes", ())),
            resizes=tuple(data.get("resizes", ())),
            is_random=data.get("random", False),
        )


def read_calls(files: Iterable[Path]) -> dict[str, list[SeenCall]]:
    """The distinct ones of each kernel, in an order that does not depend on who made them first."""
    # What follows the last line break is what a killed process had begun to write.
    lines = {line for file in files for line in file.read_text("utf-8").split("\n")[:-1]}
    found: dict[str, list[SeenCall]] = {}
    for line in sorted(lines):
        kernel, data = json.loads(line)
        found.setdefault(kernel, []).append(SeenCall.from_json(data))
    return found


def _encoded(value: object) -> object:
    if isinstance(value, Layout):
        dtype = str(value.dtype).removeprefix("torch.")
        return {"tensor": [value.shape, value.strides, dtype, str(value.device), value.offset]}
    if isinstance(value, tuple):
        return list(map(_encoded, value))
    if isinstance(value, torch.dtype):
        return {"dtype": str(value).removeprefix("torch.")}
    if isinstance(value, torch.device):
        return {"device": str(value)}
    return value if isinstance(value, bool | int | float | str | None) else {}


def _decoded(data: object) -> Any:
    match data:
        case {"tensor": [shape, strides, dtype, device, offset]}:
            placed = (getattr(torch, dtype), torch.device(device))
            return Layout(tuple(shape), tuple(strides), *placed, offset)
        case {"dtype": dtype}:
            return getattr(torch, dtype)
        case {"device": device}:
            return torch.device(device)
        case dict():  # something that no formula can use, such as a generator
            return ...
        case list():
            return tuple(map(_decoded, data))
    return data
