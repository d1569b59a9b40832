"""Turn a user's states, weights and options into arrays that the kernels can trust."""

import math
import numbers
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from polycarve.errors import PolycarveError
from polycarve.tables.frames import is_missing

MAX_WEIGHTS = 10**8  # 800 MB


def as_numbers(values: ArrayLike, name: str) -> np.ndarray:
    """Return a float64 copy, with NaN for a missing or masked value."""
    try:
        array = np.asarray(values)
    except ValueError:
        raise PolycarveError(f"The rows of {name} differ in length. Make them equal.") from None
    if array.dtype.kind not in "iuf":
        cells = [math.nan if is_missing(cell) else cell for cell in array.ravel().tolist()]
        for cell in cells:
            if isinstance(cell, bool) or not isinstance(cell, numbers.Real):
                remedy = "np.where(x, 1, -1)" if isinstance(cell, bool) else "a dense numeric array"
                raise PolycarveError(f"{name} must hold numbers, not {cell!r:.60}. Pass {remedy}.")
        array = np.reshape(cells, array.shape)
    array = np.array(array, dtype=np.float64, order="C")
    if isinstance(values, np.ma.MaskedArray):
        array[np.ma.getmaskarray(values)] = np.nan
    return array


def as_states(
    values: ArrayLike, name: str, width: int | None = None, *, gaps: bool = False
) -> tuple[np.ndarray, Any]:
    """Return states as rows, and the index that gives a result the shape of the input.

    Without a `width` the states are to be learned from, so there must be some.
    """
    array = as_numbers(values, name)
    if array.ndim not in (1, 2):
        remedy = "x.reshape(len(x), -1) flattens pictures" if array.ndim else "it is one number"
        raise PolycarveError(
            f"{name} must have shape (units,) or (rows, units), not {array.shape}: {remedy}."
        )
    rows = np.atleast_2d(array)
    if width is None and not rows.size:
        raise PolycarveError(f"{name} has shape {array.shape}. Give at least one row and one unit.")
    if width is not None and rows.shape[1] != width:
        raise PolycarveError(
            f"{name} has shape {array.shape}, but {width} units are expected. "
            f"Give shape ({width},) or (rows, {width})."
        )
    wrong = np.abs(rows) != 1
    if gaps:
        wrong &= ~np.isnan(rows)
    if wrong.any():
        row, unit = divmod(int(wrong.argmax()), rows.shape[1])
        value = float(rows[row, unit])
        remedy = "Convert 0/1 data with 2 * x - 1, and other data with np.where(x > cut, 1, -1)."
        raise PolycarveError(
            f"{name} must hold only -1 and +1{' (NaN if unknown)' if gaps else ''}, but row {row}, "
            f"unit {unit} (from 0) is {value!r}. "
            f"{'Give every unit a value.' if math.isnan(value) else remedy}"
        )
    return rows, 0 if array.ndim == 1 else slice(None)


def free_units(clamp: ArrayLike | None, shape: tuple[int, ...]) -> np.ndarray:
    """Return a mask of `shape` that is true where a unit may change."""
    if clamp is None:
        return np.ones(shape, dtype=bool)
    try:
        mask = np.asarray(clamp)
    except ValueError:  # rows of unequal length
        mask = np.asarray(clamp, dtype=object)
    if mask.dtype != bool or mask.shape not in (shape, shape[1:]):
        raise PolycarveError(
            f"clamp has type {mask.dtype} and shape {mask.shape}. Give booleans of shape "
            f"{shape[1:]} or {shape}, true where a unit is held."
        )
    return np.ascontiguousarray(~np.broadcast_to(mask, shape))


def as_parameters(
    weights: ArrayLike, biases: ArrayLike | None, *, restricted: bool = False
) -> tuple[np.ndarray, np.ndarray]:
    """Check weights and biases that were given instead of learned."""
    matrix = as_numbers(weights, "weights")
    if matrix.ndim != 2 or not matrix.size or not (restricted or len(matrix) == len(matrix.T)):
        wanted = "(visible, hidden)" if restricted else "(units, units)"
        raise PolycarveError(f"weights has shape {matrix.shape}. Give shape {wanted}.")
    units = sum(matrix.shape) if restricted else len(matrix)
    vector = np.zeros(units) if biases is None else as_numbers(biases, "biases")
    if vector.shape != (units,):
        raise PolycarveError(f"biases has shape {vector.shape}. Give one a unit: ({units},).")
    if not (np.isfinite(matrix).all() and np.isfinite(vector).all()):
        raise PolycarveError("A weight or bias is missing or infinite. Give finite numbers.")
    if restricted:
        return matrix, vector
    if matrix.diagonal().any() or np.abs(matrix - matrix.T).max() > 1e-9 * np.abs(matrix).max():
        raise PolycarveError(
            "weights must be symmetric with a zero diagonal, or the net has no energy. "
            "Use w = (w + w.T) / 2 and np.fill_diagonal(w, 0)."
        )
    return (matrix + matrix.T) / 2, vector


def check_size(rows: int, columns: int) -> None:
    """Refuse a weight matrix that would fill the memory."""
    if rows * columns > MAX_WEIGHTS:
        raise PolycarveError(
            f"This net needs {rows:,} x {columns:,} weights, and the limit is {MAX_WEIGHTS:,}. "
            "Use fewer units, and check that each row is one pattern."
        )


def check_positive(value: Any, name: str) -> None:
    """Refuse anything but a finite number above zero."""
    if not isinstance(value, numbers.Real) or not 0 < float(value) < math.inf:
        raise PolycarveError(f"{name} is {value!r}. Give a finite number above 0.")


def generator(random_state: Any) -> np.random.Generator:
    """Return NumPy's generator for a seed, a generator or None."""
    try:
        return np.random.default_rng(random_state)
    except (TypeError, ValueError):
        raise PolycarveError(
            f"random_state is {random_state!r}. Give a whole number from 0, a Generator or None."
        ) from None
