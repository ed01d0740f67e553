"""torch.compile is correct with and without graph breaks, and never runs a stale graph."""

import copy

import pytest
import torch
from torch.nn.utils import parametrizations, prune
from torch.testing import assert_close

from modules.comparing import encoder_layer, gradients, mlp, normed, outputs, pair

either_way = pytest.mark.parametrize("fullgraph", [False, True], ids=["breaks", "fullgraph"])


@pytest.fixture(autouse=True)
def _fresh_caches():
    torch.compiler.reset()


@either_way
@pytest.mark.parametrize("backend", ["eager", "aot_eager"])
@pytest.mark.parametrize("build", [normed, encoder_layer], ids=["buffers", "attention"])
def test_outputs_gradients_and_buffers(nn, build, backend, fullgraph):
    module, twin = pair(nn, build)
    compiled = torch.compile(module, backend=backend, fullgraph=fullgraph)
    for batch in (3, 3, 5):
        x = torch.randn(batch, 4) if build is normed else torch.randn(batch, 2, 4)
        found, expected = gradients(compiled, x), gradients(twin, x)
        assert_close(found[:2], expected[:2])
        assert_close(
            list(found[2].values()), [expected[2][n] for n, _ in module.named_parameters()]
        )
    assert_close(module.state_dict(), twin.state_dict())


def test_a_whole_graph_holds_the_aten_calls(nn):
    from torch._dynamo.backends.common import aot_autograd

    graphs = []
    backend = aot_autograd(fw_compiler=lambda graph, _: graphs.append(graph) or graph)
    with torch.no_grad():
        torch.compile(mlp(nn), backend=backend, fullgraph=True)(torch.randn(3, 4))
    (graph,) = graphs
    assert graph.code.count("aten.addmm") == 2


CHANGES = {
    "an attribute": lambda m, nn: setattr(m[1], "negative_slope", 3.0),
    "an option": lambda m, nn: m[1].options.negative_slope(3.0),
    "the mode": lambda m, nn: m.eval(),
    "a weight in place": lambda m, nn: m[0].weight.data.mul_(2),
    "a new weight": lambda m, nn: setattr(m[0], "weight", torch.nn.Parameter(torch.ones(4, 4))),
    "no bias": lambda m, nn: setattr(m[0], "bias", None),
    "a new child": lambda m, nn: setattr(m, "1", nn.LeakyReLU(3.0)),
    "one more child": lambda m, nn: m.append(nn.Tanh()),
    "pruning": lambda m, nn: prune.l1_unstructured(m[0], "weight", 0.5),
    "weight_norm": lambda m, nn: parametrizations.weight_norm(
        m[0]
    ).parametrizations.weight.original0.data.mul_(2),
}


@either_way
@pytest.mark.parametrize("change", CHANGES.values(), ids=CHANGES)
def test_a_change_is_never_missed(nn, change, fullgraph):
    model, x = nn.Sequential(nn.Linear(4, 4), nn.LeakyReLU(), nn.BatchNorm1d(4)), torch.randn(5, 4)
    compiled = torch.compile(model, backend="aot_eager", fullgraph=fullgraph)
    with torch.no_grad():
        before = compiled(x)
        change(model, nn)
        after = compiled(x)
        assert not torch.allclose(before, after)
        assert_close(after, model(x))


@torch.no_grad()
def test_a_change_to_a_child_that_cpp_calls_is_never_missed(nn):
    layer, x = encoder_layer(nn), torch.randn(3, 2, 4)
    compiled = torch.compile(layer, backend="aot_eager", fullgraph=True)
    results = [compiled(x)]
    for change in (
        lambda: setattr(layer.norm2, "eps", 1.0),
        lambda: setattr(layer, "linear1", nn.Linear(4, 8)),
        lambda: setattr(layer.dropout1, "p", 1.0),
        lambda: layer.dropout1.eval(),
        lambda: prune.l1_unstructured(layer.linear2, "weight", 0.5),
        lambda: layer.linear2.weight_orig.mul_(3),
    ):
        change()
        results.append(compiled(x))
        assert not torch.allclose(*results[-2:])
        assert_close(results[-1], layer(x))


@either_way
@pytest.mark.filterwarnings("error:Dynamo does not know how to trace")
def test_compiled_code_reads_options(nn, fullgraph):
    pool, x = nn.AvgPool1d(2), torch.ones(1)
    run = torch.compile(lambda x: x * pool.stride[0], backend="eager", fullgraph=fullgraph)
    for pool.stride in (2, 3, 4):
        assert run(x) == pool.stride[0]


def test_a_python_module_that_cpp_calls_is_never_stale(nn):
    model, x = nn.TransformerEncoder(encoder_layer(nn), 1, nn.Identity()), torch.randn(3, 2, 4)
    compiled = torch.compile(model, backend="aot_eager", fullgraph=True)
    model.norm = torch.nn.LeakyReLU()
    for model.norm.negative_slope in (0.5, 2.0, 3.0):
        with torch.no_grad():
            assert_close(compiled(x), model(x))


@torch.no_grad()
def test_an_attribute_that_a_python_module_gains_is_never_missed(nn):
    class Scaled(torch.nn.Module):
        def forward(self, x):
            return x * getattr(self, "gain", 1)

    model, x = nn.TransformerEncoder(encoder_layer(nn), 1, Scaled()), torch.randn(3, 2, 4)
    compiled = torch.compile(model, backend="aot_eager", fullgraph=True)
    before = compiled(x)
    model.norm.gain = 3
    assert_close(compiled(x), 3 * before)


@torch.no_grad()
def test_a_hook_that_cpp_runs_is_never_missed(nn):
    model, x = nn.TransformerEncoder(encoder_layer(nn), 1, nn.Tanh()), torch.randn(3, 2, 4)
    compiled = torch.compile(model, backend="aot_eager", fullgraph=True)
    before = compiled(x)
    with model.norm.register_forward_hook(lambda module, args, output: -output):
        assert_close(compiled(x), -before)
    assert_close(compiled(x), before)


def test_a_variable_of_a_hook_that_cpp_runs_is_not_frozen(nn):
    model, gains = nn.TransformerEncoder(encoder_layer(nn), 1, nn.Tanh()), [2]
    model.norm.register_forward_hook(lambda module, args, output: output * gains[0])
    with pytest.raises(RuntimeError, match="calls Python that reads 'gains'"):
        torch.compile(model, backend="eager", fullgraph=True)(torch.randn(3, 2, 4))


def test_a_child_that_was_copied_alone(nn):
    child, x = encoder_layer(nn).linear1, torch.randn(4)
    assert_close(torch.compile(copy.deepcopy(child), backend="eager", fullgraph=True)(x), child(x))


def test_pruned_weights_train_in_a_whole_graph(nn):
    (layer, twin), x = pair(nn, encoder_layer), torch.randn(3, 2, 4)
    for each in (layer, twin):
        prune.l1_unstructured(each.linear1, "weight", 0.5)
    layer.compile(backend="aot_eager", fullgraph=True)
    for _ in range(2):
        assert_close(gradients(layer, x), gradients(twin, x))
    assert type(layer.linear1.weight) is torch.Tensor


@either_way
@pytest.mark.parametrize("backend", ["eager", "aot_eager"])
def test_one_compiled_function_serves_several_modules(nn, backend, fullgraph):
    run = torch.compile(lambda module, x: module(x), backend=backend, fullgraph=fullgraph)
    x = torch.randn(3, 4)
    for slope in (0.5, 0.5, 2.0, 2.0):  # each is freed, so the next may get its address
        assert_close(run(nn.LeakyReLU(slope), x), torch.nn.functional.leaky_relu(x, slope))
    first = nn.Linear(4, 2)
    for linear in (first, nn.Linear(4, 2), copy.deepcopy(first)):
        assert_close(run(linear, x), linear(x))


@either_way
def test_hooks_tuples_and_compile_in_place(nn, fullgraph):
    cell, x = nn.LSTMCell(4, 3), torch.randn(2, 4)
    cell.register_forward_pre_hook(lambda module, args: (args[0] * 2, args[1]))
    state = (torch.randn(2, 3), torch.randn(2, 3))
    expected = outputs(cell, x, state)
    cell.compile(backend="aot_eager", fullgraph=fullgraph)
    assert_close(outputs(cell, x, state), expected)


@either_way
def test_dynamo_is_given_only_constants_to_fold(nn, monkeypatch, fullgraph):
    """Older releases of torch convert the arguments of a constant function in no other way."""
    from torch._dynamo.variables import functions

    def only_constants(tx, function, name, args, kwargs):
        folded.append([argument.as_python_constant() for argument in args])
        return fold(tx, function, name, args, kwargs)

    fold, folded = functions.invoke_and_store_as_constant, []
    monkeypatch.setattr(functions, "invoke_and_store_as_constant", only_constants)
    layer, x = nn.LeakyReLU(0.5), torch.randn(3)
    run = torch.compile(
        lambda x: layer(x) * layer.negative_slope, backend="eager", fullgraph=fullgraph
    )
    assert_close(run(x), layer(x) / 2)
    assert folded


@pytest.mark.filterwarnings("ignore:Dynamo does not know how to trace")
def test_a_function_is_a_graph_break(nn):
    def run(x):
        return nn.functional.leaky_relu(x, 0.5) + 1

    x = torch.randn(3, 4)
    assert_close(torch.compile(run, backend="aot_eager")(x), run(x))
