"""A certified lower bound on each row's distance from another label, and a greedy walk to one."""

import math
from typing import NamedTuple

import numpy as np

from polycarve.model.evaluate.plain import Output, Reading, rule_labels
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
    """Moves rows towards whatever sets their bound, again and again, until their labels change."""

    def __init__(self, levers: Levers) -> None:
        self._levers, self._net, self._geometry = levers, levers.net, Geometry(levers)
        self._leads = Leads(self._geometry) if self._net.gives_scores else None

    def walk(self, cells: np.ndarray, labels: np.ndarray) -> Walk:
        """Walk from encoded cells of shape (rows, used columns), which have these labels."""
        net, lower, witness = self._net, np.full(len(cells), math.inf), cells.copy()
        arrived = np.zeros(len(cells), bool)
        size = max(_CELLS // (len(net.planes) + len(net.regions) + len(net.inputs) + 1), 256)
        for own in np.unique(labels).tolist() if len(net.classes) > 1 else ():
            alike = np.flatnonzero(labels == own)
            for rows in np.array_split(alike, len(alike) // size + 1):
                lower[rows], witness[rows], arrived[rows] = self._walk(cells[rows], own)
        upper = np.where(arrived, self._levers.distance(cells, witness), math.inf)
        lost = ~np.isfinite(upper)
        witness[lost], upper[lost] = cells[lost], math.inf
        return Walk(lower, upper, witness)

    def _walk(self, cells: np.ndarray, own: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        rows, arrived = np.arange(len(cells)), np.zeros(len(cells), bool)
        for step in range(_STEPS):
            margins = Margins(self._geometry, np.asfortranarray(cells[rows]))
            threat = self._threat(margins, own)
            if step == 0:
                lower = np.where(threat.bound > 1e-290, threat.bound, 0.0)
            # Going further each time gets out of the corner between two planes.
            gradient, need = self._aim(margins, threat)
            need = need * (1 + 1e-9 + step // 2 / 4) + 1e-300
            moved = np.asfortranarray(
                self._levers.push(margins.cells, margins.inputs, gradient, need)
            )
            labels = Reading(self._net, moved, np.arange(moved.shape[1])).output(Output.LABEL)
            cells[rows], arrived[rows] = moved, labels != own
            rows = rows[(labels == own) & (threat.bound < math.inf)]
            if not len(rows):
                break
        return lower, cells, arrived

    def _threat(self, margins: Margins, own: int) -> Threat:
        if self._leads:
            return self._leads.threat(margins, own)
        others = np.roll(rule_labels(self._net), -1) != own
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
