"""What function bodies do. These facts are read from the code on each run, and never stored.

Each is followed through the user's own callees, and errs towards "may": a fact that is absent
does not hold, unless `unseen` says that there was code which could not be read.

They name no line, and every tuple is sorted, so that most edits leave them as they were.
"""

from dataclasses import dataclass, field
from typing import Literal, TypeAlias

# A parameter by its position, or the object that a method or a constructor works on.
Operand: TypeAlias = int | Literal["this"]


@dataclass(frozen=True)
class Escape:
    """An address that may outlive the call: an operand's own, or one that the operand holds."""

    source: Operand
    holder: Operand | Literal["result", "static"]
    # The one variable or member that it is assigned to, so that the next call overwrites it.
    # Empty where it may join others, as in `slots[i] = gain` or `terms.push_back(term)`.
    variable: str = ""


@dataclass(frozen=True)
class ChildUse:
    """A use of another module that is no call of its forward, as in `tokens->weight`."""

    field: str  # the member that holds the module; empty if it is reached in another way
    cls: str  # qualified, without template arguments: "torch::nn::EmbeddingImpl"
    member: str
    is_call: bool


@dataclass(frozen=True, kw_only=True)
class Effects:
    symbol: str = ""  # the mangled name of the function itself
    unseen: tuple[str, ...] = ()  # the user's functions that it calls, whose bodies no file has
    # About its operands.
    escapes: tuple[Escape, ...] = ()
    null_tested: tuple[int, ...] = ()  # the pointers that it tests, or never follows
    extents: tuple[tuple[int, int], ...] = ()  # a pointer, and how many elements it uses at most
    # It reads or writes a tensor's memory, as with `data_ptr`, itself or in a helper.
    touches_memory: bool = False
    # The symbols of the free functions with external linkage that it calls and that touch memory.
    # Such a function does not count as a helper, as it may be an operator of its own.
    kernels: tuple[str, ...] = ()
    size_branches: tuple[str, ...] = ()  # the functions in which it branches or loops on a size
    # About the world. Each has qualified names, for messages.
    reads_globals: tuple[str, ...] = ()  # that are not const, static locals included
    writes_globals: tuple[str, ...] = ()
    static_tensors: tuple[str, ...] = ()  # the static or global variables that can hold a tensor
    outside: tuple[str, ...] = ()  # its ways to files, processes and sockets; not the console
    random: tuple[str, ...] = ()  # its sources of chance other than torch's, clocks included
    # About objects.
    written_fields: tuple[str, ...] = ()  # "Class::field", other than by a tensor's own operators
    child_uses: tuple[ChildUse, ...] = ()
    makes_mutable_lambda: bool = False


@dataclass(frozen=True, kw_only=True)
class ClassEffects:
    """The effects of a user's class and its bases, whether a header or a source defines it."""

    name: str  # qualified, without template arguments
    # The effects of its constructors, field initialisers and `reset`. None if a body is unreadable.
    construction: Effects | None = field(default_factory=Effects)
    forward: Effects | None = field(default_factory=Effects)  # of all its overloads, likewise
    destruction: Effects = field(default_factory=Effects)  # as far as it can be read
    # The fields that any code but a construction may change, less plain tensors and modules.
    changing_fields: tuple[str, ...] = ()
