"""Which changes make a run generate again. No test here compiles."""

import os

import pytest

from torchbindgen.cli.configuration import settings_from
from torchbindgen.cli.terminal import Terminal
from torchbindgen.pipeline.running import exclusive_run

FILES = {
    "pyproject.toml": """[tool.torchbindgen]
package = "own"
headers = "include"
sources = "own.cpp"
compile_commands = "flags.txt"
""",
    "flags.txt": "-isystem\nsystem\n",
    "system/vendor.h": "#define SIZE long\n",
    "include/own.h": "#include <vendor.h>\ninline SIZE size() { return 1; }\nvoid work();\n",
    "own.cpp": '#include "private.h"\nvoid work() { help(); }\n',
    "private.h": "#include <torch/torch.h>\ninline void help() { torch::Tensor(); }\n",
}


@pytest.fixture
def generated(folder):
    for name, text in FILES.items():
        folder.write(name, text)
    with exclusive_run(settings_from(), Terminal()) as run:
        run.generate(parses=True)
    return folder


def is_generated():
    with exclusive_run(settings_from(), Terminal()) as run:
        return run.is_generated(parses=True)


def edit(file, old, new):
    """As an archive would restore it: with a time long past."""
    file.write_text(file.read_text().replace(old, new))
    os.utime(file, (1e9, 1e9))


def test_edits_that_change_no_declaration_generate_nothing(generated):
    assert is_generated()
    edit(generated / "own.cpp", "help();", "help(); help();")
    edit(generated / "include/own.h", "return 1", "return 2")
    assert is_generated()


def test_each_change_that_bears_on_the_bindings_shows_until_it_is_undone(generated):
    for name, old, new in [
        ("system/vendor.h", "long", "bool"),
        ("include/own.h", "work", "rest"),
        ("private.h", "torch::Tensor()", "torch::nn::ReLU()"),
        ("flags.txt", "-isystem", "-DNEW\n-isystem"),
        ("generated/own-src/report.md", "size", "SIZE"),
    ]:
        edit(generated / name, old, new)
        assert not is_generated(), name
        edit(generated / name, new, old)
        assert is_generated(), name
    generated.write("include/new.h", "struct New {};")
    assert not is_generated()


def test_an_override_with_an_upper_case_suffix_is_read(generated):
    rename = "format: 1\noverrides: [{match: [size], rename: length}]\n"
    generated.write("specs/own/overrides/mine.YAML", rename)
    assert not is_generated()
    assert " 0 skipped" in generated.run("generate")
    assert "def length(" in (generated / "generated/own/__init__.pyi").read_text()
