"""The target: classes or a number."""

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from polycarve.errors import PolycarveError
from polycarve.tables.cells.levels import as_truth
from polycarve.tables.cells.words import GAP_WORDS, missing_words, tidy
from polycarve.tables.encode import encode_labels, label_frame, refuse_infinity
from polycarve.tables.frames import Frame
from polycarve.tables.notes import note
from polycarve.tables.options import TableOptions
from polycarve.tables.reading import Reading, as_category, as_number, is_typed, sample_numerals
from polycarve.tables.schema import MAX_CLASSES, Level, as_level, sorted_levels

_FEW_VALUES = 20  # whole values up to this many are taken for classes
_WILD_SHARE = 0.05  # of the rows, at most
_WILD_WEIGHT = 10  # times the squared error of all the other rows
_CLASS_NAME = re.compile(r"(?i)class|label|categor|cluster")
# The types that write a label back as the file wrote it.
_LABEL_TYPES: dict[str, Callable[[str], Level]] = {
    r"0|-?[1-9]\d{0,17}": int,
    r"(0|-?[1-9]\d{0,14})\.0": float,
    r"True|False": as_truth,
}


def find_task(frame: Frame, j: int, options: TableOptions) -> str:
    """Return "classification" or "regression" for a target, with a note if it could be either."""
    name, content = frame.names[j], frame.content(j)
    if content in ("duration", "clock"):
        return "regression"
    if content == "number":
        counts = frame.sample_counts(j)
        values, rows = np.array(list(counts), float), np.array(list(counts.values()))
        fractions = bool((values != values.round()).any())
    elif content == "text" and (sample := sample_numerals(frame, j, options)):
        if sample.holds_durations():
            return "regression"
        if not sample.holds_numbers():
            return "classification"
        values, rows = sample.numbers["."].to_numpy(), sample.numbers["count"].to_numpy()
        fractions = sample.count_fractions() > 0
    else:
        return "classification"
    if len(values) == 1 and fractions:
        return "regression"  # and is refused as a constant, not as a lone class
    if len(values) <= 2:
        return "classification"
    if fractions:
        if len(values) <= _FEW_VALUES:
            note(f"If the fractions in {name!r} are classes, pass --task classification.")
        return "regression"
    few = len(values) <= (_FEW_VALUES if 2 * len(values) <= rows.sum() else 5)
    # Numbered classes run from 0 or 1 with no gap, and are about equally common.
    numbered = values.min() in (0, 1) and np.ptp(values) < len(values) <= MAX_CLASSES
    even = rows.min() >= max(5, rows.mean() / 2)
    classes = few or (numbered and (even or _CLASS_NAME.search(name) is not None))
    if len(values) <= 5 * _FEW_VALUES or classes:
        taken, other = ("classes", "regression") if classes else ("a number", "classification")
        note(
            f"The target {name!r} has {len(values):,} different whole values, and is taken as "
            f"{taken}. Pass --task {other} if it is not."
        )
    return "classification" if classes else "regression"


def holds_fractions(frame: Frame, j: int, options: TableOptions) -> bool:
    """Say whether a column is of a type for fractions, or is text that spells only numbers."""
    if frame.content(j) != "text":
        return frame.content(j) == "number" and frame.series(j).dtype.is_float()
    sample = None if is_typed(frame, j) else sample_numerals(frame, j, options)
    return sample is not None and not sample.words.height and sample.count_fractions() > 0


def as_amount(frame: Frame, j: int, options: TableOptions) -> Reading:
    """Return how to read a target that is a number."""
    remedy = "Correct the cell, pass it to --missing, or fit classes (--task classification)."
    return replace(as_number(frame, j, options), remedy=remedy)


def note_wild_value(target: np.ndarray) -> None:
    """Name a rare value that outweighs all the others in squared error, as a slip or a code does.

    `target` has shape (rows,): classes as integers, which have no such value, or numbers as floats.
    """
    if target.dtype.kind != "f" or len(target) < 1 / _WILD_SHARE:
        return
    away = np.abs(target / 2 - np.median(target / 2))  # halves cannot overflow
    value = target[away.argmax()]
    is_other = target != value
    count = len(target) - np.count_nonzero(is_other)
    if count > _WILD_SHARE * len(target):
        return
    if 0 < _WILD_WEIGHT * np.square(away[is_other] / away.max()).sum() < count:
        others = target[is_other]
        note(
            f"The target is {value:.15g} in {count:,} of {len(target):,} rows, and between "
            f"{others.min():.6g} and {others.max():.6g} in the others. That value outweighs them "
            "all in the fit. If it is a slip or a code, correct it or pass it to --missing."
        )


def as_labels(frame: Frame, j: int, options: TableOptions, as_text: bool = False) -> Reading:
    """Return how to read a column of labels, in the type that writes each back as it was."""
    cells = list(frame.sample_counts(j))
    words = {tidy(cell) for cell in cells if isinstance(cell, str)} - missing_words(options)
    typed = is_typed(frame, j)
    if words and not typed and all(re.fullmatch(r"[-+]?[\d.,]+", word) for word in words):
        options = replace(options, missing=(*options.missing, *GAP_WORDS - {*options.not_missing}))
    reading = as_category(frame, j, options, label=True)
    assert reading.levels is not None
    levels = reading.column.levels
    convert: Any = None
    if as_text or any(isinstance(level, float) and not level.is_integer() for level in levels):
        convert = str
    elif levels and not typed:
        for pattern, kind in _LABEL_TYPES.items():
            if all(re.fullmatch(pattern, str(level), re.ASCII) for level in levels):
                convert = kind
    return replace(reading, levels=replace(reading.levels, convert=convert))


def count_classes(target: Frame, weights: np.ndarray | None = None) -> Counter[Any]:
    """Return the rows of each label, or their weight."""
    codes, values = target.factors(0)
    if (codes < 0).any():
        raise PolycarveError(
            f"The target y contains NaN or an empty label, first in row {np.argmax(codes < 0)} "
            "(from 0). Drop the rows that have no label."
        )
    totals: Counter[Any] = Counter()
    for value, total in zip(values, np.bincount(codes, weights).tolist(), strict=False):
        if total:
            totals[as_level(value)] += total
    return totals


def check_classes(class_rows: Mapping[Any, int], sparse: bool = False) -> tuple[Level, ...]:
    """Return the sorted classes, given each one's rows.

    Many classes with hardly a row each are refused as a mistaken target, unless `sparse`.
    """
    number = "To predict a number, use PolytopeRegressor or --task regression."
    for label in class_rows:
        if isinstance(label, float) and not label.is_integer():
            raise PolycarveError(
                f"Unknown label type: the target is continuous, with values such as {label!r}. "
                f"{number} To learn classes, give them as text."
            )
    count, rows = len(class_rows), sum(class_rows.values())
    if count > MAX_CLASSES or (count > max(50, rows / 2) and not sparse):
        raise PolycarveError(
            f"The target has {count:,} different values in {rows:,} rows, so it looks continuous "
            f"or like an identifier. {number} Otherwise group it into at most {MAX_CLASSES:,} "
            "classes, each with several rows."
        )
    return sorted_levels(class_rows)


def infer_classes(y: Any, sparse_classes: bool = False) -> tuple[tuple[Level, ...], np.ndarray]:
    """Return the sorted classes, and each row's position among them, of shape (rows,)."""
    target = label_frame(y)
    classes = check_classes(count_classes(target), sparse_classes)
    return classes, encode_labels(classes, target)


def encode_target(classes: Sequence[Level], y: Any) -> np.ndarray:
    """Return each label's position among `classes`, or with no classes each number as float64.

    A label that is missing or no class gives -1, and a missing number NaN.
    """
    if classes:
        return encode_labels(classes, y)
    target = label_frame(y)
    if not target.named:
        target.names = ["y"]
    cells = as_amount(target, 0, TableOptions()).numbers(target, 0)
    return refuse_infinity(target.names[0], cells, target.place)
