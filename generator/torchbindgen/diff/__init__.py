"""What changed in the public API between two sets of specs."""

from torchbindgen.diff.change import Change
from torchbindgen.diff.comparison import compare
from torchbindgen.diff.formats import Format, format_changes

__all__ = ["Change", "Format", "compare", "format_changes"]
