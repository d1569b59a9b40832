"""How a row of doubles becomes a row of 16-bit integers, called inputs.

The lowest input means missing. A column's special codes take the next ones, in their order.
"""

import math
import warnings
from collections import defaultdict
from typing import NamedTuple

import numpy as np

from polycarve.errors import PolycarveError
from polycarve.export.lowering import Border, Number, Program
from polycarve.model.parts import Structure
from polycarve.tables.schema import Column

HIGHEST = 32767
MISSING = -32768
_MARGIN = 0.25  # new rows reach a little further than the training rows did
_MOST_SPANS = 16  # to reach a constant further out than this would leave the data too few steps
_MOST_SPREADS = 250  # a class's outlier may be clamped here, to leave steps for the other rows

Range = tuple[float, float]


class InputScale(NamedTuple):
    """One column's input: `round(x * 2**shift) - zero`, clamped to 16 bits."""

    shift: int = 0
    zero: int = 0


class Scaling(NamedTuple):
    """The inputs of a net.

    Attributes
    ----------
    columns : tuple of Column
    scales : tuple of InputScale
    ranges : dict of int to (float, float)
        For each column in a sum, the range that the sum holds it within, in the column's units.
    whole : frozenset of int
        The columns whose cells are taken to be whole, and so need no rounding.
    lowest : int
        The lowest input of an amount: -32767, plus the most special codes that a column has.
    """

    columns: tuple[Column, ...]
    scales: tuple[InputScale, ...]
    ranges: dict[int, Range]
    whole: frozenset[int]
    lowest: int

    def amounts(self, j: int, cells: np.ndarray | float) -> np.ndarray:
        """Return amounts of column `j` as whole floats, rounding a half up. NaN stays."""
        shift, zero = self.scales[j]
        with np.errstate(over="ignore"):
            steps = np.clip(np.multiply(cells, 2.0**shift) - zero, self.lowest, HIGHEST)
        return np.floor(steps + 32768.5) - 32768  # as the C does it, without `floor`

    def codes(self, j: int) -> dict[float, int]:
        """Return the input of each special code of a column, and of its numbers for "missing"."""
        column = self.columns[j]
        reserved = {code: MISSING + k for k, code in enumerate(column.special, 1)}
        return reserved | dict.fromkeys(column.spelling.missing_numbers, MISSING)

    def input_of(self, j: int, cell: float | None) -> int:
        """Return the input of a special code, of a level's position, or of a missing cell."""
        return MISSING if cell is None else self.codes(j).get(cell, int(cell))

    def transform(self, cells: np.ndarray) -> np.ndarray:
        """Turn encoded rows into `int16` rows. Both have the shape (rows, columns)."""
        rows = np.empty(cells.shape, np.int16)
        for j in range(len(self.columns)):
            rows[:, j] = np.nan_to_num(self.amounts(j, cells[:, j]), nan=MISSING)
            for code, reserved in self.codes(j).items():
                rows[cells[:, j] == code, j] = reserved
        return rows


def cut_of(plane: Border) -> tuple[Number, float] | None:
    """Return the number and the constant that it is compared with, if that is all a plane does."""
    if len(plane.products) != 1:
        return None
    weight, operand = plane.products[0]
    return (operand, plane.threshold / weight) if weight and isinstance(operand, Number) else None


def choose_scaling(program: Program, rows: np.ndarray | None) -> Scaling:
    """Give each number a scale that spans what the net needs of it.

    A column that is only compared with constants needs to span just those, since clamping it
    changes no answer. `rows` are encoded, and tell the ranges that the net does not know.
    """
    net = program.net
    cuts, summed = _uses(program)
    lowest = MISSING + 1 + max((len(column.special) for column in net.columns), default=0)
    scales, whole = [InputScale()] * len(net.columns), set()
    ranges: dict[int, Range] = {}
    for j in sorted(summed | cuts.keys()):
        column, cells = net.columns[j], None if rows is None else rows[:, j]
        if column.kind == "category":
            ranges[j] = (0, max(len(column.levels) - 1, 0))
            whole.add(j)
            continue
        known = _known_range(net, column, cells)
        if j in summed and known is None:
            raise PolycarveError(
                f"The model does not know the range of column {column.name!r}, which its integer "
                "scale must span. Give some typical rows."
            )
        needed = [column.fill, *_reachable(column, cuts[j], known)]
        is_whole = _is_whole(column, cells)
        if j in summed and known:
            ranges[j] = (math.floor(known[0]), math.ceil(known[1])) if is_whole else known
            needed += ranges[j]
        scales[j] = _scale(min(needed), max(needed), is_whole, lowest)
        if is_whole and scales[j].shift == 0:
            whole.add(j)
    return Scaling(net.columns, tuple(scales), ranges, frozenset(whole), lowest)


def _uses(program: Program) -> tuple[dict[int, list[float]], set[int]]:
    """Return the constants that each column is compared with, and the columns that are summed."""
    cuts: dict[int, list[float]] = defaultdict(list)
    for number, constant in filter(None, map(cut_of, program.planes.values())):
        cuts[number.column].append(constant)
    summed = program.summed(lambda plane: bool(cut_of(plane)))
    return cuts, {x.column for x in summed if isinstance(x, Number)}


def _is_whole(column: Column, cells: np.ndarray | None) -> bool:
    numbers = np.array([*(column.limits or ()), *(() if cells is None else cells)], float)
    return column.integer and not (numbers % 1 > 0).any()


def _known_range(net: Structure, column: Column, cells: np.ndarray | None) -> Range | None:
    """Return the column's limits, or else its range in training or in `cells` with a margin."""
    if column.limits is not None:
        low, high = column.limits
    else:
        ends = np.array([column.low, column.high], float)
        if np.isnan(ends).any() and cells is not None:
            ends = cells[~np.isin(cells, column.special)]
        if np.isnan(ends).all():
            return None
        span = float(np.nanmax(np.abs(ends - column.fill))) or abs(column.fill) or 1.0
        low, high = column.fill - span * (1 + _MARGIN), column.fill + span * (1 + _MARGIN)
    if column.scale and not net.is_regressor:
        far = _MOST_SPREADS * column.scale
        return min(max(low, column.fill - far), high), max(min(high, column.fill + far), low)
    return low, high


def _reachable(column: Column, cuts: list[float], known: Range | None) -> list[float]:
    """Leave out the constants that no cell can pass, and those too far out to keep."""
    if column.limits is not None:
        return [cut for cut in cuts if column.limits[0] <= cut <= column.limits[1]]
    far = _MOST_SPANS * (known[1] - known[0]) / 2 if known else math.inf
    kept = [cut for cut in cuts if abs(cut - column.fill) < far]
    if kept != cuts:
        warnings.warn(
            f"Column {column.name!r} is compared with a constant too far outside its data for a "
            "16-bit input. The integer model takes it that no value gets that far.",
            stacklevel=4,
        )
    return kept


def _scale(low: float, high: float, is_whole: bool, lowest: int) -> InputScale:
    """Return a scale that spans `low` to `high`, with an input to spare at each end."""
    room, middle = -lowest - 2, low / 2 + high / 2
    half_width = high / 2 - low / 2
    if half_width < 1e-290:  # one value, which any fine scale tells from its neighbours
        half_width = (abs(middle) if abs(middle) > 1e-280 else 1.0) / 256
    half_width = max(half_width, abs(middle) * 2.0**-36)  # so that the zero is exact in a double
    finest = math.floor(math.log2(room / half_width))
    # A zero of 0, or one that is a whole reading, takes less flash. That is worth one bit.
    for shift in [0] if is_whole and finest >= 0 else [finest, finest - 1]:
        for origin in (0, round(middle)):
            if max(high - origin, origin - low, half_width) * 2.0**shift <= room:
                return InputScale(shift, round(origin * 2.0**shift))
    return InputScale(finest, round(middle * 2.0**finest))
