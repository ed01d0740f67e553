"""Each container is put through the same steps as its twin."""

import copy
import operator
from collections import OrderedDict

import pytest
import torch
from torch.nn import Parameter
from torch.testing import assert_close

from modules.comparing import COPIERS, assert_alike, mlp, pair

LIST_STEPS = {
    "append": lambda c, nn: c.append(nn.Sigmoid()),
    "extend": lambda c, nn: c.extend(type(c)().append(nn.Sigmoid())),
    "insert": lambda c, nn: c.insert(1, nn.Sigmoid()),
    "set": lambda c, nn: operator.setitem(c, -2, nn.Sigmoid()),
    "set a Python module": lambda c, nn: operator.setitem(c, 1, torch.nn.Sigmoid()),
    "delete": lambda c, nn: operator.delitem(c, 1),
    "delete a slice": lambda c, nn: operator.delitem(c, slice(1, None)),
    "pop": lambda c, nn: c.pop(1),
    "+=": lambda c, nn: operator.iadd(c, type(c)().append(nn.Sigmoid())),
    "repeat a child": lambda c, nn: c.append(c[1]),
}


def outline(container):
    return [(name, type(child).__name__) for name, child in container._modules.items()]


@pytest.mark.parametrize("step", LIST_STEPS.values(), ids=LIST_STEPS)
def test_a_sequential_runs_what_it_now_holds(nn, step):
    model, twin = pair(nn, mlp)
    model(torch.randn(3, 4))
    step(model, nn), step(twin, torch.nn)
    assert outline(model) == outline(twin)
    assert_alike(model, twin, torch.randn(3, 4))
    assert_alike(copy.deepcopy(model), twin, torch.randn(3, 4))


@pytest.mark.parametrize("step", LIST_STEPS.values(), ids=LIST_STEPS)
def test_module_list(nn, step):
    modules, twin = pair(nn, lambda nn: nn.ModuleList(mlp(nn)))
    step(modules, nn), step(twin, torch.nn)
    assert outline(modules) == outline(twin) == outline(copy.deepcopy(modules))
    assert_close(modules.state_dict(), twin.state_dict())


def test_slices_sums_and_products_are_bound_containers(nn):
    model, modules = mlp(nn), nn.ModuleList(mlp(nn))
    for made, length in ((model[1:], 2), (model + model, 6), (model * 2, 6), (2 * model, 6)):
        assert (type(made), len(made)) == (nn.Sequential, length)
        assert made[-1] is model[-1]
    for made, length in ((modules[1:], 2), (modules + modules, 6)):
        assert (type(made), len(made)) == (nn.ModuleList, length)
    with pytest.raises(IndexError):
        model[3]


def test_a_sequential_takes_names_and_nests(nn):
    def build(nn):
        return nn.Sequential(OrderedDict(body=mlp(nn), empty=nn.Sequential(), act=torch.nn.GELU()))

    model, twin = pair(nn, build)
    assert model.body is model[0]
    assert_alike(model, twin, torch.randn(3, 4))
    model.body[1], twin.body[1] = nn.ELU(), torch.nn.ELU()
    assert_alike(model, twin, torch.randn(3, 4))


def test_a_sequential_of_bound_modules_makes_no_python_call(nn, monkeypatch):
    model, twin = pair(nn, lambda nn: nn.Sequential(mlp(nn), nn.ReLU()))
    for cls in (nn.Linear, nn.ReLU, nn.Tanh):
        monkeypatch.setattr(cls, "forward", None)
    assert_alike(model, twin, torch.randn(3, 4))


def test_a_sequential_notices_changes_to_its_children(nn):
    model, x = nn.Sequential(nn.Sequential(nn.MaxPool1d(2))), torch.randn(1, 4)
    pool, expected = model[0][0], model(x)
    with pool.register_forward_hook(lambda module, args, output: output + 1):
        assert_close(model(x), expected + 1)
    assert_close(model(x), expected)
    pool.return_indices = True
    assert len(model(x)) == 2
    pool.forward = torch.neg
    assert_close(model(x), -x)
    del pool.forward, pool.return_indices
    assert_close(model(x), expected)


def test_a_sequential_passes_on_any_value(nn):
    lstm, x = nn.LSTM(4, 3), torch.randn(5, 2, 4)
    assert_close(nn.Sequential(lstm, torch.nn.Identity())(x), lstm(x))
    bilinear = nn.Bilinear(4, 4, 2)
    assert_close(nn.Sequential(bilinear, nn.ReLU())(x, x), bilinear(x, x).relu())


def test_a_sequential_refuses_what_is_no_module_and_itself(nn):
    with pytest.raises(TypeError, match="not a Module"):
        nn.Sequential(torch.relu)
    model = mlp(nn)
    with pytest.raises(ValueError, match="its own parent"):
        model.append(nn.Sequential(model))
    assert len(model) == 3


def test_module_dict(nn):
    modules = nn.ModuleDict({"b": nn.Linear(2, 2), "a": torch.nn.ReLU()})
    modules["c"] = tanh = nn.Tanh()
    modules.update([("a", nn.ELU()), ("d", nn.GELU())])
    assert modules.pop("c") is tanh
    del modules["d"]
    assert outline(modules) == [("b", "Linear"), ("a", "ELU")]
    assert ("a" in modules, "c" in modules, len(modules)) == (True, False, 2)
    assert list(modules.state_dict()) == ["b.weight", "b.bias"]
    with pytest.raises(KeyError):
        modules["c"]
    modules.clear()
    assert not list(modules.parameters())


def test_parameter_list(nn):
    first = Parameter(torch.ones(1))
    values = nn.ParameterList([first, torch.ones(2)])
    values.append(torch.ones(3)).extend([torch.ones(4)])
    values[1] = torch.ones(5)
    assert values[0] is first
    assert [len(value) for value in values] == [1, 5, 3, 4]
    assert (type(values[1:]), len(values[1:])) == (nn.ParameterList, 3)
    assert list(values.state_dict()) == ["0", "1", "2", "3"]
    assert all(type(value) is Parameter for value in values.double())


def test_parameter_dict(nn):
    def build(nn):
        values = nn.ParameterDict({"b": torch.ones(1), "a": torch.ones(2), "c": torch.ones(3)})
        values["d"], values["note"] = torch.ones(4), "no tensor"
        del values["c"]
        values.setdefault("e", values.pop("b"))
        return values

    values, twin = pair(nn, build)
    assert list(values) == list(twin) == list(values.copy()) == list(copy.deepcopy(values))
    assert list(values.state_dict()) == list(twin.state_dict())
    assert (values["note"], values.get("c")) == ("no tensor", None)
    assert type(values.copy()) is nn.ParameterDict


@pytest.mark.parametrize("copier", COPIERS)
def test_containers_copy_with_contents_of_every_kind(nn, copier):
    shared = nn.Linear(2, 2)
    model = nn.ModuleDict(
        {
            "list": nn.ModuleList([shared, torch.nn.PReLU(), nn.Sequential(shared)]),
            "values_": nn.ParameterList([shared.weight, torch.ones(2)]),
        }
    )
    duplicate = copier(model)
    assert_close(duplicate.state_dict(), model.state_dict())
    assert duplicate["list"][0] is duplicate["list"][2][0]
    assert duplicate["values_"][0] is duplicate["list"][0].weight is not shared.weight
    assert len(duplicate["values_"]) == 2


def test_the_repr_shows_the_contents(nn):
    text = repr(nn.Sequential(nn.ModuleList([nn.ReLU()]), torch.nn.Tanh()))
    assert text.splitlines() == [
        "torch::nn::Sequential(",
        "  (0): torch::nn::ModuleList(",
        "    (0): torch::nn::ReLU()",
        "  )",
        "  (1): Tanh()",
        ")",
    ]
