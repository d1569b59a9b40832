"""Numbers as people write them: 1.234,5 and $1,200 and (12) and 40%."""

import polars as pl

from polycarve.tables.cells.words import CURRENCY_CODES

_CURRENCY = rf"(?:US|R|A|C|NZ|HK)?\p{{Sc}}|{CURRENCY_CODES}"
_PARTS = (
    rf"^(?<sign>[-+]?) ?(?<before>{_CURRENCY})? ?(?<inner>-?)"
    r"(?<digits>[0-9](?:[0-9.,' ]*[0-9])?\.?|[.,][0-9]+)(?<exponent>(?:[eE][-+]?[0-9]+)?)"
    rf"(?<after> ?(?:%|{_CURRENCY}|[a-zμ°][\pL/]*)| [\pL/]+)?$"
)
# Digits that read differently with a decimal point and with a decimal comma.
EITHER = r"^[-+]?[1-9][0-9]{0,2}[.,][0-9]{3}$"


def _digits(point: str, group: str) -> str:
    grouped = rf"[1-9]\d{{0,2}}([{group}' ]\d{{3}})+|[1-9]\d?([{group}]\d\d)+[{group}]\d{{3}}"
    return rf"^(\d+|{grouped})?([{point}]\d*)?$"


_VALID = {".": _digits(".", ","), ",": _digits(",", ".")}


def split_numbers(cells: pl.Series) -> pl.DataFrame:
    """Take tidy cells apart, a row for each.

    Columns "." and "," hold the value under that decimal mark, or null. "unit" holds the
    currency, per cent sign or unit, or "".
    """
    text = (
        pl.col("cell")
        .str.normalize("NFKC")
        .str.replace_many(["\u2212", "\u2013", "\u2019"], ["-", "-", "'"])
        .str.replace(r"^(\p{Sc}? ?)\((.+)\)$", "-${1}${2}")
        .str.replace(r"^(.*\d)-$", "-${1}")
    )
    parts = cells.to_frame("cell").select(text.str.extract_groups(_PARTS)).unnest("cell")
    digits, sign = pl.col("digits"), pl.col("sign") + pl.col("inner")

    def value(mark: str) -> pl.Expr:
        bare = digits.str.replace_all(f"[^0-9{mark}]", "").str.replace(",", ".", literal=True)
        number = (sign + bare + pl.col("exponent")).cast(pl.Float64, strict=False)
        return pl.when(digits.str.contains(_VALID[mark])).then(number).alias(mark)

    unit = pl.concat_str("before", pl.col("after").str.strip_chars(), ignore_nulls=True)
    return parts.select(value("."), value(","), unit=unit)


def is_number(parts: pl.DataFrame) -> pl.Series:
    """Say which cells are numbers under some decimal mark."""
    return parts["."].is_not_null() | parts[","].is_not_null()


def is_currency(units: pl.Series) -> pl.Series:
    """Say which units are currencies."""
    return units.str.contains(f"^(?:{_CURRENCY})$")


def mark_votes(parts: pl.DataFrame) -> dict[str, int]:
    """Count the cells that are numbers only under each decimal mark."""
    point, comma = parts["."].is_not_null(), parts[","].is_not_null()
    return {".": int((point & ~comma).sum()), ",": int((comma & ~point).sum())}


def parse_numbers(cells: pl.Series, mark: str | None, unit: str) -> pl.Series:
    """Return tidy cells as floats, null where a cell is no number.

    With no `mark`, a cell whose value depends on it is none. A cell may carry only `unit`.
    """
    plain = cells
    if mark == ",":  # a point must fail the quick cast
        plain = cells.str.replace_many([".", ","], ["_", "."])
    elif mark is None:
        plain = cells.set(cells.str.contains(EITHER), None)
    values = plain.cast(pl.Float64, strict=False)
    rest = (values.is_null() & cells.is_not_null()).arg_true()
    if rest.is_empty():
        return values
    parts = split_numbers(cells.gather(rest))
    point, comma = pl.col("."), pl.col(",")
    agreed = pl.when(point.eq(comma).fill_null(True)).then(point.fill_null(comma))
    found = pl.when(pl.col("unit").is_in(["", unit])).then(pl.col(mark) if mark else agreed)
    return values.scatter(rest, parts.select(found).to_series())
