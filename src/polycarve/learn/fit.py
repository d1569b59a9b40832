"""The whole learner: sample, search each family, choose, refit on all rows, and count."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from polycarve.errors import PolycarveError
from polycarve.learn.data import sampling
from polycarve.learn.data.matrix import TrainingMatrix, make_matrix, with_rows
from polycarve.learn.data.source import Source
from polycarve.learn.data.table import Table
from polycarve.learn.families import FAMILIES
from polycarve.learn.family import Candidate
from polycarve.learn.finalise.count import counted
from polycarve.learn.finalise.interval import fit_interval
from polycarve.learn.options import Options
from polycarve.learn.pool import ThreadPool, one_blas_thread
from polycarve.learn.selection.choose import choose
from polycarve.learn.selection.path import PathEntry, size_path
from polycarve.learn.starting_rules import after_fixed
from polycarve.model.net import PolytopeNet
from polycarve.model.parts import PathPoint


class Fit(NamedTuple):
    """The best net for some rows, and the best at each size."""

    net: PolytopeNet
    path: list[PathEntry]


@one_blas_thread()
def learn(source: Source, options: Options, pool: ThreadPool) -> Fit:
    """Learn a net from the source's rows. The source must have the options' columns."""
    sample = sampling.first_sample(source, options.likely_size, options.seed)
    is_long = sampling.is_long(source, options.likely_size)
    lifts = sampling.rare_class_lifts(source, options.class_weights)
    if is_long and lifts.max() > 1 and not options.init:
        matrix, options = _close_in(source, sample, lifts, options, pool)
    else:
        matrix = make_matrix(_undecided(sample, options), options, options.given_inputs)
        matrix = replace(matrix, is_preliminary=is_long)

    candidates = _search(matrix, options, pool)
    chosen, path = choose(candidates, matrix, options), size_path(candidates, matrix, options)
    final = matrix
    if matrix.is_preliminary:
        final = with_rows(matrix, _near(source, sample, matrix, chosen, options, pool), options)
    pool.say(f"refitting at size {chosen.size}")
    net = after_fixed(options.fixed, chosen.family.refit(chosen, final, options, pool))
    if chosen.predictions is not None:
        net = replace(net, interval=fit_interval(net, matrix, chosen.predictions))

    pool.say("counting the rules' rows")
    points = tuple(PathPoint(entry.size, entry.error, entry.loss) for entry in path)
    return Fit(counted(net, chosen, source, sample, options, points), path)


def _search(matrix: TrainingMatrix, options: Options, pool: ThreadPool) -> list[Candidate]:
    candidates: list[Candidate] = []
    for family in FAMILIES:
        if family.suits(matrix, options):
            candidates += family.search(matrix, options, pool, tuple(candidates))
    if not candidates:
        raise PolycarveError(
            f"No family of models suits combine={options.combine!r} with "
            f"outcomes={options.outcomes!r} for this target. Leave one of them out."
        )
    return candidates


def _undecided(table: Table, options: Options) -> Table:
    """Leave out the rows that fixed ordered rules decide."""
    if options.fixed is None or not options.fixed.is_ordered:
        return table
    rest = np.flatnonzero(options.fixed.apply(table.frame) == 0)
    if not len(rest):
        raise PolycarveError("The fixed rules decide every row, so nothing is left to learn.")
    return table.take(rest)


def _near(
    source: Source,
    sample: Table,
    matrix: TrainingMatrix,
    candidate: Candidate,
    options: Options,
    pool: ThreadPool,
) -> Table:
    """Return a new sample, mostly of the rows near a candidate's boundaries."""
    pool.say("sampling the rows near the boundaries")
    net, size = after_fixed(options.fixed, candidate.make_net()), options.likely_size
    near = sampling.second_sample(source, sample, net, matrix.features, size, options.seed)
    return _undecided(near, options)


def _close_in(
    source: Source, sample: Table, lifts: np.ndarray, options: Options, pool: ThreadPool
) -> tuple[TrainingMatrix, Options]:
    """Find a class too rare for the search by weighting it up. Return rows near it, and a hint."""
    lifted = replace(options, automatic=True, class_weights=options.class_weights * lifts)
    rough = make_matrix(sample, lifted, ())
    found = choose(_search(rough, lifted, pool), rough, lifted)
    options = replace(options, hint=found.make_net())
    near = _near(source, sample, rough, found, options, pool)
    matrix = make_matrix(near, options, options.given_inputs)
    # However rare the class, each of its rows is a whole row of evidence.
    heaviest = matrix.weights[lifts[matrix.target] > 1].max(initial=0) or 1
    return replace(matrix, weights=matrix.weights / min(heaviest, 1)), options
