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
from polycarve.model.terms import Plane, Term

CONSTANT = 0  # the position of the covariate that is 1 in every row


class Covariate(NamedTuple):
    """A number for each row, in the user's terms: `(sum of terms - centre) / scale`.

    It is the constant, a feature, or the gap between two twin features. A covariate with
    `conditions` is instead 1 inside a region that the user gave, and 0 outside.

    Some twins, such as two dates, `drift`: they will together leave the training range. Limits on
    their columns would then close their gap. So the twins and the gap have `ends` of their own,
    in the user's units, beyond which ramps keep the finished net flat.
    """

    terms: tuple[Term, ...] = ()
    centre: float = -1.0
    scale: float = 1.0
    conditions: tuple[tuple[Plane, bool], ...] = ()
    drifts: bool = False
    ends: tuple[float, float] | None = None

    @property
    def term_size(self) -> int:
        """What a weight on it adds to a net's size. With `ends`, it may become two ramps."""
        return 2 * (len(self.terms) + 2) if self.ends else max(len(self.terms), 1)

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
    def is_constrained(self) -> bool:
        """Whether some covariate may move the score only one way."""
        return bool(self.signs.any())

    @cached_property
    def term_sizes(self) -> np.ndarray:
        """What a weight on each covariate adds to a net's size."""
        return np.array([covariate.term_size for covariate in self.covariates])

    @cached_property
    def has_ends(self) -> np.ndarray:
        """Which covariates have `ends`. They stay out of oblique planes."""
        return np.array([covariate.ends is not None for covariate in self.covariates])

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
        if feature.input.is_number and not signs[f + 1] and options.max_terms > 1
    }
    for a, b, slope, scale in zip(*Twins.among(matrix.values, free_numbers), strict=True):
        first, second = matrix.features[a], matrix.features[b]
        unit = second.scale / first.scale
        weight = -shortest(slope * unit, 0.02 * scale * unit)  # moves the gap by 2% of its spread
        terms: tuple[Term, ...] = (Term(second.input, 1.0), Term(first.input, weight))
        centre = second.centre + weight * first.centre
        if centre < 0:  # "end - start" reads better than "start - end"
            terms, centre = tuple(Term(input, -own) for input, own in terms[::-1]), -centre
        drifts = bool(scale < tuning.DRIFTING_GAP or options.columns[first.input.column].date)
        covariates.append(Covariate(terms, centre, float(scale * second.scale), drifts=drifts))
        signs.append(0)
        if drifts and options.max_size >= tuning.LEAST_SIZE_FOR_ENDS:
            covariates[-1] = _with_ends(covariates[-1], _read_gap(covariates[-1], matrix))
            for f in (a, b):
                covariates[f + 1] = _with_ends(covariates[f + 1], matrix.values[f])
    return covariates, np.array(signs)


def _with_ends(covariate: Covariate, values: np.ndarray) -> Covariate:
    low, high = (
        covariate.centre + covariate.scale * float(x) for x in (values.min(), values.max())
    )
    return covariate._replace(ends=rounded_outward(low, high, covariate.scale))


def rounded_outward(low: float, high: float, scale: float) -> tuple[float, float]:
    """Return a range with short ends, which lie a little outside those given."""

    def rounded_up(number: float) -> float:
        if float(f"{number:.3g}") == number:
            return number
        slack = tuning.LIMIT_SLACK * scale
        return max(shortest(number + slack / 2, slack / 2 * (1 + 1e-9)), number)

    return -rounded_up(-low) + 0.0, rounded_up(high)


def read_covariates(covariates: Sequence[Covariate], matrix: TrainingMatrix) -> np.ndarray:
    """Return the float32 values, of shape (covariates, rows). Those without terms are left at 1."""
    n_features = len(matrix.features)
    values = np.ones((len(covariates), matrix.rows), np.float32)
    values[1 : n_features + 1] = matrix.values
    for c in range(n_features + 1, len(covariates)):
        if covariates[c].terms:
            values[c] = _read_gap(covariates[c], matrix)
    return values


def _read_gap(gap: Covariate, matrix: TrainingMatrix) -> np.ndarray:
    """Read from the cells, since the float32 features would blur a small gap."""
    table = matrix.table
    total = sum(
        weight * input.read(table.columns[input.column], table.read(input.column))
        for input, weight in gap.terms
    )
    return np.clip((np.take(total, matrix.table_rows) - gap.centre) / gap.scale, -1e6, 1e6)
