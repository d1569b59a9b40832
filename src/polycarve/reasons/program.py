"""A mixed-integer linear program over a net's inputs, and how a binary switches a plane in it.

A solver accepts a binary of 0.99999 as 1, and a big-M of 1e9 turns that into an error of 10,000.
So no binary here switches off more than `_MOST_STEP` units of a plane: a longer reach goes through
a train of integer variables, each at most `_GEAR` times the one before. What can still leak is
small and known, and each plane is moved by that much.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from polycarve.errors import PolycarveError
from polycarve.model.net import PolytopeNet
from polycarve.model.parts import Plane
from polycarve.reasons.geometry import canonical, plane_unit, units
from polycarve.tables.encode import decode
from polycarve.tables.schema import UNSEEN, Level

LEAK = 2e-5  # twice the loosest default integrality tolerance among the common solvers
_MOST_STEP = 10.0
_GEAR = 1000.0
_LEAST_WEIGHT = 1e-6  # solvers drop much smaller coefficients

Role = Literal["value", "level", "missing", "seen", "side", "region", "case", "gear"]
Key = tuple[str, int, int]  # names an input by its role, column and level


def code_key(column: int, code: int | None) -> Key:
    """Return the key of the binary for a level's code; None stands for missing."""
    return ("missing", column, -1) if code is None else ("level", column, code)


class Variable(NamedTuple):
    """One variable. The roles "value", "level" and "missing" are inputs; the rest are internal.

    "value" is a number column in the user's units. "level" is 1 if a category has the level at
    position `level` (-1 for any level that the model does not list). "missing" is 1 if the
    cell is empty.
    """

    role: Role
    low: float = 0.0
    high: float = 1.0
    integer: bool = True
    column: int = -1
    level: int = -1

    @property
    def key(self) -> Key:
        return self.role, self.column, self.level


class Constraint(NamedTuple):
    """`low <= sum(weight * variables[index] for index, weight in terms.items()) <= high`.

    Either one end is infinite, or the two are equal. `terms` is never empty.
    """

    terms: dict[int, float]
    low: float = -math.inf
    high: float = math.inf


@dataclass(frozen=True)
class Program:
    """Variables and constraints whose every solution is a row of one class."""

    net: PolytopeNet
    variables: tuple[Variable, ...]
    constraints: tuple[Constraint, ...]

    def row(self, values: Sequence[float]) -> dict[str, Level | None]:
        """Return the row that a solution stands for, given a value for each variable."""
        cells = [0.0] * len(self.net.columns)
        for variable, value in zip(self.variables, values, strict=True):
            value = min(max(value, variable.low), variable.high)
            if variable.role == "value":
                cells[variable.column] = round(value) if variable.integer else value
            elif variable.role in ("level", "missing") and value > 0.5:
                cells[variable.column] = variable.level if variable.role == "level" else math.nan
        return decode(self.net.columns, cells)


class Builder:
    """Collects the variables and constraints of a program."""

    def __init__(self, net: PolytopeNet, margin: float) -> None:
        self.net, self.margin = net, margin
        self.variables: list[Variable] = []
        self.constraints: list[Constraint] = []
        self.unbounded: set[int] = set()
        self._steps = units(net.columns, (canonical(plane, True)[0] for plane in net.planes))
        self._inputs: dict[Key, int] = {}  # what a term multiplies, if not 0

    def new(self, variable: Variable) -> int:
        self.variables.append(variable)
        return len(self.variables) - 1

    def add_number(self, j: int, low: float, high: float, whole: bool, optional: bool) -> None:
        if whole:
            low, high = 0.0 - _floor(-low), _floor(high)
            if low > high:
                name = self.net.columns[j].name
                raise PolycarveError(f"The bounds of {name!r} hold no whole number. Widen them.")
        seen = value = self.new(Variable("value", low, high, whole, j))
        if optional:
            empty = self._inputs["missing", j, -1] = self.new(Variable("missing", column=j))
        if optional and j in self._steps:  # planes see the value, or the fill if it is missing
            fill, present = self.net.columns[j].fill, self.new(Variable("side"))
            seen = self.new(Variable("seen", min(low, fill), max(high, fill), False, j))
            self.constraints.append(Constraint({empty: 1, present: 1}, 1, 1))
            for sign in (1.0, -1.0):
                self._at_least({seen: sign, value: -sign}, 0.0, self._steps[j], present, 0.0)
                self._at_least({seen: sign}, sign * fill, self._steps[j], empty, 0.0)
        self._inputs["value", j, -1] = seen

    def add_category(self, j: int, codes: Mapping[int | None, None]) -> None:
        terms = {}
        for code in codes or [UNSEEN]:
            role: Role = "missing" if code is None else "level"
            level = -1 if code is None else code
            index = self.new(Variable(role, float(len(codes) < 2), 1.0, True, j, level))
            self._inputs[role, j, level], terms[index] = index, 1.0
        self.constraints.append(Constraint(terms, 1, 1))

    def _terms(self, plane: Plane) -> list[tuple[int, float]]:
        keys = [((t.kind, t.column, t.level), t.weight) for t in plane.terms if t.weight]
        return [(self._inputs[key], weight) for key, weight in keys if key in self._inputs]

    def _range(self, terms: Iterable[tuple[int, float]]) -> tuple[float, float]:
        """Bound a sum as the evaluator computes it: in order, and rounding is monotone."""
        low = high = 0.0
        for index, weight in terms:
            ends = weight * self.variables[index].low, weight * self.variables[index].high
            low, high = low + min(ends), high + max(ends)
        return low, high

    def settled(self, plane: Plane) -> bool | None:
        """Say whether a plane fires, if the bounds alone decide it."""
        low, high = self._range(self._terms(plane))
        return True if low > plane.threshold else False if high <= plane.threshold else None

    def impose(self, plane: Plane, fires: bool, switch: int | None) -> None:
        """Keep the row on one side of a plane, always or whenever the binary `switch` is 1."""
        sign = 1.0 if fires else -1.0
        terms: dict[int, float] = defaultdict(float)
        for index, weight in self._terms(plane):
            terms[index] += sign * weight
        if all(self.variables[i].integer and w.is_integer() for i, w in terms.items()):
            unit = 1.0 if switch is None else _GEAR
            self._at_least(terms, sign * (_floor(plane.threshold) + fires), unit, switch, 0.0)
            return
        unit = plane_unit(plane, self._steps)
        room = self.margin * unit + 1e-13 * abs(plane.threshold)
        for index, weight in terms.items():  # these inputs may themselves be a little off
            variable = self.variables[index]
            slip = _MOST_STEP * self._steps[variable.column] if variable.role == "seen" else 0
            room += LEAK * abs(weight) * (slip + variable.integer)
        self._at_least(terms, sign * plane.threshold + room, unit, switch, LEAK)

    def _at_least(
        self, terms: dict[int, float], least: float, unit: float, switch: int | None, leak: float
    ) -> None:
        """Ask that a sum be at least `least`, always or whenever the binary `switch` is 1."""
        terms = {index: weight for index, weight in terms.items() if weight}
        factor = max([1 / unit, *(_LEAST_WEIGHT / abs(weight) for weight in terms.values())])
        reach = least - self._range(terms.items())[0]
        if reach == math.inf and switch is not None:
            ends = ((self.variables[index], weight) for index, weight in terms.items())
            self.unbounded.update(
                v.column for v, w in ends if math.isinf(v.low if w > 0 else v.high)
            )
        elif switch is None:  # a sum that cancels to nothing still needs a variable to stand on
            row = {index: factor * w for index, w in terms.items()}
            self.constraints.append(
                Constraint(row or {self.new(Variable("side", 0, 0)): 1}, factor * least)
            )
        elif reach > 0:
            step = min(reach, _MOST_STEP * unit)
            least, reach, step = least + leak * step, reach + leak * step, step + leak * step
            slack, constant = self._gears(switch, reach / step)
            row = {index: factor * w for index, w in terms.items()}
            row |= {index: factor * step * w for index, w in slack.items()}
            self.constraints.append(Constraint(row, factor * (least - step * constant)))

    def _gears(self, switch: int, reach: float) -> tuple[dict[int, float], float]:
        """Return a sum and a constant that add up to 0 if `switch` is 1, else to any `reach`."""
        terms, constant, most = {switch: -1.0}, 1.0, 1.0
        while most < reach:
            ratio = min(_GEAR, math.ceil(reach / most))
            most *= ratio
            gear = self.new(Variable("gear", 0.0, most))
            row = {index: ratio * weight for index, weight in terms.items()}
            self.constraints.append(Constraint({**row, gear: -1.0}, -ratio * constant))
            terms, constant = {gear: 1.0}, 0.0
        return terms, constant


def _floor(number: float) -> float:
    return float(math.floor(number)) if math.isfinite(number) else number
