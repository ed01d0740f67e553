"""Turns a fitted graph into an `ExportedProgram` whose shapes are symbolic."""

import copy
import operator
from collections.abc import Callable
from typing import Any

import torch
from torch.export import ExportedProgram
from torch.export.graph_signature import ExportGraphSignature, SymFloatArgument, SymIntArgument
from torch.fx import GraphModule, Node
from torch.fx.experimental.symbolic_shapes import ShapeEnv
from torch.fx.node import map_arg

from ..core.torch_private import (
    FakeTensorMode,
    assert_operator,
    enable_python_dispatcher,
    new_size,
    pytree,
    value_range,
)
from .fitting import Fit, flat_inputs, insert_before
from .ranges import ExampleInputs, Point
from .rewrites import allow_symbolic_sizes, arguments_of

aten = torch.ops.aten
RECURRENT = (aten.lstm.input, aten.gru.input, aten.rnn_tanh.input, aten.rnn_relu.input)


def dynamic_program(
    fitted: Fit, inputs: ExampleInputs, not_one: list[int], points: list[Point]
) -> ExportedProgram:
    """`not_one` lists the dynamic sizes that must not be 1. The shapes must hold at `points`."""
    static, module = fitted.template.program, fitted.module
    shape_env = ShapeEnv()
    mode = FakeTensorMode(shape_env=shape_env, allow_non_fake_inputs=True, export=True)
    ranges = zip(inputs.ranges.items(), fitted.template.point, strict=True)
    sizes = [new_size(shape_env, name, n, max(r[0], 2), max(r[-1], 3)) for (name, r), n in ranges]
    with mode:
        leaves = inputs.leaves_at(sizes)
    ends = [tuple(allowed[end] for allowed in inputs.ranges.values()) for end in (0, -1)]
    bounds = {  # a derived Dim has a range of its own
        size.node.expr: value_range(*(_evaluate(size, sizes, end) for end in ends))
        for size in (*sizes, *(size for leaf in leaves for size in getattr(leaf, "shape", ())))
        if isinstance(size, torch.SymInt)
    }

    def fake(tensor: torch.Tensor) -> torch.Tensor:
        return tensor if mode.is_our_fake(tensor) else mode.from_tensor(tensor, static_shapes=True)

    arguments = pytree.tree_map_only(
        torch.Tensor, fake, flat_inputs(static, static.state_dict, leaves)
    )
    placeholders = dict(zip(module.graph.find_nodes(op="placeholder"), arguments, strict=True))
    for index in not_one:
        refuse_size_one(module, inputs, index)
    # Shape functions guard on what changes only strides, such as a pooled size being 1. That
    # would narrow the ranges for nothing, so the guards are dropped and the shapes are verified.
    with mode, shape_env.suppress_guards(), enable_python_dispatcher():
        for node in list(module.graph.nodes):
            allow_symbolic_sizes(node)
            _require_dynamic_arguments(node)
            node.meta.pop("tensor_meta", None)
            if node.op == "placeholder":
                node.meta["val"] = placeholders[node]
            elif node.op == "call_function":
                node.meta["val"] = _call(node, lambda earlier: earlier.meta["val"])
    _verify_shapes(fitted, inputs, sizes, points)

    module.recompile()
    return ExportedProgram(
        root=module,
        graph=module.graph,
        graph_signature=_signature(static, module),
        state_dict=static.state_dict,
        range_constraints=bounds,
        module_call_graph=static.module_call_graph,
        example_inputs=inputs.given,
        constants=static.constants,
        verifiers=static.verifiers,
    )


def _call(node: Node, value_of: Callable[[Node], object]) -> object:
    def argument(earlier: Node) -> Any:
        if earlier.op == "get_attr":  # the body of an autocast block
            return getattr(node.graph.owning_module, str(earlier.target))
        return value_of(earlier)

    args: Any
    args, kwargs = map_arg((node.args, node.kwargs), argument)
    try:
        with torch.no_grad():
            if node.target in RECURRENT:
                return _recurrent_results(node.target, *args)
            return node.target(*args, **kwargs)  # type: ignore[operator]
    except Exception as error:
        raise RuntimeError(_unsupported(node)) from error


def _recurrent_results(layer: Any, sequence: torch.Tensor, *args: object) -> tuple[object, ...]:
    """torch would unroll the steps to find their shapes, which fixes the length."""
    axis = 1 if args[-1] else 0  # batch_first
    output, *states = layer(sequence.narrow(axis, 0, 1), *args)
    steps, batch = sequence.shape[axis], sequence.shape[1 - axis]
    return output.new_empty(steps, batch, output.shape[2]).transpose(0, axis), *states


def _verify_shapes(
    fitted: Fit, inputs: ExampleInputs, sizes: list[torch.SymInt], points: list[Point]
) -> None:
    static, graph = fitted.template.program, fitted.module.graph
    for point in dict.fromkeys([*points[:4], min(points), max(points)]):
        with FakeTensorMode(allow_non_fake_inputs=True) as mode:
            # An operator would change a real buffer in place.
            state = {name: mode.from_tensor(tensor) for name, tensor in static.state_dict.items()}
            arguments = flat_inputs(static, state, inputs.leaves_at(point))
            values = dict(zip(graph.find_nodes(op="placeholder"), arguments, strict=True))
            for node in (node for node in graph.nodes if node.op == "call_function"):
                values[node] = value = _call(node, values.__getitem__)
                if isinstance(value, torch.Tensor):
                    shape = tuple(_evaluate(size, sizes, point) for size in node.meta["val"].shape)
                    if shape != value.shape:
                        raise RuntimeError(_unsupported(node))


def _evaluate(size: int | torch.SymInt, sizes: list[torch.SymInt], point: Point) -> int:
    if isinstance(size, int):
        return size
    return int(size.node.expr.subs({s.node.expr: n for s, n in zip(sizes, point, strict=True)}))


def _unsupported(node: Node, what: str = "its shapes") -> str:
    while node.target is operator.getitem:
        node = node.all_input_nodes[0]
    layers = [path for path, _ in node.meta.get("nn_module_stack", {}).values() if path]
    place = f" in {layers[-1]}" if layers else ""
    return (
        f"{node.target}{place} cannot be exported with these dynamic sizes, as torch has no "
        f"symbolic form of {what}. Leave the size that it depends on static."
    )


def _require_dynamic_arguments(node: Node) -> None:
    """A schema says `SymInt` or `Scalar` where a number may be symbolic."""
    for parameter, value in arguments_of(node):
        computed = any(isinstance(leaf, Node) for leaf in pytree.tree_leaves(value))
        kind = parameter.real_type
        while hasattr(kind, "getElementType"):
            kind = kind.getElementType()
        if computed and kind.kind() in ("IntType", "FloatType"):
            raise RuntimeError(_unsupported(node, f"its argument '{parameter.name}'"))


def refuse_size_one(module: GraphModule, inputs: ExampleInputs, index: int) -> None:
    """Adds a check that one of the dynamic sizes is at least 2."""
    name = list(inputs.ranges)[index]
    position, axis, least = inputs.place_of(name, 2)
    placeholders = module.graph.find_nodes(op="placeholder")
    first, node = placeholders[-1].next, placeholders[position - len(inputs.leaves)]
    actual = insert_before(first, aten.sym_size.int, node, axis)
    enough = insert_before(first, operator.ge, actual, least)
    message = f"{name} must be at least 2, as the model behaves differently at 1"
    assertion = insert_before(first, assert_operator(), enough, message)
    actual.meta["val"] = node.meta["val"].shape[axis]
    enough.meta["val"], assertion.meta["val"] = actual.meta["val"] >= least, None
    module.recompile()


def _signature(static: ExportedProgram, module: GraphModule) -> ExportGraphSignature:
    """Outputs may have new names, and a returned size is no longer a constant."""
    signature: ExportGraphSignature = copy.deepcopy(static.graph_signature)
    outputs: Any = module.graph.output_node().args[0]
    for spec, node in zip(signature.output_specs, outputs, strict=True):
        if isinstance(node, Node):
            kinds: dict[type, type[SymIntArgument | SymFloatArgument]] = {
                torch.SymInt: SymIntArgument,
                torch.SymFloat: SymFloatArgument,
            }
            if kind := kinds.get(type(node.meta["val"])):
                spec.arg = kind(node.name)
            spec.arg.name = node.name
    return signature
