// Lets C++ hold and call any torch.nn.Module, and runs a Sequential without returning to Python.
#include "internal.h"

namespace tbg {

using torch::nn::AnyValue;

// These two have external linkage so that every generated package recognises the others'.

/// Takes the place of a module written in Python among the children of a C++ module.
struct Proxy : Module {
  SharedReference wrapper;  // weak, or Python's collector could not see cycles through it

  py::object python() const {
    py::object module = call_python(wrapper.get(), {});
    TORCH_CHECK(!module.is_none(), "C++ still uses a Python module that has been deleted");
    return module;
  }
  void train(bool on) override {
    torch_private::is_training(*this) = on;
    WithGil gil;
    call_python(python().attr("train"), {py::bool_(on)});
  }
  void to(c10::Device device, c10::ScalarType dtype, bool) override { convert(device, dtype); }
  void to(c10::ScalarType dtype, bool) override { convert(std::nullopt, dtype); }
  void to(c10::Device device, bool) override { convert(device, std::nullopt); }

  void convert(std::optional<c10::Device> device, std::optional<c10::ScalarType> dtype) {
    WithGil gil;
    load_module(call_python(python().attr("to"), {cast(device), cast(dtype)}));
  }
};

/// The contents of an AnyModule for a module whose type is known only at run time.
struct Adapter : torch_private::AnyModuleContent {
  std::shared_ptr<void> most_derived;  // first, as AnyModuleContent says
  ObjectPtr object;                    // what is called
  ObjectPtr shown;                     // what C++ gets if it asks for the module itself
  SharedReference keep_alive;

  Adapter(ObjectPtr called, ObjectPtr seen)
      : AnyModulePlaceholder(type_of(*seen)),
        most_derived(seen->module,
                     seen->subclass ? seen->address : dynamic_cast<void*>(seen->module.get())),
        object(std::move(called)),
        shown(std::move(seen)) {}

  static const std::type_info& type_of(const Object& object) {
    const Module& module = *object.module;
    return object.subclass ? *object.info->type : typeid(module);
  }

  AnyValue forward(std::vector<AnyValue>&& arguments) override;
  std::shared_ptr<Module> ptr() override { return shown->module; }
  std::unique_ptr<AnyModulePlaceholder> copy() const override {
    return std::make_unique<Adapter>(*this);
  }
  std::unique_ptr<AnyModulePlaceholder> clone_module(
      std::optional<c10::Device> device) const override {
    WithGil gil;
    py::object clone =
        call_python(python_runtime("clone_module"), {cast_module(object->module), cast(device)});
    const ObjectPtr cloned = load_module(clone);
    auto adapter = std::make_unique<Adapter>(cloned, cloned);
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

bool is_direct(const Object& object) { return is_bound_exactly(object) && object.info->direct; }

AnyModule adapt(const ObjectPtr& called, const ObjectPtr& shown) {
  AnyModule any;
  if (called) torch_private::content(any) = std::make_unique<Adapter>(called, shown);
  return any;
}

py::object new_proxy(py::handle weak_wrapper) {
  auto module = std::make_shared<Proxy>();
  module->wrapper = share(weak_wrapper);
  auto object = std::make_shared<Object>();
  object->module = std::move(module);
  return to_capsule(std::move(object));
}

template <class Items, class Item>
void put_at(Items& items, size_t index, Item item) {
  if (index < items.size()) {
    std::swap(items[index], item);
  } else {
    items.push_back(std::move(item));
  }
}

template <class Dict>
void put_named(Dict& items, const std::string& name, std::shared_ptr<Module> item) {
  if (auto* existing = items.find(name)) {
    existing->swap(item);
  } else {
    items.insert(name, std::move(item));
  }
}

/// Replaces or appends a child. A container gives C++ `stand_in` when asked for that item.
py::object set_child(py::handle capsule, py::handle key, py::handle module, py::handle stand_in) {
  const std::string name = load_string(key);
  const ObjectPtr child = load_module(module), shown = load_module(stand_in);
  Module& parent = module_in(capsule);
  auto& children = torch_private::children(parent);
  size_t index = children.size();
  if (children.contains(name)) {
    for (index = 0; children.items()[index].key() != name;) ++index;
  }
  put_named(children, name, child->module);
  if (auto* sequential = dynamic_cast<torch::nn::SequentialImpl*>(&parent)) {
    put_at(torch_private::items(*sequential), index, adapt(child, shown));
  } else if (auto* list = dynamic_cast<torch::nn::ModuleListImpl*>(&parent)) {
    put_at(torch_private::items(*list), index, shown->module);
  } else if (auto* dict = dynamic_cast<torch::nn::ModuleDictImpl*>(&parent)) {
    put_named(torch_private::items(*dict), name, shown->module);
  }
  return py::none();
}

py::object clear_children(py::handle capsule) {
  Module& parent = module_in(capsule);
  torch_private::children(parent).clear();
  if (auto* sequential = dynamic_cast<torch::nn::SequentialImpl*>(&parent)) {
    torch_private::items(*sequential).clear();
  } else if (auto* list = dynamic_cast<torch::nn::ModuleListImpl*>(&parent)) {
    torch_private::items(*list).clear();
  } else if (auto* dict = dynamic_cast<torch::nn::ModuleDictImpl*>(&parent)) {
    torch_private::items(*dict).clear();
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
    Frame frame(nullptr);
    for (const ObjectPtr& step : *chain) {
      frame.move_to(step->module.get());  // for Ctrl-C, and so that an error names the step
      value = step->info->direct(Self(*step), std::move(value), /*has_frame=*/true);
    }
  }
  return cast(std::move(value));
}

/// Calls a module of a class that is not bound, through the AnyModule that C++ made for it.
py::object call_typed(py::handle capsule, py::handle inputs) {
  AnyModule typed = from_capsule(capsule)->typed;
  TORCH_CHECK_NOT_IMPLEMENTED(!typed.is_empty(), from_capsule(capsule)->module->name(),
                              " has no bound forward(). Bind the header that declares it.");
  std::vector<AnyValue> arguments;
  for (py::handle input : load_items(inputs)) arguments.push_back(load_any(input));
  Running running(from_capsule(capsule).get());
  AnyValue result =
      without_gil([&] { return torch_private::content(typed)->forward(std::move(arguments)); });
  return cast_any(result);
}

}  // namespace

AnyValue Adapter::forward(std::vector<AnyValue>&& arguments) {
  if (object->plain && !shared().diverts_all) {
    if (auto& typed = torch_private::content(object->typed)) {
      return typed->forward(std::move(arguments));
    }
    auto* input = arguments.size() == 1 ? arguments[0].try_get<at::Tensor>() : nullptr;
    if (input && is_direct(*object)) {
      return AnyValue(object->info->direct(Self(*object), std::move(*input), /*has_frame=*/false));
    }
  }
  WithGil gil;
  py::list values;
  for (AnyValue& argument : arguments) values.append(cast_any(argument));
  return load_any(cast_module(object->module)(*values));
}

py::object python_behind(Module& module) {
  auto* proxy = dynamic_cast<Proxy*>(&module);
  return proxy ? proxy->python() : py::object();
}

void remember_typed(py::handle wrapper, AnyModule& typed) {
  if (dynamic_cast<Adapter*>(torch_private::content(typed).get())) return;
  ObjectPtr object = load_module(wrapper);
  if (object->typed.is_empty()) object->typed = typed;
}

AnyModule Convert<AnyModule>::load(py::handle source) {
  const ObjectPtr object = source.is_none() ? nullptr : load_module(source);
  return adapt(object, object);
}

py::object Convert<AnyModule>::cast(const AnyModule& module) {
  if (module.is_empty()) return py::none();
  py::object wrapper = cast_module(module.ptr());
  remember_typed(wrapper, const_cast<AnyModule&>(module));
  return wrapper;
}

void Convert<AnyModule>::visit(AnyModule& slot, Visitor& visitor) {
  visitor.module({true, &slot,
                  [](void* address) {
                    auto& content = torch_private::content(as<AnyModule>(address));
                    return content ? content->ptr().get() : nullptr;
                  },
                  [](void* address, const ObjectPtr& object) {
                    if (address) as<AnyModule>(address) = adapt(object, object);
                    return true;
                  }});
}

void define_containers(Registry& registry) {
  TBG_PRIMITIVE(new_proxy);
  TBG_PRIMITIVE(set_child);
  TBG_PRIMITIVE(clear_children);
  TBG_PRIMITIVE(set_plain);
  TBG_PRIMITIVE(has_direct_forward);
  TBG_PRIMITIVE(set_chain);
  TBG_PRIMITIVE(run_chain);
  TBG_PRIMITIVE(call_typed);
}

}  // namespace tbg
