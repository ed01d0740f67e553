"""Ties a torch.nn.Module to its C++ module, and makes each call across.

Note [Skipping Python]
A call is prepared first: its module's descendants are searched for hooks, replacements and the
like. `ModuleLink._mark_ready` alone decides that later calls need not be. Its verdict holds for one
epoch, as each change that could overturn it calls `invalidate`. Two readers act on it:
- `ModuleLink.call` goes straight to a function that is in `_ready`.
- fast_path.cpp runs `fast_path` for `module(x)`, and enters no Python frame at all.
torch announces neither tracers nor global hooks, so both look for those on each call.
`Module.__call__` decides nothing about C++. It only passes over torch's search for hooks.
A Sequential's `chain` is no verdict of this kind. It only says which function to call, `run_chain`
or each step's own, and that call is then prepared like any other.
"""

import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import cached_property, partial
from typing import NamedTuple, TypeVar, cast
from weakref import ref

from torch import Tensor, nn
from torch.compiler import is_dynamo_compiling

from ..core.classes import Capsule
from ..core.effects import ClassEffects, of_class, of_function
from ..core.links import BoundModule, Link
from ..core.native import is_bound, link_of, native, shared
from ..core.origins import Origin, Replay
from ..core.registry import Registry
from ..core.torch_private import fake_mode
from ..core.walking import leaves
from ..state.children import Children
from ..state.items import Items
from ..state.optimizers import is_optimizer
from ..state.tensors import Tensors
from ..tracing import bodies, compiling, tracers, watching
from . import captures
from .diversion import given_to_cpp, needs_diversion, note_global_hooks
from .preparation import Preparation
from .transformers import STEPS

_is_jit_tracing = native.is_jit_tracing
_tree_changed = native.tree_changed
_CONTAINERS = (nn.Sequential, nn.ModuleList, nn.ModuleDict)


_T = TypeVar("_T")


class ReadyCall(NamedTuple):
    """All that fast_path.cpp needs to run a forward. It reads the fields by position."""

    forward: object  # the call is Python's if the class no longer has this one
    function: Callable[..., object]
    arity: int
    capsule: Capsule
    has_own_code: bool  # no forward of libtorch's assigns to a member, so those need no pull
    epoch: int  # in which it holds


class Chain(NamedTuple):
    """Whether C++ can run the steps of a Sequential from end to end."""

    epoch: int
    is_set: bool


class ModuleLink:
    def __init__(self, module: BoundModule, capsule: Capsule) -> None:
        self.capsule = capsule
        self.type_name = native.type_name(capsule)
        self.is_libtorch = self.type_name.startswith("torch::nn::")
        self.is_container = isinstance(module, _CONTAINERS)
        self.tensors = Tensors(capsule, partial(_refresh, ref(self)))
        view = Items if self.is_container else Children
        self.children: Children = view(_weakly(self), capsule)
        self.origin: Origin | None = None  # how to make another C++ object like this one
        self.replay = Replay()
        self._lock = threading.RLock()

        # The functions that need no preparation, as long as the epoch is `prepared_at`.
        self._ready: set[Callable[..., object]] = set()
        self.prepared_at = -1
        self.fast_path: ReadyCall | None = None  # fast_path.cpp reads it by name
        self.chain = Chain(epoch=-1, is_set=False)
        # The functions that need tensors with data, each with the name of the C++ that reads it.
        self._touching_memory: dict[Callable[..., object], str] = {}

        self.calls = 0  # of those that ran its hooks, or its replacement
        self.stands_in_for: Callable[[], Link | None] | None = None  # the parent, weakly
        self.shares_tensors = False  # as a stand-in, it takes those of its replacement
        self._known_mode = True  # as a stand-in, the mode that it last had from or gave to Python

        self.shown_mode = True
        self.key = compiling.new_key(self)
        self.fingerprint = ""  # of its fields, once torch.compile has baked them into a graph
        self.plain_attributes: dict[str, object] = {}  # where Dynamo reads them, and guards on them
        vars(module).update(
            _parameters=Registry(self.tensors.store_parameter, self.tensors.remove),
            _buffers=Registry(self.tensors.store_buffer, self.tensors.remove),
            _modules=Registry(self.children.store, self.children.remove),
        )
        self.attach(module)

    def attach(self, module: BoundModule) -> None:
        # Weak, so that dropping a module frees its tensors at once, with no cycle to collect.
        self.module: Callable[[], BoundModule] = _weakly(module)
        vars(module)["_cpp"] = self
        shared.links[native.module_address(self.capsule)] = self
        if needs_diversion(module):
            native.divert(self.capsule, True)

    @cached_property
    def effects(self) -> ClassEffects | None:
        """None for libtorch's classes, and for those that none of the user's files defines."""
        return None if self.is_libtorch else of_class(self.type_name)

    @cached_property
    def overrides(self) -> frozenset[str]:
        """The virtual methods of torch::nn::Module that the user's class defines anew."""
        return frozenset(() if self.is_libtorch else native.overridden_methods(self.capsule))

    @property
    def is_prebuilt(self) -> bool:
        """Whether its forward may lie in a library, whose calls of other modules no one sees."""
        is_inline = self._is_exact and not self.module()._cpp_class.declares_forward
        return self.is_libtorch or not (is_inline or native.is_intercepted(self.capsule))

    @property
    def is_interceptable(self) -> bool:
        """Whether a call of it by the user's own code is sure to be seen."""
        return self._is_exact if self.is_libtorch else not self.is_prebuilt

    @property
    def can_divert_children(self) -> bool:
        """Whether a module of another class can replace a child."""
        return not self.is_libtorch or self.type_name in STEPS

    @cached_property
    def _is_exact(self) -> bool:
        return native.is_bound_exactly(self.capsule)

    def call(self, function: Callable[..., _T], *args: object) -> _T:
        if is_dynamo_compiling():
            return compiling.call(self, function, args)
        is_ready = self.prepared_at == shared.epoch and function in self._ready
        if not is_ready or _is_jit_tracing() or fake_mode():
            return self._prepare_and_call(function, args)
        if function in self._touching_memory:
            bodies.require_data(self._touching_memory[function], self, args)
        try:
            return function(self.capsule, *args)
        except Exception as error:
            self.explain(error)
            raise
        finally:
            if _tree_changed(self.capsule):
                self.pull_tree()

    def _prepare_and_call(self, function: Callable[..., _T], args: tuple[object, ...]) -> _T:
        computes = any(isinstance(value, Tensor) for value in leaves(args))
        call = partial(function, self.capsule, *args)
        try:
            with self.running(computes, function), watching.around(self, function, args):
                return call() if fake_mode() else captures.watching(self, args, call)
        except Exception as error:
            self.explain(error)
            raise

    @contextmanager
    def running(
        self, computes: bool, function: Callable[..., object] | None = None
    ) -> Iterator[None]:
        """Surrounds C++ code that may read or change the module."""
        note_global_hooks()
        effects = of_function(function) if function else None
        uses = list(effects.child_uses if effects else ())
        if computes and not effects and self.effects and self.effects.forward:
            uses += self.effects.forward.child_uses
        with ExitStack() as locked:
            locked.enter_context(self._lock)
            epoch, preparation = shared.epoch, Preparation(computes, uses, locked)
            preparation.add(self.module())
            is_compiled = any(link.fingerprint for link in self.tree())
            if not preparation.swaps_tensors:  # which another thread would replace
                locked.close()
            try:
                yield
            finally:
                self.pull_tree()
                for stand_in, child in preparation.replaced:
                    stand_in.pass_mode_to(child)
                if is_compiled:
                    compiling.refresh(self)
        preparation.refuse_misses()
        if function and preparation.is_lasting and not is_compiled and not fake_mode():
            self._mark_ready(function, epoch)

    def _mark_ready(self, function: Callable[..., object], epoch: int) -> None:
        if self.prepared_at != epoch:
            self._ready, self.fast_path = set(), None
        self._ready.add(function)
        shortcut = self.module()._cpp_shortcut()
        if shortcut and shortcut.function is function and function not in self._touching_memory:
            self.fast_path = ReadyCall(*shortcut, self.capsule, self.has_own_code(), epoch)
        self.prepared_at = epoch

    def forget_preparation(self) -> None:
        self.prepared_at, self.fast_path = -1, None

    def set_chain(self, epoch: int, steps: list[Capsule] | None) -> None:
        """`steps` is None if one of them needs Python."""
        if steps is not None:
            native.set_chain(self.capsule, steps)
        self.chain = Chain(epoch, is_set=steps is not None)

    def count_call(self) -> None:
        self.calls += 1

    def note_touching_memory(self, function: Callable[..., object], name: str | None) -> None:
        """`name` is that of the C++ below the function that does so, if any does."""
        if name:
            self._touching_memory[function] = name
        else:
            self._touching_memory.pop(function, None)

    def note_origin(self, origin: Origin | None, replay: Replay | None = None) -> None:
        self.origin = origin
        if replay is not None:
            self.replay = replay

    def note_baked(self, fingerprint: str, plain_attributes: Mapping[str, object]) -> None:
        """Takes the values that a compiled graph must find unchanged."""
        self.fingerprint = fingerprint
        for name in self.plain_attributes.keys() - plain_attributes.keys():
            del self.plain_attributes[name]
        self.plain_attributes.update(plain_attributes)

    def stand_in_for(self, parent: Callable[[], Link | None]) -> None:
        """See Note [Stand-ins]."""
        self.stands_in_for = parent
        self._known_mode = self.module().training
        native.divert(self.capsule, True)

    def share_tensors(self) -> None:
        self.shares_tensors = True

    def take_mode(self, mode: bool) -> None:
        """Gives a stand-in the mode that Python has given its replacement."""
        self.module().training = self._known_mode = mode

    def pass_mode_to(self, replacement: nn.Module | None) -> None:
        """If C++ has changed the mode of this stand-in."""
        if replacement is not None and (mode := self.module().training) != self._known_mode:
            self._known_mode = mode
            replacement.train(mode)

    def explain(self, error: Exception) -> None:
        tracers.explain(error)
        address: int | None = getattr(error, "_cpp_failed_in", None)
        failed = None if address is None else shared.links.get(address)
        if failed is None or failed is self:
            return
        modules = self.module().named_modules()
        if path := next((path for path, each in modules if each is failed.module()), None):
            # Each C++ module that the error passes knows a longer path than the one before.
            notes = [note for note in getattr(error, "__notes__", []) if not _names_layer(note)]
            error.__notes__ = [*notes, f"In the layer '{path}' of {type(self.module()).__name__}."]

    def reset(self, function: Callable[..., _T], *args: object) -> _T:
        """Calls a `reset` that may register its state again, as it does for a clone."""
        try:
            return self.call(function, *args)
        except RuntimeError as error:
            if "already defined" not in str(error):
                raise
        with self.running(computes=False):
            return self._reset_afresh(function, args)

    def _reset_afresh(self, function: Callable[..., _T], args: tuple[object, ...]) -> _T:
        """Empties the registries for `reset` to fill, and puts back what Python had added."""
        tensors, children = self.tensors, self.children
        native.clear_registries(self.capsule)
        try:
            return function(self.capsule, *args)
        finally:
            now = {name for entries in native.read_state(self.capsule) for name in entries}
            for name, tensor in tensors.shown.items():
                if name not in now and name not in tensors.from_cpp:
                    native.register_tensor(self.capsule, name, tensor, tensors.is_buffer[name])
            for name, child in children.shown.items():
                if name not in now and name not in children.from_cpp and child is not None:
                    native.set_child(self.capsule, name, child, child)
            self.pull()

    def pull(self) -> None:
        """Shows in Python what C++ has done to this module's tensors and children."""
        module = self.module()
        parameters, buffers, children = native.read_state(self.capsule)
        self.tensors.pull(module, parameters, buffers)
        self.children.pull(module, children)
        self.show_mode()
        module._cpp_pulled()

    def show_mode(self) -> None:
        """Copies C++'s mode: to the module's `__dict__` for pickles, and here for Dynamo."""
        self.shown_mode = vars(self.module())["training"] = native.is_training(self.capsule)

    def refresh(self) -> None:
        if native.changed(self.capsule) and self.module() is not None:
            self.pull()

    def refresh_names(self) -> None:
        """For a container this takes constant time, as each append asks."""
        if not self.is_container or native.child_count(self.capsule) != len(self.children.seen):
            self.refresh()

    def pull_tree(self) -> None:
        for link in self.tree():
            link.refresh()

    def has_own_code(self) -> bool:
        return not all(link.is_libtorch for link in self.tree())

    def tree(self) -> Iterator[Link]:
        yield self
        for child in self.children.links():
            yield from child.tree()

    def named_tree(self, path: str = "") -> Iterator[tuple[str, Link]]:
        """The modules that C++ calls, each with its path and a final dot."""
        yield path, self
        for name in self.children.shown:
            if link := link_of(self.children.called(name)):
                yield from link.named_tree(f"{path}{name}.")


class ComparingLink(ModuleLink):
    """For C++ code that calls torch::equal only to choose a faster way to the same result."""

    def call(self, function: Callable[..., _T], *args: object) -> _T:
        computes = args and isinstance(args[0], Tensor)
        if computes and not is_dynamo_compiling() and not tracers.has_values(args[0]):
            function = tracers.comparing_identity(function)
        return super().call(function, *args)


@contextmanager
def passing(*arguments: object) -> Iterator[None]:
    """Surrounds a call whose arguments may hold modules, or be optimizers."""
    modules = [value for value in leaves(arguments) if is_bound(value)]
    with ExitStack() as stack, given_to_cpp(modules):
        for argument in arguments:
            if is_optimizer(argument):
                argument._cpp_lend()
                stack.enter_context(argument._cpp_synchronized())
        for module in modules:
            stack.enter_context(module._cpp.running(computes=False))
        yield


def _weakly(owner: _T) -> Callable[[], _T]:
    """It gives None once the owner is gone, which only code that starts from an address meets."""
    return cast("Callable[[], _T]", ref(owner))


def _refresh(link: Callable[[], Link | None]) -> None:
    if alive := link():
        alive.refresh()


def _names_layer(note: str) -> bool:
    return note.startswith("In the layer '")
