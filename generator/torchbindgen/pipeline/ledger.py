"""The report as JSON, which also remembers the members that were once bound and are now lost."""

import json
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path

from torchbindgen.errors import UserError
from torchbindgen.model.override import Overrides
from torchbindgen.pipeline.linking import Exclusions
from torchbindgen.plan.ir.output import BindingOutcome, Plan

FILE = "report.json"
FORMAT = 1


@dataclass(frozen=True)
class EarlierOutcome:
    """What an earlier run did with a member."""

    status: str
    name: str  # qualified, and the same for all its overloads
    entity: str  # the class, enum or function that it belongs to


@dataclass(frozen=True)
class Ledger:
    records: dict[str, EarlierOutcome] = field(default_factory=dict)
    lost: frozenset[str] = frozenset()
    exclusions: Exclusions = field(default_factory=Exclusions)

    def gained_in(self, plan: Plan) -> tuple[str, ...]:
        earlier = self._members("bound")
        return tuple(
            o.member for o in plan.outcomes if o.status == "bound" and o.member not in earlier
        )

    def lost_in(self, plan: Plan, unlinked: Collection[str]) -> tuple[BindingOutcome, ...]:
        """What the plan skips, and this has as bound or as lost already."""
        gone = self._members("bound") - {o.member for o in plan.outcomes if o.status != "skipped"}
        skipped_before = self._members("skipped")

        def was_bound(outcome: BindingOutcome) -> bool:
            # A member is bound on trust until its first build, and loses nothing by failing that.
            earlier = gone.difference(unlinked) if outcome.by_build else gone
            # By name, as what makes it unbindable is often a new type in its signature.
            records = (self.records[member] for member in earlier)
            found = any(outcome.subject.name in (old.name, old.entity) for old in records)
            return found and outcome.member not in skipped_before

        skipped = [outcome for outcome in plan.outcomes if outcome.status == "skipped"]
        return tuple(o for o in skipped if o.member in self.lost or was_bound(o))

    def _members(self, status: str) -> set[str]:
        return {member for member, record in self.records.items() if record.status == status}


def load(folder: Path) -> Ledger:
    try:
        report = json.loads((folder / FILE).read_bytes())
        if report["format"] > FORMAT:
            raise UserError("its format is newer than this torchbindgen's", folder / FILE)
        records = {entry["member"]: _record(entry) for entry in report["members"]}
        exclusions = Exclusions(dict(report["undefined"]), dict(report.get("uncompilable", {})))
        return Ledger(records, frozenset(report["lost"]), exclusions)
    except (FileNotFoundError, ValueError, KeyError, TypeError):
        return Ledger()  # a damaged report shows as stale, and the next run replaces it


def _record(entry: dict[str, str]) -> EarlierOutcome:
    if "name" in entry:
        return EarlierOutcome(entry["status"], entry["name"], entry["entity"])
    name = entry["member"].partition("(")[0]  # the first release stored only the printed form
    return EarlierOutcome(entry["status"], name, name.rpartition("::")[0])


def text(
    plan: Plan, lost: tuple[BindingOutcome, ...], overrides: Overrides, exclusions: Exclusions
) -> str:
    """A loss stays on record until the member is bound again, or an override says to skip it."""
    reasons = {m.skip for each in overrides.overrides for m in (each, *each.members.values())}
    members = [
        {
            "member": outcome.member,
            "status": outcome.status,
            "detail": outcome.detail,
            "name": outcome.subject.name,
            "entity": str(outcome.subject.entity),
        }
        for outcome in plan.outcomes
    ]
    report = {
        "format": FORMAT,
        "lost": [outcome.member for outcome in lost if outcome.detail not in reasons],
        "undefined": dict(sorted(exclusions.undefined.items())),
        "uncompilable": dict(sorted(exclusions.uncompilable.items())),
        "members": members,
    }
    return json.dumps(report, indent=1, ensure_ascii=False) + "\n"
