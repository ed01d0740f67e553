#pragma once

#include <torch/torch.h>

namespace filters {

/// Averages each element with its neighbours along the last D dimensions, and scales the result.
template <size_t D>
struct BlurImpl : torch::nn::Module {
  explicit BlurImpl(torch::ExpandingArray<D> window = 3)
      : window(window), gain(register_parameter("gain", torch::ones({}))) {}

  torch::Tensor forward(const torch::Tensor& input) {
    auto output = input;
    for (size_t d = 0; d < D; ++d) {
      output = output.unfold(input.dim() - D + d, window->at(d), 1).mean(-1);
    }
    return gain * output;
  }

  torch::ExpandingArray<D> window;
  torch::Tensor gain;
};

/// The preset leaves this out, and so do the bindings.
struct Scratch {
  int64_t size = 0;
};

}  // namespace filters
