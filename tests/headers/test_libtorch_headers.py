from torchbindgen.model.cpp_type import parse_type
from torchbindgen.model.spec import Class, Function

MODULE = parse_type("torch::nn::Module")


def test_every_concrete_module_has_its_holder(libtorch):
    modules = [
        spec
        for spec in libtorch.specs.values()
        if isinstance(spec, Class) and MODULE in spec.bases and not spec.base_only
    ]
    assert len(modules) == 132
    assert all(spec.holder.short_name + "Impl" == spec.name for spec in modules)


def test_a_template_base_is_a_spec_with_instantiated_members(libtorch):
    base = str(libtorch["torch::nn::LPPool2dImpl"].bases[0])
    assert base == "torch::nn::LPPoolImpl<2, torch::nn::LPPool2dImpl>"
    assert libtorch[base].base_only
    assert str(libtorch.member(base, "options").type) == "torch::nn::LPPoolOptions<2>"


def test_constructors_are_inherited(libtorch):
    constructors = libtorch["torch::nn::AvgPool1dImpl"].constructors
    assert [str(c.parameters[0].type) for c in constructors] == [
        "torch::ExpandingArray<1>",
        "const torch::nn::AvgPoolOptions<1>&",
    ]


def test_options_have_their_alias_and_defaults(libtorch):
    spec = libtorch["torch::nn::ConvOptions<2>"]
    defaults = {option.name: option.default for option in spec.options}
    assert spec.name == "Conv2dOptions"
    assert (defaults["in_channels"], defaults["stride"]) == (None, "1")
    assert defaults["padding_mode"] == "torch::kZeros"
    assert all(option.storage == f"{option.name}_" for option in spec.options)


def test_every_default_can_be_written_at_global_scope(libtorch):
    classes = [spec for spec in libtorch.specs.values() if isinstance(spec, Class)]
    assert not [o.name for spec in classes for o in spec.options if o.default == "?"]


def test_fields_that_are_not_public(libtorch):
    weights = libtorch.member(str(libtorch["torch::nn::LSTMImpl"].bases[0]), "flat_weights_")
    assert (weights.access, str(weights.type)) == ("protected", "std::vector<at::Tensor>")


def test_static_methods_of_a_holder(libtorch):
    assert libtorch.member("torch::nn::EmbeddingImpl", "from_pretrained").on_holder


def test_functions(libtorch):
    for name in ("functional::relu", "init::xavier_uniform_", "utils::clip_grad_norm_"):
        assert isinstance(libtorch[f"torch::nn::{name}"], Function)
    assert libtorch.defaults("torch::nn::init::xavier_uniform_") == {"tensor": None, "gain": "1.0"}


def test_optimizers(libtorch):
    assert str(libtorch["torch::optim::Adam"].bases[0]) == "torch::optim::Optimizer"
    assert libtorch["torch::optim::Optimizer"].abstract
    assert libtorch.member("torch::optim::AdamOptions", "lr").default == "1e-3"
