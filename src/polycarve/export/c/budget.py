"""Turns a budget of flash into the best fit that keeps within it."""

import math
import warnings
from collections.abc import Callable
from numbers import Integral
from typing import Any, TypeVar

from polycarve.errors import PolycarveError
from polycarve.export.c.layout import Layout
from polycarve.export.c.scaling import choose_scaling
from polycarve.export.c.steps import IntegerProgram
from polycarve.export.lowering import lower
from polycarve.model.parts import Structure

Fit = TypeVar("Fit", bound=tuple[Any, ...])

# For the first guess: the code of a net with every feature, and a number's share of the tables.
_TYPICAL_CODE_BYTES = 600
_TYPICAL_BYTES_PER_NUMBER = 5.0
_ENOUGH = 0.93  # a net that takes this share of the budget is not worth another fit
_SETTLED = 0.8  # a net under this share of the size that it was allowed wants no more
_MOST_FITS = 4  # after so many, the search ends as soon as one fits


def flash_bytes(net: Structure) -> int:
    """Return the most flash that a net takes as integer C with 16-bit weights."""
    program = lower(net)
    with warnings.catch_warnings(action="ignore"):  # the export will give them
        return Layout(IntegerProgram(program, choose_scaling(program, None), 16)).flash


def fit_within_bytes(fit: Callable[[int], Fit], max_bytes: Any, max_size: int | None = None) -> Fit:
    """Search for the largest `max_size` whose net fits into `max_bytes`, and return that fit.

    Parameters
    ----------
    fit : callable
        Takes a `max_size`, and returns a tuple whose first item is the net.
    max_bytes : int
        The flash of integer C on a Cortex-M0, with the scaling of whole readings.
    max_size : int, optional
        A limit that holds as well.
    """
    if not isinstance(max_bytes, Integral) or isinstance(max_bytes, bool) or int(max_bytes) < 1:
        raise PolycarveError(f"max_bytes is {max_bytes!r}. Give a whole number of bytes, or None.")
    budget = int(max_bytes)
    best: Fit | None = None
    # The answer is at least `fitting`, and under `too_large`.
    fitting, too_large = 0, math.inf if max_size is None else max_size + 1
    guess = max(budget - _TYPICAL_CODE_BYTES, budget / 8) / _TYPICAL_BYTES_PER_NUMBER
    fits = 0
    while too_large - fitting > 1 and (best is None or fits < _MOST_FITS):
        size = int(min(max(guess, fitting + 1), too_large - 1))
        result, fits = fit(size), fits + 1
        taken, used = flash_bytes(result[0]), max(result[0].size, 1)
        if taken > budget:
            too_large = min(size, used)
        elif taken >= _ENOUGH * budget or (used < _SETTLED * size and too_large == math.inf):
            return result
        else:
            best, fitting = result, size
        per_number = max((taken - _TYPICAL_CODE_BYTES) / used, _TYPICAL_BYTES_PER_NUMBER)
        guess = used + ((1 + _ENOUGH) / 2 * budget - taken) / per_number
        if not fitting < guess < too_large:
            guess = (fitting + min(too_large, 2 * size)) / 2
    if best is None:
        raise PolycarveError(
            f"No model fits into {budget:,} bytes: the smallest takes {taken:,}. Raise max_bytes."
        )
    return best
