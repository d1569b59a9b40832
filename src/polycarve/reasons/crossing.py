"""Compiled: how far one row is from one plane, and the move that takes it across.

A row is an array of `CELL`. A plane reads its `TERM`s, and has a `LEVER` for each column that
may change.
"""

import numpy as np
from numba.extending import register_jitable

# A code is a level's position or one of these. A number that is present has the code OTHER.
OTHER, MISSING, NO_CODE = -1, -2, -3
_ROUNDING = 1e-12  # far more than a float64 sum of a plane's terms can be off by

CELL = np.dtype([("value", "f8"), ("code", "i8")])  # an empty number has its fill as its value
TERM = np.dtype([("column", "u8"), ("weight", "f8"), ("code", "i8")])  # NO_CODE: the value
LEVER = np.dtype(
    [
        ("column", "u8"),
        ("scale", "f8"),
        ("slope", "f8"),  # what one scale of a number adds to the sum
        ("price", "f8"),  # of another code; 0 if the plane reads none
        ("table", "i8"),  # `tables[table + code]` is what a code adds to the sum
        ("lowest", "i8"),  # the code that adds least
        ("highest", "i8"),
    ]
)
PLANE = np.dtype(
    [
        ("threshold", "f8"),
        ("first_term", "u8"),
        ("end_term", "u8"),
        ("first_lever", "u8"),
        ("end_lever", "u8"),
        ("rate", "f8"),  # the dual norm of the slopes
        ("reads_codes", "i8"),
    ]
)

Array = np.ndarray
Record = np.void
# Counting references to the arrays would take most of the time.
inlined = register_jitable(forceinline=True, _nrt=False, error_model="numpy")


@inlined
def grown(total: float, part: float, norm: float) -> float:
    """Add a part to a running norm, of which `length` takes the root."""
    if norm == 2:  # a square that underflowed to 0 would put a plane out of reach
        return total + max(part * part, 1e-300 * (part > 0))
    return total + part if norm == 1 else max(total, part)


@inlined
def length(total: float, norm: float) -> float:
    return np.sqrt(total) if norm == 2 else total


@inlined
def slack(plane: Record, terms: Array, row: Array) -> tuple[float, float]:
    """Return the evaluator's sum less the threshold, and a bound on its rounding error."""
    total, size = 0.0, abs(plane["threshold"])
    for t in range(plane["first_term"], plane["end_term"]):
        term = terms[t]
        cell = row[term["column"]]
        seen = cell["value"] if term["code"] == NO_CODE else 1.0 * (cell["code"] == term["code"])
        total += term["weight"] * seen
        size += abs(term["weight"] * seen)
    return total - plane["threshold"], _ROUNDING * size


@inlined
def _switch(lever: Record, tables: Array, row: Array, fires: bool) -> tuple[int, float]:
    """Return the best code for a column, and its gain towards crossing."""
    best = lever["lowest"] if fires else lever["highest"]
    rise = tables[lever["table"] + best] - tables[lever["table"] + row[lever["column"]]["code"]]
    return best, max(-rise if fires else rise, 0.0)


@inlined
def _pull(lever: Record, row: Array) -> float:
    """Return a number's slope; an empty cell has none."""
    return lever["slope"] * (row[lever["column"]]["code"] != MISSING)


@inlined
def _rate(plane: Record, levers: Array, row: Array, dual: float) -> float:
    total = 0.0
    for k in range(plane["first_lever"], plane["end_lever"]):
        total = grown(total, abs(_pull(levers[k], row)), dual)
    return length(total, dual)


@inlined
def radius(
    plane: Record, terms: Array, levers: Array, tables: Array, row: Array, dual: float, full: bool
) -> tuple[bool, float]:
    """Return whether a plane fires, and a distance within which that cannot change.

    `full` promises that no number is missing.
    """
    over, error = slack(plane, terms, row)
    fires, gap = over > 0, max(abs(over) - error, 0.0)
    rate = plane["rate"] if full else _rate(plane, levers, row, dual)
    found = gap / rate if rate > 0 else np.inf
    if plane["reads_codes"] or not full:
        # Any other way switches or fills a cell, and does no better than if it could be done
        # by degrees.
        cheapest, rates, gains = np.inf, 0.0, 0.0
        for k in range(plane["first_lever"], plane["end_lever"]):
            lever = levers[k]
            rates = grown(rates, abs(lever["slope"]), dual)
            cheapest = min(cheapest, 1.0 if _pull(lever, row) != lever["slope"] else np.inf)
            gain = _switch(lever, tables, row, fires)[1] if lever["price"] else 0.0
            if gain > 0:
                cheapest, gains = min(cheapest, lever["price"]), gains + gain
                rates = grown(rates, gain / lever["price"], dual)
        if rates > 0 and (plane["rate"] > 0 or gains >= gap):
            found = min(found, max(cheapest, gap / length(rates, dual)))
    return fires, found * (1 - _ROUNDING)


@inlined
def cross(
    plane: Record, terms: Array, levers: Array, tables: Array, row: Array, dual: float, extra: float
) -> None:
    """Move a row across a plane, and further by the share `extra` of the way there."""
    over, error = slack(plane, terms, row)
    fires, rate = over > 0, _rate(plane, levers, row, dual)
    own = range(plane["first_lever"], plane["end_lever"])
    for k in own:
        lever = levers[k]
        if lever["price"] and (over > 0) == fires:
            best, gain = _switch(lever, tables, row, fires)
            if min(gain, abs(over) + 1e-9) > lever["price"] * rate:
                row[lever["column"]]["code"] = best
                over, error = slack(plane, terms, row)
    for k in own:
        if rate == 0 and levers[k]["slope"]:
            row[levers[k]["column"]]["code"] = OTHER
    over, error = slack(plane, terms, row)
    steepest, most = plane["first_lever"], 0.0
    for k in own:
        if abs(_pull(levers[k], row)) > most:
            steepest, most = k, abs(_pull(levers[k], row))
    if most == 0 or (over > 0) != fires:
        return
    rate = _rate(plane, levers, row, dual)
    step = (abs(over) * (1 + extra) + 2 * error + 1e-9 * most) / (-rate if fires else rate)
    for k in own:
        pull = _pull(levers[k], row)
        way = pull / rate if dual == 2 else np.sign(pull) * (dual == 1 or k == steepest)
        if way:
            row[levers[k]["column"]]["value"] += way * step * levers[k]["scale"]
