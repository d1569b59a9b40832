"""Find the separators and line ends that lie outside quotes, with a bit for each byte.

Quotes are paired by a running parity over 64-bit words, as in simdjson (Langdale and Lemire).
"""

import numpy as np

_TILE = 2**17  # bytes compared at a time, to stay in the processor's cache
_ONE, _TOP = np.uint64(1), np.uint64(63)


def _bits(data: bytes, marks: str) -> np.ndarray:
    """Return, for each mark, words whose bits say which bytes are that mark."""
    codes = np.frombuffer(data, np.uint8)
    bits = np.zeros((len(marks), (len(data) // 64 + 1) * 8), np.uint8)
    for start in range(0, len(data), _TILE):
        tile = codes[start : start + _TILE]
        for row, mark in zip(bits, marks, strict=True):
            packed = np.packbits(tile == ord(mark), bitorder="little")
            row[start // 8 : start // 8 + len(packed)] = packed
    return bits.view("<u8")


def _inside(quotes: np.ndarray) -> np.ndarray:
    """Mark each opening quote and what it encloses."""
    words = quotes.copy()
    for shift in (1, 2, 4, 8, 16, 32):
        words ^= words << np.uint64(shift)
    words[1:] ^= -np.bitwise_xor.accumulate(words[:-1] >> _TOP)
    return words


def _follows(later: np.ndarray, earlier: np.ndarray) -> bool:
    """Say whether a byte marked in `later` comes right after one marked in `earlier`."""
    return bool((later & (earlier << _ONE)).any() or (later[1:] & (earlier[:-1] >> _TOP)).any())


def _unpack(words: np.ndarray, data: bytes) -> np.ndarray:
    return np.unpackbits(words.view(np.uint8), count=len(data), bitorder="little")


def whole_records(data: bytes, separator: str, quote: str | None) -> tuple[int, int] | None:
    """Return the length and count of the whole records, or None if they stray from RFC 4180."""
    quoted = quote is not None and quote.encode() in data
    marks = "\n" + "\r" * (b"\r" in data) + f"{separator}{quote}" * quoted
    found = dict(zip(marks, _bits(data, marks), strict=True))
    ends = found["\n"]
    if "\r" in found and _follows(~ends, found["\r"]):
        return None
    size = data.rfind(b"\n") + 1
    if quoted:
        quotes = found[marks[-1]]
        inside = _inside(quotes)
        bare = ~(inside | np.bitwise_or.reduce([*found.values()]))  # text that is not in quotes
        if _follows(quotes, bare) or _follows(bare, quotes):
            return None
        ends = ends & ~inside
        word = int(np.flatnonzero(ends).max(initial=0))
        size = 64 * word + int(ends[word]).bit_length()
    return size, int(np.bitwise_count(ends).sum())


def measure_records(data: bytes, separator: str, quote: str | None) -> tuple[np.ndarray, ...]:
    """Return each regular record's start, end and count of cells."""
    quoted = quote is not None and quote.encode() in data
    newlines, separators, *quotes = _bits(data, f"\n{separator}" + (quote or "") * quoted)
    if quotes:
        outside = ~_inside(quotes[0])
        newlines, separators = newlines & outside, separators & outside
    ends = np.flatnonzero(_unpack(newlines, data).view(bool))
    word, bit = ends // 64, (ends % 64).astype(np.uint64)
    before = np.bitwise_count(separators).cumsum(dtype=np.int64)[word]
    before -= np.bitwise_count(separators[word] >> bit)
    return np.append(0, ends + 1)[:-1], ends, np.diff(before, prepend=0) + 1
