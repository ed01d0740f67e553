"""What the command prints while it works, and when it is done."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import click

from torchbindgen.build.compilation import Progress
from torchbindgen.pipeline.stamp import Summary

_SKIPPED_SHOWN = 10


class Terminal:
    def say(self, message: str) -> None:
        click.echo(message, err=True)

    @contextmanager
    def progress(self, title: str) -> Iterator[Progress]:
        """Shows nothing until the first step: a bar on a terminal, and lines in a log."""
        with ExitStack() as stack:
            bars: list[Any] = []

            def advance(done: int, total: int) -> None:
                if not sys.stderr.isatty():
                    self.say(f"{title} [{done}/{total}]")
                    return
                if not bars:
                    bars.append(stack.enter_context(_bar()))
                    bars[0].add_task(title)
                bars[0].update(bars[0].task_ids[0], completed=done, total=total)

            yield advance

    def summarise(self, summary: Summary, report: Path) -> None:
        for line in summary.skipped[:_SKIPPED_SHOWN]:
            click.echo(f"skipped {line}")
        for line in summary.warnings:
            self.say(f"warning: {line}")
        if summary.counts:
            bound, provided, skipped = (
                summary.counts.get(k, 0) for k in ("bound", "provided", "skipped")
            )
            click.echo(
                f"{bound} members bound, {provided} provided in another form, {skipped} skipped; "
                f"see {report}"
            )


def _bar() -> Any:
    from rich import console, progress

    columns = (progress.BarColumn(), progress.MofNCompleteColumn(), progress.TimeElapsedColumn())
    return progress.Progress("{task.description}", *columns, console=console.Console(stderr=True))
