"""A model as linear constraints: a Pyomo block, an LP or MPS file, or plain matrices."""

from collections.abc import Iterable, Mapping
from typing import Any

from polycarve.errors import require
from polycarve.export.optimisation import lp_file, mps_file, pyomo_block
from polycarve.export.optimisation.matrices import Matrices
from polycarve.export.optimisation.request import Request
from polycarve.model.net import as_net
from polycarve.reasons.milp.domains import Bounds, named_bounds


def to_pyomo(
    model: Any,
    label: Any = None,
    variables: Any = None,
    *,
    bounds: Bounds = None,
    min_probability: float | None = None,
    coverage: float | None = None,
    integer: Iterable[str] = (),
    missing: Iterable[str] = (),
    extrapolate: bool = False,
    hull: Any = None,
    margin: float = 1e-5,
) -> Any:
    """Return a Pyomo block that holds the model's number, or only where it predicts `label`.

    Assign it to an attribute of your Pyomo model. It keeps solutions inside a fitted model's data
    polytope. Big-M values come from the bounds that the variables have now, and the block keeps to
    those bounds from then on.

    Parameters
    ----------
    model : PolytopeNet or fitted estimator
    label : one of the model's classes, or (low, high)
        A regressor needs none. It may take a range for its number, with None for an open end.
    variables : dict by column, or an indexed variable, optional
        For a number: a Pyomo variable, a linear expression or a constant. For a category: a
        dict of binary variables by level, or one level. None is a missing cell. Other columns
        get the block's own variables: `value[column]`, `level[column, level]`. If every column is
        given, further names are passed over, so that several models can share the variables.
    bounds : dict by column or "training", optional
        Further bounds: `(low, high)` for a number, the allowed levels for a category.
    min_probability : float, optional
        The class must also have at least this probability.
    coverage : float, optional
        The share of new rows that the interval from `lower` to `upper` holds, by default 0.9. If
        it is given with a range, the whole interval must lie in that range.
    integer, missing : column names
        Columns that take whole values only; columns that may be empty (`missing[column]`).
    extrapolate : bool
        Let solutions leave the data polytope and the training ranges.
    hull : table, optional
        Keep solutions in the convex hull of these rows' numbers instead.
    margin : float
        How far inside each plane a solution stays, as a share of a column's spread.

    Returns
    -------
    pyomo.environ.Block
        A regressor's has the variable `prediction`, and `lower` and `upper` if the model has
        intervals. After a solve, `row()` gives the solution as a dict that `predict` takes.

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
    if net.is_regressor and variables is None and hasattr(label, "keys"):
        label, variables = None, label
    inputs = pyomo_block.Inputs(pyo, net, named_bounds(net, bounds))
    inputs.read(variables, integer, missing)
    request = Request(
        net,
        label,
        inputs.bounds,
        min_probability=min_probability,
        coverage=coverage,
        integer=inputs.integer,
        missing=inputs.missing,
        extrapolate=extrapolate,
        hull=hull,
        margin=margin,
        empty=frozenset(inputs.empty),
    )
    return inputs.block(request.program())


def to_lp(
    model: Any,
    label: Any = None,
    bounds: Bounds = None,
    *,
    minimize: Mapping[str, Any] | None = None,
    maximize: Mapping[str, Any] | None = None,
    **options: Any,
) -> str:
    """Write a model as the text of an LP file.

    A number column is the variable `x_<column>`, and a level the binary `is_<column>_<level>`.
    Comments at the top give each one's exact name. A regressor adds `prediction`, `lower` and
    `upper`.

    Parameters
    ----------
    model : PolytopeNet or fitted estimator
    label : one of the model's classes, or for a regressor None or (low, high)
    bounds : dict by column or "training", optional
        `(low, high)` for a number, the allowed levels for a category. They give the big-M
        values, and an error names the columns that need them. A fitted model needs none.
    minimize, maximize : dict by column, optional
        A linear objective: a cost for each unit of a number, a dict by level for a category.
        "prediction", "lower" and "upper" may stand for a column.
    **options
        `min_probability`, `coverage`, `integer`, `missing`, `extrapolate`, `hull` and `margin`, as
        in `to_pyomo`.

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
    request = Request(as_net(model), label, bounds, minimize, maximize, **options)
    return lp_file.write(request.program())


def to_mps(model: Any, label: Any = None, bounds: Bounds = None, **options: Any) -> str:
    """Write a model as the text of a free MPS file. The arguments are those of `to_lp`.

    The file always minimises, so `maximize` negates the objective.
    """
    return mps_file.write(Request(as_net(model), label, bounds, **options).program())


def to_matrices(model: Any, label: Any = None, bounds: Bounds = None, **options: Any) -> Matrices:
    """Return a model as the arrays of a mixed-integer program. The arguments are those of `to_lp`.

    Examples
    --------
    >>> import polycarve, scipy.optimize
    >>> net = polycarve.parse_rules('1. "hot" if t > 30\\notherwise "fine"')
    >>> problem = polycarve.to_matrices(net, "hot", minimize={"t": 1}, integer=["t"])
    >>> problem.row(scipy.optimize.milp(**problem.milp_arguments()).x)
    {'t': 31.0}
    """
    return Matrices.of(Request(as_net(model), label, bounds, **options).program())
