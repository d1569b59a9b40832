"""Draws each column's shape: a line for a number, and bars for a category."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from polycarve.errors import PolycarveError
from polycarve.model.arguments import column_indices
from polycarve.model.contributions import importance_rows, importances
from polycarve.model.net import PolytopeNet, as_net
from polycarve.model.text import format_value
from polycarve.plot import canvas, columns, marks
from polycarve.plot.effects import Shape, find_shape
from polycarve.plot.key import Key
from polycarve.plot.palette import COLOURS, FAINT, INK, MUTED, colour, marker
from polycarve.plot.rows import read_rows, trial_rows

PANEL = (3.4, 2.3)  # inches, of one column among many
_MOST_PANELS = 24
_BARS = 30  # of the histogram
_BARS_HEIGHT = 0.14  # as a share of the axes
_MARGIN = 0.04  # beside a line, as a share of its length
_SLOT = 0.07  # the width for a missing cell or a special code, as a share of the axes
_SPREAD_NOTE = "Its effect depends on other columns."


def shape(model: Any, column: str | int, X: Any = None, *, ax: Axes | None = None) -> Axes:
    """Draw what one column does: the points that each of its values adds.

    For a column that has its own line in a scorecard, the picture is exactly that line. Where the
    effect depends on other columns, it is the mean over rows, and a shaded band holds the middle
    80% of them. Rules that give labels are drawn as the mean probability.

    Parameters
    ----------
    model : PolytopeNet or fitted estimator
    column : name or position
    X : table, optional
        Sets the range, adds a histogram, and gives the rows to average over. Without it, rows are
        drawn evenly from the training ranges.
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.axes.Axes
    """
    net = as_net(model)
    (j,) = column_indices(net, [column])
    if j not in net.used_columns:
        name = net.columns[j].name
        raise PolycarveError(f"The model does not read {name!r}, so it has no shape to draw.")
    cells = read_rows(net, X, None).cells
    found = find_shape(net, j, cells)
    ax = canvas.prepare(ax)
    note = draw_shape(ax, net, j, found, cells[:, j])
    if found.mean.shape[1] > 1:
        drawn = drawn_lines([found])
        handles = Key(net.classes).dots(drawn)
        start = 1.05 + _SLOT * len(found.apart) if len(found.amounts) else 1.01
        canvas.side_legend(ax, handles, [net.classes[k] for k in drawn], start=start)
    canvas.heading(ax, net.columns[j].name, note)
    return ax


def shapes(model: Any, X: Any = None, *, figure: Figure | None = None) -> Figure:
    """Draw the shape of each column that the model reads, the most important first.

    The shapes share one scale, so that they can be compared. Up to 24 are drawn.

    Parameters
    ----------
    model : PolytopeNet or fitted estimator
    X : table, optional
        As for `shape`.
    figure : matplotlib.figure.Figure, optional
        An empty figure, which is resized to fit. The default is a new pyplot figure.

    Returns
    -------
    matplotlib.figure.Figure
    """
    net = as_net(model)
    if not net.used_columns:
        raise PolycarveError("This model reads no column, so it has no shapes to draw.")
    cells = read_rows(net, X, None).cells
    order = list(importance(net, cells))[:_MOST_PANELS]
    found = [find_shape(net, j, cells) for j in order]
    scale, drawn = common_scale(found), drawn_lines(found)
    across = min(len(order), 3 if len(order) <= 12 else 4)
    needs = [panel_size(net, j, own)[1] + 0.4 for j, own in zip(order, found, strict=True)]
    heights = [max(needs[start : start + across]) for start in range(0, len(needs), across)]
    figure = canvas.prepare_figure(figure, (across * PANEL[0], sum(heights) + 0.4))
    grid = figure.add_gridspec(len(heights), across, height_ratios=heights)
    for place, (j, own) in enumerate(zip(order, found, strict=True)):
        ax = canvas.prepare(figure.add_subplot(grid[place]))
        note = draw_shape(ax, net, j, own, cells[:, j], scale, drawn)
        canvas.heading(ax, net.columns[j].name, note)
    if found[0].mean.shape[1] > 1:
        handles = Key(net.classes).dots(drawn)
        names = [" " + canvas.fit(net.classes[k], 16, 2) for k in drawn]
        style: dict[str, Any] = {"frameon": False, "fontsize": 8.5, "handletextpad": 0}
        figure.legend(handles, names, loc="outside lower center", ncols=2 * across, **style)
    if len(order) < len(net.used_columns):
        title = f"The {len(order)} most important of {len(net.used_columns)} columns"
        figure.suptitle(title, color=MUTED, size=9)
    return figure


def importance(net: PolytopeNet, cells: np.ndarray) -> dict[int, float]:
    """Return each used column's importance by its position, the greatest first.

    It is measured on encoded rows, if there are any.
    """
    if not len(cells):
        shares = dict(
            zip(net.used_columns, net.feature_importances_[[*net.used_columns]], strict=True)
        )
    else:
        rows = trial_rows(net, cells, importance_rows(net))
        shares = dict(importances(net, rows[:, net.used_columns]))
    return dict(sorted(shares.items(), key=lambda item: -item[1]))


def common_scale(found: Sequence[Shape]) -> float:
    """Return a length of axis that holds any one of the shapes."""
    return max(np.ptp(_extremes(own)) for own in found)


def panel_size(net: PolytopeNet, j: int, found: Shape) -> tuple[float, float]:
    """Return the inches that a shape needs, without a heading."""
    if len(found.amounts):
        return PANEL
    names = [columns.level_name(net.columns[j], code) for code in found.apart]
    return PANEL[0], max(canvas.level_room(names), 0.24 * len(names) + 0.7)


def draw_shape(
    ax: Axes,
    net: PolytopeNet,
    j: int,
    found: Shape,
    cells: np.ndarray,
    scale: float = 0.0,
    drawn: Sequence[int] | None = None,
) -> str:
    """Draw a shape on an axis at least `scale` long, and return a note on it.

    `cells` is the column in a table, shape (rows,), and `drawn` says which lines to draw.
    """
    drawn = drawn_lines([found]) if drawn is None else drawn
    drawn = [k for k in drawn if found.mean[:, k].any()] or drawn  # lines at 0 hide one another
    ends = _extremes(found)
    half = 0.56 * (max(np.ptp(ends), scale) or 1.0)
    limits = (ends.mean() - half, ends.mean() + half) if net.gives_scores else (-0.03, 1.03)
    notes = [] if found.spread is None else [_SPREAD_NOTE]
    if len(found.amounts):
        _draw_number(ax, net, j, found, drawn, cells, limits)
    else:
        _draw_category(ax, net, j, found, drawn, cells, limits)
        shown, known = (found.apart >= 0).sum(), len(net.columns[j].levels)
        notes += [f"{shown} of its {known:,} levels."] if shown < known else []
    ruler = ax.yaxis if len(found.amounts) else ax.xaxis
    canvas.number_ticks(ruler)
    if not net.gives_scores:
        ruler.set_ticks([0, 0.5, 1], ["0%", "50%", "100%"])
    ruler.grid(color=FAINT, lw=0.5, alpha=0.5)
    ruler.set_label_text(canvas.fit(_unit(net, found), 22, 2), color=INK, size=8.5)
    ax.set_axisbelow(True)
    return " ".join(notes)


def _extremes(found: Shape) -> np.ndarray:
    """Return the least and the greatest value that a shape's axis must hold. Bars start at 0."""
    values = [found.mean.ravel(), np.zeros(0 if len(found.amounts) else 1)]
    if found.spread is not None and found.mean.shape[1] == 1:
        values.append(found.spread.ravel())
    every = np.concatenate(values)
    return np.array([every.min(), every.max()])


def drawn_lines(found: Sequence[Shape]) -> list[int]:
    """Return the lines that move most, as many as there are colours."""
    moves = np.sum([np.ptp(own.mean, axis=0) for own in found], axis=0)
    return sorted(np.argsort(-moves, kind="stable")[: len(COLOURS)].tolist())


def _unit(net: PolytopeNet, found: Shape) -> str:
    if net.is_regressor:
        target = net.training and net.training.target
        return f"added to {target or 'the prediction'}"
    subject = f" {net.classes[net.positive]}" if len(net.classes) == 2 else ""
    if net.gives_scores:
        several = "change in points" if len(found.amounts) else "points"
        return f"points for{subject}" if subject else several
    return f"probability of{subject}" if subject else "probability"


def _style(found: Shape, line: int) -> dict[str, Any]:
    if found.mean.shape[1] == 1:
        return {"color": INK, "marker": "o"}
    return {"color": colour(line), "marker": marker(line)}


def _draw_number(
    ax: Axes,
    net: PolytopeNet,
    j: int,
    found: Shape,
    drawn: Sequence[int],
    cells: np.ndarray,
    limits: tuple[float, float],
) -> None:
    column, count = net.columns[j], len(found.amounts)
    if found.spread is not None and found.mean.shape[1] == 1:
        low, high = found.spread[:, :count, 0]
        ax.fill_between(found.amounts, low, high, color=COLOURS[0], alpha=0.2, lw=0)
    for k in drawn:
        # Among many classes colours repeat, so each line also carries its marker.
        style = _style(found, k)
        style.update(markevery=0.3 if found.mean.shape[1] > 1 else [], ms=4)
        ax.plot(found.amounts, found.mean[:count, k], lw=1.6, gid=f"line-{k}", **style)
    below = _BARS_HEIGHT * 1.2 * (limits[1] - limits[0]) if len(cells) else 0.0
    margin = np.array([-_MARGIN, _MARGIN]) * np.ptp(found.amounts)
    ax.set(xlim=found.amounts[[0, -1]] + margin, ylim=(limits[0] - below, limits[1]))
    _histogram(ax, columns.amounts(column, cells))
    canvas.number_ticks(ax.xaxis, column.date, column.integer)
    if len(found.apart):
        side = ax.inset_axes((1.04, 0, _SLOT * len(found.apart), 1), ylim=ax.get_ylim(), yticks=[])
        canvas.prepare(side).spines["left"].set_visible(False)
        for k in drawn:
            side.plot(found.mean[count:, k], ls="", ms=5, **_style(found, k))
        names = ["missing" if np.isnan(c) else format_value(column, c) for c in found.apart]
        side.set_xticks(range(len(names)), names, rotation=90 if max(map(len, names)) > 2 else 0)
        side.set(xlim=(-0.5, len(names) - 0.5), facecolor=canvas.tint(FAINT))


def _histogram(ax: Axes, values: np.ndarray) -> None:
    """Show along the foot where the rows lie. A bar of very few rows is left out."""
    low, high = ax.get_xlim()
    edges = np.linspace(low, high, _BARS + 1)
    if len(values) and (values == values.round()).all():  # each bar takes as many whole numbers
        width = np.ceil((high - low) / _BARS)
        edges = np.floor(low) - 0.5 + width * np.arange(_BARS + 2)
    counts = np.histogram(values, np.unique(edges))[0]
    counts[counts < marks.SMALLEST_GROUP] = 0
    if counts.any():
        heights = _BARS_HEIGHT * counts / counts.max()
        place = ax.get_xaxis_transform()
        ax.stairs(heights, np.unique(edges), fill=True, color=FAINT, transform=place, zorder=0.6)


def _draw_category(
    ax: Axes,
    net: PolytopeNet,
    j: int,
    found: Shape,
    drawn: Sequence[int],
    cells: np.ndarray,
    limits: tuple[float, float],
) -> None:
    bands = np.arange(len(found.apart))
    if found.mean.shape[1] == 1:
        if not net.columns[j].ordered:
            bands[np.argsort(found.mean[:, 0].round(9), kind="stable")] = bands.copy()
        ax.barh(bands, found.mean[:, 0], 0.6, color=canvas.tint(COLOURS[0], 0.45))
        if found.spread is not None:
            ax.hlines(bands, *found.spread[:, :, 0], color=MUTED, lw=1)
    for k, shift in zip(drawn, np.arange(len(drawn)) - (len(drawn) - 1) / 2, strict=True):
        place = bands + 0.5 * shift / len(drawn)
        ax.plot(found.mean[:, k], place, ls="", ms=4, gid=f"line-{k}", **_style(found, k))
    ax.axvline(0, color=MUTED, lw=0.6)
    ax.set(xlim=limits, ylim=(len(bands) - 0.5, -0.5))
    codes = found.apart[np.argsort(bands)]
    canvas.level_ticks(ax, ax.yaxis, [columns.level_name(net.columns[j], code) for code in codes])
    for band, code in enumerate(codes if len(cells) else ()):
        share = np.mean(np.isnan(cells) if np.isnan(code) else cells == code)
        words = "<1%" if 0 < share < 0.005 else f"{share:.0%}"
        place = (1, band), (26, 0), ax.get_yaxis_transform(), "offset points"
        ax.annotate(words, *place, ha="right", va="center", size=8, color=MUTED)
