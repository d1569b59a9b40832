"""Dask frames and arrays: their partitions as parts, and lazy answers for them."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import pairwise
from typing import Any

import dask
import dask.array as da
import numpy as np

from polycarve.errors import PolycarveError
from polycarve.large.cluster import OnDask, opaque
from polycarve.large.parts import Batch
from polycarve.tables.encode import label_frame
from polycarve.tables.frames import as_frame
from polycarve.tables.notes import Findings
from polycarve.tables.sides import row_weights


def _by_rows(X: Any) -> Any:
    """Return the collection with every column in each partition."""
    if X.ndim != 2:
        raise PolycarveError(f"X has {X.ndim} dimension(s). Pass a table of rows and columns.")
    return X.rechunk({1: -1}) if isinstance(X, da.Array) else X


def _partitions(collection: Any) -> list[Any]:
    # Optimised apart, X and y may have their partitions fused differently, and be read twice.
    pieces = collection.to_delayed(optimize_graph=False)
    return list(pieces.flat) if isinstance(collection, da.Array) else pieces


def _lengths(collection: Any) -> tuple[int, ...]:
    if isinstance(collection, da.Array) and not np.isnan(collection.shape[0]):
        return collection.chunks[0]
    rows = dask.delayed(lambda partition: partition.shape[0])
    return dask.compute(*map(rows, _partitions(collection)))


def _cut_like(X: Any, column: Any, name: str) -> Sequence[Any]:
    """Return labels or weights in pieces that match the partitions of `X`, row for row."""
    lazy = dask.is_dask_collection(column)
    if column is None or (not lazy and np.ndim(column) == 0):
        return [column] * X.npartitions
    if not lazy:
        column = np.asarray(column, object if isinstance(column, list | tuple) else None)
    if column.ndim == 2 and column.shape[1] == 1:
        column = getattr(column, "iloc", column)[:, 0]
    if column.ndim != 1:
        raise PolycarveError(f"{name} has several columns. Give one value a row.")
    sized = isinstance(column, da.Array) and not np.isnan(column.shape[0])
    if lazy and not sized and column.npartitions == X.npartitions:
        return _partitions(column)
    lengths = _lengths(X)
    own = _lengths(column) if lazy else (len(column),)
    if sum(own) != sum(lengths):
        raise PolycarveError(
            f"X has {sum(lengths)} rows and {name} has {sum(own)}. Give one value a row."
        )
    if not lazy:
        return [opaque(column[start:end]) for start, end in pairwise(np.cumsum([0, *lengths]))]
    if not sized:
        blocks = zip(map(dask.delayed(np.asarray), _partitions(column)), own, strict=True)
        column = da.concatenate([da.from_delayed(b, (rows,), object) for b, rows in blocks])
    return _partitions(column.rechunk((lengths,)))


def _batches(piece: tuple[Any, Any, Any]) -> Iterator[Batch]:
    X, y, weights = piece
    frame, target = as_frame(X), label_frame(y)
    if target.rows != frame.rows:
        raise PolycarveError(
            f"A partition of X has {frame.rows} rows and that of y has {target.rows}. "
            "Take both from one frame, or repartition them alike."
        )
    weights = None if weights is None else row_weights(weights, frame.rows)
    yield Batch(frame, target, weights, Findings())


def collection_parts(X: Any, y: Any, sample_weight: Any) -> OnDask:
    """Return a Dask table's partitions. Labels and weights may be lazy or at hand."""
    X = _by_rows(X)
    if not X.shape[1]:
        raise PolycarveError("The table has no columns. Pass some besides the target.")
    cut = _cut_like(X, y, "y"), _cut_like(X, sample_weight, "sample_weight")
    return OnDask(list(zip(_partitions(X), *cut, strict=True)), _batches)


def _with_index(X: Any, answer: Callable[[Any], np.ndarray], names: Any) -> Any:
    import pandas as pd

    cells = answer(X)
    if cells.ndim == 1:
        return pd.Series(cells, X.index, cells.dtype, names)
    return pd.DataFrame(cells, X.index, names)


def _on_block(X: Any, answer: Callable[[Any], np.ndarray]) -> np.ndarray:
    return answer(X)


def lazily(answer: Callable[[Any], np.ndarray], X: Any, names: Any) -> Any:
    """Return an array for an array, and for a frame a series or frame with its index and `names`.

    Wrong columns are refused at once, by a trial on no rows.
    """
    X = _by_rows(X)
    if not isinstance(X, da.Array):
        meta = _with_index(X._meta, answer, names)
        return X.map_partitions(partial(_with_index, answer=answer, names=names), meta=meta)
    meta = answer(np.empty((0, X.shape[1]), X.dtype))
    shape: dict[str, Any] = {"drop_axis": 1}
    if meta.ndim == 2:
        shape = {"chunks": (X.chunks[0], meta.shape[1:])}
    return X.map_blocks(_on_block, opaque(answer), meta=meta, dtype=meta.dtype, **shape)
