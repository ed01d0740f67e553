"""What the generated classes share. Each generated package has a copy, as `_runtime`."""

import threading

from . import callbacks, optimizers, rules
from .attributes import unless_registered
from .checkpoints import load, load_tensors, save
from .classes import ClassInfo, Difference, FastPath, FieldPath, StateGuard, Twin
from .containers import ModuleDict, ModuleList, ParameterDict, ParameterList, Sequential
from .datasets import Dataset, DatasetInfo, StreamDataset
from .diagnostics import (
    BindingWarning,
    ParityWarning,
    UnsupportedArgument,
    accept_only,
    require,
    warn_parity,
)
from .exporting import export
from .extras import bind_extras
from .flags import signed_combination, signed_inverse
from .layers import Layer, use_torch_layers
from .link import passing
from .module import Module, place
from .native import collector_paused, native
from .operators import always_true, binary, equality, identity_hash, in_place, iterating
from .optimizers import Optimizer
from .origins import constructor, factory
from .overloads import or_default, overloaded
from .structs import Record, Struct, field, option
from .tracing import has_values, holds_nan
from .variables import HasVariables, Variable, add_variables

__all__ = [
    "BindingWarning",
    "ClassInfo",
    "Dataset",
    "DatasetInfo",
    "Difference",
    "FastPath",
    "FieldPath",
    "HasVariables",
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
    "StreamDataset",
    "Struct",
    "Twin",
    "UnsupportedArgument",
    "Variable",
    "accept_only",
    "add_variables",
    "always_true",
    "binary",
    "bind_extras",
    "collector_paused",
    "constructor",
    "equality",
    "export",
    "factory",
    "field",
    "has_values",
    "holds_nan",
    "identity_hash",
    "in_place",
    "iterating",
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
    "signed_combination",
    "signed_inverse",
    "unless_registered",
    "use_torch_layers",
    "warn_parity",
]

native.set_callbacks(callbacks)
if threading.current_thread() is threading.main_thread():  # the one that Python gives signals to
    native.watch_signals()
# Pickles name the class of an unbound child, and must not depend on how this folder is split.
Module.__module__ = __name__
