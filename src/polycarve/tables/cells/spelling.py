"""Work out from a sample of a text column how it spells numbers, dates or durations."""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from polycarve.tables.cells import dates
from polycarve.tables.cells.durations import (
    MINUTES_FIRST,
    choose_unit,
    has_minutes_first,
    is_clock_time,
    parse_duration,
)
from polycarve.tables.cells.numbers import (
    EITHER,
    is_currency,
    is_number,
    mark_votes,
    parse_numbers,
    split_numbers,
)
from polycarve.tables.cells.parse import tidy_all
from polycarve.tables.cells.words import missing_words
from polycarve.tables.frames import Frame
from polycarve.tables.notes import listed
from polycarve.tables.options import TableOptions
from polycarve.tables.schema import Column, Spelling

_CODE = r"^(0[0-9]+[a-zA-Z]*|[0-9]{16,}|[0-9]+(xx+|XX+))$"  # 01234, a card's number, 606xx
_FRACTION = r"[.,]\d*[1-9]"
_PROBES = 50  # cells tried as dates or durations
_MOSTLY = 0.8
_NUMBERS_PER_SLIP = 20  # among so many numbers, a word is a slip and no level
_NUMBERS_PER_LONE_SLIP = 4  # likewise, if no word comes twice
_FEW_NUMBERS, _FEW_FRACTIONS, _FEW_WORDS = 20, 4, 5  # different ones, as a category may have


class TextSample:
    """Some cells of a text column. `notes` gathers what the user should hear of each choice.

    Attributes
    ----------
    counts : polars.DataFrame
        The different tidy cells that are not missing, in columns "cell" and "count".
    """

    def __init__(self, frame: Frame, j: int, options: TableOptions) -> None:
        self.name, self._origin, self._options = frame.names[j], frame.origin, options
        self.notes: list[str] = []
        counts = frame.sample_counts(j)
        cells = tidy_all(pl.Series("cell", list(map(str, counts)), pl.String))
        self.counts = pl.DataFrame([cells, pl.Series("count", list(counts.values()), pl.Int64)])
        self.counts = self.counts.filter(~cells.is_in(missing_words(options))).sort("cell")

    @cached_property
    def _parts(self) -> pl.DataFrame:
        return self.counts.hstack(split_numbers(self.counts["cell"]))

    @cached_property
    def unit(self) -> str:
        """The currency or per cent sign that the numbers carry, or a unit that nearly all do."""
        numbers = self._parts.filter(is_number(self._parts))
        units = numbers.group_by("unit").agg(pl.col("count").sum()).filter(pl.col("unit") != "")
        if units.is_empty():
            return ""
        units = units.sort("count", "unit", descending=True)
        unit, count = units.row(0)
        share = 0 if is_currency(units["unit"])[0] else 0.5 if unit == "%" else 0.9
        return unit if count >= share * int(self.counts["count"].sum()) else ""

    @cached_property
    def _is_number(self) -> pl.Series:
        parts = self._parts
        number = is_number(parts) & parts["unit"].is_in(["", self.unit])
        return number | parts["cell"].cast(pl.Float64, strict=False).is_not_null()

    @cached_property
    def numbers(self) -> pl.DataFrame:
        """The rows of `counts` that are numbers, with their value under each decimal mark."""
        return self._parts.filter(self._is_number)

    @cached_property
    def words(self) -> pl.DataFrame:
        """The other rows of `counts`."""
        return self._parts.filter(~self._is_number)

    def plain_numbers(self) -> np.ndarray:
        """Return each different cell as a float, or NaN if it takes more than a cast."""
        return self.counts["cell"].cast(pl.Float64, strict=False).to_numpy()

    def _mostly(self, test: Any) -> bool:
        probe = self.counts.gather_every(self.counts.height // _PROBES + 1).rows()
        return sum(n for cell, n in probe if test(cell)) > _MOSTLY * sum(n for _, n in probe)

    def holds_dates(self) -> bool:
        """Say whether most cells are dates."""
        return self._mostly(dates.is_date)

    def holds_durations(self) -> bool:
        """Say whether most cells are clock times or durations, and not numbers of one unit."""
        return self._mostly(lambda cell: parse_duration(cell) is not None) and len(self.words) > 0

    def holds_numbers(self) -> bool:
        """Say whether the cells are numbers, apart from a few words that are taken for slips."""
        numbers, words = self.numbers["cell"], self.words["cell"]
        held, stray = self.numbers["count"].sum(), self.words["count"].sum()
        if not held:
            return False
        codes, fractions = numbers.filter(numbers.str.contains(_CODE)), self.count_fractions()
        if len(codes) and not fractions:
            self.notes.append(
                f"Column {self.name!r} holds codes such as {codes[0]!r}, so it is read as text. "
                "Pass --numeric if they are numbers."
            )
            return False
        lone = stray == len(words) and _NUMBERS_PER_LONE_SLIP * stray < held
        few = lone or stray <= max(1, held / _NUMBERS_PER_SLIP)
        varied = len(numbers) > _FEW_NUMBERS or fractions > _FEW_FRACTIONS
        if few or (varied and len(words) <= _FEW_WORDS):
            return True
        if stray <= held:
            self.notes.append(
                f"Column {self.name!r} mixes numbers with {listed(words, 3)}, so it is read as "
                "categories. Pass such words to --missing if they mean no value."
            )
        return False

    def count_fractions(self) -> int:
        """Count the different numbers that are not whole."""
        return int(self.numbers["cell"].str.contains(_FRACTION).sum())

    def date_spelling(self, known: Spelling) -> Spelling:
        """Return how the cells spell dates. What they leave open stays as it is `known`."""
        cells = self.counts["cell"].to_list()
        order = self._options.date_order or dates.find_order(cells) or known.date_order
        return replace(known, date_order=order, date_form=None)  # type: ignore[arg-type]

    def with_century(self, spelling: Spelling) -> Spelling:
        """Return the spelling with the latest year that two digits can mean here."""
        cells = self.counts["cell"].to_list()
        if not (years := dates.short_years(cells)):
            return spelling
        spelling = replace(spelling, last_year=dates.find_last_year(self.name, years))
        times = filter(None, (dates.read_date(cell, self.name, spelling) for cell in cells))
        if full := [time.year for time in times]:
            self.notes.append(
                f"The two-digit years in column {self.name!r} are read as {min(full)} to "
                f"{max(full)}. Write four digits if that is wrong."
            )
        return spelling

    def duration_spelling(self, known: Spelling) -> Spelling:
        """Return how the cells spell durations. Those that may be clock times count hours."""
        cells = self.counts["cell"]
        if has_minutes_first(cells):
            known = replace(known, unit=MINUTES_FIRST)
        elif all(map(is_clock_time, cells)):
            return replace(known, time_unit="hours")
        ticks = np.array([parse_duration(cell, known.unit) for cell in cells], float)
        return replace(known, time_unit=choose_unit(ticks.repeat(self.counts["count"]) / 1e6))

    def number_spelling(self, trained: Column) -> Spelling:
        """Return how the cells spell numbers. What they leave open is read as in training."""
        mark: Any = self._options.decimal or self._find_mark(trained)
        percent = self._find_percent(trained, mark) if self.unit == "%" else None
        expected = self.unit in ("", "%", trained.spelling.unit)
        if not (expected or is_currency(pl.Series([self.unit]))[0]):
            self.notes.append(
                f"Column {self.name!r} is read as numbers, without its {self.unit!r}."
            )
        return replace(
            trained.spelling, decimal=mark, unit=self.unit, percent=percent, time_unit=None
        )

    def _find_percent(self, trained: Column, mark: str | None) -> Any:
        if given := self._options.percent or trained.spelling.percent:
            return given
        # A workbook holds 0.12 where its CSV shows 12%: take the scale that training had.
        values = parse_numbers(self.counts["cell"], mark, "%")
        points, fractions = (_count_in_range(trained, values / scale) for scale in (1, 100))
        largest = max(-(trained.low or 0), trained.high or 0)
        if 0 < largest <= 10 and (fractions > points or (fractions == points and largest <= 1)):
            self.notes.append(
                f"In column {self.name!r}, 12% is read as 0.12, which fits the model's range. "
                "Pass --percent points for 12."
            )
            return "fraction"
        self.notes.append(
            f"In column {self.name!r}, 12% is read as 12. Pass --percent fraction for 0.12."
        )
        return "points"

    def _find_mark(self, trained: Column) -> str | None:
        """Return the decimal mark that the column, its table or its training shows, if any."""
        origin, votes = self._origin, mark_votes(self.numbers)
        stored = trained.spelling.decimal
        if any(votes.values()):
            mark: str | None = max(votes, key=votes.__getitem__)
        elif stored and (origin.guessed_decimal or origin.decimal != stored):
            # The wrong mark is off a thousandfold. A table from elsewhere may have another than
            # training had, and a column another than its neighbours.
            likely = stored if origin.guessed_decimal else origin.decimal or stored
            fits = {mark: _count_in_range(trained, self.numbers[mark]) for mark in ".,"}
            return likely if fits[likely] == max(fits.values()) else max(fits, key=fits.__getitem__)
        else:
            mark = origin.decimal
        if mark is None:
            return None
        bare = self.numbers["cell"].str.replace_all(r"[^-+0-9.,]", "")
        grouped = bare.filter(bare.str.contains("," if mark == "." else ".", literal=True))
        if grouped.is_empty() or not grouped.str.contains(EITHER).all():
            return mark
        # One slip, such as 1,5 among 1.234 and 2.345, must not multiply the rest by a thousand.
        if votes[mark]:
            return None if votes[mark] < 3 and len(grouped) > 5 * votes[mark] else mark
        if not origin.guessed_decimal:
            return mark
        if origin.separator != ",":
            return None
        self.notes.append(
            f"The comma in {grouped[0]!r} in column {self.name!r} is taken to mark thousands. "
            "Pass --decimal , if it marks decimals."
        )
        return mark

    def respell(self, trained: Column) -> Column:
        """Return a model's number column with the spelling that reads these cells."""
        spelling, plain = trained.spelling, self.plain_numbers()
        if trained.date and 2 * np.count_nonzero(~np.isnan(plain)) > len(plain):
            form = spelling.date_form or dates.number_form(plain)
            spelling = replace(spelling, date_form=form, decimal=".")
            return replace(trained, date=form is not None, spelling=spelling)
        if trained.date or self.holds_dates():
            return replace(trained, date=True, spelling=self.date_spelling(spelling))
        if self.holds_durations() or (spelling.time_unit and self.unit):
            clock = all(map(is_clock_time, self.counts["cell"]))
            unit: Any = spelling.time_unit or ("hours" if clock else "days")
            return replace(trained, spelling=replace(spelling, time_unit=unit))
        return replace(trained, spelling=self.number_spelling(trained))


def _count_in_range(column: Column, values: pl.Series) -> int:
    if column.low is None or column.high is None:
        return 0
    return int(values.is_between(column.low, column.high).sum())
