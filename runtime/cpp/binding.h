// What generated code calls to describe classes and functions.
//
// pybind11's class_ and def instantiate templates for every class and member. Here a member is a
// row of data with a function pointer, which is what makes the bindings quick to compile.
#pragma once

#include "function.h"

namespace tbg {

template <class T>
py::object get_field(void* field, const ObjectPtr& owner) {
  if constexpr (is_struct<T>) {
    auto storage = owner->module ? std::shared_ptr<void>(owner->module) : owner->storage;
    return view_struct(*static_cast<T*>(field), std::move(storage));
  } else {
    return cast(std::as_const(*static_cast<T*>(field)));
  }
}

template <class T>
void set_field(void* field, py::handle value) {
  if constexpr (std::is_move_assignable_v<T>) {
    *static_cast<T*>(field) = load_or_null<T>(value);
  } else {  // it has const members
    T replacement(load_or_null<T>(value));
    std::destroy_at(static_cast<T*>(field));
    new (field) T(std::move(replacement));
  }
}

template <class T>
inline constexpr FieldType field_type{&get_field<T>, &set_field<T>};

template <class T>
void* locate_field(ErasedFunction locator, void* object) {
  return const_cast<Bare<T>*>(reinterpret_cast<T* (*)(void*)>(locator)(object));
}

template <class T>
void visit_field(void* field, Visitor& visitor) {
  visit_slots(*static_cast<T*>(field), visitor);
}

/// The object of a field's locator.
template <class T>
T& as(void* object) {
  return *static_cast<T*>(object);
}

class ClassBinding {
 public:
  explicit ClassBinding(ClassInfo& info) : info_(info) {}

  template <class T>
  void field(const char* name, T* (*locator)(void*)) {
    add({name, ErasedFunction(locator), &locate_field<T>, &field_type<Bare<T>>, nullptr});
  }

  /// A field that can hold tensors or modules.
  template <class T>
  void slot(const char* name, T* (*locator)(void*)) {
    add({name, ErasedFunction(locator), &locate_field<T>, &field_type<Bare<T>>,
         &visit_field<Bare<T>>});
  }

  template <class T, class Base>
  void base() {
    add_base(typeid(Base), [](void* object) -> void* { return static_cast<Base*>(&as<T>(object)); });
  }

  /// Lets a Sequential call the module without passing through Python.
  void direct(DirectForward forward) { info_.direct = forward; }

 private:
  void add(const Field& field);
  void add_base(const std::type_info& type, void* (*upcast)(void*));

  ClassInfo& info_;
};

class Registry {
 public:
  explicit Registry(py::object extension) : extension_(std::move(extension)) {}

  template <class T>
  ClassBinding module(const char* name) {
    return add_class(typeid(T), name, [](Module* base) -> void* { return dynamic_cast<T*>(base); });
  }

  template <class T>
  ClassBinding structure(const char* name) {
    return add_class(typeid(T), name, nullptr);
  }

  /// Gives an enum its dotted name, or a tag its string.
  template <class T>
  void name(const char* name) {
    add_name(typeid(T), name);
  }

  /// `parameters` holds their names, spaced. Those that accept None end in "?".
  template <class R, class... A>
  void def(const char* name, const char* parameters, R (*function)(A...)) {
    add_function(name, parameters, &Signature<R, A...>::invoke, ErasedFunction(function));
  }

  py::object& extension() { return extension_; }

 private:
  ClassBinding add_class(const std::type_info& type, const char* name, void* (*downcast)(Module*));
  void add_name(const std::type_info& type, const char* name);
  void add_function(const char* name, const char* parameters, Invoker, ErasedFunction);

  py::object extension_;
};

/// Defined by the generated code.
void bind_package(Registry& registry);

}  // namespace tbg
