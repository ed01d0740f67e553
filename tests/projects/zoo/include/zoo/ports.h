// Ports of the Python models in tests/porting, with their own names, nesting and order.
#pragma once

#include <torch/torch.h>

namespace zoo {

struct PortedBlock : torch::nn::Module {
  PortedBlock(int64_t width, int64_t heads)
      : down(register_module("down", torch::nn::Linear(4 * width, width))),
        up(register_module("up", torch::nn::Linear(width, 4 * width))),
        mix(register_module("mix", torch::nn::Linear(width, width))),
        qkv(register_module("qkv", torch::nn::Linear(width, 3 * width))),
        second(register_module("second", torch::nn::LayerNorm(std::vector<int64_t>{width}))),
        first(register_module("first", torch::nn::LayerNorm(std::vector<int64_t>{width}))),
        act(register_module("act", torch::nn::GELU(torch::nn::GELUOptions().approximate("tanh")))),
        heads(heads) {}

  torch::Tensor forward(torch::Tensor x) {
    auto parts = qkv(first(x)).view({x.size(0), x.size(1), 3, heads, -1}).transpose(1, 3).unbind(2);
    auto attended = torch::scaled_dot_product_attention(parts[0], parts[1], parts[2], {}, 0.0, true);
    x = x + mix(attended.transpose(1, 2).flatten(2));
    // The weights of `down` are used without a call of the layer.
    return x + torch::linear(act(up(second(x))), down->weight, down->bias);
  }

  torch::nn::Linear down, up, mix, qkv;
  torch::nn::LayerNorm second, first;
  torch::nn::GELU act;
  int64_t heads;
};

/// GPT-2. Its head is tied to its embedding by assigning the member.
struct PortedGpt : torch::nn::Module {
  PortedGpt(int64_t words, int64_t length, int64_t width, int64_t heads, int64_t depth)
      : head(register_module("head", torch::nn::Linear(torch::nn::LinearOptions(width, words).bias(false)))),
        last(register_module("last", torch::nn::LayerNorm(std::vector<int64_t>{width}))),
        blocks(register_module("blocks", torch::nn::ModuleList())),
        tokens(register_module("tokens", torch::nn::Embedding(words, width))),
        places(register_parameter("places", torch::zeros({length, width}))) {
    for (int64_t i = 0; i < depth; ++i) blocks->push_back(std::make_shared<PortedBlock>(width, heads));
    head->weight = tokens->weight;
  }

  torch::Tensor forward(torch::Tensor ids) {
    auto x = places.narrow(0, 0, ids.size(1)) + tokens(ids);
    for (const auto& block : *blocks) x = block->as<PortedBlock>()->forward(x);
    return head(last(x));
  }

  torch::nn::Linear head;
  torch::nn::LayerNorm last;
  torch::nn::ModuleList blocks;
  torch::nn::Embedding tokens;
  torch::Tensor places;
};

/// A residual block that computes its shortcut first, and then scales by a buffer.
struct PortedResidual : torch::nn::Module {
  PortedResidual(int64_t in, int64_t out)
      : body(register_module(
            "body", torch::nn::Sequential(conv(in, out, 3), torch::nn::BatchNorm2d(out), torch::nn::ReLU(),
                                          conv(out, out, 3), torch::nn::BatchNorm2d(out)))),
        skip(register_module("skip", torch::nn::Sequential(conv(in, out, 1), torch::nn::BatchNorm2d(out)))),
        gain(register_buffer("gain", torch::ones({out, 1, 1}))) {}

  torch::Tensor forward(torch::Tensor x) {
    auto shortcut = skip->forward(x);
    return torch::relu(body->forward(x) + shortcut) * gain;
  }

  torch::nn::Sequential body, skip;
  torch::Tensor gain;

 private:
  static torch::nn::Conv2d conv(int64_t in, int64_t out, int64_t size) {
    return torch::nn::Conv2d(torch::nn::Conv2dOptions(in, out, size).padding(size / 2).bias(false));
  }
};

}  // namespace zoo
