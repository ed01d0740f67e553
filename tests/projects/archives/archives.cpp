// Reads and writes checkpoints with libtorch alone. Each run prints the model's output.
#include <torch/torch.h>

#include <cstdio>

namespace nn = torch::nn;

// Has buffers, nesting, an absent bias, and a child without state.
struct ModelImpl : nn::Module {
  nn::Sequential body = register_module(
      "body", nn::Sequential(nn::Linear(nn::LinearOptions(3, 4).bias(false)), nn::BatchNorm1d(4)));
  nn::ReLU relu = register_module("relu", nn::ReLU());
  nn::Linear head = register_module("head", nn::Linear(4, 1));

  torch::Tensor forward(const torch::Tensor& x) { return head(relu(body->forward(x))); }
};
TORCH_MODULE(Model);

int main(int, char** arguments) {
  const std::string action = arguments[1];
  const auto x = torch::arange(6.0).reshape({2, 3}).sin();
  Model model;
  torch::optim::Adam optimizer(model->parameters(), 0.1);
  if (action != "save") torch::load(model, "model.pt");
  if (action == "resume") torch::load(optimizer, "optimizer.pt");
  if (action != "load") {
    model(x).square().sum().backward();
    optimizer.step();
    torch::save(model, "model.pt");
    torch::save(optimizer, "optimizer.pt");
  }
  model->eval();
  std::printf("%.8f\n", model(x).sum().item<double>());
}
