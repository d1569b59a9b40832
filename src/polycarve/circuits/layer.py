"""One layer of threshold units, and its exact arithmetic on bits."""

from collections.abc import Sequence
from fractions import Fraction
from functools import cached_property
from typing import Any, Literal

import numpy as np

from polycarve.errors import PolycarveError

Convention = Literal["binary", "sign"]  # a unit outputs 0 or 1; or -1 or +1


def off_value(convention: str) -> int:
    """Return the output of a unit that does not fire."""
    if convention not in ("binary", "sign"):
        raise PolycarveError(
            f"Unknown convention {convention!r}. Use 'binary' for 0/1 or 'sign' for -1/+1."
        )
    return 0 if convention == "binary" else -1


def _finite(name: str, numbers: Any) -> np.ndarray:
    try:
        array = np.array(numbers, np.float64)
    except (TypeError, ValueError, OverflowError):
        raise PolycarveError(f"The {name} must be real numbers, in rows of equal length.") from None
    if not np.isfinite(array).all():
        raise PolycarveError(f"The {name} hold NaN or infinity. Replace it with a number.")
    array.flags.writeable = False
    return array


def exact_sum(numbers: np.ndarray) -> Fraction:
    """Add floats without rounding."""
    values, counts = np.unique(numbers, return_counts=True)
    pairs = zip(values.tolist(), counts.tolist(), strict=True)
    return sum((Fraction(value) * count for value, count in pairs), Fraction())


class Layer:
    """Units side by side. Unit `i` fires when `weights[i] @ inputs + biases[i] > 0`.

    Parameters
    ----------
    weights : array-like of shape (units, inputs)
    biases : array-like of shape (units,)
        Fractions are kept exactly in `exact_biases`, and rounded in `biases`.
    names : sequence of str, optional
        One for each unit.
    """

    def __init__(self, weights: Any, biases: Any, names: Sequence[str] = ()) -> None:
        self.weights = _finite("weights", weights)
        self.biases = _finite("biases", biases)
        self.names = tuple(names)
        if self.weights.ndim != 2 or self.biases.shape != self.weights.shape[:1]:
            raise PolycarveError(
                f"Got weights of shape {self.weights.shape} and biases of shape "
                f"{self.biases.shape}. Give one row of weights and one bias for each unit."
            )
        self.units, self.inputs = self.weights.shape
        if self.names and len(self.names) != self.units:
            raise PolycarveError(f"Got {len(self.names)} names. Give {self.units}, one a unit.")
        self.exact_biases = tuple(
            given if isinstance(given, Fraction) else Fraction(rounded)
            for given, rounded in zip(biases, self.biases.tolist(), strict=True)
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return Layer, (self.weights, self.exact_biases, self.names)

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Layer)
            and np.array_equal(self.weights, other.weights)
            and self.exact_biases == other.exact_biases
        )

    def __repr__(self) -> str:
        return f"Layer({self.units} units, {self.inputs} inputs)"

    @cached_property
    def _rounding(self) -> np.ndarray:
        """A bound on the rounding of each unit's sum over bits; negative where there is none."""
        with np.errstate(over="ignore"):
            reach = np.abs(self.weights).sum(axis=1) + np.abs(self.biases)
        quarters = np.array([4 % bias.denominator == 0 for bias in self.exact_biases], bool)
        quarters &= (self.weights % 0.25 == 0).all(axis=1) & (reach < 2.0**50)
        return np.where(quarters, -1.0, reach * (self.inputs + 2) * 2.0**-52)

    def _exact(self, unit: int, bits: np.ndarray) -> Fraction:
        return exact_sum(self.weights[unit] * bits) + self.exact_biases[unit]

    @cached_property
    def _short(self) -> tuple[np.ndarray, np.ndarray]:
        """The weights, by input, and the biases; in float32 if that rounds no sum."""
        exact = (self._rounding < 0).all()
        small = exact and (np.abs(self.weights).sum(axis=1) + np.abs(self.biases) < 2.0**22).all()
        kind = np.float32 if small else np.float64
        return self.weights.T.astype(kind, copy=False), self.biases.astype(kind)

    def _sums(self, bits: np.ndarray) -> np.ndarray:
        weights, biases = self._short
        with np.errstate(over="ignore", invalid="ignore"):  # the exact sum then decides
            sums = bits.astype(weights.dtype) @ weights
            sums += biases
        return sums

    def fires(self, bits: np.ndarray) -> np.ndarray:
        """Say which units fire on rows of -1, 0 and 1, as exact arithmetic would."""
        sums = self._sums(bits)
        fires = sums > 0
        if (self._rounding < 0).all():
            return fires
        unsure = ~(np.abs(sums) > self._rounding)
        for unit in np.flatnonzero(unsure.any(axis=0)).tolist():
            rows, where = np.unique(bits[unsure[:, unit]], axis=0, return_inverse=True)
            settled = np.array([self._exact(unit, row) > 0 for row in rows])
            fires[unsure[:, unit], unit] = settled[where.ravel()]
        return fires

    def strongest(self, bits: np.ndarray) -> np.ndarray:
        """Return the unit with the greatest exact sum on each row; the earliest on a tie."""
        sums = self._sums(bits)
        best = sums.argmax(axis=1)
        if (slack := self._rounding.max()) >= 0:
            close = ~(sums < sums.max(axis=1, keepdims=True) - 2 * slack)
            for row in np.flatnonzero(close.sum(axis=1) > 1):
                units = np.flatnonzero(close[row]).tolist()
                best[row] = max(units, key=lambda unit: self._exact(unit, bits[row]))
        return best

    def reading(self, convention: Convention) -> "Layer":
        """Return the layer that has the same sums once its inputs change to `convention`."""
        # From h = (s + 1) / 2 and s = 2h - 1.
        scale, shift = (0.5, Fraction(1, 2)) if convention == "sign" else (2.0, Fraction(-1))
        with np.errstate(over="ignore", under="ignore"):
            weights = self.weights * scale
        if not np.array_equal(weights / scale, self.weights):
            raise PolycarveError("A weight is at the very end of float64's range. Rescale it.")
        pairs = zip(self.weights, self.exact_biases, strict=True)
        return Layer(weights, [bias + shift * exact_sum(row) for row, bias in pairs], self.names)
