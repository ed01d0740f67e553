"""One view of every kind of member, so that they can be matched and described alike."""

from dataclasses import dataclass
from typing import TypeAlias

from torchbindgen.model.cpp_type import CppType
from torchbindgen.model.spec import (
    OPERATORS,
    Class,
    Enum,
    Enumerator,
    Field,
    Function,
    Option,
    Parameter,
    Routine,
    Source,
    Spec,
    Variable,
)

Item: TypeAlias = Routine | Field | Option | Enumerator

# The attributes of each kind of spec that list its members.
GROUPS: dict[type[Spec], tuple[str, ...]] = {
    Class: ("constructors", "options", "fields", "methods"),
    Enum: ("values",),
    Function: ("overloads",),
    Variable: (),
}


def is_javadoc_only(sources: tuple[Source, ...]) -> bool:
    """Whether only Javadoc vouches for it, so that its details may be missing or slightly off."""
    return "javadoc" in sources and "header" not in sources


@dataclass(frozen=True, eq=False)
class SpecMember:
    owner: Spec
    group: str
    item: Item

    @property
    def key(self) -> str:
        """What the overloads of one member share, whatever their class is called."""
        is_namesake = self.group == "overloads" and self.owner.name != OPERATORS
        return "" if is_namesake or self.group == "constructors" else self.item.name

    @property
    def name(self) -> str:
        return self.item.name or self.owner.cpp.short_name

    @property
    def sources(self) -> tuple[Source, ...]:
        own = () if isinstance(self.item, Enumerator) else self.item.sources
        return own or (("javadoc",) if is_javadoc_only(self.owner.sources) else ())

    @property
    def javadoc_only(self) -> bool:
        return is_javadoc_only(self.sources)

    @property
    def public(self) -> bool:
        return not isinstance(self.item, Field | Routine) or self.item.access == "public"

    @property
    def is_required(self) -> bool:
        """Whether generated code must know of it even where a spec chooses not to bind it."""
        is_pure = isinstance(self.item, Routine) and self.item.pure
        return self.group == "fields" or not self.public or is_pure

    @property
    def parameters(self) -> tuple[Parameter, ...]:
        return self.item.parameters if isinstance(self.item, Routine) else ()

    @property
    def types(self) -> list[CppType]:
        if isinstance(self.item, Routine):
            return [self.item.returns, *(parameter.type for parameter in self.parameters)]
        return [] if isinstance(self.item, Enumerator) else [self.item.type]

    def __str__(self) -> str:
        item = self.item
        if isinstance(item, Enumerator):
            return f"{item.name} = {item.value}"
        if isinstance(item, Option):
            return f"option {_declaration(item)}"
        text = "static " if item.static else ""
        if isinstance(item, Field):
            return text + _declaration(item)
        if not self.public:
            text = f"{item.access}: {text}"
        if self.group != "constructors":
            text += f"{item.returns} "
        text += f"{self.name}({', '.join(map(_declaration, item.parameters))})"
        return f"{text} const" if item.const else text


def own_members(spec: Spec) -> list[SpecMember]:
    return [
        SpecMember(spec, group, item)
        for group in GROUPS[type(spec)]
        for item in getattr(spec, group)
    ]


def _declaration(item: Parameter | Field | Option) -> str:
    text = f"{item.type} {item.name}".rstrip()
    return text if item.default is None else f"{text} = {item.default}"
