"""The examples, run as their README says, and the wheel of one."""

import os
import re
import shutil
import sys
import zipfile
from pathlib import Path

import pytest
import torch

from commands import ROOT, python, regenerate, run
from snippets import WITH_RESNET, blocks, pages_with

PATH = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
IGNORED = shutil.ignore_patterns("build", "generated", "specs", "predict", "*.pt*")


def copied(name, folder):
    return shutil.copytree(ROOT / "examples" / name, folder / name, ignore=IGNORED)


@pytest.fixture(scope="module")
def resnet(tmp_path_factory):
    folder = copied("resnet", tmp_path_factory.mktemp("examples"))
    return folder, run(["make"], folder, PATH=PATH).stdout


@pytest.fixture(scope="module")
def installed(resnet, tmp_path_factory):
    """A folder with the example's wheel installed, and its build gone."""
    folder, target = resnet[0], tmp_path_factory.mktemp("site")
    inputs = ["--header", "resnet.h", "--source", "resnet.cpp", "--package", "resnet"]
    regenerate("wheel", *inputs, "--package-version", "1.2", cwd=folder)
    (wheel,) = (folder / "dist").iterdir()
    run([sys.executable, "-m", "pip", "install", "--no-deps", "--target", target, wheel], folder)
    shutil.rmtree(folder / "build")
    shutil.rmtree(folder / "generated")
    return target, wheel


def test_the_loss_falls_and_cpp_reads_the_checkpoint(resnet):
    losses = list(map(float, re.findall(r"loss (\S+)", resnet[1])))
    assert losses[-1] < losses[0] / 5
    in_python, in_cpp = (list(map(float, m)) for m in re.findall(r"logits: (\S+) (\S+)", resnet[1]))
    assert in_cpp == pytest.approx(in_python, abs=1e-3)


def test_the_exported_program_needs_no_binding(resnet):
    code = f"""
import sys, torch
horizontal = (torch.arange(12) % 2).float()[:, None].repeat(1, 1, 1, 12)
assert torch.export.load({str(resnet[0] / "resnet.pt2")!r}).module()(horizontal).argmax() == 0
assert "resnet" not in sys.modules
"""
    python(code)


@pytest.mark.parametrize("page", [p for p in pages_with("python") if p.name in WITH_RESNET])
def test_the_snippets_that_use_it(resnet, page):
    run([sys.executable, "-c", "\n".join(blocks(page, "python"))], resnet[0])


def test_the_wheel_has_tags_stubs_and_a_pin(installed):
    wheel = installed[1]
    interpreter = f"cp{sys.version_info.major}{sys.version_info.minor}"
    assert wheel.name.startswith(f"resnet-1.2-{interpreter}-{interpreter}-manylinux")
    with zipfile.ZipFile(wheel) as archive:
        assert {"resnet/__init__.pyi", "resnet/py.typed"} <= set(archive.namelist())
        assert len([name for name in archive.namelist() if ".so" in name]) == 1
        metadata = archive.read("resnet-1.2.dist-info/METADATA").decode()
    assert f"Requires-Dist: torch=={torch.__version__.partition('+')[0]}\n" in metadata


def test_the_wheel_works_without_torchbindgen(installed):
    code = """
import sys
sys.modules["torchbindgen"] = None
import resnet, torch
assert resnet.ResNet(3)(torch.ones(2, 1, 8, 8)).shape == (2, 3)
"""
    python(code, installed[0])


def test_under_another_torch_the_package_says_to_rebuild(installed):
    code = "import torch; torch.__version__ = '2.99.0'; import resnet"
    message = python(code, installed[0], check=False).stderr
    assert "but torch 2.99.0 is installed. Rebuild it with regenerate-bindings" in message


def test_javadoc_chooses_the_classes_and_names_the_instantiations(tmp_path):
    folder = copied("javadoc", tmp_path)
    regenerate(cwd=folder)
    assert run([sys.executable, "demo.py"], folder).stdout == "[[2.0, 3.0], [5.0, 6.0]]\n['gain']\n"
    assert "Scratch" not in (folder / "generated/filters/__init__.py").read_text()
    regenerate("check", cwd=folder)
