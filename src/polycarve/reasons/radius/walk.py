"""A certified lower bound on each row's distance from another label, and a greedy walk to one."""

import math
from typing import NamedTuple

import numpy as np

from polycarve.model.evaluate.plain import Stages, rule_labels
from polycarve.reasons.radius.leads import Leads, Threat
from polycarve.reasons.radius.levers import Levers
from polycarve.reasons.radius.margins import Geometry, Margins

_STEPS = 10
_CELLS = 2**18  # rows times planes, rules and inputs at a time, which keeps the arrays in cache


class Walk(NamedTuple):
    """Both bounds, of shape (rows,), and the cells at the upper one; infinite if there are none."""

    lower: np.ndarray
    upper: np.ndarray
    witness: np.ndarray


class Walker:
    """Moves rows towards whatever sets their bound, again and again, until their labels change.

    A predicted number has changed once it has moved by more than `within`.
    """

    def __init__(self, levers: Levers, within: float) -> None:
        self._levers, self._net, self._geometry = levers, levers.net, Geometry(levers)
        self._leads = Leads(self._geometry) if self._net.gives_scores else None
        self._within = within

    def walk(self, cells: np.ndarray, answers: np.ndarray) -> Walk:
        """Walk from encoded cells of shape (rows, used columns), with these labels or numbers."""
        net, lower, witness = self._net, np.full(len(cells), math.inf), cells.copy()
        arrived = np.zeros(len(cells), bool)
        size = max(_CELLS // (len(net.planes) + len(net.regions) + len(net.inputs) + 1), 256)
        groups = np.zeros(len(cells)) if net.is_regressor else answers
        for group in np.unique(groups) if len(net.classes) != 1 else ():
            alike = np.flatnonzero(groups == group)
            for rows in np.array_split(alike, len(alike) // size + 1):
                lower[rows], witness[rows], arrived[rows] = self._walk(cells[rows], answers[rows])
        upper = np.where(arrived, self._levers.distance(cells, witness), math.inf)
        lost = ~np.isfinite(upper)
        witness[lost], upper[lost] = cells[lost], math.inf
        return Walk(lower, upper, witness)

    def _walk(self, cells: np.ndarray, own: np.ndarray) -> tuple[np.ndarray, ...]:
        """Walk from rows that all have one label, or any numbers."""
        rows, arrived = np.arange(len(cells)), np.zeros(len(cells), bool)
        for step in range(_STEPS):
            margins = Margins(self._geometry, np.asfortranarray(cells[rows]))
            threat = self._threat(margins, own[rows])
            if step == 0:
                lower = np.where(threat.bound > 1e-290, threat.bound, 0.0)
            # Going further each time gets out of the corner between two planes.
            gradient, need = self._aim(margins, threat)
            need = need * (1 + 1e-9 + step // 2 / 4) + 1e-300
            moved = np.asfortranarray(
                self._levers.push(margins.cells, margins.inputs, gradient, need)
            )
            cells[rows], arrived[rows] = moved, self._differs(moved, own[rows])
            rows = rows[~arrived[rows] & (threat.bound < math.inf)]
            if not len(rows):
                break
        return lower, cells, arrived

    def _differs(self, cells: np.ndarray, own: np.ndarray) -> np.ndarray:
        reading = Stages(self._net, cells, np.arange(cells.shape[1]))
        if not self._net.is_regressor:
            return reading.label != own
        return (reading.points[0] < own - self._within) | (reading.points[0] > own + self._within)

    def _contests(self, own: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
        """Return the ways to lose a label or leave a range, as `Leads.threat` takes them."""
        net = self._net
        if net.is_regressor:
            return [(np.array([sign]), sign * own - self._within) for sign in (1.0, -1.0)]
        k, classes = own[0], np.eye(net.n_outputs)
        cutoff = net.cutoff if len(net.classes) == 2 else 0.0
        level = np.full(len(own), cutoff if k == net.positive else -cutoff)
        return [(classes[k] - rival, level) for rival in np.delete(classes, k, axis=0)]

    def _threat(self, margins: Margins, own: np.ndarray) -> Threat:
        if self._leads:
            return self._leads.threat(margins, self._contests(own))
        others = np.roll(rule_labels(self._net), -1) != own[0]
        costs = np.where(others[:, None], margins.flips, math.inf)
        nothing = np.zeros(margins.inputs.shape)
        return Threat(costs.min(axis=0), costs.argmin(axis=0), nothing, np.zeros(len(nothing)))

    def _aim(self, margins: Margins, threat: Threat) -> tuple[np.ndarray, np.ndarray]:
        """Return the sum that each row should raise, and by how much."""
        if not self._net.planes:
            return threat.gradient, threat.need
        planes = margins.plane_in_the_way(np.maximum(threat.rule, 0))
        crossing = (threat.rule >= 0) & (planes < len(self._net.planes))
        planes, rows = np.where(crossing, planes, 0), np.arange(len(planes))
        excess = margins.excess[planes, rows]
        towards = self._geometry.normals[planes] * np.where(excess > 0, -1.0, 1.0)[:, None]
        need = np.abs(excess) + 2 * margins.errors[planes, rows]
        return np.where(crossing[:, None], towards, threat.gradient), np.where(
            crossing, need, threat.need
        )
