// Reads and writes the tensors and children of a module. What to write where is decided in Python.
#include <ATen/TracerMode.h>

#include <algorithm>
#include <sstream>
#include <thread>

#include "internal.h"

namespace tbg {
namespace {

/// Counts the slots of each top-level field, so that (field, position) names one slot for good.
struct KeyedVisitor : Visitor {
  size_t index = 0, position = 0;

  void walk(const Object& object) {
    if (!object.info) return;
    for (index = 0; index < object.info->slots.size(); ++index) {
      const Field& slot = object.info->slots[index];
      position = 0;
      field = slot.name;
      slot.visit(slot.in(object.address), *this);
    }
  }
  std::pair<size_t, size_t> next_key() { return {index, position++}; }
};

struct SlotReader : KeyedVisitor {
  py::dict tensors, modules;

  void tensor(at::Tensor& slot) override {
    tensors[cast(next_key())] = py::make_tuple(field, cast(slot));
  }
  void module(const ModuleSlot& slot) override {
    Module* held = slot.get(slot.address);
    py::object wrapper = held ? cast_module(*held) : py::none();
    if (held && slot.kind == ModuleSlot::kAny) remember_typed(wrapper, as<AnyModule>(slot.address));
    static constexpr const char* kKinds[] = {"holder", "pointer", "any"};
    modules[cast(next_key())] = py::make_tuple(field, wrapper, kKinds[slot.kind]);
  }
};

struct SlotFinder : KeyedVisitor {
  std::pair<size_t, size_t> wanted;
  at::Tensor* tensor_slot = nullptr;
  std::optional<ModuleSlot> module_slot;

  SlotFinder(py::handle capsule, py::handle key) : wanted(Convert<decltype(wanted)>::load(key)) {
    walk(*from_capsule(capsule));
  }
  void tensor(at::Tensor& slot) override {
    if (next_key() == wanted) tensor_slot = &slot;
  }
  void module(const ModuleSlot& slot) override {
    if (next_key() == wanted) module_slot = slot;
  }
};

/// Passes the identity of everything that a module holds to `note`.
template <class Note>
void each_identity(const Object& object, Note note) {
  struct Identities : Visitor {
    Note& note;
    explicit Identities(Note& note) : note(note) {}
    void tensor(at::Tensor& slot) override { note(slot.unsafeGetTensorImpl()); }
    void module(const ModuleSlot& slot) override { note(slot.get(slot.address)); }
  } identities(note);
  const Module& module = *object.module;
  note(module.is_training_ ? &module : nullptr);
  for (const auto& item : module.parameters_) note(item.value().unsafeGetTensorImpl());
  for (const auto& item : module.buffers_) note(item.value().unsafeGetTensorImpl());
  for (const auto& item : module.children_) note(item.value().get());
  object.visit(identities);
}

bool differs(const Object& object) {
  auto next = object.seen.begin(), end = object.seen.end();
  bool same = true;
  each_identity(object, [&](const void* now) { same = same && next != end && *next++ == now; });
  return !same || next != end;
}

struct Runner {
  const Running* mark;
  const Object* module;
  std::thread::id thread;
};

auto& runners = *new std::vector<Runner>;

bool contains(const Object& root, const Object& wanted) {
  auto within = [&](const ObjectPtr& child) { return contains(*child, wanted); };
  return &root == &wanted || std::any_of(root.children.begin(), root.children.end(), within);
}

/// "this" or "another" for the thread that runs the module or an ancestor; else None.
py::object running_thread(py::handle capsule) {
  const char* found = nullptr;
  for (const Runner& runner : runners) {
    if (!contains(*runner.module, *from_capsule(capsule))) continue;
    if (runner.thread != std::this_thread::get_id()) return cast_string("another");
    found = "this";
  }
  return tbg::cast(found);
}

py::object changed(py::handle capsule) { return py::bool_(differs(*from_capsule(capsule))); }

/// Runs after every call, so it has no error handling: it cannot throw.
PyObject* tree_changed(PyObject*, PyObject* capsule) {
  auto* object = static_cast<ObjectPtr*>(PyCapsule_GetPointer(capsule, kCapsuleName));
  return object ? PyBool_FromLong(tree_differs(**object)) : nullptr;
}

PyObject* is_tracing(PyObject*, PyObject*) {
  return PyBool_FromLong(at::tracer::impl::is_dispatch_enabled());
}

py::object mark_seen(py::handle capsule) {
  Object& object = *from_capsule(capsule);
  object.seen.clear();
  each_identity(object, [&](const void* now) { object.seen.push_back(now); });
  return py::none();
}

py::object watch_children(py::handle capsule, py::handle capsules) {
  std::vector<ObjectPtr> children;
  for (py::handle child : load_items(capsules)) children.push_back(from_capsule(child));
  from_capsule(capsule)->children = std::move(children);
  return py::none();
}

py::object read_registries(py::handle capsule) {
  const Module& module = *from_capsule(capsule)->module;
  return py::make_tuple(cast(module.parameters_), cast(module.buffers_), cast(module.children_),
                        module.is_training_);
}

py::object read_slots(py::handle capsule) {
  SlotReader reader;
  reader.walk(*from_capsule(capsule));
  return py::make_tuple(reader.tensors, reader.modules);
}

py::object write_tensor_slot(py::handle capsule, py::handle key, py::handle tensor) {
  at::Tensor* slot = SlotFinder(capsule, key).tensor_slot;
  if (slot) *slot = Convert<at::Tensor>::load(tensor);
  return py::bool_(slot != nullptr);
}

py::object write_module_slot(py::handle capsule, py::handle key, py::handle module) {
  ObjectPtr object = module.is_none() ? nullptr : load_module(module);
  std::optional<ModuleSlot> slot = SlotFinder(capsule, key).module_slot;
  return py::bool_(slot && slot->set(slot->address, object));
}

py::object unregister_tensor(py::handle capsule, py::handle name) {
  Module& module = *from_capsule(capsule)->module;
  const std::string key = load_string(name);
  if (module.parameters_.contains(key)) module.parameters_.erase(key);
  if (module.buffers_.contains(key)) module.buffers_.erase(key);
  return py::none();
}

py::object register_tensor(py::handle capsule, py::handle name, py::handle tensor,
                           py::handle is_buffer) {
  Module& module = *from_capsule(capsule)->module;
  auto& registry = load_bool(is_buffer) ? module.buffers_ : module.parameters_;
  const std::string key = load_string(name);
  at::Tensor value = Convert<at::Tensor>::load(tensor);
  if (at::Tensor* existing = registry.find(key)) {
    *existing = std::move(value);
  } else {
    unregister_tensor(capsule, name);
    registry.insert(key, std::move(value));
  }
  return py::none();
}

py::object clear_registries(py::handle capsule) {
  Module& module = *from_capsule(capsule)->module;
  module.parameters_.clear();
  module.buffers_.clear();
  module.children_.clear();
  return py::none();
}

py::object set_training(py::handle capsule, py::handle on) {
  from_capsule(capsule)->module->is_training_ = load_bool(on);
  return py::none();
}

/// Ties an object to its torch.nn.Module, and returns what identifies the C++ module.
py::object attach(py::handle capsule, py::handle weak_wrapper) {
  Object& object = *from_capsule(capsule);
  object.wrapper = share(weak_wrapper);
  return cast(reinterpret_cast<size_t>(object.module.get()));
}

py::object type_name(py::handle capsule) {
  const Module& module = *from_capsule(capsule)->module;
  return cast_string(c10::demangle(typeid(module).name()));
}

py::object is_bound_exactly(py::handle capsule) {
  const Object& object = *from_capsule(capsule);
  const Module& module = *object.module;
  return py::bool_(object.info && *object.info->type == typeid(module));
}

/// How many shared_ptrs hold the module, other than the runtime's own.
py::object holders(py::handle capsule) {
  const Object& object = *from_capsule(capsule);
  return cast(object.module.use_count() - (object.typed.is_empty() ? 1 : 2));
}

py::object pretty_print(py::handle capsule) {
  std::ostringstream text;
  from_capsule(capsule)->module->pretty_print(text);
  return cast_string(text.str());
}

py::object is_serializable(py::handle capsule) {
  return py::bool_(from_capsule(capsule)->module->is_serializable());
}

}  // namespace

bool tree_differs(const Object& object) {
  if (differs(object)) return true;
  for (const ObjectPtr& child : object.children) {
    if (tree_differs(*child)) return true;
  }
  return false;
}

Running::Running(const Object* module) {
  runners.push_back({this, module, std::this_thread::get_id()});
}

Running::~Running() {
  auto is_this = [this](const Runner& runner) { return runner.mark == this; };
  runners.erase(std::find_if(runners.begin(), runners.end(), is_this));
}

void define_state(Registry& registry) {
  static PyMethodDef unchecked[] = {
      {"tree_changed", &tree_changed, METH_O}, {"is_tracing", &is_tracing, METH_NOARGS}, {}};
  PyModule_AddFunctions(registry.extension().ptr(), unchecked);
  primitive(registry, "running_thread", &running_thread);
  primitive(registry, "changed", &changed);
  primitive(registry, "mark_seen", &mark_seen);
  primitive(registry, "watch_children", &watch_children);
  primitive(registry, "read_registries", &read_registries);
  primitive(registry, "read_slots", &read_slots);
  primitive(registry, "write_tensor_slot", &write_tensor_slot);
  primitive(registry, "write_module_slot", &write_module_slot);
  primitive(registry, "register_tensor", &register_tensor);
  primitive(registry, "unregister_tensor", &unregister_tensor);
  primitive(registry, "clear_registries", &clear_registries);
  primitive(registry, "set_training", &set_training);
  primitive(registry, "attach", &attach);
  primitive(registry, "type_name", &type_name);
  primitive(registry, "is_bound_exactly", &is_bound_exactly);
  primitive(registry, "holders", &holders);
  primitive(registry, "pretty_print", &pretty_print);
  primitive(registry, "is_serializable", &is_serializable);
}

}  // namespace tbg
