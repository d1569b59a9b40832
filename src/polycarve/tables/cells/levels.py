"""A text column's levels: which words mean "missing", and which are spellings of one level."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from polycarve.tables.cells.words import GAP_WORDS, GAPS, gist, tidy
from polycarve.tables.encode import unseen_level
from polycarve.tables.frames import Factors, Frame
from polycarve.tables.notes import Findings, listed, quoted
from polycarve.tables.options import TableOptions
from polycarve.tables.schema import (
    UNSEEN,
    Column,
    Level,
    LevelIndex,
    Spelling,
    as_level,
    sorted_levels,
)

_PLAIN_NUMBER = re.compile(r"[-+]?(0|[1-9][0-9]{0,14})([.,](?![0-9]{3}$)[0-9]+)?")
_PER_SLIP, _PER_LONE_SLIP = 20, 5  # cells of the usual spelling, beside which another is a slip
_REGIONS = {"europe", "emea", "apac", "asia", "latam", "eu"}


@dataclass(frozen=True)
class LevelReader:
    """Reads a category's cells. `Column.code` finds their levels, as it does in `predict`.

    Attributes
    ----------
    column : Column
        The known levels, and their spelling.
    missing : frozenset of str
        All the words that mean "missing", including those that no cell has shown yet.
    unseen : str or None
        What a note calls the other cells; None to take them as new levels.
    convert : callable or None
        Gives each word its final type, such as `int`.
    merge : bool
        A cell that is no level is read as the only level that looks like it.
    exact : bool
        The cells are values, and not a file's text, so they are not tidied.
    """

    column: Column
    missing: frozenset[str] = frozenset()
    unseen: str | None = None
    convert: Callable[[str], Level] | None = None
    merge: bool = False
    exact: bool = False

    def read(self, frame: Frame, j: int, findings: Findings) -> Factors:
        """Return column `j` as codes into its levels, the known ones first."""
        codes, cells = frame.factors(j)
        counts = np.bincount(codes + 1, minlength=len(cells) + 1)[1:].tolist()
        position = {level: code for code, level in enumerate(self.column.levels)}
        table = np.full(len(cells) + 1, -1)
        for k, (cell, count) in enumerate(zip(cells, counts, strict=True)):
            if count and (level := self._level(as_level(cell), count, findings)) is not None:
                table[k] = position.setdefault(level, len(position))
        codes, levels = table[codes], list(position)
        for code, word in enumerate(levels if self.convert else ()):
            try:
                levels[code] = self.convert(str(word))  # type: ignore[misc]
            except ValueError:
                remedy = f"Correct the cell, or pass --categorical {frame.names[j]}."
                problem = "unlike the rows that were sampled"
                raise frame.cell_error(j, codes == code, problem, remedy) from None
        return codes, levels

    @cached_property
    def _gaps(self) -> LevelIndex:
        return LevelIndex(sorted(self.missing))

    def _level(self, cell: Level, count: int, findings: Findings) -> Level | None:
        column = self.column
        if (code := column.code(cell)) != UNSEEN and column.levels[code] == cell:
            return column.levels[code]
        word = tidy(cell) if isinstance(cell, str) and not self.exact else cell
        if (level := self._find(cell, word)) is None:
            if self._gaps.find(word) != UNSEEN or (self.unseen and column.means_missing(word)):
                return None
            near = column.lookalikes(word)
            if len(near) != 1 or not self.merge:
                return self._other(word, near, count, findings)
            level = near[0]
        is_known = word == level or any(word == alias for alias, _ in column.spelling.aliases)
        if isinstance(level, str) and isinstance(word, str) and not is_known:
            what = f"Cells of {column.name!r} that are read as a level spelled otherwise"
            findings.add(what, count, "", [word])
        return level

    def _find(self, cell: Level, word: Level) -> Level | None:
        readings = [cell, word]
        # A file's text does not say whether 1.0 is a number, so that may be its level too.
        if self.unseen and not self.exact and _PLAIN_NUMBER.fullmatch(str(word)):
            readings.append(float(str(word).replace(",", ".")))
        code = next((code for code in map(self.column.code, readings) if code != UNSEEN), None)
        return None if code is None else self.column.levels[code]

    def _other(self, word: Level, near: list[Level], count: int, findings: Findings) -> Level:
        """Return a cell that is no level, and count it if the user should know."""
        cells = f"Cells of {self.column.name!r}"
        if self.unseen and len(near) == 1:
            what = f"{cells} that count as unseen, though they differ from a level only in spelling"
            findings.add(what, count, "Pass --case merge to read them as it.", [str(word)])
            return unseen_level(self.column)  # or the model would undo `--case keep`
        if near or self.unseen:
            what = self.unseen or f"{cells} that are kept apart from a level spelled otherwise"
            findings.add(what, count, "", [str(word)])
        return word


def text_gaps(
    words: Collection[str], options: TableOptions, typed: bool, label: bool = False
) -> frozenset[str]:
    """Return the words that mean "missing" in a text column that holds `words`.

    `typed` says that the table has a missing value of its own, as a frame or Parquet does.
    """
    gaps = GAPS if typed else GAPS | (GAP_WORDS - _real_words(words, label))
    return gaps.union(options.missing).difference(options.not_missing)


def _real_words(words: Collection[str], label: bool) -> frozenset[str]:
    """Return those of `GAP_WORDS` that are likelier levels than gaps beside these words."""
    others = [word for word in words if word not in GAPS and word not in GAP_WORDS]
    if label and len(others) == 1:  # a second class is likelier than a lone one
        return GAP_WORDS
    real = {"None", "none", "NONE", "Nan", "Nat"}  # the last two are people
    codes = [re.fullmatch("(?!YES$|TRUE$|FALSE$)[A-Z]{2,5}", word) is not None for word in others]
    if sum(codes) > 0.8 * len(others) or _REGIONS.intersection(map(str.lower, others)):
        real.add("NA")  # North America, Namibia
    if sum(re.fullmatch("[A-Za-z][a-z]", word) is not None for word in others) > len(others) / 2:
        real |= {"Na", "na"}  # sodium, a syllable
    return frozenset(real)


def list_levels(
    name: str, cells: Mapping[Any, int], options: TableOptions, typed: bool, label: bool = False
) -> tuple[LevelReader, list[str]]:
    """Return the reader of a category, and notes on it, from the count of each different cell."""
    tidied = {cell: tidy(cell) for cell in cells if isinstance(cell, str)}
    counts: Counter[str] = Counter()
    for cell, word in tidied.items():
        counts[word] += cells[cell]
    missing = text_gaps(counts, options, typed, label)
    notes = []
    for word in sorted(GAP_WORDS.intersection(counts) - {*options.missing, *options.not_missing}):
        if word in missing:
            notes.append(
                f"{word!r} in column {name!r} counts as missing. "
                f"Pass --not-missing {word} if it is a level."
            )
        elif word != "none" and not typed:
            notes.append(
                f"{word!r} in column {name!r} is a level. "
                f"Pass --missing {word} if it means no value."
            )
    known = {word: count for word, count in counts.items() if word not in missing}
    merged = _merge_spellings(name, known, options, typed or not label, notes)
    others = {as_level(cell) for cell in cells if cell not in tidied}
    if others and options.missing:
        given = LevelIndex(options.missing)
        others = {cell for cell in others if given.find(cell) == UNSEEN}
    aliases = {cell: merged.get(word, word) for cell, word in tidied.items() if word in known}
    spelling = Spelling(
        missing=tuple(sorted({c for c in tidied if c not in aliases}.union(options.missing))),
        aliases=tuple(sorted(pair for pair in (aliases | merged).items() if pair[0] != pair[1])),
        keep_case=options.case == "keep",
    )
    levels = sorted_levels(others | (known.keys() - merged.keys()))
    column = Column(name, "category", levels=levels, spelling=spelling)
    return LevelReader(column, missing, merge=not spelling.keep_case), notes


def _merge_spellings(
    name: str, counts: dict[str, int], options: TableOptions, codes: bool, notes: list[str]
) -> dict[str, str]:
    """Return the usual spelling of each rare one. With `codes`, 1 and 1.0 may differ."""
    if len(set(map(gist, counts))) == len(counts):
        return {}
    groups: dict[str, list[str]] = {}
    for word in sorted(counts, key=lambda word: (-counts[word], word)):
        groups.setdefault(gist(word), []).append(word)
    merged: dict[str, str] = {}
    apart: dict[str, None] = {}
    for usual, *others in groups.values():
        for word in others:
            slip = _is_slip(word, counts[word], usual, counts[usual])
            if options.case == "merge" or (
                options.case is None and slip and not (codes and word[:1].isdigit())
            ):
                merged[word] = usual
            elif options.case is None:
                apart |= dict.fromkeys((usual, word))
    if merged:
        pairs = [f"{quoted(word)} as {quoted(usual)}" for word, usual in merged.items()]
        notes.append(
            f"Column {name!r} spells a level in several ways: reading {', '.join(pairs[:4])}"
            f"{', ...' if len(pairs) > 4 else ''}. Pass --case keep if they differ."
        )
    if apart:
        notes.append(
            f"Column {name!r} has levels that differ only in case or spelling, which are kept "
            f"apart: {listed(apart, 6)}. Pass --case merge if they are the same."
        )
    return merged


def _is_slip(word: str, count: int, usual: str, most: int) -> bool:
    if re.fullmatch(r"[-+]?\d+([.,]0+)?", word) and re.fullmatch(r"-?\d+", gist(usual)):
        return True  # 1 and 1.0
    return len(word) > 1 and most >= (_PER_LONE_SLIP if count == 1 else _PER_SLIP * count)


def as_truth(word: str) -> bool:
    """Return `true` or `false`, in any case, as a Boolean."""
    return bool(("false", "true").index(word.lower()))
