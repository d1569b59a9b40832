"""The what-if form: its fields, and the model as its script needs it."""

import re
from dataclasses import asdict
from typing import Any

import numpy as np
from markupsafe import Markup
from matplotlib.ticker import MaxNLocator

from polycarve.export.languages.javascript import to_javascript
from polycarve.model.net import PolytopeNet
from polycarve.model.text import format_value
from polycarve.plot import columns
from polycarve.plot.rows import ENOUGH_FOR_MEDIANS, typical_row
from polycarve.report.card import numbered_rules
from polycarve.tables.cells.words import GAP_WORDS, GAPS
from polycarve.tables.schema import SECONDS_IN, UNSEEN, Column

_MOST_OPTIONS = 40  # of more levels, those that the model does not name are left out


def evaluator(net: PolytopeNet) -> Markup:
    """Return the exported JavaScript as statements, which cannot end the script that holds them."""
    return Markup(re.sub(r"^export ", "", to_javascript(net), flags=re.MULTILINE))


def fields(net: PolytopeNet, cells: np.ndarray) -> list[dict[str, Any]]:
    """Describe a field for each column that the net reads. None starts at a row of the table."""
    found = []
    for j in net.used_columns:
        column = net.columns[j]
        field: dict[str, Any] = {"position": j, "column": column}
        if column.kind == "number":
            known = columns.amounts(column, cells[:, j])
            field["start"] = _written(column, _start(column, known))
            field["reading"] = _reading(column, known)
        else:
            few = len(column.levels) <= _MOST_OPTIONS or column.required
            named = columns.told_apart(net, j)
            codes = range(len(column.levels)) if few else named[named >= 0].astype(int).tolist()
            start = _common_level(column, cells[:, j])
            field["options"] = [(code, column.levels[code]) for code in codes]
            if not column.required:
                field["options"] += (UNSEEN, "(any other)"), ("NaN", "(missing)")
            field["start"] = start if start in codes else UNSEEN
        found.append(field)
    return found


def _start(column: Column, known: np.ndarray) -> float:
    """Return the training median; for typed rules, which have none, the table's in two digits."""
    if column.fill or column.low is not None or len(known) < ENOUGH_FOR_MEDIANS:
        return column.fill
    middle = float(np.median(known))
    return float(round(middle) if column.date else f"{middle:.2g}")


def _common_level(column: Column, cells: np.ndarray) -> int:
    """Return the training median of ordered levels, or else the table's commonest level."""
    if column.ordered or len(cells) < ENOUGH_FOR_MEDIANS:
        return round(column.fill)
    return int(typical_row([column], cells[:, None])[0])


def _written(column: Column, number: float) -> str:
    """Write a value as the training table would have."""
    text = format_value(column, number)
    return text.replace(".", ",") if column.spelling.decimal == "," else text


def _reading(column: Column, known: np.ndarray) -> dict[str, Any]:
    """Return what the script needs to read a number's cell, and to tell if it is a usual one."""

    def ends(pair: tuple[float, float] | None) -> list[list] | None:
        return pair and [[end, _written(column, end)] for end in pair]

    return {
        **asdict(column.spelling),
        "date": column.date,
        "seconds": SECONDS_IN.get(column.spelling.time_unit or ""),
        "special": column.special,
        "required": column.required,
        "range": ends(_usual_range(column, known)),
        "limits": ends(column.limits),
    }


def _usual_range(column: Column, known: np.ndarray) -> tuple[float, float] | None:
    """Return the training range; for typed rules, a round one that gives no row's cell away."""
    if column.low is not None and column.high is not None:
        return column.low, column.high
    if len(known) < ENOUGH_FOR_MEDIANS or not np.ptp(known):
        return None
    ticks = MaxNLocator(4, steps=[1, 2, 5, 10]).tick_values(known.min(), known.max())
    return float(f"{ticks[0]:.12g}"), float(f"{ticks[-1]:.12g}")


def payload(net: PolytopeNet) -> dict[str, Any]:
    """Return what the script needs to word the evaluator's answer."""
    return {
        "width": len(net.columns),
        "classes": [str(label) for label in net.classes],
        "positive": net.positive,
        "scores": net.gives_scores,
        "rules": numbered_rules(net),
        "missing": sorted(GAPS | GAP_WORDS),
    }
