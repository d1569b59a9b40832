"""Kernels that add and remove links, on a quadratic model of the loss.

Both allow for the other weights moving to suit. Adding is forward selection, and removing is the
Optimal Brain Surgeon of Hassibi and Stork (1993), extended to whole units.
"""

from typing import NamedTuple

import numpy as np

from polycarve.jit import kernel

_REORDER = {"reassoc", "contract"}


class Costs(NamedTuple):
    """What links and units take of the size, and the nats that each must gain to be kept."""

    unit: np.ndarray  # (links,)
    link_sizes: np.ndarray
    link_prices: np.ndarray
    unit_sizes: np.ndarray  # (units,): paid once, with a unit's first link
    unit_prices: np.ndarray


@kernel(_nrt=False, fastmath=_REORDER)
def _eliminate(matrix: np.ndarray, vector: np.ndarray, pivot: int, amount: float) -> None:
    """Lower `vector[pivot]` by `amount` along the matrix's column, and take that column out."""
    own = matrix[pivot]
    for i in range(len(vector)):
        if i != pivot and matrix[i, pivot] != 0:
            row, share = matrix[i], matrix[i, pivot] / matrix[pivot, pivot]
            vector[i] -= share * amount
            for j in range(len(vector)):
                row[j] -= share * own[j]
            matrix[i, pivot] = 0.0
    vector[pivot] -= amount


@kernel(_nrt=False, fastmath=_REORDER)
def select(
    hessian: np.ndarray,
    gradient: np.ndarray,
    signs: np.ndarray,
    costs: Costs,
    room: int,
    picks: np.ndarray,
    curvature: np.ndarray,
) -> tuple[int, float]:
    """List in `picks` the new links with the most gain for their size. Return their count and gain.

    The old links have been eliminated from `hessian`, its diagonal `curvature`, and `gradient`.
    These and `costs` are used up: a pick's row becomes a row of the Cholesky factor.
    """
    count, gained, n = 0, 0.0, len(gradient)
    while room > 0:
        best, best_rate, best_size = -1, 0.0, 0.0
        for p in range(n):
            u = costs.unit[p]
            if curvature[p] > 0 and gradient[p] * signs[p] <= 0:
                gain = gradient[p] * gradient[p] / (2 * curvature[p])
                size = costs.link_sizes[p] + costs.unit_sizes[u]
                rate = (gain - costs.link_prices[p] - costs.unit_prices[u]) / size
                if rate > best_rate:
                    best, best_rate, best_size = p, rate, size
        if best < 0:
            break
        row, root = hessian[best], np.sqrt(curvature[best])
        for k in range(count):
            earlier = hessian[picks[k]]
            share = earlier[best]
            for p in range(n):
                row[p] -= share * earlier[p]
        step = gradient[best] / root
        for p in range(n):
            row[p] /= root
            curvature[p] -= row[p] * row[p]
            gradient[p] -= row[p] * step
        picks[count], curvature[best] = best, 0.0
        count, gained, room = count + 1, gained + step * step / 2, room - int(best_size)
        costs.unit_sizes[costs.unit[best]] = costs.unit_prices[costs.unit[best]] = 0.0
    return count, gained


@kernel(_nrt=False)
def prune(
    covariance: np.ndarray,
    weights: np.ndarray,
    starts: np.ndarray,
    costs: Costs,
    is_rule: np.ndarray,
    excess: float,
    excess_rules: int,
    kept: np.ndarray,
    block: np.ndarray,
) -> None:
    """Remove what costs least for its size, until the excess is gone and the rest pay their way.

    `weights`, `covariance` and `kept` are updated. A link of infinite size goes only with its
    unit. `block` is scratch space, one larger each way than the most links of a unit.
    """
    while True:
        best_unit, best_link, best_rate, best_size = -1, -1, np.inf, 0.0
        for u in range(len(is_rule)):
            if excess_rules > 0 and not is_rule[u]:
                continue
            first, split, end = starts[2 * u], starts[2 * u + 1], starts[2 * u + 2]
            outputs, size, price = 0, costs.unit_sizes[u], costs.unit_prices[u]
            for p in range(split, end):
                outputs += kept[p]
            if outputs == 0 or size == np.inf:
                continue

            # The unit's outputs go to 0. Its plane is held still, since it could not then help.
            n = end - first
            for i in range(n):
                for j in range(n):
                    block[i, j] = covariance[first + i, first + j]
                block[i, n] = weights[first + i] if first + i >= split else 0.0
            loss = 0.0
            for p in range(first, end):
                i = p - first
                if not kept[p]:
                    continue
                size += costs.link_sizes[p] if costs.link_sizes[p] < np.inf else 1.0
                price += costs.link_prices[p]
                if block[i, i] > 0:
                    loss += block[i, n] * block[i, n] / (2 * block[i, i])
                    for k in range(i + 1, n):
                        share = block[k, i] / block[i, i]
                        for j in range(i + 1, n + 1):
                            block[k, j] -= share * block[i, j]
                is_spare = (p < split or outputs > 1) and costs.link_sizes[p] < np.inf
                if is_spare and excess_rules <= 0 and covariance[p, p] > 0:
                    alone = weights[p] * weights[p] / (2 * covariance[p, p])
                    rate = (alone - costs.link_prices[p]) / costs.link_sizes[p]
                    if rate < best_rate:
                        best_unit, best_link, best_rate, best_size = u, p, rate, costs.link_sizes[p]
            if (loss - price) / size < best_rate:
                best_unit, best_link, best_rate, best_size = u, -1, (loss - price) / size, size

        if best_unit < 0 or (excess <= 0 and excess_rules <= 0 and best_rate > 0):
            return
        excess -= best_size
        excess_rules -= is_rule[best_unit] and best_link < 0
        for p in range(starts[2 * best_unit], starts[2 * best_unit + 2]):
            if kept[p] and (best_link < 0 or p == best_link):
                kept[p] = False
                to_zero = p == best_link or p >= starts[2 * best_unit + 1]
                if covariance[p, p] > 0:
                    _eliminate(covariance, weights, p, weights[p] if to_zero else 0.0)
