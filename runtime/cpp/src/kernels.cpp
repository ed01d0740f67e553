// Sends the calls of a kernel to its torch operator, whenever torch has something to add.
//
// Note [Routing a kernel]
// A kernel works on raw memory, which tracers, autograd and vmap cannot see. So a call that one of
// them takes part in goes to a handler in Python, and a plain call goes straight to the body.
// - Python's calls are tested in `dispatch`, and C++'s in a line that the build adds to the body.
// - The handler reaches the body through `call_unrouted`, which passes both tests once.
#include <torch/csrc/autograd/python_variable.h>

#include "internal.h"

namespace tbg {
namespace {

using c10::DispatchKey;

std::atomic<bool> routes_all{false};
thread_local const Route* unrouted = nullptr;

bool is_any_tool_at_work() {
  constexpr c10::DispatchKeySet kTools{DispatchKey::Python, DispatchKey::PreDispatch,
                                       DispatchKey::FuncTorchDynamicLayerFrontMode,
                                       DispatchKey::Tracer};
  constexpr c10::DispatchKeySet kAutocast{DispatchKey::AutocastCPU, DispatchKey::AutocastCUDA};
  const auto keys = torch_private::thread_keys();
  return (keys.included - keys.excluded).has_any(kTools) || !keys.excluded.has_all(kAutocast) ||
      routes_all.load(std::memory_order_relaxed);
}

bool lacks_memory(const at::Tensor& tensor) {
  constexpr c10::DispatchKeySet kWrappers{DispatchKey::Python, DispatchKey::FuncTorchBatched,
                                          DispatchKey::FuncTorchGradWrapper,
                                          DispatchKey::Functionalize};
  return tensor.key_set().has_any(kWrappers) || tensor.is_meta();
}

bool needs_operator(const at::Tensor& tensor) {
  if (!tensor.defined()) return false;
  if (lacks_memory(tensor)) return true;
  if (!torch_private::is_known_to_autograd(tensor)) return false;
  return (tensor.requires_grad() && c10::GradMode::is_enabled()) ||
      torch_private::has_tangent(tensor);
}

bool needs_operator(PyObject* value) {
  if (PyFloat_CheckExact(value) || PyLong_CheckExact(value)) return false;
  if (PyList_Check(value) || PyTuple_Check(value)) {
    PyObject** items = PySequence_Fast_ITEMS(value);
    return std::any_of(items, items + Py_SIZE(value), [](PyObject* x) { return needs_operator(x); });
  }
  return THPVariable_Check(value) && needs_operator(THPVariable_Unpack(value));
}

bool any_tensor(const ErasedArgument& argument, bool (*test)(const at::Tensor&)) {
  auto any = [&](at::TensorList tensors) { return std::any_of(tensors.begin(), tensors.end(), test); };
  if (argument.is_number) return false;
  const std::type_info& type = *argument.type;
  if (type == *key_of<at::Tensor>()) return test(as<at::Tensor>(argument.address));
  if (type == *key_of<std::vector<at::Tensor>>()) {
    return any(as<std::vector<at::Tensor>>(argument.address));
  }
  if (type == *key_of<at::TensorList>()) return any(as<at::TensorList>(argument.address));
  if (type != *key_of<std::optional<at::Tensor>>()) return false;
  const auto& optional = as<std::optional<at::Tensor>>(argument.address);
  return optional && test(*optional);
}

bool any_tensor(std::initializer_list<ErasedArgument> arguments, bool (*test)(const at::Tensor&)) {
  return std::any_of(arguments.begin(), arguments.end(),
                     [&](const ErasedArgument& argument) { return any_tensor(argument, test); });
}

py::object route(py::handle function, py::handle symbol, py::handle handler) {
  auto& found = const_cast<Route&>(route_of(load_string(symbol).c_str()));
  found.handler = handler.inc_ref().ptr();
  function_behind(function).route = &found;
  return py::none();
}

py::object route_all(py::handle on) {
  routes_all = load_bool(on);
  return py::none();
}

py::object call_unrouted(py::handle function, py::handle arguments) {
  auto restore = c10::make_scope_exit([outer = unrouted] { unrouted = outer; });
  unrouted = function_behind(function).route;
  return function(*load_items(arguments));
}

}  // namespace

const Route& route_of(const char* symbol) {
  static auto& routes = *new std::unordered_map<std::string, Route>;
  static auto& mutex = *new std::mutex;
  std::lock_guard<std::mutex> lock(mutex);
  return routes.try_emplace(symbol, symbol).first->second;
}

py::object call_handler(const Route& route, const Call& call) {
  PyObject* const* end = call.arguments + call.count;
  auto needs = [](PyObject* value) { return needs_operator(value); };
  if (unrouted == &route || !(is_any_tool_at_work() || std::any_of(call.arguments, end, needs))) {
    return {};
  }
  py::list values;
  for (size_t i = 0; i < call.count; ++i) values.append(call.arguments[i]);
  return py::handle(route.handler)(false, *values);
}

bool call_handler(const Route& route, Returned& returned, const std::type_info* returns,
                  std::initializer_list<ErasedArgument> arguments) {
  if (unrouted == &route) {
    unrouted = nullptr;
    return false;
  }
  if (!route.handler || !Py_IsInitialized()) return false;
  if (!is_any_tool_at_work() && !any_tensor(arguments, &needs_operator)) return false;
  if (const std::string type = obstacle(returns, arguments); !type.empty()) {
    TORCH_CHECK(!any_tensor(arguments, &lacks_memory) && !torch_private::is_jit_tracing(),
                c10::demangle(route.symbol.c_str()), " reads the memory of tensors, and cannot be "
                "traced, as its ", type, " cannot pass through an operator");
    return false;
  }
  WithGil gil;
  Borrowing borrowing;
  py::list values;
  for (const ErasedArgument& argument : arguments) {
    values.append(find_passage(argument.type)
                      ->cast(argument.address, borrowing, argument.is_mutable_reference));
  }
  const py::object result = py::handle(route.handler)(true, *values);
  if (const Passage* passage = find_passage(returns)) {
    returned.set(passage->load(result), passage->destroy);
  }
  return true;
}

void define_kernels(Registry& registry) {
  TBG_PRIMITIVE(route);
  TBG_PRIMITIVE(route_all);
  TBG_PRIMITIVE(call_unrouted);
}

}  // namespace tbg
