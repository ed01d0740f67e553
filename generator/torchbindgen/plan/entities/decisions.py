"""Finds the overrides that apply to a class or function, and those that apply to nothing."""

import ast
import dataclasses
import keyword
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from typing import Any, TypeVar

from torchbindgen.errors import UserError
from torchbindgen.model.identifiers import CPP_KEYWORDS
from torchbindgen.model.override import MemberOverride, Override
from torchbindgen.model.spec import Parameter
from torchbindgen.model.twin import parse_signature
from torchbindgen.plan import names

CONSTRUCTOR = "__init__"
_M = TypeVar("_M", bound=MemberOverride)


class Decisions:
    """The overrides of one class or function. Asking for a member marks it as matched."""

    def __init__(self, matching: list[Override], matcher: "OverrideMatcher") -> None:
        self._matching = matching
        self._used = matcher.used
        self._complaints = matcher.complaints
        self.whole = _merged(Override(match=()), matching)
        self.member_names: Mapping[str, str] = {}  # by C++ name, unless an override renames it
        self._reserved: Collection[str] = ()
        self._claimed: set[str] = set()

    def set_member_names(self, member_names: Mapping[str, str], reserved: Collection[str]) -> None:
        """Sets a class's member names, after its bases'. No member gets one of `reserved`."""
        self.member_names = member_names
        self._reserved = reserved
        self._claimed = {*member_names, *member_names.values()}

    def member(self, name: str, *others: str) -> MemberOverride:
        """A member's override, by C++ name, or by Python name or `others` if not another member's.

        It has a `rename` wherever `names.legal` alone would not give its Python name.
        A class's own keys also serve its constructor.
        """
        python = self.member_names.get(name, name)
        keys = [other for other in others if other not in self._claimed]
        if python not in self.member_names:
            keys.append(python)
        found: list[MemberOverride] = []
        if name in self.member_names and not self._is_usual(name, python):
            found.append(MemberOverride(rename=python))
        for override in self._matching:
            if name == CONSTRUCTOR:
                found.append(dataclasses.replace(override, rename=None, skip=None, doc=None))
            for key in dict.fromkeys([*keys, name]):
                if key in override.members:
                    found.append(override.members[key])
                    self._used.add((override.place, key))
        return _merged(MemberOverride(), found)

    def _is_usual(self, name: str, python: str) -> bool:
        return name.isidentifier() and python == names.legal(name, self._reserved)

    def spelling(self, name: str) -> str:
        """The Python spelling of a function, member or parameter, before it is made legal."""
        return names.snake_case(name) if self.whole.snake_case else name

    def parameter_names(self, parameters: Sequence[Parameter], taken: Iterable[str]) -> list[str]:
        """The parameters' names, for C++ too, where `Default` or `Errno` needs its capital."""
        if self.whole.snake_case:
            taken = {*taken, *CPP_KEYWORDS, "errno", "linux", "unix"}
        declared = [parameter.name for parameter in parameters]
        wanted = [self.spelling(name) or f"arg{index}" for index, name in enumerate(declared)]
        return names.distinct(declared, wanted, taken)

    def renamed_members(self) -> dict[str, str]:
        members = (item for override in self._matching for item in override.members.items())
        return {name: member.rename for name, member in members if member.rename}

    def renames(self) -> list[tuple[str, str]]:
        """The place and the new name, for each member that has one."""
        return [(o.place, m.rename) for o in self._matching for m in o.members.values() if m.rename]

    def complain(self, cause: str) -> None:
        """Reports something that the last of these overrides names, and that does not exist."""
        self._complaints[self._matching[-1].place, cause] = None

    def note_arguments(self, member: str, arguments: Iterable[str]) -> None:
        member = "" if member == CONSTRUCTOR else member
        self._used.update((o.place, member, name) for o in self._matching for name in arguments)


class OverrideMatcher:
    def __init__(self, overrides: Iterable[Override]) -> None:
        self._overrides = list(overrides)
        self.used: set[tuple[str, ...]] = set()
        self.complaints: dict[tuple[str, str], None] = {}
        self._positions: dict[str, list[int]] = defaultdict(list)  # of those with each pattern
        for position, override in enumerate(self._overrides):
            _check(override)
            for pattern in override.match:
                self._positions[pattern].append(position)
        # A package may have an override for each class, so a plain name is looked up, not tried.
        self._globs = [pattern for pattern in self._positions if re.search(r"[*?\[]", pattern)]

    def about(self, *known_as: str) -> Decisions:
        hits = {name for name in known_as if name in self._positions and name not in self._globs}
        hits.update(glob for glob in self._globs for name in known_as if fnmatchcase(name, glob))
        positions: set[int] = set()
        for pattern in hits:
            for position in self._positions[pattern]:
                positions.add(position)
                self.used.add((self._overrides[position].place, "", "", pattern))
        return Decisions([self._overrides[position] for position in sorted(positions)], self)

    def unmatched(self) -> Iterator[tuple[str, str]]:
        yield from self.complaints
        for override in self._overrides:
            place = override.place
            idle = [p for p in override.match if (place, "", "", p) not in self.used]
            yield from ((place, f"'{pattern}' matches no class or function") for pattern in idle)
            if len(idle) == len(override.match):
                continue
            for name, member in {"": override, **override.members}.items():
                if name and (place, name) not in self.used:
                    yield place, f"there is no member '{name}'"
                    continue
                for argument in (*member.defaults, *member.arguments):
                    if (place, "" if name == CONSTRUCTOR else name, argument) not in self.used:
                        yield place, f"there is no argument '{argument}'"


def _merged(first: _M, later: Iterable[MemberOverride]) -> _M:
    """Later overrides win, and add to lists, mappings and statements."""
    values: dict[str, Any] = {f.name: getattr(first, f.name) for f in dataclasses.fields(first)}
    for member in later:
        for name, old in values.items():
            new = getattr(member, name, None)
            if isinstance(old, tuple):
                values[name] = old + (new or ())
            elif isinstance(old, dict):
                values[name] = old | (new or {})
            elif name in ("before", "after") and old and new:
                values[name] = f"{old.rstrip()}\n{new}"
            elif new is not None and new is not False:
                values[name] = new
    return type(first)(**values)


def _check(override: Override) -> None:
    """Python in an override is compiled here, so that a slip is blamed on its own file."""
    for member in (override, *override.members.values()):
        given = [member.rename or "_", *(p for a in override.aliases for p in a.split("."))]
        given += [redirect.target("_") for redirect in member.redirects]
        for name in given:
            if not name.isidentifier() or keyword.iskeyword(name):
                raise UserError(f"{override.place}: {name!r} is not a name that Python allows")
        guards = (*member.refuse, *member.warn, *member.differs, *override.refuse_state)
        conditions = [guard.when for guard in guards]
        conditions += [redirect.when for redirect in member.redirects]
        conditions += [*override.explain, *filter(None, [member.within])]
        arguments = member.arguments.values()
        conditions += [text for a in arguments for text in (a.value, a.annotation) if text]
        try:
            for expression in conditions:
                ast.parse(expression.strip(), mode="eval")
            for statements in (member.before, member.after):
                ast.parse(statements or "")
            parse_signature(member.signature or "")
        except SyntaxError as error:
            text = (error.text or "").strip()
            raise UserError(f"{override.place}: {text!r} is not Python: {error.msg}") from None
