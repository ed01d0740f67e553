#include "bindings.h"

TORCHBINDGEN_EXTRA(m) {
  m.def("shout", [](const Scaled& module) { return module.label() + "!"; });
}
