"""A net as one Python module that imports only the standard library."""

import json
import sys
from collections.abc import Sequence
from typing import Any

from polycarve.export.cells import describe_columns
from polycarve.export.comparison import Check
from polycarve.export.imperative import Syntax, wrapped, write_functions
from polycarve.export.languages.frame import check_program, fill_frame, portable_rows
from polycarve.export.lowering import lower
from polycarve.export.targets import Target
from polycarve.model.net import PolytopeNet, as_net


def _table(_: str, name: str, items: Sequence[str]) -> str:
    return f"{name} = [\n{wrapped(items)}\n]"


SYNTAX = Syntax(
    function="def {name}({parameters}):",
    table=_table,
    is_missing="math.isnan({})",
    exp="math.exp({})",
    types={},
    statement="{}",
    branch="if {}:",
    loop="for {name} in range({count}):",
    close="",
    choose="{yes} if {test} else {no}",
    both="and",
    either="or",
    at_most="not {} > {}",
    true="True",
    false="False",
    comment="# {}".format,
)

_FRAME = r'''
"""$title. It needs only the standard library."""

import datetime
import math
import numbers
import re

[classes]CLASSES = [$classes]
GAPS = [$gaps]
COLUMNS = [
$columns
]


def predict(row):
    """Predict for one row: a dict with a cell for each column that the model reads.

    A missing cell is None or NaN. A date is a date, a datetime or ISO text, read as UTC.
[classes]    Returns a dict of label, score, probabilities (in the order of CLASSES) and rule.
[number]    Returns a dict of value and rule.
    """
    encoded = [math.nan] * $n_columns
    for column in COLUMNS:
        if column["name"] not in row:
            raise ValueError(f"The row lacks the column {column['name']!r}.")
        encoded[column["position"]] = encode(column, row[column["name"]])
    x, points, fired = [0.0] * $n_inputs, [0.0] * $n_outputs, [False] * $n_rules
    read_inputs(encoded, x)
    deciding = decide(x, points, fired)
[labels]    find_points(deciding, points)
[ordered]    rule = deciding
[voting]    rule = [number for number, holds in enumerate(fired, 1) if holds]
[number]    return {"value": points[0], "rule": rule}
[classes]    probabilities = [0.0] * $n_outputs
[classes]    find_probabilities(deciding, points, probabilities)
[classes]    label = CLASSES[choose_class(deciding, points)]
[two]    score = points[$positive] - points[$negative]
[many]    score = points
[classes]    return {"label": label, "score": score, "probabilities": probabilities, "rule": rule}


def encode(column, cell):
    """Return a cell as a number: NaN if it is missing, and a level's position or -1."""
    if type(cell) in (int, float) and column["kind"] == "number" and not math.isinf(cell):
        return math.nan if cell in column["numbers"] else float(cell)
    if type(cell) is str and column["texts"].get(cell, -1) >= 0:
        return column["texts"][cell]
    if cell is None or type(cell).__name__ == "NAType" or cell != cell:
        return math.nan
    if column["kind"] == "category":
        code = find_level(column, cell)
        return math.nan if code == $missing else code
    if isinstance(cell, str) and (cell.strip() in GAPS or cell.strip() in column["texts"]):
        return math.nan
    if to_number(cell) in column["numbers"]:
        return math.nan
    number = to_days(column, cell) if column["kind"] == "date" else to_amount(column, cell)
    if not math.isfinite(number):
        raise ValueError(f"The column {column['name']!r} cannot take {cell!r}.")
    return number


def find_level(column, cell):
    if isinstance(cell, bool):
        return column["truths"][cell]
    if isinstance(cell, numbers.Real) and (isinstance(cell, float) or abs(cell) <= 2**53):
        return column["numbers"].get(float(cell), -1)
    text = str(cell)
    code = column["texts"].get(text, column["texts"].get(text.rstrip(" ")))
    if code is None and column["parses"]:
        code = column["numbers"].get(to_number(text))
    return -1 if code is None else code


def to_number(cell):
    try:
        return float(cell)
    except (TypeError, ValueError):
        return math.nan


def plain_text(column, cell):
    text = str(cell).strip()
    for pattern, replacement in column["rewrites"]:
        text = re.sub(pattern, replacement.replace("$$", "\\"), text)
    return text


def to_amount(column, cell):
    if column["unit"] and isinstance(cell, datetime.timedelta):
        return cell / datetime.timedelta(seconds=column["unit"])
    text = plain_text(column, cell)
    clock = column["unit"] and re.fullmatch(r"(\d+):(\d+)(?::(\d\d\.?\d*))?", text)
    if clock:
        hours, minutes, seconds = map(float, clock.groups("0"))
        return round((hours * 3600 + minutes * 60 + seconds) * 1e6) / (column["unit"] * 1e6)
    return to_number(text if isinstance(cell, str) else cell)


def to_days(column, cell):
    text = plain_text(column, cell)
    if not re.match(r"\d{4}-\d\d-\d\d", text):
        return to_number(cell) / column["unit"] - column["start"]
    moment = datetime.datetime.fromisoformat(text)
    utc = datetime.timezone.utc
    epoch = datetime.datetime(1970, 1, 1, tzinfo=utc)
    return (moment.replace(tzinfo=moment.tzinfo or utc) - epoch) / datetime.timedelta(days=1)


$functions
'''

_DRIVER = """
import json, platform, model

print("Python", platform.python_version())
with open("rows.json") as file:
    for row in json.load(file):
        answer = model.predict(row)
        index = model.CLASSES.index(answer["label"]) if "label" in answer else None
        score = answer.get("score", answer.get("value"))
        print(json.dumps([index, answer["rule"], answer.get("probabilities"), score]))
"""


def to_python(model: Any) -> str:
    """Write a model as one Python module that imports only the standard library.

    Its `predict(row)` takes a dict of cells by column name, and returns a dict of `label`,
    `score`, `probabilities` and `rule`, or for a number of `value` and `rule`.

    Parameters
    ----------
    model : PolytopeNet or fitted estimator

    Returns
    -------
    str

    Examples
    --------
    >>> import polycarve
    >>> net = polycarve.parse_rules('1. "hot" if t > 30\\notherwise "fine"')
    >>> module = {}
    >>> exec(polycarve.to_python(net), module)
    >>> module["predict"]({"t": 31})["label"]
    'hot'
    """
    program = lower(as_net(model))
    columns = [
        column | {key: dict(column[key]) for key in ("texts", "numbers")}
        for column in describe_columns(program)
    ]
    return fill_frame(
        _FRAME,
        program,
        classes=", ".join(map(ascii, program.net.classes)),
        columns="\n".join(f"    {column!a}," for column in columns),
        functions="\n\n\n".join(write_functions(program, SYNTAX, scored=True).values()),
    )


def _check(net: PolytopeNet, X: Any) -> Check:
    sources = {"model.py": to_python(net), "main.py": _DRIVER}
    sources["rows.json"] = json.dumps(portable_rows(net, X))
    return check_program(net, X, sources, [[sys.executable, "-S", "-E", "main.py"]])


TARGET = Target(to_python, _check)
