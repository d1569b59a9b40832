"""Columns that are set apart by runs of white space, as UCI's files and R's output are."""

import re
from collections.abc import Sequence
from itertools import pairwise, takewhile
from statistics import mode

from polycarve.tables.cells.words import GAP_WORDS, GAPS

# What parts the cells: a pattern of white space, or the positions at which every line is blank.
Gap = bytes | tuple[int, ...]

ANY_BLANKS = rb"[ \t]+"
# In the other two, a cell may hold single spaces.
_PATTERNS = (ANY_BLANKS, rb" *\t[ \t]*", rb"[ \t]{2,}|\t")
_QUOTED = rb'"(?:[^"\\\n]|\\.|"")*"'
_NUMBER = re.compile(rb"[-+]?(\d+[.,]?\d*|\.\d+)([eE][-+]?\d+)?")
_MISSING = {word.encode() for word in GAPS | GAP_WORDS if word}
_AGREEING = 0.9  # of the lines, which leaves room for titles


def to_tabs(text: bytes, gap: Gap) -> bytes:
    """Return lines with one tab for each gap outside quotes and comments."""
    if isinstance(gap, tuple):
        return b"\n".join(_cut(line, gap) for line in text.splitlines())
    text = b"\n".join(line.strip(b" \t") for line in text.splitlines())
    if b'"' not in text and b"# " not in text:
        return re.sub(gap, b"\t", text)
    pattern = rb"(?m)(?<![^ \t\n])(" + _QUOTED + rb"|^# [^\t\n]*$)(?![^ \t\n])|" + gap
    return re.sub(pattern, lambda match: (match[1] or b"\t").replace(b'\\"', b'""'), text)


def _characters(line: bytes) -> str:
    return line.decode(errors="surrogateescape")


def _cut(line: bytes, positions: tuple[int, ...]) -> bytes:
    text = _characters(line)
    if (
        not text.strip()
        or line.startswith(b"# ")
        or any(text[k : k + 1].strip() for k in positions)
    ):
        return to_tabs(line, ANY_BLANKS)  # the line is out of step with the others
    cells = (text[start:end].strip() for start, end in pairwise((0, *positions, None)))
    return "\t".join(cells).encode(errors="surrogateescape")


def find_gap(lines: list[bytes], separator: str | None) -> Gap | None:
    """Return the white space between cells, if it fits better than `separator`."""
    lines = [line for line in lines if line.strip() and not line.startswith(b"#")]
    if len(lines) < 2 or (separator and _separates(lines, separator.encode())):
        return None
    text = b"\n".join(lines)
    fits = {pattern: _fit(to_tabs(text, pattern)) for pattern in _PATTERNS}
    pattern = max(fits, key=lambda pattern: fits[pattern][0])
    share, width = fits[pattern]
    if share < 1 and b"\t" not in text and b'"' not in text:  # cells may be empty, or hold spaces
        positions = _blank_positions(list(map(_characters, lines)))
        cut_share, cut_width = _fit(to_tabs(text, positions))
        if cut_share > max(share, _AGREEING) and (share < _AGREEING or cut_width == width):
            return positions
    return pattern if share >= _AGREEING else None


def _fit(tabbed: bytes) -> tuple[float, int]:
    """Return the share of lines with the usual count of cells (0 for no table), and that count."""
    rows = [line.split(b"\t") for line in tabbed.split(b"\n")]
    width = mode(map(len, rows[1:]))
    if width > 2 and len(rows[0]) == width - 1:  # R does not name its column of row names
        rows = rows[1:]
    # With two columns, a header of one word would be the only sign of "70 kg" or "Ann Lee".
    if width < 2 or (width == 2 and len(rows[0]) != 2):
        return 0, width
    full = [row for row in rows if len(row) == width]
    columns = zip(*full[len(full) // 2 :], strict=True)
    # Words alone may be a sentence, unless they repeat as levels do.
    plain = any(_are_numbers(c) or 4 * len({*c}) <= len(c) for c in columns)
    return len(full) / len(rows) if plain else 0, width


def _blank_positions(lines: list[str]) -> tuple[int, ...]:
    """Return a position in each strip that is blank in every line, and parts two columns."""
    header, *body = (line.ljust(max(map(len, lines))) for line in lines)
    below = "".join("x" if "".join(marks).strip() else " " for marks in zip(*body, strict=True))
    both = "".join(" " if a == b == " " else "x" for a, b in zip(header, below, strict=True))
    fields = [match.span() for match in re.finditer("x+", both)]
    cuts = {k: start - 1 for k, (start, _) in enumerate(fields) if k}
    for k, (start, end) in enumerate(fields):
        named, filled = header[start:end].strip(), below[start:end].strip()
        if not (filled and (named or not k)):  # one word of a name or a cell joins the nearer field
            before = start - fields[k - 1][1] if k else len(both)
            after = fields[k + 1][0] - end if k + 1 < len(fields) else len(both)
            cuts.pop(k if before < after else k + 1, None)
    return tuple(cuts.values())


def mend_titles(rows: list[list[str]]) -> list[list[str]]:
    """Return the first rows with each title as one cell, and NumPy's `# a b c` as a header."""
    width = mode([len(row) for row in rows[::-1] if len(row) > 1] or [1])
    above = takewhile(lambda row: len(row) not in (width, max(width - 1, 2)), rows)
    titles = [[" ".join(row)] for row in above]
    body = rows[len(titles) :]
    if titles and body and titles[-1][0].startswith("# "):
        names = titles[-1][0].split()[1:]
        if len(names) == width and any(_is_number(cell.encode()) for cell in body[0]):
            titles[-1] = names
    return titles + body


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


def _are_numbers(cells: Sequence[bytes]) -> bool:
    known = [cell for cell in cells if cell not in _MISSING]
    return bool(known) and all(map(_is_number, known))


def _is_number(word: bytes) -> bool:
    return _NUMBER.fullmatch(word) is not None
