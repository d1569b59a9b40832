"""Turns planes round. Where both sides end in a leaf, either may be written first."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from polycarve.learn.soft.net import SoftNet

Span = tuple[int, int]


def walk(net: SoftNet, turn: Callable[[Span, Span], bool]) -> Iterator[tuple[int, int, bool]]:
    """Yield each item in a new order, with its depth and whether it was turned.

    `turn` is asked wherever there is a choice, given the items on the firing side and the other.
    """
    skip, parent = (links.tolist() for links in net.links())
    leaf, depths = net.is_leaf.tolist(), net.depth.tolist()
    pending = [(0, len(leaf), 0)]
    while pending:
        i, end, depth = pending.pop()
        if i < end and leaf[i]:
            yield i, depth, False
        elif i < end:
            inside, after = (i + 1, skip[i]), (skip[i], end)
            closed = leaf[skip[i] - 1] and parent[skip[i] - 1] == i and skip[i] < end
            turned = (
                closed and leaf[end - 1] and depths[end - 1] == depths[i] and turn(inside, after)
            )
            yield i, depth, turned
            if turned:
                inside, after = after, inside
            pending += (*after, depth), (*inside, depth + 1)


def toward(net: SoftNet, label: int) -> SoftNet:
    """Return the same model with the leaves of one class last in their blocks.

    There they may fall through to one another, and pruning can merge them into one.
    """
    ours = (net.counts.argmax(axis=1) == label).tolist()

    def turn(inside: Span, after: Span) -> bool:
        if inside[1] - inside[0] == 1:
            return ours[inside[0]] and not (after[1] - after[0] == 1 and ours[after[0]])
        return after[1] - after[0] == 1 and not ours[after[0]]

    items, depth, turned = map(np.array, zip(*walk(net, turn), strict=True))
    result = replace(net.take(items), depth=depth)
    result.weights[turned] *= -1
    return result
