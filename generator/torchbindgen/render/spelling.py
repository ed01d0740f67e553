"""How the plan's expressions, annotations and parameters are written in Python."""

import ast
import math
from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import assert_never

from torchbindgen.plan.ir.expressions import (
    OMITTED,
    Annotation,
    Code,
    Constant,
    Expression,
    Name,
    NewOptions,
    OrElse,
    ReadOption,
    TypeList,
    TypeName,
    Union,
)
from torchbindgen.plan.ir.python import OPTIONS, PythonModule, PythonParameter
from torchbindgen.plan.names import RUNTIME

_IMPORTED_BY_NAME = ("typing", "collections.abc")
_STARS = {"args": "*", "kwargs": "**"}


def expression(value: Expression) -> str:
    match value:
        case Constant():
            return literal(value.value)
        case Name(dotted):
            return dotted
        case Code(text):  # without the line breaks and comments that it may have in YAML
            tree = ast.parse(text.strip(), mode="eval").body
            is_loose = isinstance(tree, ast.NamedExpr | ast.Lambda)
            return f"({ast.unparse(tree)})" if is_loose else ast.unparse(tree)
        case ReadOption(name):
            return f"{OPTIONS}.{name}()"
        case NewOptions(cls, keywords):
            return f"{cls}({', '.join(f'{name}={expression(each)}' for name, each in keywords)})"
        case OrElse(Name(name), fallback):
            return f"{expression(fallback)} if {name} is None else {name}"
        case OrElse(inner, fallback):
            assert fallback == OMITTED
            return f"{RUNTIME}.or_default({expression(inner)})"
        case _:
            assert_never(value)


def literal(value: object) -> str:
    if isinstance(value, tuple):
        items = ", ".join(map(literal, value))
        return f"({items},)" if len(value) == 1 else f"({items})"
    if isinstance(value, float) and not math.isfinite(value):
        return f"float({str(value)!r})"
    return "..." if value is ... else repr(value)


def parameters(
    declared: Iterable[PythonParameter], annotate: Callable[[Annotation], str] | None = None
) -> list[str]:
    texts: list[str] = []
    starred = False
    for parameter in declared:
        if parameter.kind == "keyword" and not starred:
            texts.append("*")
        starred = starred or parameter.kind in ("keyword", *_STARS)
        text = _STARS.get(parameter.kind, "") + parameter.name
        if annotate:
            text += f": {annotate(parameter.accepts)}"
        if parameter.default is not None:
            text += f"={expression(parameter.default)}"
        texts += [text, "/"] if parameter.kind == "positional only" else [text]
    return texts


class Imports:
    """Shortens the annotations of one stub, and collects the imports that they then need."""

    def __init__(self, full_name: str, module: PythonModule) -> None:
        self.modules: set[str] = set()
        self.names: dict[str, set[str]] = defaultdict(set)
        self._full_name = full_name
        # A method named `list` would hide the type from every annotation in its class.
        self._members: set[str] = set()
        for cls in module.classes:
            self._members |= {function.name for function in (*cls.functions, *cls.stub_functions)}
            self._members |= {attribute.name for attribute in cls.stub_attributes}
            self._members |= {variable.name for variable in cls.variables}
            self._members |= {name for name, _ in cls.nested}
        self._hidden = {*module.defined, *self._members}

    def hide(self, defined: set[str], members: set[str]) -> None:
        """Further names that the stub gives a meaning of its own."""
        self._members |= members
        self._hidden |= defined | members

    def annotation(self, value: Annotation) -> str:
        match value:
            case TypeName(dotted, ()):
                return self.name(dotted)
            case TypeName(dotted, args):
                return self.name(dotted) + self.annotation(TypeList(args))
            case TypeList(items):
                return f"[{', '.join(map(self.annotation, items))}]"
            case Union(options):
                return " | ".join(map(self.annotation, options))
        assert isinstance(value, Constant | Code)
        return expression(value)

    def name(self, dotted: str) -> str:
        module, _, name = dotted.rpartition(".")
        if module in ("", RUNTIME):
            return dotted
        if module == self._full_name and name not in self._members:
            return name
        if module in ("builtins", *_IMPORTED_BY_NAME) and name not in self._hidden:
            if module != "builtins":
                self.names[module].add(name)
            return name
        self.modules.add(module)
        return dotted
