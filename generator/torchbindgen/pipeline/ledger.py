"""The report as JSON, which also remembers the members that were once bound and are now lost."""

import json
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path

from torchbindgen.errors import UserError
from torchbindgen.model.override import Overrides
from torchbindgen.plan.output import NEVER_DEFINED, Outcome, Plan

FILE = "report.json"
FORMAT = 1


@dataclass(frozen=True)
class Ledger:
    statuses: dict[str, str] = field(default_factory=dict)
    lost: frozenset[str] = frozenset()
    undefined: dict[str, str] = field(default_factory=dict)

    def gained_in(self, plan: Plan) -> tuple[str, ...]:
        bound = [outcome.member for outcome in plan.outcomes if outcome.status == "bound"]
        return tuple(member for member in bound if self.statuses.get(member) != "bound")

    def lost_in(self, plan: Plan, unlinked: Collection[str]) -> tuple[Outcome, ...]:
        """What the plan skips, and this has as bound or as lost already."""
        still = {outcome.member for outcome in plan.outcomes if outcome.status != "skipped"}
        gone = {m for m, status in self.statuses.items() if status == "bound"} - still

        def was_bound(outcome: Outcome) -> bool:
            # A member is bound on trust until its first link, and loses nothing by failing that.
            earlier = gone.difference(unlinked) if NEVER_DEFINED in outcome.detail else gone
            # By name, as what makes it unbindable is often a new type in its signature.
            name = outcome.member.partition("(")[0]
            found = any(old == name or old.startswith((f"{name}(", f"{name}::")) for old in earlier)
            return found and self.statuses.get(outcome.member) != "skipped"

        skipped = [outcome for outcome in plan.outcomes if outcome.status == "skipped"]
        return tuple(o for o in skipped if o.member in self.lost or was_bound(o))


def load(folder: Path) -> Ledger:
    try:
        report = json.loads((folder / FILE).read_bytes())
        if report["format"] > FORMAT:
            raise UserError("its format is newer than this torchbindgen's", folder / FILE)
        statuses = {entry["member"]: entry["status"] for entry in report["members"]}
        return Ledger(statuses, frozenset(report["lost"]), dict(report["undefined"]))
    except (FileNotFoundError, ValueError, KeyError, TypeError):
        return Ledger()  # a damaged report shows as stale, and the next run replaces it


def text(
    plan: Plan, lost: tuple[Outcome, ...], overrides: Overrides, undefined: dict[str, str]
) -> str:
    """A loss stays on record until the member is bound again, or an override says to skip it."""
    reasons = {m.skip for each in overrides.overrides for m in (each, *each.members.values())}
    report = {
        "format": FORMAT,
        "lost": [outcome.member for outcome in lost if outcome.detail not in reasons],
        "undefined": dict(sorted(undefined.items())),
        "members": [vars(outcome) for outcome in plan.outcomes],
    }
    return json.dumps(report, indent=1, ensure_ascii=False) + "\n"
