"""The columns beside the features: each row's weight and group."""

from hashlib import blake2b
from typing import Any

import numpy as np

from polycarve.errors import PolycarveError
from polycarve.tables.fingerprint import row_hashes
from polycarve.tables.frames import Frame


def row_weights(sample_weight: Any, rows: int) -> np.ndarray:
    """Return one finite weight from 0 up for each row. One number serves for all, and None is 1."""
    weights = np.asarray(1.0 if sample_weight is None else sample_weight, float)
    if weights.shape not in ((), (rows,)):
        raise PolycarveError(
            f"sample_weight has shape {weights.shape}. Give one weight for each of the {rows} rows."
        )
    if not (np.isfinite(weights) & (weights >= 0)).all():
        raise PolycarveError("sample_weight must be finite and 0 or more. Mend the other weights.")
    return np.broadcast_to(weights, rows)


def group_keys(frame: Frame, j: int) -> np.ndarray:
    """Return a key for each row's group: uint64 of shape (rows,).

    A value has the same key in any batch or process, as a number or as text. A row that has no
    value is a group of its own.
    """
    if frame.content(j) == "number":
        cells = frame.numbers(j)
    else:
        codes, values = frame.factors(j)
        cells = np.array([*(_as_number(str(value).strip()) for value in values), np.nan])[codes]
    alone = np.where(np.isnan(cells), np.arange(1, frame.rows + 1), 0)
    return row_hashes([cells], alone)


def _as_number(word: str) -> float:
    if word.isdecimal() and len(word) < 16:
        return float(word)
    digest = blake2b(word.encode(errors="replace"), digest_size=6).digest()
    return int.from_bytes(digest) + 0.5 if word else np.nan
