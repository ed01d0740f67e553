// Rarer forms, which must not stop the rest from compiling.
#pragma once

#include <torch/torch.h>

struct Class {
  int x = 0;
};

namespace zoo {

struct Label {
  /// Set once.
  const int id;
  std::string text;
};

struct Tree {
  std::vector<Tree> branches;
  std::shared_ptr<Tree> next;
  std::vector<Label> labels;
};

struct Owner {
  std::vector<std::unique_ptr<int>> parts;
  Class inner;
};

inline int ambiguous(int) { return 1; }
inline int ambiguous(int, int second = 2) { return second; }

/// Twice what a Linear gives. Its forward is not virtual.
struct TwiceImpl : torch::nn::LinearImpl {
  using LinearImpl::LinearImpl;
  torch::Tensor forward(const torch::Tensor& x) { return 2 * LinearImpl::forward(x); }
};

/// A language model's shape: its head shares the embedding's weight.
struct Tied : torch::nn::Module {
  Tied() { head->weight = embedding->weight; }
  torch::Tensor forward(const torch::Tensor& tokens) { return head(embedding(tokens)); }

  torch::nn::Embedding embedding = register_module("embedding", torch::nn::Embedding(5, 3));
  torch::nn::Linear head = register_module("head", torch::nn::Linear(3, 5));
};

inline void train_step(Tied& model, torch::optim::SGD& optimizer) {
  model.forward(torch::arange(5)).square().sum().backward();
  optimizer.step();
}

}  // namespace zoo
