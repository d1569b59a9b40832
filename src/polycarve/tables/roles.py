"""The columns that the options name."""

from collections.abc import Iterable
from functools import cached_property
from numbers import Integral
from typing import Any

from polycarve.errors import PolycarveError
from polycarve.tables.names import ColumnNames
from polycarve.tables.options import TableOptions


class Roles:
    """What the user says that a table's columns are. Columns are positions here.

    Attributes
    ----------
    target, weight, group, time : int or None
    wanted : list of int
        The columns that may be features.
    chosen, categorical, numeric : set of int
        Those of `--columns`, `--categorical` with `--ordered`, and `--numeric`.
    special, ordered : dict
        Each column's codes, and its levels in order. The key None is every column.
    """

    def __init__(self, header: list[str], options: TableOptions, names: ColumnNames | None) -> None:
        self._header, self._given_names = header, names
        no_group = options.group == "none" and "none" not in header
        self.target = self._one(options.target, "--target")
        self.weight = self._one(options.weight, "--weight")
        self.group = None if no_group else self._one(options.group, "--group")
        self.time = self._one(options.time, "--time")
        if self.target is not None and self.target in (self.weight, self.group, self.time):
            raise PolycarveError(
                "--weight, --group or --time names the target's column. Name another one."
            )
        self.chosen = self._all(options.columns, "--columns")
        self.numeric = self._all(options.numeric, "--numeric")
        self.special = self._by_column(options.special, "--special")
        self.ordered = self._by_column(options.ordered, "--ordered")
        self.categorical = self._all(options.categorical, "--categorical").union(self.ordered)
        if both := sorted(self.categorical & self.numeric):
            raise PolycarveError(
                f"{header[both[0]]!r} is in --numeric, and in --categorical or --ordered. "
                "Choose one."
            )
        # The group and the time are features too only if the user asks for that.
        apart = {self.group, self.time} - self.chosen - self.categorical - self.numeric
        unwanted = self._all(options.drop, "--drop") | {self.target, self.weight} | apart
        self.wanted = [j for j in sorted(self.chosen) or range(len(header)) if j not in unwanted]

    @cached_property
    def _names(self) -> ColumnNames:
        return self._given_names or ColumnNames(self._header, "The table")

    def _one(self, column: str | None, flag: str) -> int | None:
        if column is None:
            return None
        if column in self._header:
            return self._header.index(column)
        return self._names.all.index(self._names.find(column, flag))

    def _all(self, columns: Iterable[Any], flag: str) -> set[int]:
        found: set[int] = set()
        for column in columns:
            if isinstance(column, Integral) and 0 <= int(column) < len(self._header):
                found.add(int(column))
            elif column in self._header and self._given_names is None:
                found.add(self._header.index(column))
            else:
                found.update(map(self._names.all.index, self._names.find_all([str(column)], flag)))
        return found

    def _by_column(self, values: dict[Any, Any], flag: str) -> dict[Any, Any]:
        return {
            j: value
            for column, value in values.items()
            for j in ([None] if column is None else self._all([column], flag))
        }
