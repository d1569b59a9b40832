"""Draws rows as markers, and finds the limits and counts that pictures of rows share."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from polycarve.errors import PolycarveError
from polycarve.plot.canvas import counted, inches
from polycarve.plot.key import Key
from polycarve.plot.palette import MUTED, YELLOW

MAX_POINTS = 5_000
SMALLEST_GROUP = 5
_LAYERS = 8
_BIN_INCHES = 0.4
_AREAS = {"o": 1.0, "s": 0.85, "D": 0.75}  # so that every shape looks as heavy as a disc


def span(values: np.ndarray, *include: float) -> tuple[float, float]:
    """Return limits that hold the values, apart from wild ones, with a margin."""
    ends = list(include)
    if len(values):
        low, high = np.quantile(values, [0.01, 0.99])
        reach = (high - low) / 2 or np.inf
        tame = values[(values >= low - reach) & (values <= high + reach)]
        ends += [tame.min(), tame.max()] if len(tame) else [low, high]
    low, high = min(ends, default=0.0), max(ends, default=0.0)
    least = 0.5 if is_coarse(values) else 0.0  # room to spread whole numbers in
    margin = max((high - low) * 0.05, least) or abs(low) * 0.5 or 1.0
    return float(low - margin), float(high + margin)


def trimmed(values: np.ndarray, pooled: bool) -> np.ndarray:
    """Return the values that may set the limits. Pooled limits must not give away an extreme."""
    if not pooled:
        return values
    ends = SMALLEST_GROUP - 1
    return (
        np.partition(values, (ends, -ends - 1))[ends:-ends]
        if len(values) > 2 * ends
        else values[:0]
    )


def read_limits(limits: Any) -> list[tuple[float, float] | None]:
    """Check `((left, right), (bottom, top))`, where any pair may be None."""
    try:
        pairs = (None, None) if limits is None else limits
        x, y = (None if ends is None else tuple(map(float, ends)) for ends in pairs)
        if all(
            ends is None or len(ends) == 2 and 0 < ends[1] - ends[0] < np.inf for ends in (x, y)
        ):
            return [None if ends is None else (ends[0], ends[1]) for ends in (x, y)]
    except (TypeError, ValueError):
        pass
    raise PolycarveError("Give limits as ((left, right), (bottom, top)), each pair rising.")


def jitter(rows: int, seed: int) -> np.ndarray:
    """Return offsets that spread rows across a band one unit wide."""
    return np.random.default_rng(seed).uniform(-0.4, 0.4, rows)


def is_coarse(values: np.ndarray) -> bool:
    """Say whether many values share a few whole numbers, so that their markers would pile up."""
    return len(values) > 100 and np.ptp(values) <= 30 and bool((values == values.round()).all())


def area(rows: int) -> float:
    """Return the area of one marker among so many, in square points."""
    return float(np.clip(700 / np.sqrt(rows + 1), 9, 70))


def scatter(ax: Axes, points: np.ndarray, labels: np.ndarray, key: Key, faint: Any = False) -> None:
    """Draw a marker at each of `points`, shape (rows, 2). Those that are `faint` are pale."""
    faint = np.broadcast_to(faint, len(points))
    size = area(len(points))
    # In layers, or the last class would cover the others wherever they mix.
    layers = _LAYERS if len(points) > 500 and len(np.unique(labels)) <= 10 else 1
    layer = np.arange(len(points)) % layers
    for pale, turn, k in np.unique(np.c_[faint, layer, labels], axis=0):
        chosen = (faint == pale) & (layer == turn) & (labels == k)
        ax.scatter(
            points[chosen, 0],
            points[chosen, 1],
            s=size * (0.6 if pale else 1) * _AREAS.get(key.marker(k), 1.3),
            color=key.colour(k),
            marker=key.marker(k),
            alpha=0.25 if pale else 0.9,
            edgecolors=MUTED if key.colour(k) == YELLOW else "white",
            linewidths=0 if pale else 0.25,
            zorder=2.5 if pale else 3,
        )


def tally(groups: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the classes that occur, and the rows of each in each group."""
    classes, positions = ranks(labels)
    shape = groups.max(initial=-1) + 1, len(classes)
    counts = np.bincount(groups * len(classes) + positions, minlength=shape[0] * shape[1])
    return classes, counts.reshape(shape)


def ranks(codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Do what `np.unique` does with `return_inverse`, but by counting: the codes lie close."""
    least = codes.min(initial=0)
    present = np.bincount(codes - least) > 0
    return np.flatnonzero(present) + least, (present.cumsum() - 1)[codes - least]


def pie_grid(ax: Axes) -> tuple[int, int]:
    """Return how many bins across and up give pies that are large enough to read."""
    across, up = (inches(ax) / _BIN_INCHES).round().clip(6, 12)
    return int(across), int(up)


def within(points: np.ndarray, limits: np.ndarray) -> np.ndarray:
    """Say which points lie inside `[(left, right), (bottom, top)]`."""
    pairs = zip(points.T, limits, strict=True)
    return np.logical_and.reduce([(along >= low) & (along <= high) for along, (low, high) in pairs])


def rows_note(rows: int, visible: int, pooled: bool) -> str:
    """Say what became of the rows that have no marker of their own."""
    notes = [f"Each pie pools {SMALLEST_GROUP} or more rows."] if pooled and rows else []
    if visible > MAX_POINTS and not pooled:
        notes.append(f"A sample of {MAX_POINTS:,} of {rows:,} rows.")
    if visible < rows:
        notes.append(
            f"{'Not shown' if pooled else 'Out of view'}: {counted(rows - visible, 'row')}."
        )
    return " ".join(notes)
