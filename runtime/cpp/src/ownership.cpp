// Keeps objects alive, and lets them go. docs/ownership.md has the rules.
//
// Note [Keeping]
// After `objective.add(term)`, C++ may hold the address of `term`, or of the value that it was
// converted to. The plan says so with a Keeping, and both then live as long as the holder does.
// - What is kept is filed under the holder's C++ address, as C++ may outlive the Python object.
// - A key names one place that holds an address, so a later call with that key frees the last.
// - Python's collector sees all this through the capsule, while Python is the object's only owner.
#include <c10/util/hash.h>

#include <map>
#include <set>

#include "internal.h"

namespace tbg {

/// Frees an object, unless a unique_ptr has taken it over. It has external linkage, as one package
/// looks for it in the objects of another.
struct Deleter {
  void operator()(void* address) const {
    if (destroy) destroy(address);
  }
  void (*destroy)(void*);
  decltype(FieldType::visit) visit = nullptr;  // for a converted value that has a Python callable
};

namespace {

struct Capsule {
  PyObject_HEAD
  ObjectPtr object;
};

const void* const kLastKey = reinterpret_cast<const void*>(~uintptr_t{0});

template <class Show>
void each_held(const void* address, Show show) {
  auto& kept = shared().kept;
  const auto end = kept.upper_bound({address, kLastKey});
  for (auto entry = kept.lower_bound({address, nullptr}); entry != end; ++entry) {
    show(entry->second.held);
  }
}

template <class Iterator>
void erase_expired(Iterator entry, Iterator end) {
  std::vector<std::shared_ptr<Held>> dropped;  // last, as that may run Python and come back here
  while (entry != end) {
    const bool expired = entry->second.owner.expired();
    if (expired) dropped.push_back(std::move(entry->second.held));
    entry = expired ? shared().kept.erase(entry) : std::next(entry);
  }
}

/// Whether dropping the capsule would destroy the C++ object, and so release all that it holds.
bool is_sole_owner(const ObjectPtr& object) {
  const long own = !object->module ? 1 : object->typed.is_empty() ? 2 : 3;
  return object.use_count() == 1 && object->place == Object::Place::kOwned &&
      object->storage.use_count() == own && !is_running(*object);
}

int traverse_capsule(PyObject* self, visitproc visit, void* context) {
  struct References : Visitor {
    std::set<const SharedReference*> found;
    void callback(const SharedReference& reference) override { found.insert(&reference); }
  } references;
  const ObjectPtr& object = reinterpret_cast<Capsule*>(self)->object;
  if (!object || !is_sole_owner(object)) return 0;
  each_held(object->address, [&](const std::shared_ptr<Held>& held) {
    if (held.use_count() != 1) return;
    for (const SharedReference& reference : held->objects) references.callback(reference);
    for (const std::shared_ptr<void>& value : held->values) {
      const auto* deleter = std::get_deleter<Deleter>(value);
      const bool is_callback = deleter && deleter->visit;
      if (is_callback && value.use_count() == 1) deleter->visit(value.get(), references);
    }
  });
  if (object->has_callbacks && object->info) {
    references.avoids_guarded = references.avoids_shared = true;
    object->info->visit(object->address, references);
  }
  // All copies of a SharedReference stand for one reference, which is ours if we have them all.
  std::map<std::weak_ptr<PyObject>, long, std::owner_less<>> copies;
  for (const SharedReference* reference : references.found) {
    if (++copies[*reference] != reference->use_count()) continue;
    if (const int stop = visit(reference->get(), context)) return stop;
  }
  return 0;
}

void free_capsule(PyObject* self) {
  PyObject_GC_UnTrack(self);
  ObjectPtr& object = reinterpret_cast<Capsule*>(self)->object;
  const void* address = root_of(*object).address;
  const py::error_scope pending;
  std::destroy_at(&object);
  release_kept(address);
  PyTypeObject* type = Py_TYPE(self);
  type->tp_free(self);
  Py_DECREF(type);
}

PyTypeObject* capsule_type() {
  static PyType_Slot slots[] = {{Py_tp_traverse, reinterpret_cast<void*>(&traverse_capsule)},
                                {Py_tp_dealloc, reinterpret_cast<void*>(&free_capsule)},
                                {}};
  static PyType_Spec spec{"torchbindgen.Capsule", sizeof(Capsule), 0,
                          Py_TPFLAGS_HAVE_GC | Py_TPFLAGS_DISALLOW_INSTANTIATION, slots};
  PyTypeObject*& type = shared().capsule_type;
  if (!type) type = reinterpret_cast<PyTypeObject*>(PyType_FromSpec(&spec));
  return type;
}

std::shared_ptr<Held> held_for(const Keeping& keeping, const Call& call) {
  auto held = std::make_shared<Held>();
  for (const auto& [index, value] : call.values) {
    if (index == size_t(keeping.source)) held->values.push_back(value);
  }
  for (const auto& [index, pointee] : call.pointees) {
    if (index == size_t(keeping.source)) held->objects.push_back(pointee);
  }
  const py::handle source = call.arguments[keeping.source];
  const ObjectPtr object = object_behind(source);
  if (!keeping.inherits || !object) {
    held->objects.push_back(share(source));
    return held;
  }
  each_held(root_of(*object).address, [&](const std::shared_ptr<Held>& earlier) {
    held->values.insert(held->values.end(), earlier->values.begin(), earlier->values.end());
    held->objects.insert(held->objects.end(), earlier->objects.begin(), earlier->objects.end());
  });
  return held;
}

/// Calls that add the same object again need it kept only once.
const void* key_for(const Keeping& keeping, const Held& held, py::handle source) {
  if (keeping.replaces) return &keeping;
  const ObjectPtr object = object_behind(source);
  if (!object || keeping.inherits) return &held;
  return reinterpret_cast<const void*>(c10::hash_combine(uintptr_t(&keeping), uintptr_t(object->address)));
}

std::vector<ObjectPtr> holders_in(py::handle result, const std::shared_ptr<Held>& held) {
  if (ObjectPtr object = object_behind(result)) return {object};
  const py::capsule kept(new std::shared_ptr<Held>(held), &destroy<std::shared_ptr<Held>>);
  std::vector<ObjectPtr> found;
  for (py::handle capsule : call_python(python_runtime("holders_in"), {borrow(result), kept})) {
    found.push_back(from_capsule(capsule));
  }
  return found;
}

}  // namespace

SharedReference share(py::handle object) {
  return SharedReference(object.inc_ref().ptr(), [](PyObject* released) {
    if (!Py_IsInitialized()) return;
    WithGil gil;
    Py_DECREF(released);
  });
}

std::shared_ptr<void> owning(void* address, void (*destroy)(void*)) {
  return {address, Deleter{destroy}};
}

Object::~Object() {
  if (module) set_diverted(*this, false);
  // libtorch's own structs start no threads, and options are made and dropped for every call.
  const bool is_libtorchs = info && std::string_view(info->type->name()).substr(0, 7) == "N5torch";
  if (!storage || (!module && (!info || is_libtorchs))) return;
  std::optional<WithoutGil> released;  // a destructor may join a thread that waits for the GIL
  if (Py_IsInitialized() && PyGILState_Check()) released.emplace();
  children.clear();
  chain.reset();
  typed = AnyModule();
  module.reset();
  storage.reset();
}

py::object to_capsule(ObjectPtr object) {
  PyObject* capsule = PyType_GenericAlloc(capsule_type(), 0);
  if (!capsule) throw py::error_already_set();
  new (&reinterpret_cast<Capsule*>(capsule)->object) ObjectPtr(std::move(object));
  return py::reinterpret_steal<py::object>(capsule);
}

const ObjectPtr* object_in(py::handle source) {
  const bool is_capsule = Py_TYPE(source.ptr()) == shared().capsule_type;
  return is_capsule ? &reinterpret_cast<Capsule*>(source.ptr())->object : nullptr;
}

const ObjectPtr& from_capsule(py::handle capsule) {
  const ObjectPtr* object = object_in(capsule);
  TORCH_CHECK_TYPE(object, "expected the capsule of a C++ object");
  return *object;
}

void* Call::keep(size_t index, void* value, void (*destroy)(void*),
                 decltype(FieldType::visit) visit) {
  values.emplace_back(index, std::shared_ptr<void>(value, Deleter{destroy, visit}));
  return value;
}

void note_pointee(py::handle source) {
  Call* call = shared().thread().call;
  if (call && call->converting < call->count && call->arguments[call->converting] != source.ptr()) {
    call->pointees.emplace_back(call->converting, share(source));
  }
}

void keep_alive(const Object& object, const void* key, std::shared_ptr<Held> held) {
  static const auto& forever = *new std::shared_ptr<void>(new char);  // for a static object
  Shared& state = shared();
  const Object& root = root_of(object);
  // Each part of an object keeps its own.
  const auto part = uintptr_t(key) ^ (uintptr_t(object.address) - uintptr_t(root.address)) << 44;
  Shared::Kept& entry = state.kept[{root.address, reinterpret_cast<const void*>(part)}];
  entry.owner = root.storage ? root.storage : forever;
  held.swap(entry.held);
  // What outlived its Python object is found here.
  if (state.kept.size() > state.next_sweep) {
    erase_expired(state.kept.begin(), state.kept.end());
    state.next_sweep = 2 * state.kept.size();
  }
}

void keep_arguments(const Function& function, const Call& call, py::handle result) {
  static const Object& statics = *new Object;
  for (const Keeping& keeping : function.keepings) {
    const py::handle source = call.arguments[keeping.source];
    const ObjectPtr kept = object_behind(source);
    const std::shared_ptr<Held> held = held_for(keeping, call);
    if (source.is_none() || (held->values.empty() && held->objects.empty())) continue;
    // A call that failed may not have overwritten the variable.
    const void* key = result ? key_for(keeping, *held, source) : held.get();
    auto keep_in = [&](const ObjectPtr& holder) {
      if (!kept || &root_of(*kept) != &root_of(*holder)) keep_alive(*holder, key, held);
    };
    if (keeping.holder == Keeping::kResult) {
      if (!result) continue;
      for (const ObjectPtr& holder : holders_in(result, held)) {
        if (holder->storage) {
          keep_in(holder);
        } else if (holder != kept) {  // a view, which may lie in the source
          using Both = std::pair<std::shared_ptr<void>, std::shared_ptr<Held>>;
          holder->source = std::make_shared<Both>(holder->source, held);
        }
      }
    } else if (keeping.holder == Keeping::kStatic) {
      keep_alive(statics, key, held);
    } else {
      const py::handle given = call.arguments[keeping.holder];
      const ObjectPtr holder = object_behind(call_python(python_runtime("holder_of"), {borrow(given)}));
      holder ? keep_in(holder) : keep_alive(statics, key, held);
    }
  }
}

at::Tensor with_owners(at::Tensor tensor, const Call& call) {
  auto held = std::make_unique<Held>();
  for (const auto& [_, value] : call.values) held->values.push_back(value);
  for (const auto& [_, pointee] : call.pointees) held->objects.push_back(pointee);
  for (size_t i = 0; i < call.count; ++i) held->objects.push_back(share(call.arguments[i]));
  const c10::Storage& storage = tensor.storage();
  c10::DataPtr owned(storage.mutable_data(), held.release(), &destroy<Held>, storage.device());
  // If C++ has the storage too, it may be in the very object that is now kept.
  if ((tensor.use_count() == 1 && storage.use_count() == 1) || tensor.requires_grad()) {
    storage.set_data_ptr_noswap(std::move(owned));
    return tensor;
  }
  return torch_private::with_storage(
      tensor, c10::Storage(c10::Storage::use_byte_size_t(), storage.nbytes(), std::move(owned)));
}

void release_kept(const void* address) {
  auto& kept = shared().kept;
  if (!kept.empty()) {
    erase_expired(kept.lower_bound({address, nullptr}), kept.upper_bound({address, kLastKey}));
  }
}

void* load_unique_struct(py::handle source, const std::type_info& type, bool deletes_any_class) {
  void* address = load_struct(source, type);
  const ObjectPtr object = object_behind(source);
  const auto* deleter = std::get_deleter<Deleter>(object->storage);
  if (!deleter || !deleter->destroy || object->storage.use_count() > 1 || is_running(*object)) {
    expected(c10::str("a ", object->info->name, " that Python alone owns"), source, true);
  }
  if (!deletes_any_class && (*object->info->type != type || object->subclass)) {
    expected(c10::str("a plain ", c10::demangle(type.name()), ", as its destructor is not virtual"),
             source, true);
  }
  return address;
}

void give_up(py::handle source) {
  const ObjectPtr object = object_behind(source);
  auto* deleter = std::get_deleter<Deleter>(object->storage);
  TORCH_CHECK_VALUE(deleter->destroy, "one object was given for two unique_ptrs");
  deleter->destroy = nullptr;
  ++shared().calls;
  if (!object->subclass) {
    object->place = Object::Place::kGivenUp;
    return;
  }
  // Its Python methods must go on working until C++ deletes it.
  auto end = [object, instance = share(source)](void*) { object->place = Object::Place::kGivenUp; };
  const_cast<Subclassed*>(object->subclass)->adopted = std::shared_ptr<void>(nullptr, end);
}

}  // namespace tbg
