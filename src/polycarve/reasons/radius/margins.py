"""Compiled: how far a row is from each plane, and from a change in which rules apply to it."""

from typing import NamedTuple

import numpy as np
from numba.extending import register_jitable

from polycarve.reasons.radius.geometry import Rates, Rules, Sparse

ROUNDING = 1e-12  # far more than the share of its terms by which a float64 sum can be off
_LEAST = 1e-300  # the depth of a row on a plane, so that its sign still tells the side

part = register_jitable(error_model="numpy", _nrt=False)  # counting references would be slow


class Margins(NamedTuple):
    """Where one row lies. A *depth* is the least cost of getting out, or below 0 of getting in.

    Attributes
    ----------
    excess, errors, sides : ndarray of shape (planes,)
        Each sum less its threshold, how far off that may be, and the depth on the firing side.
    depths, flips : ndarray of shape (rules,)
        The depth in each region. The least cost at which an ordered rule decides, or at which
        another starts or stops holding.
    """

    excess: np.ndarray
    errors: np.ndarray
    sides: np.ndarray
    depths: np.ndarray
    flips: np.ndarray


@part
def positive(number: float) -> float:
    """Return a number, or 0 if it is negative or NaN."""
    return number if number > 0 else 0.0


@part
def product(matrix: Sparse, r: int, vector: np.ndarray) -> float:
    """Multiply a vector by one row of a matrix, adding from left to right as a net does."""
    total = 0.0
    for e in range(matrix.starts[r], matrix.starts[r + 1]):
        total += matrix.weights[e] * vector[matrix.places[e]]
    return total


@part
def _weakest(conditions: Sparse, r: int, sides: np.ndarray) -> tuple[float, int]:
    """Return the row's depth in rule `r`'s conditions, and the plane that sets it, or -1."""
    depth, plane = np.inf, -1
    for e in range(conditions.starts[r], conditions.starts[r + 1]):
        own = conditions.weights[e] * sides[conditions.places[e]]
        depth, plane = (own, conditions.places[e]) if own < depth else (depth, plane)
    return depth, plane


@part
def measure(rules: Rules, rates: Rates, inputs: np.ndarray, margins: Margins) -> None:
    """Fill in the margins of the row that has these inputs."""
    planes = rules.planes
    for p in range(len(rules.thresholds)):
        total, threshold, size = product(planes, p, inputs), rules.thresholds[p], 0.0
        for e in range(planes.starts[p], planes.starts[p + 1]):
            size += abs(planes.weights[e] * inputs[planes.places[e]])
        margins.excess[p], margins.errors[p] = total - threshold, ROUNDING * (size + abs(threshold))
        gap = positive(abs(margins.excess[p]) - margins.errors[p])
        radius = positive(gap / rates.smooth[p]) if rates.smooth[p] != 0 else np.inf
        if rates.least_price[p] < radius:
            radius = min(radius, max(rates.least_price[p], positive(gap / rates.full[p])))
        radius = max(radius * (1 - ROUNDING), _LEAST)
        margins.sides[p] = radius if total > threshold else -radius
    escape = 0.0  # to be decided by a rule, a row must enter it and leave every earlier one
    for r in range(len(margins.depths)):
        margins.depths[r] = depth = _weakest(rules.own, r, margins.sides)[0]
        if rules.is_ordered:
            margins.flips[r] = max(-_weakest(rules.paths, r, margins.sides)[0], escape)
            escape = max(escape, depth)
        else:
            margins.flips[r] = abs(depth)


@part
def plane_in_the_way(rules: Rules, margins: Margins, r: int) -> int:
    """Return the plane that sets the cost of rule `r`'s flip, or -1."""
    if not rules.is_ordered:
        return _weakest(rules.own, r, margins.sides)[1]
    for earlier in range(r):
        if margins.depths[earlier] == margins.flips[r]:
            return _weakest(rules.own, earlier, margins.sides)[1]
    return _weakest(rules.paths, r, margins.sides)[1]
