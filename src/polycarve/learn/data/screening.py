"""Lists a table's inputs, and ranks them where there are too many to learn from.

An input's evidence is the chi-square of its best cut against the target. Evidence alone would
be a poor guide, because an input may matter only together with another. So the ranking also
gives every column a turn, and puts near-copies of earlier inputs last.
"""

import zlib
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import chdtri

from polycarve.evaluation.splits import quantile_bands
from polycarve.learn import tuning
from polycarve.learn.data.features import make_feature, read_features
from polycarve.learn.data.table import Table
from polycarve.model.terms import Input, IsCode, IsLevel, IsMissing, Rank, Value

_BINS = tuning.SCREENING_BINS
_CELLS = 2**18  # of the table or of its histograms, at a time
_CHUNK = 256  # inputs that are checked for copies at a time


class _Scored(NamedTuple):
    inputs: list[Input]
    evidence: np.ndarray  # (sets of weights, inputs)


def rank_inputs(
    table: Table, weights: np.ndarray, needed: Collection[Input], most: int
) -> list[list[Input]]:
    """Return the best inputs that vary, best first, for each set of the rows' weights.

    `weights` has shape (sets, rows). Each list has the `needed` inputs, and up to `most` others.
    """
    screen = _Screen(table, weights, most)
    scored = list(screen.score_all())
    inputs = [input for some in scored for input in some.inputs]
    if len(inputs) <= tuning.SOFT_NET_FEATURES:
        return [list(dict.fromkeys([*needed, *inputs]))] * len(weights)
    columns = np.array([input.column for input in inputs])
    chance = chdtri(max(screen.n_strata - 1, 1), tuning.SCREENING_FALSE_FINDS / len(inputs))
    copies, ranked = _Copies(table), []
    # Fewer digits, so that the order of a sum cannot break a tie.
    for evidence in np.hstack([some.evidence for some in scored]).astype(np.float32):
        order = _fair_order(evidence, columns, chance)[: tuning.COPY_SEARCH_DEPTH * most]
        best = copies.put_last([inputs[i] for i in order], most)
        ranked.append(list(dict.fromkeys([*needed, *best])))
    return ranked


def by_content(table: Table, inputs: Iterable[Input]) -> list[Input]:
    """Order inputs so that moving a table's columns seldom changes its rules."""
    inputs, signatures = list(inputs), {}
    for j in {input.column for input in inputs}:
        c = table.columns[j]
        mark = zlib.crc32(repr(c.levels[:9]).encode())
        signatures[j] = len(c.levels), c.scale or 0, c.fill, c.high or 0, mark, j
    return sorted(inputs, key=lambda input: (signatures[input.column], repr(input)))


def _fair_order(evidence: np.ndarray, columns: np.ndarray, chance: float) -> np.ndarray:
    """Order inputs: the columns in turns, those beyond `chance`, more turns, and the rest."""
    best_first = np.argsort(-evidence, kind="stable")
    by_column = best_first[columns[best_first].argsort(kind="stable")]
    turn = np.empty(len(columns), int)  # 0 for a column's best input, 1 for its next
    turn[by_column] = np.arange(len(columns)) - columns[by_column].searchsorted(columns[by_column])
    in_turns = best_first[turn[best_first].argsort(kind="stable")]
    in_turns = in_turns[turn[in_turns] < tuning.TURNS_PER_COLUMN]
    strong = best_first[evidence[best_first] > chance]
    order = np.concatenate([in_turns[: tuning.RESERVED_FOR_TURNS], strong, in_turns, best_first])
    return order[np.sort(np.unique(order, return_index=True)[1])]


class _Copies:
    """Finds inputs that nearly repeat earlier ones, on some of the rows."""

    def __init__(self, table: Table) -> None:
        self._table = table.take(slice(None, None, -(-table.rows // tuning.COPY_SEARCH_ROWS)))
        self._directions: dict[Input, np.ndarray] = {}

    def _unit_vectors(self, inputs: Sequence[Input]) -> np.ndarray:
        """Return the centred inputs at length 1, shape (inputs, rows); 0 if they hardly vary."""
        new = [input for input in inputs if input not in self._directions]
        values = read_features(self._table, [make_feature(self._table, input) for input in new])
        varied = np.count_nonzero(values, axis=1) >= tuning.COPY_LEAST_CELLS
        values -= values.mean(axis=1, keepdims=True)
        values *= (varied / (np.linalg.norm(values, axis=1) + 1e-9))[:, None]
        self._directions.update(zip(new, values, strict=True))
        return np.array([self._directions[input] for input in inputs])

    def put_last(self, inputs: list[Input], most: int) -> list[Input]:
        """Return the first `most` inputs, once those with several earlier copies are last."""
        kept: list[Input] = []
        copies: list[Input] = []
        for at in range(0, len(inputs), _CHUNK):
            if len(kept) >= most:
                break
            known, chunk = len(kept), inputs[at : at + _CHUNK]
            vectors = self._unit_vectors([*kept, *chunk])
            alike = (vectors[known:] @ vectors.T) ** 2 > tuning.COPY_CORRELATION_SQUARED
            is_kept = np.arange(len(vectors)) < known
            for i, input in enumerate(chunk):
                is_kept[known + i] = np.count_nonzero(alike[i] & is_kept) < tuning.COPIES_KEPT
                (kept if is_kept[known + i] else copies).append(input)
        return [*kept, *copies][:most]


def _chi_square(sides: np.ndarray, totals: np.ndarray) -> np.ndarray:
    """Return the evidence of cuts, given the strata's weights on one side and in all."""
    share = sides.sum(axis=-1, keepdims=True) / np.maximum(totals.sum(-1, keepdims=True), 1e-300)
    return ((sides - share * totals) ** 2 / (share * (1 - share) * totals + 1)).sum(axis=-1)


class _Screen:
    """Scores inputs against the strata: the classes, or bands of a numeric target."""

    def __init__(self, table: Table, weights: np.ndarray, most: int) -> None:
        self._table, self._most = table, most
        self._weights = weights / table.weights.mean()  # chi-square counts rows
        self.n_strata = len(table.classes) or tuning.SCREENING_TARGET_BANDS
        self._strata = (
            table.target if table.classes else quantile_bands(table.target, self.n_strata)
        )
        self._all = np.arange(table.rows)
        self._totals = self._tally(self._all, 0 * self._all, 1)

    def _tally(self, rows: np.ndarray, codes: np.ndarray, count: int) -> np.ndarray:
        """Return the rows' weight, shape (sets, codes, strata)."""
        keys = (codes * self.n_strata + self._strata[rows]).ravel()
        sums = [
            np.bincount(keys, own[rows].ravel(), count * self.n_strata) for own in self._weights
        ]
        return np.reshape(sums, (len(self._weights), count, self.n_strata))

    def score_all(self) -> Iterator[_Scored]:
        """Yield the inputs that vary. Numbers get evidence only if there may be too many inputs."""
        table, sets = self._table, len(self._weights)
        possible = sum(len(c.levels) + len(c.special) + 2 for c in table.columns)
        numbers = [j for j, column in enumerate(table.columns) if column.kind == "number"]
        for j in sorted(set(range(len(table.columns))).difference(numbers)):
            yield from self._category(j)
        step = _CELLS // max(table.stored_rows, _BINS**2 * self.n_strata * sets) + 1
        for at in range(0, len(numbers), step):
            some = numbers[at : at + step]
            rows, places, cells = table.stored(some)
            gappy = {some[k] for k in np.unique(places[np.isnan(cells)])}
            for j in some:
                if j in gappy or table.columns[j].special:
                    codes = (IsCode(j, code) for code in table.columns[j].special)
                    yield from map(self._flag, (IsMissing(j), *codes))
            evidence = np.zeros((sets, len(some)))
            if possible > tuning.SOFT_NET_FEATURES:
                evidence = self._best_bands(some, rows, places, cells)
            varied = [table.columns[j].low != table.columns[j].high for j in some]
            yield _Scored(
                [Value(j) for j in np.compress(varied, some).tolist()], evidence[:, varied]
            )

    def _flag(self, input: Input) -> _Scored:
        table = self._table
        hit = input.read(table.columns[input.column], table.read(input.column)).astype(np.intp)
        if hit.min() == hit.max():
            return _Scored([], np.empty((len(self._weights), 0)))
        return _Scored([input], _chi_square(self._tally(self._all, hit, 2)[:, 1:], self._totals))

    def _category(self, j: int) -> Iterator[_Scored]:
        column, cells = self._table.columns[j], self._table.read(j)
        yield self._flag(IsMissing(j))
        rows = np.flatnonzero(cells >= 0)
        codes = cells[rows].astype(np.intp)
        counts, seen = self._tally(rows, codes, len(column.levels)), np.unique(codes)
        if column.ordered and len(seen) > 1:
            evidence = _chi_square(counts.cumsum(axis=1), self._totals)
            yield _Scored([Rank(j)], evidence.max(axis=1, keepdims=True))
            return
        if len(seen) <= 2 and len(rows) == len(cells):
            seen = seen[1:]  # the other level says the same
        evidence = _chi_square(counts[:, seen], self._totals)
        best = np.unique(np.argsort(-evidence, kind="stable")[:, : self._most])
        yield _Scored([IsLevel(j, level) for level in seen[best].tolist()], evidence[:, best])

    def _best_bands(
        self, numbers: Sequence[int], rows: np.ndarray, places: np.ndarray, cells: np.ndarray
    ) -> np.ndarray:
        """Return the evidence of each column's best band, since a class may sit in the middle."""
        columns = [self._table.columns[j] for j in numbers]
        fills, scales = np.array([(column.fill, column.scale or 1.0) for column in columns]).T

        def bins(cells: np.ndarray | float, places: np.ndarray) -> np.ndarray:
            with np.errstate(over="ignore"):
                steps = tuning.SCREENING_BINS_PER_SCALE * (cells - fills[places]) / scales[places]
            within = np.clip(np.nan_to_num(np.ceil(steps)) + _BINS // 2 - 1, 0, _BINS - 1)
            return places * _BINS + within.astype(np.intp)

        counts = self._tally(rows, bins(cells, places), len(numbers) * _BINS)
        by_column = counts.reshape(len(self._weights), len(numbers), _BINS, -1)
        not_stored = self._totals - by_column.sum(axis=2)
        counts[:, bins(0.0, np.arange(len(numbers)))] += not_stored
        below, (low, high) = by_column.cumsum(axis=2), np.triu_indices(_BINS, 1)
        return _chi_square(below[:, :, high] - below[:, :, low], self._totals[:, None]).max(axis=2)
