"""A program as text in the free MPS format, which OR-Tools, PuLP and nearly every solver read."""

import math

from polycarve.export.optimisation.program import NamedProgram
from polycarve.model.text import format_number


def write(program: NamedProgram) -> str:
    """Return the file's text. Readers disagree on how a file maximises, so it always minimises."""
    form, costs = program.form, program.costs_to_minimise
    notes = program.notes()
    if program.maximise:
        notes.append("The objective is negated, so that its minimum is the maximum that is wanted.")
    entries = [[("objective", costs.get(index, 0.0))] for index in range(len(form.variables))]
    rows, sides = [" N objective"], []
    for number, (terms, low, high) in enumerate(form.constraints, 1):
        rows.append(f" {'E' if low == high else 'G'} c{number}")
        sides.append(f" RHS c{number} {format_number(low)}")
        for index, weight in terms.items():
            entries[index].append((f"c{number}", weight))

    columns, bounds = [], []
    for name, (low, high, whole, _), own in zip(
        program.names, form.variables, entries, strict=True
    ):
        lines = [f" {name} {row} {format_number(weight)}" for row, weight in own]
        columns += [" M 'MARKER' 'INTORG'", *lines, " M 'MARKER' 'INTEND'"] if whole else lines
        bounds += _bounds(name, low, high)
    sections = ["ROWS", *rows, "COLUMNS", *columns, "RHS", *sides, "BOUNDS", *bounds, "ENDATA", ""]
    # The word FREE tells CBC not to count columns.
    return "\n".join([*(f"* {note}" for note in notes), "NAME polycarve FREE", *sections])


def _bounds(name: str, low: float, high: float) -> list[str]:
    """State both ends, since readers disagree on the defaults of an integer variable."""
    if low == -math.inf and high == math.inf:
        return [f" FR BOUND {name}"]
    return [
        f" MI BOUND {name}" if low == -math.inf else f" LO BOUND {name} {format_number(low)}",
        f" PL BOUND {name}" if high == math.inf else f" UP BOUND {name} {format_number(high)}",
    ]
