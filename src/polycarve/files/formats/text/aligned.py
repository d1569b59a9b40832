"""Columns that are set apart by runs of white space, as UCI's files and R's output are."""

import re
from collections import Counter

ANY_BLANKS = rb"[ \t]+"
# In the other two, a cell may hold single spaces.
_GAPS = (ANY_BLANKS, rb" *\t[ \t]*", rb"[ \t]{2,}|\t")
_QUOTED = rb'"(?:[^"\\\n]|\\.|"")*"'
_NUMBER = re.compile(rb"[-+]?(\d+[.,]?\d*|\.\d+)([eE][-+]?\d+)?")
_AGREEING = 0.9  # of the lines, which leaves room for titles


def to_tabs(text: bytes, gap: bytes) -> bytes:
    """Return lines with one tab for each gap outside quotes, and no blanks at their ends."""
    text = b"\n".join(line.strip(b" \t") for line in text.splitlines())
    if b'"' not in text:
        return re.sub(gap, b"\t", text)
    pattern = rb"(?<![^ \t\n])(" + _QUOTED + rb")(?![^ \t\n])|" + gap
    return re.sub(pattern, lambda match: (match[1] or b"\t").replace(b'\\"', b'""'), text)


def find_gap(lines: list[bytes], separator: str | None) -> bytes | None:
    """Return the pattern of the white space between cells, if it fits better than `separator`."""
    lines = [line for line in lines if line.strip() and not line.startswith(b"#")]
    if len(lines) < 2 or (separator and _separates(lines, separator.encode())):
        return None
    for gap in _GAPS:
        rows = [line.split(b"\t") for line in to_tabs(b"\n".join(lines), gap).split(b"\n")]
        width = Counter(map(len, rows[1:])).most_common(1)[0][0]
        if width > 2 and len(rows[0]) == width - 1:  # R does not name its column of row names
            rows = rows[1:]
        full = [row for row in rows if len(row) == width]
        # With two columns, a header of one word would be the only sign of "70 kg" or "Ann Lee".
        if width < 2 or len(full) < _AGREEING * len(rows) or (width == 2 and len(rows[0]) != 2):
            continue
        columns = zip(*full[len(full) // 2 :], strict=True)
        # Words alone may be a sentence, unless they repeat as levels do.
        if any(all(map(_NUMBER.fullmatch, c)) or 4 * len({*c}) <= len(c) for c in columns):
            return gap
    return None


def _separates(lines: list[bytes], mark: bytes) -> bool:
    """Say whether a mark plainly stands between the cells."""
    if mark != b"\t":  # unless it is a decimal comma
        return any(mark in word for line in lines for word in line.split() if not _is_number(word))
    rows = [line.split(mark) for line in lines]
    packed = [cell.split() for cell in rows[-1]]
    if any(len(words) > 3 and all(map(_is_number, words)) for words in packed):
        return False
    # Tabs that only align leave empty cells, and so rows of several lengths.
    return len(set(map(len, rows))) == 1 or len({len([*filter(None, row)]) for row in rows}) > 1


def _is_number(word: bytes) -> bool:
    return _NUMBER.fullmatch(word) is not None
