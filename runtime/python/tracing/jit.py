"""Keeps `torch.jit.trace` right. It notices reads of values and sizes only if Python makes them.

The sizes that C++ reads become constants, so the trace gets a check of its inputs' shapes.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor

from ..core.caching import cache
from ..core.links import Link
from ..core.torch_private import Intercepting, OpOverload, jit_graph, jit_paused, raise_in_script
from ..core.walking import leaves
from .operands import Operands

_TAKES_SIZES = re.compile(r"\b(size|shape|output_size|end|length)\b")  # in an operator's schema


@contextmanager
def recording(link: Link, args: Sequence[object], known: Operands) -> Iterator[None]:
    """Surrounds a call."""
    graph = jit_graph()
    assert graph is not None
    block = graph.insertPoint().owningBlock()  # each Python module has its own
    # They come first, as an operator may trust the sizes that it is given.
    checks = [_add_shape_check(block, leaf) for leaf in leaves(args) if isinstance(leaf, Tensor)]
    start = len(_nodes(block))
    has_own_code = link.has_own_code()
    reads: list[object] = []

    def note_read(operator: OpOverload, operands: Sequence[object]) -> object:
        if has_own_code:
            known.refuse_borrowed(operands)
        if operator is torch.ops.aten.equal.default and operands[0] is operands[1]:
            return NotImplemented  # self-attention asks this, and no value decides it
        # The tracer is off inside an operator that it records whole, which may read what it likes.
        is_read = torch.Tag.data_dependent_output in operator.tags and jit_graph() is not None
        if is_read or (has_own_code and _has_size_from_values(operator, operands)):
            reads.append(operator)
        return NotImplemented

    with Intercepting(note_read):
        yield
    if reads:
        is_equal = reads[0] is torch.ops.aten.equal.default
        advice = " If that is only a shortcut, override `equal_is_shortcut`." if is_equal else ""
        raise RuntimeError(
            f"{link.type_name} cannot be traced: it reads tensor values in C++ ({reads[0]}), and "
            f"the trace would keep what it found in this input.{advice}"
        )
    passes_sizes = any(_TAKES_SIZES.search(node.schema()) for node in _nodes(block)[start:])
    if not (has_own_code or passes_sizes or any(map(_may_branch, link.tree()))):
        for node in checks:
            node.destroy()


def _nodes(block: torch.Block) -> list[torch.Node]:
    found = []
    for node in block.nodes():
        found.append(node)
        for inner in node.blocks():
            found += _nodes(inner)
    return found


def _add_shape_check(block: torch.Block, tensor: Tensor) -> torch.Node:
    with jit_paused():
        check, shape = _scripted_check(), tuple(tensor.shape)
    check(tensor, torch.empty(0, *shape))
    *_, call = block.nodes()
    return call


def _has_size_from_values(operator: OpOverload, operands: Sequence[Any]) -> bool:
    """Whether the result's size depends on values, as that of `nonzero` does.

    C++ could read that size, which no check of the inputs covers.
    """
    if operator is torch.ops.aten.index.Tensor:
        masks = (torch.bool, torch.uint8)
        return any(index is not None and index.dtype in masks for index in operands[1])
    return torch.Tag.dynamic_output_shape in operator.tags


def _may_branch(link: Link) -> bool:
    return not link.is_container and link.module()._cpp_class.size_branches != "none"


@cache
def _scripted_check() -> Callable[[Tensor, Tensor], Tensor]:
    """A trace keeps a scripted function that may raise, and drops all else that goes unused."""
    return torch.jit.script(_check_shape)


def _check_shape(tensor: Tensor, example: Tensor) -> Tensor:
    """A trace can pass only tensors, so `example` is an empty stack of the expected shape."""
    if tensor.shape != example.shape[1:]:
        raise_in_script(
            f"This was traced for an input of shape {example.shape[1:]}, whose sizes C++ may have "
            f"read, and got {tensor.shape}. Trace it again, or use the package's export."
        )
    return example  # the tracer would take `tensor` to be this result from now on
