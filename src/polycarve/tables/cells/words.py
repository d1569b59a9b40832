"""Cells as text: tidy forms, spellings of one word, and the words that mean "missing"."""

import re
import unicodedata
from functools import lru_cache

from polycarve.tables.options import TableOptions

_SHEET_ERRORS = ("N/A", "DIV/0!", "VALUE!", "REF!", "NAME?", "NUM!", "NULL!", "SPILL!", "CALC!")
# Missing in any column.
GAPS = frozenset({"", "?", "\\N", "<NA>", "#NV", *(f"#{error}" for error in _SHEET_ERRORS)})
# Missing among numbers and dates; among other words they may be levels.
GAP_WORDS = frozenset(
    spelling
    for word in ("NA", "N/A", "N.A.", "NaN", "NaT", "null", "None")
    for spelling in (word, word.lower(), word.upper(), word.capitalize())
)
BLANKS = " \t\r\n\0\u00a0\u3000\u200b\ufeff"
CURRENCY_CODES = r"USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|SEK|NOK|DKK|PLN|Rs\.?"
_WHOLE = re.compile(r"\+?(-?\d+)(\.0+|,00?)?")
_PUNCTUATION = str.maketrans("\u2018\u2019\u201c\u201d\u2013\u2014\u2212", "''\"\"---")


def missing_words(options: TableOptions) -> frozenset[str]:
    """Return the cells that count as missing in a number column."""
    return (GAPS | GAP_WORDS).union(options.missing).difference(options.not_missing)


def tidy(text: str) -> str:
    """Return a cell without the differences that nobody can see."""
    text = text.strip(BLANKS).replace("\r\n", "\n")
    return text if text.isascii() else unicodedata.normalize("NFC", text).replace("\u00a0", " ")


@lru_cache(4096)
def gist(text: str) -> str:
    """Return what all spellings of a level share: `Yes`, `YES` and `yes.`, or `1` and `1.0`."""
    text = unicodedata.normalize("NFKC", text).casefold().translate(_PUNCTUATION)
    text = " ".join(text.split())
    return whole[1] if (whole := _WHOLE.fullmatch(text)) else text.removesuffix(".") or text
