// Classes for Python to subclass.
#pragma once

#include <torch/torch.h>

namespace models {

struct Reward {
  virtual ~Reward() = default;
  virtual double score(int step) const = 0;
  virtual std::string name() const { return "reward"; }
};

inline double total(const Reward& reward, int steps) {
  double sum = 0;
  for (int step = 0; step < steps; ++step) sum += reward.score(step);
  return sum;
}

/// Shares the ownership of a Reward.
struct Agent {
  explicit Agent(std::shared_ptr<Reward> reward) : reward(std::move(reward)) {}
  double play(int steps) const { return total(*reward, steps); }
  std::string goal() const { return reward->name(); }

  std::shared_ptr<Reward> reward;
};

class Schedule {
 public:
  explicit Schedule(double base) : base_(base) {}
  virtual ~Schedule() = default;
  double rate(int step) const { return base_ * decay(step); }

 protected:
  /// Halves with each step, by calling itself.
  virtual double decay(int step) const { return step == 0 ? 1 : decay(step - 1) / 2; }

 private:
  double base_;
};

/// squash(encode(x))
class Policy : public torch::nn::Module {
 public:
  torch::Tensor forward(torch::Tensor x) { return squash(encode(x)); }
  virtual torch::Tensor encode(const torch::Tensor& x) = 0;

 protected:
  virtual torch::Tensor squash(const torch::Tensor& x) { return x.sigmoid(); }
};

struct Actor : torch::nn::Module {
  explicit Actor(std::shared_ptr<Policy> policy)
      : policy(register_module("policy", std::move(policy))) {}
  torch::Tensor forward(torch::Tensor x) { return policy->forward(x); }

  std::shared_ptr<Policy> policy;
};

}  // namespace models
