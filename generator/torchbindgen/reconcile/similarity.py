"""Whether two sources mean the same type or member, allowing for what Javadoc blurs."""

from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from typing import TypeAlias

from torchbindgen.model.cpp_type import POINTER, UNKNOWN, CppType
from torchbindgen.model.spec import Enumerator, Parameter, Routine, Spec
from torchbindgen.reconcile.members import SpecMember, is_javadoc_only
from torchbindgen.reconcile.spec_index import SpecIndex

Score: TypeAlias = tuple[int, ...]  # the higher, the likelier

_INTEGERS = frozenset(
    {"char", "int8_t", "uint8_t", "short", "unsigned short", "int", "unsigned int", "int64_t"}
    | {"size_t", "long long", "unsigned long long"}
)
_NEVER_TYPEDEFS = _INTEGERS | {"void", "bool", "float", "double", "at::Tensor"}
_C_STRING = CppType(POINTER, (CppType("char", const=True),))
_ACCESSED = frozenset({"options", "fields", "methods"})


def counterpart(spec: Spec, index: SpecIndex) -> Spec | None:
    """The index's spec of the same class, enum or function."""
    found = index.find(spec.cpp)
    if found or not is_javadoc_only(spec.sources) or not spec.cpp.args:
        return found
    candidates = [
        other
        for other in index.specs.values()
        if other.cpp.name == spec.cpp.name and types_agree(spec.cpp, other.cpp, index)
    ]
    return candidates[0] if len(candidates) == 1 else None


def is_unused_instantiation(spec: Spec, index: SpecIndex) -> bool:
    """Whether a spec with no counterpart is one that JavaCPP made of a template that lives on."""
    if not (spec.cpp.args and is_javadoc_only(spec.sources)):
        return False
    siblings = (other for other in index.specs.values() if other.cpp.name == spec.cpp.name)
    return any(not is_javadoc_only(other.sources) for other in siblings) and all(
        node.name.isdigit() or node.name in index.type_names for node in spec.cpp.walk()
    )


def types_agree(
    one: CppType, other: CppType, index: SpecIndex, *, lenient: bool = True, typedefs: bool = False
) -> bool:
    """Equal but for const, references, integer widths and unknown parts.

    With `typedefs`, a name that the index never uses is taken to stand for the other type.
    """

    def may_be_typedef(cpp: CppType) -> bool:
        if cpp.name in index.type_names or cpp.name in _NEVER_TYPEDEFS:
            return False
        is_standard = cpp.name.startswith("std::") and not cpp.name.endswith("_t")
        return cpp.short_name.isidentifier() and not is_standard

    def agree(a: CppType, b: CppType) -> bool:
        if a == b or UNKNOWN in (a, b):
            return True
        if (a.name, a.scope) == (b.name, b.scope):
            return len(a.args) == len(b.args) and all(map(agree, a.args, b.args))
        return typedefs and (may_be_typedef(a) or may_be_typedef(b))

    return one == other or agree(
        _normalized(index.resolve(one), lenient), _normalized(index.resolve(other), lenient)
    )


@lru_cache(maxsize=8192)
def _normalized(cpp: CppType, lenient: bool) -> CppType:
    cpp = cpp.decayed
    if lenient and cpp == _C_STRING:  # text, which must not pass for a pointer to an integer
        return CppType("std::string")
    if lenient and cpp.name == POINTER:  # Java holds values, references and pointers alike
        return _normalized(cpp.args[0], lenient)
    name = "int" if cpp.name in _INTEGERS else cpp.name
    return replace(cpp, name=name, args=tuple(_normalized(arg, lenient) for arg in cpp.args))


def similarity(old: SpecMember, new: SpecMember, index: SpecIndex) -> Score | None:
    """How well a member stands in for an older one of its name; None if it cannot."""
    lenient = old.javadoc_only or new.javadoc_only
    # Java shows fields and options as methods, so Javadoc can mistake one for another.
    if old.group != new.group and not (lenient and {old.group, new.group} <= _ACCESSED):
        return None
    scores = [
        (old.group == new.group, *score)
        for before in _calls(old, with_setter=old.group != new.group)
        for after in _calls(new, with_setter=old.group != new.group)
        if (score := _call_similarity(before, after, index, lenient)) is not None
    ]
    return max(scores, default=None)


def _calls(member: SpecMember, with_setter: bool) -> Iterator[Routine]:
    """The member as the calls through which Java reaches it."""
    item = member.item
    if isinstance(item, Routine):
        yield item
    elif isinstance(item, Enumerator):
        yield Routine()
    else:
        yield Routine(returns=item.type)
        if with_setter:
            yield Routine(parameters=(Parameter(name="", type=item.type),), returns=UNKNOWN)


def _call_similarity(old: Routine, new: Routine, index: SpecIndex, lenient: bool) -> Score | None:
    if lenient and (old.unsupported or new.unsupported):
        return (-1,)  # Javadoc shows the instantiations of a template, which could be anything
    added = new.parameters[len(old.parameters) :]
    if len(old.parameters) > len(new.parameters) or any(p.default is None for p in added):
        return None
    pairs = list(zip(old.parameters, new.parameters, strict=False))
    positions = [(old.returns, new.returns, True)]
    positions += ((a.type, b.type, a.name == b.name or not (a.name and b.name)) for a, b in pairs)
    if not all(
        types_agree(a, b, index, lenient=lenient, typedefs=lenient and same_role)
        for a, b, same_role in positions
    ):
        return None
    return (
        sum(a.decayed == b.decayed for a, b, _ in positions),
        sum(types_agree(a, b, index, lenient=lenient) for a, b, _ in positions),
        -len(added),
        sum(a == b for a, b, _ in positions),
        sum(a.name == b.name for a, b in pairs),
        (old.const, old.static, old.on_holder) == (new.const, new.static, new.on_holder),
        old.unsupported == new.unsupported,
    )
