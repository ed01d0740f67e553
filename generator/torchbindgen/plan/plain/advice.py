"""What the report advises for the user's skipped members, complete enough to paste."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import TypeAlias

from torchbindgen.model import known_types as known
from torchbindgen.model.cpp_type import CppType
from torchbindgen.plan import names
from torchbindgen.plan.calls.buffers import points_to_elements
from torchbindgen.plan.entities.inventory import Inventory
from torchbindgen.plan.ir.output import BindingOutcome, Plan, Subject
from torchbindgen.plan.ir.request import PlanRequest
from torchbindgen.plan.plain.types import Types
from torchbindgen.plan.plain.wrappers import Wrapper, name_for, plan_wrapper
from torchbindgen.plan.types.conversions import Conversions

_CROWD = 20  # skipped members, from which on one header drowns out the others


@dataclass(frozen=True)
class Rename:
    subject: Subject
    name: str


@dataclass(frozen=True)
class Instantiate:
    name: str
    cpp: CppType


@dataclass(frozen=True)
class MarkRebuilt:
    subject: Subject


@dataclass(frozen=True)
class StateLengths:
    subject: Subject
    lengths: tuple[tuple[str, str | int], ...]


@dataclass(frozen=True)
class AddSource:
    file: str


Suggestion: TypeAlias = Wrapper | Rename | Instantiate | MarkRebuilt | StateLengths | AddSource


@dataclass(frozen=True)
class Crowded:
    """A header from a folder that loses so much that it is probably another project's."""

    header: str
    members: frozenset[str]

    @property
    def pattern(self) -> str:
        return PurePosixPath(self.header).name


@dataclass(frozen=True)
class Advice:
    steps: tuple[tuple[str, Suggestion], ...] = ()  # by member
    crowded: tuple[Crowded, ...] = ()

    @property
    def summarised(self) -> frozenset[str]:
        return frozenset(member for each in self.crowded for member in each.members)


def plan_advice(request: PlanRequest, plan: Plan, found_in_folders: Iterable[Path]) -> Advice:
    skipped = [each for each in plan.outcomes if each.status == "skipped" and each.is_own]
    if not skipped:
        return Advice()
    headers = {spec.cpp: spec.header or "" for spec in request.specs}
    crowded = _crowded(plan, skipped, headers, [path.as_posix() for path in found_in_folders])
    summarised = Advice(crowded=crowded).summarised
    inventory = Inventory(request)
    types = Types(Conversions(inventory), inventory.types)
    steps = (
        (outcome.member, _step(types, outcome, headers.get(outcome.subject.entity, "")))
        for outcome in skipped
        if outcome.member not in summarised
    )
    return Advice(tuple({member: step for member, step in steps if step}.items()), crowded)


def _crowded(
    plan: Plan, skipped: list[BindingOutcome], headers: dict[CppType, str], optional: list[str]
) -> tuple[Crowded, ...]:
    def header_of(outcome: BindingOutcome) -> str:
        return headers.get(outcome.subject.entity, "")

    in_use = {header_of(outcome) for outcome in plan.outcomes if outcome.is_own} - {""}
    counts = Counter(map(header_of, skipped))
    bound = Counter(header_of(outcome) for outcome in plan.outcomes if outcome.status == "bound")
    return tuple(
        Crowded(header, frozenset(each.member for each in skipped if header_of(each) == header))
        for header in sorted(in_use)
        # A large header of the user's own loses a few members too, but binds many more.
        if counts[header] >= max(_CROWD, bound[header] // 4)
        and in_use - {header}
        and any(path.endswith(f"/{header}") for path in optional)
    )


def _lengths(subject: Subject) -> Iterator[tuple[str, str | int]]:
    """The likeliest: the next integer, or else a single element."""
    parameters = subject.routine.parameters if subject.routine else ()
    named = [
        (each.name or f"arg{index}", each.type.decayed) for index, each in enumerate(parameters)
    ]
    for index, (name, cpp) in enumerate(named):
        if points_to_elements(cpp):
            nearest = (*named[index:], *reversed(named[:index]))
            yield name, next((other for other, kind in nearest if kind.name in known.INTEGERS), 1)


def _step(types: Types, outcome: BindingOutcome, header: str) -> Suggestion | None:
    subject = outcome.subject
    match outcome.remedy.kind if outcome.remedy else None:
        case None:
            return None
        case "wrap" | "map":
            return plan_wrapper(types, subject)
        case "lengths":
            return StateLengths(subject, tuple(_lengths(subject)))
        case "rename":
            return Rename(subject, name_for(subject))
        case "instantiate":
            name = name_for(subject)
            name += "Float" if name[0].isupper() else "_float"
            return Instantiate(names.legal(name), CppType(subject.name, (CppType("float"),)))
        case "rebuilt":
            return MarkRebuilt(subject)
        case "define":
            return AddSource(f"{PurePosixPath(header).stem}.cpp")
        case unknown:
            raise AssertionError(f"the report has no advice of the kind {unknown!r}")
