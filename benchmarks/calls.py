"""The cost of a call: one thread, no gradients, modules in eval mode."""

import importlib
import sys
import timeit
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import geometric_mean

import torch

from benchmarks import baseline
from benchmarks.rows import Row

# The arguments of each kind of module, and the shapes of its inputs.
_KINDS = {
    "ReLU": ((), [(2, 4)]),
    "Tanh": ((), [(2, 4)]),
    "GELU": ((), [(2, 4)]),
    "Softmax": ((1,), [(2, 4)]),
    "Dropout": ((0.5,), [(2, 4)]),
    "Flatten": ((), [(2, 2, 2)]),
    "Linear": ((4, 4), [(2, 4)]),
    "LayerNorm": (([4],), [(2, 4)]),
    "BatchNorm1d": ((4,), [(2, 4)]),
    "AvgPool1d": ((2,), [(1, 2, 4)]),
    "MaxPool2d": ((2,), [(1, 1, 4, 4)]),
    "Conv1d": ((1, 1, 2), [(1, 1, 4)]),
    "MSELoss": ((), [(2, 4), (2, 4)]),
}
_NETWORK_IN_CPP = """\
  m.def("run_network", [](int64_t times) {
    static std::vector<torch::nn::Linear> layers;
    static torch::nn::ReLU relu;
    while (layers.size() < 10) layers.emplace_back(4, 4);
    const auto input = torch::randn({2, 4});
    while (times--) {
      auto x = input;
      for (auto& layer : layers) x = relu(layer(x));
    }
  });
"""
_ROUNDS = 15


def measure(scratch: Path, repeats: int) -> Iterator[Row]:
    baseline.compile_source(baseline.source([*_KINDS], _NETWORK_IN_CPP), scratch)
    sys.path += [str(scratch), str(Path(__file__).parents[1] / "generated")]
    hand, nn = importlib.import_module("handwritten"), importlib.import_module("torchcpp.nn")
    torch.set_num_threads(1)
    with torch.no_grad():
        yield from _tiny_tensors(nn, hand, repeats)
        yield _network(nn, hand, repeats)
        yield _large_tensors(nn, repeats)


def _tiny_tensors(nn, hand, repeats: int) -> Iterator[Row]:
    timings = []
    for name, (arguments, shapes) in _KINDS.items():
        inputs = [torch.randn(shape) for shape in shapes]
        modules = [getattr(space, name)(*arguments) for space in (nn, torch.nn)]
        modules.append(_by_hand(hand, name, arguments))
        for module in modules:
            module.eval()
        calls = [lambda module=module, inputs=inputs: module(*inputs) for module in modules]
        timings.append(_microseconds(calls, 1000, repeats))
        yield Row(f"`{name}`, against torch.nn", "µs", *timings[-1][:2], 0.9)
    ours, plain, bound = (
        [geometric_mean(kinds) for kinds in zip(*side, strict=True)]
        for side in zip(*timings, strict=True)
    )
    yield Row("geometric mean, against torch.nn", "µs", ours, plain, 0.6)
    yield Row("geometric mean, against `bind_module`", "µs", ours, bound, 1)


def _by_hand(hand, name: str, arguments: tuple) -> object:
    options = baseline.options_of(baseline.MODULES[name])
    if options is None:
        return getattr(hand, name)()
    given = arguments or (False,) * len(options.constructors[0].parameters)
    return getattr(hand, name)(getattr(hand, options.name)(*given))


def _network(nn, hand, repeats: int) -> Row:
    network = nn.Sequential(*(layer for _ in range(10) for layer in (nn.Linear(4, 4), nn.ReLU())))
    x, times = torch.randn(2, 4), 200

    def from_python() -> None:
        for _ in range(times):
            network(x)

    timings = _microseconds([from_python, lambda: hand.run_network(times)], 1, repeats)
    ours, cpp = ([total / times for total in side] for side in timings)
    return Row("20 layers, against the same calls in C++", "µs", ours, cpp, 1.1)


def _large_tensors(nn, repeats: int) -> Row:
    x, ours, plain = torch.randn(512, 1024), nn.Linear(1024, 1024), torch.nn.Linear(1024, 1024)
    plain.load_state_dict(ours.state_dict(), assign=True)
    if nn.Identity()(x) is not x or _allocated(lambda: ours(x)) > _allocated(lambda: plain(x)):
        raise SystemExit("a binding copies its tensors")
    timings = _microseconds([lambda: ours(x), lambda: plain(x)], 3, repeats)
    milliseconds = ([sample / 1000 for sample in side] for side in timings)
    return Row("`Linear` on 512 by 1024, against torch.nn; no copy", "ms", *milliseconds, 1.02)


def _allocated(call: Callable[[], object]) -> int:
    with torch.profiler.profile(profile_memory=True) as profile:
        call()
    return sum(max(event.self_cpu_memory_usage, 0) for event in profile.events())


def _microseconds(
    calls: list[Callable[[], object]], number: int, repeats: int
) -> list[list[float]]:
    """For each call, one sample a repeat: the best of several rounds, taken in turns."""
    samples: list[list[float]] = [[] for _ in calls]
    for _ in range(repeats):
        rounds = [[timeit.timeit(call, number=number) for call in calls] for _ in range(_ROUNDS)]
        for side, seconds in zip(samples, zip(*rounds, strict=True), strict=True):
            side.append(min(seconds) / number * 1e6)
    return samples
