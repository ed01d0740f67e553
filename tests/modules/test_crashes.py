"""No input from Python ends the interpreter. fuzzing.py, run alone, looks much further."""

import copy
import sys

import pytest
import torch

from commands import ROOT, run
from modules.comparing import encoder_layer


def test_bad_input_to_every_module_and_function(torchcpp):
    command = [sys.executable, ROOT / "tests/modules/fuzzing.py", 60]
    assert run(command, ROOT, PYTHONPATH=str(ROOT / "generated")).stdout == ""


def test_the_fuzzer_reports_crashes_and_unexpected_exceptions():
    code = """
import os
from modules.fuzzing import BAD_VALUE, findings

def doing(action):
    def case(dice, step):
        with step(BAD_VALUE, "set"):
            action()
    return case

actions = {"crash": os.abort, "refusal": lambda: int("x"), "bug": lambda: {}["key"]}
print(*findings({name: doing(action) for name, action in actions.items()}, 2), sep="|")
"""
    report = run([sys.executable, "-c", code], ROOT / "tests").stdout.strip().split("|")
    crash, bug = "crash: (set) ended with SIGABRT", "bug: (set) raised KeyError('key')"
    assert report == [crash, crash, bug, bug]


def test_a_subclass_that_skips_its_bases_constructor(nn):
    classes = [getattr(nn, name) for name in nn.__all__]
    for base in (cls for cls in classes if isinstance(cls, type)):
        instance = type("Lazy", (base,), {"__init__": lambda self: None})()
        if isinstance(instance, torch.nn.Module):
            for use in (lambda m: m(torch.ones(1)), repr, copy.deepcopy, nn.Sequential):
                with pytest.raises(AttributeError, match=r"must call super\(\).__init__\(\)"):
                    use(instance)
        else:
            with pytest.raises(TypeError):
                nn.Linear(instance)


def test_a_method_of_another_class(nn):
    with pytest.raises(TypeError, match=r"a method of nn\.Linear was called on a nn\.ReLU"):
        nn.Linear.forward(nn.ReLU(), torch.ones(1))


@pytest.mark.parametrize(
    "call",
    [
        lambda nn: nn.MultiheadAttention(4, 0),
        lambda nn: nn.MultiheadAttention(nn.MultiheadAttentionOptions(4, 0)),
        lambda nn: nn.Transformer(4, 0),
        lambda nn: nn.TransformerDecoderLayer(4, 0),
        lambda nn: nn.init.orthogonal_(torch.ones(0, 2)),
    ],
)
def test_sizes_that_cpp_would_divide_by(nn, call):
    with pytest.raises(ValueError, match=r"must be positive|no rows"):
        call(nn)


def test_an_option_is_checked_where_cpp_calls_its_module(nn):
    model, x = nn.Sequential(encoder_layer(nn)), torch.ones(3, 2, 4)
    model(x)
    model[0].self_attn.options.num_heads(0)
    for use in (lambda: model(x), model[0].self_attn.reset):
        with pytest.raises(ValueError, match="num_heads must be positive"):
            use()
    model[0].self_attn.num_heads = 2
    assert model(x).shape == x.shape


def test_an_lstm_weight_of_the_wrong_shape(nn):
    lstm, x = nn.LSTM(4, 3), torch.ones(3, 2, 4)
    lstm(x)
    lstm.weight_ih_l0 = torch.nn.Parameter(torch.ones(2, 0))
    with pytest.raises(ValueError, match="do not fit"):
        lstm(x)
    lstm.hidden_size = 5
    lstm.reset()
    assert lstm(x)[0].shape == (3, 2, 5)
