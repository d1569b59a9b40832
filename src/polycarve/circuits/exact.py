"""Planes as tuples of whole numbers with the bias last, and elimination without rounding."""

from collections.abc import Iterable, Sequence
from decimal import Decimal
from fractions import Fraction
from math import gcd, lcm
from numbers import Rational
from typing import Any

import numpy as np

from polycarve.circuits.layer import Layer
from polycarve.errors import PolycarveError

MAX_NUMBERS = 200_000  # weights and biases
_PRIME = 2**31 - 1
_TYPED_DIGITS = 12  # a float this short was typed as a decimal; a computed one has 16 or 17

Vector = tuple[int, ...]


def _rational(number: Any) -> Fraction:
    if isinstance(number, Rational):
        return Fraction(int(number.numerator), int(number.denominator))
    if isinstance(number, Decimal):
        return Fraction(number)
    short = f"{float(number):.{_TYPED_DIGITS}g}"
    return Fraction(short if float(short) == float(number) else float(number))


def read_planes(weights: Any, biases: Any) -> list[Vector]:
    """Return the planes as whole numbers, in lowest terms."""
    layer = Layer(weights, biases)
    if layer.units * (layer.inputs + 1) > MAX_NUMBERS:
        raise PolycarveError(
            f"{layer.units} planes in {layer.inputs} dimensions are too many for exact arithmetic "
            f"(the limit is {MAX_NUMBERS:,} numbers). Use fewer, or general_position_bound."
        )
    planes = []
    for row, bias in zip(np.array(weights, object), biases, strict=True):
        numbers = [_rational(number) for number in (*row, bias)]
        scale = lcm(*(number.denominator for number in numbers))
        planes.append(lowest([int(number * scale) for number in numbers]))
    return planes


def least_rank(planes: list[Vector]) -> int:
    """Return the weights' rank modulo a prime: quick, and never above the true rank."""
    rows = np.array([[n % _PRIME for n in plane[:-1]] for plane in planes], np.int64)
    rank = 0
    while rows.any():
        i, j = np.unravel_index(rows.argmax(), rows.shape)
        rows = (rows * rows[i, j] - np.outer(rows[:, j], rows[i])) % _PRIME
        rank += 1
    return rank


def independent_axes(rows: list[Vector]) -> list[int]:
    """Return a largest set of independent columns, by elimination."""
    left, axes = list(range(len(rows[0]) if rows else 0)), []
    while rows := [row for row in rows if any(row)]:
        j = max(range(len(left)), key=lambda k: abs(rows[0][k]))
        axes.append(left.pop(j))
        rows = restrict(rows[1:], rows[0], j)
    return sorted(axes)


def lowest(numbers: Sequence[int]) -> Vector:
    """Divide by the greatest common divisor."""
    divisor = gcd(*numbers)
    return tuple([n // divisor for n in numbers] if divisor > 1 else numbers)


def restrict(planes: Iterable[Vector], onto: Vector, j: int) -> list[Vector]:
    """Return the planes as seen within `onto`, by eliminating coordinate `j`. Sides are kept."""
    pivot, rest = abs(onto[j]), onto[:j] + onto[j + 1 :]
    found = []
    for plane in planes:
        factor = plane[j] if onto[j] > 0 else -plane[j]
        pairs = zip(plane[:j] + plane[j + 1 :], rest, strict=True)
        found.append(lowest([a * pivot - b * factor for a, b in pairs]))
    return found


def pivot_of(plane: Vector) -> int:
    """Return the axis along which the plane is steepest."""
    sizes = list(map(abs, plane[:-1]))
    return sizes.index(max(sizes))


def distinct_planes(planes: Iterable[Vector]) -> list[Vector]:
    """Drop repeats, whichever way they face, and planes without weights, which cut nothing."""
    cutting = (plane for plane in planes if any(plane[:-1]))
    return list(dict.fromkeys(max(plane, tuple([-n for n in plane])) for plane in cutting))
