// Declarations that ordinary projects are full of, none of which has an override.
#pragma once

#include <pybind11/pybind11.h>
#include <torch/torch.h>

#include <chrono>
#include <compare>
#include <complex>
#include <cstring>
#include <filesystem>
#include <numeric>
#include <span>

namespace models {

// ---- Constants and variables

constexpr int kMaxLength = 512;
constexpr char kVersion[] = "1.2";
constexpr double kChannelMeans[] = {0.5, 0.25};
inline const std::string kPadToken = "<pad>";
enum { kAnonymous = 7 };
inline int64_t verbosity = 0;
inline int64_t read_verbosity() { return verbosity; }

enum class Parts { kNone = 0, kBias = 1, kNorm = 2 };
inline Parts operator|(Parts a, Parts b) { return Parts(int(a) | int(b)); }
inline std::ostream& operator<<(std::ostream& out, Parts parts) { return out << "#" << int(parts); }
inline int bits_of(Parts parts) { return int(parts); }
inline Parts all_parts() { return Parts::kBias | Parts::kNorm; }

// ---- Operators

struct Box {
  static constexpr int kCorners = 4;
  enum { kSides = 4 };
  static inline double unit = 1;
  static double read_unit() { return unit; }

  explicit operator bool() const { return width * height > 0; }
  bool operator<(const Box& other) const { return width < other.width; }
  Box operator*(double factor) const { return {width * factor, height * factor}; }
  Box operator-() const { return {-width, -height}; }
  void operator+=(const Box& other) { width += other.width; }
  friend Box operator*(double factor, const Box& box) { return {factor, box.height}; }

  double width = 0, height = 0;
};
/// Goes by area, so that it differs from a comparison of the fields.
inline bool operator==(const Box& a, const Box& b) {
  return a.width * a.height == b.width * b.height;
}
inline std::ostream& operator<<(std::ostream& out, const Box& box) {
  return out << box.width << "x" << box.height;
}

struct Release {
  auto operator<=>(const Release&) const = default;
  int number = 0;
};

struct Handle {
  bool operator==(const Handle&) const { return true; }

 private:
  void* opaque_ = nullptr;
};

class Trail {
 public:
  void add(int step) { steps_.push_back(step); }
  size_t size() const { return steps_.size(); }
  auto begin() const { return steps_.begin(); }
  auto end() const { return steps_.end(); }

 private:
  std::vector<int> steps_;
};

struct Sized {
  size_t size() const { return 0; }
};

// ---- Pointers

struct Detector : torch::nn::Module {
  Detector() : fc(register_module("fc", torch::nn::Linear(2, 2))) {}
  torch::Tensor forward(torch::Tensor x) { return fc(x); }
  Box* bounds(bool found = true) { return found ? &box : nullptr; }

  torch::nn::Linear fc;
  Box box{1, 2};
};

struct Cursor {
  void watch(const Box* box) { watched_ = box; }
  double watched_width() const { return watched_->width; }

  Box* target = nullptr;
  float* samples = nullptr;  // nothing says how many there are

 private:
  const Box* watched_ = nullptr;
};

struct Shape {
  virtual ~Shape() = default;
};
struct Circle : Shape {
  double radius = 3;
};

inline std::unique_ptr<Shape> make_shape(bool any) {
  return any ? std::make_unique<Circle>() : nullptr;
}
inline std::unique_ptr<Detector> make_detector() { return std::make_unique<Detector>(); }
inline double area(const Box* box = nullptr) { return box ? box->width * box->height : -1; }
inline void widen(Box* box) { box->width += 1; }
inline torch::Tensor detect(Detector* detector, const torch::Tensor* x) {
  return x ? detector->forward(*x) : torch::zeros(1);
}
inline void assign_ones(torch::Tensor* out) { *out = torch::ones(3); }

// ---- Spans, bytes and outputs

inline float span_sum(std::span<const float> values) {
  return std::accumulate(values.begin(), values.end(), 0.0f);
}
inline void span_double(std::span<float> values) {
  for (float& value : values) value *= 2;
}
inline size_t copy_bytes(const void* src, size_t src_size, uint8_t* dst, size_t dst_size) {
  const size_t count = std::min(src_size, dst_size);
  std::memcpy(dst, src, count);
  return count;
}

inline void split(double value, int& whole, double& rest) {
  whole = int(value);
  rest = value - whole;
}
inline bool next_word(std::string& word, int count) {
  word += std::string(count, 'a');
  return count > 0;
}
inline std::unique_ptr<Box> measured(int& corners) {
  corners = 4;
  return std::make_unique<Box>(Box{2, 3});
}

// ---- What pybind11 converts

struct Metres {
  double value;
};

inline std::vector<std::filesystem::path> siblings(std::optional<std::filesystem::path> path) {
  if (!path) return {};
  return {path->parent_path() / "b.pt"};
}
inline std::chrono::milliseconds twice(std::chrono::milliseconds wait) { return 2 * wait; }
inline std::complex<double> turn(std::complex<double> z) { return z * std::complex<double>(0, 1); }
inline std::vector<Metres> halves(Metres length) {
  return std::vector<Metres>(2, Metres{length.value / 2});
}
inline torch::Tensor run_script(torch::jit::Module& module, torch::Tensor x) {
  return module.forward({x}).toTensor();
}
inline torch::jit::Module same_script(torch::jit::Module module) { return module; }
inline c10::IValue same_value(c10::IValue value) { return value; }

// ---- libtorch's own kinds of class

inline void descend(torch::optim::Optimizer& optimizer) { optimizer.step(); }

struct Reverse : torch::autograd::Function<Reverse> {
  using Context = torch::autograd::AutogradContext;
  using Tensors = torch::autograd::variable_list;

  static torch::Tensor forward(Context* context, torch::Tensor x, double scale = 1) {
    context->saved_data["scale"] = scale;
    return x.clone();
  }
  static Tensors backward(Context* context, Tensors grads) {
    return {-context->saved_data["scale"].toDouble() * grads[0], torch::Tensor()};
  }
};

struct Squares : torch::data::datasets::Dataset<Squares> {
  explicit Squares(size_t count) : count(count) {}
  torch::data::Example<> get(size_t index) override {
    return {torch::tensor(double(index)), torch::tensor(double(index * index))};
  }
  std::optional<size_t> size() const override { return count; }

  size_t count;
};

struct Unlabelled : torch::data::datasets::Dataset<Unlabelled, torch::data::TensorExample> {
  torch::data::TensorExample get(size_t index) override { return torch::tensor(double(index)); }
  std::optional<size_t> size() const override { return 2; }
};

struct Countdown : torch::data::datasets::StatefulDataset<Countdown, std::vector<int>> {
  std::optional<std::vector<int>> get_batch(size_t) override {
    if (left == 0) return std::nullopt;
    return std::vector<int>{left--};
  }
  std::optional<size_t> size() const override { return std::nullopt; }
  void reset() override { left = 4; }
  void save(torch::serialize::OutputArchive&) const override {}
  void load(torch::serialize::InputArchive&) override {}

  int left = 0;
};

// ---- Templates

template <class T = double>
struct Amount {
  friend Amount operator+(const Amount& a, const Amount& b) { return {a.value + b.value}; }
  T value{};
};

inline int64_t counted() { return Amount<int>{3}.value; }

}  // namespace models

template <>
struct pybind11::detail::type_caster<models::Metres> {
  PYBIND11_TYPE_CASTER(models::Metres, const_name("float"));

  bool load(handle source, bool) {
    if (!PyFloat_Check(source.ptr())) return false;
    value = {PyFloat_AsDouble(source.ptr())};
    return true;
  }
  static handle cast(models::Metres length, return_value_policy, handle) {
    return PyFloat_FromDouble(length.value);
  }
};
