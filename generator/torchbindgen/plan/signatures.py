"""Python parameter lists, as the generated code and its stubs print them."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

from torchbindgen.model.override import Value
from torchbindgen.model.twin import Kind
from torchbindgen.plan.conversions import or_none

_PREFIXES = {"args": "*", "kwargs": "**"}


@dataclass(frozen=True)
class PythonParameter:
    name: str
    annotation: str
    default: str | None = None
    kind: Kind = "positional"


def source_of(value: Value) -> str:
    """An override's value as Python source. `inf` and `nan` have no literal."""
    if isinstance(value, tuple):
        return f"({', '.join(map(source_of, value))}{',' * (len(value) == 1)})"
    finite = not isinstance(value, float) or math.isfinite(value)
    return repr(value) if finite else f"float({str(value)!r})"


def printed(parameters: Iterable[PythonParameter], *, annotated: bool) -> tuple[str, ...]:
    texts: list[str] = []
    starred = False
    for parameter in parameters:
        if parameter.kind == "keyword" and not starred:
            texts.append("*")
        starred = starred or parameter.kind != "positional"
        text = _PREFIXES.get(parameter.kind, "") + parameter.name
        if annotated:
            takes_none = parameter.default == "None" and parameter.annotation != "None"
            text += f": {or_none(parameter.annotation) if takes_none else parameter.annotation}"
        if parameter.default is not None:
            text += f" = {parameter.default}" if annotated else f"={parameter.default}"
        texts.append(text)
    return tuple(texts)
