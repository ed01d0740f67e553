"""Records the real calls that one process makes. It never makes a call of its own."""

import hashlib
import json
import os
import re
import threading
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from functools import partial
from pathlib import Path

import torch
from torch import Tensor

from ...core.diagnostics import Mismatch
from ...core.native import PACKAGE, native
from ...core.torch_private import untraced
from .. import routing
from ..checks import ArgumentSnapshot, variant
from ..facts import described, named, outcomes_of
from ..project_operators import ProjectOperator, is_composite
from ..signatures import Form, spread
from ..torch_private import added_operators, is_generated, tensors_in
from .calls import SeenCall

_SEARCHES = 8  # of the calls with equal layouts, so many are searched for writes and chance
_CALLS = 5000  # the distinct ones that are recorded of each kernel
_SAMPLES = 2  # the calls of each kernel whose values are kept, for the trials
_SAMPLE_BYTES = 2**26


def start(request: str) -> None:
    """The command may import other packages, and `torchbindgen.load` adds to this one's name."""
    settings = json.loads(request)
    package = settings["package"]
    if package == PACKAGE or re.fullmatch(package.replace(".", "_") + "_[0-9a-f]{12}", PACKAGE):
        routing.watcher = CallLogger(Path(settings["folder"]), settings["sources"])
        native.route_all(True)


def defined_in(sources: Collection[str]) -> list[str]:
    """The operators that files of these names define."""
    return sorted(
        qualname
        for qualname, file in added_operators()
        if Path(file).name in sources and not is_generated(qualname)
    )


def key_of(function: routing.Function) -> str:
    """The name under which the overrides have its facts."""
    operator = function.operator
    return operator.qualname if isinstance(operator, ProjectOperator) else function.name


class CallLogger:
    def __init__(self, folder: Path, sources: Collection[str]) -> None:
        self._folder = folder
        self._lock = threading.Lock()
        self._recorded: dict[str, set[SeenCall]] = {}
        self._searches: Counter[object] = Counter()
        self._sampled: dict[str, set[object]] = {}
        (folder / "imported").touch()
        for qualname in defined_in(sources):
            if not is_composite(qualname):
                operator = routing.project_operator(qualname)
                operator.is_checked = False
                self._note_unseen_code()
                operator.surround(partial(self._watch, qualname, operator.names, operator.form))

    def add(self, functions: Sequence[routing.Function]) -> None:
        """A call that breaks a promise is one to learn from."""
        for function in functions:
            if function.operator:
                function.operator.is_checked = False
            if function.has_unseen_code:
                self._note_unseen_code()

    def _note_unseen_code(self) -> None:
        """Notes that unreadable code ran. Only a repeated call can show whether it is random."""
        (self._folder / "unseen").touch()

    def call(self, function: routing.Function, args: Sequence[object]) -> object:
        signature, operator = function.signature, function.operator
        assert signature
        run = partial(native.call_unrouted, function.native, args)
        try:
            values = signature.to_operator(args)
        except Mismatch:  # C++ says best what is wrong
            return run()
        names = operator.names if isinstance(operator, ProjectOperator) else signature.names
        return self._watch(key_of(function), names, signature.form, run, values)

    def _watch(
        self,
        kernel: str,
        names: tuple[str, ...],
        form: Form,
        run: Callable[[], object],
        values: tuple[object, ...],
    ) -> object:
        arguments, before = dict(zip(names, values, strict=True)), described(values)
        layouts = (kernel, tuple(0.0 if type(each) is float else each for each in before))
        self._searches[layouts] += 1
        is_searched = self._searches[layouts] <= _SEARCHES
        snapshot = ArgumentSnapshot(arguments) if is_searched else None
        chance = _random_states(values) if is_searched else None
        sample = self._save_sample(kernel, values) if is_searched else None
        result = run()
        if sample:  # only now is it known to be a call that works
            sample.replace(self._folder / f"{sample.name.partition('.')[0]}.sample")
        after = described(values)
        resizes = [n for n, old, new in zip(names, before, after, strict=True) if _differ(old, new)]
        call = SeenCall(
            names=names,
            values=before if is_searched else layouts[1],
            outcomes=outcomes_of(spread(result, form), arguments),
            writes=tuple(snapshot.changed()) if snapshot else (),
            resizes=tuple(resizes),
            is_random=is_searched and chance != _random_states(values),
        )
        self._record(kernel, call._replace(values=before), call)
        return result

    def _record(self, kernel: str, call: SeenCall, identity: SeenCall) -> None:
        """Writes the call at once, as a worker may end without running its exit handlers."""
        with self._lock:
            recorded = self._recorded.setdefault(kernel, set())
            if identity in recorded or len(recorded) >= _CALLS:
                return
            recorded.add(identity)
            with (self._folder / f"{os.getpid()}.calls").open("a", encoding="utf-8") as stream:
                stream.write(json.dumps([kernel, call.to_json()]) + "\n")

    def _save_sample(self, kernel: str, values: tuple[object, ...]) -> Path | None:
        kind = tuple(map(variant, described(values)))
        sampled = self._sampled.setdefault(kernel, set())
        tensors = tensors_in(values)
        if kind in sampled or len(sampled) >= _SAMPLES or not all(map(_can_be_saved, tensors)):
            return None
        if any(isinstance(value, torch.Generator) for value in values):
            return None
        sampled.add(kind)
        name = hashlib.sha256(f"{kernel} {len(sampled)}".encode()).hexdigest()[:16]
        path = self._folder / f"{name}.{os.getpid()}.{threading.get_ident()}"
        with untraced():
            torch.save((kernel, _detached(values)), path)
        return path


def _differ(before: object, after: object) -> bool:
    return isinstance(before, tuple) and repr(before) != repr(after)  # a NaN equals nothing


def _can_be_saved(tensor: Tensor) -> bool:
    is_dense = tensor.layout == torch.strided and tensor.numel() > 0
    return is_dense and tensor.untyped_storage().nbytes() <= _SAMPLE_BYTES


def _detached(value: object) -> object:
    """The value without gradients, or opcheck would run a backward pass on numbers of its own."""
    if isinstance(value, Tensor):
        return value.detach().as_subclass(Tensor)
    return type(value)(map(_detached, value)) if isinstance(value, list | tuple) else value


def _random_states(values: tuple[object, ...]) -> list[bytes]:
    generators = [torch.default_generator, *named({"": values}, torch.Generator).values()]
    if torch.cuda.is_initialized():  # type: ignore[no-untyped-call]
        generators += torch.cuda.default_generators
    with untraced():
        return [bytes(generator.get_state().tolist()) for generator in generators]
