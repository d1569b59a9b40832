"""Gives an answer's numbers the fewest digits that still meet the demands, at almost no cost."""

import math
from collections.abc import Iterator, Sequence
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal

import numpy as np

from polycarve.reasons.milp.domains import is_amount
from polycarve.reasons.search.question import Question
from polycarve.reasons.search.tree import Answer
from polycarve.tables.schema import Column

EXTRA_COST = 1e-4  # the share by which rounding may raise the cost
_SHORT = 7  # digits; more mean that the point is caught in a corner
_CORNER_TRIES = 200


def rounded(question: Question, answer: Answer, extra: float = EXTRA_COST) -> Answer:
    """Return an answer with short numbers and no needless change."""
    cost, budget = question.cost, answer.cost * (1 + extra) + question.least_gain
    row = _round_each(question, answer.row, budget)
    long = [j for j in _moved(question, row) if float(f"{row[j]:.{_SHORT}g}") != row[j]]
    if len(long) > 1:
        # Between several planes no one number has room, so try rounding them all at once.
        row = _first_valid(question, list(_nearby(question, row, long, budget)), budget, row)
        row = _round_each(question, row, budget)
    return Answer(row, cost.of(row))


def _moved(question: Question, row: np.ndarray) -> list[int]:
    columns = question.cost.columns
    return [j for j in question.cost.changed(row) if is_amount(columns[j], row[j])]


def _first_valid(
    question: Question, rows: Sequence[np.ndarray], budget: float, otherwise: np.ndarray
) -> np.ndarray:
    for k in np.flatnonzero(question.meets(np.array(rows))).tolist() if rows else ():
        changed = question.cost.changed(rows[k])
        if question.cost.of(rows[k]) <= budget and all(
            question.allows(j, rows[k][j]) for j in changed
        ):
            return rows[k]
    return otherwise


def _round_each(question: Question, row: np.ndarray, budget: float) -> np.ndarray:
    moved = _moved(question, row)
    for done, j in enumerate(moved):
        spent, start = question.cost.of(row), float(question.cost.origin[j])
        shorter = _within_training(question.cost.columns[j], float(row[j]))
        cells = [cell for cell in (start, *shorter) if question.allows(j, cell)]
        trials = np.tile(row, (len(cells), 1))
        trials[:, j] = cells
        row = _first_valid(
            question, list(trials), spent + (budget - spent) / (len(moved) - done), row
        )
    return row


def _within_training(column: Column, value: float) -> Iterator[float]:
    """Yield a number's shorter neighbours, but none that leaves the range in training."""
    if column.low is None or column.high is None or not column.low <= value <= column.high:
        return _shorter(value)
    return (cell for cell in _shorter(value) if column.low <= cell <= column.high)


def _shorter(value: float) -> Iterator[float]:
    """Yield a number's neighbours with 0, 1, 2, ... digits, up to the number itself."""
    yield 0.0
    if abs(value) < 1e-290:  # just past zero, where no rounding of its own digits is short
        yield from (math.copysign(10.0**-places, value) for places in range(30))
    exact = Decimal(repr(value)).normalize()
    for digits in range(1, len(exact.as_tuple().digits) + 1):
        ends = (float(Context(digits, way).plus(exact)) for way in (ROUND_FLOOR, ROUND_CEILING))
        yield from sorted(filter(math.isfinite, ends), key=lambda end: abs(end - value))


def _nearby(
    question: Question, row: np.ndarray, columns: Sequence[int], budget: float
) -> Iterator[np.ndarray]:
    """Yield rows in which some columns are moved at random, by what the budget has to spare."""
    spare = (budget - question.cost.of(row)) / len(columns)
    reach = np.array([spare * question.cost.scale(j) for j in columns])
    for steps in np.random.default_rng(0).uniform(-reach, reach, (_CORNER_TRIES, len(columns))):
        trial = row.copy()
        trial[columns] += steps
        yield trial
