"""Sets of sides of planes, as bit masks.

Bit `2 * p` says that plane `p` fires, and bit `2 * p + 1` that it does not. A polytope is the set
of the sides that it lies on.
"""

from collections.abc import Iterable, Iterator
from functools import cache

import numpy as np

from polycarve.model.parts import Plane, Region, Structure
from polycarve.reasons.geometry import canonical


class Planes(dict[Plane, int]):
    """Numbers planes as they are first named, so that equal ones in two nets get the same bits."""

    def side(self, plane: Plane, fires: bool) -> int:
        """Return the mask of one side."""
        plane, fires = canonical(plane, fires)
        return 1 << 2 * self.setdefault(plane, len(self)) + (not fires)

    def conditions(self, net: Structure, regions: Iterable[Region]) -> list[list[int]]:
        """Return the mask of each condition of each region."""
        side = cache(lambda condition: self.side(net.planes[condition.plane], condition.fires))
        return [list(map(side, region.conditions)) for region in regions]

    def polytopes(self, net: Structure, regions: Iterable[Region]) -> list[int]:
        """Return the mask of each region."""
        return [sum(set(sides)) for sides in self.conditions(net, regions)]


@cache
def _firing(words: int) -> int:
    return int.from_bytes(b"\x55" * 8 * words)


def opposite(sides: int) -> int:
    """Return the other side of each side."""
    firing = _firing(sides.bit_length() // 64 + 1)
    return (sides & firing) << 1 | sides >> 1 & firing


def bits(mask: int) -> Iterator[int]:
    """Yield the positions of the bits that are set, from the lowest."""
    while mask:
        lowest = mask & -mask
        yield lowest.bit_length() - 1
        mask ^= lowest


def as_mask(fires: np.ndarray, stays: np.ndarray) -> int:
    """Pack a flag for each plane's firing side, and one for its other side."""
    flags = np.empty(2 * len(fires), bool)
    flags[::2], flags[1::2] = fires, stays
    return int.from_bytes(np.packbits(flags, bitorder="little").tobytes(), "little")


def as_flags(sides: int, planes: int) -> np.ndarray:
    """Undo `as_mask`. The shape is (2, planes)."""
    packed = np.frombuffer(sides.to_bytes(planes // 4 + 1, "little"), np.uint8)
    return np.unpackbits(packed, count=2 * planes, bitorder="little").reshape(-1, 2).T
