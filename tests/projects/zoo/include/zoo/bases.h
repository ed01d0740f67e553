// Abstract and template bases, for the other headers to derive from.
#ifndef ZOO_BASES_H
#define ZOO_BASES_H

#include <torch/nn/module.h>
#include <torch/nn/pimpl.h>

#include <string>

namespace zoo {

/// A layer that can tell its kind.
class Layer : public torch::nn::Module {
 public:
  virtual torch::Tensor forward(const torch::Tensor& x) = 0;
  virtual std::string kind() const { return "layer"; }
  torch::Tensor twice(const torch::Tensor& x) { return forward(forward(x)); }
};

/// Adds a learned offset, which starts at N, to what the derived class computes.
template <int64_t N, typename Derived>
class Shifted : public torch::nn::Module {
 public:
  explicit Shifted(int64_t features = N)
      : offset(register_parameter("offset", torch::full({features}, double(N)))) {}

  torch::Tensor forward(const torch::Tensor& x) {
    return static_cast<Derived*>(this)->compute(x) + offset;
  }

  torch::Tensor offset;
};

/// Raises to the power N.
template <int N>
struct PowerImpl : torch::nn::Module {
  explicit PowerImpl(double scale = 1.0) : scale(scale) {}
  torch::Tensor forward(const torch::Tensor& x) { return scale * x.pow(N); }
  static int exponent() { return N; }

  double scale;
};

using SquareImpl = PowerImpl<2>;
TORCH_MODULE(Square);

/// Nothing here instantiates it; an override may.
template <typename T>
struct Fill : torch::nn::Module {
  explicit Fill(T value = T(7)) : value(value) {}
  torch::Tensor forward(const torch::Tensor& x) { return torch::full_like(x, value); }

  T value;
};

}  // namespace zoo

#endif
