"""A shortlist of the links and units that a network might gain from.

Each is judged alone and roughly here. `stepwise.select` then judges them exactly and together.
"""

from collections.abc import Iterable, Iterator

import numpy as np

from polycarve.learn import tuning
from polycarve.learn.scores.channels import (
    Channel,
    base_channels,
    gated_channels,
    shuffled,
    within_channels,
)
from polycarve.learn.scores.directions import promising_directions
from polycarve.learn.scores.network import Links, Network, Unit
from polycarve.learn.scores.passes import Trace
from polycarve.learn.scores.scan import BEND_ABOVE, best_cuts
from polycarve.learn.scores.space import CONSTANT, Comparison
from polycarve.learn.scores.statistics import Statistics
from polycarve.learn.scores.trainer import Trainer, systematic_sample

_SIDES = (1.0, -1.0, 1.0, -1.0)  # of the shapes that a scan tries


def _best(gains: np.ndarray, count: int) -> Iterator[tuple[int, ...]]:
    """Yield the indices of the largest positive gains, the largest first."""
    places = (gains > 0).nonzero()
    top = (-gains[places]).argsort(kind="stable")[:count]
    return zip(*[axis[top].tolist() for axis in places], strict=True)


def _keep_better_sides(gains: np.ndarray, has_slope: np.ndarray | bool) -> None:
    """Clear the lesser gain of the two sides of each cut, which do much the same.

    Where there is a slope, both bends stay, since one of them may let the slope itself go.
    """
    above, below = gains[0::2], gains[1::2]
    below_wins = below > above
    above_wins = ~below_wins
    above_wins[1] |= has_slope
    below_wins[1] |= has_slope
    above *= above_wins
    below *= below_wins


class Proposals:
    """The new `units`, numbered after the network's own, and the new `links`, which weigh 0.

    A new ramp also brings the links of its plane, which have their weights. The `trace` holds
    the values of the network's steps and ramps.
    """

    def __init__(
        self, net: Network, trainer: Trainer, stats: Statistics, trace: Trace, room: int
    ) -> None:
        self._net, self._trainer, self._stats, self._room = net, trainer, stats, room
        self._x, self._random = trainer.rows.values, trainer.random
        self._count = tuning.SHORTLIST + room // tuning.ROOM_PER_SHORTLISTED
        self._ridge = trainer.objective.ridge * trainer.strength
        weights = trainer.rows.weights / np.float32(trainer.dispersion)
        curvatures = trainer.objective.curvatures(trace.fitted)
        self._moments = np.array([trace.fitted - trainer.rows.target, curvatures])
        self._moments *= weights
        # Cuts are tried where the gradient is large, so that they close in on a sharp border.
        misfit = np.abs(self._moments[0]).sum(axis=0)
        self._marks = systematic_sample(misfit, tuning.CUT_MARKS, self._random.random())[0]
        least_share = min(tuning.LEAST_CUT_ROWS / trainer.evidence, 0.1)
        self._least = least_share * self._moments[1].sum(axis=1).astype(float)
        self._planes, self._outputs = net.dense(trainer.n_outputs)
        self._slopes = self._outputs[net.is_base].T @ self._planes[net.is_base]
        units, outputs = (axis.tolist() for axis in self._outputs.nonzero())
        pairs = zip(units, outputs, strict=True)
        self._known = {(net.units[u], k) for u, k in pairs if not net.units[u].is_ramp}
        self._numbers: dict[Unit, int] = {}
        self.units: list[Unit] = []
        self._links: list[tuple[int, bool, int, float]] = []

        channels = base_channels(net, trainer.n_outputs, self._random)
        self._n_bases = len(channels)
        channels += gated_channels(net, self._planes, self._outputs, stats, self._random)
        moments = within_channels(self._moments, self._x, channels)
        flag_gains = self._propose_terms(channels, moments)
        if net.space.depth:
            self._propose_cuts(channels, moments, flag_gains)
        if net.space.has_ramps:
            self._propose_oblique_ramps()
            self._propose_plane_terms(trace)
        if trainer.n_outputs > 1:
            self._propose_outputs(trace)
        self.links = Links.of(self._links)

    def _add(self, unit: Unit, output: int) -> None:
        """Propose a term or a step, unless the output has it already."""
        if (unit, output) not in self._known:
            self._known.add((unit, output))
            if unit not in self._numbers:
                self._numbers[unit] = len(self._net.units) + len(self.units)
                self.units.append(unit)
            self._links.append((self._numbers[unit], True, output, 0.0))

    def _add_ramp(self, unit: Unit, output: int, plane: Iterable[tuple[int, float]]) -> None:
        number = len(self._net.units) + len(self.units)
        self.units.append(unit)
        for c, weight in plane:
            self._links.append((number, False, c, weight))
        self._links.append((number, True, output, 0.0))

    def _slope_gains(self, moments: np.ndarray) -> np.ndarray:
        """Return what a slope on each covariate gains, shape (channels, covariates)."""
        stats, count = self._stats, moments.shape[1]
        sums = (moments.reshape(2 * count, -1) @ self._x.T).astype(float)
        gx, hx = sums[:count], sums[count:]
        g, h = gx[:, :1], hx[:, :1] + 1e-30
        mean = hx / h
        of_flags = (mean - stats.low) * (stats.high - mean)
        variance = np.where(stats.is_flag, np.maximum(of_flags, 0), stats.variance)
        return stats.is_usable * np.square(gx - mean * g) / (2 * (h * variance + self._ridge))

    def _propose_terms(self, channels: list[Channel], moments: np.ndarray) -> np.ndarray:
        """Propose the bases' terms. Return the gains of the flags that can only be tested."""
        gains = self._slope_gains(moments)
        self._interest = gains[: self._n_bases].max(axis=0)
        self._interest += self._planes.any(axis=0) * self._interest.max()
        if self._net.space.has_terms:
            count = 2 * self._count + self._room + self._net.size // 2
            for k, c in _best(gains[: self._n_bases], count):
                self._add(Unit(channels[k].gate, c), channels[k].output)
            gains[: self._n_bases] = 0
        return gains * self._stats.is_flag

    def _pick(self, is_allowed: np.ndarray, count: int) -> np.ndarray:
        """Draw some covariates. Those in the network, or with a slope to gain, are likelier."""
        allowed = (is_allowed & self._stats.is_usable).nonzero()[0]
        if len(allowed) <= count:
            return allowed
        return np.sort(allowed[shuffled(self._interest[allowed] + 1, self._random)[:count]])

    def _propose_cuts(
        self, channels: list[Channel], moments: np.ndarray, flag_gains: np.ndarray
    ) -> None:
        """Propose steps and bends, each on one covariate, alone or within a gate."""
        numbers = self._pick(~self._stats.is_flag, tuning.SCANNED_NUMBERS)
        outputs = [channel.output for channel in channels]
        has_slope = self._slopes[outputs].take(numbers, axis=1) != 0
        has_slope[self._n_bases :] = False
        gains, cuts = best_cuts(
            self._x, numbers, self._marks, moments, self._ridge, self._least[outputs], has_slope
        )
        if not self._net.space.is_constrained:
            _keep_better_sides(gains, has_slope)
        gains[BEND_ABOVE:] *= self._net.space.has_ramps
        covariates = numbers.tolist()
        for part in (slice(self._n_bases), slice(self._n_bases, None)):
            some_channels, some_cuts = channels[part], cuts[:, part]
            for shape, k, i in _best(gains[:, part], self._count):
                (gate, output), c = some_channels[k], covariates[i]
                cut, side = some_cuts.item(shape, k, i), _SIDES[shape]
                if shape >= BEND_ABOVE:
                    self._add_ramp(Unit(gate, c, side, True), output, [(CONSTANT, -side * cut)])
                elif (c, side) not in [(test.covariate, test.side) for test in gate]:
                    self._add(Unit((*gate, Comparison(c, cut, side))), output)
        count = self._count // 2 if self._net.space.has_terms else 2 * self._count
        for k, c in _best(flag_gains, count):
            for side in (1.0, -1.0):
                gate = (*channels[k].gate, Comparison(c, self._stats.middle[c], side))
                self._add(Unit(gate), channels[k].output)

    def _propose_oblique_ramps(self) -> None:
        space, stats = self._net.space, self._stats
        # A sum of numbers reads well, and so does a count of flags. A mixture does not.
        flags_share = self._interest @ stats.is_flag / (self._interest.sum() + 1e-30)
        is_count = self._random.random() < flags_share**2
        is_allowed = (space.term_sizes == 1) & (stats.is_flag == is_count)
        some = self._pick(is_allowed, tuning.DIRECTION_COVARIATES)
        if len(some) < 2 or space.max_terms < 2:
            return
        mean, deviation = stats.mean[some], np.sqrt(stats.variance[some])
        x = self._x[some]
        x -= mean[:, None]
        x /= deviation[:, None]
        ramps = self._planes[self._net.is_ramp]
        gradients = self._moments[0]
        wanted = -(-self._count // tuning.SHORTLISTED_PER_DIRECTION_SET)
        misfits = np.einsum("ij,ij->i", gradients, gradients)
        for k in shuffled(misfits, self._random)[:wanted].tolist():
            known = np.concatenate([self._slopes[[k]], ramps])[:, some] * deviation
            directions = promising_directions(x, gradients[k], known, space.max_terms, self._random)
            sums, which = directions.astype(np.float32) @ x, np.arange(len(directions))
            moments, no_slope = self._moments[:, [k]], np.zeros((1, len(sums)), bool)
            gains, cuts = best_cuts(
                sums, which, self._marks, moments, self._ridge, self._least[[k]], no_slope
            )
            if not space.is_constrained:
                _keep_better_sides(gains, False)
            rates = gains[BEND_ABOVE:, 0] / ((directions != 0).sum(axis=1) + 2)

            # Back in the covariates' own scales, with a weight of 1 for the lead.
            leads = np.abs(directions).argmax(axis=1)
            weights = directions / deviation * deviation[leads, None]
            thresholds = cuts[BEND_ABOVE:, 0] * deviation[leads] + weights @ mean
            for shape, d in _best(rates, tuning.OBLIQUE_SHORTLIST):
                side, lead = _SIDES[shape], some.item(leads[d])
                plane = [(CONSTANT, -side * thresholds.item(shape, d))]
                for c, weight in zip(some.tolist(), weights[d].tolist(), strict=True):
                    if weight and c != lead:
                        plane.append((c, side * weight))
                self._add_ramp(Unit((), lead, side, True), k, plane)

    def _propose_plane_terms(self, trace: Trace) -> None:
        can_tilt = ~self._net.space.has_ends
        ramps = (self._net.is_ramp & can_tilt[self._net.wiring.units["lead"]]).nonzero()[0]
        if not len(ramps):
            return
        outgoing, sizes = self._outputs[ramps].astype(np.float32), self._net.space.term_sizes
        is_on = np.sign(trace.values[trace.units.searchsorted(ramps)])
        if self._trainer.n_outputs == 1:  # a product of matrices is slow for a single column
            moments = np.array([outgoing, np.square(outgoing)]) * self._moments
        else:
            moments = np.array([outgoing, np.square(outgoing)]) @ self._moments
        moments *= is_on
        is_used = self._planes[ramps] != 0
        gains = self._slope_gains(moments) * (can_tilt & ~is_used)
        spare = (self._net.space.max_terms - is_used[:, 1:] @ sizes[1:]).tolist()
        for r, c in _best(gains, self._count + self._room):
            spare[r] -= sizes[c]
            if spare[r] >= 0:
                self._links.append((ramps[r], False, c, 0.0))

    def _propose_outputs(self, trace: Trace) -> None:
        """Propose links from the steps and ramps to classes that they do not yet reach."""
        (gradient, curvature), units, values = self._moments, trace.units, trace.values
        level, total = values @ curvature.T, curvature.sum(axis=1) + 1e-30
        spread = np.maximum(np.square(values) @ curvature.T - np.square(level) / total, 0)
        gains = (
            np.square(values @ gradient.T) / (spread + self._ridge) * (self._outputs[units] == 0)
        )
        for i, k in _best(gains, self._count + self._room):
            if (self._net.units[units[i]], k) not in self._known:
                self._links.append((units[i], True, k, 0.0))
