// Modules that override `train`, `to`, `save` and `load`.
#pragma once

#include <torch/torch.h>

namespace models {

namespace nn = torch::nn;

/// Keeps its child in eval mode.
struct Frozen : nn::Module {
  Frozen() : norm(register_module("norm", nn::BatchNorm1d(2))) {}
  void train(bool on = true) override {
    Module::train(on);
    norm->eval();
  }
  torch::Tensor forward(torch::Tensor x) { return norm(x); }

  nn::BatchNorm1d norm;
};

/// Never trains.
struct Teacher : nn::Module {
  Teacher() : drop(register_module("drop", nn::Dropout(0.5))) { eval(); }
  void train(bool = true) override { Module::train(false); }
  torch::Tensor forward(torch::Tensor x) { return drop(x); }
  bool learning() const { return is_training() || drop->is_training(); }

  nn::Dropout drop;
};

/// Records each call of an override, with the state in which it began.
struct Journal : nn::Module {
  Journal()
      : gain(register_parameter("gain", torch::ones(2))),
        count(register_buffer("count", torch::full({}, kOdd, torch::kInt64))) {}

  void train(bool on = true) override {
    entries.push_back(std::string(on ? "train" : "eval") + (is_training() ? " on" : " off"));
    Module::train(on);
  }

  void to(torch::Dtype dtype, bool non_blocking = false) override {
    entries.push_back(std::string("to ") + c10::toString(gain.scalar_type()));
    Module::to(dtype, non_blocking);
    table = table.to(dtype);
  }
  using Module::to;

  void save(torch::serialize::OutputArchive& archive) const override {
    entries.push_back("save");
    Module::save(archive);
    archive.write("steps", torch::tensor(steps));
  }

  void load(torch::serialize::InputArchive& archive) override {
    entries.push_back("load");
    Module::load(archive);
    torch::Tensor stored;
    archive.read("steps", stored);
    steps = stored.item<int64_t>();
  }

  torch::Tensor forward(torch::Tensor x) { return (x * gain).matmul(table); }

  torch::Tensor gain, count;
  torch::Tensor table = torch::eye(2);
  int64_t steps = 0;
  mutable std::vector<std::string> entries;

 private:
  static constexpr int64_t kOdd = (int64_t{1} << 53) + 1;  // no float type holds it
};

/// A C++ parent with no override of its own.
struct Guardian : nn::Module {
  Guardian()
      : journal(register_module("journal", std::make_shared<Journal>())),
        frozen(register_module("frozen", std::make_shared<Frozen>())) {}
  torch::Tensor forward(torch::Tensor x) { return frozen->forward(journal->forward(x)); }

  std::shared_ptr<Journal> journal;
  std::shared_ptr<Frozen> frozen;
};

}  // namespace models
