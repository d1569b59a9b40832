"""What a search may build with: its covariates, and the limits that the options set."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from polycarve.learn import tuning
from polycarve.learn.data.matrix import TrainingMatrix
from polycarve.learn.finalise.rounding import shortest
from polycarve.learn.options import Options
from polycarve.learn.soft.twins import Twins
from polycarve.model.terms import Plane, Term, Value

CONSTANT = 0  # the position of the covariate that is 1 in every row


class Covariate(NamedTuple):
    """A number for each row, in the user's terms: `(sum of terms - centre) / scale`.

    It is the constant, a feature, or the gap between two twin features. A covariate with
    `conditions` is instead 1 inside a region that the user gave, and 0 outside.

    Twins that `drift`, such as two dates, will together leave the training range. Holding each
    within it would close their gap, so they get no limits.
    """

    terms: tuple[Term, ...] = ()
    centre: float = -1.0
    scale: float = 1.0
    conditions: tuple[tuple[Plane, bool], ...] = ()
    drifts: bool = False

    @property
    def test_size(self) -> int:
        """What a test of it adds to a net's size."""
        planes = [plane.terms for plane, _ in self.conditions] or [self.terms]
        return sum(len(terms) + 1 for terms in planes if terms)


class Comparison(NamedTuple):
    """Holds where `side * (covariate - cut) > 0`. The side is 1 or -1."""

    covariate: int
    cut: float
    side: float


Gate = tuple[Comparison, ...]  # an AND of tests


@dataclass(frozen=True, eq=False)
class Space:
    """The models that a search may return. It holds no rows.

    Attributes
    ----------
    covariates : sequence of Covariate
        The constant, the matrix's features in their order, and then any others.
    signs : ndarray of shape (covariates,)
        The way in which each may move the score, or 0 for either.
    bases : tuple of Gate
        Where terms may be added. Each base has constants, which are never pruned. A scorecard has
        one base, which holds every row, and a model tree has one for each leaf.
    has_terms, has_ramps : bool
        Whether sums may have these.
    depth : int
        The most tests in a gate that the search makes.
    max_terms, max_regions : int
    """

    covariates: Sequence[Covariate]
    signs: np.ndarray
    bases: tuple[Gate, ...]
    has_terms: bool
    has_ramps: bool
    depth: int
    max_terms: int
    max_regions: int

    @cached_property
    def term_sizes(self) -> np.ndarray:
        """What a weight on each covariate adds to a net's size."""
        return np.array([max(len(covariate.terms), 1) for covariate in self.covariates])

    @cached_property
    def is_indicator(self) -> np.ndarray:
        """Which covariates stand for a level, a code or a missing cell."""
        return np.array([any(t.input.is_indicator for t in c.terms) for c in self.covariates])

    @cached_property
    def test_sizes(self) -> list[int]:
        """What a test of each covariate adds to a net's size."""
        return [covariate.test_size for covariate in self.covariates]


def plain_covariates(
    matrix: TrainingMatrix, options: Options
) -> tuple[list[Covariate], np.ndarray]:
    """Return the constant, the features and the gaps between twins, with their signs."""
    covariates, signs = [Covariate()], [0]
    for feature in matrix.features:
        covariates.append(Covariate((Term(feature.input, 1.0),), feature.centre, feature.scale))
        signs.append(options.sign_of(feature))
    free_numbers = {
        f: feature.scale
        for f, feature in enumerate(matrix.features)
        if isinstance(feature.input, Value) and not signs[f + 1] and options.max_terms > 1
    }
    for a, b, slope, scale in zip(*Twins.among(matrix.values, free_numbers), strict=True):
        first, second = matrix.features[a], matrix.features[b]
        unit = second.scale / first.scale
        weight = -shortest(slope * unit, 0.02 * scale * unit)  # moves the gap by 2% of its spread
        terms = (Term(second.input, 1.0), Term(first.input, weight))
        centre = second.centre + weight * first.centre
        drifts = bool(scale < tuning.DRIFTING_GAP or options.columns[first.input.column].date)
        covariates.append(Covariate(terms, centre, float(scale * second.scale), drifts=drifts))
        signs.append(0)
    return covariates, np.array(signs)


def read_covariates(covariates: Sequence[Covariate], matrix: TrainingMatrix) -> np.ndarray:
    """Return the float32 values, of shape (covariates, rows). Those without terms are left at 1."""
    n_features, table = len(matrix.features), matrix.table
    values = np.ones((len(covariates), matrix.rows), np.float32)
    values[1 : n_features + 1] = matrix.values
    for c in range(n_features + 1, len(covariates)):
        if covariates[c].terms:  # from the cells, since float32 features would blur a small gap
            total = sum(
                weight * input.read(table.columns[input.column], table.read(input.column))
                for input, weight in covariates[c].terms
            )
            gaps = (np.take(total, matrix.table_rows) - covariates[c].centre) / covariates[c].scale
            values[c] = np.clip(gaps, -1e6, 1e6)
    return values
