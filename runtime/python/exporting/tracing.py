"""Exports that leave the model as it was."""

from typing import Any

import torch
from torch.export import ExportedProgram

from ..tracing.snapshots import preserved
from .ranges import ArgsAndKwargs


def trace(model: torch.nn.Module, arguments: ArgsAndKwargs, shapes: Any = None) -> ExportedProgram:
    # torch.export alone leaves fake tensors in new attributes, and in lists that others hold.
    with preserved(model):
        return torch.export.export(model, *arguments, dynamic_shapes=shapes, strict=False)
