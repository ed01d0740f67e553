"""How each parameter of a C++ overload is passed, and what Python gives for it."""

from dataclasses import dataclass, replace

from torchbindgen.model import known_types as known
from torchbindgen.model.cpp_type import ARRAY, POINTER, REFERENCE, RVALUE_REFERENCE, CppType
from torchbindgen.model.override import MemberOverride
from torchbindgen.model.spec import Parameter, Routine
from torchbindgen.plan import names
from torchbindgen.plan.calls.buffers import Length, buffer_lengths
from torchbindgen.plan.ir.cpp import NativeParameter, Passing
from torchbindgen.plan.ir.expressions import (
    NONE,
    OMITTED,
    Annotation,
    Expression,
    TypeName,
    allows_none,
    generic,
    union,
    without_none,
)
from torchbindgen.plan.types.conversions import BUFFER, Conversion, Conversions, Unbindable
from torchbindgen.plan.types.defaults import python_default

# What the generated code of a function uses itself.
_ONLY_C_ALLOWS = frozenset(
    {"new", "delete", "this", "template", "namespace", "operator", "private", "public", "virtual"}
    | {"protected", "friend", "export", "using", "throw", "catch", "typename", "explicit", "xor"}
)
_TAKEN = ("self", "torch", "_native", names.RUNTIME, "Bound_", "method_")
_NULL = ("nullptr", "__null", "0")
_WITHOUT_A_BLANK = ("c10::Device", "c10::TensorOptions")  # outputs that Python must give


@dataclass(frozen=True, kw_only=True)
class BoundParameter:
    """A C++ parameter, as Python fills it."""

    native: NativeParameter
    cpp_name: str
    annotation: Annotation
    conversion: Conversion
    default: Expression | None
    has_python_state: bool = False

    @property
    def name(self) -> str:
        return self.native.name

    @property
    def type(self) -> CppType:
        return self.native.type


def plan_parameters(
    conversions: Conversions,
    owner: CppType,
    routine: Routine,
    decided: MemberOverride,
    constructs: bool,
) -> tuple[BoundParameter, ...]:
    planner = _Planner(conversions, owner, routine, decided, constructs)
    return tuple(map(planner.plan, range(len(routine.parameters))))


def parameter_names(conversions: Conversions, owner: CppType, routine: Routine) -> list[str]:
    taken = {*_TAKEN, *_ONLY_C_ALLOWS}
    if decisions := conversions.inventory.decisions_of(owner):
        return decisions.parameter_names(routine.parameters, taken)
    declared = [parameter.name for parameter in routine.parameters]
    return names.distinct(declared, [name or f"arg{i}" for i, name in enumerate(declared)], taken)


def is_output(conversions: Conversions, cpp: CppType) -> bool:
    """Whether it is a mutable reference whose value is returned."""
    is_input = cpp.decayed.name in known.INPUTS or conversions.is_written_back(cpp.decayed)
    return cpp.is_mutable_reference and not is_input


class _Planner:
    def __init__(
        self,
        conversions: Conversions,
        owner: CppType,
        routine: Routine,
        decided: MemberOverride,
        constructs: bool,
    ) -> None:
        self.conversions = conversions
        self.owner = owner
        self.routine = routine
        self.decided = decided
        self.constructs = constructs
        self.names = parameter_names(conversions, owner, routine)
        self.lengths = buffer_lengths(routine, decided.lengths, conversions.mapped)

    def plan(self, index: int) -> BoundParameter:
        parameter = self.routine.parameters[index]
        # Python has no parameter without a default after one with.
        if any(later.default in (None, "?") for later in self.routine.parameters[index:]):
            parameter = replace(parameter, default=None)
        cpp = parameter.type
        if self._points_to_one_value(index):
            referred = replace(parameter, type=CppType(REFERENCE, cpp.decayed.args))
            made = self._value(index, referred)
            return replace(made, native=replace(made.native, by_address=True))
        if index in self.lengths:
            return self._buffer(index, parameter)
        # Only a variable's setter has an array that is const as a whole, and it takes the wrapper.
        if cpp.name == REFERENCE and cpp.args[0].name == ARRAY and not cpp.args[0].const:
            return self._array(index, parameter)
        if self.conversions.can_take_over(cpp.decayed) and not cpp.is_mutable_reference:
            return self._unique(index, parameter)
        return self._value(index, parameter)

    def _points_to_one_value(self, index: int) -> bool:
        """Whether a pointer stands for a reference. One with a default is meant to be null."""
        parameter = self.routine.parameters[index]
        cpp = parameter.type
        if cpp.name != POINTER or parameter.default or cpp.decayed in self.conversions.mapped:
            return False
        target = cpp.args[0]
        if index in self.lengths:  # as in `void split(double value, int* whole)`
            is_single = self.lengths[index] == Length(1) and not parameter.length
            return is_single and not (target.const or self.constructs or target.name in known.BYTES)
        if target.name == POINTER and not target.const:
            return target.args[0].decayed in self.conversions.inventory.handles
        return target.name in (*known.CONTAINERS, known.STRING.name)

    def _may_be_null(self, index: int) -> bool:
        parameter, effects = self.routine.parameters[index], self.routine.effects
        is_tested = effects is not None and index in effects.null_tested
        return parameter.default in _NULL or is_tested or parameter.name in self.decided.nullable

    def _buffer(self, index: int, parameter: Parameter) -> BoundParameter:
        cpp, length = parameter.type.decayed, self.lengths[index]
        element = cpp.args[0].decayed
        accepted: list[Annotation] = [BUFFER, TypeName("torch.Tensor")]
        if cpp == known.C_STRING:
            accepted.insert(0, TypeName("builtins.str"))
        if element.name not in (*known.BYTES, "void") and (
            item := self.conversions.of(element).accepts
        ):
            accepted.append(generic("collections.abc.Sequence", item))
        accepts = union(*accepted, *([NONE] if self._may_be_null(index) else []))
        native = NativeParameter(
            name=self.names[index],
            type=cpp,
            passing="buffer",
            takes_none=self._may_be_null(index),
            length=(length.number, *(self.names[position] for position in length.positions)),
        )
        return BoundParameter(
            native=native,
            cpp_name=parameter.name,
            annotation=accepts,
            conversion=Conversion(accepts, None, is_view=True),
            default=NONE if parameter.default in _NULL else None,
        )

    def _array(self, index: int, parameter: Parameter) -> BoundParameter:
        """A reference to an array. In `const int (&sides)[3]`, the elements are const."""
        array = parameter.type.decayed
        is_const = next(node for node in array.walk() if node.name != ARRAY).const
        made = self._value(index, replace(parameter, type=array, default=None))
        passing: Passing = "read" if is_const else "written"
        return replace(made, native=replace(made.native, passing=passing, as_array=True))

    def _unique(self, index: int, parameter: Parameter) -> BoundParameter:
        cpp = parameter.type
        conversion = self.conversions.of(cpp)
        default = NONE if parameter.default in (*_NULL, "{}") else None
        takes_none = default is not None or self._may_be_null(index)
        assert conversion.gives
        native = NativeParameter(
            name=self.names[index],
            type=cpp.decayed,
            passing="lent" if cpp.name == REFERENCE else "taken",
            takes_none=takes_none,
        )
        return BoundParameter(
            native=native,
            cpp_name=parameter.name,
            annotation=conversion.gives if takes_none else without_none(conversion.gives),
            conversion=conversion,
            default=default,
        )

    def _value(self, index: int, parameter: Parameter) -> BoundParameter:
        conversions, cpp, bare = self.conversions, parameter.type, parameter.type.decayed
        conversion = conversions.of(cpp)
        if conversion.accepts is None:
            raise conversions.one_way(bare, "from_via")
        # A constructor has no result to add outputs to.
        is_returned = is_output(conversions, cpp) and not self.constructs
        self._refuse_unsafe(index, parameter, conversion, is_returned)
        default = (
            python_default(conversions, bare, parameter.default) if parameter.default else None
        )
        passing: Passing = "read"
        if is_returned:
            passing, default = "output", None if bare.name in _WITHOUT_A_BLANK else OMITTED
        elif cpp.is_mutable_reference:
            passing = "written"
        elif parameter.default and not default and conversion.copyable:
            passing, default = "omissible", OMITTED
        elif cpp.name == RVALUE_REFERENCE:
            passing = "moved"
        accepts = conversion.accepts
        if bare.name == POINTER and bare not in conversions.mapped and bare != known.C_STRING:
            accepts = union(accepts, NONE) if self._may_be_null(index) else without_none(accepts)
        # Few functions expect their first tensor undefined, and some would crash on it.
        has_tensor = any(p.type.decayed == known.TENSOR for p in self.routine.parameters[:index])
        may_be_undefined = bare == known.TENSOR and (has_tensor or default is not None)
        is_up_to_caster = (
            conversions.cast(bare) is not None and known.SCRIPT_MODULE not in bare.walk()
        )
        native = NativeParameter(
            name=self.names[index],
            type=bare,
            passing=passing,
            takes_none=default == NONE
            or may_be_undefined
            or allows_none(accepts)
            or is_up_to_caster,
            is_rvalue=cpp.name == RVALUE_REFERENCE,
            default=parameter.default if passing == "omissible" else None,
        )
        return BoundParameter(
            native=native,
            cpp_name=parameter.name,
            annotation=accepts,
            conversion=conversion,
            default=default,
            has_python_state=conversions.has_python_state(bare),
        )

    def _refuse_unsafe(
        self, index: int, parameter: Parameter, conversion: Conversion, is_returned: bool
    ) -> None:
        cpp, bare = parameter.type, parameter.type.decayed
        declared = f"`{cpp} {parameter.name}`"
        is_address = (conversion.refers or conversion.is_view) and not conversion.is_handle
        is_pointer = bare.name == POINTER and not conversion.is_handle
        if cpp.is_mutable_reference and (is_pointer or (is_returned and is_address)):
            raise Unbindable(f"nothing would keep alive what C++ points {declared} to")
        if is_returned and conversion.gives is None:
            raise Unbindable(f"Python cannot see what C++ writes to {declared}")
        if cpp.name != REFERENCE and not conversion.copyable:
            raise Unbindable(f"it takes a {bare} by value, which cannot be copied")
        if cpp.is_mutable_reference and self._is_written_later(index, bare):
            raise Unbindable(f"C++ keeps {declared}, and Python would not see what it writes later")

    def _is_written_later(self, index: int, cpp: CppType) -> bool:
        """Whether the class keeps a mutable reference to what is only a converted copy."""
        conversions, effects = self.conversions, self.routine.effects
        spec = conversions.inventory.classes.get(self.owner)
        is_shared = conversions.is_object(cpp) or conversions.is_shared(cpp)
        if spec is None or is_shared or cpp.name in known.INPUTS:
            return False
        is_kept = (
            self.constructs if effects is None else any(e.source == index for e in effects.escapes)
        )
        fields = (field for each in conversions.inventory.chain(spec) for field in each.fields)
        keeping = (CppType(REFERENCE, (cpp,)), CppType(POINTER, (cpp,)))
        return is_kept and any(replace(field.type, const=False) in keeping for field in fields)
