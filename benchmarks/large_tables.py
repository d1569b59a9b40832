"""Generated tables of 12 numbers, each kind with a known way to its target."""

from pathlib import Path

import numpy as np
import polars as pl

NAMES = [f"v{j}" for j in range(12)]
_FIXED = np.random.default_rng(7)
_PLANES = _FIXED.normal(size=(12, 9)) * (_FIXED.random((12, 9)) < 0.4)
_PLANES /= np.linalg.norm(_PLANES, axis=0)
_HIDDEN, _OUT = _FIXED.normal(size=(12, 10)) / 3, _FIXED.normal(size=(10, 5))


def _regions(X: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Three oblique regions of three planes each, with 2% of the labels flipped."""
    inside = (X @ _PLANES > -0.1).reshape(-1, 3, 3).all(axis=2).any(axis=1)
    return inside ^ (random.random(len(X)) < 0.02)


def _curve(X: np.ndarray) -> np.ndarray:
    return X[:, 0] * X[:, 1] + np.sin(2 * X[:, 2]) + X[:, 3] ** 2 / 2 + X[:, 4:8].sum(axis=1) / 3


def _curved(X: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """A blurred curved boundary, which no net of planes matches exactly."""
    return 4 * (_curve(X) - 0.5) > random.logistic(size=len(X))


def _classes(X: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Five classes from a small random network, with noise."""
    return (4 * np.tanh(X @ _HIDDEN) @ _OUT + random.gumbel(size=(len(X), 5))).argmax(axis=1)


def _rare(X: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """About one row in 10,000, in two far corners."""
    a, b = X[:, 0:8:2] + X[:, 1:8:2], 2.46 * np.sqrt(2)
    return ((a[:, 0] > b) & (a[:, 1] > b)) | ((a[:, 2] < -b) & (a[:, 3] > b))


def _number(X: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """The sum behind `curved`, with normal noise of 0.5."""
    return _curve(X) + random.normal(0, 0.5, len(X))


KINDS = {
    "regions": _regions,
    "curved": _curved,
    "classes": _classes,
    "rare": _rare,
    "number": _number,
}


def make(kind: str, rows: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Return features and targets."""
    random = np.random.default_rng(seed)
    X = random.normal(size=(rows, len(NAMES)))
    y = KINDS[kind](X, random)
    return X, y if kind == "number" else y.astype(np.int64)


def write(folder: Path, kind: str, rows: int) -> None:
    """Write a folder of Parquet files, of a million rows each."""
    folder.mkdir()
    for number, start in enumerate(range(0, rows, 1_000_000)):
        X, y = make(kind, min(1_000_000, rows - start), number + 1)
        table = pl.DataFrame(X, NAMES, orient="row").with_columns(y=y)
        table.write_parquet(folder / f"{number}.parquet", compression="uncompressed")
