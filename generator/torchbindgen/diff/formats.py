"""Changes as text for a terminal, Markdown for a pull request, or JSON for a program."""

import dataclasses
import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Literal, TypeAlias, assert_never

from torchbindgen.diff.change import Change

Format: TypeAlias = Literal["text", "markdown", "json"]
JSON_FORMAT = 1


def format_changes(changes: Sequence[Change], form: Format) -> str:
    match form:
        case "text":
            return "\n".join([*_text(changes), _summary(changes), ""])
        case "markdown":
            return "\n".join([*_markdown(changes), _summary(changes), ""])
        case "json":
            listed = list(map(dataclasses.asdict, changes))
            return json.dumps({"format": JSON_FORMAT, "changes": listed}, indent=2) + "\n"
        case _:
            assert_never(form)


def _summary(changes: Sequence[Change]) -> str:
    if not changes:
        return "No changes."
    counts = Counter(change.change for change in changes)
    return (
        f"{counts['added']} added, {counts['removed']} removed, {counts['changed']} changed; "
        f"{sum(change.breaking for change in changes)} breaking."
    )


def _text(changes: Sequence[Change]) -> Iterator[str]:
    for subject, group in groupby(changes, key=lambda change: change.subject):
        yield _one_line(subject)
        for change in group:
            words = (change.change, change.now or change.was, change.breaking and "[breaking]")
            yield "  " + _one_line(" ".join(word for word in words if word))
            yield from (f"    {_one_line(line)}" for line in _explanation(change))
        yield ""


def _markdown(changes: Sequence[Change]) -> Iterator[str]:
    for subject, group in groupby(changes, key=lambda change: change.subject):
        yield from (f"### {_code(subject)}", "")
        for change in group:
            signature = change.now or change.was
            words = (
                change.change,
                signature and _code(signature),
                change.breaking and "**breaking**",
            )
            yield "- " + " ".join(word for word in words if word)
            yield from (f"  - {_code(line)}" for line in _explanation(change))
        yield ""


def _explanation(change: Change) -> list[str]:
    return [*([f"was {change.was}"] if change.was and change.now else []), *change.details]


def _one_line(text: str) -> str:
    return "".join(each if each.isprintable() else " " for each in text)


def _code(text: str) -> str:
    """A code span, in which nothing from the input can turn into markup, a link or a mention."""
    if "`" not in text:
        return f"`{_one_line(text)}`"
    fence = "`" + max(re.findall("`+", text), key=len)
    return f"{fence} {_one_line(text)} {fence}"
