"""The statement "the model predicts class c", for Pyomo and as an LP file."""

from collections.abc import Iterable, Mapping
from typing import Any

from polycarve.errors import PolycarveError, require
from polycarve.export.optimisation import lp_file, pyomo_block
from polycarve.model.arguments import class_index
from polycarve.model.net import as_net
from polycarve.reasons.milp.domains import Bounds, named_bounds
from polycarve.reasons.milp.standard_form import NoSolution, Problem, StandardForm
from polycarve.tables.schema import Level


def _with_class(problem: Problem, label: Level) -> StandardForm:
    problem.outputs.require_class([class_index(problem.net, label)])
    try:
        return problem.standard_form()
    except NoSolution:
        raise PolycarveError(
            f"The model predicts {label!r} for no row within these bounds. Widen them, or choose "
            "another class."
        ) from None


def to_pyomo(
    model: Any,
    label: Level,
    variables: Any = None,
    *,
    bounds: Bounds = None,
    integer: Iterable[str] = (),
    missing: Iterable[str] = (),
    margin: float = 1e-5,
) -> Any:
    """Return a Pyomo block that holds only where the model predicts `label`.

    Assign it to an attribute of your Pyomo model. Big-M values come from the bounds that the
    variables have now, and the block keeps to those bounds from then on.

    Parameters
    ----------
    model : PolytopeNet or fitted estimator
    label : one of the model's classes
    variables : dict by column, or an indexed variable, optional
        For a number: a Pyomo variable, a linear expression or a constant. For a category: a
        dict of binary variables by level, or one level. None is a missing cell. Other columns
        get the block's own variables: `value[column]`, `level[column, level]`.
    bounds : dict by column or "training", optional
        Further bounds: `(low, high)` for a number, the allowed levels for a category.
    integer, missing : column names
        Columns that take whole values only; columns that may be empty (`missing[column]`).
    margin : float
        How far inside each plane a solution stays, as a share of a column's spread.

    Returns
    -------
    pyomo.environ.Block
        After a solve, its `row()` gives the solution as a dict that `predict` takes.

    Examples
    --------
    >>> import polycarve, pyomo.environ as pyo
    >>> net = polycarve.parse_rules('1. "hot" if t > 30\\notherwise "fine"')
    >>> m = pyo.ConcreteModel()
    >>> m.t = pyo.Var(bounds=(0, 100), domain=pyo.Integers)
    >>> m.hot = polycarve.to_pyomo(net, "hot", {"t": m.t})
    >>> m.cost = pyo.Objective(expr=m.t)
    >>> _ = pyo.SolverFactory("highs").solve(m)
    >>> m.hot.row()
    {'t': 31.0}
    """
    net = as_net(model)
    pyo = require("pyomo.environ", "optimise")
    inputs = pyomo_block.Inputs(pyo, net, named_bounds(net, bounds))
    inputs.read(variables, integer, missing)
    problem = Problem(net, inputs.bounds, inputs.integer, inputs.missing, margin)
    return inputs.block(_with_class(problem, label))


def to_lp(
    model: Any,
    label: Level,
    bounds: Bounds = None,
    *,
    minimize: Mapping[str, Any] | None = None,
    maximize: Mapping[str, Any] | None = None,
    integer: Iterable[str] = (),
    missing: Iterable[str] = (),
    margin: float = 1e-5,
) -> str:
    """Write "the model predicts `label`" as the text of an LP file.

    A number column is the variable `x_<column>`, and a level the binary `is_<column>_<level>`.
    Comments at the top give each one's exact name.

    Parameters
    ----------
    model : PolytopeNet or fitted estimator
    label : one of the model's classes
    bounds : dict by column or "training", optional
        `(low, high)` for a number, the allowed levels for a category. They give the big-M
        values, and an error names the columns that need them.
    minimize, maximize : dict by column, optional
        A linear objective: a cost for each unit of a number, a dict by level for a category.
    integer, missing, margin
        As in `to_pyomo`.

    Returns
    -------
    str

    Examples
    --------
    >>> import polycarve
    >>> net = polycarve.parse_rules('1. "hot" if t > 30\\notherwise "fine"')
    >>> "objective: + x_t" in polycarve.to_lp(net, "hot", minimize={"t": 1}, integer=["t"])
    True
    """
    net = as_net(model)
    if minimize and maximize:
        raise PolycarveError("There is one objective. Give minimize or maximize, not both.")
    program = _with_class(Problem(net, bounds, integer, missing, margin), label)
    return lp_file.write(program, label, maximize or minimize, bool(maximize))
