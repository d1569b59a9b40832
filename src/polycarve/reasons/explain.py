"""Why one row gets its label."""

from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby
from typing import Any

from polycarve.model import text
from polycarve.model.net import as_net
from polycarve.model.parts import Condition
from polycarve.reasons.arguments import one_row
from polycarve.reasons.checks import Check, Checker
from polycarve.tables.schema import Level


@dataclass(frozen=True)
class RuleCheck:
    """One rule, applied to one row: its printed number, its class or points, its conditions."""

    number: int
    outcome: str
    holds: bool
    conditions: tuple[Check, ...]

    def to_dict(self) -> dict[str, Any]:
        """Return plain values that JSON can hold."""
        return vars(self) | {"conditions": tuple(check.to_dict() for check in self.conditions)}


def _rule_check(checker: Checker, number: int) -> RuleCheck:
    region = text.numbered_region(checker.net, number)
    checks = tuple(map(checker.check, region.conditions))
    holds = all(check.holds for check in checks)
    return RuleCheck(number, text.format_outcome(checker.net, region), holds, checks)


@dataclass(frozen=True)
class Explanation:
    """Why a row gets its label. `print` it for the same in words.

    Attributes
    ----------
    label : str, int, float or bool
    probabilities : dict by class
    rule : int or None
        With `first`, the number of the deciding rule; 0 is `otherwise`.
    points : dict by class or None
        With `vote`, the totals.
    applied : tuple of RuleCheck
        The deciding rule, or the base points (number 0) and every rule that voted.
    passed_over : tuple of RuleCheck
        The earlier rules, or every rule that did not vote.
    """

    label: Level
    probabilities: dict[Level, float]
    rule: int | None
    points: dict[Level, int] | None
    applied: tuple[RuleCheck, ...]
    _failures: tuple[tuple[int, Condition], ...] = field(repr=False)  # of the rules passed over
    _checker: Checker = field(repr=False)

    @cached_property  # they may be hundreds, and printing needs few of their conditions
    def passed_over(self) -> tuple[RuleCheck, ...]:
        return tuple(_rule_check(self._checker, number) for number, _ in self._failures)

    def __str__(self) -> str:
        chance = text.format_share(self.probabilities[self.label])
        lines = [f"{text.format_level(self.label)} (probability {chance}), {self._verdict()}"]
        for rule in self.applied:
            if self.points is not None:
                name = f"rule {rule.number}" if rule.number else "base"
                lines.append(f"  {name}: {rule.outcome}")
            for check in rule.conditions:
                lines += check.lines("  " if self.points is None else "    ")
        if self._failures:
            lines.append("Rules that do not vote:" if self.points else "Rules that do not apply:")
        # Rules that share leading conditions often fail on the same one, which is said once.
        net = self._checker.net
        for failed, group in groupby(self._failures, lambda pair: self._checker.check(pair[1])):
            first, *others = (number for number, _ in group)
            if others:
                who = f"rules {', '.join(map(str, [first, *others]))} need"
            else:
                who = f"rule {first} ({text.format_outcome(net, net.regions[first - 1])}) needs"
            lines += failed.lines("  ", f"{who} ", ", but ", most=3)
        return "\n".join(lines)

    def _verdict(self) -> str:
        if self.points is None:
            return f"by rule {self.rule}:" if self.rule else "because no rule applies."
        most = self.points[self.label]
        lead = f"with {most} point{'s' * (abs(most) != 1)}"
        rivals = [(points, label) for label, points in self.points.items() if label != self.label]
        if not rivals:
            return f"{lead}:"
        points, rival = max(rivals, key=lambda pair: pair[0])
        tie = " (a tie goes to the earlier class)" * (points == most)
        return f"{lead} against {points} for {text.format_level(rival)}{tie}:"

    def to_dict(self) -> dict[str, Any]:
        """Return plain values that JSON can hold. Classes are values, so they keep their types."""
        classes = [
            {"label": label, "probability": p}
            | ({"points": self.points[label]} if self.points else {})
            for label, p in self.probabilities.items()
        ]
        parts = {"applied": self.applied, "passed_over": self.passed_over}
        rules = {name: [rule.to_dict() for rule in part] for name, part in parts.items()}
        return {"label": self.label, "rule": self.rule, "classes": classes, **rules}


def explain(model: Any, row: Any) -> Explanation:
    """Say why a row gets its label: which rule or votes decide, and why the others do not.

    Parameters
    ----------
    model : PolytopeNet or fitted PolytopeClassifier
    row : dict by column, sequence, pandas Series or table of one row

    Returns
    -------
    Explanation
    """
    net = as_net(model)
    encoded, cells = one_row(net, row)
    X, checker = encoded[None], Checker(net, encoded, cells)
    rule, points, numbers = None, None, list(range(len(net.regions) + 1))
    if net.combine == "vote":
        points = dict(zip(net.classes, net.points(X, encoded=True)[0].tolist(), strict=True))
    else:
        rule = int(net.apply(X, encoded=True)[0])
        numbers = numbers[1 : rule + 1] if rule else [*numbers[1:], 0]
    regions = (net.default, *net.regions)
    failures = {number: checker.first_failure(regions[number]) for number in numbers}
    return Explanation(
        net.classes[net.predict_index(X, encoded=True)[0]],
        dict(zip(net.classes, net.predict_proba(X, encoded=True)[0].tolist(), strict=True)),
        rule,
        points,
        tuple(_rule_check(checker, number) for number in numbers if not failures[number]),
        tuple((number, failed) for number, failed in failures.items() if failed),
        checker,
    )
