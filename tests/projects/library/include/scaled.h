#pragma once

#include <torch/torch.h>

struct Scaled : torch::nn::Module {
  torch::Tensor forward(const torch::Tensor& x);
  std::string label() const { return LABEL; }

  torch::nn::ReLU relu = register_module("relu", torch::nn::ReLU());
};
