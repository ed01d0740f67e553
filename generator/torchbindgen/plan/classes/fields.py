"""The fields and options of a class: what C++ exposes, and what Python calls them."""

from dataclasses import dataclass, field, replace

from torchbindgen.model import known_types
from torchbindgen.model.cpp_type import ARRAY, POINTER, CppType
from torchbindgen.model.spec import Class, Field, Option, Routine
from torchbindgen.plan import names
from torchbindgen.plan.calls.routines import Collected
from torchbindgen.plan.classes.aggregates import fields_in_order
from torchbindgen.plan.entities.inventory import Entry
from torchbindgen.plan.ir.cpp import BoundField
from torchbindgen.plan.ir.expressions import Annotation
from torchbindgen.plan.ir.output import Remedy, Status, Subject
from torchbindgen.plan.types.contents import is_stateless_base
from torchbindgen.plan.types.conversions import Conversion, Conversions, Unbindable, Unbuildable
from torchbindgen.plan.types.options import BoundOption, bind_option


@dataclass(frozen=True, kw_only=True)
class PublicField:
    field: Field
    name: str
    accepts: Annotation | None  # None if Python cannot set it
    gives: Annotation
    has_tensors: bool
    doc: str


@dataclass
class Fields:
    """Inherited ones are included, as C++ looks fields up in one table for each class."""

    rows: dict[str, BoundField] = field(default_factory=dict)
    types: dict[str, Field | Option] = field(default_factory=dict)  # of the rows that are copied
    public: list[PublicField] = field(default_factory=list)
    options: list[BoundOption] = field(default_factory=list)
    opaque: list[str] = field(default_factory=list)  # what a copy would lose
    static: list[tuple[Class, Field]] = field(default_factory=list)  # the public ones, by owner
    # Whether C++'s copy constructor leaves nothing shared that Python cannot then copy itself.
    copies_in_cpp: bool = True
    unbound: dict[str, str] = field(default_factory=dict)  # public ones, each with its obstacle


def plan_fields(
    conversions: Conversions, entry: Entry, reserved: frozenset[str], collected: Collected
) -> Fields:
    assert isinstance(entry.spec, Class)
    planner = _FieldPlanner(conversions, entry, reserved, collected)
    for owner in conversions.inventory.chain(entry.spec):
        for option in owner.options:
            planner.add_option(owner, option)
        for member in owner.fields:
            planner.add_field(owner, member)
        members: list[Option | Field | Routine] = [*owner.options, *owner.fields, *owner.methods]
        planner.nearer |= {member.name for member in members}
    for base in entry.spec.bases:
        if base not in conversions.inventory.classes and not is_stateless_base(base):
            planner.add_base(base)
    order = {id(m): i for i, m in enumerate(fields_in_order(conversions.inventory, entry.spec))}
    planner.fields.public.sort(key=lambda public: order.get(id(public.field), len(order)))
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
        self.nearer: set[str] = set()  # the names that derived classes have declared
        assert isinstance(entry.spec, Class)
        self.contents = conversions.contents
        self.has_threads = self.contents.has_threads(entry.spec)
        effects = conversions.inventory.effects_of(entry.spec)
        self.changing = effects.changing_fields if effects else None

    def add_base(self, base: CppType) -> None:
        """Adds a base without a spec, such as a standard container, as if a private field."""
        try:
            conversion = self.conversions.stored(base)
        except Unbindable:
            conversion = Conversion(None, None)
        if conversion.refers or not (conversion.accepts and conversion.gives):
            if not self.entry.decisions.member(str(base)).rebuilt:
                self.fields.opaque.append(str(base))
                self.fields.copies_in_cpp &= self.contents.is_plain(base)
            return
        self.collected.needs |= conversion.needs
        self.fields.rows[str(base)] = BoundField(
            name=str(base),
            label=str(self._subject(str(base))),
            owner=base,
            member="",
            reached_by="base",
            is_hidden=False,
            is_slot=conversion.tensors or conversion.modules,
        )

    def add_option(self, owner: Class, option: Option) -> None:
        try:
            self.conversions.require_compiled(self._subject(option.name))
            bound = bind_option(self.conversions, self._declarer(owner), owner, option)
        except Unbindable as obstacle:
            self._skip(owner, option.name, obstacle)
            if option.storage:
                storage = Field(name=option.storage, type=option.type, access="private")
                self.add_field(owner, storage)
            return
        if all(other.name != bound.name for other in self.fields.options):
            self.fields.options.append(bound)
            self._report(owner, option.name, "bound", f"{self.entry.python}.{bound.name}")
        self.collected.needs |= bound.conversion.needs
        if option.storage:
            self._add_row(owner, option, bound.conversion)

    def add_field(self, owner: Class, member: Field) -> None:
        decided = self._declarer(owner).decisions.member(member.name, names.legal(member.name))
        is_public = member.access == "public"
        if member.static:
            if is_public and member.name not in self.nearer:
                self.fields.static.append((owner, member))
            return
        try:
            self.conversions.require_compiled(self._subject(member.name))
            if member.unsupported:
                return self._add_bits(owner, member)
            conversion = self.conversions.stored(member.type)
            if conversion.refers:
                raise Unbindable(f"{member.type} does not own what it points to")
            if not (conversion.accepts and conversion.gives):
                raise Unbindable(f"{member.type} is mapped in one direction only")
        except Unbindable as obstacle:
            is_bytes = self.contents.is_only_bytes(member.type) and not member.unsupported
            if is_bytes and not (decided.rebuilt or isinstance(obstacle, Unbuildable)):
                row = self._add_row(owner, member, Conversion(None, None))
                self.fields.rows[row.name] = replace(row, access="bytes")
                del self.fields.types[row.name]
            is_fixed_function = member.type.is_function_pointer and not self._changes(member.name)
            harmless = decided.rebuilt or member.type.name in known_types.STATELESS
            harmless = harmless or is_fixed_function or member.name in self.fields.rows
            is_owned = member.type.name == known_types.UNIQUE_PTR  # so its class copies it itself
            self.fields.copies_in_cpp &= is_owned or self.contents.is_plain(member.type)
            if not harmless:
                self.fields.opaque.append(member.name)
            is_shown = not isinstance(obstacle, Unbuildable) and (
                self._add_uncopyable(owner, member) or self._add_view(owner, member)
            )
            if not is_public:  # Python misses it only in a copy
                obstacle.remedy = Remedy("rebuilt")
            elif not (is_shown or decided.skip or member.name in self.nearer):
                self.fields.unbound[names.legal(member.name, self.reserved)] = str(obstacle)
            if not is_shown and (is_public or not harmless):
                unwanted = decided.skip and Unbindable(decided.skip, remedy=None)
                self._skip(owner, member.name, unwanted or obstacle)
            return
        self.fields.copies_in_cpp &= not self.contents.pointees(member.type)
        if decided.rebuilt and not is_public and self.conversions.casters(conversion.needs):
            return
        self.collected.needs |= conversion.needs
        row = self._add_row(owner, member, conversion)
        if is_public:
            is_const = next(node for node in member.type.walk() if node.name != ARRAY).const
            accepts = None if is_const else conversion.accepts
            self._publish(owner, member, row, replace(conversion, accepts=accepts))

    def _add_bits(self, owner: Class, member: Field) -> None:
        """Adds a bit-field, or a number in an anonymous union or struct."""
        cpp = member.type
        is_scalar = self.contents.is_only_bytes(cpp) and not cpp.args and not cpp.const
        if member.access != "public" or not is_scalar or member.name in self.nearer:
            raise Unbindable(str(member.unsupported))
        conversion = self.conversions.stored(cpp)
        self.collected.needs |= conversion.needs
        row = self._add_row(owner, member, conversion)
        self.fields.rows[row.name] = replace(row, access="bits")
        if member.unsupported != "bit-field":  # nothing tells which member holds the value
            self.fields.opaque.append(member.name)
        self._publish(owner, member, row, conversion)

    def _changes(self, name: str) -> bool:
        return self.changing is None or any(f.endswith(f"::{name}") for f in self.changing)

    def _is_guarded(self, member: Field | Option, conversion: Conversion) -> bool:
        """Whether to look inside would race with a thread. Its constructor may have started one."""
        is_direct = member.type == known_types.TENSOR or self.conversions.is_object(member.type)
        if not self.has_threads or is_direct or self.conversions.is_shared(member.type.decayed):
            return False
        return not conversion.modules or self._changes(member.name)

    def _add_uncopyable(self, owner: Class, member: Field) -> bool:
        """Lets the runtime look inside, and Python too where it can. Returns whether Python can."""
        if member.unsupported or member.type.is_reference:
            return False
        conversion = self.conversions.in_place(member.type)
        if conversion is None:
            return False
        is_shown = member.access == "public" and conversion.gives is not None
        if not (is_shown or conversion.tensors or conversion.modules):
            return False
        self.collected.needs |= conversion.needs
        row = self._add_row(owner, member, conversion)
        self.fields.rows[row.name] = replace(row, access="read-only" if is_shown else "opaque")
        del self.fields.types[row.name]
        if is_shown:
            self._publish(owner, member, row, replace(conversion, accepts=None))
        return is_shown

    def _add_view(self, owner: Class, member: Field) -> bool:
        """Adds a public pointer or view, whose object keeps alive what Python assigns to it."""
        cpp = member.type.decayed
        if member.access != "public" or member.unsupported or member.type.is_reference:
            return False
        try:
            conversion = self.conversions.of(cpp)
        except Unbindable:
            return False
        is_mapped = any(node in self.conversions.mapped for node in cpp.walk())
        if is_mapped or not (conversion.gives and (conversion.is_view or conversion.refers)):
            return False
        self.collected.needs |= conversion.needs
        row = self._add_row(owner, member, replace(conversion, tensors=False, modules=False))
        del self.fields.types[row.name]
        if member.type.const or not (conversion.is_view or cpp.name == POINTER):
            self.fields.rows[row.name] = replace(row, access="read-only")
            conversion = replace(conversion, accepts=None)
        self._publish(owner, member, row, conversion)
        return True

    def _publish(
        self, owner: Class, member: Field, row: BoundField, conversion: Conversion
    ) -> None:
        decided = self._declarer(owner).decisions.member(member.name, names.legal(member.name))
        if decided.skip or row.name != member.name:
            self._report(owner, member.name, "skipped", decided.skip or "a derived class hides it")
            return
        assert conversion.gives
        public = PublicField(
            field=member,
            name=decided.rename or names.legal(member.name, self.reserved),
            accepts=conversion.accepts,
            gives=conversion.gives,
            has_tensors=conversion.tensors,
            doc=decided.doc or member.doc,
        )
        self.fields.public.append(public)
        self._report(owner, member.name, "bound", f"{self.entry.python}.{public.name}")

    def _add_row(self, owner: Class, member: Field | Option, conversion: Conversion) -> BoundField:
        row = BoundField(
            name=f"{owner.name}::{member.name}" if member.name in self.fields.rows else member.name,
            label=str(self._subject(member.name)),
            owner=owner.cpp,
            member=member.name,
            reached_by="accessor",
            is_hidden=member.name in self.nearer,
            is_slot=conversion.tensors or conversion.modules,
            type=member.type,
            is_guarded=self._is_guarded(member, conversion),
        )
        if isinstance(member, Field):
            row = replace(row, reached_by="name" if member.access == "public" else "exposure")
        self.fields.rows[row.name] = row
        self.fields.types[row.name] = member
        return row

    def _declarer(self, owner: Class) -> Entry:
        return self.conversions.inventory.types.get(owner.cpp, self.entry)

    def _report(self, owner: Class, member: str, status: Status, detail: str) -> None:
        if self._declarer(owner) is self.entry:  # a bound base reports its own
            self.collected.report(self._subject(member, owner.cpp), status, detail)

    def _skip(self, owner: Class, member: str, obstacle: Unbindable) -> None:
        if self._declarer(owner) is self.entry or isinstance(obstacle, Unbuildable):
            self.collected.skip(self._subject(member, owner.cpp), obstacle)

    def _subject(self, member: str, declarer: CppType | None = None) -> Subject:
        return Subject(self.entry.spec.cpp, member, declarer=declarer)
