"""Find special codes: numbers such as -99999 or -9 that stand for "no record" and are no amounts.

A code is frequent, and lies apart from the column's other values. Zero is never taken for one,
since a heap of zeros beside amounts is itself an amount.
"""

import re

import numpy as np

_FEWEST_ROWS = 30
_FEWEST_CELLS = 3
_LEAST_SHARE = 0.002
_MOST_CODES = 4  # side by side, as -9, -8, -7 and -1 are
_MANY_VALUES = 10  # with fewer, the column may be a scale such as 1, 10, 100, 1000
_FAR = 5  # times the range of the other values
_APART = 3  # times the step between the nearest other values
_HEAP = 5  # times the count of the nearest other values
_NINES = re.compile(r"-?9+[6-9](\.9+)?")


def find_codes(cells: np.ndarray) -> tuple[float, ...]:
    """Return the plain special codes among a column's cells, float64 of shape (rows,)."""
    cells = cells[np.isfinite(cells)]
    if len(cells) < _FEWEST_ROWS:
        return ()
    least = max(_FEWEST_CELLS, _LEAST_SHARE * len(cells))
    low, high = cells.min(), cells.max()
    heaps = [np.count_nonzero(cells == end) for end in (low, high) if end]
    negative = low <= -999 or (low <= -1 and low == round(low))
    if not negative and max(heaps, default=0) < _FEWEST_CELLS:  # most columns need no sorting
        return ()
    values, counts = np.unique(cells, return_counts=True)
    # Among signed amounts of any size, these may lie well inside the range.
    coded = (values <= -999) & (counts >= least)
    coded[coded] = [_is_nines(value) for value in values[coded]]
    while True:
        rest = np.flatnonzero(~coded)
        up, down = (values[rest], counts[rest]), (values[rest][::-1], counts[rest][::-1])
        if found := _count_far(*up, least) or _count_negative(*up, least):
            coded[rest[:found]] = True
        elif found := _count_far(*down, least):
            coded[rest[-found:]] = True
        else:
            return tuple(values[coded].tolist()) if len(rest) > 1 else ()


def _is_nines(value: float) -> bool:
    return _NINES.fullmatch(f"{value:.15g}") is not None


def _count_far(values: np.ndarray, counts: np.ndarray, least: float) -> int:
    """Count the first of the sorted values that lie far from all the others."""
    for size in range(1, min(_MOST_CODES, len(values) - 2) + 1):
        block, rest = values[:size] / 2, values[size:] / 2  # halves cannot overflow
        gap, spread = abs(block[-1] - rest[0]), abs(rest[-1] - rest[0])
        nines, many = all(map(_is_nines, values[:size])), len(rest) >= _MANY_VALUES
        if nines:
            far = gap >= spread / 2 if many else gap / _FAR >= spread
            frequent = counts[:size].sum() >= _FEWEST_CELLS
        else:
            far = gap / _FAR >= spread and (many or gap / _FAR**3 >= spread)
            frequent = counts[:size].min() >= least + 2
        if far and frequent and block.all() and abs(block[-1] - block[0]) < gap:
            return size
    return 0


def _count_negative(values: np.ndarray, counts: np.ndarray, least: float) -> int:
    """Count the rising values below zero, if they are a few codes beside amounts from zero up."""
    size = int(np.count_nonzero(values < 0))
    block, rest = values[:size], values[size:]
    if not 0 < size <= _MOST_CODES or len(rest) <= size or (block != block.round()).any():
        return 0
    if counts[:size].mean() < least:
        return 0
    near = slice(size, size + _MANY_VALUES)
    apart = rest[0] - block[-1] >= _APART * np.median(np.diff(values[near]))
    heaped = len(rest) >= _MANY_VALUES and counts[:size].max() >= _HEAP * counts[near].max()
    # Ordinary whole numbers run on through -1 to zero; codes skip some, as -9, -8, -1 do.
    skips = len(rest) >= _MANY_VALUES and (np.diff(block) >= _APART * (rest[1] - rest[0])).any()
    return size if apart or heaped or skips else 0
