"""Find special codes: numbers such as -99999 or -9 that stand for "no record" and are no amounts.

A code is frequent, and lies apart from the column's other values or is heaped among them. A heap
of zeros beside amounts is itself an amount, so zero is a code only far from them, as among years.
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
_NINES = re.compile(r"-?(9+[6-9]|77+|88+)(\.9+)?|-[7-9](\.9+)?")  # what people choose as codes


def find_codes(cells: np.ndarray) -> tuple[float, ...]:
    """Return the plain special codes among a column's cells, float64 of shape (rows,)."""
    cells = np.sort(cells)
    cells = cells[cells.searchsorted(-np.inf, "right") : cells.searchsorted(np.inf)]
    if len(cells) < _FEWEST_ROWS:
        return ()
    edges = np.concatenate([[True], cells[1:] != cells[:-1], [True]]).nonzero()[0]
    values, counts = cells[edges[:-1]], edges[1:] - edges[:-1]
    if len(values) < 3 or counts.max() < _FEWEST_CELLS:
        return ()
    least = max(_FEWEST_CELLS, _LEAST_SHARE * len(cells))
    codes = _inner_codes(values, counts, least) if values[0] <= -7 else []
    if codes:
        amounts = ~np.isin(values, codes)
        values, counts = values[amounts], counts[amounts]
    while len(values) > 1:
        if found := _count_far(values, counts, least) or _count_negative(values, counts, least):
            codes += values[:found].tolist()
            values, counts = values[found:], counts[found:]
        elif found := _count_far(values[::-1], counts[::-1], least):
            codes += values[-found:].tolist()
            values, counts = values[:-found], counts[:-found]
        else:
            return tuple(sorted(code + 0.0 for code in codes))
    return ()


def _inner_codes(values: np.ndarray, counts: np.ndarray, least: float) -> list[float]:
    """Return the negative codes that may lie well inside the range of signed amounts."""
    codes = []
    for k in np.flatnonzero((values <= -7) & (counts >= least)):
        if _is_nines(values[k]):
            beside = np.concatenate([counts[max(k - 3, 0) : k], counts[k + 1 : k + 4]])
            heaped = len(values) > _MANY_VALUES and counts[k] >= _HEAP * (beside.max() + 1)
            if heaped or values[k] <= -999:
                codes.append(float(values[k]))
    return codes


def _is_nines(value: float) -> bool:
    return _NINES.fullmatch(f"{value:.15g}") is not None


def _count_far(values: np.ndarray, counts: np.ndarray, least: float) -> int:
    """Count the first of the sorted values that lie far from all the others."""
    first, last = values[: _MOST_CODES + 1].tolist(), float(values[-1])
    for size in range(1, min(_MOST_CODES, len(values) - 2) + 1):
        block, nearest = first[:size], first[size]
        gap, spread = abs(block[-1] - nearest), abs(last - nearest)
        if gap < spread / 2:
            continue
        many = len(values) - size >= _MANY_VALUES
        if all(map(_is_nines, block)):
            far = many or gap / _FAR >= spread
            frequent = counts[:size].sum() >= _FEWEST_CELLS
        else:
            far = gap / _FAR >= spread and (many or gap / _FAR**3 >= spread)
            frequent = counts[:size].min() >= least + 2
        if far and frequent and (many or all(block)) and abs(block[-1] - block[0]) < gap:
            return size
    return 0


def _count_negative(values: np.ndarray, counts: np.ndarray, least: float) -> int:
    """Count the rising values below zero, if they are a few codes beside amounts from zero up."""
    size = int(values.searchsorted(0))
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
