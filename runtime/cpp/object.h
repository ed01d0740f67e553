// What Python holds of a C++ object, and the tables that describe its class.
//
// Generated packages pass these structs to each other, so a change of layout needs a new
// kCapsuleName.
#pragma once

#include <pybind11/pytypes.h>  // all of pybind11 would add seconds to each shard
#include <torch/nn/module.h>
#include <torch/nn/modules/container/any.h>

#include <atomic>
#include <memory>
#include <string>
#include <typeinfo>
#include <vector>

namespace tbg {

namespace py = pybind11;
using torch::nn::AnyModule;
using torch::nn::Module;

inline constexpr const char* kCapsuleName = "torchbindgen.object.1";

struct Object;
using ObjectPtr = std::shared_ptr<Object>;

/// A Python reference that a thread without the GIL may copy and drop.
using SharedReference = std::shared_ptr<PyObject>;
SharedReference share(py::handle object);

/// A member, or an element of one, that can hold a module.
struct ModuleSlot {
  enum Kind { kHolder, kPointer, kAny };
  Kind kind;
  void* address;
  Module* (*get)(void* address);
  /// False if the module is not of the slot's type. A null module empties the slot.
  bool (*set)(void* address, const ObjectPtr& module);
};

/// Is shown every place in an object that can hold a tensor or a module.
struct Visitor {
  virtual void tensor(at::Tensor& slot) = 0;
  virtual void module(const ModuleSlot& slot) = 0;
  const char* field = "";  // the innermost field on the way there
};

/// The operations on a field, with its type erased. One instance serves all fields of a type.
struct FieldType {
  py::object (*get)(void* field, const ObjectPtr& owner);
  void (*set)(void* field, py::handle value);
};

struct Field {
  const char* name;
  void (*locator)();  // the generated function, which `locate` casts back and calls
  void* (*locate)(void (*locator)(), void* object);
  const FieldType* type;
  void (*visit)(void* field, Visitor& visitor);

  void* in(void* object) const { return locate(locator, object); }
};

class Self;
using DirectForward = at::Tensor (*)(Self, const at::Tensor&);

struct ClassInfo {
  struct Base {
    const std::type_info* type;
    void* (*upcast)(void*);
  };

  const std::type_info* type = nullptr;
  const char* name = "";  // dotted, within the generated package
  std::vector<Field> fields;
  std::vector<Field> slots;  // the fields that can hold tensors or modules
  std::vector<Base> bases;
  void* (*downcast)(Module*) = nullptr;  // for modules only
  DirectForward direct = nullptr;

  void visit(void* object, Visitor& visitor) const {
    for (const Field& slot : slots) {
      visitor.field = slot.name;
      slot.visit(slot.in(object), visitor);
    }
  }
};

struct Object {
  const ClassInfo* info = nullptr;  // null for a module whose class is not bound
  void* address = nullptr;          // as info's class
  std::shared_ptr<void> storage;    // keeps a struct, or the object that it is part of, alive

  // The rest is for modules.
  std::shared_ptr<Module> module;
  SharedReference wrapper;  // a weak reference to the torch.nn.Module
  AnyModule typed;          // as C++ first stored it, which alone knows its forward's signature
  std::atomic<bool> plain{false};  // Python adds nothing to a call, so C++ may make it directly
  std::vector<const void*> seen;   // what the slots held when Python last looked
  std::vector<ObjectPtr> children;
  std::shared_ptr<const std::vector<ObjectPtr>> chain;  // a Sequential's steps, flattened

  void visit(Visitor& visitor) const {
    if (info) info->visit(address, visitor);
  }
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

}  // namespace tbg
