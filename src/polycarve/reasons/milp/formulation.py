"""Columns as variables, and the parts that nets are made of: comparisons, ANDs, ramps, products.

Equal parts are made once, so two nets in one formulation share what they have in common.
"""

import math
from collections.abc import Mapping, Sequence

from polycarve.reasons.milp.columns import ColumnVariables
from polycarve.reasons.milp.program import ONE, ZERO, Linear, MixedProgram, Variable, total
from polycarve.reasons.milp.tolerances import LEAK, LONGEST_SWITCH, PRINTING, TOLERANCE

_ROUNDING = 1e-13  # far more than the share by which a float64 sum can be off


class Formulation:
    """A program under construction.

    Parameters
    ----------
    program : MixedProgram
    columns : dict of ColumnVariables
        By position in the problem.
    margin : float or None
        For another solver, how far inside each comparison a solution must be, in its units.
        Without one, comparisons take in their own border, and the search checks each solution.
    """

    def __init__(
        self,
        program: MixedProgram,
        columns: Mapping[int, ColumnVariables],
        margin: float | None = None,
    ) -> None:
        self.program, self.columns, self.margin = program, columns, margin
        self._made: dict[object, Linear] = {}

    def finish(self) -> MixedProgram:
        """Return the whole program. Add nothing that reads a column afterwards."""
        for column in self.columns.values():
            column.tie()
        return self.program

    def binary(self) -> Linear:
        """Add a binary."""
        return self.program.add(Variable(error=LEAK))

    def one_of(self, count: int, when: Linear = ONE) -> list[Linear]:
        """Return flags of which exactly one is 1 if `when` is, and otherwise none."""
        if count == 1:
            return [when]
        flags = [self.binary() for _ in range(count)]
        self.program.equate(total(flags), when)
        return flags

    def _settled(self, value: Linear, threshold: float) -> bool | None:
        """Say whether a value is above a threshold, if the bounds alone decide it."""
        if not value.terms:
            return value.constant > threshold
        low, high = self.program.range(value)
        rounding = 0.0 if self.program.is_whole(value) else _ROUNDING
        if low - rounding * (abs(low) + abs(value.constant)) > threshold:
            return True
        if high + rounding * (abs(high) + abs(value.constant)) <= threshold:
            return False
        return None

    def compare(
        self, value: Linear, threshold: float, above: bool, when: Linear = ONE, apart: bool = False
    ) -> None:
        """Ask for `value > threshold` if `above`, else `value <= threshold`, where `when` is 1.

        With `apart`, "above" means by the search's tolerance. Without that, two equal scores
        could seem to fall on different sides of one threshold.
        """
        if (settled := self._settled(value, threshold)) is None:
            self._compare(value, threshold, above, when, apart)
        elif settled != above:
            self.program.require(-when)

    def _compare(
        self, value: Linear, threshold: float, above: bool, when: Linear, apart: bool = False
    ) -> None:
        program, sign = self.program, 1.0 if above else -1.0
        if program.is_whole(value) and abs(threshold) < 1e15:
            program.require((value - (math.floor(threshold) + above)) * sign, when)
        else:
            room = TOLERANCE * program.unit(value) if apart and above else 0.0
            if self.margin is not None:
                room = self.margin * program.unit(value) + self._error(value)
                room += PRINTING * abs(threshold - value.constant)
            program.require((value - threshold) * sign - room, when, border=True, strict=above)

    def require_range(self, value: Linear, low: float, high: float) -> None:
        """Ask that `low <= value <= high`."""
        if high < math.inf:
            self.compare(value, high, False)
        if low > -math.inf:
            self.compare(-value, -low, False)

    def require_outside(self, value: Linear, low: float, high: float, apart: bool = False) -> None:
        """Ask that a value be below `low` or above `high`. For `apart`, see `compare`."""
        ways = [(sign, end) for sign, end in [(1, high), (-1, low)] if math.isfinite(end)]
        for (sign, end), flag in zip(ways, self.one_of(len(ways)), strict=True):
            self.compare(value * sign, end * sign, True, flag, apart)

    def _error(self, value: Linear) -> float:
        """Return how far off another solver may have a value."""
        variables = self.program.variables
        return sum(abs(weight) * variables[index].error for index, weight in value.terms.items())

    def side(self, value: Linear, threshold: float, above: bool, exact: bool) -> Linear:
        """Return a flag that can be 1 only where `compare` holds; if `exact`, just there."""
        key = value.key()
        own, other = (key, threshold, above), (key, threshold, not above)
        if own not in self._made:
            if (settled := self._settled(value, threshold)) is not None:
                return ONE if settled == above else ZERO
            opposite = self._made.get(other)
            self._made[own] = ONE - opposite if opposite and exact else self.binary()
            self._compare(value, threshold, above, self._made[own])
            if opposite and not exact:
                self.program.require(ONE - opposite - self._made[own])
        if exact and ("exact", own) not in self._made:
            self._made["exact", own] = self._made["exact", other] = ONE
            both = self._made[own] + self.side(value, threshold, not above, exact)
            self.program.require(both - 1.0)
        return self._made[own]

    def all_of(self, flags: Sequence[Linear]) -> Linear:
        """Return the flag that is 1 just where all of these are."""
        if any(flag.equals(0) for flag in flags):
            return ZERO
        flags = [flag for flag in flags if flag.terms]
        if len(flags) < 2:
            return flags[0] if flags else ONE
        key = frozenset(flag.key() for flag in flags)
        if key not in self._made:
            error = sum(map(self._error, flags))
            self._made[key] = both = self.program.add(Variable(kind="implied", error=error))
            for flag in flags:
                self.program.require(flag - both)
            self.program.require(both - total(flags) + (len(flags) - 1.0))
        return self._made[key]

    def _follower(self, value: Linear, low: float, high: float) -> Linear:
        """Add a real variable that equals a value or 0, as some flag decides."""
        unit = self.program.unit(value)
        error = self._error(value) + LEAK * min(high - low, LONGEST_SWITCH * unit)
        return self.program.add(Variable(low, high, "real", unit, error))

    def ramp(self, value: Linear, above: bool) -> Linear:
        """Return `max(value, 0)` if `above`, else `max(-value, 0)`."""
        key = "ramp", value.key()
        if key not in self._made:
            low, high = self.program.range(value)
            if low >= 0 or high <= 0:
                self._made[key] = value if low >= 0 else ZERO
            else:
                excess, active = self._follower(value, 0.0, high), self.binary()
                self.program.require(excess - value)
                self.program.require(value - excess, when=active, least=low)
                self.program.require(-excess, when=ONE - active, least=-high)
                self._made[key] = excess
        return self._made[key] if above else self._made[key] - value

    def product(self, flag: Linear, value: Linear) -> Linear:
        """Return a flag times a value, by McCormick's inequalities."""
        if not flag.terms:
            return value * flag.constant if flag.constant else ZERO
        if not value.terms:
            return flag * value.constant
        varying = Linear(0.0, value.terms)
        key = flag.key(), varying.key()
        if key not in self._made:
            low, high = self.program.range(varying)
            self._made[key] = part = self._follower(varying, min(low, 0.0), max(high, 0.0))
            self.program.require(part, when=ONE - flag, least=low)
            self.program.require(-part, when=ONE - flag, least=-high)
            self.program.require(varying - part, when=flag, least=low)
            self.program.require(part - varying, when=flag, least=-high)
        return flag * value.constant + self._made[key]
