"""Calls a function of tensors from code that torch.compile is tracing.

A kernel that is known goes into the graph as its operator. Otherwise the graph breaks, which is
always right. Under `fullgraph=True` it cannot: then a function that only calls ATen is traced
through, and any other raises.

Dynamo traces this file, but for the functions that it takes as constants or as nodes.
"""

import enum
import functools
import inspect
import itertools
from collections.abc import Callable, Sequence
from typing import Any, Protocol
from weakref import WeakValueDictionary

import torch
from torch import Tensor
from torch.compiler import is_dynamo_compiling
from torch.fx import Node

from ..core.diagnostics import Mismatch
from ..core.torch_private import dynamo_constant, dynamo_wants_whole_graph, pytree
from . import gradients
from .routing import Function, by_native
from .torch_private import (
    dynamo_node,
    inline_only,
    is_tracing,
    make_graph_break,
    reaches_output,
    tensors_in,
)

_OMITTED = "<omitted>"  # a node cannot hold `...`
_eagerly: Any = None
_site_numbers = itertools.count()
_nodes: WeakValueDictionary[int, Node] = WeakValueDictionary()  # Dynamo's, for each traced call


def call_compiling(native: str, *args: object) -> object:
    """Runs outside Dynamo too, after the graph has broken inside it."""
    way = _way(native) if is_dynamo_compiling() else "break"
    if way == "break":
        return _eagerly(_call_native, native, args)
    if way == "refuse":
        return _refuse(native)
    return _node(native, _new_site(), way == "whole", *[_for_node(value) for value in args])


def _for_node(value: object) -> object:
    if isinstance(value, enum.Enum):
        return value.value
    return _OMITTED if value is ... else value


@dynamo_constant
def _way(native: str) -> str:
    """Runs at compile time, which is also the first time that importing Dynamo costs nothing."""
    global _eagerly
    if _eagerly is None:
        _eagerly = torch.compiler.disable(_call)  # type: ignore[no-untyped-call]
        torch.compiler.allow_in_graph([_node, _refuse])  # type: ignore[no-untyped-call]
        for each in (call_compiling, _node):
            inline_only(each)
    function = by_native[native]
    operator = function.operator
    if dynamo_wants_whole_graph():
        can_enter = operator.is_known if operator else not function.obstacle
        return "whole" if can_enter else "refuse"
    if operator and operator.is_known and not operator.facts.may_share_memory:
        return "unless it breaks"
    return "break"


@dynamo_constant
def _new_site() -> int:
    return next(_site_numbers)


def _call(function: Callable[..., object], *args: object) -> object:
    return function(*args)


def _call_native(native: str, args: Sequence[object]) -> object:
    return by_native[native].native(*args)


def _refuse(native: str) -> object:
    raise by_native[native].refusal()


def _node(native: str, site: int, is_whole: bool, *args: object) -> object:
    """Gets fake tensors, first from Dynamo and then from its backend, which may give real ones."""
    return _eagerly(_enter_and_keep, by_native[native], site, is_whole, args)


def _enter_and_keep(
    function: Function, site: int, is_whole: bool, args: Sequence[object]
) -> object:
    """A compiler drops a call whose values go unused, and the check of its sizes with it."""
    result = _enter(function, is_whole, args)
    if (node := dynamo_node()) is not None:
        _nodes[site] = node
        return result
    has_promised = is_tracing() and (function.operator or function.calls_kernels)
    if has_promised and site in _nodes and not reaches_output(_nodes[site]):
        for tensor in tensors_in([result]):
            torch.ops.torchbindgen.distinct(tensor.detach())
    return result


def _enter(function: Function, is_whole: bool, given: Sequence[object]) -> object:
    assert function.signature
    args = [... if isinstance(value, str) and value == _OMITTED else value for value in given]
    operator = function.operator
    if operator is None:
        return _follow(function, function.signature.to_native(function.signature.to_operator(args)))
    if is_whole or not is_tracing():
        return function.call_operator(args)
    # Its body may have a gradient, from the ATen calls in it.
    if gradients.needs_gradient(args) and not operator.has_backward:
        raise make_graph_break(operator.overload)
    try:
        return function.call_operator(args)
    except Exception as error:  # an eager call either succeeds, or says best what is wrong
        raise make_graph_break(operator.overload) from error


def _follow(function: Function, args: Sequence[object]) -> object:
    """Keeps sizes dynamic if C++ lets it. Dynamo's run finds that out, and records nothing."""
    args = pytree.tree_map(_plain_number, args)
    if not function.reads_sizes:
        try:
            return function.native(*args)
        except RuntimeError as error:
            if "symbolic sizes" not in str(error):
                raise
            function.reads_sizes = True
    return function.native(*pytree.tree_map_only(Tensor, _with_plain_sizes, args))


def _plain_number(value: object) -> object:
    """This and the next make the graph depend on the values that they read."""
    plain: dict[type, type] = {torch.SymInt: int, torch.SymFloat: float, torch.SymBool: bool}
    return plain[type(value)](value) if type(value) in plain else value


def _with_plain_sizes(tensor: Tensor) -> Tensor:
    numbers = (*tensor.shape, *tensor.stride(), tensor.storage_offset())
    if not any(isinstance(number, torch.SymInt) for number in numbers):
        return tensor
    sizes, strides = [int(n) for n in tensor.shape], [int(n) for n in tensor.stride()]
    return tensor.as_strided(sizes, strides, int(tensor.storage_offset()))


class _Overloaded(Protocol):
    """What `core.overloads.overloaded` gives."""

    overloads: list[Callable[..., object]]

    def __call__(self, *args: object, **kwargs: object) -> object: ...


def choosing_when_compiled(*natives: str | None) -> Callable[[_Overloaded], Callable[..., object]]:
    """Decorates a set of overloads, among which Dynamo cannot choose by trying them."""

    def decorate(overloaded: _Overloaded) -> Callable[..., object]:
        overloads = tuple(overloaded.overloads)

        @functools.wraps(overloaded)
        def call(*args: object, **kwargs: object) -> object:
            if is_dynamo_compiling():
                keywords = tuple([(name, _stand_in(value)) for name, value in kwargs.items()])
                chosen = _first_fit(key, _stand_in(args), keywords)
                if chosen >= 0:
                    return overloads[chosen](*args, **kwargs)
                return _eagerly(functools.partial(overloaded, *args, **kwargs))
            return overloaded(*args, **kwargs)

        key = next(filter(None, natives))
        _overload_sets[key] = list(zip(overloads, natives, strict=True))
        return call

    return decorate


_overload_sets: dict[str, list[tuple[Callable[..., object], str | None]]] = {}
_TENSOR = "<tensor>"


def _stand_in(value: object) -> object:
    """A constant that suits the same parameters."""
    if isinstance(value, Tensor):
        return _TENSOR
    if isinstance(value, (list, tuple)):
        return tuple([_stand_in(item) for item in value])
    if isinstance(value, bool):
        return True
    if isinstance(value, (int, float)):
        return 0 if isinstance(value, int) else 0.0
    return value


@dynamo_constant
def _first_fit(key: str, args: object, keywords: tuple[tuple[str, object], ...]) -> int:
    """-1 where only C++ can tell."""
    _way(key)
    tensor = torch.empty(0, device="meta")
    given, kwargs = pytree.tree_map(lambda v: tensor if v == _TENSOR else v, (args, dict(keywords)))
    for position, (overload, native) in enumerate(_overload_sets[key]):
        signature = by_native[native].signature if native else None
        try:
            bound = inspect.signature(overload).bind(*given, **kwargs)
            bound.apply_defaults()
            if signature is None:
                return position if native and len(_overload_sets[key]) == position + 1 else -1
            signature.to_operator([bound.arguments[name] for name in signature.names])
        except (Mismatch, TypeError, KeyError):
            continue
        return position
    return -1
