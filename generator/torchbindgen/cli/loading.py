"""`torchbindgen.load`, which is the command as a function."""

import os
from collections.abc import Iterable
from types import ModuleType
from typing import Any

from torchbindgen.cli.configuration import settings_with
from torchbindgen.cli.terminal import Terminal
from torchbindgen.pipeline import pyproject
from torchbindgen.pipeline.running import exclusive_run

_Path = str | os.PathLike[str]


def load(
    name: str,
    headers: _Path | Iterable[_Path] = (),
    sources: _Path | Iterable[_Path] = (),
    **settings: Any,
) -> ModuleType:
    """Builds the package `name` if it is out of date, and returns it.

    The keywords are the keys of `[tool.torchbindgen]`, and replace those that it sets. After an
    edit, another call returns the new code, while objects of the old code keep working.

    Raises `torchbindgen.UserError` for a fault in the input, such as C++ that does not compile.
    """
    if "package" in settings:
        raise TypeError("load() takes the name of the package as its first argument")
    given = {"package": name, "headers": headers, "sources": sources, **settings}
    try:
        values = pyproject.checked({k: _plain(v) for k, v in given.items() if v is not None})
    except pyproject.BadSetting as error:
        raise TypeError(f"load(): {error}") from None
    overruling = {key: value for key, value in values.items() if value or key in settings}
    terminal = Terminal()
    with exclusive_run(settings_with(overruling), terminal) as run:
        before = run.stamp
        run.everything()
        if run.stamp.summary != before.summary:
            terminal.summarise(run.stamp.summary, run.settings.source_folder / "report.md")
        return run.imported()


def _plain(value: object) -> object:
    """The value as TOML would give it: a path as text, and any collection as a list."""
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, Iterable) and not isinstance(value, str):
        return [_plain(item) for item in value]
    return value
