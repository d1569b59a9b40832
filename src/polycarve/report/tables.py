"""What the report shows beside an evaluation's own tables: the slider, and the reason codes."""

from collections import Counter
from typing import Any

import numpy as np

from polycarve.evaluation.reason_codes import ReasonCodes, Wording
from polycarve.evaluation.results import Evaluation, Heading, ResultTable
from polycarve.model.arguments import class_index
from polycarve.model.net import PolytopeNet
from polycarve.model.text import format_level
from polycarve.tables.frames import Encoded

_REASONS = 4  # a row, as a letter usually gives
_REASON_ROWS = 20_000  # enough for a share to within 0.7%


def slider(result: Evaluation) -> dict[str, Any] | None:
    """Return the fine table of cut-offs as text, and the positions of the marked ones."""
    if result.curve is None:
        return None
    current, best = (result.curve.column(mark) for mark in ("current", "best"))
    return {
        "cells": result.curve.cells(),
        "best": best.index(True),
        "current": current.index(True) if any(current) else None,
    }


def reason_table(
    net: PolytopeNet, cells: np.ndarray, weights: np.ndarray, wording: Wording | None, against: Any
) -> ResultTable | None:
    """Count the reasons of the encoded rows that get the unfavourable class, if there is one."""
    if against is None and wording is None and (len(net.classes) != 2 or not net.used_columns):
        return None
    codes = ReasonCodes.of(net, wording, against)
    adverse = net.positive if against is None else class_index(net, against)
    name = format_level(net.classes[adverse])
    rows = np.flatnonzero((net.predict_index(cells, encoded=True) == adverse) & (weights > 0))
    rows = np.random.default_rng(0).permutation(rows)[:_REASON_ROWS]
    first, among = Counter[str](), Counter[str]()
    for reasons, weight in zip(
        codes.choose(Encoded(cells[rows]), _REASONS),
        weights[rows] / weights[rows].sum(),
        strict=True,
    ):
        first[reasons[0]] += weight
        among.update(dict.fromkeys(filter(None, reasons), weight))
    order = sorted(among, key=lambda reason: (first[reason], among[reason]), reverse=True)
    headings = (
        Heading("reason", "reason"),
        Heading("first", "first", ".1%", "The share of those rows whose main reason it is."),
        Heading("among", f"among the first {_REASONS}", ".1%", "The share that are given it."),
    )
    about = (
        f"A row's reasons are the columns that push it furthest towards {name}, in words for a "
        f"letter. The table counts them over the rows that are given {name}."
    )
    found = tuple({"reason": r, "first": float(first[r]), "among": among[r]} for r in order)
    notes = () if found else (f"No row is given {name} for a reason in its columns.",)
    return ResultTable("Reason codes", about, headings, found, notes)
