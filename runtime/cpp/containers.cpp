// Lets C++ hold and call any torch.nn.Module, and runs a Sequential without returning to Python.
#include <torch/nn/modules/container/moduledict.h>
#include <torch/nn/modules/container/modulelist.h>
#include <torch/nn/modules/container/sequential.h>

#include "internal.h"

namespace tbg {

using torch::nn::AnyValue;

// These two have external linkage so that every generated package recognises the others'.

/// Takes the place of a module written in Python among the children of a C++ module.
struct StandIn : Module {
  SharedReference wrapper;  // weak, or Python's collector could not see cycles through it

  py::object python() const {
    py::object module = call_python(wrapper.get(), {});
    TORCH_CHECK(!module.is_none(), "C++ still uses a Python module that has been deleted");
    return module;
  }
  void train(bool on) override {
    is_training_ = on;
    py::gil_scoped_acquire gil;
    call_python(python().attr("train"), {py::bool_(on)});
  }
};

/// The contents of an AnyModule for a module whose type is known only at run time.
struct Adapter : torch::nn::AnyModulePlaceholder {
  // First, because AnyModule::get<T>() reads this member as AnyModuleHolder<T>'s shared_ptr<T>.
  std::shared_ptr<void> most_derived;
  ObjectPtr object;
  SharedReference keep_alive;

  explicit Adapter(ObjectPtr adapted)
      : AnyModulePlaceholder(dynamic_type(*adapted->module)),
        most_derived(adapted->module, dynamic_cast<void*>(adapted->module.get())),
        object(std::move(adapted)) {}

  static const std::type_info& dynamic_type(const Module& module) { return typeid(module); }

  AnyValue forward(std::vector<AnyValue>&& arguments) override;
  std::shared_ptr<Module> ptr() override { return object->module; }
  std::unique_ptr<AnyModulePlaceholder> copy() const override {
    return std::make_unique<Adapter>(*this);
  }
  std::unique_ptr<AnyModulePlaceholder> clone_module(
      std::optional<c10::Device> device) const override {
    py::gil_scoped_acquire gil;
    py::object clone =
        call_python(python_runtime("clone_module"), {cast_module(object->module), cast(device)});
    auto adapter = std::make_unique<Adapter>(load_module(clone));
    adapter->keep_alive = share(clone);
    return adapter;
  }
};

namespace {

using TensorPair = std::tuple<at::Tensor, at::Tensor>;
using TensorAndPair = std::tuple<at::Tensor, TensorPair>;

template <class... Known>
py::object cast_any_of(AnyValue& value) {
  py::object result;
  ((value.try_get<Known>() ? void(result = cast(*value.try_get<Known>())) : void()), ...);
  TORCH_CHECK_TYPE(result, "a ", c10::demangle(value.type_info().name()),
                   " cannot pass between C++ and a module that is called through Python");
  return result;
}

py::object cast_any(AnyValue& value) {
  if (auto* python = value.try_get<SharedReference>()) {
    return py::reinterpret_borrow<py::object>(python->get());
  }
  return cast_any_of<at::Tensor, TensorPair, TensorAndPair, std::vector<at::Tensor>, bool, int,
                     int64_t, float, double>(value);
}

/// Gives the value the first of the types that it fits, since C++ will ask for it by type.
template <class First, class... Rest>
AnyValue load_any_of(py::handle source) {
  try {
    return AnyValue(Convert<First>::load(source));
  } catch (const Mismatch&) {
    if constexpr (sizeof...(Rest) > 0) return load_any_of<Rest...>(source);
    return AnyValue(share(source));
  }
}

AnyValue load_any(py::handle source) {
  if (PyTuple_CheckExact(source.ptr())) return load_any_of<TensorPair, TensorAndPair>(source);
  if (PyList_CheckExact(source.ptr())) return load_any_of<std::vector<at::Tensor>>(source);
  return load_any_of<at::Tensor>(source);
}

bool is_direct(const Object& object) {
  return object.info && object.info->direct &&
      *object.info->type == Adapter::dynamic_type(*object.module);
}

AnyModule adapt(const ObjectPtr& object) {
  AnyModule any;
  if (object) any.content_ = std::make_unique<Adapter>(object);
  return any;
}

py::object stand_in(py::handle weak_wrapper) {
  auto module = std::make_shared<StandIn>();
  module->wrapper = share(weak_wrapper);
  auto object = std::make_shared<Object>();
  object->module = std::move(module);
  return to_capsule(std::move(object));
}

/// Replaces the registered children and, in a container, the items.
py::object set_children(py::handle capsule, py::handle named) {
  std::vector<std::pair<std::string, ObjectPtr>> children;
  for (py::handle pair : load_pairs(named)) {
    py::tuple items = load_items(pair, 2);
    children.emplace_back(load_string(items[0]), load_module(items[1]));
  }
  Module& module = *from_capsule(capsule)->module;
  module.children_.clear();
  for (auto& [name, child] : children) module.children_.insert(name, child->module);

  if (auto* sequential = dynamic_cast<torch::nn::SequentialImpl*>(&module)) {
    sequential->modules_.clear();
    for (auto& [name, child] : children) sequential->modules_.push_back(adapt(child));
  } else if (auto* list = dynamic_cast<torch::nn::ModuleListImpl*>(&module)) {
    list->modules_ = module.children_.values();
  } else if (auto* dict = dynamic_cast<torch::nn::ModuleDictImpl*>(&module)) {
    dict->modules_ = module.children_;
  }
  return py::none();
}

py::object set_plain(py::handle capsule, py::handle plain) {
  from_capsule(capsule)->plain = load_bool(plain);
  return py::none();
}

py::object has_direct_forward(py::handle capsule) {
  return py::bool_(is_direct(*from_capsule(capsule)));
}

py::object set_chain(py::handle capsule, py::handle capsules) {
  auto chain = std::make_shared<std::vector<ObjectPtr>>();
  for (py::handle step : load_items(capsules)) {
    chain->push_back(from_capsule(step));
    TORCH_CHECK(is_direct(*chain->back()), "a step of the chain has no direct forward");
  }
  from_capsule(capsule)->chain = std::move(chain);
  return py::none();
}

py::object run_chain(py::handle capsule, py::handle input) {
  auto chain = from_capsule(capsule)->chain;  // a copy, as another thread may set a new one
  TORCH_CHECK(chain, "the chain is not set");
  // Kept until the GIL is back, as dropping C++'s last reference to it would take the GIL.
  const at::Tensor first = Convert<at::Tensor>::load(input);
  at::Tensor value = first;
  {
    Running running(from_capsule(capsule).get());
    WithoutGil released;
    for (const ObjectPtr& step : *chain) value = step->info->direct(Self(*step), value);
  }
  return cast(std::move(value));
}

/// Calls a module of a class that is not bound, through the AnyModule that C++ made for it.
py::object forward_typed(py::handle capsule, py::handle inputs) {
  AnyModule typed = from_capsule(capsule)->typed;
  TORCH_CHECK_NOT_IMPLEMENTED(!typed.is_empty(), from_capsule(capsule)->module->name(),
                              " has no bound forward(). Bind the header that declares it.");
  std::vector<AnyValue> arguments;
  for (py::handle input : load_items(inputs)) arguments.push_back(load_any(input));
  Running running(from_capsule(capsule).get());
  AnyValue result = without_gil([&] { return typed.content_->forward(std::move(arguments)); });
  return cast_any(result);
}

}  // namespace

AnyValue Adapter::forward(std::vector<AnyValue>&& arguments) {
  if (object->plain) {
    if (!object->typed.is_empty()) return object->typed.content_->forward(std::move(arguments));
    auto* input = arguments.size() == 1 ? arguments[0].try_get<at::Tensor>() : nullptr;
    if (input && is_direct(*object)) return AnyValue(object->info->direct(Self(*object), *input));
  }
  py::gil_scoped_acquire gil;
  py::list values;
  for (AnyValue& argument : arguments) values.append(cast_any(argument));
  return load_any(cast_module(object->module)(*values));
}

py::object python_behind(Module& module) {
  auto* stand_in = dynamic_cast<StandIn*>(&module);
  return stand_in ? stand_in->python() : py::object();
}

void remember_typed(py::handle wrapper, const AnyModule& typed) {
  if (dynamic_cast<Adapter*>(typed.content_.get())) return;
  ObjectPtr object = load_module(wrapper);
  if (object->typed.is_empty()) object->typed = typed;
}

AnyModule Convert<AnyModule>::load(py::handle source) {
  return adapt(source.is_none() ? nullptr : load_module(source));
}

py::object Convert<AnyModule>::cast(const AnyModule& module) {
  if (module.is_empty()) return py::none();
  py::object wrapper = cast_module(module.ptr());
  remember_typed(wrapper, module);
  return wrapper;
}

void Convert<AnyModule>::visit(AnyModule& slot, Visitor& visitor) {
  visitor.module({ModuleSlot::kAny, &slot,
                  [](void* address) {
                    auto& content = as<AnyModule>(address).content_;
                    return content ? content->ptr().get() : nullptr;
                  },
                  [](void* address, const ObjectPtr& object) {
                    as<AnyModule>(address) = adapt(object);
                    return true;
                  }});
}

void define_containers(Registry& registry) {
  primitive(registry, "stand_in", &stand_in);
  primitive(registry, "set_children", &set_children);
  primitive(registry, "set_plain", &set_plain);
  primitive(registry, "has_direct_forward", &has_direct_forward);
  primitive(registry, "set_chain", &set_chain);
  primitive(registry, "run_chain", &run_chain);
  primitive(registry, "forward_typed", &forward_typed);
}

}  // namespace tbg
