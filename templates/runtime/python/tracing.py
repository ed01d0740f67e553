"""Says so when a tracer meets C++ code that branches on the values of tensors."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode

from .diagnostics import warn
from .native import native

_SIGNS = ("aten.equal", "aten::equal", "_local_scalar_dense", "data-dependent", ".item()")


def explain(error: Exception) -> None:
    if any(sign in str(error) for sign in _SIGNS):
        error.add_note(
            "The C++ code reads the values of a tensor, which fake, meta and batched tensors lack."
        )


@contextmanager
def watched(capsule: object) -> Iterator[None]:
    """Surrounds a call. torch.jit.trace warns of such reads only when Python code makes them."""
    try:
        if native.is_tracing():
            with _ValueReads() as reads:  # type: ignore[no-untyped-call]
                yield
            for operator in dict.fromkeys(reads.operators):
                warn(
                    f"{native.type_name(capsule)} reads tensor values in C++ ({operator}). The "
                    "trace keeps the path taken for this input, and may be wrong for others.",
                    torch.jit.TracerWarning,  # type: ignore[attr-defined]
                )
        else:
            yield
    except Exception as error:
        explain(error)
        raise


class _ValueReads(TorchDispatchMode):
    operators: tuple[str, ...] = ()

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if torch.Tag.data_dependent_output in func.tags:
            self.operators += (str(func),)
        return func(*args, **(kwargs or {}))
