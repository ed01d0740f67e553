"""Decisions about awkward headers and overrides, seen in the generated stub."""

import json
import re
from dataclasses import replace

import pytest

from torchbindgen.pipeline.linking import Exclusions
from torchbindgen.pipeline.stamp import load_stamp

OVERRIDE = "specs/own/overrides/own.yaml"


def stub(project, header, overrides="[]"):
    project.write("own.h", header)
    project.write(OVERRIDE, f"format: 1\noverrides: {overrides}")
    project.run("parse")
    project.run("generate")
    for file in project.path.glob("generated/own/**/__init__.py*"):
        compile(file.read_text(), file, "exec")
    return (project / "generated/own/__init__.pyi").read_text()


def test_the_widest_of_alike_overloads_is_kept(project):
    stub(project, "int f(float); int f(double);")
    shard = (project / "generated/own-src/cpp/shard_0.cpp").read_text()
    assert "const double&" in shard and "const float&" not in shard


def test_overloads_that_differ_in_integer_width_are_all_bound_narrowest_first(project):
    text = stub(project, "#include <cstdint>\nint f(uint64_t n); int f(int64_t n); int f(int n);")
    shard = (project / "generated/own-src/cpp/shard_0.cpp").read_text()
    assert re.findall(r"const (\w+)& n", shard) == ["int", "int64_t", "size_t"]
    assert text.count("def f(") == 1


def test_defaults_that_python_cannot_write_still_apply(project):
    header = "void f(int k = 2, std::function<int()> g = [] { return 1; });\n"
    text = stub(project, header + 'void h(std::string&& s = std::string("x"));')
    assert "def f(k: int = 2)" in text and "def h(s: str = ...)" in text


def test_fields_have_docs(project):
    assert 'x: int\n    """Across."""' in stub(project, "struct Point { int x; ///< Across.\n};")


def test_names_that_collide(project):
    header = """
namespace loss { void build(); }
namespace net { void build(); void loss(); }
struct Inner { int self; };
struct Outer { struct Inner {}; ::Inner torch(); };
"""
    text = stub(project, header)
    assert "def loss_(" in text and "self_: int" in text and "torch_(self) -> own.Inner" in text


def test_one_overload_can_be_skipped(project):
    overrides = "[{match: [f], members: {'f(int)': {skip: not wanted}}}]"
    text = stub(project, "void f(int a); void f(bool b);", overrides)
    assert "b: bool" in text and "a: int" not in text


@pytest.mark.parametrize("name", ["other", "eval"])
def test_a_rename_cannot_hide_a_member(project, name):
    stub(project, "struct Net : torch::nn::Module { void run(); void other(); };")
    project.write(
        OVERRIDE, f"format: 1\noverrides:\n- {{match: [Net], members: {{run: {{rename: {name}}}}}}}"
    )
    assert f"own.yaml:3: Net has another member named '{name}'" in project.refusal("generate")


@pytest.mark.parametrize(
    "entry",
    [
        "twin: torch.nn.Nope",
        "needs: [Nope]",
        "members: {scaled: {also: [Nope]}}",
        "members: {scaled: {redirects: [{when: 'by  # why', to: Nope}]}}",
    ],
)
def test_an_override_that_names_nothing_warns(project, entry):
    project.write(OVERRIDE, f"format: 1\noverrides: [{{match: [Point], {entry}}}]")
    assert "Nope" in project.run("generate")


def test_a_member_that_never_linked_is_not_lost_and_a_new_library_brings_it_back(project):
    build = project / "build/own"
    undefined = {"_ZNK5Point6scaledEi": "Point::scaled(int) const"}
    replace(load_stamp(build), exclusions=Exclusions(undefined)).save(
        build
    )  # as the link would find
    assert "declared but never defined" in project.run("generate")
    (project / "build/own/stamp.record").rename(project / "aside")
    project.run("check")
    (project / "aside").rename(project / "build/own/stamp.record")
    project.run("parse", "--link", "m")
    assert "never defined" not in project.run("generate")
    assert json.loads((project / "generated/own-src/report.json").read_text())["lost"] == []


def test_later_stages_refuse_inputs_that_they_would_ignore(project):
    assert "give the inputs to `parse`" in project.run("generate", "--header", "own.h", status=2)
