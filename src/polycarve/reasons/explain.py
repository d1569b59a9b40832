"""Why one row gets its label or its number."""

import textwrap
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import groupby
from typing import Any

import numpy as np

from polycarve.model import text
from polycarve.model.contributions import typical_row
from polycarve.model.evaluate.plain import RowOutput, Stages
from polycarve.model.net import PolytopeNet, as_net
from polycarve.model.planes import columns_of
from polycarve.model.terms import Condition
from polycarve.reasons.arguments import Cell, one_row
from polycarve.reasons.conditions import Checker, ConditionCheck, against_usual, fact, shortened
from polycarve.reasons.words import format_part, format_short
from polycarve.tables.schema import Level

_FEW_RULES = 6  # more that add nothing would bury the points
_SHORT_OUTCOME = 30  # characters; a longer one would bury the reason why its rule fails


@dataclass(frozen=True)
class Contribution:
    """One column's part of a row's score.

    Attributes
    ----------
    column : str
    value : str, int, float, bool or None
        The row's cell.
    points : float
        What the column adds, as the card prints it.
    effect : float
        How much higher the score is than it would be with only this cell replaced: by the column's
        fill, which a fit sets to the median, or by a level that has no points.
    words : str
    """

    column: str
    value: Cell
    points: float
    effect: float
    words: str


@dataclass(frozen=True)
class RuleCheck:
    """One rule, applied to one row: its printed number, its class or points, its conditions."""

    number: int
    outcome: str
    holds: bool
    conditions: tuple[ConditionCheck, ...]

    def to_dict(self) -> dict[str, Any]:
        """Return plain values that JSON can hold."""
        return vars(self) | {"conditions": tuple(check.to_dict() for check in self.conditions)}


def _rule_check(checker: Checker, number: int) -> RuleCheck:
    region = checker.net.numbered_region(number)
    checks = tuple(map(checker.check, region.conditions))
    holds = all(check.holds for check in checks)
    return RuleCheck(number, text.format_outcome(checker.net, region), holds, checks)


@dataclass(frozen=True)
class Explanation:
    """Why a row gets its label or its number. `print` it for the same in words.

    Attributes
    ----------
    label : str, int, float, bool or None
    probabilities : dict by class
        For a regressor they are None and empty.
    rule : int or None
        If rules are ordered, the number of the deciding one; 0 is `otherwise`.
    points : dict by class or None
        If rules give points, each class's total.
    score : float or None
        The predicted number. Or of two classes, the positive one's points less the other's. Or of
        more, the label's points less those of the `rival`, which has the next most.
    base, contributions : float, tuple of Contribution
        They add up to `score`. The column with most effect towards the label comes first; for a
        number, the one with most effect either way.
    applied : tuple of RuleCheck
        The deciding rule, or the base points (number 0) and every rule that holds.
    passed_over : tuple of RuleCheck
        The earlier rules, or every rule that does not hold.
    """

    label: Level | None
    probabilities: dict[Level, float]
    rule: int | None
    applied: tuple[RuleCheck, ...]
    _failures: tuple[tuple[int, Condition], ...] = field(repr=False)  # of the rules passed over
    _checker: Checker = field(repr=False)
    points: dict[Level, float] | None = None
    score: float | None = None
    rival: Level | None = None
    base: float = 0.0
    contributions: tuple[Contribution, ...] = ()

    @cached_property  # they may be hundreds, and printing needs few of their conditions
    def passed_over(self) -> tuple[RuleCheck, ...]:
        return tuple(_rule_check(self._checker, number) for number, _ in self._failures)

    def __str__(self) -> str:
        net, lines = self._checker.net, [self._heading()]
        if net.is_ordered:
            lines += (line for check in self.applied[0].conditions for line in check.lines("  "))
        lines += self._contribution_lines()
        lines += [] if net.is_ordered else self._applied_lines()
        failures = [(number, failed) for number, failed in self._failures if self._is_told(number)]
        if len(failures) > _FEW_RULES and not net.is_ordered:
            return "\n".join([*lines, f"{len(failures)} other rules do not apply."])
        lines += ["Rules that do not apply:"] if failures else []
        # Rules that share leading conditions often fail on the same one, which is said once.
        for failed, group in groupby(failures, lambda pair: self._checker.check(pair[1])):
            first, *others = (number for number, _ in group)
            if others:
                who = f"rules {', '.join(map(str, [first, *others]))} need"
            elif len(outcome := text.format_outcome(net, net.regions[first - 1])) <= _SHORT_OUTCOME:
                who = f"rule {first} ({outcome}) needs"
            else:
                who = f"rule {first} needs"
            lines += failed.lines("  ", f"{who} ", ", but ", most=3)
        return "\n".join(lines)

    def _applied_lines(self) -> list[str]:
        applied = [rule for rule in self.applied if self._is_told(rule.number)]
        lines = ["Rules that hold, which are counted above:"] if applied else []
        for rule in applied:
            whole = f"  rule {rule.number}: {text.format_rule(self._checker.net, rule.number)}"
            lines += textwrap.wrap(
                whole, text.WIDTH, subsequent_indent="      ", break_on_hyphens=False
            )
            for check in (check for check in rule.conditions if len(check.values) > 1):
                lines += check.lines("    ", most=3)
        return lines

    def _is_told(self, number: int) -> bool:
        """Say whether a rule is printed. A step in one column is told by that column's line."""
        net = self._checker.net
        planes = (net.planes[plane] for plane, _ in net.numbered_region(number).conditions)
        return net.is_ordered or len(columns_of(t for plane in planes for t in plane.terms)) > 1

    def _heading(self) -> str:
        net, parts = self._checker.net, []
        if self.label is None:
            parts.append(f"The prediction is {format_short(self.score or 0.0)}")
        else:
            chance = text.format_share(self.probabilities[self.label])
            parts.append(f"{text.format_level(self.label)} (probability {chance})")
        if self.score is not None and len(net.classes) == 2:
            points, positive = (
                format_short(self.score, net.cutoff, digits=4),
                net.classes[net.positive],
            )
            cutoff = format_short(net.cutoff, float(points), digits=4)
            parts.append(
                f"with {points} points for {text.format_level(positive)}, which needs over {cutoff}"
            )
        elif self.score is not None and self.rival is not None:
            tie = "" if self.score else " (a tie goes to the earlier class)"
            lead = format_short(self.score, digits=4)
            parts.append(f"{lead} points ahead of {text.format_level(self.rival)}{tie}")
        if self.rule is not None:
            parts.append(f"by rule {self.rule}" if self.rule else "because no rule applies")
        return ", ".join(parts) + ("." if self.rule == 0 and self.score is None else ":")

    def _contribution_lines(self) -> list[str]:
        if self.score is None:
            return []
        largest = max((abs(part.effect) for part in self.contributions), default=0.0)
        table = [("adds" if self.label is None else "points", "vs usual", "")]
        for part in self.contributions:
            amounts = format_part(part.points, largest), format_part(part.effect, largest)
            table += [(*amounts, part.words)] if amounts != ("0", "0") else []
        table.append((format_part(self.base, largest), "", "base"))
        widths = [max(len(row[k]) for row in table) for k in (0, 1)]
        return [f"  {a:>{widths[0]}}  {b:>{widths[1]}}  {words}".rstrip() for a, b, words in table]

    def to_dict(self) -> dict[str, Any]:
        """Return plain values that JSON can hold. Classes are values, so they keep their types."""
        classes = [
            {"label": label, "probability": p}
            | ({"points": self.points[label]} if self.points else {})
            for label, p in self.probabilities.items()
        ]
        record = {"label": self.label, "rule": self.rule, "classes": classes}
        if self.score is not None:
            record |= {"score": self.score, "rival": self.rival, "base": self.base}
            record["contributions"] = [dict(vars(part)) for part in self.contributions]
        parts = {"applied": self.applied, "passed_over": self.passed_over}
        return record | {name: [rule.to_dict() for rule in part] for name, part in parts.items()}


def explain(model: Any, row: Any) -> Explanation:
    """Say why a row gets its label or its number: each column's points, and which rules apply.

    Parameters
    ----------
    model : PolytopeNet or fitted estimator
    row : dict by column, sequence, pandas Series or table of one row

    Returns
    -------
    Explanation
    """
    net = as_net(model)
    encoded, cells = one_row(net, row)
    X, checker = encoded[None], Checker(net, encoded, cells)
    rule, numbers = None, list(range(len(net.regions) + 1))
    if net.is_ordered:
        rule = int(net.apply(X, encoded=True)[0])
        numbers = numbers[1 : rule + 1] if rule else [*numbers[1:], 0]
    failures = {number: checker.first_failure(net.numbered_region(number)) for number in numbers}
    own = 0 if net.is_regressor else int(net.predict_index(X, encoded=True)[0])
    chances = [] if net.is_regressor else net.predict_proba(X, encoded=True)[0].tolist()
    explanation = Explanation(
        None if net.is_regressor else net.classes[own],
        dict(zip(net.classes, chances, strict=True)),
        rule,
        tuple(_rule_check(checker, number) for number in numbers if not failures[number]),
        tuple((number, failed) for number, failed in failures.items() if failed),
        checker,
    )
    return _with_score(explanation, net, encoded, cells, own) if net.gives_scores else explanation


def _with_score(
    explanation: Explanation, net: PolytopeNet, row: np.ndarray, cells: dict[str, Cell], own: int
) -> Explanation:
    """Add the score, and divide it among the columns. `own` is the position of the label."""
    totals = net.points(row[None], encoded=True)[0]
    others = [k for k in range(len(net.classes)) if k != own]
    rival = max(others, key=totals.__getitem__, default=None)

    def lead(points: np.ndarray) -> np.ndarray:
        return net.lead(points) if net.n_outputs <= 2 else points[..., own] - points[..., rival]

    used = list(net.used_columns)
    usual = np.where(np.eye(len(used), dtype=bool), typical_row(net), row[used])
    effects = lead(totals) - lead(Stages(net, usual, np.arange(len(used))).output(RowOutput.POINTS))
    shares = net.contributions(row[None], encoded=True)
    valued = {source.column for source in net.inputs if source.is_number}
    parts = []
    for j, points, effect in zip(used, lead(shares.points)[0], effects, strict=True):
        column, cell = net.columns[j], cells[net.columns[j].name]
        shown = shortened(net, j, cell)
        words = fact(column, shown, j in valued) + against_usual(column, shown) * (j in valued)
        parts.append(Contribution(column.name, cell, float(points), float(effect), words))
    towards = -1 if len(net.classes) == 2 and own != net.positive else 1
    parts.sort(key=lambda part: -abs(part.effect) if net.is_regressor else -towards * part.effect)
    return replace(
        explanation,
        points=dict(zip(net.classes, totals.tolist(), strict=False)) or None,
        score=float(lead(totals)),
        rival=None if rival is None else net.classes[rival],
        base=float(lead(shares.base)),
        contributions=tuple(parts),
    )
