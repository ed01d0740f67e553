#pragma once

#include <torch/torch.h>

#include <algorithm>
#include <ios>

#include "zoo/bases.h"
#include "zoo/macros.h"
#include "zoo/values.h"

namespace zoo {

namespace nn = torch::nn;

/// activation(weight * x + bias), written the way libtorch writes its own modules.
class ZOO_API AffineImpl : public nn::Cloneable<AffineImpl> {
 public:
  explicit AffineImpl(const AffineOptions& options);
  AffineImpl(int64_t features, double slope) : AffineImpl(AffineOptions(features).slope(slope)) {}

  void reset() override;
  void pretty_print(std::ostream& stream) const override;
  torch::Tensor forward(const torch::Tensor& x);

  AffineOptions options;
  torch::Tensor weight, bias;
};
TORCH_MODULE(Affine);

/**
 * Multiplies by a "gain": \f$ y = g x \f$, as in C:\new\units and """this""".
 *
 * Усиление, 增益, κέρδος.
 */
class ZOO_API GainImpl : public nn::Module {
 public:
  explicit GainImpl(double initial = 2.0);

  /// Scales x.
  torch::Tensor forward(const torch::Tensor& x);
  /// Scales x, then adds the shift.
  torch::Tensor forward(const torch::Tensor& x, const torch::Tensor& shift);
  double value() const;
  static std::shared_ptr<GainImpl> unit();

 private:
  torch::Tensor gain_;  // registered as "gain"
};
TORCH_MODULE(Gain);

inline double GainImpl::value() const { return gain_.item<double>(); }

/// Linear layers "layer0", "layer1"..., with an activation after each but the last.
class ZOO_API MlpImpl : public nn::Module {
 public:
  explicit MlpImpl(const Shape& sizes = {kWidth, 8, 2}, Activation activation = Activation::Relu);
  MlpImpl(int64_t in, int64_t out) : MlpImpl(Shape{in, out}) {}

  torch::Tensor forward(torch::Tensor x);
  nn::Linear layer(int64_t index) const { return layers_.at(index); }
  /// Calls backward() on the mean squared error, and returns that error.
  double backpropagate(const torch::Tensor& x, const torch::Tensor& target);

 private:
  std::vector<nn::Linear> layers_;
  Activation activation_;
};
TORCH_MODULE(Mlp);

/// head(gains[1](gains[0](stem(x)))), where the stem is a Linear and a Tanh.
struct ZOO_API TowerImpl : nn::Module {
  explicit TowerImpl(int64_t features = kWidth);
  torch::Tensor forward(torch::Tensor x);

  nn::Sequential stem{nullptr};

 private:
  nn::ModuleList gains_;  // "head" is registered without being a member
};
TORCH_MODULE(Tower);

/// body(x) + shortcut(x), or body(x) + x without a shortcut.
struct ResidualImpl : nn::Module {
  explicit ResidualImpl(Mlp body, nn::Linear shortcut = nullptr)
      : body(register_module("body", std::move(body))), shortcut(std::move(shortcut)) {
    if (this->shortcut) register_module("shortcut", this->shortcut);
  }

  torch::Tensor forward(const torch::Tensor& x) { return body(x) + (shortcut ? shortcut(x) : x); }

  Mlp body;
  nn::Linear shortcut;
};
TORCH_MODULE(Residual);

class Secret;  // only the source file defines it

/// x * secret.weight + secret.shift, which start at 3 and 1.
class ZOO_API Keeper : public nn::Module {
 public:
  explicit Keeper(int64_t features = kWidth);
  torch::Tensor forward(const torch::Tensor& x);

 private:
  std::shared_ptr<Secret> secret_;
};

/// Returns the sum of all inputs so far.
struct Accumulator : nn::Module {
  explicit Accumulator(int64_t features = kWidth)
      : sum(register_buffer("sum", torch::zeros({features}))),
        calls(register_buffer("calls", torch::zeros({}, torch::kInt64))) {}

  torch::Tensor forward(const torch::Tensor& x) {
    sum = sum + x.detach();  // rebinds the member, which the registry does not see
    calls.add_(1);
    return sum.clone();
  }

  torch::Tensor sum, calls;
};

/// 2x where the sum of x is positive, else -x.
struct Branch : nn::Module {
  torch::Tensor forward(const torch::Tensor& x) { return x.sum().item<double>() > 0 ? 2 * x : -x; }
};

struct Clip : Layer {
  explicit Clip(ClipOptions options = {}) : options(options) {}
  torch::Tensor forward(const torch::Tensor& x) override {
    return x.clamp(options.low(), options.high());
  }
  std::string kind() const override { return "clip"; }

  ClipOptions options;
};

inline torch::Tensor run_layer(const std::shared_ptr<Layer>& layer, const torch::Tensor& x) {
  return layer->forward(x);
}

/// -x + offset.
struct NegateImpl : Shifted<3, NegateImpl> {
  using Shifted::Shifted;
  torch::Tensor compute(const torch::Tensor& x) const { return -x; }
};
TORCH_MODULE(Negate);

/// lambda * transform(in).
struct Mapped : nn::Module {
  explicit Mapped(Transform transform, double lambda = 1.0)
      : lambda(lambda), transform_(std::move(transform)) {}
  torch::Tensor forward(const torch::Tensor& in) { return lambda * transform_(in); }

  double lambda;

 private:
  Transform transform_;
};

/// Has no forward. Row i of its table starts as i.
struct Codebook : nn::Module {
  Codebook(int64_t rows, int64_t columns)
      : table(register_parameter(
            "table", torch::arange(rows, torch::kFloat32).unsqueeze(1).repeat({1, columns}))) {}
  torch::Tensor lookup(int64_t row) const { return table[row]; }

  torch::Tensor table;
};

/// x + 1. Its other members cannot be bound.
struct Awkward : nn::Module {
  torch::Tensor forward(const torch::Tensor& x) { return x + 1; }

  void fill(float* data, int64_t count) const { std::fill_n(data, count, 1.0f); }
  bool at_start(const std::fpos<std::mbstate_t>& position) const { return position == 0; }
  torch::Tensor never_defined(const torch::Tensor& x);
};

}  // namespace zoo
