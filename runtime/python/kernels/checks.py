"""Compares what a kernel does with what its fake promised, on which a compiled program relies."""

import re
import threading
from collections.abc import Callable, Collection, Hashable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor

from ..core.torch_private import FakeTensorMode, pytree, untraced
from .facts import Arguments, Facts, Layout, Outcome, described, named, outcomes_of
from .torch_private import any_result_aliases, shares_memory, version

LEARN = "`regenerate-bindings learn -- COMMAND`"
_REMEMBERED = 4096  # the calls that need no second look
_Copies = dict[int, torch.memory_format]  # the results to copy, by their positions
_Run = Callable[[tuple[object, ...]], tuple[object, ...]]  # from arguments to results
_Fake = Callable[..., Sequence[object]]


class _EagerFlag(threading.local):
    is_eager = False


thread = _EagerFlag()


@contextmanager
def eagerly() -> Iterator[None]:
    """Turns the checks off for an eager call of an operator, to which nothing was promised."""
    earlier, thread.is_eager = thread.is_eager, True
    try:
        yield
    finally:
        thread.is_eager = earlier


class ArgumentSnapshot:
    """Tells which of its arguments a call has changed."""

    def __init__(self, arguments: Arguments, allowed: Collection[str] = ()) -> None:
        written = named({name: arguments[name] for name in allowed}, Tensor).values()
        with untraced():
            self._before = [
                (name.partition("[")[0], tensor, version(tensor), _bytes(tensor).clone())
                for name, tensor in named(arguments, Tensor).items()
                if tensor.layout == torch.strided
                and not any(shares_memory(tensor, other) for other in written)
            ]

    def changed(self) -> list[str]:
        with untraced():
            names = [
                name
                for name, tensor, count, contents in self._before
                if version(tensor) != count or not torch.equal(_bytes(tensor), contents)
            ]
        return list(dict.fromkeys(names))

    def equals(self, other: "ArgumentSnapshot") -> bool:
        ours, theirs = ([entry[-1] for entry in each._before] for each in (self, other))
        return len(ours) == len(theirs) and all(map(torch.equal, ours, theirs))


def _bytes(tensor: Tensor) -> Tensor:
    """The tensor's raw bytes, which compare equal even where it holds NaN."""
    plain = tensor.int_repr() if tensor.is_quantized else tensor.detach()
    flat = plain.resolve_conj().resolve_neg().contiguous()
    return flat.as_strided([flat.numel()], [1]).view(torch.uint8)


def variant(value: object) -> Hashable:
    """What of an argument most often decides which code runs. Its tensors are `Layout`s."""
    if isinstance(value, Layout):
        return value.device, value.dtype, value.dim()
    if isinstance(value, tuple):
        return frozenset(map(variant, value))
    return None if type(value) in (int, float, complex, torch.Generator) else (value,)


class Checker:
    """Checks the calls of one operator. One with the layouts of an earlier one costs a look-up."""

    def __init__(
        self,
        label: str,
        names: Sequence[str],
        facts: Facts,
        floats: Collection[str],
        flags: Collection[str] = (),
    ) -> None:
        self._label, self._names, self._facts, self._flags = label, names, facts, flags
        self._written = [names.index(name) for name in facts.writes]
        self._variants: set[Hashable] = set()
        # By the arguments' layouts, and then by the results'.
        self._verdicts: dict[Hashable, dict[Hashable, _Copies]] = {}
        self._fake: _Fake | None = None
        # A float such as a learning rate differs in every call, and rarely decides a size.
        self._uses_floats = any(re.search(rf"\b{name}\b", facts.text) for name in floats)

    def use_fake(self, fake: _Fake) -> None:
        """Checks calls against the project's own fake kernel, in place of the facts."""
        self._fake, self._uses_floats = fake, True
        self._verdicts.clear()

    def call(self, run: _Run, args: tuple[object, ...]) -> Sequence[object]:
        """Gives the results of `run(args)`, in the form that was promised."""
        given = _layouts(args, self._uses_floats)
        verdicts = self._verdicts.get(given)
        if verdicts is None:
            results = self._call_watching_writes(run, args)
            if len(self._verdicts) >= _REMEMBERED:
                self._verdicts.clear()
            verdicts = self._verdicts[given] = {}
        else:
            results = run(args)
        for position in self._written:
            if _layouts(args[position : position + 1], False)[0] != given[position]:
                raise self._mismatch(f"it changed the sizes or strides of {self._names[position]}")
        key = _layouts(results, False)
        if any_result_aliases(args, {}, results):
            key += (_aliases(results, args),)
        to_copy = verdicts.get(key)
        if to_copy is None:
            if len(verdicts) >= _REMEMBERED:
                verdicts.clear()
            to_copy = verdicts[key] = self._to_copy(args, results)
        return _copied(results, to_copy) if to_copy else results

    def _call_watching_writes(self, run: _Run, args: tuple[object, ...]) -> tuple[object, ...]:
        arguments = dict(zip(self._names, args, strict=True))
        key = (*map(variant, described(args)), *(arguments[name] for name in self._flags))
        is_capturing = torch.cuda.is_initialized() and torch.cuda.is_current_stream_capturing()  # type: ignore[no-untyped-call]
        if key in self._variants or is_capturing:
            return run(args)
        snapshot = ArgumentSnapshot(arguments, self._facts.writes)
        results = run(args)
        if changed := snapshot.changed():
            raise self._mismatch(f"it wrote to {' and '.join(changed)}")
        self._variants.add(key)
        return results

    def _to_copy(self, args: tuple[object, ...], results: tuple[object, ...]) -> _Copies:
        """An operator's results must have memory of their own, and strides that are known."""
        arguments = dict(zip(self._names, args, strict=True))
        outcomes = outcomes_of(results, arguments)
        layouts = {name: described(value) for name, value in arguments.items()}
        contradiction = None
        if self._fake:
            contradiction = _against_fake(self._fake, args, outcomes)
        elif self._facts.cases:
            contradiction = self._facts.contradiction(layouts, outcomes)
        if contradiction:
            raise self._mismatch(contradiction)
        to_copy = dict.fromkeys(borrowed(results, args), torch.preserve_format)
        if self._facts.cases and not self._fake:
            for position, result in enumerate(self._facts.results_for(layouts)):
                if result.strides == "any":
                    to_copy[position] = torch.contiguous_format
        return to_copy

    def _mismatch(self, what: str) -> RuntimeError:
        remedy = f"Run {LEARN} with a command that makes this call."
        if self._fake and what.startswith(("its result", "it gave")):
            remedy = f"Correct its `register_fake`, or remove that and run {LEARN}."
        return RuntimeError(f"{self._label} broke what its fake promised: {what}. {remedy}")


def _copied(results: Sequence[Any], copies: _Copies) -> list[object]:
    return [
        result.clone(memory_format=copies[position]) if position in copies else result
        for position, result in enumerate(results)
    ]


def borrowed(results: Sequence[object], args: Sequence[object]) -> list[int]:
    """The positions of the results that share memory with an argument or an earlier result."""
    return [
        position
        for position, result in enumerate(results)
        if isinstance(result, Tensor)
        and any_result_aliases((*args, *results[:position]), {}, (result,))
    ]


def _aliases(results: tuple[object, ...], args: tuple[object, ...]) -> tuple[object, ...]:
    same = [result is value for result in results for value in args]
    return (*borrowed(results, args), *same)


def _layouts(values: Sequence[Any], with_floats: bool) -> tuple[object, ...]:
    """The values with `Layout`s for their tensors. It is a quicker `described`."""
    found: list[object] = []
    for value in values:
        kind = type(value)
        if kind is float:
            found.append(value if with_floats else 0.0)
        elif kind is int:
            found.append(value)
        elif kind is Tensor or isinstance(value, Tensor):
            try:
                found.append(
                    (value.shape, value.stride(), value.dtype, value.is_cpu or value.device)
                )
            except RuntimeError:  # a sparse one has no strides
                found.append(Layout.of(value))
        else:
            found.append(_layouts(value, with_floats) if kind is list else value)
    return tuple(found)


def _against_fake(fake: _Fake, args: tuple[object, ...], outcomes: Sequence[Outcome]) -> str | None:
    from torch.fx.experimental.symbolic_shapes import ShapeEnv

    with untraced(), torch.no_grad():
        mode = FakeTensorMode(shape_env=ShapeEnv(), static_shapes=True)
        fakes = pytree.tree_map_only(Tensor, lambda t: mode.from_tensor(t.detach()), args)
        with mode:
            promised = fake(*fakes)
    if len(promised) != len(outcomes):
        return f"it gave {len(outcomes)} results, not the {len(promised)} expected"
    for expected, (layout, *_) in zip(promised, outcomes, strict=True):
        if not isinstance(expected, Tensor) or not isinstance(layout, Layout):
            if isinstance(expected, Tensor) or isinstance(layout, Layout):
                return f"its result is {layout}, not the {expected} expected"
            continue
        if expected.dim() != layout.dim() or not all(map(_fits, expected.shape, layout.shape)):
            return f"its result has the sizes {list(layout.shape)}, not {list(expected.shape)}"
        if (expected.dtype, expected.device) != (layout.dtype, layout.device):
            return f"its result is {layout.dtype} on {layout.device}, not as in {expected}"
        axes = [axis for axis in range(len(layout.strides)) if layout.shape[axis] > 1]
        if layout.numel() and not all(_fits(expected.stride(a), layout.strides[a]) for a in axes):
            return f"its result has the strides {layout.strides}, not {expected.stride()}"
    return None


def _fits(promised: int | torch.SymInt, actual: int) -> bool:
    return isinstance(promised, torch.SymInt) or promised == actual
