"""Decide how to read one column of a training table."""

import re
from dataclasses import dataclass, replace
from itertools import islice
from typing import TYPE_CHECKING, Any

import numpy as np

from polycarve.tables.cells import dates
from polycarve.tables.cells.durations import choose_unit, parse_duration
from polycarve.tables.cells.levels import LevelReader, as_truth, list_levels, text_gaps
from polycarve.tables.cells.words import CURRENCY_CODES, GAP_WORDS, gist, missing_words, tidy
from polycarve.tables.encode import convert_numbers, holds_words, read_numbers
from polycarve.tables.frames import Factors, Frame, as_frame
from polycarve.tables.notes import CORRECT_IT, Findings
from polycarve.tables.options import TableOptions
from polycarve.tables.schema import Column, Spelling

if TYPE_CHECKING:
    from polycarve.tables.cells.spelling import TextSample

_LISTED_LEVELS = 10_000  # in a sample; mostly different words beyond this are not listed
_PROBES = 200
_DIGIT = re.compile(r"\d")
_RANGE = re.compile(r"[<>=]|^\d{1,3}-\d+$")  # as in 0<=x<200 and 18-24
_NUMERAL = re.compile(rf"\W*((US|R|A|C|NZ|HK)\W|{CURRENCY_CODES})?\W*\d")
_RECENT_SERIALS = 36_526, 49_310  # a spreadsheet's numbers for the years 2000 to 2034
_FEW_SERIALS = 20  # so few numbers may lie in that range by chance
_DATES_BY_NAME = 0.9  # the share of cells in the range of dates, if only the name suggests dates
_FEATURE_REMEDY = (
    "Correct the cell, pass it to --missing if it means no value, "
    "or pass the column to --categorical or --drop."
)


@dataclass(frozen=True)
class Reading:
    """How to read a column in any rows of its table.

    Attributes
    ----------
    column : Column
        What is known before the rows are summarised: the kind and the spelling.
    levels : LevelReader or None
        For a category.
    missing : frozenset of str, or None
        For numbers, dates or durations that are written as text, the words for "missing".
    remedy : str
        Ends the error for a word among numbers.
    notes : tuple of str
        What to tell the user if the column is used.
    """

    column: Column
    levels: LevelReader | None = None
    missing: frozenset[str] | None = None
    remedy: str = CORRECT_IT
    notes: tuple[str, ...] = ()

    def read(self, frame: Frame, j: int, findings: Findings) -> np.ndarray | Factors:
        """Return a category as `Factors`, and anything else as float64 of shape (rows,)."""
        if self.levels is not None:
            return self.levels.read(frame, j, findings)
        return self.numbers(frame, j)

    def numbers(self, frame: Frame, j: int) -> np.ndarray:
        """Return the values of a column that is no category."""
        if self.missing is None or not holds_words(frame, j):
            return read_numbers(self.column, frame, j)
        parsed = frame.with_cells(as_frame(self.parse(frame, j).to_frame()))
        return convert_numbers(self.column, parsed, 0)

    def parse(self, frame: Frame, j: int) -> Any:
        """Return text as a Polars series of numbers, times or durations."""
        from polycarve.tables.cells.parse import parse_column

        return parse_column(self.column, frame, j, self.missing or frozenset(), self.remedy)


def choose_reading(frame: Frame, j: int, options: TableOptions) -> Reading:
    """Return how to read a column as what it seems to hold."""
    content = frame.content(j)
    if content in ("category", "nested"):
        return as_category(frame, j, options)
    if content != "text":
        reading = as_number(frame, j, options)
        low, high = _RECENT_SERIALS
        suspect = dates.DATE_NAME.search(frame.names[j]) or (
            frame.rows and content == "number" and low < frame.stored_numbers(j)[0].item() < high
        )
        return _maybe_dates(reading, frame.numbers(j), options) if suspect else reading
    sample = sample_numerals(frame, j, options)
    if sample is None:
        return _maybe_truth(as_category(frame, j, options), frame, j)
    if sample.holds_dates() or sample.holds_durations() or sample.holds_numbers():
        reading = replace(_from_text(sample, options), remedy=_FEATURE_REMEDY)
        return _maybe_dates(reading, sample.plain_numbers(), options)
    reading = as_category(frame, j, options)
    return replace(reading, notes=(*reading.notes, *sample.notes))


def sample_numerals(frame: Frame, j: int, options: TableOptions) -> "TextSample | None":
    """Return a sample of a text column, unless a glance shows that it holds only words."""
    cells = frame.sample_counts(j)
    probes = [tidy(str(cell)) for cell in islice(cells, 0, None, len(cells) // _PROBES + 1)]
    probes = [cell for cell in probes if _DIGIT.search(cell) and not _RANGE.search(cell)]
    if not any(_NUMERAL.match(c) or dates.is_date(c) or parse_duration(c) for c in probes):
        return None
    from polycarve.tables.cells.spelling import TextSample  # loads Polars

    return TextSample(frame, j, options)


def as_number(frame: Frame, j: int, options: TableOptions) -> Reading:
    """Return how to read a column as numbers. Dates and durations are numbers too."""
    if holds_words(frame, j):
        from polycarve.tables.cells.spelling import TextSample

        return _from_text(TextSample(frame, j, options), options)
    name, content = frame.names[j], frame.content(j)
    if content == "date":
        return Reading(Column(name, date=True, spelling=Spelling(missing=tuple(options.missing))))
    if content in ("duration", "clock"):
        unit: Any = "hours" if content == "clock" else choose_unit(frame.numbers(j, "seconds"))
        spelling = Spelling(missing=tuple(options.missing), time_unit=unit)
        return Reading(Column(name, spelling=spelling))
    origin = frame.origin
    # Only here could a later table's 1.234 be read otherwise than this one's.
    doubted = (
        origin.is_file and not origin.typed and (origin.separator, origin.decimal) != (",", ".")
    )
    mark: Any = options.decimal or (origin.decimal if doubted else None)
    return Reading(Column(name, spelling=_number_spelling(options, mark)))


def _number_spelling(options: TableOptions, mark: Any = None) -> Spelling:
    return Spelling(tuple(options.missing), options.missing_numbers, decimal=mark)


def _from_text(sample: "TextSample", options: TableOptions) -> Reading:
    column = Column(sample.name, spelling=Spelling(missing=tuple(options.missing)))
    if sample.holds_dates():
        spelling = sample.with_century(sample.date_spelling(column.spelling))
        column = replace(column, date=True, spelling=spelling)
    elif sample.holds_durations():
        column = replace(column, spelling=sample.duration_spelling(column.spelling))
    else:
        column = replace(column, spelling=_number_spelling(options))
        column = replace(column, spelling=sample.number_spelling(column))
    return Reading(column, missing=missing_words(options), notes=tuple(sample.notes))


def _maybe_dates(reading: Reading, numbers: np.ndarray, options: TableOptions) -> Reading:
    """Tell dates that are kept as numbers by their column's name and their range."""
    column = reading.column
    if column.date or column.spelling.time_unit:
        return reading
    if dates.DATE_NAME.search(column.name):
        known = numbers[~np.isin(numbers, options.missing_numbers)]
        if form := dates.number_form(known, _DATES_BY_NAME):
            return _as_dates(reading, form)
    if len(numbers) > _FEW_SERIALS and _is_serial(numbers):
        said = f"Column {column.name!r} may be a spreadsheet's dates. If so, pass it to --drop."
        return replace(reading, notes=(*reading.notes, said))
    return reading


def _as_dates(reading: Reading, form: Any) -> Reading:
    column = reading.column
    column = replace(column, date=True, spelling=replace(column.spelling, date_form=form))
    said = f"The numbers in column {column.name!r} are read as dates ({form})."
    return replace(reading, column=column, notes=(said,))


def _is_serial(numbers: np.ndarray) -> bool:
    known, (low, high) = numbers[~np.isnan(numbers)], _RECENT_SERIALS
    return len(known) > 0 and low < known.min() and known.max() < high


def as_trained(column: Column, frame: Frame, j: int, options: TableOptions, unseen: str) -> Reading:
    """Return how to read a file's column for a model. Options add to the spelling that it stores.

    `unseen` is what a note calls the cells that are none of a category's levels.
    """
    spelling = column.spelling
    options = replace(options, missing=(*spelling.missing, *options.missing))
    spelling = replace(spelling, missing=tuple(options.missing))
    if column.kind == "category":
        words = [level for level in column.levels if isinstance(level, str)]
        if typed := is_typed(frame, j):
            gaps = frozenset(options.missing)
        else:  # the file has only words with which to say that a cell is missing
            gaps = text_gaps(words, options, typed) if words else missing_words(options)
        keep_case = spelling.keep_case if options.case is None else options.case == "keep"
        column = replace(column, spelling=replace(spelling, keep_case=keep_case))
        merge = options.case == "merge"
        return Reading(column, LevelReader(column, gaps, unseen, merge=merge, exact=typed))
    if not spelling.time_unit:
        spelling = replace(spelling, missing_numbers=options.missing_numbers)
    column = replace(column, spelling=spelling)
    if column.date and not spelling.date_form and frame.content(j) == "number":
        form = dates.number_form(frame.numbers(j))
        return _as_dates(Reading(column), form) if form else Reading(column)
    if not holds_words(frame, j):
        return Reading(column)
    from polycarve.tables.cells.spelling import TextSample

    sample = TextSample(frame, j, options)
    column = sample.respell(column)
    return Reading(column, missing=missing_words(options), notes=tuple(sample.notes))


def is_typed(frame: Frame, j: int) -> bool:
    """Say whether the table itself tells this column's text from numbers and missing cells."""
    return frame.origin.typed and frame.names[j] not in frame.origin.untyped


def as_category(frame: Frame, j: int, options: TableOptions, label: bool = False) -> Reading:
    """Return how to read a column as levels, or as the classes of a `label`."""
    name, typed, sample = frame.names[j], is_typed(frame, j), frame.sample_counts(j)
    if len(sample) > _LISTED_LEVELS and share_seen_once(sample) > 0.5:
        words = [str(cell) for cell in list(sample)[:_PROBES]]
        spelling = Spelling(missing=tuple(options.missing))
        column = Column(name, "category", spelling=spelling)
        return Reading(column, LevelReader(column, text_gaps(words, options, typed, label)))
    cells = dict.fromkeys(frame.distinct(j), 1)
    if len({gist(tidy(str(cell))) for cell in cells}) < len(cells):  # only then do counts matter
        cells = frame.counts(j)
    if frame.count_known(j) < frame.rows:  # other readers of the file will see these as ""
        cells = {**cells, "": 1}
    levels, notes = list_levels(name, cells, options, typed, label)
    return Reading(levels.column, levels, notes=tuple(notes))


def share_seen_once(counts: dict[Any, int]) -> float:
    """Return the share of cells whose value comes only once: the chance that the next is new."""
    return list(counts.values()).count(1) / max(sum(counts.values()), 1)


def _maybe_truth(reading: Reading, frame: Frame, j: int) -> Reading:
    """Read `true` and `false` as Booleans, in a file that has no type for them."""
    words = {str(level).lower() for level in reading.column.levels} - {"none"}
    if not words or not words <= {"true", "false"} or is_typed(frame, j):
        return reading
    assert reading.levels is not None
    column = Column(reading.column.name, "category")
    levels = LevelReader(column, reading.levels.missing | GAP_WORDS, convert=as_truth)
    missing = {*reading.column.spelling.missing, *GAP_WORDS.intersection(frame.counts(j))}
    spelling = Spelling(missing=tuple(sorted(missing)))
    return Reading(replace(column, levels=(False, True), spelling=spelling), levels)
