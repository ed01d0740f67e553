"""Whether a class is a range or a sequence, going by its `begin`, `size` and `[]`."""

from torchbindgen.model import known_types as known
from torchbindgen.model.spec import Class, Routine
from torchbindgen.plan.entities.inventory import Inventory

ENDS = ("begin", "end")


def range_of(inventory: Inventory, spec: Class) -> Class | None:
    """The class, or that ancestor, whose `begin` and `end` it has."""
    owner, _ = nullary_method(inventory, spec, "begin") or (None, None)
    return owner if owner and owner.element else None


def is_sequence(inventory: Inventory, spec: Class) -> bool:
    """Whether its `[]` takes positions below `size()`, as against the keys of a map."""
    chain = inventory.chain(spec)
    methods = [method for owner in chain for method in owner.methods]
    keys = [
        m.parameters[0].type.decayed for m in methods if m.name == "operator[]" and m.parameters
    ]
    _, size = nullary_method(inventory, spec, "size") or (None, None)
    if not (size and size.returns.decayed.name in known.INTEGERS):
        return False
    held = {field.type.name for owner in chain for field in owner.fields}
    gives_pairs = any(owner.element and owner.element.name == "std::pair" for owner in chain)
    has_no_list = held.isdisjoint({*known.LISTS, known.ARRAY})
    has_keys = not held.isdisjoint(known.MAPS) and (has_no_list or gives_pairs)
    return any(known.INTEGERS.get(key.name, 0) >= 16 for key in keys) and not has_keys


def nullary_method(inventory: Inventory, spec: Class, name: str) -> tuple[Class, Routine] | None:
    """The method that a call with no arguments finds, and its class."""
    for owner in inventory.chain(spec):
        if declared := [method for method in owner.methods if method.name == name]:
            public = (m for m in declared if m.access == "public" and not m.static)
            found = next((method for method in public if not method.parameters), None)
            return (owner, found) if found else None
    return None
