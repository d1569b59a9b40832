"""Restates the ramps that training has made clumsy. The scores hardly change."""

import numpy as np

from polycarve.learn import tuning
from polycarve.learn.scores.network import Network


def with_largest_leads(net: Network, is_flag: np.ndarray) -> Network:
    """Let a plane's largest weight be its fixed one, so that a faded lead can be pruned."""
    links = net.links
    is_large = ~links.is_output & (np.abs(links.weights) > tuning.NEW_LEAD_WEIGHT)
    is_large[is_large] = ~is_flag[links.endpoint[is_large]]
    if not is_large.any():
        return net
    units, endpoint, weights = list(net.units), links.endpoint.copy(), links.weights.copy()
    for u in np.unique(links.unit[is_large]):
        own = links.unit == u
        p = np.abs(weights * (own & is_large)).argmax()
        scale, lead, sign = abs(weights[p]), int(endpoint[p]), float(np.sign(weights[p]))
        endpoint[p], weights[p] = units[u].lead, units[u].sign
        weights[own] *= np.where(links.is_output[own], scale, 1 / scale)
        units[u] = units[u]._replace(lead=lead, sign=sign)
    return Network(net.space, tuple(units), links._replace(endpoint=endpoint, weights=weights))
