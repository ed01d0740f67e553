#include "resnet.h"

namespace nn = torch::nn;

static nn::Conv2d convolution(int64_t in, int64_t out, int64_t size, int64_t stride) {
  return nn::Conv2d(nn::Conv2dOptions(in, out, size).stride(stride).padding(size / 2).bias(false));
}

BlockImpl::BlockImpl(int64_t in_channels, int64_t out_channels, int64_t stride)
    : conv1_(register_module("conv1", convolution(in_channels, out_channels, 3, stride))),
      conv2_(register_module("conv2", convolution(out_channels, out_channels, 3, 1))),
      norm1_(register_module("norm1", nn::BatchNorm2d(out_channels))),
      norm2_(register_module("norm2", nn::BatchNorm2d(out_channels))) {
  if (in_channels != out_channels || stride != 1) {
    shortcut_ = register_module("shortcut", convolution(in_channels, out_channels, 1, stride));
  }
}

torch::Tensor BlockImpl::forward(const torch::Tensor& x) {
  auto residual = norm2_(conv2_(norm1_(conv1_(x)).relu()));
  return (residual + (shortcut_ ? shortcut_(x) : x)).relu();
}

ResNetImpl::ResNetImpl(int64_t classes, int64_t width)
    : blocks_(register_module("blocks", nn::Sequential(Block(1, width), Block(width, 2 * width, 2)))),
      head_(register_module("head", nn::Linear(2 * width, classes))) {}

torch::Tensor ResNetImpl::forward(const torch::Tensor& images) {
  return head_(blocks_->forward(images).mean({2, 3}));
}
