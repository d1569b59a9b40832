"""The variables of one column, and any piecewise linear function of its cell.

Each state (a level, a special code, missing) has a binary. The amounts are divided into pieces
at every cut and kink, and take the incremental formulation of Markowitz and Manne (1957). An
amount starts from a *reference* and moves outwards. Each further piece has a binary, its *gate*,
which is 1 once the amount has entered it, and a *move*, which is how far the amount went within it.

Pieces that a cut divides do not touch, so the gates alone decide every test on one column.
"""

import math
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

from polycarve.reasons.milp.domains import Domain, same_cell
from polycarve.reasons.milp.outline import ColumnOutline, Reader
from polycarve.reasons.milp.program import ONE, ZERO, Linear, MixedProgram, Variable, total
from polycarve.reasons.milp.tolerances import LEAK, LONGEST_SWITCH, PRINTING, cut_band
from polycarve.tables.schema import Column

UP, DOWN = 1, -1
_NOISE = 2e-9  # in units; a solver's value that is this near an end of its piece is at that end


class Piece(NamedTuple):
    """The amounts from `low` to `high`, both included."""

    low: float
    high: float

    def nearest(self, amount: float) -> float:
        return self.low if amount < self.low else self.high if amount > self.high else amount


class Slope(NamedTuple):
    """A function rises by `weight` for each 1 of the amount, from `low` to `high`."""

    weight: float
    low: float = -math.inf
    high: float = math.inf


def divide(domain: Domain, gaps: Iterable[tuple[float, float]]) -> list[Piece]:
    """Divide a domain's amounts. A gap is where one piece ends and where the next one starts."""
    start, high = domain.low, domain.high
    if domain.whole:
        start, high = _ceil(start), _floor(high)
        gaps = [(_floor(end), _ceil(after)) for end, after in gaps]
    pieces = []
    for end, after in sorted(gaps, key=lambda gap: (gap[0], -gap[1])):
        if after > start and end < high:
            pieces.append(Piece(start, end))
            start = after
    pieces.append(Piece(start, high))
    return [p for p in pieces if p.low <= p.high and p.low < math.inf and p.high > -math.inf]


def _floor(number: float) -> float:
    return float(math.floor(number)) if math.isfinite(number) else number


def _ceil(number: float) -> float:
    return 0.0 - _floor(-number)


def _combined(base: float, parts: Iterable[tuple[float, Linear]]) -> Linear:
    """Add weights times distinct single variables to a constant."""
    return Linear(base, {index: weight for weight, part in parts if weight for index in part.terms})


class ColumnVariables:
    """One column in a program.

    Parameters
    ----------
    program : MixedProgram
    position : int
        The column's place in the problem.
    column, domain, outline
        The column, what its cell may be, and how it is read.
    start : float
        A cell near which the answers are expected. The reference is the amount nearest to it.
    price : float
        What it costs to leave `start`, for each 1 of an amount or for another level; 0 if unknown.
    margin : float or None
        For another solver, the room to leave on both sides of a cut, in units.
    """

    def __init__(
        self,
        program: MixedProgram,
        position: int,
        column: Column,
        domain: Domain,
        outline: ColumnOutline,
        start: float,
        price: float = 0.0,
        margin: float | None = None,
    ) -> None:
        self.program, self.position, self.domain = program, position, domain
        self.unit = outline.step(column)
        self.pieces = divide(domain, self._gaps(column, outline, margin))
        self.reference, self.home = self._reference(column, start)
        self._price = price if same_cell(self.reference, start) else 0.0
        self._trusted: set[int] = set()  # the directions in which the gates must be truthful
        if any(domain.low <= code <= domain.high for code in column.special):
            self._trusted = {UP, DOWN}
        self.has_moves = False
        self.states = [self._state(cell) for cell in domain.states]
        self.present = ONE - total(self.states) if self.pieces else ZERO
        if not self.pieces:
            program.equate(total(self.states), ONE)
        self._crossings = {k: self._crossing(k) for k in range(len(self.pieces)) if k != self.home}
        self.gates = {k: self._gate(k) for k in self._crossings}
        first = [self.gates[k] for k in (self.home - 1, self.home + 1) if k in self.gates]
        if len(first) + len(self.states) > 1 and self.pieces:
            program.require(self.present - total(first))
        for k, gate in self.gates.items():
            if self._inner(k) != self.home:
                program.require(self.gates[self._inner(k)] - gate)

    def _gaps(
        self, column: Column, outline: ColumnOutline, margin: float | None
    ) -> list[tuple[float, float]]:
        low, high = self.domain.low, self.domain.high
        cuts = [(cut, math.nextafter(cut, math.inf)) for cut in outline.cuts if low <= cut < high]
        cuts += [
            (math.nextafter(code, -math.inf), math.nextafter(code, math.inf))
            for code in column.special
            if low <= code <= high
        ]
        kinks = [(kink, kink) for kink in outline.kinks if low < kink < high]
        if margin is not None and not self.domain.whole:
            switched = min(high - low, LONGEST_SWITCH * self.unit * len(cuts + kinks))
            bands = [cut_band(end, self.unit, margin, switched) for end, _ in cuts]
            cuts = [(a - band, b + band) for (a, b), band in zip(cuts, bands, strict=True)]
        return cuts + kinks

    def _reference(self, column: Column, start: float) -> tuple[float, int]:
        """Return the cell at which all variables but its own are 0, and its piece."""
        if not self.pieces:
            own = (cell for cell in self.domain.states if same_cell(cell, start))
            return next(own, self.domain.states[0] if self.domain.states else start), -1
        wanted = column.fill if math.isnan(start) or start in column.special else start
        amounts = [
            p.nearest(round(wanted, 0) if self.domain.whole else wanted) for p in self.pieces
        ]
        home = min(range(len(amounts)), key=lambda k: abs(amounts[k] - wanted))
        return amounts[home], home

    def _state(self, cell: float) -> Linear:
        if not self.pieces and len(self.domain.states) == 1:
            return ONE
        price = 0.0 if self.pieces or same_cell(cell, self.reference) else self._price
        own = Variable(error=LEAK, column=self.position, exclusive=True, price=price)
        return self.program.add(own)

    def _inner(self, k: int) -> int:
        """Return the piece that an amount leaves as it enters piece `k`."""
        return k - 1 if k > self.home else k + 1

    def _crossing(self, k: int) -> tuple[float, float]:
        """Return the last amount before piece `k`, and the first one in it."""
        entered = self.pieces[k].nearest(self.reference)
        return self.pieces[self._inner(k)].nearest(entered), entered

    def _gate(self, k: int) -> Linear:
        before, after = self._crossings[k]
        price = self._price * abs(after - before) if self.domain.whole else 0.0
        return self.program.add(Variable(error=LEAK, column=self.position, price=price))

    @cached_property
    def moves(self) -> dict[int, Linear]:
        """How far the amount goes within each piece, from the end that is nearest the reference.

        A column that only cuts read needs none, so they are made on first use.
        """
        self.has_moves, moves = True, {}
        for k, piece in enumerate(self.pieces):
            if piece.low < piece.high:
                anchor = piece.nearest(self.reference)
                size = min(max(-piece.low, piece.high), abs(anchor) + 1000 * self.unit)
                switched = min(piece.high - piece.low, LONGEST_SWITCH * self.unit)
                leak = LEAK * (switched * bool(self.gates or self.states) + self.domain.whole)
                moves[k] = self.program.add(
                    Variable(
                        piece.low - anchor,
                        piece.high - anchor,
                        "implied" if self.domain.whole else "real",
                        self.unit,
                        error=leak + PRINTING * size,
                        column=self.position,
                        price=self._price,
                    )
                )
        return moves

    def function(self, read: Reader, slopes: Sequence[Slope] = (), exact: bool = True) -> Linear:
        """Return a function of the cell as an expression.

        Parameters
        ----------
        read : callable
            Gives the function's value. Within a piece it must be linear.
        slopes : sequence of Slope
            Its slopes, if it is continuous. Without any it is a step function.
        exact : bool
            If false, the expression may be below a step function, which needs fewer bounds.
        """
        base = read(self.reference)
        parts = self._state_parts(read, base)
        for k, gate in self.gates.items():
            before, after = self._crossings[k]
            if slopes and abs(after - before) <= 4 * math.ulp(after):
                continue  # a continuous function does not jump from one float to the next
            if jump := read(after) - read(before):
                parts.append((jump, gate))
                if not slopes:
                    rises = (jump > 0) == (k > self.home)
                    self._trusted |= {UP, DOWN} if exact else {UP if rises else DOWN}
        if slopes:
            weights = [
                sum(s.weight for s in slopes if s.low <= piece.low and piece.high <= s.high)
                for piece in self.pieces
            ]
            parts += [(weights[k], move) for k, move in self.moves.items()]
            if len(set(weights)) > 1 or self.states:
                self._trusted = {UP, DOWN}
        return _combined(base, parts)

    def least(self, read: Reader, near: float) -> Linear:
        """Return the least value in the cell's piece, of a function that grows away from `near`."""
        near = round(near, 0) if self.domain.whole else near
        values = [read(piece.nearest(near)) for piece in self.pieces]
        base = values[self.home] if values else read(self.reference)
        parts = [(values[k] - values[self._inner(k)], gate) for k, gate in self.gates.items()]
        return _combined(base, parts + self._state_parts(read, base))

    def _state_parts(self, read: Reader, base: float) -> list[tuple[float, Linear]]:
        pairs = zip(self.domain.states, self.states, strict=True)
        return [(read(cell) - base, flag) for cell, flag in pairs]

    def state(self, cell: float) -> Linear:
        """Return the flag for "the cell is this level, this special code, or missing"."""
        pairs = zip(self.domain.states, self.states, strict=True)
        return next((flag for own, flag in pairs if same_cell(own, cell)), ZERO)

    @cached_property
    def amount(self) -> Linear:
        """The number itself, with no limits. Where it is no amount, it is the reference."""
        states = self.domain.states
        return self.function(
            lambda cell: self.reference if any(same_cell(cell, s) for s in states) else cell,
            [Slope(1.0)],
        )

    def tie(self) -> None:
        """Tie the moves to the gates. Call it once, after every function has been made."""
        if not self.has_moves:
            return
        require = self.program.require
        for k, gate in self.gates.items():
            outwards, inner = (UP if k > self.home else DOWN), self._inner(k)
            if outwards in self._trusted and inner in self.moves:
                end = self._crossings[k][0] - self.pieces[inner].nearest(self.reference)
                require((self.moves[inner] - end) * outwards, when=gate)
            if -outwards in self._trusted and k in self.moves:
                require(self.moves[k] * -outwards, when=ONE - gate)
        if self.states and self.home in self.moves:
            for direction in UP, DOWN:
                require(self.moves[self.home] * direction, when=ONE - self.present)

    def cell(self, values: list[float], near: float) -> float:
        """Return the encoded cell of a solution. If any amount of a piece will do, it is `near`."""
        for cell, flag in zip(self.domain.states, self.states, strict=True):
            if flag.value(values) > 0.5:
                return cell
        if not self.pieces:
            return self.reference
        entered = (k for k, gate in self.gates.items() if gate.value(values) > 0.5)
        k = max(entered, key=lambda k: abs(k - self.home), default=self.home)
        piece = self.pieces[k]
        amount = near
        if self.has_moves:
            anchor = piece.nearest(self.reference)
            amount = anchor + self.moves.get(k, ZERO).value(values)
            ends = (end for end in (anchor, *piece) if abs(amount - end) <= _NOISE * self.unit)
            amount = next(ends, amount)
        return piece.nearest(round(amount, 0) if self.domain.whole else amount)
