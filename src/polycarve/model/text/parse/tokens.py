"""Rule text as statements made of tokens. An error names the line and shows the place."""

import datetime
import math
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import islice
from typing import Any, NoReturn

from polycarve.errors import PolycarveError
from polycarve.model.text.spelling import EPOCH, ESCAPES, KEYWORDS, WORD
from polycarve.tables.schema import Level

MAX_TOKENS = 3_000_000
HEADERS = ("columns", "inputs", "missing", "required", "spelling", "classes", "probabilities")
_HEADINGS = (("points", "for"), ("risk", "of"), ("formula", "for"), ("formula", ":"))
_TOKEN = re.compile(
    rf"""\s*+(?:
      (?P<comment>\#.*|$)
    | (?P<date>[0-9]{{4}}-[0-9]{{2}}-[0-9]{{2}}(?:T[0-9]{{2}}(?::[0-9]{{2}}){{1,2}})?(?![\w.]))
    | (?P<number>(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][+-]?[0-9]+)?)
    | (?P<word>{WORD})
    | (?P<text>"(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+'|“[^”]*+”)
    | (?P<name>`(?:[^`\\]|\\.)*+`)
    | (?P<sign>\.\.\.|[<>=!]=|<>|[-+*<>=()\[\]{{}},.:;%≤≥≠−×])
    | (?P<stray>.)
    )""",
    re.VERBOSE,
)
_RULE_NUMBER = re.compile(r"\s*+[0-9]+[.)]\s+(?=[^\s#])")
_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|U00(?:0[0-9a-fA-F]|10)[0-9a-fA-F]{4}|.)")
_UNESCAPED = {letter: char for char, letter in ESCAPES.items()} | {mark: mark for mark in "\"'`"}
_SYNONYMS = {"==": "=", "<>": "!=", "≠": "!=", "≤": "<=", "≥": ">=", "−": "-", "×": "*", ";": ","}
_SYNONYMS |= {"else": "otherwise"}


@dataclass(slots=True)  # quicker to make and to read than a named tuple
class Token:
    kind: str
    text: str  # without quotes and escapes
    key: str  # the one spelling of a word or a sign; empty for other kinds
    line: int
    start: int
    source: str  # the whole line

    @property
    def place(self) -> tuple[int, int]:
        return self.line, self.start


def fail(token: Token, message: str) -> NoReturn:
    """Raise the error for a place in the text."""
    left = max(token.start - 60, 0)
    shown = "".join(c if c.isprintable() else " " for c in token.source[left : left + 100])
    caret = " " * (token.start - left) + "^"
    raise PolycarveError(f"Rule text, line {token.line}: {message}\n  {shown}\n  {caret}")


def _tokens(source: str, line: int, start: int) -> Iterator[Token]:
    for match in _TOKEN.finditer(source, start):
        kind = match.lastgroup or ""
        if kind == "comment":
            return
        text = match[kind]
        key = _SYNONYMS.get(lower := text.lower(), lower) if kind in ("word", "sign") else ""
        token = Token(kind, text, key, line, match.start(kind), source)
        if kind == "stray":
            _refuse_stray(token)
        yield _unquoted(token) if kind in ("text", "name") else token


def _refuse_stray(token: Token) -> NoReturn:
    if token.text in "\"'`“":
        fail(token, f"this {token.text} is never closed. Close it on the same line.")
    if token.text == "/":
        fail(token, "rules do not divide. Multiply instead, or put the name in `backticks`.")
    fail(token, f"{token.text!r} has no meaning here. A name that holds it goes in `backticks`.")


def _unquoted(token: Token) -> Token:
    def read(escape: re.Match[str]) -> str:
        if len(escape[1]) > 1:
            return chr(int(escape[1][1:], 16))
        if escape[1] not in _UNESCAPED:
            fail(token, "this has an unknown escape. Write a backslash as \\\\.")
        return _UNESCAPED[escape[1]]

    return replace(token, text=_ESCAPE.sub(read, token.text[1:-1]))


class Statement:
    """A header, a rule or the head of a block, read from left to right."""

    def __init__(self, tokens: list[Token], indent: int = 0, is_numbered: bool = False) -> None:
        self.tokens, self.indent, self.is_numbered = tokens, indent, is_numbered
        self.line = tokens[0].line
        self._at = 0

    @property
    def opens_block(self) -> bool:
        return self.tokens[0].key == "if" and self.tokens[-1].key == ":"

    @property
    def is_header(self) -> bool:
        first, *rest = (token.key for token in self.tokens[:4])
        return first in HEADERS and (rest[:1] == [":"] or rest == ["counts", "as", ":"])

    @property
    def is_heading(self) -> bool:
        return tuple(token.key for token in self.tokens[:2]) in _HEADINGS

    def at(self, first: str, second: str) -> bool:
        """Say whether these two words or signs come next."""
        return self.peek().key == first and self.peek(1).key == second

    def insert_before(self, keys: Collection[str], after: Collection[str], token: Token) -> None:
        """Insert a token wherever one of `keys` follows one of `after`, up to the next comma."""
        at = self._at
        while at + 1 < len(self.tokens) and self.tokens[at].key != ",":
            if self.tokens[at].key in after and self.tokens[at + 1].key in keys:
                self.tokens.insert(at + 1, token)
            at += 1

    def peek(self, ahead: int = 0) -> Token:
        try:
            return self.tokens[self._at + ahead]
        except IndexError:
            last = self.tokens[-1]
            return Token("end", "", "", last.line, len(last.source.rstrip()), last.source)

    def take(self) -> Token:
        token = self.peek()
        self._at += 1
        return token

    def skip(self, count: int) -> None:
        self._at += count

    def expect_words(self, words: str) -> None:
        for word in words.split():
            self.expect(word)

    def accept(self, *keys: str) -> str:
        """Take the next token if it is one of these words or signs, and return which."""
        if self._at < len(self.tokens) and (key := self.tokens[self._at].key) in keys:
            self._at += 1
            return key
        return ""

    def items(self, joint: str = ",") -> Iterator[Token]:
        """Yield the first token of each item of a list. The caller reads the item."""
        yield self.peek()
        while self.accept(joint):
            yield self.peek()

    def expect(self, *keys: str) -> str:
        return self.accept(*keys) or self.unexpected(" or ".join(map(repr, keys)))

    def unexpected(self, wanted: str) -> NoReturn:
        token = self.peek()
        found = "the end of the line" if token.kind == "end" else repr(token.text[:40])
        fail(token, f"expected {wanted}, but found {found}.")

    def finish(self, wanted: str = "the end of the line") -> None:
        if self.peek().kind != "end":
            self.unexpected(wanted)

    def at_name(self) -> bool:
        token = self.peek()
        return token.kind in ("name", "text") or (
            token.kind == "word" and token.key not in KEYWORDS
        )

    def name(self) -> Token:
        return self.take() if self.at_name() else self.unexpected("a column's name")

    def sign(self) -> int:
        return -1 if self.accept("+", "-") == "-" else 1

    def number(self) -> float:
        """Read a signed number, or a date as days since 1970."""
        sign, token = self.sign(), self.peek()
        if token.kind not in ("number", "date"):
            self.unexpected("a number")
        if self.take().kind == "date":
            moment = _convert(token, datetime.datetime.fromisoformat, "is not a date.")
            return sign * (moment - EPOCH).total_seconds() / 86400
        if not math.isfinite(number := float(token.text)):
            fail(token, "this number is too large. The limit is about 1.8e308.")
        return sign * number

    def percentage(self) -> float:
        """Read `18%` as 0.18."""
        token, number = self.peek(), self.number()
        self.expect("%")
        if not 0 <= number <= 100:
            fail(token, "a risk must lie between 0% and 100%.")
        return float(Fraction(repr(number)) / 100)

    def level(self, wanted: str, bare: bool = False) -> Level:
        """Read a level or a class with its type. With `bare`, a plain word is text."""
        token = self.peek()
        if token.kind == "text" or (bare and token.kind == "word" and self.at_name()):
            return self.take().text
        if token.key in ("true", "false"):
            return self.take().key == "true"
        digits = self.peek(token.key in ("+", "-"))
        if digits.kind != "number":
            self.unexpected(wanted)
        if not digits.text.isdigit():
            return self.number()
        return self.sign() * _convert(self.take(), int, "has too many digits.")


def _convert(token: Token, kind: Any, fault: str) -> Any:
    try:
        return kind(token.text)
    except ValueError:
        fail(token, f"{token.text[:40]} {fault}")


def statements(text: str) -> Iterator[Statement]:
    """Split text into statements. A line that is indented further continues the one above."""
    current, room = None, MAX_TOKENS
    for line, source in enumerate(re.split(r"\r\n?|\n", text.removeprefix("\ufeff")), 1):
        if not source:
            continue
        number = _RULE_NUMBER.match(source)
        tokens = list(islice(_tokens(source, line, number.end() if number else 0), room + 1))
        if (room := room - len(tokens)) < 0:
            fail(tokens[-1], f"the text has more than {MAX_TOKENS:,} words, numbers and signs.")
        if not tokens:
            continue
        margin = source[: len(source) - len(source.lstrip())]
        statement = Statement(tokens, len(margin.expandtabs(4)), bool(number))
        if current and not number and _continues(current, statement):
            current.tokens += tokens
            continue
        if current:
            yield current
        current = statement
    if current:
        yield current


def _continues(above: Statement, line: Statement) -> bool:
    if line.peek().key == "otherwise":  # a cut-off may break after its comma
        return above.tokens[-1].key == ","
    opens_card = above.is_heading or (above.tokens[0].key, above.tokens[-1].key) == ("for", ":")
    if above.opens_block or opens_card or line.is_header or line.is_heading:
        return False
    joined = above.tokens[-1].key in (",", "and", "or") or line.peek().key in ("and", "or")
    return joined or line.indent > above.indent
