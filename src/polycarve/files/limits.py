"""The largest tables that the reader takes."""

from polycarve.errors import PolycarveError

MAX_FILE_COLUMNS = 100_000
MAX_CELL_BYTES = 4_000_000
MAX_ROW_BYTES = 32_000_000
SHEET_ROWS, SHEET_COLUMNS, SHEET_TEXT, SHEET_DIGITS = 1_048_576, 16_384, 32_767, 15  # Excel's own
MAX_SHEET_CELLS = 50_000_000  # in the rectangle round a sheet's values
MAX_WORKBOOK_BYTES = 2_000_000_000  # unzipped
MAX_EXPANDED_CELLS = 200_000_000  # of a sparse file, once its zeros are written out


def check_width(width: int, name: str) -> None:
    """Refuse a table with too many columns."""
    if width > MAX_FILE_COLUMNS:
        raise PolycarveError(
            f"{name} has more than {MAX_FILE_COLUMNS:,} columns, which is the limit. "
            "Save the columns that matter, with one row a line."
        )


def check_expanded(rows: int, width: int, name: str) -> None:
    """Refuse a sparse table that would not fit in memory with its zeros."""
    check_width(width, name)
    if rows * width > MAX_EXPANDED_CELLS:
        raise PolycarveError(
            f"{name} has {rows:,} rows of {width:,} columns, and the limit for its format is "
            f"{MAX_EXPANDED_CELLS:,} cells. In Python, pass it to fit as a SciPy sparse matrix."
        )


def long_cell_error(place: str) -> PolycarveError:
    """Return the error for a cell or row past its limit."""
    return PolycarveError(
        f"There is a cell longer than {MAX_CELL_BYTES:,} bytes or a row longer than "
        f"{MAX_ROW_BYTES:,}, which are the limits, in {place}. Shorten it, or close its quote."
    )
