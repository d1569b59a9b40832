"""What the user may say about a file. Each field is a flag of the same name in the shell."""

from dataclasses import dataclass

from polycarve.errors import PolycarveError, check_choice
from polycarve.tables.options import TableOptions

FILE_CHOICES = {
    "format": (
        *("csv", "tsv", "parquet", "excel", "jsonl", "arff", "libsvm"),
        *("stata", "spss", "sas"),
    ),
    "empty_rows": ("keep", "skip"),
}


@dataclass(frozen=True, kw_only=True)
class FileOptions(TableOptions):
    """How to read a file, and treat its table. `read_table` describes the fields.

    `by` names one more column to read for a model, which need not be one of its own.
    """

    format: str | None = None
    sheet: str | int | None = None
    encoding: str | None = None
    separator: str | None = None
    quote: str | None = None
    header_row: int | None = None
    empty_rows: str | None = None
    by: str | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        for name, choices in FILE_CHOICES.items():
            if (value := getattr(self, name)) is not None:
                check_choice(f"{name} setting", value, choices)
        if self.header_row is not None and self.header_row < 0:
            raise PolycarveError("--header-row counts from 1. Pass 0 if there is no header.")
