"""One rule, on the axes of its own planes."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Rectangle
from matplotlib.ticker import MaxNLocator

from polycarve.errors import PolycarveError
from polycarve.model import text
from polycarve.model.net import PolytopeNet, as_net
from polycarve.model.planes import is_cut, is_level_set, plane_sums
from polycarve.model.terms import Condition
from polycarve.model.text.phrases import condition_pieces
from polycarve.plot import canvas, marks
from polycarve.plot.palette import COLOURS, FAINT, INK, MUTED, REST
from polycarve.plot.pies import pies
from polycarve.plot.rows import KeyedRows, read_rows, sample
from polycarve.plot.rule_rows import rule_rows

_LONGEST_NAME = 44  # letters of a condition on an axis


class _Gauge(NamedTuple):
    """A condition as an axis. It holds on the `side` (+1 or -1) of `threshold`."""

    values: np.ndarray
    holds: np.ndarray
    threshold: float
    side: int
    name: str
    binary: bool = False
    date: bool = False
    limits: tuple[float, float] = (-0.5, 1.5)

    def framed(self, in_play: np.ndarray, own: np.ndarray, pooled: bool) -> "_Gauge":
        """Return the gauge with limits that hold the threshold and the bulk of two sets of rows."""
        every, inside = (marks.trimmed(self.values[rows], pooled) for rows in (in_play, own))
        far = np.quantile(inside, [0.1, 0.9]) if len(inside) else ()
        low, high = marks.span(every, self.threshold, *far)
        least = (high - low) / 12
        limits = min(low, self.threshold - least), max(high, self.threshold + least)
        return self if self.binary else self._replace(limits=limits)

    def inside(self) -> tuple[float, float]:
        return self.threshold, self.limits[self.side > 0]

    def bins(self, count: int) -> tuple[np.ndarray, float]:
        """Return each row's bin, counted from the threshold so that none straddles it."""
        width = (self.limits[1] - self.limits[0]) / count
        if self.binary or marks.is_coarse(self.values):  # else bins would hold 0, 1 or 2 values
            width = float(np.ceil(width))
        away = np.abs(self.values - self.threshold) / width
        # Values on the threshold belong to one side, whose bins must close the other way.
        closed = self.holds == self.holds[self.values == self.threshold].any()
        steps = np.where(closed, np.floor(away), np.maximum(np.ceil(away) - 1, 0)) + 0.5
        return steps * np.where(self.holds, self.side, -self.side), width


def rule(
    model: Any,
    number: int,
    X: Any = None,
    y: Any = None,
    *,
    conditions: Sequence[int] | None = None,
    pooled: bool = False,
    legend: bool = True,
    ax: Axes | None = None,
) -> Axes:
    """Draw one rule with the sums of its planes as the axes, however many columns they read.

    Two conditions make the rule a shaded corner; one gives a histogram. Pale rows are out of
    play: they fail a condition that is not drawn, or an earlier rule takes them. So the other
    rows in the shade are exactly the rule's. Among over ten classes only its own has a colour.

    Parameters
    ----------
    model : PolytopeNet or fitted estimator
    number : int
        The rule's printed number, from 1.
    X, y : table and labels, optional
    conditions : one or two ints, optional
        Which conditions to draw, counted from 1. The default is those that exclude most rows.
    pooled : bool
        Pool the rows into pies or bars, so that no single row shows.
    legend : bool
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.axes.Axes
    """
    net = as_net(model)
    region = net.numbered_region(number)
    if not region.conditions:
        raise PolycarveError(f"Rule {number} has no conditions, so it has no planes to draw.")
    data = read_rows(net, X, y)
    drawn, in_play, own = rule_rows(net, number, data.cells, conditions)
    idle = ~in_play
    shown = [
        _gauge(net, region.conditions[c], data.cells).framed(in_play, own, pooled) for c in drawn
    ]
    label = None if net.is_regressor else net.favoured_class(region)
    notes = [_shaded_note(net, data.take(own), label)] if len(data.cells) else []
    if len(drawn) < len(region.conditions):
        notes.append(f"Showing {len(drawn)} of {len(region.conditions)} conditions")
    if idle.any():
        notes.append(f"Out of play: {idle.sum():,}")
    key = data.key
    if len(key.names) > len(COLOURS):
        data = replace(data, labels=np.where(data.labels == label, data.labels, REST))

    ax = canvas.prepare(ax)
    notes.append((_bars if len(shown) == 1 else _corner)(ax, shown, data, idle, pooled))
    present = {*np.unique(data.labels[in_play]).tolist(), *([] if label is None else [label])}
    if legend and present:
        order = sorted(present, key=lambda k: (k == REST, k))
        handles = key.dots(order)
        names = ["other classes" if k == REST else key.names[k] for k in order]
        if idle.any() and not pooled and len(shown) == 2:
            handles, names = [*handles, canvas.dot(FAINT)], [*names, "out of play"]
        canvas.side_legend(ax, handles, names)
    _frame(ax, shown, MUTED if label is None else key.colour(label))
    title = f"Rule {number} gives {text.format_outcome(net, region)}"
    canvas.heading(ax, title, ". ".join(notes).strip())
    return ax


def _shaded_note(net: PolytopeNet, own: KeyedRows, label: int | None) -> str:
    note = f"Shaded: {canvas.counted(len(own.cells), 'row')}"
    if not own.labelled or not len(own.cells):
        return note
    if own.actual is not None:
        known = own.actual[~np.isnan(own.actual)]
        # The mean of a few rows would give their values away.
        enough = len(known) >= marks.SMALLEST_GROUP
        return f"{note}, with a mean of {canvas.number(known.mean())}" if enough else note
    assert label is not None
    if net.gives_scores and len(net.classes) == 2:
        label = net.positive  # as on the card
    share = text.format_share(float(np.mean(own.labels == label)))
    return f"{note}, {share} {net.classes[label] if net.gives_scores else 'right'}"


def _gauge(net: PolytopeNet, condition: Condition, cells: np.ndarray) -> _Gauge:
    plane = net.planes[condition.plane]
    sums = plane_sums(net.columns, plane.terms, cells)
    holds = (sums > plane.threshold) == condition.fires
    pieces = condition_pieces(net, condition)
    count = canvas.fitting(pieces, _LONGEST_NAME)
    start, left = " ".join(pieces[:count]), len(pieces) - count
    if is_level_set(plane):
        name = f"{start} and {left} more}}" if left else start
        return _Gauge(holds.astype(float), holds, 0.5, 1, name, True)
    printed, comparison = text.as_printed(net, condition)
    values = sums if printed is plane else -sums
    limit = f"{comparison} {text.format_number(printed.threshold)}"
    name = f"{start} + ({left} more terms) {limit}" if left > 1 else " ".join(pieces)
    side = 1 if comparison.startswith(">") else -1
    plain = is_cut(printed) and printed.terms[0].weight == 1
    date = plain and net.columns[printed.terms[0].input.column].date
    return _Gauge(values, holds, printed.threshold, side, name, date=date)


def _corner(ax: Axes, gauges: list[_Gauge], data: KeyedRows, idle: np.ndarray, pooled: bool) -> str:
    points = np.column_stack([gauge.values for gauge in gauges])
    visible = marks.within(points, np.array([gauge.limits for gauge in gauges]))
    if pooled:
        counts = zip(gauges, marks.pie_grid(ax), strict=True)
        steps, widths = zip(*(g.bins(2 if g.binary else n) for g, n in counts), strict=True)
        grid = np.array([gauge.threshold for gauge in gauges]), np.array(widths)
        live = visible & ~idle
        drawn = pies(ax, points[live], data.labels[live], data.key, np.floor(steps).T[live], grid)
        return marks.rows_note((~idle).sum(), drawn, pooled)
    for a, gauge in enumerate(gauges):
        if gauge.binary or marks.is_coarse(gauge.values):
            shifts = marks.jitter(len(points), a)
            strays = ((gauge.values + shifts - gauge.threshold) * gauge.side > 0) != gauge.holds
            points[:, a] += np.where(strays, -shifts, shifts)
    grey, live = (np.flatnonzero(visible & part) for part in (idle, ~idle))
    kept = live[sample(data.labels[live], marks.MAX_POINTS)]
    grey = grey[sample(data.labels[grey], marks.MAX_POINTS // 4)]
    ax.scatter(
        points[grey, 0], points[grey, 1], s=7, color=FAINT, alpha=0.6, linewidths=0, zorder=2
    )
    marks.scatter(ax, points[kept], data.labels[kept], data.key)
    return marks.rows_note((~idle).sum(), len(live), pooled)


def _bars(ax: Axes, gauges: list[_Gauge], data: KeyedRows, idle: np.ndarray, pooled: bool) -> str:
    (gauge,) = gauges
    live = ~idle & marks.within(gauge.values[:, None], np.array([gauge.limits]))
    steps, width = gauge.bins(30)
    places, group = np.unique(steps[live], return_inverse=True)
    classes, counts = marks.tally(group, data.labels[live])
    small = pooled & (counts.sum(axis=1) < marks.SMALLEST_GROUP)
    counts[small] = 0
    where, thickness = gauge.threshold + places * width, width * (0.6 if gauge.binary else 1)
    for k, heights, tops in zip(classes, counts.T, counts.cumsum(axis=1).T, strict=True):
        some = heights > 0
        style: dict[str, Any] = {"color": data.key.colour(k), "ec": "white", "lw": 0.4, "zorder": 3}
        ax.bar(where[some], heights[some], thickness, (tops - heights)[some], **style)
    ax.yaxis.set_major_locator(MaxNLocator(6, integer=True, steps=[1, 2, 5, 10]))
    ax.set_ylim(0, 1.05 * counts.sum(axis=1).max(initial=1))
    notes = [f"Bars of under {marks.SMALLEST_GROUP} rows are left out."] if small.any() else []
    if outside := (~idle).sum() - live.sum():
        notes.append(f"Out of view: {outside:,}.")
    return " ".join(notes)


def _frame(ax: Axes, gauges: list[_Gauge], shade: str) -> None:
    ax.set_xlim(gauges[0].limits)
    if len(gauges) == 2:
        ax.set_ylim(gauges[1].limits)
    left, right = gauges[0].inside()
    bottom, top = gauges[1].inside() if len(gauges) == 2 else ax.get_ylim()
    fill = canvas.tint(shade)
    ax.add_artist(Rectangle((left, bottom), right - left, top - bottom, fc=fill, zorder=0))
    ax.plot(
        [left, left, right][: len(gauges) + 1],
        [top, bottom, bottom][: len(gauges) + 1],
        color=INK,
        lw=1.3,
        zorder=2.9,
    )
    for gauge, ruler, line in zip(
        gauges, (ax.xaxis, ax.yaxis), (ax.axvline, ax.axhline), strict=False
    ):
        line(gauge.threshold, color=INK, lw=0.5, ls=(0, (5, 4)), alpha=0.6)
        if gauge.binary:
            ruler.set_ticks([0, 1], ["no", "yes"])
        else:
            canvas.number_ticks(ruler, gauge.date)
    canvas.name_axes(ax, gauges[0].name, gauges[1].name if len(gauges) == 2 else "rows")
