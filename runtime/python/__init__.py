"""What the generated classes share. Each generated package has a copy, as `_runtime`."""

from . import callbacks
from .attributes import unless_registered
from .checkpoints import load, save
from .containers import ModuleDict, ModuleList, ParameterDict, ParameterList, Sequential
from .diagnostics import BindingWarning, ParityWarning, accept_only, require, warn_parity
from .link import lending
from .module import Module
from .native import collector_paused, native
from .optimizers import Optimizer
from .origins import constructor, factory
from .overloads import or_default, overloaded
from .structs import Record, Struct, field, option
from .tracing import has_values, holds_nan

__all__ = [
    "BindingWarning",
    "Module",
    "ModuleDict",
    "ModuleList",
    "Optimizer",
    "ParameterDict",
    "ParameterList",
    "ParityWarning",
    "Record",
    "Sequential",
    "Struct",
    "accept_only",
    "collector_paused",
    "constructor",
    "factory",
    "field",
    "has_values",
    "holds_nan",
    "lending",
    "load",
    "native",
    "option",
    "or_default",
    "overloaded",
    "require",
    "save",
    "unless_registered",
    "warn_parity",
]

native.set_callbacks(callbacks)
# Pickles name the class of an unbound child, and must not depend on how this folder is split.
Module.__module__ = __name__
