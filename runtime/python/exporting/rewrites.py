"""Replaces calls with equal ones that torch and ONNX can take."""

import operator
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch.fx import GraphModule, Node
from torch.fx.experimental.symbolic_shapes import statically_known_true
from torch.fx.node import Argument

from ..core.torch_private import schema_of
from .fitting import insert_before

aten = torch.ops.aten
_POOLS = {
    aten.avg_pool1d.default: (1, aten.mean.dim),
    aten.avg_pool2d.default: (2, aten.mean.dim),
    aten.avg_pool3d.default: (3, aten.mean.dim),
    aten.max_pool1d.default: (1, aten.amax.default),
    aten.max_pool2d.default: (2, aten.amax.default),
    aten.max_pool3d.default: (3, aten.amax.default),
}


def arguments_of(node: Node) -> Iterator[tuple[torch.Argument, Any]]:
    """Each parameter of the operator that a node calls, with its argument or its default."""
    if schema := schema_of(node.target):
        for position, parameter in enumerate(schema.arguments):
            if position < len(node.args):
                yield parameter, node.args[position]
            else:
                yield parameter, node.kwargs.get(parameter.name, parameter.default_value)


def spell_out_lists(root: GraphModule) -> None:
    """Gives a list one value for each dimension, as ONNX needs.

    ATen takes one value for all, as in `max_pool2d(x, 2)`, and no stride for the kernel's size.
    """
    for module in root.modules():
        if isinstance(module, GraphModule):
            for node in module.graph.nodes:
                _spell_out_lists(node)
            module.recompile()


def allow_symbolic_sizes(node: Node) -> None:
    """Handles the usual calls in which torch needs a constant, or would assume one size.

    The node's inputs must have their symbolic values.
    """
    if node.target is aten.scaled_dot_product_attention.default:
        _scale_query(node)
    elif node.target in _POOLS:
        _pool_globally(node)
    elif node.target is aten.slice.Tensor:
        _clamp_slice(node)


def _spell_out_lists(node: Node) -> None:
    parameters = list(arguments_of(node))
    values = {parameter.name: value for parameter, value in parameters}
    for parameter, value in parameters:
        length = parameter.N  # type: ignore[attr-defined]
        if length is None and "transposed" in values:  # a convolution of any rank
            is_list = str(parameter.type) == "List[int]"
            length = values["weight"].meta["val"].dim() - 2 if is_list else None
        if length is None or parameter.name == "dim" or not isinstance(value, int | list | tuple):
            continue
        items = [value] if isinstance(value, int) else list(value)
        if not items and parameter.name == "stride":
            items = values["kernel_size"]
        values[parameter.name] = items * length if len(items) == 1 else items
    if any(values[parameter.name] != value for parameter, value in parameters):
        node.args = tuple(values[p.name] for p, _ in parameters if not p.kwarg_only)
        node.kwargs = {p.name: values[p.name] for p, _ in parameters if p.kwarg_only}


def _scale_query(node: Node) -> None:
    if isinstance(scale := node.kwargs.get("scale"), Node):
        query = node.all_input_nodes[0]
        node.update_arg(0, _computed(node, aten.mul.Tensor, query, scale))
        node.update_kwarg("scale", 1.0)


def _pool_globally(node: Node) -> None:
    """`avg_pool2d(x, {x.size(2), x.size(3)})` is a mean."""
    rank, reduction = _POOLS[node.target]  # type: ignore[index]
    values = {parameter.name: value for parameter, value in arguments_of(node)}
    image, kernel = values["self"], list(values["kernel_size"])
    kernel *= rank // len(kernel)
    shape = image.meta["val"].shape[-rank:]
    plain = not any(values["padding"]) and set(values.get("dilation", [1])) == {1}
    is_global = plain and not values.get("divisor_override") and all(map(_equal, kernel, shape))
    if is_global and any(isinstance(size, Node) for size in kernel):
        node.target, node.args, node.kwargs = reduction, (image, list(range(-rank, 0)), True), {}


def _clamp_slice(node: Node) -> None:
    """`x[:, -8:]` is shorter than 8 if `x` is, but torch would decide that once for all sizes."""
    tensor, axis, *bounds, step = (value for _, value in arguments_of(node))
    if isinstance(size := _value(tensor).shape[axis], int):
        return
    for index, bound in enumerate(bounds):
        if (
            isinstance(bound, int)
            and bound < 2**62
            and not statically_known_true(abs(bound) <= size)
        ):
            actual = _computed(node, aten.sym_size.int, tensor, axis % _value(tensor).dim())
            bounds[index] = _computed(node, torch.sym_min, actual, abs(bound))
            if bound < 0:
                bounds[index] = _computed(node, operator.sub, actual, bounds[index])
            node.args, node.kwargs = (tensor, axis, *bounds, step), {}


def _computed(user: Node, function: Callable[..., object], *args: Argument) -> Node:
    node = insert_before(user, function, *args)
    node.meta["val"] = function(*map(_value, args))
    return node


def _value(argument: object) -> Any:
    return argument.meta["val"] if isinstance(argument, Node) else argument


def _equal(argument: object, size: int | torch.SymInt) -> bool:
    return bool(statically_known_true(_value(argument) == size))
