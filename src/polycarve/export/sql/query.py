"""Chooses the outputs, and writes them as expressions or as a whole query."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from polycarve.errors import PolycarveError, check_choice, suggest
from polycarve.evaluation.reason_codes import ReasonCodes
from polycarve.export.comparison import Output, outputs_of
from polycarve.export.formulas import writing
from polycarve.export.formulas.writing import Formulas
from polycarve.export.lowering import Program
from polycarve.export.sql import expressions
from polycarve.export.sql.dialects import Dialect
from polycarve.export.sql.expressions import Expressions
from polycarve.export.sql.reasons import reason_stages, write_reasons
from polycarve.export.sql.steps import BREAK, Aliases, Steps, indented, select, with_tables
from polycarve.model.arguments import class_index
from polycarve.tables.schema import Level

OUTPUTS = ("label", "score", "probability", "rule", "all")
# Without steps, each class's probability repeats the other classes' sums.
_MOST_REPEATED_NUMBERS = 5_000
# The size from which a label among many sums names them. At 100, DuckDB is then 5 times as fast.
_LONG = 64


def choose_outputs(program: Program, output: str, of: Level | None) -> list[Output]:
    """Return the columns that `to_sql` gives for its arguments `output` and `of`."""
    net = program.net
    check_choice("SQL output", output, OUTPUTS)
    if output == "probability" and net.is_regressor:
        raise PolycarveError("A model of a number has no probabilities. Ask for the label.")
    if output == "all" and of is None:
        return [own for own in outputs_of(net) if own.field != "score" or net.gives_scores]
    field = {"probability": "probabilities", "label": "label" if net.classes else "score"}
    choices = [own for own in outputs_of(net) if own.field == field.get(output, output)]
    if of is not None and (not choices or choices[0].position is None):
        raise PolycarveError(
            "A class is needed only for a probability, or for a score among many classes. "
            "Ask for that output."
        )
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
    def columns(self) -> list[Output]:
        """What each column of the result holds."""
        return [*self.outputs, *(Output("reasons", k) for k in range(self.reasons))]

    @property
    def names(self) -> list[str]:
        """The name of each column of the result."""
        return [output.name(self.program.net, "p_{}", "score_{}") for output in self.columns]

    @property
    def needs_table(self) -> bool:
        """Whether only a whole query can hold this in the dialect."""
        return (self.reasons > 0 or self.is_repetitive) and not self.dialect.has_inner_steps

    @property
    def is_repetitive(self) -> bool:
        """Whether its probabilities, as expressions, would repeat a large model many times."""
        repeats = sum(map(self.repeats_sums, self.outputs)) * self.program.net.size
        return repeats > _MOST_REPEATED_NUMBERS

    def repeats_sums(self, output: Output) -> bool:
        """Say whether an output is a probability that reads the sums of many classes."""
        return output.field == "probabilities" and self.program.answer == "highest"

    def _steps(self, kept: Sequence[str] = ()) -> Steps:
        taken = [*(column.name for column in self.program.net.columns), *kept, *self.names]
        stages = [*expressions.STAGES, *writing.STAGES, *reason_stages(self.reasons)]
        return Steps(Aliases(self.dialect, taken), stages)

    def _write(self, outputs: Sequence[Output], reasons: int, steps: Steps) -> list[str]:
        """Write some outputs and the first reasons. They are NULL if a required cell is missing."""
        net, dialect = self.program.net, self.dialect
        kinds = {float if type(name) is int else type(name) for name in net.classes}
        if len(kinds) > 1 and Output("label") in outputs and not dialect.mixed_results:
            raise PolycarveError(
                f"The classes are of mixed types, but a column of {dialect.title} has one. "
                "Turn the labels into text and fit again."
            )
        formulas = Formulas(self.program, dialect.max_nesting, has_steps="odds" in steps)
        writer = Expressions(self.program, dialect, steps)
        written = [writer.spell(formulas.output(output, net.classes)) for output in outputs]
        if self.plan and reasons:
            written += write_reasons(self.plan, reasons, dialect, steps)
        if is_complete := writer.columns.has_required_cells():
            guard = f"CASE WHEN {indented(is_complete)} THEN{BREAK}  "
            return [f"{guard}{indented(own)}{BREAK}END" for own in written]
        return written

    def _subquery(self, outputs: Sequence[Output], reasons: int = 0) -> str:
        steps = self._steps()
        expression = self._write(outputs, reasons, steps)[-1]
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
        is_long = self.program.answer == "highest" and self.program.net.size > _LONG
        written = {
            output: self._subquery([output])
            for output in self.outputs
            if self.dialect.has_inner_steps
            and (self.repeats_sums(output) or (is_long and output.field == "label"))
        }
        plain = [output for output in self.outputs if output not in written]
        written |= zip(plain, self._write(plain, 0, Steps(Aliases(self.dialect))), strict=True)
        reasons = (self._subquery((), n) for n in range(1, self.reasons + 1))
        return [*(written[output] for output in self.outputs), *reasons]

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
        written = self._write(self.outputs, self.reasons, steps)
        # A fence also keeps a filter on the result from reaching the table, so most go without.
        is_costly = self.reasons > 0 or any(map(self.repeats_sums, self.outputs))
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
