#include <torch/torch.h>

namespace first {

enum class Mode { fast, exact };

/// Scales by a "factor".
struct ScaleImpl : torch::nn::Module {
  explicit ScaleImpl(double factor = 0.5, Mode mode = Mode::fast);
  torch::Tensor forward(const torch::Tensor& in);
  std::vector<int64_t> list(double limit);
  std::vector<int64_t> list(int64_t limit);
  void measure(int& result);

  double factor;

 private:
  torch::Tensor weight_;
};

struct Size {
  int width = 1;
};

}  // namespace first

namespace second {

struct Size {
  const std::string label;
  first::Size inner;
};

}  // namespace second

/// What a Python subclass can override.
class Schedule {
 public:
  explicit Schedule(const first::Size& size) : size_(size) {}
  virtual ~Schedule() = default;
  virtual double rate(int64_t step) const = 0;

 protected:
  virtual const std::string& name() const;

 private:
  const first::Size& size_;
};

struct Head : torch::nn::Module {
  torch::Tensor forward(torch::Tensor x, int64_t repeats = 1 << 2);
  torch::nn::Identity inner;
};
