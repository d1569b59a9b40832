"""Reads the rules of a text: blocks, outcomes and notes."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

from polycarve.errors import suggest
from polycarve.model.text.parse.card import CardLine, at_slope
from polycarve.model.text.parse.conditions import Chain, ConditionReader, Formula
from polycarve.model.text.parse.scale import TextHeading, read_class
from polycarve.model.text.parse.sums import DraftSum
from polycarve.model.text.parse.tokens import HEADERS, Statement, Token, fail
from polycarve.model.text.spelling import KEYWORDS, format_level
from polycarve.tables.schema import Level

Sums = dict[Level | None, DraftSum]  # by class; a number's is under None
_NO_HEADING = 'A card needs a first line such as: Points for "bad":'


@dataclass
class Rule:
    """A rule as it is read. It has `sums`, or else a label or a risk."""

    token: Token
    opening: Literal["", "otherwise", "base"] = ""
    formula: Formula | None = None
    sums: Sums | None = None
    label: Level = 0
    probabilities: dict[Level, float] = field(default_factory=dict)
    chains: list[Chain] = field(default_factory=list)  # the conditions of its regions


class RuleReader:
    """Reads rules of the kind that the heading announces. Without one, the first rule decides."""

    def __init__(self, reader: ConditionReader, heading: TextHeading | None, ordered: bool) -> None:
        self._reader, self._header, self._heading = reader, reader.header, heading
        self._ordered = ordered

    def rules(self, body: list[Statement]) -> Iterator[Rule]:
        """Yield each rule. One that opens with `base`, or ends ordered rules, has no chains."""
        reader = self._reader
        blocks: list[tuple[int, list[Chain]]] = [(-1, [()])]
        heads: list[tuple[int, Formula, Token]] = []  # blocks that await their first rule
        scores = None
        for statement, following in zip(body, [*body[1:], None], strict=False):
            token = statement.peek()
            while statement.indent <= blocks[-1][0]:
                blocks.pop()
            if statement.opens_block:
                statement.take()
                heads.append((statement.indent, reader.formula(statement), token))
                statement.expect(":")
                statement.finish()
                if following is None or following.indent <= statement.indent:
                    fail(token, "no rule is indented under this 'if'. Indent its rules.")
                continue
            nested = len(blocks) > 1 or bool(heads)
            rule = self._rule(statement, nested)
            if scores not in (None, rule.sums is not None):
                fail(token, "some rules give points and others a class. Use one form throughout.")
            scores = rule.sums is not None
            adding = scores and not self._ordered  # then the regions of an `or` must not overlap
            for indent, formula, head in heads:
                inside = reader.expand(formula, adding, head)
                blocks.append((indent, reader.cross([blocks[-1][1], inside], head)))
            heads.clear()
            is_default = bool(rule.opening) and not nested
            if not is_default:
                own: list[Chain] = [()]
                if rule.formula:
                    own = reader.expand(rule.formula, adding, token)
                rule.chains = reader.cross([blocks[-1][1], own], token) if nested else own
            if not (adding and self._heading):
                self._check_end(rule, is_default, statement, following)
            yield rule

    def _check_end(
        self, rule: Rule, is_default: bool, statement: Statement, following: Statement | None
    ) -> None:
        if is_default and following:
            fail(following.peek(), f"this stands after '{rule.token.text}', which must come last.")
        if not is_default and not following:
            example = "5%" if self._heading else format_level(rule.label)
            example = f"otherwise {example}" if rule.sums is None else "base no points"
            end = statement.peek()
            fail(end, f"the text ends early. End it with an unindented line like: {example}")

    def _rule(self, statement: Statement, nested: bool) -> Rule:
        rule = Rule(statement.peek())
        base = rule.token.key == "base" and statement.peek(1).key not in ("if", "always")
        if (base and statement.peek(1).kind != "end") or rule.token.key == "otherwise":
            rule.opening = "base" if statement.take().key == "base" else "otherwise"
            statement.accept(":")
        elif statement.accept("if"):
            rule.formula = self._reader.formula(statement)
            statement.accept("then", ":") or statement.unexpected("'and', 'or', 'then' or ':'")
        elif rule.token.kind == "word" and rule.token.key not in KEYWORDS:
            _check_first_word(statement)
        self._outcome(statement, rule)
        if rule.sums is not None and rule.opening == "otherwise" and not self._ordered:
            fail(
                rule.token, "points have no 'otherwise'. Write 'base' for points that all rows get."
            )
        if rule.opening == "base" and rule.sums is None and not self._heading:
            fail(rule.token, f"'base' gives points, but to which class? {_NO_HEADING}")
        if rule.opening == "base" and (nested or rule.sums is None or self._ordered):
            fail(rule.token, "'base' is not indented, and takes points: base +1 for \"approved\"")
        if rule.formula is None and not rule.opening:
            if statement.accept("if"):
                rule.formula = self._reader.formula(statement)
            elif not statement.accept("always") and not nested:
                statement.unexpected("'if'")
        if statement.accept("("):
            self._note(statement, rule)
        wanted = "'and', 'or' or the end of the rule" if rule.formula else "the end of the rule"
        statement.finish(wanted)
        return rule

    def _outcome(self, statement: Statement, rule: Rule) -> None:
        heading = self._heading
        signed = statement.peek().key in ("+", "-")
        if heading and heading.gives == "risk":
            assert heading.subject is not None
            rule.probabilities[heading.subject] = statement.percentage()
        elif statement.at("no", "points"):
            statement.skip(2)
            rule.sums = {}
        elif heading and at_slope(statement):
            found = DraftSum(statement.peek())
            CardLine(statement, self._reader, found).read_slopes()
            rule.sums = {self.owner(statement): found}
        elif heading or statement.peek(signed + 1).key == "for":
            rule.sums = {}
            for _ in statement.items():
                found = self._reader.sum(statement, ramps=True)
                owner = self.owner(statement)
                if owner in rule.sums:
                    fail(found.token, "one class gets points twice in this rule. Add them up.")
                rule.sums[owner] = found
        else:
            rule.label = read_class(statement, self._header)

    def owner(self, statement: Statement) -> Level | None:
        """Read `for CLASS`, or else return the class of the heading; None for a number."""
        heading = self._heading
        if heading and heading.gives == "formula":
            return None
        if heading and heading.subject is not None and statement.peek().key != "for":
            return heading.subject
        statement.expect("for")
        return read_class(statement, self._header)

    def _note(self, statement: Statement, rule: Rule) -> None:
        """Read `412 rows, 93% right, p = 0.92, "other" 0.05)`, and keep the probabilities."""
        while statement.peek().kind == "number":
            statement.take()
            if statement.expect("rows", "row", "%", ",") == "%" and not statement.accept("right"):
                read_class(statement, self._header)
            if statement.accept(")"):
                return
            statement.accept(",")
        token, listed = statement.peek(), rule.probabilities
        if self._heading or rule.sums is not None or not statement.accept("p"):
            statement.unexpected(
                "a note such as (412 rows, 93% right), or 'and' before the bracket"
            )
        statement.expect("=")
        listed[rule.label] = statement.number()
        while statement.expect(")", ",") == ",":
            # If the rule's class was edited to one of its rivals, the rule's own figure stands.
            listed.setdefault(read_class(statement, self._header), statement.number())
        if min(listed.values()) < 0 or sum(listed.values()) > 1 + 1e-6:
            fail(token, "probabilities must be at least 0 and add up to at most 1.")


def _check_first_word(statement: Statement) -> None:
    """Catch a misspelt keyword, which would otherwise be reported as an unknown class."""
    word, after = statement.peek(), statement.peek(1)
    if after.key == ":" or (
        after.key not in ("if", "always", "(", "points") and after.kind != "end"
    ):
        hint = suggest(word.text[:40], (*HEADERS, "otherwise", "if", "base"))
        if not hint.startswith("Did") and (after.key in ("+", "-") or after.kind == "text"):
            hint = _NO_HEADING
        fail(word, f"a line cannot begin with {word.text[:40]!r} like this. {hint}")
