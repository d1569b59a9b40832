"""Finds restrictions that together leave no solution, with none of them needless."""

import time
from collections.abc import Callable
from typing import TypeVar

Item = TypeVar("Item")


def conflict(
    restrictions: list[Item], rule_out_all: Callable[[list[Item]], bool], deadline: float
) -> list[Item]:
    """Lift restrictions for as long as the rest still leave no solution, and return that rest.

    It stops early once `time.monotonic()` passes the deadline.
    """
    kept, groups = restrictions, [restrictions]
    while groups and time.monotonic() < deadline:
        group = groups.pop()  # whole groups first: most restrictions play no part
        rest = [restriction for restriction in kept if restriction not in group]
        if rule_out_all(rest):
            kept = rest
        elif len(group) > 1:
            groups += group[len(group) // 2 :], group[: len(group) // 2]
    return kept
