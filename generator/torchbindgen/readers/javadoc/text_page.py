"""Lifts the signatures out of class pages saved as plain text.

Text has lost the markup that tells signatures from prose, so they are found by their shape.
"""

import re
from bisect import bisect_right
from collections.abc import Iterator

from torchbindgen.errors import UserError
from torchbindgen.readers.javadoc.files import PageFile
from torchbindgen.readers.javadoc.page import Page, SignatureText
from torchbindgen.readers.javadoc.signature import STRING, parse_declaration

_GROUP = rf'\((?:{STRING}|[^()"])*+\)'
_ARGUMENTS = rf'\((?:{STRING}|{_GROUP}|[^()"])*+\)'
_TYPE = r"[\w.$]++(?:<[^()|\n]{0,200}>)?(?:\[\])*+"
# Annotations match on their own too, so that the search does not start again inside them.
_DECLARED = re.compile(
    rf"(?P<annotations>(?:@[\w.]++(?:{_ARGUMENTS})?\s*+)++)?"
    r"(?:(?<!\w)(?:public|protected)\s++(?:(?:static|final|abstract|native)\s++)*+"
    r"(?:(?P<head>(?:class|enum|interface)\s++[\w.$]++)"
    rf"|(?:{_TYPE}\s++)?(?P<routine>[\w.$]++)\("
    rf"|(?P<field>{_TYPE}\s++\w++) *+$)"
    r"|(?(annotations)|(?!)))",
    re.MULTILINE,
)
_SUMMARY = re.compile(r"(?:Constructor|Method) (?:Summary|and Description)|Modifier and Type")
_PARAMETER = rf"{_TYPE}(?:\.\.\.)?\s++[\w$]++"
_ROW = (
    rf"^[ \t|]*+(?:(?P<returns>(?:(?:static|protected|abstract|final) )*+{_TYPE}|protected)"
    rf"SEPARATOR)?(?P<call>(?P<name>[\w.$]++)\((?:{_PARAMETER}(?:\s*+,\s*+{_PARAMETER})*+)?\))"
)
# A lone space does not part the cells of a row: that is prose, as in "Calls reset()".
_PLAIN_ROW = re.compile(_ROW.replace("SEPARATOR", r"(?! \S)\s++"), re.MULTILINE)
_PIPED_ROW = re.compile(_ROW.replace("SEPARATOR", r"\s*+\|\s*+"), re.MULTILINE)
_PIPED_HEADING = re.compile(r"(?:Description|Type)\s*+\|")
_SPACES = str.maketrans({"\u00a0": " ", "\u202f": " ", "\u200b": None})


def read_text(file: PageFile) -> list[Page]:
    """The pages in the file: each runs from its class declaration to the next."""
    source = _PageText(file)
    groups: list[list[re.Match[str]]] = []
    for match in _DECLARED.finditer(source.text):
        if match["head"] and _is_class_head(match):
            groups.append([match])
        elif groups and (match["routine"] or match["field"]):
            groups[-1].append(match)
    ends = [group[0].start() for group in groups[1:]] + [len(source.text)]
    return [source.page(group, end) for group, end in zip(groups, ends, strict=False)]


def _is_class_head(match: re.Match[str]) -> bool:
    """Javadoc prints `extends` after every class, and no body as an example in a comment has."""
    following = match.string[match.end() : match.end() + 400]
    return re.match(r"(<.*>)?\s*extends\s+[\w.$]++(?!\s*\{)", following) is not None


class _PageText:
    def __init__(self, file: PageFile) -> None:
        self.file = file.name
        self.text = "\n".join(file.text.translate(_SPACES).splitlines())
        self.line_ends = [match.end() for match in re.finditer("\n", self.text)]

    def line(self, position: int) -> int:
        return bisect_right(self.line_ends, position) + 1

    def page(self, matches: list[re.Match[str]], end: int) -> Page:
        ends = [match.start() for match in matches[1:]] + [end]
        signatures = [
            SignatureText(self.text[match.start() : until], self.line(match.start()))
            for match, until in zip(matches, ends, strict=True)
        ]
        declaration = signatures[0].parse(parse_declaration, self.file)
        # What looks like a member ahead of the summary is an example in the class's comment.
        heading = _SUMMARY.search(self.text, matches[0].end(), end)
        start = heading.start() if heading else matches[0].end()
        first = next((index for index, until in enumerate(ends) if until > start), len(ends)) + 1
        summary = self.text[start : ends[first - 1]] if heading else ""
        listed = set(re.findall(r"(?<![\w.$])[\w.$]++(?=\()", summary))
        details = [
            signature
            for match, signature in zip(matches[first:], signatures[first:], strict=True)
            if not listed or match["field"] or match["annotations"] or match["routine"] in listed
        ]
        summaries = tuple(self.rows(summary, start, declaration.simple_name))
        line = signatures[0].line
        if heading and not summaries and not details:
            raise UserError(
                "the summary table has no member that can be read; save the page as HTML",
                self.file,
                self.line(start),
            )
        return Page(self.file, line, declaration, tuple(details), summaries)

    def rows(self, summary: str, offset: int, class_name: str) -> Iterator[SignatureText]:
        pattern = _PIPED_ROW if _PIPED_HEADING.search(summary) else _PLAIN_ROW
        for row in pattern.finditer(summary):
            line = self.line(offset + row.start("call"))
            if row["name"].rpartition(".")[2] == class_name:
                access = "protected" if row["returns"] == "protected" else ""
                yield SignatureText(f"{access} {row['call']}", line)
            elif row["returns"]:
                yield SignatureText(f"{row['returns']} {row['call']}", line)
