"""From ordered rules with labels to a soft net that starts where they are."""

from collections.abc import Sequence

import numpy as np

from polycarve.learn import tuning
from polycarve.learn.data.features import Feature
from polycarve.learn.soft.net import Item, SoftNet
from polycarve.model.net import PolytopeNet
from polycarve.model.parts import shared_prefix
from polycarve.model.terms import Condition


def warm_start(net: PolytopeNet, features: Sequence[Feature]) -> SoftNet:
    """Return a soft net with the net's planes. `features` must hold each of its inputs."""
    place = {feature.input: f for f, feature in enumerate(features)}

    def soften(condition: Condition) -> np.ndarray:
        plane, weights = net.planes[condition.plane], np.zeros(len(features) + 1)
        weights[0] = -plane.threshold
        for term in plane.terms:
            f = place[term.input]
            weights[f + 1] += term.weight * features[f].scale
            weights[0] += term.weight * features[f].centre
        slope = tuning.WARM_START_SLOPE / (np.hypot.reduce(weights[1:]) or 1)
        return weights * (slope if condition.fires else -slope)

    items: list[Item] = []
    chain: tuple[Condition, ...] = ()
    for region in (*net.regions, net.default):
        shared = shared_prefix(chain, region.conditions)
        if items and shared == len(chain):
            continue  # the rule before it takes all its rows
        chain, counts = region.conditions, np.ones(len(net.classes))
        items += [Item(d, 0 * counts, soften(chain[d])) for d in range(shared, len(chain))]
        counts[net.favoured_class(region)] = tuning.WARM_START_ODDS
        items.append(Item(len(chain), counts))
    return SoftNet.of(features, items).trimmed()
