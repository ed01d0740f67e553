"""The options of a class, as keywords."""

from dataclasses import dataclass

from torchbindgen.model import known_types as known
from torchbindgen.model.cpp_type import CppType
from torchbindgen.model.spec import Class, Option
from torchbindgen.plan import names
from torchbindgen.plan.entities.inventory import Entry
from torchbindgen.plan.ir.expressions import NONE, Annotation, union
from torchbindgen.plan.types.conversions import Conversion, Conversions, Unbindable


@dataclass(frozen=True, kw_only=True)
class BoundOption:
    option: Option
    owner: Class
    name: str
    conversion: Conversion
    accepts: Annotation
    gives: Annotation


def bind_option(
    conversions: Conversions, entry: Entry, owner: Class, option: Option
) -> BoundOption:
    decided = entry.decisions.member(option.name, names.legal(option.name))
    if decided.skip:
        raise Unbindable(decided.skip, remedy=None)
    conversion = conversions.stored(option.type)
    if conversion.refers:
        raise Unbindable(f"{option.type} does not own what it points to")
    if not (conversion.accepts and conversion.gives):
        raise Unbindable(f"{option.type} is mapped in one direction only")
    can_be_empty = option.type == known.TENSOR or option.type.name == known.ANY_MODULE
    empty = [NONE] if can_be_empty else []
    return BoundOption(
        option=option,
        owner=owner,
        name=decided.rename or names.legal(option.name, names.IN_CLASS_BODIES),
        conversion=conversion,
        accepts=union(conversion.accepts, *empty),
        gives=union(conversion.gives, *empty),
    )


def options_of(conversions: Conversions, cpp: CppType) -> dict[str, BoundOption]:
    """The options by C++ name, inherited ones included. Empty unless it is an options class."""
    inventory = conversions.inventory
    entry = inventory.types.get(cpp.decayed)
    if entry is None or not isinstance(entry.spec, Class) or inventory.is_module(entry.spec.cpp):
        return {}
    found: dict[str, BoundOption] = {}
    for owner in inventory.chain(entry.spec):
        for option in owner.options:
            try:
                declarer = inventory.types.get(owner.cpp, entry)
                found.setdefault(option.name, bind_option(conversions, declarer, owner, option))
            except Unbindable:
                continue
    return found
