"""From an edit to the result of the new code, beside `torch.utils.cpp_extension.load`.

Each side is a new process that imports torch, builds, and checks what the new code returns.
"""

import os
import shutil
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from string import Template

import click

from benchmarks.rows import COMMAND, CORES, Row, timed

_FILES = {
    "net.h": """\
#pragma once
#include <torch/torch.h>

struct $name : torch::nn::Module {
  $name();
  torch::Tensor forward(torch::Tensor x);
  $method
  torch::nn::Linear fc{nullptr}, head{nullptr};
  torch::nn::LayerNorm norm{nullptr};
};
""",
    "net.cpp": """\
#include "net.h"

$name::$name() {
  fc = register_module("fc", torch::nn::Linear(4, 16));
  norm = register_module("norm", torch::nn::LayerNorm(torch::nn::LayerNormOptions({16})));
  head = register_module("head", torch::nn::Linear(16, 1));
}

torch::Tensor $name::forward(torch::Tensor x) {
  return head(torch::relu(norm(fc(x)))).clamp($result, $result);
}
""",
    "bind.cpp": """\
#include <torch/extension.h>
#include "net.h"

PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) {
  torch::python::bind_module<$name>(m, "$name").def(py::init<>())$binding;
}
""",
}
_METHOD = {
    "method": "int64_t width() const { return 16; }",
    "binding": '.def("width", &$name::width)',
}
_OURS = """\
import torch, torchbindgen
package = torchbindgen.load("net", headers=["net.h"], sources=["net.cpp"])
"""
_THEIRS = """\
import torch, torch.utils.cpp_extension as extension
package = extension.load("net", ["bind.cpp", "net.cpp"], extra_cflags=["-O2"], build_directory=".")
"""


@dataclass(frozen=True)
class _Version:
    """The project at one step."""

    name: str
    result: int
    has_method: bool = False

    def write(self, folder: Path) -> None:
        """Saves the files that differ, as an editor would."""
        folder.mkdir(parents=True, exist_ok=True)
        parts = _METHOD if self.has_method else dict.fromkeys(_METHOD, "")
        for file, template in _FILES.items():
            text = Template(Template(template).safe_substitute(parts)).substitute(vars(self))
            if not (folder / file).exists() or (folder / file).read_text() != text:
                (folder / file).write_text(text)

    def check(self) -> str:
        return (
            f"net = package.{self.name}()\n"
            f"assert net(torch.ones(4)).item() == {self.result}\n"
            f"assert hasattr(net, 'width') == {self.has_method}\n"
        )


def measure(scratch: Path, repeats: int) -> Iterator[Row]:
    steps = [
        ("the first project on a fresh machine", _Version("First", 1), 1.4),
        ("a new project, on a machine that has built another", _Version("Second", 2), 0.6),
        ("edit a source", _Version("Second", 3), 0.5),
        ("add a method to the header", _Version("Second", 3, has_method=True), 0.5),
    ]
    runs = [_run([step[1] for step in steps], scratch / str(n), "g++") for n in range(repeats)]
    for (label, _, target), samples in zip(steps, zip(*runs, strict=True), strict=True):
        yield _row(label, samples, target)


def measure_with_clang(scratch: Path, repeats: int) -> Iterator[Row]:
    if not shutil.which("clang++"):
        click.echo("No clang++ row: it is not on the PATH.", err=True)
        return
    _, *edits = _run([_Version("First", n) for n in range(repeats + 1)], scratch, "clang++")
    yield _row("edit a source, both sides with clang++", edits, 0.3)


def _run(versions: list[_Version], machine: Path, compiler: str) -> list[tuple[float, float]]:
    """Our seconds and theirs for each step, starting with an empty cache."""
    environment = {
        "CXX": compiler,
        "MAX_JOBS": str(CORES),
        "CCACHE_DISABLE": "1",
        "TORCHBINDGEN_CACHE": str(machine / "cache"),
        "PATH": f"{COMMAND.parent}{os.pathsep}{os.environ['PATH']}",  # for ninja
    }

    def seconds(side: str, code: str, version: _Version) -> float:
        folder = machine / side / version.name
        version.write(folder)
        return timed([sys.executable, "-c", code + version.check()], folder, **environment).seconds

    return [(seconds("ours", _OURS, v), seconds("theirs", _THEIRS, v)) for v in versions]


def _row(label: str, samples, target: float) -> Row:
    ours, theirs = map(list, zip(*samples, strict=True))
    return Row(f"{label}, against `cpp_extension.load`", "s", ours, theirs, target)
