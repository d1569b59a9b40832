"""Linear expressions, and a mixed-integer program whose rows may depend on a binary."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

DUAL_NORM = {1: math.inf, 2: 2, math.inf: 1}
_LARGEST_SWITCH = 100.0  # in steps of an amount


class Linear:
    """A constant plus weights times variables, which are given by position. Never changed."""

    __slots__ = ("constant", "terms")

    def __init__(self, constant: float = 0.0, terms: dict[int, float] | None = None) -> None:
        self.constant, self.terms = constant, terms or {}

    def __add__(self, other: "Linear | float") -> "Linear":
        if isinstance(other, Linear):
            return weighted_sum([(1.0, self), (1.0, other)])
        return Linear(self.constant + other, self.terms)

    def __sub__(self, other: "Linear | float") -> "Linear":
        if isinstance(other, Linear):
            return weighted_sum([(1.0, self), (-1.0, other)])
        return Linear(self.constant - other, self.terms)

    def __mul__(self, weight: float) -> "Linear":
        return self if weight == 1 else weighted_sum([(weight, self)])

    def __neg__(self) -> "Linear":
        return self * -1.0

    def equals(self, number: float) -> bool:
        """Say whether it is this constant."""
        return not self.terms and self.constant == number

    def key(self) -> tuple[float, frozenset[tuple[int, float]]]:
        """Return a value that equal expressions share."""
        return self.constant, frozenset(self.terms.items())

    def value(self, values: "list[float]") -> float:
        """Return its value, given that of every variable."""
        return self.constant + sum(weight * values[index] for index, weight in self.terms.items())


ZERO, ONE = Linear(0.0), Linear(1.0)


def weighted_sum(parts: Iterable[tuple[float, Linear]], constant: float = 0.0) -> Linear:
    """Add up expressions. The constants are added from left to right, as a net adds its terms."""
    terms: dict[int, float] = {}
    for weight, part in parts:
        constant += weight * part.constant
        for index, own in part.terms.items():
            terms[index] = terms.get(index, 0.0) + weight * own
    if not all(terms.values()):
        terms = {index: weight for index, weight in terms.items() if weight}
    return Linear(constant, terms)


def total(parts: Iterable[Linear]) -> Linear:
    """Add up expressions."""
    return weighted_sum((1.0, part) for part in parts)


class Variable(NamedTuple):
    """One variable. The defaults make a binary.

    Attributes
    ----------
    low, high : float
    kind : {"real", "integer", "implied"}
        An implied one is whole wherever the integer ones are, so a solver need not be told.
    unit : float
        A step that is neither tiny nor huge. Tolerances are counted in such steps.
    error : float
        How far off another solver's value may be, within its usual tolerances.
    column : int
        The column that it describes, or -1.
    exclusive : bool
        At most one of a column's exclusive variables is 1.
    price : float
        Each 1 of its size adds so much to the cost of its column; 0 if that is not known.
    """

    low: float = 0.0
    high: float = 1.0
    kind: Literal["real", "integer", "implied"] = "integer"
    unit: float = 1.0
    error: float = 0.0
    column: int = -1
    exclusive: bool = False
    price: float = 0.0


class Row(NamedTuple):
    """`expression >= 0` wherever `when` is 1.

    Attributes
    ----------
    expression : Linear
    when : Linear
        The constant 1, a binary, or 1 less a binary.
    least : float
        The expression is at least this where `when` is 0: the big-M value. It may be infinite.
    equal : bool
        The expression is exactly 0. Such a row always applies.
    border : bool
        It is a comparison that the net makes in floating point, so a solution needs some room.
    strict : bool
        The net refuses a row that is exactly on this border.
    """

    expression: Linear
    when: Linear = ONE
    least: float = -math.inf
    equal: bool = False
    border: bool = False
    strict: bool = False


@dataclass
class MixedProgram:
    """Variables and rows. A *flag* is an expression that can only be 0 or 1.

    With a finite `budget`, only solutions matter whose columns' costs have at most that `norm`.
    """

    variables: list[Variable] = field(default_factory=list)
    rows: list[Row] = field(default_factory=list)
    budget: float = math.inf
    norm: float = 1
    _binaries: dict[object, Linear] = field(default_factory=dict)

    def add(self, variable: Variable) -> Linear:
        """Add a variable, and return it as an expression."""
        self.variables.append(variable)
        return Linear(0.0, {len(self.variables) - 1: 1.0})

    def equate(self, left: Linear, right: Linear) -> None:
        """Ask that two expressions be equal."""
        if not (difference := left - right).equals(0):
            self.rows.append(Row(difference, equal=True))

    def require(
        self,
        expression: Linear,
        when: Linear = ONE,
        least: float | None = None,
        border: bool = False,
        strict: bool = False,
    ) -> None:
        """Ask that an expression be at least 0 wherever the flag `when` is 1. See `Row`."""
        if when.equals(0) or (not expression.terms and expression.constant >= 0):
            return
        if not when.terms:
            self.rows.append(Row(expression, border=border, strict=strict))
        elif not expression.terms:
            self.rows.append(Row(-when))
        else:
            if least is None:
                least = expression.constant - self._most(expression.terms, -1.0)
            self.rows.append(
                Row(expression, self._as_binary(when), least, border=border, strict=strict)
            )

    def _as_binary(self, flag: Linear) -> Linear:
        if len(flag.terms) == 1:
            return flag
        if flag.key() not in self._binaries:
            self._binaries[flag.key()] = self.add(Variable(kind="implied"))
            self.equate(self._binaries[flag.key()], flag)
        return self._binaries[flag.key()]

    def is_contradictory(self) -> bool:
        """Say whether some row without variables is false."""
        constant = (row for row in self.rows if not row.expression.terms)
        return any(row.expression.constant < 0 or row.equal for row in constant)

    def range(self, expression: Linear) -> tuple[float, float]:
        """Return a lower and an upper bound on an expression."""
        constant, terms = expression.constant, expression.terms
        return constant - self._most(terms, -1.0), constant + self._most(terms, 1.0)

    def _most(self, terms: dict[int, float], sign: float) -> float:
        """Bound a signed sum by its variables' bounds, and its priced part also by the budget."""
        free = priced = 0.0
        best: dict[tuple[int, bool], float] = {}  # of each column's exclusive variables
        rates: dict[int, float] = {}  # the most that each column gains for a cost of 1
        for index, weight in terms.items():
            low, high, _, _, _, column, exclusive, price = self.variables[index]
            weight *= sign
            gain = weight * (high if weight > 0 else low)
            if price and gain > 0 and (rate := abs(weight) / price) > rates.get(column, 0.0):
                rates[column] = rate
            if exclusive:
                best[column, bool(price)] = max(gain, best.get((column, bool(price)), 0.0))
            elif price:
                priced += gain
            else:
                free += gain
        for (_, has_price), gain in best.items():
            if has_price:
                priced += gain
            else:
                free += gain
        if rates and self.budget < math.inf:
            priced = min(priced, self.budget * norm_of(rates.values(), DUAL_NORM[self.norm]))
        return free + priced

    def unit(self, expression: Linear) -> float:
        """Return the most that one step of one variable moves an expression.

        A binary counts only up to a point, or a knock-out rule of -1e9 points would coarsen the
        tolerance on every amount beside it.
        """
        switched = smooth = 0.0
        for index, weight in expression.terms.items():
            variable = self.variables[index]
            if variable.kind != "real" and variable.high - variable.low <= 1:
                switched = max(switched, abs(weight))
            else:
                smooth = max(smooth, abs(weight) * variable.unit)
        return max(smooth, min(switched, _LARGEST_SWITCH * smooth)) or switched or 1.0

    def is_whole(self, expression: Linear) -> bool:
        """Say whether an expression takes only whole values, with weights that add exactly."""
        return all(
            self.variables[index].kind != "real" and weight % 1 == 0 and abs(weight) < 1e9
            for index, weight in expression.terms.items()
        ) and (expression.constant % 1 == 0 and abs(expression.constant) < 1e15)


def norm_of(sizes: Iterable[float], norm: float) -> float:
    """Return the L1, L2 or L-infinity norm of some numbers that are not negative."""
    if norm == 2:
        return math.hypot(*sizes)
    return sum(sizes) if norm == 1 else max(sizes, default=0.0)
