"""Find sets of dummy columns: flags of which exactly one, or at most one, is on in every row."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

import numpy as np

from polycarve.tables.schema import Column

_STEM = re.compile(r"[^_=\[]+[_=\[]")  # as in `colour_red`, `colour=red` and `colour[T.red]`


def as_bits(on: np.ndarray) -> int:
    """Return Booleans of shape (rows,) as one integer, with a bit for each row."""
    return int.from_bytes(np.packbits(on).tobytes())


@dataclass(frozen=True)
class Dummies:
    """The sets of dummy columns in some rows.

    Attributes
    ----------
    sets : list of frozenset of int
        The columns of each set that are on in some row.
    off : frozenset of int
        The flags that are off in every row, and so could belong to any set.
    exclusive : list of frozenset of int
        Neighbours that are named alike and never on together, as when a level was dropped.
    """

    sets: list[frozenset[int]]
    off: frozenset[int]
    exclusive: list[frozenset[int]]

    @classmethod
    def among(cls, flags: Mapping[int, int], names: list[str], rows: int) -> "Dummies":
        """Find the sets, given `as_bits` of each column that holds only 0 and 1."""
        used = [j for j in flags if flags[j]]
        sets = _runs(used, flags, rows)
        # A set's columns usually stand together. If they do not, their names start alike.
        others = sorted(set(used).difference(*sets), key=names.__getitem__)
        sets += _runs(others, flags, rows)
        return cls(sets, frozenset(flags).difference(used), _exclusive_runs(flags, names))

    def merge(self, other: "Dummies") -> "Dummies":
        """Return the sets that hold in the rows of both."""
        sets = [
            a | b
            for a in self.sets
            for b in other.sets
            if a & b and a - b <= other.off and b - a <= self.off
        ]
        exclusive = [a & b for a in self.exclusive for b in other.exclusive if len(a & b) > 1]
        return Dummies(sets, self.off & other.off, exclusive)

    def mark(self, columns: Iterable[Column]) -> tuple[Column, ...]:
        """Return the columns, with each dummy's set as `one_hot` and `has_baseline`."""
        marked = list(columns)
        full = [members for members in self.sets if len(members) > 1]
        partial = [members.difference(self.off, *full) for members in self.exclusive]
        found = sorted((members for members in full + partial if len(members) > 1), key=min)
        for number, members in enumerate(found):
            for j in members:
                marked[j] = replace(marked[j], one_hot=number, has_baseline=members not in full)
        return tuple(marked)


def _runs(order: Iterable[int], flags: Mapping[int, int], rows: int) -> list[frozenset[int]]:
    """Return the runs of neighbours that cover every row once."""
    sets: list[frozenset[int]] = []
    run: list[int] = []
    covered = 0
    for j in order:
        while covered & flags[j]:
            covered ^= flags[run.pop(0)]
        run.append(j)
        covered |= flags[j]
        if covered.bit_count() == rows:
            sets.append(frozenset(run))
            run, covered = [], 0
    return sets


def _exclusive_runs(flags: Mapping[int, int], names: list[str]) -> list[frozenset[int]]:
    """Return the runs of neighbours whose names have one stem, and that share no row."""
    runs: list[list[int]] = []
    covered, last_stem = 0, None
    for j, bits in flags.items():
        stem = match[0] if (match := _STEM.match(names[j])) else None
        if stem is None or stem != last_stem or covered & bits:
            runs.append([])
            covered = 0
        runs[-1].append(j)
        covered, last_stem = covered | bits, stem
    return [frozenset(run) for run in runs if len(run) > 1]
