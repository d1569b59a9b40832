"""The layout of SQL text, and the named steps of a whole query."""

from collections.abc import Callable, Iterable, Sequence

from polycarve.export.sql.dialects import Dialect

# Stands for a line break until the text is finished. Users' text cannot hold it, so indenting
# never alters a level that has a line break of its own.
BREAK = "\0"
_WIDTH = 96
_GROUP = 50  # operands of one function or operator


def indented(text: str, spaces: int = 2) -> str:
    """Indent every line but the first."""
    return text.replace(BREAK, BREAK + " " * spaces)


def finished(text: str) -> str:
    """Return text with real line breaks."""
    return text.replace(BREAK, "\n")


def joined(parts: Sequence[str], before: str = "", after: str = "") -> str:
    """Put parts on one line if they fit, or else one on each. `before` and `after` go between."""
    fits = sum(map(len, parts)) < _WIDTH
    return f"{after}{' ' if fits else BREAK}{before}".join(parts)


def in_groups(parts: Sequence[str], join: Callable[[Sequence[str]], str]) -> str:
    """Combine parts whose grouping is free, so that no engine meets a long or deep expression."""
    while len(parts) > 1:
        groups = (parts[at : at + _GROUP] for at in range(0, len(parts), _GROUP))
        parts = [join(group) if len(group) > 1 else group[0] for group in groups]
    return parts[0]


def select(items: Sequence[str], source: str | None) -> str:
    """Write a SELECT with an item on each line."""
    listed = indented(BREAK + f",{BREAK}".join(items))
    return f"SELECT{listed}" + (f"{BREAK}FROM {source}" if source else "")


def with_tables(tables: dict[str, str], query: str) -> str:
    """Put named tables before a query."""
    named = (f"{name} AS ({indented(BREAK + body)}{BREAK})" for name, body in tables.items())
    return f"WITH {', '.join(named)}{BREAK}{query}" if tables else query


class Aliases:
    """Gives out names that the engine tells from each other, and from some that are taken."""

    def __init__(self, dialect: Dialect, taken: Iterable[str] = ()) -> None:
        self._dialect = dialect
        self._keys = set(map(dialect.name_key, taken))

    def new(self, wanted: str) -> str:
        """Return the quoted name, shortened and numbered if need be."""
        most, count, ending = self._dialect.name_bytes, 1, ""
        while True:
            stem = wanted.encode()[: most and most - len(ending)].decode(errors="ignore")
            key = self._dialect.name_key(stem + ending)
            if key not in self._keys:
                self._keys.add(key)
                return self._dialect.name(stem + ending)
            count += 1
            ending = f"_{count}"


class Steps:
    """The values that a query computes once and names. Each stage can read all before it.

    A value whose stage is not in `order` is written out wherever it is used.
    """

    def __init__(self, aliases: Aliases, order: Sequence[str] = ()) -> None:
        self._aliases = aliases
        self._stages: dict[str, dict[str, str]] = {stage: {} for stage in order}

    def __contains__(self, stage: str) -> bool:
        return stage in self._stages

    def name(self, stage: str, wanted: str, expression: str) -> str:
        """Return what stands for an expression: its name, or else the expression itself."""
        if stage not in self:
            return expression
        values = self._stages[stage]
        if expression not in values:
            values[expression] = self._aliases.new(wanted)
        return values[expression]

    def tables(
        self, source: str | None, carried: Sequence[str], fence: str = ""
    ) -> tuple[dict[str, str], str | None]:
        """Return each stage's query by its name, and the table that holds every value."""
        tables = {}
        for stage, values in self._stages.items():
            if values:
                items = [*carried, *(f"{text} AS {name}" for text, name in values.items())]
                tables[f"polycarve_{stage}"] = select(items, source) + (fence and BREAK + fence)
                source, carried = f"polycarve_{stage}", ["*"]
        return tables, source
