"""The fields of a struct in C++'s order, and how C++ works out defaults that depend on others."""

from collections.abc import Iterator

from torchbindgen.model.cpp_type import ARRAY
from torchbindgen.model.spec import Class, Field
from torchbindgen.plan.entities.inventory import Inventory
from torchbindgen.plan.ir.cpp import BraceItem, Braces


def fields_in_order(inventory: Inventory, spec: Class) -> Iterator[Field]:
    """The fields in the order in which C++ initialises them, with each base's first."""
    for base in inventory.direct_bases(spec):
        if base in inventory.classes:
            yield from fields_in_order(inventory, inventory.classes[base])
    yield from (member for member in spec.fields if not member.static)


def braces_before(inventory: Inventory, spec: Class, target: Field) -> Braces | None:
    """All that stands before a field in the aggregate's braces. None if it cannot be spelled."""
    items: list[BraceItem] = []
    for base in inventory.direct_bases(spec):
        owner = inventory.classes.get(base)
        if owner and any(member is target for member in fields_in_order(inventory, owner)):
            inner = braces_before(inventory, owner, target) if owner.aggregate else None
            return inner and Braces((*items, inner))
        items.append(base)
    for member in (member for member in spec.fields if not member.static):
        if member is target:
            break
        cpp = member.type
        if member.unsupported not in (None, "bit-field") or cpp.is_reference:
            return None
        if cpp.name != ARRAY:
            items.append(member.name)
        elif cpp.args[0].name == ARRAY:
            return None
        else:
            items.append(Braces(tuple((member.name, i) for i in range(int(cpp.args[1].name)))))
    return Braces(tuple(items))
