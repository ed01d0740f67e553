"""Recognises the members that JavaCPP or a preset adds in Java, and that C++ never had.

Javadoc does not show `native`, so they are told by their shape. A member that is mistaken for one
is still bound, from the headers. It only goes unnoticed if it later vanishes. A free function would
not be bound, so one that `may_wrap_operator` is kept until the headers have been asked.
"""

import re

from torchbindgen.readers.javadoc.java import JavaMember
from torchbindgen.readers.javadoc.mapping import PRIMITIVES

_OF_POINTER = {"getPointer", "toString", "hashCode", "equals", "deallocate"}
# JavaCPP writes these for any container, optional, variant or pair, whatever C++ calls them.
_OF_CONTAINERS = re.compile(
    r"(get|put)\d*|size|empty|clear|resize|(push|pop)_back|front|back|begin|end|insert|erase"
    r"|first|second|has_value|reset"
)
_ACCESSOR_ANNOTATIONS = ("Index", "ValueGetter", "ValueSetter")
# Its names for operators. One that is no member may get a Java method of that name, which calls it.
_OF_OPERATORS = re.compile(
    r"(add|subtract|multiply|divide|mod|and|or|xor|shiftLeft|shiftRight)(Put)?"
    r"|increment|decrement|not|equals|notEquals|(less|greater)Than(Equals)?"
)
_OF_MEMBER_OPERATORS = ("access", "apply", "get", "put")  # ->, (), [] and =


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


def may_wrap_operator(method: JavaMember) -> bool:
    """A native method would have @ByRef or @ByVal on its objects, and @Cast on a `boolean`."""
    if not method.detailed:  # a summary does not show the @Name of an operator either
        return bool(_OF_OPERATORS.fullmatch(method.name)) or method.name in _OF_MEMBER_OPERATORS
    parameters = method.parameters or ()
    if method.annotations.keys() - {"Namespace"} or any(each.annotations for each in parameters):
        return False
    has_object = any(_is_object(each.type.simple_name) for each in (method, *parameters))
    is_operator = method.type.name != "void" and _OF_OPERATORS.fullmatch(method.name) is not None
    return is_operator and (has_object or method.type.name == "boolean")


def _is_object(java_type: str) -> bool:
    return java_type not in (*PRIMITIVES, "String", "BytePointer")


def _is_container_helper(member: JavaMember) -> bool:
    named_so = _OF_CONTAINERS.fullmatch(member.name) is not None
    return member.is_constructor or named_so or member.has(*_ACCESSOR_ANNOTATIONS)


def _is_java_constructor(constructor: JavaMember) -> bool:
    sole = _sole_parameter(constructor)
    is_downcast = sole is not None and sole[1] == "pointer"
    return is_downcast or sole in (("Pointer", "p"), ("long", "size"))


def _is_java_method(method: JavaMember) -> bool:
    if may_wrap_operator(method):
        return True
    if method.annotations:
        return False
    target = re.fullmatch("as([A-Z].*)", method.name)
    is_cast = target is not None and method.type.simple_name.startswith(target[1])
    is_position = method.name == "position" and _sole_parameter(method) == ("long", "position")
    return is_cast or is_position or method.name in _OF_POINTER or _calls_friend(method)


def _calls_friend(method: JavaMember) -> bool:
    """Whether it looks like the wrapper of a friend with a name of its own, such as `swap`."""
    operand = _sole_parameter(method)
    if not method.detailed or "static" in method.modifiers or operand is None:
        return False
    return _is_object(operand[0]) and (method.type.name == "boolean" or method.name == "swap")


def _sole_parameter(member: JavaMember) -> tuple[str, str] | None:
    """The one parameter's Java type and name, if unannotated, as in JavaCPP's own routines."""
    match member.parameters:
        case [only] if not only.annotations:
            return only.type.simple_name, only.name
    return None
