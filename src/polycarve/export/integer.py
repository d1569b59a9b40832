"""Quantising: a net in 16-bit inputs and 32-bit sums, for chips with no floating-point unit."""

import warnings
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np

from polycarve.errors import PolycarveError
from polycarve.export.c.integer_source import write_integers
from polycarve.export.c.layout import Layout
from polycarve.export.c.scaling import HIGHEST, MISSING, InputScale, choose_scaling
from polycarve.export.c.steps import IntegerProgram
from polycarve.export.c.walk import Walked, walk
from polycarve.export.lowering import lower
from polycarve.model.net import PolytopeNet, as_net
from polycarve.model.odds import rule_probabilities, softmax
from polycarve.tables.encode import encode, refuse_missing

LEAST_AGREEMENT = 0.995


@dataclass(frozen=True, repr=False)
class QuantizedNet:
    """A net in integers, which Python evaluates bit for bit as its C does.

    Methods that take `X` take a table, or with `scaled=True` rows as `transform` gives them.

    Attributes
    ----------
    original : PolytopeNet
    tables : IntegerProgram
        The whole weights and the steps that the C takes.
    agreement : float or None
        The share of the rows given to `quantize` that keep their label. For a number, the share
        that lie within `error_bound` of the original's prediction.
    rows : int
        How many rows those were.
    largest_error : float or None
        For a number, the furthest that one of those rows lies from the original's prediction.
    """

    original: PolytopeNet
    tables: IntegerProgram
    agreement: float | None = None
    rows: int = 0
    largest_error: float | None = None

    @property
    def classes_(self) -> np.ndarray:
        """The classes, as an array."""
        return self.original.classes_

    @property
    def bits(self) -> int:
        """The width of a stored weight."""
        return self.tables.bits

    @property
    def scales(self) -> tuple[InputScale, ...]:
        """Each column's `shift` and `zero`: its input is `round(x * 2**shift) - zero`, clamped."""
        return self.tables.scaling.scales

    @property
    def point_shift(self) -> int:
        """The C gives points, or a predicted number, times `2**point_shift`."""
        return self.tables.point_shift

    @property
    def largest_sum(self) -> int:
        """A bound on every sum over all 16-bit rows. It is below 2**31."""
        return self.tables.largest_sum

    @property
    def error_bound(self) -> float:
        """A proven bound on the error of the points, or of a predicted number.

        It holds where the same rules apply as in the original, whole columns are whole, and each
        column either lies within the range that the source states or is limited to it.
        """
        return self.tables.error_bound

    @cached_property
    def _layout(self) -> Layout:
        return Layout(self.tables)

    @property
    def flash_bytes(self) -> int:
        """The most that the code and tables take on a Cortex-M0 at `-Os`, without the extras."""
        return self._layout.flash

    @property
    def ram_bytes(self) -> int:
        """The most stack that a prediction takes there. No other RAM is used."""
        return self._layout.ram

    def transform(self, X: Any, encoded: bool = False) -> np.ndarray:
        """Return a table as the rows that the C takes: `int16` of shape (rows, columns)."""
        cells = np.asarray(X, np.float64) if encoded else encode(self.original.columns, X)
        return self.tables.scaling.transform(cells)

    def _walk(self, X: Any, scaled: bool) -> Walked:
        rows = np.asarray(X) if scaled else self.transform(X)
        shaped = rows.ndim == 2 and rows.shape[1] == len(self.scales)
        if not shaped or rows.dtype.kind not in "iu" or (rows != rows.astype(np.int16)).any():
            raise PolycarveError(
                f"Scaled rows are 16-bit integers of shape (rows, {len(self.scales)}). "
                "Make them with transform, or leave out scaled=True."
            )
        net = self.original
        for j in net.required_columns:
            refuse_missing(net.columns[j], np.where(rows[:, j] == MISSING, np.nan, rows[:, j]))
        return walk(self.tables, rows.astype(np.int16))

    def _need_classes(self, method: str) -> None:
        if self.original.is_regressor:
            raise PolycarveError(f"This model predicts a number, so it has no {method}.")

    def predict_index(self, X: Any, scaled: bool = False) -> np.ndarray:
        """Return the class that the C's `predict` gives, shape (rows,)."""
        self._need_classes("predict_index")
        program, (rule, points) = self.tables.program, self._walk(X, scaled)
        if program.answer == "label":
            return np.array([result.label for result in program.results])[rule]
        if program.answer == "highest":
            return points.argmax(axis=1)
        positive = self.original.positive
        return np.where(points[:, positive] > self.tables.cutoff, positive, 1 - positive)

    def predict(self, X: Any, scaled: bool = False) -> np.ndarray:
        """Return each row's label, or its number in the target's units, shape (rows,)."""
        if self.original.is_regressor:
            return self.points(X, scaled)[:, 0]
        return self.classes_.take(self.predict_index(X, scaled))

    def points(self, X: Any, scaled: bool = False) -> np.ndarray:
        """Return the C's points over `2**point_shift`, shape (rows, outputs).

        Of two classes, the positive one has its lead and the other has 0.
        """
        if not self.original.gives_scores:
            raise PolycarveError("These rules give labels and no points. Use predict_proba.")
        return self._walk(X, scaled).points * 2.0**-self.point_shift

    def predict_proba(self, X: Any, scaled: bool = False) -> np.ndarray:
        """Return each row's probabilities, which the C gives in 65,535ths."""
        self._need_classes("probabilities")
        if self.original.gives_scores:
            return softmax(self.original, self.points(X, scaled))
        return rule_probabilities(self.original)[self.apply(X, scaled)]

    def apply(self, X: Any, scaled: bool = False) -> np.ndarray:
        """Say which rule decided each row, as `PolytopeNet.apply` does."""
        return self._walk(X, scaled).rule

    def agreement_on(self, X: Any, encoded: bool = False) -> float:
        """Return the share of these rows that agree with the original, as in `agreement`."""
        rows = self.transform(X, encoded)
        if not len(rows):
            raise PolycarveError("There are no rows to measure the agreement on. Give some.")
        if self.original.is_regressor:
            same = self._errors(X, encoded) <= self.error_bound
        else:
            same = self.predict_index(rows, scaled=True) == self.original.predict_index(X, encoded)
        return float(np.mean(same))

    def _errors(self, X: Any, encoded: bool) -> np.ndarray:
        found = self.points(self.transform(X, encoded), scaled=True)
        return np.abs(found - self.original.points(X, encoded))[:, 0]

    def to_c(self, name: str = "m") -> str:
        """Write one C99 source that exports `m_predict` and `m_predict_raw`."""
        title = [
            f"A polycarve model of size {self.original.size}, with {self.bits}-bit weights.",
            *self.summary().replace(". ", ".\n").splitlines(),
            self.footprint(),
            f"No row can take a sum past {self.largest_sum:,} in size, so none overflows 32 bits.",
        ]
        return write_integers(self._layout, name, "\n * ".join(title))

    def summary(self) -> str:
        """Say how close this is to the original."""
        if self.agreement is None:
            measured = "Its agreement with the original was not measured."
        elif self.original.is_regressor:
            measured = f"Its largest error on {self.rows:,} rows is {self.largest_error:.3g}."
        else:
            share = "100%" if self.agreement == 1 else f"{self.agreement:.4%}"
            differ = round(self.rows * (1 - self.agreement))
            return (
                f"It agrees with the original on {share} of {self.rows:,} rows ({differ:,} differ)."
            )
        if not self.original.is_regressor:
            return measured
        where = " where the same rules hold" if self.original.regions else ""
        # Three digits are rounded by half a percent at most, and must not be rounded down.
        return (
            f"{measured} Rounding moves a value by at most {1.005 * self.error_bound:.3g}{where}."
        )

    def footprint(self) -> str:
        """Say how much flash and RAM the C takes."""
        return (
            f"On a Cortex-M0 it takes at most {self.flash_bytes:,} bytes of flash "
            f"and {self.ram_bytes:,} of RAM."
        )

    def __repr__(self) -> str:
        return (
            f"<QuantizedNet: size {self.original.size}, {self.bits}-bit weights. {self.summary()}>"
        )


def quantize(model: Any, X: Any = None, *, bits: Literal[8, 16] = 16) -> QuantizedNet:
    """Round a model to 16-bit inputs and 8- or 16-bit weights.

    Unlike the other exports this one approximates, so it warns if the agreement with the
    original is below 99.5% or was not measured.

    Parameters
    ----------
    model : PolytopeNet or fitted estimator
    X : table, optional
        Held-out rows on which to measure the agreement. No weight is tuned to them, but they
        supply a range that the model does not know, and show if a whole column has fractions.
    bits : {16, 8}

    Returns
    -------
    QuantizedNet

    Examples
    --------
    >>> import polycarve
    >>> net = polycarve.parse_rules('1. "hot" if t > 30\\notherwise "fine"')
    >>> polycarve.quantize(net, [[29.5], [30.0], [31.0]]).agreement
    1.0
    """
    net = as_net(model)
    if bits not in (8, 16):
        raise PolycarveError(f"Weights have 8 or 16 bits, not {bits!r}. Choose one of those.")
    if len(net.columns) > HIGHEST:
        raise PolycarveError(f"Integer C takes up to {HIGHEST:,} columns. Fit on fewer.")
    for column in net.columns:
        if len(column.levels) > HIGHEST:
            raise PolycarveError(
                f"Column {column.name!r} has {len(column.levels):,} levels, but a 16-bit input "
                f"tells {HIGHEST:,} apart. Merge rare levels and fit again."
            )
    program, rows = lower(net), None if X is None else encode(net.columns, X)
    small = QuantizedNet(net, IntegerProgram(program, choose_scaling(program, rows), bits))
    if rows is None:
        remedy = "Give held-out rows to measure it (in the shell, with --data)."
    else:
        remedy = "Use 16-bit weights." if bits == 8 else "C with doubles is exact."
        small = replace(small, agreement=small.agreement_on(rows, encoded=True), rows=len(rows))
        if net.is_regressor:
            small = replace(small, largest_error=float(small._errors(rows, encoded=True).max()))
    if (small.agreement or 0) < LEAST_AGREEMENT:
        warnings.warn(f"The integer model is approximate. {small.summary()} {remedy}", stacklevel=2)
    return small
