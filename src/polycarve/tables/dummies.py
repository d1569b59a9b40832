"""Find sets of dummy columns: flags of which exactly one is on in every row."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np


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
    """

    sets: list[frozenset[int]]
    off: frozenset[int]

    @classmethod
    def among(cls, flags: Mapping[int, int], names: list[str], rows: int) -> "Dummies":
        """Find the sets, given `as_bits` of each column that holds only 0 and 1."""
        used = [j for j in flags if flags[j]]
        sets = _runs(used, flags, rows)
        # A set's columns usually stand together. If they do not, their names start alike.
        others = sorted(set(used).difference(*sets), key=names.__getitem__)
        return cls(sets + _runs(others, flags, rows), frozenset(flags).difference(used))

    def merge(self, other: "Dummies") -> "Dummies":
        """Return the sets that hold in the rows of both."""
        sets = [
            a | b
            for a in self.sets
            for b in other.sets
            if a & b and a - b <= other.off and b - a <= self.off
        ]
        return Dummies(sets, self.off & other.off)

    def numbers(self) -> dict[int, int]:
        """Return the number of each dummy column's set, from 0."""
        sets = sorted(sorted(columns) for columns in self.sets if len(columns) > 1)
        return {j: number for number, columns in enumerate(sets) for j in columns}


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
