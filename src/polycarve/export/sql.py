"""A net as one SQL expression."""

from collections.abc import Iterator, Sequence
from typing import Any, Literal

from polycarve.errors import PolycarveError, check_choice, suggest
from polycarve.export.nesting import Branch, nest
from polycarve.export.sql_conditions import ConditionWriter, chain
from polycarve.export.sql_dialects import Dialect, find_dialect
from polycarve.model.arguments import class_index
from polycarve.model.net import PolytopeNet, as_net
from polycarve.model.votes import check_points, points_bound, vote_table
from polycarve.tables.schema import Level

OUTPUTS = ("label", "probability", "rule", "all")


def to_sql(
    model: Any,
    dialect: Literal["sqlite", "duckdb", "postgres"] = "sqlite",
    *,
    output: Literal["label", "probability", "rule", "all"] = "label",
    of: Level | None = None,
) -> str:
    """Write a model as an SQL expression over a table that has its columns.

    Parameters
    ----------
    model : PolytopeNet or fitted estimator
    dialect : {"sqlite", "duckdb", "postgres"}
    output : {"label", "probability", "rule", "all"}
        "rule" gives the deciding rule's number, 0 for `otherwise`; with `vote`, the numbers of
        the rules that fired, as text such as `'1 4'`. "all" gives a select list with the
        columns `label`, `rule` and `p_<class>`.
    of : class, optional
        The class whose probability is wanted. With two classes the default is the second.

    Returns
    -------
    str
        Text to put after `SELECT`. Its label is `predict`'s on every row.

    Examples
    --------
    >>> import sqlite3, polycarve
    >>> net = polycarve.parse_rules('1. "hot" if t > 30\\notherwise "fine"')
    >>> query = f"SELECT {polycarve.to_sql(net)} FROM (SELECT 31 AS t)"
    >>> sqlite3.connect(":memory:").execute(query).fetchall()
    [('hot',)]
    """
    net, speller = as_net(model), find_dialect(dialect)
    check_choice("SQL output", output, OUTPUTS)
    if of is not None and output != "probability":
        raise PolycarveError("A class is needed only for a probability. Ask for that output.")
    speller.check_names([column.name for column in net.columns], net.used_columns)
    writer = (_First if net.combine == "first" else _Vote)(net, speller)
    if output == "probability":
        return writer.probability(_class_position(net, of))
    if output != "all":
        return writer.label() if output == "label" else writer.rule()
    named = {"label": writer.label(), "rule": writer.rule()}
    for k, label in enumerate(net.classes):
        named[f"p_{label}" if f"p_{label}" not in named else f"p_{label!r}"] = writer.probability(k)
    return ",\n".join(f"{text} AS {speller.name(name)}" for name, text in named.items())


def _class_position(net: PolytopeNet, label: Level | None) -> int:
    if label is None and len(net.classes) <= 2:
        return len(net.classes) - 1
    if label is None:
        raise PolycarveError(
            f"Name the class whose probability you want. {suggest('', net.classes)}"
        )
    return class_index(net, label)


class _Writer:
    def __init__(self, net: PolytopeNet, dialect: Dialect) -> None:
        self.net, self.dialect = net, dialect
        self.conditions = ConditionWriter(net, dialect)

    def labels(self) -> list[str]:
        kinds = {float if type(label) is int else type(label) for label in self.net.classes}
        if len(kinds) > 1 and not self.dialect.mixed_results:
            raise PolycarveError(
                f"The classes are of mixed types, but a column of {self.dialect.title} has one. "
                "Turn the labels into text and fit again."
            )
        return [self.dialect.level(label) for label in self.net.classes]


class _First(_Writer):
    def label(self) -> str:
        labels = self.labels()
        return self._by_rule([labels[r.label] for r in (self.net.default, *self.net.regions)])

    def rule(self) -> str:
        return self._by_rule([str(r) for r in range(len(self.net.regions) + 1)])

    def probability(self, k: int) -> str:
        shares = self.net.rule_probabilities()[:, k].tolist()
        return self._by_rule([self.dialect.typed(share) for share in shares])

    def _by_rule(self, results: Sequence[str]) -> str:
        def write(body: int | tuple[Branch, ...], indent: str) -> str:
            if isinstance(body, int):
                return results[body]
            *tested, last = _closed(body)
            inner, lines = indent + "  ", ["CASE"]
            for conditions, result in tested:
                test = self.conditions.all_of(conditions, inner)
                lines.append(f"{inner}WHEN {test} THEN {write(result, inner)}")
            if not tested:
                return write(last.body, indent)
            return "\n".join([*lines, f"{inner}ELSE {write(last.body, inner)}", f"{indent}END"])

        return write(nest(self.net, self.dialect.max_nesting), "")


def _closed(branches: Sequence[Branch]) -> Iterator[Branch]:
    """Spread out the branches that a row can pass through: a CASE has no way back out."""
    for branch in branches:
        if branch.closed or isinstance(branch.body, int):
            yield branch
        else:
            for conditions, body in _closed(branch.body):
                yield Branch(branch.conditions + conditions, body)


class _Vote(_Writer):
    def __init__(self, net: PolytopeNet, dialect: Dialect) -> None:
        super().__init__(net, dialect)
        check_points(net, 2**50, "SQL")
        self.votes = vote_table(net)
        self.bound = points_bound(net)

    def _if_fired(self, rule: int, then: str, otherwise: str, indent: str) -> str:
        test = self.conditions.all_of(self.net.regions[rule - 1].conditions, indent + " " * 7)
        return f"CASE WHEN {test} THEN {then} ELSE {otherwise} END"

    def _points(self, k: int, minus: int | None, indent: str) -> str:
        """Write the points of class `k`, less those of another."""
        votes = [row[k] - (0 if minus is None else row[minus]) for row in self.votes]
        wide = self.bound * 4 * len(self.net.classes) >= 2**31
        numbers = [f"CAST({vote} AS BIGINT)" if wide else str(vote) for vote in votes]
        rules = [r for r, vote in enumerate(votes) if r and vote]
        parts = [numbers[0], *(self._if_fired(r, numbers[r], "0", indent) for r in rules)]
        return chain(parts, f"\n{indent}+ ")

    def label(self) -> str:
        labels = self.labels()
        if len(labels) == 1:
            return labels[0]
        if len(labels) == 2:
            lead = self._points(1, 0, "  ")
            return f"CASE WHEN {lead}\n  > 0 THEN {labels[1]} ELSE {labels[0]} END"
        # The low bits carry the class, counted down so that a tie goes to the earlier one.
        mask = 2 ** (len(labels) - 1).bit_length() - 1
        scores = [
            f"{mask - k} + {mask + 1} * ({self._points(k, None, '    ')})"
            for k in range(len(labels))
        ]
        opening = f"{self.dialect.greatest}("
        arms = "".join(f"\n  WHEN {mask - k} THEN {label}" for k, label in enumerate(labels))
        best = chain(scores, ",\n  ", opening)
        return f"CASE {opening}\n  {best}\n) & {mask}{arms}\nEND"

    def rule(self) -> str:
        parts = [self._if_fired(r, f"'{r} '", "''", "  ") for r in range(1, len(self.votes))]
        return "trim(" + chain(parts or ["''"], "\n  || ") + ")"

    def probability(self, k: int) -> str:
        dialect, scale = self.dialect, self.net.point_scale
        offsets = self.net.point_offsets or (0.0,) * len(self.net.classes)
        odds = [dialect.typed(1)]
        for j, offset in enumerate(offsets):
            if j == k:
                continue
            power = f"{dialect.typed(scale)} * ({self._points(j, k, '    ')})"
            if offset != offsets[k]:
                power += f" + {dialect.typed(offset - offsets[k])}"
            if 2 * self.bound * abs(scale) + abs(offset - offsets[k]) > 700:  # exp would overflow
                power = f"{dialect.greatest}(-700, {dialect.least}(700, {power}))"
            odds.append(f"exp({power})")
        return "1 / (" + chain(odds, "\n  + ") + ")"
