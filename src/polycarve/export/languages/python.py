"""A net as one Python module that imports only the standard library."""

import sys
from typing import Any

from polycarve.export.imperative import Syntax
from polycarve.export.languages.language import Language
from polycarve.export.templates import wrapped
from polycarve.model.net import as_net

_SYNTAX = Syntax(
    function="def {name}({parameters}):",
    table=lambda _, name, items: f"{name} = [\n{wrapped(items)}\n]",
    is_missing="math.isnan({})",
    exp="math.exp({})",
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
"""$(title). It needs only the standard library."""

import datetime
import math
import re

?classes CLASSES = [$(classes)]
GAPS = {
$(gaps)
}
COLUMNS = [
$(columns)
]
for column in COLUMNS:
    column["codes"] = dict(column["codes"])


def predict(row):
    """Predict for one row: a dict with a cell for each column that the model reads.

    A missing cell is None or NaN. A date is a date, a datetime or ISO text, read as UTC.
?classes     Returns a dict of label, score, probabilities (in the order of CLASSES) and rule.
?number     Returns a dict of value and rule.
    """
    encoded = [math.nan] * $(n_columns)
    for column in COLUMNS:
        if column["name"] not in row:
            raise ValueError(f"The row lacks the column {column['name']!r}.")
        encoded[column["position"]] = encode(column, row[column["name"]])
    x, points, fired = [0.0] * $(n_inputs), [0.0] * $(n_outputs), [False] * $(n_rules)
    read_inputs(encoded, x)
    rule = deciding = decide(x, points, fired)
?vote     rule = [number for number, holds in enumerate(fired, 1) if holds]
?number     return {"value": points[0], "rule": rule}
?classes     probabilities = [0.0] * $(n_outputs)
?classes     label = CLASSES[classify(deciding, points, probabilities)]
?two     score = points[$(positive)] - points[$(negative)]
?many     score = points
?classes     return {"label": label, "score": score, "probabilities": probabilities, "rule": rule}


def encode(column, cell):
    """Return a cell as a number: NaN if it is missing, and a level's position or -1."""
    is_plain = type(cell) in (int, float) and column["kind"] == "number" and not column["codes"]
    if is_plain and math.isfinite(cell):
        return float(cell)
    code = find_code(column, cell)
    if code == -1 and column["kind"] != "category":
        number = to_days(column, cell) if column["kind"] == "date" else to_amount(column, cell)
        if math.isfinite(number):
            return number
    elif code >= 0 or not column["required"]:
        return math.nan if code == $(missing) else code
    raise ValueError(f"The column {column['name']!r} cannot take {cell!r}.")


def find_code(column, cell):
    if cell is None or type(cell).__name__ == "NAType" or cell != cell:
        return $(missing)
    codes, text = column["codes"], None if isinstance(cell, float) else str(cell)
    if text is not None and (text in codes or text.strip(" ") in codes):
        return codes[text if text in codes else text.strip(" ")]
    if isinstance(cell, str) and column["kind"] != "category" and text.strip() in GAPS:
        return $(missing)
    return codes.get(to_number(cell), -1) if column["parses"] or not isinstance(cell, str) else -1


def to_number(cell):
    try:
        return float(cell)
    except (TypeError, ValueError):
        return math.nan


def plain_text(column, cell):
    text = str(cell).strip()
    for pattern, replacement in column["rewrites"]:
        text = re.sub(pattern, replacement.replace("$", "\\"), text)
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


$(functions)
'''

_DRIVER = """
import json, platform, model

print("Python", platform.python_version())
names, *rows = map(json.loads, open("rows.json"))
for cells in rows:
    answer = model.predict(dict(zip(names, cells)))
?classes     index = model.CLASSES.index(answer["label"])
?classes     print(f"{index} {answer['probabilities']} {answer['score']} {answer['rule']}")
?number     print(f"{answer['value']} {answer['rule']}")
"""

PYTHON = Language(
    syntax=_SYNTAX,
    literal=ascii,
    frame=_FRAME,
    file="model.py",
    drivers={"main.py": _DRIVER},
    commands=[[sys.executable, "-S", "-E", "main.py"]],
)
TARGET = PYTHON.target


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
    return PYTHON.write(as_net(model))
