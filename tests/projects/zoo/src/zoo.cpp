#include "zoo/modules.h"
#include "zoo/values.h"

namespace zoo {

torch::Tensor activate(const torch::Tensor& x, Activation activation) {
  if (activation == Activation::Identity) return x;
  return activation == Activation::Relu ? x.relu() : x.tanh();
}

torch::Tensor rounded(const torch::Tensor& x, Rounding rounding) {
  return rounding == Down ? x.floor() : rounding == Up ? x.ceil() : x.round();
}

std::map<std::string, double> sums(const std::unordered_map<std::string, torch::Tensor>& named) {
  std::map<std::string, double> result;
  for (const auto& [name, tensor] : named) result[name] = tensor.sum().item<double>();
  return result;
}

torch::Tensor ones(torch::IntArrayRef shape, torch::Dtype dtype, torch::Device device) {
  return torch::ones(shape, torch::dtype(dtype).device(device));
}

int64_t count_parameters(std::shared_ptr<torch::nn::Module> module) {
  int64_t count = 0;
  for (const auto& parameter : module->parameters()) count += parameter.numel();
  return count;
}

AffineImpl::AffineImpl(const AffineOptions& options) : options(options) { reset(); }

void AffineImpl::reset() {
  weight = register_parameter("weight", torch::full({options.features()}, options.slope()));
  if (options.bias()) bias = register_parameter("bias", torch::ones({options.features()}));
}

void AffineImpl::pretty_print(std::ostream& stream) const {
  stream << "zoo::Affine(features=" << options.features() << ")";
}

torch::Tensor AffineImpl::forward(const torch::Tensor& x) {
  return activate(bias.defined() ? weight * x + bias : weight * x, options.activation());
}

GainImpl::GainImpl(double initial) : gain_(register_parameter("gain", torch::full({}, initial))) {}

torch::Tensor GainImpl::forward(const torch::Tensor& x) { return gain_ * x; }

torch::Tensor GainImpl::forward(const torch::Tensor& x, const torch::Tensor& shift) {
  return gain_ * x + shift;
}

std::shared_ptr<GainImpl> GainImpl::unit() { return std::make_shared<GainImpl>(1.0); }

MlpImpl::MlpImpl(const Shape& sizes, Activation activation) : activation_(activation) {
  TORCH_CHECK(sizes.size() >= 2, "an Mlp needs at least two sizes");
  for (size_t i = 0; i + 1 < sizes.size(); ++i) {
    layers_.push_back(
        register_module("layer" + std::to_string(i), nn::Linear(sizes[i], sizes[i + 1])));
  }
}

torch::Tensor MlpImpl::forward(torch::Tensor x) {
  for (size_t i = 0; i + 1 < layers_.size(); ++i) x = activate(layers_[i](x), activation_);
  return layers_.back()(x);
}

double MlpImpl::backpropagate(const torch::Tensor& x, const torch::Tensor& target) {
  auto loss = torch::mse_loss(forward(x), target);
  loss.backward();
  return loss.item<double>();
}

TowerImpl::TowerImpl(int64_t features) {
  stem = register_module("stem", nn::Sequential(nn::Linear(features, features), nn::Tanh()));
  gains_->push_back(Gain(2.0));
  gains_->push_back(Gain(3.0));
  register_module("gains", gains_);
  register_module("head", nn::Linear(features, 1));
}

torch::Tensor TowerImpl::forward(torch::Tensor x) {
  x = stem->forward(x);
  for (const auto& gain : *gains_) x = gain->as<Gain>()->forward(x);
  return named_children()["head"]->as<nn::Linear>()->forward(x);
}

class Secret : public nn::Module {
 public:
  explicit Secret(int64_t features)
      : weight_(register_parameter("weight", torch::full({features}, 3.0))),
        shift_(register_buffer("shift", torch::ones({features}))) {}

  torch::Tensor forward(const torch::Tensor& x) { return x * weight_ + shift_; }

 private:
  torch::Tensor weight_, shift_;
};

Keeper::Keeper(int64_t features)
    : secret_(register_module("secret", std::make_shared<Secret>(features))) {}

torch::Tensor Keeper::forward(const torch::Tensor& x) { return secret_->forward(x); }

}  // namespace zoo
