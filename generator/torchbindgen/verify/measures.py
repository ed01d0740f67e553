"""How far apart two results are."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.utils._pytree import tree_leaves, tree_map_only

_QUANTILES = 1024
_MASKED = 1e9  # what is this large is a mask
_LEAST_MASK = 100  # and what is this large may be one
# Samples of one distribution pass the Kolmogorov-Smirnov test with probability 1 - 2e-6.
_KS_LIMIT = math.sqrt(-math.log(1e-6) / 2)


@dataclass(frozen=True)
class Gap:
    detail: str
    amount: float | None = None


class Tolerance(NamedTuple):
    relative: float
    absolute: float

    @classmethod
    def of(cls, dtype: torch.dtype) -> "Tolerance":
        """Wide enough for sums that are taken in another order. Integers must be equal."""
        return _TOLERANCES.get(dtype.to_real(), cls(0, 0))


_TOLERANCES = {
    torch.float64: Tolerance(1e-8, 1e-9),
    torch.float32: Tolerance(1e-4, 1e-5),
    torch.float16: Tolerance(1e-2, 1e-2),
    torch.bfloat16: Tolerance(5e-2, 5e-2),
}
FLOAT32 = _TOLERANCES[torch.float32]


def leaves(value: Any) -> list[Any]:
    return [leaf for leaf in tree_leaves(value) if leaf is not None]


def copied(value: Any) -> Any:
    """The value with each tensor cloned. A tensor that occurs twice stays one tensor."""
    clones: dict[int, Tensor] = {}

    def clone(tensor: Tensor) -> Tensor:
        return clones.setdefault(id(tensor), tensor.detach().clone())

    return tree_map_only(Tensor, clone, value)


def gap(python: Any, cpp: Any, tolerance: Tolerance = FLOAT32) -> Gap | None:
    """Between two tensors or plain values; None if they agree."""
    numbers = isinstance(python, Tensor | float) and isinstance(cpp, Tensor | float)
    if not numbers:
        same = not isinstance(python, Tensor) and not isinstance(cpp, Tensor) and python == cpp
        return None if same else _unlike(_describe(python), _describe(cpp))
    first, second = torch.as_tensor(python), torch.as_tensor(cpp)
    if _describe(first) != _describe(second):
        return _unlike(_describe(first), _describe(second))
    first, second = (_comparable(tensor) for tensor in (first, second))
    apart = ~torch.isclose(second, first, *tolerance, equal_nan=True)
    if not apart.any():
        return None
    first, second = first[apart], second[apart]
    distances = (first - second).abs()
    if not distances.isfinite().all():
        at = int((~distances.isfinite()).nonzero()[0])
        return _unlike(f"{first[at].item():.3g}", f"{second[at].item():.3g}")
    amount = float(distances.max())
    return Gap(f"off by up to {amount:.3g}", amount)


def scaled_gap(
    python: Any,
    cpp: Any,
    *,
    rtol: float | None = None,
    atol: float | None = None,
    scale: float | None = None,
) -> Gap | None:
    """The gap under the dtype's tolerance, with its absolute part scaled to the values."""
    if not isinstance(python, Tensor | float):
        return gap(python, cpp)
    expected = torch.as_tensor(python)
    usual = Tolerance.of(expected.dtype)
    if atol is None:
        atol = usual.absolute * (largest(expected) if scale is None else scale)
    return gap(python, cpp, Tolerance(usual.relative if rtol is None else rtol, atol))


def largest(tensor: Tensor) -> float:
    """The largest magnitude, leaving out what masks write.

    That is an infinity, a huge number, or a large one such as -10000 that stands far apart from
    the rest. The values near the top count as one, since a mask may be added to others.
    """
    magnitudes = _comparable(tensor).abs().flatten()
    magnitudes = magnitudes[magnitudes < _MASKED]
    while len(magnitudes) and (top := float(magnitudes.max())) >= _LEAST_MASK:
        is_near_top = magnitudes > top / 4
        rest = magnitudes[~is_near_top]
        if not len(rest) or 10 * rest.max() > magnitudes[is_near_top].min():
            break
        magnitudes = rest
    return float(magnitudes.max()) if len(magnitudes) else 0.0


def quantiles(tensor: Tensor) -> Tensor:
    """A summary of the values that is the same however they are arranged."""
    dense = tensor.to_dense().flatten()
    ordered = (dense.real + dense.imag if dense.is_complex() else dense).sort().values
    if len(ordered) > _QUANTILES:
        ordered = ordered[torch.arange(_QUANTILES) * (len(ordered) - 1) // (_QUANTILES - 1)]
    summary = ordered.cpu().double()
    return summary.where(summary.abs() < _MASKED, 0)


def distribution_gap(python: Tensor, cpp: Tensor) -> Gap | None:
    """Between two equally large samples; None if they may come from one distribution."""
    first, second = (sample.double().flatten().sort().values for sample in (python, cpp))
    points, size = torch.cat([first, second]), len(first)
    ranks = [torch.searchsorted(sample, points, right=True) for sample in (first, second)]
    if not size or (ranks[0] - ranks[1]).abs().max() / size <= _KS_LIMIT * math.sqrt(2 / size):
        return None
    described = [
        f"mean {sample.mean():.2g} and std {sample.std():.2g}" for sample in (first, second)
    ]
    return Gap(_unlike(*described).detail, float((first - second).abs().max()))


def _unlike(python: str, cpp: str) -> Gap:
    return Gap(f"{python} in Python, {cpp} in C++")


def _comparable(tensor: Tensor) -> Tensor:
    dense = tensor.detach().to_dense().cpu()
    return dense if dense.is_complex() else dense.double()


def _describe(value: Any) -> str:
    if not isinstance(value, Tensor):
        return repr(value)
    kind = ("sparse " if value.is_sparse else "") + str(value.dtype).removeprefix("torch.")
    return f"{kind}{list(value.shape)}"
