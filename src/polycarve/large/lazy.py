"""Dask frames and arrays: their partitions as parts, and lazy answers for them."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import pairwise
from typing import Any

import dask
import dask.array as da
import numpy as np
import pandas as pd
import scipy.sparse

from polycarve.errors import PolycarveError
from polycarve.large.cluster import OnDask, opaque
from polycarve.large.source import LongTable
from polycarve.tables.frames import as_frame, is_sparse, sample_rows
from polycarve.tables.frames.base import SAMPLE_ROWS
from polycarve.tables.options import TableOptions
from polycarve.tables.plan import Batch, Plan
from polycarve.tables.planning import plan_table
from polycarve.tables.training import note_leaks_in

Piece = tuple[Any, ...]  # a partition of X, and of each column that is given beside it
_SAMPLED_PARTITIONS = 16  # from which the columns' types are judged


def _by_rows(X: Any) -> Any:
    """Return the collection with every column in each partition."""
    if X.ndim != 2:
        raise PolycarveError(f"X has {X.ndim} dimension(s). Pass a table of rows and columns.")
    return X.rechunk({1: -1}) if isinstance(X, da.Array) else X


def _partitions(collection: Any) -> list[Any]:
    # Optimised apart, X and y may have their partitions fused differently, and be read twice.
    pieces = collection.to_delayed(optimize_graph=False)
    return list(pieces.flat) if isinstance(collection, da.Array) else pieces


def _at(cells: Any, rows: np.ndarray | slice) -> Any:
    """Return rows by position, of an array or of a pandas object."""
    return getattr(cells, "iloc", cells)[rows]


def _lengths(X: Any) -> tuple[int, ...]:
    if isinstance(X, da.Array) and not np.isnan(X.shape[0]):
        return X.chunks[0]
    rows = dask.delayed(lambda partition: partition.shape[0])
    return dask.compute(*map(rows, _partitions(X)))


def _in_order_of(index: pd.Index, column: pd.Series, name: str) -> pd.Series:
    """Return a series in the order of the rows of X. Dask sorts a frame by its index."""
    if column.index.equals(index):
        return column
    if len(column) == len(index) and index.is_unique and index.isin(column.index).all():
        return column.loc[index]
    raise PolycarveError(
        f"The index of {name} does not match that of X, so rows could get other rows' values. "
        f"Take both from one frame, or pass {name} as an array in the order of X."
    )


def _matched(name: str, X: Any, column: Any) -> Any:
    """Return a partition of a column, once it is known to go with the partition of `X`."""
    if isinstance(X, pd.DataFrame) and isinstance(column, pd.Series):
        return _in_order_of(X.index, column, name)
    if len(column) != X.shape[0]:
        raise PolycarveError(
            f"A partition of X has {X.shape[0]} rows and that of {name} has {len(column)}. "
            "Take both from one frame, or repartition them alike."
        )
    return column


def _cut_like(X: Any, partitions: list[Any], column: Any, name: str) -> Sequence[Any]:
    """Return a column in pieces that match the partitions of `X`, row for row."""
    lazy = dask.is_dask_collection(column)
    if column is None or (not lazy and np.ndim(column) == 0):
        return [column] * len(partitions)
    if not lazy and not isinstance(column, pd.Series | pd.DataFrame):
        column = np.asarray(column, object if isinstance(column, list | tuple) else None)
    if column.ndim == 2 and column.shape[1] == 1:
        column = getattr(column, "iloc", column)[:, 0]
    if column.ndim != 1:
        raise PolycarveError(f"{name} has several columns. Give one value a row.")
    sized = isinstance(column, da.Array) and not np.isnan(column.shape[0])
    if lazy and not sized:
        if column.npartitions == len(partitions):
            match = dask.delayed(partial(_matched, name), pure=False)
            return list(map(match, partitions, _partitions(column)))
        column = column.compute()
    index = None
    if isinstance(column, pd.Series) and not isinstance(X, da.Array):
        first, *others = indexes = dask.compute(*(partition.index for partition in partitions))
        index, lengths = first.append(others), tuple(map(len, indexes))
    else:
        lengths = _lengths(X)
    if len(column) != sum(lengths):
        raise PolycarveError(
            f"X has {sum(lengths)} rows and {name} has {len(column)}. Give one value a row."
        )
    if sized:
        return _partitions(column.rechunk((lengths,)))
    if index is not None:
        # An index that only counts the rows says nothing, unless X has the same numbers.
        counts_rows = column.index.equals(pd.RangeIndex(len(column)))
        if not counts_rows or index.sort_values().equals(column.index):
            column = _in_order_of(index, column, name)
    return [opaque(_at(column, slice(*ends))) for ends in pairwise(np.cumsum([0, *lengths]))]


def aligned_partitions(X: Any, **columns: Any) -> list[Piece]:
    """Return each partition of `X` with its piece of each column, which may be lazy or at hand.

    A series is matched to a frame by its index, and anything else by position.
    """
    X = _by_rows(X)
    if not X.shape[1]:
        raise PolycarveError("The table has no columns. Pass some besides the target.")
    partitions = _partitions(X)
    cut = (_cut_like(X, partitions, column, name) for name, column in columns.items())
    return list(zip(partitions, *cut, strict=True))


def _some_rows(piece: Piece, most: int) -> list[Any]:
    rows = sample_rows(piece[0].shape[0], most)
    return [_at(own, rows) if np.ndim(own) else own for own in piece]


def _joined(pieces: Sequence[Any]) -> Any:
    first = pieces[0]
    if is_sparse(first):
        return scipy.sparse.vstack(pieces)
    if not isinstance(first, pd.Series | pd.DataFrame):
        return first if np.ndim(first) == 0 else np.concatenate(pieces)
    joined = pd.concat(pieces)
    if first.ndim == 1:
        return joined
    # Categories that differ between partitions are joined as plain values.
    return joined.astype(dict.fromkeys(first.select_dtypes("category"), "category"))


def _sample(pieces: Sequence[Piece]) -> list[Any]:
    """Return some rows of some partitions, or of all if those have no target."""
    for some in (pieces[:: -(-len(pieces) // _SAMPLED_PARTITIONS)], pieces):
        take = dask.delayed(partial(_some_rows, most=SAMPLE_ROWS // len(some) + 1), pure=False)
        sample = list(map(_joined, zip(*dask.compute(*map(take, some)), strict=True)))
        if np.any(pd.notna(sample[1])):
            break
    return sample


def _batches(plan: Plan, piece: Piece) -> Iterator[Batch]:
    yield plan.apply(*piece)


def scan_collection(
    X: Any, y: Any, weights: Any, options: TableOptions, groups: Any, time: Any, verbose: bool | str
) -> LongTable:
    """Return a Dask frame or array as a table to learn from. Its types are judged on a sample."""
    pieces = aligned_partitions(X, y=y, sample_weight=weights, groups=groups, time=time)
    X, y, weights, groups, time = _sample(pieces)
    plan = plan_table(as_frame(X), options, y=y, groups=groups, time=time, whole=False)
    note_leaks_in(plan, plan.apply(X, y, weights, groups, time))
    return LongTable(OnDask(pieces, partial(_batches, plan)), plan, verbose)


def _with_index(X: Any, answer: Callable[[Any], np.ndarray], names: Any) -> Any:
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
