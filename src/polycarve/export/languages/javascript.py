"""A net as one ES module. JavaScript's numbers are doubles, and it never fuses operations."""

import json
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
    return f"const {name} = [\n{wrapped(items)}\n];"


def _safe_in_a_page(text: str) -> str:
    """Escape `<`, so that users' text cannot end a `<script>` that holds the module."""
    return text.replace("<", "\\u003c")


def _literal(value: Any) -> str:
    if isinstance(value, int) and abs(value) > 2**53:
        return f"{value}n"
    return _safe_in_a_page(json.dumps(value))


SYNTAX = Syntax(
    function="function {name}({parameters}) {{",
    table=_table,
    is_missing="Number.isNaN({})",
    exp="Math.exp({})",
    types={},
    declare="let {name} = {value}",
    loop="for (let {name} = 0; {name} < {count}; {name}++) {{",
    equals="{} === {}",
    comment=lambda text: f"// {_safe_in_a_page(text)}",
)

_DRIVER = """
import { readFileSync } from "node:fs";
import * as model from "./model.mjs";

console.log("Node.js " + process.versions.node);
for (const row of JSON.parse(readFileSync("rows.json", "utf8"))) {
    const { label, rule, probabilities, score, value } = model.predict(row);
    const index = model.classes?.indexOf(label);
    console.log(JSON.stringify([index, rule, probabilities, score ?? value]));
}
"""


def to_javascript(model: Any) -> str:
    """Write a model as one ES module with no imports, for browsers and Node.js.

    It exports `predict(row)`, which takes an object of cells by column name and returns
    `{label, score, probabilities, rule}`, or for a number `{value, rule}`.

    Parameters
    ----------
    model : PolytopeNet or fitted estimator

    Returns
    -------
    str
    """
    program = lower(as_net(model))
    return fill_frame(
        "javascript.txt",
        program,
        classes=", ".join(map(_literal, program.net.classes)),
        columns="\n".join(f"    {_literal(column)}," for column in describe_columns(program)),
        functions="\n\n".join(write_functions(program, SYNTAX, scored=True).values()),
    )


def _check(net: PolytopeNet, X: Any) -> Check:
    sources = {"model.mjs": to_javascript(net), "main.mjs": _DRIVER}
    sources["rows.json"] = json.dumps(portable_rows(net, X))
    return check_program(net, X, sources, [["node", "main.mjs"]])


TARGET = Target(to_javascript, _check)
