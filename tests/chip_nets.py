"""Nets with every mix of the features that decide the size of integer C."""

from dataclasses import replace

import numpy as np

from polycarve.model.net import PolytopeNet
from polycarve.model.outcomes import Label, Ramp, Scores, Sum
from polycarve.model.parts import Region
from polycarve.model.terms import Condition, IsCode, IsLevel, IsMissing, Plane, Rank, Term, Value
from polycarve.tables.schema import Column

# Bytes, ADC counts, signed and far readings, long counters, and fractions.
RANGES = [(0, 200), (0, 4095), (-3000, 900), (90_000, 99_000), (0, 10**8), (-1.5, 2.3), (7.2, 7.3)]


def chip_net(seed):
    """Return a random net, in which each feature is present or absent by chance."""
    rng = np.random.default_rng(seed)

    def maybe(chance=0.5):
        return bool(rng.random() < chance)

    def pick(items):
        return items[rng.integers(len(items))]

    ranges = RANGES[: pick([1, 2, 3, 7, 7])] if maybe(0.8) else [pick(RANGES)]
    codes, limited, scale = maybe(0.3), maybe(0.7), pick([1, 3, 10, 40])
    columns, pool = [], []
    for j in range(pick([1, 4, 12, 70])):
        low, high = pick(ranges)
        fill, whole = rng.uniform(low, high), isinstance(high, int)
        column = Column(f"c{j}", fill=round(fill) if whole else fill, integer=whole)
        limits = (low, high - j * whole) if limited and high - j > fill else None
        columns.append(replace(column, low=low, high=high, scale=(high - low) / 4, limits=limits))
        pool.append(Value(j))
        if codes and maybe():
            columns[j] = replace(columns[j], special=(-99999.0, -7777.0 - j))
            pool.append(IsCode(j, -99999.0))
    for j in range(len(columns), len(columns) + pick([0, 0, 1, 3])):
        columns.append(Column(f"c{j}", "category", 1.0, tuple("abcde"), ordered=maybe(0.3)))
        pool += [Rank(j)] if columns[j].ordered else [IsLevel(j, 1), IsLevel(j, 3), IsMissing(j)]
    rows = chip_rows(columns, 9, seed)
    planes = []

    def terms(count):
        sources = [pool[k] for k in rng.permutation(len(pool))[:count]]
        spreads = [columns[s.column].scale if isinstance(s, Value) else 1 for s in sources]
        return tuple(map(Term, sources, (rng.normal(size=len(sources)) / spreads).tolist()))

    def typical(part):
        return sum(
            w * source.read(columns[source.column], rows[:, source.column]) for source, w in part
        )

    def plane(most):
        part = terms(rng.integers(1, most + 1))
        planes.append(Plane(part, float(np.mean(typical(part)))))
        return len(planes) - 1

    classes, has_terms, has_ramps, longest = (
        pick([0, 2, 2, 3, 9]),
        maybe(0.7),
        maybe(),
        pick([1, 6]),
    )
    gives_labels = bool(classes) and maybe(0.25)

    def outcome(length):
        if gives_labels:
            return Label(int(rng.integers(classes)))
        outputs = [1] if classes == 2 else [k for k in range(classes or 1) if not k or maybe()]
        sums = []
        for k in outputs:
            part = terms(length * has_terms)
            ramps = [Ramp(plane(4), rng.normal(), maybe()) for _ in range(length // 2 * has_ramps)]
            constant = int(rng.integers(-3, 4)) - float(np.mean(typical(part)))
            sums.append(Sum(k, constant, part, tuple(ramps)))
        return Scores(tuple(sums))

    regions = [
        Region(
            tuple(Condition(plane(longest), maybe()) for _ in range(pick([1, 1, 2]))),
            outcome(pick([0, 0, 2])),
        )
        for _ in range(pick([0, 1, scale, 3 * scale]))
    ]
    default = Region((), outcome(scale + 1))
    combine = "first" if gives_labels or maybe(0.3) else "vote"
    parts = tuple(columns), tuple(range(classes)), tuple(planes), tuple(regions)
    return PolytopeNet(*parts, default, combine)


def chip_rows(columns, count, seed=0):
    """Encoded rows within the columns' ranges, with missing cells, codes and unseen levels."""
    rng = np.random.default_rng(seed)
    rows = np.empty((count, len(columns)))
    for cells, column in zip(rows.T, columns, strict=True):
        if column.levels:
            cells[:] = rng.integers(-1, len(column.levels), count)
        else:
            cells[:] = rng.uniform(column.low, column.high, count).round(0 if column.integer else 9)
        for code in (np.nan, *column.special):
            cells[rng.random(count) < 0.05] = code
    return rows


def raw_readings(rows):
    """Whole encoded rows as `m_predict_raw` takes them."""
    return np.nan_to_num(rows, nan=-(2**31)).astype(np.int32)
