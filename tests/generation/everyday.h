#include <torch/torch.h>

#include <filesystem>
#include <span>

struct Point {
  int x = 0;
  Point operator+(const Point& other) const;
  Point operator*(int factor) const;
  void operator++();
};
Point operator-(const Point& a, const Point& b);
Point operator/(const Point& a, int divisor);
int operator%(const std::string& text, int count);

struct Run {
  int steps;
  std::filesystem::path folder;
  int seed;
};

struct Net : torch::nn::Module {
  Net(std::string& name, torch::Device& device);
  template <class T>
  T convert(T value) {
    return value;
  }
  void fill(float* data);
  void adopt(std::unique_ptr<Point> point);
  std::vector<Point*> points();
  const std::unique_ptr<Point>& origin() const;
  void load(torch::Tensor values);
  void load(std::span<const float> values);
  int count(int limit, int& found);
  int count(int limit);
};

struct Rows : torch::data::datasets::Dataset<Rows> {
  torch::data::Example<> get(size_t index) override;
  std::optional<size_t> size() const override;
};

struct HiddenImpl : torch::data::datasets::Dataset<HiddenImpl> {
  std::optional<size_t> size() const override;

 private:
  torch::data::Example<> get(size_t index) override;
};
TORCH_MODULE(Hidden);
void read_all(Hidden rows);

template <class T>
T scale(T value) {
  return value;
}
template <class T>
T unnamed(T value);

template <int N>
struct PowerImpl : torch::nn::Module {};
template <int N>
struct Power : torch::nn::ModuleHolder<PowerImpl<N>> {
  using torch::nn::ModuleHolder<PowerImpl<N>>::ModuleHolder;
};
void raise(Power<2> square, Power<3> cube);

struct Pinned {
  Pinned() = default;
  Pinned(const Pinned&) = delete;
};
Pinned pinned();

static const char* kTitle = "title";
static int for_each_source = 0;
template <class T>
constexpr T kTau = T(6.28);

namespace audio {
int rate();
}
namespace video {
constexpr int rate = 25;
}

std::complex<float> spin(std::complex<float> value);
int mapped(const Point* point);

struct Solver : torch::nn::Module {
  torch::Tensor forward(torch::Tensor x, std::map<std::string, torch::Tensor>* edges, int n = 1);
  void gather(const std::string* title, std::vector<int>* found);

 protected:
  FORWARD_HAS_DEFAULT_ARGS({2, torch::nn::AnyValue(1)})
};
void mask(const std::vector<int>* rows = nullptr);

struct Row {
  double& operator[](size_t index);
  const double& operator[](size_t index) const;
};
struct Table {
  const Row& operator[](size_t index) const;
};

enum class Part { kHead = 1, kBody = 2, kLast = -2147483647 - 1, kAll = -1 };
Part operator|(Part a, Part b);

class Policy {
 public:
  virtual ~Policy() = default;
  virtual int act();

 private:
  virtual int explore();
  virtual int exploit() = 0;
};
