"""Chooses the outputs, and writes them as expressions or as a whole query."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from polycarve.errors import PolycarveError, check_choice, suggest
from polycarve.evaluation.reason_codes import ReasonCodes
from polycarve.export.lowering import Program
from polycarve.export.sql import answers
from polycarve.export.sql.dialects import Dialect
from polycarve.export.sql.expressions import Expressions
from polycarve.export.sql.reasons import reason_steps, write_reasons
from polycarve.export.sql.steps import Aliases, Steps, indented, select, with_tables
from polycarve.model.arguments import class_index
from polycarve.tables.schema import Level

OUTPUTS = ("label", "score", "probability", "rule", "all")
_STEPS = ("inputs", "ramps", "points", "top", "odds", "total")
# Without steps, each class's probability repeats the other classes' sums.
_MOST_REPEATED_NUMBERS = 5_000
# The size from which a label among many sums names them. At 470, DuckDB is then 15 times as fast.
_LONG = 200


class Output(NamedTuple):
    """A column of the result. `field` is the attribute of `Answers` that it belongs to."""

    name: str
    field: str
    write: Callable[[Expressions], str]
    position: int | None = None  # of its class, if the field has a column for each


def choose_outputs(program: Program, output: str, of: Level | None) -> list[Output]:
    """Return the columns that `to_sql` gives for its arguments `output` and `of`."""
    net = program.net
    check_choice("SQL output", output, OUTPUTS)
    is_single = len(net.classes) in (0, 2)  # there is one score
    if output == "probability" and net.is_regressor:
        raise PolycarveError("A model of a number has no probabilities. Ask for the label.")
    if of is not None and output != "probability" and (output != "score" or is_single):
        raise PolycarveError(
            "A class is needed only for a probability, or for a score among many classes. "
            "Ask for that output."
        )

    def by_class(prefix: str, field: str, write: Callable[..., str]) -> list[Output]:
        classes = enumerate(net.classes)
        return [Output(f"{prefix}_{name}", field, partial(write, k=k), k) for k, name in classes]

    label = Output("label", "label", answers.label)
    rule = Output("rule", "rule", answers.rule)
    shares = by_class("p", "probabilities", answers.probability)
    scores = by_class("score", "score", answers.score)
    if is_single:
        scores = [Output("value" if net.is_regressor else "score", "score", answers.score)]
    if net.is_regressor:
        label = scores[0]
    if output == "all":
        return [label, rule, *shares, *(scores if program.answer in ("margin", "highest") else [])]
    choices = {"label": [label], "rule": [rule], "score": scores, "probability": shares}[output]
    if of is not None:
        return [choices[class_index(net, of)]]
    if len(choices) > 2:
        raise PolycarveError(f"Name the class whose {output} you want. {suggest('', net.classes)}")
    return [choices[net.positive if len(choices) == 2 else 0]]


@dataclass(frozen=True)
class Query:
    """What is asked of a database: some outputs, and then `reasons` reason codes from `plan`."""

    program: Program
    dialect: Dialect
    outputs: Sequence[Output]
    plan: ReasonCodes | None = None
    reasons: int = 0

    @property
    def names(self) -> list[str]:
        """The name of each column of the result."""
        numbered = (f"reason_{n}" for n in range(1, self.reasons + 1))
        return [*(output.name for output in self.outputs), *numbered]

    @property
    def needs_table(self) -> bool:
        """Whether only a whole query can hold this in the dialect."""
        return (self.reasons > 0 or self.is_repetitive) and not self.dialect.has_inner_steps

    @property
    def is_repetitive(self) -> bool:
        """Whether its probabilities, as expressions, would repeat a large model many times."""
        repeats = sum(map(self._repeats_sums, self.outputs)) * self.program.net.size
        return repeats > _MOST_REPEATED_NUMBERS

    def _repeats_sums(self, output: Output) -> bool:
        return output.field == "probabilities" and self.program.answer == "highest"

    def _steps(self, kept: Sequence[str] = ()) -> Steps:
        taken = [*(column.name for column in self.program.net.columns), *kept, *self.names]
        return Steps(Aliases(self.dialect, taken), [*_STEPS, *reason_steps(self.reasons)])

    def _subquery(self, steps: Steps, expression: str) -> str:
        tables, last = steps.tables(None, (), self.dialect.fence)
        return f"({indented(with_tables(tables, select([expression], last)))})"

    def expressions(self) -> list[str]:
        """Write each column as an expression over the user's row."""
        if self.needs_table:
            what = "Reason codes" if self.reasons else "The probabilities of this many classes"
            raise PolycarveError(
                f"{what} need a whole query in {self.dialect.title}. Name the table to read "
                "with source= (--from)."
            )
        inline, written = Expressions(self.program, self.dialect, Steps(Aliases(self.dialect))), []
        for output in self.outputs:
            is_long = self.program.answer == "highest" and self.program.net.size > _LONG
            needs_steps = self._repeats_sums(output) or (is_long and output.field == "label")
            if needs_steps and self.dialect.has_inner_steps:
                steps = self._steps()
                last = output.write(Expressions(self.program, self.dialect, steps))
                written.append(self._subquery(steps, last))
            else:
                written.append(output.write(inline))
        for n in range(1, self.reasons + 1):
            steps = self._steps()
            written.append(self._subquery(steps, self._reasons(n, steps)[-1]))
        return written

    def _reasons(self, count: int, steps: Steps) -> list[str]:
        return write_reasons(self.plan, count, self.dialect, steps) if self.plan else []

    def items(self, expressions: Sequence[str], kept: Sequence[str] = ()) -> list[str]:
        """Return a select list: the kept columns, and then each expression under its name."""
        aliases = Aliases(self.dialect, kept)
        named = zip(expressions, self.names, strict=True)
        return [*map(self.dialect.name, kept), *(f"{e} AS {aliases.new(n)}" for e, n in named)]

    def over(self, source: str, kept: Sequence[str], in_steps: bool) -> tuple[dict[str, str], str]:
        """Return named tables, and a SELECT after them that gives the result for `source`."""
        if not in_steps:
            return {}, select(self.items(self.expressions(), kept), source)
        steps = self._steps(kept)
        writer = Expressions(self.program, self.dialect, steps)
        written = [output.write(writer) for output in self.outputs]
        written += self._reasons(self.reasons, steps)
        # A fence also keeps a filter on the result from reaching the table, so most go without.
        is_costly = self.reasons > 0 or any(map(self._repeats_sums, self.outputs))
        carried = list(map(self.dialect.name, kept))
        tables, last = steps.tables(source, carried, self.dialect.fence if is_costly else "")
        return tables, select(self.items(written, kept), last)


def table_name(dialect: Dialect, name: str) -> str:
    """Write a table's name, such as `risk.loans`. A part that is no plain word is quoted."""
    if not re.fullmatch(r'("[^"]+"|[^."]+)(\.("[^"]+"|[^."]+))*', name):
        raise PolycarveError(f"{name!r} is no table's name. Write it as loans or risk.loans.")
    return ".".join(
        part if re.fullmatch(r"[A-Za-z_]\w*", part, re.ASCII) else dialect.name(part.strip('"'))
        for part in re.findall(r'"[^"]+"|[^.]+', name)
    )
