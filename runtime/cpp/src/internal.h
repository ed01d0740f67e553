// Shared by the runtime's sources. Generated code does not include it.
#pragma once

#include <c10/util/ScopeExit.h>
#include <pybind11/pybind11.h>

#include <map>
#include <mutex>
#include <thread>

#include "../include/binding.h"
#include "torch_private.h"

namespace tbg {

/// The field that Python is reading. Structs in it are shown where they lie.
struct Reading {
  ObjectPtr owner;
  const Field* field;
  bool copies_elements;
};

/// Where the calls of one kernel go. See Note [Routing a kernel] in kernels.cpp.
struct Route {
  explicit Route(std::string symbol) : symbol(std::move(symbol)) {}

  std::string symbol;
  PyObject* handler = nullptr;
};

/// A function of the extension module.
struct Function {
  PyMethodDef method{};
  size_t arity = 0;
  std::vector<std::string> parameters;  // empty where there are no names to blame
  uint64_t refuses_none = 0;            // a bit for each parameter
  bool is_primitive = false;
  bool is_method = false;
  const char* virtual_name = nullptr;
  std::vector<Keeping> keepings;
  uint64_t kept = 0;  // as Call's
  const Route* route = nullptr;
  Invoker invoke = nullptr;
  ErasedFunction target = nullptr;
  std::function<py::object(PyObject* const*)> closure;  // in place of invoke and target
};
Function& function_behind(py::handle function);
/// As PyObject_Vectorcall, but shorter for a function of this extension.
PyObject* call_function(PyObject* function, PyObject* const* arguments, size_t count);
/// What the kernel's handler gives, or null if the call is a plain one.
py::object call_handler(const Route& route, const Call& call);

struct Thread {
  Frame* innermost;
  const Module* failed;  // the innermost module that an exception has left
  int64_t signals_due;   // when to let Python handle signals next; 0 on all but the main thread
  const Reading* reading;
  std::exception_ptr* deferred;  // see Note [Diverting a call]
  Call* call;                    // the innermost that Python has made
  bool lends_memory;             // a tensor that goes to Python now may lie over that call's values
  bool wants_exact_fit;
};

/// What stays alive for the sake of one address that C++ holds.
struct Held {
  std::vector<std::shared_ptr<void>> values;
  std::vector<SharedReference> objects;
};

/// What all generated packages in a process share, as their modules can hold each other.
struct Shared {
  struct Runner {
    const void* mark;
    const Object* object;
    std::thread::id thread;
  };
  struct Kept {
    std::weak_ptr<void> owner;
    std::shared_ptr<Held> held;
  };

  Thread& (*thread)();
  PyTypeObject* capsule_type = nullptr;
  std::atomic<bool> diverts_all{false};
  std::atomic<bool> diverts_any{false};
  std::mutex mutex;  // for `diverted`
  std::unordered_map<const Module*, const Object*> diverted;

  // The GIL guards the rest.
  uint64_t calls = 1;  // counts each chance that C++ has had to change anything
  std::vector<Runner> runners;
  std::map<std::pair<const void*, const void*>, Kept> kept;  // by object, then by key
  size_t next_sweep = 0;
};

inline Shared* shared_state = nullptr;
Shared& start_sharing();
/// A static object of the user's may call a forward before the module is initialised.
inline Shared& shared() { return shared_state ? *shared_state : start_sharing(); }

/// A function or class of the package's `_runtime.callbacks`.
py::object python_runtime(const char* name);
inline py::object borrow(py::handle value) { return py::reinterpret_borrow<py::object>(value); }

/// The object behind a module's capsule or a struct, or null.
ObjectPtr object_behind(py::handle source);
ObjectPtr new_struct(Located value);
py::object wrap_struct(ObjectPtr object);
/// The exception that is being handled, if its class or a base is bound; or null.
py::object cast_exception(const std::exception& error);
std::shared_ptr<void> owning(void* address, void (*destroy)(void*));
void* upcast(Object& object, const std::type_info& type);
const Object& root_of(const Object& object);

/// Turns the views into a field into copies, before Python replaces its contents. Each comes with
/// the address that it had.
std::vector<std::pair<ObjectPtr, void*>> detach_elements(Object& owner, const Field& field);
void attach_element(const ObjectPtr& view, void* address, const ObjectPtr& owner, const Field&);

/// Moves the views of a struct's bytes to a copy of it, before Python assigns another to it.
void detach_members(Object& owner, void* address, const FieldType& type);
/// Ends the views that the object has given out and that no field leads to.
void note_change(Object& object);
void attach_member(const ObjectPtr& view, const ObjectPtr& owner, void* address);
/// Ties a view to the argument that it lies in, or else to the first object among them.
void put_in_arguments(const ObjectPtr& view, const Call& call);

/// Keeps `held` alive while the object lives, in place of what it kept under that key before.
void keep_alive(const Object& object, const void* key, std::shared_ptr<Held> held);
/// Does what the function's keepings ask. `result` is null if C++ has thrown.
void keep_arguments(const Function& function, const Call& call, py::handle result);
/// The tensor, or one over the same memory, such that it keeps alive all that the call was given.
at::Tensor with_owners(at::Tensor tensor, const Call& call);
void release_kept(const void* address);
/// The object in a capsule, or null for anything else.
const ObjectPtr* object_in(py::handle source);

/// Whether C++ computes it as the class that it is bound as.
bool is_bound_exactly(const Object& object);
/// The Python module that a proxy stands for, or null for a real C++ module.
py::object python_behind(Module& module);
/// Keeps an AnyModule that C++ made, so that the module can still be called through it.
void remember_typed(py::handle wrapper, AnyModule& typed);
std::vector<const ErasedForward*> offered_forwards(Module& module);
void set_diverted(const Object& object, bool on);
const Passage* find_passage(const std::type_info* key);
/// The first type of a call that Python cannot take, or "".
std::string obstacle(const std::type_info* result, std::initializer_list<ErasedArgument> arguments);
/// Notes whether global hooks, or a tracer that has patched Module.__call__, want every call.
bool note_global_hooks();

/// Whether C++ has changed a registered tensor or child in the tree since Python last looked.
bool tree_differs(const Object& object);

/// Marks an object as running for as long as it lives. It needs the GIL at both ends.
class Running {
 public:
  explicit Running(Object* object, const char* virtual_method = nullptr);
  Running(const Running&) = delete;
  ~Running();

 private:
  Frame frame_;
  bool is_listed_;
};

bool runs_in_another_thread(const Object& object);
/// Whether any thread is in a call of it. It does not look at ancestors.
bool is_running(const Object& object);

/// Passes the bytes of an archive to a Python function, piece by piece.
void save_archive(torch::serialize::OutputArchive& archive, py::handle write);

/// Adds a function of the runtime's own. It keeps the GIL, and converts its arguments itself.
void add_primitive(Registry& registry, const char* name, size_t arity, Invoker, ErasedFunction);

template <class... Handles, size_t... I>
py::object call_primitive(py::object (*function)(Handles...), Call& call,
                          std::index_sequence<I...>) {
  return function(call.arguments[I]...);
}

template <class... Handles>
void primitive(Registry& registry, const char* name, py::object (*function)(Handles...)) {
  Invoker invoke = [](ErasedFunction erased, Call& call) {
    return call_primitive(reinterpret_cast<py::object (*)(Handles...)>(erased), call,
                          std::index_sequence_for<Handles...>());
  };
  add_primitive(registry, name, sizeof...(Handles), invoke, ErasedFunction(function));
}

#define TBG_PRIMITIVE(name) primitive(registry, #name, &name)

inline Module& module_in(py::handle capsule) { return *from_capsule(capsule)->module; }

}  // namespace tbg
