"""A later release may add names and arguments, but not remove or change any."""

import json
import sys
from pathlib import Path

import click
import pytest

from commands import regenerate, run
from releases.public_api import accepts, removals
from torchbindgen.cli import main

STORED = Path(__file__).with_name("format_1")
CMAKE_PROJECT = """
cmake_minimum_required(VERSION 3.26)
project(own NONE)
find_package(torchbindgen REQUIRED)
add_library(own INTERFACE)
torchbindgen_bind(mine TARGET own HEADERS a.h b.h SPECS my-specs OUTPUT my-output ARGUMENTS -j 1)
"""


@pytest.mark.parametrize("package", ["torchcpp", "zoo"])
def test_a_package_keeps_its_names_and_signatures(request, package):
    recorded = (STORED / f"{package}.txt").read_text()
    assert list(removals(recorded, request.getfixturevalue(package))) == []


def test_a_removal_is_noticed(zoo):
    recorded = "zoo.Gone\nzoo.Range low middle\n  __init__(top=1.0)\n  width()\nzoo.clip(x, limits)"
    assert list(removals(recorded, zoo)) == [
        "zoo.Gone",
        "zoo.Range.middle",
        "Range.__init__(top=1.0)",
        "Range.width",
        "zoo.clip(x, limits)",
    ]


@pytest.mark.parametrize(
    ("old", "new", "compatible"),
    [
        ("(a, b=1)", "(a, b=1, c=2, *, d=3)", True),
        ("(a, /, *, b=...)", "(x, b=4)", True),
        ("(a, b)", "(b, a)", False),
        ("(a)", "(a, b)", False),
        ("(a)", "(a, /)", False),
        ("(a)", "(*, a)", False),
        ("(a=1)", "(a)", False),
        ("(a=1)", "(a=2)", False),
        ("(*, a=1)", "()", False),
        ("(*modules)", "()", False),
    ],
)
def test_which_signatures_are_compatible(old, new, compatible):
    assert accepts(new, old) == compatible


@pytest.mark.parametrize("line", (STORED / "command.txt").read_text().splitlines())
def test_a_command_keeps_its_flags(line):
    name, *words = line.split()
    command = main if name == "regenerate-bindings" else main.commands[name]
    options = {flag: option for option in command.params for flag in option.opts}
    arguments = [p for p in command.params if isinstance(p, click.Argument) and p.required]
    assert len(arguments) == sum(not word.startswith("-") for word in words)
    for flag, has_value, values in (word.partition("=") for word in words if word[0] == "-"):
        option = options[flag]
        assert option.is_flag != bool(has_value), flag
        assert option.multiple or values != "...", flag
        if "|" in values:
            assert set(values.split("|")) <= set(option.type.choices)


def test_the_cmake_function_keeps_its_arguments(tmp_path):
    """It runs a stand-in for the command, which records what it is given."""
    stand_in = tmp_path / "stand-in"
    code = "import json, sys; json.dump(sys.argv[1:], open('given.json', 'w'))"
    stand_in.write_text(f"#!{sys.executable}\n{code}\n")
    stand_in.chmod(0o755)
    (tmp_path / "CMakeLists.txt").write_text(CMAKE_PROJECT)
    folder = regenerate("cmake-dir", cwd=tmp_path).stdout.strip()
    cmake = [sys.executable, "-m", "cmake"]
    places = [f"-Dtorchbindgen_DIR={folder}", f"-DTORCHBINDGEN_COMMAND={stand_in}"]
    run([*cmake, "-S", ".", "-B", "build", *places], tmp_path)
    run([*cmake, "--build", "build", "--target", "mine_bindings"], tmp_path)
    given = json.loads((tmp_path / "given.json").read_text())
    wanted = ["--package=mine", "--header=a.h", "--header=b.h", "--specs=my-specs", "-j", "1"]
    assert {*wanted, "--output=my-output"} <= set(given)
