"""The fields and options of a class: what C++ exposes, and what Python calls them."""

from dataclasses import dataclass, field

from torchbindgen.model.spec import Class, Field, Option
from torchbindgen.plan import known_types, names
from torchbindgen.plan.catalog import Entry
from torchbindgen.plan.conversions import Conversion, Conversions, Unbindable
from torchbindgen.plan.options import BoundOption, bind_option
from torchbindgen.plan.output import FieldRow, Outcome, Status
from torchbindgen.plan.routines import Collected


@dataclass(frozen=True)
class PublicField:
    field: Field
    name: str
    conversion: Conversion
    doc: str


@dataclass
class Fields:
    """Inherited ones are included, as C++ looks fields up in one table for each class."""

    rows: dict[str, FieldRow] = field(default_factory=dict)
    types: dict[str, Field | Option] = field(default_factory=dict)  # by row
    public: list[PublicField] = field(default_factory=list)
    options: list[BoundOption] = field(default_factory=list)
    opaque: list[str] = field(default_factory=list)


def plan_fields(
    conversions: Conversions, entry: Entry, reserved: frozenset[str], collected: Collected
) -> Fields:
    assert isinstance(entry.spec, Class)
    planner = _FieldPlanner(conversions, entry, reserved, collected)
    for owner in conversions.catalog.chain(entry.spec):
        for option in owner.options:
            planner.add_option(owner, option)
        for member in owner.fields:
            planner.add_field(owner, member)
    return planner.fields


class _FieldPlanner:
    def __init__(
        self, conversions: Conversions, entry: Entry, reserved: frozenset[str], collected: Collected
    ) -> None:
        self.conversions = conversions
        self.entry = entry
        self.reserved = reserved
        self.collected = collected
        self.fields = Fields()
        self.seen: set[str] = set()

    def add_option(self, owner: Class, option: Option) -> None:
        try:
            bound = bind_option(self.conversions, self._declarer(owner), owner, option)
        except Unbindable as obstacle:
            self._report(owner, option.name, "skipped", str(obstacle))
            if option.storage:
                self.add_field(
                    owner, Field(name=option.storage, type=option.type, access="private")
                )
            return
        if all(other.name != bound.name for other in self.fields.options):
            self.fields.options.append(bound)
            self._report(owner, option.name, "bound", f"{self.entry.python}.{bound.name}")
        self.collected.needs |= bound.conversion.needs
        if option.storage:
            self._add_row(owner, option, option.storage, bound.conversion)

    def add_field(self, owner: Class, member: Field) -> None:
        decided = self._declarer(owner).decisions.member(member.name, names.legal(member.name))
        try:
            if member.static or member.unsupported:
                raise Unbindable(member.unsupported or "a static field; add a function for it")
            conversion = self.conversions.stored(member.type)
            if not (conversion.accepts and conversion.gives):
                raise Unbindable(f"{member.type} is mapped in one direction only")
        except Unbindable as obstacle:
            harmless = member.static or decided.rebuilt or member.type.name in known_types.STATELESS
            self.fields.opaque += [member.name] * (not harmless)
            if member.access == "public" or not harmless:
                self._report(owner, member.name, "skipped", decided.skip or str(obstacle))
            return
        self.collected.needs |= conversion.needs
        row = self._add_row(owner, member, member.name, conversion)
        if member.access != "public":
            return
        if decided.skip or row != member.name:
            self._report(owner, member.name, "skipped", decided.skip or "a derived class hides it")
            return
        name = decided.rename or names.legal(member.name, self.reserved)
        self.fields.public.append(PublicField(member, name, conversion, decided.doc or member.doc))
        self._report(owner, member.name, "bound", f"{self.entry.python}.{name}")

    def _add_row(
        self, owner: Class, member: Field | Option, storage: str, conversion: Conversion
    ) -> str:
        # Qualified only where a nearer class has a member of that name.
        access = f"{owner.cpp}::{storage}" if storage in self.seen else storage
        name = f"{owner.name}::{member.name}" if member.name in self.fields.rows else member.name
        self.seen.add(storage)
        is_slot = conversion.tensors or conversion.modules
        self.fields.rows[name] = FieldRow(name=name, access=access, is_slot=is_slot)
        self.fields.types[name] = member
        return name

    def _declarer(self, owner: Class) -> Entry:
        return self.conversions.catalog.types.get(owner.cpp, self.entry)

    def _report(self, owner: Class, member: str, status: Status, detail: str) -> None:
        if self._declarer(owner) is self.entry:  # a bound base reports its own
            self.collected.outcomes.append(
                Outcome(f"{self.entry.spec.cpp}::{member}", status, detail)
            )
