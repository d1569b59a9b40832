"""Columns that name rows or people, and say nothing about them.

A level that new rows will show again, such as a shop, is a feature. One that they will not, such
as a patient, is an identifier, and if it repeats, it groups the rows. Counts alone cannot tell
the two apart, so the column's name has the first word.
"""

import re
from enum import IntEnum
from functools import lru_cache

import numpy as np

from polycarve.tables.frames import Frame, sample_rows
from polycarve.tables.reading import share_seen_once

_PEOPLE = (
    "patient|subject|participant|respondent|customer|client|person|individual|user|employee|"
    "student|household|borrower|applicant|donor|speaker|player|mrn"
)
_PERSON = re.compile(_PEOPLE)
_PERSON_ID = re.compile(
    rf"(.* )?({_PEOPLE}|subj|pat|pt|cust|member|account|family) ?"
    r"(id|no|nr|nbr|num|number|#|key|code|name|ref|uuid)|id|pid|uid|usubjid|e ?mail( address)?"
)
_ID = re.compile(r"(.* )?(id|uid|uuid|guid)|id .*|index|idx|row ?(names?|id)")
# These also end the names of measurements, so they count only with further evidence.
_SERIAL = re.compile(
    r"(.* )?(no|nr|num|number|key|code|serial|phone|ssn)|#|row|obs"
    r"|.*(?<!pa)(?<!ac)(?<!lip)(?<!b)(?<!val)(?<!sol)(?<!u)(?<!o)(?<!gr)(?<!\bm)(?<!hum)id"
)
_CATEGORY = re.compile(
    r"\b(shop|store|branch|outlet|site|region|zip|postal|post|city|town|county|state|country|"
    r"district|area|zone|location|station|product|item|sku|brand|model|category|cat|type|class|"
    r"status|dept|department|channel|campaign|plan|source|method|diagnosis|icd)(code)?s?\b"
)
_FEW_ROWS = 10  # in fewer, any column may be all different
_FEW_PEOPLE = 5  # fewer cannot fill five folds
_FEW_LEVELS = 20  # as many may well be a category, whatever their name
_MANY_ROWS_EACH = 50  # with more, an `id` is likelier a kind of thing than one thing
_SPACES = 4  # in a cell, from which it is a sentence
_STOCK_SENTENCES = 200  # as many may be the answers on a form
_PAIRS = 300


class Grouping(IntEnum):
    """How sure it is that a column groups the rows."""

    NO = 0
    LIKELY = 1
    PERSON = 2


@lru_cache(1024)
def _words(name: str) -> str:
    """Return `customerID` and `Customer_Id.` as `customer id`."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    return " ".join(re.findall(r"[^\W_]+|#", spaced.lower()))


def _is_whole(frame: Frame, j: int) -> bool:
    cells = frame.numbers(j)
    return not (cells > np.floor(cells)).any()


def grouping(frame: Frame, j: int, text: bool) -> Grouping:
    """Say whether a column of whole numbers, or of `text` levels, is a repeated identifier."""
    name = _words(frame.names[j])
    person_id, person = _PERSON_ID.fullmatch(name), _PERSON.fullmatch(name)
    named_id = _ID.fullmatch(name)
    if not (person_id or person) and (
        _CATEGORY.search(name) or not (named_id or text or _SERIAL.fullmatch(name))
    ):
        return Grouping.NO
    if frame.content(j) == "number" and not _is_whole(frame, j):
        return Grouping.NO
    counts = frame.counts(j) if person_id or person or named_id else frame.sample_counts(j)
    rows_each = sum(counts.values()) / max(len(counts), 1)
    if rows_each <= 1:
        return Grouping.NO
    if len(counts) >= (_FEW_PEOPLE if person_id else 2 * _FEW_PEOPLE) and (person_id or person):
        return Grouping.PERSON
    if len(counts) <= _FEW_LEVELS:
        return Grouping.NO
    if named_id and rows_each <= _MANY_ROWS_EACH:
        return Grouping.LIKELY
    coded = name.endswith("name") or all(
        re.search(r"\d", str(value)) for value in list(counts)[:_FEW_LEVELS]
    )
    plausible = named_id or (coded and 1.5 < rows_each <= _MANY_ROWS_EACH)
    return Grouping.LIKELY if plausible and _fixes_a_measurement(frame, j) else Grouping.NO


def _fixes_a_measurement(frame: Frame, j: int) -> bool:
    """Say whether rows that agree in column `j` also agree in a number of many values."""
    codes = frame.factors(j)[0]
    order = np.argsort(codes, kind="stable")
    repeats = np.flatnonzero((np.diff(codes[order]) == 0) & (codes[order][1:] >= 0))
    repeats = repeats[sample_rows(len(repeats), _PAIRS)]
    first, second = frame.take(order[repeats]), frame.take(order[repeats + 1])
    for k in range(frame.width):
        if k != j and first.content(k) == "number":
            cells = first.numbers(k)
            same = np.array_equal(cells, second.numbers(k), equal_nan=True)
            if same and len(np.unique(cells)) > _FEW_LEVELS / 2:
                return True
    return False


def why_not_text(frame: Frame, j: int, missing: frozenset[str]) -> str | None:
    """Return what a text column is, if it is identifiers or free text."""
    counts = {cell: n for cell, n in frame.sample_counts(j).items() if cell not in missing}
    rows, name = sum(counts.values()), _words(frame.names[j])
    sentences = sum(str(cell).count(" ") for cell in counts) >= _SPACES * len(counts)
    mostly_new = rows >= _FEW_ROWS and share_seen_once(counts) > 0.5
    if mostly_new or (sentences and len(counts) > _STOCK_SENTENCES):
        return "free text" if sentences else "identifiers"
    return "identifiers" if _ID.fullmatch(name) and len(counts) == rows else None


def why_not_number(frame: Frame, j: int, first: bool) -> str | None:
    """Return what numbers are, if they identify or count rows. `first` is the column's place."""
    name = _words(frame.names[j])
    named = _ID.fullmatch(name) or _PERSON_ID.fullmatch(name)
    serial = _SERIAL.fullmatch(name) or _PERSON.fullmatch(name)
    if not (named or serial or first):
        return None
    if frame.content(j) == "number":
        cells = frame.numbers(j)
    else:
        cells = frame.series(j).cast(float, strict=False).to_numpy()
    cells = cells[~np.isnan(cells)]
    sample = cells[sample_rows(len(cells))]
    if len(cells) < 2 or (sample != sample.round()).any():
        return None
    distinct = len(np.unique(sample))
    if distinct < len(sample) or (len(cells) < _FEW_ROWS and not named):
        return None
    if named or serial:
        return "identifiers"
    counts_rows = cells.min() in (0, 1) and np.ptp(cells) == len(cells) - 1
    return "row numbers" if counts_rows and len(cells) >= 2 * _FEW_ROWS else None
