"""The mean of several networks, which is itself a network."""

from collections import defaultdict
from collections.abc import Sequence

from polycarve.learn.scores.network import Links, Network, Unit


def largest_mean(nets: Sequence[Network], size: int) -> Network:
    """Return the mean of as many of the first networks as fit in a size. The first one must."""
    best = nets[0]
    for count in range(2, len(nets) + 1):
        mean = _mean(nets[:count])
        if mean.size > size or mean.is_rule.sum() > mean.space.max_regions:
            break
        best = mean
    return best


def _mean(nets: Sequence[Network]) -> Network:
    """Terms and steps that several networks have are stored once. Ramps all differ."""
    units: list[Unit] = []
    shared: dict[Unit, int] = {}
    weights: dict[tuple[int, bool, int], float] = defaultdict(float)
    for net in nets:
        numbers = []
        for unit in net.units:
            numbers.append(len(units) if unit.is_ramp else shared.setdefault(unit, len(units)))
            if numbers[-1] == len(units):
                units.append(unit)
        for u, is_output, endpoint, weight in zip(*net.links, strict=True):
            weights[numbers[u], is_output, endpoint] += weight / len(nets) if is_output else weight
    links = Links.of([(*link, weight) for link, weight in sorted(weights.items())])
    return Network(nets[0].space, tuple(units), links)
