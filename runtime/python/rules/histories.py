"""Tells whether two equal tensors pass a gradient on in the same way.

In `attention(norm(x), norm(x), norm(x))` it does not matter which of the three tensors gets the
gradient, as `x` and the weights of `norm` get the same sum either way.
"""

from typing import Any

from torch import Tensor
from torch.autograd.graph import Node, get_gradient_edge

from ..core.torch_private import saved_values

Edge = tuple[Any, int]  # a node of the autograd graph, and which of its results is meant
_PASSING_ON = ("CloneBackward0", "AliasBackward0")


def have_one_history(first: Tensor, second: Tensor) -> bool:
    """Whether the same operators made both from the same leaves."""
    if not (first.requires_grad and second.requires_grad):
        return False
    pending: list[tuple[Edge, Edge]] = [(_edge(first), _edge(second))]
    seen = set()
    while pending:
        pair = tuple(map(_past_copies, pending.pop()))
        (one, one_result), (other, other_result) = pair
        if one_result != other_result:
            return False
        if one is other or pair in seen:
            continue
        seen.add(pair)
        if not _do_the_same(one, other):
            return False
        pending += zip(one.next_functions, other.next_functions, strict=True)
    return True


def _edge(tensor: Tensor) -> Edge:
    edge = get_gradient_edge(tensor)
    return edge.node, edge.output_nr


def _past_copies(edge: Edge) -> Edge:
    while type(edge[0]).__name__ in _PASSING_ON:
        edge = edge[0].next_functions[0]
    return edge


def _do_the_same(one: Node, other: Node) -> bool:
    if type(one) is not type(other) or len(one.next_functions) != len(other.next_functions):
        return False
    is_leaf = not one.next_functions
    return not is_leaf and _are_equal(saved_values(one), saved_values(other))


def _are_equal(one: object, other: object) -> bool:
    if isinstance(one, list | tuple) and isinstance(other, list | tuple):
        return len(one) == len(other) and all(map(_are_equal, one, other))
    if isinstance(one, Tensor) or isinstance(other, Tensor):
        return isinstance(one, Tensor) and isinstance(other, Tensor) and one.equal(other)
    return one == other
