#include "gpt2.h"

#include <cmath>
#include <limits>

namespace nn = torch::nn;

static nn::LayerNorm layer_norm(int64_t width) {
  return nn::LayerNorm(nn::LayerNormOptions({width}));
}

AttentionImpl::AttentionImpl(const Config& config)
    : heads_(config.heads),
      qkv_(register_module("qkv", nn::Linear(config.width, 3 * config.width))),
      out_(register_module("out", nn::Linear(config.width, config.width))),
      softmax_(register_module("softmax", nn::Softmax(-1))) {}

torch::Tensor AttentionImpl::forward(const torch::Tensor& x) {
  int64_t batch = x.size(0), length = x.size(1), width = x.size(2);
  auto qkv = qkv_(x).view({batch, length, 3, heads_, width / heads_}).permute({2, 0, 3, 1, 4});
  auto query = qkv[0], key = qkv[1], value = qkv[2];

  auto scores = query.matmul(key.transpose(2, 3)) / std::sqrt(width / heads_);
  auto future = torch::ones({length, length}, x.options().dtype(torch::kBool)).triu(1);
  auto weights = softmax_(scores.masked_fill(future, -std::numeric_limits<float>::infinity()));
  return out_(weights.matmul(value).transpose(1, 2).reshape({batch, length, width}));
}

BlockImpl::BlockImpl(const Config& config)
    : norm1_(register_module("norm1", layer_norm(config.width))),
      norm2_(register_module("norm2", layer_norm(config.width))),
      attention_(register_module("attention", Attention(config))),
      up_(register_module("up", nn::Linear(config.width, 4 * config.width))),
      down_(register_module("down", nn::Linear(4 * config.width, config.width))) {}

torch::Tensor BlockImpl::forward(torch::Tensor x) {
  x = x + attention_(norm1_(x));
  return x + down_(torch::gelu(up_(norm2_(x)), "tanh"));
}

GPT2Impl::GPT2Impl(const Config& config)
    : context_(config.context),
      tokens_(register_module("tokens", nn::Embedding(config.vocabulary, config.width))),
      positions_(register_module("positions", nn::Embedding(config.context, config.width))),
      blocks_(register_module("blocks", nn::ModuleList())),
      norm_(register_module("norm", layer_norm(config.width))) {
  for (int64_t i = 0; i < config.depth; ++i) blocks_->push_back(Block(config));
}

torch::Tensor GPT2Impl::forward(const torch::Tensor& ids) {
  int64_t length = ids.size(1);
  TORCH_CHECK(length <= context_, "the text has ", length, " tokens, but the limit is ", context_);
  auto x = tokens_(ids);
  x = x + positions_(torch::arange(length, ids.options()));
  for (const auto& block : *blocks_) x = block->as<Block>()->forward(x);
  return torch::linear(norm_(x), tokens_->weight);  // the output shares the embedding's matrix
}

std::vector<int64_t> GPT2Impl::generate(std::vector<int64_t> ids, int64_t count) {
  TORCH_CHECK(!ids.empty(), "the prompt is empty");
  torch::NoGradGuard no_grad;
  for (int64_t i = 0; i < count; ++i) {
    auto logits = forward(torch::tensor(ids).unsqueeze(0).to(tokens_->weight.device()));
    ids.push_back(logits[0][-1].argmax().item<int64_t>());
  }
  return ids;
}
