// The table of bound classes, and the way of their objects to and from Python.
#include <typeindex>

#include "internal.h"

namespace tbg {
namespace {

// Never destroyed: Python may drop objects that point into them after the static destructors ran.
auto& classes = *new std::unordered_map<std::type_index, ClassInfo>;
auto& names = *new std::unordered_map<std::type_index, const char*>;

std::string display_name(const std::type_info& type) {
  const ClassInfo* info = find_class(type);
  return info ? info->name : c10::demangle(type.name());
}

ObjectPtr struct_behind(py::handle source) {
  py::object capsule = py::getattr(source, "_cpp_struct", py::none());
  return PyCapsule_IsValid(capsule.ptr(), kCapsuleName) ? from_capsule(capsule) : nullptr;
}

void* upcast(const Object& object, const std::type_info& type) {
  if (*object.info->type == type) return object.address;
  for (const ClassInfo::Base& base : object.info->bases) {
    if (*base.type == type) return base.upcast(object.address);
  }
  return nullptr;
}

ObjectPtr new_module(std::shared_ptr<Module> module) {
  auto object = std::make_shared<Object>();
  object->info = find_module_class(*module);
  object->address = object->info ? object->info->downcast(module.get()) : nullptr;
  object->module = std::move(module);
  return object;
}

ObjectPtr new_struct(const std::type_info& type, void* address, std::shared_ptr<void> storage) {
  auto object = std::make_shared<Object>();
  object->info = find_class(type);
  TORCH_CHECK_TYPE(object->info, display_name(type), " is not bound");
  object->address = address;
  object->storage = std::move(storage);
  return object;
}

const Field& find_field(const Object& object, py::handle name) {
  const std::string wanted = load_string(name);
  TORCH_CHECK_VALUE(object.info, "the class of this module is not bound");
  for (const Field& field : object.info->fields) {
    if (wanted == field.name) return field;
  }
  TORCH_CHECK_VALUE(false, object.info->name, " has no field '", wanted, "'");
}

py::object read_field(py::handle capsule, py::handle name) {
  const ObjectPtr& object = from_capsule(capsule);
  const Field& field = find_field(*object, name);
  return field.type->get(field.in(object->address), object);
}

py::object write_field(py::handle capsule, py::handle name, py::handle value) {
  const ObjectPtr& object = from_capsule(capsule);
  const Field& field = find_field(*object, name);
  try {
    field.type->set(field.in(object->address), value);
  } catch (Mismatch& mismatch) {
    mismatch.message = c10::str("'", field.name, "': ", mismatch.message);
    throw;
  }
  return py::none();
}

py::object field_names(py::handle capsule) {
  py::list found;
  if (const ClassInfo* info = from_capsule(capsule)->info) {
    for (const Field& field : info->fields) found.append(cast_string(field.name));
  }
  return std::move(found);
}

}  // namespace

SharedReference share(py::handle object) {
  return SharedReference(object.inc_ref().ptr(), [](PyObject* released) {
    if (!Py_IsInitialized()) return;
    py::gil_scoped_acquire gil;
    Py_DECREF(released);
  });
}

py::object to_capsule(ObjectPtr object) {
  return py::capsule(new ObjectPtr(std::move(object)), kCapsuleName, [](PyObject* capsule) {
    delete static_cast<ObjectPtr*>(PyCapsule_GetPointer(capsule, kCapsuleName));
  });
}

const ObjectPtr& from_capsule(py::handle capsule) {
  void* pointer = PyCapsule_GetPointer(capsule.ptr(), kCapsuleName);
  if (!pointer) throw py::error_already_set();
  return *static_cast<ObjectPtr*>(pointer);
}

ClassBinding Registry::add_class(const std::type_info& type, const char* name,
                                 void* (*downcast)(Module*)) {
  ClassInfo& info = classes[type] = ClassInfo();
  info.type = &type;
  info.name = name;
  info.downcast = downcast;
  return ClassBinding(info);
}

void Registry::add_name(const std::type_info& type, const char* name) { names[type] = name; }

void ClassBinding::add(const Field& field) {
  info_.fields.push_back(field);
  if (field.visit) info_.slots.push_back(field);
}

void ClassBinding::add_base(const std::type_info& type, void* (*upcast)(void*)) {
  info_.bases.push_back({&type, upcast});
}

const char* python_name(const std::type_info& type) { return names.at(type); }

const ClassInfo* find_class(const std::type_info& type) {
  auto found = classes.find(type);
  return found == classes.end() ? nullptr : &found->second;
}

const ClassInfo* find_module_class(Module& module) {
  if (const ClassInfo* exact = find_class(typeid(module))) return exact;
  const ClassInfo* nearest = nullptr;
  for (const auto& [type, info] : classes) {
    const bool nearer = !nearest || info.bases.size() > nearest->bases.size();
    if (nearer && info.downcast && info.downcast(&module)) nearest = &info;
  }
  return nearest;
}

void expected_class(const std::type_info& type, const Module& found) {
  TORCH_CHECK_TYPE(false, "a method of ", display_name(type), " was called on a ",
                   display_name(typeid(found)));
}

void expected_module(const std::type_info& type, py::handle found) {
  expected("a C++ " + display_name(type), found);
}

py::object Convert<Created>::cast(const Created& created) {
  if (created.module) return to_capsule(new_module(std::shared_ptr<Module>(created.module)));
  return to_capsule(
      new_struct(*created.type, created.address, owning(created.address, created.destroy)));
}

ObjectPtr load_module(py::handle source) {
  py::object capsule =
      call_python(python_runtime("capsule_of"), {py::reinterpret_borrow<py::object>(source)});
  if (capsule.is_none()) expected("a torch.nn.Module", source);
  return from_capsule(capsule);
}

py::object cast_module(std::shared_ptr<Module> module) {
  if (!module) return py::none();
  if (py::object python = python_behind(*module)) return python;
  py::object known =
      call_python(python_runtime("find_module"), {tbg::cast(reinterpret_cast<size_t>(module.get()))});
  if (!known.is_none()) return known;
  ObjectPtr object = new_module(std::move(module));
  py::object name = tbg::cast(object->info ? object->info->name : nullptr);
  return call_python(python_runtime("wrap_module"), {name, to_capsule(std::move(object))});
}

py::object cast_module(const Module& module) {
  std::shared_ptr<Module> shared = const_cast<Module&>(module).weak_from_this().lock();
  TORCH_CHECK(shared, module.name(), " is not owned by a shared_ptr, so Python cannot hold it");
  return cast_module(std::move(shared));
}

ObjectPtr load_struct(py::handle source, const std::type_info& type, void*& address) {
  ObjectPtr object = struct_behind(source);
  address = object ? upcast(*object, type) : nullptr;
  if (!address) expected(display_name(type), source);
  return object;
}

py::object cast_struct(const std::type_info& type, void* address, std::shared_ptr<void> storage) {
  ObjectPtr object = new_struct(type, address, std::move(storage));
  py::object name = cast_string(object->info->name);
  return call_python(python_runtime("wrap_struct"), {name, to_capsule(std::move(object))});
}

std::shared_ptr<void> owning(void* address, void (*destroy)(void*)) { return {address, destroy}; }

std::shared_ptr<void> storage_of(py::handle self) {
  if (PyCapsule_IsValid(self.ptr(), kCapsuleName)) return from_capsule(self)->module;
  return share(self);
}

bool is_struct_at(py::handle self, const std::type_info& type, const void* address) {
  ObjectPtr object = struct_behind(self);
  return object && upcast(*object, type) == address;
}

int64_t load_enum(py::handle source, const std::type_info& type) {
  py::object value = call_python(
      python_runtime("enum_value"),
      {cast_string(python_name(type)), py::reinterpret_borrow<py::object>(source)});
  if (value.is_none()) {
    expected(c10::str("a member of ", python_name(type)), source, PyUnicode_Check(source.ptr()));
  }
  return Convert<int64_t>::load(value);
}

py::object cast_enum(int64_t value, const std::type_info& type) {
  return call_python(python_runtime("enum_member"), {cast_string(python_name(type)), cast(value)});
}

void define_fields(Registry& registry) {
  primitive(registry, "read_field", &read_field);
  primitive(registry, "write_field", &write_field);
  primitive(registry, "field_names", &field_names);
}

}  // namespace tbg
