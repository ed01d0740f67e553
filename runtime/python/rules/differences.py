"""Spots the settings under which libtorch's layers and optimizers differ from torch's."""

from collections.abc import Sequence
from typing import Protocol

import torch

from ..core.parity import differs
from ..tracing.tracers import has_values


class _ConvolutionOptions(Protocol):
    def padding(self) -> Sequence[int] | str: ...
    def padding_mode(self) -> str: ...
    def dilation(self) -> Sequence[int]: ...
    def kernel_size(self) -> Sequence[int]: ...


class _Convolution(Protocol):
    dilation: Sequence[int]
    kernel_size: Sequence[int]


class _Norm(Protocol):
    _cpp_assigned: frozenset[str]
    track_running_stats: bool
    running_mean: torch.Tensor | None
    running_var: torch.Tensor | None


def pads_in_reverse(options: _ConvolutionOptions) -> bool:
    """Whether it matters that C++ works out 'same' padding with the dimensions reversed."""
    if options.padding() != "same" or options.padding_mode() == "zeros":
        return False
    pairs = zip(options.dilation(), options.kernel_size(), strict=True)
    spans = [dilation * (size - 1) for dilation, size in pairs]
    return spans != spans[::-1]


def dilates(convolution: _Convolution) -> bool:
    pairs = zip(convolution.dilation, convolution.kernel_size, strict=True)
    return any(dilation > 1 and size > 1 for dilation, size in pairs)


def takes_gradients(module: torch.nn.Module, input: object) -> bool:
    tensors = (input, *module.parameters())
    return any(isinstance(tensor, torch.Tensor) and tensor.requires_grad for tensor in tensors)


def has_zero_gradient(parameters: object) -> bool:
    """An iterator counts as having one, as looking would use it up."""
    given = [parameters] if isinstance(parameters, torch.Tensor) else parameters
    if not isinstance(given, Sequence):
        return True
    gradients = [each.grad for each in given if getattr(each, "grad", None) is not None]
    return any(not (has_values(gradient) and gradient.any()) for gradient in gradients)


def untracks_statistics(norm: _Norm) -> bool:
    """Whether Python has turned `track_running_stats` off, and left the statistics in place.

    torch.nn then freezes them, and uses them in eval mode. C++ does the opposite of each.
    """
    is_off = "track_running_stats" in norm._cpp_assigned and not norm.track_running_stats
    return is_off and (norm.running_mean is not None or norm.running_var is not None)


def check_real(optimizer: torch.optim.Optimizer) -> None:
    if any(p.is_complex() for group in optimizer.param_groups for p in group["params"]):
        differs(
            "C++ squares complex gradients; torch.optim treats them as pairs of real numbers. "
            "Use torch.optim's optimizer, or keep the parameters as real pairs."
        )
