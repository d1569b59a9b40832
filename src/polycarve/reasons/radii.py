"""Distances for whole tables with no solver: a certified lower bound, and a greedy witness."""

import math
from collections.abc import Mapping
from functools import cache
from typing import Any

import numpy as np

from polycarve.model.net import PolytopeNet
from polycarve.model.votes import vote_table
from polycarve.reasons.arguments import known_codes
from polycarve.reasons.crossing import LEVER, MISSING, NO_CODE, OTHER, PLANE, TERM
from polycarve.reasons.geometry import DUAL
from polycarve.reasons.goals import ranking
from polycarve.reasons.sides import Planes
from polycarve.reasons.walking import COLUMN, LINK, REGION, walk


def quick_bounds(
    net: PolytopeNet, X: np.ndarray, labels: np.ndarray, scales: Mapping[int, float], norm: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return each encoded row's lower bound, upper bound and witness.

    `scales` holds the columns that may change.
    """
    used = [(j, net.columns[j]) for j in net.used_columns]
    columns = np.array([(j, scales.get(j, 1), c.fill, c.kind == "number") for j, c in used], COLUMN)
    witness, dual = X.copy(order="C"), float(DUAL[norm])
    planes = Planes()
    regions = _regions(net, planes)
    parts = columns, *_planes(net, planes, scales, dual), *regions
    lower, upper = walk(witness, labels, *parts, float(norm), dual)
    lost = ~np.isfinite(upper)  # the walk overflowed
    witness[lost] = X[lost]
    failed = net.predict_index(witness, encoded=True) == labels
    witness[failed], upper[failed] = X[failed], math.inf
    return lower, upper, witness


def _planes(
    net: PolytopeNet, named: Planes, scales: Mapping[int, float], dual: float
) -> tuple[np.ndarray, ...]:
    """Return the planes, their terms, their levers, and the tables of what each code adds."""
    place = {j: k for k, j in enumerate(net.used_columns)}
    offered = cache(lambda j: np.array(known_codes(net, net.columns[j]) or [OTHER]))
    planes: list[Any] = []
    terms: list[Any] = []
    levers: list[Any] = []
    tables, filled = [np.zeros(0)], 0
    for plane in named:
        first_term, first_lever = len(terms), len(levers)
        slopes: dict[int, float] = {}
        adds: dict[int, np.ndarray] = {}
        for j, weight, kind, level in plane.terms:
            code = level if kind == "level" else MISSING if kind == "missing" else NO_CODE
            terms.append((place[j], weight, code))
            if j not in scales:
                continue
            slopes[j] = slopes.get(j, 0.0) + (weight * scales[j] if kind == "value" else 0.0)
            if kind != "value":
                if j not in adds:
                    adds[j] = np.zeros(len(net.columns[j].levels) - MISSING)
                adds[j][code - MISSING] += weight
        for j, slope in slopes.items():
            switch = 0.0, 0, 0, 0
            if j in adds:
                price = 1.0 if net.columns[j].kind == "number" else 1 / scales[j]
                codes = offered(j)
                gains = adds[j][codes - MISSING]
                switch = price, filled - MISSING, codes[gains.argmin()], codes[gains.argmax()]
                tables.append(adds[j])
                filled += len(adds[j])
            levers.append((place[j], scales[j], slope, *switch))
        sizes = [abs(slope) for slope in slopes.values()] or [0.0]
        rate = math.hypot(*sizes) if dual == 2 else sum(sizes) if dual == 1 else max(sizes)
        spans = first_term, len(terms), first_lever, len(levers)
        planes.append((plane.threshold, *spans, rate, bool(adds)))
    packed = np.array(planes, PLANE), np.array(terms, TERM), np.array(levers, LEVER)
    return *packed, np.concatenate(tables)


def _regions(net: PolytopeNet, planes: Planes) -> tuple[np.ndarray, ...]:
    """Return the links, the regions with the default last, and their votes."""
    numbers, links = {0: 0}, [(0, 0)]

    def link(sides: int) -> int:
        new = []
        while sides not in numbers:
            new.append(sides)
            sides ^= 1 << sides.bit_length() - 1
        for longer in reversed(new):
            links.append((numbers[sides], longer.bit_length() - 1))
            sides, numbers[longer] = longer, len(links) - 1
        return numbers[sides]

    everything = (*net.regions, net.default)
    if net.combine == "vote":
        pairs = [(sides, sides) for sides in planes.polytopes(net, everything)]
        votes = np.roll(vote_table(net), -1, axis=0)
    else:
        pairs = [(rule.sides, rule.cell) for rule in ranking(planes, net, ()).rules]
        votes = np.zeros((0, 0), np.int64)
    regions = [(*map(link, pair), r.label) for pair, r in zip(pairs, everything, strict=True)]
    return np.array(links, LINK), np.array(regions, REGION), votes
