"""Rewrites default values so that they mean the same at global scope."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from clang.cindex import Cursor, CursorKind, PrintingPolicyProperty

from torchbindgen.model.cpp_type import UNKNOWN, CppType
from torchbindgen.readers.headers.libclang import cursors
from torchbindgen.readers.headers.libclang.cursors import kind
from torchbindgen.readers.headers.libclang.naming import declaration_of, qualified_name, spell
from torchbindgen.readers.headers.libclang.parsing import Parser

OPAQUE = "?"  # there is a default, but it cannot be written elsewhere

_TOKEN = re.compile(
    r"""(?P<text>(?:u8|[uUL])?(?:"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*')\w*)
    |(?P<number>\.?\d(?:[eEpP][+-]|[\w.'])*)
    |(?P<name>\w+)|::|->|\s+|.""",
    re.VERBOSE | re.DOTALL,
)
_ESCAPES = re.compile(r"((?:\\[23][0-7]{2})+)|\\.")
_PLAIN = re.compile(r"[-+{}, \d.e]*|true|false|\{?nullptr\}?")
_REFERENCES = (
    CursorKind.DECL_REF_EXPR,
    CursorKind.TYPE_REF,
    CursorKind.TEMPLATE_REF,
    CursorKind.NAMESPACE_REF,
)


@dataclass
class _Substitutions:
    """What the names inside templates stand for, in the instantiations around a member."""

    parameters: dict[str, str] = field(default_factory=dict)  # by name
    classes: dict[str, str] = field(default_factory=dict)  # by USR


def default_of(declaration: Cursor, member: Cursor) -> str | None:
    """The default of a parameter or field as written, as it applies to the actual `member`."""
    expressions = [child for child in cursors.children(declaration) if kind(child).is_expression()]
    text = _initializer(declaration) if expressions else ""
    if not text:
        return None
    parts = list(expressions[-1].walk_preorder())
    if any(kind(part) == CursorKind.LAMBDA_EXPR for part in parts):
        return OPAQUE
    tokens = list(_TOKEN.finditer(text))
    if any(token["name"] == "this" for token in tokens):
        return OPAQUE
    words = _with_literals_as_written(tokens, declaration)
    for position, referenced in _leading_names(tokens, parts):
        words[position] = _global_name(referenced, _substitutions(member))
    return OPAQUE if OPAQUE in words and "?" not in text else "".join(words)


def is_plain(default: str) -> bool:
    """Whether it has no names."""
    return bool(_PLAIN.fullmatch(default))


def failing_defaults(
    parser: Parser, defaults: Iterable[tuple[CppType, str]]
) -> set[tuple[CppType, str]]:
    """The defaults that do not compile at global scope, such as literals from a using-directive."""
    doubtful = [
        (cpp, text)
        for cpp, text in dict.fromkeys(defaults)
        if text != OPAQUE and cpp != UNKNOWN and not is_plain(text)
    ]
    if not doubtful:
        return set()
    lines = [
        # As a field's initialiser, braces may call explicit constructors.
        f"struct torchbindgen_{index} {{ using T = {cpp.decayed}; "
        f"T value {text if text.startswith('{') else '= ' + text}; }};"
        if not cpp.is_reference
        else f"void torchbindgen_{index}({cpp} = {text});"
        for index, (cpp, text) in enumerate(doubtful)
    ]
    blamed = parser.failed_lines(parser.probe(lines, "-fno-access-control"))
    return {default for index, default in enumerate(doubtful) if index in blamed}


def _initializer(declaration: Cursor, *properties: PrintingPolicyProperty) -> str:
    bare = cursors.printed(declaration, cursors.SUPPRESS_INITIALIZERS, *properties)
    text = cursors.printed(declaration, *properties)[len(bare) :]
    return text.strip().removeprefix("=").strip()


def _with_literals_as_written(tokens: list[re.Match[str]], declaration: Cursor) -> list[str]:
    """clang prints `1e-5` as `1.0000000000000001E-5`, or else a macro's name for its value."""
    words = [_ESCAPES.sub(_unescaped, token[0]) if token["text"] else token[0] for token in tokens]
    if any(token["number"] for token in tokens):
        written = list(_TOKEN.finditer(_initializer(declaration, cursors.CONSTANTS_AS_WRITTEN)))
        for position, token in enumerate(tokens):
            if not token["number"]:
                continue
            other = written[position] if len(written) == len(tokens) else token
            if other["number"] and other[0] != token[0]:
                words[position] = other[0]
            elif re.fullmatch(r"\d\.\d{15,}(E[-+]\d+)?", token[0]):
                words[position] = repr(float(token[0]))
    return words


def _unescaped(escape: re.Match[str]) -> str:
    """Undoes the octal escapes that clang prints for UTF-8."""
    if not escape[1]:
        return escape[0]
    try:
        text = bytes(int(digits, 8) for digits in escape[1].split("\\")[1:]).decode()
    except UnicodeDecodeError:
        return escape[0]
    return text if text.isprintable() else escape[0]


def _leading_names(
    tokens: list[re.Match[str]], parts: list[Cursor]
) -> Iterator[tuple[int, Cursor]]:
    """The position and declaration of each name that is looked up in the surrounding scopes."""
    referenced: dict[str, list[Cursor]] = defaultdict(list)
    for part in parts:
        if kind(part) == CursorKind.OVERLOADED_DECL_REF:
            found = cursors.overloads(part)[:1]
        else:
            found = [part.referenced] if kind(part) in _REFERENCES else []
        for declaration in found:
            if declaration is not None and kind(declaration).is_declaration():
                referenced[declaration.spelling].append(declaration)
    previous = ""
    for position, token in enumerate(tokens):
        candidates = referenced.get(token["name"])
        if candidates and previous not in (".", "->"):
            # One name may stand for several things, so occurrences are paired in order.
            declaration = candidates.pop(0) if len(candidates) > 1 else candidates[0]
            if previous != "::":
                yield position, declaration
        if not token[0].isspace() and token[0] != "template":
            previous = token[0]


def _global_name(declaration: Cursor, substitutions: _Substitutions) -> str:
    if kind(declaration) in cursors.TEMPLATE_PARAMETERS:
        return substitutions.parameters.get(declaration.spelling, OPAQUE)
    if kind(declaration) == CursorKind.CLASS_TEMPLATE:  # its arguments follow in the text
        return qualified_name(declaration)
    if kind(declaration) in cursors.RECORDS and declaration.type.get_num_template_arguments() > 0:
        return str(spell(declaration.type))
    return qualified_name(declaration, substitutions.classes)


def _substitutions(member: Cursor) -> _Substitutions:
    found = _Substitutions()
    for scope in cursors.enclosing(member.semantic_parent):
        if kind(scope) not in cursors.RECORDS or cursors.template_of(scope) is None:
            continue
        template = cursors.as_written(scope)
        found.classes[template.get_usr()] = str(spell(scope.type))
        if kind(template) == CursorKind.CLASS_TEMPLATE:
            for index, parameter in enumerate(
                cursors.children(template, *cursors.TEMPLATE_PARAMETERS)
            ):
                found.parameters[parameter.spelling] = _argument(scope, index, parameter)
    return found


def _argument(instance: Cursor, index: int, parameter: Cursor) -> str:
    if kind(parameter) == CursorKind.TEMPLATE_TYPE_PARAMETER:
        argument = str(spell(instance.type.get_template_argument_type(index)))
        return f"std::common_type_t<{argument}>" if " " in argument.partition("<")[0] else argument
    if kind(parameter) != CursorKind.TEMPLATE_NON_TYPE_PARAMETER:
        return OPAQUE
    value = instance.get_template_argument_value(index)
    if declaration_of(parameter.type) is not None:
        return f"static_cast<{spell(parameter.type)}>({value})"
    if spell(parameter.type).name == "bool":
        return "true" if value else "false"
    return f"({value})" if value < 0 else str(value)
