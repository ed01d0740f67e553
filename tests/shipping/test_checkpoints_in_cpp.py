"""Checkpoints cross to and from a C++ program that links no Python."""

from collections import OrderedDict

import pytest
import torch

from commands import PROJECTS, run
from torchbindgen.build.toolchain import find_compiler, find_torch

X = torch.arange(6.0).reshape(2, 3).sin()


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    folder, libtorch = tmp_path_factory.mktemp("program"), find_torch()
    libraries = libtorch.root / "lib"
    command = [*find_compiler(), f"-std=c++{libtorch.standard}", PROJECTS / "archives/archives.cpp"]
    command += ["-isystem", libtorch.root / "include", "-isystem", libtorch.frontend]
    run([*command, f"-L{libraries}", f"-Wl,-rpath,{libraries}", "-ltorch_cpu", "-lc10"], folder)
    assert "python" not in run(["objdump", "-p", "a.out"], folder).stdout.split("RUNPATH")[0]
    return lambda action, cwd: float(run([folder / "a.out", action], cwd).stdout)


def model(nn, activation="relu"):
    body = nn.Sequential(nn.Linear(3, 4, bias=False), nn.BatchNorm1d(4))
    return nn.Sequential(OrderedDict(body=body, **{activation: nn.ReLU()}, head=nn.Linear(4, 1)))


def output(module):
    return pytest.approx(module.eval()(X).sum().item(), abs=1e-5)


def step(module, optimizer):
    optimizer.zero_grad()
    module.train()(X).square().sum().backward()
    optimizer.step()


@pytest.fixture(params=["bound", "plain"])
def nn(request, torchcpp):
    return torchcpp.nn if request.param == "bound" else torch.nn


def test_python_loads_what_cpp_saved(torchcpp, nn, program, tmp_path):
    expected = program("save", tmp_path)
    module = model(nn, activation="only_in_python")
    torchcpp.load(module, tmp_path / "model.pt")
    assert expected == output(module)
    assert module.body[1].num_batches_tracked == 1


def test_cpp_loads_what_python_saved(torchcpp, nn, program, tmp_path):
    module = model(nn)
    module(torch.randn(5, 3))
    torchcpp.save(module, tmp_path / "model.pt")
    assert program("load", tmp_path) == output(module)


def test_cpp_gets_an_entry_for_a_stateless_child_that_only_it_has(torchcpp, program, tmp_path):
    module = model(torch.nn, activation="only_in_python")
    torchcpp.save(module, tmp_path / "model.pt", like=model(torchcpp.nn))
    assert program("load", tmp_path) == output(module)


def test_training_passes_back_and_forth(torchcpp, program, tmp_path):
    program("save", tmp_path)
    module = model(torchcpp.nn)
    optimizer = torchcpp.optim.Adam(module.parameters(), lr=0.1)
    torchcpp.load(module, tmp_path / "model.pt")
    torchcpp.load(optimizer, tmp_path / "optimizer.pt")
    step(module, optimizer)
    assert {state["step"] for state in optimizer.state.values()} == {2}
    torchcpp.save(module, tmp_path / "model.pt")
    torchcpp.save(optimizer, tmp_path / "optimizer.pt")
    step(module, optimizer)
    assert program("resume", tmp_path) == output(module)
