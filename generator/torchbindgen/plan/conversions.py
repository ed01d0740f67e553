"""Whether the runtime can convert a C++ type, and what Python then sees."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from torchbindgen.model.cpp_type import POINTER, SIGNATURE, UNKNOWN, VOID, CppType
from torchbindgen.model.spec import Class, Enum
from torchbindgen.model.spelling import respell
from torchbindgen.plan import known_types as known
from torchbindgen.plan import names
from torchbindgen.plan.catalog import Catalog

_MEND = "map it under `types` in an override"
_ANY_MODULE = "torch.nn.Module"


class Unbindable(Exception):
    """Its text is the reason, for the report."""


@dataclass(frozen=True)
class Conversion:
    accepts: str | None  # an annotation, or None if Python cannot supply one
    gives: str | None
    nullable: bool = False  # it has an empty state, which Python sees as None
    needs: frozenset[CppType] = frozenset()  # bound classes, enums and tags
    tensors: bool = False  # it can hold one
    modules: bool = False
    is_view: bool = False  # it points into something that lasts only for a call
    copyable: bool = True


def union(*annotations: str) -> str:
    return " | ".join(dict.fromkeys(annotations))


def or_none(annotation: str) -> str:
    return annotation if annotation.endswith("| None") else f"{annotation} | None"


class Conversions:
    def __init__(self, catalog: Catalog) -> None:
        self.catalog = catalog
        self.mapped = {respell(m.type): m for m in catalog.request.overrides.types}
        self._known: dict[CppType, Conversion] = {}

    def of(self, cpp: CppType) -> Conversion:
        """For a type without its reference or const."""
        cpp = cpp.decayed
        if cpp not in self._known:
            self._known[cpp] = self._convert(cpp)
        return self._known[cpp]

    def stored(self, cpp: CppType) -> Conversion:
        """For a field, or an element of a container, which both sides copy."""
        if cpp.is_reference:
            raise Unbindable(f"{cpp} is a reference")
        conversion = self.of(cpp)
        if conversion.is_view:
            raise Unbindable(f"{cpp} does not own what it shows")
        if not conversion.copyable:
            raise Unbindable(f"{cpp} cannot be copied")
        return conversion

    def has_seen(self, cpp: CppType) -> bool:
        return cpp in self._known

    def tag_string(self, tag: CppType) -> str:
        default = names.snake_case(tag.short_name.removeprefix("k"))
        return self.catalog.request.overrides.tags.get(tag.short_name, default)

    def _convert(self, cpp: CppType) -> Conversion:
        if mapping := self.mapped.get(cpp):
            self._known[cpp] = Conversion(None, None)  # should the mapping lead back to itself
            via = self.of(respell(mapping.via))
            accepts, gives = mapping.from_via and via.accepts, mapping.to_via and via.gives
            return Conversion(accepts, gives, needs=via.needs, is_view=cpp.name == POINTER)
        if cpp.name in known.VALUES:
            return Conversion(*known.VALUES[cpp.name])
        if cpp == known.TENSOR:
            return Conversion("torch.Tensor", "torch.Tensor", nullable=True, tensors=True)
        if cpp == known.C_STRING or cpp.name == "std::string_view":
            return Conversion("builtins.str", "builtins.str", is_view=True)
        if cpp.name == known.ANY_MODULE:
            return Conversion(_ANY_MODULE, _ANY_MODULE, nullable=True, modules=True)
        if cpp.namespace == known.TAGS:
            literal = f"typing.Literal[{self.tag_string(cpp)!r}]"
            return Conversion(literal, literal, needs=frozenset({cpp}))
        if cpp.name == POINTER:
            raise Unbindable(f"{cpp} is a raw pointer; {_MEND}")
        if cpp == UNKNOWN:
            raise Unbindable("it has a type that specs cannot hold, such as a function pointer")
        return (None if cpp.scope else self._template(cpp)) or self._bound(cpp)

    def _template(self, cpp: CppType) -> Conversion | None:
        name, args = cpp.name, cpp.args
        if name in known.LISTS or name in known.SETS or name == known.ARRAY_REF:
            item = self.stored(args[0])
            # `model.parameters()` is no Sequence, and a str is an Iterable of str.
            accepts = "Iterable" if item.tensors or name in known.SETS else "Sequence"
            gives = "set" if name in known.SETS else "list"
            made = _around(f"collections.abc.{accepts}[{{}}]", f"builtins.{gives}[{{}}]", [item])
            return replace(made, is_view=name == known.ARRAY_REF)
        is_ordered = name == known.ORDERED_DICT and args[0].name == "std::string"
        if (name in known.MAPS and len(args) == 2) or is_ordered:
            return _around(
                "collections.abc.Mapping[{}]", "builtins.dict[{}]", map(self.stored, args)
            )
        if name in known.TUPLES and args:
            return _around("builtins.tuple[{}]", "builtins.tuple[{}]", map(self.stored, args))
        if name == "std::array":
            forms = "collections.abc.Sequence[{}]", "builtins.tuple[{}, ...]"
            return _around(*forms, [self.stored(args[0])])
        if name in (known.EXPANDING, known.EXPANDING_OPTIONAL):
            item = self.stored(args[1] if args[1:] else CppType("int64_t"))
            element = "{0} | None" if name == known.EXPANDING_OPTIONAL else "{0}"
            accepts = f"collections.abc.Sequence[{element}] | {element}"
            return _around(accepts, f"builtins.tuple[{element}, ...]", [item])
        if name == "std::optional":
            item = self.of(args[0]) if self.of(args[0]).is_view else self.stored(args[0])
            made = _around("{} | None", "{} | None", [item])
            return replace(made, nullable=True, is_view=item.is_view)
        if name == "std::variant" and len(set(args)) == len(args):
            return _variant([self.stored(alternative) for alternative in args])
        if name == "std::function" and args[0].name == SIGNATURE:
            return self._function(args[0].args[0], args[0].args[1:])
        if name in ("std::shared_ptr", known.HOLDER):
            target = args[0].decayed
            if target in self.catalog.classes or target == known.MODULE:
                return replace(self.of(target), nullable=True, copyable=True)
        return None

    def _function(self, result: CppType, parameters: tuple[CppType, ...]) -> Conversion:
        returned = Conversion("builtins.object", "None") if result == VOID else self.stored(result)
        taken = [self.of(p) if self.catalog.is_module(p.decayed) else self.stored(p.decayed)
                 for p in parameters]  # fmt: skip
        parts = [*taken, returned]
        if any(p.is_mutable_reference and not self.is_shared(p.decayed) for p in parameters):
            raise Unbindable("its callback changes an argument by reference")
        if not all(part.accepts and part.gives for part in parts):
            raise Unbindable("its callback has a type that is mapped in one direction only")
        given = ", ".join(str(parameter.gives) for parameter in taken)
        return Conversion(
            f"collections.abc.Callable[[{given}], {returned.accepts}]",
            f"collections.abc.Callable[[{given}], {returned.gives}]",
            nullable=True,
            needs=frozenset().union(*(part.needs for part in parts)),
        )

    def is_lent(self, cpp: CppType) -> bool:
        """Whether an argument has state in Python, which must reach C++ before a call."""
        spec = self.catalog.classes.get(cpp)
        chain = [self.catalog.types.get(c.cpp) for c in self.catalog.chain(spec)] if spec else []
        return self.of(cpp).modules or any(e and e.decisions.whole.protocol for e in chain)

    def is_shared(self, cpp: CppType) -> bool:
        """Whether both sides refer to one object, so that each sees what the other does to it."""
        handle = cpp == known.TENSOR or cpp.name in ("std::shared_ptr", known.ANY_MODULE)
        return handle or cpp in self.catalog.holders or self.catalog.is_module(cpp)

    def _bound(self, cpp: CppType) -> Conversion:
        catalog = self.catalog
        if cpp in catalog.holders:
            return replace(self._bound(catalog.holders[cpp]), nullable=True, copyable=True)
        entry = catalog.types.get(cpp)
        if entry is None and catalog.is_module(cpp):
            return Conversion(_ANY_MODULE, _ANY_MODULE, modules=True, copyable=False)
        if entry is None:
            raise Unbindable(f"{cpp} is not a type that the bindings know; {_MEND}")
        name, needs = catalog.full_name(entry), frozenset({cpp})
        if isinstance(entry.spec, Enum):
            values = ", ".join(repr(names.enumerator(value.name)) for value in entry.spec.values)
            accepts = f"{name} | typing.Literal[{values}]" if values else name
            return Conversion(accepts, name, needs=needs)
        if catalog.is_module(cpp):
            return Conversion(name, name, needs=needs, modules=True, copyable=False)
        assert isinstance(entry.spec, Class)
        # C++ calls a vector of unique_ptrs copyable, until something copies it.
        fields = [member for owner in catalog.chain(entry.spec) for member in owner.fields]
        items = {node.name for f in fields for argument in f.type.args for node in argument.walk()}
        copyable = entry.spec.copyable and not entry.spec.abstract
        copyable = copyable and "std::unique_ptr" not in items
        # Entered first, for a struct that holds others of its kind.
        self._known[cpp] = Conversion(name, name, needs=needs, tensors=True, copyable=copyable)
        held = list(self._contents(entry.spec))
        tensors, modules = any(c.tensors for c in held), any(c.modules for c in held)
        return replace(self._known[cpp], tensors=tensors, modules=modules)

    def _contents(self, spec: Class) -> Iterable[Conversion]:
        for owner in self.catalog.chain(spec):
            for cpp in (*(f.type for f in owner.fields), *(o.type for o in owner.options)):
                try:
                    yield self.stored(cpp)
                except Unbindable:
                    continue


def _around(accepts: str, gives: str, items: Iterable[Conversion]) -> Conversion:
    parts = list(items)

    def filled(form: str, annotations: list[str | None]) -> str | None:
        return form.format(", ".join(map(str, annotations))) if all(annotations) else None

    return Conversion(
        filled(accepts, [part.accepts for part in parts]),
        filled(gives, [part.gives for part in parts]),
        needs=frozenset().union(*(part.needs for part in parts)),
        tensors=any(part.tensors for part in parts),
        modules=any(part.modules for part in parts),
    )


def _variant(alternatives: list[Conversion]) -> Conversion:
    def joined(annotations: list[str | None]) -> str | None:
        literal = "typing.Literal["
        present = [annotation for annotation in annotations if annotation]
        strings = [a.removeprefix(literal)[:-1] for a in present if a.startswith(literal)]
        others = [a for a in present if not a.startswith(literal)]
        together = [*others, f"{literal}{', '.join(strings)}]"] if strings else others
        return union(*together) if all(annotations) else None

    return replace(
        _around("", "", alternatives),
        accepts=joined([alternative.accepts for alternative in alternatives]),
        gives=joined([alternative.gives for alternative in alternatives]),
    )
