"""Makes a gradient that nobody wrote an error, where it would have been zero in silence."""

from collections.abc import Sequence
from typing import Any, Protocol, TypeAlias

import torch
from torch import Tensor

from ..core.torch_private import pytree
from .torch_private import any_requires_grad, has_tangent, tensors_in

# The shape, dtype and device of one argument's gradient, or None if it needs none.
_GradientSpec: TypeAlias = (
    tuple[torch.Size, torch.dtype, torch.device] | list["_GradientSpec"] | None
)


class _Context(Protocol):
    """What autograd passes from `remember_layouts` to `raising_backward`."""

    layouts: list[_GradientSpec]
    needs_input_grad: tuple[bool, ...]


def needs_gradient(args: Sequence[object]) -> bool:
    return torch.is_grad_enabled() and any_requires_grad(*args)


def message(label: str) -> str:
    return (
        f"{label} has no gradient, as it works on tensors' memory. Give it one with "
        "torch.library.register_autograd or in an autograd.Function, or detach its arguments."
    )


def guarded(result: object, args: Sequence[object], label: str) -> object:
    """The result of an eager call, in which what has lost its history raises in `backward`."""
    tensors = tensors_in(args)
    if any(map(has_tangent, tensors)):
        results = filter(_is_differentiable, tensors_in([result]))
        if not all(map(has_tangent, results)):
            raise NotImplementedError(f"{label} has no forward-mode derivative")
    sources = [tensor for tensor in tensors if tensor.requires_grad]
    if not (sources and torch.is_grad_enabled()):
        return result

    def guard(tensor: Tensor) -> object:
        if tensor.requires_grad or not _is_differentiable(tensor):
            return tensor
        # C++ or the caller may hold the same tensor, which must not get a history.
        return _Missing.apply([tensor.detach()], label, *sources)  # type: ignore[no-untyped-call]

    return (
        guard(result) if isinstance(result, Tensor) else pytree.tree_map_only(Tensor, guard, result)
    )


def _is_differentiable(tensor: Tensor) -> bool:
    return tensor.is_floating_point() or tensor.is_complex()


class _Missing(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, boxed: list[Tensor], label: str, *sources: Tensor) -> Tensor:
        """The result comes in a list. A bare tensor would come back as a read-only view."""
        context.label = label
        return boxed[0]

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> object:
        raise RuntimeError(message(context.label))


def remember_layouts(ctx: _Context, inputs: tuple[object, ...], output: object) -> None:
    """The `setup_context` of `raising_backward`."""

    def layout(value: Any) -> _GradientSpec:
        if isinstance(value, Tensor):
            return (value.shape, value.dtype, value.device) if value.requires_grad else None
        return [layout(item) for item in value] if tensors_in([value]) else None

    ctx.layouts = [layout(value) for value in inputs]


def raising_backward(label: str, context: _Context, *gradients: object) -> tuple[object, ...]:
    """A compiler traces the backward pass even if nothing runs it. So an operator raises."""
    source = tensors_in(gradients)[0]

    def gradient(layout: _GradientSpec) -> object:
        if isinstance(layout, list):
            return [gradient(item) for item in layout]
        return layout and torch.ops.torchbindgen.missing_gradient(source, *layout, message(label))

    # The dispatcher has left out the arguments that equal their defaults.
    return tuple(map(gradient, context.layouts[: len(context.needs_input_grad)]))
