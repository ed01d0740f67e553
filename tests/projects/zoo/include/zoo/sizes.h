// Models that read their sizes as plain numbers, which a tracer takes for constants.
#pragma once

#include <torch/torch.h>

#include <cmath>

namespace zoo {

struct CausalReader : torch::nn::Module {
  torch::Tensor forward(const torch::Tensor& ids) {
    int64_t batch = ids.size(0), length = ids.size(1);
    auto x = words(ids) + places.narrow(0, 0, length);
    auto parts = qkv(x).view({batch, length, 3, 2, 2}).permute({2, 0, 3, 1, 4}).unbind();
    auto future = torch::ones({length, length}, torch::kBool).triu(1);
    auto scores = parts[0].matmul(parts[1].transpose(2, 3)).masked_fill(future, -1e9);
    auto mixed = scores.softmax(-1).matmul(parts[2]).transpose(1, 2).reshape({batch * length, 4});
    return mixed.view({batch, length, 4}).sum(1) / std::sqrt(length);
  }

  torch::nn::Embedding words = register_module("words", torch::nn::Embedding(9, 4));
  torch::nn::Linear qkv = register_module("qkv", torch::nn::Linear(4, 12));
  torch::Tensor places = register_parameter("places", torch::randn({40, 4}));
};

struct PooledImages : torch::nn::Module {
  torch::Tensor forward(torch::Tensor x) {
    x = torch::max_pool2d(norm(torch::conv2d(x, kernel, {}, 1, 1)), 2);
    x = torch::avg_pool2d(x, {x.size(2), x.size(3)});
    return x.view({x.size(0), -1});
  }

  torch::Tensor kernel = register_parameter("kernel", torch::randn({3, 1, 3, 3}));
  torch::nn::BatchNorm2d norm = register_module("norm", torch::nn::BatchNorm2d(3));
};

struct HalvedImages : torch::nn::Module {
  torch::Tensor forward(const torch::Tensor& x) { return torch::max_pool2d(x, 2); }
};

struct Shortening : torch::nn::Module {
  torch::Tensor forward(const torch::Tensor& x) {
    return x.size(0) > 20 ? x.narrow(0, 0, 20) * 2 : x + 1;
  }
};

/// Keeps its last result in a member, where tracing must leave no fake tensor.
struct Remembering : torch::nn::Module {
  torch::Tensor forward(const torch::Tensor& x) {
    last = x.sum(0) / x.size(0);
    return x - last;
  }

  torch::Tensor last = torch::zeros(2);
};

}  // namespace zoo
