// The state of one call that Python has made.
#pragma once

#include <algorithm>
#include <functional>

#include "object.h"

namespace tbg {

/// A call in progress.
struct Call {
  static constexpr size_t kRunning = -1;

  PyObject* const* arguments;
  size_t count;
  size_t converting = 0;  // the argument to blame for a Mismatch
  uint64_t kept = 0;      // a bit for each argument whose converted value may outlive the call
  std::vector<std::pair<size_t, std::shared_ptr<void>>> values = {};  // those, by argument
  std::vector<std::function<void()>> write_backs = {};
  bool has_callbacks = false;
  std::vector<std::pair<size_t, SharedReference>> pointees = {};  // see `note_pointee`

  bool keeps(size_t index) const { return kept >> std::min<size_t>(index, 63) & 1; }
  void* keep(size_t index, void* value, void (*destroy)(void*),
             decltype(FieldType::visit) visit = nullptr);
};

/// The innermost one on this thread.
Call& current_call();

}  // namespace tbg
