"""Find a column that alone gives the target away, as one that is filled in afterwards does."""

from collections.abc import Sequence
from itertools import compress

import numpy as np

from polycarve.tables.encode import encode
from polycarve.tables.frames import Frame, is_sparse, lottery
from polycarve.tables.notes import listed, note
from polycarve.tables.schema import Column

_ROWS = 600
_FEWEST_ROWS = 50
_FEWEST_OF_A_CLASS = 10
_MOST_COLUMNS = 5_000
# How much neighbours along a column may differ in the target, as a share of what any rows do.
_CLASS_LIMIT, _NUMBER_LIMIT = 0.04, 0.002


def note_leaks(columns: Sequence[Column], frame: Frame, target: np.ndarray) -> None:
    """Name the columns along which neighbouring rows nearly always have the same target.

    `target` has shape (rows,): classes as integers, or numbers as floats.
    """
    if not 1 < len(columns) <= _MOST_COLUMNS or len(target) < _FEWEST_ROWS or is_sparse(frame.data):
        return
    is_class = target.dtype.kind != "f"
    rows = _sample(target, is_class)
    values = target[rows]
    if is_class:
        counts = np.bincount(values)
        if len(rows) - counts.max() < _FEWEST_OF_A_CLASS:
            return
        usual = _CLASS_LIMIT * (1 - np.sum((counts / len(rows)) ** 2))
    else:
        values = np.searchsorted(np.sort(values), values).astype(float)  # ranks tame outliers
        usual = _NUMBER_LIMIT * 2 * values.var()
    cells = encode(columns, frame.take(rows)).T
    cells[np.isnan(cells)] = np.inf
    steps = np.diff(values[cells.argsort()])  # shape (columns, rows - 1)
    is_category = np.array([column.kind == "category" for column in columns])
    # In a category, only rows of the same level are neighbours.
    levels = np.sort(cells[is_category])
    paired = np.ones(steps.shape, bool)
    paired[is_category] = levels[:, 1:] == levels[:, :-1]
    steps, pairs = steps * paired, np.count_nonzero(paired, axis=1)
    if is_class:  # even a perfect number passes once from each class to the next
        borders = np.where(is_category, 0, np.count_nonzero(counts) - 1)
        difference = np.count_nonzero(steps, axis=1) - borders
    else:
        difference = np.einsum("ij,ij->i", steps, steps)
    leaks = (2 * pairs > len(rows)) & (difference < usual * pairs)
    found = [column.name for column in compress(columns, leaks)]
    if found:
        note(
            f"Each of these columns alone gives the target away: {listed(found)}. "
            "If one is not known until the outcome is, pass it to --drop."
            if len(found) > 1
            else f"Column {found[0]!r} alone gives the target away. "
            "If it is not known until the outcome is, pass it to --drop."
        )


def _sample(target: np.ndarray, is_class: bool) -> np.ndarray:
    """Return some rows in random order, with about as many of a rare class as of a common one."""
    random = lottery()
    lots = random.random(len(target))
    weighted = lots * np.bincount(target)[target] if is_class else lots
    size = min(_ROWS, len(target))
    rows = np.argpartition(weighted, size - 1)[:size]
    return random.permutation(np.sort(rows))
