"""A small instance of each of libtorch's modules, and inputs for it, for any suite to use."""

from dataclasses import dataclass
from typing import Any

import torch

from torchbindgen.verify.parity.case_files import PLAIN, Case, builtin_suite
from torchbindgen.verify.parity.values import compute


@dataclass(frozen=True)
class Sample:
    case: Case

    @property
    def name(self) -> str:
        return self.case.name.removeprefix("nn.")

    @property
    def has_twin(self) -> bool:
        return hasattr(torch.nn, self.name)

    def build(self, nn: Any) -> Any:
        """Makes the layer from `nn`, which is `torchcpp.nn` or `torch.nn`."""
        return getattr(nn, self.name)(**compute(self.case.args, nn))

    def inputs(self) -> tuple[Any, ...]:
        """New tensors with the same values each time. The caller's random state is kept."""
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(0)
            return tuple(compute(self.case.inputs))


def module_samples() -> list[Sample]:
    """A sample for each module that is no container."""
    cases = [c for c in builtin_suite().cases if c.label == PLAIN and c.name.count(".") == 1]
    samples = [Sample(case) for case in cases if case.name.startswith("nn.")]
    return sorted((s for s in samples if s.name not in _CONTAINERS), key=lambda s: s.name)


_CONTAINERS = ("Sequential", "ModuleList", "ModuleDict", "ParameterList", "ParameterDict")
