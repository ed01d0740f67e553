"""Keeps a module's children the same in Python and in C++, and refuses what C++ could not call."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any
from weakref import ref

from torch.nn import Module

from .native import native, refuse_while_running, touch
from .tensors import Key

Slots = dict[Key, tuple[str, Module | None, str]]  # the field, what it holds, and its kind


def link_of(module: object) -> Any:
    """None for a module written in Python. Any generated package's modules have one."""
    return module._cpp if hasattr(type(module), "_cpp_name") else None  # type: ignore[attr-defined]


def cpp_type(module: Module | None) -> str:
    link = link_of(module)
    return str(native.type_name(link.capsule)) if link else f"Python {type(module).__name__}"


def _is_list_or_dict(module: Module | None) -> bool:
    return bool(getattr(type(module), "_cpp_only_holds", False))


class Children:
    def __init__(self, capsule: object, owner: Module) -> None:
        self.capsule = capsule
        self.owner = ref(owner)
        self.is_container: bool = getattr(owner, "_cpp_is_container", False)
        self.held: dict[str, Module | None] = {}
        self.slots: Slots = {}  # also keeps alive the members that are not registered
        self.routes: dict[str, list[Key]] = {}
        self.from_cpp: dict[str, str] = {}  # the C++ type of each child that C++ registered
        self.item_types: set[str] = set()  # those that C++ expects of a list's or a dict's items
        self.pinned: set[str] = set()  # C++ also holds these where no slot reaches
        self.adapted: set[str] = set()

    def is_type_erased(self, name: str) -> bool:
        """Whether C++ holds the child only in AnyModules, through which it can call Python."""
        return {self.slots[key][2] for key in self.routes.get(name, ())} == {"any"}

    def is_used_by_cpp(self, name: str) -> bool:
        return name in self.from_cpp or bool(self.routes.get(name))

    def store(self, name: str, child: Module | None) -> None:
        if name not in self.held or self.held[name] is not child:
            self.replace(self.held | {name: child})

    def remove(self, name: str) -> None:
        self.replace({other: child for other, child in self.held.items() if other != name})

    def expect(self, name: str, field: str) -> None:
        """Prepares for Python to register a module that is so far only a field."""
        self.routes[name] = [key for key, slot in self.slots.items() if slot[0] == field]

    def replace(self, children: Mapping[str, Module | None]) -> None:
        refuse_while_running(self.capsule, "change the children", by_this_thread=True)
        names = dict.fromkeys([*self.held, *children])
        changed = [name for name in names if self.held.get(name) is not children.get(name)]
        for name in changed:
            self.check(name, children.get(name))
        if not self.is_container:
            for name in changed:
                self._write_route(name, child := children.get(name))
                if _is_list_or_dict(child):
                    link_of(child).children.item_types |= self._item_types_of(name)
        self.held = dict(children)
        native.set_children(self.capsule, {n: c for n, c in children.items() if c is not None})
        self._note(native.read_slots(self.capsule)[1])
        native.mark_seen(self.capsule)
        touch()

    def adapt(self, name: str) -> None:
        """Makes C++ call a type-erased child through Python, whenever it is not plain."""
        if name not in self.adapted:
            self._write_route(name, self.held[name])
            self.adapted.add(name)

    def pull(self, module: Any, registered: dict[str, Module], slots: Slots) -> None:
        children: dict[str, Module | None] = {n: None for n, c in self.held.items() if c is None}
        for name, child in registered.items():
            members = [slots[key][1] for key in self.routes.get(name, ()) if key in slots]
            reassigned = members and child is self.held.get(name) and child not in members
            children[name] = members[0] if reassigned and not self.is_container else child
        new = [name for name, child in children.items() if child is not self.held.get(name)]
        if new or children.keys() != self.held.keys():
            touch()
        order = {name: index for index, name in enumerate(module._cpp_state_order)}
        self.held = dict(sorted(children.items(), key=lambda item: order.get(item[0], len(order))))
        self.from_cpp.update({name: cpp_type(children[name]) for name in new})
        if _is_list_or_dict(module):
            self.item_types.update(self.from_cpp.values())
        self.pinned.difference_update(new)
        self.adapted.clear()
        if any(children[name] is not child for name, child in registered.items()):
            native.set_children(self.capsule, {n: c for n, c in children.items() if c is not None})
        self._note(slots)
        module._modules.show(self.held)

    def _note(self, slots: Slots) -> None:
        keys_of = defaultdict(list)
        for key, (_, held, _) in slots.items():
            keys_of[id(held)].append(key)
        self.slots = slots
        if self.is_container:
            self.routes.clear()
        for name, child in self.held.items():
            # A module that fills two members keeps a route to each, so either can be replaced.
            kept = [k for k in self.routes.get(name, ()) if k in slots and slots[k][1] is child]
            self.routes[name] = kept or (keys_of[id(child)] if child is not None else [])
        links = filter(None, map(link_of, self.held.values()))
        native.watch_children(self.capsule, [link.capsule for link in links])

    def _write_route(self, name: str, child: Module | None) -> None:
        for key in self.routes.get(name, ()):
            if not native.write_module_slot(self.capsule, key, child):
                raise self._refusal(
                    name, child, f"the member '{self.slots[key][0]}' cannot hold it"
                )

    def check(self, name: str, child: Module | None) -> None:
        if child is not None and any(module is self.owner() for module in child.modules()):
            raise ValueError(f"'{name}' contains its own parent, which C++ cannot hold")
        if name in self.pinned:
            raise self._refusal(
                name, child, "C++ also holds the old one, out of the binding's reach"
            )
        route = self.routes.get(name, ())
        if child is None:
            # An AnyModule checks that it is not empty; a holder's operator() does not.
            slots: Slots = native.read_slots(self.capsule)[1]
            filled = {slots[key][2] for key in route if key in slots and slots[key][1] is not None}
            if filled - {"any"} and name in self.from_cpp and not self.is_container:
                raise self._refusal(name, child, "C++ would follow a null pointer")
            return
        # C++ casts what it takes out of a list, a dict or its registry, and does not check.
        expected = {self.from_cpp[name]} if name in self.from_cpp and not route else set()
        self._expect_type(name, child, self.item_types if self.is_container else expected)
        if not self.is_container and _is_list_or_dict(child):
            for key, item in child._modules.items():
                self._expect_type(f"{name}.{key}", item, self._item_types_of(name))

    def _item_types_of(self, name: str) -> set[str]:
        link = link_of(self.held.get(name))
        return set(link.children.item_types) if link else set()

    def _expect_type(self, name: str, child: Module | None, expected: set[str]) -> None:
        if expected and cpp_type(child) not in expected:
            raise self._refusal(name, child, f"C++ calls it as a {' or '.join(sorted(expected))}")

    def _refusal(self, name: str, child: Module | None, reason: str) -> TypeError:
        wanted = "nothing" if child is None else f"a {cpp_type(child)}"
        owner = native.type_name(self.capsule)
        return TypeError(f"cannot make '{name}' of {owner} {wanted}: {reason}")
