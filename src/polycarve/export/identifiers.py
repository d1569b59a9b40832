"""Names and levels as distinct ASCII words, for formats that cannot quote."""

import re
import unicodedata
from collections.abc import Collection, Sequence

from polycarve.model.parts import Structure


def words(texts: Sequence[object], width: int = 40) -> list[str]:
    """Turn texts into distinct pieces of identifiers. Those that clash get their position."""
    plain = [unicodedata.normalize("NFKD", str(text)).encode("ascii", "ignore") for text in texts]
    found = [
        re.sub(r"[^A-Za-z0-9]+", "_", text.decode()).strip("_")[:width].rstrip("_")
        for text in plain
    ]
    for k, text in enumerate(texts):
        if re.match(r"-\d", str(text)):
            found[k] = f"minus_{found[k]}"
    # A text that is a valid piece as it stands keeps its spelling.
    owner = {word: k for k, word in enumerate(found) if word and word == str(texts[k])}
    for k, word in enumerate(found):
        while not word or owner.setdefault(word, k) != k:
            word = f"{word}_{k}".lstrip("_")
        found[k] = word
    return found


def free_prefix(stem: str, names: Collection[str]) -> str:
    """Add underscores to a lower-case stem until none of the names starts with it."""
    while any(name.lower().startswith(stem) for name in names):
        stem += "_"
    return stem


def level_words(net: Structure) -> dict[tuple[int, int], str]:
    """Return a distinct word for each level, by its column's position and its own."""
    names = words([column.name for column in net.columns])
    joined = {
        (j, code): f"{names[j]}_{word}"
        for j, column in enumerate(net.columns)
        for code, word in enumerate(words(column.levels))
    }
    return dict(zip(joined, words(list(joined.values()), 90), strict=True))
