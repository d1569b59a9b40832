"""From a graph's inputs to the numbers that weights multiply."""

import math
from collections.abc import Sequence

import numpy as np

from polycarve.errors import PolycarveError
from polycarve.export.cells import MISSING, level_numbers, padded_texts
from polycarve.export.lowering import Flag, Number, lacking_codes
from polycarve.export.onnx.graph import Graph, column_of
from polycarve.tables.schema import UNSEEN, Column


def takes_text(column: Column) -> bool:
    """Say whether a column's own input is text, and not doubles."""
    return any(isinstance(level, str) for level in column.levels)


def matrix(graph: Graph) -> tuple[str, Sequence[int]]:
    """Declare one input. Return the encoded cells, a column to a line, and each line's column."""
    width, used = len(graph.net.columns), graph.net.used_columns or (0,)
    X = graph.add_input("X", np.float64, ["rows", width])
    if 4 * len(used) > width:  # picking cells one at a time pays only if few are wanted
        return graph.node("Transpose", X), range(width)
    return graph.node("Transpose", graph.node("Gather", X, np.array(used), axis=1)), used


def columns(graph: Graph, taken: Sequence[str]) -> tuple[str, Sequence[int]]:
    """Declare an input for each used column, and return what `matrix` does."""
    used = graph.net.used_columns or (0,)
    for column in (graph.net.columns[j] for j in used):
        if not column.name or column.name in taken:
            raise PolycarveError(f"An input cannot be named {column.name!r}. Use inputs='matrix'.")
        if "" in column.levels or any(type(v) is int and abs(v) >= 2**53 for v in column.levels):
            raise PolycarveError(
                f"Column {column.name!r} has a level that its own input cannot tell apart: empty "
                "text, or a number past 2**53. Use inputs='matrix'."
            )
    return graph.stack([_encoded(graph, graph.net.columns[j]) for j in used]), used


def _encoded(graph: Graph, column: Column) -> str:
    cells = graph.add_input(column.name, object if takes_text(column) else np.float64, ["rows"])
    if takes_text(column):
        known = padded_texts(column)
        found = graph.node(
            "LabelEncoder",
            cells,
            domain="ai.onnx.ml",
            keys_strings=list(known),
            values_floats=[math.nan if code == MISSING else float(code) for code in known.values()],
            default_float=float(UNSEEN),
        )
        return graph.node("Unsqueeze", graph.cast(found, np.float64), np.array([0]))
    line = graph.node("Unsqueeze", cells, np.array([0]))
    if not column.levels:
        return line
    numbers = level_numbers(column)
    equal = graph.node("Equal", line, column_of(list(numbers)))
    steps = np.array([list(numbers.values())]) - UNSEEN
    code = graph.affine(steps, equal, column_of([UNSEEN]), np.float64)
    present = _is_present(graph, line, [()])
    if MISSING in numbers.values():
        present = graph.node("And", present, graph.node("Greater", code, column_of([MISSING])))
    return graph.node("Where", present, code, column_of([math.nan]))


def _is_present(graph: Graph, cells: str, codes: Sequence[Sequence[float]]) -> str:
    """Return where each line's cells are neither NaN nor among that line's codes."""
    present = graph.node("Equal", cells, cells)  # old runtimes lack IsNaN for doubles
    for k in range(max(map(len, codes))):
        code = column_of([own[k] if k < len(own) else math.nan for own in codes])
        present = graph.node("And", present, graph.node("Not", graph.node("Equal", cells, code)))
    return present


def _stop_without_required(graph: Graph, cells: str, line: dict[int, int]) -> str:
    """Return the cells, unless a column that has no stand-in needs one. The run then fails."""
    required = graph.net.required_columns
    codes = [lacking_codes(graph.net.columns[j]) for j in required]
    present = _is_present(graph, graph.lines(cells, [line[j] for j in required]), codes)
    gaps = graph.node("ReduceSum", graph.cast(graph.node("Not", present), np.int64), keepdims=0)
    # A graph cannot raise an error, but an index out of range does, and names its operator.
    whole = graph.node("Unsqueeze", cells, np.array([0]))
    return graph.node("Gather", whole, gaps, name="a_cell_with_no_stand_in_is_missing")


def read_inputs(
    graph: Graph, cells: str, position: Sequence[int], inputs: Sequence[Number | Flag]
) -> tuple[str, list[Number | Flag]]:
    """Return the inputs, one to a line, and each line's input. There is at least one line."""
    line = {j: k for k, j in enumerate(position)}
    if graph.net.required_columns:
        cells = _stop_without_required(graph, cells, line)
    inputs = inputs or [Flag(position[0], None)]
    numbers = [x for x in inputs if isinstance(x, Number)]
    levels = [x for x in inputs if isinstance(x, Flag) and x.value is not None]
    gaps = [x for x in inputs if isinstance(x, Flag) and x.value is None]

    def own(some: Sequence[Number | Flag]) -> str:
        picks = [line[x.column] for x in some]
        return cells if picks == list(line.values()) else graph.lines(cells, picks)

    parts = []
    if numbers:
        amounts = given = own(numbers)
        if any(x.limits for x in numbers):
            low, high = zip(*(x.limits or (-math.inf, math.inf) for x in numbers), strict=True)
            amounts = graph.node("Min", graph.node("Max", given, column_of(low)), column_of(high))
        present = _is_present(graph, given, [x.codes for x in numbers])
        parts.append(graph.node("Where", present, amounts, column_of([x.fill for x in numbers])))
    if levels:
        equal = graph.node("Equal", own(levels), column_of([x.value or 0 for x in levels]))
        parts.append(graph.cast(equal, np.float64))
    if gaps:
        present = _is_present(graph, own(gaps), [x.also_missing for x in gaps])
        parts.append(graph.cast(graph.node("Not", present), np.float64))
    return graph.stack(parts), [*numbers, *levels, *gaps]
