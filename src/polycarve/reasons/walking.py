"""Compiled: each row's bound on the distance to another label, and a greedy walk to one."""

import numpy as np

from polycarve.jit import kernel
from polycarve.reasons import crossing
from polycarve.reasons.crossing import (
    CELL,
    MISSING,
    OTHER,
    Array,
    cross,
    grown,
    inlined,
    length,
    radius,
)

_STEPS = 8  # planes that the walk to a witness may cross
_LEAST = 1e-300  # the depth of a row on a plane, so that its sign still tells the side

COLUMN = np.dtype([("position", "u8"), ("scale", "f8"), ("fill", "f8"), ("number", "i8")])
# Regions that begin alike share links. Link 0 stands for no condition at all.
LINK = np.dtype([("parent", "i8"), ("side", "i8")])
REGION = np.dtype([("link", "i8"), ("cell", "i8"), ("label", "i8")])


@inlined
def _first(regions: Array, depths: Array, own: int) -> tuple[float, int]:
    """Enter a region of another class, and leave each earlier one of the row's own.

    Return the distance that this takes at least, and the link that sets it.
    """
    bound, escape, critical, deepest = np.inf, 0.0, 0, 0
    for r in range(len(regions)):
        link, cell = regions[r]["link"], regions[r]["cell"]
        same, enter, leave = regions[r]["label"] == own, -depths[cell], depths[link]
        both = max(enter, escape)
        nearer, deeper = (not same) & (both < bound), same & (leave > escape)
        critical = (cell if enter >= escape else deepest) if nearer else critical
        bound = both if nearer else bound
        deepest, escape = (link if deeper else deepest), (leave if deeper else escape)
    return bound, critical


@inlined
def _vote(
    regions: Array, depths: Array, own: int, votes: Array, need: Array, waiting: Array
) -> tuple[float, int]:
    """Let the regions change in order of distance, each only where that helps a rival.

    Return the distance at which some rival first has enough, and the link that gives it that.
    """
    for k in range(len(need)):
        need[k] = k >= own  # a tie goes to the earlier class
    for r in range(len(regions)):
        depth = depths[regions[r]["link"]]
        waiting[r] = abs(depth)
        if depth > 0:
            for k in range(len(need)):
                need[k] += votes[r, own] - votes[r, k]
    bound, link, least = 0.0, 0, 1
    for k in range(len(need)):
        least = min(least, need[k])
    while least > 0:
        r, bound = 0, np.inf
        for other in range(len(waiting)):
            r, bound = (other, waiting[other]) if waiting[other] < bound else (r, bound)
        if bound == np.inf:
            break
        link, waiting[r] = regions[r]["link"], np.inf
        sign, ours = -1 if depths[link] > 0 else 1, votes[r, own]
        for k in range(len(need)):
            need[k] -= max(sign * (votes[r, k] - ours), 0)
            least = min(least, need[k])
    return bound, link


@kernel(uses=[crossing])
def walk(
    X: Array,
    labels: Array,
    columns: Array,
    planes: Array,
    terms: Array,
    levers: Array,
    tables: Array,
    links: Array,
    regions: Array,
    votes: Array,
    norm: float,
    dual: float,
) -> tuple[Array, Array]:
    """Cross the plane that sets a row's bound, again and again, until its label changes.

    Return each row's first bound, and the length of its walk. `X` receives where the walks end.
    `votes` has shape (regions, classes), and is empty for a `first` net.
    """
    lower, upper = np.empty(len(X)), np.empty(len(X))
    row, start = np.zeros(len(columns), CELL), np.zeros(len(columns), CELL)
    # How deep the row is in each side and link; negative outside, and never 0.
    sides, depths = np.empty(2 * len(planes)), np.full(len(links), np.inf)
    crossed = np.empty(_STEPS, np.int64)
    need, waiting = np.empty(votes.shape[1], np.int64), np.empty(len(regions))
    for i in range(len(X)):
        full = True
        for j, column in enumerate(columns):
            cell = X[i, column["position"]]
            empty, number = np.isnan(cell), column["number"] != 0
            row[j]["value"] = start[j]["value"] = column["fill"] if empty else cell
            row[j]["code"] = start[j]["code"] = MISSING if empty else OTHER if number else int(cell)
            full &= not (empty & number)

        for step in range(_STEPS):
            for p in range(len(planes)):
                fires, far = radius(planes[p], terms, levers, tables, row, dual, full)
                far = far if far > _LEAST else _LEAST
                sides[2 * p], sides[2 * p + 1] = (far, -far) if fires else (-far, far)
            for side in crossed[:step]:  # going back is the cheapest move, and leads nowhere
                if sides[side] > 0:
                    sides[side], sides[side ^ 1] = np.inf, -np.inf
            for k in range(1, len(links)):
                depths[k] = min(depths[links[k]["parent"]], sides[links[k]["side"]])
            if len(votes):
                bound, link = _vote(regions, depths, labels[i], votes, need, waiting)
            else:
                bound, link = _first(regions, depths, labels[i])
            if step == 0:
                lower[i] = bound if bound > _LEAST else 0.0
            if bound == 0 or bound == np.inf:
                break
            while sides[links[link]["side"]] != depths[link]:
                link = links[link]["parent"]
            crossed[step] = links[link]["side"] ^ (depths[link] > 0)
            plane = planes[crossed[step] // 2]
            # Going further each time gets out of the corner between two planes.
            cross(plane, terms, levers, tables, row, dual, 1e-9 + step // 2 / 4)

        total = 0.0
        for j, column in enumerate(columns):
            value, code = row[j]["value"], row[j]["code"]
            change, switched = abs(value - start[j]["value"]), code != start[j]["code"]
            price = 1.0 if column["number"] else 1 / column["scale"]
            total = grown(grown(total, change / column["scale"], norm), switched * price, norm)
            if code != MISSING:
                X[i, column["position"]] = value if column["number"] else code
        upper[i] = length(total, norm)
    return lower, upper
