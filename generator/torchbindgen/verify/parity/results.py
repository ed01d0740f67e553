"""What a comparison finds."""

from collections import Counter
from dataclasses import dataclass
from typing import Literal, TypeAlias

from torchbindgen.verify.parity.case_files import Aspect

# A case is skipped when the installed torch refuses it, so that there is nothing to compare with.
ParityStatus: TypeAlias = Literal["equal", "different", "unsupported", "skipped"]
STATUSES: tuple[ParityStatus, ...] = ("equal", "different", "unsupported", "skipped")


@dataclass(frozen=True, kw_only=True)
class Discrepancy:
    aspect: Aspect
    where: str  # which tensor, key or option
    detail: str
    amount: float | None = None  # the largest absolute difference, if it is finite
    step: int = 0  # the call after which it showed
    known: str | None = None  # the recorded reason
    snippet: str = ""

    @property
    def summary(self) -> str:
        subject = f"{self.aspect} ({self.where})" if self.where else self.aspect
        return f"{subject}: {self.detail}"


@dataclass(frozen=True, kw_only=True)
class Result:
    name: str
    label: str
    status: ParityStatus
    differences: tuple[Discrepancy, ...] = ()
    warnings: tuple[str, ...] = ()  # the messages of its ParityErrors and ParityWarnings
    note: str = ""
    first_child: str = ""  # the first whose weights or results differ, and how

    @property
    def id(self) -> str:
        return f"{self.name}: {self.label}"

    @property
    def is_new(self) -> bool:
        return any(difference.known is None for difference in self.differences)


@dataclass(frozen=True, kw_only=True)
class Report:
    package: str
    torch_version: str
    results: tuple[Result, ...]

    @property
    def counts(self) -> dict[str, int]:
        found = Counter(result.status for result in self.results)
        return {status: found[status] for status in STATUSES}

    @property
    def new(self) -> list[Result]:
        return [result for result in self.results if result.is_new]
