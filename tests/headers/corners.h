// Forms that are only read, never compiled.
#pragma once

#include <omp.h>
#include <torch/torch.h>
#ifdef __x86_64__
#include <xmmintrin.h>
inline float shuffled() { return _mm_shuffle_ps(_mm_set1_ps(1), _mm_set1_ps(2), 1)[0]; }
#endif

#define WIDTH 12

namespace corners {

using namespace std::literals;
using namespace torch::nn;

enum class Byte : uint8_t { Top = 255 };
enum class Wide : uint64_t { Top = 0xFFFFFFFFFFFFFFFF };
enum class Signed : int8_t { Top = -1 };
enum class Flag : bool { Top = true };

typedef struct {
  int count;
} CStyle;

inline namespace v1 {
struct Versioned {};
}  // namespace v1

struct Outer : Module {
  struct Config {
    int depth;
  };
  enum class Mode { Fast, Exact };
  static constexpr int kDepth = 5;

  Outer() = default;
  Outer(const Outer&) = delete;

  void scoped(Mode mode = Mode::Exact, Config config = Config{kDepth}, int width = WIDTH);
  void chained(Conv2dOptions options = Conv2dOptions(1, 2, 3).stride(2));
  void opaque(std::function<int()> make = [] { return 1; }, std::string text = "x"s);
  void pointers(int (*callback)(int), const char* text);
  auto deduced(int x) { return x * 2.0; }
  void deleted() = delete;

  template <class T>
  void generic(T value) {}
  void variadic(int first, ...);
  void expiring() &&;
  static consteval int immediate(int x) { return x; }

 private:
  struct Hidden {};
  void secret();
};

struct NeedsArguments : Module {
  Linear linear;  // Linear has no default constructor
};

struct MoveOnly {
  std::vector<std::unique_ptr<int>> items;
};

template <class Block>
struct StackImpl : Module {
  explicit StackImpl(int width = Block::kWidth) {}
  torch::Tensor forward(torch::Tensor x);
  void missing();
};

template <class Block>
torch::Tensor StackImpl<Block>::forward(torch::Tensor x) {
  return x;
}

template <class Block>
struct Stack : ModuleHolder<StackImpl<Block>> {
  using ModuleHolder<StackImpl<Block>>::ModuleHolder;
};

struct Thin {
  static constexpr int kWidth = 1;
};
using ThinStack = Stack<Thin>;

struct Left : virtual Module {};
struct Right : virtual Module {};
struct Diamond final : Left, Right {};

struct MyLinear : LinearImpl {
  using LinearImpl::LinearImpl;
};

}  // namespace corners
