"""The report as JSON, which also remembers the members that were once bound and are now lost."""

import json
from pathlib import Path

from torchbindgen.errors import UserError
from torchbindgen.model.override import Overrides
from torchbindgen.plan.output import Outcome, Plan

FILE = "report.json"
FORMAT = 1


def lost_members(folder: Path, plan: Plan) -> tuple[Outcome, ...]:
    """What the plan skips, and the report in the folder had as bound or as lost already."""
    try:
        earlier = json.loads((folder / FILE).read_bytes())
        if earlier["format"] > FORMAT:
            raise UserError("its format is newer than this torchbindgen's", folder / FILE)
        statuses = {entry["member"]: entry["status"] for entry in earlier["members"]}
        already = set(earlier["lost"])
    except (FileNotFoundError, ValueError, KeyError, TypeError):
        return ()  # a damaged report shows as stale, and the next run replaces it
    still = {outcome.member for outcome in plan.outcomes if outcome.status != "skipped"}
    gone = [m for m, status in statuses.items() if status == "bound" and m not in still]

    def was_bound(member: str) -> bool:
        # By name, as what makes it unbindable is often a new type in its signature.
        name = member.partition("(")[0]
        return any(old == name or old.startswith((f"{name}(", f"{name}::")) for old in gone)

    return tuple(
        outcome
        for outcome in plan.outcomes
        if outcome.status == "skipped"
        if outcome.member in already
        or (statuses.get(outcome.member) != "skipped" and was_bound(outcome.member))
    )


def text(plan: Plan, lost: tuple[Outcome, ...], overrides: Overrides) -> str:
    """A loss stays on record until the member is bound again, or an override says to skip it."""
    reasons = {m.skip for each in overrides.overrides for m in (each, *each.members.values())}
    report = {
        "format": FORMAT,
        "lost": [outcome.member for outcome in lost if outcome.detail not in reasons],
        "members": [vars(outcome) for outcome in plan.outcomes],
    }
    return json.dumps(report, indent=1, ensure_ascii=False) + "\n"
