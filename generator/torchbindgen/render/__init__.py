"""A plan as text: C++, Python, stubs and a report."""

from torchbindgen.render.files import render

__all__ = ["render"]
