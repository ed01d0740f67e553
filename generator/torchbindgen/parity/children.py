"""Finds the first child of a pair of modules whose weights or results differ."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.nn import Module

from torchbindgen.parity.case_files import Case
from torchbindgen.parity.measures import copied, gap, leaves
from torchbindgen.parity.protocol import TRAINING, Side, observe
from torchbindgen.parity.results import Difference


@dataclass
class _ChildCall:
    name: str
    training: bool
    random_state: Tensor
    arguments: Any
    output: Any = None


def first_child(
    side: Side, python: Module, cpp: Module, case: Case, differences: Sequence[Difference]
) -> str:
    """`python` and `cpp` are new, and hold the same weights as far as their keys allow."""
    by_aspect = {difference.aspect: difference for difference in differences}
    if "state_dict keys" in by_aspect:
        return _owner(by_aspect["state_dict keys"])
    if by_aspect.keys() & {"output", "error"} and (found := _by_results(side, python, cpp, case)):
        return found
    if "output" in by_aspect and by_aspect["output"].step == 0:
        return "none: each child that both have agrees, so look at the module's own forward"
    aspects = ("buffers", "initialisation", "parameter gradients")
    return next((_owner(by_aspect[aspect]) for aspect in aspects if aspect in by_aspect), "")


def _owner(difference: Difference) -> str:
    return (
        f"{difference.where.rpartition('.')[0] or 'none, the module itself'}: {difference.summary}"
    )


def _by_results(side: Side, python: Module, cpp: Module, case: Case) -> str:
    """Each child is given its twin's inputs, so that no fault is blamed on a later child."""
    counterparts = dict(cpp.named_modules(remove_duplicate=False))
    for step in (0, len(TRAINING) - 1):
        cpp.load_state_dict(python.state_dict())
        for call in _child_calls(side, python, case, step):
            if call.name not in counterparts:
                continue
            args, keywords = call.arguments
            child = counterparts[call.name].train(call.training)
            torch.set_rng_state(call.random_state)
            try:
                outputs = leaves(child(*args, **keywords))
            except (TypeError, NotImplementedError):
                continue  # its forward takes other arguments, or is not bound
            except Exception as error:
                return f"{call.name}: C++ raises {str(error).splitlines()[0]}"
            for pair in zip(leaves(call.output), outputs, strict=False):
                if found := gap(*pair):
                    return f"{call.name}: output for the same input: {found.detail}"
    return ""


def _child_calls(side: Side, python: Module, case: Case, step: int) -> list[_ChildCall]:
    """In the order in which they return, so that a child comes before its parent."""
    running: list[_ChildCall] = []
    returned: list[_ChildCall] = []

    def enter(name: str, child: Module, *arguments: Any) -> None:
        running.append(_ChildCall(name, child.training, torch.get_rng_state(), copied(arguments)))

    def leave(child: Module, args: Any, output: Any) -> None:
        returned.append(running.pop())
        returned[-1].output = copied(output)

    hooks = []
    for name, child in list(python.named_modules())[1:]:
        hooks.append(child.register_forward_pre_hook(partial(enter, name), with_kwargs=True))
        hooks.append(child.register_forward_hook(leave))
    observe(side, python, case, (), step)
    for hook in hooks:
        hook.remove()
    return returned
