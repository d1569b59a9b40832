"""Drift: how far a table's score and columns have moved from the shares that training had.

A fit calls `choose_bins` on a sample, adds up `count_bins` over all its rows, and stores
`with_shares`. An evaluation counts the same bins on its own rows.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from polycarve.evaluation.numerals import shortest_between
from polycarve.evaluation.results import Heading, ResultTable
from polycarve.model.net import PolytopeNet
from polycarve.model.parts import Shares
from polycarve.tables.frames import Encoded
from polycarve.tables.schema import Column

_RANGES = 10  # deciles, for which the customary limits of the index were set
_MOST_LEVELS = 20  # with a bin of their own; the rarer ones share a bin with unseen levels
_FEWEST_ROWS = 5  # in a range or at a level, so that no bin describes a single row
_LEAST_SHARE = 1e-4  # stands for an empty bin, whose logarithm would be infinite
_SOME_DRIFT, _MUCH_DRIFT = 0.1, 0.25  # the customary limits
NO_SHARES = "the model holds no training shares, as it was typed, edited or saved by version 0.2"


def choose_bins(net: PolytopeNet, cells: np.ndarray, weights: np.ndarray) -> tuple[Shares, ...]:
    """Return coarse bins for the score and for each column that the net reads, without shares.

    `cells` is an encoded sample of the training rows, shape (rows, columns).
    """
    if len(net.classes) > 2:
        score = Shares(None, values=tuple(map(float, range(len(net.classes)))))
    else:
        score = Shares(None, _edges(_score(net, _outputs(net, cells)), weights))
    columns = (_column_bins(net.columns[j], cells[:, j], weights) for j in net.used_columns)
    return score, *columns


def _column_bins(column: Column, cells: np.ndarray, weights: np.ndarray) -> Shares:
    if column.kind == "number":
        amounts = ~np.isnan(cells) & ~np.isin(cells, column.special)
        return Shares(column.name, _edges(cells[amounts], weights[amounts]), column.special)
    levels, counts = np.unique(cells[cells >= 0], return_counts=True)
    commonest = np.argsort(-counts, kind="stable")[:_MOST_LEVELS]
    kept = levels[commonest[counts[commonest] >= _FEWEST_ROWS]]
    return Shares(column.name, values=tuple(sorted(kept.tolist())))


def _edges(values: np.ndarray, weights: np.ndarray) -> tuple[float, ...]:
    """Return short numbers that cut the values into ranges of about equal weight."""
    distinct, position = np.unique(values, return_inverse=True)
    ranges = min(_RANGES, len(values) // _FEWEST_ROWS)
    if len(distinct) < 2 or ranges < 2:
        return ()
    below = np.cumsum(np.bincount(position, weights))[:-1] / weights.sum()
    middles = (below[:-1] + below[1:]) / 2
    gaps = set(middles.searchsorted(np.arange(1, ranges) / ranges).tolist())  # the nearest to each
    if len(distinct) <= ranges:
        gaps = set(range(len(below)))
    return tuple(shortest_between(distinct[g], distinct[g + 1], "low") for g in sorted(gaps))


def _outputs(net: PolytopeNet, cells: np.ndarray) -> np.ndarray:
    return (net.predict if net.is_regressor else net.predict_proba)(Encoded(cells))


def _score(net: PolytopeNet, outputs: np.ndarray) -> np.ndarray:
    """Return the prediction, the positive class's probability, or the likeliest of many classes."""
    if net.is_regressor:
        return outputs
    return outputs[:, net.positive] if len(net.classes) == 2 else outputs.argmax(axis=1) + 0.0


def training_bins(net: PolytopeNet) -> tuple[Shares, ...]:
    """Return the stored shares of the score and of the columns that the net still reads."""
    used = {None, *(net.columns[j].name for j in net.used_columns)}
    return tuple(s for s in (net.training.shares if net.training else ()) if s.column in used)


def count_bins(
    net: PolytopeNet,
    bins: Sequence[Shares],
    cells: np.ndarray,
    weights: np.ndarray,
    outputs: np.ndarray | None = None,
) -> np.ndarray:
    """Return the rows' weight in every bin, end to end in one array. Such arrays add up.

    `cells` are encoded, shape (rows, columns). `outputs` are the net's probabilities or
    predictions for them, if they are at hand.
    """
    position = {column.name: j for j, column in enumerate(net.columns)}
    counts: list[np.ndarray] = [np.zeros(0)]
    for one in bins:
        if one.column is None:
            values = _score(net, _outputs(net, cells) if outputs is None else outputs)
        else:
            values = cells[:, position[one.column]]
        found = np.searchsorted(one.edges, values)
        for k, value in enumerate(one.values, len(one.edges) + 1):
            found[values == value] = k
        found[np.isnan(values)] = _width(one) - 1
        counts.append(np.bincount(found, weights, _width(one)))
    return np.concatenate(counts)


def _width(bins: Shares) -> int:
    return len(bins.edges) + 1 + len(bins.values) + 1


def _shares(bins: Sequence[Shares], counts: np.ndarray) -> list[np.ndarray]:
    pieces = np.split(counts, np.cumsum([_width(one) for one in bins], dtype=int))[:-1]
    return [piece / piece.sum() for piece in pieces]


def with_shares(bins: Sequence[Shares], counts: np.ndarray) -> tuple[Shares, ...]:
    """Return the bins with the shares that the sum of `count_bins` gives them."""
    pairs = zip(bins, _shares(bins, counts), strict=True)
    return tuple(replace(one, shares=tuple(shares.round(6).tolist())) for one, shares in pairs)


def stability_index(before: np.ndarray, now: np.ndarray) -> float:
    """Return the population stability index of two sets of shares, each of shape (bins,)."""
    before, now = (np.where(shares > 0, shares, _LEAST_SHARE) for shares in (before, now))
    return float((now - before) @ np.log(now / before))


_HEADINGS = (
    Heading("name", ""),
    Heading("psi", "PSI", ".3f"),
    Heading("verdict", "drift"),
    Heading("bin", "bin that grew most"),
    Heading("before", "training", ".1%"),
    Heading("now", "now", ".1%"),
)
_ABOUT = (
    "The population stability index (PSI) compares the shares of these rows in coarse bins with "
    f"those of the training rows. By custom, under {_SOME_DRIFT} is little drift and over "
    f"{_MUCH_DRIFT} is much. It needs no labels."
)


def drift_table(net: PolytopeNet, counts: np.ndarray, rows: int) -> ResultTable:
    """Return the index of the score, and then of each column from the most moved down."""
    bins = training_bins(net)
    if not bins:
        return ResultTable("Drift", _ABOUT, notes=(f"Not measured: {NO_SHARES}.",))
    found = [_drift(net, *pair) for pair in zip(bins, _shares(bins, counts), strict=True)]
    found.sort(key=lambda row: (row["column"] is not None, -row["psi"]))
    by_chance = (_RANGES - 1) / rows  # the mean of a chi-squared variable over the rows
    note = f"On {rows:,} rows, chance alone gives an index of about {by_chance:.2f}."
    notes = (note,) if by_chance > _SOME_DRIFT / 2 else ()
    return ResultTable("Drift", _ABOUT, _HEADINGS, tuple(found), notes)


def _drift(net: PolytopeNet, bins: Shares, now: np.ndarray) -> dict:
    before, names = np.array(bins.shares), _bin_names(net, bins)
    index, most = stability_index(before, now), int((now - before).round(5).argmax())
    shares = zip(names, before.tolist(), now.tolist(), strict=True)
    return {
        "column": bins.column,
        "name": "(the score)" if bins.column is None else bins.column,
        "psi": index,
        "verdict": "much" if index > _MUCH_DRIFT else "some" if index >= _SOME_DRIFT else "little",
        "bin": names[most],
        "before": float(before[most]),
        "now": float(now[most]),
        "bins": [{"bin": name, "before": a, "now": b} for name, a, b in shares if a or b],
    }


def _bin_names(net: PolytopeNet, bins: Shares) -> list[str]:
    column = next((c for c in net.columns if c.name == bins.column), None)
    levels = column.levels if column else net.classes if bins.values else ()
    if levels:
        return ["other levels", *(str(levels[int(value)]) for value in bins.values), "missing"]
    if column and column.date:
        edges = [str(np.datetime64(int(np.floor(edge)), "D")) for edge in bins.edges]
    else:
        edges = [f"{edge:.6g}" for edge in bins.edges]
    inner = [f"over {low} to {high}" for low, high in zip(edges, edges[1:], strict=False)]
    ranges = [f"up to {edges[0]}", *inner, f"over {edges[-1]}"] if edges else ["any value"]
    return [*ranges, *(f"code {code:g}" for code in bins.values), "missing"]
