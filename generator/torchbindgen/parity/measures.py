"""How far apart two results are."""

import math
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.utils._pytree import tree_leaves

# Wide enough for float32 sums that are taken in another order.
RELATIVE, ABSOLUTE = 1e-4, 1e-5
# Samples of one distribution pass the Kolmogorov-Smirnov test with probability 1 - 2e-6.
_KS_LIMIT = math.sqrt(-math.log(1e-6) / 2)


@dataclass(frozen=True)
class Gap:
    detail: str
    amount: float | None = None


def leaves(value: Any) -> list[Any]:
    return [leaf for leaf in tree_leaves(value) if leaf is not None]


def gap(python: Any, cpp: Any) -> Gap | None:
    """Between two tensors or plain values; None if they agree."""
    numbers = isinstance(python, Tensor | float) and isinstance(cpp, Tensor | float)
    if not numbers:
        same = not isinstance(python, Tensor) and not isinstance(cpp, Tensor) and python == cpp
        return None if same else _unlike(_describe(python), _describe(cpp))
    first, second = torch.as_tensor(python), torch.as_tensor(cpp)
    if _describe(first) != _describe(second):
        return _unlike(_describe(first), _describe(second))
    first, second = (_comparable(tensor) for tensor in (first, second))
    apart = ~torch.isclose(second, first, RELATIVE, ABSOLUTE, equal_nan=True)
    if not apart.any():
        return None
    first, second = first[apart], second[apart]
    distances = (first - second).abs()
    if not distances.isfinite().all():
        at = int((~distances.isfinite()).nonzero()[0])
        return _unlike(f"{first[at].item():.3g}", f"{second[at].item():.3g}")
    amount = float(distances.max())
    return Gap(f"off by up to {amount:.3g}", amount)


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
    dense = tensor.detach().to_dense()
    return dense if dense.is_complex() else dense.double()


def _describe(value: Any) -> str:
    if not isinstance(value, Tensor):
        return repr(value)
    kind = "sparse " * value.is_sparse + str(value.dtype).removeprefix("torch.")
    return f"{kind}{list(value.shape)}"
