"""Compares modules by what they compute."""

import copy
import io
import pickle

import torch
from torch.testing import assert_close
from torch.utils._pytree import tree_leaves


def through_torch_save(value):
    stream = io.BytesIO()
    torch.save(value, stream)
    return torch.load(io.BytesIO(stream.getvalue()), weights_only=False)


def through_pickle(value):
    return pickle.loads(pickle.dumps(value))


COPIERS = [copy.deepcopy, through_pickle, through_torch_save]


def tensors_of(result):
    return [leaf for leaf in tree_leaves(result) if torch.is_tensor(leaf)]


def outputs(module, *inputs):
    """Seeded, so that dropout repeats."""
    torch.default_generator.manual_seed(1)
    return tensors_of(module(*inputs))


def gradients(module, *inputs):
    """The outputs, and the gradients of the first input and the parameters."""
    inputs = [inputs[0].clone().requires_grad_(inputs[0].is_floating_point()), *inputs[1:]]
    module.zero_grad()
    results = outputs(module, *inputs)
    sum(y.sin().sum() for y in results if y.requires_grad).backward()
    return results, inputs[0].grad, {n: p.grad for n, p in module.named_parameters()}


def assert_alike(module, twin, *inputs):
    assert_close(gradients(module, *inputs), gradients(twin, *inputs))


def pair(nn, build):
    """What `build` makes of the bindings and of torch.nn, with the same weights."""
    module, twin = build(nn), build(torch.nn)
    module.load_state_dict(twin.state_dict())
    return module, twin


def mlp(nn):
    return nn.Sequential(nn.Linear(4, 6), nn.Tanh(), nn.Linear(6, 2))


def normed(nn):
    return nn.Sequential(nn.Linear(4, 6, bias=False), nn.BatchNorm1d(6), nn.ReLU(), nn.Linear(6, 2))


def encoder_layer(nn):
    return nn.TransformerEncoderLayer(4, 2, 8, dropout=0.0)


def encoder(nn):
    return nn.TransformerEncoder(encoder_layer(nn), 2, nn.LayerNorm(4), enable_nested_tensor=False)
