"""C++ types as trees. `parse_type(str(t)) == t` for every type."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache

from torchbindgen.model.identifiers import NAME, is_identifier

MAX_NESTING = 64

# Compound types are nodes too, under names that no C++ type can have.
POINTER = "*"  # args: (pointee,)
REFERENCE = "&"  # args: (referent,)
RVALUE_REFERENCE = "&&"  # args: (referent,)
ARRAY = "[]"  # args: (element, length). `int[2][3]` is two of `int[3]`
SIGNATURE = "()"  # args: (result, *parameters), as inside std::function<...>

# C++ wraps a pointer to a function or an array around the name, as in `void (*name)(int)`. These
# traits spell the same types in one piece, which can stand before a name like any other.
_TRAITS = {
    POINTER: "std::add_pointer_t",
    REFERENCE: "std::add_lvalue_reference_t",
    RVALUE_REFERENCE: "std::add_rvalue_reference_t",
}
_BY_TRAIT = {trait: name for name, trait in _TRAITS.items()}


@dataclass(frozen=True, slots=True)
class CppType:
    """A type, or the value of a non-type template argument (`name` is then "3" or "true")."""

    name: str
    args: tuple[CppType, ...] = ()
    const: bool = False
    scope: CppType | None = None  # `std::vector<int>` in `std::vector<int>::iterator`
    empty_brackets: bool = False  # `std::tuple<>`, as against `std::tuple`

    def __str__(self) -> str:
        if self.name in _TRAITS and self.args[0].name in (ARRAY, SIGNATURE):
            return f"{'const ' if self.const else ''}{_TRAITS[self.name]}<{self.args[0]}>"
        if self.name in _TRAITS:
            return f"{self.args[0]}{self.name}{' const' if self.const else ''}"
        if self.name == ARRAY:
            element, lengths = self, ""
            while element.name == ARRAY:
                element, lengths = element.args[0], f"{lengths}[{element.args[1]}]"
            return f"{element}{lengths}"
        if self.name == SIGNATURE:
            return f"{self.args[0]}({', '.join(map(str, self.args[1:]))})"
        text = f"{self.scope}::{self.name}" if self.scope else self.name
        if self.args or self.empty_brackets:
            text += f"<{', '.join(map(str, self.args))}>"
        return f"const {text}" if self.const else text

    @property
    def is_reference(self) -> bool:
        return self.name in (REFERENCE, RVALUE_REFERENCE)

    @property
    def is_function_pointer(self) -> bool:
        return self.name == POINTER and self.args[0].name == SIGNATURE

    @property
    def is_mutable_reference(self) -> bool:
        return self.name == REFERENCE and not self.args[0].const

    @property
    def decayed(self) -> CppType:
        """The type without its reference and its top-level const."""
        inner = self.args[0] if self.is_reference else self
        return replace(inner, const=False) if inner.const else inner

    @property
    def namespace(self) -> str:
        """What qualifies the name: a namespace, or the enclosing class."""
        return str(self.scope) if self.scope else self.name.rpartition("::")[0]

    @property
    def short_name(self) -> str:
        return self.name.rpartition("::")[2]

    def walk(self) -> Iterator[CppType]:
        """This node and every argument below it."""
        yield self
        for argument in self.args:
            yield from argument.walk()


VOID = CppType("void")
UNKNOWN = CppType("?")  # what a source could not tell; the headers settle it


class TypeSyntaxError(ValueError):
    """The text is no C++ type, or one of a form that specs do not hold."""


_TOKEN = re.compile(rf"\s*(::|&&|-?\d+[uUlL]{{0,3}}|{NAME.pattern}|[<>,*&()\[\]?+])")
_INTEGER = re.compile(r"-?\d{1,20}[uUlL]{0,3}", re.ASCII)
_BUILTIN_WORDS = frozenset({"unsigned", "signed", "long", "short", "int", "char", "double"})
_ELABORATIONS = frozenset({"struct", "class", "enum", "typename"})


@lru_cache(maxsize=8192)
def parse_type(text: str) -> CppType:
    """Parses a type as written. Sums and products of integers are folded: `A<3*2>` is `A<6>`."""
    parser = _TypeParser(text)
    parsed = parser.type(depth=0)
    if parser.peek():
        raise parser.error(f"unexpected {parser.peek()!r}")
    return parsed


class _TypeParser:
    def __init__(self, text: str) -> None:
        self.text = text
        self.tokens: list[str] = []
        position, end = 0, len(text.rstrip())
        while position < end:
            match = _TOKEN.match(text, position)
            if not match:
                raise self.error(f"unexpected {text[position:].lstrip()[0]!r}")
            self.tokens.append(match[1])
            position = match.end()
        self.tokens.reverse()

    def error(self, cause: str) -> TypeSyntaxError:
        return TypeSyntaxError(f"{self.text[:200]!r} is not a C++ type: {cause}")

    def peek(self) -> str:
        return self.tokens[-1] if self.tokens else ""

    def accept(self, token: str) -> bool:
        found = self.peek() == token
        if found:
            self.tokens.pop()
        return found

    def expect(self, token: str) -> None:
        if not self.accept(token):
            raise self.error(f"expected {token!r}")

    def deeper(self, depth: int) -> int:
        if depth >= MAX_NESTING:
            raise self.error(f"it nests deeper than {MAX_NESTING} levels")
        return depth + 1

    def type(self, depth: int) -> CppType:
        depth = self.deeper(depth)
        const = self.accept("const")
        parsed = self.named(depth)
        if self.accept("const") or const:
            parsed = replace(parsed, const=True)
        for wrapper in self.declarator(depth):
            depth = self.deeper(depth)
            if parsed.is_reference and wrapper.is_reference:
                raise self.error("a reference to a reference")
            parsed = replace(wrapper, args=(parsed, *wrapper.args))
        return parsed

    def declarator(self, depth: int) -> list[CppType]:
        """What wraps the named type, innermost first. Each lacks its first argument.

        For `int* (*)[3]` that is a pointer, an array of 3, and a pointer.
        """
        wrappers: list[CppType] = []
        while self.peek() in _TRAITS:
            mark = self.tokens.pop()
            wrappers.append(CppType(mark, const=mark == POINTER and self.accept("const")))
        outermost: list[CppType] = []
        if self.peek() == "(" and not _TRAITS.keys().isdisjoint(self.tokens[-2:-1]):
            self.tokens.pop()
            outermost = self.declarator(self.deeper(depth))
            self.expect(")")
        suffixes: list[CppType] = []
        while self.peek() in ("(", "["):
            suffixes += self.suffix(depth)
        return [*wrappers, *suffixes, *outermost]

    def suffix(self, depth: int) -> list[CppType]:
        if self.accept("("):
            parameters = self.arguments(")", depth)
            return [CppType(SIGNATURE, () if parameters == (VOID,) else parameters)]
        arrays: list[CppType] = []
        while self.accept("["):
            arrays.insert(0, CppType(ARRAY, (self.number(),)))
            self.expect("]")
        return arrays

    def named(self, depth: int) -> CppType:
        if self.accept("?"):
            return UNKNOWN
        if self.peek() in _ELABORATIONS:
            self.tokens.pop()
        if self.peek() in _BUILTIN_WORDS:
            words = []
            while self.peek() in _BUILTIN_WORDS:
                words.append(self.tokens.pop())
            return CppType(" ".join(words))
        self.accept("::")
        scope = None
        while True:
            parts = [self.identifier()]
            while self.accept("::"):
                parts.append(self.identifier())
            templated = self.accept("<")
            args = self.arguments(">", depth) if templated else ()
            scope = CppType("::".join(parts), args, False, scope, templated and not args)
            if not self.accept("::"):
                is_trait = scope.name in _BY_TRAIT and len(args) == 1
                return CppType(_BY_TRAIT[scope.name], args) if is_trait else scope
            depth = self.deeper(depth)

    def identifier(self) -> str:
        word = self.peek()
        if not is_identifier(word) or word in {"const", *_BUILTIN_WORDS, *_ELABORATIONS}:
            raise self.error(f"expected a name, found {word or 'the end'!r}")
        return self.tokens.pop()

    def arguments(self, closer: str, depth: int) -> tuple[CppType, ...]:
        found: list[CppType] = []
        while not self.accept(closer):
            if found:
                self.expect(",")
            found.append(self.number() if _INTEGER.fullmatch(self.peek()) else self.type(depth))
        return tuple(found)

    def number(self) -> CppType:
        total = self.product()
        while self.accept("+"):
            total += self.product()
        return CppType(str(self.in_range(total)))

    def product(self) -> int:
        value = self.integer()
        while self.accept("*"):
            value = self.in_range(value * self.integer())
        return value

    def integer(self) -> int:
        if not _INTEGER.fullmatch(self.peek()):
            raise self.error("expected a number")
        return int(self.tokens.pop().rstrip("uUlL"))

    def in_range(self, value: int) -> int:
        if abs(value) >= 2**64:
            raise self.error("a number does not fit in 64 bits")
        return value
