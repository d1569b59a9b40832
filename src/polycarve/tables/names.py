"""Column names: cleaning a header's, and finding the one that a user or a model means."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

from polycarve.errors import PolycarveError, suggest
from polycarve.tables.cells.words import gist, tidy
from polycarve.tables.notes import listed

_UNNAMED = re.compile(r"Unnamed: \d+(\.\d+)?|__index_level_\d+__|__null_dask_index__")


def is_unnamed(name: str) -> bool:
    """Say whether a name stands in for none, as ours and pandas' do."""
    return _UNNAMED.fullmatch(name) is not None


def name_key(name: str) -> str:
    """Return what `total_charges`, `TotalCharges` and `Total Charges` share."""
    return re.sub(r"^# |[\s_.-]", "", gist(name)) or name


class ColumnNames:
    """A table's column names. Iterating gives them in order, each different from the rest."""

    def __init__(self, header: Iterable[str], table: str) -> None:
        self._table = table
        self._copies: dict[str, list[str]] = {}
        self._keys: dict[str, list[str]] = {}
        self.all: list[str] = []
        written = [tidy(name) or f"Unnamed: {j}" for j, name in enumerate(header)]
        taken = set(written)
        for name in written:
            copies = self._copies.setdefault(name, [])
            unique = f"{name} ({len(copies) + 1})" if copies else name
            while copies and unique in taken:
                unique += "'"
            if not copies:
                self._keys.setdefault(name_key(name), []).append(name)
            taken.add(unique)
            copies.append(unique)
            self.all.append(unique)

    def __contains__(self, name: str) -> bool:
        return name in self._copies

    def matches(self, name: str) -> list[str]:
        """Return the names that `name` may mean, from the strictest comparison that finds any."""
        if tidy(name) in self._copies:
            return [tidy(name)]
        near = self._keys.get(name_key(name), [])
        return [other for other in near if gist(other) == gist(name)] or near

    def find(self, name: str, flag: str) -> str:
        """Return the name that `name` means, or explain why there is none."""
        found = self.matches(name)
        if len(found) > 1:
            raise PolycarveError(
                f"{name!r} matches several columns of {self._table}: {listed(found)}. "
                f"Spell it exactly in {flag}."
            )
        if not found:
            hint = " It was read as one column: pass --separator." if len(self.all) == 1 else ""
            raise PolycarveError(
                f"{self._table} has no column {name!r} for {flag}. {suggest(name, self.all)}{hint}"
            )
        return found[0]

    def find_all(self, words: Sequence[str], flag: str) -> list[str]:
        """Return the columns named by words, each of them a name or names between commas."""
        names = [n for word in words for n in ([word] if self.matches(word) else word.split(","))]
        found = (self.find(name, flag) for name in names)
        return list({copy: None for name in found for copy in self._copies[name]})

    def check_single(self, names: Iterable[str]) -> None:
        """Refuse columns whose name stands twice in the header."""
        used = set(names)
        repeated = Counter({name: len(c) for name, c in self._copies.items() if used & {*c}})
        for name, count in repeated.most_common(1):
            if count > 1:
                raise PolycarveError(
                    f"{count} columns of {self._table} are named {name!r}. Rename all but one."
                )
