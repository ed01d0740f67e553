"""One difference between two APIs."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True, kw_only=True)
class Change:
    subject: str  # the C++ name of the class, enum or function
    member: str | None = None  # None where the change is to the subject as a whole
    change: Literal["added", "removed", "changed"]
    breaking: bool  # code written for the old API may fail, or behave differently
    was: str | None = None
    now: str | None = None
    details: tuple[str, ...] = ()
