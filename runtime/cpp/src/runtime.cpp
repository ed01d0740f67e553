// The extension module. The runtime is one translation unit, as each costs a parse of libtorch.
#include "archives.cpp"
#include "captures.cpp"
#include "containers.cpp"
#include "dispatch.cpp"
#include "extra.cpp"
#include "fast_path.cpp"
#include "fields.cpp"
#include "intercept.cpp"
#include "kernels.cpp"
#include "objects.cpp"
#include "optimizers.cpp"
#include "overloads.cpp"
#include "ownership.cpp"
#include "slots.cpp"
#include "state.cpp"
#include "streams.cpp"
#include "values.cpp"
#include "views.cpp"
#include "virtuals.cpp"

// pybind11/pytypes.h, which is all that the shards include, uses this and does not define it.
template std::string pybind11::handle::cast<std::string>() const;

namespace tbg {
namespace {

constexpr const char* kSharedName = "torchbindgen.shared.4";

PyObject* callbacks = nullptr;

Thread& this_thread() {
  thread_local Thread thread{};
  return thread;
}

py::object set_callbacks(py::handle module) {
  callbacks = module.inc_ref().ptr();
  return py::none();
}

/// Takes what another package shares, or None. Returns what to give the next one.
py::object share_state(py::handle earlier) {
  if (earlier.is_none()) return py::capsule(&shared(), kSharedName);
  shared_state = static_cast<Shared*>(PyCapsule_GetPointer(earlier.ptr(), kSharedName));
  if (!shared_state) throw py::error_already_set();
  return borrow(earlier);
}

}  // namespace

Shared& start_sharing() {
  shared_state = new Shared{&this_thread};
  return *shared_state;
}

py::object python_runtime(const char* name) {
  TORCH_CHECK(callbacks, "import the package, not its extension module alone");
  return py::getattr(callbacks, name);
}

void define_runtime(Registry& registry) {
  TBG_PRIMITIVE(set_callbacks);
  TBG_PRIMITIVE(share_state);
  define_extras(registry);
  for (auto define :
       {define_archives, define_captures, define_containers, define_fast_path, define_fields,
        define_interception, define_kernels, define_optimizers, define_overloads, define_slots, define_state,
        define_virtuals}) {
    define(registry);
  }
}

}  // namespace tbg

PYBIND11_MODULE(_native, extension) {
  tbg::Registry registry(extension);
  tbg::define_runtime(registry);
  tbg::bind_package(registry);
}
