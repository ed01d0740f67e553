"""Shows a module's parameters and buffers in Python, and passes Python's assignments to C++.

Note [Python's view]
C++ holds a tensor or a child in its registry, and in any number of slots: members, or elements of
members. C++ owns all of them, and Python keeps only a view, by registered name.
- The view shows what the registry holds, or what C++ has assigned to the member of that name if
  that member held it. For a parameter, the new tensor must not be one computed from the old.
- Looking writes nothing to C++, and walks none of its containers.
- An assignment in Python writes the registry, and the slots that hold what the name stood for.
"""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from weakref import ref

import torch
from torch import Tensor
from torch.nn.parameter import is_lazy

from ..core.classes import Capsule
from ..core.links import BoundModule
from ..core.native import invalidate, native, refuse_while_running
from ..core.registry import Entries, Entry, SlotKey, as_registry
from ..core.torch_private import can_set_data, has_storage, use_count
from ..core.walking import bears_name


class Tensors:
    def __init__(self, capsule: Capsule, refresh: Callable[[], None]) -> None:
        self.capsule = capsule
        self.refresh = refresh
        self.shown: dict[str, Tensor | None] = {}
        self.seen: Entries[Tensor] = {}
        self.is_buffer: dict[str, bool] = {}
        self.from_cpp: set[str] = set()
        # Names that Python has unregistered, as pruning does. C++ gets the attribute of that name.
        self.computed: set[str] = set()
        self.pinned: set[str] = set()  # the constructor left these where no slot reaches
        self._replaced: dict[str, ref[torch.UntypedStorage]] = {}
        self._slots: dict[str, set[SlotKey]] = {}  # where the last assignment to each name went
        # A view and the other tensor that the registry had then, for when the view is put back.
        self._displaced: dict[str, tuple[Tensor | None, Tensor | None]] = {}
        self._in_use: dict[str, Tensor | None] = {}

    def pull(
        self, module: BoundModule, parameters: Entries[Tensor], buffers: Entries[Tensor]
    ) -> None:
        entries, before = parameters | buffers, self.shown
        self.shown = {name: before.get(name) for name in self.computed}
        for name in entries:
            last = self.seen.get(name)
            value = self._viewed(entries[name], last, before.get(name), name in buffers)
            self.shown[name] = value
            if last is None or last[0] is not entries[name][0]:
                self.from_cpp.add(name)
                self.pinned.discard(name)
                self._slots.pop(name, None)
            self.is_buffer[name] = name in buffers
            is_parameter = name in parameters and name not in self.computed
            if is_parameter and type(value) is Tensor and _could_be_parameter(value):
                value.__class__ = torch.nn.Parameter  # the same tensor, so nothing is copied
        has_new = bool(entries.keys() - self.seen.keys())
        self.seen = entries
        for name in buffers.keys() & module._buffers.keys():
            if self.shown[name] is not before.get(name):  # this is what torch.export listens to
                torch.nn.Module.__setattr__(module, name, self.shown[name])  # type: ignore[arg-type]
        order = {name: index for index, name in enumerate(module._cpp_class.state_order)}
        registries: list[Mapping[str, Tensor | None]] = [module._parameters, module._buffers]
        for registry, found in zip(registries, (parameters, buffers), strict=True):
            names = [n for n in dict.fromkeys([*registry, *found]) if n in found]
            if has_new:
                names.sort(key=lambda name: order.get(name, len(order)))
            as_registry(registry).show({n: self.shown[n] for n in names if n not in self.computed})

    def _viewed(
        self,
        now: Entry[Tensor],
        before: Entry[Tensor] | None,
        shown: Tensor | None,
        is_buffer: bool,
    ) -> Tensor | None:
        """What a name stands for, given its entry now and when it was last seen."""
        registered, member = now
        if before is None or registered is not before[0]:
            # Nobody saw what the member held, but a registered tensor that is in use has a slot.
            if member is ... or member is None or member is registered:
                return registered
            fits = registered is None or _shape(registered) == _shape(member)
            follows = fits and (is_buffer or member.is_leaf) and not self._has_slot(registered)
            return member if follows else registered
        if member is ... or member is before[1] or before[1] is not shown:
            return shown
        if is_buffer or member is None:
            return member
        return shown if self._is_computed(member, shown) else member

    def _is_computed(self, member: Tensor, parameter: Tensor | None) -> bool:
        """Under no_grad `fc->weight = 2 * raw` is a leaf too, but C++ goes on holding `raw`."""
        if not member.is_leaf or self._has_slot(parameter):
            return True
        is_trainable = member.requires_grad or isinstance(member, torch.nn.Parameter)
        return not is_trainable and parameter is not None and self._is_held_elsewhere(parameter)

    def _has_slot(self, tensor: Tensor | None) -> bool:
        return tensor is not None and bool(native.tensor_slots(self.capsule, tensor))

    def store_parameter(self, name: str, tensor: Tensor | None) -> None:
        self._store(name, tensor, is_buffer=False)

    def store_buffer(self, name: str, tensor: Tensor | None) -> None:
        self._store(name, tensor, is_buffer=True)

    def remove(self, name: str) -> None:
        self.refresh()
        self._release(name)
        if name in self.from_cpp:
            self.computed.add(name)
            invalidate()
        else:
            native.unregister_tensor(self.capsule, name)
            native.mark_seen(self.capsule)
            for each in (self.shown, self.seen, self.is_buffer):
                each.pop(name, None)

    def expect(self, name: str, tensor: Tensor | None) -> None:
        """Prepares for Python to register what is so far only a field, which holds this tensor."""
        self.from_cpp.add(name)
        self.shown[name] = tensor
        self._slots[name] = {
            key for key, field in native.tensor_slots(self.capsule, tensor).items()
            if bears_name(field, name)
        }  # fmt: skip

    def pin(self, name: str) -> None:
        self.pinned.add(name)

    def old_storages(self) -> dict[str, torch.UntypedStorage]:
        """The memory that each name had before it was replaced, where anything still holds it."""
        alive = {}
        for name, weak in list(self._replaced.items()):
            if (storage := weak()) is None:
                del self._replaced[name]
            else:
                alive[name] = storage
        return alive

    def forget_old_storages(self) -> None:
        self._replaced.clear()

    def push_computed(self, module: torch.nn.Module) -> None:
        for name in self.computed:
            is_used = hasattr(type(module), name) or self._slots_of(name)
            self._write(name, getattr(module, name) if is_used else getattr(module, name, None))

    def clear_computed(self) -> None:
        for name in self.computed:
            self._write(name, None)

    def unshown(self) -> dict[str, Tensor]:
        """What the registry holds where the view follows a member instead."""
        return {
            name: registered
            for name, (registered, _) in self.seen.items()
            if registered is not None and registered is not self.shown[name]
        }

    def register_unshown(self, name: str, tensor: Tensor) -> None:
        native.register_tensor(self.capsule, name, tensor, self.is_buffer[name])
        self.seen[name] = (tensor, self.seen[name][1])
        native.mark_seen(self.capsule)

    @contextmanager
    def converting(self, convert: Callable[[Tensor], Tensor]) -> Iterator[None]:
        """Surrounds torch's conversion of the view, and converts what the view does not reach."""
        storages = {name: _storage_of(tensor) for name, tensor in self.shown.items()}
        for name, buffer in self.shown.items():
            if self.is_buffer[name] and buffer is not None and self._is_held_elsewhere(buffer):
                _convert_in_place(buffer, convert)
        unshown = self.unshown()
        with self.swappable():
            yield
        for name, tensor in unshown.items():
            self.register_unshown(name, _convert_in_place(tensor, convert))
        for name, storage in storages.items():
            self._note_replaced(name, storage)

    @contextmanager
    def lending(self, name: str, tensor: Tensor | None) -> Iterator[None]:
        """Has C++ see another tensor under this name, for the length of a call."""
        own = self.shown[name]
        self._write(name, tensor)
        try:
            yield
        finally:
            self._write(name, own)

    @contextmanager
    def swappable(self) -> Iterator[None]:
        """Lets go of the parameters where torch is set to swap their contents, as that demands."""
        swaps = torch.__future__.get_swap_module_params_on_conversion()
        held = {n: t for n, t in self.shown.items() if swaps and n not in self.pinned}
        for name in held:
            self._write(name, None)
        try:
            yield
        finally:
            for name, tensor in held.items():
                if self.shown[name] is None:
                    self._write(name, tensor)

    def _store(self, name: str, tensor: Tensor | None, is_buffer: bool) -> None:
        self.refresh()
        old, is_same_kind = self.shown.get(name), self.is_buffer.get(name) == is_buffer
        if name in self.computed or _shape(old) != _shape(tensor):
            invalidate()  # C++ may trust the shape
        self.computed.discard(name)
        if tensor is old and is_same_kind:
            return
        if tensor is not old:
            self._release(name)
        self.is_buffer[name] = is_buffer
        self._write(name, tensor)
        self._note_replaced(name, _storage_of(old))

    def _note_replaced(self, name: str, old: ref[torch.UntypedStorage] | None) -> None:
        now = _storage_of(self.shown.get(name))
        if old is not None and old() is not None and (now is None or now() is not old()):
            self._replaced[name] = old
            invalidate()

    def _write(self, name: str, tensor: Tensor | None) -> None:
        if _recordings and (storage := _storage_of(tensor)):
            for recording in _recordings:
                recording.append(storage())
        old, slots = self.shown.get(name), self._slots_of(name)
        registered, member = self.seen.get(name, (old, ...))
        if registered is not old and type(old) in (Tensor, torch.nn.Parameter):
            self._displaced[name] = (old, registered)
        is_put_back = name in self._displaced and self._displaced[name][0] is tensor
        registered = self._displaced.pop(name)[1] if is_put_back else tensor
        native.register_tensor(self.capsule, name, registered, self.is_buffer[name])
        native.write_tensor_slots(self.capsule, slots, tensor)
        native.mark_seen(self.capsule)
        self.shown[name], self._slots[name] = tensor, slots
        self.seen[name] = (registered, tensor if member is old else member)

    def _slots_of(self, name: str) -> set[SlotKey]:
        """The C++ members that hold the tensor of this name.

        If `a` and `b` are tied, the member `b_` holds the tensor too, but is no slot of `a`.
        """
        old, last = self.shown.get(name), self._slots.get(name, set())
        if name not in self.from_cpp and old is None:
            return set()
        tied = [other for other, value in self.shown.items() if value is old and other != name]
        taken = {key for other in tied for key in self._slots.get(other, ())}

        def is_its_own(key: SlotKey, field: str) -> bool:
            if key in last or bears_name(field, name):
                return True
            is_anothers = key in taken or any(bears_name(field, other) for other in tied)
            return old is not None and not is_anothers

        slots = native.tensor_slots(self.capsule, old)
        return {key for key, field in slots.items() if is_its_own(key, field)}

    def _is_held_elsewhere(self, tensor: Tensor) -> bool:
        registered = sum(entry[0] is tensor for entry in self.seen.values())
        return use_count(tensor) > 1 + registered + len(native.tensor_slots(self.capsule, tensor))

    def _release(self, name: str) -> None:
        """Checks that C++ can do without the tensor that a name has stood for."""
        refuse_while_running(self.capsule, f"replace '{name}'", by_this_thread=False)
        if name in self.pinned:
            raise RuntimeError(
                f"cannot replace '{name}' of {native.type_name(self.capsule)}: C++ also holds it "
                "where the binding cannot reach (in a class that is not bound, a lambda or a "
                "view), and would go on using the old tensor. Change it in place, or bind the "
                "header that declares the class."
            )
        # A callback may swap it, as functional_call does, while the C++ around it has a pointer.
        if native.running_thread(self.capsule):
            self._in_use.setdefault(name, self.shown.get(name))
        else:
            self._in_use.clear()


def _shape(tensor: Tensor | None) -> torch.Size | None:
    return None if tensor is None or is_lazy(tensor) else tensor.shape


def _could_be_parameter(tensor: Tensor) -> bool:
    """Whether it is a leaf and no parameter yet. See `count_as_parameter` for what is one."""
    return tensor.is_leaf and not isinstance(tensor, torch.nn.Parameter)


def _storage_of(tensor: Tensor | None) -> ref[torch.UntypedStorage] | None:
    is_plain = type(tensor) in (Tensor, torch.nn.Parameter)
    return (
        ref(tensor.untyped_storage())
        if tensor is not None and is_plain and has_storage(tensor)
        else None
    )


@torch.no_grad()
def _convert_in_place(tensor: Tensor, convert: Callable[[Tensor], Tensor]) -> Tensor:
    """Gives the converted tensor, which is the same one unless torch cannot do that."""
    converted = convert(tensor)
    if not can_set_data(tensor, converted):
        return converted.requires_grad_(tensor.requires_grad)
    tensor.data = converted
    return tensor


_recordings: list[list[object]] = []


@contextmanager
def recording_assignments() -> Iterator[list[object]]:
    """Collects the storage of each tensor that C++ is given under a name."""
    recording: list[object] = []
    _recordings.append(recording)
    try:
        yield recording
    finally:
        _recordings[:] = [each for each in _recordings if each is not recording]
