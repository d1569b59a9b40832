"""Chooses the terms to learn from: all, or of too many, those that say most by themselves."""

import zlib
from collections.abc import Collection, Iterator, Sequence

import numpy as np

from polycarve.learn.table import Table
from polycarve.model.parts import Term

MAX_TERMS = 256
_BINS = 8
_CELLS = 2**18  # of the table or of its histograms, at a time

Found = tuple[list[Term], np.ndarray]  # some terms, and their evidence under each set of weights


def choose_terms(table: Table, weights: np.ndarray, needed: Collection[Term]) -> list[list[Term]]:
    """List the terms for each set of the rows' weights, shape (sets, rows)."""
    rank = sum(len(column.levels) + 2 for column in table.columns) > MAX_TERMS
    groups, evidence = zip(*_candidates(table, weights, rank), strict=True)
    terms = [term for group in groups for term in group]
    # Fewer digits, so that the order of a sum cannot break a tie.
    best = np.argsort(-np.hstack(evidence).astype(np.float32), kind="stable")[:, :MAX_TERMS]
    kept = {term._replace(weight=1.0) for term in needed}
    return [_by_content(table, kept.union(terms[t] for t in own)) for own in best.tolist()]


def _by_content(table: Table, terms: set[Term]) -> list[Term]:
    """Order the terms so that moving a table's columns seldom changes its rules."""
    signatures = {}
    for j in {term.column for term in terms}:
        c = table.columns[j]
        mark = zlib.crc32(repr(c.levels[:9]).encode())
        signatures[j] = len(c.levels), c.scale or 0, c.fill, c.high or 0, mark
    return sorted(terms, key=lambda term: (signatures[term.column], term))


def _candidates(table: Table, weights: np.ndarray, rank: bool) -> Iterator[Found]:
    """Yield the terms that vary. Numbers have evidence only if `rank`."""
    yield [], np.empty((len(weights), 0))
    numbers = [j for j, column in enumerate(table.columns) if column.kind == "number"]
    for j in sorted(set(range(len(table.columns))).difference(numbers)):
        yield from _indicators(table, weights, j)
    step = _CELLS // max(table.stored_rows, _BINS**2 * len(table.classes) * len(weights)) + 1
    for at in range(0, len(numbers), step):
        some = numbers[at : at + step]
        rows, places, cells = table.stored(some)
        for k in np.unique(places[np.isnan(cells)]):
            yield from _indicators(table, weights, some[k])
        evidence = np.zeros((len(weights), len(some)))
        if rank:
            evidence = _band_evidence(table, weights, some, rows, places, cells)
        varied = [table.columns[j].low != table.columns[j].high for j in some]
        yield [Term(j, 1.0) for j in np.compress(varied, some).tolist()], evidence[:, varied]


def _tally(
    table: Table, weights: np.ndarray, rows: np.ndarray, codes: np.ndarray, count: int
) -> np.ndarray:
    """Return the rows' weight by set, code and class."""
    classes = len(table.classes)
    keys = (codes * classes + table.labels[rows]).ravel()
    sums = [np.bincount(keys, own[rows].ravel(), count * classes) for own in weights]
    return np.reshape(sums, (len(weights), count, classes))


def _chi_square(sides: np.ndarray, totals: np.ndarray) -> np.ndarray:
    """Return the evidence of cuts, given the class weights on one side and in all."""
    share = sides.sum(axis=-1, keepdims=True) / np.maximum(totals.sum(-1, keepdims=True), 1e-300)
    return ((sides - share * totals) ** 2 / (share * (1 - share) * totals + 1)).sum(axis=-1)


def _indicators(table: Table, weights: np.ndarray, j: int) -> Iterator[Found]:
    """Yield a column's test for a missing cell, and its levels."""
    column, cells = table.columns[j], table.read(j)
    missing = np.isnan(cells)
    # 0 is missing, and 1 is a number or an unseen level.
    codes = np.where(missing, 0, cells + 2 if column.levels else 1).astype(np.intp)
    counts = _tally(table, weights, np.arange(table.rows), codes, len(column.levels) + 2)
    evidence = _chi_square(counts, counts.sum(axis=1, keepdims=True))
    if missing.any() and not missing.all():
        yield [Term(j, 1.0, "missing")], evidence[:, :1]
    seen = np.flatnonzero(np.bincount(codes)[2:])
    if len(seen) <= 2 and not missing.any():
        seen = seen[1:]  # the other level says the same
    seen = seen[np.unique(np.argsort(-evidence[:, seen + 2], kind="stable")[:, :MAX_TERMS])]
    yield [Term(j, 1.0, "level", level) for level in seen.tolist()], evidence[:, seen + 2]


def _band_evidence(
    table: Table,
    weights: np.ndarray,
    numbers: Sequence[int],
    rows: np.ndarray,
    places: np.ndarray,
    cells: np.ndarray,
) -> np.ndarray:
    """Return the evidence of each column's best band: a class may sit in the middle of a range."""
    columns = [table.columns[j] for j in numbers]
    fills, scales = np.array([(column.fill, column.scale or 1.0) for column in columns]).T

    def bins(cells: np.ndarray | float, places: np.ndarray) -> np.ndarray:
        with np.errstate(over="ignore"):
            steps = np.nan_to_num(np.ceil(1.5 * (cells - fills[places]) / scales[places]))
        return places * _BINS + np.clip(steps + _BINS // 2 - 1, 0, _BINS - 1).astype(np.intp)

    counts = _tally(table, weights, rows, bins(cells, places), len(numbers) * _BINS)
    totals = _tally(table, weights, np.arange(table.rows), 0 * table.labels, 1)
    by_column = counts.reshape(len(weights), len(numbers), _BINS, -1)
    counts[:, bins(0.0, np.arange(len(numbers)))] += totals - by_column.sum(axis=2)  # not stored
    below, (low, high) = by_column.cumsum(axis=2), np.triu_indices(_BINS, 1)
    return _chi_square(below[:, :, high] - below[:, :, low], totals[:, None]).max(axis=2)
