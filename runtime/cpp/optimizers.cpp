// What every optimizer shares and no signature can express: its groups, its state, its archive.
#include <torch/optim/optimizer.h>

#include "internal.h"

namespace tbg {
namespace {

using torch::optim::Optimizer;
using torch::optim::OptimizerOptions;

Optimizer& optimizer_of(py::handle source) { return Convert<Optimizer>::load(source); }

torch::optim::OptimizerParamGroup& group_of(py::handle optimizer, py::handle index) {
  return optimizer_of(optimizer).param_groups().at(Convert<size_t>::load(index));
}

py::object copy_of(std::shared_ptr<OptimizerOptions> options) {
  return view_struct(*options, options);
}

py::object count_groups(py::handle optimizer) {
  return cast(optimizer_of(optimizer).param_groups().size());
}

py::object default_options(py::handle optimizer) {
  return copy_of(optimizer_of(optimizer).defaults().clone());
}

py::object group_parameters(py::handle optimizer, py::handle index) {
  return cast(group_of(optimizer, index).params());
}

py::object group_options(py::handle optimizer, py::handle index) {
  return copy_of(group_of(optimizer, index).options().clone());
}

py::object set_group_options(py::handle optimizer, py::handle index, py::handle source) {
  auto& group = group_of(optimizer, index);
  const OptimizerOptions &options = Convert<OptimizerOptions>::load(source), &old = group.options();
  TORCH_CHECK_TYPE(typeid(options) == typeid(old), "these options are another optimizer's");
  group.set_options(options.clone());
  return py::none();
}

py::object add_group(py::handle optimizer, py::handle parameters) {
  optimizer_of(optimizer).add_param_group(Convert<std::vector<at::Tensor>>::load(parameters));
  return py::none();
}

py::object parameter_state(py::handle optimizer, py::handle parameter) {
  auto& states = optimizer_of(optimizer).state();
  auto found = states.find(Convert<at::Tensor>::load(parameter).unsafeGetTensorImpl());
  if (found == states.end()) return py::none();
  std::shared_ptr<torch::optim::OptimizerParamState> state = found->second->clone();
  return view_struct(*state, state);
}

py::object set_parameter_state(py::handle optimizer, py::handle parameter, py::handle state) {
  auto& states = optimizer_of(optimizer).state();
  void* key = Convert<at::Tensor>::load(parameter).unsafeGetTensorImpl();
  if (state.is_none()) {
    states.erase(key);
  } else {
    states.insert_or_assign(key, Convert<torch::optim::OptimizerParamState>::load(state).clone());
  }
  return py::none();
}

py::object save_optimizer(py::handle optimizer, py::handle write) {
  torch::serialize::OutputArchive archive(std::make_shared<torch::jit::CompilationUnit>());
  archive << optimizer_of(optimizer);
  save_archive(archive, write);
  return py::none();
}

py::object load_optimizer(py::handle optimizer, py::handle bytes) {
  const auto data = std::string_view(py::reinterpret_borrow<py::bytes>(bytes));
  torch::serialize::InputArchive archive;
  archive.load_from(data.data(), data.size());
  archive >> optimizer_of(optimizer);
  return py::none();
}

}  // namespace

void define_optimizers(Registry& registry) {
  primitive(registry, "count_groups", &count_groups);
  primitive(registry, "default_options", &default_options);
  primitive(registry, "group_parameters", &group_parameters);
  primitive(registry, "group_options", &group_options);
  primitive(registry, "set_group_options", &set_group_options);
  primitive(registry, "add_group", &add_group);
  primitive(registry, "parameter_state", &parameter_state);
  primitive(registry, "set_parameter_state", &set_parameter_state);
  primitive(registry, "save_optimizer", &save_optimizer);
  primitive(registry, "load_optimizer", &load_optimizer);
}

}  // namespace tbg
