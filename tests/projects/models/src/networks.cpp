#include "models/networks.h"

namespace models {
namespace {

struct Shift : nn::Module {
  torch::Tensor forward(torch::Tensor x) { return x + 1; }
};

}  // namespace

BlockImpl::BlockImpl(int64_t width) {
  norm = register_module("norm", nn::LayerNorm(nn::LayerNormOptions({width})));
  up = register_module("up", nn::Linear(width, 2 * width));
  down = register_module("down", nn::Linear(2 * width, width));
}

torch::Tensor BlockImpl::forward(torch::Tensor x) {
  return x + down->forward(torch::relu(up(norm(x))));
}

NetImpl::NetImpl() {
  stem = register_module("stem", nn::Sequential(nn::Conv1d(1, 2, 3), nn::ReLU(), nn::Flatten()));
  norm = register_module("norm", nn::BatchNorm1d(8));
  for (int i = 0; i < 2; ++i) blocks->push_back(Block(8));
  register_module("blocks", blocks);
  head = register_module("head", std::make_shared<HeadImpl>(8, 3));
}

torch::Tensor NetImpl::features(torch::Tensor x) {
  x = norm(stem->forward(x));
  for (const auto& block : *blocks) x = block->as<Block>()->forward(x);
  return x;
}

torch::Tensor NetImpl::forward(torch::Tensor x) { return head->forward(features(x)); }

Caller::Caller() {
  linear = register_module("linear", nn::Linear(4, 4));
  norm = register_module("norm", nn::BatchNorm1d(4));
  block = register_module("block", Block(4));
  head = register_module("head", Head(4, 4));
}

torch::Tensor Caller::from_source(const std::string& child, const std::string& way,
                                  torch::Tensor x) {
  if (child == "linear") return call_by(way, linear, x);
  if (child == "norm") return call_by(way, norm, x);
  return child == "block" ? call_by(way, block, x) : call_by(way, head, x);
}

Tagger::Tagger() {
  lstm = register_module("lstm", nn::LSTM(4, 4));
  attention = register_module("attention", nn::MultiheadAttention(4, 2));
  register_module("split", split);
}

torch::Tensor Tagger::forward(torch::Tensor x) {
  auto [steps, state] = lstm(x);
  auto [mixed, weights] = attention(steps, steps, x);
  auto [scaled, waved] = split(mixed, 3.0);
  return scaled + waved + std::get<1>(state) + weights.sum();
}

Stack::Stack(int64_t depth) {
  for (int64_t i = 0; i < depth; ++i) {
    layers.push_back(register_module("layer" + std::to_string(i), nn::Linear(4, 4)));
  }
  register_module("shift", std::make_shared<Shift>());
}

torch::Tensor Stack::forward(torch::Tensor x) {
  for (auto& layer : layers) x = layer(x);
  return named_children()["shift"]->as<Shift>()->forward(x);
}

void Stack::spin(torch::Tensor x, int64_t times) {
  while (times--) {
    for (auto& layer : layers) layer(x);
  }
}

Encoder::Encoder() {
  const auto options = nn::TransformerEncoderLayerOptions(4, 2).dim_feedforward(8).dropout(0);
  layer = register_module("layer", nn::TransformerEncoderLayer(options));
}

}  // namespace models
