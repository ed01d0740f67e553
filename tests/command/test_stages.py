"""parse, generate and diff, which need no compilation."""

import json
import shutil

import pytest

from torchbindgen import __version__
from torchbindgen.pipeline.settings import SHIPPED_SPECS

ZIP = "pytorch-1.12.1-1.5.8-javadoc.zip"


def report(folder, package="torchcpp"):
    members = json.loads((folder / f"generated/{package}-src/report.json").read_text())["members"]
    return {entry["member"]: (entry["status"], entry["detail"]) for entry in members}


def classes(folder):
    lines = (folder / "generated/torchcpp/nn/__init__.pyi").read_text().splitlines()
    return {line[6:].partition("(")[0]: line for line in lines if line.startswith("class ")}


def test_version(folder):
    assert folder.run("--version") == f"torchbindgen {__version__}\n"


def test_the_committed_specs_are_what_the_published_pages_give(folder, published_javadoc):
    scope = ["--namespace", "torch::nn", "--namespace", "torch::optim", "--all-declared"]
    folder.run("parse", "--javadoc", published_javadoc / ZIP, *scope)
    parsed = {
        f.relative_to(folder / "specs/torchcpp"): f for f in folder.path.glob("specs/**/*.yaml")
    }
    committed = {f.relative_to(SHIPPED_SPECS) for f in SHIPPED_SPECS.glob("torch/**/*.yaml")}
    assert parsed.keys() == committed
    assert all(file.read_text() == (SHIPPED_SPECS / n).read_text() for n, file in parsed.items())


def test_the_published_pages_give_their_128_modules(folder, published_javadoc):
    folder.run("parse", "--javadoc", published_javadoc / ZIP)
    folder.run("generate")
    modules = [line for line in classes(folder).values() if "Struct" not in line]
    assert len([line for line in modules if "Record" not in line]) == 128


@pytest.mark.parametrize("pages", ["text", ZIP])
def test_parsing_leaves_the_specs_of_other_classes_alone(folder, published_javadoc, pages):
    shutil.copytree(SHIPPED_SPECS / "torch", folder / "specs/torchcpp/torch")
    before = folder.contents()
    folder.run("parse", "--javadoc", published_javadoc / pages)
    changed = {name for name, text in before.items() if (folder / name).read_bytes() != text}
    documented = ("AvgPool1dImpl", "ConstantPad3d", "InstanceNorm2d", "LPPool2d", "MaxUnpool2dImpl")
    assert all(pages == "text" and any(part in name for part in documented) for name in changed)


def test_a_header_leaves_the_specs_of_the_documented_classes_that_it_needs(folder):
    shutil.copytree(SHIPPED_SPECS / "torch", folder / "specs/torchcpp/torch")
    folder.write("net.h", "struct Net : torch::nn::Module { torch::nn::Linear layer{1, 1}; };")
    before = folder.contents()
    folder.run("parse", "--header", "net.h")
    assert folder.contents().items() > before.items()


def test_only_brings_what_the_named_classes_need(folder):
    folder.run("generate", "--only", "AvgPool1d,Conv?d")
    assert {"AvgPool1dOptions", "Conv2d", "Conv3dOptions"} <= classes(folder).keys()
    assert "AvgPool2d" not in classes(folder)
    folder.run("generate", "--only", "Transformer")
    assert {"TransformerEncoder", "LayerNorm", "ModuleList"} <= classes(folder).keys()
    assert "Conv2d" not in classes(folder)


def test_specs_of_another_torch_are_fitted_and_not_rewritten(folder):
    spec = (SHIPPED_SPECS / "torch/nn/LinearImpl.yaml").read_text()
    older = spec.replace("torch: 2.", "torch: 1.").replace("reset_parameters", "long_gone")
    folder.write("specs/torchcpp/torch/nn/LinearImpl.yaml", older)
    folder.run("generate")
    shard = (folder / "generated/torchcpp-src/cpp/shard_0.cpp").read_text()
    assert "long_gone" not in shard and "reset_parameters" in shard
    assert report(folder)["torch::nn::LinearImpl::long_gone"][0] == "skipped"
    assert (folder / "specs/torchcpp/torch/nn/LinearImpl.yaml").read_text() == older


def test_overrides(project):
    project.write(
        "specs/own/overrides/own.yaml",
        """
format: 1
cpp: "// kept as written"
overrides:
  - match: [Point]
    rename: Dot
    doc: 'Ends in a quote: \\ \"\"\" \"'
    members:
      x: {skip: private to us}
      scaled: {rename: times, defaults: {by: 5}}
""",
    )
    project.run("generate")
    stub = (project / "generated/own/__init__.pyi").read_text()
    assert "class Dot(" in stub and "def times(self, by: int = 5) -> int" in stub
    assert compile(stub, "stub", "exec")
    assert report(project, "own")["Point::x"] == ("skipped", "private to us")
    assert "// kept as written" in (project / "generated/own-src/cpp/prelude.h").read_text()


def test_another_header_leaves_the_first_ones_specs_but_does_not_bind_them(project):
    project.write("other.h", "struct Other {};")
    project.run("parse", "--header", "other.h")
    project.run("generate")
    assert (project / "specs/own/Point.yaml").exists()
    assert report(project, "own")["Point"][0] == "skipped"
    assert "is now skipped: Point" in project.refusal("check", "--header", "other.h")
    project.write(
        "specs/own/overrides/own.yaml", "format: 1\noverrides: [{match: [Point], skip: gone}]"
    )
    project.run("generate")
    project.run("check", "--header", "other.h")


def test_diff_of_two_sets_of_specs(project):
    shutil.copytree(project / "specs", project / "old")
    project.write("own.h", "struct Point {\n  int x = 1, y;\n};\n")
    project.run("parse")
    changes = json.loads(project.run("diff", "old", "specs", "--format", "json"))["changes"]
    found = {(change["member"], change["change"], change["breaking"]) for change in changes}
    assert found == {("scaled", "removed", True), ("y", "added", False)}
    assert "scaled" in project.run("diff", "old", "specs", "--fail-on-breaking", status=1)


def test_the_shipped_specs_do_not_differ_from_the_installed_headers(folder):
    assert (
        json.loads(folder.run("diff", "shipped", "installed", "--format", "json"))["changes"] == []
    )


def test_diff_of_javadoc_and_the_installed_headers(folder, published_javadoc):
    output = folder.run("diff", published_javadoc / ZIP, "installed", "--format", "markdown")
    assert "LPPool3d" in output and "namedshape" in output
    assert "c10::optional" not in output and "relu" not in output
