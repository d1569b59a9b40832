"""What a picture's colours stand for: a classifier's classes, or bands of a predicted number."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import to_hex
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from polycarve.model.net import PolytopeNet
from polycarve.plot import canvas, palette
from polycarve.tables.schema import Level

_MOST_BANDS = 7


@dataclass(frozen=True)
class Key:
    """Classes, each with a colour and a marker. A label is a position in `names`."""

    names: tuple[Level, ...]

    def colour(self, label: int) -> str:
        return palette.colour(label)

    def marker(self, label: int) -> str:
        return palette.marker(label)

    def background(self, label: int) -> tuple[float, float, float]:
        return canvas.tint(self.colour(label))

    def dots(self, labels: Iterable[int]) -> list[Line2D]:
        """Return the legend entries of some labels."""
        return [canvas.dot(self.colour(k), self.marker(k)) for k in labels]

    def predict(self, net: PolytopeNet, cells: np.ndarray) -> np.ndarray:
        """Return the label that the net gives each encoded row, shape (rows,)."""
        return net.predict_index(cells, encoded=True)

    def scores(self, net: PolytopeNet, cells: np.ndarray) -> np.ndarray:
        """Return scores of shape (rows, labels), of which the highest gives the label."""
        points = net.points(cells, encoded=True)
        if len(net.classes) == 2:
            points[:, net.positive] -= net.cutoff
        return points


@dataclass(frozen=True)
class Bands(Key):
    """Ranges of a number, from dark to light. Band `k` runs from `cuts[k - 1]` to `cuts[k]`."""

    cuts: tuple[float, ...]

    @classmethod
    def covering(cls, values: np.ndarray) -> "Bands":
        """Return a few bands with round ends that share out the bulk of the values."""
        low, high = np.quantile(values, [0.02, 0.98]) if len(values) else (0.0, 0.0)
        ticks = MaxNLocator(_MOST_BANDS, steps=[1, 2, 2.5, 5, 10]).tick_values(low, high)
        cuts = tuple(float(f"{cut:.12g}") for cut in ticks if low < cut < high)
        if not cuts:
            return cls(("any value",), ())
        ends = [canvas.number(cut, digits=12) for cut in cuts]
        between = [f"{start} to {end}" for start, end in pairwise(ends)]
        return cls((f"up to {ends[0]}", *between, f"over {ends[-1]}"), cuts)

    def of(self, values: np.ndarray) -> np.ndarray:
        """Return each value's band, shape (rows,)."""
        return np.searchsorted(self.cuts, values)

    def colour(self, label: int) -> str:
        # The scale's last tenth is too pale to see on white.
        return to_hex(colormaps["viridis"](0.9 * label / max(len(self.cuts), 1)))

    def marker(self, label: int) -> str:
        return "o"

    def background(self, label: int) -> tuple[float, float, float]:
        return canvas.tint(self.colour(label), 0.35)

    def predict(self, net: PolytopeNet, cells: np.ndarray) -> np.ndarray:
        return self.of(net.points(cells, encoded=True)[:, 0])

    def scores(self, net: PolytopeNet, cells: np.ndarray) -> np.ndarray:
        # Each band's score exceeds the one before by how far the value is past their cut.
        past = net.points(cells, encoded=True) - np.array(self.cuts)
        return np.c_[np.zeros(len(cells)), past.cumsum(axis=1)]
