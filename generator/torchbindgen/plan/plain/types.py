"""Which types pybind11 converts, with torch's casters and the emitted ones, and as what."""

from collections.abc import Collection
from dataclasses import replace

from torchbindgen.model import known_types as known
from torchbindgen.model.cpp_type import ARRAY, POINTER, REFERENCE, SIGNATURE, VOID, CppType
from torchbindgen.model.spec import Class
from torchbindgen.model.spelling import respell
from torchbindgen.plan import names
from torchbindgen.plan.calls.routines import Collected
from torchbindgen.plan.classes.fields import Fields, PublicField, plan_fields
from torchbindgen.plan.ir.expressions import (
    NONE,
    OBJECT,
    Annotation,
    TypeList,
    TypeName,
    generic,
    literal,
    union,
)
from torchbindgen.plan.types.conversions import Conversions

PACKED_SEQUENCE = "torch::nn::utils::rnn::PackedSequence"
SCALAR = CppType("c10::Scalar")
CHAR = CppType("char")  # a number in specs, and a str to pybind11
_SIMPLE = {
    **dict.fromkeys(known.INTEGERS.keys() - {CHAR.name}, "builtins.int"),
    **dict.fromkeys(known.FLOATS, "builtins.float"),
    "bool": "builtins.bool",
    "std::string": "builtins.str",
    "at::Tensor": "torch.Tensor",
    "at::Generator": "torch.Generator",
    "c10::Device": "torch.device",
    "c10::ScalarType": "torch.dtype",
    PACKED_SEQUENCE: "torch.nn.utils.rnn.PackedSequence",
}


class Inexpressible(Exception):
    """Plain pybind11 has no safe way to say it. The text is the reason, for the report."""


def reference(cpp: CppType, const: bool = False) -> CppType:
    return CppType(REFERENCE, (replace(cpp, const=const),))


def optional(cpp: CppType) -> CppType:
    return CppType(known.OPTIONAL, (cpp,))


class Types:
    """Notes on the way what the header of casters must hold."""

    def __init__(self, conversions: Conversions, registered: Collection[CppType]) -> None:
        self.conversions = conversions
        self.inventory = conversions.inventory
        self.registered = registered
        self.module_base = TypeName(f"{self.inventory.request.package}._Module")
        self.tags: set[CppType] = set()
        self.mapped: set[CppType] = set()
        self.headers: set[str] = set()
        self.helpers: set[str] = set()

    def accepts(self, cpp: CppType) -> Annotation:
        return self._annotation(cpp.decayed, is_taken=True)

    def gives(self, cpp: CppType) -> Annotation:
        return NONE if cpp == VOID else self._annotation(cpp.decayed, is_taken=False)

    def or_none(self, cpp: CppType) -> Annotation:
        """The annotation of a stored value, where None stands for an undefined tensor."""
        return union(self.accepts(cpp), NONE) if cpp == known.TENSOR else self.accepts(cpp)

    def public_fields(self, cpp: CppType) -> list[PublicField]:
        return self.fields(cpp).public

    def fields(self, cpp: CppType) -> Fields:
        """The class's fields as the plan decided them, with the types that it does not keep."""
        entry = self.inventory.types.get(cpp)
        if entry is None or not isinstance(entry.spec, Class):
            return Fields()
        of_modules = self.inventory.request.twins.module_attributes
        reserved = names.IN_CLASS_BODIES.union(of_modules if self.inventory.is_module(cpp) else ())
        return plan_fields(self.conversions, entry, reserved, Collected())

    def is_assignable(self, cpp: CppType) -> bool:
        """A const field takes the assignment from its struct, and from every container of that."""
        seen: set[CppType] = set()

        def is_fixed(node: CppType) -> bool:
            if node in seen or self.is_handle(node):
                return False
            seen.add(node)
            spec = self.inventory.classes.get(node) if self.is_object(node) else None
            chain = self.inventory.chain(spec) if spec else []
            fields = [f.type for owner in chain for f in owner.fields if not f.static]
            if any(field.const or field.is_reference for field in fields):
                return True
            return any(map(is_fixed, (*fields, *node.args)))

        return cpp.name != ARRAY and not is_fixed(cpp)

    def is_object(self, cpp: CppType) -> bool:
        """Whether Python's object is the C++ one, and not a converted copy."""
        return cpp.decayed == known.MODULE or self.conversions.is_object(cpp)

    def is_handle(self, cpp: CppType) -> bool:
        """Whether its caster takes None for an empty one."""
        kinds = (POINTER, known.SHARED_PTR, known.HOLDER, known.FUNCTION, known.ANY_MODULE)
        return cpp.name in kinds or cpp in self.inventory.holders

    def may_hold_python(self, cpp: CppType) -> bool:
        """A caster of the user's own may give C++ a Python object, which needs the GIL."""
        casts = (self.conversions.cast(node.decayed) for node in cpp.walk())
        return any(cast and cast.caster.header is None for cast in casts)

    def _annotation(self, cpp: CppType, is_taken: bool) -> Annotation:
        if cpp in self.conversions.mapped:
            return self._mapped(cpp, is_taken)
        if cpp.name in _SIMPLE:
            if cpp.name == PACKED_SEQUENCE:
                self.helpers.add("packed sequence")
            return TypeName(_SIMPLE[cpp.name])
        if cpp == SCALAR and not is_taken:  # torch's caster cannot load one
            return TypeName("builtins.float")
        if cpp.namespace == known.TAGS:
            self.tags.add(cpp)
            return literal([self.conversions.tag_string(cpp)])
        cast = self.conversions.cast(cpp)
        if cast and not (cast.caster.is_torchscript or cast.caster.is_handle):
            self.headers.update(filter(None, [cast.caster.header]))
            return cast.accepts if is_taken else cast.gives
        if cpp.name == known.ANY_MODULE:
            self.helpers.add("any module")
            return self._annotation(known.MODULE, is_taken)
        if cpp == known.MODULE:
            self.helpers.add("module")
            return self.module_base
        target = self.inventory.holders.get(cpp, cpp)
        if target in self.registered and (target == cpp or self.inventory.is_module(target)):
            return TypeName(self.inventory.full_name(self.inventory.types[target]))
        if found := None if cpp.scope else self._template(cpp, is_taken):
            return found
        raise Inexpressible(f"plain pybind11 has no safe conversion for {cpp}")

    def _mapped(self, cpp: CppType, is_taken: bool) -> Annotation:
        if cpp.name == POINTER:
            raise Inexpressible(f"a pybind11 caster cannot map a pointer, such as {cpp}")
        via = self._annotation(respell(self.conversions.mapped[cpp].via), is_taken)
        self.mapped.add(cpp)
        return via

    def _template(self, cpp: CppType, is_taken: bool) -> Annotation | None:
        name, args = cpp.name, cpp.args

        def item(inner: CppType) -> Annotation:
            return self._annotation(inner.decayed, is_taken)

        sequence = "collections.abc.Sequence" if is_taken else "builtins.list"
        if name in known.LISTS or name == known.ARRAY:
            return generic(sequence, item(args[0]))
        if name in known.SETS:
            return generic("builtins.set", item(args[0]))
        if name in known.MAPS:
            return generic("builtins.dict", *map(item, args[:2]))
        if name in known.TUPLES:
            return generic("builtins.tuple", *map(item, args))
        if name == known.OPTIONAL:
            return union(item(args[0]), NONE)
        if name == "std::variant" and self._can_start_variant(args[0]):
            return union(*map(item, args))
        if name in (known.EXPANDING, known.EXPANDING_OPTIONAL):
            size = item(args[1] if args[1:] else CppType("int64_t"))
            sizes = generic(sequence, size if name == known.EXPANDING else union(size, NONE))
            return union(size, sizes) if is_taken else sizes
        if name in (known.SHARED_PTR, known.HOLDER) and self.is_object(args[0]):
            return item(args[0])
        if name == known.FUNCTION and args[0].name == SIGNATURE:
            return self._function(args[0].args[0], args[0].args[1:])
        return None

    def _function(self, result: CppType, parameters: tuple[CppType, ...]) -> Annotation:
        for cpp in parameters:
            if self.is_object(cpp) and not self.conversions.of(cpp).copyable:
                raise Inexpressible(f"pybind11 would have to copy a {cpp.decayed} for the callback")
            self.accepts(cpp)
        returned = OBJECT if result == VOID else self.accepts(result)
        given = TypeList(tuple(map(self.gives, parameters)))
        return generic("collections.abc.Callable", given, returned)

    def _can_start_variant(self, first: CppType) -> bool:
        """pybind11's caster starts from a variant that holds a default of its first type."""
        spec = self.inventory.classes.get(self.inventory.holders.get(first, first))
        if spec is None or known.is_converted(first):
            return first.name not in ("c10::Device", PACKED_SEQUENCE, known.EXPANDING_OPTIONAL)
        return any(all(p.default for p in each.parameters) for each in spec.constructors)
