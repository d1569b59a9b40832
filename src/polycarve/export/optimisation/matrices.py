"""A program as plain arrays, for `scipy.optimize.milp`, CVXPY and any other modelling layer."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from polycarve.errors import PolycarveError
from polycarve.export.optimisation.program import NamedProgram
from polycarve.reasons.milp.standard_form import Constraint, StandardForm
from polycarve.tables.schema import Level


@dataclass(frozen=True, eq=False)
class Matrices:
    """Minimise `c @ x`, where `A_ub @ x <= b_ub`, `A_eq @ x == b_eq` and `lb <= x <= ub`.

    Attributes
    ----------
    names : list of str
        Each variable's name, as in an LP file.
    c, lb, ub : ndarray of shape (variables,)
        `c` is negated for `maximize`. A bound may be infinite.
    integrality : ndarray of bool, of shape (variables,)
        True for a variable that takes only whole values.
    A_ub, A_eq : scipy.sparse.csr_array of shape (rows, variables)
    b_ub, b_eq : ndarray of shape (rows,)
    """

    names: list[str]
    c: np.ndarray
    lb: np.ndarray
    ub: np.ndarray
    integrality: np.ndarray
    A_ub: Any
    b_ub: np.ndarray
    A_eq: Any
    b_eq: np.ndarray
    _form: StandardForm = field(repr=False)

    @classmethod
    def of(cls, program: NamedProgram) -> "Matrices":
        """Lay a program out as arrays."""
        form, costs = program.form, program.costs_to_minimise
        width = len(form.variables)
        at_least, ends = _rows([row for row in form.constraints if row.low < row.high], width)
        return cls(
            program.names,
            np.array([costs.get(index, 0.0) for index in range(width)]),
            np.array([variable.low for variable in form.variables], float),
            np.array([variable.high for variable in form.variables], float),
            np.array([variable.integer for variable in form.variables], bool),
            -at_least,
            -ends,
            *_rows([row for row in form.constraints if row.low == row.high], width),
            form,
        )

    def milp_arguments(self) -> dict[str, Any]:
        """Return the keywords of `scipy.optimize.milp`. Append your own rows to `constraints`."""
        from scipy.optimize import Bounds, LinearConstraint

        return {
            "c": self.c,
            "integrality": self.integrality,
            "bounds": Bounds(self.lb, self.ub),
            "constraints": [
                LinearConstraint(self.A_ub, ub=self.b_ub),
                LinearConstraint(self.A_eq, self.b_eq, self.b_eq),
            ],
        }

    def row(self, x: Any) -> dict[str, Level | None]:
        """Return a solution, of shape (variables,), as a row that `predict` takes."""
        if np.shape(x) != self.c.shape:
            raise PolycarveError(
                f"Expected a value for each of the {len(self.c)} variables. Check that the solver "
                "found a solution."
            )
        return self._form.row(np.asarray(x, float).tolist())


def _rows(constraints: Sequence[Constraint], width: int) -> tuple[Any, np.ndarray]:
    """Return the constraints' weights as a sparse matrix, and their lower ends."""
    from scipy.sparse import csr_array

    weights = [weight for row in constraints for weight in row.terms.values()]
    columns = np.array([index for row in constraints for index in row.terms], np.int32)
    starts = np.cumsum([0, *(len(row.terms) for row in constraints)], dtype=np.int32)
    matrix = csr_array((weights, columns, starts), (len(constraints), width), float)
    return matrix.sorted_indices(), np.array([row.low for row in constraints], float)
