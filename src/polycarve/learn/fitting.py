"""The whole learner: sample, search, choose a size, refit on all rows, freeze, count."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from polycarve.errors import PolycarveError
from polycarve.learn.building import build_net
from polycarve.learn.choosing import choose
from polycarve.learn.counting import count, with_probabilities
from polycarve.learn.crew import Crew
from polycarve.learn.design import Design
from polycarve.learn.features import Feature, choose_features, make_design
from polycarve.learn.freezing import rough_planes, round_sketch, without_idle
from polycarve.learn.hard import CAUTIONS
from polycarve.learn.limits import UNLIMITED, Family, Limits
from polycarve.learn.options import Options
from polycarve.learn.sampling import first_sample, lifts, sample_rows, second_sample
from polycarve.learn.search import Rung, Search, refit
from polycarve.learn.sketch import Sketch
from polycarve.learn.source import Source
from polycarve.learn.table import Table
from polycarve.learn.thawing import behind, thaw
from polycarve.model.counts import with_support
from polycarve.model.net import PolytopeNet
from polycarve.model.parts import PathPoint, Training


class PathEntry(NamedTuple):
    """A net of one size, fitted without the rows on which its error and log-loss are measured."""

    size: int
    error: float
    log_loss: float
    net: PolytopeNet


def learn(source: Source, options: Options, crew: Crew) -> tuple[PolytopeNet, list[PathEntry]]:
    """Return the best net for the rows, and the best at each size."""
    # An automatic size is seldom near its ceiling, so its samples need not be.
    rows, size = (
        int(source.class_rows.sum()),
        min(options.size, 300 if options.automatic else UNLIMITED),
    )
    table = _unfixed(first_sample(source, size, options.seed), options)
    given = [plane for net in (options.init, options.fixed) if net for plane in net.planes]
    features = choose_features(table, [term for plane in given for term in plane.terms])

    def design_of(rows: Table, lift: np.ndarray | int = 1) -> Design:
        return make_design(
            rows, features, options.class_weights * lift, options.seed, options.fixed
        )

    def near(rung: Rung) -> Table:
        crew.say("sampling the rows near the boundaries")
        found = second_sample(source, table, rung.hard[0], features, size, options.seed)
        return _unfixed(found, options)

    start = thaw(options.init, features) if options.init else None
    long, lift = rows > sample_rows(size), lifts(source, options.class_weights)
    if long and not start and lift.max() > 1:
        # The search cannot see a very rare class. Find it weighted up, then close in on it.
        rung = _scout(design_of(table, lift), features, options, crew)
        table, start, long = near(rung), rung.soft[0], False
        design = design_of(table)
        design.weight /= min(design.weight[lift[design.label] > 1].max(initial=0) or 1, 1)
    else:
        design = design_of(table)
    rungs = _search(design, features, options, crew, start)
    voting = _families(options) == ["votes"]
    offered = [rung for rung in rungs if rung.limits.voting or not voting]
    rung = choose(offered, rungs, design, options.automatic)
    path = _path(offered, features, table, options)
    if long:
        table = near(rung)
        design = design_of(table)
    crew.say(f"refitting at size {rung.size}")
    trainer, sketch = refit(design, rung, options.seed, crew)
    sketch, planes = without_idle(*round_sketch(trainer, sketch, features, table), table)
    caution, monotonic = CAUTIONS[sketch.voting][rung.caution], rung.limits.monotonic
    net = behind(
        options.fixed,
        build_net(sketch, planes, table, caution, monotonic, options.fixed).simplify(),
    )

    crew.say("counting the rules' rows")
    counts, fingerprint = count(net, source)
    if not sketch.voting:
        unit = max(rows / counts.sum(), 1)  # weights that add up to 1 still stand for rows
        fixed = len(options.fixed.regions) if options.fixed else 0
        net = with_probabilities(
            net, counts * options.class_weights * unit, caution, monotonic, fixed
        )
    net = with_support(net, counts)
    if options.threshold is not None:
        rarer = len(net.classes) - 1 - int(source.class_weights[::-1].argmin())
        net = net.with_cutoff(options.threshold, net.classes[rarer])
    points = tuple(PathPoint(*entry[:3]) for entry in path)
    return replace(net, training=Training(rows, fingerprint, points)), path


def _unfixed(table: Table, options: Options) -> Table:
    """Leave out the rows that the fixed rules decide."""
    if options.fixed is None or options.fixed.combine == "vote":
        return table
    rest = np.flatnonzero(options.fixed.apply(table.frame) == 0)
    if not len(rest):
        raise PolycarveError("The fixed rules decide every row, so nothing is left to learn.")
    return table.take(rest)


def _scout(design: Design, features: Sequence[Feature], options: Options, crew: Crew) -> Rung:
    """Return a small rung of the main family."""
    found = _search(design, features, replace(options, automatic=True), crew, None)
    found = [rung for rung in found if rung.limits.family == _families(options)[0]]
    return choose(found, found, design, automatic=True)


def _search(
    design: Design, features: Sequence[Feature], options: Options, crew: Crew, start: Sketch | None
) -> list[Rung]:
    signs = [options.signs.get(f.term.column, 0) * (f.term.kind == "value") for f in features]
    ranking = options.automatic or options.threshold is not None
    limits = Limits(
        options.size, options.terms, options.regions, np.array([0, *signs], float), ranking
    )
    totals = np.sort(np.bincount(design.label, design.weight > 0))
    evidence = np.sort(np.bincount(design.label, design.weight))
    if not features or not options.regions or len(totals) < 2 or max(totals[-2], evidence[-2]) < 2:
        limits = replace(limits, size=1)  # one row of a class is no pattern
    search, families = Search(design, limits, options.seed), _families(options)
    if options.init and limits.size > 1:
        return list(search.climb(replace(limits, family=families[0]), crew, start))
    if ("regions" in families and 2 <= design.classes <= 8) or (ranking and design.rare):
        families.append("linear")  # for `vote`, only as a yardstick
    if ranking and design.rare:
        families.append("bands" if "regions" in families else "voting bands")
    plenty = len(design.label) >= 3 * design.classes or len(design.label) <= 20  # or its fit warns
    with_trees = "regions" in families and limits.size > 3 and not limits.monotonic and plenty
    starts = {families[0]: start if limits.size > 1 else None}

    def climb(family: Family, team: Crew) -> list[Rung]:
        return list(search.climb(replace(limits, family=family), team, starts.get(family)))

    # Trees grow outside the interpreter, so they fill the time that other threads spend in it.
    trees = crew.later(lambda: climb("tree", Crew(1)) if with_trees else [])
    return [rung for family in families for rung in climb(family, crew)] + trees()


def _families(options: Options) -> list[Family]:
    combine = options.init.combine if options.init else options.combine
    return (
        ["regions", "votes"] if combine == "auto" else ["votes" if combine == "vote" else "regions"]
    )


def _path(
    rungs: Sequence[Rung], features: Sequence[Feature], table: Table, options: Options
) -> list[PathEntry]:
    best: dict[int, Rung] = {}
    for rung in sorted(rungs, key=lambda rung: (rung.error, rung.log_loss)):
        best.setdefault(rung.size, rung)
    path: dict[int, PathEntry] = {}
    for rung in best.values():
        sketch = rung.hard[0].without_empty_leaves()
        caution = CAUTIONS[sketch.voting][rung.caution]
        net = build_net(
            sketch,
            rough_planes(sketch, features),
            table,
            caution,
            rung.limits.monotonic,
            options.fixed,
        )
        net = behind(options.fixed, net)
        path.setdefault(net.size, PathEntry(net.size, rung.error, rung.log_loss, net))
    return [path[size] for size in sorted(path)]
