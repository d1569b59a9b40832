"""A shortlist of the links and units that a network might gain from.

Each is judged alone and roughly here. `stepwise.select` then judges them exactly and together.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from polycarve.learn import tuning
from polycarve.learn.scores.directions import promising_directions
from polycarve.learn.scores.network import Links, Network, Unit
from polycarve.learn.scores.passes import Trace
from polycarve.learn.scores.scan import BEND_ABOVE, Cuts, best_cuts
from polycarve.learn.scores.space import CONSTANT, Comparison, Gate
from polycarve.learn.scores.trainer import Trainer, systematic_sample


class Summary(NamedTuple):
    """What the search knows of each covariate. Every field has shape (covariates,)."""

    is_usable: np.ndarray
    is_flag: np.ndarray  # it takes only the values `low` and `high`
    low: np.ndarray
    high: np.ndarray
    mean: np.ndarray
    variance: np.ndarray

    @classmethod
    def of(cls, values: np.ndarray, is_usable: np.ndarray) -> "Summary":
        """Summarise values of shape (covariates, rows)."""
        low, high = values.min(axis=1), values.max(axis=1)
        is_flag = ((values == low[:, None]) | (values == high[:, None])).all(axis=1)
        mean = values.mean(axis=1)
        variance = np.einsum("ij,ij->i", values, values) / values.shape[1] - mean**2
        return cls(is_usable & (low < high), is_flag, low, high, mean, np.maximum(variance, 1e-12))

    def middle(self, c: int) -> float:
        """Return a cut through the middle of a covariate."""
        return float(self.low[c] + self.high[c]) / 2 if self.is_flag[c] else float(self.mean[c])


class Channel(NamedTuple):
    """Where a new unit may go: within a gate, and to an output."""

    gate: Gate
    output: int


def _best(gains: np.ndarray, count: int) -> Iterator[tuple[int, ...]]:
    """Yield the indices of the largest positive gains, the largest first."""
    flat = gains.ravel()
    top = np.flatnonzero(flat > 0)
    top = top[np.argsort(-flat[top], kind="stable")[:count]]
    return zip(*(axis.tolist() for axis in np.unravel_index(top, gains.shape)), strict=True)


class Proposals:
    """The new `units`, numbered after the network's own, and the new `links`, which weigh 0.

    A new ramp also brings the links of its plane, which have their weights.
    """

    def __init__(
        self, net: Network, trainer: Trainer, summary: Summary, trace: Trace, room: int
    ) -> None:
        self._net, self._trainer, self._summary, self._room = net, trainer, summary, room
        self._x, self._random = trainer.rows.values, trainer.random
        self._count = tuning.SHORTLIST + room // tuning.ROOM_PER_SHORTLISTED
        self._ridge = trainer.objective.ridge * trainer.strength
        weights = trainer.rows.weights / np.float32(trainer.dispersion)
        curvatures = trainer.objective.curvatures(trace.fitted)
        self._moments = np.stack([trace.fitted - trainer.rows.target, curvatures]) * weights
        self._planes, self._outputs = net.dense(trainer.n_outputs)
        self._known = {
            (net.units[u], k) for u, k in np.argwhere(self._outputs).tolist()
            if not net.units[u].is_ramp
        }  # fmt: skip
        self._numbers: dict[Unit, int] = {}
        self.units: list[Unit] = []
        self._links: list[tuple[int, bool, int, float]] = []

        channels = self._choose_channels()
        moments = self._gated_moments(channels)
        flag_gains = self._propose_terms(channels, moments)
        if net.space.depth:
            self._propose_cuts(channels, moments, flag_gains)
        if net.space.has_ramps:
            self._propose_oblique_ramps()
            self._propose_plane_terms(trace.values)
        if trainer.n_outputs > 1:
            self._propose_outputs(trace.values)
        self.links = Links.of(self._links)

    def _add(self, unit: Unit, output: int, plane: dict[int, float] | None = None) -> None:
        if (unit, output) in self._known:
            return
        number = self._numbers.get(unit)
        if number is None:
            number = len(self._net.units) + len(self.units)
            self.units.append(unit)
            self._links += [(number, False, c, weight) for c, weight in (plane or {}).items()]
        if not unit.is_ramp:
            self._numbers[unit] = number
            self._known.add((unit, output))
        self._links.append((number, True, output, 0.0))

    def _choose_channels(self) -> list[Channel]:
        """Return the bases' channels, and then some gates that the network suggests."""
        net, outputs = self._net, self._trainer.n_outputs
        some = np.sort(self._random.permutation(outputs)[: tuning.SCANNED_OUTPUTS]).tolist()
        channels = [Channel(gate, k) for gate in net.space.bases for k in some]
        self._n_bases = len(channels)
        if net.space.depth < 2 or not net.units or not self._summary.is_usable.any():
            return channels
        strengths = np.abs(self._outputs)
        luck = strengths.max(axis=1) / self._random.exponential(size=len(net.units))
        for u in np.argsort(-luck, kind="stable").tolist():
            unit = net.units[u]
            gate = unit.gate
            if unit.lead != CONSTANT and np.count_nonzero(self._planes[u, 1:]) == 1:
                is_bend = unit.is_ramp and not self._summary.is_flag[unit.lead]
                knot = -self._planes[u, CONSTANT] * unit.sign
                cut = float(knot) if is_bend else self._summary.middle(unit.lead)
                gate = (*gate, Comparison(unit.lead, cut, 1.0))
            if gate and self._random.random() < 0.5 and self._summary.is_usable[gate[-1].covariate]:
                gate = (*gate[:-1], gate[-1]._replace(side=-gate[-1].side))
            channel = Channel(gate[: net.space.depth - 1], int(strengths[u].argmax()))
            if channel not in channels and channel.gate:
                channels.append(channel)
            if len(channels) == self._n_bases + tuning.PARENT_GATES - 1:
                break
        # Chance picks the rest, since a column may matter only together with another, as in XOR.
        spare = self._n_bases + tuning.PARENT_GATES - len(channels)
        # A rare flag is seldom drawn, or a column of many levels would crowd out the others.
        summary, usable = self._summary, np.flatnonzero(self._summary.is_usable)
        share = (summary.mean - summary.low)[usable] / (summary.high - summary.low)[usable]
        balance = np.where(summary.is_flag[usable], 4 * share * (1 - share), 1)
        luck = balance / self._random.exponential(size=len(usable))
        for c in usable[np.argsort(-luck, kind="stable")[:spare]].tolist():
            gate = (Comparison(c, self._summary.middle(c), 1.0),)
            channels.append(Channel(gate, int(self._random.integers(outputs))))
        return channels

    def _gated_moments(self, channels: list[Channel]) -> np.ndarray:
        """Return each channel's gradient and curvature, shape (2, channels, rows)."""
        moments = self._moments.take([channel.output for channel in channels], axis=1)
        for k, channel in enumerate(channels):
            for c, cut, side in channel.gate:
                moments[:, k] *= self._x[c] > cut if side > 0 else self._x[c] < cut
        return moments

    def _slope_gains(self, moments: np.ndarray) -> np.ndarray:
        """Return what a slope on each covariate gains, shape (channels, covariates)."""
        summary, count = self._summary, moments.shape[1]
        sums = (moments.reshape(2 * count, -1) @ self._x.T).astype(float)
        gx, hx = sums[:count], sums[count:]
        g, h = gx[:, :1], hx[:, :1] + 1e-30
        mean = hx / h
        of_flags = (mean - summary.low) * (summary.high - mean)
        variance = np.where(summary.is_flag, np.maximum(of_flags, 0), summary.variance)
        return summary.is_usable * np.square(gx - mean * g) / (2 * (h * variance + self._ridge))

    def _propose_terms(self, channels: list[Channel], moments: np.ndarray) -> np.ndarray:
        """Propose the bases' terms. Return the gains of the flags that can only be tested."""
        gains = self._slope_gains(moments)
        self._interest = gains[: self._n_bases].max(axis=0)
        self._interest += np.abs(self._planes).any(axis=0) * self._interest.max()
        if self._net.space.has_terms:
            for k, c in _best(
                gains[: self._n_bases], 2 * self._count + self._room + self._net.size // 2
            ):
                self._add(Unit(channels[k].gate, c), channels[k].output)
            gains[: self._n_bases] = 0
        return gains * self._summary.is_flag

    def _pick(self, is_allowed: np.ndarray, count: int) -> np.ndarray:
        """Draw some covariates. Those in the network, or with a slope to gain, are likelier."""
        allowed = np.flatnonzero(is_allowed & self._summary.is_usable)
        if len(allowed) <= count:
            return allowed
        luck = (self._interest[allowed] + 1) / self._random.exponential(size=len(allowed))
        return np.sort(allowed[np.argsort(-luck, kind="stable")[:count]])

    def _scan(
        self,
        x: np.ndarray,
        which: np.ndarray,
        moments: np.ndarray,
        outputs: list[int],
        has_slope: np.ndarray,
    ) -> Cuts:
        """Try cuts where the gradient is large, so that they close in on a sharp border."""
        misfit = np.abs(self._moments[0]).sum(axis=0)
        marks = systematic_sample(misfit, tuning.CUT_MARKS, self._random.random())[0]
        share = min(tuning.LEAST_CUT_ROWS / self._trainer.evidence, 0.1)
        least = share * self._moments[1].sum(axis=1, dtype=float)[outputs]
        found = best_cuts(x, which, marks, moments, self._ridge, least, has_slope)
        if not self._net.space.signs.any():  # the two sides of a cut then do much the same
            sides = found.gains.reshape(2, 2, -1)
            below_wins = sides[:, 1] > sides[:, 0]
            wins = np.stack([~below_wins, below_wins], axis=1)
            wins[1] |= has_slope.ravel()  # one of these bends may let the slope itself go
            sides *= wins
        return found

    def _propose_cuts(
        self, channels: list[Channel], moments: np.ndarray, flag_gains: np.ndarray
    ) -> None:
        """Propose steps and bends, each on one covariate, alone or within a gate."""
        numbers = self._pick(~self._summary.is_flag, tuning.SCANNED_NUMBERS)
        outputs = [channel.output for channel in channels]
        slopes = self._outputs[self._net.is_base].T @ self._planes[self._net.is_base]
        has_slope = slopes[outputs].take(numbers, axis=1) != 0
        has_slope[self._n_bases :] = False
        gains, cuts = self._scan(self._x, numbers, moments, outputs, has_slope)
        gains[BEND_ABOVE:] *= self._net.space.has_ramps
        is_base = np.arange(len(channels))[:, None] < self._n_bases
        for part in (gains * is_base, gains * ~is_base):
            for shape, k, i in _best(part, self._count):
                (gate, output), c, cut = channels[k], int(numbers[i]), float(cuts[shape, k, i])
                side = -1.0 if shape % 2 else 1.0
                if shape >= BEND_ABOVE:
                    self._add(Unit(gate, c, side, True), output, {CONSTANT: -side * cut})
                elif not any(test.covariate == c and test.side == side for test in gate):
                    self._add(Unit((*gate, Comparison(c, cut, side))), output)
        for k, c in _best(
            flag_gains, self._count // 2 if self._net.space.has_terms else 2 * self._count
        ):
            for side in (1.0, -1.0):
                gate = (*channels[k].gate, Comparison(c, self._summary.middle(c), side))
                self._add(Unit(gate), channels[k].output)

    def _propose_oblique_ramps(self) -> None:
        space, summary, outputs = self._net.space, self._summary, self._trainer.n_outputs
        # A sum of numbers reads well, and so does a count of flags. A mixture does not.
        flags_share = self._interest @ summary.is_flag / (self._interest.sum() + 1e-30)
        is_count = self._random.random() < flags_share**2
        is_allowed = (space.term_sizes == 1) & (summary.is_flag == is_count)
        some = self._pick(is_allowed, tuning.DIRECTION_COVARIATES)
        if len(some) < 2 or space.max_terms < 2:
            return
        mean, deviation = summary.mean[some], np.sqrt(summary.variance[some])
        x = (self._x[some] - mean[:, None]) / deviation[:, None]
        is_ramp, is_base = self._net.wiring.units["is_ramp"] > 0, self._net.is_base
        misfits = np.square(self._moments[0]).sum(axis=1) / self._random.exponential(size=outputs)
        wanted = -(-self._count // tuning.SHORTLISTED_PER_DIRECTION_SET)
        for k in np.argsort(-misfits, kind="stable")[:wanted].tolist():
            slopes = self._outputs[is_base, k] @ self._planes[is_base]
            known = np.vstack([slopes, self._planes[is_ramp]])[:, some] * deviation
            directions = promising_directions(x, self._moments[0, k], known, self._random)
            if space.max_terms < len(some):
                places = np.argsort(-np.abs(directions), axis=1, kind="stable").argsort(axis=1)
                directions *= places < space.max_terms
            sums, moments = directions.astype(np.float32) @ x, self._moments[:, [k]]
            no_slope = np.zeros((1, len(sums)), bool)
            gains, cuts = self._scan(sums, np.arange(len(sums)), moments, [k], no_slope)
            gains[:BEND_ABOVE] = 0
            gains /= np.count_nonzero(directions, axis=1) + 2
            for shape, _, d in _best(gains, tuning.OBLIQUE_SHORTLIST):
                weights = (-1 if shape % 2 else 1) * np.append(directions[d] / deviation, -1)
                weights[-1] *= cuts[shape, 0, d] + directions[d] @ (mean / deviation)
                lead = int(np.abs(directions[d]).argmax())
                weights /= abs(weights[lead])
                plane = {
                    c: w for c, w in zip([*some.tolist(), CONSTANT], weights, strict=True) if w
                }
                sign = float(np.sign(plane.pop(int(some[lead]))))
                self._add(Unit((), int(some[lead]), sign, True), k, {CONSTANT: 0.0} | plane)

    def _propose_plane_terms(self, values: np.ndarray) -> None:
        ramps = np.flatnonzero(self._net.wiring.units["is_ramp"])
        if not len(ramps):
            return
        outgoing, sizes = self._outputs[ramps].astype(np.float32), self._net.space.term_sizes
        moments = np.stack([outgoing, np.square(outgoing)]) @ self._moments * (values[ramps] > 0)
        is_used = self._planes[ramps] != 0
        gains = self._slope_gains(moments) * ~is_used
        spare = (self._net.space.max_terms - is_used[:, 1:] @ sizes[1:]).tolist()
        for r, c in _best(gains, self._count + self._room):
            spare[r] -= sizes[c]
            if spare[r] >= 0:
                self._links.append((ramps[r], False, c, 0.0))

    def _propose_outputs(self, values: np.ndarray) -> None:
        """Propose links from the steps and ramps to classes that they do not yet reach."""
        units = np.flatnonzero(~self._net.is_base)
        (gradient, curvature), values = self._moments, values[units]
        level, total = values @ curvature.T, curvature.sum(axis=1) + 1e-30
        spread = np.maximum(np.square(values) @ curvature.T - np.square(level) / total, 0)
        gains = (
            np.square(values @ gradient.T) / (spread + self._ridge) * (self._outputs[units] == 0)
        )
        for i, k in _best(gains, self._count + self._room):
            if (self._net.units[units[i]], k) not in self._known:
                self._links.append((units[i], True, k, 0.0))
