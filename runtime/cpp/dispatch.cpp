// The one entry point from Python, which checks arguments and translates errors and warnings.
#include <torch/csrc/Exceptions.h>

#include <cxxabi.h>

#include "internal.h"

namespace tbg {
namespace {

struct Function {
  PyMethodDef method{};
  size_t arity = 0;
  std::vector<std::string> parameters;  // empty where there are no names to blame
  uint64_t refuses_none = 0;            // a bit for each parameter
  Invoker invoke = nullptr;
  ErasedFunction target = nullptr;
  std::function<py::object(PyObject* const*)> closure;  // in place of invoke and target
};

py::object run(const Function& function, Call& call) {
  for (size_t i = 0; i < function.arity && i < 64; ++i) {
    if (call.arguments[i] == Py_None && (function.refuses_none >> i & 1)) {
      call.converting = i;
      throw Mismatch{"cannot be None"};
    }
  }
  std::optional<Running> running;
  if (!function.parameters.empty() && PyCapsule_CheckExact(call.arguments[0])) {
    running.emplace(from_capsule(call.arguments[0]).get());
  }
  return function.invoke ? function.invoke(function.target, call)
                         : function.closure(call.arguments);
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

PyObject* dispatch(PyObject* capsule, PyObject* const* arguments, Py_ssize_t count) {
  HANDLE_TH_ERRORS
  const auto& function = *static_cast<const Function*>(PyCapsule_GetPointer(capsule, nullptr));
  TORCH_CHECK_TYPE(static_cast<size_t>(count) == function.arity, function.method.ml_name,
                   "() takes ", function.arity, " arguments, but ", count, " were given");
  Call call{arguments};
  try {
    return run(function, call).release().ptr();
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
  } catch (const std::exception&) {
    throw;
  } catch (const abi::__forced_unwind&) {
    throw;  // a daemon thread that ends with the interpreter
  } catch (...) {
    PyErr_SetString(PyExc_RuntimeError, "C++ threw something that is not a std::exception");
  }
  return nullptr;
  END_HANDLE_TH_ERRORS
}

py::object to_python(std::unique_ptr<Function> function, const char* name) {
  function->method = {name, reinterpret_cast<PyCFunction>(ErasedFunction(&dispatch)), METH_FASTCALL};
  PyMethodDef* method = &function->method;
  py::capsule owner(function.release(), &destroy<Function>);
  PyObject* created = PyCFunction_New(method, owner.ptr());
  if (!created) throw py::error_already_set();
  return py::reinterpret_steal<py::object>(created);
}

}  // namespace

void Registry::add_function(const char* name, const char* parameters, Invoker invoke,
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
  extension_.attr(name) = to_python(std::move(function), name);
}

void add_primitive(Registry& registry, const char* name, size_t arity, Invoker invoke,
                   ErasedFunction target) {
  auto function = std::make_unique<Function>();
  function->arity = arity;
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
  PyObject* result = PyObject_Vectorcall(callable.ptr(), pointers.data(), pointers.size(), nullptr);
  if (!result) throw py::error_already_set();
  return py::reinterpret_steal<py::object>(result);
}

}  // namespace tbg
