"""Fits a sketch's weights to some rows, and says what the loss thinks of each part."""

import mmap
from copy import copy
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from polycarve.learn import descent, items, splits, terms
from polycarve.learn.crew import stop_if_asked
from polycarve.learn.design import Design
from polycarve.learn.lanes import WIDTH
from polycarve.learn.limits import Limits, falling
from polycarve.learn.sketch import Sketch
from polycarve.learn.sweep import CHANCES, CURVES, HOMES, TALLY, Net, Notes, Rows

_SIDES = 1e6 * np.array([[1, 1], [0, 1], [1, 0]])  # a single plane fires for the second class
_CANCELLING = 1000  # only the gap between twins needs a weight this large


class Loss(NamedTuple):
    """One member of the family of losses that training uses. The default is the log-loss."""

    temper: float = 1.0  # at 1 rows may blend rules freely; toward 0, blending gains nothing
    purity: float = 1.0  # leaves' probabilities are raised to this power
    floor: float = 0.0  # the probability that a label is plain wrong
    ridge: float = 0.0  # the penalty on the planes' squared weights
    main_share: float = 1.0  # the share of it that a plane's largest weight pays
    shrink: float = 0.0  # the penalty on squared points
    rigid: bool = False  # the planes stay where they are


class Layer:
    """The planes, or the classes' points: units that each take a sparse sum of their inputs."""

    # What a survey noted. See `terms`.
    cells: np.ndarray
    slopes: np.ndarray
    curves: np.ndarray
    where: np.ndarray

    def __init__(self, weights: np.ndarray, ridge: np.ndarray) -> None:
        self.weights, self.ridge = weights, ridge
        self.start, self.unit, self.input, self.theta, self.ridges = items.pack(weights, ridge)

    @property
    def counts(self) -> np.ndarray:
        """Each unit's number of weights."""
        return self.start[1:] - self.start[:-1]

    def curvatures(self) -> np.ndarray:
        """Return the loss's second derivative by each unit's bias."""
        return self._by_unit(self.curves[: self.where.max(initial=-1) + 1])

    def dispersions(self) -> np.ndarray:
        """Return the variance of each unit's slope over its curvature, which is 1 for a likelihood.

        A useless term gains about half of this. For a plane that is still weak, it is far below 1.
        """
        variances = self._by_unit(self.slopes[: self.where.max(initial=-1) + 1] ** 2)
        return variances / (self.curvatures() + 1e-6)

    def _by_unit(self, noted: np.ndarray) -> np.ndarray:
        return np.append(noted.sum(axis=1, dtype=float), 0)[self.where].sum(axis=1)

    def inverses(self) -> np.ndarray:
        """Return the units' inverse Hessians, end to end."""
        return terms.invert_curvatures(
            self.cells, self.curves, self.where, self.start, self.input, self.ridges
        )

    def preconditioner(self) -> np.ndarray:
        """Return the inverses for a descent, in which a plane on twins can also steepen.

        Its weights nearly cancel, so float32 hides the curvature along them. That is the bias's
        curvature times the sum's mean square near the plane: the logistic distribution's variance.
        """
        inverses, steep = self.inverses(), self.unit[np.abs(self.theta) > _CANCELLING]
        if not len(steep):
            return inverses
        along = np.pi**2 / 3 * self.curvatures()
        for u in set(steep.tolist()):
            own, at = slice(*self.start[u : u + 2]), (self.counts[:u] ** 2).sum()
            w = self.theta[own]
            curvature = along[u] + self.ridges[own] @ w**2 + 1
            inverses[at : at + len(w) ** 2] += np.outer(w, w).ravel() / curvature
        return inverses

    def write(self, theta: np.ndarray) -> None:
        """Put new weights into the sketch."""
        self.weights[self.unit, self.input] = theta


class Notebook:
    """Room for what a pass notes, reused because fresh pages cost more than the pass.

    It holds slopes, curves and other values for each row; where each plane's slopes and curves
    are; and a tally for each item of its two changes and its weight of each class.
    """

    def __init__(self) -> None:
        self._pages = [np.zeros((0, WIDTH), np.float32)] * 3

    def open(self, items: int, classes: int, blocks: int) -> Notes:
        """Return blank notes for a net."""
        room = (items + classes) * blocks
        if len(self._pages[0]) < room:
            # Mapped pages cost nothing until touched, and go back to the system when dropped.
            maps = (mmap.mmap(-1, 8 * room * WIDTH, access=mmap.ACCESS_COPY) for _ in range(3))
            self._pages = [np.frombuffer(page, np.float32).reshape(-1, WIDTH) for page in maps]
        slopes, curves, per_row = self._pages
        return slopes, curves, per_row, np.full((items, blocks), -1), np.zeros((items, 2 + classes))


class Survey(NamedTuple):
    """The state of the loss at one sketch. It lasts until the trainer's next survey."""

    layers: list[Layer]
    skip: np.ndarray
    parent: np.ndarray
    value: float
    notes: Notes
    net: Net
    theta: np.ndarray

    @property
    def changes(self) -> np.ndarray:
        """With `first`, the rise in loss if each item were skipped, and if it always fired."""
        return self.notes[4][:, :2]


class Trainer:
    """Some rows of a design, ready for descent."""

    def __init__(self, design: Design, weight: np.ndarray, limits: Limits, seed: int) -> None:
        self.design, self.limits, self.blocks = design, limits, design.blocks(weight)
        self.counts = np.bincount(design.label, weight, design.classes)
        used = (feature.term for feature in design.features)
        signs = (limits.signs.get(term.column, 0) * (term.kind == "value") for term in used)
        self.signs = np.array([0, *signs], float)  # by feature
        self.cut_signs = np.append(self.signs, np.zeros(len(design.twins.first)))  # by binned value
        self.random = np.random.default_rng(seed)
        self._shares = self.counts / (self.counts.sum() or 1)
        self._notebook, self.points = Notebook(), np.zeros((0, WIDTH), np.float32)
        if design.points is not None:
            self.points = design.points.take(self.blocks.source, axis=1).reshape(-1, WIDTH)

    @property
    def rows(self) -> Rows:
        """The rows as the kernels take them."""
        return self.blocks.cells, self.blocks.weight, self.blocks.label, self.points

    @property
    def binned(self) -> splits.Rows:
        """The rows as the kernels that make histograms take them."""
        _, weight, label, source = self.blocks
        return self.design.bins, source, label, weight.ravel()

    def under(self, limits: Limits) -> "Trainer":
        """Return a trainer for the same rows under other limits."""
        other = copy(self)
        other.limits = limits
        if limits.family != self.limits.family:  # families may be at work side by side
            other._notebook = Notebook()
        return other

    def on_top_of(self, points: np.ndarray, share: float, regions: int) -> "Trainer":
        """Return a trainer for a random share of the rows, which already have these points."""
        other = self.under(replace(self.limits, regions=regions))
        weight = self.blocks.weight * (self.random.random(self.blocks.weight.shape) < share)
        other.blocks, other.points = (
            self.blocks._replace(weight=weight / np.float32(share)),
            points,
        )
        return other

    def regroup(self, places: np.ndarray) -> None:
        """Put the rows in a new order within their classes, so that a block's rows go one way."""
        _, weight, label, source = self.blocks
        places = places[label[places // WIDTH].astype(np.uint16).argsort(kind="stable")]
        self.blocks = self.design.lay_out(source[places], weight.ravel()[places], label)

    def empty(self) -> Sketch:
        """Return the best sketch with no planes."""
        table, voting = self.counts[None].copy(), self.limits.voting
        if voting:
            odds = np.log((table + 0.5) / (table[0, 0] + 0.5))
            table = odds + 1e-3 * (np.arange(odds.size) > 0)
        return Sketch(np.zeros(1, int), np.zeros((1, len(self.design.values))), table, voting)

    def sums(self, weights: np.ndarray) -> np.ndarray:
        """Return one plane's sum for each place in the blocks."""
        cells = self.blocks.cells.reshape(len(self.blocks.label), -1, WIDTH)
        return np.einsum("f,bfl->bl", weights, cells).ravel()

    def homes(self, sketch: Sketch, loss: Loss) -> np.ndarray:
        """Return the leaf that gets most of each place in the blocks."""
        return self._per_row(sketch, loss, HOMES).astype(np.uint16)

    def chances(self, sketch: Sketch, loss: Loss) -> np.ndarray:
        """Return the soft probability of each of the design's rows' own class."""
        chances, real = np.zeros(len(self.design.label)), self.blocks.weight.ravel() > 0
        chances[self.blocks.source[real]] = self._per_row(sketch.copy(), loss, CHANCES)[real]
        return chances

    def _per_row(self, sketch: Sketch, loss: Loss, detail: int) -> np.ndarray:
        return self.survey(sketch, loss, detail).notes[2][: len(self.blocks.label)].ravel()

    def _outcomes(self, sketch: Sketch, loss: Loss) -> np.ndarray:
        if sketch.voting:
            return np.ones(sketch.table.shape, np.float32)  # the kernel fills them in
        counts = sketch.table
        if self.limits.family == "linear" and counts.shape == _SIDES.shape:
            counts = _SIDES
        elif self.limits.monotonic:
            counts = counts + 1e-3
            counts[sketch.leaves] = falling(counts[sketch.leaves])
        floors = loss.floor * self._shares
        return items.leaf_values(counts, float(loss.purity), floors, float(loss.temper))

    def survey(self, sketch: Sketch, loss: Loss, detail: int = CURVES) -> Survey:
        """Pass over the rows once. With `first`, also recount the leaves."""
        stop_if_asked()
        (n, classes), blocks = sketch.table.shape, len(self.blocks.label)
        notes = self._notebook.open(n, classes, blocks)
        slopes, curves, per_row, where, tally = notes
        ridge = items.ridges(sketch.weights, float(loss.ridge), float(loss.main_share))
        if self.limits.family != "linear":
            self.design.twins.discount(sketch.weights, ridge)
        planes = Layer(sketch.weights, ridge)
        planes.cells, planes.where = self.blocks.cells, where
        planes.slopes, planes.curves = slopes, curves
        layers, start, inputs, theta = [planes], planes.start, planes.input, planes.theta
        if sketch.voting:
            ridge = np.full((classes, n), loss.shrink, float)
            ridge[:, -1] = 0.1
            points = Layer(sketch.table.T, ridge)
            points.cells = per_row[: n * blocks]
            points.where = np.arange(classes * blocks).reshape(classes, blocks)
            points.slopes, points.curves = slopes[: classes * blocks], curves[: classes * blocks]
            layers.append(points)
            start = np.concatenate([start, points.start[1:] + start[-1]])
            inputs = np.concatenate([inputs, points.input])
            theta = np.concatenate([theta, points.theta])
        skip, parent = sketch.links()
        links = parent if sketch.voting else skip
        outcomes = self._outcomes(sketch, loss)
        net = links, start.view(np.uint64), inputs.astype(np.uint32), outcomes
        unused = np.empty(len(theta))
        value = descent.measure(self.rows, net, theta, unused, notes, detail, float(loss.temper))
        if not sketch.voting:
            sketch.table = tally[:, 2:].copy()
        return Survey(layers, skip, parent, value, notes, net, theta)

    def settle(self, sketch: Sketch, loss: Loss, steps: int = 12) -> None:
        """Descend, in place."""
        while True:
            survey = self.survey(sketch, loss, TALLY if loss.rigid else CURVES)
            planes, *points = survey.layers
            inverses = [
                np.zeros((planes.counts**2).sum()) if loss.rigid else planes.preconditioner()
            ]
            inverses += [layer.inverses() for layer in points]
            (links, start, inputs, _), theta = survey.net, survey.theta
            descent.descend(
                self.rows,
                (links, start, inputs, self._outcomes(sketch, loss)),
                theta,
                survey.notes,
                float(loss.temper),
                np.concatenate([layer.ridges for layer in survey.layers]),
                np.concatenate(inverses),
                steps,
                0.01 + 1e-4 * abs(survey.value),
            )
            theta[theta == 0] = 1e-9  # zero would mean "no term"
            for layer in survey.layers:
                layer.write(theta[: len(layer.theta)])
                theta = theta[len(layer.theta) :]
            if not (self.limits.monotonic and self._drop_wrong_signs(sketch)):
                return

    def _drop_wrong_signs(self, sketch: Sketch) -> bool:
        """Zero the weights and points that break monotonicity. Say whether there were any."""
        wrong = sketch.weights * self.signs < 0
        sketch.weights[wrong] = 0
        against = (sketch.table[:-1] < 0) & sketch.voting
        sketch.table[:-1][against] = 0
        return bool(wrong.any() or against.any())
