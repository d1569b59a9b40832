"""Rows on which an export is most likely to go wrong: on planes, at limits, and with gaps."""

from typing import Any

import numpy as np

from polycarve.export.cells import as_dates
from polycarve.model.contributions import imagined_rows
from polycarve.model.net import PolytopeNet
from polycarve.model.planes import plane_sums
from polycarve.model.terms import Term
from polycarve.tables.encode import decode
from polycarve.tables.schema import SECONDS_IN, Column

_ODD_SHARE = 0.1  # of cells that are missing, and of those that are each special code
_PLAIN_ROWS = 40
_HALVINGS = 70  # bring two rows within a float of each other
_TINY, _HUGE = 1e-150, 1e150  # past these a product can leave the range of doubles


def edge_table(net: PolytopeNet, most: int) -> list[dict[str, Any]]:
    """Return at most `most` rows, always the same ones, as dicts of the user's own cells."""
    random = np.random.default_rng(0)
    plain = _plain_rows(net, random)
    groups = [plain[:_PLAIN_ROWS], _across_borders(net, plain)]
    for p, plane in enumerate(net.planes):
        row = plain[[p % len(plain)]]
        for term in [term for term in plane.terms if _is_free(net, term)][-1:]:
            rest = [other for other in plane.terms if other is not term]
            gap = plane.threshold - plane_sums(net.columns, rest, row).item()
            groups.append(_around(row, term.input.column, gap / term.weight))
    for j in net.used_columns:
        for limit in net.columns[j].limits or ():
            groups.append(_around(plain[[j % len(plain)]], j, limit))
    rows = np.concatenate(groups)
    rows = rows[~(np.abs(rows) > _HUGE).any(axis=1)]
    rows = np.where(np.abs(rows) < _TINY, np.sign(rows) * _TINY, rows)
    if len(rows) > most:  # the first two groups stay whole
        first = min(len(groups[0]) + len(groups[1]), most // 2)
        rows = np.concatenate([rows[:first], random.permutation(rows[first:])[: most - first]])
    for j in net.used_columns:
        rows[:, j] = _storable(net.columns[j], rows[:, j])
    table: list[dict[str, Any]] = [decode(net.columns, row) for row in rows]
    for column in (column for column in net.columns if column.date):
        for cells in (cells for cells in table if cells[column.name] is not None):
            cells[column.name] = as_dates(column, np.array(cells[column.name])).item()
    return table


def _is_free(net: PolytopeNet, term: Term) -> bool:
    is_number = net.columns[term.input.column].kind == "number"
    return is_number and not term.input.is_indicator and term.weight != 0


def _plain_rows(net: PolytopeNet, random: np.random.Generator) -> np.ndarray:
    """Return encoded rows within the ranges, with some odd cells after the first row."""
    used = imagined_rows(net)[: 4 * _PLAIN_ROWS]
    rows = np.full((len(used), len(net.columns)), np.nan)
    rows[:, net.used_columns] = used
    for j in net.used_columns:
        column = net.columns[j]
        if column.required and column.ordered:
            rows[:, j] = rows[:, j].clip(0)  # no unseen level
        for odd in column.special if column.required else (*column.special, np.nan):
            rows[1:, j][random.random(len(rows) - 1) < _ODD_SHARE] = odd
    return rows


def _around(row: np.ndarray, j: int, value: float) -> np.ndarray:
    """Return three copies of a row, with a value and its neighbouring floats in column `j`."""
    rows = row.repeat(3, axis=0)
    rows[:, j] = np.nextafter(value, [-np.inf, value, np.inf])
    return rows


def _across_borders(net: PolytopeNet, rows: np.ndarray) -> np.ndarray:
    """Return pairs of rows that have different labels, and are as near as floats allow."""
    if net.is_regressor:
        return rows[:0]
    are_numbers = [column.kind == "number" for column in net.columns]
    others = np.roll(rows, 1, axis=0)
    low, high = rows, np.where(are_numbers & ~np.isnan(rows + others), others, rows)
    label = net.predict_index(low, encoded=True)
    pairs = np.flatnonzero(net.predict_index(high, encoded=True) != label)[: _PLAIN_ROWS // 2]
    low, high, label = low[pairs], high[pairs], label[pairs]
    for _ in range(_HALVINGS if len(pairs) else 0):
        middle = low / 2 + high / 2
        same = (net.predict_index(middle, encoded=True) == label)[:, None]
        low, high = np.where(same, middle, low), np.where(same, high, middle)
    return np.concatenate([low, high])


def _storable(column: Column, cells: np.ndarray) -> np.ndarray:
    """Return the nearest cells that a database's column of the same kind holds exactly."""
    if column.date:
        ticks = 1 if column.spelling.date_form else SECONDS_IN["days"]
        return np.round(np.clip(cells, 0, 100_000) * ticks) / ticks
    if unit := SECONDS_IN.get(column.spelling.time_unit or ""):
        return np.round(np.clip(cells * unit, 0, SECONDS_IN["days"] - 1)) / unit
    if column.kind == "category" and not all(isinstance(level, str) for level in column.levels):
        return np.where(cells < 0, 0, cells)  # an unseen level would be text
    return cells
