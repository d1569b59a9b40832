"""A net as a plain mixed-integer program, for another solver.

    problem = NetProgram(net, bounds)
    problem.outputs.require_class([k])
    form = problem.standard_form()

A solver accepts a binary of 0.99999 as 1, and a big-M of 1e9 turns that into an error of 10,000.
So no binary here switches off more than `LONGEST_SWITCH` units of a row: a longer reach goes
through a train of integer variables, the *gears*. What can still leak is small and known, and
each comparison leaves that much room.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from polycarve.errors import PolycarveError
from polycarve.model.arguments import column_indices
from polycarve.model.net import PolytopeNet
from polycarve.reasons.milp.columns import ColumnVariables
from polycarve.reasons.milp.domains import (
    AMOUNTS,
    MISSING,
    Bounds,
    Domain,
    distinct,
    offered_levels,
    read_domains,
)
from polycarve.reasons.milp.formulation import Formulation
from polycarve.reasons.milp.outline import Outline, View
from polycarve.reasons.milp.outputs import Outputs
from polycarve.reasons.milp.program import ONE, Linear, MixedProgram, Row, Variable, weighted_sum
from polycarve.reasons.milp.tolerances import LEAK, LONGEST_SWITCH
from polycarve.tables.encode import decode, stand_in_remedy
from polycarve.tables.schema import Level

_GEAR_RATIO = 1000.0  # the most that a gear can be, for each 1 of the one before
_LEAST_WEIGHT = 1e-6  # solvers drop much smaller coefficients
_LARGEST_WEIGHT = 1e15  # and they refuse larger ones


class InputKey(NamedTuple):
    """Names a variable that stands for a cell.

    "value" is a number in the user's units. "level" is 1 if a category has the level at position
    `level` (-1 for any that the model does not list). "missing" is 1 if the cell is empty.
    """

    role: Literal["value", "level", "missing"]
    column: int
    level: int = -1


def state_key(column: int, cell: float) -> InputKey:
    """Return the key of the binary for an encoded level, or for missing."""
    if math.isnan(cell):
        return InputKey("missing", column)
    return InputKey("level", column, int(cell))


class PlainVariable(NamedTuple):
    """A variable of a standard form. Only one that stands for a cell has a key."""

    low: float
    high: float
    integer: bool
    key: InputKey | None = None


class Constraint(NamedTuple):
    """`low <= sum(weight * variables[index] for index, weight in terms.items()) <= high`.

    Either `high` is infinite, or the two ends are equal. `terms` is never empty.
    """

    terms: dict[int, float]
    low: float
    high: float = math.inf


@dataclass(frozen=True)
class StandardForm:
    """Variables and constraints. Those of the `NetProgram` keep their positions."""

    net: PolytopeNet
    variables: tuple[PlainVariable, ...]
    constraints: tuple[Constraint, ...]

    def row(self, values: Sequence[float]) -> dict[str, Level | None]:
        """Return the row that a solution stands for, given a value for each variable."""
        cells = [0.0] * len(self.net.columns)
        for (low, high, integer, key), value in zip(self.variables, values, strict=True):
            value = min(max(value, low), high)
            if key and key.role == "value" and not math.isnan(cells[key.column]):
                cells[key.column] = round(value) if integer else value
            elif key and key.role != "value" and value > 0.5:
                cells[key.column] = key.level if key.role == "level" else math.nan
        return decode(self.net.columns, cells)


class NoSolution(PolycarveError):
    """The bounds alone show that no row meets the constraints."""


class NetProgram:
    """A net's columns as variables, to which requirements can be added.

    Parameters
    ----------
    net : PolytopeNet
    bounds : dict by column or "training", optional
        For a number `(low, high)`, with None for no bound; equal ends fix it. For a category,
        the levels that it may take, with None among them for missing.
    integer, missing : column names
        Numbers that take only whole values; columns whose cell may be empty.
    margin : float
        How far inside each plane a solution must be, as a share of the most that one column's
        spread moves its sum. Whole weights on whole inputs need and get no margin.
    outline : Outline, optional
        For sums of your own that read more than the net does.

    Attributes
    ----------
    outputs : Outputs
        The net's `scores`, and `require_class` and `terms`.
    formulation : Formulation
        Its `require_range` and `program.require` add other rows.
    inputs : dict
        By `InputKey`, the variables that stand for the cells, as expressions.
    """

    def __init__(
        self,
        net: PolytopeNet,
        bounds: Bounds = None,
        integer: Iterable[str | int] = (),
        missing: Iterable[str | int] = (),
        margin: float = 1e-5,
        outline: Outline | None = None,
    ) -> None:
        if not 0 < margin < math.inf:
            raise PolycarveError(f"margin is {margin!r}. Give a positive number.")
        view, program = View.of(net), MixedProgram()
        outline = Outline() if outline is None else outline
        outline.add_net(view)
        given = read_domains(net, bounds)
        whole, optional = (set(column_indices(net, names)) for names in (integer, missing))
        self.net, self._program = net, program
        self.inputs: dict[InputKey, Linear] = {}
        columns = {}
        for j, column in enumerate(net.columns):
            if column.kind == "number":
                domain = given.get(j, AMOUNTS)._replace(whole=j in whole)
            else:
                domain = given.get(j, Domain(offered_levels(net, column)))
            if j in optional and column.required:
                raise PolycarveError(stand_in_remedy(column))
            if j in optional:
                domain = domain._replace(states=distinct([*domain.states, MISSING]))
            columns[j] = ColumnVariables(
                program, j, column, domain, outline[j], column.fill, margin=margin
            )
            self._add_inputs(j, columns[j])
        self.formulation = Formulation(program, columns, margin)
        self.outputs = Outputs(self.formulation, view)

    def _add_inputs(self, j: int, variables: ColumnVariables) -> None:
        program, column, pieces = self._program, self.net.columns[j], variables.pieces
        if not pieces and not variables.states:
            what = "whole number" if variables.domain.whole else "value that is clear of a test"
            raise NoSolution(f"The bounds of {column.name!r} hold no {what}. Widen them.")
        if column.kind == "number":
            code = variables.reference
            low, high = (pieces[0].low, pieces[-1].high) if pieces else (code, code)
            kind: Literal["integer", "real"] = "integer" if variables.domain.whole else "real"
            value = program.add(Variable(low, high, kind, variables.unit, column=j))
            self.inputs[InputKey("value", j)] = value
            if low < high and j in self.net.used_columns:
                difference = value - variables.amount
                if variables.states:  # the value of an empty cell is free
                    program.require(difference, variables.present)
                    program.require(-difference, variables.present)
                else:
                    program.equate(value, variables.amount)
        for cell, flag in zip(variables.domain.states, variables.states, strict=True):
            if column.kind == "category" or math.isnan(cell):
                self.inputs[state_key(j, cell)] = flag if flag.terms else program.add(Variable(1.0))

    def standard_form(self) -> StandardForm:
        """Return the finished program, with big-M values from the bounds.

        Raises
        ------
        NoSolution
            If it is plain that no row within the bounds meets the requirements.
        PolycarveError
            If a bound is needed and not given. It names the columns.
        """
        program = self.formulation.finish()
        _fix_forced_binaries(program)
        rows = [_without_fixed(program, row) for row in program.rows]
        rows = [row for row in rows if not row.when.equals(0)]
        if any(row.when.terms and row.least == -math.inf for row in rows):
            raise self._unbounded(rows)
        constraints = []
        for row in rows:
            for expression in _switched(program, row) if row.when.terms else [row.expression]:
                if expression.terms:
                    constraints.append(_constraint(program, expression, row.equal))
        keys = {index: key for key, own in self.inputs.items() for index in own.terms}
        variables = (
            PlainVariable(
                v.low, v.high, v.kind == "integer" and (v.low < v.high or i in keys), keys.get(i)
            )
            for i, v in enumerate(program.variables)
        )
        return StandardForm(self.net, tuple(variables), tuple(constraints))

    def _unbounded(self, rows: Sequence[Row]) -> PolycarveError:
        variables = self._program.variables
        lacking = {
            variables[index].column
            for row in rows
            if row.when.terms and row.least == -math.inf
            for index, weight in row.expression.terms.items()
            if math.isinf(variables[index].low if weight > 0 else variables[index].high)
        }
        names = ", ".join(repr(self.net.columns[j].name) for j in sorted(lacking - {-1}))
        return PolycarveError(
            f"A choice between rules needs finite bounds on {names}. Give each a (low, high)."
        )


def _fix_forced_binaries(program: MixedProgram) -> None:
    """Fix each binary that some row leaves no choice, so that it needs no big-M."""
    variables, changed = program.variables, True
    rows = [row for row in program.rows if not row.when.terms and program.is_whole(row.expression)]
    sums = [row.expression for row in rows] + [-row.expression for row in rows if row.equal]
    while changed:
        changed = False
        for expression in sums:
            terms = expression.terms.items()
            ends = (w * (variables[i].high if w > 0 else variables[i].low) for i, w in terms)
            spare = expression.constant + sum(ends)
            if spare < 0:
                raise NoSolution("No row within these bounds meets the constraints. Widen them.")
            for index, weight in terms:
                variable = variables[index]
                if abs(weight) > spare and variable.low < variable.high:
                    end = variable.high if weight > 0 else variable.low
                    variables[index], changed = variable._replace(low=end, high=end), True


def _without_fixed(program: MixedProgram, row: Row) -> Row:
    """Put the values of the fixed variables in their place."""

    def reduced(expression: Linear) -> Linear:
        fixed = (
            i for i in expression.terms if program.variables[i].low == program.variables[i].high
        )
        values = {index: program.variables[index].low for index in fixed}
        constant = sum(expression.terms[index] * value for index, value in values.items())
        terms = {i: weight for i, weight in expression.terms.items() if i not in values}
        return Linear(expression.constant + constant, terms)

    expression, when = reduced(row.expression), reduced(row.when)
    if not expression.terms and when.equals(1) and expression.constant < -1e-9:
        raise NoSolution("No row within these bounds meets the constraints. Widen them.")
    return row._replace(expression=expression, when=when)


def _switched(program: MixedProgram, row: Row) -> list[Linear]:
    """Return sums that must be at least 0, which state a row that depends on a binary."""
    unit = program.unit(row.expression)
    if program.is_whole(row.expression):  # only a leak of a half could do harm
        unit = _GEAR_RATIO
    step = min(-row.least, LONGEST_SWITCH * unit)
    off, most, sums = ONE - row.when, 1.0, []
    while step > 0 and most * step < -row.least:
        ratio = min(_GEAR_RATIO, math.ceil(-row.least / (most * step)))
        most *= ratio
        gear = program.add(Variable(0.0, most))
        sums.append(off * ratio - gear)
        off = gear
    room = LEAK * max(step, 0.0) if row.border else 0.0
    return [*sums, weighted_sum([(1.0, row.expression), (step + room, off)], -room)]


def _constraint(program: MixedProgram, expression: Linear, equal: bool) -> Constraint:
    """Scale a row, so that a solver's tolerance on it is a small share of a unit."""
    factor = max(
        1 / program.unit(expression), _LEAST_WEIGHT / min(map(abs, expression.terms.values()))
    )
    factor = 2.0 ** math.ceil(math.log2(min(max(factor, 1.0), 1e6 / program.unit(expression))))
    scaled = expression * factor
    if not max(map(abs, scaled.terms.values())) < _LARGEST_WEIGHT:
        raise PolycarveError(
            "Within these bounds the model's sums are too large for a solver. Narrow the bounds, "
            "or shrink the model's largest weights and thresholds."
        )
    return Constraint(
        scaled.terms, 0.0 - scaled.constant, 0.0 - scaled.constant if equal else math.inf
    )
