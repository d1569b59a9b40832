"""How the text states probabilities: a rule's own, a risk, or the scale of the points."""

import math
from collections.abc import Iterator
from decimal import Decimal
from typing import NamedTuple

import numpy as np

from polycarve.model.evaluate.plain import rule_labels
from polycarve.model.odds import even_odds_offsets, rule_probabilities, scale_of
from polycarve.model.outcomes import Label
from polycarve.model.parts import Structure
from polycarve.model.text.lines import Line, sentence
from polycarve.model.text.phrases import joined
from polycarve.model.text.spelling import format_level, format_number, format_share

_RARE = 0.25  # below this share of the rows, a class is shown as a risk
_TABLE_ENTRIES = 15
_TABLE_STEPS = (1, 2, 5, 10, 20, 50, 100, 200, 500, 1000)  # points between two entries


def probability_facts(net: Structure, label: Label, full: bool) -> list[str]:
    """Write the probability of a rule's class, and then those of its nearest rivals."""
    if not label.probabilities or len(net.classes) == 1:
        return []
    (_, own), *others = _brief_probabilities(label, full).items()
    rivals = (f"{format_level(net.classes[k])} {format_number(p)}" for k, p in others)
    return [f"p = {format_number(own)}", *rivals]


def spread(listed: dict[int, float], classes: int) -> list[float]:
    """Return every class's probability: those not listed share what is left equally."""
    left = max(1 - sum(listed.values()), 0.0) / max(classes - len(listed), 1)
    return [listed.get(k, left) for k in range(classes)]


def _brief_probabilities(label: Label, full: bool) -> dict[int, float]:
    """Return the probability of the label's class, then those of its nearest rivals."""
    p = list(label.probabilities)
    rivals = sorted((k for k in range(len(p)) if k != label.index), key=lambda k: -p[k])
    if not full:
        chosen = [k for k in rivals[:-1][:2] if p[k] >= 0.05 or p[k] > p[label.index]]
        for digits in range(2, 13):
            listed = {k: round(p[k], digits) for k in (label.index, *chosen)}
            read = spread(listed, len(p))
            # Rounding must not change the likeliest class, nor make a possible one impossible.
            if (
                read.index(max(read)) == p.index(max(p))
                and all(after > 1e-14 for before, after in zip(p, read, strict=True) if before)
                and sum(read) < 1 + 1e-9
            ):
                return listed
    return {k: p[k] for k in (label.index, *(rivals if len(p) > 2 else ()))}


class Risks(NamedTuple):
    """The positive class's probability by rule number, and the cut-off, as percentages."""

    by_rule: list[str]
    cutoff: str


def risks(net: Structure) -> Risks | None:
    """Return the risks, if the positive class is so rare that they say more than the labels."""
    regions = net.numbered_regions
    if len(net.classes) != 2 or not net.regions:
        return None
    if not all(r.label and r.label.probabilities for r in regions):
        return None
    exact, flagged = rule_probabilities(net)[:, net.positive], rule_labels(net) == net.positive
    supports = np.array([region.support or 0.0 for region in regions])
    rare = supports @ exact < _RARE * supports.sum()
    if not (rare or (flagged.mean() <= _RARE and exact.min() < _RARE)):
        return None
    for digits in range(2, 13):
        shown = np.array([_rounded(p, digits) for p in exact.tolist()])
        low, high = shown[~flagged].max(initial=0), shown[flagged].min(initial=2)
        if low < high:
            middles = (round((low + min(high, 1)) / 2, places) for places in range(1, 16))
            cutoff = next((c for c in (0.5, *middles) if low <= c < high), low)
            return Risks(list(map(_percent, shown)), _percent(cutoff))
    return None


def _rounded(probability: float, digits: int) -> float:
    """Round to some digits of the distance from 0 or from 1, so that neither is reached."""
    if probability <= 0.5:
        return float(f"{probability:.{digits}g}")
    return float(1 - Decimal(f"{1 - probability:.{digits}g}"))


def _percent(share: float) -> str:
    return f"{Decimal(repr(float(share))).scaleb(2).normalize():f}%"


class PointScale(NamedTuple):
    """The points that double the odds, and those at even odds. `exact` if they need no rounding."""

    to_double: float
    even: float
    exact: bool


def scale(net: Structure) -> PointScale | None:
    """Return the scale of a net's points, unless they do not move the odds."""
    if not 1e-100 < net.point_scale < 1e100:
        return None
    offsets, two = net.point_offsets, len(net.classes) == 2
    even = -float(net.lead(np.array(offsets))) / net.point_scale if offsets and two else 0.0
    to_double, short = float(f"{math.log(2) / net.point_scale:.8g}"), float(f"{even:.8g}")
    exact = scale_of(to_double) == net.point_scale and tuple(offsets) == (
        even_odds_offsets(net.point_scale, short, net.positive) if two else ()
    )
    return PointScale(to_double, short, exact)


def softmax_line(net: Structure) -> Line:
    """Return the exact formula for the probabilities."""
    formula = [["probabilities:"], [f"softmax({format_number(net.point_scale)} * points"]]
    if net.point_offsets:
        offsets = joined([[format_number(offset)] for offset in net.point_offsets])
        offsets[0][0] = "+ [" + offsets[0][0]
        offsets[-1][0] += "]"
        formula += offsets
    formula[-1][0] += ")"
    return Line(formula)


def risk_table(net: Structure) -> Iterator[Line]:
    """Yield the risk at each total, for a card of whole points that is added up on paper."""
    stated = scale(net)
    if not stated or net.is_ordered or not net.has_whole_points:
        return
    terms = [term for part in net.sums for term in part.terms]
    weights = [*(part.constant for part in net.sums), *(term.weight for term in terms)]
    reach = stated.to_double * math.log2(99)  # from a risk of 1% to one of 99%
    base = float(net.rule_constants()[0, net.positive])
    ranks = (term for term in terms if term.input.is_rank)
    weights += (t.weight * len(net.columns[t.input.column].levels) for t in ranks)
    least = max(sum(w for w in weights if w < 0) + max(base, 0), stated.even - reach)
    most = min(sum(w for w in weights if w > 0) + min(base, 0), stated.even + reach)
    if not 1 <= most - least < 10_000 or abs(most) > 10_000:
        return
    step = next(step for step in _TABLE_STEPS if most - least < step * _TABLE_ENTRIES)
    totals = range(math.ceil(least / step) * step, math.floor(most) + 1, step)
    odds = (2 ** ((total - stated.even) / stated.to_double) for total in totals)
    yield sentence("# points" + "".join(f"{total:>6}" for total in totals))
    yield sentence("# risk  " + "".join(f"{format_share(o / (1 + o)):>6}" for o in odds))
