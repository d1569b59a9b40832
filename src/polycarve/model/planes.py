"""A plane outside the evaluator: what kind it is, where it cuts, and its sums in NumPy."""

import math
import struct
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache

import numpy as np

from polycarve.model.terms import Plane, Term
from polycarve.tables.schema import Column

Row = Sequence[float] | Mapping[int, float]  # encoded cells by position


def is_cut(plane: Plane) -> bool:
    """Say whether a plane compares one number with a constant."""
    terms = plane.terms
    return len(terms) == 1 and terms[0].input.is_number and terms[0].weight != 0


def is_choice(plane: Plane) -> bool:
    """Say whether a plane reads only which level or code one column has, or if it is missing."""
    return len(columns_of(plane.terms)) == 1 and all(t.input.is_indicator for t in plane.terms)


def is_level_set(plane: Plane) -> bool:
    """Say whether a plane is the plain test that one column is among some levels, or missing."""
    return (
        plane.threshold == 0.5
        and is_choice(plane)
        and len(set(plane.terms)) == len(plane.terms)
        and all(term.weight == 1 for term in plane.terms)
    )


def columns_of(terms: Iterable[Term]) -> tuple[int, ...]:
    """Return the positions of the columns that some terms read, once, in order of first use."""
    return tuple(dict.fromkeys(term.input.column for term in terms))


def negated(plane: Plane) -> Plane:
    """Change every sign. Rounding is symmetric, so the sum is exactly the opposite."""
    return Plane(tuple(Term(source, -weight) for source, weight in plane.terms), -plane.threshold)


def upright(plane: Plane) -> Plane:
    """Return the plane, or else its negation, so that its first weight is not negative."""
    return negated(plane) if plane.terms and plane.terms[0].weight < 0 else plane


def _float_at(rank: int) -> float:
    """Return the float that is `rank` floats above zero."""
    return math.copysign(struct.unpack("d", struct.pack("q", abs(rank)))[0], rank)


@lru_cache(maxsize=4096)
def cut_point(weight: float, threshold: float) -> float:
    """Return the last float before `weight * x > threshold` changes its answer."""
    if weight < 0:
        return math.nextafter(-cut_point(-weight, threshold), -math.inf)
    if weight == 1:
        return threshold
    # Division would round. Rounding keeps a product monotone, so bisection finds the exact place.
    high = struct.unpack("q", struct.pack("d", math.inf))[0]
    low = -high
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (low, middle) if weight * _float_at(middle) > threshold else (middle, high)
    return _float_at(low)


def term_values(
    columns: Sequence[Column], term: Term, X: np.ndarray, rows: np.ndarray | slice = slice(None)
) -> np.ndarray:
    """Return what a term's weight multiplies, on some rows of an encoded table."""
    j = term.input.column
    return term.input.read(columns[j], X[:, j][rows])


def plane_sums(
    columns: Sequence[Column],
    terms: Sequence[Term],
    X: np.ndarray,
    rows: np.ndarray | slice = slice(None),
) -> np.ndarray:
    """Return the sums on some rows of an encoded table, as the evaluator forms them."""
    start = np.zeros(len(X[rows, :0]))
    return add_products(start, ((t.weight, term_values(columns, t, X, rows)) for t in terms))


def add_products(total: np.ndarray, factors: Iterable[tuple[float, np.ndarray]]) -> np.ndarray:
    """Add each weight times its values to `total`, from left to right and rounding each step."""
    with np.errstate(all="ignore"):
        for weight, values in factors:
            total += weight * values
    return total


def row_sum(columns: Sequence[Column], terms: Sequence[Term], row: Row) -> float:
    """Return the same sum for one encoded row, without NumPy's cost for each term."""
    total = 0.0
    for source, weight in terms:  # not `sum`, which compensates from Python 3.12 on
        total += weight * source.read_one(columns[source.column], row[source.column])
    return total
