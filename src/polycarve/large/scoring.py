"""A model's score on a labelled table, in one pass."""

from functools import partial
from typing import NamedTuple

import numpy as np

from polycarve.files.notes import Findings
from polycarve.large.parts import Batch, Parts, Place
from polycarve.model.counts import count_answers, count_rules
from polycarve.model.net import PolytopeNet
from polycarve.model.tally import Tally
from polycarve.tables.encode import encode, encode_labels
from polycarve.tables.fingerprint import row_hashes
from polycarve.tables.frames import Encoded
from polycarve.tables.infer import as_level
from polycarve.tables.schema import Level


class Score(NamedTuple):
    """What some rows say of a net."""

    tally: Tally
    counts: np.ndarray  # see `count_rules`
    hashed: np.ndarray  # the sum of the hashes of the rows that have weight
    strays: int  # rows whose label is no class
    stray: Level | None  # the first such label
    findings: Findings

    def merge(self, other: "Score") -> "Score":
        """Return the score of both sets of rows."""
        return Score(
            self.tally.merge(other.tally),
            self.counts + other.counts,
            self.hashed + other.hashed,
            self.strays + other.strays,
            self.stray if self.strays else other.stray,
            self.findings + other.findings,
        )


def score_batch(net: PolytopeNet, batch: Batch, place: Place = (0, 0)) -> Score:
    """Score rows that are at hand."""
    cells, labels = encode(net.columns, batch.frame), encode_labels(net.classes, batch.target)
    weights = np.ones(len(labels)) if batch.weights is None else batch.weights
    strays, stray = np.flatnonzero(labels < 0), None
    if len(strays):
        (code,), values = batch.target.take(strays[:1]).factors(0)
        stray = as_level(values[code]) if code >= 0 else None
    return Score(
        count_answers(net, cells, labels, weights),
        count_rules(net, Encoded(cells), labels, weights),
        row_hashes(cells.T, labels)[weights > 0].sum(dtype=np.uint64, keepdims=True),
        len(strays),
        stray,
        batch.findings,
    )


def score_parts(net: PolytopeNet, parts: Parts) -> Score:
    """Score a table of any length, and issue the reader's notes."""
    score = parts.fold("scoring", partial(score_batch, net), Score.merge)
    score.findings.report()
    return score
