"""Adds to a network those of the proposed links that together gain most."""

from typing import NamedTuple

import numpy as np

from polycarve.learn import tuning
from polycarve.learn.scores import stepwise
from polycarve.learn.scores.descent import Penalty
from polycarve.learn.scores.inverse import inverse_root, inverted
from polycarve.learn.scores.network import Network
from polycarve.learn.scores.passes import Sample
from polycarve.learn.scores.prices import costs_of_adding
from polycarve.learn.scores.proposals import Proposals
from polycarve.learn.scores.statistics import Statistics
from polycarve.learn.scores.trainer import Trainer, evaluate, loss_gradient


class _Quadratic(NamedTuple):
    """The penalised loss to second order, in the weights that may move."""

    gradient: np.ndarray  # (moving,)
    hessian: np.ndarray  # (moving, moving)

    def with_first_refitted(self, count: int) -> "_Quadratic":
        """Return it in the later weights alone, if the first `count` always move to suit them."""
        root = inverse_root(self.hessian[:count, :count])
        coupling = self.hessian[count:, :count] @ root
        return _Quadratic(
            self.gradient[count:] - coupling @ (self.gradient[:count] @ root),
            self.hessian[count:, count:] - coupling @ coupling.T,  # the Schur complement
        )


def grown(trainer: Trainer, stats: Statistics, net: Network, room: int) -> Network:
    """Return the network about `room` larger, after its first steps with the new links."""
    trace = evaluate(trainer.rows, net, (~net.is_base).nonzero()[0])
    proposals = Proposals(net, trainer, stats, trace, room)
    wide, origins = net.extended(proposals.units, proposals.links)
    is_old, in_new_unit = origins < len(net.links.unit), wide.links.unit >= len(net.units)
    # A new ramp's plane has no effect until the ramp has a weight, so it waits.
    waits = in_new_unit & ~wide.links.is_output
    old, new = is_old.nonzero()[0], (~is_old & ~waits).nonzero()[0]
    if not len(new):
        return net

    moving, sample = np.append(old, new), trainer.sample(trace.fitted, len(old) + room)
    loss, penalty = _quadratic(trainer, wide, in_new_unit, moving, sample)
    gradient, hessian = loss.with_first_refitted(len(old))
    costs, picks = costs_of_adding(net, wide, new, trainer), np.zeros(len(new), int)
    count, promised = stepwise.select(
        hessian, gradient, wide.required_signs()[new], costs, room, picks, hessian.diagonal().copy()
    )
    if not count:
        return net

    is_wanted = is_old | waits
    is_wanted[new[picks[:count]]] = True
    larger, is_kept = wide.keeping(is_wanted)
    # The planes that wait have no variance, so these steps leave them where they are.
    in_hessian = is_kept[moving].nonzero()[0]
    in_larger = (is_kept.cumsum() - 1)[moving[in_hessian]]
    covariance = np.zeros((len(larger.links.unit),) * 2)
    hessian = loss.hessian.take(in_hessian, 0).take(in_hessian, 1)
    covariance[in_larger[:, None], in_larger] = inverted(hessian)
    steps = tuning.FIRST_BFGS_STEPS
    fitted, gained = trainer.descend(larger, penalty.take(is_kept), covariance, steps)
    kept_promise = gained >= tuning.TRUSTED_GAIN * promised
    trainer.damping *= tuning.DAMPING_FALL if kept_promise else tuning.DAMPING_RISE
    trainer.measure_noise(fitted)
    return fitted.net


def _quadratic(
    trainer: Trainer, wide: Network, in_new_unit: np.ndarray, moving: np.ndarray, sample: Sample
) -> tuple[_Quadratic, Penalty]:
    """Return the loss in the links at the positions `moving`, and the penalty on all links."""
    links, hessian = wide.links, trainer.gram(wide, sample, moving)
    information = np.ones(len(links.unit))
    information[moving] = hessian.diagonal()
    penalty = trainer.penalty(wide, information)
    # A bend shares much with its column's slope, so it needs a weight far past the lasso's corner.
    in_new_ramp = in_new_unit & wide.is_ramp[links.unit]
    reach = np.where(in_new_ramp, tuning.NEW_RAMP_CORNERS * penalty.corner, links.weights)
    hessian.flat[:: len(moving) + 1] += penalty.curvature(reach)[moving]
    gradient = loss_gradient(trainer.rows, wide) / trainer.dispersion
    gradient += penalty.gradient(links.weights)
    return _Quadratic(gradient[moving], hessian), penalty
