// The one entry point from Python, which checks arguments and translates errors and warnings.
#include <torch/csrc/Exceptions.h>
#include <torch/csrc/autograd/python_variable.h>

#include <cxxabi.h>
#include <unistd.h>

#include "internal.h"

namespace tbg {

namespace {

[[noreturn]] void wait_for_exit() {
  while (true) pause();
}

py::object run_keeping(Function& function, Call& call) {
  py::object result;
  try {
    result = function.invoke(function.target, call);
  } catch (const std::exception&) {
    if (call.converting == Call::kRunning) keep_arguments(function, call, py::handle());
    throw;
  }
  keep_arguments(function, call, result);
  return result;
}

/// C++'s first copy of a tensor takes the GIL, and so does dropping it. Made while the GIL is held
/// anyway, these copies spare the function both.
c10::SmallVector<at::Tensor, 4> copies_of_tensors(const Call& call) {
  c10::SmallVector<at::Tensor, 4> copies;
  for (size_t i = 0; i < call.count; ++i) {
    PyObject* argument = call.arguments[i];
    if (THPVariable_CheckExact(argument)) copies.push_back(THPVariable_Unpack(argument));
  }
  return copies;
}

/// The object of a method's call. A module comes as its capsule, which the caller keeps alive, so
/// only a struct needs `owner`.
Object* self_of(const Call& call, ObjectPtr& owner) {
  if (const ObjectPtr* module = object_in(call.arguments[0])) return module->get();
  owner = object_behind(call.arguments[0]);
  return owner.get();
}

py::object run(Function& function, Call& call) {
  if (function.is_primitive) return function.invoke(function.target, call);
  for (size_t i = 0; i < function.arity && i < 64; ++i) {
    if (call.arguments[i] == Py_None && (function.refuses_none >> i & 1)) {
      call.converting = i;
      throw Mismatch{"cannot be None"};
    }
  }
  // The handler gets the arguments unconverted, so its Mismatch is this overload's own.
  if (function.route) {
    if (py::object result = call_handler(*function.route, call)) return result;
  }
  // A kernel seldom copies a tensor.
  const auto copies = function.route ? c10::SmallVector<at::Tensor, 4>() : copies_of_tensors(call);
  ObjectPtr owner;
  Running running(function.is_method ? self_of(call, owner) : nullptr, function.virtual_name);
  if (!function.invoke) return function.closure(call.arguments);
  call.kept = function.kept;
  return function.keepings.empty() ? function.invoke(function.target, call)
                                   : run_keeping(function, call);
}

void note_callbacks(const Call& call, py::handle result) {
  for (const ObjectPtr& object : {object_behind(call.arguments[0]), object_behind(result)}) {
    if (object) const_cast<Object&>(root_of(*object)).has_callbacks = true;
  }
}

py::object run_and_raise_deferred(Function& function, Call& call) {
  Thread& thread = shared().thread();
  auto restore = c10::make_scope_exit([&thread, outer = thread.call, lent = thread.lends_memory] {
    thread.call = outer;
    thread.lends_memory = lent;
  });
  thread.call = &call;
  thread.lends_memory = !function.is_primitive;
  auto raise_deferred = [&] {
    if (auto* deferred = std::exchange(thread.deferred, nullptr)) {
      std::rethrow_exception(*std::unique_ptr<std::exception_ptr>(deferred));
    }
  };
  try {
    py::object result = run(function, call);
    for (const auto& write_back : call.write_backs) write_back();
    if (call.has_callbacks) note_callbacks(call, result);
    raise_deferred();
    return result;
  } catch (const std::exception&) {
    raise_deferred();  // it came first
    throw;
  }
}

void set_python_error(const Mismatch& mismatch, const Function& function, const Call& call) {
  if (call.converting == Call::kRunning) {
    // C++ has run already, so this must not send Python on to another overload.
    PyErr_SetString(PyExc_TypeError, mismatch.message.c_str());
    return;
  }
  std::string message = mismatch.message;
  if (call.converting < function.parameters.size()) {
    message = "argument '" + function.parameters[call.converting] + "': " + message;
  }
  py::object type = python_runtime(mismatch.wrong_value ? "WrongValue" : "WrongType");
  PyErr_SetObject(type.ptr(), cast_string(message).ptr());
}

/// The user's own exceptions keep their classes, and the standard ones say what went wrong.
bool set_error_of_its_class(const std::exception& error) {
  py::object raised = cast_exception(error);
  if (!raised) {
    const char* name = dynamic_cast<const std::out_of_range*>(&error) ? "OutOfRange"
        : dynamic_cast<const std::invalid_argument*>(&error)          ? "InvalidArgument"
                                                                      : nullptr;
    if (!name) return false;
    raised = call_python(python_runtime(name), {cast_string(error.what())});
  }
  PyErr_SetObject(reinterpret_cast<PyObject*>(Py_TYPE(raised.ptr())), raised.ptr());
  return true;
}

/// torch's translation wants UTF-8, and would raise UnicodeDecodeError in its place.
bool set_error_if_not_utf8(const std::exception& error) {
  const auto* torch_error = dynamic_cast<const c10::Error*>(&error);
  const char* what = torch_error ? torch_error->what_without_backtrace() : error.what();
  auto decoded = [&](const char* errors) {
    return py::reinterpret_steal<py::object>(PyUnicode_DecodeUTF8(what, std::strlen(what), errors));
  };
  if (decoded("strict")) return false;
  PyErr_Clear();
  PyObject* type = dynamic_cast<const c10::IndexError*>(&error) ? PyExc_IndexError
      : dynamic_cast<const c10::ValueError*>(&error)            ? PyExc_ValueError
      : dynamic_cast<const c10::TypeError*>(&error)             ? PyExc_TypeError
      : dynamic_cast<const c10::NotImplementedError*>(&error)   ? PyExc_NotImplementedError
                                                                : PyExc_RuntimeError;
  PyErr_SetObject(type, decoded("backslashreplace").ptr());
  return true;
}

/// Sets `failed` to the innermost module, if it was C++ that raised.
PyObject* translated(Function& function, PyObject* const* arguments, Py_ssize_t count,
                     const Module*& failed) {
  HANDLE_TH_ERRORS
  TORCH_CHECK_TYPE(static_cast<size_t>(count) == function.arity, function.method.ml_name,
                   "() takes ", function.arity, " arguments, but ", count, " were given");
  Call call{arguments, function.arity};
  try {
    return run_and_raise_deferred(function, call).release().ptr();
  } catch (const Mismatch& mismatch) {
    set_python_error(mismatch, function, call);
  } catch (py::error_already_set& error) {
    const bool from_callback =
        call.converting == Call::kRunning && error.matches(python_runtime("Mismatch"));
    if (from_callback) {
      py::raise_from(error, PyExc_TypeError, "a call back into Python had a wrong argument");
    } else {
      error.restore();
    }
  } catch (const python_error&) {
    throw;
  } catch (const std::exception& error) {
    failed = std::exchange(shared().thread().failed, nullptr);
    if (!set_error_of_its_class(error) && !set_error_if_not_utf8(error)) throw;
  } catch (const abi::__forced_unwind&) {
    throw;  // a daemon thread that ends with the interpreter
  } catch (...) {
    PyErr_SetString(PyExc_RuntimeError, "C++ threw something that is not a std::exception");
  }
  return nullptr;
  END_HANDLE_TH_ERRORS
}

PyObject* dispatch(PyObject* capsule, PyObject* const* arguments, Py_ssize_t count) {
  auto& function = *static_cast<Function*>(PyCapsule_GetPointer(capsule, nullptr));
  const Module* failed = nullptr;
  PyObject* result = translated(function, arguments, count, failed);
  if (failed) {
    py::error_already_set error;
    if (PyObject_SetAttrString(error.value().ptr(), "_cpp_failed_in",
                               cast(uintptr_t(failed)).ptr())) {
      PyErr_Clear();
    }
    error.restore();
  }
  return result;
}

py::object to_python(std::unique_ptr<Function> function, const char* name) {
  function->method = {name, reinterpret_cast<PyCFunction>(ErasedFunction(&dispatch)),
                      METH_FASTCALL};
  PyMethodDef* method = &function->method;
  py::capsule owner(function.release(), &destroy<Function>);
  PyObject* created = PyCFunction_New(method, owner.ptr());
  if (!created) throw py::error_already_set();
  return py::reinterpret_steal<py::object>(created);
}

}  // namespace

PyObject* call_function(PyObject* function, PyObject* const* arguments, size_t count) {
  const bool is_ours = PyCFunction_CheckExact(function) &&
      ErasedFunction(PyCFunction_GET_FUNCTION(function)) == ErasedFunction(&dispatch);
  return is_ours ? dispatch(PyCFunction_GET_SELF(function), arguments, count)
                 : PyObject_Vectorcall(function, arguments, count, nullptr);
}

Function& function_behind(py::handle function) {
  TORCH_CHECK_TYPE(PyCFunction_Check(function.ptr()), "expected a function of the extension");
  void* found = PyCapsule_GetPointer(PyCFunction_GET_SELF(function.ptr()), nullptr);
  if (!found) throw py::error_already_set();
  return *static_cast<Function*>(found);
}

FunctionBinding FunctionBinding::keeps(Keeping keeping) {
  function_.keepings.push_back(keeping);
  return lends(keeping.source);
}

FunctionBinding FunctionBinding::lends(int argument) {
  function_.kept |= uint64_t{1} << std::min(argument, 63);
  return *this;
}

Call& current_call() {
  Call* call = shared().thread().call;
  TORCH_CHECK(call, "a type that an override maps can come only from a call that Python makes");
  return *call;
}

void restore_thread(PyThreadState* thread) {
  try {
    PyEval_RestoreThread(thread);
  } catch (const abi::__forced_unwind&) {
    wait_for_exit();
  }
}

PyGILState_STATE ensure_gil() {
  try {
    return PyGILState_Ensure();
  } catch (const abi::__forced_unwind&) {
    wait_for_exit();
  }
}

void refuse_change(std::shared_ptr<const c10::Device> device) {
  Call* call = shared().thread().call;
  if (!call) return;
  call->write_backs.push_back([device, before = *device] {
    TORCH_CHECK_TYPE(*device == before, "C++ has changed a device through a shared_ptr, from ", before,
                     " to ", *device, ", and a torch.device cannot change");
  });
}

SharedReference load_callback(py::handle source) {
  if (!PyCallable_Check(source.ptr())) expected("a callable", source);
  if (Call* call = shared().thread().call) call->has_callbacks = true;
  return share(source);
}

std::pair<size_t, SharedReference> claim_slot(CallbackSlots& slots, py::handle callable) {
  if (!PyCallable_Check(callable.ptr())) expected("a callable", callable);
  for (size_t i = 0; i < slots.size(); ++i) {
    if (SharedReference held = slots[i].lock(); held.get() == callable.ptr()) return {i, held};
  }
  // In turn, so that a pointer which has outlived its callable finds an empty slot for long.
  static size_t next = 0;
  for (size_t tried = 0; tried < slots.size(); ++tried) {
    if (const size_t i = next++ % slots.size(); slots[i].expired()) {
      const SharedReference held = share(callable);
      slots[i] = held;
      return {i, held};
    }
  }
  TORCH_CHECK(false, "C++ already holds ", slots.size(), " Python functions as pointers of this "
              "type. Pass the same function object again, or take a std::function in C++.");
}

FunctionBinding FunctionBinding::is_virtual(const char* name) {
  function_.virtual_name = name;
  return *this;
}

FunctionBinding Registry::add_function(const char* name, const char* parameters, Invoker invoke,
                                       ErasedFunction target) {
  auto function = std::make_unique<Function>();
  for (std::string_view rest = parameters; !rest.empty(); ++function->arity) {
    std::string_view word = rest.substr(0, rest.find(' '));
    rest.remove_prefix(std::min(word.size() + 1, rest.size()));
    if (word.back() == '?') {
      word.remove_suffix(1);
    } else if (function->arity < 64) {
      function->refuses_none |= uint64_t{1} << function->arity;
    }
    function->parameters.emplace_back(word);
  }
  function->invoke = invoke;
  function->target = target;
  function->is_method = function->arity > 0 && function->parameters[0] == "self";
  FunctionBinding binding(*function);
  extension_.attr(name) = to_python(std::move(function), name);
  return binding;
}

void add_primitive(Registry& registry, const char* name, size_t arity, Invoker invoke,
                   ErasedFunction target) {
  auto function = std::make_unique<Function>();
  function->arity = arity;
  function->is_primitive = true;
  function->invoke = invoke;
  function->target = target;
  registry.extension().attr(name) = to_python(std::move(function), name);
}

py::object cast_callable(size_t arity, const std::type_info& target,
                         std::function<py::object(PyObject* const*)> body) {
  auto function = std::make_unique<Function>();
  function->arity = arity;
  function->closure = std::move(body);
  return call_python(python_runtime("CppCallable"),
                     {to_python(std::move(function), "function"), cast_string(target.name())});
}

py::object call_python(py::handle callable, std::initializer_list<py::object> arguments) {
  c10::SmallVector<PyObject*, 8> pointers;
  for (const py::object& argument : arguments) pointers.push_back(argument.ptr());
  PyObject* result = nullptr;
  try {
    result = PyObject_Vectorcall(callable.ptr(), pointers.data(), pointers.size(), nullptr);
  } catch (const abi::__forced_unwind&) {
    wait_for_exit();
  }
  if (!result) throw py::error_already_set();
  return py::reinterpret_steal<py::object>(result);
}

}  // namespace tbg
