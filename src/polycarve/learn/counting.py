"""The last pass: every row counts toward the rules' support, precision and probabilities."""

from dataclasses import replace
from functools import partial

import numpy as np

from polycarve.learn.hard import leaf_probabilities
from polycarve.learn.source import Source
from polycarve.learn.table import Table
from polycarve.model.counts import count_rules
from polycarve.model.net import PolytopeNet
from polycarve.model.parts import Region
from polycarve.tables.fingerprint import digest, row_hashes


def _count_part(net: PolytopeNet, part: Table) -> tuple[np.ndarray, np.uint64]:
    counts = count_rules(net, part.frame, part.labels, part.weights)[:, :-1]
    hashes = row_hashes(map(part.read, range(len(part.columns))), part.labels)
    return counts, hashes.sum(dtype=np.uint64)


def count(net: PolytopeNet, source: Source) -> tuple[np.ndarray, str]:
    """Return each rule's weight of each class, the default last, and the table's fingerprint."""
    counts, sums = np.zeros((len(net.regions) + 1, len(net.classes))), []
    for more, hashed in source.map(partial(_count_part, net)):
        counts += more
        sums.append(hashed)
    return counts, digest(np.array(sums, np.uint64))


def with_probabilities(
    net: PolytopeNet, counts: np.ndarray, caution: float, monotonic: bool, fixed: int
) -> PolytopeNet:
    """Return a `first` net with the counts' probabilities. The first `fixed` rules keep labels."""
    regions = []
    shares = leaf_probabilities(counts, caution, monotonic)
    for r, (region, p) in enumerate(zip((*net.regions, net.default), shares, strict=True)):
        if r < fixed and p.argmax() != region.label:
            p[region.label] = 1.001 * p.max()  # the least that agrees with the label
            p /= p.sum()
        regions.append(Region(region.conditions, int(p.argmax()), tuple(p.tolist())))
    return replace(net, regions=tuple(regions[:-1]), default=regions[-1])
