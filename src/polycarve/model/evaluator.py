"""Packs a net for the kernel, and feeds it tables."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from polycarve.model import kernels, modes
from polycarve.model.parts import Structure, Term, shared_prefix
from polycarve.tables.encode import encode_column, infinity_error, locate, refuse_infinity
from polycarve.tables.frames import Encoded, Frame, as_frame, is_sparse
from polycarve.tables.schema import Column

_KINDS = {"value": kernels.VALUE, "missing": kernels.MISSING, "level": kernels.LEVEL}
_CHUNK_CELLS = 2**18  # a converted chunk should stay in the processor's cache
_FRAME_CELLS = 2**24  # a frame costs more to cut, and may need no copy
_FLOAT64 = np.dtype(np.float64)


def _constant(column: Column, kind: str, level: int) -> float:
    return column.fill if kind == "value" else level


def term_sums(
    columns: Sequence[Column], terms: Sequence[Term], X: np.ndarray, rows: np.ndarray
) -> np.ndarray:
    """Return `planes.plane_sums`, compiled. The encoded table is best in column order."""
    code: list[float] = []
    for j, weight, kind, level in terms:
        code += j, _KINDS[kind], _constant(columns[j], kind, level), weight
    return kernels.add_terms(X.T, np.array(code, float), rows)


def _pack(net: Structure) -> tuple[np.ndarray, np.ndarray]:
    """Return the net as whole and real numbers, in the order in which the kernel reads them."""
    keys = sorted({(t.column, t.kind, t.level) for plane in net.planes for t in plane.terms})
    slot = {key: f for f, key in enumerate(keys)}
    used = {j: k for k, j in enumerate(net.used_columns)}
    depth = max((len(region.conditions) for region in net.regions), default=0)
    voting = net.combine == "vote"
    code = [len(keys), len(net.planes), len(net.regions), len(net.classes), depth, int(voting)]
    reals = []
    for column, kind, level in keys:
        code += used[column], _KINDS[kind]
        reals.append(_constant(net.columns[column], kind, level))
    for plane in net.planes:
        code += len(plane.terms), *(slot[t.column, t.kind, t.level] for t in plane.terms)
        reals += plane.threshold, *(t.weight for t in plane.terms)
    for before, region in zip(
        (net.default, *net.regions), (*net.regions, net.default), strict=True
    ):
        shared = shared_prefix(before.conditions, region.conditions)
        code += shared, len(region.conditions)
        for plane_index, fires in region.conditions[shared:]:
            code += plane_index, 0 if fires else -1
        if voting:
            votes = [(k, vote) for k, vote in enumerate(region.votes) if vote]
            code += len(votes), *(number for pair in votes for number in pair)
        else:
            code.append(region.label)
    return np.array(code, np.int64), np.array(reals, np.float64)


class _Layout(NamedTuple):
    """The net's columns that a matrix holds, and where among them each used column is."""

    held: Sequence[int]
    places: np.ndarray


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
    """Runs one net. `mode` is one of the outputs that `modes` names.

    An unused column cannot change the answer, but infinity in it is still bad input.
    """

    def __init__(self, net: Structure) -> None:
        self._net = net
        self._width = len(net.columns)
        self._all_numbers = all(column.kind == "number" for column in net.columns)
        self._outputs = (1, 1, len(net.classes), len(net.regions), len(net.planes))
        self._code, self._reals = _pack(net)
        self._room = kernels.room_for(self._code)
        self._whole = _Layout(range(self._width), np.array(net.used_columns, np.int64))
        self._last_route: tuple[object, _Route] | None = None

    def run(self, X: Any, mode: int, encoded: bool = False) -> np.ndarray:
        """Return a row's output, or a row of outputs, for each row of the table."""
        if (
            type(X) is np.ndarray
            and (self._all_numbers or encoded)
            and X.ndim == 2
            and X.shape[1] == self._width
            and X.dtype.kind in "fiub"
        ):
            return self._matrix(X, self._whole, mode)
        if isinstance(X, Encoded) and X.width == self._width:
            return self._matrix(X.data, self._whole, mode)
        if is_sparse(X) and X.shape[1:] == (self._width,) and self._all_numbers:
            return _joined(self._sparse(X.tocsr(), mode))
        return _joined(self._frame(as_frame(X), mode))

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

    def _frame(self, frame: Frame, mode: int) -> Iterator[np.ndarray]:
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
                wanted = [*(cells[:, k] for k in route.kept), *(one[rows] for one in singles)]
                cells = np.array(wanted, np.float64).T
            yield self._matrix(cells, route.layout, mode, rows.start)

    @cached_property
    def _narrow(self) -> tuple[_Layout, np.ndarray]:
        """The layout of the used columns alone, and each column's place in it or -1."""
        layout, places = self._layout(self._net.used_columns), np.full(self._width, -1)
        places[self._whole.places] = layout.places
        return layout, places

    def _sparse(self, X: Any, mode: int) -> Iterator[np.ndarray]:
        values, (layout, places) = X.data.astype(np.float64, copy=False), self._narrow
        if (infinite := np.isinf(values)).any():
            row = int(np.searchsorted(X.indptr, infinite.argmax(), "right")) - 1
            raise infinity_error(self._net.columns[X.indices[infinite.argmax()]].name, row)
        for rows in _chunks(X.shape[0], len(layout.held), _CHUNK_CELLS):
            cells = np.zeros((rows.stop - rows.start, len(layout.held)))
            kernels.scatter(X.indptr[rows.start :], X.indices, values, places, cells)
            yield self._matrix(cells, layout, mode, rows.start)

    def _matrix(self, X: np.ndarray, layout: _Layout, mode: int, offset: int = 0) -> np.ndarray:
        rows, width = X.shape
        if not (X.dtype == _FLOAT64 and X.flags.forc):
            return _joined(
                self._matrix(X[part].astype(np.float64, "K"), layout, mode, offset + part.start)
                for part in _chunks(rows, width, _CHUNK_CELLS)
            )
        size, bits = rows * self._outputs[mode], mode >= modes.MEMBERS
        out = np.empty(size // 8 + 1 if bits else size, np.int64)
        step, room = width if X.flags.c_contiguous else 1, np.zeros(self._room, np.int64)
        if kernels.evaluate(
            X.ravel("K"), rows, step, layout.places, self._code, self._reals, mode, room, out
        ):
            self._refuse_infinity(X, layout.held, offset)
        if mode <= modes.LABEL:
            return out
        return (out.view(bool)[:size] if bits else out).reshape(rows, self._outputs[mode])

    def _refuse_infinity(self, X: np.ndarray, held: Sequence[int], offset: int) -> None:
        if (infinite := np.isinf(X)).any():
            row, k = np.argwhere(infinite)[0]
            raise infinity_error(self._net.columns[held[k]].name, offset + int(row))


def _chunks(rows: int, width: int, cells: int) -> list[slice]:
    """Cut rows into runs of about so many cells. No rows make one empty run."""
    step = cells // (width + 1) + kernels.BLOCK
    return [slice(start, min(start + step, rows)) for start in range(0, max(rows, 1), step)]


def _joined(parts: Iterable[np.ndarray]) -> np.ndarray:
    first, *rest = parts
    return np.concatenate([first, *rest]) if rest else first
