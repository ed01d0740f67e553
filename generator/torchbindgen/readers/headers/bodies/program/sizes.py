"""In which functions a call's path depends on the size of a tensor.

Sizes are followed along a graph of variables. One that entered a function as an argument goes back
only to the call that passed it, so `half(x.size(0))` says nothing of `half(3)`. A field has a size
only if the same call puts one there: what a constructor or an earlier call took from a tensor is a
constant for as long as this call runs.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator
from typing import TypeAlias

from torchbindgen.readers.headers.bodies.facts import RESULT, SIZE, Quantity, SizeCall
from torchbindgen.readers.headers.bodies.program.graph import Program

_LocalQuantity: TypeAlias = tuple[str, Quantity]  # a function's key, and a name in it
_Edges: TypeAlias = dict[_LocalQuantity, set[_LocalQuantity]]


class SizeBranches:
    def __init__(self, program: Program) -> None:
        self._program = program
        self._within: _Edges = defaultdict(set)
        self._to_callees: _Edges = defaultdict(set)
        self._to_callers: _Edges = defaultdict(set)
        self._readers: dict[Quantity, set[str]] = defaultdict(set)  # of each field and global
        # Each function's flows from a parameter, by its index, to the result or to an output.
        self._passes: dict[str, set[tuple[int, Quantity]]] = defaultdict(set)
        for key in program.bodies:
            self._connect(key)
        program.settle(self._update)

    def of(self, reached: Collection[str], counted: Collection[str]) -> tuple[str, ...]:
        """The functions in `counted` that branch on a size, in a call that runs only `reached`."""
        waiting = [((key, SIZE), True) for key in reached if key in self._readers[SIZE]]
        sized = set(waiting)
        while waiting:
            variable, may_return = waiting.pop()
            name = variable[1]
            following = {(each, may_return) for each in self._within[variable]}
            following |= {(each, False) for each in self._to_callees[variable]}
            if may_return:
                following |= {(each, True) for each in self._to_callers[variable]}
            if name.kind == "lasting":
                following |= {((key, name), True) for key in self._readers[name]}
            new = [each for each in following - sized if each[0][0] in reached]
            sized.update(new)
            waiting += new
        found = {
            body.name
            for (key, name), _ in sized
            if key in counted
            for body in self._program.bodies.get(key, ())
            if name in body.sizes.branches
        }
        return tuple(sorted(found))

    def _calls(self, key: str) -> Iterator[tuple[SizeCall, str]]:
        for body in self._program.bodies[key]:
            for call in body.sizes.calls:
                yield from ((call, callee) for callee in self._program.resolve(call.callee))

    def _connect(self, key: str) -> None:
        read: set[Quantity] = set()
        for body in self._program.bodies[key]:
            read |= body.sizes.branches
            for target, origins in body.sizes.flows.items():
                read |= origins
                for origin in origins:
                    self._within[key, origin].add((key, target))
        for call, callee in self._calls(key):
            self._to_callers[callee, RESULT].add((key, call.result))
            for index, argument in enumerate(call.arguments):
                parameter = (callee, Quantity("parameter", index))
                read |= argument
                self._to_callers[parameter].update((key, each) for each in call.outputs[index])
                for origin in argument:
                    self._to_callees[key, origin].add(parameter)
                    if callee not in self._program.bodies:
                        self._within[key, origin].add((key, call.result))
        for name in read:
            if name.kind in ("size", "lasting"):
                self._readers[name].add(key)

    def _update(self, key: str) -> bool:
        for call, callee in self._calls(key):
            for index, exit_ in self._passes[callee]:
                if index >= len(call.arguments):
                    continue
                for origin in call.arguments[index]:
                    self._within[key, origin].update((key, each) for each in _at_call(call, exit_))
        passes = self._passes[key]
        before = len(passes)
        for index in range(self._program.bodies[key][0].parameter_count):
            found = [(key, Quantity("parameter", index))]
            for variable in found:
                found += self._within[variable].difference(found)
            exits = (name for _, name in found[1:] if name.kind in ("result", "parameter"))
            passes.update((index, name) for name in exits)
        return len(passes) > before


def _at_call(call: SizeCall, name: Quantity) -> frozenset[Quantity]:
    """What the caller calls a callee's result or output."""
    if name == RESULT:
        return frozenset({call.result})
    index = int(name.which)
    return call.outputs[index] if index < len(call.outputs) else frozenset()
