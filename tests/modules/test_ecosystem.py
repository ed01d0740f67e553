"""What torch offers for modules works on bound ones, and gives what it gives on their twins."""

import copy

import pytest
import torch
from torch.func import functional_call, grad, stack_module_state, vmap
from torch.nn.modules import module as hooks
from torch.nn.utils import parametrizations, parametrize, prune
from torch.testing import assert_close
from torch.utils.checkpoint import checkpoint, checkpoint_sequential

from commands import ROOT, python
from modules.comparing import assert_alike, encoder_layer, gradients, mlp, normed, pair


def test_training_inside_a_python_model(nn):
    model, twin = pair(nn, lambda nn: torch.nn.Sequential(normed(nn), nn.PReLU()))
    x = torch.randn(8, 4)
    for each in (model, twin):
        optimizer = torch.optim.SGD(each.parameters(), 0.1, momentum=0.9)
        for _ in range(3):
            optimizer.zero_grad()
            each(x).square().mean().backward()
            optimizer.step()
    assert_close(model.state_dict(), twin.state_dict())


def scaled(nn):
    class Scaled(nn.Linear):
        def __init__(self, width):
            self.width = width  # ahead of super().__init__(), as torch.nn allows
            super().__init__(width, width)
            self.scale = torch.nn.Parameter(torch.tensor(2.0))

        def forward(self, x):
            return super().forward(x) * self.scale

    return Scaled(4)


@pytest.mark.parametrize("build", [scaled, lambda nn: nn.Sequential(scaled(nn), mlp(nn))])
def test_a_python_subclass_overrides_forward(nn, build):
    module, twin = pair(nn, build)
    assert_alike(module, twin, torch.randn(3, 4))
    assert_alike(copy.deepcopy(module), twin, torch.randn(3, 4))


@pytest.mark.parametrize(
    "register",
    [
        hooks.register_module_forward_hook,
        hooks.register_module_forward_pre_hook,
        hooks.register_module_full_backward_hook,
        hooks.register_module_full_backward_pre_hook,
    ],
)
def test_global_hooks_see_every_step_of_a_sequential(nn, register, monkeypatch):
    monkeypatch.setattr(hooks, "_global_is_full_backward_hook", None)

    def seen_in(model):
        seen = []
        gradients(model, torch.randn(3, 4))
        with register(lambda module, *_: seen.append(type(module).__name__)):
            gradients(model, torch.randn(3, 4))
        gradients(model, torch.randn(3, 4))
        return seen

    assert seen_in(mlp(nn)) == seen_in(mlp(torch.nn)) != []


def test_hooks_can_change_inputs_and_gradients(nn):
    model, twin = pair(nn, mlp)
    for each in (model, twin):
        each[0].register_forward_pre_hook(lambda m, a, k: ((a[0] * 2,), k), with_kwargs=True)
        each[1].register_full_backward_hook(lambda m, given, _: (given[0] * 3,))
        each[2].weight.register_hook(torch.neg)
    assert_alike(model, twin, torch.randn(3, 4))


def test_autocast_and_the_grad_modes(nn):
    (model, twin), x = pair(nn, mlp), torch.randn(3, 4)
    with torch.autocast("cpu", torch.bfloat16):
        assert model(x).dtype == torch.bfloat16
        assert_alike(model, twin, x)
    with torch.no_grad():
        assert not model(x).requires_grad
    with torch.inference_mode():
        assert model(x).is_inference()
        assert_close(copy.deepcopy(model)(x), twin(x))
        assert mlp(nn)(x).shape == (3, 2)


@pytest.mark.parametrize("reentrant", [True, False])
def test_gradient_checkpointing(nn, reentrant):
    layer = nn.TransformerEncoderLayer(4, 2, 8, dropout=0.5)
    model, x = nn.Sequential(layer, *mlp(nn)), torch.randn(3, 2, 4)
    expected = gradients(model, x)
    model.forward = lambda x: checkpoint(model[:], x, use_reentrant=reentrant)
    assert_close(gradients(model, x), expected)
    model.forward = lambda x: checkpoint_sequential(model[:], 2, x, use_reentrant=reentrant)
    assert_close(gradients(model, x), expected)


REWEIGHTINGS = {
    "prune": (lambda m, name: prune.l1_unstructured(m, name, 0.5), prune.remove),
    "parametrize": (
        lambda m, name: parametrize.register_parametrization(m, name, torch.nn.Tanh()),
        parametrize.remove_parametrizations,
    ),
    "weight_norm": (parametrizations.weight_norm, parametrize.remove_parametrizations),
    "old weight_norm": (torch.nn.utils.weight_norm, torch.nn.utils.remove_weight_norm),
    "spectral_norm": (torch.nn.utils.spectral_norm, torch.nn.utils.remove_spectral_norm),
}
PLACES = {
    "itself": (lambda nn: nn.Linear(4, 3), "", "weight"),
    "flat weights": (lambda nn: nn.LSTM(4, 3), "", "weight_hh_l0"),
    "in a Sequential": (mlp, "2", "weight"),
    "a child that C++ calls": (encoder_layer, "linear1", "weight"),
}


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize(("build", "path", "name"), PLACES.values(), ids=PLACES)
@pytest.mark.parametrize(("apply", "remove"), REWEIGHTINGS.values(), ids=REWEIGHTINGS)
def test_computed_weights(nn, apply, remove, build, path, name):
    (model, twin), x = pair(nn, build), torch.randn(3, 2, 4)
    model(x)
    for each in (model, twin):
        torch.manual_seed(0)
        apply(each.get_submodule(path), name)
    for _ in range(2):
        assert_alike(model, twin, x)
        for each in (model, twin):
            torch.optim.SGD(each.parameters(), 0.1).step()
    assert_close(model.state_dict(), twin.state_dict())
    for each in (model, twin):
        remove(each.get_submodule(path), name)
    assert_alike(model, twin, x)
    assert_alike(copy.deepcopy(model), twin, x)


@pytest.mark.parametrize(("build", "path", "name"), PLACES.values(), ids=PLACES)
@pytest.mark.parametrize("way", ["prune", "weight_norm"])
def test_copies_compute_their_own_weights(nn, way, build, path, name):
    model, x = build(nn), torch.randn(3, 2, 4)
    with torch.no_grad():  # torch cannot copy a pruned weight that is part of a graph
        REWEIGHTINGS[way][0](model.get_submodule(path), name)
    duplicate = copy.deepcopy(model)
    expected = gradients(model, x)
    for parameter in model.parameters():
        parameter.data.zero_()
    assert_close(gradients(duplicate, x), expected)


def test_per_sample_gradients(nn):
    def per_sample(model):
        loss = grad(lambda weights, x: functional_call(model, weights, x).square().sum())
        return vmap(loss, (None, 0))(dict(model.named_parameters()), x)

    (model, twin), x = pair(nn, mlp), torch.randn(5, 4)
    assert_close(per_sample(model), per_sample(twin))
    assert_alike(model, twin, x)


def test_an_ensemble_over_a_meta_module(nn):
    models, x = [mlp(nn) for _ in range(3)], torch.randn(5, 4)
    skeleton = copy.deepcopy(models[0]).to("meta")
    results = vmap(lambda *state: functional_call(skeleton, state, x))(*stack_module_state(models))
    assert_close(results, torch.stack([model(x) for model in models]))


def test_distributed_data_parallel_equals_one_process(torchcpp, tmp_path):
    code = f"from modules.distributed import main; main({str(tmp_path)!r})"
    python(code, ROOT / "generated", ROOT / "tests")
    alone, *ranks = (torch.load(tmp_path / f"{name}.pt") for name in ("alone", 0, 1))
    assert_close(ranks, [alone, alone])
