"""Curves that judge a model: error against size, calibration, ROC and gains."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, NullLocator, PercentFormatter, StrMethodFormatter

from polycarve.errors import PolycarveError, check_choice
from polycarve.evaluation.results import Evaluation
from polycarve.evaluation.rows import evaluate_rows
from polycarve.model.net import as_net
from polycarve.plot import canvas
from polycarve.plot.palette import COLOURS, FAINT, INK, MUTED

_LINE, _MARK = COLOURS[0], COLOURS[5]
_KEY = "The diagonal is guessing, and the dot is the model's own cut-off."
_MEASURES = {"error": "error", "log_loss": "log-loss"}


def path(model: Any, *, measure: str = "error", ax: Axes | None = None) -> Axes:
    """Draw the held-out error at each size that the learner tried, and mark the model's size.

    Parameters
    ----------
    model : fitted estimator, or a net that was fitted
    measure : {"error", "log_loss"}
        For a number, the error is the RMSE, and there is no log-loss.
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.axes.Axes
    """
    net = as_net(model)
    check_choice("measure", measure, ["error"] if net.is_regressor else _MEASURES)
    points = getattr(model, "path_", None) or (net.training and net.training.path)
    if not points:
        raise PolycarveError("This model has no size path. Only a fitted model stores one.")
    sizes, scores = np.array(sorted((max(p.size, 1), getattr(p, measure)) for p in points)).T
    ax = canvas.prepare(ax)
    ax.plot(sizes, scores, "o", color=_LINE, ms=4.5, mec="white", mew=0.5, zorder=3, clip_on=False)
    size = max(net.size, 1)
    ax.axvline(size, color=_MARK, lw=1.2, ls=(0, (4, 3)))
    # Models of different kinds take turns, so a line through all of them would zigzag.
    best = scores <= np.fmin.accumulate(scores)
    ax.plot(sizes[best], scores[best], color=_LINE, lw=1.6)
    late = size**2 > sizes[0] * sizes[-1]
    ax.annotate(
        f"this model: {net.size}",
        (size, 1),
        (-5 if late else 5, 0),
        ax.get_xaxis_transform(),
        "offset points",
        ha="right" if late else "left",
        va="top",
        size=9,
        color=INK,
    )
    ax.set_xscale("log")
    ax.xaxis.set_major_locator(LogLocator(subs=(1, 3) if sizes[-1] > 100 else (1, 2, 5)))
    ax.xaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
    ax.xaxis.set_minor_locator(NullLocator())
    canvas.number_ticks(ax.yaxis)
    if measure == "error" and not net.is_regressor:
        ax.yaxis.set_major_formatter(PercentFormatter(1))
    ax.set_ylim(0, 1.15 * scores[np.isfinite(scores)].max(initial=0) or 0.01)
    ax.grid(axis="y", color=FAINT, lw=0.5, alpha=0.6)
    name = "RMSE" if net.is_regressor else _MEASURES[measure]
    canvas.name_axes(ax, "size (stored numbers)", f"held-out {name}")
    note = (
        "Each dot is a model that the fit tried. The line joins those that beat all smaller ones."
    )
    canvas.heading(ax, f"{name[0].upper()}{name[1:]} against size", note)
    return ax


def calibration(
    model: Any, X: Any, y: Any, sample_weight: Any = None, *, ax: Axes | None = None
) -> Axes:
    """Draw what happens against what the model expects, in the bands of `polycarve.evaluate`.

    With two classes that is the rate of the positive one, and with more the rate at which the
    label is right, each with a 95% interval. For a number it is the mean.

    Parameters
    ----------
    model : PolytopeNet or fitted estimator
    X, y : table and labels
    sample_weight : array-like of shape (rows,), optional
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.axes.Axes
    """
    return draw_calibration(_evaluated(model, X, y, sample_weight), ax)


def roc(model: Any, X: Any, y: Any, sample_weight: Any = None, *, ax: Axes | None = None) -> Axes:
    """Draw the share of the positive class that is caught against the share of false alarms.

    The model must have two classes. The parameters are those of `calibration`.
    """
    return draw_roc(_evaluated(model, X, y, sample_weight), ax)


def gains(model: Any, X: Any, y: Any, sample_weight: Any = None, *, ax: Axes | None = None) -> Axes:
    """Draw the share of the positive class that is caught against the share of all rows flagged.

    The model must have two classes. The parameters are those of `calibration`.
    """
    return draw_gains(_evaluated(model, X, y, sample_weight), ax)


def _evaluated(model: Any, X: Any, y: Any, sample_weight: Any) -> Evaluation:
    result = None if y is None else evaluate_rows(model, X, y, sample_weight)
    if result is None or not result.labelled:
        raise PolycarveError("This picture needs the true labels. Pass X and y.")
    return result


def draw_calibration(result: Evaluation, ax: Axes | None = None) -> Axes:
    """Draw the bands of an evaluation of labelled rows."""
    bands, rates = result.tables["bands"], "accuracy" in result.measures
    expected, actual, rows = (np.array(bands.column(k)) for k in ("expected", "actual", "rows"))
    ax = canvas.prepare(ax)
    ax.scatter(expected, actual, 15 + 35 * rows / rows.max(), _LINE, edgecolors="white", zorder=3)
    if rates:
        ax.vlines(expected, bands.column("low"), bands.column("high"), color=_LINE, lw=1, alpha=0.6)
    ends = (*ax.get_xlim(), *ax.get_ylim())
    _diagonal(ax, min(ends), max(ends), rates)
    if rates:
        subject = "the label given" if result.positive is None else result.positive
        canvas.name_axes(ax, f"probability of {subject}", "share observed")
    else:
        canvas.name_axes(ax, "mean prediction", "mean target")
    note = "Each dot is a band of rows. On the diagonal, what the model expects is what happens."
    canvas.heading(ax, "Calibration", f"{note} Bars are 95% intervals." if rates else note)
    return ax


def draw_roc(result: Evaluation, ax: Axes | None = None) -> Axes:
    """Draw the ROC curve of an evaluation."""
    ax = _caught(result, "false_positive_rate", "share of the other rows flagged", ax)
    canvas.heading(
        ax, "ROC curve", f"The area under the curve is the AUC, {result.auc:.3f}. {_KEY}"
    )
    return ax


def draw_gains(result: Evaluation, ax: Axes | None = None) -> Axes:
    """Draw the gains curve of an evaluation."""
    ax = _caught(result, "flagged", "share of all rows flagged", ax)
    canvas.heading(ax, "Gains", f"Rows are flagged from the highest score down. {_KEY}")
    return ax


def _caught(result: Evaluation, across: str, name: str, ax: Axes | None) -> Axes:
    """Draw the share of the positive class that each cut-off catches, against another share."""
    if result.curve is None:
        raise PolycarveError("This curve needs a model of two classes. Draw its calibration.")
    if result.auc is None:
        raise PolycarveError("This curve needs rows of both classes. Pass a larger table.")
    x, y = (np.array(result.curve.column(key)) for key in (across, "true_positive_rate"))
    current = np.array(result.curve.column("current"))
    ax = canvas.prepare(ax)
    ax.plot(x, y, color=_LINE, lw=1.8)
    ax.plot(x[current], y[current], "o", color=_MARK, mec="white", ms=7)
    _diagonal(ax, -0.03, 1.03, True)
    canvas.name_axes(ax, name, f"share of {result.positive} caught")
    return ax


def _diagonal(ax: Axes, low: float, high: float, shares: bool) -> None:
    ax.plot([low, high], [low, high], color=MUTED, lw=0.8, ls=(0, (4, 3)), zorder=1)
    ax.set(xlim=(low, high), ylim=(low, high))
    for ruler in (ax.xaxis, ax.yaxis):
        canvas.number_ticks(ruler)
        if shares:
            ruler.set_major_formatter(lambda share, _: f"{100 * share:.6g}%")
