"""All that a plan depends on."""

from dataclasses import dataclass

from torchbindgen.model.override import Overrides
from torchbindgen.model.spec import Spec
from torchbindgen.model.twin import Twins


@dataclass(frozen=True, kw_only=True)
class PlanRequest:
    package: str
    specs: tuple[Spec, ...]
    overrides: Overrides
    twins: Twins
    only: tuple[str, ...] = ()  # patterns of Python names
    undefined: frozenset[str] = frozenset()  # symbols that the link showed to be missing
