"""What the user may say about a table. Each field is a flag of the same name in the shell."""

from collections.abc import Sequence
from dataclasses import dataclass

from polycarve.errors import PolycarveError, check_choice

CHOICES = {
    "format": ("csv", "tsv", "parquet", "excel", "jsonl", "arff", "libsvm"),
    "decimal": (".", ","),
    "percent": ("points", "fraction"),
    "date_order": ("dmy", "mdy"),
    "case": ("merge", "keep"),
    "empty_rows": ("keep", "skip"),
}
_LISTS = ("missing", "not_missing", "drop", "columns", "categorical", "numeric")


@dataclass(frozen=True)
class Options:
    """How to read a table. `read_table` describes the fields. None means "work it out"."""

    format: str | None = None
    sheet: str | int | None = None
    encoding: str | None = None
    separator: str | None = None
    quote: str | None = None
    header_row: int | None = None
    empty_rows: str | None = None
    decimal: str | None = None
    percent: str | None = None
    date_order: str | None = None
    case: str | None = None
    missing: Sequence[str] = ()
    not_missing: Sequence[str] = ()
    target: str | None = None
    weight: str | None = None
    drop: Sequence[str] = ()
    columns: Sequence[str] = ()
    categorical: Sequence[str] = ()
    numeric: Sequence[str] = ()
    dates: bool = False

    def __post_init__(self) -> None:
        for name, choices in CHOICES.items():
            if (value := getattr(self, name)) is not None:
                check_choice(f"{name} setting", value, choices)
        for name in _LISTS:
            value = getattr(self, name)
            words = (value,) if isinstance(value, str) else tuple(map(str, value or ()))
            object.__setattr__(self, name, words)
        if self.header_row is not None and self.header_row < 0:
            raise PolycarveError("--header-row counts from 1. Pass 0 if there is no header.")
