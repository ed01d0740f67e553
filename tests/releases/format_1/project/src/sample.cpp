#include "../sample.h"

namespace sample {

ScaleImpl::ScaleImpl(const ScaleOptions& options)
    : options(options),
      weight(register_parameter("weight", torch::full({options.features()}, options.gain()))),
      shift(register_buffer("shift", torch::zeros({options.features()}))) {}

torch::Tensor ScaleImpl::forward(const torch::Tensor& x) { return x * weight + shift; }
torch::Tensor ScaleImpl::run(const torch::Tensor& x, int64_t times) { return times * forward(x); }
torch::Tensor ScaleImpl::run(int64_t size) { return forward(torch::ones({size, 1})); }
torch::Tensor ScaleImpl::run_once(const torch::Tensor& x, int64_t) { return forward(x); }
torch::Tensor ScaleImpl::run_pair(const torch::Tensor& x, const torch::Tensor& y) { return forward(x + y); }
void ScaleImpl::debug_dump() const { std::cout << weight; }
void ScaleImpl::fill(const float* data) { weight.data().fill_(*data); }
void ScaleImpl::poke(int* address) { *address = 1; }

}  // namespace sample
