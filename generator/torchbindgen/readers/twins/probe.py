"""Run as a script: prints the signatures of torch.nn and torch.optim as JSON."""

import ast
import importlib
import inspect
import json
import re
from collections.abc import Iterator
from typing import Any

MODULES = (
    "torch.nn",
    "torch.nn.functional",
    "torch.nn.init",
    "torch.nn.utils",
    "torch.nn.utils.rnn",
    "torch.optim",
    "torch.optim.lr_scheduler",
)


class _Literal:
    """Prints as a default's literal, or as `...` if it has none."""

    def __init__(self, value: object) -> None:
        self.value = value

    def __repr__(self) -> str:
        try:
            ast.literal_eval(repr(self.value))
        except (ValueError, SyntaxError):
            return "..."
        return repr(self.value)


def _inspected(function: Any) -> str | None:
    try:
        parameters = [
            p for p in inspect.signature(function).parameters.values() if p.name != "self"
        ]
    except ValueError:
        return None
    if any(parameter.kind == parameter.VAR_POSITIONAL for parameter in parameters):
        return None  # a forwarder, which tells nothing
    bare = [
        p.replace(
            annotation=p.empty, default=p.empty if p.default is p.empty else _Literal(p.default)
        )
        for p in parameters
    ]
    return str(inspect.Signature(bare))[1:-1]


def _documented(name: str, function: Any) -> str | None:
    """Built-in functions state their signature on the first line of their docstring."""
    match = re.match(rf"\s*{name}\((.*?)\)(?: ->|\s*$)", function.__doc__ or "", re.MULTILINE)
    try:
        return match[1] if match and ast.parse(f"lambda {match[1]}: 0") else None
    except SyntaxError:
        return None


def _signatures(inherited: frozenset[str]) -> Iterator[tuple[str, str | None]]:
    for module in map(importlib.import_module, MODULES):
        for name, value in list(vars(module).items()):
            dotted = f"{module.__name__}.{name}"
            if inspect.isroutine(value):
                yield dotted, _inspected(value) or _documented(name, value)
            elif inspect.isclass(value) and value.__module__.startswith("torch."):
                own = [n for n in dir(value) if not n.startswith("_") and n not in inherited]
                for method in ("__init__", "forward", *own):
                    if inspect.isroutine(function := getattr(value, method, None)):
                        yield f"{dotted}.{method}", _inspected(function)


def main() -> None:
    module = importlib.import_module("torch.nn").Module()
    attributes = frozenset(dir(module)) - {"forward"}
    signatures = {name: text for name, text in _signatures(attributes) if text is not None}
    print(json.dumps({"signatures": signatures, "module_attributes": sorted(attributes)}))


if __name__ == "__main__":
    main()
