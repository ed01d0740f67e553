// Conversions for what has a Python object of its own: modules, structs, enums and callables.
#pragma once

#include "convert_torch.h"

namespace tbg {

template <class T>
inline constexpr bool is_module = std::is_base_of_v<Module, T>;

// ---- Modules

/// The object behind a torch.nn.Module. One written in Python gets a stand-in.
ObjectPtr load_module(py::handle source);
py::object cast_module(std::shared_ptr<Module> module);
py::object cast_module(const Module& module);
[[noreturn]] void expected_module(const std::type_info& type, py::handle found);

template <class T>
std::shared_ptr<T> load_module_as(py::handle source) {
  ObjectPtr object = load_module(source);
  auto* typed = dynamic_cast<T*>(object->module.get());
  if (!typed) expected_module(typeid(T), source);
  return std::shared_ptr<T>(object->module, typed);
}

template <class T>
ModuleSlot pointer_slot(ModuleSlot::Kind kind, std::shared_ptr<T>& pointer) {
  return {
      kind,
      &pointer,
      [](void* address) -> Module* {
        return const_cast<Bare<T>*>(static_cast<std::shared_ptr<T>*>(address)->get());
      },
      [](void* address, const ObjectPtr& object) {
        auto* typed = object ? dynamic_cast<T*>(object->module.get()) : nullptr;
        if (object && !typed) return false;
        auto& slot = *static_cast<std::shared_ptr<T>*>(address);
        slot = object ? std::shared_ptr<T>(object->module, typed) : nullptr;
        return true;
      }};
}

template <class T>
struct Convert<T, std::enable_if_t<is_module<T>>> {
  static T& load(py::handle source) { return *load_module_as<T>(source); }
  static py::object cast(const T& module) { return cast_module(module); }
  static py::object cast(T&& module) { return cast_module(std::make_shared<T>(std::move(module))); }
};

template <class T>
struct Convert<std::shared_ptr<T>, std::enable_if_t<is_module<T>>> {
  static std::shared_ptr<T> load(py::handle source) { return load_module_as<T>(source); }
  static py::object cast(const std::shared_ptr<T>& module) {
    return cast_module(std::const_pointer_cast<Bare<T>>(module));
  }
  static void visit(std::shared_ptr<T>& slot, Visitor& visitor) {
    visitor.module(pointer_slot(ModuleSlot::kPointer, slot));
  }
};

template <class Holder>
struct Convert<Holder,
               std::enable_if_t<std::is_base_of_v<torch::detail::ModuleHolderIndicator, Holder>>> {
  static Holder load(py::handle source) {
    Holder holder(nullptr);
    if (!source.is_none()) holder.impl_ = load_module_as<typename Holder::ContainedType>(source);
    return holder;
  }
  static py::object cast(const Holder& holder) { return cast_module(holder.impl_); }
  static void visit(Holder& slot, Visitor& visitor) {
    visitor.module(pointer_slot(ModuleSlot::kHolder, slot.impl_));
  }
};

template <>
struct Convert<AnyModule> {
  static AnyModule load(py::handle source);
  static py::object cast(const AnyModule& module);
  static void visit(AnyModule& slot, Visitor& visitor);
};

// ---- Structs, options and every other bound class

const ClassInfo* find_class(const std::type_info& type);
/// The struct behind a Python object. `address` is set to its part of the given type.
ObjectPtr load_struct(py::handle source, const std::type_info& type, void*& address);
py::object cast_struct(const std::type_info& type, void* address, std::shared_ptr<void> storage);
std::shared_ptr<void> owning(void* address, void (*destroy)(void*));

template <class T>
void destroy(void* address) {
  delete static_cast<T*>(address);
}

/// Shows Python a struct where it lies, as its most derived class if that is bound.
template <class T>
py::object view_struct(const T& value, std::shared_ptr<void> storage) {
  auto* address = const_cast<T*>(&value);
  if constexpr (std::is_polymorphic_v<T>) {
    if (find_class(typeid(value))) {
      return cast_struct(typeid(value), dynamic_cast<void*>(address), std::move(storage));
    }
  }
  return cast_struct(typeid(T), address, std::move(storage));
}

template <class T, class>
struct Convert {
  using Struct = T;

  static T& load(py::handle source) {
    void* address = nullptr;
    load_struct(source, typeid(T), address);
    return *static_cast<T*>(address);
  }
  template <class Value>
  static py::object cast(Value&& value) {
    T* copy = new T(std::forward<Value>(value));
    return cast_struct(typeid(T), copy, owning(copy, &destroy<T>));
  }
  static void visit(T& value, Visitor& visitor) {
    static const ClassInfo* info = find_class(typeid(T));
    if (info) info->visit(&value, visitor);
  }
};

template <class T, class = void>
inline constexpr bool is_struct = false;
template <class T>
inline constexpr bool is_struct<T, std::void_t<typename Convert<T>::Struct>> = true;

template <class T>
struct Convert<std::shared_ptr<T>, std::enable_if_t<!is_module<T>>> {
  static std::shared_ptr<T> load(py::handle source) {
    void* address = nullptr;
    ObjectPtr object = load_struct(source, typeid(T), address);
    return std::shared_ptr<T>(object->storage, static_cast<T*>(address));
  }
  static py::object cast(const std::shared_ptr<T>& value) {
    return value ? view_struct(*value, std::const_pointer_cast<Bare<T>>(value)) : py::none();
  }
  static void visit(std::shared_ptr<T>& value, Visitor& visitor) {
    if (value) visit_slots(*value, visitor);
  }
};

// ---- Enums

int64_t load_enum(py::handle source, const std::type_info& type);
py::object cast_enum(int64_t value, const std::type_info& type);

template <class T>
struct Convert<T, std::enable_if_t<std::is_enum_v<T>>> {
  static T load(py::handle source) { return static_cast<T>(load_enum(source, typeid(T))); }
  static py::object cast(T value) { return cast_enum(static_cast<int64_t>(value), typeid(T)); }
};

// ---- Callables

class WithoutGil {
 public:
  WithoutGil() : thread_(PyEval_SaveThread()) {}
  WithoutGil(const WithoutGil&) = delete;
  // Taking the GIL back ends a daemon thread at exit, by unwinding it.
  ~WithoutGil() noexcept(false) { PyEval_RestoreThread(thread_); }

 private:
  PyThreadState* thread_;
};

class WithGil {
 public:
  WithGil() : state_(PyGILState_Ensure()) {}
  WithGil(const WithGil&) = delete;
  ~WithGil() { PyGILState_Release(state_); }

 private:
  PyGILState_STATE state_;
};

template <class F, class... Arguments>
decltype(auto) without_gil(const F& function, Arguments&&... arguments) {
  WithoutGil released;
  return function(std::forward<Arguments>(arguments)...);
}

py::object call_python(py::handle callable, std::initializer_list<py::object> arguments);
py::object cast_callable(size_t arity, const std::type_info& target,
                         std::function<py::object(PyObject* const*)> body);

template <class R, class... A>
struct Convert<std::function<R(A...)>> {
  using Function = std::function<R(A...)>;

  struct InPython {
    SharedReference callable;

    R operator()(A... arguments) const {
      WithGil gil;
      py::object result = call_python(callable.get(), {tbg::cast(arguments)...});
      if constexpr (!std::is_void_v<R>) return Convert<Bare<R>>::load(result);
    }
  };

  static Function load(py::handle source) {
    if (!PyCallable_Check(source.ptr())) expected("a callable", source);
    return InPython{share(source)};
  }
  static py::object cast(const Function& function) {
    if (!function) return py::none();
    if (auto* python = function.template target<InPython>()) {
      return py::reinterpret_borrow<py::object>(python->callable.get());
    }
    return cast_callable(sizeof...(A), function.target_type(), [function](PyObject* const* args) {
      return call(function, args, std::index_sequence_for<A...>());
    });
  }

  template <size_t... I>
  static py::object call(const Function& function, PyObject* const* args,
                         std::index_sequence<I...>) {
    auto run = [&](auto&&... values) { return without_gil(function, static_cast<A>(values)...); };
    if constexpr (std::is_void_v<R>) {
      run(Convert<Bare<A>>::load(args[I])...);
      return py::none();
    } else {
      return tbg::cast(run(Convert<Bare<A>>::load(args[I])...));
    }
  }
};

}  // namespace tbg
