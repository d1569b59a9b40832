"""A net as one Java class with no dependency. `strictfp` arithmetic is IEEE's, unfused."""

import base64
import json
import re
import textwrap
from collections.abc import Sequence
from typing import Any

from polycarve.errors import PolycarveError
from polycarve.export.cells import describe_columns
from polycarve.export.comparison import Check
from polycarve.export.imperative import Syntax, write_functions
from polycarve.export.languages.frame import check_program, fill_frame, portable_rows, read_frame
from polycarve.export.lowering import lower
from polycarve.export.targets import Target
from polycarve.model.net import PolytopeNet, as_net

# A method may take 64 KB of byte code. These keep the longest below that.
_MAX_SIZE = 4_096
_MAX_INPUTS = 1_500
_MAX_SPELLINGS = 3_000
_MAX_TABLE_LINES = 500
# Classes that the source names, and that one of the same name would hide.
_TAKEN = frozenset(
    re.findall(r"\b[A-Z]\w+(?=[.(<\[]| \w+[,;)]| \w+ =)", read_frame("java.txt"))
) | {"Math"}


def _table(kind: str, name: str, items: Sequence[str]) -> str:
    text = " ".join(items)
    width = max(88, len(text) // _MAX_TABLE_LINES)
    lines = ",\n".join(f'    "{line}"' for line in textwrap.wrap(text, width))
    return f"private static final {SYNTAX.types[kind].strip()}[] {name} = {kind}s(\n{lines});"


SYNTAX = Syntax(
    function="private static {result}{name}({parameters}) {{",
    table=_table,
    is_missing="Double.isNaN({})",
    exp="Math.exp({})",
    types={
        "real": "double ",
        "whole": "int ",
        "nothing": "void ",
        "reals": "double[] ",
        "buffer": "double[] ",
        "flags": "boolean[] ",
    },
)

# Each line of the rows holds names and cells in turn: a letter for the type, and then the value.
_DRIVER = """
import java.nio.file.*;
import java.util.*;

public class PolycarveCheck {
    static Object cell(String word) throws Exception {
        String value = word.substring(1);
        switch (word.charAt(0)) {
            case 'b': return Boolean.valueOf(value);
            case 'i': return Long.valueOf(value);
            case 'f': return Double.valueOf(value);
            case 's': return new String(Base64.getDecoder().decode(value), "UTF-8");
            default: return null;
        }
    }

    public static void main(String[] arguments) throws Exception {
        System.out.println("Java " + System.getProperty("java.version"));
        for (String line : Files.readAllLines(Paths.get("rows.txt"))) {
            String[] words = line.split(" ");
            Map<String, Object> row = new HashMap<>();
            for (int k = 1; k < words.length; k += 2) {
                row.put((String) cell(words[k - 1]), cell(words[k]));
            }
            NAME.Prediction p = NAME.predict(row);
            System.out.println(Arrays.deepToString(new Object[] {FIELDS}));
        }
    }
}
"""


def _literal(value: Any) -> str:
    if isinstance(value, bool | str | float):
        return json.dumps(value)
    return f"{value}L" if abs(value) < 2**63 else f'new java.math.BigInteger("{value}")'


def _column(column: dict[str, Any]) -> str:
    calls = [f'new Column({_literal(column["name"])}, {column["position"]}, "{column["kind"]}")']
    if column["kind"] == "category":
        calls.append(f".levels({json.dumps([column['parses'], *column['truths']])[1:-1]})")
        cells = [*column["texts"], *column["numbers"]]
        calls += [f".level({_literal(cell)}, {code})" for cell, code in cells]
    else:
        facts = [column["parses"], column["form"], column["unit"], *column["missing"]]
        calls.append(f".number({', '.join(map(_literal, facts))})")
    return "        " + "\n            ".join(calls) + ","


def to_java(model: Any, name: str = "Model") -> str:
    """Write a model as one class for Java 8 or later, with no dependency.

    Its static `predict(Map<String, ?> row)` returns a `Prediction` with the fields `label`,
    `score`, `probabilities` and `rule`, or for a number `value` and `rule`.

    Parameters
    ----------
    model : PolytopeNet or fitted estimator
    name : str
        The class, with its package if it has one: "com.example.Risk". Save it as `Risk.java`.

    Returns
    -------
    str
    """
    program = lower(as_net(model))
    package, _, short = name.rpartition(".")
    if not re.fullmatch(r"([a-z]\w*\.)*[A-Z]\w*", name, re.ASCII) or short in _TAKEN:
        raise PolycarveError(
            f"{name!r} cannot name the Java class. Use a name such as Risk or com.example.Risk."
        )
    columns = [_column(column) for column in describe_columns(program)]
    spellings = sum(column.count("\n") for column in columns)
    if (
        program.net.size > _MAX_SIZE
        or len(program.inputs) > _MAX_INPUTS
        or spellings > _MAX_SPELLINGS
    ):
        raise PolycarveError(
            f"A Java class holds a model of at most size {_MAX_SIZE:,}, {_MAX_INPUTS:,} inputs "
            f"and {_MAX_SPELLINGS:,} levels. Fit with a smaller max_size."
        )
    return fill_frame(
        "java.txt",
        program,
        name=short,
        package=f"package {package};\n\n" if package else "",
        classes=", ".join(map(_literal, program.net.classes)),
        columns="\n".join(columns),
        functions=textwrap.indent(
            "\n\n".join(write_functions(program, SYNTAX, scored=True).values()), "    "
        ),
    )


def _word(cell: Any) -> str:
    if isinstance(cell, str):
        return "s" + base64.b64encode(cell.encode()).decode()
    return f"{type(cell).__name__[0]}{cell}"


def _check(net: PolytopeNet, X: Any, name: str = "Model") -> Check:
    fields = f"{name}.CLASSES.indexOf(p.label), p.rule, p.probabilities, p.score"
    if net.is_regressor:
        fields = "null, p.rule, null, p.value"
    lines = (
        " ".join(_word(part) for pair in row.items() for part in pair) + "\n"
        for row in portable_rows(net, X)
    )
    file = f"{name.rpartition('.')[2]}.java"
    sources = {
        file: to_java(net, name),
        "PolycarveCheck.java": _DRIVER.replace("NAME", name).replace("FIELDS", fields),
        "rows.txt": "".join(lines),
    }
    build = ["javac", "-d", ".", file, "PolycarveCheck.java"]
    return check_program(net, X, sources, [build, ["java", "-cp", ".", "PolycarveCheck"]])


TARGET = Target(to_java, _check, options=("name",))
