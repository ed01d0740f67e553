"""Parses the Java signatures that Javadoc prints."""

import re
from itertools import accumulate

from torchbindgen.model.cpp_type import MAX_NESTING
from torchbindgen.readers.javadoc.java import (
    Annotations,
    Declaration,
    JavaMember,
    JavaType,
    JavaVariable,
)

STRING = r'"(?:[^"\\\n]|\\.)*+"'
_NAME = r"(?:[^\W\d]|\$)[\w$]*+(?:\.(?:[^\W\d]|\$)[\w$]*+)*+"
# JDK 11 puts a zero-width space before each parameter list.
_TOKEN = re.compile(
    rf"[\s\u200b]*+({_NAME}|{STRING}|'(?:[^'\\]|\\[^']*+'?(?='))'|-?\d[\w.+-]*+|\.\.\.|.|$)"
)
_IS_NAME = re.compile(_NAME).fullmatch
_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|.)")
_ESCAPED = {"n": "\n", "r": "\r", "t": "\t", "b": "\b", "f": "\f"}
_KINDS = frozenset({"class", "enum", "interface", "record"})
_MODIFIERS = frozenset(
    {"public", "protected", "private", "static", "final", "abstract", "native", "default"}
    | {"synchronized", "transient", "volatile", "strictfp", "sealed"}
)
_TOO_DEEP = f"it nests deeper than the limit of {MAX_NESTING} levels"


class SignatureError(ValueError):
    """The text does not start with a Java signature."""


def parse_member(text: str, start: int = 0) -> JavaMember:
    """Parses the member at `start`. What follows it (`throws`, prose) is not read."""
    return _SignatureParser(text, start).member()


def parse_declaration(text: str, start: int = 0) -> Declaration:
    """Parses the head of the class at `start`, up to its superclass."""
    return _SignatureParser(text, start).declaration()


class _SignatureParser:
    def __init__(self, text: str, start: int) -> None:
        self.tokens = _TOKEN.finditer(text, start)
        self.next = ""
        self.take()

    def take(self) -> str:
        match = next(self.tokens, None)
        taken, self.next = self.next, match[1] if match else ""
        return taken

    def accept(self, token: str) -> bool:
        found = self.next == token
        if found:
            self.take()
        return found

    def expected(self, what: str) -> SignatureError:
        found = repr(self.next[:40]) if self.next else "the end"
        if self.next == "\ufffd":
            found = "a byte that is not UTF-8"
        return SignatureError(f"expected {what}, found {found}")

    def expect(self, token: str) -> None:
        if not self.accept(token):
            raise self.expected(repr(token))

    def name(self) -> str:
        if not _IS_NAME(self.next):
            raise self.expected("a name")
        return self.take()

    def declaration(self) -> Declaration:
        annotations, modifiers = self.prefix()
        if self.next not in _KINDS:
            raise self.expected("'class' or 'enum'")
        kind, name = self.take(), self.type().name
        extends = self.type() if self.accept("extends") else None
        return Declaration(name, annotations, kind, modifiers, extends)

    def member(self) -> JavaMember:
        annotations, modifiers = self.prefix()
        self.skip_type_arguments()
        java = self.type()
        if self.accept("("):
            return JavaMember(java.name, annotations, java, modifiers, self.parameters(), True)
        name = self.name()
        parameters = self.parameters() if self.accept("(") else None
        return JavaMember(name, annotations, java, modifiers, parameters)

    def parameters(self) -> tuple[JavaVariable, ...]:
        found: list[JavaVariable] = []
        while not self.accept(")"):
            if found and not self.accept(","):
                raise self.expected("',' or ')'")
            annotations, _ = self.prefix()
            java = self.type()
            found.append(JavaVariable(self.name(), annotations, java))
        return tuple(found)

    def type(self) -> JavaType:
        name, dimensions = self.name(), 0
        self.skip_type_arguments()
        while self.accept("["):
            self.expect("]")
            dimensions += 1
        return JavaType(name, dimensions + self.accept("..."))

    def skip_type_arguments(self) -> None:
        depth = int(self.accept("<"))
        while depth:
            if not self.next:
                raise self.expected("'>'")
            depth += {"<": 1, ">": -1}.get(self.take(), 0)
            if depth > MAX_NESTING:
                raise SignatureError(_TOO_DEEP)

    def prefix(self) -> tuple[Annotations, frozenset[str]]:
        annotations, modifiers = {}, set()
        while True:
            if self.next in _MODIFIERS:
                modifiers.add(self.take())
            elif self.accept("@") and self.next != "interface":
                name = self.name().rpartition(".")[2]
                annotations[name] = self.elements(depth=0)
            else:
                return annotations, frozenset(modifiers)

    def elements(self, depth: int) -> dict[str, tuple[str, ...]]:
        found: dict[str, tuple[str, ...]] = {}
        if self.accept("("):
            while not self.accept(")"):
                if found and not self.accept(","):
                    raise self.expected("',' or ')'")
                values = self.values(depth)
                if len(values) == 1 and self.accept("="):
                    found[values[0]] = self.values(depth)
                else:
                    found["value"] = values
        return found

    def values(self, depth: int) -> tuple[str, ...]:
        if depth > MAX_NESTING:
            raise SignatureError(_TOO_DEEP)
        if self.accept("{"):
            found: list[str] = []
            while not self.accept("}"):
                found += self.values(depth + 1)
                self.accept(",")
            return tuple(found)
        if self.accept("@"):  # only build settings (@Platform) nest annotations
            self.name()
            self.elements(depth + 1)
            return ()
        if self.next.startswith('"') and len(self.next) > 1:
            return (_unquote(self.take()),)
        if len(self.next) < 2 and not self.next.isalnum():
            raise self.expected("a value")
        return (self.take(),)


def _unquote(literal: str) -> str:
    if len(literal) > MAX_NESTING:
        steps = ((character in "<(") - (character in ">)") for character in literal)
        if max(accumulate(steps)) > MAX_NESTING:
            raise SignatureError(_TOO_DEEP)
    text = _ESCAPE.sub(_unescape, literal[1:-1])
    # Java escapes a character beyond 16 bits as two surrogates.
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _unescape(match: re.Match[str]) -> str:
    escape = match[1]
    return chr(int(escape[1:], 16)) if len(escape) > 1 else _ESCAPED.get(escape, escape)
