"""What a model with no hook pays for the line that lets hooks see each of its calls."""

import importlib
import sys
from collections.abc import Iterator
from pathlib import Path

import torch

from benchmarks import baseline
from benchmarks.rows import COMMAND, Row, microseconds, timed
from torchbindgen.pipeline.cache import cache_folder

_HEADER = """\
#pragma once
#include <torch/torch.h>

struct BlockImpl : torch::nn::Module {
  BlockImpl()
      : fc(register_module("fc", torch::nn::Linear(4, 4))),
        act(register_module("act", torch::nn::ReLU())) {}
  torch::Tensor forward(const torch::Tensor& x) { return act(fc(x)); }
  torch::nn::Linear fc;
  torch::nn::ReLU act;
};
TORCH_MODULE(Block);

struct Deep : torch::nn::Module {
  Deep() {
    for (int i = 0; i < 50; ++i) blocks.push_back(register_module(std::to_string(i), Block()));
  }
  torch::Tensor forward(torch::Tensor x) {
    for (auto& block : blocks) x = block(x);
    return x;
  }
  void repeat(const torch::Tensor& x, int64_t times) {
    while (times--) forward(x);
  }
  std::vector<Block> blocks;
};
"""
_UNCHANGED = """\
#include <torch/extension.h>
#include "deep.h"

PYBIND11_MODULE(unchanged, m) {
  static Deep& deep = *new Deep;
  m.def("forward", [](torch::Tensor x) { return deep.forward(x); });
  m.def("repeat", [](const torch::Tensor& x, int64_t times) { deep.repeat(x, times); });
}
"""


def measure(scratch: Path, repeats: int) -> Iterator[Row]:
    (scratch / "deep.h").write_text(_HEADER)
    cache = str(cache_folder(scratch))  # the usual one, as no build is timed here
    timed([COMMAND, "--header", "deep.h", "--package", "deep"], scratch, TORCHBINDGEN_CACHE=cache)
    sys.path.append(str(scratch / "generated"))
    ours, x = importlib.import_module("deep").Deep(), torch.randn(2, 4)
    unchanged = baseline.load([_UNCHANGED], scratch, "unchanged")

    seen = []
    with ours.get_submodule("49.act").register_forward_hook(lambda *_: seen.append(True)):
        ours(x)
    if not seen:
        raise SystemExit("the model was built without interception")

    # Within C++, interception is the only difference.
    timings = microseconds(
        [lambda: ours.repeat(x, 50), lambda: unchanged.repeat(x, 50)], 1, repeats
    )
    each = ([total / 50 for total in side] for side in timings)
    yield Row("100 tiny layers, against the same C++ without interception", "µs", *each, 1.05)
    # A call from Python also looks at every layer afterwards, for members that C++ has assigned.
    timings = microseconds([lambda: ours(x), lambda: unchanged.forward(x)], 50, repeats)
    yield Row("a call of that model from Python, against plain pybind11", "µs", *timings, None)
