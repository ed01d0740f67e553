"""The operator that the package defines for a kernel."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor

from ..core.native import PACKAGE
from ..core.torch_private import pytree
from . import batching, checks, gradients
from .facts import NUMBER_DTYPES, Facts, Unexplained, evaluate
from .helpers import lasting_library
from .signatures import Signature, form_of, gathered, spread
from .torch_private import Definition, is_generated, keep_dispatcher_entry, sign_graph, tensors_in


def unknown(label: str, facts: Facts, reason: str = "") -> RuntimeError:
    """The error for a kernel with unknown results that meets a tracer, or valueless tensors."""
    if facts.refusal:
        return RuntimeError(
            f"{label} cannot be compiled, exported or traced, as {facts.refusal} "
            f"({checks.LEARN} found that)."
        )
    reason = reason or "nothing says what it returns and writes"
    return RuntimeError(
        f"{label} works on tensors' memory, which a tracer cannot follow, and {reason}. "
        f"Run {checks.LEARN} with a command that calls it."
    )


def promise(
    label: str,
    facts: Facts,
    arguments: dict[str, object],
    types: Sequence[str],
    boxes: bool = False,
) -> list[object]:
    if facts.refusal or not (facts.cases or (facts.is_stated and not types)):
        raise unknown(label, facts)
    try:
        return facts.promise(arguments, types, boxes) if facts.cases else []
    except Unexplained as error:
        raise unknown(label, facts, str(error)) from None


class OwnOperator:
    """Its results never share memory with its arguments, as compilers ask of custom operators.

    Where the function returns an argument, the operator returns a copy, and `call` puts the
    argument back in its place. One that writes may return nothing but tensors, so a list is spread
    out, and a number is boxed in a tensor.
    """

    def __init__(
        self,
        qualname: str,
        label: str,
        signature: Signature,
        facts: Facts,
        body: Callable[[Sequence[object]], object],
        *,
        is_random: bool,
        has_state: bool,
        has_static_tensors: bool,
    ) -> None:
        self.label, self.facts, self._signature, self._body = label, facts, signature, body
        self._is_random, self._has_static_tensors = is_random, has_static_tensors
        self._is_unique = is_random or has_state  # no call can stand in for another
        self._returns = self._plan_returns()
        self._form = form_of(self._returns)
        self._boxes = bool(facts.writes) and any(each != "Tensor" for each in signature.returns)
        self._returns_input = any(result.input for result in facts.all_results)
        self._arity = len(signature.parameters)
        self._written = [signature.names.index(name) for name in facts.writes]
        flags = [parameter.name for parameter in signature.parameters if parameter.enum]
        floats = [p.name for p in signature.parameters if p.type.startswith(("float", "Scalar"))]
        self._checker = checks.Checker(label, signature.names, facts, floats, flags)
        self.is_checked = True
        self._learned_fake = self._checked_fake = self._promise
        self._no_backward = partial(gradients.raising_backward, label)
        self._define(qualname)
        self._definition.set_defaults(
            self._learned_fake, self._no_backward, gradients.remember_layouts
        )
        self._definition.register_vmap(self._one_by_one)

    def _plan_returns(self) -> tuple[str, ...]:
        signature, facts = self._signature, self.facts
        if signature.form != "list":
            return tuple("Tensor" if facts.writes else each for each in signature.returns)
        counts = {len(results) for _, results in facts.cases}
        if facts.writes and len(counts) == 1:
            return ("Tensor",) * counts.pop()
        if facts.writes:
            facts.refusal = "it writes to an argument, and returns lists of several lengths"
        has_gaps = any(result.kind == "none" for result in facts.all_results)
        return ("Tensor?[]" if has_gaps else "Tensor[]",)

    def _define(self, qualname: str) -> None:
        tags = [torch.Tag.pt2_compliant_tag, torch.Tag.needs_exact_strides]
        if self._is_random:
            tags.append(torch.Tag.nondeterministic_seeded)
        schema = self._signature.schema(self.facts.writes, self._returns)
        self.qualname, self._definition = qualname, Definition(qualname, schema, self._run, tags)
        self.overload = self._definition.overload
        keep_dispatcher_entry(lasting_library(qualname), qualname)
        # A kernel that neither returns nor writes is called for some other effect.
        if not self.facts.writes and (self._is_unique or not self._returns):
            self._definition.keep_in_order()

    def is_available(self) -> bool:
        """False once the project has defined an operator of its own under this name."""
        if self._definition.is_current:
            return True
        if not is_generated(self.qualname):
            return False
        # A later version of the package has taken the name, and this one's code must still run.
        earlier = self._definition
        self._define(f"{PACKAGE.replace('.', '_')}_earlier::{self.qualname.partition('::')[2]}")
        self._definition.inherit(earlier)
        return True

    @property
    def has_own_fake(self) -> bool:
        return self._definition.fake is not self._learned_fake

    @property
    def is_known(self) -> bool:
        facts = self.facts
        is_complete = bool(facts.cases) or (facts.is_stated and not self._returns)
        return self.has_own_fake or (is_complete and not facts.refusal)

    @property
    def has_backward(self) -> bool:
        return self._definition.backward is not self._no_backward

    def call(self, args: tuple[object, ...]) -> Sequence[object]:
        """The function's results, one by one."""
        if self.facts.may_share_memory and not (self.facts.may_copy or checks.thread.is_eager):
            raise RuntimeError(
                f"{self.label} may return an argument's memory, where a graph would get a copy. "
                "If nothing writes to either afterwards, add `may_copy: true` to its facts."
            )
        if self._is_unique and not checks.thread.is_eager:
            # Equal calls that write would be merged, were their arguments equal too.
            for tensor in tensors_in([args[position] for position in self._written]):
                tensor.copy_(torch.ops.torchbindgen.distinct(tensor))
        sign_graph(self.facts.text)
        results = list(spread(self.overload(*args), self._form))
        if self._boxes:
            pairs = zip(results, self._signature.returns, strict=True)
            results = [each if kind == "Tensor" else each.item() for each, kind in pairs]
        if self._returns_input and self.is_checked and not self.has_backward:
            arguments = dict(zip(self._signature.names, args, strict=True))
            for position, result in enumerate(self.facts.results_for(arguments)):
                if result.input:
                    results[position] = evaluate(result.input, arguments)
        return results

    def _run(self, *args: object) -> object:
        """The operator's kernel for real tensors."""
        if len(args) < self._arity:
            args = self._signature.filled(args)
        # `call` relies on a promise to return an argument, in an eager call too.
        if not self.is_checked or (checks.thread.is_eager and not self._returns_input):
            results: Sequence[Any] = self._results(args)
            copied = checks.borrowed(results, args)
            results = [each.clone() if n in copied else each for n, each in enumerate(results)]
        else:
            if self._definition.fake is not self._checked_fake:
                self._checked_fake = self._definition.fake
                self._checker.use_fake(self._own_fake)
            results = self._checker.call(self._results, args)
        if self._has_static_tensors:  # a compiled program may reuse the memory of a result
            results = pytree.tree_map_only(Tensor, torch.clone, list(results))
        if self._boxes:
            results = self._boxed(results)
        return results[0] if self._form == "single" else gathered(results, self._form)

    def _results(self, args: tuple[object, ...]) -> tuple[object, ...]:
        signature = self._signature
        result = self._body(signature.to_native(args) if signature.is_adapted else args)
        return (result,) if signature.form == "single" else spread(result, signature.form)

    def _boxed(self, results: Sequence[Any]) -> list[object]:
        return [
            each if kind == "Tensor" else torch.scalar_tensor(each, dtype=NUMBER_DTYPES[kind])
            for each, kind in zip(results, self._signature.returns, strict=True)
        ]

    def _promise(self, *args: object) -> object:
        signature = self._signature
        arguments = dict(zip(signature.names, signature.filled(args), strict=True))
        types = ("Tensor[]",) if signature.form == "list" else signature.returns
        results = promise(self.label, self.facts, arguments, types, self._boxes)
        given = tensors_in(args)
        results = [
            torch.empty_like(each)
            if isinstance(each, Tensor) and any(each is tensor for tensor in given)
            else each
            for each in results
        ]
        return gathered(results, self._form)

    def _own_fake(self, *args: object) -> Sequence[object]:
        results = spread(self.overload(*args), self._form)
        if self._boxes:
            pairs = zip(results, self._signature.returns, strict=True)
            return [each if kind == "Tensor" else 0 for each, kind in pairs]
        return results

    def _one_by_one(
        self, info: batching.Batch, axes: Sequence[object], *args: object
    ) -> tuple[object, object]:
        if self._is_random and info.randomness != "different":
            raise RuntimeError(f"{self.label} is random, so vmap needs randomness='different'")
        for position in self._written:
            is_given = tensors_in(args[position : position + 1])
            if is_given and None in pytree.tree_leaves([axes[position]]):
                name = self._signature.names[position]
                raise RuntimeError(f"{self.label} writes to {name}, which vmap must batch too")
        return batching.one_by_one(self.overload, self.label, info.batch_size, axes, args)
