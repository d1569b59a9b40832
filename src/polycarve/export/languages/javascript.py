"""A net as one ES module. JavaScript's numbers are doubles, and it never fuses operations."""

import json
from typing import Any

from polycarve.export.imperative import Syntax
from polycarve.export.languages.language import Language
from polycarve.export.templates import wrapped
from polycarve.model.net import as_net


def _safe_in_a_page(text: str) -> str:
    """Escape `<`, so that users' text cannot end a `<script>` that holds the module."""
    return text.replace("<", "\\u003c")


def _literal(value: Any) -> str:
    if isinstance(value, int) and abs(value) > 2**53:
        return f"{value}n"
    return _safe_in_a_page(json.dumps(value))


_SYNTAX = Syntax(
    function="function {name}({parameters}) {{",
    table=lambda _, name, items: f"const {name} = [\n{wrapped(items)}\n];",
    is_missing="Number.isNaN({})",
    exp="Math.exp({})",
    declare="let {name} = {value}",
    loop="for (let {name} = 0; {name} < {count}; {name}++) {{",
    equals="{} === {}",
    comment=lambda text: f"// {_safe_in_a_page(text)}",
)

_FRAME = r"""
// $(title). It imports nothing.

?classes /** The labels, in the order of the probabilities. */
?classes export const classes = [$(classes)];
?classes
/**
 * Predict for one row: an object with a cell for each column that the model reads.
 * A missing cell is null, undefined or NaN. A date is a Date or ISO text, read as UTC.
?classes  * Returns {label, score, probabilities, rule}.
?number  * Returns {value, rule}.
 */
export function predict(row) {
    const encoded = new Float64Array($(n_columns));
    for (const column of columns) {
        if (!(column.name in row)) throw new RangeError("The row lacks the column " + column.name);
        encoded[column.position] = encode(column, row[column.name]);
    }
    const { index, points, probabilities, rule } = evaluate(encoded);
?two     const score = points[$(positive)] - points[$(negative)];
?many     const score = points;
?classes     return { label: classes[index], score, probabilities, rule };
?number     return { value: points[0], rule };
}

/** The same for every column as a number: NaN if missing, and a level's position or -1. */
export function evaluate(encoded) {
    const x = new Float64Array($(n_inputs)), points = [], fired = [], probabilities = [];
    read_inputs(encoded, x);
    const deciding = decide(x, points, fired);
?ordered     const rule = deciding;
?vote     const rule = fired.flatMap((holds, k) => (holds ? [k + 1] : []));
?number     return { points, rule };
?classes     const index = classify(deciding, points, probabilities);
?classes     return { index, points, probabilities, rule };
}

const numberGaps = new Set([
$(gaps)
]);
const columns = [
$(columns)
].map((column) => ({ ...column, codes: new Map(column.codes) }));

function encode(column, cell) {
    const code = findCode(column, cell);
    if (code === -1 && column.kind !== "category") {
        const number = column.kind === "date" ? toDays(column, cell) : toAmount(column, cell);
        if (Number.isFinite(number)) return number;
    } else if (code >= 0 || !column.required) {
        return code === $(missing) ? NaN : code;
    }
    throw new RangeError("The column " + column.name + " cannot take " + cell);
}

function findCode({ codes, kind, parses }, cell) {
    if (cell === null || cell === undefined || Number.isNaN(cell)) return $(missing);
    if (typeof cell === "number") return codes.get(cell) ?? -1;
    const text = String(cell), isText = typeof cell === "string";
    const code = codes.get(text) ?? codes.get(text.replace(/^ +| +$/g, ""));
    if (code !== undefined) return code;
    if (isText && kind !== "category" && numberGaps.has(text.trim())) return $(missing);
    return parses || !isText ? (codes.get(toNumber(cell)) ?? -1) : -1;
}

function toNumber(cell) {
    if (typeof cell === "object") return NaN;
    return typeof cell !== "string" || /^\s*[-+\d.][-+\d.eE]*\s*$/.test(cell) ? Number(cell) : NaN;
}

function plainText(column, cell) {
    const rewrite = (text, [pattern, plain]) => text.replace(new RegExp(pattern, "g"), plain);
    return column.rewrites.reduce(rewrite, String(cell).trim());
}

function toAmount(column, cell) {
    if (typeof cell !== "string") return toNumber(cell);
    const text = plainText(column, cell);
    const clock = column.unit && /^(\d+):(\d+)(?::(\d\d\.?\d*))?$/.exec(text);
    if (!clock) return toNumber(text);
    const seconds = clock[1] * 3600 + clock[2] * 60 + Number(clock[3] ?? 0);
    return Math.round(seconds * 1e6) / (column.unit * 1e6);
}

function toDays(column, cell) {
    if (cell instanceof Date) return cell.getTime() / 86400000;
    const text = plainText(column, cell).replace(" ", "T");
    if (!/^\d{4}-\d\d-\d\d/.test(text)) return toNumber(cell) / column.unit - column.start;
    const hasZone = text.length === 10 || /(Z|[-+]\d\d:\d\d)$/.test(text);
    const microseconds = (/\.\d{3}(\d{1,3})/.exec(text)?.[1] ?? "").padEnd(3, "0");
    return (Date.parse(hasZone ? text : text + "Z") * 1000 + Number(microseconds)) / 864e8;
}

$(functions)
"""

_DRIVER = r"""
import { readFileSync } from "node:fs";
import * as model from "./model.mjs";

const [names, ...rows] = readFileSync("rows.json", "utf8").split("\n").map((x) => JSON.parse(x));
const lines = rows.map((cells) => {
    const row = Object.fromEntries(names.map((name, k) => [name, cells[k]]));
    const { label, probabilities, score, value, rule } = model.predict(row);
?classes     return [model.classes.indexOf(label), probabilities, score, rule];
?number     return [value, rule];
});
console.log(["Node.js " + process.versions.node, ...lines].join("\n"));
"""

JAVASCRIPT = Language(
    syntax=_SYNTAX,
    literal=_literal,
    frame=_FRAME,
    file="model.mjs",
    drivers={"main.mjs": _DRIVER},
    commands=[["node", "main.mjs"]],
)
TARGET = JAVASCRIPT.target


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
    return JAVASCRIPT.write(as_net(model))
