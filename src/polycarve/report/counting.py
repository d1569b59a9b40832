"""What a report keeps of a table of any length: exact sums, and samples to draw."""

from dataclasses import dataclass

import numpy as np

from polycarve.evaluation.rows import Counts, ScoredRows
from polycarve.evaluation.tally import Additive, WeightedRows
from polycarve.model.net import PolytopeNet
from polycarve.report.rule_table import RuleSums

_DRAWN_ROWS = 200_000
_REASON_ROWS = 20_000  # enough for a share to within 0.7%
_MOST_CELLS, _FEWEST_ROWS = 2**22, 1_000  # of a sample, which is shorter if the table is wide


@dataclass(frozen=True)
class Reservoir:
    """A uniform sample of at most `room` rows: those that drew the lowest lots."""

    rows: WeightedRows
    lots: np.ndarray  # shape (rows,)
    room: int

    @classmethod
    def of(cls, rows: WeightedRows, lots: np.ndarray, room: int) -> "Reservoir":
        """Keep the rows in their order, and all of them if they fit."""
        if len(lots) <= room:
            return cls(rows, lots, room)
        kept = np.sort(np.argpartition(lots, room)[:room])
        return cls(rows.take(kept), lots[kept], room)

    def __add__(self, other: "Reservoir") -> "Reservoir":
        pairs = zip(vars(self.rows).values(), vars(other.rows).values(), strict=True)
        rows = WeightedRows(*map(np.concatenate, pairs))
        return self.of(rows, np.append(self.lots, other.lots), self.room)


@dataclass(frozen=True)
class ReportCounts(Additive):
    """All that a report needs of some rows. These add up over the parts of a table."""

    counts: Counts
    rules: RuleSums
    drawn: Reservoir  # of the labelled rows
    refused: Reservoir  # of the rows that are given the unfavourable class


def count_part(
    against: int | None, net: PolytopeNet, part: ScoredRows, place: tuple[int, int]
) -> ReportCounts:
    """Count one part. `against` is the position of the class that gets reasons, if any does."""
    random, labelled = np.random.default_rng(place), part.rows.labelled
    room = max(_MOST_CELLS // max(len(net.columns), 1), _FEWEST_ROWS)

    def sample(rows: WeightedRows, most: int) -> Reservoir:
        return Reservoir.of(rows, random.random(len(rows.cells)), min(most, room))

    refused = part.rows.take(np.arange(0))
    if against is not None:
        refused = part.rows.where(net.predict_index(part.rows.cells, encoded=True) == against)
    return ReportCounts(
        Counts.of(net, part),
        RuleSums.of(net, labelled),
        sample(labelled, _DRAWN_ROWS),
        sample(refused, _REASON_ROWS),
    )
