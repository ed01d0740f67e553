// What Python holds of a C++ object, and the tables that describe its class.
//
// Generated packages pass these structs to each other, so a change of layout needs a new
// kSharedName in runtime.cpp.
#pragma once

#include <pybind11/pytypes.h>  // all of pybind11 would add seconds to each shard
#include <torch/nn/module.h>
#include <torch/nn/modules/container/any.h>

#include <atomic>
#include <memory>
#include <string>
#include <typeinfo>
#include <vector>

#include "intercept.h"

namespace tbg {

namespace py = pybind11;
using torch::nn::AnyModule;
using torch::nn::Module;


struct ClassInfo;
struct Object;
using ObjectPtr = std::shared_ptr<Object>;

/// A Python reference that a thread without the GIL may copy and drop.
using SharedReference = std::shared_ptr<PyObject>;
SharedReference share(py::handle object);

/// A slot is a member, or an element of one, that can hold a tensor or a module.
struct ModuleSlot {
  bool is_type_erased;  // an AnyModule, which takes every module
  void* address;
  Module* (*get)(void* address);
  /// False if the module is not of the slot's type. Without an address, it only tells that.
  bool (*set)(void* address, const ObjectPtr& module);
};

/// Is shown the slots of an object, and the structs on the way to them.
struct Visitor {
  virtual void tensor(at::Tensor&) {}
  virtual void module(const ModuleSlot&) {}
  virtual void callback(const SharedReference&) {}
  /// Returns whether to look inside.
  virtual bool structure(const ClassInfo&, void* /*address*/) { return true; }

  const char* field = "";         // the innermost field on the way there
  const void* sought = nullptr;   // if set, a vector that holds this address shows nothing else
  std::vector<const void*> path;  // the pointers being followed, which may lead in a circle
  bool avoids_guarded = false;    // it passes over the fields that a thread of C++ may be changing
  bool avoids_shared = false;     // and over what a shared_ptr has in common with others
};

/// How to copy a struct.
struct Copier {
  void* (*copy)(const void* source);
  void (*assign)(void* target, const void* source);
  void (*destroy)(void*);
};

/// The operations on a field, with its type erased. One instance serves all fields of a type.
struct FieldType {
  /// kBits has no address of its own, as a bit-field has none.
  enum Kind { kValue, kTensor, kModule, kStruct, kView, kBits };

  Kind kind;
  py::object (*get)(void* field);
  /// A view points into what `set` leaves in `backing`.
  void (*set)(void* field, py::handle value, std::shared_ptr<void>& backing);
  void (*visit)(void* field, Visitor& visitor);  // null if it has no slots and no structs
  const Copier* copier = nullptr;                // for a struct that can be assigned
  size_t size = 0;
};

struct Field {
  const char* name;
  void (*locator)();  // the generated function, which `locate` casts back and calls
  void* (*locate)(void (*locator)(), void* object);
  const FieldType* type;
  bool is_const;
  bool is_guarded = false;  // it is a container in a class that has a thread or a lock

  void* in(void* object) const { return locate(locator, object); }
};

class Self;
/// A caller that has a Frame for the module already says so, which may spare it a second one.
using DirectForward = at::Tensor (*)(Self, at::Tensor&&, bool has_frame);

struct ClassInfo {
  struct Base {
    const std::type_info* type;
    void* (*upcast)(void*);
  };

  const std::type_info* type = nullptr;
  const char* name = "";  // dotted, within the generated package
  size_t size = 0;
  std::vector<Field> fields;
  std::vector<Base> bases;
  mutable const Copier* copier = nullptr;
  void* (*downcast)(Module*) = nullptr;  // for modules only
  DirectForward direct = nullptr;
  // For exceptions only.
  void* (*caught)(const std::exception&) = nullptr;
  const char* (*what)(void* object) = nullptr;
  bool converts = false;  // it has a constructor that converts an argument

  void visit(void* object, Visitor& visitor) const;
};

/// The part of a C++ object that ties it to an instance of a Python subclass.
struct Subclassed {
  SharedReference python_instance;  // a weak reference
  std::shared_ptr<void> adopted;    // keeps that instance alive once a unique_ptr owns the object
};

struct Object {
  /// Where a struct lies. See Note [Views] in views.cpp.
  enum class Place { kOwned, kInOwner, kInContainer, kUnknown, kGone, kGivenUp };

  ~Object();

  const ClassInfo* info = nullptr;  // null for a module whose class is not bound
  void* address = nullptr;          // as info's class; for a view, valid only after `locate`
  std::shared_ptr<void> storage;    // keeps it alive
  const Subclassed* subclass = nullptr;
  bool is_const = false;
  bool is_exact = true;         // false for a struct of a derived class that is not bound
  bool was_member = false;      // it was a view until Python assigned to its field
  bool has_callbacks = false;   // it was given a Python function, which it may hold
  std::shared_ptr<void> source;  // for a view: the arguments of the call that gave it

  Place place = Place::kOwned;
  ObjectPtr owner;
  const Field* field = nullptr;  // kInContainer: the owner's field that holds it
  ptrdiff_t offset = 0;          // kInOwner
  uint64_t checked_at = 0;       // kInContainer: Shared::calls; kUnknown: its owners' `changes`
  uint64_t changes = 0;          // how often C++ has had the chance to change it
  std::vector<std::weak_ptr<Object>> elements;  // the views into its containers
  std::vector<std::weak_ptr<Object>> members;   // the views of its own bytes, at any depth

  // The rest is for modules.
  std::shared_ptr<Module> module;
  AnyModule typed;  // as C++ first stored it, which alone knows its forward's signature
  std::vector<const ErasedForward*> forwards;     // those that the build has intercepted
  std::atomic<bool> plain{false};                 // a Sequential may call it without Python
  std::vector<const at::Tensor*> tensor_members;  // those that bear a registered name
  std::vector<ModuleSlot> module_members;
  std::vector<const void*> seen;  // what they and the registries last held
  std::vector<ObjectPtr> children;
  std::shared_ptr<const std::vector<ObjectPtr>> chain;  // a Sequential's steps, flattened

  /// The address as of now. Raises ReferenceError if it is gone.
  void* locate();
};

/// An argument that does not fit its parameter. Python then tries the next overload.
struct Mismatch {
  std::string message;
  bool wrong_value = false;  // the type was right
};

[[noreturn]] void expected(const std::string& what, py::handle found, bool wrong_value = false);
[[noreturn]] void expected_class(const std::type_info& type, const Module& found);

py::object to_capsule(ObjectPtr object);
const ObjectPtr& from_capsule(py::handle capsule);

/// The module that a method is called on. Being one type for all classes, it lets methods with
/// the same parameters share their conversion code.
class Self {
 public:
  explicit Self(const Object& object) : object_(&object) {}

  template <class T>
  T& as() const {
    if (object_->info && object_->info->type == &typeid(T)) {
      return *static_cast<T*>(object_->address);
    }
    if (auto* base = dynamic_cast<T*>(object_->module.get())) return *base;
    expected_class(typeid(T), *object_->module);
  }

 private:
  const Object* object_;
};

// At exit, Python ends a daemon thread that asks for the GIL by unwinding it, and that would abort
// the process in the first destructor. With these the thread waits for the end instead.
void restore_thread(PyThreadState* thread);
PyGILState_STATE ensure_gil();

class WithoutGil {
 public:
  WithoutGil() : thread_(PyEval_SaveThread()) {}
  WithoutGil(const WithoutGil&) = delete;
  ~WithoutGil() { restore_thread(thread_); }

 private:
  PyThreadState* thread_;
};

class WithGil {
 public:
  WithGil() : state_(ensure_gil()) {}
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

}  // namespace tbg
