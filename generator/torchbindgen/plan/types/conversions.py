"""Whether the runtime can convert a C++ type, and what Python then sees."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Literal

from torchbindgen.model import known_types as known
from torchbindgen.model.cpp_type import ARRAY, POINTER, SIGNATURE, UNKNOWN, VOID, CppType
from torchbindgen.model.spec import Class, Enum, Routine
from torchbindgen.model.spelling import respell
from torchbindgen.plan import names
from torchbindgen.plan.entities.inventory import Inventory
from torchbindgen.plan.ir.cpp import Caster
from torchbindgen.plan.ir.expressions import (
    NONE,
    OBJECT,
    OMITTED,
    Annotation,
    TypeList,
    TypeName,
    generic,
    in_runtime,
    literal,
    parse_annotation,
    union,
)
from torchbindgen.plan.ir.output import WRAP, Remedy, Subject, not_compiled
from torchbindgen.plan.types.casters import Cast, cast_of
from torchbindgen.plan.types.contents import Contents

_MAP_IT = "map it under `types` in an override"
_ANY_MODULE = TypeName("torch.nn.Module")
_TENSOR = TypeName("torch.Tensor")
_STR = TypeName("builtins.str")
_BYTES = TypeName("builtins.bytes")
_FILE = parse_annotation("typing.IO[typing.Any]")
BUFFER = TypeName("typing_extensions.Buffer")

_HANDLES = (POINTER, known.SHARED_PTR)

_Annotator = Callable[..., Annotation]  # a container's annotation, from those of its items


class Unbindable(Exception):
    """Something that cannot be bound. The message is the reason, for the report."""

    def __init__(self, reason: str, remedy: Remedy | None = WRAP) -> None:
        super().__init__(reason)
        self.remedy = remedy


class Unbuildable(Unbindable):
    """A build has shown that it does not compile or link."""


@dataclass(frozen=True)
class Conversion:
    accepts: Annotation | None  # None if Python cannot supply one
    gives: Annotation | None
    nullable: bool = False  # it has an empty state, which Python sees as None
    needs: frozenset[CppType] = frozenset()  # bound classes, enums, tags, and types with casters
    tensors: bool = False  # it can hold one
    modules: bool = False
    is_view: bool = False  # it points into something that lasts only for a call
    refers: bool = False  # it points to a bound object, which it does not keep alive
    copyable: bool = True
    is_handle: bool = False  # it points to what C++ has only declared
    converts: bool = False  # one of its constructors makes it from other values


class Conversions:
    def __init__(self, inventory: Inventory) -> None:
        self.inventory = inventory
        self.mapped = {respell(m.type): m for m in inventory.request.overrides.types}
        self.contents = Contents(inventory)
        self._known: dict[CppType, Conversion] = {}

    def of(self, cpp: CppType) -> Conversion:
        """The conversion of a type, without its reference or const."""
        cpp = cpp.decayed
        if cpp not in self._known:
            self._known[cpp] = self._convert(cpp)
        return self._known[cpp]

    def stored(self, cpp: CppType) -> Conversion:
        """The conversion of a field, or of an element of a container, which both sides copy."""
        if cpp.is_reference:
            raise Unbindable(f"{cpp} is a reference")
        conversion = self.of(cpp)
        if conversion.is_view:
            raise Unbindable(f"{cpp} does not own what it shows")
        if not conversion.copyable:
            raise Unbindable(f"{cpp} cannot be copied")
        # Only a whole result is tied to its owner. A module is safe, as a shared_ptr holds it.
        is_loose = cpp.name == POINTER and not self.inventory.is_module(cpp.args[0].decayed)
        return (
            replace(conversion, gives=None) if is_loose and not conversion.is_handle else conversion
        )

    def one_way(self, cpp: CppType, lacking: Literal["from_via", "to_via"]) -> Unbindable:
        """Says why a type cannot cross in one direction."""
        if any(node.decayed in self.mapped for node in cpp.walk()):
            return Unbindable(f"the override that maps {cpp.decayed} has no `{lacking}`")
        if lacking == "from_via":
            return Unbindable(f"Python cannot give up an object for a {cpp.decayed}")
        return Unbindable(f"nothing would keep alive what a {cpp.decayed} points to")

    def cast(self, cpp: CppType) -> Cast | None:
        """Where pybind11 converts it."""
        return None if cpp in self.mapped else cast_of(cpp, self.inventory.classes.get(cpp))

    def casters(self, needs: Iterable[CppType]) -> tuple[Caster, ...]:
        found = []
        for cpp in sorted(needs, key=str):
            if cpp in self.inventory.handles:
                found.append(Caster(cpp, is_handle=True))
            elif cast := self.cast(cpp):
                found.append(cast.caster)
        return tuple(found)

    def is_lenient(self, conversion: Conversion) -> bool:
        """Whether it takes values that are meant for another type: None, or a str for a path."""
        return conversion.refers or conversion.converts or bool(self.casters(conversion.needs))

    def in_place(self, cpp: CppType) -> Conversion | None:
        """The conversion of a field that cannot be copied, which Python can only view in place."""
        cpp = cpp.decayed
        if cpp in self.mapped or self.cast(cpp):
            return None
        if cpp in self.inventory.types:
            return replace(self.of(cpp), accepts=None)
        if (
            cpp.name == known.UNIQUE_PTR
            and (target := cpp.args[0].decayed) in self.inventory.classes
        ):
            inner = self.in_place(target)
            return inner and replace(inner, gives=inner.gives and union(inner.gives, NONE))
        if cpp.name in (*known.LISTS, *known.MAPS, known.OPTIONAL, known.ARRAY):
            inner = self.in_place(cpp.args[cpp.name in known.MAPS])
            return inner and replace(inner, gives=None)
        return None

    def require_compiled(self, subject: Subject) -> None:
        if reason := not_compiled(subject, self.inventory.request.uncompilable):
            raise Unbuildable(reason)

    def has_seen(self, cpp: CppType) -> bool:
        return cpp in self._known

    def tag_string(self, tag: CppType) -> str:
        default = names.snake_case(tag.short_name.removeprefix("k"))
        return self.inventory.request.overrides.tags.get(tag.short_name, default)

    def has_python_state(self, cpp: CppType) -> bool:
        """Whether an argument has state in Python, which must reach C++ before a call."""
        inventory = self.inventory
        spec = inventory.classes.get(cpp.args[0].decayed if cpp.name in _HANDLES else cpp)
        chain = [inventory.types.get(c.cpp) for c in inventory.chain(spec)] if spec else []
        return self.of(cpp).modules or any(e and e.decisions.whole.protocol for e in chain)

    def is_shared(self, cpp: CppType) -> bool:
        """Whether both sides refer to one object, so that each sees what the other does to it."""
        if self._points_to_value(cpp):
            return False
        handle = cpp in (known.TENSOR, known.SCRIPT_MODULE)
        handle |= cpp.name in (known.SHARED_PTR, known.INTRUSIVE_PTR, known.ANY_MODULE)
        return handle or cpp in self.inventory.holders or self.inventory.is_module(cpp)

    def _points_to_value(self, cpp: CppType) -> bool:
        """A copy of the value will do for a shared_ptr through which nobody writes."""
        if cpp.name != known.SHARED_PTR:
            return False
        target = cpp.args[0]
        return target.name == "c10::Device" or (target.const and target.name in known.VALUES)

    def is_object(self, cpp: CppType) -> bool:
        """Whether Python works on the C++ value itself, and not on a converted copy."""
        cpp = cpp.decayed
        is_converted = known.is_converted(cpp) or cpp in self.mapped or self.cast(cpp)
        return cpp in self.inventory.classes and not is_converted

    def is_written_back(self, cpp: CppType) -> bool:
        """Whether Python sees what C++ does to it through a mutable reference."""
        is_list = cpp.name == "std::vector" and self.of(cpp).gives is not None
        return self.is_object(cpp) or self.is_shared(cpp) or is_list

    def can_take_over(self, cpp: CppType) -> bool:
        """Whether it is a unique_ptr to which Python can give up an object."""
        if cpp.name != known.UNIQUE_PTR or len(cpp.args) > 1 or cpp in self.mapped:
            return False
        target = cpp.args[0].decayed
        is_struct = self.is_object(target) and not self.inventory.is_module(target)
        return is_struct and target in self.inventory.types

    def converting_constructors(self, spec: Class) -> list[Routine]:
        """The constructors that C++ would apply to an argument of another type."""
        if spec.abstract or self.inventory.is_module(spec.cpp):
            return []
        return [
            routine
            for routine in spec.constructors
            if routine.converting and routine.access == "public" and not routine.unsupported
            if not routine.parameters[0].type.is_mutable_reference
        ]

    def can_reach_hooks(self, cpp: CppType) -> bool:
        try:
            conversion, spec = self.of(cpp), self.inventory.classes.get(cpp)
        except Unbindable:  # a buffer, which means nothing without its length
            return False
        # The runtime would try to copy what C++ wrongly calls copyable.
        is_honest = conversion.copyable or conversion.modules or bool(spec and not spec.copyable)
        if cpp.name == known.UNIQUE_PTR:
            return self.can_take_over(cpp)
        return bool(conversion.accepts and conversion.gives) and is_honest

    def _convert(self, cpp: CppType) -> Conversion:
        if mapping := self.mapped.get(cpp):
            self._known[cpp] = Conversion(None, None)  # should the mapping lead back to itself
            via = self.of(respell(mapping.via))
            accepts = via.accepts if mapping.from_via else None
            gives = via.gives if mapping.to_via else None
            return Conversion(accepts, gives, needs=via.needs, is_view=cpp.name == POINTER)
        if cpp.name in known.VALUES:
            taken, given = known.VALUES[cpp.name]
            return Conversion(parse_annotation(taken), parse_annotation(given))
        if cpp == known.TENSOR:
            return Conversion(_TENSOR, _TENSOR, nullable=True, tensors=True)
        if cpp == known.C_STRING or cpp.name == "std::string_view":
            return Conversion(_STR, _STR, is_view=True)
        if cpp.name in known.STREAMS:
            return Conversion(_FILE, None, is_view=True, copyable=False)
        if cpp.name == ARRAY:
            return self._array(cpp.args[0].decayed)
        if cpp.name == known.ANY_MODULE:
            return Conversion(_ANY_MODULE, _ANY_MODULE, nullable=True, modules=True)
        if cpp.namespace == known.TAGS:
            string = literal([self.tag_string(cpp)])
            return Conversion(string, string, needs=frozenset({cpp}))
        if cast := self.cast(cpp):
            return Conversion(cast.accepts, cast.gives, needs=frozenset({cpp}))
        if cpp.name == POINTER:
            return self._pointer(cpp)
        if cpp == UNKNOWN:
            raise Unbindable("it has a type that specs cannot hold, such as a pointer to a member")
        return (None if cpp.scope else self._template(cpp)) or self._bound(cpp)

    def _pointer(self, cpp: CppType) -> Conversion:
        target = cpp.args[0].decayed
        if cpp.is_function_pointer:
            return replace(self._function(target.args[0], target.args[1:]), is_view=True)
        if target == VOID or target in self.inventory.handles:
            entry = self.inventory.handles.get(target)
            handle = _optional(
                TypeName(self.inventory.full_name(entry) if entry else in_runtime("Handle"))
            )
            needs = frozenset({target} - {VOID})
            return Conversion(handle, handle, True, needs, refers=True, is_handle=True)
        is_bound = self.is_object(target) and target in self.inventory.types
        if not (target == known.TENSOR or is_bound or self.inventory.is_module(target)):
            raise Unbindable(f"{cpp} is a raw pointer; {_MAP_IT}", Remedy("map", cpp))
        made = _around(_optional, _optional, [self.of(target)])
        return replace(
            made, nullable=True, tensors=False, is_view=target == known.TENSOR, refers=True
        )

    def _array(self, element: CppType) -> Conversion:
        if element.name == "char":
            return Conversion(_STR, _STR)
        return _around(
            _of("collections.abc.Sequence"), _of("builtins.list"), [self.stored(element)]
        )

    def _span(self, element: CppType) -> Conversion:
        if element.name == "std::byte":  # which has no Python type
            return Conversion(BUFFER, None, is_view=True)
        item = self.stored(element.decayed)
        if not item.gives:
            raise self.one_way(element, "to_via")
        made = _around(_of("collections.abc.Sequence"), _of("builtins.list"), [item])
        others: list[Annotation] = []
        if element.name in (*known.INTEGERS, *known.FLOATS, "bool"):
            others.append(_TENSOR)
        if element.name in known.BYTES:
            others.append(BUFFER)
        return replace(made, accepts=made.accepts and union(made.accepts, *others), is_view=True)

    def _template(self, cpp: CppType) -> Conversion | None:
        name, args = cpp.name, cpp.args
        if name == known.OPTIONAL_ARRAY_REF:
            view = self.of(CppType(known.ARRAY_REF, args))
            return replace(_around(_optional, _optional, [view]), nullable=True, is_view=True)
        is_view = name in (known.ARRAY_REF, known.INITIALIZER_LIST)
        if name in (*known.LISTS, *known.SETS, *known.TORCH_LISTS) or is_view:
            item = self.stored(args[0])
            # `model.parameters()` is no Sequence, and a str is an Iterable of str.
            accepts = "Iterable" if item.tensors or name in known.SETS else "Sequence"
            gives = "set" if name in known.SETS else "list"
            made = _around(_of(f"collections.abc.{accepts}"), _of(f"builtins.{gives}"), [item])
            if name == "std::vector" and args[0].name in known.BYTES and made.accepts:
                made = replace(made, accepts=union(made.accepts, _BYTES))
            return replace(made, is_view=is_view)
        is_ordered = name == known.ORDERED_DICT and args[0].name == "std::string"
        if (name in (*known.MAPS, known.TORCH_DICT) and len(args) == 2) or is_ordered:
            items = map(self.stored, args)
            return _around(_of("collections.abc.Mapping"), _of("builtins.dict"), items)
        if name in known.TUPLES and args:
            return _around(_of("builtins.tuple"), _of("builtins.tuple"), map(self.stored, args))
        if name == known.ARRAY:
            return _around(_of("collections.abc.Sequence"), _tuple_of, [self.stored(args[0])])
        if name in (known.EXPANDING, known.EXPANDING_OPTIONAL):
            item = self.stored(args[1] if args[1:] else CppType("int64_t"))
            if name == known.EXPANDING_OPTIONAL:
                item = _around(_optional, _optional, [item])
            return _around(_one_or_several, _tuple_of, [item])
        if name == known.OPTIONAL:
            item = self.of(args[0])
            if not item.is_view or item.refers or args[0].name == known.SPAN:
                item = self.stored(args[0])
            return replace(
                _around(_optional, _optional, [item]), nullable=True, is_view=item.is_view
            )
        if name == "std::variant" and len(set(args)) == len(args):
            return _around(union, union, map(self.stored, args))
        if name == known.FUNCTION and args[0].name == SIGNATURE:
            return self._function(args[0].args[0], args[0].args[1:])
        if name == known.INTRUSIVE_PTR and args[0] in self.inventory.classes:
            return replace(self.of(args[0]), nullable=True, copyable=True)
        if name in (known.SHARED_PTR, known.HOLDER):
            target = args[0].decayed
            is_bound = target in self.inventory.classes and not self.cast(target)
            if (is_bound and name == known.SHARED_PTR) or self.inventory.is_module(target):
                return replace(self.of(target), nullable=True, copyable=True)
            if self._points_to_value(cpp):
                return replace(self.of(target), nullable=True)
        if name == known.UNIQUE_PTR:
            is_object = self.is_object(args[0]) or args[0].decayed == known.MODULE
            item = self.of(args[0]) if is_object else self.stored(args[0])
            return replace(_around(_optional, _optional, [item]), accepts=None, copyable=False)
        if name == known.SPAN:
            return self._span(args[0])
        return None

    def _function(self, result: CppType, parameters: tuple[CppType, ...]) -> Conversion:
        returned = Conversion(OBJECT, NONE) if result == VOID else self.stored(result)
        taken = [
            self.of(cpp)
            if self.inventory.is_module(cpp.decayed) or cpp.decayed == known.C_STRING
            else self.stored(cpp.decayed)
            for cpp in parameters
        ]
        if any(p.is_mutable_reference and not self.is_shared(p.decayed) for p in parameters):
            raise Unbindable("its callback changes an argument by reference")
        given = tuple(part.gives for part in taken if part.accepts and part.gives)
        if len(given) < len(taken) or not (returned.accepts and returned.gives) or returned.refers:
            raise Unbindable("its callback has a type that crosses in one direction only")
        return Conversion(
            generic("collections.abc.Callable", TypeList(given), returned.accepts),
            generic("collections.abc.Callable", TypeList(given), returned.gives),
            nullable=True,
            needs=returned.needs.union(*(part.needs for part in taken)),
        )

    def _bound(self, cpp: CppType) -> Conversion:
        inventory = self.inventory
        if cpp in inventory.holders and inventory.is_module(inventory.holders[cpp]):
            return replace(self._bound(inventory.holders[cpp]), nullable=True, copyable=True)
        entry = inventory.types.get(cpp)
        if entry is None and inventory.is_module(cpp):
            return Conversion(_ANY_MODULE, _ANY_MODULE, modules=True, copyable=False)
        if entry is None:
            reason = f"{cpp} is not a type that the bindings know; {_MAP_IT}"
            raise Unbindable(reason, Remedy("map", cpp))
        name, needs = TypeName(inventory.full_name(entry)), frozenset({cpp})
        if isinstance(entry.spec, Enum):
            values = list(names.enumerators(entry.spec).values())
            return Conversion(union(name, literal(values)) if values else name, name, needs=needs)
        if inventory.is_module(cpp):
            return Conversion(name, name, needs=needs, modules=True, copyable=False)
        assert isinstance(entry.spec, Class)
        copyable = entry.spec.copyable and not entry.spec.abstract
        copyable = copyable and not self._holds_unique(entry.spec, set())
        # Entered first, for a struct that holds others of its kind.
        self._known[cpp] = Conversion(name, name, needs=needs, tensors=True, copyable=copyable)
        held = list(self._contents(entry.spec))
        tensors, modules = any(c.tensors for c in held), any(c.modules for c in held)
        sources = list(self._sources_of(entry.spec))
        accepts = union(name, *sources)
        return replace(
            self._known[cpp],
            accepts=accepts,
            converts=bool(sources),
            tensors=tensors,
            modules=modules,
        )

    def _sources_of(self, spec: Class) -> Iterator[Annotation]:
        for routine in self.converting_constructors(spec):
            with suppress(Unbindable):
                yield from filter(None, [self.of(routine.parameters[0].type).accepts])

    def _holds_unique(self, spec: Class, seen: set[CppType]) -> bool:
        """C++ calls a vector of what cannot be copied copyable, until something copies it."""
        seen.add(spec.cpp)

        def is_unique(cpp: CppType, is_item: bool) -> bool:
            if cpp.name in (POINTER, known.SHARED_PTR, known.FUNCTION) or cpp.is_reference:
                return False
            if inner := self.inventory.classes.get(cpp.decayed):
                is_new = inner.cpp not in seen
                return (is_item and not inner.copyable) or (
                    is_new and self._holds_unique(inner, seen)
                )
            is_refused = cpp.name == known.UNIQUE_PTR or cpp.name in known.UNCOPYABLE
            return (is_item and is_refused) or any(is_unique(item, True) for item in cpp.args)

        fields = [member for owner in self.inventory.chain(spec) for member in owner.fields]
        return any(is_unique(member.type, False) for member in fields if not member.static)

    def _contents(self, spec: Class) -> Iterable[Conversion]:
        for owner in self.inventory.chain(spec):
            for cpp in (*(f.type for f in owner.fields), *(o.type for o in owner.options)):
                try:
                    yield self.stored(cpp)
                except Unbindable:
                    yield from filter(None, [self.in_place(cpp)])


def _around(accepts: _Annotator, gives: _Annotator, items: Iterable[Conversion]) -> Conversion:
    parts = list(items)
    taken, given = [part.accepts for part in parts], [part.gives for part in parts]
    return Conversion(
        accepts(*taken) if all(taken) else None,
        gives(*given) if all(given) else None,
        needs=frozenset().union(*(part.needs for part in parts)),
        tensors=any(part.tensors for part in parts),
        modules=any(part.modules for part in parts),
        refers=any(part.refers for part in parts),
    )


def _of(dotted: str) -> _Annotator:
    return lambda *items: generic(dotted, *items)


def _optional(item: Annotation) -> Annotation:
    return union(item, NONE)


def _tuple_of(item: Annotation) -> Annotation:
    return generic("builtins.tuple", item, OMITTED)


def _one_or_several(item: Annotation) -> Annotation:
    return union(generic("collections.abc.Sequence", item), item)
