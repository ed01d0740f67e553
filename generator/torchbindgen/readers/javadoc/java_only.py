"""Recognises the members that JavaCPP or a preset adds in Java, and that C++ never had.

Javadoc does not show `native`, so they are told by their shape. A member that is mistaken for one
is still bound, from the headers. It only goes unnoticed if it later vanishes.
"""

import re

from torchbindgen.readers.javadoc.java import JavaMember

_OF_POINTER = {"getPointer", "shiftLeft", "toString", "hashCode", "equals", "deallocate"}
# JavaCPP writes these for any container, optional, variant or pair, whatever C++ calls them.
_OF_CONTAINERS = re.compile(
    r"(get|put)\d*|size|empty|clear|resize|(push|pop)_back|front|back|begin|end|insert|erase"
    r"|first|second|has_value|reset"
)
_ACCESSOR_ANNOTATIONS = ("Index", "ValueGetter", "ValueSetter")
# Its names for operators. A friend operator gets a Java method of that name, which calls it.
_OF_OPERATORS = re.compile(
    r"(add|subtract|multiply|divide|mod|and|or|xor|shiftLeft|shiftRight)(Put)?"
)


def cpp_members(members: list[JavaMember]) -> list[JavaMember]:
    """The constructors and methods of a page that stand for something in C++."""
    is_container = any(each.has(*_ACCESSOR_ANNOTATIONS) for each in members)
    return [
        each
        for each in members
        if each.parameters is not None
        and not (is_container and _is_container_helper(each))
        and not (_is_java_constructor(each) if each.is_constructor else _is_java_method(each))
    ]


def _is_container_helper(member: JavaMember) -> bool:
    named_so = _OF_CONTAINERS.fullmatch(member.name) is not None
    return member.is_constructor or named_so or member.has(*_ACCESSOR_ANNOTATIONS)


def _is_java_constructor(constructor: JavaMember) -> bool:
    sole = _sole_parameter(constructor)
    is_downcast = sole is not None and sole[1] == "pointer"
    return is_downcast or sole in (("Pointer", "p"), ("long", "size"))


def _is_java_method(method: JavaMember) -> bool:
    if method.annotations:
        return False
    target = re.fullmatch("as([A-Z].*)", method.name)
    is_cast = target is not None and method.type.simple_name.startswith(target[1])
    is_position = method.name == "position" and _sole_parameter(method) == ("long", "position")
    return is_cast or is_position or method.name in _OF_POINTER or _calls_friend(method)


def _calls_friend(method: JavaMember) -> bool:
    """A native method would have @ByRef on its operand, and @Cast on a `boolean` result."""
    operand = _sole_parameter(method)
    if not method.detailed or "static" in method.modifiers or operand is None:
        return False
    takes_object = operand[0][0].isupper() and operand[0] not in ("String", "BytePointer")
    is_operator = method.type.name != "void" and _OF_OPERATORS.fullmatch(method.name) is not None
    return takes_object and (is_operator or method.type.name == "boolean" or method.name == "swap")


def _sole_parameter(member: JavaMember) -> tuple[str, str] | None:
    """Its Java type and name, if it has no annotation: JavaCPP's own routines have none."""
    match member.parameters:
        case [only] if not only.annotations:
            return only.type.simple_name, only.name
    return None
