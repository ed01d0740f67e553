"""Exports a model with dynamic sizes, although its code reads them as plain numbers.

To a tracer, `x.size(0)` in C++ is a constant, and so is all that C++ computes from it:

    at batch=3, length=5     reshape(x, [15, 4])
    at batch=7, length=11    reshape(x, [77, 4])

So the model is exported at several sizes, and each number that differs is replaced with a formula
that gives all of its values, here `batch * length` (`fitting`, `formulas`). That is a guess, so the
graph and the model then run side by side across the declared ranges (`ranges`, `recording`). A size
at which they differ either corrects the guess or shows a branch (`checking`). A graph that passes
gets symbolic shapes (`symbolic`), and arguments that ONNX can take (`rewrites`).
"""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import torch

__all__ = ["export"]


def export(
    model: torch.nn.Module,
    args: tuple[Any, ...],
    kwargs: Mapping[str, Any] | None = None,
    *,
    dynamic_shapes: Any = None,
) -> torch.export.ExportedProgram:
    """Like `torch.export.export`, but sizes stay dynamic even where C++ reads them.

    Each `Dim` in `dynamic_shapes` needs a `max`, as the program is checked against the model
    from 2 (or the `min`) up to it. If the model branches on a size inside that range, this
    raises a `RuntimeError` that names the size.
    """
    # These import torch's tracing machinery, which takes seconds.
    from .checking import checked_program
    from .ranges import Inputs
    from .rewrites import spell_out_lists
    from .tracing import trace

    inputs = Inputs(model, args, dict(kwargs or {}), dynamic_shapes)
    program = None
    if inputs.ranges:
        # Where nothing reads a size as a number, torch proves what could otherwise only be checked.
        # An error that is the model's own comes again at fixed sizes.
        with suppress(Exception):
            program = trace(model, inputs.given, inputs.dynamic_shapes)
    if program is None:
        program = checked_program(model, inputs) if inputs.ranges else trace(model, inputs.given)
    spell_out_lists(program.graph_module)
    return program
