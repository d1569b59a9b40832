"""Takes an integer program's steps in NumPy, with the same result as its C on every row."""

from typing import NamedTuple

import numpy as np

from polycarve.export.c.rounding import WholeSum
from polycarve.export.c.steps import FLAG_SET, Add, Cut, IntegerProgram

_CELLS_AT_ONCE = 2**22


class Walked(NamedTuple):
    """For each row: the rule as `apply` gives it, and whole points of shape (rows, n_outputs)."""

    rule: np.ndarray
    points: np.ndarray


def walk(tables: IntegerProgram, rows: np.ndarray) -> Walked:
    """Run the program on 16-bit rows of shape (rows, columns)."""
    blocks = np.array_split(rows, 1 + len(rows) * len(tables.slots) // _CELLS_AT_ONCE)
    parts = zip(*(_walk_block(tables, block) for block in blocks), strict=True)
    return Walked(*map(np.concatenate, parts))


def _add_up(whole: WholeSum, slots: np.ndarray, rows: np.ndarray | slice) -> np.ndarray:
    return np.asarray(whole.constant + sum(w * slots[slot, rows] for slot, w in whole.terms))


def _fill_slots(tables: IntegerProgram, rows: np.ndarray) -> np.ndarray:
    """Return the slots, of shape (slots, rows)."""
    slots = np.zeros((len(tables.slots), len(rows)), np.int64)
    free = iter(slots)
    for amount in tables.amounts:
        cells = rows[:, amount.column].astype(np.int64)
        held = amount.lift + (np.clip(cells, amount.low, amount.high) - amount.low << amount.shift)
        next(free)[:] = np.where(cells < amount.floor, amount.fill, held)
    for column, code in tables.matches:
        next(free)[:] = np.where(rows[:, column] == code, FLAG_SET, 0)
    for whole, shift in tables.excesses:
        next(free)[:] = np.maximum(_add_up(whole, slots, slice(None)), 0) >> shift
    return slots


def _walk_block(tables: IntegerProgram, rows: np.ndarray) -> Walked:
    net, slots = tables.program.net, _fill_slots(tables, rows)
    points = np.zeros((len(rows), net.n_outputs), np.int64)
    fired = np.zeros((len(rows), len(net.regions) + 1), bool)
    at = np.full(len(rows), tables.start)
    for position, step in reversed(list(enumerate(tables.steps))):
        here = np.flatnonzero(at == position)
        if isinstance(step, Add):
            points[here, step.output] += _add_up(step.sum, slots, here)
            fired[here, step.rule], at[here] = True, step.next
        elif isinstance(step, Cut):
            along = (rows[here, step.column].astype(np.int64) - step.low) % 2**16
            at[here] = np.where(along <= step.span, step.yes, step.no)
        else:
            at[here] = np.where(_add_up(step.sum, slots, here) > 0, step.yes, step.no)
    return Walked(-1 - at if tables.program.is_ordered else fired[:, 1:], points)
