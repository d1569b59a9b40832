"""Axes, legends and text in the house style, without touching Matplotlib's settings."""

import io
import math
import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis, XAxis
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, MaxNLocator

from polycarve.plot.palette import FAINT, INK, MUTED

SIZE = (7.0, 4.8)  # inches
_LEGEND_ROWS, _LEGEND_MOST = 15, 44
_TICK_SIZE, _LINE_HEIGHT = 8.5, 10.5  # points
_NAME_WIDTHS, _MOST_LINES = (14, 18, 22, 26), 3  # of a level's name on an axis
_UNLAID_SHARE = 0.77  # of a figure's height, that Matplotlib gives axes before any layout
_FOOT = 0.8  # inches that ticks and a label take under the axes
_LONGEST_WORD = 26  # letters; only a longer word is ever broken
# A line may end after a space, or after a mark that joins two words.
_BREAKS = re.compile(r"(?<= )(?! )|(?<=[^\W\d][-_/.])(?=[^\W\d])")


def detached_axes(size: tuple[float, float] = SIZE) -> Axes:
    """Return axes on a figure that pyplot does not know of, so no back end is chosen."""
    return prepare_figure(Figure(), size).add_subplot()


def prepare(ax: Axes | None) -> Axes:
    """Style the given axes, or those of a new pyplot figure."""
    if ax is None:
        ax = prepare_figure(None, SIZE).add_subplot()
    ax.spines[["top", "right"]].set_visible(False)
    ax.spines[:].set_color(FAINT)
    ax.tick_params(color=FAINT, labelcolor=MUTED, labelsize=_TICK_SIZE)
    return ax


def prepare_figure(figure: Figure | None, size: tuple[float, float]) -> Figure:
    """Size and lay out the given figure, or a new one of pyplot's."""
    if figure is None:
        import matplotlib.pyplot as plt

        figure = plt.figure()
    figure.set_size_inches(size)
    figure.set_layout_engine(ConstrainedLayoutEngine(h_pad=0.08, w_pad=0.08))
    return figure


def render(ax: Axes, suffix: str, dpi: int = 150) -> bytes:
    """Return the axes' figure as "png" or "svg". The same figure gives the same bytes."""
    file = io.BytesIO()
    figure = ax.get_figure()
    assert isinstance(figure, Figure)
    # Text stays text in an SVG, so that the viewer's fonts cover every script.
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "polycarve"}):
        figure.savefig(file, format=suffix, dpi=dpi, metadata={"Date": None, "Creator": None})
    return file.getvalue()


def fit(text: object, width: int = 24, lines: int = 1) -> str:
    """Return a user's text wrapped to a box, and safe from Matplotlib's formula parser.

    The box widens a little rather than break a word. A text that is still too long is cut in the
    middle, since long names tend to differ at one end.
    """
    plain = "".join(c if c.isprintable() else " " for c in str(text))
    longest_word = max(len(word.strip()) for word in _BREAKS.split(plain))
    width = max(width, min(longest_word, _LONGEST_WORD))
    for room in range(min(len(plain), width * lines), 2, -1):
        tail = room // 3
        cut = plain if room == len(plain) else f"{plain[: room - tail - 1]}…{plain[-tail:]}"
        wrapped = _wrap(cut, width)
        if len(wrapped) <= lines:
            plain = "\n".join(wrapped)
            break
    return plain.replace("$", r"\$")


def _wrap(text: str, width: int) -> list[str]:
    lines = [""]
    for word in _BREAKS.split(text):
        for start in range(0, len(word), width + 1):
            piece = word[start : start + width + 1]
            if lines[-1] and len((lines[-1] + piece).rstrip()) > width:
                lines.append("")
            lines[-1] += piece
    return [line.strip() for line in lines]


def fitting(pieces: Sequence[str], width: int) -> int:
    """Count the leading pieces that fit in a width, with gaps; at least one."""
    return max(1, int(np.searchsorted(np.cumsum([len(piece) + 2 for piece in pieces]), width)))


def counted(count: float, noun: str = "") -> str:
    """Write `1 row` or `1,200 rows`."""
    number = f"{count:,.0f}" if count >= 100 else f"{count:.3g}"  # weights make fractions
    return f"{number} {noun}{'' if count == 1 else 's'}" if noun else number


def number(value: float, digits: int = 4) -> str:
    """Write a number for the eye: `0.0125`, `−3`, `250,000`."""
    large = 10**digits <= abs(value) < 1e15
    return (f"{value:,.0f}" if large else f"{value + 0.0:,.{digits}g}").replace("-", "−")


def tint(shade: str, strength: float = 0.2) -> tuple[float, float, float]:
    """Return a colour mixed with white."""
    red, green, blue = 1 - strength * (1 - np.array(to_rgb(shade)))
    return red, green, blue


def heading(ax: Axes, title: str, *notes: str) -> None:
    """Set a title, and under it smaller notes, each wrapped to the axes' width."""
    note = "\n".join(fit(note, characters(ax, 8), 4) for note in notes if note)
    lines = note.count("\n") + 1 if note else 0
    style: dict[str, Any] = {"color": INK, "size": 11, "weight": "bold"}
    ax.set_title(fit(title, characters(ax, 13), 2), loc="left", pad=7 + 10.5 * lines, **style)
    if note:
        place = (0, 1), (0, 5), "axes fraction", "offset points"
        ax.annotate(note, *place, va="bottom", size=8, color=MUTED, gid="note")
    ax.set_label("\n".join([title, *filter(None, notes)]))


def take_heading(ax: Axes) -> list[str]:
    """Remove the heading, and return its title and notes in full, for a page to set as text."""
    ax.set_title("", loc="left", pad=0)
    for text in [text for text in ax.texts if text.get_gid() == "note"]:
        text.remove()
    return str(ax.get_label()).split("\n")


def inches(ax: Axes) -> np.ndarray:
    """Return the axes' width and height."""
    return np.divide(ax.bbox.size, ax.figure.dpi)


def characters(ax: Axes, size: float, vertical: bool = False) -> int:
    """Estimate how many characters fit along the axes."""
    return max(16, int(inches(ax)[1 if vertical else 0] * 72 / (0.56 * size)))


def name_axes(ax: Axes, x: str, y: str) -> None:
    """Label both axes. Call it after the legend is made, which takes some of the width."""
    legend = ax.get_legend()
    share = 1 - legend.get_window_extent().width / ax.bbox.width if legend else 1
    ax.set_xlabel(fit(x, max(16, int(share * characters(ax, 8.5))), 3), color=INK, size=9.5)
    ax.set_ylabel(fit(y, characters(ax, 10, vertical=True), 3), color=INK, size=9.5)


def number_ticks(ruler: Axis, date: bool = False, whole: bool = False) -> None:
    """Give an axis as many ticks as fit, in plain numbers or, for days since 1970, as dates."""
    ruler.set_major_locator(_RoomyLocator(date, whole or date))
    ruler.set_major_formatter(FuncFormatter(lambda value, _: _tick(value, date)))


def _tick(value: float, date: bool) -> str:
    return str(np.datetime64(int(value // 1), "D")) if date else number(value, digits=12)


class _RoomyLocator(MaxNLocator):
    """Round ticks, as many as the length of their labels leaves room for."""

    def __init__(self, date: bool, whole: bool) -> None:
        super().__init__("auto", steps=[1, 2, 5, 10], integer=whole)
        self._date = date

    def __call__(self) -> Any:
        ticks = np.asarray(super().__call__())
        if not isinstance(self.axis, XAxis):
            return ticks
        low, high = self.axis.get_view_interval()
        points = self.axis.axes.bbox.width * 72 / self.axis.axes.figure.dpi
        needed = (max(len(_tick(tick, self._date)) for tick in ticks) + 1) * 0.65 * _TICK_SIZE
        every = math.ceil(needed / (points * (ticks[1] - ticks[0]) / abs(high - low)))
        return ticks[np.round(ticks / (ticks[1] - ticks[0])) % every == 0]


def level_ticks(ax: Axes, ruler: Axis, names: Sequence[str]) -> None:
    """Name the bands 0, 1, ... of an axis. Along the foot, crowded names stand upright."""
    across = ruler is ax.xaxis
    width, height = 72 * inches(ax)
    # In points. The layout is not yet known, and the other axis's names may take half the width.
    up = min(height, height / _UNLAID_SHARE - 72 * _FOOT)
    band = (0.6 * width if across else up) / len(names)
    letters = int(band / (0.6 * _TICK_SIZE))
    if across and all(len(word.strip()) <= letters for n in names for word in _BREAKS.split(n)):
        flat = [fit(name, max(letters, 1), 3) for name in names]
        if not any("…" in name for name in flat):
            ruler.set_ticks(range(len(names)), flat)
            return
    lines = int(np.clip(band // _LINE_HEIGHT, 1, _MOST_LINES))
    fits = (w for w in _NAME_WIDTHS if all(len(_wrap(name, w)) <= lines for name in names))
    chosen = next(fits, _NAME_WIDTHS[-1])
    words = [fit(name, chosen, lines) for name in names]
    ruler.set_ticks(range(len(names)), words, rotation=90 if across else 0)


def level_room(names: Sequence[str]) -> float:
    """Return the inches of figure in whose height `level_ticks` cuts no ordinary name."""
    lines = max((len(_wrap(name, _NAME_WIDTHS[2])) for name in names), default=0)
    axes = len(names) * (min(lines, _MOST_LINES) * _LINE_HEIGHT + 0.5) / 72
    return max(axes / _UNLAID_SHARE, axes + _FOOT)


def dot(shade: str, shape: str = "o") -> Line2D:
    """Return a legend entry for a marker."""
    return Line2D([], [], color=shade, marker=shape, linestyle="", markersize=6)


def side_legend(
    ax: Axes,
    handles: Sequence[Artist],
    names: Sequence[object],
    width: int = 20,
    start: float = 1.01,
) -> None:
    """Put a legend to the right of the axes, where it hides nothing."""
    handles, names = list(handles), list(names)
    if len(names) > _LEGEND_MOST + 1:
        handles[_LEGEND_MOST:] = [dot("none")]
        names[_LEGEND_MOST:] = [f"{len(names) - _LEGEND_MOST} more"]
    # Long names go in one tight column if the height allows, which leaves them more width.
    tight = len(names) > _LEGEND_ROWS and max(len(str(name)) for name in names) > 9
    rows = max(_LEGEND_ROWS, int(ax.bbox.height * 72 / ax.figure.dpi / 9.5) if tight else 0)
    columns = min(-(-len(names) // rows), 3)
    legend = ax.legend(
        handles,
        ["x"] * len(names),
        loc="upper left",
        bbox_to_anchor=(start, 1),
        ncols=columns,
        frameon=False,
        fontsize=8 if tight else 8.5,
        labelspacing=0.2 if tight else 0.5,
        labelcolor=INK,
        borderaxespad=0,
        handlelength=1.3,
        handletextpad=0.4,
        columnspacing=0.7,
    )
    # Set afterwards: Matplotlib before 3.10 drops a label that starts with an underscore.
    width = (width + 8 if tight else width, 14, 9)[columns - 1]
    for text, name in zip(legend.get_texts(), names, strict=True):
        text.set_text(fit(name, width, 2 if len(names) <= 10 else 1))
