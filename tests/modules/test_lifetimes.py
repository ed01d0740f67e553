"""Threads and memory."""

import copy
import gc
import sys
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from torch.nn.utils import parametrizations, prune
from torch.testing import assert_close

from modules.comparing import encoder, encoder_layer, mlp


@pytest.mark.parametrize("wrap", [lambda nn, m: m, lambda nn, m: nn.Sequential(m)])
def test_forward_releases_the_gil(nn, wrap):
    model, x = wrap(nn, nn.Linear(256, 256)), torch.randn(256, 256)
    model(x)
    go, ran = threading.Event(), []
    thread = threading.Thread(target=lambda: (go.wait(), ran.append(True)))
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)  # so the other thread runs only if this one lets go
    try:
        thread.start()
        go.set()
        results = [model(x) for _ in range(200) if not ran]  # freeing one would let go too
        assert ran, len(results)
    finally:
        sys.setswitchinterval(interval)
        thread.join()


def test_backward_can_run_inside_forward(nn):
    def slope(x):
        x = x.detach().requires_grad_()
        x.square().sum().backward()
        return x.grad

    assert_close(nn.Functional(slope)(torch.ones(2)), torch.full((2,), 2.0))


@pytest.mark.parametrize(
    "prepare",
    [
        lambda model: None,
        lambda model: prune.l1_unstructured(model[0].layers[0].linear1, "weight", 0.5),
        lambda model: parametrizations.weight_norm(model[1][0]),
        lambda model: model[0].norm.register_forward_hook(lambda *_: None),
    ],
    ids=["plain", "pruned", "parametrized", "hooked"],
)
def test_threads_call_one_module(nn, prepare):
    def work(x):
        nn.Sequential(nn.ReLU())  # makes the other threads review the model
        x = x.clone().requires_grad_()
        return torch.autograd.grad(model(x).square().sum(), [x, *model.parameters()])

    model, inputs = nn.Sequential(encoder(nn), mlp(nn)), torch.randn(60, 3, 2, 4)
    prepare(model)
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(work, inputs))
    assert_close(results, [work(x) for x in inputs])


def test_children_and_options_outlive_their_parent(nn):
    model, x = encoder(nn), torch.randn(3, 2, 4)
    layer, options, parent = model.layers[1], model.norm.options, weakref.ref(model)
    expected = layer(x)
    del model
    assert parent() is None
    assert_close(layer(x), expected)
    assert_close(copy.deepcopy(layer)(x), expected)
    assert options.normalized_shape() == [4]


def test_dropping_a_module_frees_its_tensors_without_the_collector(nn):
    gc.disable()
    try:
        model = nn.Sequential(encoder_layer(nn), torch.nn.PReLU())
        model(torch.randn(3, 2, 4))
        duplicate = copy.deepcopy(model)
        everything = [x for m in (model, duplicate) for x in (*m.modules(), *m.parameters())]
        references = list(map(weakref.ref, everything))
        del model, duplicate, everything
        assert [type(alive()) for alive in references if alive() is not None] == []
    finally:
        gc.enable()


def test_cycles_through_python_are_collected(nn):
    model = nn.Sequential(nn.Linear(4, 4), torch.nn.ReLU())
    model[1].parents = [model]
    model[0].register_forward_hook(lambda *_, model=model: None)
    model(torch.randn(4))
    weight = weakref.ref(model[0].weight)
    del model
    gc.collect()
    assert weight() is None


def test_ten_thousand_rounds_leak_nothing(nn):
    x = torch.randn(2, 4)

    def live_after(rounds):
        for _ in range(rounds):
            nn.Sequential(nn.Linear(4, 2))(x)
        gc.collect()
        return sys.getallocatedblocks(), x._use_count()

    blocks, uses = live_after(100)
    later_blocks, later_uses = live_after(10_000)
    assert later_blocks - blocks < 1000
    assert later_uses == uses


def test_a_running_module_refuses_what_would_free_its_parts(torchcpp):
    entered, leave = threading.Event(), threading.Event()

    def activation(x):
        with pytest.raises(RuntimeError, match="while this thread is running it"):
            layer.norm1 = torchcpp.nn.LayerNorm(4)
        entered.set()
        assert leave.wait(60)
        return x

    layer = torchcpp.nn.TransformerEncoderLayer(4, 1, 4, activation=activation)
    weight = torch.nn.Parameter(torch.ones(4))
    with ThreadPoolExecutor() as pool:
        call = pool.submit(layer, torch.ones(2, 1, 4))
        assert entered.wait(60)
        try:
            with pytest.raises(RuntimeError, match="while another thread is running it"):
                layer.norm2.weight = weight
        finally:
            leave.set()
        call.result()
    layer.norm2.weight = weight
