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

_FRAME = r"""
// $title. It imports nothing.

[classes]/** The labels, in the order of the probabilities. */
[classes]export const classes = [$classes];
[classes]
/**
 * Predict for one row: an object with a cell for each column that the model reads.
 * A missing cell is null, undefined or NaN. A date is a Date or ISO text, read as UTC.
[classes] * Returns {label, score, probabilities, rule}.
[number] * Returns {value, rule}.
 */
export function predict(row) {
    const encoded = new Float64Array($n_columns);
    for (const column of columns) {
        if (!(column.name in row)) throw new RangeError("The row lacks the column " + column.name);
        encoded[column.position] = encode(column, row[column.name]);
    }
[classes]    const { index, points, probabilities, rule } = evaluate(encoded);
[two]    const score = points[$positive] - points[$negative];
[many]    const score = points;
[classes]    return { label: classes[index], score, probabilities, rule };
[number]    const { points, rule } = evaluate(encoded);
[number]    return { value: points[0], rule };
}

/** The same for every column as a number: NaN if missing, and a level's position or -1. */
export function evaluate(encoded) {
    const x = new Float64Array($n_inputs);
    const points = new Array($n_outputs);
    const fired = new Array($n_rules);
    read_inputs(encoded, x);
    const deciding = decide(x, points, fired);
[labels]    find_points(deciding, points);
[ordered]    const rule = deciding;
[voting]    const rule = fired.flatMap((holds, k) => (holds ? [k + 1] : []));
[number]    return { points, rule };
[classes]    const probabilities = new Array($n_outputs);
[classes]    find_probabilities(deciding, points, probabilities);
[classes]    return { index: choose_class(deciding, points), points, probabilities, rule };
}

const usualGaps = [$gaps];
const columns = [
$columns
].map((own) => ({ ...own, texts: new Map(own.texts), numbers: new Map(own.numbers) }));

function encode(column, cell) {
    if (cell === null || cell === undefined || Number.isNaN(cell)) return NaN;
    if (column.kind === "category") {
        const code = findLevel(column, cell);
        return code === $missing ? NaN : code;
    }
    const word = typeof cell === "string" && cell.trim();
    if (usualGaps.includes(word) || column.texts.has(word)) return NaN;
    if (column.numbers.has(toNumber(cell))) return NaN;
    const number = column.kind === "date" ? toDays(column, cell) : toAmount(column, cell);
    if (Number.isFinite(number)) return number;
    throw new RangeError("The column " + column.name + " cannot take " + cell);
}

function findLevel(column, cell) {
    if (typeof cell === "boolean") return column.truths[Number(cell)];
    if (typeof cell === "number") return column.numbers.get(cell) ?? -1;
    const text = String(cell);
    const code = column.texts.get(text) ?? column.texts.get(text.replace(/ +$$/, ""));
    return code ?? (column.parses ? column.numbers.get(toNumber(text)) : undefined) ?? -1;
}

function toNumber(cell) {
    if (typeof cell === "object") return NaN;
    return typeof cell !== "string" || /^\s*[-+\d.][-+\d.eE]*\s*$$/.test(cell) ? Number(cell) : NaN;
}

function plainText(column, cell) {
    const rewrite = (text, [pattern, plain]) => text.replace(new RegExp(pattern, "g"), plain);
    return column.rewrites.reduce(rewrite, String(cell).trim());
}

function toAmount(column, cell) {
    if (typeof cell !== "string") return toNumber(cell);
    const text = plainText(column, cell);
    const clock = column.unit && /^(\d+):(\d+)(?::(\d\d\.?\d*))?$$/.exec(text);
    if (!clock) return toNumber(text);
    const seconds = clock[1] * 3600 + clock[2] * 60 + Number(clock[3] ?? 0);
    return Math.round(seconds * 1e6) / (column.unit * 1e6);
}

function toDays(column, cell) {
    if (cell instanceof Date) return cell.getTime() / 86400000;
    const text = plainText(column, cell).replace(" ", "T");
    if (!/^\d{4}-\d\d-\d\d/.test(text)) return toNumber(cell) / column.unit - column.start;
    const hasZone = text.length === 10 || /(Z|[-+]\d\d:\d\d)$$/.test(text);
    const microseconds = (/\.\d{3}(\d{1,3})/.exec(text)?.[1] ?? "").padEnd(3, "0");
    return (Date.parse(hasZone ? text : text + "Z") * 1000 + Number(microseconds)) / 864e8;
}

$functions
"""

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
        _FRAME,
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
