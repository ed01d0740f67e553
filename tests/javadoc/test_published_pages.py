"""The published pages of PyTorch 1.12.1, in the folder that TORCHBINDGEN_JAVADOC names."""

import os
import re
from pathlib import Path

import pytest

from javadoc.javadoc_inputs import outline, read
from torchbindgen.diff import compare
from torchbindgen.reconcile.spec_index import SpecIndex

FOLDER = Path(os.environ.get("TORCHBINDGEN_JAVADOC", ""))
pytestmark = pytest.mark.skipif(
    not os.environ.get("TORCHBINDGEN_JAVADOC"), reason="TORCHBINDGEN_JAVADOC is not set"
)
CONTAINERS = {"ModuleDict", "ModuleList", "ParameterDict", "ParameterList", "Sequential"}


def in_frontend(cpp):
    return cpp.name.startswith(("torch::nn::", "torch::optim::"))


@pytest.fixture(scope="module")
def specs():
    return read(FOLDER / "pytorch-1.12.1-1.5.8-javadoc.zip", scope=in_frontend)


def test_every_module_has_its_bases_options_and_forward(specs):
    index = SpecIndex(specs)
    modules = [spec for spec in specs if spec.holder]
    assert len(modules) == 128
    lacking_forward = set()
    for module in modules:
        assert str(module.bases[-1]) == "torch::nn::Module"
        members = {member.name: member for member in index.visible_members(module)}
        if "options" in members:
            assert index.find(members["options"].item.type).options
        if "forward" not in members:
            lacking_forward.add(module.holder.short_name)
    assert lacking_forward == CONTAINERS


def test_members(specs):
    found = outline(specs)
    assert "option torch::ExpandingArray<1> kernel_size" in found["AvgPool1dOptions"]
    assert found["ReLUOptions"] == ["ReLUOptions(bool inplace = ?)", "option bool inplace"]
    assert "option double lr" in found["AdamOptions"]
    assert "option double eps" in found["BatchNormFuncOptions"]
    [forward] = [each for each in found["MaxUnpool2dImpl"] if "forward" in each]
    assert "const std::optional<std::vector<int64_t>>& output_size = " in forward


def test_no_java_is_left(specs):
    java_only = re.compile(r"Pointer|\b(position|shiftLeft|as[A-Z]\w*|setter|pointer)\b")
    assert [
        each for found in outline(specs).values() for each in found if java_only.search(each)
    ] == []
    assert not [spec.name for spec in specs if spec.name.endswith(("Cloneable", "ModuleHolder"))]


def test_the_text_pages_alone():
    found = outline(read(FOLDER / "text", scope=in_frontend))
    modules = ["AvgPool1d", "ConstantPad3d", "InstanceNorm2d", "LPPool2d", "MaxUnpool2d"]
    assert [name for name in found if name.endswith("Impl")] == [f"{each}Impl" for each in modules]
    assert "? forward(? input, ? indices, ? output_size = ?)" in found["MaxUnpool2dImpl"]
    padding = "ConstantPadImpl(torch::ExpandingArray<6> padding, double value)"
    assert padding in found["ConstantPad3dImplBase"]


def test_pages_do_not_differ_from_themselves(specs):
    assert compare(specs, specs) == []
