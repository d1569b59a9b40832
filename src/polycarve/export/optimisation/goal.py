"""What is asked of the model: a class, a least probability, or a range for its number."""

import math
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np

from polycarve.errors import PolycarveError
from polycarve.model.arguments import class_index
from polycarve.model.net import PolytopeNet
from polycarve.model.outcomes import Label
from polycarve.model.parts import Region
from polycarve.model.text import format_level, format_number
from polycarve.reasons.arguments import number_range
from polycarve.reasons.milp.outline import Outline, View
from polycarve.reasons.milp.outputs import Outputs
from polycarve.reasons.milp.program import Linear, Variable, total
from polycarve.reasons.milp.standard_form import NetProgram
from polycarve.reasons.words import format_range

USUAL_COVERAGE = 0.9
OUTPUTS = ("prediction", "lower", "upper")  # a regressor's variables
_CHORD = 0.25  # in log-odds; a chord this long lies less than 1% above the exponential
_LOST_ODDS = 0.005  # the share of the allowed odds that all the hopeless rivals are charged


@dataclass(frozen=True)
class ClassGoal:
    """The net gives the class at position `k`, with at least some probability."""

    net: PolytopeNet
    k: int
    probability: float | None

    def __str__(self) -> str:
        words = f"the model predicts {format_level(self.net.classes[self.k])}"
        if self.probability is None:
            return words
        return f"{words} with a probability of at least {format_number(self.probability)}"

    def outline(self) -> Outline:
        """Return how it reads the columns, beyond what the net does."""
        return Outline()

    def outputs(self, problem: NetProgram) -> dict[str, Linear]:
        """Return the sums that a user may refer to, by name."""
        return {}

    def impose(self, problem: NetProgram, outputs: dict[str, Linear]) -> None:
        """State it as constraints."""
        net = self.net
        if self.probability is None or len(net.classes) == 1:
            problem.outputs.require_class([self.k])
        elif not net.gives_scores:
            default, *regions = map(self._if_sure, (net.default, *net.regions))
            sure = replace(net, regions=tuple(regions), default=default)
            Outputs(problem.formulation, View.of(sure)).require_class([self.k])
        else:
            problem.outputs.require_class([self.k])
            self._limit_odds(problem, self.probability)

    def _if_sure(self, region: Region) -> Region:
        """Give a rule another label if its probability of the class is too low."""
        assert region.label and self.probability
        shares = region.label.probabilities
        if shares and shares[self.k] < self.probability:
            return replace(region, outcome=Label(int(self.k == 0)))
        return region

    def _limit_odds(self, problem: NetProgram, probability: float) -> None:
        """Ask that the rivals' odds against the class add up to at most (1 - p) / p.

        With one rival that is a plane. With more it is convex, and chords of the exponential state
        it from the safe side, with no binaries.
        """
        net, formulation, scores = self.net, problem.formulation, problem.outputs.scores
        offsets = net.point_offsets or (0.0,) * len(scores)
        allowed = math.log((1 - probability) / probability)
        log_shares = [
            (score - scores[self.k]) * net.point_scale + (offset - offsets[self.k] - allowed)
            for rival, (score, offset) in enumerate(zip(scores, offsets, strict=True))
            if rival != self.k
        ]
        if len(log_shares) == 1:
            formulation.compare(log_shares[0], 0.0, False)
            return
        knots = np.arange(0, math.log(_LOST_ODDS / len(log_shares)) - _CHORD, -_CHORD).tolist()
        least = math.exp(knots[-1])
        shares = [formulation.program.add(Variable(least, 1.0, "real")) for _ in log_shares]
        for log_share, share in zip(log_shares, shares, strict=True):
            for knot in knots[:-1]:
                slope = math.exp(knot) * -math.expm1(-_CHORD) / _CHORD
                chord = (log_share - knot) * slope + math.exp(knot)
                formulation.compare(chord - share, 0.0, False)
        formulation.compare(total(shares), 1.0, False)

    def holds(self, rows: np.ndarray) -> np.ndarray:
        """Check encoded rows of shape (rows, columns). The result has shape (rows,)."""
        shares = self.net.predict_proba(rows, encoded=True)[:, self.k]
        given = self.net.predict_index(rows, encoded=True) == self.k
        return given & (shares >= (self.probability or 0.0))


@dataclass(frozen=True)
class RangeGoal:
    """The net's number is from `low` to `high`, and with a `coverage` so is its whole interval."""

    net: PolytopeNet
    low: float
    high: float
    coverage: float | None

    def __str__(self) -> str:
        what = f"whole {100 * self.coverage:g}% interval" if self.coverage else "prediction"
        words = format_range(self.low, self.high)
        return f"the {what} is {words}" if words else "the model predicts any number"

    def outline(self) -> Outline:
        """Return how it reads the columns, beyond what the net does."""
        outline = Outline()
        if self.net.interval:
            outline.add_terms(View.of(self.net), self.net.interval.terms)
            outline.add_inputs(View.of(self.net), (term.input for term in self.net.interval.terms))
        return outline

    def outputs(self, problem: NetProgram) -> dict[str, Linear]:
        """Return the sums that a user may refer to, by name."""
        prediction, interval = problem.outputs.lead, self.net.interval
        if interval is None:
            return {"prediction": prediction}
        spread = problem.outputs.terms(interval.terms, interval.constant - interval.floor)
        spread = problem.formulation.ramp(spread + prediction * interval.per_value, True)
        ends = interval.ends(self.coverage or USUAL_COVERAGE).tolist()
        lower, upper = (prediction + (spread + interval.floor) * end for end in ends)
        return dict(zip(OUTPUTS, (prediction, lower, upper), strict=True))

    def impose(self, problem: NetProgram, outputs: dict[str, Linear]) -> None:
        """State it as constraints."""
        lower, upper = ("lower", "upper") if self.coverage else ("prediction", "prediction")
        problem.formulation.require_range(outputs[lower], self.low, math.inf)
        problem.formulation.require_range(outputs[upper], -math.inf, self.high)

    def holds(self, rows: np.ndarray) -> np.ndarray:
        """Check encoded rows of shape (rows, columns). The result has shape (rows,)."""
        if self.coverage:
            lower, upper = self.net.predict_interval(rows, self.coverage, encoded=True).T
        else:
            lower = upper = self.net.predict(rows, encoded=True)
        return (self.low <= lower) & (upper <= self.high)


Goal = ClassGoal | RangeGoal


def read_goal(net: PolytopeNet, label: Any, min_probability: Any, coverage: Any) -> Goal:
    """Return the goal that a user's arguments describe."""
    if net.is_regressor:
        if min_probability is not None:
            raise PolycarveError(
                "min_probability needs classes, and this model predicts a number. Give a coverage."
            )
        if coverage is not None:  # refuses a bad share, and a model with no intervals
            net.predict_interval(np.zeros((0, len(net.columns))), coverage, encoded=True)
        low, high = (-math.inf, math.inf) if label is None else number_range(label)
        return RangeGoal(net, low, high, coverage)
    if label is None:
        classes = ", ".join(map(format_level, net.classes[:12]))
        raise PolycarveError(f"Name the class that is wanted (in the shell, --class): {classes}.")
    if coverage is not None:
        raise PolycarveError(
            "coverage needs a model that predicts a number. For a class, give min_probability."
        )
    is_share = isinstance(min_probability, Real) and 0 < float(min_probability) < 1
    if min_probability is not None and not is_share:
        raise PolycarveError(f"min_probability must lie between 0 and 1, not {min_probability!r}.")
    return ClassGoal(net, class_index(net, label), min_probability)
