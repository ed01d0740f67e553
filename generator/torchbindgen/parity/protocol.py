"""What is done to each side of a pair. `snippets` prints the same steps as a program."""

from dataclasses import dataclass
from typing import Any, TypeAlias

import torch
from torch import Tensor
from torch.nn import Module

from torchbindgen.parity.case_files import Aspect, Case
from torchbindgen.parity.measures import leaves, random_projections
from torchbindgen.parity.values import compute

# Whether a module trains in each of its calls. A function is called once.
TRAINING = (True, True, False)
NOISE = 0.1  # added to the weights, as ones and zeros would hide a weight that is not used

Key: TypeAlias = int | str  # an argument's position or keyword
Observation: TypeAlias = dict[Aspect, dict[str, Any]]


@dataclass(frozen=True)
class Side:
    """The class or function of one language, and what its constructor or call takes."""

    subject: Any
    nn: Any
    args: dict[str, Any]

    @property
    def is_module(self) -> bool:
        return isinstance(self.subject, type)

    def construct(self, seed: int = 0) -> Module:
        set_seed(seed)
        module: Module = self.subject(**compute(self.args, self.nn))
        return module

    def arguments(self, case: Case) -> dict[Key, Any]:
        keywords = case.keywords if self.is_module else self.args | case.keywords
        return dict([*enumerate(case.inputs), *keywords.items()])


def set_seed(seed: int) -> None:
    """`torch.manual_seed` for the CPU alone, which is a hundred times as fast."""
    torch.default_generator.manual_seed(seed)


def shake(module: Module) -> None:
    set_seed(0)
    for parameter in module.parameters():
        parameter.data.add_(NOISE * torch.randn(parameter.shape))


def trackable(arguments: dict[Key, Any]) -> list[tuple[Key, ...]]:
    """Choices of arguments to take gradients for, largest first: torch refuses some of them."""
    floats = tuple(
        key
        for key, value in compute(arguments).items()
        if isinstance(value, Tensor) and value.is_floating_point() and value.grad is None
    )
    positional = tuple(key for key in floats if isinstance(key, int))
    return list(dict.fromkeys([floats, positional, floats[:1], ()]))


def observe(
    side: Side, callee: Any, case: Case, tracked: tuple[Key, ...], step: int
) -> Observation:
    """One call, forward and backward."""
    if side.is_module:
        callee.train(TRAINING[step])
    set_seed(step + 1)
    given = compute(side.arguments(case), side.nn)
    sources = {key: given[key].requires_grad_() for key in tracked}
    given |= {key: tensor.clone() for key, tensor in sources.items()}  # for `inplace`
    positional = [value for key, value in given.items() if isinstance(key, int)]
    outputs = leaves(callee(*positional, **{k: v for k, v in given.items() if isinstance(k, str)}))
    if terms := random_projections(outputs):
        torch.autograd.backward(terms)
    found: Observation = {
        "output": {str(index): output for index, output in enumerate(outputs)},
        "input gradients": {str(key): tensor.grad for key, tensor in sources.items()},
        "inputs afterwards": {
            f"{key}.{index}{suffix}": value
            for key, argument in given.items()
            for index, leaf in enumerate(leaves(argument))
            if isinstance(leaf, Tensor)
            for suffix, value in (("", leaf), (".grad", leaf.grad if leaf.is_leaf else None))
        },
    }
    if side.is_module:
        parameters = callee.named_parameters(remove_duplicate=False)
        found["parameter gradients"] = {name: parameter.grad for name, parameter in parameters}
        found["buffers"] = callee.state_dict()  # weights too, which `max_norm` changes
    return {
        aspect: {k: v.detach().clone() if isinstance(v, Tensor) else v for k, v in values.items()}
        for aspect, values in found.items()
    }
