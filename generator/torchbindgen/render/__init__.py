"""A plan as text: C++, CMake, Python, stubs and a report."""

from torchbindgen.render.files import Project, render, render_skeleton

__all__ = ["Project", "render", "render_skeleton"]
