"""The base of options, plain structs and every other bound class that is no module."""

import copy
from collections.abc import Callable, Iterable, Iterator, Mapping
from types import MappingProxyType
from typing import Any, ClassVar, NamedTuple, Self, TypeVar

import torch

from ..core.classes import Capsule, ClassInfo
from ..core.diagnostics import WrongType
from ..core.native import is_generated, native, shared
from ..core.overloads import FirstSignature
from ..core.torch_private import pytree
from ..core.walking import leaves, read_fields
from . import fields
from .pickling import FORMAT, call_from_fields, checked_format, refuse_opaque, refuse_replay

_T = TypeVar("_T")
_Value = TypeVar("_Value")
_Struct = TypeVar("_Struct", bound="Struct")


class StructOrigin(NamedTuple):
    """The call that constructed a struct. Pickles hold the same fields as a plain tuple."""

    cls: type["Struct"]
    args: tuple[object, ...]
    kwargs: dict[str, object]


class StructLink:
    """What generated code, and the rest of the runtime, do with a struct."""

    __slots__ = ("struct",)

    def __init__(self, struct: "Struct") -> None:
        self.struct = struct

    def call(self, function: Callable[..., _T], *args: object) -> _T:
        try:
            return function(self.struct, *args)
        finally:
            self._announce_change()

    def read(self, field: str) -> object:
        value = fields.read(self.struct._cpp_capsule, field, self.struct._cpp_on_change)
        fields.note_home(value, self.struct, field)
        return value

    def write(self, field: str, value: object) -> None:
        native.write_field(self.struct._cpp_capsule, field, value)
        if isinstance(value, torch.nn.Module | list | dict):  # C++ holds Python's modules weakly
            self.struct._cpp_keep(field, value)
        self._announce_change()

    def items(self) -> dict[str, object]:
        """Its options and public fields, by their Python names."""
        struct = self.struct
        members = {name: getattr(type(struct), name) for name in struct._cpp_class.values}
        values = {
            name: getattr(struct, name) if isinstance(member, property) else member(struct)
            for name, member in members.items()
        }
        return {name: fields.detached(value) for name, value in values.items()}

    def update(self, values: Mapping[str, object]) -> None:
        struct = self.struct
        for name in values:
            if name not in struct._cpp_class.values:
                raise WrongType(f"{type(struct).__name__} has no option or field '{name}'")
        initialisers, has_changed = struct._cpp_class.initialisers, False
        # A default may depend on the fields before it, so those are set in C++'s order.
        names = struct._cpp_class.values if initialisers else values
        for name in names:
            if (value := values.get(name, ...)) is not ...:
                member = getattr(type(struct), name)
                getattr(member, "fset", member)(struct, value)
                has_changed = True
            elif has_changed and name in initialisers:
                _initialise_from(struct, name)
                has_changed = False

    def _announce_change(self) -> None:
        if self.struct._cpp_on_change:
            self.struct._cpp_on_change()


class Struct:
    __signature__ = FirstSignature()
    _cpp_class: ClassVar[ClassInfo] = ClassInfo(name="")
    _cpp_capsule: Capsule
    # One method below writes each of these. It goes through `vars`, since `__setattr__` is slow
    # and a subclass may override it.
    _cpp_origin: StructOrigin | None = None  # None if C++ constructed it
    _cpp_kept: Mapping[str, object] = MappingProxyType({})  # the values that fields need alive
    _cpp_is_shared = False  # it lies in a shared_ptr, so others may hold it too
    _cpp_on_change: Callable[[], None] | None = None  # tells the module that it is a part of

    def __init_subclass__(cls, **options: object) -> None:
        super().__init_subclass__(**options)
        cls._cpp_class.check_subclass(cls)
        info = vars(cls).get("_cpp_class")
        if info and info.name and cls.__eq__ is Struct.__eq__ and cls.__hash__ in _INHERITED_HASHES:
            is_a_value = not (info.opaque_fields or info.virtuals)
            cls.__hash__ = None if is_a_value else Struct.__hash__  # type: ignore[assignment]

    def __init__(self, *args: object, **kwargs: object) -> None:
        raise TypeError(f"{type(self).__name__} is abstract, or has no constructor that is bound")

    @property
    def _cpp(self) -> StructLink:
        return StructLink(self)

    def _cpp_adopt(self, capsule: Capsule, values: Mapping[str, object] | None = None) -> None:
        if "_cpp_capsule" in vars(self):
            raise RuntimeError(
                f"{type(self).__name__}.__init__ has run already, and C++ may hold what it made"
            )
        vars(self)["_cpp_capsule"] = capsule
        try:
            if values:
                StructLink(self).update(values)
        except BaseException:
            del vars(self)["_cpp_capsule"]  # another overload may follow
            raise

    @classmethod
    def _cpp_wrap(cls, capsule: Capsule) -> Self:
        struct = cls.__new__(cls)
        vars(struct)["_cpp_capsule"] = capsule
        struct._cpp_wrapped()
        return struct

    def _cpp_share(self, address: int) -> None:
        """Makes this the one Python object that stands for the pointee of a shared_ptr."""
        vars(self)["_cpp_is_shared"] = True
        shared.structs[address, native.is_const(self._cpp_capsule)] = self

    def _cpp_note_origin(self, origin: StructOrigin) -> None:
        vars(self)["_cpp_origin"] = origin

    def _cpp_keep(self, field: str, value: object) -> None:
        vars(self).setdefault("_cpp_kept", {})[field] = value

    def _cpp_report_changes(self, on_change: Callable[[], None]) -> None:
        """A shared struct is no part of the module that it was read from, so it reports nothing."""
        if not self._cpp_is_shared:
            vars(self)["_cpp_on_change"] = on_change

    def _cpp_wrapped(self) -> None:
        """Runs in place of `__init__` for an object that C++ has made."""

    def __setattr__(self, name: str, value: object) -> None:
        if name in self._cpp_class.values and not isinstance(getattr(type(self), name), property):
            raise AttributeError(f"'{name}' is an option; set it with .{name}(value)")
        self._cpp_class.refuse_unbound(name)
        super().__setattr__(name, value)

    def __repr__(self) -> str:
        def shown(name: str, value: object) -> str:
            # Pointers may lead in a circle.
            is_pointee = isinstance(value, Struct) and name in self._cpp_class.opaque_fields
            return f"{name}={type(value).__name__}(...)" if is_pointee else f"{name}={value!r}"

        values = ", ".join(shown(*item) for item in self._cpp.items().items())
        return f"{type(self).__name__}({values})"

    def __eq__(self, other: object) -> bool:
        if not (isinstance(other, Struct) and _is_transparent(self) and _is_transparent(other)):
            return self is other
        is_alike = type(other) is type(self)
        return is_alike and _same(read_fields(self._cpp_capsule), read_fields(other._cpp_capsule))

    def __hash__(self) -> int:
        if _is_transparent(self):
            raise TypeError(f"unhashable type: {type(self).__name__!r}")
        return id(self)

    def __copy__(self) -> Self:
        if (duplicate := _copy_in_cpp(self)) is None:
            duplicate = type(self).__new__(type(self))
            duplicate.__setstate__(self.__getstate__())
        return duplicate

    def __deepcopy__(self, memo: dict[int, object]) -> Self:
        if (duplicate := _copy_in_cpp(self)) is None:
            duplicate = memo[id(self)] = type(self).__new__(type(self))
            duplicate.__setstate__(copy.deepcopy(self.__getstate__(), memo))
            return duplicate
        memo[id(self)] = duplicate
        for name, value in read_fields(self._cpp_capsule).items():
            if _may_be_shared(value):
                duplicate._cpp.write(name, copy.deepcopy(value, memo))
        vars(duplicate).update(copy.deepcopy(_python_state(self), memo))
        return duplicate

    def __getstate__(self) -> dict[str, object]:
        refuse_opaque(self, self._cpp_class.opaque_fields)
        refuse_replay(self, self._cpp_class.replay_obstacle)
        if not native.is_bound_exactly(self._cpp_capsule):
            raise TypeError(
                f"cannot copy this {type(self).__name__}: its derived class is not bound"
            )
        origin = None
        if self._cpp_class.constructor_fields is None:
            origin = tuple(required_origin(self))
        saved = {"format": FORMAT, "origin": origin, "fields": read_fields(self._cpp_capsule)}
        return _python_state(self) | {"_cpp_state": saved}

    def __setstate__(self, state: dict[str, Any]) -> None:
        saved = checked_format(state["_cpp_state"])
        values = saved["fields"]
        cls, args, kwargs = saved["origin"] or call_from_fields(type(self), values)
        vars(self).pop("_cpp_capsule", None)
        cls.__init__(self, *args, **kwargs)
        for name in native.field_names(self._cpp_capsule):
            if name in values:
                self._cpp.write(name, values[name])
        vars(self).update({name: value for name, value in state.items() if name != "_cpp_state"})


class Record(Struct):
    """A struct of tensors, which unpacks like a tuple and which tracers can look into."""

    def __init_subclass__(cls, **options: object) -> None:
        super().__init_subclass__(**options)
        if is_generated(cls):
            pytree.register_pytree_node(
                cls,
                lambda record: (list(record._cpp.items().values()), None),
                lambda values, _: cls._cpp_from(values),
                serialized_type_name=f"{cls.__module__}.{cls.__qualname__}",
                flatten_with_keys_fn=lambda record: (
                    [(pytree.GetAttrKey(n), v) for n, v in record._cpp.items().items()],
                    None,
                ),
            )

    @classmethod
    def _cpp_from(cls, values: Iterable[object]) -> object:
        items = dict(zip(cls._cpp_class.values, values, strict=True))
        try:
            record = cls.__new__(cls)
            saved = {getattr(cls, name).fget.field: value for name, value in items.items()}
            record.__setstate__({"_cpp_state": {"format": FORMAT, "origin": None, "fields": saved}})
        except WrongType:  # tracers also rebuild a tree around placeholders
            return _Placeholders(items)
        return record

    def __iter__(self) -> Iterator[Any]:
        return iter(self._cpp.items().values())

    def __getitem__(self, index: int) -> Any:
        return tuple(self)[index]


class _Placeholders(dict[str, object]):
    __getattr__ = dict.get


def option(name: str) -> Callable[..., object]:
    """The getter and the chaining setter of an option, as one method."""

    def access(self: Struct, value: object = ..., /) -> object:
        if value is ...:
            return self._cpp.read(name)
        self._cpp.write(name, value)
        return self

    return access


def field(name: str, const: bool = False, doc: str | None = None) -> property:
    def get(self: Struct) -> object:
        return self._cpp.read(name)

    vars(get)["field"] = name
    put = None if const else lambda self, value: self._cpp.write(name, value)
    return property(get, put, doc=doc)


_INHERITED_HASHES = (None, Struct.__hash__)


def accessors(
    getter: Callable[[_T], object], setter: Callable[[_T, _Value], None] | None
) -> property:
    """`property` itself may be the name of a member."""
    return property(getter, setter)


def snapshot(value: object) -> object:
    """A constructor's argument as it is now. Its caller may go on to change and reuse it."""
    if isinstance(value, Struct) and is_generated(type(value)):
        info = value._cpp_class
        try:
            duplicate = _copy_in_cpp(value)
        except ReferenceError:  # the constructor has taken it over, so it cannot change any more
            return value
        if duplicate is not None:
            return duplicate
        is_plain = info.constructor_fields is not None and not info.replay_obstacle
        return copy.copy(value) if is_plain and _is_transparent(value) else value
    return copy.copy(value) if isinstance(value, list | dict | set) else value


def required_origin(struct: Struct) -> StructOrigin:
    """The origin of a struct that can only be copied by constructing another."""
    if struct._cpp_origin is None:
        raise TypeError(f"cannot copy a {type(struct).__name__} that C++ constructed")
    return struct._cpp_origin


def hash_of_fields(struct: Struct) -> int:
    """The hash of a struct that C++ can order, and so use as a key."""
    if not _is_transparent(struct):
        return id(struct)
    values = leaves(read_fields(struct._cpp_capsule))
    return hash(frozenset(v for v in values if isinstance(v, int | float | str | bytes)))


def _is_transparent(struct: Struct) -> bool:
    """Whether its fields, as Python reads them, say all that there is to say about it."""
    return not struct._cpp_class.opaque_fields and native.is_bound_exactly(struct._cpp_capsule)


def _python_state(struct: Struct) -> dict[str, object]:
    return {name: value for name, value in vars(struct).items() if not name.startswith("_cpp_")}


def _copy_in_cpp(struct: _Struct) -> _Struct | None:
    """A copy by C++'s copy constructor, or None if that would not stand by itself."""
    info = struct._cpp_class
    has_overrides = bool(info.virtuals) and not is_generated(type(struct))
    has_overrides = has_overrides or type(struct).__getstate__ is not Struct.__getstate__
    if not info.copies_in_cpp or has_overrides or not native.is_bound_exactly(struct._cpp_capsule):
        return None
    duplicate = type(struct).__new__(type(struct))
    vars(duplicate).update(
        _python_state(struct), _cpp_capsule=native.copy_struct(struct._cpp_capsule)
    )
    if struct._cpp_origin is not None:
        duplicate._cpp_note_origin(struct._cpp_origin)
    for name, value in struct._cpp_kept.items():
        duplicate._cpp_keep(name, value)
    return duplicate


def _may_be_shared(value: object) -> bool:
    """Whether a copy of the value in C++ may have a part in common with its original."""
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list | tuple):
        return any(map(_may_be_shared, value))
    return isinstance(value, torch.Tensor | torch.nn.Module | torch.Generator | Struct)


def _initialise_from(struct: Struct, name: str) -> None:
    """Has C++ work out this field's default, and the later ones, from the fields before it."""
    initialiser = struct._cpp_class.initialisers[name]
    if initialiser is None:
        raise TypeError(
            f"the default of '{name}' of {type(struct).__name__} may depend on a field that was "
            "given, and C++ cannot work it out afterwards. Give it as well."
        )
    initialiser(struct)


def _same(first: Any, second: Any) -> bool:
    if type(first) is dict and type(second) is dict:
        return first.keys() == second.keys() and all(_same(first[k], second[k]) for k in first)
    if type(first) in (list, tuple) and type(second) is type(first):
        return len(first) == len(second) and all(map(_same, first, second))
    if isinstance(first, torch.Tensor) and isinstance(second, torch.Tensor):
        return first is second or (first.device == second.device and torch.equal(first, second))
    return first is second or bool(first == second)
