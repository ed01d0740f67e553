"""The other matches to try where a port departs, as the order of use does not settle everything."""

from collections.abc import Container, Iterator
from dataclasses import replace
from itertools import combinations, permutations

from torchbindgen.verify.porting.matching import Choices, Match, WeightSource, WeightUses
from torchbindgen.verify.tracing import Use
from torchbindgen.verify.weights import Weight

# Each alternative costs a call of the port, so only the weights near a departure are suspected.
_NEARBY = 12
_PERMUTED = 4  # up to so many weights are tried in every order, and more are swapped in pairs

Order = tuple[int, ...]


class Alternatives:
    def __init__(self, port: WeightUses, by_hand: Container[Weight]) -> None:
        self.by_hand = by_hand
        self.first_uses: dict[Weight, Use] = {}
        for use in port.uses:
            self.first_uses.setdefault(use.weight, use)
        # The caller stops at the alternative that helps, which often helps in the next block too.
        self.last_order: Order = ()

    def around(self, step: int, found: Match) -> Iterator[Choices]:
        uses = [use for use in self.first_uses.values() if use.weight in found.sources]
        before = [use for use in uses if use.step < step][-_NEARBY:]
        after = [use for use in uses if use.step >= step][:_NEARBY]
        # The weights of the layer that the departure is in, or that it leads to.
        own = [
            u for u in after if u.step == after[0].step or u.weight.layer is after[0].weight.layer
        ]
        groups = [
            # Layers that are applied to one value, as for queries, keys and values.
            *(self._alike(u, [o for o in uses if o.upstream == u.upstream]) for u in before[::-1]),
            *(self._alike(u, [o for o in uses if o.upstream == u.upstream]) for u in own),
            # A layer that is written out by hand may read its vectors in another order.
            *(self._alike(use, own) for use in own),
        ]
        for weights in dict.fromkeys(groups):
            for order in sorted(_other_orders(len(weights)), key=self.last_order.__ne__):
                self.last_order = order
                sources = [WeightSource(found.sources[weights[i]].weight, "results") for i in order]
                yield dict(zip(weights, sources, strict=True))
        for target in (use.weight for use in own):
            if found.sources[target].transposed is None:
                yield {target: replace(found.sources[target], transposed=True)}
            if not target.is_parameter and target not in self.by_hand:
                yield {target: None}  # such as a mask, which each model writes in its own way

    def _alike(self, use: Use, others: list[Use]) -> tuple[Weight, ...]:
        kind = use.weight.form, use.weight.is_parameter
        weights = [other.weight for other in others if other.weight not in self.by_hand]
        return tuple(w for w in weights if (w.form, w.is_parameter) == kind)


def _other_orders(count: int) -> Iterator[Order]:
    if count <= _PERMUTED:
        yield from list(permutations(range(count)))[1:]
        return
    for first, second in combinations(range(min(count, 2 * _PERMUTED)), 2):
        order = list(range(count))
        order[first], order[second] = second, first
        yield tuple(order)
