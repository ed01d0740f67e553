"""Takes each call that is not plainly eager to the kernel's body, or to its operator."""

from collections.abc import Callable, Mapping, Sequence
from typing import Protocol

from ..core.native import native as primitives
from ..core.overloads import replayable
from . import checks, gradients
from .facts import Facts, StatedFacts
from .helpers import define_helpers
from .operators import OwnOperator, unknown
from .project_operators import ProjectOperator, is_composite
from .signatures import Signature, gathered
from .torch_private import (
    find_operator,
    has_dispatch_mode,
    is_autocast_for,
    is_generated,
    is_tracing,
    is_wrapped,
    lacks_values,
    schema_of,
    tensors_in,
)


class Watcher(Protocol):
    def add(self, functions: Sequence["Function"]) -> None: ...
    def call(self, function: "Function", args: Sequence[object]) -> object: ...


by_native: dict[str, "Function"] = {}
project_operators: dict[str, ProjectOperator] = {}  # by their qualified names
stated_facts: dict[str, StatedFacts] = {}
watcher: Watcher | None = None  # while `learn` runs


class Function:
    """One overload of a function of tensors. The generator's `TensorFunction` explains it."""

    def __init__(
        self,
        *,
        native: Callable[..., object],
        name: str,
        signature: Signature | None = None,
        is_kernel: bool = False,
        symbol: str = "",
        obstacle: str = "",
        calls_kernels: bool = False,
        is_random: bool = False,
        has_state: bool = False,
        has_static_tensors: bool = False,
        has_unseen_code: bool = False,
    ) -> None:
        self.native, self.name, self.signature, self.symbol = native, name, signature, symbol
        self.is_kernel, self.obstacle, self.calls_kernels = is_kernel, obstacle, calls_kernels
        self.is_random, self.has_state = is_random, has_state
        self.has_static_tensors, self.has_unseen_code = has_static_tensors, has_unseen_code
        self.label = name
        self.reads_sizes = False  # as plain numbers; a trace finds that out
        self._operator: OwnOperator | ProjectOperator | None = None

    def define(self, namespace: str) -> None:
        self.label = f"{namespace}.{self.name}"
        if self.is_kernel and self.signature:
            self._operator = self._find_or_define(f"{namespace}::{self.name}", self.signature)
        if self.is_kernel or self.calls_kernels:
            primitives.route(self.native, self.symbol or self.native.__name__, self._route)

    def _find_or_define(self, qualname: str, signature: Signature) -> OwnOperator | ProjectOperator:
        facts = Facts(stated_facts.get(self.name, {}))
        overload = None if is_generated(qualname) else find_operator(qualname)
        if overload is not None:
            takes_the_same = len(schema_of(overload).arguments) == len(signature.parameters)
            if takes_the_same and not is_composite(qualname):
                return project_operator(qualname)
            # A composite one calls this function under every tracer, so it cannot stand for it.
            name, dot, rest = qualname.partition(".")
            return self._find_or_define(f"{name}_kernel{dot}{rest}", signature)
        return OwnOperator(
            qualname,
            self.label,
            signature,
            facts,
            self.run_body,
            is_random=self.is_random if facts.is_random is None else facts.is_random,
            has_state=self.has_state,
            has_static_tensors=self.has_static_tensors,
        )

    @property
    def operator(self) -> OwnOperator | ProjectOperator | None:
        if self._operator and not self._operator.is_available():
            assert self.signature
            self._operator = self._find_or_define(self._operator.qualname, self.signature)
        return self._operator

    def run_body(self, args: Sequence[object]) -> object:
        if watcher and self._operator:
            return watcher.call(self, args)
        return primitives.call_unrouted(self.native, args)

    def call_operator(self, args: Sequence[object]) -> object:
        """Calls the operator, taking and returning what the native function does."""
        operator = self.operator
        assert operator and self.signature
        return gathered(operator.call(self.signature.to_operator(args)), self.signature.form)

    def refusal(self) -> RuntimeError:
        """Why it can be in no graph."""
        if operator := self.operator:
            return unknown(self.label, operator.facts)
        if not self.is_kernel:
            return RuntimeError(
                f"{self.label} cannot be part of a whole graph, as {self.obstacle}. "
                "Compile it without fullgraph=True."
            )
        return RuntimeError(
            f"{self.label} works on tensors' memory, which a tracer cannot follow, and it has no "
            f"operator, as {self.obstacle}. Once it has one, {checks.LEARN} can describe it."
        )

    def _route(self, from_cpp: bool, *args: object) -> object:
        args, _ = replayable(args, {})
        tensors = tensors_in(args)
        is_traced = is_tracing() or any(map(lacks_values, tensors))
        if not self.is_kernel:
            result = self.run_body(args)
            is_seen = is_traced or any(map(is_wrapped, tensors))  # the operators then see to it
            return result if is_seen else gradients.guarded(result, args, self.label)
        operator = self.operator
        if is_traced:
            if not (operator and operator.is_known):
                raise self.refusal()
            return self.call_operator(args)
        if operator and self._needs(operator, args):
            with checks.eagerly():
                return self.call_operator(args)
        result = self.run_body(args)
        # C++ gets what it would without the bindings.
        return result if from_cpp else gradients.guarded(result, args, self.label)

    def _needs(self, operator: OwnOperator | ProjectOperator, args: Sequence[object]) -> bool:
        """Whether an eager call must go through the operator. Its body keeps ATen's gradients."""
        if isinstance(operator, ProjectOperator) and operator.is_running:
            return False
        if any(map(is_wrapped, tensors_in(args))) or is_autocast_for(operator.qualname):
            return True
        if gradients.needs_gradient(args):
            return operator.has_backward
        return has_dispatch_mode() and operator.is_known and not operator.facts.may_share_memory


def project_operator(qualname: str) -> ProjectOperator:
    if qualname not in project_operators:
        facts = Facts(stated_facts.get(qualname, {}))
        project_operators[qualname] = ProjectOperator(qualname, facts)
    return project_operators[qualname]


def register(package: str, functions: Sequence[Function], facts: Mapping[str, StatedFacts]) -> None:
    stated_facts.update(facts)
    define_helpers()
    namespace = package.replace(".", "_")
    for function in functions:
        by_native[function.native.__name__] = function
        function.define(namespace)
    for name in facts:
        if "::" in name and find_operator(name) is not None and not is_generated(name):
            project_operator(name)
    if watcher:
        watcher.add(functions)
