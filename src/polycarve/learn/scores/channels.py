"""Where a cycle looks for new units: within which gates, and for which outputs."""

from typing import NamedTuple

import numpy as np

from polycarve.learn import tuning
from polycarve.learn.scores.network import Network
from polycarve.learn.scores.space import CONSTANT, Comparison, Gate
from polycarve.learn.scores.statistics import Statistics


class Channel(NamedTuple):
    """Where a new unit may go: within a gate, and to an output."""

    gate: Gate
    output: int


def shuffled(weights: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Return the positions in the order of draws by weight, without replacement."""
    return (-weights / random.exponential(size=len(weights))).argsort(kind="stable")


def base_channels(net: Network, n_outputs: int, random: np.random.Generator) -> list[Channel]:
    """Return the channels of the bases, for all outputs or a draw of them."""
    outputs = np.sort(random.permutation(n_outputs)[: tuning.SCANNED_OUTPUTS]).tolist()
    return [Channel(gate, k) for gate in net.space.bases for k in outputs]


def gated_channels(
    net: Network,
    planes: np.ndarray,
    outputs: np.ndarray,
    stats: Statistics,
    random: np.random.Generator,
) -> list[Channel]:
    """Return gates that the network's strong units suggest, and some that chance does.

    `planes` and `outputs` are the network's `dense` weights.
    """
    channels: list[Channel] = []
    if net.space.depth < 2 or not net.units or not stats.is_usable.any():
        return channels
    strengths, has_one_covariate = np.abs(outputs), (planes[:, 1:] != 0).sum(axis=1) == 1
    favourites = strengths.argmax(axis=1).tolist()
    for u in shuffled(strengths.max(axis=1), random).tolist():
        gate, lead, sign, is_ramp = net.units[u]
        if lead != CONSTANT and has_one_covariate[u]:
            is_bend = is_ramp and not stats.is_flag[lead]
            cut = -sign * float(planes[u, CONSTANT]) if is_bend else stats.middle[lead]
            gate = (*gate, Comparison(lead, cut, 1.0))
        if gate and random.random() < 0.5 and stats.is_usable[gate[-1].covariate]:
            c, cut, side = gate[-1]
            gate = (*gate[:-1], Comparison(c, cut, -side))
        channel = Channel(gate[: net.space.depth - 1], favourites[u])
        if channel.gate and channel not in channels:
            channels.append(channel)
        if len(channels) == tuning.PARENT_GATES - 1:
            break
    # Chance picks the rest, since a column may matter only together with another, as in XOR.
    # A rare flag is seldom drawn, or a column of many levels would crowd out the others.
    usable, spare = stats.is_usable.nonzero()[0], tuning.PARENT_GATES - len(channels)
    for c in usable[shuffled(stats.balance[usable], random)[:spare]].tolist():
        gate = (Comparison(c, stats.middle[c], 1.0),)
        channels.append(Channel(gate, int(outputs.shape[1] * random.random())))
    return channels


def within_channels(moments: np.ndarray, values: np.ndarray, channels: list[Channel]) -> np.ndarray:
    """Turn the outputs' `moments`, shape (2, outputs, rows), into the channels'.

    They are 0 outside a channel's gate. `values` has shape (covariates, rows).
    """
    holds = np.ones((len(channels), values.shape[1]), bool)
    for inside, channel in zip(holds, channels, strict=True):
        for c, cut, side in channel.gate:
            inside &= values[c] > cut if side > 0 else values[c] < cut
    gated = moments.take([channel.output for channel in channels], axis=1)
    gated *= holds.astype(np.float32)
    return gated
