"""The axes of a tour: which inputs they are, and their scales."""

from typing import NamedTuple

import numpy as np

from polycarve.errors import PolycarveError
from polycarve.evaluation.linear import plain_inputs
from polycarve.model.net import PolytopeNet
from polycarve.model.terms import Input
from polycarve.plot.rows import KeyedRows

MAX_AXES = 100
LEVELS = 12  # of one category, beyond those that the model reads
_INDICATOR_SCALE = 0.5  # the spread of a fair coin, so that a rare level is not magnified


class Wall(NamedTuple):
    """A plane on the standard axes: it fires where `normal @ point > offset`."""

    normal: np.ndarray  # of length 1, shape (axes,)
    offset: float


class TourAxes(NamedTuple):
    """Some rows on a tour's axes."""

    inputs: list[Input]
    offered: int  # how many inputs there were to choose from
    raw: np.ndarray  # (rows, axes), in the table's units
    centre: np.ndarray  # (axes,)
    scale: np.ndarray  # (axes,)
    standard: np.ndarray  # (rows, axes), centred and scaled, with wild values pulled in
    planes: dict[int, Wall]  # by position, those whose inputs all have an axis


def tour_axes(net: PolytopeNet, data: KeyedRows) -> TourAxes:
    """Choose and scale the axes."""
    inputs, offered = _choose_axes(net, data)
    raw = np.column_stack([_read(net, source, data) for source in inputs])
    # Wild values must not set the scale, or everything else would shrink to a dot.
    low, high = np.quantile(raw, [0.01, 0.99], axis=0)
    tame = np.where(low < high, raw.clip(2 * low - high, 2 * high - low), raw)
    peak = np.abs(tame).max(axis=0).clip(1e-300)  # squares of the values themselves may overflow
    centre, spread = peak * (tame / peak).mean(axis=0), peak * (tame / peak).std(axis=0)
    is_amount = [not source.is_indicator for source in inputs]
    scale = np.where(is_amount & (spread > 0), spread, _INDICATOR_SCALE)
    planes = _planes(net, inputs, centre, scale)
    return TourAxes(inputs, offered, raw, centre, scale, (tame - centre) / scale, planes)


def _read(net: PolytopeNet, source: Input, data: KeyedRows) -> np.ndarray:
    return source.read(net.columns[source.column], data.cells[:, source.column])


def _choose_axes(net: PolytopeNet, data: KeyedRows) -> tuple[list[Input], int]:
    """Return the model's inputs and those most tied to the label, and how many there were."""
    sizes = np.maximum(np.bincount(data.labels), 1)
    ties = dict.fromkeys(net.inputs, np.inf)
    for j, cells in enumerate(data.cells.T):
        has_two = len(np.unique(cells[cells >= 0])) == 2  # one level then says it all
        for source in plain_inputs(j, net.columns[j], cells, 1 if has_two else LEVELS):
            values = _read(net, source, data)
            if source not in ties and np.ptp(values):
                centred = (values - values.min()) / np.ptp(values)
                centred -= centred.mean()
                between_classes = (np.bincount(data.labels, centred) ** 2 / sizes).sum()
                ties[source] = between_classes / centred.var()
    if len(ties) < 2:
        raise PolycarveError(
            "A tour needs at least two columns that vary. Draw one column with `polycarve plot`."
        )
    kept = set(sorted(ties, key=ties.__getitem__, reverse=True)[:MAX_AXES])
    return sorted(filter(kept.__contains__, ties), key=lambda source: source.column), len(ties)


def _planes(
    net: PolytopeNet, inputs: list[Input], centre: np.ndarray, scale: np.ndarray
) -> dict[int, Wall]:
    position = {source: k for k, source in enumerate(inputs)}
    found = {}
    for p, (terms, threshold) in enumerate(net.planes):
        if terms and all(term.input in position for term in terms):
            places = [position[term.input] for term in terms]
            weights = np.bincount(places, [term.weight for term in terms], len(inputs))
            if length := np.linalg.norm(weights * scale):
                with np.errstate(over="ignore"):
                    offset = (threshold - weights @ centre) / length
                if np.isfinite(offset):
                    found[p] = Wall(weights * scale / length, float(offset))
    return found
