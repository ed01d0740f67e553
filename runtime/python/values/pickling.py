"""The rules that structs and modules share when they are copied or pickled."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

from ..core.native import is_generated

FORMAT = 3  # of pickles
_T = TypeVar("_T")


def call_from_fields(
    cls: type[_T], values: Mapping[str, object]
) -> tuple[type[_T], tuple[object, ...], dict[str, object]]:
    """The generated class of an object, and the values of the fields that its constructor takes."""
    generated = next(filter(is_generated, cls.__mro__))
    names = vars(generated)["_cpp_class"].constructor_fields
    return generated, tuple(values[name] for name in names), {}


def refuse_opaque(instance: object, opaque: Sequence[str]) -> None:
    if opaque:
        raise TypeError(
            f"cannot copy a {type(instance).__name__} whole: Python cannot read its "
            f"{', '.join(map(repr, opaque))}. If the constructor restores a field, "
            "say so with `rebuilt: true` in an override."
        )


def refuse_replay(instance: object, obstacle: str) -> None:
    if obstacle:
        raise TypeError(
            f"cannot copy a {type(instance).__name__}: that would construct another, and "
            f"{obstacle}. If that does no harm, say so with `replayable: true` in an override."
        )


def checked_format(saved: dict[str, Any], newest: int = FORMAT) -> dict[str, Any]:
    if saved.get("format", newest) > newest:
        raise ValueError(
            f"this was saved in format {saved['format']}, and these bindings read up to {newest}. "
            "Rebuild them with a newer torchbindgen."
        )
    return saved
