"""What a kernel's signature cannot say. `learn` writes these overrides, and so may anyone.

runtime/python/kernels/facts.py evaluates their formulas.
"""

import ast
import dataclasses
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

from torchbindgen.model.yaml_document import Document, KeyPath

# The words that may stand in place of a formula, by its key.
_WORDS = {
    "sizes": ("data-dependent",),
    "device": ("cpu", "cuda"),
    "strides": ("contiguous", "any"),
}
_FUNCTIONS = ("min", "max", "abs", "len", "int", "like", "order")
_GIVEN = ("torch", "results")
_METHODS = ("size", "dim", "numel", "promote_types")
_ATTRIBUTES = ("shape", "dtype", "device", "type")
_SYNTAX = (
    *(ast.Constant, ast.Name, ast.Attribute, ast.Call, ast.Subscript, ast.Slice, ast.IfExp),
    *(ast.BinOp, ast.UnaryOp, ast.BoolOp, ast.Compare),
)


@dataclass(frozen=True, kw_only=True)
class KernelResult:
    """One result. Each text is a formula of the arguments, such as `x.size(0) // 2`."""

    kind: Literal["tensor", "number", "none"] = "tensor"
    input: str | None = None  # the argument that it is, in place of all that follows
    sizes: str | tuple[int | str, ...] | None = None  # a formula may give several: `x.shape`
    strides: str = "contiguous"  # or `like(x)`, or `order(1, 0)` with the outermost first, or `any`
    dtype: str | None = None  # without these, as the first tensor argument
    device: str | None = None
    shares: str | None = None  # an argument whose memory it may share


@dataclass(frozen=True, kw_only=True)
class KernelCase:
    when: str
    results: tuple[KernelResult, ...]


@dataclass(frozen=True, kw_only=True)
class KernelFacts:
    """None stands for a key that is not stated."""

    writes: tuple[str, ...] | None = None  # the arguments whose elements it changes
    random: bool | None = None  # equal calls may give different results
    cases: tuple[KernelCase, ...] | None = None  # the first that holds gives the results
    results: tuple[KernelResult, ...] | None = None  # where no case holds
    refuse: str | None = None  # why it must stay out of graphs
    may_copy: bool | None = None  # a graph may give a copy of a result that `shares`
    only_aten: bool | None = None  # it is no kernel, although its body cannot be read
    place: str = field(default="", compare=False, metadata={"stored": False})  # "file:line"

    def over(self, earlier: "KernelFacts | None") -> "KernelFacts":
        """The facts of both. Where both state one, `self` wins over `earlier`."""
        if earlier is None:
            return self
        if self.results is not None or self.cases is not None:
            earlier = replace(earlier, results=None, cases=None, refuse=None)
        return replace(earlier, **{key: v for key, v in vars(self).items() if v is not None})

    def as_data(self) -> dict[str, object]:
        """The stated facts as plain data, in the form that an override file has."""
        return dataclasses.asdict(replace(self, place=""), dict_factory=_stated)

    @property
    def arguments(self) -> set[str]:
        """The names that they use."""
        trees = [ast.parse(text.strip(), mode="eval") for _, text in _formulas(self)]
        names = {node.id for tree in trees for node in ast.walk(tree) if isinstance(node, ast.Name)}
        return names.difference(_FUNCTIONS, _GIVEN).union(self.writes or ())


def located(kernels: Mapping[str, KernelFacts], document: Document) -> dict[str, KernelFacts]:
    """Checks the facts of one file, and notes the line of each."""
    for name, facts in kernels.items():
        for path, result in _results(facts):
            if result.kind == "tensor" and result.sizes is None and result.input is None:
                raise document.error("a result needs 'sizes' or 'input'", ("kernels", name, *path))
        for path, text in _formulas(facts):
            if fault := _fault(text):
                raise document.error(f"{text!r} {fault}", ("kernels", name, *path))
    return {
        name: replace(facts, place=f"{document.file}:{document.line(('kernels', name))}")
        for name, facts in kernels.items()
    }


def _stated(pairs: list[tuple[str, object]]) -> dict[str, object]:
    defaults = vars(KernelResult()) | {"place": ""}
    return {key: value for key, value in pairs if value != defaults.get(key)}


def _results(facts: KernelFacts) -> Iterator[tuple[KeyPath, KernelResult]]:
    for index, result in enumerate(facts.results or ()):
        yield ("results", index), result
    for number, case in enumerate(facts.cases or ()):
        for index, result in enumerate(case.results):
            yield ("cases", number, "results", index), result


def _formulas(facts: KernelFacts) -> Iterator[tuple[KeyPath, str]]:
    for number, case in enumerate(facts.cases or ()):
        yield ("cases", number, "when"), case.when
    for path, result in _results(facts):
        for key in ("input", "sizes", "strides", "dtype", "device", "shares"):
            stated = getattr(result, key)
            for text in stated if isinstance(stated, tuple) else (stated,):
                if isinstance(text, str) and text not in _WORDS.get(key, ()):
                    yield (*path, key), text


def _fault(text: str) -> str | None:
    try:
        tree = ast.parse(text.strip(), mode="eval")
    except SyntaxError as error:
        return f"is not a formula: {error.msg}"
    except (ValueError, RecursionError, MemoryError):
        return "is not a formula"
    for node in ast.walk(tree):
        if isinstance(node, ast.expr) and not _is_allowed(node):
            return (
                f"has `{ast.unparse(node)}`, which a formula cannot; it may use numbers, "
                f"arguments, their {', '.join((*_METHODS[:3], *_ATTRIBUTES[:3]))}, arithmetic, "
                f"and {', '.join(_FUNCTIONS[:5])}"
            )
    return None


def _is_allowed(node: ast.expr) -> bool:
    match node:
        case ast.Call(func=ast.Name(id=name)):
            return name in _FUNCTIONS
        case ast.Call(func=function):
            return isinstance(function, ast.Attribute) and function.attr in _METHODS
        case ast.Attribute(value=ast.Name(id="torch"), attr=name):  # a dtype
            return not name.startswith("_")
        case ast.Attribute(attr=name):
            return name in (*_METHODS, *_ATTRIBUTES)
    return isinstance(node, _SYNTAX)
