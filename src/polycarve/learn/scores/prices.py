"""What each part of a network takes of its size, and must gain to be kept.

A part that was picked from many tries, such as a cut, must gain more than a term.
"""

import numpy as np

from polycarve.learn import tuning
from polycarve.learn.scores.network import Network
from polycarve.learn.scores.space import CONSTANT
from polycarve.learn.scores.stepwise import Costs
from polycarve.learn.scores.trainer import Trainer


def link_prices(net: Network) -> np.ndarray:
    """Return each link's price in nats, shape (links,)."""
    links, in_plane = net.links, ~net.links.is_output
    prices = np.where(in_plane, tuning.PLANE_TERM_PRICE, tuning.OUTPUT_PRICE)
    is_odd = net.space.is_indicator[np.where(in_plane, links.endpoint, CONSTANT)]
    prices[is_odd | (net.link_sizes > 1)] += tuning.ODD_TERM_PRICE
    # A plane pays once for being oblique, in shares among the weights that tilt it.
    is_tilt = in_plane & (links.endpoint != CONSTANT) & (links.weights != 0)
    tilted = links.unit[is_tilt]
    prices[is_tilt] += tuning.OBLIQUE_PRICE / np.bincount(tilted)[tilted]
    return prices


def unit_prices(net: Network) -> np.ndarray:
    """Return each unit's price in nats, without its links', shape (units,)."""
    units = net.wiring.units
    prices = tuning.TEST_PRICE * units["depth"] + tuning.KNOT_PRICE * units["is_ramp"]
    return np.where(net.is_base, 0.0, prices)


def costs_of_adding(net: Network, wide: Network, new: np.ndarray, trainer: Trainer) -> Costs:
    """Return the costs of the links at the positions `new` in `wide`, which extends `net`.

    A new unit's costs include its plane's. The network's own units have been paid for.
    """
    links, old_units = wide.links, len(net.units)
    in_new_plane = (links.unit >= old_units) & ~links.is_output
    is_tilt = in_new_plane & (links.endpoint != CONSTANT)
    of_links, of_units = trainer.thrift * link_prices(wide), trainer.thrift * unit_prices(wide)
    of_units[:old_units] = 0
    of_units += np.bincount(links.unit[is_tilt], of_links[is_tilt], len(wide.units))
    sizes = np.bincount(links.unit, np.where(in_new_plane, wide.link_sizes, 0.0))
    sizes[old_units:] += [net.unit_size(unit, is_own=False) for unit in wide.units[old_units:]]
    of_links += trainer.size_price * wide.link_sizes
    of_units += trainer.size_price * sizes
    return Costs(
        links.unit[new], wide.link_sizes[new].astype(float), of_links[new], sizes, of_units
    )


def costs_of_keeping(net: Network, trainer: Trainer) -> Costs:
    """Return the costs of a network's parts. Those that cannot go alone have infinite size."""
    links = net.links
    is_threshold = ~links.is_output & (links.endpoint == CONSTANT)
    link_sizes = np.where(is_threshold, np.inf, net.link_sizes)
    unit_sizes = np.array([net.unit_size(unit, is_own=True) for unit in net.units], float)
    of_links = trainer.thrift * link_prices(net) + trainer.size_price * net.link_sizes
    of_units = trainer.thrift * unit_prices(net) + trainer.size_price * unit_sizes
    unit_sizes[links.unit[net.is_constant]] = np.inf
    return Costs(links.unit, link_sizes, of_links, unit_sizes, of_units)
