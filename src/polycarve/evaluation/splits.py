"""Which rows to hold out, so that a score on them says how a model will do on new rows.

Rows that would give each other's answer away stay on one side of a split: the rows of one
group, or accidental copies of a row. Equal rows are not always copies, though. A table with one
column of 100 shops has only 100 different rows, and new data will repeat them, so those rows
are split like any others.

Throughout, `cells` holds one encoded float64 array of shape (rows,) for each of `columns`.
The result depends on the seed and on the set of rows, and not on their order.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from polycarve.errors import PolycarveError
from polycarve.tables.fingerprint import row_hashes
from polycarve.tables.schema import Column

N_FOLDS = 5
FEW_ROWS = 20  # a table with no more different rows than this has none to spare
STREAM_SHARE = 0.1  # of a streamed table's rows is held out

_TIME_FOLDS = 2  # a third would be trained on less than half of the rows
_TARGET_BANDS = 10  # a numeric target is spread over the folds by its deciles
_CHANCE_MARGIN = 4  # related columns repeat a row this much more often than independent ones
_MANY_REPEATS = 20  # no accident repeats the typical row so often
_SWAMPING_SHARE = 0.02  # a row with this share of the table would unbalance its fold...
_SWAMPING_RATIO = 10  # ...and is no accident if it is also this much commoner than the typical row
_NEARLY_ALL = 0.9


@dataclass(frozen=True)
class Folds:
    """A table's rows, dealt into folds.

    Attributes
    ----------
    number : ndarray of shape (rows,)
        Each row's fold, from 0.
    count : int
        Folds 0 to `count - 1` may be held out.
    unit : ndarray of shape (rows,)
        Rows that had to stay together share a number, from 0. They count as one observation.
    by_time : bool
        Fold 0 has the latest rows, fold 1 those before them, and so on.
    """

    number: np.ndarray
    count: int
    unit: np.ndarray
    by_time: bool = False

    def held(self, fold: int) -> np.ndarray:
        """Say which rows a fold holds out, shape (rows,)."""
        return self.number == fold

    def train(self, fold: int) -> np.ndarray:
        """Say which rows are learnt from meanwhile: all others, or in time order the earlier."""
        return self.number > fold if self.by_time else self.number != fold

    def take(self, rows: np.ndarray) -> "Folds":
        """Return the folds of some rows."""
        return Folds(self.number[rows], self.count, self.unit[rows], self.by_time)


def assign_folds(
    columns: Sequence[Column],
    cells: Sequence[np.ndarray],
    target: np.ndarray,
    *,
    is_class: bool = True,
    n_folds: int = N_FOLDS,
    groups: np.ndarray | None = None,
    time: np.ndarray | None = None,
    seed: int = 0,
) -> Folds:
    """Deal the rows into at most `n_folds` folds, each with a like share of every class.

    Parameters
    ----------
    target : ndarray of shape (rows,)
        Class positions, or numbers if not `is_class`.
    groups : ndarray of shape (rows,), optional
        Whole numbers. Rows with the same one stay together.
    time : ndarray of shape (rows,), optional
        Numbers. The folds are then consecutive periods, the latest first,
        and a group belongs to the period of its first row.
    """
    if time is not None:
        return _by_time(time, groups, n_folds)
    seeds = np.full(len(target), seed)
    if groups is None:
        keys = _copy_keys(columns, cells, row_hashes(cells, seeds), target)
    else:
        keys = _rehash(seeds, groups)
    distinct, unit = np.unique(keys, return_inverse=True)
    # The keys are in random order. A unit with several classes goes by its rarest.
    strata = _rank_by_rarity(target) if is_class else quantile_bands(target, _TARGET_BANDS)
    stratum = np.full(len(distinct), strata.max())
    np.minimum.at(stratum, unit, strata)
    turn = _ranks(stratum.astype(np.uint16).argsort(kind="stable"))  # a radix sort
    return Folds(turn[unit] % n_folds, min(n_folds, len(distinct)), unit)


def quantile_bands(values: np.ndarray, bands: int) -> np.ndarray:
    """Number the values from 0 to `bands - 1`, with about as many in each band."""
    edges = np.quantile(values, np.arange(1, bands) / bands, method="lower")
    return edges.searchsorted(values)


def _ranks(order: np.ndarray) -> np.ndarray:
    """Return each item's place in an order, without a second sort."""
    ranks = np.empty_like(order)
    ranks[order] = np.arange(len(order))
    return ranks


def _rank_by_rarity(labels: np.ndarray) -> np.ndarray:
    return _ranks(np.bincount(labels).argsort(kind="stable"))[labels]


def _rehash(hashes: np.ndarray, more: np.ndarray) -> np.ndarray:
    """Mix whole numbers into hashes."""
    return row_hashes([], row_hashes([], hashes) ^ more.astype(np.uint64))


def _by_time(time: np.ndarray, groups: np.ndarray | None, n_folds: int) -> Folds:
    unit = np.arange(len(time))
    if groups is not None:
        unit = np.unique(groups, return_inverse=True)[1]
        first = np.full(unit.max() + 1, np.inf)
        np.minimum.at(first, unit, time)
        time = first[unit]
    # Rows of one moment stay together, in the fold where most of them fall.
    _, moment, counts = np.unique(-time, return_inverse=True, return_counts=True)
    if len(counts) < 2:
        what = "row has the same time" if groups is None else "group starts at the same time"
        raise PolycarveError(f"Every {what}, so none is later than another. Leave out the time.")
    middle = (counts.cumsum() - counts / 2) / len(time)
    periods, number = np.unique((middle * n_folds).astype(int), return_inverse=True)
    return Folds(number[moment], min(_TIME_FOLDS, len(periods) - 1), unit, by_time=True)


def _copy_keys(
    columns: Sequence[Column], cells: Sequence[np.ndarray], hashes: np.ndarray, target: np.ndarray
) -> np.ndarray:
    """Return random keys that only accidental copies share."""
    if np.diff(np.sort(hashes)).all():
        return hashes
    again = _recurs(columns, cells, hashes)
    if not again.any():
        return hashes
    return np.where(again, _rehash(hashes, _ranks(np.lexsort((target, hashes)))), hashes)


def _recurs(
    columns: Sequence[Column], cells: Sequence[np.ndarray], hashes: np.ndarray
) -> np.ndarray:
    """Say which rows new data will repeat, shape (rows,). Equal rows have equal `hashes`."""
    _, row, counts = np.unique(hashes, return_inverse=True, return_counts=True)
    examples = np.empty_like(counts)
    examples[row] = np.arange(len(row))
    typical = np.median(counts)
    if len(counts) <= FEW_ROWS or typical >= _MANY_REPEATS:
        return np.ones(len(hashes), bool)
    by_chance = _repeat_by_chance(columns, cells, examples, counts)
    swamping = counts >= max(_SWAMPING_SHARE * len(hashes), _SWAMPING_RATIO * typical)
    return (by_chance | swamping)[row]


def _repeat_by_chance(
    columns: Sequence[Column], cells: Sequence[np.ndarray], rows: np.ndarray, counts: np.ndarray
) -> np.ndarray:
    """Say which different `rows` would come about as often if the columns were independent."""
    expected, enough = np.full(len(rows), float(counts.sum())), np.maximum(counts - 1, 1)
    named = np.zeros(len(rows), np.int64)  # numbers the combinations of categories so far
    for j in sorted(range(len(columns)), key=lambda j: -len(columns[j].levels)):
        codes = _codes(cells[j][rows])
        joint = _codes(named * (codes.max() + 1) + codes) if named.any() else codes
        if joint.max() == named.max():
            continue  # the categories fix this column, as a shop fixes its town
        seen = np.bincount(codes, counts)[codes]
        if columns[j].kind == "category":
            named = joint
        elif not columns[j].integer:
            seen = seen - counts  # a measurement recurs only if other rows have it too
        expected *= seen / counts.sum()
        if (_CHANCE_MARGIN * expected < enough).all():
            break  # more columns can only make a row rarer
    return _CHANCE_MARGIN * expected >= enough


def _codes(values: np.ndarray) -> np.ndarray:
    """Number the different values from 0. Small whole numbers, such as levels, need no sort."""
    if np.abs(values).max() <= len(values) and (values == np.rint(values)).all():
        steps = (values - values.min()).astype(np.intp)
        return np.cumsum(np.bincount(steps) > 0)[steps] - 1
    return np.unique(values, return_inverse=True)[1]


@dataclass(frozen=True)
class StreamSplit:
    """Holds out about a tenth of a table that is seen a piece at a time.

    Attributes
    ----------
    recurring : ndarray or None
        The hashes of the rows that new data will repeat. None stands for all rows.
    latest : float
        With a time, the rows after this are held out.
    """

    seed: int
    recurring: np.ndarray | None = None
    latest: float = np.inf

    @classmethod
    def from_sample(
        cls,
        columns: Sequence[Column],
        cells: Sequence[np.ndarray],
        weights: np.ndarray,
        time: np.ndarray | None,
        seed: int,
    ) -> "StreamSplit":
        """Settle the split on a sample, whose `weights` make it stand for the table."""
        if time is not None:
            latest = np.quantile(time, 1 - STREAM_SHARE, weights=weights, method="inverted_cdf")
            return cls(seed, latest=min(latest, time[time < time.max()].max(initial=latest)))
        hashes = row_hashes(cells, np.full(len(weights), seed))
        again = _recurs(columns, cells, hashes)
        return cls(seed, None if again.mean() > _NEARLY_ALL else np.unique(hashes[again]))

    def held(
        self,
        cells: Iterable[np.ndarray],
        lots: np.ndarray,
        groups: np.ndarray | None = None,
        time: np.ndarray | None = None,
    ) -> np.ndarray:
        """Say which rows are held out. `lots` are uniform in [0, 1), and the same in every pass."""
        seeds, bound = np.full(len(lots), self.seed), int(STREAM_SHARE * 2**64)
        if time is not None:
            return time > self.latest
        if groups is not None:
            return _rehash(seeds, groups) < bound
        if self.recurring is None:
            return lots < STREAM_SHARE
        hashes = row_hashes(cells, seeds)
        return np.where(np.isin(hashes, self.recurring), lots < STREAM_SHARE, hashes < bound)
