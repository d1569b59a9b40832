"""The last pass: every row counts toward the rules' supports and the record of training."""

from dataclasses import replace
from functools import partial

import numpy as np

from polycarve.evaluation.drift import choose_bins, count_bins, with_shares
from polycarve.learn.data.source import Source
from polycarve.learn.data.table import Table
from polycarve.learn.family import Candidate
from polycarve.learn.finalise.data_polytope import fit_data_polytope
from polycarve.learn.options import Options
from polycarve.model.counts import count_rules, with_importances, with_support
from polycarve.model.net import PolytopeNet
from polycarve.model.parts import PathPoint, Shares, Training
from polycarve.tables.fingerprint import digest, row_hashes

_SAMPLE_CELLS = 2**26  # bounds the rows of a very wide table on which the shares are counted
_SHARES_ROWS = 5_000  # chance then adds 0.002 to an index of drift, whose first limit is 0.1


def _count_part(net: PolytopeNet, part: Table) -> tuple[np.ndarray, np.ndarray]:
    hashes = row_hashes(map(part.read, range(len(part.columns))), part.target)
    counts = count_rules(net, part.frame, part.target, part.weights)
    return counts, hashes.sum(dtype=np.uint64, keepdims=True)


def counted(
    net: PolytopeNet,
    candidate: Candidate,
    source: Source,
    sample: Table,
    options: Options,
    path: tuple[PathPoint, ...],
) -> PolytopeNet:
    """Return the net with its supports, its cut-off, and its record of training.

    Importances, shares and the data polytope need no such precision, and come from the `sample`.
    """
    counts, hashes = source.total(partial(_count_part, net))
    rows = int(source.class_rows.sum())
    if not net.is_regressor:
        unit = max(rows / source.class_weights.sum(), 1)  # weights that add up to 1 stand for rows
        weighted = counts[:, :-1] * options.class_weights * unit
        net = candidate.family.recount(candidate, net, weighted, options)
    net = with_support(replace(net, positive=options.positive), counts)
    if options.threshold is not None:
        net = net.with_cutoff(options.threshold)
    # Some of these draw rows, and the table's order must not show in the model.
    used = map(sample.read, net.used_columns)
    order = row_hashes(used, sample.labels).argsort()
    sample = sample.take(order[:: sample.rows * len(net.columns) // _SAMPLE_CELLS + 1])
    shares = _shares(net, sample.take(slice(None, None, -(-sample.rows // _SHARES_ROWS))))
    polytope = fit_data_polytope(net, sample)
    training = Training(rows, digest(hashes), path, source.target_name, (), shares, polytope)
    return with_importances(replace(net, training=training), sample.frame, sample.weights)


def _shares(net: PolytopeNet, sample: Table) -> tuple[Shares, ...]:
    """Return how the rows spread over the score and the used columns, to measure drift by."""
    cells = np.zeros((sample.rows, len(net.columns)), order="F")
    for j in net.used_columns:
        cells[:, j] = sample.read(j)
    bins = choose_bins(net, cells, sample.weights)
    return with_shares(bins, count_bins(net, bins, cells, sample.weights))
