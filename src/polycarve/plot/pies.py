"""Pools rows into pies, so that no single row shows."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PathCollection
from matplotlib.path import Path
from matplotlib.transforms import IdentityTransform

from polycarve.plot.key import Key
from polycarve.plot.marks import SMALLEST_GROUP, ranks, tally
from polycarve.plot.palette import COLOURS, REST

_SMALLEST, _LARGEST = 2.0, 16.0  # radii, in points
_FILL = 0.46  # of its bin's side that a pie's radius may take


class Pies(PathCollection):
    """Wedges of pies that each stay inside a bin, so that none overlaps another or is clipped.

    Their size depends on the size of the axes, which is known only when they are drawn.
    `means` and `bins` are in the axes' units, of shapes (wedges, 2) and (wedges, 2 corners, 2).
    `areas` are the pies' shares of the largest, shape (wedges,).
    """

    def __init__(
        self, ax: Axes, wedges: list[Path], means: np.ndarray, bins: np.ndarray, areas: np.ndarray
    ) -> None:
        super().__init__(wedges, offsets=means, offset_transform=ax.transData)
        self.set(transform=IdentityTransform(), linewidth=0, zorder=3)
        self._ax, self._means, self._bins, self._areas = ax, means, bins, areas

    def discs(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the centre and the radius of each wedge's pie, in pixels."""
        to_pixels, frame = self._ax.transData.transform, self._ax.bbox
        low, high = to_pixels(self._bins[:, 0]), to_pixels(self._bins[:, 1])
        point = self._ax.figure.dpi / 72
        largest = min(_FILL * (high - low).min(), _LARGEST * point)
        low, high = np.maximum(low, frame.min), np.minimum(high, frame.max)
        wanted = np.maximum(largest * np.sqrt(self._areas), _SMALLEST * point)
        radii = np.minimum(wanted, _FILL * (high - low).min(axis=1))[:, None]
        return to_pixels(self._means).clip(low + radii, high - radii), radii[:, 0]

    def draw(self, renderer: Any) -> None:
        centres, radii = self.discs()
        self.set_offsets(self._ax.transData.inverted().transform(centres))
        self.set_sizes((radii * 72 / self._ax.figure.dpi) ** 2)
        super().draw(renderer)


def pies(
    ax: Axes,
    points: np.ndarray,
    labels: np.ndarray,
    key: Key,
    bins: np.ndarray,
    grid: tuple[np.ndarray, np.ndarray],
) -> int:
    """Draw a pie of the labels near the mean of each bin with enough rows, and count their rows.

    `points` and `bins` have shape (rows, 2). `grid` is the corner of bin (0, 0) and a bin's size,
    in the axes' units. Area follows the count. Among more labels than colours, a pie shows only
    its commonest, and the rest in grey.
    """
    if not len(points):
        return 0
    across, up = (along - along.min() for along in bins.astype(np.int64).T)
    group = ranks(across * (up.max() + 1) + up)[1]
    present, counts = tally(group, labels)
    totals = counts.sum(axis=1)
    means, places = (
        np.transpose([np.bincount(group, along) / totals for along in values.T])
        for values in (points, bins)
    )
    wedges, owners, shades = [], [], []
    for g in np.flatnonzero(totals >= SMALLEST_GROUP):
        shares = {k: n for k, n in zip(present.tolist(), counts[g], strict=True) if n}
        if len(present) > len(COLOURS):
            most = max(shares, key=shares.__getitem__)
            shares = {most: shares[most], REST: totals[g] - shares[most]}
        angles = 90 + 360 * np.cumsum([0, *shares.values()]) / totals[g]
        for label, start, stop in zip(shares, angles, angles[1:], strict=False):
            if start < stop:
                wedges.append(Path.wedge(start, stop))
                owners.append(g)
                shades.append(key.colour(label))
    if wedges:
        corner, size = grid
        boxes = corner + size * np.stack([places[owners], places[owners] + 1], axis=1)
        drawn = Pies(ax, wedges, means[owners], boxes, totals[owners] / totals.max())
        drawn.set_facecolor(shades)
        ax.add_collection(drawn, autolim=False)
    return int(totals[totals >= SMALLEST_GROUP].sum())
