"""The last pass: every row counts toward the rules' support, precision and probabilities."""

from dataclasses import replace
from functools import partial

import numpy as np

from polycarve.learn.hard import leaf_probabilities
from polycarve.learn.options import Options
from polycarve.learn.source import Source
from polycarve.learn.table import Table
from polycarve.model.counts import count_rules, with_support
from polycarve.model.net import PolytopeNet
from polycarve.model.parts import PathPoint, Region, Training
from polycarve.tables.fingerprint import digest, row_hashes


def _count_part(net: PolytopeNet, part: Table) -> tuple[np.ndarray, np.uint64]:
    counts = count_rules(net, part.frame, part.labels, part.weights)[:, :-1]
    hashes = row_hashes(map(part.read, range(len(part.columns))), part.labels)
    return counts, hashes.sum(dtype=np.uint64)


def counted(
    net: PolytopeNet, source: Source, options: Options, caution: float, path: tuple[PathPoint, ...]
) -> PolytopeNet:
    """Return the net with its probabilities, supports, cut-off and record of training."""
    counts, hashes = np.zeros((len(net.regions) + 1, len(net.classes))), []
    for more, hashed in source.map(partial(_count_part, net)):
        counts += more
        hashes.append(hashed)
    rows = int(source.class_rows.sum())
    if net.combine == "first":
        unit = max(rows / counts.sum(), 1)  # weights that add up to 1 still stand for rows
        net = _with_probabilities(net, counts * options.class_weights * unit, caution, options)
    net = with_support(net, counts)
    if options.threshold is not None:
        rarer = len(net.classes) - 1 - int(source.class_weights[::-1].argmin())
        net = net.with_cutoff(options.threshold, net.classes[rarer])
    return replace(net, training=Training(rows, digest(np.array(hashes, np.uint64)), path))


def _with_probabilities(
    net: PolytopeNet, counts: np.ndarray, caution: float, options: Options
) -> PolytopeNet:
    """Return a `first` net with the counts' probabilities. Fixed rules keep their labels."""
    regions, fixed = [], len(options.fixed.regions) if options.fixed else 0
    shares = leaf_probabilities(counts, caution, bool(options.signs))
    for r, (region, p) in enumerate(zip((*net.regions, net.default), shares, strict=True)):
        if r < fixed and p.argmax() != region.label:
            p[region.label] = 1.001 * p.max()  # the least that agrees with the label
            p /= p.sum()
        regions.append(Region(region.conditions, int(p.argmax()), tuple(p.tolist())))
    return replace(net, regions=tuple(regions[:-1]), default=regions[-1])
