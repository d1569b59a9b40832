"""How a score divides among the columns, and how much each column matters."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from polycarve.model.evaluate.plain import Stages
from polycarve.model.odds import with_scores
from polycarve.model.outcomes import Ramp
from polycarve.model.parts import Region, Structure
from polycarve.model.planes import columns_of, is_cut

_IMPORTANCE_ROWS = 2000  # enough for two digits of a share
_IMPORTANCE_CELLS = 2**24  # rows times columns times outputs


class Contributions(NamedTuple):
    """Each column's points. `base + points.sum(axis=1)` is `net.points(X)`, up to rounding.

    Attributes
    ----------
    columns : tuple of int
        The positions of the columns that the net reads.
    base : ndarray of shape (outputs,)
        The default's constants.
    points : ndarray of shape (rows, columns, outputs)
    """

    columns: tuple[int, ...]
    base: np.ndarray
    points: np.ndarray


def typical_row(net: Structure) -> np.ndarray:
    """Return the used columns' fills, and no level for a category, shape (1, used columns)."""
    columns = (net.columns[j] for j in net.used_columns)
    return np.array([[c.fill if c.kind == "number" else -1.0 for c in columns]])


def contributions(net: Structure, cells: np.ndarray) -> Contributions:
    """See `PolytopeNet.contributions`. `cells` is encoded, of shape (rows, used columns)."""
    net = with_scores(net)
    place = {j: k for k, j in enumerate(net.used_columns)}
    rows = Stages(net, cells, np.arange(len(place)))
    typical = Stages(net, typical_row(net), np.arange(len(place)))
    table = net.rule_constants()
    base = table[0]
    points = np.zeros((net.n_outputs, len(place), len(cells)))
    with np.errstate(all="ignore"):
        for number, (region, inside) in enumerate(rows.applying()):
            if number:
                constants = table[number] - (table[0] if net.is_ordered else 0)
                owners = [place[j] for j in deciding_columns(net, region)]
                for k in np.flatnonzero(constants) if owners else ():
                    points[k, owners] += inside * (constants[k] / len(owners))
                if not owners:  # no column is read, so every row gets the same
                    base = base + constants * inside.any()
            for part in region.sums:
                shares = [(t.input.column, t.weight * rows.inputs[t.input]) for t in part.terms]
                shares += (share for ramp in part.ramps for share in _shares(ramp, rows, typical))
                for j, share in shares:
                    points[part.output, place[j]] += np.where(inside, share, 0.0)
    return Contributions(net.used_columns, base, points.T)


def deciding_columns(net: Structure, region: Region) -> Sequence[int]:
    """Return the columns that a rule tests; if it tests none, all that the net reads."""
    tested = columns_of(term for plane, _ in region.conditions for term in net.planes[plane].terms)
    return tested or net.used_columns


def _shares(ramp: Ramp, rows: Stages, typical: Stages) -> list[tuple[int, np.ndarray]]:
    """Divide a ramp's points among its columns, by the rescale rule of DeepLIFT."""
    terms = rows.net.planes[ramp.plane].terms
    points, usual = ramp.weight * rows.excess(ramp), ramp.weight * typical.excess(ramp)
    owners = columns_of(terms) or rows.net.used_columns
    if len(owners) == 1 or not terms:
        return [(j, points / len(owners)) for j in owners]
    moves = [weight * (rows.inputs[source] - typical.inputs[source]) for source, weight in terms]
    moved = np.sum(moves, axis=0)
    # A ramp is never steeper than its weight; only rounding could make it look so.
    slope = np.clip(np.nan_to_num((points - usual) / moved), -abs(ramp.weight), abs(ramp.weight))
    return [
        *((j, (points - slope * moved) / len(owners)) for j in owners),
        *((term.input.column, slope * move) for term, move in zip(terms, moves, strict=True)),
    ]


def importance_rows(net: Structure) -> int:
    """Return how many rows to measure the importances on."""
    return min(
        _IMPORTANCE_ROWS, _IMPORTANCE_CELLS // (len(net.used_columns) * net.n_outputs + 1) + 2
    )


def importances(
    net: Structure, cells: np.ndarray, weights: np.ndarray | None = None
) -> tuple[tuple[int, float], ...]:
    """Return each used column with its share of the mean absolute deviation of the points.

    `cells` is encoded, of shape (rows, used columns), and `weights` has shape (rows,).
    """
    if not net.used_columns:
        return ()
    points = contributions(net, cells).points
    if len(net.classes) == 2:
        points = net.lead(points)[..., None]
    with np.errstate(all="ignore"):
        deviations = np.abs(points - np.average(points, axis=0, weights=weights))
        spreads = np.average(deviations, axis=0, weights=weights).sum(axis=1)
        spreads = np.nan_to_num(spreads, posinf=0.0)
    shares = spreads / (spreads.sum() or 1)
    return tuple(zip(net.used_columns, shares.tolist(), strict=True))


def imagined_rows(net: Structure) -> np.ndarray:
    """Return rows for a net that has seen none, shape (rows, used columns).

    Levels are equally likely. A number is uniform in its range, or else around its thresholds.
    """
    marks: dict[int, list[float]] = {}
    for plane in filter(is_cut, net.planes):
        ((source, weight),) = plane.terms
        marks.setdefault(source.column, []).append(plane.threshold / weight)
    shares = np.random.default_rng(0).random((importance_rows(net), len(net.used_columns)))
    for cells, j in zip(shares.T, net.used_columns, strict=True):
        column, around = net.columns[j], marks.get(j, [net.columns[j].fill])
        if column.kind == "category":
            low, high = -1.0, float(len(column.levels))
        elif column.low is not None and column.high is not None:
            low, high = column.low, column.high
        else:
            margin = max(around) - min(around) or abs(around[0]) or 1.0
            low, high = column.limits or (min(around) - margin, max(around) + margin)
        with np.errstate(all="ignore"):
            cells[:] = np.nan_to_num(low * (1 - cells) + high * cells)
        if column.kind == "category":
            np.floor(cells, out=cells)
    return shares
