"""The whole learner: sample, search, choose a size, refit on all rows, freeze, count."""

from dataclasses import replace

import numpy as np

from polycarve.errors import PolycarveError
from polycarve.learn.building import build_net
from polycarve.learn.choosing import choose
from polycarve.learn.counting import counted
from polycarve.learn.crew import Crew
from polycarve.learn.design import Design
from polycarve.learn.designing import make_design, search_design
from polycarve.learn.exploring import PathEntry, explore, size_path
from polycarve.learn.freezing import round_sketch
from polycarve.learn.options import Options
from polycarve.learn.sampling import first_sample, lifts, sample_rows, second_sample
from polycarve.learn.search import Rung, refit
from polycarve.learn.sketch import Sketch
from polycarve.learn.source import Source
from polycarve.learn.table import Table
from polycarve.learn.thawing import behind, thaw
from polycarve.learn.tidying import without_idle
from polycarve.model.net import PolytopeNet
from polycarve.model.parts import PathPoint


def learn(source: Source, options: Options, crew: Crew) -> tuple[PolytopeNet, list[PathEntry]]:
    """Return the best net for the rows, and the best at each size."""
    table = _unfixed(first_sample(source, options.likely_size, options.seed), options)
    long = source.class_rows.sum() > sample_rows(options.likely_size)
    lift = lifts(source, options.class_weights)
    start: Sketch | None
    if long and not options.init and lift.max() > 1:
        table, design, start = _close_in(source, table, lift, options, crew)
        long = False
    else:
        design = search_design(table, options, options.given_terms)
        start = thaw(options.init, design.features) if options.init else None

    rungs = explore(design, options, crew, start)
    offered = [rung for rung in rungs if rung.limits.voting or options.combine != "vote"]
    rung = choose(offered, rungs, design, options.automatic)
    path = size_path(offered, design, table, options.fixed)
    if long:
        table = _near(source, table, design, rung, options, crew)
        design = make_design(table, design.features, options)

    crew.say(f"refitting at size {rung.size}")
    net = _final_net(table, design, rung, options, crew)
    crew.say("counting the rules' rows")
    points = tuple(PathPoint(*entry[:3]) for entry in path)
    return counted(net, source, options, rung.caution, points), path


def _unfixed(table: Table, options: Options) -> Table:
    """Leave out the rows that the fixed rules decide."""
    if options.fixed is None or options.fixed.combine == "vote":
        return table
    rest = np.flatnonzero(options.fixed.apply(table.frame) == 0)
    if not len(rest):
        raise PolycarveError("The fixed rules decide every row, so nothing is left to learn.")
    return table.take(rest)


def _near(
    source: Source, first: Table, design: Design, rung: Rung, options: Options, crew: Crew
) -> Table:
    """Return a new sample, mostly of the rows near a rung's boundaries."""
    crew.say("sampling the rows near the boundaries")
    size, seed = options.likely_size, options.seed
    return _unfixed(second_sample(source, first, rung.hard, design.features, size, seed), options)


def _close_in(
    source: Source, first: Table, lift: np.ndarray, options: Options, crew: Crew
) -> tuple[Table, Design, Sketch]:
    """Find a class too rare for the search by weighting it up. Return rows near it, and a start."""
    lifted = replace(options, automatic=True, class_weights=options.class_weights * lift)
    rough = search_design(first, lifted, ())
    rungs = explore(rough, lifted, crew, None, rivals=False)
    rung = choose(rungs, rungs, rough, automatic=True)
    table, start = _near(source, first, rough, rung, options, crew), rung.soft[0]
    design = search_design(table, options, [rough.features[f - 1].term for f in start.inputs[1:]])
    # However rare the class, each of its rows is a whole row of evidence.
    design.weight /= min(design.weight[lift[design.label] > 1].max(initial=0) or 1, 1)
    return table, design, start.over(rough.features, design.features)


def _final_net(
    table: Table, design: Design, rung: Rung, options: Options, crew: Crew
) -> PolytopeNet:
    trainer, sketch = refit(design, rung, options.seed, crew)
    sketch, planes = without_idle(*round_sketch(trainer, sketch, table), table)
    net = build_net(sketch, planes, table, rung.caution, rung.limits.monotonic, options.fixed)
    return behind(options.fixed, net.simplify())
