"""Python names for C++ ones."""

import keyword
import re
import unicodedata
from collections.abc import Container, Iterable, Sequence

from torchbindgen.model.cpp_type import CppType
from torchbindgen.model.spec import Class, Enum, Spec

RUNTIME = "_rt"  # what generated code and the expressions of overrides call the package's runtime
DETAIL = "detail"
_LIBTORCH = ("torch", "at", "c10", "caffe2")
# What the generated code of a class uses itself.
IN_CLASS_BODIES = frozenset({"self", "torch", "staticmethod", "_native", "_package", RUNTIME})
# What Python itself acts on in a class or a module. A C++ `__len__` is left to mean what it says.
_OF_PYTHON = frozenset(
    {"__all__", "__class__", "__debug__", "__dict__", "__doc__", "__module__", "__name__"}
    | {"__getattr__", "__getattribute__", "__setattr__", "__delattr__", "__init_subclass__"}
    | {"__init__", "__new__", "__path__", "__qualname__", "__slots__", "__weakref__"}
)
_OF_ENUMS = re.compile(r"(__?)[^_](.*[^_])?\1")
# Between the words of `parseHTTPHeader`. Digits and a plural's `s` end a word: `Conv2d`, `numGPUs`.
_BETWEEN_WORDS = re.compile(
    r"(?<=[a-z])(?=[A-Z])"
    r"|(?<=[0-9])(?=[A-Z]{2})"
    r"|(?<=[A-Z0-9])(?=[A-Z][a-z])(?!(?<=[A-Z])(?:.s$|[^AI]s(?![a-z])))"
)


def is_libtorch(cpp: CppType) -> bool:
    return cpp.namespace.partition("::")[0] in _LIBTORCH


def is_detail(cpp: CppType) -> bool:
    return DETAIL in cpp.namespace.split("::")


def legal(name: str, taken: Container[str] = ()) -> str:
    """The name as Python can spell it, with trailing underscores until nothing else has it."""
    name = unicodedata.normalize("NFKC", name)  # as Python reads it
    if not name.isidentifier():
        name = "".join(each if f"_{each}".isidentifier() else "_" for each in name)
        name = name if name.isidentifier() else f"_{name}"
    if name.startswith("__") and not name.endswith("__"):
        name = f"_{name.lstrip('_')}"  # within a class, Python reads `__x` as `_Class__x`
    while keyword.iskeyword(name) or name in taken or name in _OF_PYTHON:
        name += "_"
    return name


def distinct(declared: Sequence[str], wanted: Sequence[str], reserved: Iterable[str]) -> list[str]:
    """A name of its own for each C++ name, as near as can be to the wanted one.

    Those that need no change choose first, so `in_` stays as it is and `in` becomes `in__`.
    """
    taken = set(reserved)
    given = [legal(name) for name in wanted]
    is_changed = [new != old or new in taken for old, new in zip(declared, given, strict=True)]
    for index in sorted(range(len(given)), key=is_changed.__getitem__):
        given[index] = legal(given[index], taken)
        taken.add(given[index])
    return given


def enumerators(spec: Enum) -> dict[str, str]:
    """The Python names, by C++ name. An enum.Enum has no `_sunder_` or `__dunder__` members."""
    declared = [value.name for value in spec.values]
    wanted = [f"{name}_" if _OF_ENUMS.fullmatch(name) else name for name in map(legal, declared)]
    given = distinct(declared, wanted, ("mro", "classmethod", RUNTIME))
    return dict(zip(declared, given, strict=True))


def preferred_name(spec: Spec) -> str:
    """A module goes by its holder's name, or without the `Impl` that anticipates one."""
    if isinstance(spec, Class) and spec.holder:
        return spec.holder.short_name
    return (spec.name.removesuffix("Impl") or spec.name) if isinstance(spec, Class) else spec.name


def python_module(namespace: str) -> str:
    """`torch::nn::functional` is `nn.functional`."""
    parts = namespace.removeprefix("torch").split("::")
    return ".".join(legal(part) for part in parts if part and part != DETAIL)


def dotted(*parts: str) -> str:
    return ".".join(filter(None, parts))


def qualified(namespace: str, name: str) -> str:
    return f"{namespace}::{name}" if namespace else name


def snake_case(name: str) -> str:
    return _BETWEEN_WORDS.sub("_", name).lower()


def bare(name: str) -> str:
    """A member's name without what marks it as one: `m_width`, `width_`."""
    return name.removeprefix("m_").strip("_")
