"""Constructors, options, and the types and errors that cross."""

import inspect

import pytest
import torch
from torch.testing import assert_close

from modules.comparing import COPIERS, assert_alike, pair


@pytest.mark.parametrize(
    ("build", "shape"),
    [
        (lambda nn: nn.InstanceNorm2d(3), (2, 3, 4, 4)),
        (lambda nn: nn.InstanceNorm2d(3, 0.1, 0.5, True, True), (2, 3, 4, 4)),
        (lambda nn: nn.LPPool2d(2, 2), (2, 3, 5, 5)),
        (lambda nn: nn.LPPool2d(3, (3, 2), stride=(2, 1), ceil_mode=True), (2, 3, 6, 5)),
        (lambda nn: nn.ConstantPad3d((1, 0, 2, 1, 0, 3), 3.5), (1, 2, 3, 3, 3)),
        (lambda nn: nn.AvgPool1d(3, stride=2), (2, 4, 16)),
        (lambda nn: nn.AvgPool1d(3, 2, 1, True, False), (2, 4, 16)),
    ],
)
def test_the_documented_classes_equal_their_twins(nn, build, shape):
    module, twin = pair(nn, build)
    assert_alike(module, twin, torch.rand(shape) + 0.1)
    assert_close(module.state_dict(), twin.state_dict())


@pytest.mark.parametrize("output_size", [None, (5, 5), torch.Size([1, 2, 5, 5])])
def test_unpooling_equals_its_twin(nn, output_size):
    def round_trip(nn, x):
        pooled, indices = nn.MaxPool2d(2, return_indices=True)(x)
        result = nn.MaxUnpool2d(2)(pooled, indices, output_size=output_size)
        assert_close(nn.functional.max_unpool2d(pooled, indices, 2, None, 0, output_size), result)
        return result, torch.autograd.grad(result.square().sum(), x)

    x = torch.randn(1, 2, *(output_size or (4, 4))[-2:], requires_grad=True)
    assert_close(round_trip(nn, x), round_trip(torch.nn, x))


def test_arguments_and_options_make_the_same_module(nn):
    made = [
        nn.AvgPool1d(3, 2),
        nn.AvgPool1d(kernel_size=[3], stride=2),
        nn.AvgPool1d(nn.AvgPool1dOptions(3).stride(2)),
        nn.AvgPool1d(options=nn.AvgPool1dOptions(3, stride=2)),
    ]
    assert {repr(pool) for pool in made} == {
        "torch::nn::AvgPool1d(kernel_size=3, stride=2, padding=0)"
    }


def test_a_module_does_not_follow_the_options_it_was_given(nn):
    options = nn.Conv1dOptions(1, 1, 3)
    conv = nn.Conv1d(options)
    options.stride(2).out_channels(5)
    assert conv.stride == COPIERS[0](conv).stride == (1,)


def test_device_and_dtype(nn):
    norm = nn.BatchNorm1d(3, device="meta", dtype=torch.float64)
    assert (norm.weight.device.type, norm.running_mean.dtype) == ("meta", torch.float64)
    assert norm.num_batches_tracked.dtype == torch.int64
    with torch.device("meta"):
        assert nn.Linear(2, 2).weight.is_meta
        assert nn.Linear(nn.LinearOptions(2, 2)).weight.is_meta
        assert not nn.Linear(2, 2, device="cpu").weight.is_meta
    assert torch.nn.utils.skip_init(nn.Linear, 2, 3)(torch.ones(2)).shape == (3,)


def test_an_argument_that_cpp_lacks(nn):
    attention, x = nn.MultiheadAttention(4, 2, batch_first=False), torch.randn(3, 2, 4)
    assert attention(x, x, x, need_weights=False, is_causal=False)[1] is None
    with pytest.raises(NotImplementedError, match="'batch_first'"):
        nn.MultiheadAttention(4, 2, batch_first=True)
    with pytest.raises(NotImplementedError, match="'is_causal'"):
        attention(x, x, x, is_causal=True)


def test_forward_takes_the_twins_names(nn):
    lstm, twin = pair(nn, lambda nn: nn.LSTM(4, 3))
    arguments = {"input": torch.randn(5, 2, 4), "hx": tuple(torch.randn(2, 1, 2, 3))}
    result = lstm(**arguments)
    assert (type(result), type(result[1])) == (tuple, tuple)
    assert_close(result, twin(**arguments))


def test_signatures_are_the_twins(nn):
    def spelled(cls):
        return [(p.name, p.default) for p in inspect.signature(cls).parameters.values()]

    for name in ("Conv2d", "Embedding", "CrossEntropyLoss", "MultiheadAttention"):
        assert spelled(getattr(nn, name)) == spelled(getattr(torch.nn, name))


def test_options_chain_compare_and_print(nn):
    options = nn.LinearOptions(2, 3)
    assert options.bias(False) is options
    assert options.bias() is False
    assert options == nn.LinearOptions(2, out_features=3, bias=False) != nn.LinearOptions(2, 3)
    assert repr(options) == "LinearOptions(in_features=2, out_features=3, bias=False)"
    with pytest.raises(TypeError, match="no option or field 'bais'"):
        nn.LinearOptions(2, 3, bais=False)
    with pytest.raises(AttributeError, match=r"\.bias\(value\)"):
        options.bias = True


@pytest.mark.parametrize("copier", COPIERS)
def test_options_copy(nn, copier):
    for options in (
        nn.Conv2dOptions(1, 2, (3, 4)).padding("same").padding_mode("reflect"),
        nn.AdaptiveAvgPool2dOptions((None, 7)),
        nn.NLLLossOptions(weight=torch.rand(3), reduction="sum"),
    ):
        assert copier(options) == options
        assert repr(copier(options)) == repr(options)


def test_values_have_pythons_types(nn):
    conv = nn.Conv2d(1, 1, [3, 2], padding="valid", padding_mode="zeros")
    assert (conv.kernel_size, conv.stride, conv.padding) == ((3, 2), (1, 1), "valid")
    assert (nn.MSELoss().reduction, nn.Embedding(2, 2).max_norm) == ("mean", None)
    assert nn.NLLLossOptions().weight() is None
    assert nn.AdaptiveAvgPool2d((None, 7))(torch.ones(1, 5, 9)).shape == (1, 5, 7)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda nn: nn.Conv2d(1, 1, (3, 3, 3)), ValueError, "kernel_size"),
        (lambda nn: nn.MSELoss(reduction="average"), ValueError, "mean"),
        (lambda nn: nn.Linear(2.5, 2), TypeError, "in_features"),
        (lambda nn: nn.Linear(2**70, 2), ValueError, "in_features"),
        (lambda nn: nn.Linear(nn.ReLUOptions()), TypeError, "LinearOptions"),
        (lambda nn: nn.ReLU()(None), TypeError, "input"),
        (lambda nn: nn.ReLU()([1.0]), TypeError, "input"),
    ],
)
def test_a_wrong_argument_is_named(nn, call, error, message):
    with pytest.raises(error, match=message):
        call(nn)


@pytest.mark.parametrize(
    "call",
    [
        lambda nn: nn.Linear(2, 2)(torch.ones(1, 3)),
        lambda nn: nn.Embedding(2, 2)(torch.tensor([5])),
        lambda nn: nn.Softmax(3)(torch.ones(2)),
        lambda nn: nn.Sequential(nn.GELU())(torch.ones(2, dtype=torch.int64)),
    ],
)
def test_errors_are_those_that_torch_raises(nn, call):
    with pytest.raises((RuntimeError, IndexError)) as expected:
        call(torch.nn)
    with pytest.raises(expected.type) as found:
        call(nn)
    assert (found.type, str(found.value)) == (expected.type, str(expected.value))


def test_warnings_and_errors_of_callbacks_pass_through_cpp(nn):
    with pytest.warns(UserWarning, match="target size"):
        nn.MSELoss()(torch.ones(2, 1), torch.ones(2))
    with pytest.raises(ZeroDivisionError):
        nn.Functional(lambda x: 1 / 0)(torch.ones(1))
