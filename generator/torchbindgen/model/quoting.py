"""Keeps text from the input text, in each language that it is printed into."""

import json
import re

_ESCAPES = {"\n": "\\n", '"': '\\"', "\\": "\\\\"}


def cpp_string(text: str) -> str:
    escaped = (
        chr(b) if 32 <= b < 127 and b not in b'"\\?' else f"\\{b:03o}" for b in text.encode()
    )
    return '"' + re.sub(r"\\077(?= |$)", "?", "".join(escaped)) + '"'  # but no trigraphs


def cpp_text(text: str) -> str:
    """Prose as C++ literals, one for each line and with few escapes, so that it stays readable."""
    literals = []
    for line in text.splitlines(keepends=True) or [""]:
        escaped = (_ESCAPES.get(c, c if c.isprintable() else cpp_string(c)[1:-1]) for c in line)
        literals.append('"' + "".join(escaped).replace("??", "?\\?") + '"')
    return " ".join(literals)


def python_string(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def docstring(text: str) -> str:
    escaped = "".join(
        c if c == "\n" or (c.isprintable() and c != "\\") else c.encode("unicode_escape").decode()
        for c in text.strip()
    )
    escaped = re.sub(r'"(?="|\Z)', r'\\"', escaped)
    return f'"""{escaped}\n"""' if "\n" in escaped else f'"""{escaped}"""'


def cmake_string(text: str, prefix: str = "") -> str:
    escaped = re.sub(r'[\\"$;]', r"\\\g<0>", text.replace("$<", "$<1:$><"))
    return '"' + prefix + escaped.replace("\n", "\\n") + '"'


def table_cell(text: str) -> str:
    return re.sub(r"[|<>*\[\]\\]", r"\\\g<0>", " ".join(text.split()))
