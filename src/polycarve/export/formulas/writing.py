"""The label, score, probabilities and rule of a lowered net, as formulas."""

from collections.abc import Iterator, Sequence
from functools import cached_property

from polycarve.export.comparison import Output
from polycarve.export.formulas.nodes import Apply, Case, Formula, Step, apply, choose
from polycarve.export.lowering import Program
from polycarve.model.nesting import Branch
from polycarve.model.terms import Condition

STAGES = ("points", "top", "odds", "total")  # of the steps here, in order, after "tests"
_LARGEST_POWER = 700.0  # PostgreSQL stops with an error where exp overflows or underflows


class Formulas:
    """Writes each formula once, when it is first asked for.

    Parameters
    ----------
    program : Program
    depth : int
        How deep the target can nest cases.
    has_steps : bool
        Whether the target computes a step once. If not, it is written out wherever it is read.
    """

    def __init__(self, program: Program, depth: int = 20, has_steps: bool = True) -> None:
        self.program, self.net, self.has_steps = program, program.net, has_steps
        self._depth = depth
        self._tests: dict[tuple[Condition, ...], Step] = {}

    def output(self, output: Output, labels: Sequence[Formula]) -> Formula:
        """Return one column of the result. `labels` stand for the classes."""
        field, k = output
        if field == "label":
            return self.label(labels)
        if field == "rule":
            return self.rule
        if k is None:
            return self.score
        return self.points[k] if field == "score" else self.probability(k)

    # Rules

    def _all_of(self, conditions: tuple[Condition, ...]) -> Step:
        test = Step("tests", f"test {len(self._tests) + 1}", Apply("and", conditions))
        return self._tests.setdefault(conditions, test)

    def holds(self, rule: int) -> Step:
        """Return whether a row meets a rule's conditions, whatever the rules before it."""
        return self._all_of(self.net.regions[rule - 1].conditions)

    @cached_property
    def _branches(self) -> tuple[Branch, ...]:
        return self.program.branches(self._depth)

    def _by_rule(self, values: Sequence[Formula]) -> Formula:
        """Return the value, given by rule number, of the first rule that holds."""

        def write(body: int | tuple[Branch, ...]) -> Formula:
            if isinstance(body, int):
                return values[body]
            *tested, last = _closed(body)
            arms = [(self._all_of(conditions), write(inner)) for conditions, inner in tested]
            return Case(arms, write(last.body)) if arms else write(last.body)

        return write(self._branches)

    @cached_property
    def rule(self) -> Step:
        """The deciding rule's number, or the numbers of the rules that hold, as text: "1 4"."""
        numbers = range(len(self.program.results))
        if self.program.is_ordered:
            return Step("rule", "deciding rule", self._by_rule(numbers))
        words: list[Formula] = [choose(self.holds(rule), f"{rule} ", "") for rule in numbers[1:]]
        return Step("rule", "rule numbers", apply("trim", apply("join", *(words or [""]))))

    # Points

    def _sum(self, output: int) -> Formula:
        program = self.program
        if program.answer == "label":
            return self._by_rule(program.rule_points[:, output].tolist())
        parts: list[tuple[Formula, ...]] = [()] * len(program.results)
        for rule, (_, constant, products) in program.totals(output):
            parts[rule] = (constant, *products) if constant else products
        sums = [Apply("+", own) if own else 0.0 for own in parts]
        if program.is_ordered:
            return self._by_rule(sums)
        votes = (choose(self.holds(rule), own) for rule, own in enumerate(sums) if rule and own)
        return apply("total" if self.net.adds_exactly else "+", *parts[0], *votes)

    @cached_property
    def points(self) -> list[Step]:
        """Each class's points."""
        return [Step("points", f"points {k + 1}", self._sum(k)) for k in range(self.net.n_outputs)]

    @cached_property
    def score(self) -> Step:
        """The predicted number, or of two classes the positive one's points less the other's."""
        program, net = self.program, self.net
        if program.answer == "label":
            lead = self._by_rule(net.lead(program.rule_points).tolist())
        else:
            lead = self._sum(net.positive if net.classes else 0)
            if net.classes and any(program.totals(1 - net.positive)):
                lead = apply("-", lead, self._sum(1 - net.positive))
        return Step("points", "points", lead)

    # The answer

    def label(self, labels: Sequence[Formula]) -> Formula:
        """Return the one of `labels` that stands for the predicted class."""
        net = self.net
        if self.program.answer == "label":
            return self._by_rule([labels[result.label] for result in self.program.results])
        if self.program.answer == "margin":
            wins = apply(">", self.score, float(net.cutoff))
            return choose(wins, labels[net.positive], labels[1 - net.positive])
        return Case(list(zip(self.points, labels, strict=True)), subject=apply("max", *self.points))

    def probability(self, k: int) -> Formula:
        """Return the probability of class `k`."""
        program, scale = self.program, self.net.point_scale
        if program.answer == "label":
            return self._by_rule([float(result.probabilities[k]) for result in program.results])
        if program.answer == "highest" and self.has_steps:
            odds, total = self._shared_odds
            return apply("/", odds[k], total)
        # The odds of each rival against this class read no sum more often than they must.
        rivals = []
        for other in (other for other in range(len(self.net.classes)) if other != k):
            offset = program.offsets[other] - program.offsets[k]
            if program.answer == "margin":
                rivals.append(
                    _odds(-scale if k == self.net.positive else scale, self.score, offset)
                )
            else:
                rivals.append(_odds(scale, apply("-", self.points[other], self.points[k]), offset))
        return apply("/", 1.0, apply("total", 1.0, *rivals))

    @cached_property
    def _shared_odds(self) -> tuple[list[Step], Step]:
        """Each class's odds against the highest, and their sum: one `exp` a class."""
        top, odds = Step("top", "top points", apply("max", *self.points)), []
        for k, offset in enumerate(self.program.offsets):
            own = _odds(self.net.point_scale, apply("-", self.points[k], top), offset)
            odds.append(Step("odds", f"odds {k + 1}", own))
        return odds, Step("total", "total odds", apply("total", *odds))


def _odds(scale: float, lead: Formula, offset: float) -> Formula:
    power = apply("*", float(scale), lead)
    if offset:
        power = apply("+", power, float(offset))
    return apply("exp", apply("max", -_LARGEST_POWER, apply("min", _LARGEST_POWER, power)))


def _closed(branches: Sequence[Branch]) -> Iterator[Branch]:
    """Spread out the branches that a row can pass through: a case has no way back out."""
    for branch in branches:
        if branch.closed or isinstance(branch.body, int):
            yield branch
        else:
            for conditions, body in _closed(branch.body):
                yield Branch(branch.conditions + conditions, body)
