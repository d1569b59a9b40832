"""The axes of a tour: which terms they are, and their scales."""

from typing import NamedTuple

import numpy as np

from polycarve.errors import PolycarveError
from polycarve.model.net import PolytopeNet
from polycarve.model.parts import Term
from polycarve.model.planes import term_values
from polycarve.plot.rows import Rows

MAX_AXES = 100
LEVELS = 12  # of one category, beyond those that the model reads


class TourAxes(NamedTuple):
    """Some rows on a tour's axes."""

    terms: list[Term]
    offered: int  # how many terms there were to choose from
    raw: np.ndarray  # (rows, axes)
    centre: np.ndarray
    scale: np.ndarray
    standard: np.ndarray  # centred and scaled, with wild values pulled in
    planes: dict[int, dict]  # by the plane's position: its normal and offset on standard axes


def tour_axes(net: PolytopeNet, data: Rows) -> TourAxes:
    """Choose and scale the axes."""
    terms, offered = _choose_axes(net, data)
    raw = np.column_stack([term_values(net.columns, term, data.cells) for term in terms])
    # Wild values must not set the scale, or everything else would shrink to a dot.
    low, high = np.quantile(raw, [0.01, 0.99], axis=0)
    tame = np.where(low < high, raw.clip(2 * low - high, 2 * high - low), raw)
    peak = np.abs(tame).max(axis=0).clip(1e-300)  # squares of the values themselves may overflow
    centre, spread = peak * (tame / peak).mean(axis=0), peak * (tame / peak).std(axis=0)
    scale = np.where([term.kind == "value" for term in terms] & (spread > 0), spread, 0.5)
    planes = _planes(net, terms, centre, scale)
    return TourAxes(terms, offered, raw, centre, scale, (tame - centre) / scale, planes)


def _choose_axes(net: PolytopeNet, data: Rows) -> tuple[list[Term], int]:
    """Return the model's inputs and then those most tied to the class, and how many there were."""
    read = dict.fromkeys(t._replace(weight=1.0) for plane in net.planes for t in plane.terms)
    others = []
    for j, column in enumerate(net.columns):
        cells = data.cells[:, j]
        if column.kind == "number":
            others.append(Term(j, 1.0))
        else:
            codes, counts = np.unique(cells[cells >= 0], return_counts=True)
            common = codes[np.argsort(-counts, kind="stable")][: 1 if len(codes) == 2 else LEVELS]
            others += [Term(j, 1.0, "level", int(code)) for code in common]
        if np.isnan(cells).any():
            others.append(Term(j, 1.0, "missing"))
    sizes = np.maximum(np.bincount(data.labels), 1)
    ties = {}
    for term in others:
        values = term_values(net.columns, term, data.cells)
        if term not in read and np.ptp(values):
            centred = (values - values.min()) / np.ptp(values)
            centred -= centred.mean()
            ties[term] = (np.bincount(data.labels, centred) ** 2 / sizes).sum() / centred.var()
    ranked = [*read, *sorted(ties, key=ties.__getitem__, reverse=True)]
    if len(ranked) < 2:
        raise PolycarveError(
            "A tour needs at least two columns that vary. Draw one column with `polycarve plot`."
        )
    return sorted(ranked[:MAX_AXES]), len(ranked)


def _planes(net: PolytopeNet, terms: list[Term], centre: np.ndarray, scale: np.ndarray) -> dict:
    """Return, for each plane whose inputs all have an axis, its unit normal and its offset."""
    position = {term: k for k, term in enumerate(terms)}
    found = {}
    for p, plane in enumerate(net.planes):
        places = [position.get(term._replace(weight=1.0), -1) for term in plane.terms]
        if places and min(places) >= 0:
            weights = np.bincount(places, [term.weight for term in plane.terms], len(terms))
            if length := np.linalg.norm(weights * scale):
                offset = (plane.threshold - weights @ centre) / length
                found[p] = {"normal": (weights * scale / length).tolist(), "offset": offset}
    return found
