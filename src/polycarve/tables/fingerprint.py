"""A short digest that recognises the training table."""

from collections.abc import Iterable

import numpy as np


def _mix(h: np.ndarray) -> np.ndarray:
    """Scramble in place, with the finaliser of SplitMix64 (Steele, Lea and Flood 2014)."""
    h ^= h >> np.uint64(30)
    h *= np.uint64(0xBF58476D1CE4E5B9)
    h ^= h >> np.uint64(27)
    h *= np.uint64(0x94D049BB133111EB)
    h ^= h >> np.uint64(31)
    return h


def _bits(cells: np.ndarray) -> np.ndarray:
    """Return the bits of float64 cells. Every NaN, and both zeros, must hash alike."""
    return np.where(np.isnan(cells), np.inf, cells + 0.0).view(np.uint64)


def row_hashes(columns: Iterable[np.ndarray], labels: np.ndarray) -> np.ndarray:
    """Hash each row, given the encoded columns one at a time and the class indices or numbers."""
    start = _bits(labels.astype(float)) if labels.dtype.kind == "f" else labels.astype(np.uint64)
    h = _mix(start + np.uint64(0x9E3779B97F4A7C15))
    for cells in columns:
        h ^= _bits(cells)
        _mix(h)
    return h


def digest(hashes: np.ndarray) -> str:
    """Sum row hashes, so that neither the order of the rows nor their chunks matter."""
    return f"{int(hashes.sum(dtype=np.uint64)):016x}"


def fingerprint(matrix: np.ndarray, labels: np.ndarray) -> str:
    """Return the digest of an encoded table with its class indices."""
    return digest(row_hashes(matrix.T, labels))
