"""A flat cut through a net: two columns vary, and the others stay at one row's values.

The cut is found exactly, in three steps. The columns' levels and limits part it into panels, on
which every plane is a straight line. The lines of the rules and ramps part each panel into convex
polygons, on which every score is linear. Last, a polygon is split where the highest score changes.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import NamedTuple

import numpy as np

from polycarve.model.net import PolytopeNet
from polycarve.model.planes import plane_sums
from polycarve.plot import columns, polygons
from polycarve.plot.axes import Axis
from polycarve.plot.key import Key

_PROBE = 1e-7  # how far to each side of a line its two labels are read


class Tile(NamedTuple):
    """A convex polygon in the unit square, of shape (corners, 2), and its label."""

    corners: np.ndarray
    label: int


class Panel(NamedTuple):
    """A rectangle's corners, and each plane as a line on it, shape (planes, 3)."""

    window: np.ndarray
    lines: np.ndarray


class Edges(NamedTuple):
    """Segments in the unit square, each of shape (2 ends, 2)."""

    planes: list[np.ndarray]  # the whole of each plane that a rule tests
    rules: list[np.ndarray]  # borders between rules of one label
    labels: list[np.ndarray]  # borders between labels


@dataclass(frozen=True)
class Slice:
    """A net seen on two axes through an encoded row. Positions are in the unit square."""

    net: PolytopeNet
    key: Key
    row: np.ndarray
    axes: tuple[Axis, Axis]

    @cached_property
    def limits(self) -> np.ndarray:
        """`[(left, right), (bottom, top)]` in the axes' units."""
        return np.array([axis.limits for axis in self.axes])

    def scale(self, points: np.ndarray) -> np.ndarray:
        """Return points of the unit square in the axes' units."""
        low, high = self.limits.T
        return low + points * (high - low)

    def unit(self, points: np.ndarray) -> np.ndarray:
        """Return points in the axes' units as points of the unit square."""
        low, high = self.limits.T
        return (points - low) / (high - low)

    def place(self, cells: np.ndarray) -> np.ndarray:
        """Return where encoded rows lie, in the axes' units, shape (rows, 2)."""
        return np.column_stack([axis.place(self.net, cells) for axis in self.axes])

    def rows_at(self, points: np.ndarray) -> np.ndarray:
        """Return the encoded rows at points of the unit square."""
        return self.rows_in_place(self.scale(points))

    def rows_in_place(self, places: np.ndarray) -> np.ndarray:
        """Return the encoded rows at points in the axes' units, which have shape (points, 2)."""
        cells = np.tile(self.row, (len(places), 1))
        for axis, along in zip(self.axes, places.T, strict=True):
            if axis.codes:
                cells[:, axis.column] = np.take(axis.codes, along.round().astype(int), mode="clip")
            elif axis.column is not None:
                cells[:, axis.column] = along
        return cells

    def label_at(self, points: np.ndarray) -> np.ndarray:
        """Return the label at each point, shape (points,)."""
        return self.key.predict(self.net, self.rows_at(points))

    def rule_at(self, points: np.ndarray) -> np.ndarray:
        """Return the number of the rule that decides at each point; 0 where none alone does."""
        if not self.net.is_ordered:
            return np.zeros(len(points), int)
        return self.net.apply(self.rows_at(points), encoded=True)

    @cached_property
    def panels(self) -> list[Panel]:
        """The rectangles on which the planes are lines."""
        boxes = list(product(*(enumerate(axis.parts(self.net)) for axis in self.axes)))
        windows = [polygons.rectangle(across, up) for (_, across), (_, up) in boxes]
        # Not the middle, which may well be a special code such as 0.
        inside = np.array([w[0] + (w[2] - w[0]) / np.pi for w in windows])
        cells, net = self.rows_at(inside), self.net
        past = [plane_sums(net.columns, p.terms, cells) - p.threshold for p in net.planes]
        across, up = (self._slopes(axis) for axis in self.axes)
        panels = []
        for k, ((i, _), (j, _)) in enumerate(boxes):
            slopes = np.c_[across[i], up[j]]
            offsets = np.array([own[k] for own in past]) - slopes @ inside[k]
            panels.append(Panel(windows[k], polygons.normalise(np.c_[slopes, offsets])))
        return panels

    def _slopes(self, axis: Axis) -> np.ndarray:
        """Return each plane's rise over the whole axis, shape (the axis's parts, planes)."""
        parts, (low, high) = axis.parts(self.net), axis.limits
        if axis.column is None or axis.codes:
            return np.zeros((len(parts), len(self.net.planes)))
        least, most = self.net.columns[axis.column].limits or (low, high)
        middles = low + np.mean(parts, axis=1) * (high - low)
        rises = [
            columns.slope(plane.terms, axis.column) * (high - low) for plane in self.net.planes
        ]
        return np.outer((least < middles) & (middles < most), rises)

    @cached_property
    def _cut(self) -> tuple[list[np.ndarray], list[np.ndarray]]:
        """Polygons of one label each, and the borders at which one score overtakes another."""
        net = self.net
        regions = [region.conditions for region in net.regions]
        ramps = [[(plane, True)] for plane in net.ramp_planes]
        linear = [
            piece
            for window, lines in self.panels
            for polygon in polygons.carve(window, lines, regions, net.is_ordered)
            for piece in (polygons.carve(polygon, lines, ramps, False) if ramps else [polygon])
        ]
        if not net.gives_scores:
            return linear, []
        # A corner may lie on a step, so read the scores half way to it and go on in a line.
        counts = [len(polygon) for polygon in linear]
        centres = np.repeat(polygons.centres(linear), counts, axis=0)
        halfway = (centres + np.concatenate(linear)) / 2
        near, far = (self.key.scores(net, self.rows_at(points)) for points in (centres, halfway))
        pieces, borders = [], []
        at_corners = np.split(near + 2 * (far - near), np.cumsum(counts)[:-1])
        for polygon, scores in zip(linear, at_corners, strict=True):
            own, between = polygons.split_by_highest(polygon, scores)
            pieces += own
            borders += between
        return pieces, borders

    def tiles(self) -> list[Tile]:
        """Return convex polygons that cover the slice, each with one label."""
        found = self._cut[0]
        return list(map(Tile, found, self.label_at(polygons.centres(found)).tolist()))

    def edges(self) -> Edges:
        """Return the lines to draw over the tiles."""
        edges = Edges([], [], list(self._cut[1]))
        ends = np.reshape(edges.labels, (-1, 2))
        for window, lines in self.panels:
            chords = {p: polygons.chord(window, line) for p, line in enumerate(lines)}
            crossing = {p: chord for p, chord in chords.items() if len(chord)}
            edges.planes.extend(
                chord for p, chord in crossing.items() if p in self.net.tested_planes
            )
            # A plane may also cut exactly at a column's limit, which is the side of a panel.
            right, top = window[1:3], window[2:]
            sides = zip(self.axes, (right, top), window[2] < 1, strict=True)
            at_limits = [side for axis, side, inner in sides if inner and not axis.codes]
            for segment in (*crossing.values(), *at_limits):
                self._add_borders(edges, polygons.stretches(segment, lines, ends))
        return edges

    def _add_borders(self, edges: Edges, parts: np.ndarray) -> None:
        """Add those parts of a line, shape (parts, 2 ends, 2), whose two sides differ."""
        dx, dy = parts[-1, 1] - parts[0, 0]
        middle, step = parts.mean(axis=1), _PROBE * np.array([-dy, dx]) / np.hypot(dx, dy)
        labels = self.label_at(middle + step) != self.label_at(middle - step)
        rules = self.rule_at(middle + step) != self.rule_at(middle - step)
        edges.labels.extend(_runs(parts, labels))
        edges.rules.extend(_runs(parts, rules & ~labels))


def _runs(parts: np.ndarray, chosen: np.ndarray) -> list[np.ndarray]:
    """Join neighbouring chosen parts of one line into segments."""
    bounds = np.flatnonzero(np.diff(np.r_[False, chosen, False])).reshape(-1, 2)
    return [np.array([parts[start, 0], parts[stop - 1, 1]]) for start, stop in bounds]
