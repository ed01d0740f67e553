"""Whatever replaces a tensor, a child or an option on one side shows on the other."""

import copy

import pytest
import torch
from torch.nn import Parameter
from torch.nn.utils import prune
from torch.testing import assert_close

from modules.comparing import assert_alike, encoder, encoder_layer, normed, pair


def test_an_absent_bias_is_none_until_one_is_assigned(nn):
    linear, x = nn.Linear(4, 2, bias=False), torch.randn(3, 4)
    assert linear.bias is None
    assert list(linear.state_dict()) == ["weight"]
    linear.bias = Parameter(torch.ones(2))
    assert_close(linear(x), x @ linear.weight.T + 1)
    linear.bias = None
    assert_close(linear(x), x @ linear.weight.T)


def test_a_plain_tensor_is_no_parameter(nn):
    with pytest.raises(TypeError, match="as parameter 'weight'"):
        nn.Linear(4, 2).weight = torch.ones(2, 4)


def test_tied_weights_share_gradients_and_stay_tied(nn):
    def tied(nn):
        model = nn.Sequential(nn.Embedding(5, 4), nn.Linear(4, 5))
        model[1].weight = model[0].weight
        return model

    model, twin = pair(nn, tied)
    for each in (model, copy.deepcopy(model), copy.deepcopy(model).double().float()):
        assert each[0].weight is each[1].weight
        assert_alike(each, twin, torch.tensor([1, 3]))


def test_two_names_of_one_module_can_be_tied_and_untied(nn):
    cell, twin = pair(nn, lambda nn: nn.GRUCell(3, 3))
    for each in (cell, twin):
        each.weight_hh = each.weight_ih
    assert_alike(cell, twin, torch.randn(2, 3), torch.randn(2, 3))
    assert_alike(copy.deepcopy(cell), twin, torch.randn(2, 3), torch.randn(2, 3))
    for each in (cell, twin):
        each.weight_ih = Parameter(torch.ones(9, 3))
    assert_alike(cell, twin, torch.randn(2, 3), torch.randn(2, 3))


@pytest.mark.parametrize("name", ["LSTM", "GRU", "RNN"])
def test_an_assigned_weight_reaches_the_flat_weights(nn, name):
    rnn, twin = pair(nn, lambda nn: getattr(nn, name)(3, 4, 2, bidirectional=True))
    value = torch.randn_like(twin.weight_hh_l1_reverse)
    for each in (rnn, twin):
        each.weight_hh_l1_reverse = Parameter(value.clone())
    assert_alike(rnn, twin, torch.randn(5, 2, 3))


def test_packed_sequences_run(nn):
    lstm, twin = pair(nn, lambda nn: nn.LSTM(3, 4))
    sequences = [torch.randn(2, 3), torch.randn(4, 3)]
    packed = torch.nn.utils.rnn.pack_sequence(sequences, enforce_sorted=False)
    assert type(lstm(packed)[0]) is torch.nn.utils.rnn.PackedSequence
    assert_close(lstm(packed), twin(packed))


@pytest.mark.parametrize("initial", [None, torch.ones(3)])
@pytest.mark.parametrize(
    ("loss", "name"),
    [
        ("BCELoss", "weight"),
        ("BCEWithLogitsLoss", "weight"),
        ("BCEWithLogitsLoss", "pos_weight"),
        ("CrossEntropyLoss", "weight"),
        ("NLLLoss", "weight"),
        ("MultiMarginLoss", "weight"),
        ("MultiLabelSoftMarginLoss", "weight"),
    ],
)
def test_the_weight_of_a_loss_follows_its_buffer(nn, loss, name, initial):
    module, twin = pair(nn, lambda nn: getattr(nn, loss)(**{name: initial}))
    x = torch.rand(2, 3).double()
    target = x.round() if "BCE" in loss or "Label" in loss else torch.tensor([0, 2])
    for each in (module, twin):
        setattr(each, name, torch.tensor([1.0, 2.0, 5.0]))
        each.double()
    assert_close(module.state_dict(), twin.state_dict())
    assert_close(module(x, target), twin(x, target))
    assert_close(copy.deepcopy(module)(x, target), twin(x, target))


def test_buffers_that_cpp_updates_show_in_python(nn):
    model, twin = pair(nn, normed)
    for _ in range(2):
        assert_alike(model, twin, torch.randn(5, 4))
    assert_close(model.state_dict(), twin.state_dict())
    assert model[1].num_batches_tracked == 2


def test_modes_reach_children_that_cpp_calls(nn):
    layer, x = nn.TransformerEncoderLayer(4, 2, 8, dropout=0.0), torch.randn(3, 2, 4)
    expected = layer(x)
    layer.dropout1.p = 1.0
    assert not torch.allclose(layer(x), expected)
    layer.dropout1.eval()
    assert_close(layer(x), expected)
    assert layer.eval() is layer
    layer.dropout1.training = True
    assert not torch.allclose(layer(x), expected)


def test_children_keep_their_class_and_identity_and_can_be_called(nn):
    model, twin = pair(nn, encoder)
    assert type(model.layers) is nn.ModuleList
    assert type(model.layers[1].self_attn.out_proj) is nn.Linear
    assert model.layers[0].linear1 is model.get_submodule("layers.0.linear1")
    assert_alike(model.layers[1], twin.layers[1], torch.randn(3, 2, 4))


def test_a_child_can_be_replaced_by_one_of_its_class(nn):
    layer, twin = pair(nn, encoder_layer)
    layer.linear1, twin.linear1 = pair(nn, lambda nn: nn.Linear(4, 8, bias=False))
    assert_alike(layer, twin, torch.randn(3, 2, 4))
    assert_alike(copy.deepcopy(layer), twin, torch.randn(3, 2, 4))


def test_a_type_erased_child_can_be_any_module(nn):
    model, twin = pair(nn, encoder)
    model.norm, twin.norm = torch.nn.Softsign(), torch.nn.Softsign()
    assert_alike(model, twin, torch.randn(3, 2, 4))
    assert_alike(copy.deepcopy(model), twin, torch.randn(3, 2, 4))
    model.norm = twin.norm = None
    assert_alike(model, twin, torch.randn(3, 2, 4))


def test_options_write_through_both_ways(nn):
    relu, x = nn.LeakyReLU(0.5), -torch.ones(1)
    relu.negative_slope = 0.25
    assert (relu(x).item(), relu.options.negative_slope()) == (-0.25, 0.25)
    relu.options.negative_slope(2.0)
    assert (relu(x).item(), relu.negative_slope) == (-2.0, 2.0)
    relu.options = nn.LeakyReLUOptions(negative_slope=3.0)
    assert relu(x).item() == -3.0
    with pytest.raises(TypeError, match="negative_slope"):
        relu.negative_slope = "steep"


def test_python_can_register_more(nn):
    linear = nn.Linear(4, 2)
    linear.scale = Parameter(torch.ones(1))
    linear.register_buffer("steps", torch.tensor(0), persistent=False)
    linear.extra = torch.nn.PReLU()
    linear(torch.randn(4))
    for each in (linear, copy.deepcopy(linear)):
        assert list(each.state_dict()) == ["weight", "bias", "scale", "extra.weight"]
        assert each.steps == 0
    del linear.scale, linear.extra
    assert list(linear.state_dict()) == ["weight", "bias"]


def test_the_callers_tensor_does_not_become_a_parameter(nn):
    table = torch.randn(5, 3)
    embedding = nn.Embedding.from_pretrained(table)
    assert type(table) is torch.Tensor
    assert not embedding.weight.requires_grad
    assert_close(copy.deepcopy(embedding)(torch.tensor([2])), table[2:3])


def test_requires_grad_zero_grad_and_apply(nn):
    layer = encoder_layer(nn)
    layer.linear1.requires_grad_(False)
    layer(torch.randn(3, 2, 4)).sum().backward()
    assert layer.linear1.weight.grad is None
    assert layer.linear2.weight.grad is not None
    layer.zero_grad()
    assert layer.linear2.weight.grad is None
    visited = []
    assert layer.apply(visited.append) is layer
    assert set(visited) == set(layer.modules())


@pytest.mark.parametrize("setting", ["swap", "overwrite"])
def test_the_future_ways_of_conversion(nn, setting):
    switch = getattr(torch.__future__, f"set_{setting}_module_params_on_conversion")
    model, twin = pair(nn, normed)
    switch(True)
    try:
        model.double().load_state_dict(twin.double().state_dict())
    finally:
        switch(False)
    assert_alike(model, twin, torch.randn(5, 4).double())


def test_a_shallow_copy_shares_tensors(nn):
    layer, x = encoder_layer(nn), torch.randn(3, 2, 4)
    duplicate = copy.copy(layer)
    assert duplicate.linear1 is layer.linear1
    assert_close(duplicate(x), layer(x))


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@pytest.mark.parametrize("build", [encoder, lambda nn: nn.LSTM(4, 3, 2)])
def test_cuda(nn, build):
    module, twin = pair(nn, build)
    x = torch.randn(3, 2, 4, device="cuda")
    assert_alike(module.cuda(), twin.cuda(), x)
    assert_alike(copy.deepcopy(module), twin, x)
    assert_alike(module.cpu(), twin.cpu(), x.cpu())


def test_reset_keeps_what_python_registered(nn):
    linear = nn.Linear(4, 2)
    linear.scale, linear.act = Parameter(torch.ones(1)), torch.nn.PReLU()
    prune.identity(linear, "bias")
    weight, keys = linear.weight, set(linear.state_dict())
    linear.reset()
    assert linear.weight is not weight
    assert set(linear.state_dict()) == keys
    assert_close(linear(torch.ones(4)), linear.weight.sum(1) + linear.bias_orig)
