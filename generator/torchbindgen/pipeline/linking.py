"""The link loop: the one place where a later stage sends work back to an earlier one.

A header may declare a member that nothing defines, and only the link shows that. So every member
is bound at first. If the extension then lacks symbols, it is generated again without the members
that need them. If a source later defines such a symbol, the member comes back the same way.
"""

from collections.abc import Callable
from dataclasses import dataclass

from torchbindgen.errors import UserError

_SYMBOLS_SHOWN = 10

Symbols = dict[str, str]  # each mangled name with its plain one


@dataclass(frozen=True)
class Linked:
    missing: Symbols  # which the extension uses, and nothing defines
    defined: frozenset[str]  # those of the symbols taken to be undefined that are now defined


def link_loop(
    undefined: Symbols, link: Callable[[Symbols], Linked], generate: Callable[[Symbols], None]
) -> None:
    """Links what was generated without `undefined`, until it binds exactly what is defined."""
    while True:
        linked = link(undefined)
        found = {s: name for s, name in undefined.items() if s not in linked.defined}
        found |= linked.missing
        if found != undefined:
            undefined = found
            generate(undefined)
        elif linked.missing:  # leaving members out did not help, so the user's code needs these
            raise UndefinedSymbols(linked.missing)
        else:
            return


class UndefinedSymbols(UserError):
    def __init__(self, symbols: Symbols) -> None:
        names = "".join(f"\n  {name}" for name in list(symbols.values())[:_SYMBOLS_SHOWN])
        super().__init__(
            "the C++ uses what nothing defines; add its file with --source or its library "
            f"with --link:{names}"
        )
