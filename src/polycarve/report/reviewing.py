"""The report: gathers its figures and fills its page."""

from typing import Any

import numpy as np

from polycarve.errors import PolycarveError
from polycarve.model import text
from polycarve.model.arguments import row_weights
from polycarve.model.counts import count_rules, with_support
from polycarve.model.net import PolytopeNet, as_net
from polycarve.model.parts import shared_prefix
from polycarve.plot.marks import SMALLEST_GROUP
from polycarve.plot.rows import Rows, read_rows
from polycarve.reasons.overview import overview
from polycarve.report import form, measures
from polycarve.report.page import Page, render
from polycarve.report.pictures import pictures
from polycarve.tables.encode import label_frame
from polycarve.tables.frames import Encoded

_WIDEST_MATRIX = 30  # classes
_MOST_COLUMNS = 15
_LONGEST_REPEAT = 60  # characters


def report(
    model: Any,
    X: Any,
    y: Any,
    sample_weight: Any = None,
    *,
    show_rows: bool = False,
    title: str = "Model report",
) -> Page:
    """Make one page on which a reviewer can read, try and print a model.

    Parameters
    ----------
    model : PolytopeNet or fitted estimator
    X : table of shape (rows, columns)
    y : array-like of shape (rows,)
        The true labels. Rows without one are left out and counted.
    sample_weight : array-like of shape (rows,), optional
        Weights the scores, supports, confusion matrix and calibration.
    show_rows : bool
        Draw a marker for each row. By default the pictures pool rows in groups of 5 or more.
    title : str

    Returns
    -------
    Page
        Write it with `.save(path)`.
    """
    net = as_net(model)
    if X is None or y is None:
        raise PolycarveError("A report measures a model on labelled rows. Pass both X and y.")
    whole = read_rows(net, X, y)
    labelled = whole.labels < len(net.classes)
    if not labelled.all():  # tell missing labels from those that are no class
        labelled = label_frame(y).factors(0)[0] >= 0
    weights = row_weights(sample_weight, len(labelled))
    kept = np.flatnonzero(labelled & (weights > 0))
    if not len(kept):
        raise PolycarveError("The table has no row with a label and a weight. Pass at least one.")
    labels, weights = whole.labels[kept], weights[kept]
    cells = whole.cells if len(kept) == len(labelled) else np.asfortranarray(whole.cells[kept])
    data = Rows(cells, labels, whole.classes[: max(len(net.classes), labels.max() + 1)])
    scores = measures.score(net, data, weights)
    counted = with_support(net, count_rules(net, Encoded(cells), data.model_labels(net), weights))
    tables = [data] if cells is whole.cells else [data, whole]
    origins = {measures.origin(net, rows) for rows in tables}
    shuffled = overview(net, X).importance.items()
    sums = (plane for plane in net.planes if not text.is_level_set(plane))
    return render(
        "report.html",
        title=title,
        net=net,
        classes=data.classes,
        rows=len(kept),
        unlabelled=int((~labelled).sum()),
        weighted=sample_weight is not None,
        origin="training" if "training" in origins else origins.pop(),
        scores=scores,
        confusion=scores.confusion.tolist() if len(net.classes) <= _WIDEST_MATRIX else None,
        confusions=measures.confusions(scores.confusion, 10),
        by_class=measures.by_class(scores.confusion),
        rules=_rules(counted),
        bracketed=any(term.kind != "value" for plane in sums for term in plane.terms),
        importance=[(name, share) for name, share in shuffled if share][:_MOST_COLUMNS],
        pictures=pictures(counted, data, weights, pooled=not show_rows),
        pool=0 if show_rows else SMALLEST_GROUP,
        fields=form.fields(net),
        payload=form.payload(net),
    )


def _rules(net: PolytopeNet) -> list[dict[str, Any]]:
    """Describe each rule. A long opening that it shares is named by the rule that first has it."""
    found: list[dict[str, Any]] = []
    since: list[int] = []  # for each condition of the last rule, the rule that brought it
    before = net.default
    for number, region in (*enumerate(net.regions, 1), (0, net.default)):
        shared = shared_prefix(before.conditions, region.conditions)
        since = since[:shared] + [number] * (len(region.conditions) - shared)
        long = len(text.format_conditions(net, region.conditions[:shared])) > _LONGEST_REPEAT
        found.append(
            {
                "number": number,
                "label": text.favoured_class(net, region),
                "outcome": text.format_outcome(net, region),
                "conditions": [text.condition_pieces(net, c) for c in region.conditions],
                "shared": shared * long,
                "since": since[shared - 1] if shared else None,
                "support": region.support,
                "precision": region.precision if number or net.combine == "first" else None,
            }
        )
        before = region
    return found
