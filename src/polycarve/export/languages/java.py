"""A net as one Java class with no dependency. `strictfp` arithmetic is IEEE's, unfused."""

import base64
import json
import re
import textwrap
from collections.abc import Sequence
from itertools import chain
from string import Template
from typing import Any

from polycarve.errors import PolycarveError
from polycarve.export.cells import describe_columns
from polycarve.export.comparison import Check
from polycarve.export.imperative import Syntax, write_functions
from polycarve.export.languages.frame import check_program, fill_frame, portable_rows
from polycarve.export.lowering import lower
from polycarve.export.targets import Target
from polycarve.model.net import PolytopeNet, as_net

# A method may take 64 KB of byte code. These keep the longest below that.
_MAX_SIZE = 4_096
_MAX_INPUTS = 1_500
_MAX_SPELLINGS = 3_000
_MAX_TABLE_LINES = 500
_KEYWORDS = """abstract assert boolean break byte case catch char class const continue default do
double else enum extends false final finally float for goto if implements import instanceof int
interface java long native new null package permits private protected public record return sealed
short static strictfp super switch synchronized this throw throws transient true try var void
volatile while yield"""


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

_FRAME = r"""
${package}import java.time.*;
import java.util.*;

/** $title. It has no dependency. */
@SuppressWarnings("strictfp") // needed before Java 17
public final strictfp class $name {
[classes]    /** The labels, in the order of the probabilities. */
[classes]    public static final List<Object> CLASSES =
[classes]        Collections.unmodifiableList(Arrays.asList(new Object[] {$classes}));
[classes]
    /** What the model says about one row. */
    public static final class Prediction {
[classes]        public Object label;
[two]        public double score;
[many]        public double[] score;
[classes]        public double[] probabilities;
[number]        public double value;
[ordered]        public int rule;
[voting]        public List<Integer> rule = new ArrayList<>();
    }

    /**
     * Predicts for one row, which has a cell for each column that the model reads. A missing cell
     * is null or NaN. A date is a java.time or java.sql value or ISO text, read as UTC.
     */
    public static Prediction predict(Map<String, ?> row) {
        double[] encoded = new double[$n_columns];
        for (Column column : COLUMNS) {
            if (!row.containsKey(column.name)) {
                throw new IllegalArgumentException("The row lacks the column " + column.name);
            }
            encoded[column.position] = column.encode(row.get(column.name));
        }
        double[] x = new double[$n_inputs];
        double[] points = new double[$n_outputs];
        boolean[] fired = new boolean[$n_rules];
        read_inputs(encoded, x);
        int deciding = decide(x, points, fired);
[labels]        find_points(deciding, points);
        Prediction prediction = new Prediction();
[ordered]        prediction.rule = deciding;
[voting]        for (int k = 0; k < fired.length; k++) {
[voting]            if (fired[k]) prediction.rule.add(k + 1);
[voting]        }
[number]        prediction.value = points[0];
[two]        prediction.score = points[$positive] - points[$negative];
[many]        prediction.score = points;
[classes]        prediction.label = CLASSES.get(choose_class(deciding, points));
[classes]        prediction.probabilities = new double[$n_outputs];
[classes]        find_probabilities(deciding, points, prediction.probabilities);
        return prediction;
    }

    private static final List<String> GAPS =
        Arrays.asList($gaps);
    private static final Column[] COLUMNS = {
$columns
    };

    private static final class Column {
        final String name, kind;
        final int position;
        final Map<String, Integer> texts = new HashMap<>();
        final Map<Double, Integer> numbers = new HashMap<>();
        String[] rewrites; // a pattern, its replacement, and so on
        int[] truths;
        boolean parses;
        double unit, start;

        Column(String name, int position, String kind) {
            this.name = name;
            this.position = position;
            this.kind = kind;
        }

        Column number(double unit, double start, String... rewrites) {
            this.unit = unit;
            this.start = start;
            this.rewrites = rewrites;
            return this;
        }

        Column levels(boolean parses, int... truths) {
            this.parses = parses;
            this.truths = truths;
            return this;
        }

        Column level(String text, int code) {
            texts.put(text, code);
            return this;
        }

        Column level(double number, int code) {
            numbers.put(number + 0.0, code);
            return this;
        }

        double encode(Object cell) {
            if (cell == null || cell instanceof Number && Double.isNaN(toNumber(cell))) {
                return Double.NaN;
            }
            if (kind.equals("category")) {
                int code = findLevel(cell);
                return code == $missing ? Double.NaN : code;
            }
            String word = cell instanceof String ? ((String) cell).trim() : null;
            if (word != null && (GAPS.contains(word) || texts.containsKey(word))) return Double.NaN;
            if (!numbers.isEmpty() && numbers.containsKey(toNumber(cell) + 0.0)) return Double.NaN;
            double number = kind.equals("date") ? toDays(cell) : toAmount(cell);
            if (Double.isFinite(number)) return number;
            throw new IllegalArgumentException("The column " + name + " cannot take " + cell);
        }

        int findLevel(Object cell) {
            if (cell instanceof Boolean) return truths[(Boolean) cell ? 1 : 0];
            if (cell instanceof Double || cell instanceof Float) {
                return numbers.getOrDefault(toNumber(cell) + 0.0, -1);
            }
            String text = cell.toString();
            Integer code = texts.get(text);
            if (code == null && text.endsWith(" ")) code = texts.get(text.replaceAll(" +$$", ""));
            boolean isNumber = cell instanceof Number && Math.abs(toNumber(cell)) < 0x1p53;
            if (code == null && (parses || isNumber)) code = numbers.get(toNumber(text) + 0.0);
            return code == null ? -1 : code;
        }

        String plainText(Object cell) {
            boolean isWhole = cell instanceof Number && toNumber(cell) % 1 == 0;
            String text = isWhole ? "" + (long) toNumber(cell) : cell.toString().trim();
            for (int k = 0; k < rewrites.length; k += 2) {
                text = text.replaceAll(rewrites[k], rewrites[k + 1]);
            }
            return text;
        }

        double toAmount(Object cell) {
            if (cell instanceof Duration) return ((Duration) cell).toNanos() / (unit * 1e9);
            if (cell instanceof Number) return toNumber(cell);
            if (cell instanceof Boolean) return (Boolean) cell ? 1 : 0;
            String text = plainText(cell);
            if (unit == 0 || !text.matches("\\d+:\\d+(:\\d\\d\\.?\\d*)?")) return toNumber(text);
            double[] clock = reals((text + ":0").split(":"));
            return Math.rint((clock[0] * 3600 + clock[1] * 60 + clock[2]) * 1e6) / (unit * 1e6);
        }

        double toDays(Object cell) {
            String text = plainText(cell).replace(' ', 'T');
            if (!text.matches("\\d{4}-\\d\\d-\\d\\d.*")) return toNumber(cell) / unit - start;
            if (text.length() == 10) return LocalDate.parse(text).toEpochDay();
            boolean hasZone = text.matches(".*(Z|[-+]\\d\\d:\\d\\d)(\\[.*)?");
            Instant moment = ZonedDateTime.parse(hasZone ? text : text + "Z").toInstant();
            return (moment.getEpochSecond() * 1000000 + moment.getNano() / 1000) / 864e8;
        }
    }

    private static double toNumber(Object cell) {
        if (cell instanceof Number) return ((Number) cell).doubleValue();
        String text = cell.toString().trim();
        boolean isNumber = text.matches("[-+]?(\\d+\\.?\\d*|\\.\\d+)([eE][-+]?\\d+)?");
        return isNumber ? Double.parseDouble(text) : Double.NaN;
    }

    // Tables are text, since an array's initialiser counts against the limit on a method's size.
    private static double[] reals(String... lines) {
        String[] items = String.join(" ", lines).split(" ");
        return Arrays.stream(items).mapToDouble(Double::parseDouble).toArray();
    }

    private static int[] wholes(String... lines) {
        return Arrays.stream(reals(lines)).mapToInt(number -> (int) number).toArray();
    }

$functions
}
"""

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
            System.out.println(Arrays.deepToString(answer(row)));
        }
    }

    static Object[] answer(Map<String, Object> _row) {
        $name.Prediction _p = $name.predict(_row);
        return new Object[] {$fields};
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
    else:
        facts = [column["unit"], column.get("start", 0), *chain(*column["rewrites"])]
        calls.append(f".number({json.dumps(facts)[1:-1]})")
    cells = [*column["texts"], *column["numbers"]]
    calls += [f".level({_literal(cell)}, {code})" for cell, code in cells]
    return "        " + "\n            ".join(calls) + ","


def _check_name(name: str) -> None:
    """Refuse what is no identifier, or would hide a class that the source uses."""
    *package, short = name.split(".")
    used = re.findall(r"\b[A-Z]\w+(?=[.(<\[]| \w+[,;)]| \w+ =)", _FRAME + _DRIVER)
    are_words = all(re.fullmatch(r"[A-Za-z]\w*", part, re.ASCII) for part in (*package, short))
    if not are_words or {*package, short} & {*_KEYWORDS.split(), *used, "Math"}:
        raise PolycarveError(
            f"{name!r} cannot name the Java class. Name it, and its file, like Risk.java; "
            "or with a package, com.example.Risk."
        )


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
    _check_name(name)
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
        _FRAME,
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
    fields = f"{name}.CLASSES.indexOf(_p.label), _p.rule, _p.probabilities, _p.score"
    if net.is_regressor:
        fields = "null, _p.rule, null, _p.value"
    lines = (
        " ".join(_word(part) for pair in row.items() for part in pair) + "\n"
        for row in portable_rows(net, X)
    )
    file = f"{name.rpartition('.')[2]}.java"
    sources = {
        file: to_java(net, name),
        "PolycarveCheck.java": Template(_DRIVER).substitute(name=name, fields=fields),
        "rows.txt": "".join(lines),
    }
    build = ["javac", "-d", ".", file, "PolycarveCheck.java"]
    return check_program(net, X, sources, [build, ["java", "-cp", ".", "PolycarveCheck"]])


TARGET = Target(to_java, _check, options=("name",), is_named_as_file=True)
