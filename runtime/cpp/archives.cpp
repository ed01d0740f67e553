// Nested dicts of tensors to and from the archives of torch::save and torch::load.
#include <torch/serialize/archive.h>

#include "internal.h"

namespace tbg {
namespace {

using torch::serialize::InputArchive;
using torch::serialize::OutputArchive;

/// `tree` maps names to (tensor, is_buffer) pairs and to further trees.
void write_tree(py::handle tree, OutputArchive& archive) {
  for (py::handle pair : load_pairs(tree)) {
    py::tuple entry = load_items(pair, 2);
    const std::string name = load_string(entry[0]);
    if (py::isinstance<py::dict>(entry[1])) {
      OutputArchive child(archive.compilation_unit());
      write_tree(entry[1], child);
      archive.write(name, child);
    } else {
      py::tuple leaf = load_items(entry[1], 2);
      archive.write(name, Convert<at::Tensor>::load(leaf[0]), load_bool(leaf[1]));
    }
  }
}

py::dict read_tree(InputArchive& archive) {
  py::dict tree;
  for (const std::string& name : archive.keys()) {
    c10::IValue value;
    archive.read(name, value);
    if (InputArchive child; archive.try_read(name, child)) {
      tree[cast_string(name)] = read_tree(child);
    } else if (value.isTensor()) {
      tree[cast_string(name)] = cast(value.toTensor());
    }
  }
  return tree;
}

py::object write_archive(py::handle tree, py::handle write) {
  OutputArchive archive(std::make_shared<torch::jit::CompilationUnit>());
  write_tree(tree, archive);
  save_archive(archive, write);
  return py::none();
}

py::object read_archive(py::handle path) {
  InputArchive archive;
  archive.load_from(load_string(path), c10::Device(c10::kCPU));
  return read_tree(archive);
}

}  // namespace

void save_archive(OutputArchive& archive, py::handle write) {
  // An exception that passed through libtorch's zip writer would end the process in its destructor.
  std::exception_ptr failure;
  archive.save_to([&](const void* data, size_t size) {
    try {
      if (!failure && size > 0) call_python(write, {py::memoryview::from_memory(data, size)});
    } catch (const py::error_already_set&) {
      failure = std::current_exception();
    }
    return size;
  });
  if (failure) std::rethrow_exception(failure);
}

void define_archives(Registry& registry) {
  primitive(registry, "write_archive", &write_archive);
  primitive(registry, "read_archive", &read_archive);
}

}  // namespace tbg
