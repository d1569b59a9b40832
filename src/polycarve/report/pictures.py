"""A report's pictures. Each is drawn at the size at which it prints, with its caption as text."""

import base64
import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes

from polycarve import plot
from polycarve.evaluation.results import Evaluation
from polycarve.model.contributions import deciding_columns
from polycarve.model.net import PolytopeNet
from polycarve.plot import canvas, cards, curves
from polycarve.plot.axes import make_axis, rank_pairs
from polycarve.plot.columns import level_name
from polycarve.plot.effects import find_shape
from polycarve.plot.rows import ENOUGH_FOR_MEDIANS, KeyedRows, typical_row
from polycarve.report.card import numbered_rules
from polycarve.tables.encode import decode

MOST_SHAPES, MOST_RULES, MOST_SLICES = 60, 6, 2
_LETTERS_ACROSS = 20
_WIDTH, _HEIGHT = 3.4, 2.9  # inches: two fit across a page, and one across a phone


class Picture(NamedTuple):
    """An address that holds an SVG, its width in inches, and what to write by it."""

    address: str
    width: float
    title: str
    notes: list[str]
    description: str


class Pictures(NamedTuple):
    """All of a report's pictures, by where they go."""

    shapes: list[Picture]
    lines: list[int]  # of more than two classes, those that the shapes draw
    ranking: list[Picture]  # for a number, its misses
    calibration: Picture
    path: Picture | None
    slices: list[Picture]
    rules: list[Picture]


def draw_all(net: PolytopeNet, result: Evaluation, data: KeyedRows, pooled: bool) -> Pictures:
    """Draw everything. `data` are the labelled rows that `result` measures, or a sample."""
    typical = data if len(data.cells) >= ENOUGH_FOR_MEDIANS else data.take(np.arange(0))
    shapes, lines = _shapes(net, typical.cells, pooled)
    ranking = []
    if net.is_regressor:
        drawers = plot.predicted, plot.residuals
        ranking = [_picture(draw, net, data, None, pooled=pooled) for draw in drawers]
    elif result.curve and result.auc is not None:
        ranking = [_picture(draw, result) for draw in (curves.draw_roc, curves.draw_gains)]
    has_path = net.training is not None and len(net.training.path) > 1
    measure = "log_loss" if net.classes and net.gives_scores else "error"
    return Pictures(
        shapes,
        lines,
        ranking,
        _picture(curves.draw_calibration, result),
        _picture(plot.path, net, measure=measure) if has_path else None,
        _slices(net, data, typical, pooled),
        [_picture(plot.rule, net, n, data, pooled=pooled, legend=False) for n in _largest(result)],
    )


def _picture(
    draw: Callable[..., Axes],
    *arguments: Any,
    size: tuple[float, float] = (_WIDTH, _HEIGHT),
    **options: Any,
) -> Picture:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the browser supplies the fonts
        ax = draw(*arguments, ax=canvas.detached_axes(size), **options)
        title, *notes = canvas.take_heading(ax)
        svg = canvas.render(ax, "svg")
    address = "data:image/svg+xml;base64," + base64.b64encode(svg).decode()
    axes = " against ".join(filter(None, (ax.get_ylabel(), ax.get_xlabel())))
    return Picture(address, size[0], title, notes, f"{title}: {axes}")


def _shapes(net: PolytopeNet, cells: np.ndarray, pooled: bool) -> tuple[list[Picture], list[int]]:
    """Draw the most important columns' shapes on one scale, and say which lines they show."""
    if not net.used_columns:
        return [], []
    shares = cards.importance(net, cells)
    found = {j: find_shape(net, j, cells, pooled) for j in list(shares)[:MOST_SHAPES]}
    scale, lines = cards.common_scale([*found.values()]), cards.drawn_lines([*found.values()])

    def draw(j: int, ax: Axes) -> Axes:
        note = cards.draw_shape(canvas.prepare(ax), net, j, found[j], cells[:, j], scale, lines)
        canvas.heading(ax, net.columns[j].name, f"Importance {shares[j]:.0%}.", note)
        return ax

    return [_picture(draw, j, size=cards.panel_size(net, j, found[j])) for j in found], lines


def _slices(net: PolytopeNet, data: KeyedRows, typical: KeyedRows, pooled: bool) -> list[Picture]:
    if not net.used_columns:
        return []
    base = typical_row(net.columns, typical.cells)
    pairs: list[Any] = [range(len(net.columns))]
    if len(net.columns) > 2:
        pairs = rank_pairs(net, typical, base)[:MOST_SLICES]
    options: dict[str, Any] = {"pooled": pooled, "legend": False}
    options["row"] = None if typical is data else decode(net.columns, base)
    return [
        _picture(plot.regions, net, data, columns=pair, size=_room(net, pair, data), **options)
        for pair in pairs
    ]


def _room(net: PolytopeNet, pair: list[int], data: KeyedRows) -> tuple[float, float]:
    """Return the inches that a slice needs for the names of its levels."""
    names: list[list[str]] = [[], []]
    for own, j in zip(names, pair, strict=False):
        own += [
            level_name(net.columns[j], code) for code in make_axis(net, j, data.cells, []).codes
        ]
    # Names along the foot may stand upright, and then take height as well.
    upright = sum(map(len, names[0])) > _LETTERS_ACROSS
    return _WIDTH, max(_HEIGHT, canvas.level_room(names[1])) + (1.2 if upright else 0.0)


def _largest(result: Evaluation) -> list[int]:
    """Return the numbers of the rules with most rows, in order, but for those in a shape."""
    net, rows = result.net, {}
    assert net is not None
    for number in numbered_rules(net):
        region = net.numbered_region(number)
        if region.conditions and (net.is_ordered or len(deciding_columns(net, region)) > 1):
            rows[number] = region.support or 0
    return sorted(sorted(rows, key=rows.__getitem__, reverse=True)[:MOST_RULES])
