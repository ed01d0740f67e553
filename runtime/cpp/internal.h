// Shared by the runtime's sources. Generated code does not include it.
#pragma once

#include <pybind11/pybind11.h>

#include "binding.h"

namespace tbg {

/// A function or class of the package's `_runtime.callbacks`.
py::object python_runtime(const char* name);

/// The bound class of a module or, failing that, its nearest bound base.
const ClassInfo* find_module_class(Module& module);

/// The Python module that a stand-in stands for, or null for a real C++ module.
py::object python_behind(Module& module);

/// Keeps an AnyModule that C++ made, so that C++ can go on calling the module through it.
void remember_typed(py::handle wrapper, const AnyModule& typed);

/// Whether C++ has changed a tensor, child or mode in the tree since Python last looked.
bool tree_differs(const Object& object);

/// Marks a module as running for as long as it lives. It needs the GIL at both ends.
class Running {
 public:
  explicit Running(const Object* module);
  Running(const Running&) = delete;
  ~Running();
};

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

void define_fields(Registry& registry);
void define_state(Registry& registry);
void define_shortcut(Registry& registry);
void define_containers(Registry& registry);
void define_archives(Registry& registry);
void define_optimizers(Registry& registry);

}  // namespace tbg
