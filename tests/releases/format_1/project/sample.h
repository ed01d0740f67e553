#pragma once

#include <torch/torch.h>

#include <random>

#include "filters.h"

namespace sample {

enum class Mode { Fast, Exact = 4 };

struct Celsius {
  double degrees = 0.0;
};

struct ScaleOptions {
  ScaleOptions(int64_t features) : features_(features) {}
  TORCH_ARG(int64_t, features);
  TORCH_ARG(double, gain) = 2.0;
  TORCH_ARG(Mode, mode) = Mode::Fast;
};

/// Multiplies by a learned weight.
struct ScaleImpl : torch::nn::Module {
  explicit ScaleImpl(const ScaleOptions& options);
  torch::Tensor forward(const torch::Tensor& x);
  torch::Tensor run(const torch::Tensor& x, int64_t times = SAMPLE_WIDTH);
  torch::Tensor run(int64_t size);
  torch::Tensor run_once(const torch::Tensor& x, int64_t times);
  torch::Tensor run_pair(const torch::Tensor& x, const torch::Tensor& y);
  void debug_dump() const;
  void fill(const float* data);
  void poke(int* address);

  ScaleOptions options;
  torch::Tensor weight, shift;
  torch::nn::ModuleList extras;
  Celsius temperature;

 private:
  std::mt19937 generator_;
};
TORCH_MODULE(Scale);

struct LeakyImpl : torch::nn::Module {
  explicit LeakyImpl(double slope = 0.01) : slope(slope) {}
  torch::Tensor forward(const torch::Tensor& x) { return torch::leaky_relu(x, slope); }
  double slope;
};

template <int N>
struct Power : torch::nn::Module {
  torch::Tensor forward(const torch::Tensor& x) { return x.pow(N); }
};

inline torch::Tensor blend(const torch::Tensor& from, const torch::Tensor& to, double lambda = 0.5) {
  return torch::lerp(from, to, lambda);
}

inline bool is_rectifier(torch::enumtype::kReLU) { return true; }

}  // namespace sample
