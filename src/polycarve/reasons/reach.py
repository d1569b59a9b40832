"""The least that it costs to get onto sides, or to meet a tally, found with no solver."""

import math
from collections.abc import Iterable

import numpy as np

from polycarve.reasons.geometry import DUAL
from polycarve.reasons.sides import bits
from polycarve.reasons.space import Space
from polycarve.reasons.tallies import Case, Tally


class Reach:
    """Lower bounds on the cost, from a space's origin. `tallies` are those that take counting."""

    def __init__(self, space: Space, tallies: Iterable[Tally]) -> None:
        self._own, self.of_side = space.own, _of_sides(space)
        self._priced = {id(tally): self._by_price(tally) for tally in tallies}

    def furthest(self, sides: int) -> float:
        """Return a cost below which no point is on all of these sides."""
        return max(map(self.of_side.__getitem__, bits(sides & ~self._own)), default=0.0)

    def _by_price(self, tally: Tally) -> tuple[int, list[tuple[float, int, int, int]]]:
        """Return the need if no item went the tally's way, and the items by what that costs."""
        need, items = tally.least, []
        for sides, against, points in tally.items:
            if points > 0:
                price = self.furthest(sides)
            else:
                price, need = min(map(self.of_side.__getitem__, bits(against))), need - points
            items.append((price, sides, against, points))
        return need, sorted(items)

    def upset(self, case: Case, known: int) -> float:
        """Return a cost below which no point on the `known` sides has enough points."""
        bound = 0.0
        for need, items in filter(None, map(self._priced.get, map(id, case))):
            for price, sides, against, points in items:
                if need <= 0:
                    break
                if not against & known if points > 0 else sides & ~known:
                    bound, need = max(bound, price), need - abs(points)
            if need > 0:
                return math.inf
        return bound


def _of_sides(space: Space) -> list[float]:
    """Return, for each side, a cost below which no point is on it."""
    reach, origin = np.zeros(2 * len(space.planes)), space.origin
    if space.cuts:
        f, low, high = map(np.array, zip(*space.cuts.values(), strict=True))
        steps = np.maximum(np.maximum(low - origin[f], origin[f] - high), 0)
        reach[list(space.cuts)] = steps * space.prices[f]
    for side in space.barred:
        reach[side] = space.prices[space.barred[side ^ 1]].min(initial=math.inf)
    gains, slanted = space.gains(), np.array(space.slanted, int)
    free = np.where(gains > 0, space.box.high > origin, space.box.low < origin) & (gains != 0)
    slacks = (space.sums(origin) - space.thresholds)[slanted]
    with np.errstate(all="ignore"):
        rates = np.where(free, gains / space.prices, 0)
        rates = np.linalg.norm(rates, DUAL[space.norm], axis=1)
        reach[2 * slanted + (slacks > 0)] = np.where(rates > 0, np.abs(slacks) / rates, 0)
    return (reach**2 if space.norm == 2 else reach).tolist()
