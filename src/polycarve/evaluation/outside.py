"""Counts the rows that lie outside a net's data polytope."""

from collections import Counter
from dataclasses import dataclass, replace

import numpy as np

from polycarve.evaluation.results import Evaluation
from polycarve.evaluation.tally import Additive
from polycarve.model.data_polytope import faults_by_column, polytope_columns
from polycarve.model.net import PolytopeNet
from polycarve.model.text import format_name

_MOST_NAMED = 3


@dataclass(frozen=True)
class OutsideCounts(Additive):
    """How many rows lie outside, and how often each column, by position, is at fault."""

    rows: int
    faults: Counter[int]

    @classmethod
    def of(cls, net: PolytopeNet, cells: np.ndarray) -> "OutsideCounts":
        """Count encoded rows, of shape (rows, columns)."""
        if net.data_polytope is None:
            return cls(0, Counter())
        faults = faults_by_column(net, cells.T, len(cells))
        counts = zip(polytope_columns(net), faults.sum(axis=1).tolist(), strict=True)
        return cls(int(faults.any(axis=0).sum()), +Counter(dict(counts)))

    def added_to(self, net: PolytopeNet, result: Evaluation) -> Evaluation:
        """Return an evaluation with the count, which its table of drift also states."""
        if net.data_polytope is None:
            return result
        tables = dict(result.tables)
        if drift := tables.get("drift"):
            words = f"Rows unlike the training rows: {self.rows:,} ({self.rows / result.rows:.1%})"
            notes = [f"{words}, where up to about 1% is usual."]
            if worst := sorted(self.faults, key=lambda j: (-self.faults[j], j))[:_MOST_NAMED]:
                named = (f"{format_name(net.columns[j].name)} ({self.faults[j]:,})" for j in worst)
                notes.append(f"Most often at fault: {', '.join(named)}. See predict --outside.")
            tables["drift"] = replace(drift, notes=(*drift.notes, *notes))
        return replace(result, tables=tables, outside=self.rows)
