#include <scaled.h>

// offset() is declared by a compile option of the target.
torch::Tensor Scaled::forward(const torch::Tensor& x) { return FACTOR * relu(x) + offset(); }
