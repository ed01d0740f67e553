// In the style of a tutorial: global scope, a using-directive and no include guard.
#include <torch/torch.h>

using namespace torch;

// fc2(relu(fc1(x))).
struct Net : nn::Module {
  Net(int64_t in, int64_t out, int64_t hidden = 8) {
    fc1 = register_module("fc1", nn::Linear(in, hidden));
    fc2 = register_module("fc2", nn::Linear(hidden, out));
  }

  Tensor forward(Tensor x) { return fc2(relu(fc1(x))); }

  nn::Linear fc1{nullptr}, fc2{nullptr};
};

inline Tensor halved(const Tensor& x, Dtype dtype = kFloat64) { return x.to(dtype) / 2; }
