"""Short ways to write specs in tests. They come out as the header reader would give them."""

from dataclasses import replace

from torchbindgen.model.cpp_type import parse_type
from torchbindgen.model.spec import Class, Enumerator, Field, Option, Parameter, Routine
from torchbindgen.reconcile.members import GROUPS

HEADER = ("header",)


def _declaration(text):
    """Splits "type name = default"."""
    declared, _, default = text.partition(" = ")
    cpp, _, name = declared.rpartition(" ")
    return {"name": name, "type": parse_type(cpp or "void"), "default": default or None}


def field(text, **facts):
    return Field(**_declaration(text), sources=HEADER, **facts)


def option(text):
    return Option(**_declaration(text), sources=HEADER)


def method(head, *parameters, **facts):
    """`head` is "type name", or empty for a constructor."""
    declared = _declaration(head)
    return Routine(
        name=declared["name"],
        returns=declared["type"],
        parameters=tuple(Parameter(**_declaration(text)) for text in parameters),
        sources=HEADER,
        **facts,
    )


def cls(cpp, name=None, bases=(), **facts):
    parsed = parse_type(cpp)
    return Class(
        name=name or parsed.short_name,
        cpp=parsed,
        bases=tuple(map(parse_type, bases)),
        sources=HEADER,
        **{key: tuple(value) if isinstance(value, list) else value for key, value in facts.items()},
    )


def documented(spec):
    """The spec as if it came from Javadoc."""

    def marked(item):
        return item if isinstance(item, Enumerator) else replace(item, sources=("javadoc",))

    groups = {group: tuple(map(marked, getattr(spec, group))) for group in GROUPS[type(spec)]}
    return replace(marked(spec), page=spec.name, **groups)
