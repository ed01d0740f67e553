"""Exports that leave the model as it was."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch.export import ExportedProgram

from .ranges import Arguments


def trace(model: torch.nn.Module, arguments: Arguments, shapes: Any = None) -> ExportedProgram:
    with restoring_attributes(model):
        return torch.export.export(model, *arguments, dynamic_shapes=shapes, strict=False)


@contextmanager
def restoring_attributes(model: torch.nn.Module) -> Iterator[None]:
    """torch.export alone leaves fake tensors in new attributes, and in lists that others hold."""
    saved = [(vars(module), dict(vars(module))) for module in model.modules()]
    containers = [
        (value, value.copy())
        for _, attributes in saved
        for name, value in attributes.items()
        if type(value) in (list, dict) and not name.startswith("_cpp")
    ]
    try:
        yield
    finally:
        for current, attributes in saved:
            for name in current.keys() - attributes.keys():
                if not name.startswith("_cpp"):  # the binding's own records
                    del current[name]
            current.update(item for item in attributes.items() if not item[0].startswith("_cpp"))
        for container, contents in containers:
            container.clear()
            (container.extend if isinstance(container, list) else container.update)(contents)
