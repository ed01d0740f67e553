"""Writes and compiles what a user would write by hand: `torch::python::bind_module` in one file."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.rows import Usage, timed
from torchbindgen.build.toolchain import find_compiler, find_torch, python_include
from torchbindgen.model.cpp_type import CppType
from torchbindgen.model.spec import Class, Routine
from torchbindgen.model.store import load_specs
from torchbindgen.pipeline.settings import SHIPPED_SPECS

CLASSES = {spec.cpp: spec for spec in load_specs(SHIPPED_SPECS) if isinstance(spec, Class)}
MODULES = {spec.holder.short_name: spec for spec in CLASSES.values() if spec.holder}

_START = """\
#include <torch/extension.h>

template <size_t D>
void bind_sizes(py::module_& m, const char* name) {
  py::class_<torch::ExpandingArray<D>>(m, name).def(py::init<int64_t>());
  py::implicitly_convertible<int64_t, torch::ExpandingArray<D>>();
}

PYBIND11_MODULE(handwritten, m) {
  bind_sizes<1>(m, "Sizes1");
  bind_sizes<2>(m, "Sizes2");
"""


def source(names: list[str], further: str = "") -> str:
    """Each module with the constructor that takes its options, and each option both ways."""
    modules = [MODULES[name] for name in names]
    options = dict.fromkeys(filter(None, map(options_of, modules)))
    lines = [line for spec in options for line in _bind_options(spec)]
    lines += [_bind_module(name, MODULES[name]) for name in names]
    return _START + "".join(f"  {line}\n" for line in lines) + further + "}\n"


def compile_source(text: str, folder: Path) -> Usage:
    torch = find_torch()
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "handwritten.cpp").write_text(text)
    command = [*find_compiler(), f"-std=c++{torch.standard}", "-O2", "-DNDEBUG", "-w", "-shared"]
    command += ["-fPIC", "-fvisibility=hidden", "handwritten.cpp", "-o", "handwritten.so"]
    for include in (torch.root / "include", torch.frontend, python_include()):
        command += ["-isystem", include]
    return timed(
        [*command, f"-L{torch.root}/lib", "-ltorch_python", "-ltorch_cpu", "-lc10"], folder
    )


def options_of(module: Class) -> Class | None:
    taken = [c.parameters[0].type.decayed for c in module.constructors if len(c.parameters) == 1]
    return next((CLASSES[cpp] for cpp in taken if cpp in CLASSES and CLASSES[cpp].options), None)


def _initialiser(constructor: Routine) -> str:
    return f".def(py::init<{', '.join(str(p.type) for p in constructor.parameters)}>())"


def _bind_options(spec: Class) -> Iterator[str]:
    yield f'py::class_<{spec.cpp}>(m, "{spec.name}"){_initialiser(spec.constructors[0])}'
    for option in spec.options:
        if not _defeats_pybind11(option.type):
            name, itself, value = option.name, f"{spec.cpp}& o", f"const {option.type}& v"
            yield f'  .def("{name}", []({itself}) {{ return o.{name}(); }})'
            yield f'  .def("{name}", []({itself}, {value}) {{ return o.{name}(v); }})'
    yield "  ;"


def _defeats_pybind11(cpp: CppType) -> bool:
    """Its caster for a variant must be able to default-construct one."""
    return cpp.name == "std::variant" and cpp.args[0].name == "torch::ExpandingArray"


def _bind_module(name: str, spec: Class) -> str:
    options = options_of(spec)
    template_forward = any(m.name == "forward" and m.unsupported for m in spec.methods)
    bound = f'torch::python::bind_module<{spec.cpp}{", true" * template_forward}>(m, "{name}")'
    constructor = f".def(py::init<{options.cpp}>())" if options else None
    return f"{bound}{constructor or _initialiser(spec.constructors[0])};"
