import os
import sys

import pytest

from commands import ROOT, run

CALLS = """\
import torch
import zoo
from torchcpp import nn, optim

x = torch.ones(1, 2, 8)
pool = nn.AvgPool1d(nn.AvgPool1dOptions(3).stride(2))
y: torch.Tensor = nn.Conv1d(2, 2, 3, padding="same", padding_mode="reflect")(pool(x))
output, (hidden, cell) = nn.LSTM(8, 4)(x, hx=None)
nn.AdaptiveAvgPool2d((None, 7))
nn.Sequential(nn.ReLU(), torch.nn.Tanh())[0]
nn.functional.mse_loss(x, x, reduction="sum").backward
optim.SGD(nn.Linear(1, 1).parameters(), lr=0.1).step()
count: int = zoo.summarize(zoo.Affine(8, slope=1.0)(x)).count
nn.Conv1d(2, 2, 3, padding_mode="mirror")  # wrong
nn.Linear(2)  # wrong
pool("x")  # wrong
nn.AvgPool1dOptions(3).ceil_mode("yes")  # wrong
name: str = zoo.doubled(2)  # wrong
"""


@pytest.fixture
def mypy(torchcpp, zoo_folder):
    folders = os.pathsep.join(map(str, (ROOT / "generated", zoo_folder / "generated")))

    def check(module, *arguments):
        command = [sys.executable, "-m", module, *arguments]
        return run(command, zoo_folder, check=False, MYPYPATH=folders, PYTHONPATH=folders).stdout

    return check


def test_strict_mypy_rejects_the_wrong_calls_and_nothing_else(mypy, zoo_folder):
    (zoo_folder / "calls.py").write_text(CALLS)
    output = mypy("mypy", "--strict", "--no-silence-site-packages", "calls.py")
    errors = [line.split(":")[:2] for line in output.splitlines() if ": error:" in line]
    ours = {(file, int(line)) for file, line in errors if "site-packages" not in file}
    lines = enumerate(CALLS.splitlines(), start=1)
    assert ours == {("calls.py", number) for number, line in lines if "# wrong" in line}, output


def test_the_stubs_of_a_users_package_match_it(mypy):
    assert "Success" in mypy("mypy.stubtest", "zoo")


def test_stubs_have_docstrings_and_no_cpp_types(torchcpp):
    stub = (ROOT / "generated/torchcpp/nn/__init__.pyi").read_text()
    code = "".join(stub.split('"""')[::2])
    assert "Applies a linear transformation" in stub
    assert "::" not in code and "ExpandingArray" not in code
