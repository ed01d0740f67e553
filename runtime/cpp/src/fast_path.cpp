// `module(x)` for the common case, in which Python has nothing to add to the call.
//
// See Note [Skipping Python] in python/calls/link.py.
#include <torch/csrc/autograd/python_variable.h>

#include "internal.h"

namespace tbg {
namespace {

PyObject* interned(const char* text) { return PyUnicode_InternFromString(text); }

/// What Python has set up once, and the names that each call looks up. Never freed.
struct Lookups {
  PyObject *python_state, *global_hooks, *base, *unpatched_call;
  PyObject* own_hooks[4] = {interned("_forward_hooks"), interned("_forward_pre_hooks"),
                            interned("_backward_hooks"), interned("_backward_pre_hooks")};
  PyObject *link = interned("_cpp"), *forward = interned("forward"), *call = interned("__call__"),
           *compiled = interned("_compiled_call_impl"), *epoch = interned("epoch"),
           *fast_path = interned("fast_path");
};

const Lookups* lookups = nullptr;

py::object set_up_fast_path(py::handle python_state, py::handle global_hooks, py::handle base,
                            py::handle unpatched_call) {
  lookups = new Lookups{python_state.inc_ref().ptr(), global_hooks.inc_ref().ptr(),
                        base.inc_ref().ptr(), unpatched_call.inc_ref().ptr()};
  return py::none();
}

bool is_empty(PyObject* dict) { return dict && PyDict_Check(dict) && !PyDict_GET_SIZE(dict); }

bool is_unadorned(PyObject* attributes) {
  for (PyObject* name : lookups->own_hooks) {
    if (!is_empty(PyDict_GetItemWithError(attributes, name))) return false;
  }
  return !PyDict_GetItemWithError(attributes, lookups->forward) &&
      !PyDict_GetItemWithError(attributes, lookups->compiled) && !torch_private::is_jit_tracing() &&
      !note_global_hooks();
}

/// The fields of link.py's ReadyCall.
enum ReadyCall { kForward, kFunction, kArity, kCapsule, kHasOwnCode, kEpoch };

py::object try_call(PyObject* module, PyObject* inputs) {
  const auto declined = [] { return borrow(Py_NotImplemented); };
  const auto own = py::reinterpret_steal<py::object>(PyObject_GenericGetDict(module, nullptr));
  const py::object link = borrow(PyDict_GetItemWithError(own.ptr(), lookups->link));
  if (!link || !is_unadorned(own.ptr())) return declined();
  const py::object ready = py::getattr(link, lookups->fast_path);
  if (ready.is_none()) return declined();

  auto field = [&](ReadyCall index) { return PyTuple_GET_ITEM(ready.ptr(), index); };
  // An equal epoch in another object only sends the call through Python.
  if (field(kEpoch) != PyDict_GetItemWithError(lookups->python_state, lookups->epoch) ||
      PyTuple_GET_SIZE(inputs) != PyLong_AsSsize_t(field(kArity)) ||
      _PyType_Lookup(Py_TYPE(module), lookups->forward) != field(kForward)) {
    return declined();
  }
  c10::SmallVector<PyObject*, 4> arguments{field(kCapsule)};
  for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(inputs); ++i) {
    arguments.push_back(PyTuple_GET_ITEM(inputs, i));
    if (!THPVariable_CheckExact(arguments.back())) return declined();  // a tracer's is a subclass
  }
  auto result = py::reinterpret_steal<py::object>(
      call_function(field(kFunction), arguments.data(), arguments.size()));
  if (result && field(kHasOwnCode) == Py_True && tree_differs(*from_capsule(field(kCapsule)))) {
    call_python(link.attr("pull_tree"), {});
  }
  return result;
}

/// Gives NotImplemented if Python must make the call.
PyObject* try_fast_path(PyObject* module, PyObject* inputs) {
  try {
    return try_call(module, inputs).release().ptr();
  } catch (py::error_already_set& error) {
    error.restore();
    return nullptr;
  }
}

ternaryfunc call_through_python = nullptr;

/// Stands in the type's slot for `__call__`, and spares the fast path a Python frame.
PyObject* call_module(PyObject* module, PyObject* inputs, PyObject* keywords) {
  if (keywords && PyDict_GET_SIZE(keywords)) return call_through_python(module, inputs, keywords);
  PyObject* result = try_fast_path(module, inputs);
  if (result == Py_NotImplemented) {
    Py_DECREF(result);
    return call_through_python(module, inputs, keywords);
  }
  if (result) return result;
  py::error_already_set error;
  if (error.trace()) PyException_SetTraceback(error.value().ptr(), error.trace().ptr());
  PyObject* explained =
      PyObject_CallMethod(module, "_cpp_failed", "OO", error.value().ptr(), inputs);
  if (explained) error.restore();
  Py_XDECREF(explained);
  return nullptr;
}

/// `__call__` itself stays, for Dynamo. Python resets the slot if anyone assigns to that name.
py::object speed_up_calls(py::handle type) {
  ternaryfunc& slot = reinterpret_cast<PyTypeObject*>(type.ptr())->tp_call;
  if (slot != &call_module) call_through_python = std::exchange(slot, &call_module);
  return py::none();
}

}  // namespace

bool note_global_hooks() {
  if (!lookups) return false;
  auto* base = reinterpret_cast<PyTypeObject*>(lookups->base);
  bool any = _PyType_Lookup(base, lookups->call) != lookups->unpatched_call;
  for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(lookups->global_hooks); ++i) {
    any = any || !is_empty(PyTuple_GET_ITEM(lookups->global_hooks, i));
  }
  shared().diverts_all.store(any, std::memory_order_relaxed);
  return any;
}

void define_fast_path(Registry& registry) {
  TBG_PRIMITIVE(set_up_fast_path);
  TBG_PRIMITIVE(speed_up_calls);
}

}  // namespace tbg
