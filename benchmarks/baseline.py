"""Writes and compiles what a user would write by hand: `torch::python::bind_module`."""

import importlib
import shlex
import sys
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType

from benchmarks.rows import CORES, Usage, timed
from torchbindgen.build.toolchain import find_compiler, find_torch, python_include
from torchbindgen.model.cpp_type import CppType
from torchbindgen.model.spec import Class, Routine
from torchbindgen.model.store import load_specs
from torchbindgen.pipeline.settings import SHIPPED_SPECS

CLASSES = {spec.cpp: spec for spec in load_specs(SHIPPED_SPECS) if isinstance(spec, Class)}
MODULES = {spec.holder.short_name: spec for spec in CLASSES.values() if spec.holder}

_SIZES = """\
  py::class_<torch::ExpandingArray<{0}>>(m, "Sizes{0}").def(py::init<int64_t>());
  py::implicitly_convertible<int64_t, torch::ExpandingArray<{0}>>();
"""
_INCLUDE = "#include <torch/extension.h>\n"


def sources(names: list[str], further: str = "") -> list[str]:
    """Each module with the constructor that takes its options, and each option both ways.

    There is a file for each core, and they are equally long.
    """
    options = dict.fromkeys(filter(None, (options_of(MODULES[name]) for name in names)))
    statements = ["\n".join(_bind_options(spec)) for spec in options]
    statements += [_bind_module(name, MODULES[name]) for name in names]
    bodies = ["\n".join(statements[part::CORES]) for part in range(CORES)]
    files = [
        f"{_INCLUDE}void bind{n}(py::module_& m) {{\n{body}\n}}\n" for n, body in enumerate(bodies)
    ]
    files[0] += "".join(f"void bind{part}(py::module_&);\n" for part in range(CORES))
    calls = "".join(f"  bind{part}(m);\n" for part in range(CORES))
    sizes = _SIZES.format(1) + _SIZES.format(2)
    files[0] += f"PYBIND11_MODULE(handwritten, m) {{\n{sizes}{calls}{further}}}\n"
    return files


def build(texts: list[str], folder: Path, name: str = "handwritten") -> Usage:
    """Compiles the files side by side, and links them."""
    torch = find_torch()
    folder.mkdir(parents=True, exist_ok=True)
    for part, text in enumerate(texts):
        (folder / f"part{part}.cpp").write_text(text)
    flags = [f"-std=c++{torch.standard}", "-O2", "-w", "-fPIC", "-fvisibility=hidden"]
    for include in (*torch.include_dirs, python_include()):
        flags += ["-isystem", str(include)]
    objects = " ".join(f"part{part}.o" for part in range(len(texts)))
    libraries = shlex.join([f"-L{torch.library_dir}", "-ltorch_python", "-ltorch_cpu", "-lc10"])
    (folder / "Makefile").write_text(
        f"{name}.so: {objects}\n\t$(CXX) -shared $^ -o $@ {libraries}\n"
    )
    settings = [f"CXX={shlex.join(find_compiler())}", f"CXXFLAGS={shlex.join(flags)}"]
    return timed(["make", f"-j{CORES}", *settings], folder)


def load(texts: list[str], folder: Path, name: str = "handwritten") -> ModuleType:
    build(texts, folder, name)
    sys.path.append(str(folder))
    return importlib.import_module(name)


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
