"""What the C++ runtime asks of Python. It looks these names up."""

import copy
import enum
from collections.abc import Iterator
from contextlib import suppress

import torch

from .calls import attributes
from .calls.diversion import divert
from .calls.overrides import call_override, find_override, refuse_lossy_clone, subclass_instance
from .core.classes import Capsule
from .core.diagnostics import Mismatch, WrongType, WrongValue
from .core.links import BoundModule
from .core.native import find_class, link_of, native, shared
from .core.walking import capsule_of_struct
from .modules.module import Module
from .state.proxies import proxy_of
from .values import fields
from .values.callables import CppCallable
from .values.errors import InvalidArgument, OutOfRange
from .values.fields import Alternative
from .values.handles import Handle
from .values.streams import File
from .values.structs import Struct
from .values.writing_back import write_back_tensor, write_back_value

__all__ = [
    "Alternative",
    "CppCallable",
    "File",
    "InvalidArgument",
    "Mismatch",
    "OutOfRange",
    "WrongType",
    "WrongValue",
    "call_override",
    "divert",
    "find_override",
    "refuse_lossy_clone",
    "subclass_instance",
    "write_back_tensor",
    "write_back_value",
]


def capsule_of(module: object) -> Capsule | None:
    if not isinstance(module, torch.nn.Module):
        return None
    link = link_of(module)
    return link.capsule if link else proxy_of(module)


def find_module(address: int) -> object:
    link = shared.links.get(address)
    return link.module() if link else None


def wrap_module(name: str | None, capsule: Capsule) -> Module:
    cls = find_class(name) if name else Module
    module: Module = cls.__new__(cls)
    module._cpp_adopt(capsule)
    return module


def clone_module(module: torch.nn.Module, device: torch.device | None) -> torch.nn.Module:
    return copy.deepcopy(module).to(device)


def wrap_struct(name: str, capsule: Capsule) -> Struct:
    cls: type[Struct] = find_class(name)
    return cls._cpp_wrap(capsule)


def wrap_shared_struct(name: str, capsule: Capsule, address: int) -> object:
    """The one Python object for a shared_ptr's pointee, so that a copy keeps it shared."""
    known = find_struct(name, address)
    if known is None and native.is_const(capsule):
        known = shared.structs.get((address, True))
    if not isinstance(known, find_class(name)):
        share_struct(known := wrap_struct(name, capsule), address)
    return known


def share_struct(struct: Struct, address: int) -> None:
    struct._cpp_share(address)


def find_struct(name: str, address: int) -> object:
    known = shared.structs.get((address, False))
    return known if isinstance(known, find_class(name)) else None


def pair_structs(written: object, read_back: object) -> list[tuple[object, object]]:
    """Each struct in a value that was written to a field, with the one that it has become."""

    def pairs(first: object, second: object) -> Iterator[tuple[object, object]]:
        if capsule_of_struct(first) and capsule_of_struct(second):
            yield first, second
        elif isinstance(first, dict) and isinstance(second, dict):
            for key in first.keys() & second.keys():
                yield from pairs(first[key], second[key])
        elif isinstance(first, list | tuple) and isinstance(second, list | tuple):
            for pair in zip(first, second, strict=False):
                yield from pairs(*pair)

    return list(pairs(written, read_back))


def read_field(owner: BoundModule | Struct, field: str) -> object:
    if isinstance(owner, torch.nn.Module):
        return attributes.read_field(owner, field)
    return owner._cpp.read(field)


def read_reference(capsule: Capsule) -> object:
    return fields.read(capsule, "value", None)


def holders_in(result: object, kept: object) -> Iterator[object]:
    """The capsules of the objects in a result. Any function in it keeps `kept` itself."""
    if isinstance(result, CppCallable):
        result.kept.append(kept)
    elif isinstance(result, dict):
        yield from holders_in(list(result.values()), kept)
    elif isinstance(result, list | tuple):
        for item in result:
            yield from holders_in(item, kept)
    elif link := link_of(result):
        yield link.capsule
    elif capsule := capsule_of_struct(result):
        yield capsule


def holder_of(argument: object) -> object:
    link = link_of(argument)
    return link.capsule if link else argument


def converted(name: str, value: object) -> object:
    """The capsule of the struct that the value converts to, or None."""
    for converter in find_class(name)._cpp_class.converters:
        with suppress(Mismatch):
            return converter(value)
    return None


def wrap_handle(name: str | None, address: int) -> Handle:
    cls: type[Handle] = find_class(name) if name else Handle
    return cls._cpp_at(address)


def address_in(name: str | None, handle: object) -> int | None:
    cls: type[Handle] = find_class(name) if name else Handle
    return handle._cpp_address if isinstance(handle, cls) else None


def enum_value(name: str, member: object) -> int | None:
    cls = find_class(name)
    if isinstance(member, str):
        member = cls.__members__.get(member)
    # Another package's enum of that name stands for the same C++ type.
    known = isinstance(member, enum.Enum) and type(member).__name__ == cls.__name__
    return int(member.value) if known else None  # type: ignore[attr-defined]


def enum_member(name: str, value: int) -> object:
    return find_class(name)(value)
