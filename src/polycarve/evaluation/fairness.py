"""Tables that set groups or periods side by side: their measures, and their rates and ratios."""

from collections.abc import Mapping
from typing import Any

from polycarve.evaluation.breakdowns import ROWS
from polycarve.evaluation.cutoffs import share
from polycarve.evaluation.measures import headings
from polycarve.evaluation.results import Evaluation, Heading, ResultTable
from polycarve.evaluation.tally import ClassTally, Tally

_SHOWN = ("accuracy", "auc", "ks", "log_loss", "cost", "rmse", "mae", "r2", "bias", "psi")
_STEADY_ROWS = 30  # a smaller group's rate is too noisy to judge the others by
_MOST_NAMED = 5


def group_table(
    by: str, groups: Mapping[str, Evaluation], tallies: Mapping[str, Tally], positive: str | None
) -> ResultTable:
    """Return a line of measures for each group. `by` names the column."""
    rows, reasons = [], dict[tuple[str, str], list[str]]()
    for name, group in groups.items():
        row: dict[str, Any] = {"group": name, "rows": tallies[name].weight}
        if positive:
            ranking = tallies[name].answers.calibration
            for key, sums in (("expected", ranking.expected), ("actual", ranking.actual)):
                row[key] = float(sums.sum() / ranking.weight.sum()) if group.labelled else None
        rows.append(row | {key: measure.value for key, measure in group.measures.items()})
    named = headings(positive or "a class")
    named["psi"] = named["psi"]._replace(title="PSI")
    shown = [key for key in _SHOWN if any(row.get(key) is not None for row in rows)]
    for name, group in groups.items():
        for key in _SHOWN:
            if key != "psi" and key in group.measures and (reason := group.measures[key].reason):
                reasons.setdefault((named[key].title, reason), []).append(name)
    rates = [
        Heading("expected", "expected", ".1%", f"The mean probability of {positive}."),
        Heading("actual", "actual", ".1%", f"The share of rows that truly have {positive}."),
    ]
    labelled = any(group.labelled for group in groups.values())
    columns = [Heading("group", by), ROWS, *(rates if positive and labelled else [])]
    about = "The same measures for each group or period. Those of a small group are noisy."
    if "psi" in shown:
        about += " Chance alone gives a PSI of about 9 divided by its rows."
    return ResultTable(
        f"Measures by {by}",
        about,
        (*columns, *(named[key] for key in shown)),
        tuple(rows),
        _notes(reasons) if labelled else (),
    )


def fairness_table(by: str, tallies: Mapping[str, Tally], k: int, positive: str) -> ResultTable:
    """Return each group's rates of acceptance and error. `k` is the positive class's position."""
    rates = [
        Heading("accepted", "accepted", ".1%", f"The share of rows that do not get {positive}."),
        Heading("flagged", f"given {positive}", ".1%", "The share of rows that do."),
    ]
    if any(tally.labelled for tally in tallies.values()):
        rates += [
            Heading("false_negative_rate", "missed", ".1%", f"Of rows of {positive}, accepted."),
            Heading("false_positive_rate", "false alarms", ".1%", "Of other rows, not accepted."),
        ]
    rows = [{"group": name, **_rates(tally, k)} for name, tally in tallies.items()]
    columns, reasons = [Heading("group", by)], dict[tuple[str, str], list[str]]()
    for rate in rates:
        known = [row for row in rows if row[rate.key] is not None]
        steady = [row for row in known if tallies[row["group"]].rows >= _STEADY_ROWS]
        highest = max((row[rate.key] for row in steady or known), default=0)
        for row in rows:
            value = row[rate.key]
            row[f"{rate.key}_ratio"] = value / highest if value is not None and highest else None
            if value is None:
                reason = "no row has the class that it is a share of"
                reasons.setdefault((f"rate of {rate.title}", reason), []).append(row["group"])
            elif not highest:
                reason = "the highest rate is 0"
                reasons.setdefault((f"ratio of {rate.title}", reason), []).append(row["group"])
        columns += [rate, Heading(f"{rate.key}_ratio", "ratio", ".2f")]
    about = (
        f"Each ratio divides a group's rate by the highest of any group of {_STEADY_ROWS} rows or "
        "more. By the four-fifths rule, a ratio under 0.8 in the rate of the favourable answer "
        "calls for a closer look."
    )
    return ResultTable(f"Rates by {by}", about, tuple(columns), tuple(rows), _notes(reasons))


def _rates(tally: Tally, k: int) -> dict[str, Any]:
    assert isinstance(tally.answers, ClassTally)
    shares, confusion = tally.given / tally.given.sum(), tally.answers.confusion
    positives, negatives = confusion[k], confusion[1 - k] + confusion[-1]
    return {
        "rows": tally.weight,
        "accepted": float(shares[1 - k]),
        "flagged": float(shares[k]),
        "false_negative_rate": share(positives[1 - k], positives.sum()),
        "false_positive_rate": share(negatives[k], negatives.sum()),
    }


def _notes(reasons: Mapping[tuple[str, str], list[str]]) -> tuple[str, ...]:
    """Word the groups that lack a figure, given them by its title and the reason."""
    titles: dict[tuple[str, str], list[str]] = {}
    for (title, reason), names in reasons.items():
        more = f" and {len(names) - _MOST_NAMED} more" if len(names) > _MOST_NAMED else ""
        titles.setdefault((", ".join(names[:_MOST_NAMED]) + more, reason), []).append(title)
    return tuple(f"No {', '.join(t)} for {names}: {why}." for (names, why), t in titles.items())
