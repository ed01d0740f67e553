// What the runtime uses of libtorch's private API. A new torch is checked against this file.
//
// The runtime, which includes none of the user's code, is compiled with -fno-access-control for it.
#pragma once

#include <ATen/TracerMode.h>
#include <c10/core/impl/LocalDispatchKeySet.h>
#include <torch/nn/modules/container/moduledict.h>
#include <torch/nn/modules/container/modulelist.h>
#include <torch/nn/modules/container/sequential.h>

#include <cstring>

namespace tbg::torch_private {

using torch::nn::Module;

inline auto& parameters(Module& module) { return module.parameters_; }
inline auto& buffers(Module& module) { return module.buffers_; }
inline auto& children(Module& module) { return module.children_; }
inline bool& is_training(Module& module) { return module.is_training_; }

inline auto& items(torch::nn::SequentialImpl& container) { return container.modules_; }
inline auto& items(torch::nn::ModuleListImpl& container) { return container.modules_; }
inline auto& items(torch::nn::ModuleDictImpl& container) { return container.modules_; }

/// AnyModule::get<T>() reads what follows this base as AnyModuleHolder<T>'s shared_ptr<T>.
using AnyModuleContent = torch::nn::AnyModulePlaceholder;
inline auto& content(torch::nn::AnyModule& any) { return any.content_; }

/// The public getters raise for a fake tensor.
inline const c10::DataPtr& data_of(c10::StorageImpl& storage) { return storage.data_ptr_; }

inline bool is_jit_tracing() { return at::tracer::impl::is_dispatch_enabled(); }

/// The dispatch keys that this thread has switched on and off.
struct ThreadKeys {
  c10::DispatchKeySet included, excluded;
};
inline ThreadKeys thread_keys() {
  const auto keys = c10::impl::tls_local_dispatch_key_set();
  return {keys.included_, keys.excluded_};
}

/// False for most tensors, which neither mode of autograd has ever seen.
inline bool is_known_to_autograd(const at::Tensor& tensor) {
  return tensor.unsafeGetTensorImpl()->autograd_meta();
}
inline bool has_tangent(const at::Tensor& tensor) { return tensor._fw_grad(0).defined(); }

/// A tensor with the same sizes and strides, over another storage.
inline at::Tensor with_storage(const at::Tensor& tensor, c10::Storage storage) {
  at::Tensor alias = tensor.tensor_data();
  alias.unsafeGetTensorImpl()->set_allow_tensor_metadata_change(true);
  alias.unsafeGetTensorImpl()->set_storage_keep_dtype(std::move(storage));
  return alias;
}

/// Whether the module's class overrides a virtual method of Module. It reads the vtable as the
/// Itanium ABI lays it out, as the class may have no spec, or keep its override private.
template <class Method>
bool overrides(const Module& module, Method Module::* method) {
  static const Module& plain = *new Module;
  uintptr_t offset = 0;  // in bytes, plus 1 on x86
  std::memcpy(&offset, &method, sizeof offset);
  auto entry = [&](const Module& object) {
    return (*reinterpret_cast<void* const* const*>(&object))[offset / sizeof(void*)];
  };
  return entry(module) != entry(plain);
}

}  // namespace tbg::torch_private
