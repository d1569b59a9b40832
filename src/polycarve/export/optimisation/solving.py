"""Solves the common job with HiGHS: the best row within bounds that the model approves of."""

import math
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from polycarve.errors import PolycarveError
from polycarve.export.optimisation import mps_file
from polycarve.export.optimisation.admission import read_lp
from polycarve.export.optimisation.goal import USUAL_COVERAGE
from polycarve.export.optimisation.optimum import Optimum
from polycarve.export.optimisation.program import NamedProgram
from polycarve.export.optimisation.request import Request
from polycarve.export.optimisation.trust_region import SLAB_ROOM
from polycarve.model.arguments import class_index, column_indices
from polycarve.model.net import PolytopeNet, as_net
from polycarve.model.parts import Slab
from polycarve.model.text import format_name
from polycarve.reasons.arguments import seconds
from polycarve.reasons.logic.conflicts import conflict
from polycarve.reasons.logic.demands import in_slabs
from polycarve.reasons.milp.domains import (
    AMOUNTS,
    Bounds,
    Domain,
    named_bounds,
    read_domains,
    training_ranges,
)
from polycarve.reasons.milp.standard_form import NoSolution, state_key
from polycarve.reasons.restrictions import bound_words, slab_words
from polycarve.tables.encode import decode, encode

_GAP = 1e-4  # HiGHS's default: objectives that differ by less than this share are equal
_FEWEST_DIGITS = 4
# On programs this small, restarts and searches in sub-problems took three quarters of the time.
_SWITCHED_OFF = (
    "mip_allow_restart",
    "mip_heuristic_run_rins",
    "mip_heuristic_run_rens",
    "mip_heuristic_run_root_reduced_cost",
)


class _Solution(NamedTuple):
    """HiGHS's name for how it ended, and the best values that it found for the variables."""

    status: str
    values: list[float] | None = None
    objective: float = math.inf  # as it is minimised


class _Limit(NamedTuple):
    """A restriction that can be lifted: a bound or wholeness by position, a slab, or the goal."""

    words: str
    bound: int | None = None
    whole: int | None = None
    slab: Slab | None = None


def optimise(
    model: Any,
    label: Any = None,
    bounds: Bounds = None,
    *,
    fractions: bool = False,
    time_limit: float | None = 60.0,
    **options: Any,
) -> Optimum:
    """Find the best row that has a class, or a number in a range, inside the data polytope.

    Parameters
    ----------
    model : PolytopeNet or fitted estimator
    label : one of the model's classes, or for a regressor None or (low, high)
    bounds : dict by column or "training", optional
    fractions : bool
        Let columns that were whole in training take fractions, unless `integer` names them.
    time_limit : float or None
        Seconds, after which the best row found is returned.
    **options
        Those of `to_lp`, with either `minimize` or `maximize`.

    Returns
    -------
    Optimum

    Examples
    --------
    >>> import polycarve
    >>> net = polycarve.parse_rules('1. "hot" if t > 30\\notherwise "fine"')
    >>> polycarve.optimise(net, "hot", minimize={"t": 1}, integer=["t"]).row
    {'t': 31.0}
    """
    net, deadline = as_net(model), time.monotonic() + seconds(time_limit)
    whole = [] if fractions else _whole_columns(net, read_domains(net, bounds))
    options["integer"] = sorted({*whole, *column_indices(net, options.get("integer"))})
    request = Request(net, label, named_bounds(net, bounds), **options)
    if not (request.minimize or request.maximize):
        raise PolycarveError("Say what is best: minimize or maximize, with a cost for each column.")
    _ = request.goal, request.ranges  # their refusals say more than a conflict would
    try:
        program = request.program()
    except NoSolution:
        return Optimum("infeasible", conflict=_conflict(request, deadline))
    found = _solve(program, deadline)
    if found.status == "Infeasible":
        return Optimum("infeasible", conflict=_conflict(request, deadline))
    if "unbounded" in found.status.lower():
        raise PolycarveError("The objective may have no best value. Bound each of its columns.")
    if found.values is None:
        return Optimum("unknown")
    row = encode(net.columns, program.form.row(found.values))
    binding = tuple(_binding(request, row, found.objective, deadline))
    optimum = _described(request, program, _rounded(request, row))
    return replace(
        optimum, status="optimal" if found.status == "Optimal" else "feasible", binding=binding
    )


def _whole_columns(net: PolytopeNet, given: Mapping[int, Domain]) -> list[int]:
    fixed = {j for j, domain in given.items() if domain.low == domain.high}
    return [j for j, column in enumerate(net.columns) if column.integer and j not in fixed]


def _solve(program: NamedProgram, deadline: float) -> _Solution:
    highs = read_lp(mps_file.write(program))
    highs.setOptionValue("time_limit", max(deadline - time.monotonic(), 0.0))
    for option in _SWITCHED_OFF:
        highs.setOptionValue(option, False)
    highs.run()
    status, found = highs.modelStatusToString(highs.getModelStatus()), highs.getSolution()
    if highs.solutionStatusToString(highs.getInfo().primal_solution_status) != "Feasible":
        return _Solution(status)
    return _Solution(status, found.col_value, highs.getObjectiveValue())


def _conflict(request: Request, deadline: float) -> tuple[str, ...]:
    """Name the restrictions that rule every row out."""
    net, goal = request.net, _Limit(str(request.goal))
    bounds, domains = named_bounds(net, request.bounds), request.domains
    names = [column.name for column in net.columns]
    limits = [
        *(_Limit(slab_words(net, slab), slab=slab) for slab in request.slabs),
        *(
            _Limit(f"{format_name(names[j])} is a whole number", whole=j)
            for j in column_indices(net, request.integer)
        ),
        *(_Limit(bound_words(net.columns[j], own), bound=j) for j, own in domains.items()),
        goal,
    ]

    def rule_out_all(kept: list[_Limit]) -> bool:
        bounded = [names[limit.bound] for limit in kept if limit.bound is not None]
        whole = [limit.whole for limit in kept if limit.whole is not None]
        lifted = replace(request, bounds={name: bounds[name] for name in bounded}, integer=whole)
        slabs = [limit.slab for limit in kept if limit.slab]
        try:
            program = lifted.partial_program(slabs, goal in kept)
        except PolycarveError as error:  # any other says that the lifted bound is needed
            return isinstance(error, NoSolution)
        return _solve(replace(program, costs={}), deadline).status == "Infeasible"

    words = [limit.words for limit in reversed(conflict(limits, rule_out_all, deadline))]
    if request.hull is not None:
        words.append("the numbers stay within the rows' convex hull")
    elif request.stays_in_polytope:
        words.append("each number stays within its range in training")
    return tuple(dict.fromkeys(words))


def _binding(request: Request, row: np.ndarray, least: float, deadline: float) -> Iterator[str]:
    """Yield the limits at which an encoded row lies. `least` is its objective, as minimised."""
    net, given = request.net, request.domains
    # A step can carry a prediction well past its limit, so only a solve without the goal can tell.
    program = request.partial_program(request.slabs, with_goal=False)
    without = _solve(program, deadline)
    if "unbounded" in without.status.lower() or without.objective < least - _GAP * abs(least):
        yield str(request.goal)
    tight = [slab for slab in request.slabs if not in_slabs(net, [_narrower(slab)], row)[0]]
    # A solver leaves a column that matters to nothing at one of its ends.
    priced = (program.form.variables[index].key for index, cost in program.costs.items() if cost)
    mattering = {*net.used_columns, *(key.column for key in priced if key)}
    seen = training_ranges(net)
    for j in sorted(mattering.union(*(slab.columns for slab in tight))):
        column = net.columns[j]
        _, low, high, _ = given.get(j, AMOUNTS)
        ends = request.ranges.get(j, (low, high))
        for end, alone in zip(ends, [(ends[0], math.inf), (-math.inf, ends[1])], strict=True):
            if ends[0] < ends[1] and abs(row[0, j] - end) <= 1e-6 * (column.scale or 1.0):
                trained = end not in (low, high) and end in seen.get(j, ())
                yield bound_words(column, Domain((), *alone)) + (", as in training" * trained)
    yield from dict.fromkeys(slab_words(net, slab) for slab in tight)


def _narrower(slab: Slab) -> Slab:
    room = 10 * SLAB_ROOM * (slab.high - slab.low)
    return slab._replace(low=slab.low + room, high=slab.high - room)


def _rounded(request: Request, row: np.ndarray) -> np.ndarray:
    """Give each number of an encoded row the fewest digits that change next to nothing."""
    for j, column in enumerate(request.net.columns):
        given = request.domains.get(j, AMOUNTS)
        cell, (low, high) = row[0, j], request.ranges.get(j, (given.low, given.high))
        if column.kind == "category" or math.isnan(cell) or low >= high:
            continue
        places = math.floor(math.log10(column.scale or abs(cell) or 1.0))
        for digits in range(_FEWEST_DIGITS, 16):
            trial = row.copy()
            trial[0, j] = round(cell, digits - 1 - places) + 0.0
            if low <= trial[0, j] <= high and _does_as_well(request, trial, row):
                row = trial
                break
    return row


def _does_as_well(request: Request, trial: np.ndarray, row: np.ndarray) -> bool:
    net = request.net
    same_rules = np.array_equal(net.apply(trial, encoded=True), net.apply(row, encoded=True))
    return same_rules and (in_slabs(net, request.slabs, trial) & request.goal.holds(trial))[0]


def _described(request: Request, program: NamedProgram, row: np.ndarray) -> Optimum:
    """Return what the net itself says of an encoded row."""
    net, coverage = request.net, request.coverage or USUAL_COVERAGE
    (prediction,) = net.predict(row, encoded=True).tolist()
    outputs, probability, interval = {"prediction": prediction}, None, None
    if not net.is_regressor:
        probability = net.predict_proba(row, encoded=True)[0, class_index(net, prediction)].item()
    elif net.interval:
        lower, upper = net.predict_interval(row, coverage, encoded=True)[0].tolist()
        outputs, interval = outputs | {"lower": lower, "upper": upper}, (lower, upper)
    return Optimum(
        "optimal",
        decode(net.columns, row[0]),
        _objective(program, row[0].tolist(), outputs),
        prediction,
        probability,
        interval,
        coverage if interval else None,
        _columns=net.columns,
    )


def _objective(program: NamedProgram, cells: Sequence[float], outputs: Mapping[str, Any]) -> float:
    total = sum(program.costs[index] * outputs[name] for name, index in program.outputs.items())
    for index, cost in program.costs.items():
        if key := program.form.variables[index].key:
            cell = cells[key.column]
            total += cost * (
                np.nan_to_num(cell) if key.role == "value" else key == state_key(key.column, cell)
            )
    return float(total)
