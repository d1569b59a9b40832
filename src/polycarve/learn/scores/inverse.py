"""Inverts Hessians, which are positive definite but for rounding."""

import numpy as np
from scipy.linalg import lapack

_LARGEST_WHOLE = 100  # rows of a matrix that is not split


def inverted(hessian: np.ndarray) -> np.ndarray:
    """Return the inverse, shape (n, n)."""
    root = inverse_root(hessian)
    return root @ root.T


def inverse_root(hessian: np.ndarray) -> np.ndarray:
    """Return the upper triangle for which `root @ root.T` is the inverse, shape (n, n)."""
    try:
        return _by_halves(hessian) if hessian.size else hessian
    except np.linalg.LinAlgError:
        return inverse_root(hessian + np.diag(0.01 * hessian.diagonal() + 1e-9))


def _by_halves(hessian: np.ndarray) -> np.ndarray:
    """Leave most of the work to NumPy's products.

    SciPy's LAPACK is slower on large matrices, and holds the interpreter lock against other folds.
    """
    if len(hessian) <= _LARGEST_WHOLE:
        factor, failed = lapack.dpotrf(hessian)
        if failed:
            raise np.linalg.LinAlgError
        return np.asarray(lapack.dtrtri(factor)[0])
    half, root = len(hessian) // 2, np.zeros(hessian.shape)
    first = root[:half, :half] = _by_halves(hessian[:half, :half])
    coupling = first.T @ hessian[:half, half:]
    second = root[half:, half:] = _by_halves(hessian[half:, half:] - coupling.T @ coupling)
    root[:half, half:] = -first @ coupling @ second
    return root
