"""Rule text to a net."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Literal

from polycarve.errors import PolycarveError, suggest
from polycarve.model.net import PolytopeNet
from polycarve.model.outcomes import Label, Scores, Sum
from polycarve.model.parts import Plane, Region, Term
from polycarve.model.text.conditions import Chain, ConditionReader, Formula
from polycarve.model.text.header import A_CLASS, Header
from polycarve.model.text.layout import spread
from polycarve.model.text.spelling import KEYWORDS, format_level
from polycarve.model.text.tokens import HEADERS, Statement, Token, fail, statements
from polycarve.tables.schema import Level

MAX_CHARACTERS = 2**24
MAX_VOTE = 2**31 - 1
MAX_OUTCOMES = 10_000_000  # regions times classes


@dataclass
class _Rule:
    token: Token
    combine: Literal["first", "vote"] = "first"
    label: Level = 0
    numbers: dict[Level, float] = field(default_factory=dict)  # votes or probabilities
    formula: Formula | None = None
    closing: bool = False  # begins with `otherwise` or `base`


def parse_rules(text: str, fills: Mapping[str, float] | None = None) -> PolytopeNet:
    """Read printed, edited or hand-typed rules as a net.

    The text of `net.rules()` gives a net with the same labels, also on a boundary. Supports and
    precisions are dropped, as the text may have been edited; `recount` measures them again.

    Parameters
    ----------
    text : str
    fills : dict by column, optional
        What a missing number counts as where the text does not say. The default is 0.

    Returns
    -------
    PolytopeNet

    Raises
    ------
    PolycarveError
        With the line at fault.

    Examples
    --------
    >>> net = parse_rules('"declined" if debt > 5000 and age <= 24.5\\notherwise "approved"')
    >>> net.predict({"debt": 9000, "age": 22}).tolist()
    ['declined']
    """
    if not isinstance(text, str):
        raise PolycarveError(f"Expected rule text, got {type(text).__name__}. Pass a string.")
    if len(text) > MAX_CHARACTERS:
        raise PolycarveError(f"The rule text is longer than {MAX_CHARACTERS:,} characters.")
    header, found = Header(), list(statements(text))
    heads = [statement for statement in found if statement.is_header]
    for statement in sorted(heads, key=lambda head: HEADERS.index(head.peek().key)):
        header.read(statement)
    body = [statement for statement in found if not statement.is_header]
    if not body:
        last = len(text.splitlines()) or 1
        raise PolycarveError(f'Rule text, line {last}: there are no rules. Add: otherwise "CLASS"')
    reader = ConditionReader(header)
    rules = list(_read_rules(body, header, reader))
    combine = rules[0][0].combine
    classes = header.class_order()
    _check_header(header, combine, rules[-1][0].token)
    if sum(len(chains) for _, chains in rules) * len(classes) > MAX_OUTCOMES:
        fail(rules[-1][0].token, f"rules times classes may be at most {MAX_OUTCOMES:,}.")
    *regions, default = (r for rule, chains in rules for r in _regions(rule, chains, classes))
    moved = {draft.position: j for j, draft in enumerate(header.column_order())}
    planes = tuple(
        Plane(
            tuple(Term(t.input.on_column(moved[t.input.column]), t.weight) for t in terms),
            threshold,
        )
        for terms, threshold in reader.planes
    )
    return PolytopeNet(
        header.finished_columns(fills or {}),
        tuple(classes),
        planes,
        tuple(regions),
        default,
        combine,
        header.point_scale,
        tuple(header.point_offsets),
    )


def _read_rules(
    body: list[Statement], header: Header, reader: ConditionReader
) -> Iterator[tuple[_Rule, list[Chain]]]:
    """Yield each rule with its regions' conditions, and last the default."""
    blocks: list[tuple[int, list[Chain]]] = [(-1, [()])]
    voting = None
    heads: list[tuple[int, Formula, Token]] = []  # blocks that await their first rule
    for statement, following in zip(body, [*body[1:], None], strict=True):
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
        rule = _read_rule(statement, header, reader, nested=len(blocks) > 1 or bool(heads))
        if voting not in (None, rule.combine == "vote"):
            fail(token, "some rules give points and others a class. Use one form throughout.")
        voting = rule.combine == "vote"
        for indent, formula, head in heads:
            inside = reader.expand(formula, voting, head)
            blocks.append((indent, reader.cross([blocks[-1][1], inside], head)))
        heads.clear()
        own: list[Chain] = reader.expand(rule.formula, voting, token) if rule.formula else [()]
        is_default = rule.closing and len(blocks) == 1
        if is_default and following:
            fail(following.peek(), f"this stands after '{token.text}', which must come last.")
        if not is_default and not following:
            example = "base no points" if voting else f"otherwise {format_level(rule.label)}"
            end = statement.peek()
            fail(end, f"the text ends early. End it with an unindented line like: {example}")
        yield rule, own if len(blocks) == 1 else reader.cross([blocks[-1][1], own], token)


def _read_rule(
    statement: Statement, header: Header, reader: ConditionReader, nested: bool
) -> _Rule:
    rule = _Rule(statement.peek())
    base = rule.token.key == "base" and statement.peek(1).key not in ("if", "always", "")
    if base or rule.token.key == "otherwise":
        rule.closing = bool(statement.take())
        statement.accept(":")
    elif statement.accept("if"):
        rule.formula = reader.formula(statement)
        statement.accept("then", ":") or statement.unexpected("'and', 'or', 'then' or ':'")
    elif rule.token.kind == "word" and rule.token.key not in KEYWORDS:
        _check_first_word(statement)
    _read_outcome(statement, header, rule)
    if rule.combine == "vote" and rule.token.key == "otherwise":
        fail(rule.token, "points have no 'otherwise'. Write 'base' for points that all rows get.")
    if base and (nested or rule.combine == "first"):
        fail(rule.token, "'base' is not indented, and takes points: base +1 for \"approved\"")
    if rule.formula is None and not rule.closing:
        if statement.accept("if"):
            rule.formula = reader.formula(statement)
        elif not statement.accept("always") and not nested:
            statement.unexpected("'if'")
    if statement.accept("("):
        _read_note(statement, header, rule)
    statement.finish(
        "'and', 'or' or the end of the rule" if rule.formula else "the end of the rule"
    )
    return rule


def _check_first_word(statement: Statement) -> None:
    """Catch a misspelt keyword, which would otherwise be reported as an unknown class."""
    word, after = statement.peek(), statement.peek(1)
    if after.key == ":" or (
        after.key not in ("if", "always", "(", "points") and after.kind != "end"
    ):
        hint = suggest(word.text[:40], (*HEADERS, "otherwise", "if", "base"))
        fail(word, f"a line cannot begin with {word.text[:40]!r} like this. {hint}")


def _read_outcome(statement: Statement, header: Header, rule: _Rule) -> None:
    if (statement.peek().key, statement.peek(1).key) == ("no", "points"):
        statement.take(), statement.take()
        rule.combine = "vote"
        return
    token, first = statement.peek(), statement.level(A_CLASS, bare=True)
    if statement.peek().key != "for":
        header.classes.code(token, first)
        rule.label = first
        return
    rule.combine = "vote"
    while True:
        if type(first) is not int or abs(first) > MAX_VOTE:
            fail(token, f"points are whole numbers within ±{MAX_VOTE:,}.")
        statement.expect("for")
        token, label = _read_class(statement, header)
        if label in rule.numbers:
            fail(token, f"{format_level(label)} gets points twice in one rule. Add them up.")
        rule.numbers[label] = first
        if not statement.accept(","):
            return
        token, first = statement.peek(), statement.level("points, such as +2")


def _read_class(statement: Statement, header: Header) -> tuple[Token, Level]:
    token, label = statement.peek(), statement.level(A_CLASS, bare=True)
    header.classes.code(token, label)
    return token, label


def _read_note(statement: Statement, header: Header, rule: _Rule) -> None:
    """Read `412 rows, 93% right, p = 0.92, "other" 0.05)`, and keep the probabilities."""
    while statement.peek().kind == "number":
        statement.take()
        if statement.expect("rows", "row", "%", ",") == "%":
            statement.accept("right") or _read_class(statement, header)
        if statement.accept(")"):
            return
        statement.accept(",")
    token = statement.peek()
    if rule.combine == "vote" or not statement.accept("p"):
        statement.unexpected("a note such as (412 rows, 93% right), or 'and' before the bracket")
    statement.expect("=")
    rule.numbers[rule.label] = statement.number()
    while statement.expect(")", ",") == ",":
        _, label = _read_class(statement, header)
        # If the rule's class was edited to one of its rivals, the rule's own figure stands.
        rule.numbers.setdefault(label, statement.number())
    if min(rule.numbers.values()) < 0 or sum(rule.numbers.values()) > 1 + 1e-6:
        fail(token, "probabilities must be at least 0 and add up to at most 1.")


def _check_header(header: Header, combine: str, last: Token) -> None:
    if not header.classes.codes:
        fail(last, 'no class is named. Add a line like: classes: "approved", "declined"')
    if combine == "vote" and not header.classes.declared and len(header.classes.codes) == 1:
        fail(last, 'only one class gets points. List all: classes: "approved", "declined"')
    if token := header.given.get("probabilities"):
        if combine == "first":
            fail(token, "'probabilities:' is only for rules that give points. Remove it.")
        if len(header.point_offsets) not in (0, len(header.classes.codes)):
            fail(token, f"give one offset for each of the {len(header.classes.codes)} classes.")


def _regions(rule: _Rule, chains: list[Chain], classes: list[Level]) -> list[Region]:
    if rule.combine == "vote":
        sums = (
            Sum(k, float(rule.numbers[c])) for k, c in enumerate(classes) if rule.numbers.get(c)
        )
        scores = Scores(tuple(sums))
        return [Region(conditions, scores) for conditions in chains]
    listed = {classes.index(label): p for label, p in rule.numbers.items()}
    probabilities = tuple(spread(listed, len(classes))) if listed else ()
    if listed and abs(sum(probabilities) - 1) > 1e-6:
        fail(rule.token, "the probabilities of all classes must add up to 1.")
    return [
        Region(conditions, Label(classes.index(rule.label), probabilities)) for conditions in chains
    ]
