"""`learn` on the built `models`. Other tests use that package, so it is not built again here."""

import contextlib
import shutil
import sys
from pathlib import Path
from types import SimpleNamespace

import click
import pytest
from click.testing import CliRunner

from commands import PROJECTS
from torchbindgen.cli.learning import learn
from torchbindgen.errors import UserError
from torchbindgen.learning import session


@pytest.fixture
def run_learn(models, tmp_path, monkeypatch):
    output = Path(models.__file__).parents[1]
    if not (output / "models-src").exists():
        pytest.skip("only the package is at hand")
    built = contextlib.nullcontext(SimpleNamespace(everything=lambda **_: None))
    monkeypatch.setattr(session, "exclusive_run", lambda *_: built)
    monkeypatch.chdir(tmp_path)
    flags = ["--package", "models", "--output", str(output)]
    return lambda *command: CliRunner().invoke(
        click.Group(commands=[learn]),
        ["learn", *flags, "--", *map(str, command)],
        catch_exceptions=False,
    )


def test_it_writes_the_facts_that_the_other_tests_rely_on(run_learn, tmp_path):
    printed = run_learn(sys.executable, Path(__file__).with_name("calls.py")).output
    written = (tmp_path / "specs/models/overrides/learned.yaml").read_text()
    assert written == (PROJECTS / "models/learned.yaml").read_text()
    rows = [" ".join(line.split()) for line in printed.splitlines()]
    assert "add_to 5 - total passed" in rows  # the fifth is the worker's
    assert "models_own::repeated_twice 5 [x.size(0) * 2] - passed" in rows
    assert "failed" not in printed and "not run" not in printed
    assert any(row.startswith("Never called") and "unlearned" in row for row in rows)
    assert any(row.startswith("with_knobs stays out of graphs") for row in rows)


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ([shutil.which("false")], "exited with 1, so nothing was learned"),
        ([shutil.which("true")], "never imported models"),
        (["./missing"], "cannot run './missing'"),
    ],
)
def test_a_command_that_fails_changes_nothing(run_learn, tmp_path, command, message):
    with pytest.raises(UserError, match=message):
        run_learn(*command)
    assert list(tmp_path.iterdir()) == []
