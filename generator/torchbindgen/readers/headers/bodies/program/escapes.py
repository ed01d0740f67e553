"""Which addresses outlive a call.

Each function is summed up by its flows between the places that its caller can see. At a call, those
places are replaced by what the arguments stand for. Flows only ever grow, so the whole settles.
Where there are very many, as in a library of templates, their fields are no longer told apart.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple, assert_never

from torchbindgen.model.effects import Escape
from torchbindgen.readers.headers.bodies.facts import (
    Addresses,
    Body,
    Derived,
    Handover,
    PassedArgument,
    Place,
)
from torchbindgen.readers.headers.bodies.program.graph import Program

_STATIC = Place("own", "static")
_MOST_EXACT_FLOWS = 40
# In a template, where no type rules anything out, all places may come to hold all others.
_MOST_FACTS_IN_TEMPLATE = 200


class _Flow(NamedTuple):
    source: Place
    holder: Place
    variable: str

    def blurred(self) -> "_Flow":
        return _Flow(self.source._replace(field=""), self.holder._replace(field=""), "")


class Escapes:
    def __init__(self, program: Program) -> None:
        self._program = program
        self._flows: dict[str, set[_Flow]] = defaultdict(set)
        self._blurred: dict[str, set[_Flow]] = defaultdict(set)
        # After `previous = current`, overwriting `current` no longer lets go of what it held.
        self._passed_on: set[str] = set()
        program.settle(self._update)

    def of(self, keys: Iterable[str]) -> tuple[Escape, ...]:
        flows = [self._flows[key] for key in keys]
        found = set()
        for source, holder, variable in set[_Flow]().union(*flows):
            operand = source.root
            if source.is_shared or operand == "static" or operand == "result":
                continue
            if operand == holder.root:
                continue
            # An override may leave alone what another overwrites.
            is_overwritten = all(_Flow(source, holder, variable) in each for each in flows)
            if not is_overwritten or variable in self._passed_on:
                variable = ""
            shown = variable if holder.root == "static" else variable.rpartition("::")[2]
            found.add(Escape(operand, holder.root, shown))
        unnamed = {(each.source, each.holder) for each in found if not each.variable}
        kept = (e for e in found if not e.variable or (e.source, e.holder) not in unnamed)
        return tuple(sorted(kept, key=repr))

    def _update(self, key: str) -> bool:
        """Says whether its callers now see more."""
        before = set(self._for_callers(key))
        for body in self._program.bodies[key]:
            for flow in self._solve(body) - self._flows[key]:
                self._flows[key].add(flow)
                self._blurred[key].add(flow.blurred())
                source = flow.source
                if source.is_shared or (source.region == "held" and flow.holder.root != "result"):
                    self._passed_on.add(source.field)
        return self._for_callers(key) != before

    def _for_callers(self, key: str) -> set[_Flow]:
        return (
            self._flows[key] if len(self._flows[key]) <= _MOST_EXACT_FLOWS else self._blurred[key]
        )

    def _solve(self, body: Body) -> set[_Flow]:
        calls = [self._call(handover) for handover in body.handovers]
        memory = _Memory()
        while memory.has_grown:
            memory.has_grown = False
            for target, value, variable in body.stores:
                memory.store(memory.find(target), memory.find(value), variable)
            for call in calls:
                call.apply(memory)
                if not body.direct.symbol and memory.size > _MOST_FACTS_IN_TEMPLATE:
                    return _all_flows(body, calls)
        return set(memory.visible_flows())

    def _call(self, handover: Handover) -> "_ResolvedCall":
        bodies = self._program.bodies
        keys = self._program.resolve(handover.callee)
        seen = [key for key in keys if key in bodies]
        if len(keys) == 1 and seen:
            flows = self._for_callers(seen[0])
        else:
            flows = set[_Flow]().union(*(self._blurred[key] for key in seen))
        count = max((bodies[key][0].parameter_count for key in seen), default=0)
        return _ResolvedCall(handover, flows, count, is_unseen=len(seen) < len(keys))


class _ResolvedCall(NamedTuple):
    handover: Handover
    flows: set[_Flow]  # of all that it may run
    parameter_count: int
    is_unseen: bool

    def apply(self, memory: "_Memory") -> None:
        handover, count = self.handover, self.parameter_count
        named = {place for flow in self.flows for place in (flow.source, flow.holder)}
        here = {place: _in_caller(memory, handover, place, count) for place in named}
        stored: dict[tuple[Place, str], set[Place]] = defaultdict(set)
        for source, holder, variable in self.flows:
            stored[holder, variable] |= here[source]
        for (holder, variable), values in stored.items():
            is_same = all(each.is_operand for each in _arguments(handover, holder, count))
            is_overwritten = handover.is_certain and is_same
            memory.store(here[holder], values, variable if is_overwritten else "")
        if self.is_unseen:
            _assume_the_worst(memory, handover)


def _all_flows(body: Body, calls: Sequence[_ResolvedCall]) -> set[_Flow]:
    """The most that a body could do. It reaches a global only if it or a callee names one."""
    own = [Place("own", index) for index in range(body.parameter_count)]
    if body.role != "function":
        own.append(Place("own", "this"))
    named = (place for call in calls for flow in call.flows for place in (flow.source, flow.holder))
    by_callees = any(call.is_unseen for call in calls) or any(p.root == "static" for p in named)
    if by_callees or body.direct.reads_globals or body.direct.writes_globals:
        own.append(_STATIC)
    places = [*own, *(each._replace(region="held") for each in own)]
    holders = [*places, Place("own", "result")]
    return {
        _Flow(source, holder, "") for source in places for holder in holders if source != holder
    }


def _arguments(handover: Handover, place: Place, count: int) -> tuple[PassedArgument, ...]:
    if isinstance(place.root, int):  # the last parameter may be a pack
        return handover.arguments[place.root : None if place.root == count - 1 else place.root + 1]
    return (handover.receiver,) if place.root == "this" and handover.receiver else ()


def _in_caller(memory: "_Memory", handover: Handover, place: Place, count: int) -> set[Place]:
    if place.root == "static":
        return {place}
    if place.root == "result":
        return {handover.result}
    found: set[Place] = set()
    for argument in _arguments(handover, place, count):
        own = memory.find((Derived("member", argument.own, place.field),))
        if place.region == "own":
            found |= own
        elif argument.held:
            found |= memory.reachable(
                memory.contents(own) if place.field else memory.find(argument.held)
            )
    return {each._replace(is_shared=True) for each in found} if place.is_shared else found


def _assume_the_worst(memory: "_Memory", handover: Handover) -> None:
    given = [each for each in (handover.receiver, *handover.arguments) if each is not None]
    holders = {_STATIC, handover.result}.union(*(memory.find(a.own) for a in given if a.is_mutable))
    memory.store(holders, set[Place]().union(*(memory.find(each.own) for each in given)), "")
    memory.store({handover.result}, {_STATIC}, "")


class _Memory:
    """What each place may hold during one call."""

    def __init__(self) -> None:
        self.has_grown = True
        self.size = 0
        self._held: dict[tuple[str, object], dict[str, set[Place]]] = defaultdict(dict)
        self._visible: dict[tuple[Place, str], set[Place]] = defaultdict(set)

    def store(self, holders: set[Place], values: set[Place], variable: str) -> None:
        if not values:
            return
        for holder in holders:
            held = self._held[holder[:2]].setdefault(holder.field, set())
            if new := values - held:
                held |= new
                self.size += len(new)
                self.has_grown = True
            if holder.region != "local":
                plain = holder._replace(is_shared=False)
                self._visible[plain, variable] |= values

    def find(self, addresses: Addresses) -> set[Place]:
        found: set[Place] = set()
        for term in addresses:
            if isinstance(term, Place):
                found.add(term)
            else:
                found |= self._derive(term, self.find(term.of))
        return found

    def _derive(self, term: Derived, places: set[Place]) -> set[Place]:
        if term.step == "contents":
            return self.contents(places)
        if term.step == "shared":
            return {Place(region, root, field, True) for region, root, field, _ in places}
        if term.step == "member":
            return {
                p if p.field or p.region == "held" else p._replace(field=term.field) for p in places
            }
        if term.step == "owned":
            found = [place._replace(is_shared=False) for place in places]
            for place in found:
                owned = (p for p in self._stored(place) if p.is_shared or p.region == "local")
                found += {each._replace(is_shared=False) for each in owned}.difference(found)
            return set(found)
        assert_never(term.step)

    def _stored(self, place: Place) -> set[Place]:
        fields = self._held.get(place[:2], {})
        names = ("", place.field) if place.field else fields
        return set[Place]().union(*(fields.get(name, ()) for name in names))

    def contents(self, places: Iterable[Place]) -> set[Place]:
        found: set[Place] = set()
        for place in places:
            found |= self._stored(place)
            if place.region != "local":  # what it held before the call
                found.add(Place("held", place.root, place.field))
        return found

    def reachable(self, places: set[Place]) -> set[Place]:
        found, new = set(places), places
        while (
            new := self.contents(p for p in new if p.region == "local" or not p.is_shared) - found
        ):
            found |= new
        return found

    def visible_flows(self) -> Iterator[_Flow]:
        """A local place is of no concern to the caller, but all that it holds is."""
        for (holder, variable), values in self._visible.items():
            found = list(values)
            for place in found:
                if place.region == "local":
                    found += self._stored(place).difference(found)
                elif place[:3] != holder[:3]:
                    yield _Flow(place, holder, variable)
