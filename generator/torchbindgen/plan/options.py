"""The options of a class, as keywords."""

from dataclasses import dataclass

from torchbindgen.model.cpp_type import CppType
from torchbindgen.model.spec import Class, Option
from torchbindgen.plan import known_types as known
from torchbindgen.plan import names
from torchbindgen.plan.catalog import Entry
from torchbindgen.plan.conversions import Conversion, Conversions, Unbindable, or_none


@dataclass(frozen=True)
class BoundOption:
    option: Option
    owner: Class
    name: str
    conversion: Conversion

    @property
    def accepts(self) -> str:
        return self._annotation(str(self.conversion.accepts))

    @property
    def gives(self) -> str:
        return self._annotation(str(self.conversion.gives))

    def _annotation(self, annotation: str) -> str:
        empty = self.option.type == known.TENSOR or self.option.type.name == known.ANY_MODULE
        return or_none(annotation) if empty else annotation


def bind_option(
    conversions: Conversions, entry: Entry, owner: Class, option: Option
) -> BoundOption:
    decided = entry.decisions.member(option.name, names.legal(option.name))
    if decided.skip:
        raise Unbindable(decided.skip)
    conversion = conversions.stored(option.type)
    if not (conversion.accepts and conversion.gives):
        raise Unbindable(f"{option.type} is mapped in one direction only")
    return BoundOption(
        option, owner, decided.rename or names.legal(option.name, names.IN_CLASS_BODIES), conversion
    )


def options_of(conversions: Conversions, cpp: CppType) -> dict[str, BoundOption]:
    """By C++ name, inherited ones included. Empty for what is not an options class."""
    catalog = conversions.catalog
    entry = catalog.types.get(cpp.decayed)
    if entry is None or not isinstance(entry.spec, Class) or catalog.is_module(entry.spec.cpp):
        return {}
    found: dict[str, BoundOption] = {}
    for owner in catalog.chain(entry.spec):
        for option in owner.options:
            try:
                declarer = catalog.types.get(owner.cpp, entry)
                found.setdefault(option.name, bind_option(conversions, declarer, owner, option))
            except Unbindable:
                continue
    return found
