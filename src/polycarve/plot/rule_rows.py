"""Which conditions of a rule to show on two axes, and which rows then count."""

from collections.abc import Container, Sequence
from typing import NamedTuple

import numpy as np

from polycarve.errors import PolycarveError
from polycarve.model.net import PolytopeNet
from polycarve.model.planes import plane_sums


class RuleRows(NamedTuple):
    """A rule on a table. The masks have shape (rows,)."""

    drawn: list[int]  # the positions of at most two of its conditions
    in_play: np.ndarray  # no earlier rule takes the row, and it meets every other condition
    own: np.ndarray  # it is in play and meets the drawn conditions too


def rule_rows(
    net: PolytopeNet,
    number: int,
    cells: np.ndarray,
    chosen: Sequence[int] | None = None,
    drawable: Container[int] | None = None,
) -> RuleRows:
    """Sort encoded rows by a rule's conditions.

    `chosen` are the conditions to draw, counted from 1. The default is the two that alone exclude
    most rows, among those whose planes are `drawable`.
    """
    conditions = net.numbered_region(number).conditions
    fails = np.zeros((len(conditions), len(cells)), bool)
    for own, (plane, fires) in zip(fails, conditions, strict=True):
        terms, threshold = net.planes[plane]
        own[:] = (plane_sums(net.columns, terms, cells) > threshold) != fires
    reached = np.ones(len(cells), bool)
    if net.is_ordered:
        decided = net.apply(cells, encoded=True)
        reached = (decided == 0) | (decided >= number)
    if chosen is None:
        alone = (fails & (fails.sum(axis=0) == 1) & reached).sum(axis=1)
        ranked = np.argsort(-alone, kind="stable").tolist()
        drawn = sorted(
            [c for c in ranked if drawable is None or conditions[c].plane in drawable][:2]
        )
    else:
        drawn = _checked(chosen, len(conditions))
    in_play = reached & ~np.delete(fails, drawn, axis=0).any(axis=0)
    return RuleRows(drawn, in_play, reached & ~fails.any(axis=0))


def _checked(chosen: Sequence[int], count: int) -> list[int]:
    given = np.ravel(chosen).tolist()
    known = set(given).intersection(range(1, count + 1))
    if len(given) not in (1, 2) or len(known) < len(given):
        raise PolycarveError(
            f"Choose one or two different conditions from 1 to {count}, not {given}."
        )
    return [c - 1 for c in given]
