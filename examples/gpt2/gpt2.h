// GPT-2 in plain libtorch.
#pragma once

#include <torch/torch.h>

#include <cstdint>
#include <vector>

/// The sizes of a model. The defaults are those of DistilGPT2.
struct Config {
  int64_t vocabulary = 50257;
  int64_t context = 1024;
  int64_t width = 768;
  int64_t heads = 12;
  int64_t depth = 6;
};

/// Lets each position read from itself and the positions before it.
class AttentionImpl : public torch::nn::Module {
 public:
  explicit AttentionImpl(const Config& config);
  torch::Tensor forward(const torch::Tensor& x);

 private:
  int64_t heads_;
  torch::nn::Linear qkv_, out_;
  torch::nn::Softmax softmax_;
};
TORCH_MODULE(Attention);

/// Attention and a feed-forward network, each added to the residual stream.
class BlockImpl : public torch::nn::Module {
 public:
  explicit BlockImpl(const Config& config);
  torch::Tensor forward(torch::Tensor x);

 private:
  torch::nn::LayerNorm norm1_, norm2_;
  Attention attention_;
  torch::nn::Linear up_, down_;
};
TORCH_MODULE(Block);

class GPT2Impl : public torch::nn::Module {
 public:
  explicit GPT2Impl(const Config& config);

  /// Maps tokens of shape (batch, length) to the logits of the token after each.
  torch::Tensor forward(const torch::Tensor& ids);

  /// Appends the most likely token, `count` times.
  std::vector<int64_t> generate(std::vector<int64_t> ids, int64_t count);

 private:
  int64_t context_;
  torch::nn::Embedding tokens_, positions_;
  torch::nn::ModuleList blocks_;
  torch::nn::LayerNorm norm_;
};
TORCH_MODULE(GPT2);
