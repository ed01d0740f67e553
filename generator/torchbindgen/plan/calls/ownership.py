"""What must stay alive after a call, in case C++ has kept an address from it.

A body shows where its addresses go. Without one, an address may go wherever a pointer could hold
it. libtorch's own functions are known to copy all but the objects that they take by mutable
reference. docs/ownership.md has these rules as users see them.
"""

from collections.abc import Iterator
from dataclasses import dataclass

from torchbindgen.model import known_types as known
from torchbindgen.model.cpp_type import POINTER, VOID, CppType
from torchbindgen.model.effects import Escape, Operand
from torchbindgen.model.spec import Routine
from torchbindgen.plan import names
from torchbindgen.plan.calls.buffers import points_to_elements
from torchbindgen.plan.ir.cpp import Keep
from torchbindgen.plan.types.conversions import Conversions


@dataclass(frozen=True, kw_only=True)
class Ownership:
    conversions: Conversions
    owner: CppType
    routine: Routine
    constructs: bool
    has_object: bool  # it is a method
    stated: tuple[str, ...]  # the parameters that an override says are kept

    def keeps(self) -> tuple[Keep, ...]:
        found = (self._keep(escape) for escape in self._escapes())
        return tuple(dict.fromkeys(keep for keep in found if keep))

    def lends(self) -> tuple[int, ...]:
        """The converted values over which a tensor in the result may lie."""
        if names.is_libtorch(self.owner) or self.constructs:
            return ()
        if known.TENSOR not in self.conversions.contents.parts(self.routine.returns.decayed):
            return ()
        return tuple(i for i in self._shown() if not self._is_shared(i))

    def _escapes(self) -> Iterator[Escape]:
        effects, parameters = self.routine.effects, self.routine.parameters
        if names.is_libtorch(self.owner):
            taken = (i for i, p in enumerate(parameters) if p.type.is_mutable_reference)
            yield from (Escape(i, "this") for i in taken if self.constructs and self._is_object(i))
            return
        if effects:
            # What is handed to an unseen function escapes everywhere, which `_possible` refines.
            yield from (each for each in effects.escapes if each.variable or not effects.unseen)
        if effects is None or effects.unseen:
            yield from self._possible()
        for index, parameter in enumerate(parameters):
            # A constructor runs once, so keeping its temporaries costs next to nothing.
            is_temporary = self.constructs and index in self._shown() and not self._is_shared(index)
            is_taken = parameter.type.decayed.name == known.UNIQUE_PTR
            if is_temporary or is_taken or parameter.name in self.stated:
                if self.constructs or self.has_object:
                    yield Escape(index, "this")
                else:
                    yield Escape(index, "result" if is_taken else "static")

    def _possible(self) -> Iterator[Escape]:
        routine, pointees = self.routine, self.conversions.contents.pointees
        operands: list[Operand] = [i for i in self._shown() if not self._is_costly(i)]
        holders: list[Operand] = [
            index
            for index, parameter in enumerate(routine.parameters)
            if _is_mutable(parameter.type) and self._is_object(index)
        ]
        if self.constructs or (self.has_object and not routine.const and routine.name != "forward"):
            holders.append("this")
        if self.has_object:
            operands.append("this")
        for source in operands:
            # Most functions take a const reference only to read it, and are called in loops.
            is_read = isinstance(source, int) and _is_const_reference(
                routine.parameters[source].type
            )
            for holder in holders:
                if pointees(self._type_of(holder)):
                    is_latest = is_read and not self._is_object(source)
                    yield Escape(source, holder, "latest" if is_latest else "")
            yield Escape(source, "result")
            if not (self.has_object or self.constructs or holders) and routine.returns == VOID:
                yield Escape(source, "static", "latest" if is_read else "")

    def _keep(self, escape: Escape) -> Keep | None:
        source, holder = escape.source, escape.holder
        count, contents = len(self.routine.parameters), self.conversions.contents
        if source == holder or any(isinstance(x, int) and x >= count for x in (source, holder)):
            return None
        if source == "this" and not self.has_object:
            return None  # a constructor's object has no Python half yet
        if holder == "static":
            return Keep(source, holder, replaces=bool(escape.variable))
        if holder == "this" and not (self.constructs or self.has_object):
            return None
        kept = self.routine.returns if holder == "result" else self._type_of(holder)
        if holder == "result" and (kept.is_reference or kept.name == POINTER):
            # The runtime ties a reference to the objects of the call, and copies text.
            is_converted = isinstance(source, int) and not self._is_shared(source)
            return Keep(source, holder) if is_converted and kept.decayed != known.C_STRING else None
        has_pointers = bool(contents.pointees(kept)) or names.is_libtorch(self.owner)
        is_in_tensor = known.TENSOR in contents.parts(kept) and self.routine.effects is not None
        if holder == "result" and (kept == known.TENSOR or not (has_pointers or is_in_tensor)):
            return None
        inherits = (
            self._is_object(source)
            and bool(contents.pointees(kept))
            and not names.is_libtorch(self.owner)
            and not contents.could_point_into(kept, self._type_of(source))
        )
        holder = "result" if self.constructs and holder == "this" else holder
        return Keep(source, holder, replaces=bool(escape.variable), inherits=inherits)

    def _shown(self) -> list[int]:
        """The parameters through which C++ gets the address of something that is the call's."""
        return [i for i, p in enumerate(self.routine.parameters) if self._has_address(p.type)]

    def _has_address(self, cpp: CppType) -> bool:
        target = cpp.args[0].decayed if cpp.name == POINTER else None
        if target in self.conversions.inventory.handles:
            return False
        if cpp.is_reference or cpp.name == POINTER:
            return True
        is_owning = cpp.name in (known.FUNCTION, *known.OWNING_POINTERS)
        return not is_owning and bool(self.conversions.contents.pointees(cpp))

    def _type_of(self, operand: Operand) -> CppType:
        """The operand's type, without the reference, pointer or holder that passes it."""
        if operand == "this":
            return self.owner
        cpp = self.routine.parameters[operand].type.decayed
        if cpp.name in (POINTER, *known.OWNING_POINTERS):
            return cpp.args[0].decayed
        return self.conversions.inventory.holders.get(cpp, cpp)

    def _is_object(self, operand: Operand) -> bool:
        return self.conversions.is_object(self._type_of(operand))

    def _is_shared(self, index: int) -> bool:
        """Whether Python's own object has what C++ sees, so that there is no converted value."""
        cpp = self._type_of(index)
        return self._is_object(index) or self.conversions.is_shared(cpp)

    def _is_costly(self, index: int) -> bool:
        """A tensor holds on to its graph, and a bytearray cannot be resized while it is kept."""
        cpp = self.routine.parameters[index].type.decayed
        is_buffer = cpp.name == known.SPAN or (points_to_elements(cpp) and cpp != known.C_STRING)
        return is_buffer or any(node.decayed == known.TENSOR for node in cpp.walk())


def _is_mutable(cpp: CppType) -> bool:
    return cpp.is_mutable_reference or (cpp.name == POINTER and not cpp.args[0].const)


def _is_const_reference(cpp: CppType) -> bool:
    return cpp.is_reference and not cpp.is_mutable_reference
