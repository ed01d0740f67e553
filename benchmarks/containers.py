"""How the time to build, copy and load a model grows with its layers."""

import copy
import gc
import pickle
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import torch

from benchmarks.rows import Row

_LAYERS = 1000
_LINEAR = 15  # ten times the layers take 10 times as long if linear, and 100 if quadratic


def measure(scratch: Path, repeats: int) -> Iterator[Row]:
    import torchcpp
    from torchcpp import nn

    def samples(call: Callable[[], object]) -> list[float]:
        return [_seconds(call) for _ in range(repeats)]

    def timings(layers: int) -> dict[str, list[float]]:
        model, path = _appended(nn, "ModuleList", layers), scratch / "model.pt"
        stored = pickle.dumps(model)
        torchcpp.save(model, path)
        return {
            "appending to a `ModuleList`": samples(partial(_appended, nn, "ModuleList", layers)),
            "appending to a `Sequential`": samples(partial(_appended, nn, "Sequential", layers)),
            "`deepcopy`": samples(partial(copy.deepcopy, model)),
            "`pickle.loads`": samples(partial(pickle.loads, stored)),
            "`torchcpp.load`": samples(partial(torchcpp.load, model, path)),
        }

    small, large = timings(_LAYERS), timings(10 * _LAYERS)
    for name in small:
        label = f"{name}: {10 * _LAYERS:,} layers, against {_LAYERS:,}"
        yield Row(label, "s", large[name], small[name], _LINEAR)

    ours, theirs = (
        samples(partial(_appended, side, "ModuleList", _LAYERS)) for side in (nn, torch.nn)
    )
    yield Row(f"{_LAYERS:,} appends to a `ModuleList`, against torch.nn", "s", ours, theirs, None)
    # torch's own code does this, and is quadratic in the children of one module.
    models = (_appended(side, "ModuleList", _LAYERS) for side in (nn, torch.nn))
    ours, theirs = (samples(partial(model.load_state_dict, model.state_dict())) for model in models)
    yield Row(f"`load_state_dict` of {_LAYERS:,} layers, against torch.nn", "s", ours, theirs, None)


def _appended(nn, kind: str, layers: int) -> torch.nn.Module:
    container = getattr(nn, kind)()
    for _ in range(layers):
        container.append(nn.Linear(2, 2))
    return container


def _seconds(call: Callable[[], object]) -> float:
    """Like timeit, it pauses the collector, whose passes over all of torch come at any time."""
    gc.collect()
    gc.disable()
    start = time.perf_counter()
    _result = call()  # freed after the clock has stopped
    seconds = time.perf_counter() - start
    gc.enable()
    return seconds
