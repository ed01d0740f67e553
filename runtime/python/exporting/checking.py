"""Checks a fitted graph against the model, and either corrects it or finds the branch."""

import itertools
import warnings
from collections.abc import Callable, Iterator

import torch
from torch.export import ExportedProgram
from torch.fx import GraphModule

from ..core.torch_private import FakeTensorMode, as_in_export, reparametrized
from ..tracing.snapshots import preserved
from ..tracing.watching import left_to_caller, observing
from . import steps
from .branches import possible_branch
from .fitting import Fit, FixedExport, fit, flat_inputs
from .ranges import ExampleInputs, Point, moved
from .recording import Recorder, Recording
from .symbolic import dynamic_program, refuse_size_one
from .tracing import trace

# The work that a check may take, in operator calls. It is not a time, so that a model gets the
# same verdict on every machine.
BUDGET = 1_000_000
CORRECTIONS = 16  # more than true formulas need, so the rest only look for the branch
FEW = 256  # so many shapes are all tried, whatever the model costs


def proved_program(model: torch.nn.Module, inputs: ExampleInputs) -> ExportedProgram | None:
    """Where nothing reads a size as a number, torch proves what could otherwise only be checked."""
    try:
        with observing() as calls:
            program = trace(model, inputs.given, inputs.dynamic_shapes)
    except Exception:  # an error that is the model's own comes again at fixed sizes
        return None
    if not possible_branch(model, calls):
        return program
    # The proof takes every size to be 2 or more, and yet the program lets 1 through.
    points = inputs.points_with_ones(is_complete=False)
    for index in _Check(model, inputs).wrong_at_one(program, program.graph_module, points):
        if 1 in list(inputs.ranges.values())[index]:
            return None
        refuse_size_one(program.graph_module, inputs, index)
    return program


def checked_program(model: torch.nn.Module, inputs: ExampleInputs) -> ExportedProgram:
    check = _Check(model, inputs)
    with observing() as calls:
        samples = [check.export_at(inputs.example)]
    if error := check.model_at(inputs.example).error:
        raise RuntimeError(
            "This model reads its sizes as plain numbers, so export must run it on tensors without "
            f"values to check the program. That run raised {error}"
        )
    limit, branch = BUDGET // check.cost(), possible_branch(model, calls)
    if branch and inputs.count() > max(limit, FEW):
        raise RuntimeError(
            f"{type(model).__name__} must be checked at every size, but the ranges have "
            f"{inputs.count():,} combinations, and only {max(limit, FEW):,} can be tried. "
            f"{branch}. Otherwise narrow the ranges, or leave a size static."
        )
    is_complete = bool(branch) or inputs.count() <= FEW
    points, sampled = (inputs.all_points(), []) if is_complete else inputs.some_points(limit)
    candidates = dict.fromkeys(itertools.islice(inputs.random_points(0), 64))
    usable = (p for p in candidates if p != inputs.example and not check.model_at(p).error)
    samples += map(check.export_at, itertools.islice(usable, 4 + len(inputs.ranges)))

    for corrections in itertools.count():
        fitted = fit(samples, smooth=corrections >= CORRECTIONS)
        tried = itertools.chain(points, check.beside_steps(fitted, sampled))
        wrong = next((point for point in tried if check.difference(fitted, point)), None)
        if wrong is None:
            break
        right, wrong = check.bisect(fitted, wrong)
        is_new = all(sample.point != wrong for sample in samples)
        if not is_new or wrong in check.errors or corrections >= 2 * CORRECTIONS:
            raise RuntimeError(check.explain(fitted, right, wrong))
        samples.append(check.export_at(wrong))

    if failing := sorted(check.errors):
        _warn(
            f"The model fails at some of the declared sizes, and so does the program. At "
            f"{inputs.describe(failing[0])} it raises {check.errors[failing[0]]}"
        )
    # torch lets any program run at size 1, which is outside most ranges. Not if it would be wrong.
    ones = inputs.points_with_ones(is_complete=bool(branch))
    not_one = check.wrong_at_one(fitted.template.program, fitted.module, ones)
    working = [point for point in points if point not in check.errors]
    return dynamic_program(fitted, inputs, not_one, working)


def _warn(message: str) -> None:
    warnings.warn(message, stacklevel=4)  # at the call of export


class _Check:
    """Runs the model, and graphs fitted to it, at any sizes."""

    def __init__(self, model: torch.nn.Module, inputs: ExampleInputs) -> None:
        self.model, self.inputs = model, inputs
        self.recorder = Recorder()
        self.buffers = dict(model.named_buffers(remove_duplicate=False))
        real = dict(model.named_parameters(remove_duplicate=False)) | self.buffers
        self.state = {name: self.recorder.fake_mode.from_tensor(t) for name, t in real.items()}
        self.errors: dict[Point, str] = {}  # what the model raised in comparisons

    def export_at(self, point: Point) -> FixedExport:
        with FakeTensorMode():
            arguments = self.inputs.unflatten(self.inputs.leaves_at(point))
        return FixedExport(point, trace(self.model, arguments))

    def model_at(self, point: Point) -> Recording:
        def run(leaves: list[object]) -> object:
            args, kwargs = self.inputs.unflatten(leaves)
            result = self.model(*args, **kwargs)
            for name in self.buffers:  # a graph repeats an assignment to a buffer as a copy
                if (assigned := self.model.get_buffer(name)) is not self.state[name]:
                    self.state[name].copy_(assigned)
            return result

        # These are the surroundings of an export, and they put back what the model changes.
        with (
            warnings.catch_warnings(action="ignore"),
            as_in_export(),
            reparametrized(self.model, dict(self.state)),
            preserved(self.model) as snapshot,
            left_to_caller(snapshot.all_links),
        ):
            return self._record(run, point)

    def difference(self, fitted: Fit, point: Point) -> tuple[str, str] | None:
        return self.differs(fitted.template.program, fitted.module, point)

    def differs(
        self, program: ExportedProgram, graph: GraphModule, point: Point
    ) -> tuple[str, str] | None:
        """What the model and a graph with the program's inputs do where they part, if they do."""
        self.recorder.forget_layouts()
        expected = self.model_at(point)
        if expected.error:
            self.errors[point] = expected.error
        return expected.difference(self._graph_at(program, graph, point))

    def wrong_at_one(
        self, program: ExportedProgram, graph: GraphModule, points: list[Point]
    ) -> list[int]:
        """The dynamic sizes that must not be 1, for the graph to be right at these points."""
        starts = [sizes[0] for sizes in self.inputs.ranges.values()]
        refused: list[int] = []
        for point in points:
            ones = [index for index, size in enumerate(point) if size == 1]
            if set(ones).isdisjoint(refused) and self.differs(program, graph, point):
                refused.append(max(ones, key=starts.__getitem__))  # one that is out of its range
        return refused

    def beside_steps(self, fitted: Fit, sampled: list[str]) -> Iterator[Point]:
        if sampled and (pieces := steps.stepwise(fitted.module)):
            program = fitted.template.program
            yield from steps.beside_steps(
                lambda point: self._graph_at(program, pieces, point).results, self.inputs, sampled
            )

    def cost(self) -> int:
        """The work of one comparison, halfway through the ranges."""
        middle = tuple(sizes[len(sizes) // 2] for sizes in self.inputs.ranges.values())
        calls = len(self.model_at(self.inputs.example).calls)
        before = _fake_calls()
        self.model_at(middle)
        return 20 + 2 * calls + 4 * (_fake_calls() - before)

    def bisect(self, fitted: Fit, wrong: Point) -> tuple[Point, Point]:
        """Two neighbouring points: the graph is right at the first, and wrong at the second."""
        right = fitted.template.point
        for index, size in enumerate(wrong):
            step = moved(right, index, size)
            if self.difference(fitted, step):
                wrong = step
                break
            right = step
        while abs(wrong[index] - right[index]) > 1:
            middle = moved(right, index, (right[index] + wrong[index]) // 2)
            right, wrong = (right, middle) if self.difference(fitted, middle) else (middle, wrong)
        return right, wrong

    def explain(self, fitted: Fit, right: Point, wrong: Point) -> str:
        difference = self.difference(fitted, wrong)
        assert difference is not None
        model, program = difference
        name, there = type(self.model).__name__, self.inputs.describe(wrong)
        if self.difference(fitted, right):
            return (
                f"{name} does not repeat itself: at {there} it {model}, but when it was exported "
                f"it {program}. It may depend on earlier calls, or on random numbers."
            )
        return (
            f"{name} changes its behaviour at {there}. There it {model}, whereas the program that "
            f"is right at {self.inputs.describe(right)} {program}. Either the code branches or "
            "loops on a size, or it computes this from a size in a way that export cannot infer. "
            "Give the Dim a min and a max on one side of that size, or leave the size static."
        )

    def _graph_at(self, program: ExportedProgram, graph: GraphModule, point: Point) -> Recording:
        return self._record(
            lambda leaves: graph.forward(*flat_inputs(program, self.state, leaves)), point
        )

    def _record(self, run: Callable[[list[object]], object], point: Point) -> Recording:
        with self.recorder.fake_mode:
            leaves = self.inputs.leaves_at(point)
        return self.recorder.record(lambda: run(leaves), self.state | dict(enumerate(leaves)))


def _fake_calls() -> int:
    info = FakeTensorMode.cache_info()
    return info.hits + info.misses + sum(info.bypasses.values())
