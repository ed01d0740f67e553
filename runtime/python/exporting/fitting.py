"""Makes one graph for all sizes out of exports at fixed sizes."""

import copy
import operator
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeGuard

import torch
from torch.export import ExportedProgram
from torch.export.graph_signature import InputKind
from torch.fx import GraphModule, Node
from torch.fx.node import Argument, map_aggregate

from . import formulas
from .formulas import Formula
from .ranges import Point
from .recording import OPTIONAL_OPERATORS

aten = torch.ops.aten


class FixedExport:
    """An export at fixed sizes, with the numbers in its arguments set apart from the rest."""

    def __init__(self, point: Point, program: ExportedProgram) -> None:
        self.point, self.program = point, program
        _inline_no_grad(program.graph_module)
        self.nodes = list(program.graph.nodes)
        self.numbers: list[list[int | float]] = [[] for _ in self.nodes]
        positions = {node: position for position, node in enumerate(self.nodes)}

        def outline(position: int, node: Node) -> str:
            def blank(argument: Argument) -> Any:
                if _is_number(argument):
                    self.numbers[position].append(argument)
                    return type(argument)
                return positions[argument] if isinstance(argument, Node) else argument

            target = node.target if node.op == "call_function" else node.op
            return f"{target}{map_aggregate((node.args, node.kwargs), blank)}"

        self.structure = [outline(position, node) for position, node in enumerate(self.nodes)]
        self.essential_operators = [
            packet
            for node in self.nodes
            if (packet := getattr(node.target, "overloadpacket", None))
            and packet not in OPTIONAL_OPERATORS
        ]


@dataclass
class Fit:
    template: FixedExport  # the export whose graph was copied
    module: GraphModule  # takes the flat inputs of the template's program


def fit(samples: list[FixedExport], *, smooth: bool = False) -> Fit:
    """Follows the path that the first sample took. Samples that took another are left out.

    A number that no formula explains gets one that holds near the first sample, and with
    `smooth` every number does. Checking the graph then leads to the size where that ends.
    """
    alike = [s for s in samples if s.essential_operators == samples[0].essential_operators]
    # The one that skips the least. Indexing that has nothing to do leaves an alias.
    template = max(alike, key=lambda s: sum(n.target != aten.alias.default for n in s.nodes))
    alike = [sample for sample in alike if sample.structure == template.structure]
    module = GraphModule(template.program.graph_module, copy.deepcopy(template.program.graph))
    nodes = list(module.graph.nodes)
    sizes: dict[formulas.Values, Formula] = {}  # of the tensors so far, which the code may read
    found: dict[str, Formula | float] = {}
    emitted: dict[int, Node] = {}
    input_count = 0

    def formula_for(values: tuple[float, ...]) -> Formula | float:
        if all(repr(value) == repr(values[0]) for value in values):
            return values[0]
        if repr(values) not in found:
            known = (values, list(sizes.values()), input_count)
            exact = None if smooth else formulas.find(*known)
            found[repr(values)] = exact or formulas.approximate(*known)
        return found[repr(values)]

    def emit(formula: Formula | Argument, user: Node) -> Argument:
        if not isinstance(formula, Formula):
            return formula
        if id(formula) not in emitted:
            operands = tuple(emit(operand, user) for operand in formula.operands)
            function = formula.function or aten.sym_size.int
            emitted[id(formula)] = insert_before(user, function, *operands)
        return emitted[id(formula)]

    for position, node in enumerate(nodes):
        columns = zip(*(sample.numbers[position] for sample in alike), strict=True)
        _replace_numbers(node, [emit(formula_for(values), node) for values in columns])
        tensors = [sample.nodes[position].meta.get("val") for sample in alike]
        if all(isinstance(tensor, torch.Tensor) for tensor in tensors):
            shapes = [tensor.shape for tensor in tensors]
            for axis, values in enumerate(zip(*shapes, strict=False)):
                if len(set(values)) > 1:
                    sizes.setdefault(values, Formula(values, operands=(node, axis)))
        if node.op == "placeholder":
            node.name = template.nodes[position].name  # copying renames one that is called `input`
            input_count = len(sizes)
    module.recompile()
    return Fit(template, module)


def flat_inputs(
    program: ExportedProgram, state: Mapping[str, torch.Tensor], leaves: Sequence[object]
) -> list[object]:
    """What a program's graph takes: parameters, buffers and constants, then the user's inputs."""
    given = iter(leaves)
    known = {**program.constants, **state}
    return [
        next(given) if spec.kind is InputKind.USER_INPUT else known[str(spec.target)]
        for spec in program.graph_signature.input_specs
    ]


def insert_before(user: Node, function: Callable[..., object], *args: Argument) -> Node:
    """Adds a call that belongs to the same layer as the node that needs it."""
    with user.graph.inserting_before(user):
        node = user.graph.call_function(function, args)
    inherited = ("nn_module_stack", "stack_trace", "torch_fn")
    node.meta = {key: user.meta[key] for key in inherited if key in user.meta}
    return node


def _is_number(argument: object) -> TypeGuard[int | float]:
    return type(argument) in (int, float)


def _replace_numbers(node: Node, replacements: list[Argument]) -> None:
    remaining = iter(replacements)
    args, kwargs = map_aggregate(
        (node.args, node.kwargs), lambda old: next(remaining) if _is_number(old) else old
    )
    node.args, node.kwargs = args, kwargs


def _inline_no_grad(module: GraphModule) -> None:
    """Code under `torch.no_grad()` is exported as a graph of its own, which lacks the sizes."""
    graph, wrapper = module.graph, torch.ops.higher_order.wrap_with_set_grad_enabled
    for node in graph.find_nodes(op="call_function", target=wrapper):
        enabled, attribute, *operands = node.args
        body: Any = module.get_submodule(attribute.target).graph
        if body.find_nodes(op="get_attr"):
            continue
        mapping = dict(zip(body.find_nodes(op="placeholder"), operands, strict=True))
        with graph.inserting_before(node):
            results: Any = graph.graph_copy(body, mapping)
        for user in list(node.users):
            assert user.target is operator.getitem
            result = results[user.args[1]]
            if not enabled and isinstance(value := result.meta.get("val"), torch.Tensor):
                result = insert_before(node, aten.detach.default, result)
                result.meta["val"] = value
            user.replace_all_uses_with(result)
            graph.erase_node(user)
        graph.erase_node(node)
        graph.erase_node(attribute)
        delattr(module, attribute.target)
