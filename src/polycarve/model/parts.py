"""The parts of a net, and how they are counted."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple, TypeVar

import numpy as np

from polycarve.errors import PolycarveError
from polycarve.model.outcomes import Label, Outcome, Scores, Sum
from polycarve.model.terms import Condition, Input, Plane, Term
from polycarve.tables.schema import Column, Level


@dataclass(frozen=True)
class Region:
    """An AND of conditions, and what it gives a row inside.

    Attributes
    ----------
    conditions : tuple of Condition
    outcome : Label or Scores
        All the outcomes of a net have the same type. Those of a `vote` net are `Scores`.
    support, precision : float or None
        The training rows that it decides (`first`) or holds (`vote`), and the share of
        them that have its class.
    """

    conditions: tuple[Condition, ...] = ()
    outcome: Outcome = Label()
    support: float | None = None
    precision: float | None = None

    @property
    def sums(self) -> tuple[Sum, ...]:
        """The sums of its outcome; none if it gives a label."""
        return self.outcome.sums if isinstance(self.outcome, Scores) else ()

    @property
    def label(self) -> Label | None:
        """Its outcome if that is a label; None if it gives scores."""
        return self.outcome if isinstance(self.outcome, Label) else None

    @property
    def is_constant(self) -> bool:
        """Whether all its rows get the same outcome, which then has no terms or ramps."""
        return not any(part.terms or part.ramps for part in self.sums)


@dataclass(frozen=True)
class Interval:
    """How far a regressor's held-out rows lay from its predictions.

    A row's spread is `max(floor, constant + per_value * prediction + terms)`, in the target's
    units. `quantiles` are those of `(actual - prediction) / spread`, evenly spaced from 0 to 1.
    """

    quantiles: tuple[float, ...]
    floor: float
    constant: float = 0.0
    per_value: float = 0.0
    terms: tuple[Term, ...] = ()

    def ends(self, coverage: float) -> np.ndarray:
        """Return the interval's two ends, in spreads from the prediction."""
        tails = [(1 - coverage) / 2, (1 + coverage) / 2]
        return np.interp(tails, np.linspace(0, 1, len(self.quantiles)), self.quantiles)


class PathPoint(NamedTuple):
    """The held-out error (a share) and log-loss at one size."""

    size: int
    error: float
    log_loss: float


@dataclass(frozen=True)
class Shares:
    """How the training rows spread over coarse bins of one column, or of the score.

    Attributes
    ----------
    column : str or None
        The column's name, or None for the score.
    edges : tuple of float
        They cut numbers into ranges, each of which includes its upper edge.
    values : tuple of float
        Encoded cells that have a bin of their own: positions of levels, or special codes.
    shares : tuple of float
        The share of the weight in each range, at each value, and last in missing cells.
    """

    column: str | None
    edges: tuple[float, ...] = ()
    values: tuple[float, ...] = ()
    shares: tuple[float, ...] = ()


class Slab(NamedTuple):
    """The rows on which a weighted sum of some numbers is from `low` to `high`.

    `columns` holds their positions. It says nothing of a row that lacks one of the numbers.
    """

    columns: tuple[int, ...]
    weights: tuple[float, ...]
    low: float
    high: float


@dataclass(frozen=True)
class DataPolytope:
    """Where the training rows lay. It holds none of them, and decides no prediction.

    Attributes
    ----------
    slabs : tuple of Slab
        A range for each number, and then those on several, such as along principal axes.
    complete : tuple of int
        The positions of the used columns in which no cell was missing.
    """

    slabs: tuple[Slab, ...] = ()
    complete: tuple[int, ...] = ()


@dataclass(frozen=True)
class Training:
    """What later commands want to know about the fit.

    `importances` pairs the position of each used column with its share of the scores' spread.
    """

    rows: int
    fingerprint: str
    path: tuple[PathPoint, ...] = ()
    target: str | None = None
    importances: tuple[tuple[int, float], ...] = ()
    shares: tuple[Shares, ...] = ()
    polytope: DataPolytope | None = None


def shared_prefix(before: Sequence[object], after: Sequence[object]) -> int:
    """Count the leading conditions that two regions have in common."""
    pairs = enumerate(zip(before, after, strict=False))
    return next((k for k, (a, b) in pairs if a != b), min(len(before), len(after)))


def conditions_size(regions: Iterable[Sequence[tuple[int, bool]]], terms: Sequence[int]) -> int:
    """Return the size of the regions' conditions, given each plane's number of terms."""
    size = 0
    paid: set[int] = set()
    before: Sequence[tuple[int, bool]] = ()
    for conditions in regions:
        for plane, _ in conditions[shared_prefix(before, conditions) :]:
            size += 1 if plane in paid else terms[plane] + 1
            paid.add(plane)
        before = conditions
    return size


@dataclass(frozen=True, repr=False)
class Structure:
    """The data of a net. `PolytopeNet` adds the behaviour.

    Attributes
    ----------
    columns : tuple of Column
    classes : tuple
        Empty if the net predicts a number. It then has one output, and otherwise one a class.
    planes : tuple of Plane
    regions : tuple of Region
    default : Region
        Has no conditions. With `first` it takes the rows in no region; with `vote` it holds
        every row.
    combine : {"first", "vote"}
        With `first`, the first region that holds a row gives its outcome. With `vote`, an output
        starts at the default's sum, and the sum of each region that holds is added in order.
    point_scale, point_offsets : float, tuple of float
        Probabilities from scores are `softmax(point_scale * points + point_offsets)`. Empty
        offsets are zeros.
    training : Training or None
    positive : int
        Of two classes, the position of the one that scores, cut-offs and risks speak of.
    cutoff : float
        Of two classes with scores, the positive one is given where its points less the other's
        exceed this. Of more classes the one with most points is, and a tie goes to the earlier.
    interval : Interval or None
        For a number, what `predict_interval` needs.
    """

    columns: tuple[Column, ...]
    classes: tuple[Level, ...]
    planes: tuple[Plane, ...] = ()
    regions: tuple[Region, ...] = ()
    default: Region = Region()
    combine: Literal["first", "vote"] = "first"
    point_scale: float = 1.0
    point_offsets: tuple[float, ...] = ()
    training: Training | None = None
    positive: int = 1
    cutoff: float = 0.0
    interval: Interval | None = None

    @property
    def is_regressor(self) -> bool:
        """Whether the net predicts a number."""
        return not self.classes

    @property
    def gives_scores(self) -> bool:
        """Whether its outcomes are `Scores`, and not `Label`s."""
        return isinstance(self.default.outcome, Scores)

    @property
    def is_ordered(self) -> bool:
        """Whether the first rule that holds decides, rather than all of them adding up."""
        return self.combine == "first"

    @property
    def is_constant(self) -> bool:
        """Whether each rule gives all its rows the same outcome, so that no score has a slope."""
        return all(region.is_constant for region in self.numbered_regions)

    @property
    def numbered_regions(self) -> tuple[Region, ...]:
        """The default and then the regions, so that each stands at its rule's number."""
        return self.default, *self.regions

    @property
    def n_outputs(self) -> int:
        """One for each class, or one for a number."""
        return len(self.classes) or 1

    @property
    def data_polytope(self) -> DataPolytope | None:
        """Where its training rows lay, if it was fitted."""
        return self.training.polytope if self.training else None

    @cached_property
    def sums(self) -> tuple[Sum, ...]:
        """Every outcome's sums, the default's first."""
        return tuple(part for region in self.numbered_regions for part in region.sums)

    @cached_property
    def tested_planes(self) -> frozenset[int]:
        """The positions of the planes that some rule's condition tests."""
        return frozenset(plane for region in self.regions for plane, _ in region.conditions)

    @cached_property
    def ramp_planes(self) -> frozenset[int]:
        """The positions of the planes on which some ramp begins."""
        return frozenset(ramp.plane for part in self.sums for ramp in part.ramps)

    @cached_property
    def size(self) -> int:
        """The count of stored numbers that decide a label or a score."""
        terms = [len(plane.terms) for plane in self.planes]
        size = conditions_size((region.conditions for region in self.regions), terms)
        size += sum(terms[plane] + 1 for plane in self.ramp_planes - self.tested_planes)
        least = 1 if self.is_ordered else 0  # an ordered rule that gives 0 still decides
        return size + sum(max(r.outcome.size, least) for r in self.numbered_regions)

    @cached_property
    def used_columns(self) -> tuple[int, ...]:
        """The positions of the columns that some plane or sum reads."""
        return tuple(sorted({source.column for source in self.inputs}))

    @cached_property
    def required_columns(self) -> tuple[int, ...]:
        """The positions of the used columns that have no stand-in, and so must not be missing."""
        return tuple(j for j in self.used_columns if self.columns[j].required)

    @cached_property
    def inputs(self) -> tuple[Input, ...]:
        """Every input of a plane or a sum, once, in order of first use."""
        readers: tuple[Plane | Sum, ...] = (*self.planes, *self.sums)
        return tuple(dict.fromkeys(term.input for reader in readers for term in reader.terms))

    @cached_property
    def has_whole_points(self) -> bool:
        """Whether every score is a whole number, whatever the row."""
        terms = [term for part in self.sums for term in part.terms]
        smooth = bool(self.ramp_planes) or any(term.input.is_number for term in terms)
        fills = (self.columns[t.input.column].fill for t in terms if not t.input.is_indicator)
        numbers = (*(part.constant for part in self.sums), *(t.weight for t in terms), *fills)
        return self.gives_scores and not smooth and not any(number % 1 for number in numbers)

    @property
    def adds_exactly(self) -> bool:
        """Whether all points are whole constants, so that the order of adding cannot matter."""
        sizes = [abs(part.constant) for part in self.sums]
        return self.is_constant and not any(size % 1 for size in sizes) and sum(sizes) < 2**53

    def lead(self, points: np.ndarray) -> np.ndarray:
        """Reduce the last axis, of outputs, to the one score of two classes or of a number.

        For two classes that is the positive one's points less the other's.
        """
        if self.n_outputs == 1:
            return points[..., 0]
        with np.errstate(all="ignore"):
            return points[..., self.positive] - points[..., 1 - self.positive]

    def rule_constants(self) -> np.ndarray:
        """Return the constants of the sums by rule number, shape (regions + 1, outputs)."""
        table = np.zeros((len(self.regions) + 1, self.n_outputs))
        for row, region in zip(table, self.numbered_regions, strict=True):
            for part in region.sums:
                row[part.output] = part.constant
        return table

    def numbered_region(self, number: int) -> Region:
        """Return the region of a rule's number, as `apply` gives it; 0 is the default."""
        if not isinstance(number, int | np.integer) or not 0 <= number <= len(self.regions):
            known = f"Its rules are numbered 1 to {len(self.regions)}." if self.regions else ""
            raise PolycarveError(f"The model has no rule {number!r}. {known or 'It has no rules.'}")
        return self.regions[number - 1] if number else self.default

    def favoured_class(self, region: Region) -> int:
        """Return the position of the class that a region's precision counts.

        That is its label, or the class to which it gives the largest constant. If it has terms or
        ramps and there are two classes, it is the positive one. If it is a vote that favours none
        of many classes, it is the first class that it speaks of.
        """
        if isinstance(region.outcome, Label):
            return region.outcome.index
        if len(self.classes) == 2 and not region.is_constant:
            return self.positive
        constants = [0.0] * self.n_outputs
        for part in region.sums:
            constants[part.output] = part.constant
        if len(self.classes) > 2 and not self.is_ordered and region.sums and max(constants) <= 0:
            return region.sums[0].output
        return constants.index(max(constants))


Net = TypeVar("Net", bound=Structure)  # an edit returns the type that it was given
