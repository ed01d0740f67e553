"""Two operators that all packages share, in `torch.ops.torchbindgen`."""

from typing import Any

import torch
from torch import Tensor

from ..core.native import shared
from .torch_private import add_fake, find_operator, keep_in_order


def lasting_library(qualname: str) -> Any:
    """The one for this operator's namespace. What it registers outlives a package's version."""
    libraries = vars(shared).setdefault("kernel_libraries", {})
    namespace = qualname.partition("::")[0]
    if namespace not in libraries:
        libraries[namespace] = torch.library.Library(namespace, "FRAGMENT")  # type: ignore[no-untyped-call]
    return libraries[namespace]


def define_helpers() -> None:
    """Unless another package has."""
    if find_operator("torchbindgen::distinct") is not None:
        return
    library = lasting_library("torchbindgen")
    library.define(
        "missing_gradient(Tensor source, SymInt[] sizes, ScalarType dtype, Device device, "
        "str message) -> Tensor"
    )
    library.impl("missing_gradient", _raise, "CompositeExplicitAutograd")
    add_fake(library, "torchbindgen::missing_gradient", _promise_gradient)
    # A copy that no compiler takes for equal to another.
    library.define("distinct(Tensor tensor) -> Tensor")
    library.impl("distinct", torch.clone, "CompositeExplicitAutograd")
    add_fake(library, "torchbindgen::distinct", torch.empty_like)
    keep_in_order(library, "torchbindgen::distinct")


def _raise(source: Tensor, sizes: object, dtype: object, device: object, message: str) -> Tensor:
    raise RuntimeError(message)


def _promise_gradient(
    source: Tensor,
    sizes: list[int | torch.SymInt],
    dtype: torch.dtype,
    device: torch.device,
    message: str,
) -> Tensor:
    return source.new_empty(sizes, dtype=dtype, device=device)
