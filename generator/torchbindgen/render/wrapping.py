"""Breaks the long lines of generated C++. Only white space changes, and strings are split."""

import re

WIDTH = 100
_INDENT = "    "
_TOKEN = re.compile(r""""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)+'|->|<<|\S""")
# It ends after a space if it can, and never within an octal escape.
_STRING_PART = re.compile(r".{1,76}(?:(?<= )|$)|.{1,76}(?<!\\)(?<!\\.)(?<!\\..)")


def wrap_cpp(source: str) -> str:
    return "\n".join(part for line in source.split("\n") for part in _wrapped(line))


def _wrapped(line: str) -> list[str]:
    indent = line[: len(line) - len(line.lstrip())]
    if len(line) <= WIDTH or line.lstrip().startswith(("//", "#")) or 'R"' in line:
        return [line]
    lines, start, margin = [], len(indent), indent
    breaks = _breaks(line)
    while len(margin) + len(line) - start > WIDTH:
        later = [(position, depth) for position, depth in breaks if position > start]
        fitting = [each for each in later if len(margin) + each[0] - start <= WIDTH]
        if not later:
            break
        # The outermost break that fits, and of those the last.
        position, _ = min(fitting, key=lambda each: (each[1], -each[0])) if fitting else later[0]
        lines.append(margin + line[start:position].strip())
        start, margin = position + line[position:].startswith(" "), indent + _INDENT
    lines.append(margin + line[start:])
    return [part for each in lines for part in _with_string_split(each)]


def _breaks(line: str) -> list[tuple[int, float]]:
    """Where a line may end, each with its depth in brackets. A comma is better than a bracket."""
    found: list[tuple[int, float]] = []
    depth = 0
    for token in _TOKEN.finditer(line):
        text, following = token[0], line[token.end() : token.end() + 1]
        depth += (text in ("(", "<", "{")) - (text in (")", ">", "}"))
        if text == "," or (text == "=" and following == " " and line[token.start() - 1] == " "):
            found.append((token.end(), depth))
        elif text == "->" and following == " ":
            found.append((token.start(), depth))
        elif text in ("(", "<", "{") and following not in ("", ")", ">", "}", "=", "*"):
            found.append((token.end(), depth + 0.5))
    return found


def _with_string_split(line: str) -> list[str]:
    """Adjacent literals are one to C++."""
    match = re.fullmatch(r'( *)"((?:[^"\\]|\\[0-7]{3})*)"(.*)', line)
    if len(line) <= WIDTH or not match:
        return [line]
    *parts, last = (f'{match[1]}"{part}"' for part in _STRING_PART.findall(match[2]) or [""])
    return [*parts, last + match[3]]
