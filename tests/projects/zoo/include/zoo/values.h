// Enums, plain structs, options and free functions.
#pragma once

#include <torch/torch.h>

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <tuple>
#include <unordered_map>
#include <utility>
#include <vector>

#include "zoo/macros.h"

namespace zoo {

using Shape = std::vector<int64_t>;
typedef std::function<torch::Tensor(const torch::Tensor&)> Transform;

constexpr int64_t kWidth = 4;

/// What follows a layer.
enum class Activation { Identity, Relu, Tanh = 5 };

enum Rounding { Down = -1, Nearest, Up };

/// A closed interval.
struct Range {
  double low = 0.0;   ///< The least value.
  double high = 1.0;  ///< The greatest value.
};

struct Summary {
  torch::Tensor mean;
  int64_t count = 0;
  Range range;
  std::string label = "summary";
};

struct ZOO_API AffineOptions {
  /* implicit */ AffineOptions(int64_t features) : features_(features) {}
  /// The length of the last dimension.
  TORCH_ARG(int64_t, features);
  TORCH_ARG(double, slope) = 2.0;
  TORCH_ARG(bool, bias) = true;
  TORCH_ARG(Activation, activation) = Activation::Identity;
};

struct ClipOptions {
  ZOO_ARG(double, low) = -1.0;
  ZOO_ARG(double, high){1.0};
};

ZOO_API torch::Tensor activate(const torch::Tensor& x, Activation activation = Activation::Relu);
ZOO_API torch::Tensor rounded(const torch::Tensor& x, Rounding rounding = Nearest);

inline torch::Tensor clip(const torch::Tensor& x, const Range& range = {}) {
  return x.clamp(range.low, range.high);
}

inline Summary summarize(const torch::Tensor& x) {
  return {x.mean(), x.numel(), {x.min().item<double>(), x.max().item<double>()}};
}

/// Blends: (1 - lambda) * from + lambda * in.
inline torch::Tensor blend(const torch::Tensor& from, const torch::Tensor& in, double lambda = 0.5) {
  return (1 - lambda) * from + lambda * in;
}

inline int64_t doubled(int64_t value) { return 2 * value; }
inline std::string doubled(const std::string& value) { return value + value; }
inline torch::Tensor doubled(const torch::Tensor& value) { return 2 * value; }

/// Gives back its arguments, to show each kind of default.
inline std::tuple<int64_t, double, std::string, Shape, Shape, Activation, int64_t> defaults(
    int64_t count = -3,
    double eps = 1e-5,
    const std::string& text = "a \"b\" \\ é",
    Shape empty = {},
    const Shape& listed = {1, 2},
    Activation activation = Activation::Tanh,
    int64_t width = 2 * kWidth + 1) {
  return {count, eps, text, empty, listed, activation, width};
}

inline std::vector<torch::Tensor> pieces(const torch::Tensor& x, int64_t count = 2) {
  return x.chunk(count);
}

inline torch::Tensor total(const std::vector<torch::Tensor>& parts) {
  return torch::stack(parts).sum(0);
}

inline std::pair<std::string, int64_t> swapped(const std::pair<int64_t, std::string>& pair) {
  return {pair.second, pair.first};
}

ZOO_API std::map<std::string, double> sums(
    const std::unordered_map<std::string, torch::Tensor>& named);

inline std::optional<int64_t> length(const std::optional<torch::Tensor>& x = std::nullopt) {
  return x ? std::optional<int64_t>(x->size(0)) : std::nullopt;
}

ZOO_API torch::Tensor ones(
    torch::IntArrayRef shape,
    torch::Dtype dtype = torch::kFloat32,
    torch::Device device = torch::kCPU);

inline std::pair<torch::Dtype, torch::Device> placement(const torch::Tensor& x) {
  return {x.scalar_type(), x.device()};
}

inline torch::Tensor repeated(const Transform& transform, torch::Tensor x, int64_t times = 2) {
  while (times-- > 0) x = transform(x);
  return x;
}

inline Transform adder(double amount) {
  return [amount](const torch::Tensor& x) { return x + amount; };
}

inline torch::Tensor run_linear(torch::nn::Linear linear, const torch::Tensor& x) {
  return linear(x);
}

ZOO_API int64_t count_parameters(std::shared_ptr<torch::nn::Module> module);

namespace metrics {

inline double mean_error(const torch::Tensor& a, const torch::Tensor& b) {
  return (a - b).abs().mean().item<double>();
}

}  // namespace metrics
}  // namespace zoo
