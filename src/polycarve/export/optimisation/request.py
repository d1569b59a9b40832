"""From a user's arguments to a program with named variables, which every format then writes."""

import math
import numbers
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from polycarve.errors import PolycarveError
from polycarve.export.optimisation import trust_region
from polycarve.export.optimisation.goal import Goal, read_goal
from polycarve.export.optimisation.program import NamedProgram
from polycarve.model.arguments import column_indices
from polycarve.model.net import PolytopeNet
from polycarve.model.parts import Slab
from polycarve.reasons.arguments import by_column, level_cells
from polycarve.reasons.milp.domains import (
    Bounds,
    Domain,
    named_bounds,
    read_domains,
    training_ranges,
)
from polycarve.reasons.milp.program import Linear, Variable
from polycarve.reasons.milp.standard_form import InputKey, NetProgram, NoSolution, state_key


@dataclass(frozen=True, eq=False)
class Request:
    """The arguments of `to_lp`. `empty` holds the positions of numbers that are always missing."""

    net: PolytopeNet
    label: Any = None
    bounds: Bounds = None
    minimize: Mapping[str, Any] | None = None
    maximize: Mapping[str, Any] | None = None
    min_probability: float | None = None
    coverage: float | None = None
    integer: Iterable[str | int] = ()
    missing: Iterable[str | int] = ()
    extrapolate: bool = False
    hull: Any = None
    margin: float = 1e-5
    empty: frozenset[int] = frozenset()

    def __post_init__(self) -> None:
        if self.minimize and self.maximize:
            raise PolycarveError("There is one objective. Give minimize or maximize, not both.")
        if self.extrapolate and self.hull is not None:
            raise PolycarveError("extrapolate lifts the limit that hull sets. Give one of them.")

    @cached_property
    def goal(self) -> Goal:
        """What is asked of the model."""
        return read_goal(self.net, self.label, self.min_probability, self.coverage)

    @cached_property
    def domains(self) -> dict[int, Domain]:
        """What the bounds allow, by position."""
        return read_domains(self.net, self.bounds)

    @property
    def stays_in_polytope(self) -> bool:
        """Whether the net's data polytope limits the solutions."""
        return self.net.data_polytope is not None and not self.extrapolate and self.hull is None

    @cached_property
    def _no_amount(self) -> set[int]:
        """The positions of the numbers that are fixed at missing or at a code."""
        return {*self.empty, *(j for j, domain in self.domains.items() if domain.states)}

    @cached_property
    def slabs(self) -> tuple[Slab, ...]:
        """The slabs on several columns that apply."""
        polytope = self.net.data_polytope
        slabs = polytope.slabs if polytope and self.stays_in_polytope else ()
        return tuple(s for s in slabs if s.columns[1:] and self._no_amount.isdisjoint(s.columns))

    @cached_property
    def _hull(self) -> trust_region.Hull | None:
        return (
            None if self.hull is None else trust_region.Hull(self.net, self.hull, self._no_amount)
        )

    @cached_property
    def ranges(self) -> trust_region.Ranges:
        """The numbers' bounds, where the data narrow them."""
        if not (self.stays_in_polytope or self._hull):
            return {}
        ranges = training_ranges(self.net) | (self._hull.ranges if self._hull else {})
        ranges = {j: ends for j, ends in ranges.items() if j not in self._no_amount}
        return trust_region.narrowed(self.net, self.domains, ranges)

    def program(self) -> NamedProgram:
        """Return the whole program, or say why the bounds alone leave no solution."""
        _ = self.ranges  # its own refusal says more
        try:
            return self.partial_program(self.slabs, with_goal=True)
        except NoSolution:
            remedy = f" {trust_region.LIFT}" if self.stays_in_polytope else ""
            raise NoSolution(
                f"It holds for no row within these bounds that {self.goal}. Widen them, or ask for "
                f"something else.{remedy}"
            ) from None

    def partial_program(self, slabs: Sequence[Slab], with_goal: bool) -> NamedProgram:
        """Return the program with only some of the slabs, and perhaps without the goal."""
        net, goal = self.net, self.goal
        bounds = named_bounds(net, self.bounds)
        bounds |= {net.columns[j].name: ends for j, ends in self.ranges.items()}
        flags = [j for j in self.ranges if net.columns[j].is_flag]
        whole = [*column_indices(net, self.integer), *flags]
        problem = NetProgram(net, bounds, whole, self.missing, self.margin, goal.outline())
        sums = goal.outputs(problem)
        if with_goal:
            goal.impose(problem, sums)
        for slab in slabs:
            trust_region.require_slab(problem, slab)
        trust_region.require_dummies(problem, flags)
        if self._hull:
            self._hull.require(problem)
        outputs = {name: _variable_for(problem, own) for name, own in sums.items()}
        form = problem.standard_form()
        wanted = self._costs(outputs)
        # Every input stands in the objective, or a reader would drop those that no row mentions.
        costs = {i: wanted.get(v.key, 0.0) for i, v in enumerate(form.variables) if v.key}
        costs |= {i: wanted.get(name, 0.0) for name, i in outputs.items()}
        return NamedProgram(form, outputs, costs, bool(self.maximize), str(goal))

    def _costs(self, outputs: Iterable[str]) -> dict[InputKey | str, float]:
        """Return the objective, by input or by the name of an output."""
        net, objective = self.net, self.maximize or self.minimize
        wanted: dict[InputKey | str, Any] = {}
        if isinstance(objective, Mapping):
            free = set(outputs).difference(column.name for column in net.columns)
            wanted = {name: cost for name, cost in objective.items() if name in free}
            objective = {name: cost for name, cost in objective.items() if name not in free}
        for j, cost in by_column(net, objective, "The objective").items():
            column = net.columns[j]
            if column.kind == "number":
                wanted[InputKey("value", j)] = cost
            elif not isinstance(cost, Mapping):
                raise PolycarveError(f"{column.name!r} is a category. Give a cost for each level.")
            else:
                for level, own in cost.items():
                    (cell,) = level_cells(column, [level])
                    wanted[state_key(j, cell)] = own
        for key, cost in wanted.items():
            if not (isinstance(cost, numbers.Real) and math.isfinite(cost)):
                name = key if isinstance(key, str) else net.columns[key.column].name
                raise PolycarveError(f"The cost of {name!r} is {cost!r}. Give a number.")
        return {key: float(cost) for key, cost in wanted.items()}


def _variable_for(problem: NetProgram, value: Linear) -> int:
    """Add a free variable that equals a sum, and return its position."""
    program = problem.formulation.program
    variable = program.add(Variable(-math.inf, math.inf, "real", program.unit(value)))
    program.equate(variable, value)
    return len(program.variables) - 1
