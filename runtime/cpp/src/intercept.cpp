// Sends the calls that C++ makes of a module through Python, when Python has something to add.
//
// Note [Diverting a call]
// Every forward that the build can reach starts with a Frame. Python marks the modules that have
// hooks, a Python forward or a replacement as diverted. A call of such a module goes to
// `callbacks.divert` instead of the body; Python runs the hooks, and calls forward again.
// - A call is never diverted while its module is the innermost one running. So the second entry
//   reaches the body, and so does one overload that calls another, or its base's.
// - Python may decline, and the body then runs as if nothing had happened.
// - Below a noexcept forward an exception would end the process. There the body runs instead, and
//   the exception waits until C++ returns to Python.
#include <time.h>

#include <typeindex>

#include "internal.h"

namespace tbg {
namespace {

constexpr int64_t kMillisecondsBetweenSignalChecks = 100;
constexpr std::initializer_list<ErasedArgument> kNoArguments;

auto& passages = *new std::unordered_map<std::type_index, Passage>;
const ErasedForward* offers = nullptr;

int64_t milliseconds() {
  timespec now;
  clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
  return now.tv_sec * 1000 + now.tv_nsec / 1'000'000;
}

void handle_signals(Thread& thread) {
  const int64_t now = milliseconds();
  if (now < thread.signals_due || !thread.innermost) return;
  thread.signals_due = now + kMillisecondsBetweenSignalChecks;
  WithGil gil;
  if (PyErr_CheckSignals() != 0) throw py::error_already_set();
}

bool is_marked(Shared& state, const Module* module) {
  if (state.diverts_all.load(std::memory_order_relaxed)) return true;
  if (!state.diverts_any.load(std::memory_order_relaxed)) return false;
  std::lock_guard<std::mutex> lock(state.mutex);
  return state.diverted.count(module) != 0;
}

py::object address_of(const Module* module) { return cast(reinterpret_cast<size_t>(module)); }

std::string name_of_key(const std::type_info* key) {
  std::string pointer = c10::demangle(key->name());
  return pointer.substr(0, pointer.size() - 1);
}

py::object divert(py::handle capsule, py::handle on) {
  set_diverted(*from_capsule(capsule), load_bool(on));
  return py::none();
}

py::object watch_signals() {
  shared().thread().signals_due = 1;
  return py::none();
}

py::object is_intercepted(py::handle capsule) {
  return py::bool_(!from_capsule(capsule)->forwards.empty());
}

/// Calls a forward that has no spec. Gives NotImplemented if none takes these inputs.
py::object call_intercepted(py::handle capsule, py::handle inputs) {
  Object& object = *from_capsule(capsule);
  const py::tuple items = load_items(inputs);
  for (const ErasedForward* forward : object.forwards) {
    const Passage* result = find_passage(forward->result);
    if (!forward->call || !(result ? bool(result->load) : *forward->result == *key_of<void>())) {
      continue;
    }
    std::vector<std::shared_ptr<void>> values;
    std::vector<void*> addresses;
    try {
      for (size_t i = 0; i < items.size() && forward->parameters[i]; ++i) {
        const Passage* passage = find_passage(forward->parameters[i]);
        if (!passage || !passage->load) break;
        addresses.push_back(passage->load(items[i]));
        values.emplace_back(addresses.back(), passage->destroy);
      }
    } catch (const Mismatch&) {
      continue;
    }
    if (addresses.size() != items.size() || forward->parameters[items.size()]) continue;
    Running running(&object);
    void* value = without_gil(forward->call, object.module.get(), addresses.data());
    if (!result) return py::none();
    values.emplace_back(value, result->destroy);
    Borrowing borrowing;
    return result->cast(value, borrowing, true);
  }
  return borrow(Py_NotImplemented);
}

}  // namespace

const Passage* find_passage(const std::type_info* key) {
  auto found = passages.find(*key);
  return found == passages.end() ? nullptr : &found->second;
}

std::string obstacle(const std::type_info* returns,
                     std::initializer_list<ErasedArgument> arguments) {
  for (const ErasedArgument& argument : arguments) {
    const Passage* passage = find_passage(argument.type);
    if (!passage) return name_of_key(argument.type);
    if (argument.is_mutable_reference && !passage->is_shared)
      return name_of_key(argument.type) + "&";
  }
  const Passage* result = find_passage(returns);
  const bool passes = *returns == *key_of<void>() || (result && result->load);
  return passes ? "" : name_of_key(returns);
}

void refuse_null(const void* self) {
  TORCH_CHECK_TYPE(self,
                   "C++ called forward through a null pointer. If it casts the result of "
                   "children() or named_modules(), that child cannot be of another class.");
}

Frame::Frame(const Module* module, bool is_noexcept)
    : thread_(shared().thread()),
      parent_(thread_.innermost),
      is_noexcept_(is_noexcept || (parent_ && parent_->is_noexcept_)) {
  if (thread_.signals_due && !is_noexcept_) handle_signals(thread_);
  const Module* caller = parent_ ? parent_->module_ : nullptr;
  module_ = module ? module : caller;
  is_diverted_ = module_ != caller && is_marked(shared(), module);
  thread_.innermost = this;
  thread_.failed = nullptr;
}

Frame::Frame(const Module* module, const void* subclass, const char* method)
    : thread_(shared().thread()),
      parent_(thread_.innermost),
      module_(module || !parent_ ? module : parent_->module_),
      subclass_(subclass),
      method_(method) {
  thread_.innermost = this;
  thread_.failed = nullptr;
}

Frame::~Frame() {
  thread_.innermost = parent_;
  if (!thread_.failed && std::uncaught_exceptions() > 0) thread_.failed = module_;
}

void Frame::move_to(const Module* module) {
  module_ = module;
  thread_.failed = nullptr;
  if (thread_.signals_due && !is_noexcept_) handle_signals(thread_);
}

bool Frame::claim(const void* subclass, const char* method) {
  // A generated override of forward has put a frame of its own on top of Python's.
  Frame* frame = !subclass_ && parent_ && parent_->module_ == module_ ? parent_ : this;
  if (frame->subclass_ != subclass || !frame->method_ || std::strcmp(frame->method_, method)) {
    return false;
  }
  frame->method_ = nullptr;
  return true;
}

void* Frame::original(size_t index, const std::type_info& type) const {
  if (index >= arguments_.size()) return nullptr;
  const ErasedArgument& argument = arguments_.begin()[index];
  return argument.is_mutable_reference && *argument.type == type ? argument.address : nullptr;
}

void* Returned::keep() {
  thread_local std::shared_ptr<void> latest;
  latest = std::shared_ptr<void>(std::exchange(value_, nullptr), destroy_);
  return latest.get();
}

bool Frame::call_python(const ErasedForward& forward,
                        std::initializer_list<ErasedArgument> arguments) {
  if (!Py_IsInitialized() || thread_.deferred) return false;
  if (!is_noexcept_) return run_in_python(forward, arguments);
  try {
    return run_in_python(forward, arguments);
  } catch (const std::exception&) {
    thread_.deferred = new std::exception_ptr(std::current_exception());
    return false;
  }
}

bool Frame::run_in_python(const ErasedForward& forward,
                          std::initializer_list<ErasedArgument> arguments) {
  WithGil gil;
  const py::object function =
      tbg::call_python(python_runtime("divert"),
                       {address_of(module_), address_of(parent_ ? parent_->module_ : nullptr),
                        cast_string(obstacle(forward.result, arguments))});
  if (function.is_none()) return false;

  // The forward of a class without a spec can be called only this way.
  auto& known = load_module(cast_module(*module_))->forwards;
  if (std::find(known.begin(), known.end(), &forward) == known.end()) known.push_back(&forward);

  Borrowing borrowing;
  py::list values;
  for (const ErasedArgument& argument : arguments) {
    values.append(find_passage(argument.type)
                      ->cast(argument.address, borrowing, argument.is_mutable_reference));
  }
  arguments_ = arguments;
  const py::object result = tbg::call_python(function, {values});
  arguments_ = kNoArguments;
  if (const Passage* passage = find_passage(forward.result)) {
    try {
      result_.set(passage->load(result), passage->destroy);
    } catch (const Mismatch& mismatch) {
      TORCH_CHECK_TYPE(false, "C++ cannot use what a hook or a replacement returned for ",
                       module_->name(), ": ", mismatch.message);
    }
  }
  return true;
}

void* original_argument(const Call& call, size_t index, const std::type_info& type) {
  const ObjectPtr self = index > 0 ? object_behind(call.arguments[0]) : nullptr;
  const Frame* diverted = shared().thread().innermost->parent();
  const bool is_reentry =
      self && self->module && diverted && diverted->module() == self->module.get();
  return is_reentry ? diverted->original(index - 1, type) : nullptr;
}

bool offer(ErasedForward& forward) {
  forward.next = std::exchange(offers, &forward);
  return true;
}

std::vector<const ErasedForward*> offered_forwards(Module& module) {
  std::vector<const ErasedForward*> own, inherited;
  for (const ErasedForward* forward = offers; forward; forward = forward->next) {
    if (forward->accepts(&module))
      (*forward->owner == typeid(module) ? own : inherited).push_back(forward);
  }
  return own.empty() ? inherited : own;
}

void set_diverted(const Object& object, bool on) {
  Shared& state = shared();
  std::lock_guard<std::mutex> lock(state.mutex);
  if (on) {
    state.diverted[object.module.get()] = &object;
  } else if (auto found = state.diverted.find(object.module.get());
             found != state.diverted.end() && found->second == &object) {
    state.diverted.erase(found);
  }
  state.diverts_any = !state.diverted.empty();
}

void Registry::add_passage(const std::type_info& key, const Passage& passage) {
  passages.emplace(key, passage);
}

void define_interception(Registry& registry) {
  // Those of forwards that no spec describes, and of a Sequential's.
  using at::Tensor;
  using TensorPair = std::tuple<Tensor, Tensor>;
  registry.passes<Tensor, TensorPair, std::tuple<Tensor, TensorPair>, std::vector<Tensor>,
                  std::optional<Tensor>, bool, int, int64_t, float, double>();
  TBG_PRIMITIVE(divert);
  TBG_PRIMITIVE(watch_signals);
  TBG_PRIMITIVE(is_intercepted);
  TBG_PRIMITIVE(call_intercepted);
}

}  // namespace tbg
