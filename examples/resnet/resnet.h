// A small residual network, written with no thought of Python.
#pragma once

#include <torch/torch.h>

/// Two convolutions with a shortcut around them.
class BlockImpl : public torch::nn::Module {
 public:
  BlockImpl(int64_t in_channels, int64_t out_channels, int64_t stride = 1);
  torch::Tensor forward(const torch::Tensor& x);

 private:
  torch::nn::Conv2d conv1_, conv2_;
  torch::nn::BatchNorm2d norm1_, norm2_;
  torch::nn::Conv2d shortcut_{nullptr};
};
TORCH_MODULE(Block);

/// Classifies images of one channel.
class ResNetImpl : public torch::nn::Module {
 public:
  explicit ResNetImpl(int64_t classes, int64_t width = 8);
  /// Gives a row of logits for each image.
  torch::Tensor forward(const torch::Tensor& images);

 private:
  torch::nn::Sequential blocks_;
  torch::nn::Linear head_;
};
TORCH_MODULE(ResNet);
