"""Seeded random nets, rows on their borders, and a plain-Python evaluator to check against.

`random_net(seed, **KINDS[name])` gives a net of each kind that every feature must take.
"""

import math
from dataclasses import replace

import numpy as np

from polycarve.model.net import PolytopeNet
from polycarve.model.outcomes import Label, Ramp, Scores, Sum
from polycarve.model.parts import Interval, Region
from polycarve.model.terms import Condition, IsCode, IsLevel, IsMissing, Plane, Rank, Term, Value
from polycarve.tables.schema import Column

HOSTILE = ["a b", "a-b", "a_b", "select", "2x", "年齢", "o'clock", "x*/y", "<b>", 'q"q', "l\nb"]
HOSTILE += ["</script>", "and", "back\\slash", "??/", "`t`", "%s", "{x}"]
EXTREMES = [0.0, 0.0, 5e-324, -5e-324, 1e-310, -2.3e-308, 1e300, -1e300, 1.7e308]
CODES = (-9.0, 99.0)

KINDS = {
    "rules-2": {"combine": "first", "classes": 2, "rich": True},
    "rules-3": {"combine": "first", "classes": 3, "rich": True},
    "votes-3": {"combine": "vote", "classes": 3},
    **{
        f"{name}-{classes or 'number'}": {
            "combine": combine,
            "classes": classes,
            "sums": True,
            "rich": True,
        }
        for name, combine in (("card", "vote"), ("tree", "first"))
        for classes in (2, 3, 0)
    },
}


def random_net(
    seed,
    combine="first",
    numbers=4,
    categories=2,
    classes=3,
    regions=5,
    planes=7,
    hostile=False,
    sums=False,
    rich=False,
    extreme=False,
):
    """Return a random net; one with `classes=0` predicts a number.

    Without `sums`, ordered rules give labels and votes give whole points. With it, outcomes have
    terms, bends and ramps, and two classes get a random positive class and cut-off. With `rich`,
    columns have limits, special codes and ordered levels, and some planes test one column. With
    `extreme`, half of the thresholds are 0, subnormal or huge.
    """
    rng = np.random.default_rng(seed)
    sums = sums or not classes
    words = [str(w) for w in rng.permutation(HOSTILE)] if hostile else []
    names = (words + [f"c{j}" for j in range(numbers + categories)])[: numbers + categories]
    levels = tuple(words[-3:]) if hostile else ("red", "green", "blue")
    labels = tuple((words[4:] + [f"k{k}" for k in range(classes)])[:classes])
    columns = [
        Column(name, fill=round(rng.normal(), 1), scale=1.0, low=-3.0, high=3.0)
        for name in names[:numbers]
    ] + [Column(name, "category", levels=levels) for name in names[numbers:]]
    pool = [Value(j) for j in range(numbers)]
    pool += [IsLevel(j, k) for j in range(numbers, len(columns)) for k in range(3)]
    pool += [IsMissing(j) for j in range(0, len(columns), 2)]
    if rich:
        for j in range(0, numbers, 2):
            fill = min(max(columns[j].fill, -1.5), 2.0)
            columns[j] = replace(columns[j], limits=(-1.5, 2.0), fill=fill)
        for j in range(1, min(numbers, 3)):
            columns[j] = replace(columns[j], special=CODES)
            pool.append(IsCode(j, CODES[j - 1]))
        if categories:
            columns[-1] = replace(columns[-1], ordered=True, fill=1.0)
            pool.append(Rank(len(columns) - 1))
    positive = int(rng.integers(2)) if sums and classes == 2 else 1
    made = {}

    def number():
        return round(rng.normal(), int(rng.choice([1, 2, 17]))) or 0.5

    def terms(least, most):
        count = rng.integers(min(least, len(pool)), min(most, len(pool)) + 1)
        return tuple(Term(pool[i], number()) for i in rng.choice(len(pool), count, replace=False))

    def new_plane(simple):
        threshold = float(rng.choice(EXTREMES)) if extreme and rng.random() < 0.5 else number() / 2
        plane = Plane(terms(1, 5), threshold)
        if simple:
            source = plane.terms[0].input
            weight = float(rng.choice([1, 1, -1])) if isinstance(source, Value) else 1.0
            threshold = threshold if isinstance(source, Value) else 0.5
            plane = Plane((Term(source, weight),), threshold)
        return made.setdefault(plane, len(made))

    def ramp():
        shared = made and rng.random() < 0.2
        plane = int(rng.integers(len(made))) if shared else new_plane(rng.random() < 0.6)
        return Ramp(plane, number(), bool(rng.integers(2)))

    def outcome(long):
        if sums:
            outputs = [positive] if classes == 2 else range(classes or 1)
            parts = [
                Sum(k, number(), terms(2, 8), tuple(ramp() for _ in range(rng.integers(1, 5))))
                if long
                else Sum(k, number(), terms(0, 2), tuple(ramp() for _ in range(rng.random() < 0.2)))
                for k in outputs
                if long or k == outputs[0] or rng.random() < 0.5
            ]
            return Scores(tuple(parts))
        if combine == "vote":
            votes = rng.integers(-3, 4, classes) * (rng.random(classes) < 0.6)
            votes[rng.integers(classes)] = rng.choice([-2, 1, 3])
            return Scores(tuple(Sum(k, float(vote)) for k, vote in enumerate(votes) if vote))
        p = rng.dirichlet(np.ones(classes))
        return Label(int(p.argmax()), tuple(p.tolist()))

    chains, chain = [], []
    for _ in range(regions):
        chain = chain[: rng.integers(0, 2)]
        for p in rng.choice(planes, min(planes, rng.integers(1, 3)), replace=False):
            if all(p != q for q, _ in chain):
                chain = [*chain, (int(p), bool(rng.integers(2)))]
        chains.append(chain)
    used = dict.fromkeys(p for chain in chains for p, _ in chain)
    used = {p: new_plane(rich and rng.random() < 0.4) for p in used}
    body = [
        Region(tuple(Condition(used[p], side) for p, side in chain), outcome(long=False))
        for chain in chains
    ]
    default = Region((), outcome(long=True))
    return PolytopeNet(
        tuple(columns),
        labels,
        tuple(made),
        tuple(body),
        default,
        combine,
        point_scale=0.5 if classes and (sums or combine == "vote") else 1.0,
        positive=positive,
        cutoff=float(rng.choice([0.0, number()])) if sums and classes == 2 else 0.0,
        interval=None if classes else Interval((-3.0, -1.0, 0.0, 1.5, 4.0), 0.5, 1.0, 0.1),
    )


def term_value(net, term, row):
    source = term.input
    column, cell = net.columns[source.column], float(row[source.column])
    if isinstance(source, Value):
        if math.isnan(cell) or cell in column.special:
            return column.fill
        low, high = column.limits or (-math.inf, math.inf)
        return low if cell < low else high if cell > high else cell
    if isinstance(source, Rank):
        return column.fill if math.isnan(cell) or cell < 0 else cell
    if isinstance(source, IsMissing):
        return float(math.isnan(cell))
    return float(cell == (source.level if isinstance(source, IsLevel) else source.code))


def plane_sum(net, plane, row, total=0.0):
    for term in plane.terms:
        total += term.weight * term_value(net, term, row)
    return total


def sum_value(net, part, row):
    total = plane_sum(net, part, row, part.constant)
    for index, weight, above in part.ramps:
        plane = net.planes[index]
        past = plane_sum(net, plane, row) - plane.threshold
        past = past if above else -past
        total += weight * (past if past > 0 else 0.0)
    return total


def reference_regions(net, row):
    """The regions whose outcomes one encoded row gets, in the order in which they are added."""
    fires = [plane_sum(net, plane, row) > plane.threshold for plane in net.planes]
    inside = [r for r in net.regions if all(fires[p] == side for p, side in r.conditions)]
    return [*inside, net.default][:1] if net.combine == "first" else [net.default, *inside]


def reference_points(net, row):
    """Each output's score for one encoded row, straight from the definition."""
    points = [0.0] * (len(net.classes) or 1)
    for region in reference_regions(net, row):
        for part in region.outcome.sums:
            points[part.output] += sum_value(net, part, row)
    return points


def reference_index(net, row):
    """The class of one encoded row, straight from the definition."""
    if isinstance(net.default.outcome, Label):
        return reference_regions(net, row)[0].outcome.index
    points = reference_points(net, row)
    if len(points) == 2:
        lead = points[net.positive] - points[1 - net.positive]
        return net.positive if lead > net.cutoff else 1 - net.positive
    return max(range(len(points)), key=points.__getitem__)


def random_rows(net, rows, seed=0):
    """Encoded rows, with missing cells, special codes and unseen levels."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, len(net.columns))).round(2)
    for j, column in enumerate(net.columns):
        if column.kind == "category":
            X[:, j] = rng.integers(-1, len(column.levels), rows)
        for code in column.special:
            X[rng.random(rows) < 0.08, j] = code
    X[rng.random(X.shape) < 0.08] = np.nan
    return X


def boundary_rows(net, per_plane=20, seed=0):
    """Encoded rows on each plane, each limit and the cut-off, and on the neighbouring floats."""
    found = [random_rows(net, per_plane, seed)]

    def add(X, j, on):
        with np.errstate(over="ignore"):
            for cells in (on, np.nextafter(on, np.inf), np.nextafter(on, -np.inf)):
                X[:, j] = np.nan_to_num(cells)
                found.append(X.copy())

    for p, plane in enumerate(net.planes):
        free = [t for t in plane.terms if isinstance(t.input, Value) and t.weight]
        for source, weight in free[-1:]:
            X = random_rows(net, per_plane, seed + p)
            X[:, source.column] = 0
            on = [(plane.threshold - plane_sum(net, plane, row)) / weight for row in X]
            add(X, source.column, np.array(on))
    for j, column in enumerate(net.columns):
        for limit in column.limits or ():
            add(random_rows(net, 2, seed + j), j, np.full(2, limit))
    return np.concatenate([*found, cutoff_rows(net, per_plane // 4, seed)])


def cutoff_rows(net, pairs=5, seed=0):
    """Pairs of encoded rows with different labels that are one float apart in one column.

    Only nets whose scores have terms or ramps have such rows away from their planes.
    """
    numbers = [source.column for source in net.inputs if isinstance(source, Value)]
    found = []
    if net.classes and numbers and any(part.terms or part.ramps for part in net.sums):
        for k, low in enumerate(random_rows(net, 4 * pairs, seed)):
            j, high = numbers[k % len(numbers)], low.copy()
            low[j], high[j] = -4.0, 4.0
            label = reference_index(net, low)
            if len(found) == 2 * pairs or reference_index(net, high) == label:
                continue
            middle = low.copy()
            for _ in range(80):
                middle[j] = (low[j] + high[j]) / 2
                (low if reference_index(net, middle) == label else high)[j] = middle[j]
            found += low, high
    return np.array(found).reshape(-1, len(net.columns))
