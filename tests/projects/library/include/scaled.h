#pragma once

#include <offsets.h>
#include <torch/torch.h>

struct Scaled : torch::nn::Module {
  torch::Tensor forward(const torch::Tensor& x) { return FACTOR * x + offset(); }
  std::string label() const { return LABEL; }
};
