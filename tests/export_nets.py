"""Nets and tables that strain an export, and the tools that the export tests need."""

import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pytest
from nets import KINDS, boundary_rows, random_net

from polycarve.model.net import PolytopeNet
from polycarve.model.outcomes import Label, Ramp, Scores, Sum
from polycarve.model.parts import Region
from polycarve.model.terms import Condition, IsLevel, IsMissing, Plane, Term, Value
from polycarve.tables.encode import decode
from polycarve.tables.schema import Column

WARNINGS = ["-Wall", "-Wextra", "-pedantic", "-Wshadow", "-Wconversion", "-Werror"]


def need(program):
    if not shutil.which(program):
        pytest.skip(f"{program} is not installed")
    return program


def slow(cases):
    return [pytest.param(case, marks=pytest.mark.slow) for case in cases]


def as_table(net, rows):
    """Encoded rows as the user's own cells."""
    return [decode(net.columns, row) for row in rows]


def value(column, weight=1.0):
    return Term(Value(column), weight)


def votes(*points):
    return Scores(tuple(Sum(k, float(point)) for k, point in enumerate(points) if point))


def one_rule(columns, terms, threshold, classes=("no", "yes"), fires=True):
    plane, rule = Plane(tuple(terms), threshold), Region((Condition(0, fires),), Label(1))
    return PolytopeNet(tuple(columns), classes, (plane,), (rule,))


def formula(columns, terms, constant=0.0):
    """A regressor that is one sum."""
    default = Region((), Scores((Sum(0, constant, tuple(terms)),)))
    return PolytopeNet(tuple(columns), (), default=default, combine="vote")


def empty_default(combine):
    return Region((), votes() if combine == "vote" else Label(0))


def numbers(count):
    return tuple(Column(f"c{j}", fill=0.1, scale=1.0, low=-3.0, high=3.0) for j in range(count))


def tree(seed, leaves, combine="first", terms=1, drop=0.0, lopsided=False):
    """A tree as ordered regions. With `drop`, some leaves fall through to later rules."""
    rng = np.random.default_rng(seed)
    planes, paths = [], [()]
    while len(paths) < leaves:
        at = 0 if lopsided else rng.integers(len(paths))
        picks = rng.choice(6, terms, replace=False).tolist()
        weights = [1.0] if terms == 1 else rng.normal(size=terms).round(2).tolist()
        cut = -2 + 2 * len(paths) / leaves if lopsided else round(rng.normal(), 2)
        planes.append(Plane(tuple(map(value, picks, weights)), cut))
        other = (Condition(len(planes) - 1, False),) if rng.random() < 0.5 else ()
        paths[at : at + 1] = [(*paths[at], Condition(len(planes) - 1)), paths[at] + other]
    regions = [
        Region(path, Label(int(rng.integers(3))))
        if combine == "first"
        else Region(path, votes(*rng.integers(-2, 3, 3)))
        for path in paths
        if rng.random() >= drop
    ]
    parts = numbers(6), ("a", "b", "c"), tuple(planes), tuple(regions)
    return PolytopeNet(*parts, empty_default(combine), combine)


def long_plane(terms):
    weights = np.random.default_rng(terms).normal(size=terms).tolist()
    return one_rule(numbers(terms), map(value, range(terms), weights), 0.3)


def odd_planes(combine):
    """Planes with no terms, zero and repeated terms, and tests that every row passes."""
    columns = (*numbers(2), Column("k", "category", levels=("a", "b", "c")))
    a, b, gone = Term(IsLevel(2, 0), 1.0), Term(IsLevel(2, 1), 1.0), Term(IsMissing(2), 1.0)
    planes = (
        Plane((), -1.0),
        Plane((), 0.0),
        Plane((value(0, 0.0),), -0.5),
        Plane((a, a, value(0, 0.3), value(0, 0.1)), 1.7),
        Plane((a, gone), 0.5),
        Plane((b._replace(weight=-2.0),), -1.0),
        Plane((b,), 3.0),
        Plane((Term(IsMissing(0), 1.0),), 0.5),
        Plane((value(1, -1.0),), -0.1),
        Plane((a._replace(weight=0.1), Term(IsMissing(0), 0.2)), 0.3),
    )
    pairs = [(1, 3), (6, 0), (3, 2), (9, 0), (7, 4), (8, 5), (4, 0)]
    is_vote = combine == "vote"
    regions = [
        Region((Condition(p), Condition(q, r != 5)), votes(r % 3, 1) if is_vote else Label(r % 2))
        for r, (p, q) in enumerate(pairs)
    ]
    neither = (Condition(4, False), Condition(5, False), Condition(7, False))
    regions.insert(5, Region(neither, votes() if is_vote else Label(1)))
    default = Region((), votes(0, 1) if is_vote else Label(0))
    return PolytopeNet(columns, ("no", "yes"), planes, tuple(regions), default, combine)


def odd_sums():
    """Ramps on every odd plane, and numbers that a float32 takes for 1 or for 0."""
    net = odd_planes("vote")
    ramps = tuple(Ramp(p, 1 - p / 3, p % 2 == 0) for p in range(len(net.planes)) if p != 3)
    part = Sum(0, 1e-60, (value(0, 1.00000001), *net.planes[3].terms), ramps)
    return replace(net, default=Region((), Scores((part,))), cutoff=-0.3)


def straining_nets():
    """Nets by name, each with something that a converter could get wrong."""
    nets = {}
    for combine in ("first", "vote"):
        plain = random_net(0, combine)
        nets |= {
            f"{combine} hostile": random_net(1, combine, 9, 4, 4, 12, 14, hostile=True),
            f"{combine} two classes": replace(
                random_net(2, combine, classes=2), classes=(True, False)
            ),
            f"{combine} whole labels": replace(plain, classes=(10, -3, 7)),
            f"{combine} no rules": replace(plain, planes=(), regions=(), classes=(0.1, 2.0, -1.5)),
            f"{combine} one class": PolytopeNet(
                numbers(1), ("only",), default=empty_default(combine), combine=combine
            ),
            f"{combine} odd planes": odd_planes(combine),
            f"{combine} tree": tree(3, 30, combine, terms=2, drop=0.2),
        }
    card = random_net(4, "vote")
    nets["vote offsets"] = replace(card, point_offsets=(0.0, -1.5, 0.4))
    points = card.rule_constants()[1:] * 10**7
    large = [Region(r.conditions, votes(*own)) for r, own in zip(card.regions, points, strict=True)]
    nets["vote many points"] = replace(card, regions=tuple(large))
    nets["odd sums"] = odd_sums()
    nets |= {name: random_net(5, hostile=True, **kind) for name, kind in KINDS.items()}
    nets["last of 300 columns"] = one_rule(numbers(300), [value(299, 1.0)], 0.1, fires=False)
    return nets


def large_nets():
    """Nets of about size 2,048 in every shape, and 300 classes."""
    stumps = tree(5, 680)
    cuts = [Condition(p) for p in range(len(stumps.planes))]
    steps = [Region((cut,), votes(0, 1 - 2 * (p % 2), 0)) for p, cut in enumerate(cuts)]
    wide = tuple(Plane((value(p % 6, 1.0),), -4 + p / 400) for p in range(1020))
    return {
        "tree": tree(5, 600, drop=0.05),
        "lopsided tree": tree(6, 130, lopsided=True),
        "stumps": replace(
            stumps, regions=tuple(steps), default=empty_default("vote"), combine="vote"
        ),
        "one long rule": replace(
            stumps, planes=wide, regions=(Region(tuple(map(Condition, range(1020))), Label(1)),)
        ),
        "long plane": long_plane(800),
        "300 classes": random_net(7, classes=300, regions=40, planes=70),
        "26 classes of sums": random_net(8, "vote", 12, classes=26, sums=True, rich=True),
    }


def rows_for(net, most=600):
    """Rows on the planes and beside them."""
    rows = boundary_rows(net, max(1, min(8, most // (3 * len(net.planes) + 1))))
    rows = rows[(np.abs(np.nan_to_num(rows)) < 1e300).all(axis=1)]
    plain = Region((), votes() if net.gives_scores else Label(0))
    rows = np.concatenate(
        [
            rows[:: len(rows) // most + 1],
            boundary_rows(replace(net, planes=(), regions=(), default=plain), 100),
        ]
    )
    rows[np.abs(rows) == 5e-324] = 1e-300  # PostgreSQL refuses a product that underflows
    return rows


def build_and_run(folder, program, compiler, *flags):
    (folder / "main.c").write_text(program)
    subprocess.run([need(compiler), *flags, "main.c", "-o", "main"], cwd=folder, check=True)
    return subprocess.check_output([folder / "main"]).decode()
