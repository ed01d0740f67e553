"""One extension with no header: C++, C and CUDA sources, an old binding, and a shared library."""

import json
import re
import shutil
import sys

import pytest

from commands import python, regenerate, run
from torchbindgen.build.toolchain import find_compiler, find_torch
from torchbindgen.model.records import Record
from torchbindgen.pipeline.cache import ENTRY, cache_folder

FILES = {
    "csrc/ops.cpp": """\
#include <torch/extension.h>
#include <version.h>
#include "core.h"

static int check() { return 2; }
at::Tensor twice_cuda(at::Tensor x);
at::Tensor twice(at::Tensor x, bool on_gpu = false) { return on_gpu ? twice_cuda(x) : x * check(); }
at::Tensor thread_of_each(int64_t count) {
  auto out = torch::zeros({count}, torch::kLong);
  auto* data = out.data_ptr<int64_t>();
  at::parallel_for(0, count, 1, [&](int64_t first, int64_t end) {
    std::fill(data + first, data + end, at::get_thread_num());
  });
  return out;
}
// torch's overloads of these record their results for autograd, and ATen's refuse to.
template <class T> at::Tensor made(T size) { return torch::ones({size}, torch::requires_grad()); }
bool factories_are_torchs() { return made(2).requires_grad(); }
at::Tensor spectrum(at::Tensor x) { return torch::fft::rfft(x).abs(); }
#if TORCH_VERSION_MAJOR >= 2 && defined(TORCH_ENUM_DECLARE)
int sees_torchs_macros() { return 1; }
#endif
double bare_abs(double x) { return abs(x); }
int version() { return VERSION; }
int left() { return WIDTH; }
double cooled_at(double value) { heat = value; return cooled(8); }

TORCH_LIBRARY(legacy, m) { m.def("twice(Tensor x, bool on_gpu) -> Tensor", &twice); }
PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) { m.def("twice", &twice); }
""",
    "csrc/geometry.cpp": """\
static int check() { return 3; }
namespace geometry {
enum class Turn { Left = -1, Right };
struct Point { double x = 0, y = 0; };
Point operator+(Point a, Point b) { return {a.x + b.x, a.y + b.y}; }
double signed_sum(const Point& p, Turn turn = Turn::Left) { return int(turn) * (p.x + p.y); }
}
int calls = 0;
int right() { return ++calls, WIDTH + check() + char(-1) / 255; }
int team() {
  int size = 0;
#pragma omp parallel reduction(+ : size)
  size += 1;
  return size;
}
""",
    "csrc/plain.c": "int halved(int new) { return new / 2; }\n",
    "csrc/twice.cu": """\
#include <ATen/core/Tensor.h>
at::Tensor twice_cuda(at::Tensor x) { return x; }
""",
    "include/version.h": "#define VERSION 1\n",
    "first/empty.h": "",
    "include/core.h": "#pragma once\ninline double heat = 1;\ndouble cooled(double x);\n",
    "lib/core.cpp": '#include "../include/core.h"\ndouble cooled(double x) { return x / heat; }\n',
    "pyproject.toml": """\
[tool.torchbindgen]
package = "ops"
sources = ["csrc"]
include_dirs = ["first", "include"]
compile_commands = "compile_commands.json"
link = ["-Llib", "core"]
without_cuda = true
""",
}
OWN_FLAGS = {"csrc/ops.cpp": "-DWIDTH=1", "csrc/geometry.cpp": "-DWIDTH=20 -funsigned-char"}


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("extension")
    database = [
        {"directory": str(folder), "file": file, "command": f"c++ {flags} -c {file}"}
        for file, flags in OWN_FLAGS.items()
    ]
    for name, text in {**FILES, "compile_commands.json": json.dumps(database)}.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)
    shared = ["-std=c++17", "-shared", "-fPIC", "lib/core.cpp", "-o", "lib/libcore.so"]
    run([*find_compiler(), *shared], folder)
    built = regenerate(cwd=folder)
    (folder / "said.txt").write_text(built.stdout + built.stderr)
    return folder


def test_it_gives_what_its_compiler_would(project):
    code = """
import ops, pytest, torch
x = torch.ones(4)
assert ops.twice(x).tolist() == torch.ops.legacy.twice(x, False).tolist() == [2] * 4
assert not hasattr(ops, "check")
assert ops.halved(9) == 4
assert ops.signed_sum(ops.Point(1, 2) + ops.Point(3, 4)) == -10 and ops.Turn.Left.value == -1
assert (ops.left(), ops.right(), ops.calls) == (1, 24, 1)
assert ops.cooled_at(2) == 4

assert ops.factories_are_torchs() and ops.sees_torchs_macros() == 1
assert ops.bare_abs(-0.5) == 0.5
assert ops.spectrum(x).tolist() == [4, 0, 0]

for count in (3, 1):
    torch.set_num_threads(count)
    assert ops.thread_of_each(6).unique().tolist() == list(range(count))

with pytest.raises(RuntimeError, match=r"twice_cuda is in twice\\.cu.*without_cuda"):
    ops.twice(x, on_gpu=True)
"""
    python(code, project / "generated")


def test_pragma_omp_has_torchs_threads_or_the_build_says_not(project):
    code = "import ops, torch; torch.set_num_threads(3); print(ops.team())"
    is_said = "runs on one thread" in (project / "said.txt").read_text()
    assert python(code, project / "generated").stdout == ("1\n" if is_said else "3\n")


def test_what_the_build_says(project):
    said = (project / "said.txt").read_text()
    assert said.count("twice.cu") == 1 and " 0 skipped" in said
    assert re.search(r"Compiling ops.*: .*ops\.cpp.* \(\d+ s\)", said)
    report = (project / "generated/ops-src/report.md").read_text()
    assert "pybind11_init" not in report and "TORCH_LIBRARY" not in report


def test_the_kernels_compiled_without_all_of_torch(project):
    assert Record(project / "build/ops/as-written.record").last().value == set()
    lists = (project / "build/ops/cmake/CMakeLists.txt").read_text()
    options = re.search(r'ops\.cpp"\)\n(.*)', lists)[1]
    assert "stand-ins" in options and "torch/fft.h" in options


def test_a_new_header_that_hides_another_is_noticed(project):
    (project / "first/version.h").write_text("#define VERSION 2\n")
    regenerate(cwd=project)
    assert python("import ops; print(ops.version())", project / "generated").stdout == "2\n"


@pytest.mark.skipif(not shutil.which("nvcc"), reason="there is no nvcc")
def test_nvcc_compiles_and_links_a_kernel(tmp_path):
    """This torch need not have CUDA, so the file uses the CUDA runtime alone."""
    (tmp_path / "fill.cu").write_text("""\
#include <cuda_runtime.h>
#ifndef __CUDA_NO_HALF_OPERATORS__
#error "cpp_extension defines it"
#endif
__global__ void fill(int* out) { *out = FILLING; }
int filled() {
  int* value = nullptr;
  if (cudaMallocManaged(&value, sizeof(int)) != cudaSuccess) return -FILLING;  // there is no GPU
  fill<<<1, 1>>>(value);
  return cudaDeviceSynchronize() == cudaSuccess ? *value : 0;
}
""")
    (tmp_path / "pyproject.toml").write_text('[tool.torchbindgen]\ncuda_flags = ["-DFILLING=7"]\n')
    release = re.search(r"release (\S+),", run(["nvcc", "--version"], tmp_path).stdout)[1]
    code = f"""
import dataclasses, torchbindgen
from torchbindgen.pipeline import running
torch = dataclasses.replace(running.find_torch(), cuda={find_torch().cuda or release!r})
running.find_torch = lambda: torch
print(abs(torchbindgen.load("filling", sources=["fill.cu"]).filled()))
"""
    said = run([sys.executable, "-c", code], tmp_path, TORCH_CUDA_ARCH_LIST="8.0+PTX").stdout
    assert said.splitlines()[-1] == "7"
    assert "code=compute_80" in (tmp_path / "build/filling/build.ninja").read_text()


def test_all_that_the_build_put_in_the_cache_can_be_trimmed(project):
    names = [path.name for path in cache_folder(project / "build").glob("[!.]*")]
    entries = [name for name in names if not name.startswith("background-")]
    assert entries and [name for name in entries if not ENTRY.fullmatch(name)] == []
