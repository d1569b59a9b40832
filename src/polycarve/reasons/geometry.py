"""Facts about planes that the search and the linear constraints both need."""

import math
import sys
from collections.abc import Iterable, Sequence

from polycarve.model.parts import Plane
from polycarve.model.planes import cut_point, is_cut
from polycarve.tables.schema import Column

DUAL = {1: math.inf, 2: 2, math.inf: 1}  # a gap over this norm of the slopes is a distance


def canonical(plane: Plane, fires: bool) -> tuple[Plane, bool]:
    """Rewrite a side of a cut as `x > t` or `x <= t`, true of exactly the same floats."""
    if not is_cut(plane) or plane.terms[0].weight == 1:
        return plane, fires
    term = plane.terms[0]
    threshold = cut_point(term.weight, plane.threshold)
    return Plane((term._replace(weight=1.0),), threshold), fires == (term.weight > 0)


def units(columns: Sequence[Column], planes: Iterable[Plane]) -> dict[int, float]:
    """Return, for each number that the planes read, a step that is neither tiny nor huge.

    It is the spread in training. Without one it is the step that moves the most sensitive
    plane by 1, or by its threshold if that is smaller. Tolerances are counted in these steps.
    """
    steps: dict[int, float] = {}
    for terms, threshold in planes:
        for j, weight, kind, _ in terms:
            if kind == "value":
                guess = min(abs(threshold) or 1.0, 1.0) / (abs(weight) or 1.0)
                step = columns[j].scale or max(guess, sys.float_info.min)
                steps[j] = min(step, steps.get(j, math.inf))
    return steps


def plane_unit(plane: Plane, steps: dict[int, float]) -> float:
    """Return the most that one step of one input adds to a plane's sum."""
    moves = (abs(t.weight) * (steps[t.column] if t.kind == "value" else 1) for t in plane.terms)
    return max(moves, default=0.0) or 1.0
