"""A file's bytes: unzipped, and decoded."""

import atexit
import codecs
import gzip
import io
import os
import shutil
import sys
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO, Any

import charset_normalizer

from polycarve.errors import PolycarveError

# In order of preference: bytes that are valid UTF-8 are almost never meant otherwise.
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_BYTEWISE = ("utf-8", "cp1252")  # a line can be cut out and decoded on its own
_SAMPLE_BYTES = 2**20
_MOST_SAMPLES = 32  # a file that is ASCII for so long is taken to be UTF-8


@dataclass(frozen=True)
class Stored:
    """A file that can be opened again, also by another process."""

    path: str
    name: str
    zipped: bool
    encoding: str = "utf-8"

    @property
    def seekable(self) -> bool:
        """Whether a position in `open` is a position on the disk."""
        return not self.zipped and self.encoding in _BYTEWISE

    @contextmanager
    def open(self) -> Iterator[Any]:
        """Yield the bytes in an encoding that extends ASCII. `as_utf8` does the rest."""
        try:
            with (gzip.open if self.zipped else open)(self.path, "rb") as file:
                yield file if self.encoding in _BYTEWISE else _Recoded(file, self.encoding)
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            raise PolycarveError(f"{self.name} is damaged: {error}. Copy it again.") from None
        except UnicodeError:
            raise self._unreadable(self.encoding) from None

    def read(self, size: int = -1) -> bytes:
        """Return the first bytes, or all."""
        with self.open() as file:
            return file.read(size)

    def text(self) -> str:
        """Return the whole file as text, with plain line ends."""
        text = self.as_utf8(self.read()).decode().removeprefix("\ufeff")
        return text.replace("\r\n", "\n").replace("\r", "\n")

    def with_encoding(self, given: str | None) -> "Stored":
        """Return this file as text, in the given encoding or else in the one that it shows."""
        given = given or self._detect()
        try:
            "".encode(given)
        except LookupError:
            raise PolycarveError(f"Unknown encoding {given!r}. Try utf-8 or cp1252.") from None
        return replace(self, encoding=codecs.lookup(given).name.removesuffix("-sig"))

    def as_utf8(self, data: bytes) -> bytes:
        """Return whole lines that came from `open` as UTF-8."""
        if self.encoding not in _BYTEWISE or data.isascii():
            return data
        try:
            return data.decode(self.encoding).encode()
        except UnicodeError:
            raise self._unreadable(self.encoding) from None

    def _detect(self) -> str:
        """Name the encoding of the first lines that are not plain ASCII."""
        with self.open() as file:
            samples = (file.read(_SAMPLE_BYTES) for _ in range(_MOST_SAMPLES))
            sample = next((sample for sample in samples if not sample.isascii()), None)
            if sample is None:
                return "utf-8"
            # End where no encoding is inside a character.
            rest = file.read(_SAMPLE_BYTES)
            ends = range(2, len(rest), 2)
            sample += rest[: next((end for end in ends if rest[end - 2 : end].isascii()), None)]
        # Tables are not prose, so how tidy the text looks must not rule an encoding out.
        matches = charset_normalizer.from_bytes(
            sample, cp_isolation=_ENCODINGS, threshold=float("inf"), preemptive_behaviour=False
        )
        possible = [name for match in matches for name in match.could_be_from_charset]
        if not possible:
            raise self._unreadable("UTF-8, UTF-16 or Windows-1252")
        return min(possible, key=_ENCODINGS.index)

    def _unreadable(self, tried: str) -> PolycarveError:
        return PolycarveError(
            f"{self.name} is not all {tried} text. Pass --encoding, such as cp1252, or --format "
            "if it is not text."
        )

    def estimate_bytes(self) -> int:
        """Return roughly the length of what `open` gives."""
        size = os.path.getsize(self.path)
        if not self.zipped:
            return size // 2 if self.encoding.startswith("utf-16") else size
        with self.open() as file:
            length = len(file.read(4 * _SAMPLE_BYTES))
            return size * length // max(os.lseek(file.fileno(), 0, os.SEEK_CUR), 1)


class _Recoded:
    """Reads text in any encoding as UTF-8 bytes. Sizes count characters."""

    def __init__(self, file: Any, encoding: str) -> None:
        self._text = io.TextIOWrapper(file, encoding, newline="")
        self.fileno = file.fileno

    def read(self, size: int = -1) -> bytes:
        return self._text.read(size).encode()

    def readline(self, size: int) -> bytes:
        return self._text.readline(size).encode()


def store(path: str) -> Stored:
    """Return a file, or a temporary copy of a pipe or of standard input (`-`)."""
    name = "standard input" if path == "-" else path
    if path == "-":
        path = _spool(sys.stdin.buffer)
    elif not os.path.exists(path):
        raise PolycarveError(f"There is no file {path}. Check its name and folder.")
    elif not os.path.isfile(path):
        with open(path, "rb") as pipe:
            path = _spool(pipe)
    with open(path, "rb") as file:
        return Stored(os.path.abspath(path), name, file.read(2) == b"\x1f\x8b")


def _spool(stream: IO[bytes]) -> str:
    with tempfile.NamedTemporaryFile(prefix="polycarve-", delete=False) as copy:
        atexit.register(Path(copy.name).unlink, missing_ok=True)
        shutil.copyfileobj(stream, copy)
    return copy.name
