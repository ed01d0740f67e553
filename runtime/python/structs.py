"""The base of options, plain structs and every other bound class that is no module."""

import copy
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, ClassVar

import torch
from torch.utils import _pytree as pytree

from .diagnostics import WrongType
from .native import native
from .overloads import FirstSignature
from .walking import read_fields

FORMAT = 1


class Struct:
    __signature__ = FirstSignature()
    _cpp_struct: object
    # Generated classes set what applies to them.
    _cpp_values: ClassVar[tuple[str, ...]] = ()  # its options and public fields
    _cpp_blank: ClassVar[tuple[str, ...] | None] = None  # fields that a constructor takes
    _cpp_opaque: ClassVar[tuple[str, ...]] = ()  # fields that Python cannot read, nor copy

    def __init__(self, *args: object, **kwargs: object) -> None:
        raise TypeError(f"{type(self).__name__} is abstract, or has no constructor that is bound")

    def _cpp_adopt(self, capsule: object, values: Mapping[str, Any] | None = None) -> None:
        vars(self)["_cpp_struct"] = capsule
        for name, value in (values or {}).items():
            if name not in self._cpp_values:
                raise WrongType(f"{type(self).__name__} has no option or field '{name}'")
            if value is not ...:
                member = getattr(type(self), name)
                getattr(member, "fset", member)(self, value)

    def _cpp_call(self, function: Callable[..., Any], *args: Any) -> Any:
        try:
            return function(self, *args)
        finally:
            self._cpp_changed()

    def _cpp_changed(self) -> None:
        """A struct that is a field of a module has this replaced, to tell the module."""

    def _cpp_write(self, name: str, value: Any) -> None:
        native.write_field(self._cpp_struct, name, value)
        # C++ refers only weakly to modules written in Python.
        vars(self).setdefault("_cpp_kept", {})[name] = value
        self._cpp_changed()

    def _cpp_items(self) -> dict[str, Any]:
        members = {name: getattr(type(self), name) for name in self._cpp_values}
        return {
            name: getattr(self, name) if isinstance(member, property) else member(self)
            for name, member in members.items()
        }

    def __setattr__(self, name: str, value: Any) -> None:
        if name in self._cpp_values and not isinstance(getattr(type(self), name), property):
            raise AttributeError(f"'{name}' is an option; set it with .{name}(value)")
        super().__setattr__(name, value)

    def __repr__(self) -> str:
        values = ", ".join(f"{name}={value!r}" for name, value in self._cpp_items().items())
        return f"{type(self).__name__}({values})"

    def __eq__(self, other: object) -> bool:
        if self._cpp_opaque or not isinstance(other, Struct) or type(other) is not type(self):
            return self is other
        return _same(read_fields(self._cpp_struct), read_fields(other._cpp_struct))

    def __hash__(self) -> int:
        if not self._cpp_opaque:
            raise TypeError(f"unhashable type: {type(self).__name__!r}")
        return id(self)

    def __getstate__(self) -> dict[str, Any]:
        refuse_opaque(self, self._cpp_opaque)
        origin = None if self._cpp_blank is not None else vars(self).get("_cpp_origin")
        if self._cpp_blank is None and origin is None:
            raise TypeError(f"cannot copy a {type(self).__name__} that C++ constructed")
        state = {name: value for name, value in vars(self).items() if not name.startswith("_cpp_")}
        fields = read_fields(self._cpp_struct)
        return state | {"_cpp_state": {"format": FORMAT, "origin": origin, "fields": fields}}

    def __setstate__(self, state: dict[str, Any]) -> None:
        saved = checked_format(state["_cpp_state"])
        fields = saved["fields"]
        cls, args, kwargs = saved["origin"] or blank_call(type(self), fields)
        cls.__init__(self, *args, **kwargs)
        for name in native.field_names(self._cpp_struct):
            if name in fields:
                self._cpp_write(name, fields[name])
        vars(self).update({name: value for name, value in state.items() if name != "_cpp_state"})


class Record(Struct):
    """A struct of tensors, which unpacks like a tuple and which tracers can look into."""

    def __init_subclass__(cls) -> None:
        if "_cpp_values" in vars(cls):
            pytree.register_pytree_node(
                cls,
                lambda record: (list(record), None),
                lambda values, _: cls._cpp_from(values),
                serialized_type_name=f"{cls.__module__}.{cls.__qualname__}",
                flatten_with_keys_fn=lambda record: (
                    [(pytree.GetAttrKey(n), v) for n, v in record._cpp_items().items()],
                    None,
                ),
            )

    @classmethod
    def _cpp_from(cls, values: Any) -> Any:
        items = dict(zip(cls._cpp_values, values, strict=True))
        try:
            record = cls.__new__(cls)
            fields = {getattr(cls, name).fget.field: value for name, value in items.items()}
            record.__setstate__(
                {"_cpp_state": {"format": FORMAT, "origin": None, "fields": fields}}
            )
        except WrongType:  # tracers also rebuild a tree around placeholders
            return _Placeholders(items)
        return record

    def __iter__(self) -> Iterator[Any]:
        return iter(self._cpp_items().values())

    def __getitem__(self, index: int) -> Any:
        return tuple(self)[index]


class _Placeholders(dict[str, Any]):
    __getattr__ = dict.get


def option(name: str) -> Callable[..., Any]:
    """The getter and the chaining setter of an option, as one method."""

    def access(self: Struct, value: Any = ..., /) -> Any:
        if value is ...:
            return read_field(self._cpp_struct, name, self._cpp_changed)
        self._cpp_write(name, value)
        return self

    return access


def field(name: str, const: bool = False, doc: str | None = None) -> property:
    def get(self: Struct) -> Any:
        return read_field(self._cpp_struct, name, self._cpp_changed)

    vars(get)["field"] = name
    put = None if const else lambda self, value: self._cpp_write(name, value)
    return property(get, put, doc=doc)


def read_field(capsule: object, name: str, on_change: Callable[[], None]) -> Any:
    """A field's value. A struct is shown where it lies, so changing it changes its owner."""
    value = native.read_field(capsule, name)
    if isinstance(value, Struct):
        vars(value)["_cpp_changed"] = on_change
    return value


def snapshot(value: Any) -> Any:
    """A constructor's argument as it is now. Its caller may go on to change and reuse it."""
    if isinstance(value, Struct) and value._cpp_blank is not None and not value._cpp_opaque:
        return copy.copy(value)
    return copy.copy(value) if type(value) in (list, dict, set) else value


def blank_call(cls: Any, fields: dict[str, Any]) -> tuple[Any, tuple[Any, ...], dict[str, Any]]:
    """The generated class of an object, and the values of fields that its constructor takes."""
    generated = next(base for base in cls.__mro__ if "_cpp_blank" in vars(base))
    return generated, tuple(fields[name] for name in generated._cpp_blank), {}


def refuse_opaque(instance: Any, opaque: Sequence[str]) -> None:
    if opaque:
        raise TypeError(
            f"cannot copy a {type(instance).__name__} whole: Python cannot read its "
            f"{', '.join(map(repr, opaque))}. If the constructor restores a field, "
            "say so with `rebuilt: true` in an override."
        )


def checked_format(saved: dict[str, Any]) -> dict[str, Any]:
    if saved["format"] > FORMAT:
        raise ValueError(
            f"this was saved in format {saved['format']}, and these bindings read up to {FORMAT}. "
            "Rebuild them with a newer torchbindgen."
        )
    return saved


def _same(first: Any, second: Any) -> bool:
    if type(first) is dict and type(second) is dict:
        return first.keys() == second.keys() and all(_same(first[k], second[k]) for k in first)
    if type(first) in (list, tuple) and type(second) is type(first):
        return len(first) == len(second) and all(map(_same, first, second))
    if isinstance(first, torch.Tensor) and isinstance(second, torch.Tensor):
        return first is second or (first.device == second.device and torch.equal(first, second))
    return bool(first == second)
