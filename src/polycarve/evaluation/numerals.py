"""Short numbers for edges and cut-offs, which people read and type again."""

from typing import Literal

_DIGITS = 17  # which tell any two floats apart


def shortest_between(low: float, high: float, end: Literal["low", "high"]) -> float:
    """Return a number of few digits between `low` and `high`. It may equal only the named end."""
    allowed = float(low if end == "low" else high)
    for digits in range(1, _DIGITS + 1):
        number = float(f"{low / 2 + high / 2:.{digits}g}")
        if low < number < high or number == allowed:
            return number
    return allowed
