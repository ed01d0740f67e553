"""The fixture pages, and the forms in which users hand such pages over."""

import zipfile
from pathlib import Path

from lxml import html

from torchbindgen.readers.javadoc import read_pages
from torchbindgen.reconcile.members import own_members

PAGES = Path(__file__).parent / "pages"
JDKS = ["jdk8", "jdk11", "jdk17", "jdk25"]

_BLOCKS = ("div", "li", "tr", "pre", "p", "br", "dt", "dd", "caption", "h1", "h2", "h3", "h4")


def in_demo(cpp):
    return cpp.name.startswith("demo::")


def read(*inputs, scope=in_demo):
    documentation = read_pages(inputs, scope)
    assert not documentation.left_out
    return list(documentation.specs)


def outline(specs):
    return {spec.name: [str(member) for member in own_members(spec)] for spec in specs}


def archive(path, members):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as output:
        for name, data in members.items():
            output.writestr(name, data)
    return path


def pages_of(jdk):
    return {page.name: page.read_bytes() for page in (PAGES / jdk).iterdir()}


def as_text(data):
    """What selecting all of the page in a browser copies: a line a block, a tab between cells."""
    body = html.fromstring(data.decode()).find("body")
    for element in body.iter("script", "noscript"):
        element.text = ""
    for element in body.iter(*_BLOCKS):
        element.text = "\n" + (element.text or "")
        element.tail = "\n" + (element.tail or "")
    for element in body.iter("td", "th"):
        element.tail = "\t"
    return body.text_content()


def write_class(folder, name, head, *members):
    """A page with these signatures, in the least that JDK 17's layout needs."""
    blocks = [("type", head), *(("member", member) for member in members)]
    lines = [
        f'<div class="{role}-signature">{text.replace("&", "&amp;").replace("<", "&lt;")}</div>'
        for role, text in blocks
    ]
    path = folder / f"{name}.html"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("\n".join(["<html><body>", *lines, "</body></html>"]))
    return path
