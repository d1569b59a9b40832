"""Sums in whole numbers that cannot overflow, and how far they can be from the real ones.

Every operand is kept in a slot: an unsigned 16-bit number that is stretched to fill its bits. A
sum is a 32-bit constant plus whole weights times slots.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from polycarve.errors import PolycarveError
from polycarve.export.lowering import Border, Product, inclusive_form

SUM_LIMIT = 2**31 - 1
SLOT_LIMIT = 2**16 - 1
_FACTORS_TRIED = 128
_TIE = 1e-4  # more than the error of a double in a 32-bit sum, and far less than a whole step


class Slot(NamedTuple):
    """What a slot's content `x` stands for: the operand is `offset + unit * x`, within `error`.

    `x` runs from 0 to `top`. Rounding is made exact at `centre`, and `spread` is a typical distance
    from there. Of the slots that share a `group`, at most one is above 0 at a time.
    """

    position: int
    group: int
    top: int
    unit: float
    offset: float = 0.0
    error: float = 0.0
    centre: int = 0
    spread: float = SLOT_LIMIT / 4


class WholeSum(NamedTuple):
    """A constant, and the (slot, weight) pairs that are added to it.

    Every partial sum lies between `least` and `most`. The whole sum over `factor` is within `error`
    of the real one.
    """

    constant: int
    terms: tuple[tuple[int, int], ...]
    least: int
    most: int
    factor: float
    error: float


class RealSum:
    """A real constant plus real weights times slots, ready to be rounded."""

    def __init__(self, constant: float, products: Sequence[Product], slots: Sequence[Slot]) -> None:
        """`slots` holds the slot of each product's operand."""
        merged: dict[Slot, float] = {}
        for (weight, _), slot in zip(products, slots, strict=True):
            merged[slot] = merged.get(slot, 0.0) + weight
        self.constant = constant + sum(weight * slot.offset for slot, weight in merged.items())
        self.input_error = sum(abs(weight) * slot.error for slot, weight in merged.items())
        self.slots = [slot for slot, weight in merged.items() if weight and slot.top]
        self.weights = np.array([merged[slot] * slot.unit for slot in self.slots])

    def extremes(self, constant: float, weights: Sequence[float]) -> tuple[float, float]:
        """Return the least and the most that a partial sum can be, with these weights."""
        lows: dict[int, float] = {}
        highs: dict[int, float] = {}
        for slot, weight in zip(self.slots, weights, strict=True):
            lows[slot.group] = min(lows.get(slot.group, 0), weight * slot.top)
            highs[slot.group] = max(highs.get(slot.group, 0), weight * slot.top)
        return constant + sum(lows.values()), constant + sum(highs.values())

    def real_extremes(self) -> tuple[float, float]:
        """Return the least and the most that a partial sum can be, before rounding."""
        return self.extremes(self.constant, self.weights.tolist())

    @property
    def slack(self) -> int:
        """The most that rounding can add to the size of a partial sum."""
        return SLOT_LIMIT * (len(self.slots) + 1)

    def rounded(self, factor: float, nudge: float = 0.0) -> WholeSum:
        """Multiply by `factor` and round. `nudge` is added to the constant before that."""
        weights = [round(weight) for weight in (self.weights * factor).tolist()]
        misses = np.array(weights) - self.weights * factor
        centres = np.array([slot.centre for slot in self.slots])
        exact = self.constant * factor - float(misses @ centres)
        constant = math.floor(exact + nudge + 0.5)
        reaches = np.maximum(centres, np.array([slot.top for slot in self.slots]) - centres)
        error = self.input_error + (float(abs(misses) @ reaches) + abs(constant - exact)) / factor
        least, most = self.extremes(constant, weights)
        terms = tuple((s.position, w) for s, w in zip(self.slots, weights, strict=True) if w)
        return WholeSum(constant, terms, int(least), int(most), factor, error)

    def best_factor(self, bits: int) -> float:
        """Return the factor that fits, and at which the weights round best.

        Weights of a few decimals times a power of ten are exactly whole, which keeps the rows that
        lie on a plane on their side.
        """
        top = largest_factor([self], max(map(abs, self.real_extremes())), bits)
        factors = [10.0**d * 2.0 ** math.floor(math.log2(top / 10**d)) for d in range(5)]
        factors += np.linspace(top, 0.6 * top, _FACTORS_TRIED).tolist()
        scaled = np.outer(factors, self.weights)
        misses = (scaled.round() - scaled) * [slot.spread for slot in self.slots]
        errors = np.linalg.norm(misses, axis=1) * (top / np.array(factors))
        return factors[int(np.argmax(errors <= errors.min() + _TIE))]


def largest_factor(sums: Sequence[RealSum], reach: float, bits: int) -> float:
    """Return the most that sums can be multiplied by, if they reach this far when added up."""
    room = SUM_LIMIT - sum(part.slack for part in sums)
    heaviest = max((abs(weight) for part in sums for weight in part.weights.tolist()), default=0)
    tiny = 1e-280  # keeps the factor finite
    factor = min(room / max(reach, tiny), (2 ** (bits - 1) - 1) / max(heaviest, tiny))
    if not (factor > 0 and math.isfinite(reach) and all(math.isfinite(s.constant) for s in sums)):
        raise PolycarveError(
            "A sum has too many terms, or numbers that are too large, for 32 bits. "
            "Fit with a smaller max_size, or export C with doubles."
        )
    return factor


def round_test(plane: Border, slots: Sequence[Slot], bits: int) -> WholeSum:
    """Return the sum that is above 0 where a plane fires."""
    real = RealSum(-plane.threshold, plane.products, slots)
    least, most = real.real_extremes()
    if least > 0 or most < 0:  # every row is on one side
        return RealSum(float(least > 0), (), ()).rounded(1.0)
    # `sum >= 3` is stored as `sum > 2.9999999999999996`, and must still fire at a tie.
    fires_at_tie = inclusive_form(plane.threshold) is not None
    return real.rounded(real.best_factor(bits), 0.5 + (_TIE if fires_at_tie else -_TIE))


def round_hinge(plane: Border, slots: Sequence[Slot], bits: int) -> tuple[WholeSum, int]:
    """Return `sum - threshold`, and the shift to the right that brings it into a slot."""
    real = RealSum(-plane.threshold, plane.products, slots)
    whole = real.rounded(real.best_factor(bits))
    return whole, max(max(whole.most, 0).bit_length() - SLOT_LIMIT.bit_length(), 0)
