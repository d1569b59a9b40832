"""A program as text in the LP format, which HiGHS, CBC, GLPK and other solvers read."""

import math
from collections.abc import Iterable, Mapping

from polycarve.export.optimisation.program import NamedProgram
from polycarve.model.text import format_number


def _wrapped(pieces: Iterable[str]) -> list[str]:
    """Break between pieces: some readers stop at 255 characters a line."""
    lines = [""]
    for piece in pieces:
        if lines[-1].strip() and len(lines[-1]) + len(piece) > 98:
            lines.append("  ")
        lines[-1] += f" {piece}"
    return lines


def write(program: NamedProgram) -> str:
    """Return the file's text."""
    form, names = program.form, program.names

    def products(terms: Mapping[int, float]) -> list[str]:
        sizes = ("" if abs(w) == 1 else f"{format_number(abs(w))} " for w in terms.values())
        return [
            f"{'-' if weight < 0 else '+'} {size}{names[index]}"
            for (index, weight), size in zip(terms.items(), sizes, strict=True)
        ]

    lines = [f"\\ {line}" for line in program.notes()]
    lines.append("Maximize" if program.maximise else "Minimize")
    lines += [*_wrapped(["objective:", *products(program.costs)]), "Subject To"]
    for number, (terms, low, high) in enumerate(form.constraints, 1):
        sense = "=" if low == high else ">="
        lines += _wrapped([f"c{number}:", *products(terms), f"{sense} {format_number(low)}"])
    if not form.constraints and names:  # some readers refuse a file with no row
        lines.append(f" always: 0 {names[0]} >= 0")
    lines.append("Bounds")
    for name, variable in zip(names, form.variables, strict=True):
        end = "+inf" if variable.high == math.inf else format_number(variable.high)
        lines.append(f" {format_number(variable.low)} <= {name} <= {end}")
    if whole := [name for name, v in zip(names, form.variables, strict=True) if v.integer]:
        lines += ["General", *_wrapped(whole)]
    return "\n".join([*lines, "End", ""])
