"""Weka's ARFF, read as Weka reads it.

Written by hand, because liac-arff and SciPy refuse row weights, tabs and spaces between values,
comments after them, and most date formats.
"""

import datetime
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from polycarve.errors import PolycarveError
from polycarve.files.formats.stored import Stored
from polycarve.files.limits import check_expanded
from polycarve.files.source import Loaded, TableFile
from polycarve.tables.cells.dates import full_year

# Commas and white space alike only set tokens apart.
_TOKEN = re.compile(r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+"|[{}]|%.*|[^\s,{}%]+""")
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}
_ISO_TIME = "yyyy-MM-dd'T'HH:mm:ss"
# Java's letters for the parts of a date, longest first, and Python's.
_DATE_PARTS = {
    **{"yyyy": "%Y", "yy": "%y", "MMMM": "%B", "MMM": "%b", "MM": "%m", "M": "%m"},
    **{"dd": "%d", "d": "%d", "HH": "%H", "H": "%H", "hh": "%I", "h": "%I", "mm": "%M"},
    **{"ss": "%S", "SSS": "%f", "a": "%p", "EEEE": "%A", "EEE": "%a"},
    **{"XXX": "%z", "X": "%z", "Z": "%z", "z": "%Z"},
}
_WEIGHT = "(weight)"
_WORDS = ("{", "string", "date")  # the kinds that are no numbers


class _Attribute(NamedTuple):
    """A declared column. `details` are a nominal one's levels, or a date's format."""

    name: str
    kind: str
    details: list[str]


class _Invalid(Exception):
    """What is wrong, and in which line."""


def _word(token: str) -> str:
    if len(token) < 2 or token[0] not in "'\"" or token[-1] != token[0]:
        return token
    return re.sub(r"\\(.)", lambda match: _ESCAPES.get(match[1], match[1]), token[1:-1])


def _lines(text: str) -> Iterator[tuple[int, list[str]]]:
    """Yield the number and the tokens of each line that has any."""
    for number, line in enumerate(text.split("\n"), 1):
        tokens = _TOKEN.findall(line)
        if tokens and tokens[-1][0] == "%":
            tokens.pop()
        if tokens:
            yield number, tokens


def _read_attributes(lines: Iterator[tuple[int, list[str]]]) -> list[_Attribute]:
    attributes: list[_Attribute] = []
    for number, (keyword, *rest) in lines:
        if keyword.lower() == "@data" and attributes:
            return attributes
        if keyword.lower() == "@relation":
            continue
        if keyword.lower() != "@attribute" or len(rest) < 2:
            raise _Invalid(f"line {number} is no declaration of an attribute")
        name, kind, details = _word(rest[0]), rest[1].lower(), list(map(_word, rest[2:]))
        if kind == "{" and details[-1:] != ["}"]:
            raise _Invalid(f"the levels of {name} lack a brace in line {number}")
        if kind not in ("{", "numeric", "real", "integer", "string", "date"):
            raise _Invalid(f"the type {kind!r} in line {number} is not that of a column")
        attributes.append(_Attribute(name, kind, details[:-1] if kind == "{" else details))
    raise _Invalid("it has no attributes, or no @data")


def _read_row(number: int, tokens: list[str], absent: list[str]) -> list[str]:
    """Return a row's tokens and then its weight. `absent` stands for what a sparse row omits."""
    weight = "1"
    if len(tokens) > 3 and tokens[-3] == "{" and tokens[-1] == "}":
        tokens, weight = tokens[:-3], tokens[-2]
    if tokens[0] == "{":
        pairs, closed, tokens = tokens[1:-1], tokens[-1] == "}", absent.copy()
        places = [int(place) if place.isdecimal() else len(absent) for place in pairs[::2]]
        if not closed or len(pairs) % 2 or max(places, default=0) >= len(absent):
            raise _Invalid(f"line {number} is not pairs of an attribute's number and a value")
        for place, token in zip(places, pairs[1::2], strict=True):
            tokens[place] = token
    if len(tokens) != len(absent):
        raise _Invalid(f"line {number} has {len(tokens)} values for {len(absent)} attributes")
    return [*tokens, weight]


def _parse_time(word: str, java_format: str) -> datetime.datetime | None:
    parts = "|".join(["'[^']*'", *_DATE_PARTS])
    form = re.sub(parts, lambda match: _DATE_PARTS.get(match[0], match[0][1:-1]), java_format)
    try:
        time = datetime.datetime.strptime(word, form)
    except (ValueError, re.error):
        return None
    if "%y" in form:  # Java looks at most 20 years ahead
        time = time.replace(year=full_year(time.year % 100, datetime.date.today().year + 20))
    return time.astimezone(datetime.UTC).replace(tzinfo=None) if time.tzinfo else time


def _column(attribute: _Attribute, tokens: Any, lines: list[int]) -> pl.Series:
    cells = pl.Series(tokens, dtype=pl.String)
    quoted = cells.filter(cells.str.contains("^['\"]")).unique()
    words = cells.replace({"?": None, **{token: _word(token) for token in quoted}})
    if attribute.kind == "string":
        return words
    if attribute.kind == "{":
        column = words.set(~words.is_in(attribute.details), None).cast(pl.Categorical)
    elif attribute.kind == "date":
        form, distinct = [*attribute.details, _ISO_TIME][0], words.drop_nulls().unique()
        times = pl.Series([_parse_time(word, form) for word in distinct], dtype=pl.Datetime("us"))
        column = words.replace_strict(distinct, times, default=None, return_dtype=times.dtype)
    else:
        column = words.cast(pl.Float64, strict=False)
    for row in (column.is_null() & words.is_not_null()).arg_true().head(1):
        raise _Invalid(f"{words[row]!r} in line {lines[row]} is no value of {attribute.name}")
    return column


def read_arff(file: Stored) -> TableFile:
    """Read dense or sparse ARFF. Nominal attributes are categories; the last is the label."""
    text = file.text()
    lines = _lines(text)
    try:
        attributes = _read_attributes(lines)
        check_expanded(text.count("\n") - len(attributes), len(attributes), file.name)
        absent = [
            repr(a.details[0]) if a.kind == "{" and a.details else "?" if a.kind in _WORDS else "0"
            for a in attributes
        ]
        rows = {number: _read_row(number, tokens, absent) for number, tokens in lines}
        last = attributes[-1].name
        weighted = any(row[-1] != "1" for row in rows.values())
        attributes += [_Attribute(_WEIGHT, "numeric", [])] if weighted else []
        columns = [
            _column(attribute, [row[j] for row in rows.values()], list(rows))
            for j, attribute in enumerate(attributes)
        ]
    except _Invalid as error:
        raise PolycarveError(
            f"{file.name} is not valid ARFF: {str(error)[:200]}. Correct it, or pass --format."
        ) from None
    source = Loaded(file.name, (a.name for a in attributes), columns, np.array(list(rows), int))
    source.target = next(iter(source.names.matches("class")), last)
    source.weight = _WEIGHT if weighted else None
    return source
