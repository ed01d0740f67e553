"""A field's value as Python sees it. Changing that value, at any depth, changes the field."""

from collections.abc import Callable, Iterable, MutableMapping
from typing import Any, NamedTuple, Protocol, Self
from weakref import ref

from torch import Tensor
from torch.utils.weak import WeakIdKeyDictionary

from ..core.classes import Capsule
from ..core.native import native, refuse_while_running
from ..core.walking import capsule_of_struct, is_struct

# For each tensor that Python has read from a field: its owner, weakly, and the field.
_homes: MutableMapping[Tensor, tuple[Callable[[], Any], str]] = WeakIdKeyDictionary()


class Alternative(NamedTuple):
    """The value of a variant in a copy, where the value alone would fit another alternative."""

    index_: int
    value: object


class _FieldPart(NamedTuple):
    """Where a container lies within a field. `field[2]["a"]` has the path `(2, "a")`."""

    capsule: Capsule
    field: str
    on_change: Callable[[], None] | None
    is_const: bool
    path: tuple[object, ...] = ()

    def within(self, key: object) -> Self:
        return self._replace(path=(*self.path, key))

    def find(self, whole: Any) -> Any:
        try:
            for key in self.path:
                whole = whole[key]
        except LookupError:
            raise ReferenceError(f"'{self.field}' no longer holds this container") from None
        return whole

    def is_by_position(self, whole: Any) -> bool:
        """Whether it lies in a list, where an insertion puts another container at its path."""
        for key in self.path:
            if isinstance(whole, list):
                return True
            whole = whole[key]
        return False


class _Live(Protocol):
    """A list, dict or set whose changes reach the field."""

    _cpp_place: _FieldPart

    def _cpp_show(self, contents: object) -> None: ...
    def __getitem__(self, key: object) -> object: ...


def read(capsule: Capsule, field: str, on_change: Callable[[], None] | None) -> object:
    value, is_const = native.view_field(capsule, field)
    if type(value) in (bool, int, float, str):
        return value
    return _live(value, _FieldPart(capsule, field, on_change, is_const))


def note_home(value: object, owner: object, field: str) -> None:
    """In `advance(walker.position)`, what C++ assigns to the argument must reach the field."""
    if type(value) is Tensor:
        _homes[value] = (ref(owner), field)


def fields_holding(tensor: Tensor) -> list[tuple[Capsule, str]]:
    """The capsule and the field that the tensor was read from, if it is still there."""
    weak, field = _homes.get(tensor, (lambda: None, ""))
    if (owner := weak()) is None:
        return []
    capsule = capsule_of_struct(owner) or owner._cpp.capsule
    return [(capsule, field)] if native.read_field(capsule, field) is tensor else []


def detached(value: object) -> object:
    """The value with plain containers, which lead nowhere."""
    if isinstance(value, dict):
        return {key: detached(item) for key, item in value.items()}
    if isinstance(value, list) or type(value) is tuple:
        return (list if isinstance(value, list) else tuple)(map(detached, value))
    return set(value) if isinstance(value, set) else value


def _live(value: object, place: _FieldPart) -> object:
    if type(value) in _LIVE:
        container = _LIVE[type(value)]()
        container._cpp_place = place
        container._cpp_show(value)
        return container
    if type(value) is tuple:
        return tuple(_live(item, place.within(index)) for index, item in enumerate(value))
    if place.on_change and is_struct(value):
        value._cpp_report_changes(place.on_change)
    return value


def _looks_alike(shown: object, held: object) -> bool:
    """Compares shapes and plain values. Each reading makes its own objects for all else."""
    if isinstance(shown, dict) and isinstance(held, dict):
        return shown.keys() == held.keys() and all(_looks_alike(shown[k], held[k]) for k in held)
    if isinstance(shown, list | tuple) and isinstance(held, list | tuple):
        return len(shown) == len(held) and all(map(_looks_alike, shown, held))
    if isinstance(shown, set | int | float | str | bytes):
        return bool(shown == held or (shown != shown and held != held))  # NaN stays NaN
    return True


def _writing_through(plain: type, name: str) -> Callable[..., object]:
    """Applies the change to what the field holds now, and not to an older reading."""

    def change(self: _Live, *args: object, **kwargs: object) -> object:
        place = self._cpp_place
        if place.is_const:
            raise TypeError(f"cannot change '{place.field}': it is const in C++")
        refuse_while_running(place.capsule, f"change '{place.field}'", by_this_thread=False)
        whole = native.view_field(place.capsule, place.field)[0]
        target = place.find(whole)
        if place.is_by_position(whole) and not _looks_alike(self, target):
            raise ReferenceError(
                f"this part of '{place.field}' has moved or changed since it was read. "
                "Get it from its owner again."
            )
        result = getattr(plain, name)(target, *args, **kwargs)
        native.write_field(place.capsule, place.field, whole)
        self._cpp_show(place.find(native.view_field(place.capsule, place.field)[0]))
        if place.on_change:
            place.on_change()
        if name == "setdefault":
            return self[args[0]]
        return self if result is target else result

    change.__name__ = name
    return change


def _live_class(
    plain: type, changes: str, show: Callable[[Any, _FieldPart], Iterable[object]]
) -> type[_Live]:
    def replace_contents(self: _Live, contents: object) -> None:
        plain.clear(self)  # type: ignore[attr-defined]
        plain.__init__(self, show(contents, self._cpp_place))  # type: ignore[misc]

    members = {name: _writing_through(plain, name) for name in changes.split()}
    members["_cpp_show"] = replace_contents
    members["__reduce_ex__"] = lambda self, _: (plain, (plain(self),))  # a copy is a plain one
    members["__repr__"] = lambda self: repr(plain(self))
    return type(plain.__name__, (plain,), members)


_LIVE: dict[type, type[_Live]] = {
    list: _live_class(
        list,
        "__setitem__ __delitem__ __iadd__ __imul__ append extend insert pop remove clear sort "
        "reverse",
        lambda items, place: [_live(item, place.within(i)) for i, item in enumerate(items)],
    ),
    dict: _live_class(
        dict,
        "__setitem__ __delitem__ __ior__ update setdefault pop popitem clear",
        lambda items, place: {key: _live(item, place.within(key)) for key, item in items.items()},
    ),
    set: _live_class(
        set,
        "__ior__ __iand__ __isub__ __ixor__ add discard remove pop clear update "
        "intersection_update difference_update symmetric_difference_update",
        lambda items, _: items,
    ),
}
