"""Counts a net's rules and answers on labelled rows, a slice at a time."""

from dataclasses import replace
from functools import reduce
from typing import TYPE_CHECKING

import numpy as np

from polycarve.model.tally import Tally
from polycarve.model.text import favoured_class
from polycarve.tables.frames import Frame

if TYPE_CHECKING:
    from polycarve.model.net import PolytopeNet

_CELLS = 2**21  # of results, at a time


def _slices(rows: int, width: int) -> list[slice]:
    """Cut rows into at least one slice, each small enough for so many results a row."""
    step = _CELLS // width + 1
    return [slice(at, at + step) for at in range(0, max(rows, 1), step)]


def count_answers(
    net: "PolytopeNet", cells: np.ndarray, labels: np.ndarray, weights: np.ndarray
) -> Tally:
    """Tally a net's answers on encoded rows. A label that is no class is -1."""

    def count(rows: slice) -> Tally:
        given = net.predict_index(cells[rows], encoded=True)
        shares = net.predict_proba(cells[rows], encoded=True)
        return Tally.of(labels[rows], given, shares, weights[rows])

    return reduce(Tally.merge, map(count, _slices(len(cells), len(net.classes))))


def count_rules(
    net: "PolytopeNet", frame: Frame, labels: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """Return each rule's weight of each class, shape (regions + 1, classes + 1).

    The last row is the default's, which with `vote` holds every row. The last column is for labels
    that are no class, given as -1.
    """
    classes, rules = len(net.classes) + 1, len(net.regions) + 1
    labels, counts = labels % classes, np.zeros(rules * classes)
    pieces = _slices(frame.rows, rules if net.combine == "vote" else 1)
    for rows in pieces:
        fired = net.apply(frame.take(rows) if len(pieces) > 1 else frame)
        if net.combine == "vote":
            inside, rule = np.nonzero(np.column_stack([fired, np.ones(len(fired), bool)]))
        else:
            inside, rule = np.arange(len(fired)), (fired - 1) % rules
        keys = rule * classes + labels[rows][inside]
        counts += np.bincount(keys, weights[rows][inside], len(counts))
    return counts.reshape(rules, classes)


def with_support(net: "PolytopeNet", counts: np.ndarray) -> "PolytopeNet":
    """Return the net with the support and precision that `count_rules` gives each rule."""
    regions = []
    for region, weights in zip((*net.regions, net.default), counts, strict=True):
        support = float(weights.sum())
        precision = float(weights[favoured_class(net, region)] / support) if support else None
        regions.append(replace(region, support=support, precision=precision))
    return replace(net, regions=tuple(regions[:-1]), default=regions[-1])
