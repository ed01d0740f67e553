"""An operator that the project defines itself, as with TORCH_LIBRARY. It may only lack a fake."""

import threading
from collections.abc import Callable, Sequence

import torch

from . import checks
from .facts import Facts
from .helpers import lasting_library
from .operators import promise, unknown
from .signatures import form_of, gathered, spread
from .torch_private import (
    add_fake,
    below_autograd,
    defined_operator,
    fake_of,
    has_kernel,
    schema_of,
    surround_backends,
)

Around = Callable[[Callable[[], object], tuple[object, ...]], object]


def is_composite(qualname: str) -> bool:
    """Whether tracers go into it, as they do after `m.def("name", function)`."""
    return has_kernel(qualname, "CompositeImplicitAutograd")


class _CallDepth(threading.local):
    depth = 0  # of the calls of one operator that came by way of its function


class ProjectOperator:
    def __init__(self, qualname: str, facts: Facts) -> None:
        self.qualname, self.label, self.facts = qualname, qualname.replace("::", "."), facts
        self.overload = defined_operator(qualname)
        schema = schema_of(self.overload)
        self._parameters = schema.arguments
        self.names = tuple(each.name for each in schema.arguments)
        self._returns = [_spelled(each) for each in schema.returns]
        self.form = form_of(self._returns)
        self.is_checked = True
        self._thread = _CallDepth()
        self._checker: checks.Checker | None = None
        declared = [p.name for p in schema.arguments if p.alias_info and p.alias_info.is_write]
        if undeclared := [name for name in facts.writes if name not in declared]:
            facts.refusal = f"it writes to {undeclared[0]}, which its schema must mark with (a!)"
        facts.writes = tuple(declared)
        self._returns_aliases = any(each.alias_info for each in schema.returns)
        self._learned_fake = self._promise
        has_fake = fake_of(qualname) or has_kernel(qualname, "Meta") or is_composite(qualname)
        if not has_fake:
            add_fake(lasting_library(qualname), qualname, self._learned_fake)

    def is_available(self) -> bool:
        return True

    @property
    def has_own_fake(self) -> bool:
        return fake_of(self.qualname) is not self._learned_fake

    @property
    def is_known(self) -> bool:
        return self.has_own_fake or (self.facts.is_stated and not self.facts.refusal)

    @property
    def has_backward(self) -> bool:
        keys = ("Autograd", "AutogradCPU", "AutogradCUDA")
        return any(has_kernel(self.qualname, key) for key in keys)

    @property
    def is_running(self) -> bool:
        """Whether its function, when called now, is called as one of the operator's kernels."""
        return self._thread.depth > 0

    def call(self, args: tuple[object, ...]) -> Sequence[object]:
        """Its autograd kernel may call the function, which comes here again, to go on below."""
        depth = self._thread.depth
        if depth > 1:
            raise unknown(self.label, self.facts, "it serves as its own operator's fake")
        pairs = list(zip(self._parameters, args, strict=True))
        positional = [value for parameter, value in pairs if not parameter.kwarg_only]
        keywords = {parameter.name: value for parameter, value in pairs if parameter.kwarg_only}
        self._thread.depth += 1
        try:
            if not depth:
                return spread(self.overload(*positional, **keywords), self.form)
            with below_autograd():
                return spread(self.overload(*positional, **keywords), self.form)
        finally:
            self._thread.depth = depth

    def surround(self, around: Around) -> None:
        """Makes each call on real tensors `around(run, args)`, with all arguments in order."""
        surround_backends(
            lasting_library(self.qualname),
            self.qualname,
            lambda run, args, kwargs: around(run, self._filled(args, kwargs)),
        )

    def _filled(self, args: tuple[object, ...], kwargs: dict[str, object]) -> tuple[object, ...]:
        rest = self._parameters[len(args) :]
        return (*args, *(kwargs.get(each.name, each.default_value) for each in rest))

    def _promise(self, *args: object, **kwargs: object) -> object:
        arguments = dict(zip(self.names, self._filled(args, kwargs), strict=True))
        results = promise(self.label, self.facts, arguments, self._returns)
        if self._checker is None:  # until something relies on a promise, its calls stay in C++
            floats = [name for name, value in arguments.items() if isinstance(value, float)]
            self._checker = checks.Checker(self.label, self.names, self.facts, floats)
            self.surround(self._checked)
        if not self._returns_aliases:
            copied = checks.borrowed(results, args)
            results = [
                torch.empty_like(r) if isinstance(r, torch.Tensor) and n in copied else r
                for n, r in enumerate(results)
            ]
        return gathered(results, self.form)

    def _checked(self, run: Callable[[], object], args: tuple[object, ...]) -> object:
        if checks.thread.is_eager or not self.is_checked or self.has_own_fake:
            return run()
        assert self._checker
        raw: list[object] = []

        def results(_: object) -> tuple[object, ...]:
            raw.append(run())
            return spread(raw[0], self.form)

        checked = self._checker.call(results, args)
        return raw[0] if self._returns_aliases else gathered(checked, self.form)


def _spelled(result: torch.Argument) -> str:
    return "Tensor[]" if result.type.kind() == "ListType" else str(result.type)
