"""What the generated classes share. Each generated package has a copy, as `_runtime`."""

import threading

from . import callbacks, optimizers, rules
from .attributes import unless_registered
from .checkpoints import load, load_tensors, save
from .classes import ClassInfo, Difference, FastPath, FieldPath, StateGuard, Twin
from .containers import ModuleDict, ModuleList, ParameterDict, ParameterList, Sequential
from .diagnostics import (
    BindingWarning,
    ParityWarning,
    UnsupportedArgument,
    accept_only,
    require,
    warn_parity,
)
from .exporting import export
from .layers import Layer, use_torch_layers
from .link import passing
from .module import Module, place
from .native import collector_paused, native
from .optimizers import Optimizer
from .origins import constructor, factory
from .overloads import or_default, overloaded
from .structs import Record, Struct, field, option
from .tracing import has_values, holds_nan

__all__ = [
    "BindingWarning",
    "ClassInfo",
    "Difference",
    "FastPath",
    "FieldPath",
    "Layer",
    "Module",
    "ModuleDict",
    "ModuleList",
    "Optimizer",
    "ParameterDict",
    "ParameterList",
    "ParityWarning",
    "Record",
    "Sequential",
    "StateGuard",
    "Struct",
    "Twin",
    "UnsupportedArgument",
    "accept_only",
    "collector_paused",
    "constructor",
    "export",
    "factory",
    "field",
    "has_values",
    "holds_nan",
    "load",
    "load_tensors",
    "native",
    "optimizers",
    "option",
    "or_default",
    "overloaded",
    "passing",
    "place",
    "require",
    "rules",
    "save",
    "unless_registered",
    "use_torch_layers",
    "warn_parity",
]

native.set_callbacks(callbacks)
if threading.current_thread() is threading.main_thread():  # the one that Python gives signals to
    native.watch_signals()
# Pickles name the class of an unbound child, and must not depend on how this folder is split.
Module.__module__ = __name__
