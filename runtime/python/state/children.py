"""Shows a module's children in Python, and lets any module replace one.

The view follows Note [Python's view] in tensors.py.

Note [Stand-ins]
C++ holds a child as one class, so a module of another class cannot take its place there. The old
child then stays as a stand-in, and calls of its forward are diverted to the replacement.
- Within one parent a stand-in serves one replacement, and is not also a child. Where it would be,
  a copy stands in.
- The replacement may call the stand-in, as a wrapper does: Python's own calls are never diverted.
- The registry holds the replacement, unless the registry is C++'s only way to the child, or the
  stand-in has the replacement's tensors.
- When C++ changes the mode of a stand-in, the replacement follows.
"""

import copy
from collections.abc import Callable, Mapping

from torch import nn
from torch.nn import Module

from ..core.classes import Capsule
from ..core.links import BoundModule, Link
from ..core.native import invalidate, is_bound, is_generated, link_of, native, refuse_while_running
from ..core.registry import Entries, Entry, SlotKey, as_registry
from ..core.walking import bears_name, leaves


def cpp_type(module: Module | None) -> str:
    link = link_of(module)
    return link.type_name if link else f"Python {type(module).__name__}"


def only_holds(module: Module | None) -> bool:
    return isinstance(module, nn.ModuleList | nn.ModuleDict | nn.ParameterList | nn.ParameterDict)


def _mirrors(stand_in: BoundModule | None, child: Module | None) -> bool:
    """Whether the stand-in has all that the child has, as `use_torch_layers` leaves it."""
    if stand_in is None or not stand_in._cpp.shares_tensors:
        return False
    twin = stand_in._cpp_class.twin
    return twin is not None and type(child) is twin.cls


def _viewed(
    now: Entry[Module], before: Entry[Module] | None, shown: Module | None
) -> Module | None:
    """What a name stands for, given its entry now and when it was last seen."""
    registered, member = now
    if before is None or registered is not before[0]:
        return registered if member is None or member is ... else member
    return shown if member is before[1] or member is ... else member


def _identities(children: Mapping[str, Module | None]) -> list[tuple[str, int]]:
    return [(name, id(child)) for name, child in children.items()]


def _would_be_cast(child: Module | None, old: Module | None) -> bool:
    """C++ knows the class of what it has made, and may cast a pointer to any module back to it."""
    link = link_of(old)
    if child is None or link is None or cpp_type(child) == link.type_name:
        return False
    if link.origin is None or link.origin.kind != "member":
        return False
    bases = [b for b in type(old).__mro__ if is_generated(b) and vars(b)["_cpp_class"].name]
    return not isinstance(child, tuple(bases))


class Children:
    """The submodules of a module that keeps them in C++ members. `Items` is for containers."""

    def __init__(self, link: Callable[[], Link], capsule: Capsule) -> None:
        self.link = link  # weak
        self.capsule = capsule
        self.shown: dict[str, Module | None] = {}
        self.seen: Entries[Module] = {}
        self.from_cpp: set[str] = set()
        self.stand_ins: dict[str, BoundModule] = {}
        # For a container, one item of each class that C++ may cast its items to.
        self.examples: Mapping[str, BoundModule] = {}
        self._members: dict[str, list[Module]] = {}  # what Python has seen in each field
        self._slots: dict[str, set[SlotKey]] = {}  # where the last assignment to each name went
        self._adapted: set[str] = set()

    def called(self, name: str) -> Module | None:
        """The module that C++ calls for this name."""
        return self.stand_ins.get(name, self.shown.get(name))

    def links(self) -> list[Link]:
        modules = {id(m): m for m in (*self.shown.values(), *self.stand_ins.values())}
        return list(filter(None, map(link_of, modules.values())))

    def pull(self, module: BoundModule, entries: Entries[Module]) -> None:
        empty = {name: None for name, child in self.shown.items() if child is None}
        found: dict[str, Module | None] = {}
        for name, entry in entries.items():
            before = self.shown.get(name)
            found[name] = _viewed(entry, self.seen.get(name), before)
            if found[name] is None or found[name] is self.stand_ins.get(name):
                found[name] = entry[0] if before is None else before
            elif found[name] is not before:
                self.from_cpp.add(name)
                self.stand_ins.pop(name, None)
                self._slots.pop(name, None)
                self._adapted.discard(name)
                self._note_use(found[name], None)
        order = {name: index for index, name in enumerate(module._cpp_class.state_order)}
        found = dict(sorted((empty | found).items(), key=lambda x: order.get(x[0], len(order))))
        self.seen = entries
        if _identities(found) != _identities(self.shown):
            self.shown = found
            self.stand_ins = {n: each for n, each in self.stand_ins.items() if n in found}
            as_registry(module._modules).show(found)
            self._watch()

    def store(self, name: str, child: Module | None) -> None:
        if name in self.shown:
            self.link().refresh()
        else:
            self.link().refresh_names()
        if name in self.shown and self.shown[name] is child:
            return
        refuse_while_running(self.capsule, "change the children", by_this_thread=True)
        self.check(name, child)
        is_new, had_none = name not in self.shown, self.shown.get(name) is None
        self._place(name, child)
        self.shown[name] = child
        if child is None or (had_none and not is_new):
            self._register_all()
        else:
            self._register(name, child)
        if is_new and child is not None and self.link().is_container and name not in self.stand_ins:
            link = link_of(child)
            native.note_appended(self.capsule, link.capsule if link else None)
        else:
            self._watch()
            native.mark_seen(self.capsule)
        invalidate()

    def remove(self, name: str) -> None:
        self.replace({other: child for other, child in self.shown.items() if other != name})

    def replace(self, children: Mapping[str, Module | None]) -> None:
        """Takes these children, in this order."""
        refuse_while_running(self.capsule, "change the children", by_this_thread=True)
        names = dict.fromkeys([*children, *self.shown])
        changed = [name for name in names if self.shown.get(name) is not children.get(name)]
        for name in changed:
            self.check(name, children.get(name))
        self._place_all({name: children.get(name) for name in changed})
        self.shown = dict(children)
        self.stand_ins = {name: each for name, each in self.stand_ins.items() if name in children}
        self._register_all()
        self._watch()
        native.mark_seen(self.capsule)

    def check(self, name: str, child: Module | None) -> None:
        owner = self.link().module()
        if child is not None and any(module is owner for module in child.modules()):
            raise ValueError(f"'{name}' contains its own parent, which C++ cannot hold")

    def share_tensors(self, name: str) -> None:
        """Has the stand-in for a name, if there is one, take the tensors of its replacement."""
        if name in self.stand_ins:
            self.stand_ins[name]._cpp.share_tensors()
            self._register_all()
            native.mark_seen(self.capsule)

    def is_used_by_cpp(self, name: str) -> bool:
        return name in self.from_cpp or bool(self._slots.get(name))

    def adapt(self, name: str) -> bool:
        """Makes C++ call the child through Python, if it holds it only in AnyModules."""
        if name not in self._adapted and not native.running_thread(self.capsule):
            slots = self._slots_of(name)
            if slots and all(slots.values()):
                native.write_module_slots(self.capsule, set(slots), self.shown[name])
                self._adapted.add(name)
        return name in self._adapted

    def register_field(self, name: str, field: str, child: Module) -> None:
        """Assigns to what is so far only a field."""
        if (field, 0) not in native.module_slots(self.capsule):
            return native.write_field(self.capsule, field, child)  # which says what it takes
        self._slots[name] = {(field, 0)}
        if (held := native.read_field(self.capsule, field)) is not None:
            self.stand_ins[name] = held
        try:
            self.link().module()._modules[name] = child
        except TypeError:
            del self._slots[name]
            self.stand_ins.pop(name, None)
            raise

    def keep_members(self, field: str, value: object) -> None:
        """A module that is not registered has no other owner in Python, and may have hooks."""
        if isinstance(value, Module | list | dict):
            self._members[field] = [leaf for leaf in leaves(value) if isinstance(leaf, Module)]

    def keep_member(self, field: str, member: Module) -> None:
        self._members.setdefault(field, []).append(member)

    def rewrap(self, old: Module, new: Module) -> None:
        """Notes that a child's C++ object has passed to another Python object."""
        self.shown = {name: new if child is old else child for name, child in self.shown.items()}
        for name, (registered, member) in self.seen.items():
            self.seen[name] = (
                new if registered is old else registered,
                new if member is old else member,
            )

    def serve(self, is_divertible: bool, predecessor: Module | None) -> None:
        """Notes that C++ now holds this module, in place of the predecessor."""

    def set_examples(self, examples: Mapping[str, BoundModule]) -> None:
        """Does nothing here, as only a container has example items."""

    def check_type(self, name: str, child: Module | None) -> None:
        """Raises if C++ would cast this child to another class."""

    def _place_all(self, changes: Mapping[str, Module | None]) -> None:
        for name, child in changes.items():
            self._place(name, child)

    def _place(self, name: str, child: Module | None) -> None:
        """Writes the slots for a name, or appoints a stand-in."""
        old, slots = self.called(name), self._slots_of(name)
        is_erased, is_captured = bool(slots) and all(slots.values()), self._is_captured(name)
        if not slots and name not in self.from_cpp:
            return
        if child is None and old is not None and name in self.from_cpp and not is_erased:
            raise self._refusal(name, child, "C++ would follow a null pointer")
        if not is_erased:
            self._check_items(name, child, old)
        serves_another = any(n != name and s is child for n, s in self.stand_ins.items())
        is_cast = not is_erased and self._can_divert() and _would_be_cast(child, old)
        fits = not (serves_another or is_cast) and (slots or cpp_type(child) == cpp_type(old))
        if fits and native.write_module_slots(self.capsule, set(slots), child):
            self._note_use(child, old)
            self.stand_ins.pop(name, None)
            if is_captured and old is not child and is_bound(old):
                self._appoint(name, old)
        else:
            stand_in = self._stand_in(name, child, old, "the member cannot hold it")
            if stand_in is not old:
                native.write_module_slots(self.capsule, set(slots), stand_in)
        self._slots[name] = set(slots)
        if is_erased:
            self._adapted.add(name)
        else:
            self._adapted.discard(name)

    def _stand_in(self, name: str, child: Module | None, old: Module | None, why: str) -> Module:
        is_list_for_list = isinstance(child, nn.ModuleList | nn.ModuleDict) and only_holds(old)
        if not is_bound(old) or not self._can_divert():
            raise self._refusal(name, child, why)
        if only_holds(old) and not is_list_for_list:
            raise self._refusal(name, child, "C++ takes its items out, and does not call it")
        if any(other != name and self.called(other) is old for other in self.shown):
            old = copy.deepcopy(old, {id(t): t for t in (*old.parameters(), *old.buffers())})
        self._appoint(name, old)
        return old

    def _appoint(self, name: str, stand_in: BoundModule) -> None:
        self.stand_ins[name] = stand_in
        stand_in._cpp.stand_in_for(self.link)

    def _can_divert(self) -> bool:
        return self.link().can_divert_children

    def _slots_of(self, name: str) -> dict[SlotKey, bool]:
        """The C++ members that hold the child of this name, and whether each takes any module."""
        old, last = self.called(name), self._slots.get(name, set())
        if name not in self.from_cpp and not last:
            return {}
        tied = [other for other in self.shown if other != name and self.called(other) is old]
        taken = {key for other in tied for key in self._slots.get(other, ())}

        def is_its_own(key: SlotKey, field: str, held: Module | None) -> bool:
            if key in last:
                return held is old or held is self.shown.get(name)
            if held is not old:
                return False
            if bears_name(field, name):
                return True
            is_anothers = key in taken or any(bears_name(field, other) for other in tied)
            return old is not None and not is_anothers

        return {
            key: is_erased
            for key, (field, held, is_erased) in native.module_slots(self.capsule).items()
            if is_its_own(key, field, held)
        }

    def _is_captured(self, name: str) -> bool:
        """Whether C++ holds the child where no slot reaches, as a lambda does."""
        link = link_of(self.shown.get(name))
        if link is None or not self._can_divert() or name in self.stand_ins:
            return False
        is_shared = sum(child is self.shown[name] for child in self.shown.values()) > 1
        return not is_shared and (0, name) in native.held_elsewhere([self.capsule, link.capsule])

    def _check_items(self, name: str, child: Module | None, old: Module | None) -> None:
        """C++ casts what it takes out of a list or a dict, and does not check."""
        if child is not None and only_holds(child) and (link := link_of(old)):
            for key, item in child._modules.items():
                link.children.check_type(f"{name}.{key}", item)

    def _note_use(self, child: Module | None, old: Module | None) -> None:
        if link := link_of(child):
            link.children.serve(self._can_divert(), old)

    def _register(self, name: str, child: Module) -> None:
        stand_in = self.stand_ins.get(name)
        is_only_way = stand_in is not None and not self._slots.get(name)
        registered = self.stand_ins[name] if is_only_way or _mirrors(stand_in, child) else child
        native.set_child(self.capsule, name, registered, registered)
        member = self.seen.get(name, (None, ...))[1]
        if member is not ...:
            slots = native.module_slots(self.capsule).items()
            member = next((held for (top, _), (_, held, _) in slots if bears_name(top, name)), ...)
        self.seen[name] = (registered, member)

    def _register_all(self) -> None:
        native.clear_children(self.capsule)
        self.seen = {n: e for n, e in self.seen.items() if self.shown.get(n) is not None}
        for name, child in self.shown.items():
            if child is not None:
                self._register(name, child)

    def _watch(self) -> None:
        native.watch_children(self.capsule, [link.capsule for link in self.links()])
        invalidate()

    def _refusal(self, name: str, child: Module | None, reason: str) -> TypeError:
        wanted = "nothing" if child is None else f"a {cpp_type(child)}"
        return TypeError(f"cannot make '{name}' of {self.link().type_name} {wanted}: {reason}")
