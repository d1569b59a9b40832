"""Reason codes in SQL."""

from polycarve.evaluation.reason_codes import LEAST_COST, ReasonCodes, Words
from polycarve.export.formulas import shares
from polycarve.export.formulas.nodes import Case, Formula, Reference, Step, apply, choose
from polycarve.export.formulas.writing import Formulas
from polycarve.export.lowering import absent_flag, lower
from polycarve.export.sql.dialects import Dialect
from polycarve.export.sql.expressions import Expressions
from polycarve.export.sql.steps import Steps


def reason_stages(count: int) -> list[str]:
    """Name the stages that `write_reasons` needs after the ramps, in order."""
    return [*shares.STAGES, "costs", *(f"choice_{n}" for n in range(1, count + 1))] if count else []


def write_reasons(plan: ReasonCodes, count: int, dialect: Dialect, steps: Steps) -> list[str]:
    """Write the first `count` reasons, each of which is text or NULL."""
    if not plan.columns:
        return ["NULLIF('', '')"] * count  # a NULL whose type is text
    program = lower(plan.net)
    writer = Expressions(program, dialect, steps)
    parts = shares.column_points(Formulas(program, dialect.max_nesting))
    costs = []
    for j, baseline in zip(plan.columns, plan.baselines, strict=True):
        total = apply("+", *parts[j], *([-baseline] if baseline else []))
        costs.append(Step("costs", f"{writer.columns.words[j]} cost", total))
    texts = [_text(writer, j, words) for j, words in zip(plan.columns, plan.words, strict=True)]
    chosen: list[str] = []  # the number of each reason's column from 1, or 0 where they run out
    for n in range(1, count + 1):
        left: list[Formula] = [LEAST_COST]
        for k, cost in enumerate(costs, 1):
            is_given = Reference(f"{k} IN ({', '.join(chosen)})")
            left.append(choose(is_given, 0.0, cost) if chosen else cost)
        choice = Case([(cost, k) for k, cost in enumerate(left)], subject=apply("max", *left))
        chosen.append(writer.spell(Step(f"choice_{n}", f"choice {n}", choice)))
    return [writer.spell(Case(list(enumerate(texts, 1)), subject=Reference(k))) for k in chosen]


def _text(writer: Expressions, j: int, words: Words) -> Formula:
    if words.present == words.absent:
        return words.present
    is_absent = writer.columns.is_any([absent_flag(writer.program.net, j)])
    return choose(Reference(is_absent), words.absent, words.present)
