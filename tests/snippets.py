"""The fenced blocks of the manual."""

import re

from commands import ROOT

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), *sorted(ROOT.glob("examples/*.md"))]
# Their Python needs the example's package, so it runs with the tests that build that.
WITH_RESNET = ("README.md", "tutorial.md")


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def pages_with(language):
    return [page for page in PAGES if blocks(page, language)]
