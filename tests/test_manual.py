"""The manual's snippets run or load, its commands have real flags, and its links lead somewhere."""

import re
import shlex
import sys

import pytest

from commands import ROOT, run
from snippets import PAGES, WITH_RESNET, blocks, pages_with
from torchbindgen.cli import main
from torchbindgen.cli.configuration import settings_from
from torchbindgen.model import yaml_format
from torchbindgen.parity.case_files import read_suite


def each(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


@each([page for page in pages_with("python") if page.name not in WITH_RESNET])
def test_python_runs(torchcpp, page, tmp_path):
    script = tmp_path / "snippets.py"
    script.write_text("\n".join(blocks(page, "python")))
    run([sys.executable, script], tmp_path, PYTHONPATH=str(ROOT / "generated"))


@each(pages_with("sh"))
def test_commands_parse(page):
    lines = "".join(blocks(page, "sh")).replace("\\\n", "").splitlines()
    for words in (shlex.split(line, comments=True) for line in lines):
        if words[:1] and words[0].endswith("regenerate-bindings"):
            command = main.commands.get(words[1]) if words[1:] else None
            (command or main).make_context("manual", words[2 if command else 1 :])


@each(pages_with("toml"))
def test_configuration_loads(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for text in blocks(page, "toml"):
        (tmp_path / "pyproject.toml").write_text(text)
        assert settings_from().has_inputs


@each([page for page in PAGES if "```yaml\nformat:" in page.read_text()])
def test_yaml_loads(page, tmp_path):
    for text in (text for text in blocks(page, "yaml") if text.startswith("format:")):
        if page.name == "parity.md":
            (tmp_path / "cases.yaml").write_text(text)
            assert read_suite([tmp_path / "cases.yaml"])
        else:
            load = yaml_format.load_spec if "\nkind:" in text else yaml_format.load_overrides
            assert load(text, page)


@each(PAGES)
def test_links(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / (target or page.name)
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
            assert anchor in {re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings}


def test_the_reference_has_every_command_and_flag():
    reference = (ROOT / "docs/command.md").read_text()
    names = [*main.commands, *(flag for parameter in main.params for flag in parameter.opts)]
    assert [name for name in names if f"`{name}" not in reference] == []
