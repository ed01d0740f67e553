"""The five steps of the GPT-2 example, on its tiny random model."""

import os
import re
import shutil
import sys
from pathlib import Path

import pytest

from commands import ROOT, run
from snippets import blocks

PATH = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
BUILT = shutil.ignore_patterns("build", "generated", "specs", "generate", "output")
WITHOUT_DOWNLOAD = """
from transformers import GPT2Config, GPT2LMHeadModel

GPT2LMHeadModel.from_pretrained = lambda name: GPT2LMHeadModel(GPT2Config(n_layer=6))
"""


@pytest.fixture(scope="module")
def example(tmp_path_factory):
    folder = tmp_path_factory.mktemp("examples") / "gpt2"
    shutil.copytree(ROOT / "examples/gpt2", folder, ignore=BUILT)
    return folder, run(["make", "TINY=1"], folder, PATH=PATH, HF_HUB_OFFLINE="1").stdout


def test_every_step_runs(example):
    folder, printed = example
    assert re.findall(r"^(\d)\. ", printed, re.MULTILINE) == list("12345")
    assert len(re.findall(r"^onnxruntime at", printed, re.MULTILINE)) == 3
    assert (folder / "output/tiny/layers.png").read_bytes().startswith(b"\x89PNG")


def test_the_square_matrices_are_transposed(example):
    assert re.search(
        r"blocks\.1\.attention\.out\.weight .*h\.1\.attn\.c_proj\.weight\.T", example[1]
    )


def test_the_program_continues_the_prompt_as_python_does(example):
    output = example[0] / "output/tiny"
    text = (output / "from_cpp.txt").read_text()
    assert text == (output / "from_python.txt").read_text()
    assert re.fullmatch(r"The best way to test a C\+\+ model is.{11,}\n", text)


def test_the_program_links_no_python(example):
    libraries = run(["ldd", "generate"], example[0]).stdout
    assert "libtorch_cpu" in libraries
    assert "libpython" not in libraries
    assert "libtorch_python" not in libraries


def test_the_program_says_when_nothing_is_saved(example):
    result = run(["./generate", "nowhere", "The", "1"], example[0], check=False)
    assert result.returncode == 1
    assert "there is no saved model in nowhere" in result.stderr


def test_the_readmes_snippet(example):
    code = "\n".join([WITHOUT_DOWNLOAD, *blocks(ROOT / "README.md", "python")])
    printed = run([sys.executable, "-c", code], example[0], HF_HUB_OFFLINE="1").stdout
    assert "torch.Size([1, 4, 3072])" in printed
