"""Rule text to the parts of a net."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from polycarve.errors import PolycarveError
from polycarve.model.odds import even_odds_offsets, scale_of
from polycarve.model.outcomes import Label, Outcome, Scores, Sum
from polycarve.model.parts import Region, Structure
from polycarve.model.terms import Plane, Term
from polycarve.model.text.parse.card import CardLine, is_card_line, read_facts
from polycarve.model.text.parse.conditions import ConditionReader
from polycarve.model.text.parse.header import Declarations
from polycarve.model.text.parse.rules import Rule, RuleReader, Sums
from polycarve.model.text.parse.scale import CutoffLine, is_verdict, read_heading, read_verdict
from polycarve.model.text.parse.stand_ins import is_old_printout, needing_stand_ins
from polycarve.model.text.parse.sums import DraftSum, total
from polycarve.model.text.parse.tokens import HEADERS, Statement, fail, statements
from polycarve.model.text.probabilities import spread
from polycarve.tables.schema import Column, Level

MAX_CHARACTERS = 2**24
MAX_OUTCOMES = 10_000_000  # regions times classes
_BOTH_CLASSES = 'End with a line like: "bad" if points > 0, otherwise "good"'


def read_text(text: str, fills: Mapping[str, float]) -> dict[str, Any]:
    """Return the fields of the net in some rule text; see `parse_rules`."""
    if not isinstance(text, str):
        raise PolycarveError(f"Expected rule text, got {type(text).__name__}. Pass a string.")
    if len(text) > MAX_CHARACTERS:
        raise PolycarveError(f"The rule text is longer than {MAX_CHARACTERS:,} characters.")
    found = list(statements(text))
    if not found:
        raise PolycarveError('Rule text, line 1: there are no rules. Add: otherwise "CLASS"')
    read = _Text(found)
    if is_old_printout(text, found, read.header):
        read.header.fill = 0.0
    return read.fields(fills)


class _Text:
    """Reads the statements by kind, so that what one needs from another is known in time."""

    def __init__(self, found: list[Statement]) -> None:
        self._rest, self._end = found, found[-1].tokens[-1]
        self.header = header = Declarations()
        self.reader = ConditionReader(header)
        fill_lines = self._take(lambda line: line.is_header and line.peek().key == "missing")
        heads = self._take(lambda statement: statement.is_header)
        for statement in sorted(heads, key=lambda head: HEADERS.index(head.peek().key)):
            header.read(statement)
        headings = self._take_one(lambda statement: statement.is_heading, "heading")
        self.heading = read_heading(headings[0], header) if headings else None
        verdicts = self._take_one(is_verdict, "cut-off") if headings else []
        self.verdict: CutoffLine | None = read_verdict(verdicts[0], header) if verdicts else None

        definitions = self._take(
            lambda statement: statement.at_name() and statement.peek(1).key == "="
        )
        has_card = self.heading is not None and self.heading.gives != "risk"
        card = self._take(lambda line: has_card and (is_card_line(line) or _is_base(line)))
        names = {statement.peek().text for statement in definitions}
        for statement in filter(is_card_line, card):
            read_facts(statement, header, names)
        for statement in fill_lines:  # only now is it known which columns are ordered
            header.read(statement)
        for statement in definitions:
            self.reader.define(statement)

        body = self._rest
        last_is_default = bool(body) and body[-1].peek().key == "otherwise"
        self.ordered = has_card and last_is_default and not card
        self._rules = RuleReader(self.reader, self.heading, self.ordered)
        self.base: Sums = {}
        steps = self._read_card(card)
        self.rules = [*self._rules.rules(body), *steps]
        self.scores = has_card or any(rule.sums is not None for rule in self.rules)
        if not self.scores and not self.rules:
            example = "5%" if self.heading else '"CLASS"'
            fail(self._end, f"there are no rules. Add: otherwise {example}")

    def _take(self, wanted: Callable[[Statement], bool]) -> list[Statement]:
        taken: list[Statement] = []
        rest: list[Statement] = []
        for statement in self._rest:
            (taken if wanted(statement) else rest).append(statement)
        self._rest = rest
        return taken

    def _take_one(self, wanted: Callable[[Statement], bool], what: str) -> list[Statement]:
        taken = self._take(wanted)
        if len(taken) > 1:
            fail(taken[1].peek(), f"the text has a {what} already. Remove one.")
        return taken

    def _read_card(self, card: Sequence[Statement]) -> list[Rule]:
        """Add the card's lines to the base, and return its steps as rules."""
        steps, section = [], None
        for statement in card:
            token = statement.peek()
            if token.key == "for":
                section = self._rules.owner(statement)
                statement.expect(":")
            assert self.heading
            owner = self.heading.subject if section is None else section
            if token.key == "base" and section is None:
                [rule] = self._rules.rules([statement])
                for label, found in (rule.sums or {}).items():
                    self.base.setdefault(label, DraftSum(token)).extend(found)
                continue
            if owner is None and self.heading.gives == "points":
                fail(token, 'say whose points these are. Put a line above them like: for "a":')
            target = self.base.setdefault(owner, DraftSum(token))
            if token.key in ("for", "base"):
                statement.accept("base")
                if statement.peek().kind != "end":
                    target.extend(self.reader.sum(statement, ramps=True))
                statement.finish("'+', '-' or the end of the sum")
                continue
            for place, points, chains in CardLine(statement, self.reader, target).read():
                steps.append(Rule(place, sums={owner: DraftSum(place, [points])}, chains=chains))
        return steps

    def fields(self, fills: Mapping[str, float]) -> dict[str, Any]:
        header = self.header
        classes = header.class_order()
        self._check_classes(classes)
        if sum(len(rule.chains) for rule in self.rules) * len(classes) > MAX_OUTCOMES:
            fail(self._end, f"rules times classes may be at most {MAX_OUTCOMES:,}.")
        self._outputs: dict[Level | None, int] = {None: 0} | {c: k for k, c in enumerate(classes)}
        self._moved = {draft.position: j for j, draft in enumerate(header.column_order())}
        default = Region((), self._scores(self.base))
        regions: list[Region] = []
        for rule in self.rules:
            outcome = self._outcome(rule, classes)
            regions += (Region(conditions, outcome) for conditions in rule.chains)
            if not rule.chains:
                default = Region((), outcome)
        fields = {
            "classes": tuple(classes),
            "planes": tuple(
                Plane(self._terms(terms), limit) for terms, limit in self.reader.planes
            ),
            "regions": tuple(regions),
            "default": default,
            "combine": "vote" if self.scores and not self.ordered else "first",
            **self._scale(classes),
        }
        return fields | {"columns": self._columns(fields, fills)}

    def _columns(self, fields: dict[str, Any], fills: Mapping[str, float]) -> tuple[Column, ...]:
        """Return the columns, each with its stand-in, or else required if a rule needs one."""
        header, drafts = self.header, self.header.column_order()
        needing = needing_stand_ins(
            Structure(tuple(d.finished("number") for d in drafts), **fields)
        )
        for j, draft in enumerate(drafts):
            if draft.fill is None and draft.kind != "category" and draft.name in fills:
                draft.kind, draft.fill = "number", float(fills[draft.name])
            if draft.fill is None and not draft.required and header.fill is not None:
                draft.fill = header.fill if draft.kind == "number" else 0.0
            needed = j in needing and not draft.integer  # `+6 if 1` says that an empty cell gets 0
            draft.required = draft.fill is None and (draft.required or needed)
        # An undeclared column that is only tested for being missing may hold anything.
        return tuple(
            d.finished("number" if "columns" in header.given else "category") for d in drafts
        )

    def _check_classes(self, classes: list[Level]) -> None:
        header, heading, verdict = self.header, self.heading, self.verdict
        stated = header.given.get("probabilities")
        if heading and heading.gives == "formula":
            if classes or stated:
                fail(heading.token, "a formula gives a number, so it has no classes.")
            return
        if not classes:
            fail(self._end, 'no class is named. Add a line like: classes: "approved", "declined"')
        if (self.scores or heading) and len(classes) == 1 and not header.classes.declared:
            remedy = _BOTH_CLASSES if heading else 'List all: classes: "approved", "declined"'
            fail(self._end, f"only one class gets points. {remedy}")
        if heading and len(classes) != 2 and (verdict or heading.even or heading.gives == "risk"):
            fail(heading.token, "a risk, even odds and a cut-off are only for two classes.")
        if heading and verdict and verdict.measure != heading.gives:
            fail(verdict.token, f"the heading announces {heading.gives}, so compare that.")
        if heading and verdict and heading.subject not in (None, verdict.positive):
            fail(verdict.token, "this line must begin with the class of the heading.")
        if stated and not self.scores:
            fail(stated, "'probabilities:' is only for rules that give points. Remove it.")
        if stated and len(header.point_offsets) not in (0, len(classes)):
            fail(stated, f"give one offset for each of the {len(classes)} classes.")

    def _scale(self, classes: list[Level]) -> dict[str, Any]:
        header, heading, verdict = self.header, self.heading, self.verdict
        named = heading.subject if heading else None
        named = verdict.positive if verdict else header.positive if named is None else named
        positive = classes.index(named) if len(classes) == 2 and named is not None else 1
        scale, offsets, cutoff = header.point_scale, tuple(header.point_offsets), 0.0
        if heading and heading.gives == "points":
            cutoff = verdict.cutoff if verdict else heading.even
            if "probabilities" not in header.given:
                scale = scale_of(heading.to_double)
                offsets = even_odds_offsets(scale, heading.even, positive)
        return {
            "point_scale": scale,
            "point_offsets": offsets,
            "positive": positive,
            "cutoff": cutoff,
        }

    def _terms(self, terms: Sequence[Term]) -> tuple[Term, ...]:
        """Return terms with their columns at the final positions."""
        return tuple(
            term
            if (j := self._moved[term.input.column]) == term.input.column
            else Term(term.input.on_column(j), term.weight)
            for term in terms
        )

    def _scores(self, sums: Sums) -> Scores:
        parts = (
            Sum(self._outputs[c], total(s.constants, s.token), self._terms(s.terms), tuple(s.ramps))
            for c, s in sums.items()
        )
        return Scores(tuple(sorted((part for part in parts if part.size), key=lambda p: p.output)))

    def _outcome(self, rule: Rule, classes: list[Level]) -> Outcome:
        if rule.sums is not None:
            return self._scores(rule.sums)
        listed = {self._outputs[label]: p for label, p in rule.probabilities.items()}
        probabilities = tuple(spread(listed, len(classes))) if listed else ()
        if listed and abs(sum(probabilities) - 1) > 1e-6:
            fail(rule.token, "the probabilities of all classes must add up to 1.")
        if self.heading is None:
            return Label(self._outputs[rule.label], probabilities)
        ((positive, risk),) = listed.items()
        flagged = risk > (self.verdict.cutoff if self.verdict else 0.5)
        return Label(positive if flagged else 1 - positive, probabilities)


def _is_base(statement: Statement) -> bool:
    return statement.peek().key in ("base", "for")
