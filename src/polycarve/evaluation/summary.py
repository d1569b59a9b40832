"""From tallies to an `Evaluation`."""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from operator import add

import numpy as np

from polycarve.evaluation import breakdowns, drift, fairness, measures
from polycarve.evaluation.cutoffs import cutoff_table
from polycarve.evaluation.grouping import GroupTallies
from polycarve.evaluation.results import Evaluation, Measure, ResultTable
from polycarve.evaluation.tally import ClassTally, NumberTally, Tally
from polycarve.model.net import PolytopeNet
from polycarve.model.text import format_level

_UNLABELLED = Measure(reason="the rows have no labels")


def positive_name(net: PolytopeNet) -> str | None:
    """Return the positive class as the rules print it, if the net has two classes."""
    return format_level(net.classes[net.positive]) if len(net.classes) == 2 else None


def summarise(
    net: PolytopeNet,
    folds: Sequence[Tally],
    costs: np.ndarray | None,
    weighted: bool,
    with_curve: bool = True,
) -> Evaluation:
    """Return the measures and tables of some tallies.

    There are several `folds` if several fits gave the answers. `costs` is by class.
    """
    tally, positive = reduce(add, folds), positive_name(net)
    found = _measures(net, tally, folds, costs)
    stability = drift.drift_table(net, tally.bins, tally.rows)
    score = [row["psi"] for row in stability.rows if row["column"] is None]
    found["psi"] = Measure(score[0]) if score else Measure(reason=drift.NO_SHARES)

    answers, tables, curve = tally.answers, dict[str, ResultTable](), None
    baseline, notes = "baseline", tuple[str, ...]()
    if tally.labelled and isinstance(answers, NumberTally):
        baseline = "the mean"
        tables["bands"] = breakdowns.prediction_bands(answers.calibration)
    elif tally.labelled and isinstance(answers, ClassTally):
        names = [format_level(label) for label in net.classes]
        weights = answers.confusion[:-1].sum(axis=1)
        commonest, cheapest = weights.argmax(), (weights * (1 if costs is None else costs)).argmax()
        baseline = f"always {names[commonest]}"
        if cheapest != commonest:
            notes = (f"The baseline's cost is that of always {names[cheapest]}, which is cheaper.",)
        tables["classes"] = breakdowns.class_table(answers, names)
        tables["confusion"] = breakdowns.confusion_table(answers, names)
        tables["bands"] = breakdowns.probability_bands(answers, positive)
        if positive:
            tables["cutoffs"] = cutoff_table(net, answers, costs, positive, fine=False)
        if positive and with_curve:
            curve = cutoff_table(net, answers, costs, positive, fine=True)
    if stability.rows:
        tables["drift"] = stability

    title = f"Score on {tally.labelled or tally.rows:,} {'weighted rows' if weighted else 'rows'}"
    title += f", with {positive} as the positive class" if positive else ""
    first = measures.measures_table(title, found, positive or "a class", baseline)
    label = net.classes[net.positive] if positive else None
    tables = {"measures": replace(first, notes=notes + first.notes), **tables}
    return Evaluation(tally.rows, tally.labelled, weighted, label, "unknown", found, tables, curve)


def _measures(
    net: PolytopeNet, tally: Tally, folds: Sequence[Tally], costs: np.ndarray | None
) -> dict[str, Measure]:
    positive = net.positive if len(net.classes) == 2 else None
    if not tally.labelled:
        names = measures.names(len(net.classes), costs is not None)
        return dict.fromkeys(names, _UNLABELLED)
    if isinstance(tally.answers, NumberTally):
        return measures.number_measures(tally.answers)
    each = [fold.answers for fold in folds if isinstance(fold.answers, ClassTally)]
    return measures.class_measures(tally.answers, each, positive, costs)


def with_groups(
    net: PolytopeNet, whole: Evaluation, by: str, found: GroupTallies, costs: np.ndarray | None
) -> Evaluation:
    """Add each group's evaluation, and the tables that compare them. `by` names the column."""
    tallies, positive = found.named(), positive_name(net)
    groups = {
        name: summarise(net, [tally], costs, whole.weighted, with_curve=False)
        for name, tally in tallies.items()
    }
    tables = {**whole.tables, "groups": fairness.group_table(by, groups, tallies, positive)}
    if positive:
        tables["fairness"] = fairness.fairness_table(by, tallies, net.positive, positive)
    if "drift" in tables:
        tables["drift"] = tables.pop("drift")  # last
    return replace(whole, tables=tables, groups=groups)
