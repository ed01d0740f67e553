import json
import shutil
from pathlib import Path

import lxml.html

from commands import ROOT, python, refusal, regenerate

OWN = """\
format: 1
pairs:
  - names: Mlp
    twin: parity_twins.OtherChild
    args: {sizes: [4, 6, 3]}
    inputs: [{randn: [5, 4]}]
    cases: [{label: "<script>alert(1)</script>", inputs: [{randn: [4]}]}]
"""


def test_known_differences_pass_and_are_reported_three_ways(torchcpp, tmp_path):
    flags = ["--output", ROOT / "generated", "--json", "out/r.json", "--html", "out/r.html"]
    matches = ["--match", "nn.Multihead*", "--match", "nn.ReLU"]
    text = regenerate("parity", *flags, *matches, cwd=tmp_path).stdout
    assert "bool attn_mask: output (0): off by up to" in text
    assert "of 2 pairs" in text
    data = json.loads((tmp_path / "out/r.json").read_text())
    results = {result["label"]: result for result in data["results"]}
    assert sum(data["counts"].values()) == len(data["results"])
    assert results["bool attn_mask"]["differences"][0]["amount"] > 0.01
    assert results["batch_first=True"]["status"] == "unsupported"
    page = lxml.html.parse(tmp_path / "out/r.html")
    assert results["bool attn_mask"]["differences"][0]["snippet"] in page.xpath("//pre/text()")
    assert not page.xpath("//*[@src or @href]")


def test_a_users_difference_fails_and_names_the_child(zoo_folder, tmp_path):
    shutil.copy(Path(__file__).with_name("parity_twins.py"), tmp_path)
    (tmp_path / "cases.yaml").write_text(OWN)
    flags = ["--package", "zoo", "--cases", tmp_path / "cases.yaml", "--html", tmp_path / "r.html"]
    result = regenerate("parity", *flags, cwd=zoo_folder, check=False)
    assert result.returncode == 1, result.stderr
    assert "first child that differs: layer1" in result.stdout
    page = lxml.html.parse(tmp_path / "r.html")
    assert not page.xpath("//script")
    assert "Mlp: <script>alert(1)</script>" in page.xpath("//code/text()")


def test_a_package_that_is_not_built_is_explained(tmp_path):
    assert "Run regenerate-bindings first" in refusal(
        "parity", "--package", "unbuilt", cwd=tmp_path
    )


def test_a_pattern_that_matches_nothing_is_no_success(torchcpp):
    assert "no pair matches 'Linear'" in refusal("parity", "--match", "Linear", cwd=ROOT)


def test_the_bare_command_does_not_import_torch():
    python("import sys, torchbindgen.cli; assert 'torch' not in sys.modules")
