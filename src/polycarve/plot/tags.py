"""Names the areas of a slice, at places where the names hide nothing."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PathCollection
from matplotlib.text import Text
from matplotlib.transforms import Bbox
from scipy.ndimage import distance_transform_edt
from scipy.spatial import KDTree

from polycarve.plot import canvas
from polycarve.plot.palette import INK, MUTED
from polycarve.plot.pies import Pies
from polycarve.plot.slices import Slice

_GRID = 60  # places tried along each side
# As shares of the picture: the room that a tag needs, and the room beyond which it gains nothing.
_LEAST_ROOM, _AMPLE_ROOM, _AMPLE_GAP = 0.03, 0.1, 0.06
_MOST_NAMED_BY_RULE = 7  # classes; of more, the colours are hard to tell apart
_PADDING = 3  # points
_BOX = {"boxstyle": "round,pad=0.25,rounding_size=0.6", "fc": "white", "ec": MUTED, "lw": 0.5}


class Tag(Text):
    """A name that takes the first of its places that is clear, or else is not drawn."""

    def __init__(self, ax: Axes, words: str, places: np.ndarray) -> None:
        super().__init__(places[0, 0], places[0, 1], words, color=INK, size=8, bbox=_BOX)
        self.set(ha="center", va="center", zorder=5, in_layout=False)
        self._ax, self._places = ax, places
        self.box: Bbox | None = None  # where it was last drawn, in pixels

    def draw(self, renderer: Any) -> None:
        ax = self._ax
        half = np.divide(self.get_window_extent(renderer).size, 2) + _PADDING * ax.figure.dpi / 72
        middles = ax.transData.transform(self._places)
        clear = ((middles - half >= ax.bbox.min) & (middles + half <= ax.bbox.max)).all(axis=1)
        for pies in (drawn for drawn in ax.collections if isinstance(drawn, Pies)):
            centres, radii = pies.discs()
            gaps = np.maximum(np.abs(middles[:, None] - centres) - half, 0)
            clear &= (np.linalg.norm(gaps, axis=2) >= radii).all(axis=1)
        tags = [text for text in ax.texts if isinstance(text, Tag)]
        for box in (tag.box for tag in tags[: tags.index(self)] if tag.box is not None):
            clear &= ((middles + half <= box.min) | (middles - half >= box.max)).any(axis=1)
        self.box = None
        if clear.any():
            best = clear.argmax()
            self.set_position(self._places[best])
            self.box = Bbox([middles[best] - half, middles[best] + half])
            super().draw(renderer)


def name_areas(ax: Axes, view: Slice) -> None:
    """Write each deciding rule's number; with many classes or no such rule, each class."""
    net, steps = view.net, (np.arange(_GRID) + 0.5) / _GRID
    spots = np.stack(np.meshgrid(steps, steps), axis=-1).reshape(-1, 2)
    by_rule = net.is_ordered and len(net.classes) <= _MOST_NAMED_BY_RULE
    areas = view.rule_at(spots) if by_rule else view.label_at(spots)
    if by_rule and not net.regions or not by_rule and net.is_regressor:
        return
    drawn = [np.asarray(c.get_offsets()) for c in ax.collections if isinstance(c, PathCollection)]
    rows = view.unit(np.concatenate([np.empty((0, 2)), *drawn]))
    gaps = KDTree(rows).query(spots)[0].clip(max=_AMPLE_GAP)
    for area in np.unique(areas).tolist():
        inside = np.pad((areas == area).reshape(_GRID, _GRID), 1)
        room = distance_transform_edt(inside)[1:-1, 1:-1].ravel() / _GRID
        name = str(area or "otherwise") if by_rule else str(net.classes[area])
        needed = min(_LEAST_ROOM + 0.005 * (len(name) - 1), _AMPLE_ROOM, room.max())
        if room.max() >= (2 if name == "otherwise" else 1) * _LEAST_ROOM:
            worth = room.clip(max=_AMPLE_ROOM) + gaps + room / 100
            order = np.argsort(-worth, kind="stable")
            places = view.scale(spots[order[room[order] >= needed]])
            ax.add_artist(Tag(ax, canvas.fit(name, 16, 2), places))
