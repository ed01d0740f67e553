"""The Python names of a class's fields, options and methods, which share one namespace.

A name that Python can use as it is stays with its member. Any other takes the nearest free one: of
`in` and `in_`, the first becomes `in__`. What a base has named keeps that name in the classes that
derive from it, so a method overrides in Python just what it overrides in C++.
"""

from collections.abc import Collection, Iterable, Iterator

from torchbindgen.model.identifiers import is_identifier
from torchbindgen.model.spec import Class
from torchbindgen.plan import names
from torchbindgen.plan.entities.decisions import Decisions


def name_members(
    chain: Iterable[Class], decisions: Decisions, bases: Iterable[Decisions], taken: Collection[str]
) -> dict[str, str]:
    """The members' Python names, by C++ name. `bases` has each bound ancestor's, nearest first."""
    inherited: dict[str, str] = {}
    for base in bases:
        for name, python in base.member_names.items():
            if python not in taken:  # a module has names that its plain base did not avoid
                inherited.setdefault(name, python)
    renamed = decisions.renamed_members()
    own = [name for name in _declared(chain) if name not in inherited and name not in renamed]
    own = list(dict.fromkeys(own))
    # A `rename` to another member's own name is a mistake, which the class's planner reports.
    explicit = set(renamed.values()).difference(own)
    wanted = [decisions.spelling(name) for name in own]
    given = names.distinct(own, wanted, {*taken, *inherited.values(), *explicit})
    return inherited | dict(zip(own, given, strict=True))


def _declared(chain: Iterable[Class]) -> Iterator[str]:
    for owner in chain:
        yield from (option.name for option in owner.options)
        yield from (field.name for field in owner.fields if field.access == "public")
        yield from (method.name for method in owner.methods if is_identifier(method.name))
