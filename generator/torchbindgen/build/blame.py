"""Finds the members whose generated code a compiler's errors arise from.

In a shard, a comment above each member's code names it. An error counts against that member if it
lies in that code, or in a template that the code instantiates. g++ says where it was instantiated
before the error, and clang++ says so after it.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

_DIAGNOSTIC = re.compile(r"(.*?):(\d+):(?:\d+:)? +(.*)")
_SHARD = re.compile(r"shard_\d+\.cpp")
_LABEL = re.compile(r"\s*// (Member|Override|Spec): (.*)")
_BEFORE_AN_ERROR = ("required from", "in 'constexpr' expansion")
_AFTER_AN_ERROR = ("note: in ", "note: while ")
_LONGEST_MESSAGE = 300

_Place = tuple[str, int]  # a file's name and a line


@dataclass(frozen=True)
class _Error:
    message: str
    places: list[_Place]


def blamed_members(output: Sequence[str], shards: Path) -> dict[str, str]:
    """Each with its first error. None at all if leaving members out cannot mend the build."""
    blamed: dict[str, str] = {}
    for step in "\n".join(line.rstrip() for line in output).split("FAILED: ")[1:]:
        errors = [(_member_at(e.places, shards), e.message) for e in _errors(step)]
        if not errors or errors[0][0] is None:  # later errors may only follow from the first
            return {}
        for member, message in errors:
            if member is not None:
                blamed.setdefault(member, message[:_LONGEST_MESSAGE])
    return blamed


def _errors(output: str) -> list[_Error]:
    errors = []
    before: list[_Place] = []
    current: list[_Place] = []
    for match in filter(None, map(_DIAGNOSTIC.fullmatch, output.split("\n"))):
        place, text = (Path(match[1]).name, int(match[2])), re.sub("[\u2018\u2019]", "'", match[3])
        if text.startswith(("error: ", "fatal error: ", "warning: ")):
            current, before = [place, *before], []
            if not text.startswith("warning: "):
                errors.append(_Error(text.partition("error: ")[2], current))
        elif text.startswith(_BEFORE_AN_ERROR):
            before.append(place)
        elif text.startswith(_AFTER_AN_ERROR):
            current.append(place)
        elif text.startswith("note: "):  # what came before was about a rejected overload
            before = []
    return errors


def _member_at(places: Sequence[_Place], shards: Path) -> str | None:
    for name, line in places:
        if _SHARD.fullmatch(name) and (shards / name).is_file():
            above = (shards / name).read_text(encoding="utf-8").split("\n")[:line]
            label = next(filter(None, map(_LABEL.fullmatch, reversed(above))), None)
            return label[2] if label and label[1] == "Member" else None
    return None
