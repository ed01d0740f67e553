// Loads the checkpoint that train.py wrote. It links libtorch, and no Python.
#include <cstdio>

#include "resnet.h"

int main() {
  ResNet model(2);
  torch::load(model, "checkpoint.pt");
  model->eval();
  auto horizontal = (torch::arange(12) % 2).to(torch::kFloat).unsqueeze(1).repeat({1, 1, 1, 12});
  auto logits = model(horizontal)[0];
  std::printf("logits: %.4f %.4f\n", logits[0].item<double>(), logits[1].item<double>());
}
