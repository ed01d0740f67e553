"""Breaks the long lines of generated Python, one argument to a line."""

import io
import itertools
import tokenize

WIDTH = 100


def fold(source: str) -> str:
    """Changes no meaning: a break goes only after a bracket or comma, and never into a string."""
    lines = source.split("\n")
    by_line: dict[int, list[tokenize.TokenInfo]] = {}
    for number in _long_code_lines(lines):
        by_line[number] = _operators(lines[number])
    for number, operators in by_line.items():
        lines[number] = _folded(lines[number], operators)
    return "\n".join(lines).rstrip() + "\n"


def _long_code_lines(lines: list[str]) -> list[int]:
    numbers, in_docstring = [], False
    for number, line in enumerate(lines):
        # A docstring's text holds no three quotes in a row, as they are escaped.
        is_delimited = line.lstrip().startswith('"""')
        if len(line) > WIDTH and not in_docstring and not is_delimited:
            numbers.append(number)
        in_docstring ^= is_delimited and line.count('"""') == 1
    return numbers


def _operators(line: str) -> list[tokenize.TokenInfo]:
    try:
        tokens = list(tokenize.generate_tokens(io.StringIO(line).readline))
    except tokenize.TokenError:  # part of a statement from an override, which is left alone
        return []
    return [token for token in tokens if token.type == tokenize.OP]


def _folded(line: str, operators: list[tokenize.TokenInfo]) -> str:
    cuts, depth = [], 0
    for token in operators:
        depth += (token.string in "([{") - (token.string in ")]}")
        if depth == 1 and token.string in ("(", "[", "{", ","):
            cuts.append(token.end[1])
        elif depth == 0 and cuts:
            cuts.append(token.start[1])
            break
    if len(cuts) < 2 or not line[cuts[0] : cuts[-1]].strip():
        return line
    indent = line[: len(line) - len(line.lstrip())]
    inner = line[cuts[0] : cuts[-1]]
    parts = [line[start:end].strip() for start, end in itertools.pairwise(cuts)]
    if len(indent) + 4 + len(inner) <= WIDTH:
        parts = [inner]
    body = [f"{indent}    {part}" for part in parts if part]
    return "\n".join([line[: cuts[0]], *body, indent + line[cuts[-1] :]])
