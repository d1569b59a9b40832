"""A net's regions on two columns, and a counterfactual among them."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patheffects import withStroke

from polycarve.errors import PolycarveError
from polycarve.model.net import PolytopeNet, as_net
from polycarve.plot import canvas, marks
from polycarve.plot.axes import choose_columns, make_axis
from polycarve.plot.painting import paint, ring_rows
from polycarve.plot.palette import INK
from polycarve.plot.rows import KeyedRows, choose_row, read_rows
from polycarve.plot.slices import Slice
from polycarve.tables.encode import decode
from polycarve.tables.schema import Level

_LONGEST_LIST = 110  # letters, of the values that a slice holds fixed


def regions(
    model: Any,
    X: Any = None,
    y: Any = None,
    *,
    columns: Sequence[str | int] | None = None,
    row: Any = None,
    limits: Sequence[Sequence[float] | None] | None = None,
    pooled: bool = False,
    legend: bool = True,
    ax: Axes | None = None,
) -> Axes:
    """Draw a model's regions as exact polygons, with their planes and the data.

    If the model reads other columns too, the picture is a slice through one row, and says so.
    A predicted number is drawn in bands, whose borders are exact too.

    Parameters
    ----------
    model : PolytopeNet or fitted estimator
    X, y : table and labels, optional
        Rows to draw. Without `y` they take the colour of their prediction.
    columns : one or two names or positions, optional
        A category is drawn as bands. The default is the pair that says most about the label.
    row : int, dict or sequence, optional
        What the slice goes through: a position in `X`, values by column, or a whole row.
        Columns not given take their median or commonest level.
    limits : ((left, right), (bottom, top)), optional
        The range of each number axis. Either may be None.
    pooled : bool
        Pool the rows into pies, so that no single row shows.
    legend : bool
    ax : matplotlib.axes.Axes, optional
        The default is a new pyplot figure.

    Returns
    -------
    matplotlib.axes.Axes
    """
    net = as_net(model)
    data = read_rows(net, X, y)
    base = choose_row(net, row, data.cells)
    marked = [] if row is None or isinstance(row, Mapping) and len(row) < len(base) else [base]
    view = _view(net, data, columns, base, marked, limits, pooled)
    ax = canvas.prepare(ax)
    note = paint(ax, view, data, pooled, legend)
    where = f"row {row}" if isinstance(row, int) else "a typical row" if row is None else "one row"
    if held := _held(view):
        ring_rows(ax, view, marked)
    title = f"Slice through {where}" if held else "Regions"
    canvas.heading(ax, title, held, note)
    return ax


def counterfactual(
    model: Any,
    row: Any,
    answer: Any,
    X: Any = None,
    y: Any = None,
    *,
    columns: Sequence[str | int] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw a counterfactual as an arrow, on the slice through the row where it ends.

    Parameters
    ----------
    model : PolytopeNet or fitted estimator
    row : int, dict or sequence
        The starting row, as for `regions`.
    answer : result of `polycarve.counterfactual`, or a row
        A dict may hold only the changes.
    X, y : table and labels, optional
    columns : one or two names or positions, optional
        The default is the columns that change most. Other changes are listed above the picture.
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.axes.Axes
    """
    net = as_net(model)
    data = read_rows(net, X, y)
    start = choose_row(net, row, data.cells)
    cells = answer if hasattr(answer, "shape") else getattr(answer, "row", answer)
    if cells is None:
        why = "" if answer is None else f" {answer}"
        raise PolycarveError(f"No counterfactual was found, so there is no arrow to draw.{why}")
    if isinstance(cells, Mapping):
        cells = {**decode(net.columns, start), **cells}
    end = choose_row(net, cells, data.cells)
    moves = np.nan_to_num(np.abs(end - start), nan=1) * ~(np.isnan(start) & np.isnan(end))
    moves = np.where([c.kind == "number" for c in net.columns], moves, moves > 0)
    moves /= [column.scale or 1 for column in net.columns]
    changed = np.argsort(-moves, kind="stable")[: np.count_nonzero(moves)].tolist()
    if columns is None and len(net.columns) > 2:
        usual = choose_columns(net, None, data, end)
        pair: list[Any] = list(dict.fromkeys([*changed, *usual]))[:2]
        pair.sort(key=lambda j: net.columns[j].kind == "category")
        columns = pair
    view = _view(net, data, columns, end, [start, end], None, False)
    ax = canvas.prepare(ax)
    note = paint(ax, view, data, False, True)
    tail, head = ring_rows(ax, view, [start, end])
    arrow = {"arrowstyle": "-|>", "color": INK, "lw": 1.8, "shrinkA": 6, "shrinkB": 4}
    arrow["path_effects"] = [withStroke(linewidth=4.5, foreground="white")]
    ax.annotate("", head, tail, arrowprops=arrow, zorder=7)
    old, new = decode(net.columns, start), decode(net.columns, end)
    names = [net.columns[j].name for j in changed]
    steps = ", ".join(f"{n}: {_cell(old[n], 10)} → {_cell(new[n], 10)}" for n in names)
    before, after = map(_cell, net.predict(np.array([start, end]), encoded=True).tolist())
    sliced = "A slice through the changed row. " if _held(view) else ""
    canvas.heading(ax, f"From {before} to {after}", steps or "No change", sliced + note)
    return ax


def _view(
    net: PolytopeNet,
    data: KeyedRows,
    columns: Sequence[str | int] | None,
    base: np.ndarray,
    marked: list[np.ndarray],
    limits: Sequence[Sequence[float] | None] | None,
    pooled: bool,
) -> Slice:
    pair = choose_columns(net, columns, data, base)
    axes = [make_axis(net, j, data.cells, marked, pooled) for j in pair]
    for a, ends in enumerate(marks.read_limits(limits)):
        if ends and axes[a].codes:
            raise PolycarveError("A category's axis has no limits. Give None for it.")
        axes[a] = replace(axes[a], limits=ends or axes[a].limits)
    return Slice(net, data.key, base, (axes[0], axes[1]))


def _cell(cell: Level | None, digits: int = 4) -> str:
    if isinstance(cell, float):
        return canvas.number(cell, digits)
    return "missing" if cell is None else str(cell)


def _held(view: Slice) -> str:
    """List the values of the columns that the model reads and the picture does not vary."""
    net = view.net
    cells = list(decode(net.columns, view.row).items())
    held = [cells[j] for j in net.used_columns if all(j != axis.column for axis in view.axes)]
    items = [f"{name} = {_cell(cell)}" for name, cell in held]
    count = canvas.fitting(items, _LONGEST_LIST)
    more = f" and {len(items) - count} more" if len(items) > count else ""
    return f"Held fixed: {', '.join(items[:count])}{more}." if held else ""
