"""What the patterns of `ignore` can name: weights, and the settings of layers and weights."""

from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from typing import TypeAlias

from torch.nn import Module

from torchbindgen.verify.weights import Weight

Setting: TypeAlias = float | None
REQUIRES_GRAD = "requires_grad"
# Settings that act only in training, or so slightly that the outputs may agree all the same.
_SETTINGS = ("p", "dropout", "drop_prob", "lower", "upper", "momentum", "eps")


def settings_of(layer: Module) -> dict[str, Setting]:
    values = {name: getattr(layer, name) for name in _SETTINGS if hasattr(layer, name)}
    return {name: value for name, value in values.items() if isinstance(value, int | float | None)}


def ignored_weights(
    patterns: Iterable[str], models: Sequence[Module], weights: Sequence[Weight]
) -> set[Weight]:
    """Raises for a pattern that names neither a weight nor a setting."""
    found: set[Weight] = set()
    for pattern in patterns:
        named = {w for w in weights if any(fnmatchcase(name, pattern) for name in w.names)}
        if not (named or any(fnmatchcase(n, pattern) for n in _setting_names(models, weights))):
            raise ValueError(
                f"ignore: neither model has a parameter, a buffer or a setting like {pattern!r}"
            )
        found |= named
    return found


def _setting_names(models: Sequence[Module], weights: Sequence[Weight]) -> list[str]:
    of_layers = [
        f"{name}.{setting}".removeprefix(".")
        for model in models
        for name, layer in model.named_modules()
        for setting in settings_of(layer)
    ]
    return [*of_layers, *(f"{weight.name}.{REQUIRES_GRAD}" for weight in weights)]
