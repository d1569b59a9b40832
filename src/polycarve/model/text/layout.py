"""A whole net as text: heading, card, rules, long sums, cut-off and columns."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import count

from polycarve.model.nesting import MAX_DEPTH, Branch, nest, tested_planes
from polycarve.model.outcomes import Label, Sum
from polycarve.model.parts import Region, Structure
from polycarve.model.planes import is_level_set, upright
from polycarve.model.terms import Condition, Term
from polycarve.model.text import card, inputs, probabilities
from polycarve.model.text.lines import LONGEST_LABEL, WIDTH, Line, render, sentence
from polycarve.model.text.phrases import (
    Names,
    Phrase,
    condition_pieces,
    format_rows,
    format_support,
    formula_phrases,
    outcome_phrases,
    sum_pieces,
)
from polycarve.model.text.spelling import format_level, format_name, format_number, format_signed
from polycarve.tables.schema import sorted_levels

_BLANK = Line()
_SHORT_RULE = 60  # characters; in a longer one, the formula gets a line of its own
_MOST_CARD_LINES = 150  # if the cards of all classes are longer, each becomes a formula


def format_net(
    net: Structure, full: bool = False, brief: bool = False, levels: bool = False
) -> str:
    """Write the net; see `PolytopeNet.rules`.

    With `brief`, the columns are not listed. With `levels`, long lists of levels are kept.
    """
    return render(text_lines(net, full, brief, levels))


def text_lines(
    net: Structure, full: bool = False, brief: bool = False, levels: bool = False
) -> list[Line]:
    """Return the statements of `format_net`. An empty one stands between two paragraphs."""
    page = _Page(net, full, brief)
    heading, cards, rules, sums = page.heading(), page.cards(), page.rules(), page.definitions()
    columns = inputs.column_lines(net, page.on_card, full, brief, levels, page.fills_apart)
    header = [*columns, *page.classes()]
    if heading:
        paragraphs = [heading, cards, rules, sums, page.verdict(), [*page.legend(), *header]]
    else:  # plain rules end with `otherwise`, so that a text that was cut short is refused
        paragraphs = [header, sums, rules]
    return [line for lines in paragraphs if lines for line in (_BLANK, *lines)][1:]


class _Page:
    """Writes the paragraphs of one net's text."""

    def __init__(self, net: Structure, full: bool, brief: bool) -> None:
        self.net, self.full = net, full
        self.risks = None if full or net.gives_scores else probabilities.risks(net)
        self.scale = probabilities.scale(net) if net.gives_scores and net.classes else None
        self.on_card: set[int] = set()  # the columns whose facts stand on their lines

        # Where one output gets all the points, no line needs to name it.
        self.only: int | None = net.positive if len(net.classes) == 2 else 0
        if len(net.classes) not in (0, 2) or any(p.output != self.only for p in net.sums):
            self.only = None
        self.has_card = not net.is_ordered and not net.default.is_constant
        self.is_model_tree = net.is_ordered and not net.is_constant
        self.fills_apart = set(inputs.plain_fills(net, full) if net.gives_scores or brief else ())
        lines = (2 + len(list(card.by_line(net, part))) for part in net.default.sums)
        self.as_formulas = self.only is None and sum(lines) > _MOST_CARD_LINES
        self.numbered = len(net.regions)  # the later rules stand on their columns' lines
        while self.has_card and not (full or self.as_formulas) and self._is_step(self.numbered):
            self.numbered -= 1
        # A card's rules are short, and each reads best as a whole.
        self.branches = nest(net, 0 if self.has_card else MAX_DEPTH, count=self.numbered)
        self.names = self._long_sums()

    def _is_step(self, number: int) -> bool:
        """Say whether a rule can stand on a card's line, if all later ones do."""
        net, regions = self.net, self.net.regions
        if not number or card.step_column(net, regions[number - 1]) is None:
            return False
        # The cards of the classes must keep the order of the rules.
        outputs = [region.sums[0].output for region in regions[number - 1 : number + 1]]
        return outputs == sorted(outputs)

    def _long_sums(self) -> Names:
        """Name each long sum that would be printed twice, or is too long for a label or a rule."""
        net, uses = self.net, Counter[tuple[Term, ...]]()
        ramped = [ramp.plane for part in net.sums for ramp in part.ramps]
        labels = ramped if self.has_card else []  # counted twice, so that a long one is named
        planes = [*tested_planes(self.branches), *ramped, *labels]
        uses.update(
            upright(net.planes[p]).terms
            for p in planes
            if len(net.planes[p].terms) > 1 and not is_level_set(net.planes[p])
        )
        long = [
            terms
            for terms, times in uses.items()
            if len(" ".join(sum_pieces(net, terms))) + 2 > (LONGEST_LABEL if times > 1 else WIDTH)
        ]
        taken = {column.name for column in net.columns} if long else set()
        free = (name for k in count(1) if (name := f"sum{k}") not in taken)
        return dict(zip(long, free, strict=False))

    def _class(self, k: int) -> str:
        return format_level(self.net.classes[k])

    def heading(self) -> list[Line]:
        net, scale = self.net, self.scale
        first = [sentence("# The first rule that holds decides.")] if net.is_ordered else []
        if self.risks:
            return [sentence(f"Risk of {self._class(net.positive)}:"), *first]
        if not net.gives_scores:
            return []
        if net.is_regressor:
            target = net.training and net.training.target
            return [
                sentence(f"Formula for {format_name(target)}:" if target else "Formula:"),
                *first,
            ]
        text = f"Points for {'each class' if self.only is None else self._class(self.only)}:"
        if scale:
            to_double, even = (
                format_number(n if scale.exact else float(f"{n:.3g}"))
                for n in (scale.to_double, scale.even)
            )
            words = f"{to_double} more double its odds."
            if len(net.classes) == 2 and (self.only is not None or scale.even):
                words = f"{even} is even odds, and {to_double} more double the odds."
            text += f" {words}" if scale.exact else f"  # about {words}"
        return [sentence(text), *first]

    def cards(self) -> list[Line]:
        if not self.has_card:
            return []
        net, steps = self.net, self.net.regions[self.numbered :]
        if self.only is not None:
            base, *lines = self._card(net.default.sums[0], steps)
            return [base._replace(note=self._note(net.default)), *lines]
        parts = {step.sums[0].output: Sum(step.sums[0].output) for step in steps}
        parts |= {part.output: part for part in net.default.sums}
        lines = []
        for k, part in sorted(parts.items()):
            head = f"for {self._class(k)}:"
            if self.as_formulas:
                lines.append(Line([[head], *formula_phrases(net, part, self.names)]))
            else:
                own = [step for step in steps if step.sums[0].output == k]
                lines += _BLANK, sentence(head), *self._card(part, own)
        return lines if self.as_formulas else lines[1:]

    def _card(self, part: Sum, steps: Sequence[Region]) -> Iterator[Line]:
        net = self.net
        # Levels are listed below the card, and so is everything if each class has a card.
        summed = inputs.summed_columns(net) if self.only is not None else set()
        summed = {j for j in summed if not net.columns[j].ordered}
        fills = inputs.has_fills(net, self.full)
        yield Line([[format_signed(part.constant)]], "base", rule=0)
        for entries in card.by_line(net, part, steps):
            subject, note = entries.subject, []
            if isinstance(subject, int) and subject in summed and subject not in self.on_card:
                column = net.columns[subject]
                column = replace(column, limits=None) if card.is_flag(net, entries) else column
                note = inputs.facts(column, fills and subject not in self.fills_apart)
                self.on_card.add(subject)
            label = card.format_subject(net, subject, self.names)
            yield Line(card.entry_phrases(net, entries), label, note=note)

    def rules(self) -> list[Line]:
        lines = list(self._branch_lines(self.branches, 0))
        if self.net.is_ordered or self.has_card:
            return lines
        base = Line([["base"], *self._outcome(0)], rule=0, note=self._note(self.net.default))
        return [*lines, base]

    def _branch_lines(self, branches: Sequence[Branch], depth: int) -> Iterator[Line]:
        for conditions, body in branches:
            clause = self._clause(conditions)
            if not isinstance(body, int):
                clause[-1][-1] += ":"
                yield Line(clause, depth=depth)
                yield from self._branch_lines(body, depth + 1)
                continue
            region, outcome = self.net.numbered_region(body), self._outcome(body)
            if self.net.is_ordered and not clause and (depth or not body):
                phrases = [["otherwise"], *outcome]
            elif (
                clause
                and self.has_card
                and (slope := card.lone_slope(self.net, region, self.names))
            ):
                owner = [f"for {self._class(region.sums[0].output)}"] if self.only is None else []
                phrases = [*clause, ["then", *slope, *owner]]
            elif clause and (self.is_model_tree or not region.is_constant):
                (first, *pieces), *others = outcome
                apart = len(Line([*clause, *outcome]).text) > _SHORT_RULE
                phrases = [*clause, *[[]] * apart, [f"then {first}", *pieces], *others]
            else:
                phrases = [*outcome, *(clause or [["always"]])]
            yield Line(phrases, depth=depth, rule=body, note=self._note(region))

    def _clause(self, conditions: Sequence[Condition]) -> list[Phrase]:
        phrases = [condition_pieces(self.net, condition, self.names) for condition in conditions]
        return [[f"{'and' if k else 'if'} {p[0]}", *p[1:]] for k, p in enumerate(phrases)]

    def _outcome(self, number: int) -> list[Phrase]:
        if self.risks:
            return [[self.risks.by_rule[number]]]
        return outcome_phrases(self.net, self.net.numbered_region(number), self.names, self.only)

    def _note(self, region: Region) -> Phrase:
        if self.risks:
            return [] if region.support is None else [format_rows(region.support)]
        facts = [format_support(self.net, region)]
        if isinstance(region.outcome, Label):
            facts += probabilities.probability_facts(self.net, region.outcome, self.full)
        return [", ".join(filter(None, facts))] if any(facts) else []

    def definitions(self) -> list[Line]:
        return [
            Line([[f"{name} ="], *([piece] for piece in sum_pieces(self.net, terms))])
            for terms, name in self.names.items()
        ]

    def verdict(self) -> list[Line]:
        net = self.net
        if net.is_regressor or not (net.gives_scores or self.risks):
            return []
        if len(net.classes) != 2:
            return [
                sentence("# The class with the most points wins. A tie goes to the earlier one.")
            ]
        positive, negative = self._class(net.positive), self._class(1 - net.positive)
        if self.risks:
            return [sentence(f"{positive} if risk > {self.risks.cutoff}, otherwise {negative}")]
        reached = math.nextafter(net.cutoff, math.inf)
        tests = f"> {format_number(net.cutoff)}", f">= {format_number(reached)}"
        test = min(tests, key=len) if math.isfinite(reached) else tests[0]
        text = f"{positive} if points {test}, otherwise {negative}"
        if self.only is None:
            return [sentence(f"{text}  # the first one's points less the other's")]
        if (
            self.scale
            and 0 < abs(past := (net.cutoff - self.scale.even) / self.scale.to_double) < 20
        ):
            text += f"  # a risk above {1 / (1 + 2**-past):.1%}"
        return [sentence(text), *probabilities.risk_table(net)]

    def legend(self) -> Iterator[Line]:
        columns = [self.net.columns[j] for j in inputs.summed_columns(self.net)]
        if any(column.limits for column in columns):
            yield sentence("# A number outside its range (in brackets) counts as the nearer end.")
        slopes = [
            self.net.columns[t.input.column]
            for part in self.net.sums
            for t in part.terms
            if not t.input.is_indicator
        ]
        if any(column.ordered for column in slopes):
            yield sentence("# Ordered levels count 0, 1, 2 and so on, in the order below.")
        if any(column.date for column in slopes):
            yield sentence("# A date counts the days since 1970-01-01.")

    def classes(self) -> Iterator[Line]:
        net = self.net
        in_verdict = len(net.classes) == 2 and (net.gives_scores or self.risks)
        if net.classes and not (in_verdict and net.classes == sorted_levels(net.classes)):
            yield inputs.class_line(net)
        if net.gives_scores and net.classes and not (self.scale and self.scale.exact):
            yield probabilities.softmax_line(net)
