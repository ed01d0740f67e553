// Turns a function pointer into a Python function. All with one signature share their code.
//
// The functions are positional only: keywords, defaults and overloads are in the generated Python.
#pragma once

#include "convert_bound.h"

namespace tbg {

/// A call in progress.
struct Call {
  static constexpr size_t kRunning = -1;

  PyObject* const* arguments;
  size_t converting = 0;  // the argument to blame for a Mismatch
};

using ErasedFunction = void (*)();
using Invoker = py::object (*)(ErasedFunction, Call&);

template <>
struct Convert<Self> {
  static Self load(py::handle capsule) { return Self(*from_capsule(capsule)); }
};

/// A parameter whose default only C++ can evaluate. Python passes `...` to ask for it.
template <class T>
struct Omissible {
  std::optional<Bare<Loaded<T>>> given;

  explicit operator bool() const { return given.has_value(); }
  T operator*() { return T(std::move(*given)); }
};

template <class T>
struct Convert<Omissible<T>> {
  static Omissible<T> load(py::handle source) {
    if (source.ptr() == Py_Ellipsis) return {};
    return {load_or_null<T>(source)};
  }
};

/// Initialises a T as a default argument would, braces included.
template <class T>
T by_default(T value) {
  return value;
}

/// What a constructor returns: Python has the wrapper already, and needs only the capsule.
struct Created {
  const std::type_info* type;
  void* address;
  void (*destroy)(void*);
  Module* module;
};

template <class T>
Created created(T* object) {
  if constexpr (is_module<T>) {
    return {&typeid(T), object, nullptr, object};
  } else {
    return {&typeid(T), object, &destroy<T>, nullptr};
  }
}

template <>
struct Convert<Created> {
  static py::object cast(const Created& created);
};

/// What keeps the first argument, a struct or a module's capsule, alive.
std::shared_ptr<void> storage_of(py::handle self);
bool is_struct_at(py::handle self, const std::type_info& type, const void* address);

template <class R, class... A>
struct Signature {
  template <class T>
  static Loaded<T> load(Call& call, size_t index) {
    call.converting = index;
    return load_or_null<Bare<T>>(call.arguments[index]);
  }

  /// Moves a converted value into its parameter, but never a struct that Python still holds.
  template <class T, class Value>
  static decltype(auto) pass(std::remove_reference_t<Value>& value) {
    if constexpr (std::is_reference_v<T> || std::is_lvalue_reference_v<Value>) {
      return (value);
    } else {
      return std::move(value);
    }
  }

  /// Shows in the caller's list what C++ did to a `std::vector<T>&`.
  template <class T>
  static void write_back(std::vector<T>& items, PyObject* list, std::vector<T>*) {
    if (PyList_Check(list)) PyList_SetSlice(list, 0, PY_SSIZE_T_MAX, cast(items).ptr());
  }
  template <class Value>
  static void write_back(const Value&, PyObject*, const void*) {}

  static py::object result(R&& value, Call& call) {
    if constexpr (std::is_lvalue_reference_v<R> && is_struct<Bare<R>> && sizeof...(A) > 0) {
      py::handle self = call.arguments[0];
      if (is_struct_at(self, typeid(Bare<R>), &value)) {
        return py::reinterpret_borrow<py::object>(self);
      }
      if constexpr (!std::is_const_v<std::remove_reference_t<R>> ||
                    std::is_polymorphic_v<Bare<R>> || !std::is_copy_constructible_v<Bare<R>>) {
        return view_struct(value, storage_of(self));
      } else {
        return cast(value);
      }
    } else {
      return cast(std::forward<R>(value));
    }
  }

  template <size_t... I, class... Values>
  static py::object run(R (*function)(A...), Call& call, std::index_sequence<I...>,
                        Values&&... values) {
    call.converting = Call::kRunning;
    py::object returned = result(without_gil(function, pass<A, Values>(values)...), call);
    (write_back(values, call.arguments[I], std::conditional_t<std::is_lvalue_reference_v<A>,
                std::remove_reference_t<A>*, const void*>()), ...);
    return returned;
  }

  template <size_t... I>
  static py::object convert(ErasedFunction function, Call& call, std::index_sequence<I...> all) {
    return run(reinterpret_cast<R (*)(A...)>(function), call, all, load<A>(call, I)...);
  }

  static py::object invoke(ErasedFunction function, Call& call) {
    return convert(function, call, std::index_sequence_for<A...>());
  }
};

/// What the generated code returns in place of `void`, which spares every template a second case.
struct Nothing {};

template <>
struct Convert<Nothing> {
  static py::object cast(Nothing) { return py::none(); }
};

}  // namespace tbg
