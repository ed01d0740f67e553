// Classes that keep references to what they are given, or hand out references to themselves.
#pragma once

#include <torch/torch.h>

#include <atomic>
#include <numeric>
#include <string_view>
#include <thread>

#include "models/values.h"

namespace models {

struct Borrower {
  explicit Borrower(const Config& config) : config_(config) {}
  std::string label() const { return config_.label; }

 private:
  const Config& config_;
};

/// Holds only views.
struct Viewer {
  Viewer(std::string_view name, torch::IntArrayRef sizes) : name_(name), sizes_(sizes) {}
  void rename(std::string_view name) { name_ = name; }
  void resize(torch::IntArrayRef sizes) { sizes_ = sizes; }
  std::string text() const { return std::string(name_); }
  std::vector<int64_t> shape() const { return sizes_.vec(); }
  std::string titled() const { return std::string(title); }

  std::string_view title;

 private:
  std::string_view name_;
  torch::IntArrayRef sizes_;
};

/// A module that keeps references to its constructor's arguments.
struct Reshaper : torch::nn::Module {
  Reshaper(const Config& config, torch::IntArrayRef shape) : config_(config), shape_(shape) {}
  torch::Tensor forward(torch::Tensor x) { return x.reshape(shape_) * config_.scale; }

 private:
  const Config& config_;
  torch::IntArrayRef shape_;
};

/// Counts its instances.
struct Token {
  explicit Token(int64_t value) : value(value) { ++count_; }
  Token(const Token& other) : Token(other.value) {}
  ~Token() { --count_; }
  static int64_t alive() { return count_; }

  int64_t value;

 private:
  static inline std::atomic<int64_t> count_{0};
};

/// Collects the address of each token and each name.
struct Purse {
  void add(const Token* token) { tokens_.push_back(token); }
  void label(std::string_view name) { names_.push_back(name); }
  int64_t total() const {
    int64_t sum = 0;
    for (const Token* token : tokens_) sum += token->value;
    return sum;
  }
  std::vector<std::string> labels() const { return {names_.begin(), names_.end()}; }

 private:
  std::vector<const Token*> tokens_;
  std::vector<std::string_view> names_;
};

/// Steps an optimizer that it was given, and halves its learning rate.
struct Stepper {
  explicit Stepper(torch::optim::Optimizer& optimizer) : optimizer_(optimizer) {}
  void step() { optimizer_.step(); }
  void halve() {
    auto& options = optimizer_.param_groups()[0].options();
    options.set_lr(options.get_lr() / 2);
  }

 private:
  torch::optim::Optimizer& optimizer_;
};

inline std::unique_ptr<torch::optim::Optimizer> adam_for(std::vector<torch::Tensor> parameters) {
  return std::make_unique<torch::optim::Adam>(parameters, 0.1);
}

struct Wallet {
  void hold(const Token& token) { held_ = &token; }
  int64_t held() const { return held_->value; }
  int64_t peek(const Token& token) const { return token.value; }

 private:
  const Token* held_ = nullptr;
};

struct Maker {
  std::function<std::string()> getter() {
    return [this] { return label; };
  }

  std::string label = std::string(64, 'y');
  Token token{0};
};

/// Calls `tick` from a thread of its own, which the destructor joins.
struct Ticker {
  explicit Ticker(std::function<void()> tick)
      : worker_([this, tick] {
          while (!stop_) tick();
        }) {}
  ~Ticker() {
    stop_ = true;
    worker_.join();
  }

 private:
  std::atomic<bool> stop_{false};
  std::thread worker_;
};

struct Monitored : torch::nn::Module {
  explicit Monitored(std::function<void()> tick) : ticker_(std::move(tick)) {}

 private:
  Ticker ticker_;
};

}  // namespace models
