"""What a value of a type holds, and what it may point to. Keeping alive and copying go by this."""

from collections.abc import Iterator
from functools import cache

from torchbindgen.model import known_types as known
from torchbindgen.model.cpp_type import ARRAY, POINTER, VOID, CppType
from torchbindgen.model.spec import Class, Enum
from torchbindgen.plan import names
from torchbindgen.plan.entities.inventory import Inventory

ANYTHING = VOID  # among pointees or parts: a type that nothing here can see into
_CHAR = CppType("char")
_NUMBERS = frozenset({*known.INTEGERS, *known.FLOATS, "bool", "std::byte"})
_WRAPPERS = frozenset({*known.HOLDING_VALUES, *known.OWNING_POINTERS, known.HOLDER})


class Contents:
    def __init__(self, inventory: Inventory) -> None:
        self.inventory = inventory
        self.parts = cache(self._parts)

    def pointees(self, cpp: CppType) -> set[CppType]:
        """The types that a value may point to without owning them."""
        return {target for part in self.parts(cpp) for target in self._targets(part)}

    def could_point_into(self, holder: CppType, source: CppType) -> bool:
        """Whether a holder has a pointer that could lead to the source, or to a part of it."""
        pointees, parts = self.pointees(holder), self.parts(source)
        if known.STRING in parts:
            parts |= {_CHAR}
        if known.TENSOR in parts and any(each.name in _NUMBERS for each in pointees):
            return True
        return ANYTHING in pointees or ANYTHING in parts or not pointees.isdisjoint(parts)

    def is_plain(self, cpp: CppType) -> bool:
        """Whether a copy in C++ has nothing in common with its original."""
        sharing = (known.TENSOR.name, "at::Generator", known.HOLDER, *known.OWNING_POINTERS)
        return not self.pointees(cpp) and not any(
            part.name in sharing or self.inventory.is_module(part) for part in self.parts(cpp)
        )

    def is_only_bytes(self, cpp: CppType) -> bool:
        """Whether its bytes are all that there is to it, as with a random engine."""
        if cpp.name in (ARRAY, known.ARRAY, "std::atomic"):
            return self.is_only_bytes(cpp.args[0].decayed)
        is_bytes = cpp.name in _NUMBERS or known.ONLY_BYTES.fullmatch(cpp.name)
        return bool(is_bytes and not cpp.scope) or self._is_enum(cpp)

    def has_threads(self, spec: Class) -> bool:
        """Whether it has a thread or a lock of its own."""
        marks = known.THREADS | known.STATELESS
        fields = (field for owner in self.inventory.chain(spec) for field in owner.fields)
        return any(node.name in marks for field in fields for node in field.type.walk())

    def _parts(self, cpp: CppType) -> frozenset[CppType]:
        """The type itself and all that it owns, derived classes and bases included."""
        found: set[CppType] = set()
        pending = [cpp]
        while pending:
            part = pending.pop()
            part = part if part.is_reference else part.decayed
            if part not in found:
                found.add(part)
                pending += self._owned_by(self.inventory.holders.get(part, part))
        return frozenset(found)

    def _owned_by(self, cpp: CppType) -> Iterator[CppType]:
        if cpp.name in _WRAPPERS and not cpp.scope:
            yield from (each for each in cpp.args if each.name[0] not in "-0123456789")
        elif names.is_libtorch(cpp) or self._targets(cpp):
            return
        elif cpp in self.inventory.classes:
            for spec in self.inventory.family(cpp):
                yield from (base for base in spec.bases if not is_stateless_base(base))
                yield spec.cpp
                for owner in self.inventory.chain(spec):
                    yield from (field.type for field in owner.fields if not field.static)
                    yield from (option.type for option in owner.options)
        elif not self._is_leaf(cpp):
            yield ANYTHING

    def _targets(self, cpp: CppType) -> list[CppType]:
        if cpp.name == known.STRING_VIEW:
            return [_CHAR]
        if cpp == ANYTHING or cpp.name == known.FUNCTION:
            return [ANYTHING]
        is_indirect = cpp.is_reference or cpp.name == POINTER or cpp.name in known.VIEWS
        return [cpp.args[0].decayed] if is_indirect else []

    def _is_leaf(self, cpp: CppType) -> bool:
        is_known = cpp.name in (*known.VALUES, *known.CASTERS, *known.STATELESS, *known.EXCEPTIONS)
        return is_known or self.is_only_bytes(cpp)

    def _is_enum(self, cpp: CppType) -> bool:
        entry = self.inventory.types.get(cpp)
        return entry is not None and isinstance(entry.spec, Enum)


def is_stateless_base(base: CppType) -> bool:
    """Whether a copy loses nothing by leaving this base, which has no spec, to its constructor."""
    return names.is_libtorch(base) or base.name == "std::enable_shared_from_this"
