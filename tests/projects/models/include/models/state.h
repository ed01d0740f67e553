// Modules that change their own state in ways that Python cannot see coming.
#pragma once

#include <torch/torch.h>

#include <algorithm>
#include <map>
#include <mutex>

#include "models/values.h"

namespace models {

namespace nn = torch::nn;

/// Calls one of two children.
struct Switch : nn::Module {
  Switch()
      : active(register_module("left", nn::Linear(2, 2))),
        spare(register_module("right", nn::Linear(2, 2))) {}
  void flip() { std::swap(active, spare); }
  torch::Tensor forward(torch::Tensor x) { return active(x); }

  nn::Linear active, spare;
};

/// Multiplies by the first of the parameters "gain0", "gain1" and "gain2", which are 1, 2 and 3.
struct Rota : nn::Module {
  Rota() {
    for (int i = 0; i < 3; ++i) {
      gains_.push_back(register_parameter("gain" + std::to_string(i), torch::full({2}, i + 1.0)));
    }
  }
  void rotate() { std::rotate(gains_.begin(), gains_.begin() + 1, gains_.end()); }
  torch::Tensor forward(torch::Tensor x) { return x * gains_[0]; }

 private:
  std::vector<torch::Tensor> gains_;
};

/// Multiplies by "a", which is 1, or by "b", which is 0.
struct Heads : nn::Module {
  Heads() : chosen(register_parameter("a", torch::ones(2))) {
    register_parameter("b", torch::zeros(2));
  }
  void use(const std::string& name) { chosen = named_parameters()[name]; }
  torch::Tensor forward(torch::Tensor x) { return x * chosen; }

  torch::Tensor chosen;
};

/// A hidden state that starts from a buffer of another name.
struct Carry : nn::Module {
  Carry() : hidden(register_buffer("start", torch::zeros(2))) {}
  torch::Tensor forward(torch::Tensor x) { return hidden = hidden + x; }
  void rewind() { hidden = named_buffers()["start"]; }

  torch::Tensor hidden;
};

/// Reassigns the member that bears its buffer's name.
struct Meter : nn::Module {
  Meter() : level(register_buffer("level", torch::zeros(2))) {}
  torch::Tensor forward(torch::Tensor x) { return level = level + x; }
  torch::Tensor registered() const { return named_buffers()["level"]; }

  torch::Tensor level;
};

struct Tied : nn::Module {
  explicit Tied(bool at_once = true)
      : embed(register_module("embed", nn::Embedding(2, 2))),
        head(register_module("head", nn::Linear(2, 2))) {
    if (at_once) tie();
  }
  void tie() { head->weight = embed->weight; }
  torch::Tensor forward(torch::Tensor x) { return head(x); }
  /// How far one step of SGD moves the embedding, given a gradient of 1 for the head's weight.
  double stride() {
    torch::optim::SGD optimizer(parameters(), 1.0);
    const auto before = embed->weight.detach().clone();
    head->weight.sum().backward();
    optimizer.step();
    optimizer.zero_grad();
    return (before - embed->weight).mean().item<double>();
  }

  nn::Embedding embed;
  nn::Linear head;
};

/// Changes modes from C++.
struct Sampler : nn::Module {
  Sampler() : drop(register_module("drop", nn::Dropout(0.5))) {}
  torch::Tensor forward(torch::Tensor x) { return drop(x); }
  void sample() {
    const bool was = is_training();
    eval();
    train(was);
  }
  void set_dropping(bool on) { drop->train(on); }
  bool dropping() const { return drop->is_training(); }

  nn::Dropout drop;
};

inline void set_mode(nn::Module& module, bool training) { module.train(training); }
inline bool mode_of(const nn::Module& module) { return module.is_training(); }

/// Safe to call from many threads, as long as nothing else reads its containers.
struct Memo : nn::Module {
  torch::Tensor forward(torch::Tensor x, int64_t key) {
    std::lock_guard<std::mutex> hold(mutex_);
    if (cache_.size() > 50) {
      cache_ = {};
      history_ = std::vector<torch::Tensor>();
    }
    history_.push_back(x);
    return cache_[key] = x + 1;
  }

 private:
  std::mutex mutex_;
  std::map<int64_t, torch::Tensor> cache_;
  std::vector<torch::Tensor> history_;
};

/// x + 4 * [0, 1], from four caches that its first call fills.
struct Lazy : nn::Module {
  torch::Tensor forward(torch::Tensor x) {
    const auto ramp = [&] { return torch::arange(2, x.options()); };
    if (!member_.defined()) member_ = ramp();
    if (!optional_) optional_ = ramp();
    if (vector_.empty()) vector_.push_back(ramp());
    if (map_.empty()) map_["ramp"] = ramp();
    return x + member_ + *optional_ + vector_[0] + map_["ramp"];
  }

 private:
  torch::Tensor member_;
  std::optional<torch::Tensor> optional_;
  std::vector<torch::Tensor> vector_;
  std::map<std::string, torch::Tensor> map_;
};

/// Captures its parameter after construction.
struct Late : nn::Module {
  Late() : gain(register_parameter("gain", torch::ones(2))) {}
  void prepare() {
    scale_ = [captured = gain](torch::Tensor x) { return x * captured; };
  }
  torch::Tensor forward(torch::Tensor x) { return scale_(x); }

  torch::Tensor gain;

 private:
  std::function<torch::Tensor(torch::Tensor)> scale_;
};

struct Scaled : nn::Module {
  explicit Scaled(std::shared_ptr<Config> config) : config(std::move(config)) {}
  torch::Tensor forward(torch::Tensor x) { return x * config->scale; }

  std::shared_ptr<Config> config;
};

/// Shares one Config with its child.
struct Pair : nn::Module {
  Pair()
      : config(std::make_shared<Config>()),
        inner(register_module("inner", std::make_shared<Scaled>(config))) {}
  void set_scale(double scale) { config->scale = scale; }
  torch::Tensor forward(torch::Tensor x) { return inner->forward(x); }

  std::shared_ptr<Config> config;
  std::shared_ptr<Scaled> inner;
};

/// Never registers `extra`. Nor `act`, which has no parameters.
struct Forgetful : nn::Module {
  torch::Tensor forward(torch::Tensor x) { return act(extra(x)); }

  nn::Linear extra{2, 2};
  nn::ReLU act;
};

/// Two parameters cut from one tensor. They overlap if the second starts before 2.
struct Slices : nn::Module {
  explicit Slices(int64_t start) {
    const auto whole = torch::ones(4);
    first = register_parameter("first", whole.narrow(0, 0, 2).detach());
    second = register_parameter("second", whole.narrow(0, start, 2).detach());
  }
  torch::Tensor forward(torch::Tensor x) { return x * first * second; }

  torch::Tensor first, second;
};

}  // namespace models
