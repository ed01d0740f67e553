"""Puts back what code changes in a model while it runs on fake tensors.

Every tracer does so through `Snapshot`. It holds the C++ fields of the user's own classes, what
C++ has registered, and, if asked, the attributes of Python's modules with the contents of the
containers in them.
"""

import operator
from collections import OrderedDict, UserDict, UserList, deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple, cast

from torch import Tensor
from torch.nn import Module

from ..core.classes import Capsule, Described
from ..core.links import Link
from ..core.native import is_bound, link_of, native
from ..core.walking import bears_name, capsule_of_struct, leaves, read_fields

_MUTABLE = (OrderedDict, dict, list, deque, set)  # an OrderedDict is a dict too, so it comes first
_CONTAINERS = (*_MUTABLE, tuple, UserDict, UserList)
# A hook that was added or removed stays so, as its handle and C++'s diversion are not put back.
_HOOK_DICTS = frozenset(name for name in vars(Module()) if "hooks" in name)
# In a bound module these mirror what C++ has registered, which is put back in C++.
_REGISTRIES = frozenset({"_parameters", "_buffers", "_modules", "_non_persistent_buffers_set"})


class SavedField(NamedTuple):
    owner: object  # a module or a struct
    capsule: Capsule
    name: str
    value: object

    @property
    def is_registered(self) -> bool:
        """Whether Python knows it as a parameter or a buffer."""
        link = link_of(self.owner)
        return link is not None and any(bears_name(self.name, name) for name in link.tensors.shown)

    def now(self) -> "SavedField":
        return self._replace(value=native.read_field(self.capsule, self.name))

    def differs(self) -> bool:
        return _identities(self.now().value) != _identities(self.value)

    def write(self) -> None:
        native.write_field(self.capsule, self.name, self.value)


class _SavedContainer:
    """The items of a dict, list, deque or set.

    It uses the methods of the standard class, as a subclass's may do more, such as write to C++.
    """

    def __init__(self, container: object) -> None:
        self._container = container
        self._base: Any = next(base for base in _MUTABLE if isinstance(container, base))
        self.items = self._items_now()

    def restore(self) -> None:
        """Works in place, as others may hold the container."""
        container, base, items = self._container, self._base, self.items
        now = self._items_now()
        if len(now) == len(items) and all(map(operator.is_, now, items)):
            return
        base.clear(container)
        if isinstance(container, dict):
            for key, value in zip(items[::2], items[1::2], strict=True):
                base.__setitem__(container, key, value)
        elif isinstance(container, set):
            base.update(container, items)
        else:
            base.extend(container, items)

    def _items_now(self) -> list[object]:
        """A dict's keys and values alternate."""
        if isinstance(self._container, dict):
            return [each for pair in self._base.items(self._container) for each in pair]
        return list(self._base.__iter__(self._container))


class Snapshot:
    def __init__(self, links: Iterable[Link], modules: Iterable[Module] = ()) -> None:
        self.all_links = list(dict.fromkeys(links))
        self.links = [link for link in self.all_links if not link.is_libtorch]
        self.owners: dict[int, Described] = {}  # the modules, and the structs in them, by id
        self.fields: list[SavedField] = []
        self.names: set[str] = set()  # of the fields, with those that are structs
        for link in self.links:
            link.refresh()
            self._add_fields(link.module(), link.capsule)
        self._registered = [(k, set(k.tensors.seen), dict(k.children.seen)) for k in self.links]
        self.unregistered: list[str] = []  # what C++ had added, and `restore` has taken out
        modules = list(modules)
        self._attributes = [(vars(module), _attributes(module)) for module in modules]
        self._containers = _containers_in(modules)

    def changed(self) -> list[SavedField]:
        """The fields that differ now, with their old values."""
        return [field for field in self.fields if field.differs()]

    def restore(self, *, but_registered: bool = False) -> None:
        """torch.export itself puts back parameters and buffers, and must see what they became."""
        for field in self.changed():
            if not (but_registered and field.is_registered):
                field.write()
        for current, attributes in self._attributes:
            for name in current.keys() - attributes.keys():
                if not name.startswith("_cpp"):
                    del current[name]
            current.update(attributes)
        for container in self._containers:
            container.restore()
        self._unregister_new()

    def _add_fields(self, owner: Described, capsule: Capsule) -> None:
        self.owners[id(owner)] = owner
        for name, value in read_fields(capsule).items():
            self.names.add(name)
            if not (inner := capsule_of_struct(value)):
                self.fields.append(SavedField(owner, capsule, name, value))
            elif id(value) not in self.owners:  # it is shown where it lies, so it is no copy
                self._add_fields(cast(Described, value), inner)

    def _unregister_new(self) -> None:
        for link, tensors, children in self._registered:
            link.refresh()
            for name in link.tensors.seen.keys() - tensors:
                self.unregistered.append(name)
                native.unregister_tensor(link.capsule, name)
            if added := link.children.seen.keys() - children.keys():
                self.unregistered += added
                native.clear_children(link.capsule)
                for name, (child, _) in children.items():
                    if child is not None:
                        native.set_child(link.capsule, name, child, child)
            if self.unregistered:
                link.pull()


@contextmanager
def preserved(model: Module) -> Iterator[Snapshot]:
    """Leaves a whole model as it was."""
    modules = list(model.modules())
    snapshot = Snapshot(_links_among(modules), modules)
    try:
        yield snapshot
    finally:
        snapshot.restore()


def _links_among(modules: list[Module]) -> list[Link]:
    """The links of these modules and of their stand-ins, which are not children in Python."""
    links: dict[Link, None] = {}
    for link in filter(None, map(link_of, modules)):
        if link not in links:
            links |= dict.fromkeys(link.tree())
    return list(links)


def _attributes(module: Module) -> dict[str, Any]:
    """The module's attributes, without the binding's own records."""
    return {name: value for name, value in vars(module).items() if not name.startswith("_cpp")}


def _containers_in(modules: list[Module]) -> list[_SavedContainer]:
    """The containers in the modules' attributes, and those nested in them at any depth."""
    pending: list[object] = []
    for module in modules:
        left_out = _HOOK_DICTS | _REGISTRIES if is_bound(module) else _HOOK_DICTS
        pending += [value for name, value in _attributes(module).items() if name not in left_out]
    saved = []
    seen = set()  # a container may hold itself
    while pending:
        value = pending.pop()
        if not isinstance(value, _CONTAINERS) or id(value) in seen:
            continue
        seen.add(id(value))
        if isinstance(value, tuple):
            pending += value
        elif isinstance(value, UserDict | UserList):
            pending.append(value.data)
        else:
            saved.append(_SavedContainer(value))
            pending += saved[-1].items
    return saved


def _identities(value: object) -> list[object]:
    keys = list(value) if isinstance(value, dict) else []
    return [*keys, *(id(v) if isinstance(v, Tensor | Module) else repr(v) for v in leaves(value))]
