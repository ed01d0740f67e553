"""Ties a torch.nn.Module to its C++ module, and makes each call across."""

import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from functools import partial
from typing import Any
from weakref import ref

from torch import Tensor
from torch.compiler import is_dynamo_compiling
from torch.nn import Module

from . import compiling, review, tracing
from .children import Children, link_of
from .mirror import Mirror
from .native import native, shared
from .tensors import Tensors
from .walking import leaves

_is_tracing = native.is_tracing
_tree_changed = native.tree_changed


class Link:
    def __init__(self, module: Module, capsule: object) -> None:
        self.capsule = capsule
        self.tensors = Tensors(capsule)
        self.children = Children(capsule, module)
        self.origin: Any = None  # how to make another C++ object like this one
        self.settled_at = -1  # the epoch at which a review last found nothing to do
        self.shortcut: tuple[Any, ...] | None = None  # valid while it is settled
        self.chain: tuple[int, bool] = (-1, False)  # a Sequential's: the epoch, and if it is set
        self.fingerprint = ""  # of its fields, once torch.compile has baked them into a graph
        self.plain_attributes: dict[str, Any] = {}  # where Dynamo reads them, and guards on them
        self.lock = threading.RLock()
        vars(module).update(
            _parameters=Mirror(self.tensors.store_parameter, self.tensors.remove),
            _buffers=Mirror(self.tensors.store_buffer, self.tensors.remove),
            _modules=Mirror(self.children.store, self.children.remove),
        )
        self.attach(module)

    def attach(self, module: Module) -> None:
        # Weak, so that dropping a module frees its tensors at once, with no cycle to collect.
        self.module: Callable[[], Any] = ref(module)
        self.children.owner = ref(module)
        vars(module)["_cpp"] = self
        shared.links[native.attach(self.capsule, self.module)] = self

    def call(self, function: Callable[..., Any], *args: Any) -> Any:
        if is_dynamo_compiling():
            return compiling.call(self, function, args)
        if self.settled_at != shared.epoch or _is_tracing():
            return self._call_after_review(function, args)
        try:
            return function(self.capsule, *args)
        except Exception as error:
            tracing.explain(error)
            raise
        finally:
            if _tree_changed(self.capsule):
                self.pull_tree()

    def _call_after_review(self, function: Callable[..., Any], args: tuple[Any, ...]) -> Any:
        computes = any(isinstance(value, Tensor) for value in leaves(args))
        with self.lent(computes), tracing.watched(self.capsule):
            return function(self.capsule, *args)

    @contextmanager
    def lent(self, computes: bool) -> Iterator[None]:
        """Surrounds C++ code that may read or change the module."""
        with self.lock:
            epoch = shared.epoch
            settled = review.prepare(self.module(), computes)
            compiled = any(link.fingerprint for link in self.tree())
            settled = settled and not compiled
            self.shortcut = self.module()._cpp_find_shortcut() if settled else None
            self.settled_at = epoch if settled else -1
            # A weight computed for this call must not be replaced by another thread's.
            guard: AbstractContextManager[Any] = nullcontext()
            if any(link.tensors.shadowed for link in self.tree()):
                guard = ExitStack()
                guard.enter_context(self.lock)
        with guard:
            try:
                yield
            finally:
                self.pull_tree()
                if compiled:
                    compiling.refresh(self)

    def reset(self, function: Callable[..., Any]) -> Any:
        """Calls a `reset` that may register its state again, as it does for a clone."""
        try:
            return self.call(function)
        except RuntimeError as error:
            if "already defined" not in str(error):
                raise
        return self.call(partial(self._reset_afresh, function))

    def _reset_afresh(self, function: Callable[..., Any], capsule: object) -> Any:
        """Empties the registries for `reset` to fill, and puts back what Python had added."""
        parameters, buffers, children, _ = native.read_registries(capsule)
        native.clear_registries(capsule)
        try:
            return function(capsule)
        finally:
            new_parameters, new_buffers, new_children, _ = native.read_registries(capsule)
            for name, tensor in (parameters | buffers).items():
                is_pythons = name not in self.tensors.from_cpp
                if is_pythons and name not in new_parameters | new_buffers:
                    native.register_tensor(capsule, name, tensor, name in buffers)
            added = {n: c for n, c in children.items() if n not in self.children.from_cpp}
            if added.keys() - new_children.keys():
                native.set_children(capsule, new_children | added | new_children)

    def pull(self) -> None:
        """Shows in Python what C++ has done to this module's tensors, children and mode."""
        module = self.module()
        parameters, buffers, children, training = native.read_registries(self.capsule)
        tensor_slots, module_slots = native.read_slots(self.capsule)
        self.tensors.pull(module, parameters, buffers, tensor_slots)
        self.children.pull(module, children, module_slots)
        vars(module)["training"] = training
        native.mark_seen(self.capsule)
        module._cpp_pulled()

    def pull_tree(self) -> None:
        for link in self.tree():
            if native.changed(link.capsule):
                link.pull()

    def tree(self) -> Iterator["Link"]:
        yield self
        for child in filter(None, map(link_of, list(self.children.held.values()))):
            yield from child.tree()


class ComparingLink(Link):
    """For C++ code that calls torch::equal only to choose a faster way to the same result."""

    def call(self, function: Callable[..., Any], *args: Any) -> Any:
        computes = args and isinstance(args[0], Tensor)
        if computes and not is_dynamo_compiling() and not tracing.has_values(args[0]):
            function = tracing.comparing_identity(function)
        return super().call(function, *args)


@contextmanager
def lending(*arguments: Any) -> Iterator[None]:
    """Surrounds a call whose arguments may hold modules, or be optimizers."""
    with ExitStack() as stack:
        for argument in arguments:
            if hasattr(type(argument), "_cpp_push"):
                argument._cpp_push()
                stack.callback(argument._cpp_changed)
        for link in filter(None, map(link_of, leaves(arguments))):
            stack.enter_context(link.lent(computes=False))
        yield
