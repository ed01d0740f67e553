// The line that the build adds to a copy of each `forward`, so that Python can see the call.
//
// This header goes into the user's own sources, so it needs neither Python nor the converters:
// values cross with their types erased. See Note [Diverting a call] in intercept.cpp.
#ifndef TORCHBINDGEN_INTERCEPT_H  // a shard reaches two copies of this file
#define TORCHBINDGEN_INTERCEPT_H

#include <cstddef>
#include <initializer_list>
#include <memory>
#include <type_traits>
#include <typeinfo>
#include <utility>

namespace torch::nn {
class Module;
}

/// Opens the body of a forward. Each argument is wrapped in TBG_PASS.
#define TBG_INTERCEPT(...) TBG_INTERCEPT_AS(false, __VA_ARGS__)
#define TBG_INTERCEPT_NOEXCEPT(...) TBG_INTERCEPT_AS(true, __VA_ARGS__)
#define TBG_INTERCEPT_AS(is_noexcept, self, Result, ...)                        \
  ::tbg::Frame tbg_frame(::tbg::module_of(self), is_noexcept);                  \
  if (tbg_frame.is_diverted() && tbg_frame.divert<Result>(self, ##__VA_ARGS__)) \
  return tbg_frame.take<Result>()

/// Lets Python call this forward although its class has no spec.
#define TBG_OFFER(self, Result, ...) \
  (void)&decltype(::tbg::forward_of<Result>(self, ##__VA_ARGS__))::offered

/// Opens the body of a kernel. See Note [Routing a kernel] in kernels.cpp.
#define TBG_ROUTE(symbol, Result, ...)                               \
  static const ::tbg::Route& tbg_route = ::tbg::route_of(symbol);    \
  ::tbg::Returned tbg_returned;                                      \
  if (::tbg::routed<Result>(tbg_route, tbg_returned, ##__VA_ARGS__)) \
  return tbg_returned.take<Result>()

#define TBG_PASS(parameter) static_cast<decltype(parameter)&&>(parameter)

namespace tbg {

template <class T>
using Bare = std::remove_cv_t<std::remove_reference_t<T>>;

/// Identifies a type, even an incomplete one.
template <class T>
constexpr const std::type_info* key_of() {
  return &typeid(Bare<T>*);
}

template <class T>
inline constexpr bool is_mutable_reference =
    std::is_lvalue_reference_v<T> && !std::is_const_v<std::remove_reference_t<T>>;

struct ErasedArgument {
  const std::type_info* type;
  void* address;
  bool is_mutable_reference;
  bool is_number = false;  // which spares comparing the names of types
};

/// One overload of forward, with its types erased.
struct ErasedForward {
  const std::type_info* owner;
  const std::type_info* result;
  const std::type_info* const* parameters;  // ends with null
  bool (*accepts)(torch::nn::Module*);
  /// Returns the result on the heap. Null if the overload is not public.
  void* (*call)(torch::nn::Module*, void* const* arguments);
  const ErasedForward* next;
};

bool offer(ErasedForward& forward);

template <class Self, class R, class... A>
struct Forward {
  template <size_t... I>
  static void* apply(Self* self, void* const* arguments, std::index_sequence<I...>) {
    auto run = [&]() -> decltype(auto) {
      return self->forward(static_cast<A&&>(*static_cast<Bare<A>*>(arguments[I]))...);
    };
    if constexpr (std::is_void_v<R>) {
      return run(), nullptr;
    } else {
      return new Bare<R>(run());
    }
  }

  template <class S, class Result = decltype(std::declval<S&>().forward(std::declval<A>()...)),
            class = std::enable_if_t<std::is_same_v<Result, R> && !std::is_reference_v<R>>>
  static constexpr decltype(ErasedForward::call) caller(int) {
    return [](torch::nn::Module* module, void* const* arguments) {
      return apply(dynamic_cast<S*>(module), arguments, std::index_sequence_for<A...>());
    };
  }
  template <class S>
  static constexpr decltype(ErasedForward::call) caller(long) {
    return nullptr;
  }

  static ErasedForward& erased() {
    static const std::type_info* const parameters[] = {key_of<A>()..., nullptr};
    auto accepts = [](torch::nn::Module* module) { return dynamic_cast<Self*>(module) != nullptr; };
    static ErasedForward forward{&typeid(Self), key_of<R>(),     parameters,
                                 accepts,       caller<Self>(0), nullptr};
    return forward;
  }

  static inline const bool offered = offer(erased());
};

struct NotAModule {
  static constexpr bool offered = false;
};

template <class T>
inline constexpr bool converts_to_module = std::is_convertible_v<T*, const torch::nn::Module*>;

template <class R, class Self, class... A>
std::conditional_t<converts_to_module<Self>, Forward<Self, R, A...>, NotAModule> forward_of(Self*,
                                                                                            A&&...);

/// `as<T>()` gives null for a child of another class, which Python may have put in a registry.
[[gnu::noinline]] void refuse_null(const void* self);

template <class T>
const torch::nn::Module* module_of([[maybe_unused]] T* self) {
  if constexpr (converts_to_module<T>) {
    refuse_null(self);
    return self;
  } else {
    return nullptr;
  }
}

/// What Python has returned to C++, with its type erased.
class Returned {
 public:
  Returned() = default;
  Returned(const Returned&) = delete;
  ~Returned() {
    if (value_) destroy_(value_);
  }

  void set(void* value, void (*destroy)(void*)) {
    value_ = value;
    destroy_ = destroy;
  }

  template <class R>
  R take() {
    if constexpr (std::is_reference_v<R>) {
      return static_cast<R>(*static_cast<Bare<R>*>(keep()));
    } else if constexpr (std::is_move_constructible_v<R>) {
      return std::move(*static_cast<Bare<R>*>(value_));
    } else if constexpr (!std::is_void_v<R>) {
      __builtin_unreachable();  // no converter exists for it, so the call was not diverted
    }
  }

 private:
  void* keep();

  void* value_ = nullptr;
  void (*destroy_)(void*) = nullptr;
};

template <class A>
ErasedArgument erased_argument(A&& argument) {
  return {key_of<A>(), const_cast<Bare<A>*>(std::addressof(argument)), is_mutable_reference<A>,
          std::is_arithmetic_v<Bare<A>>};
}

struct Route;
const Route& route_of(const char* symbol);
bool call_handler(const Route&, Returned&, const std::type_info* result,
                  std::initializer_list<ErasedArgument> arguments);

/// Whether Python has made the call in the body's place.
template <class R, class... A>
bool routed(const Route& route, Returned& returned, A&&... arguments) {
  return call_handler(route, returned, key_of<R>(),
                      {erased_argument(std::forward<A>(arguments))...});
}

struct Thread;

/// A call in progress: of a forward by C++, or of anything by Python. Each thread has a stack.
class Frame {
 public:
  /// A call by C++. It may throw KeyboardInterrupt.
  explicit Frame(const torch::nn::Module* module, bool is_noexcept = false);
  /// A call by Python, of a method that may be virtual, on what may be a Python subclass.
  Frame(const torch::nn::Module* module, const void* subclass, const char* method);
  Frame(const Frame&) = delete;
  ~Frame();

  /// Makes it the frame of the next in a row of calls, none diverted. It may throw as above.
  void move_to(const torch::nn::Module* module);

  bool is_diverted() const { return is_diverted_; }

  /// False if Python turns out to have nothing to add, or cannot take these types.
  template <class R, class Self, class... A>
  [[gnu::cold, gnu::noinline]] bool divert(Self*, A&&... arguments) {
    if constexpr (converts_to_module<Self>) {
      return call_python(Forward<Self, R, A...>::erased(),
                         {erased_argument(std::forward<A>(arguments))...});
    } else {
      return false;
    }
  }

  template <class R>
  R take() {
    return result_.take<R>();
  }

  Frame* parent() const { return parent_; }
  const torch::nn::Module* module() const { return module_; }
  /// Whether Python itself has called this method, as `super()` does. True only once.
  bool claim(const void* subclass, const char* method);
  /// The variable behind a mutable reference that a diverted call has passed to Python.
  void* original(size_t index, const std::type_info& type) const;

 private:
  bool call_python(const ErasedForward& forward, std::initializer_list<ErasedArgument> arguments);
  bool run_in_python(const ErasedForward& forward, std::initializer_list<ErasedArgument> arguments);

  Thread& thread_;
  Frame* parent_;
  const torch::nn::Module* module_;  // the innermost one that is running
  bool is_diverted_ = false;
  bool is_noexcept_ = false;  // it, or a frame between it and Python
  const void* subclass_ = nullptr;
  const char* method_ = nullptr;
  std::initializer_list<ErasedArgument> arguments_;
  Returned result_;
};

}  // namespace tbg

#endif
