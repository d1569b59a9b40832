"""Which families of models to try, and the path of sizes that they leave."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from polycarve.learn.building import build_net
from polycarve.learn.crew import Crew
from polycarve.learn.design import Design
from polycarve.learn.freezing import rough_planes
from polycarve.learn.limits import Family, Limits
from polycarve.learn.options import Options
from polycarve.learn.search import Rung, Search
from polycarve.learn.sketch import Sketch
from polycarve.learn.table import Table
from polycarve.learn.thawing import behind
from polycarve.model.net import PolytopeNet


class PathEntry(NamedTuple):
    """A net of one size, fitted without the rows on which its error and log-loss are measured."""

    size: int
    error: float
    log_loss: float
    net: PolytopeNet


def explore(
    design: Design, options: Options, crew: Crew, start: Sketch | None, rivals: bool = True
) -> list[Rung]:
    """Climb the main family from `start`, and with `rivals` the others that suit the table."""
    bounds = options.size, options.terms, options.regions, options.signs
    limits = Limits(*bounds, options.ranking, options.automatic)
    if not (design.features and options.regions and _has_two_classes(design)):
        limits = replace(limits, size=1)
    search = Search(design, limits, options.seed)
    main, *others = _families(design, options, limits)
    if not rivals or options.init or limits.size == 1:
        others = []

    def climb(family: Family, team: Crew) -> list[Rung]:
        given = start if family == main and limits.size > 1 else None
        return list(search.climb(replace(limits, family=family), team, given))

    # Trees grow outside the interpreter, so they fill the time that other threads spend in it.
    trees = crew.later(lambda: climb("tree", Crew(1)) if "tree" in others else [])
    rungs = [rung for family in (main, *others) if family != "tree" for rung in climb(family, crew)]
    return rungs + trees()


def _has_two_classes(design: Design) -> bool:
    """Say whether a second class has more than one row, which is no pattern."""
    rows = np.sort(np.bincount(design.label))
    weights = np.sort(np.bincount(design.label, design.weight))
    return len(rows) > 1 and max(rows[-2], weights[-2]) >= 2


def _families(design: Design, options: Options, limits: Limits) -> list[Family]:
    """List the families, the main one first."""
    ordered, faint = options.combine != "vote", limits.ranking and design.rare
    plenty = len(design.label) >= 3 * design.classes or len(design.label) <= 20  # or a tree warns
    suits: dict[Family, bool] = {
        "regions": ordered,
        "votes": options.combine != "first",
        "linear": faint or (ordered and 2 <= design.classes <= 8),  # for `vote`, only a yardstick
        "bands" if ordered else "voting bands": faint,
        "tree": ordered and limits.size > 3 and not limits.monotonic and plenty,
    }
    return [family for family, wanted in suits.items() if wanted]


def size_path(
    rungs: Sequence[Rung], design: Design, table: Table, fixed: PolytopeNet | None
) -> list[PathEntry]:
    """Return the best net at each size."""
    best: dict[int, Rung] = {}
    for rung in sorted(rungs, key=lambda rung: (rung.error, rung.log_loss)):
        best.setdefault(rung.size, rung)
    path: dict[int, PathEntry] = {}
    for rung in best.values():
        sketch = rung.hard.without_empty_leaves()
        planes = rough_planes(sketch, design.features)
        net = build_net(sketch, planes, table, rung.caution, rung.limits.monotonic, fixed)
        net = behind(fixed, net)
        path.setdefault(net.size, PathEntry(net.size, rung.error, rung.log_loss, net))
    return [path[size] for size in sorted(path)]
