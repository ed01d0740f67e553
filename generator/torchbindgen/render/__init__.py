"""A plan as text: C++, CMake, Python, stubs and a report."""

from torchbindgen.render.files import Project, render

__all__ = ["Project", "render"]
