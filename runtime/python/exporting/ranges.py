"""The dynamic sizes that the user declared, and inputs at any of those sizes."""

import itertools
import math
import random
from collections.abc import Iterator, Sequence
from typing import Any, TypeVar

import torch
from torch import Tensor
from torch.export import Dim, ShapesCollection

from ..core.torch_private import map_dynamic_shapes, pytree

Point = tuple[int, ...]  # a value for each dynamic size, in the order of `ExampleInputs.ranges`
ArgsAndKwargs = tuple[tuple[object, ...], dict[str, object]]
_Size = TypeVar("_Size", bound=int | torch.SymInt)


class ExampleInputs:
    """A model's example inputs, and the ranges over which their sizes vary."""

    def __init__(
        self,
        model: torch.nn.Module,
        args: tuple[object, ...],
        kwargs: dict[str, object],
        declared: object,
    ) -> None:
        if not isinstance(args, tuple):
            raise TypeError(f"args must be a tuple of example inputs, not {type(args).__name__}")
        if isinstance(declared, ShapesCollection):
            declared = declared.dynamic_shapes(model, args, kwargs)  # type: ignore[no-untyped-call]
        leaves, self._structure = pytree.tree_flatten((args, kwargs))
        self.leaves = _distinct(leaves)
        self.given: ArgsAndKwargs = pytree.tree_unflatten(self.leaves, self._structure)
        self.ranges: dict[str, range] = {}
        self.dims: dict[int, dict[int, Dim]] = {}  # by the id of the tensor, then by axis
        self._example: dict[str, int] = {}
        self.dynamic_shapes = self._read(model, declared) if declared else None

    @property
    def example(self) -> Point:
        return tuple(self._example[name] for name in self.ranges)

    def describe(self, point: Point) -> str:
        return ", ".join(f"{name}={size}" for name, size in zip(self.ranges, point, strict=True))

    def leaves_at(self, point: Sequence[int | torch.SymInt]) -> list[object]:
        """The flattened inputs, with empty tensors. Call it under a `FakeTensorMode`."""
        sizes = dict(zip(self.ranges, point, strict=True))

        def resized(tensor: Tensor) -> Tensor:
            shape: list[int | torch.SymInt] = list(tensor.shape)
            for axis, dim in self.dims.get(id(tensor), {}).items():
                shape[axis] = _derive(dim, sizes[_root(dim).__name__])
            strides: list[int | torch.SymInt] = [1] * len(shape)
            step: int | torch.SymInt = 1
            for axis in reversed(_dim_order(tensor)):
                strides[axis], step = step, step * shape[axis]
            return torch.empty_strided(shape, strides, dtype=tensor.dtype, device=tensor.device)

        return [resized(leaf) if isinstance(leaf, Tensor) else leaf for leaf in self.leaves]

    def unflatten(self, leaves: list[object]) -> ArgsAndKwargs:
        return pytree.tree_unflatten(leaves, self._structure)  # type: ignore[no-any-return]

    def random_points(self, seed: int) -> Iterator[Point]:
        generator = random.Random(seed)
        while True:
            yield tuple(generator.choice(sizes) for sizes in self.ranges.values())

    def place_of(self, name: str, size: int) -> tuple[int, int, int]:
        """A leaf and an axis that follow a dynamic size, and that axis's length at this size."""
        return next(
            (position, axis % leaf.dim(), _derive(dim, size))
            for position, leaf in enumerate(self.leaves)
            if isinstance(leaf, Tensor)
            for axis, dim in self.dims.get(id(leaf), {}).items()
            if _root(dim).__name__ == name
        )

    def count(self) -> int:
        return math.prod(map(len, self.ranges.values()))

    def all_points(self) -> list[Point]:
        """Every combination of sizes, starting with the likeliest to show a wrong guess."""
        every = itertools.product(*self.ranges.values())
        return list(dict.fromkeys([*self._scattered_points(), *every]))

    def points_with_ones(self, is_complete: bool) -> list[Point]:
        """The points at which some size is 1, starting with those that have the fewest ones.

        torch lets 1 through where a range starts at 2.
        """
        choices = []
        for sizes, example in zip(self.ranges.values(), self.example, strict=True):
            usual = sizes if is_complete else (example, sizes[-1])
            choices.append(sorted({1, *usual} if sizes[0] <= 2 else {*usual}))
        points = (point for point in itertools.product(*choices) if 1 in point)
        return sorted(points, key=lambda point: point.count(1))

    def _scattered_points(self) -> list[Point]:
        corners = itertools.product(*((r[0], r[-1]) for r in self.ranges.values()))
        random_ones = itertools.islice(self.random_points(1), 64)
        return [self.example, *random_ones, *itertools.islice(corners, 64)]

    def some_points(self, limit: int) -> tuple[list[Point], list[str]]:
        """About `limit` points, and the dynamic sizes of which they do not have every value."""
        ranges, points = list(self.ranges.values()), self._scattered_points()
        for size in _spread(range(max(r[0] for r in ranges), min(r[-1] for r in ranges) + 1), 4):
            points.append((size,) * len(ranges))  # code often treats equal sizes apart
        sampled = []
        by_length = sorted(enumerate(self.ranges.items()), key=lambda item: len(item[1][1]))
        for done, (index, (name, sizes)) in enumerate(by_length):
            share = limit // (len(ranges) - done)
            chosen: Sequence[int] = sizes
            if len(sizes) > share:
                sampled.append(name)
                chosen = _likely_thresholds(sizes, min(share, 256))
            limit -= len(chosen)
            points += [moved(self.example, index, size) for size in chosen]
        return list(dict.fromkeys(points)), sampled

    def _read(self, model: torch.nn.Module, declared: object) -> Any:
        """Notes every `Dim`, and returns the declaration with a name for each."""

        def read_input(path: pytree.KeyPath, value: object, shape: Any) -> dict[int, object] | None:
            where = f"inputs{pytree.keystr(path)}"
            if shape is None:
                return None
            if not isinstance(value, Tensor):
                raise ValueError(f"{where} is not a tensor, and only tensors can be dynamic")
            axes = shape.items() if isinstance(shape, dict) else enumerate(shape)
            return {axis: self._read_axis(where, value, axis, dim) for axis, dim in axes}

        return map_dynamic_shapes(read_input, model, self.given, declared)

    def _read_axis(self, where: str, tensor: Tensor, axis: int, dim: Any) -> object:
        if dim is None or isinstance(dim, int) or dim == Dim.STATIC:
            return dim
        if not isinstance(dim, Dim):  # Dim.AUTO or Dim.DYNAMIC
            dim = Dim(f"size{len(self.ranges)}", min=dim.min, max=dim.max)
        root, size = _root(dim), tensor.shape[axis]
        name, where = root.__name__, f"dimension {axis} of {where}"
        if not isinstance(root.max, int):
            raise ValueError(
                f"{where} is dynamic but has no max. The program is checked at the sizes up to "
                f"it, so give the largest that you need, as in Dim({name!r}, max=1024)."
            )
        sizes = range(root.min or min(2, root.max - 1), root.max + 1)
        if self.ranges.setdefault(name, sizes) != sizes:
            raise ValueError(f"two Dims are named {name!r}, and their ranges differ")
        offset = _derive(dim, 0)
        value, remainder = divmod(size - offset, _derive(dim, 1) - offset)
        if remainder or not max(root.min, 1) <= value <= root.max:
            raise ValueError(
                f"{where} is {size}, which is not {dim.__name__} for any {name} from {sizes[0]} "
                f"to {sizes[-1]}"
            )
        # An example may have a batch of one, but code that runs at that size is no guide.
        if self._example.setdefault(name, max(value, 2)) != max(value, 2):
            raise ValueError(
                f"{where} makes {name} {value}, but another input makes it {self._example[name]}"
            )
        self.dims.setdefault(id(tensor), {})[axis] = dim
        return dim


def moved(point: Point, index: int, size: int) -> Point:
    return (*point[:index], size, *point[index + 1 :])


def _root(dim: Dim) -> Dim:
    return getattr(dim, "root", dim)


def _derive(dim: Any, root_size: _Size) -> _Size:
    return dim.fn(root_size) if hasattr(dim, "root") else root_size


def _dim_order(tensor: Tensor) -> list[int]:
    """The axes from outermost to innermost in memory."""
    axes = list(range(tensor.dim()))
    if tensor.is_contiguous() or 0 in tensor.stride():
        return axes
    return sorted(axes, key=lambda axis: -tensor.stride()[axis])


def _distinct(leaves: list[object]) -> list[object]:
    """Given one tensor twice, torch.export makes a program that ignores one of the inputs."""
    seen: set[int] = set()
    result = []
    for leaf in leaves:
        result.append(leaf.detach() if isinstance(leaf, Tensor) and id(leaf) in seen else leaf)
        seen.add(id(leaf))
    return result


def _spread(sizes: range, count: int) -> range:
    return sizes[:: max(1, len(sizes) // max(1, count))]


def _likely_thresholds(sizes: range, count: int) -> list[int]:
    """The small sizes, the round ones with their neighbours, and an even spread of the rest."""
    powers = range(sizes[-1].bit_length())
    round_sizes = [k * base**n for base, k in ((2, 1), (2, 3), (10, 1), (10, 5)) for n in powers]
    near = [size + step for size in round_sizes for step in (-1, 0, 1) if size + step in sizes]
    return [*sizes[: count // 2], *near, *_spread(sizes, count // 2)]
