"""A column's shape: what the net gives as that column varies, and the others do not.

This is the partial dependence of Friedman (2001). If the column has a line of its own in a
scorecard and no other part, the shape is exactly that line.
"""

from dataclasses import dataclass

import numpy as np

from polycarve.model.net import PolytopeNet
from polycarve.model.planes import columns_of
from polycarve.plot import columns, marks
from polycarve.plot.rows import trial_rows
from polycarve.tables.schema import UNSEEN

MAX_LEVELS = 20
_ROWS = 100  # over which the other columns are averaged
_GRID = 80  # further values, if a plane mixes the column with others
_CELLS = 2**21  # evaluated at a time
_STEP_WIDTH = 1e-9  # as a share of the axis
_PAST_CUT = 0.04  # the same, that the line runs on beyond a step or a bend
_MIDDLE_SHARE = (0.1, 0.9)


@dataclass(frozen=True)
class Shape:
    """What a net gives at some cells of one column.

    Attributes
    ----------
    amounts : float array of shape (amounts,)
        Rising values of a number, between which the shape is straight. Empty for a category.
    apart : float array of shape (apart,)
        Encoded cells that lie on no scale: levels, special codes, and NaN for missing.
    mean : float array of shape (amounts + apart, lines)
        Points, the predicted number or, from rules that give labels, probabilities. There is one
        line for a number or two classes, and otherwise one a class.
    spread : float array of shape (2, amounts + apart, lines), or None
        Where the middle 80% of the rows' own shapes lie. None if all rows have the same shape,
        and for probabilities.
    """

    amounts: np.ndarray
    apart: np.ndarray
    mean: np.ndarray
    spread: np.ndarray | None


def find_shape(net: PolytopeNet, j: int, cells: np.ndarray, pooled: bool = False) -> Shape:
    """Return the shape of column `j`, averaged over encoded rows, or made-up ones if none."""
    column, rows = net.columns[j], trial_rows(net, cells, _ROWS)
    if column.kind == "number":
        amounts = _corners(net, j, columns.amounts(column, cells[:, j]), pooled)
        apart = columns.told_apart(net, j)
        anchor = float(np.clip(column.fill, amounts[0], amounts[-1]))
    else:
        amounts, anchor = np.empty(0), float(UNSEEN)
        apart = np.array(columns.shown_levels(net, j, cells[:, j], MAX_LEVELS))
    answers = _answers(net, j, rows, np.r_[anchor, amounts, apart])
    curves = answers[1:]
    if not net.gives_scores:
        return Shape(amounts, apart, curves.mean(axis=1), None)
    curves = curves - answers[0]
    # One line starts from the column's own points, which the card prints. Several start from 0,
    # or the distances between the classes' lines would hide their slopes.
    if net.n_outputs <= 2 or column.kind == "category":
        rows[:, j] = anchor
        own = net.contributions(rows, encoded=True).points[:, net.used_columns.index(j)]
        curves += _lines(net, own).mean(axis=0)
    mean = curves.mean(axis=1)
    deviations = curves - mean[:, None]
    deviations -= deviations.mean(axis=0)
    spread = np.quantile(deviations, _MIDDLE_SHARE, axis=1)
    alike = np.abs(spread).max() <= 1e-9 * np.abs(answers).max()
    return Shape(amounts, apart, mean, None if alike else mean + spread)


def _corners(net: PolytopeNet, j: int, seen: np.ndarray, pooled: bool) -> np.ndarray:
    """Return the values of a number at which its shape may bend, and both sides of each step.

    They span the bulk of the `seen` values, and any of the column's own cuts in a long tail.
    """
    limits, cuts, mixed = net.columns[j].limits, [], False
    for terms, threshold in net.planes:
        rise = columns.slope(terms, j)
        if rise and columns_of(terms) == (j,):
            cuts.append(threshold / rise)
        elif rise:
            mixed = True
    bulk = marks.trimmed(seen, pooled)
    if not len(bulk):
        seen = bulk = np.array(columns.known_range(net, j))
    within = [cut for cut in cuts if seen.min() <= cut <= seen.max()]
    ends = marks.span(bulk, *within)
    if np.ptp(bulk):  # a line past the data would show points that no row gets
        past = np.add.outer(within, np.array([-_PAST_CUT, _PAST_CUT]) * (ends[1] - ends[0]))
        reached = np.r_[bulk, past.ravel()]
        ends = max(ends[0], reached.min()), min(ends[1], reached.max())
    found = [*ends, *cuts, *(limits or ()), *(np.linspace(*ends, _GRID) if mixed else ())]
    # Just beside each, so that steps are upright and no special code is read by chance.
    gap = max(_STEP_WIDTH * (ends[1] - ends[0]), 4 * np.spacing(np.abs(ends).max()))
    beside = np.unique(np.add.outer(found, [-gap, gap]))
    return beside[(beside > ends[0]) & (beside < ends[1])]


def _answers(net: PolytopeNet, j: int, rows: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Return the answers with column `j` set to each value, shape (values, rows, lines)."""
    found = []
    for some in np.array_split(values, min(len(values), len(values) * rows.size // _CELLS + 1)):
        trial = np.tile(rows, (len(some), 1))
        trial[:, j] = np.repeat(some, len(rows))
        if net.gives_scores:
            found.append(_lines(net, net.points(trial, encoded=True)))
        else:
            chances = net.predict_proba(trial, encoded=True)
            found.append(chances[:, [net.positive]] if len(net.classes) == 2 else chances)
    return np.concatenate(found).reshape(len(values), len(rows), -1)


def _lines(net: PolytopeNet, points: np.ndarray) -> np.ndarray:
    """Turn points of shape (rows, outputs) into those of shape (rows, lines)."""
    return net.lead(points)[:, None] if net.n_outputs <= 2 else points
