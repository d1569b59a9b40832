"""Compiled: how fast a change to one row can raise a sum, and the change that raises it fastest.

A sum is given by its `gradient`, of shape (inputs,). `cells` is the encoded row.
"""

import numpy as np

from polycarve.reasons.radius.geometry import Levers
from polycarve.reasons.radius.margins import part, product


@part
def combined(first: float, second: float, norm: float) -> float:
    """Return the norm of two sizes."""
    if norm == 2:
        size = np.sqrt(first * first + second * second)
        return size if 1e-150 < size < 1e150 else np.hypot(first, second)  # which is slow
    return first + second if norm == 1 else max(first, second)


@part
def smooth_rate(levers: Levers, gradient: np.ndarray) -> float:
    """Return how far the sum can rise for a cost of 1, if only amounts change."""
    total = squares = largest = np.float64(0.0)
    for amount in levers.amounts:
        size = abs(gradient[amount["input"]] * amount["scale"])
        total, squares, largest = total + size, squares + size * size, max(largest, size)
    if levers.dual == 2:
        return np.sqrt(squares) if largest > 1e-150 else total  # squares would underflow
    return total if levers.dual == 1 else largest


@part
def best_switch(
    levers: Levers, s: int, gradient: np.ndarray, inputs: np.ndarray, cells: np.ndarray, most: float
) -> tuple[float, float]:
    """Return the best gain for its price that switch `s` offers, and the cell that gives it.

    A gain counts only up to `most`.
    """
    switch, own, now = levers.switches[s], levers.switched, 0.0
    for e in range(own.starts[s], own.starts[s + 1]):
        now += gradient[own.places[e]] * inputs[own.places[e]]
    start = chosen = cells[switch["column"]]
    best = 0.0
    for choice in range(switch["first"], switch["end"]):
        cell, price = levers.choices[choice], switch["price"]
        if switch["ordered"]:
            price = abs(cell - start) * price if start >= 0 and cell >= 0 else 1.0
        gain = min(product(levers.readings, choice, gradient) - now, most)
        if price > 0 and gain > best * price:
            best, chosen = gain / price, cell
    return best, chosen


@part
def push(
    levers: Levers, gradient: np.ndarray, need: float, inputs: np.ndarray, cells: np.ndarray
) -> None:
    """Change `cells` so that the sum rises by `need`, or by one good switch. Spoils `gradient`."""
    has_present = False
    for amount in levers.amounts:
        i = amount["input"]
        if inputs[i] >= amount["high"] if gradient[i] > 0 else inputs[i] <= amount["low"]:
            gradient[i] = 0.0
        has_present |= gradient[i] != 0 and _is_present(amount, inputs, cells)
    steepest, slope = -1, 0.0
    for amount in levers.amounts:
        i = amount["input"]
        if has_present and not _is_present(amount, inputs, cells):
            gradient[i] = 0.0  # an empty cell is filled only if nothing else has any effect
        if abs(gradient[i]) * amount["scale"] > slope:
            steepest, slope = i, abs(gradient[i]) * amount["scale"]
    rate = smooth_rate(levers, gradient)
    best, column, chosen = rate, -1, 0.0
    for s in range(len(levers.switches)):
        worth, cell = best_switch(levers, s, gradient, inputs, cells, need)
        if worth > best:
            best, column, chosen = worth, levers.switches[s]["column"], cell
    if column >= 0:
        cells[column] = chosen
        return
    for amount in levers.amounts:
        i = amount["input"]
        way = gradient[i] * amount["scale"] / rate if levers.dual == 2 else np.sign(gradient[i])
        moved = inputs[i] + way * amount["scale"] * (need / rate + 1e-9)
        if way != 0 and np.isfinite(moved) and (levers.dual < np.inf or i == steepest):
            cells[amount["column"]] = min(max(moved, amount["low"]), amount["high"])


@part
def _is_present(amount: np.void, inputs: np.ndarray, cells: np.ndarray) -> bool:
    """Say whether a cell is read as itself or as a limit, and so is neither missing nor a code."""
    seen = inputs[amount["input"]]
    return seen == min(max(cells[amount["column"]], amount["low"]), amount["high"])
