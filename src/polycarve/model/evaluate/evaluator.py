"""Feeds any kind of table to a net, with as little copying as its form allows."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from importlib import import_module
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from polycarve.model.evaluate.plain import RowOutput, Stages
from polycarve.model.parts import Structure
from polycarve.tables.encode import (
    encode_column,
    infinity_error,
    locate,
    refuse_infinity,
    refuse_missing,
)
from polycarve.tables.frames import Encoded, Frame, as_frame, is_sparse

if TYPE_CHECKING:
    from polycarve.model.evaluate.kernels import Compiled

_CHUNK_CELLS = 2**18  # a converted chunk should stay in the processor's cache
_FRAME_CELLS = 2**24  # a frame costs more to cut, and may need no copy
_NUMPY_CELLS = 2**21  # of all the arrays that the NumPy evaluator keeps for a chunk
_FLOAT64 = np.dtype(np.float64)

# Rough costs, in seconds. They decide only which evaluator runs, and both give the same bits.
_STEP_SECONDS, _CELL_SECONDS = 2e-6, 1.5e-9  # of one number of the net in NumPy, and for each row
_LOADING_SECONDS, _IMPORTING_SECONDS = 0.05, 0.25  # of the cached kernel, and with Numba's import


class _Layout(NamedTuple):
    """The net's columns that a matrix holds, and where among them each used column is."""

    held: Sequence[int]
    places: np.ndarray
    is_encoded: bool = False  # then a required column may be missing, and counts as 0


class _Route(NamedTuple):
    """How to read the frames that have certain names and types. Lists are of the net's columns."""

    position: Sequence[int]  # in the frame
    bulk: list[int]  # read in one call
    chosen: list[int] | None  # their positions, or None for the whole frame
    single: list[int]  # used, and converted one by one
    idle: list[int]  # unused numbers that are not in the bulk
    kept: np.ndarray  # where in the bulk its used columns are
    layout: _Layout


class Evaluator:
    """Runs one net.

    An unused column cannot change the answer, but infinity in it is still bad input. So is a
    missing cell in a required column.
    """

    numpy_seconds = 0.0  # an estimate of what the NumPy evaluator has cost this process

    def __init__(self, net: Structure) -> None:
        self._net = net
        self._compiled: Compiled | None = None
        self._arrays = len(net.inputs) + len(net.planes) + len(net.regions) + net.n_outputs
        self._width = len(net.columns)
        self._all_numbers = all(column.verbatim for column in net.columns)
        self._whole = _Layout(range(self._width), np.array(net.used_columns, np.int64))
        self._encoded = self._whole._replace(is_encoded=True)
        self._last_route: tuple[object, _Route] | None = None

    def run(self, X: Any, wanted: RowOutput, encoded: bool = False) -> np.ndarray:
        """Return a row's output, or a row of outputs, for each row of the table."""
        if (
            type(X) is np.ndarray
            and (self._all_numbers or encoded)
            and X.ndim == 2
            and X.shape[1] == self._width
            and X.dtype.kind in "fiub"
        ):
            return self._matrix(X, self._encoded if encoded else self._whole, wanted)
        if isinstance(X, Encoded) and X.width == self._width:
            return self._matrix(X.data, self._encoded, wanted)
        if is_sparse(X) and X.shape[1:] == (self._width,) and self._all_numbers:
            return _joined(self._sparse(X.tocsr(), wanted))
        return _joined(self._frame(as_frame(X), wanted))

    def _layout(self, held: Sequence[int]) -> _Layout:
        place = {j: k for k, j in enumerate(held)}
        return _Layout(held, np.array([place[j] for j in self._net.used_columns], np.int64))

    def _route(self, frame: Frame) -> _Route:
        irregular, large = frame.irregular(), frame.rows * frame.width > _FRAME_CELLS
        key, last = (frame.named and frame.names, frame.width, irregular, large), self._last_route
        if last and last[0] == key:
            return last[1]
        columns, used = self._net.columns, set(self._net.used_columns)
        position, odd = locate(columns, frame), set(irregular)
        numbers = [j for j, column in enumerate(columns) if column.kind == "number"]
        odd.update(position[j] for j in numbers if not columns[j].verbatim)
        if large:  # a visit to an unused column now costs less than a copy of it
            odd.update(position[j] for j in numbers if j not in used)
        bulk = sorted((j for j in numbers if position[j] not in odd), key=position.__getitem__)
        chosen = None if len(bulk) == frame.width else [position[j] for j in bulk]
        single = sorted(used.difference(bulk))
        idle = [j for j in numbers if position[j] in odd and j not in used]
        kept = np.flatnonzero([j in used for j in bulk])
        layout = self._layout([*(bulk[k] for k in kept), *single] if single else bulk)
        route = _Route(position, bulk, chosen, single, idle, kept, layout)
        self._last_route = key, route
        return route

    def _frame(self, frame: Frame, wanted: RowOutput) -> Iterator[np.ndarray]:
        columns, route = self._net.columns, self._route(frame)
        for j in route.idle:
            if frame.content(route.position[j]) == "number":
                refuse_infinity(columns[j].name, frame.numbers(route.position[j]))
        singles = [encode_column(columns[j], frame, route.position[j]) for j in route.single]
        for rows in _chunks(frame.rows, len(route.bulk) + len(singles), _FRAME_CELLS):
            part = frame if rows.stop - rows.start == frame.rows else frame.take(rows)
            cells = part.matrix(route.chosen) if route.bulk else np.empty((part.rows, 0))
            if singles:
                self._refuse_infinity(cells, route.bulk, rows.start)
                used = [*(cells[:, k] for k in route.kept), *(one[rows] for one in singles)]
                cells = np.array(used, np.float64).T
            yield self._matrix(cells, route.layout, wanted, rows.start)

    def _sparse(self, X: Any, wanted: RowOutput) -> Iterator[np.ndarray]:
        if (infinite := np.isinf(X.data)).any():
            row = int(np.searchsorted(X.indptr, infinite.argmax(), "right")) - 1
            raise infinity_error(self._net.columns[X.indices[infinite.argmax()]].name, row)
        used, layout = X[:, self._whole.places], self._layout(self._net.used_columns)
        for rows in _chunks(X.shape[0], len(layout.held), _CHUNK_CELLS):
            yield self._matrix(used[rows].toarray(), layout, wanted, rows.start)

    def _matrix(
        self, X: np.ndarray, layout: _Layout, wanted: RowOutput, offset: int = 0
    ) -> np.ndarray:
        rows, width = X.shape
        if not (X.dtype == _FLOAT64 and X.flags.forc):
            return _joined(
                self._matrix(X[part].astype(np.float64, "K"), layout, wanted, offset + part.start)
                for part in _chunks(rows, width, _CHUNK_CELLS)
            )
        compiled = self._compiled_for(rows)
        if compiled and (result := compiled.run(X, layout.places, wanted)) is not None:
            return result
        self._refuse_infinity(X, layout.held, offset)
        if not layout.is_encoded:
            self._refuse_missing(X, layout, offset)
        return _joined(
            Stages(self._net, X[part], layout.places).output(wanted)
            for part in _chunks(rows, self._arrays, _NUMPY_CELLS)
        )

    def _compiled_for(self, rows: int) -> "Compiled | None":
        """Return the compiled evaluator, once this process has enough work to repay loading it."""
        if self._compiled is None:
            seconds = (self._net.size + self._arrays) * (_STEP_SECONDS + rows * _CELL_SECONDS)
            Evaluator.numpy_seconds += seconds
            patience = _LOADING_SECONDS if "numba" in sys.modules else _IMPORTING_SECONDS
            if (
                Evaluator.numpy_seconds > patience
                and not import_module("polycarve.jit").is_disabled()
            ):
                from polycarve.model.evaluate.kernels import Compiled

                self._compiled = Compiled(self._net)
        return self._compiled

    def _refuse_infinity(self, X: np.ndarray, held: Sequence[int], offset: int) -> None:
        if (infinite := np.isinf(X)).any():
            row, k = np.argwhere(infinite)[0]
            raise infinity_error(self._net.columns[held[k]].name, offset + int(row))

    def _refuse_missing(self, X: np.ndarray, layout: _Layout, offset: int) -> None:
        for j in self._net.required_columns:
            cells = X[:, layout.held.index(j)]
            refuse_missing(self._net.columns[j], cells, lambda row: f"row {offset + row} (from 0)")


def looked_up(labels: np.ndarray, positions: np.ndarray) -> np.ndarray:
    """Return `labels[positions]`, in the memory of `positions` if the labels fit there.

    Fresh memory for a second long array can cost as much as evaluating the net.
    """
    if len(positions) < _CHUNK_CELLS or labels.dtype == object or labels.itemsize != 8:
        return labels.take(positions)
    if labels.dtype == positions.dtype and (labels == np.arange(len(labels))).all():
        return positions
    result = positions.view(labels.dtype)
    for part in _chunks(len(positions), labels.itemsize, _CHUNK_CELLS):
        result[part] = labels.take(positions[part])
    return result


def _chunks(rows: int, width: int, cells: int) -> list[slice]:
    """Cut rows into runs of about so many cells. No rows make one empty run."""
    step = cells // (width + 1) + 64
    return [slice(start, min(start + step, rows)) for start in range(0, max(rows, 1), step)]


def _joined(parts: Iterable[np.ndarray]) -> np.ndarray:
    first, *rest = parts
    return np.concatenate([first, *rest]) if rest else first
