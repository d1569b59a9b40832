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
        column | {key: dict(column[key]) for key in ("texts", "numbers") if key in column}
        for column in describe_columns(program)
    ]
    return fill_frame(
        "python.txt",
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
