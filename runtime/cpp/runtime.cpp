// The extension module. The runtime is one translation unit, as each costs a parse of libtorch.
#include "archives.cpp"
#include "containers.cpp"
#include "dispatch.cpp"
#include "objects.cpp"
#include "optimizers.cpp"
#include "shortcut.cpp"
#include "state.cpp"
#include "values.cpp"

// pybind11/pytypes.h, which is all that the shards include, uses this and does not define it.
template std::string pybind11::handle::cast<std::string>() const;

namespace tbg {
namespace {

PyObject* callbacks = nullptr;

py::object set_callbacks(py::handle module) {
  callbacks = module.inc_ref().ptr();
  return py::none();
}

}  // namespace

py::object python_runtime(const char* name) {
  TORCH_CHECK(callbacks, "import the package, not its extension module alone");
  return py::getattr(callbacks, name);
}

}  // namespace tbg

PYBIND11_MODULE(_native, extension) {
  tbg::Registry registry(extension);
  tbg::primitive(registry, "set_callbacks", &tbg::set_callbacks);
  tbg::define_fields(registry);
  tbg::define_state(registry);
  tbg::define_shortcut(registry);
  tbg::define_containers(registry);
  tbg::define_archives(registry);
  tbg::define_optimizers(registry);
  tbg::bind_package(registry);
}
