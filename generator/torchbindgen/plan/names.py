"""Python names for C++ ones."""

import keyword
import re
import unicodedata
from collections.abc import Container

from torchbindgen.model.cpp_type import CppType
from torchbindgen.model.spec import Class, Spec

DETAIL = "detail"
_LIBTORCH = ("torch", "at", "c10", "caffe2")
# What the generated code of a class uses itself.
IN_CLASS_BODIES = frozenset({"self", "torch", "staticmethod", "_native", "_package", "_rt"})


def is_libtorch(cpp: CppType) -> bool:
    return cpp.namespace.partition("::")[0] in _LIBTORCH


def is_detail(cpp: CppType) -> bool:
    return DETAIL in cpp.namespace.split("::")


def legal(name: str, taken: Container[str] = ()) -> str:
    """The name, with trailing underscores until Python allows it and nothing else has it."""
    name = unicodedata.normalize("NFKC", name)  # as Python reads it
    while keyword.iskeyword(name) or name in taken or name == "__debug__":
        name += "_"
    return name


def enumerator(name: str) -> str:
    """enum.Enum keeps `mro` and `_sunder_` names for itself."""
    return legal(name + "_" * bool(re.fullmatch(r"_[^_](.*[^_])?_", name)), ("mro",))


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
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", name).lower()


def bare(name: str) -> str:
    """A member's name without what marks it as one: `m_width`, `width_`."""
    return name.removeprefix("m_").strip("_")
