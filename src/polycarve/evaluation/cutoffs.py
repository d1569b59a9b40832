"""What each cut-off would do: the rows accepted, the errors of each kind, and their cost."""

import math
from typing import Any

import numpy as np

from polycarve.evaluation.numerals import shortest_between
from polycarve.evaluation.ranking import Histogram
from polycarve.evaluation.results import Heading, ResultTable
from polycarve.evaluation.tally import ClassTally
from polycarve.model.cutoffs import log_odds_at_zero
from polycarve.model.net import PolytopeNet

_FEW, _MANY = 10, 200  # cut-offs to read, and for curves and sliders
_JUST_ABOVE = 1e-12  # a net flags the rows above its cut-off, and the table those at it too


def cutoff_table(
    net: PolytopeNet, tally: ClassTally, costs: np.ndarray | None, positive: str, fine: bool
) -> ResultTable:
    """Return some ten cut-offs for reading, or with `fine` some 200 for curves and sliders.

    The cheapest of all possible cut-offs is among them, and so is the model's own.
    `costs` is by class, and `positive` is the positive class as it is printed.
    """
    (ranking,) = tally.rankings
    miss, alarm = (1.0, 1.0) if costs is None else costs[[net.positive, 1 - net.positive]].tolist()
    # At position k, the rows from the k-th lowest score up are given the positive class.
    missed = np.append(0, np.cumsum(ranking.actual))
    alarms = np.append(np.cumsum(ranking.negatives[::-1])[::-1], 0)
    flagged = np.append(np.cumsum(ranking.weight[::-1])[::-1], 0)
    cost = (miss * missed + alarm * alarms) / flagged[0]

    cutoffs = _spread(ranking, fine)
    possible = np.flatnonzero(np.append(-np.inf, ranking.scores) < 1)  # none lies above 1
    best = int(possible[cost[possible].argmin()])
    cutoffs.setdefault(best, _cutoff_at(ranking, best))
    own = tally.confusion[:, net.positive].sum()
    current = int(np.abs(flagged - own).argmin())
    if math.isclose(flagged[current], own, abs_tol=flagged[0] * 1e-4):
        cutoffs[current] = _own_cutoff(net, ranking, current)
    else:  # typed rules whose labels do not follow their probabilities
        current = -1

    def row(k: int) -> dict[str, Any]:
        caught, marks = missed[-1] - missed[k], {"best": k == best, "current": k == current}
        return {
            "cutoff": cutoffs[k],
            "points": _points(net, cutoffs[k]),
            "accepted": share(flagged[0] - flagged[k], flagged[0]),
            "flagged": share(flagged[k], flagged[0]),
            "false_negatives": float(missed[k]),
            "false_positives": float(alarms[k]),
            "true_positive_rate": share(caught, missed[-1]),
            "false_negative_rate": share(missed[k], missed[-1]),
            "false_positive_rate": share(alarms[k], alarms[0]),
            "precision": share(caught, flagged[k]),
            "rate_among_accepted": share(missed[k], flagged[0] - flagged[k]),
            "cost": float(cost[k]),
            **marks,
            "mark": ", ".join(mark for mark, applies in marks.items() if applies),
        }

    headings = (
        Heading("cutoff", "cut-off", ".6g", f"Rows get {positive} from this probability up."),
        *([Heading("points", "points", ".1f", "The same, in points.")] if net.gives_scores else []),
        Heading("accepted", "accepted", ".1%", f"The share of rows that do not get {positive}."),
        Heading("false_negative_rate", "missed", ".1%", f"Of the rows of {positive}, accepted."),
        Heading("false_positive_rate", "false alarms", ".1%", "Of the other rows, not accepted."),
        Heading("precision", "precision", ".1%", f"Of the rows given {positive}, truly so."),
        Heading("cost", "cost a row", ".4f", "The cost of all mistakes, divided by the rows."),
        Heading("mark", ""),
    )
    about = (
        f"A row gets {positive} from the cut-off up, and is accepted below it. A missed row of "
        f"{positive} costs {miss:g} and a false alarm {alarm:g}. The best cut-off is the cheapest "
        "on these rows, so its cost is a little too low for new ones."
    )
    title = f"Cut-offs (a missed {positive} costs {miss:g}, a false alarm {alarm:g})"
    return ResultTable(title, about, headings, tuple(map(row, sorted(cutoffs))))


def _spread(ranking: Histogram, fine: bool) -> dict[int, float]:
    """Return cut-offs that pass about equal weights of rows, by their positions."""
    if fine:
        positions = [*ranking.quantile_positions(_MANY).tolist(), len(ranking.scores)]
        return {k: _cutoff_at(ranking, k) for k in positions}
    found = {}
    for k in ranking.quantile_positions(_FEW)[1:].tolist():
        # Two digits are easier to read, and may pass a few rows more or fewer.
        exact = _cutoff_at(ranking, k)
        near = float(f"{exact:.2g}") if exact < 0.9 else round(1 - float(f"{1 - exact:.1g}"), 15)
        found[int(np.searchsorted(ranking.scores, near))] = near
    return found


def _cutoff_at(ranking: Histogram, k: int) -> float:
    """Return a short cut-off from which the `k`-th lowest score is the first to be flagged."""
    low = ranking.scores[k - 1] if k else 0.0
    high = ranking.scores[k] if k < len(ranking.scores) else max(1.0, np.nextafter(low, 2))
    return 0.5 if low < 0.5 <= high else shortest_between(low, high, "high")


def _own_cutoff(net: PolytopeNet, ranking: Histogram, k: int) -> float:
    """Return the net's cut-off as a probability, if it flags from the `k`-th lowest score up."""
    log_odds = net.point_scale * net.cutoff + log_odds_at_zero(net)
    own = (1 + math.tanh(log_odds / 2)) / 2 + _JUST_ABOVE
    fits = net.gives_scores and own < 1 and np.searchsorted(ranking.scores, own) == k
    return own if fits else _cutoff_at(ranking, k)


def _points(net: PolytopeNet, probability: float) -> float | None:
    if not (net.gives_scores and net.point_scale and 0 < probability < 1):
        return None
    return (math.log(probability / (1 - probability)) - log_odds_at_zero(net)) / net.point_scale


def share(part: float, whole: float) -> float | None:
    """Return a part of some weight as a share, or None if there is no weight."""
    return min(max(float(part / whole), 0.0), 1.0) if whole > 0 else None
