"""Reads a line of a card: `tenure  -4 each up to 8, then -1 each; missing +30`."""

from collections.abc import Iterator

from polycarve.model.outcomes import Ramp
from polycarve.model.terms import Plane, Term
from polycarve.model.text.card import FLAG_LIMITS
from polycarve.model.text.parse.columns import A_LEVEL, DraftColumn
from polycarve.model.text.parse.conditions import Chain, ConditionReader
from polycarve.model.text.parse.header import Declarations
from polycarve.model.text.parse.sums import DraftSum, amount, finite, indicator, total
from polycarve.model.text.parse.tokens import Statement, Token, fail
from polycarve.model.text.spelling import KEYWORDS, decimal_product
from polycarve.tables.schema import Level

Step = tuple[Token, float, list[Chain]]  # points, and where they are given
_VERBS = (">", ">=", "<", "<=", "=", "!=", "in", "is")


def is_card_line(statement: Statement) -> bool:
    """Say whether a statement begins with a column or a sum, and not as a rule does."""
    first = statement.tokens[0]
    word = first.kind == "word" and first.key not in (*KEYWORDS, "base", "for", "otherwise")
    return (word and not statement.at("no", "points")) or first.kind == "name" or first.key == "("


def at_slope(statement: Statement) -> bool:
    """Say whether a column or a sum comes next, and then a slope: `age +2 each`."""
    ahead = 1
    if statement.peek().key == "(":
        while statement.peek(ahead - 1).kind != "end" and statement.peek(ahead - 1).key != ")":
            ahead += 1
    signed = statement.peek(ahead).key in ("+", "-")
    return signed and statement.peek(ahead + 2).key in ("each", "per")


def read_facts(statement: Statement, header: Declarations, sums: set[str]) -> None:
    """Take a column's facts off the end of its line. Other lines may need them before this one."""
    tokens = statement.tokens
    if tokens[0].key == "(" or tokens[0].text in sums:
        return
    column = header.column(tokens[0])
    opening = max((k for k, token in enumerate(tokens) if token.key == "("), default=0)
    if (
        opening
        and tokens[-1].key == ")"
        and tokens[opening - 1].key not in ("if", "and", "or", "not", "in", "rank", "(")
    ):
        facts = Statement(tokens[opening + 1 :])
        header.read_facts(facts, column)
        facts.finish()
        del tokens[opening:]


class CardLine:
    """Reads one line into the sum of its card."""

    def __init__(self, statement: Statement, reader: ConditionReader, card: DraftSum) -> None:
        self._statement, self._reader, self._card = statement, reader, card
        self._subject = statement.take()
        self._column: DraftColumn | None = None
        self._terms: tuple[Term, ...] = ()
        if self._subject.key == "(":
            self._terms = reader.plain_terms(statement)
            statement.expect(")")
        elif self._subject.text in reader.named:
            self._terms = reader.named_terms(self._subject)
        else:
            self._column = reader.header.column(self._subject)
        statement.accept(":")

    def read(self) -> Iterator[Step]:
        """Add the line's terms and ramps to the card, and yield its steps."""
        statement = self._statement
        for _ in statement.items():
            after_number = statement.peek(1 + (statement.peek().key in ("+", "-"))).key
            if after_number in ("each", "per"):
                self.read_slopes()
            elif after_number == "if" and self._at_flag():
                self._flag()
            elif after_number == "if":
                yield self._step()
            else:
                self._levels()
        statement.finish("a comma, a semicolon or the end of the line")

    def _at_flag(self) -> bool:
        ahead = 2 + (self._statement.peek().key in ("+", "-"))
        one, after = self._statement.peek(ahead), self._statement.peek(ahead + 1)
        return (one.kind, one.text) == ("number", "1") and (after.key == "," or after.kind == "end")

    def _flag(self) -> None:
        """Read `+6 if 1`, which is the slope of a column of 0s and 1s."""
        statement, column = self._statement, self._column
        if column is None or column.ordered or column.limits not in (None, FLAG_LIMITS):
            fail(statement.peek(), "'if 1' is for a column of 0s and 1s. Write a comparison.")
        column.limits, column.integer = FLAG_LIMITS, True
        self._card.terms.append(Term(amount(column, self._subject).input, statement.number()))
        statement.skip(2)

    def _summed(self) -> tuple[Term, ...]:
        return (amount(self._column, self._subject),) if self._column else self._terms

    def _slope(self) -> float:
        statement = self._statement
        if statement.accept("flat"):
            return 0.0
        slope = statement.number()
        if statement.expect("each", "per") == "per":
            token, unit = statement.peek(), statement.number()
            if unit <= 0:
                fail(token, "the step after 'per' must be above 0, as in +3 per 1000.")
            slope = finite(decimal_product(slope, unit, divide=True), token)
        if statement.accept("level", "day", "days") in ("day", "days") and self._column:
            self._column.date = True
        return slope

    def _ramp(self, weight: float, above: bool = True) -> float:
        """Read where a ramp begins, add the ramp, and return that place."""
        statement, column = self._statement, self._column
        place = column.read_place(statement) if column else statement.number()
        plane = self._reader.position(Plane(self._summed(), place))
        self._card.ramps.append(Ramp(plane, weight, above))
        return place

    def read_slopes(self) -> None:
        """Read one run of slopes, such as `-4 each up to 8, then -1 each`."""
        statement, token = self._statement, self._statement.peek()
        slope, start = self._slope(), -float("inf")
        if side := statement.accept("above", "below"):
            start = self._ramp(slope, side == "above")
        else:
            self._card.terms += (Term(s, finite(w * slope, token)) for s, w in self._summed())
        while side != "below" and statement.accept("up"):
            statement.expect("to")
            token, before, bend = statement.peek(), slope, self._ramp(0.0)
            if bend <= start:
                fail(token, "each 'up to' must be higher than the one before it.")
            if statement.at(",", "then"):
                statement.take()
            slope, start = self._slope() if statement.accept("then") else 0.0, bend
            self._card.ramps[-1] = self._card.ramps[-1]._replace(
                weight=total([slope, -before], token)
            )

    def _step(self) -> Step:
        statement, token = self._statement, self._statement.peek()
        points = statement.number()
        statement.insert_before(_VERBS, ("if", "and", "or"), self._subject)
        statement.expect("if")
        return token, points, self._reader.expand(self._reader.formula(statement), True, token)

    def _levels(self) -> None:
        statement, column = self._statement, self._column
        if column is None:
            statement.unexpected("points such as '+3 each above 0'")
        terms: list[Term] = []
        level: Level | None
        for token in statement.items():
            if statement.accept("missing"):
                level = None
            elif token.key == "code" and statement.accept("code"):
                column.use_as("number", token)
                level = statement.number()
                column.special += [level] * (level not in column.special)
            else:
                level = statement.level(f"points such as '+2 each', or {A_LEVEL}", bare=True)
            if type(level) in (int, float) and statement.peek().key not in (",", ":", "+", "-"):
                statement.unexpected("'each', 'per' or 'if'")
            terms.append(indicator(column, token, level))
        statement.accept(":")
        points = statement.number()
        self._card.terms += (Term(term.input, points) for term in terms)
