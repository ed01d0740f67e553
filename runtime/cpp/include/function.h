// Turns a function pointer into a Python function. All with one signature share their code.
//
// The functions are positional only: keywords, defaults and overloads are in the generated Python.
#pragma once

#include "convert_callable.h"
#include "convert_stream.h"
#include "result.h"

namespace tbg {

/// C++ may keep an address from one argument in another, in its result or in a global.
/// See Note [Keeping] in ownership.cpp.
struct Keeping {
  static constexpr int kResult = -1, kStatic = -2;

  int source;
  int holder;
  bool replaces;  // each call overwrites the last one's address, as against adding to it
  bool inherits;  // the address is one that the source holds, and not its own
};

using ErasedFunction = void (*)();
using Invoker = py::object (*)(ErasedFunction, Call&);

template <>
struct Convert<Self> {
  static Self load(py::handle capsule) { return Self(*from_capsule(capsule)); }
};

/// A parameter whose default only C++ can evaluate. Python passes `...` to ask for it.
template <class T>
class Omissible {
  using Given =
      std::conditional_t<std::is_reference_v<Loaded<T>>, std::reference_wrapper<T>, Loaded<T>>;

 public:
  Omissible() = default;
  explicit Omissible(py::handle source) : given_(load_or_null<T>(source)) {}

  template <class Default>
  T& value_or(Default make) {
    if (!given_) return made_.emplace(make());
    if constexpr (std::is_convertible_v<Given&, T&>) {
      return *given_;
    } else {  // a view of what was given
      return made_.emplace(*given_);
    }
  }

 protected:
  std::optional<Given> given_;
  std::optional<T> made_;
};

/// A mutable reference whose value is returned. A container that Python gave gets it as well.
template <class T>
class Output : public Omissible<T> {
 public:
  Output() = default;
  explicit Output(py::handle source) : Omissible<T>(source), before_(share(current())) {}

  void finish(const Call& call, size_t index) {
    if (before_) write_back_value(call, index, before_.get(), current(), /*is_returned=*/true);
  }

  T& value() {
    if constexpr (std::is_default_constructible_v<T>) {
      if (!this->given_ && !this->made_) this->made_.emplace();
    }
    return this->given_ ? *this->given_ : this->made_.value();
  }

 private:
  py::object current() { return tbg::cast(std::as_const(value())); }

  SharedReference before_;
};

template <class T>
struct Convert<Output<T>> {
  static Output<T> load(py::handle source) {
    return source.ptr() == Py_Ellipsis ? Output<T>() : Output<T>(source);
  }
};

template <class T>
struct Convert<Omissible<T>> {
  static Omissible<T> load(py::handle source) {
    return source.ptr() == Py_Ellipsis ? Omissible<T>() : Omissible<T>(source);
  }
};

/// What a constructor returns: Python has the wrapper already, and needs only the capsule.
struct Created {
  const std::type_info* type;
  void* address;
  void* allocation;
  void (*destroy)(void*);
  Module* module;
  Subclassed* subclass = nullptr;
  PyObject* instance = nullptr;
};

template <class T>
Created created(T* object) {
  if constexpr (is_module<T>) {
    return {&typeid(T), object, object, nullptr, object};
  } else {
    return {&typeid(T), object, owned(object), &destroy<T>, nullptr};
  }
}

template <>
struct Convert<Created> {
  static py::object cast(const Created& created);
};

/// Has `construct` make an aggregate anew where it lies, so that pointers to it stay right.
template <class T, class Construct>
void reinitialise(T& object, Construct construct) {
  T old(std::move(object));
  std::destroy_at(&object);
  try {
    construct(&object, old);
  } catch (...) {
    new (&object) T(std::move(old));
    throw;
  }
}

/// The C++ variable that the argument stands for, if C++ itself has passed it to Python.
void* original_argument(const Call& call, size_t index, const std::type_info& type);

template <class T>
inline constexpr bool is_vector = false;
template <class T>
inline constexpr bool is_vector<std::vector<T>> = true;

/// A value that lives as long as the call, for an override's conversion, which may point into it.
template <class T, bool kMayChange>
Loaded<T>&& load_for_call(py::handle source) {
  if constexpr (std::is_reference_v<Loaded<T>>) {
    return Convert<T>::load(source);
  } else {
    Call& call = current_call();
    auto value = std::make_shared<Loaded<T>>(Convert<T>::load(source));
    call.values.emplace_back(call.converting, value);
    if constexpr (kMayChange && is_vector<T>) {
      call.write_backs.push_back([&call, value, index = call.converting, before = tbg::cast(*value)] {
        write_back_value(call, index, before, tbg::cast(*value));
      });
    }
    return std::move(*value);
  }
}

template <class T, class = void>
inline constexpr bool is_castable = false;
template <class T>
inline constexpr bool is_castable<T, std::void_t<decltype(Convert<T>::cast(std::declval<T&>()))>> =
    true;

/// Shows Python's collector the callable in an argument that is kept.
template <class T>
inline constexpr decltype(FieldType::visit) callback_in = nullptr;
template <class F>
inline constexpr decltype(FieldType::visit) callback_in<std::function<F>> =
    &visit_field<std::function<F>>;

/// One converted argument for a parameter of type A.
template <class A, class Value = Loaded<A>>
class Argument {
  static constexpr bool kIsCopy =
      is_mutable_reference<A> && std::is_same_v<Value, Bare<A>> && is_castable<Bare<A>>;
  static constexpr bool kIsTensor = std::is_same_v<Value, at::Tensor>;

 public:
  static constexpr bool kFinishes = kIsCopy || is_written_through<Value>;

  Argument(Call& call, size_t index) : local_((call.converting = index, load(call, index))) {
    if constexpr (kIsCopy && kIsTensor) {
      before_ = local_.use_count() - 1;
    } else if constexpr (kIsCopy) {
      before_ = tbg::cast(std::as_const(local_));
    }
    if (call.keeps(index)) {
      void* kept = new Value(std::move(local_));
      value_ = static_cast<Value*>(call.keep(index, kept, &destroy<Value>, callback_in<Value>));
    }
  }
  Argument(const Argument&) = delete;

  std::conditional_t<std::is_reference_v<A>, Value&, Value&&> get() {
    return static_cast<std::conditional_t<std::is_reference_v<A>, Value&, Value&&>>(*value_);
  }

  void finish([[maybe_unused]] const Call& call, [[maybe_unused]] size_t index) {
    if constexpr (kIsCopy && kIsTensor) {
      write_back_tensor(call, index, *value_, before_);
    } else if constexpr (kIsCopy) {
      if constexpr (is_vector<Value>) {
        void* original = original_argument(call, index, *key_of<Value>());
        if (original) *static_cast<Value*>(original) = *value_;
      }
      write_back_value(call, index, before_, tbg::cast(std::as_const(*value_)));
    } else if constexpr (is_written_through<Value>) {
      value_->finish(call, index);
    }
  }

 private:
  static Value load(Call& call, size_t index) {
    return load_or_null<Bare<A>>(call.arguments[index]);
  }

  Value local_;
  Value* value_ = &local_;
  std::conditional_t<kIsCopy && !kIsTensor, py::object, size_t> before_{};
};

/// The tensor within a Python object, or an undefined one for None.
const at::Tensor& tensor_in(py::handle source);

/// A tensor that C++ only reads. A copy would cost two updates of Python's own count.
template <>
class Argument<const at::Tensor&, at::Tensor> {
 public:
  Argument(Call& call, size_t index) {
    call.converting = index;
    value_ = &tensor_in(call.arguments[index]);
    if (call.keeps(index)) {
      value_ = &as<at::Tensor>(call.keep(index, new at::Tensor(*value_), &destroy<at::Tensor>));
    }
  }
  static constexpr bool kFinishes = false;

  const at::Tensor& get() { return *value_; }
  void finish(const Call&, size_t) {}

 private:
  const at::Tensor* value_;
};

/// A struct or a module, which is passed where it lies.
template <class A, class Value>
class Argument<A, Value&> {
 public:
  Argument(Call& call, size_t index) {
    call.converting = index;
    if constexpr (is_struct<Value> && is_mutable_reference<A>) {
      value_ = static_cast<Value*>(load_struct(call.arguments[index], typeid(Value), true));
    } else {
      value_ = std::addressof(Convert<Value>::load(call.arguments[index]));
    }
  }

  static constexpr bool kFinishes = false;
  Value& get() { return *value_; }
  void finish(const Call&, size_t) {}

 private:
  Value* value_;
};

template <class R, class... A>
struct Signature {
  template <size_t... I>
  static py::object run(R (*function)(A...), Call& call, std::index_sequence<I...>,
                        Argument<A>&&... arguments) {
    call.converting = Call::kRunning;
    if constexpr ((Argument<A>::kFinishes || ...)) {
      auto call_and_finish_on_error = [&]() -> R {
        try {
          return without_gil(function, arguments.get()...);
        } catch (const std::exception&) {
          (arguments.finish(call, I), ...);
          throw;
        }
      };
      R result = call_and_finish_on_error();
      (arguments.finish(call, I), ...);  // first, as the result may be an argument's old value
      return cast_result<R>(std::forward<R>(result), call);
    } else {
      return cast_result<R>(without_gil(function, arguments.get()...), call);
    }
  }

  template <size_t... I>
  static py::object convert(ErasedFunction function, Call& call, std::index_sequence<I...> all) {
    return run(reinterpret_cast<R (*)(A...)>(function), call, all, Argument<A>(call, I)...);
  }

  static py::object invoke(ErasedFunction function, Call& call) {
    return convert(function, call, std::index_sequence_for<A...>());
  }
};

}  // namespace tbg
