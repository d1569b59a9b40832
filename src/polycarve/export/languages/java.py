"""A net as one Java class with no dependency. `strictfp` arithmetic is IEEE's, unfused."""

import json
import re
import textwrap
from collections.abc import Sequence
from itertools import chain
from typing import Any

from polycarve.errors import PolycarveError
from polycarve.export.comparison import Check
from polycarve.export.imperative import TYPES, Syntax
from polycarve.export.languages.columns import describe_columns
from polycarve.export.languages.language import Language
from polycarve.export.lowering import lower
from polycarve.export.targets import Target
from polycarve.model.net import PolytopeNet, as_net

# A method may take 64 KB of byte code. These keep the longest below that.
_MAX_SIZE = 4_096
_MAX_INPUTS = 1_500
_MAX_SPELLINGS = 5_000  # of levels; a column itself counts as three
_MAX_TABLE_LINES = 500
_QUICK_START = "-XX:TieredStopAtLevel=1"  # a check ends before the optimising compiler pays
_KEYWORDS = """abstract assert boolean break byte case catch char class const continue default do
double else enum extends false final finally float for goto if implements import instanceof int
interface java long native new null package permits private protected public record return sealed
short static strictfp super switch synchronized this throw throws transient true try var void
volatile while yield"""


def _table(kind: str, name: str, items: Sequence[str]) -> str:
    text = " ".join(items)
    width = max(88, len(text) // _MAX_TABLE_LINES)
    lines = ",\n".join(f'    "{line}"' for line in textwrap.wrap(text, width))
    return f"private static final {TYPES[kind].strip()}[] {name} = {kind}s(\n{lines});"


_SYNTAX = Syntax(
    function="private static {result}{name}({parameters}) {{",
    table=_table,
    is_missing="Double.isNaN({})",
    exp="Math.exp({})",
    types=TYPES | {"reals": "double[] ", "buffer": "double[] ", "flags": "boolean[] "},
)

_FRAME = r"""
$(package)import java.time.*;
import java.util.*;
import java.util.regex.Pattern;

/** $(title). It has no dependency. */
@SuppressWarnings("strictfp") // needed before Java 17
public final strictfp class $(name) {

?classes /** The labels, in the order of the probabilities. */
?classes public static final List<Object> CLASSES =
?classes     Collections.unmodifiableList(Arrays.asList(new Object[] {$(classes)}));
?classes
/** What the model says about one row. */
public static final class Prediction {
?classes     public Object label;
?two     public double score;
?many     public double[] score;
?classes     public double[] probabilities = new double[$(n_outputs)];
?number     public double value;
?ordered     public int rule;
?vote     public List<Integer> rule = new ArrayList<>();
}

/**
 * Predicts for one row, which has a cell for each column that the model reads. A missing cell
 * is null or NaN. A date is a java.time or java.sql value or ISO text, read as UTC.
 */
public static Prediction predict(Map<String, ?> row) {
    double[] encoded = new double[$(n_columns)];
    for (Column column : COLUMNS) {
        if (!row.containsKey(column.name)) {
            throw new IllegalArgumentException("The row lacks the column " + column.name);
        }
        encoded[column.position] = column.encode(row.get(column.name));
    }
    double[] x = new double[$(n_inputs)], points = new double[$(n_outputs)];
    boolean[] fired = new boolean[$(n_rules)];
    read_inputs(encoded, x);
    int deciding = decide(x, points, fired);
    Prediction answer = new Prediction();
?ordered     answer.rule = deciding;
?vote     for (int k = 0; k < fired.length; k++) if (fired[k]) answer.rule.add(k + 1);
?number     answer.value = points[0];
?classes     answer.label = CLASSES.get(classify(deciding, points, answer.probabilities));
?two     answer.score = points[$(positive)] - points[$(negative)];
?many     answer.score = points;
    return answer;
}

private static final Pattern PADDING = Pattern.compile("^ +| +$");
private static final List<String> GAPS = Arrays.asList(
$(gaps));
private static final Column[] COLUMNS = {
$(columns)
};

private static final class Column {
    final String name, kind;
    final int position;
    final boolean required, parses;
    final double unit, start;
    final String[] rewrites; // a pattern, its replacement, and so on
    final Map<Object, Integer> codes = new HashMap<>();

    Column(String name, int position, String kind, boolean required, boolean parses,
            double unit, double start, String... rewrites) {
        this.name = name; this.position = position; this.kind = kind; this.required = required;
        this.parses = parses; this.unit = unit; this.start = start; this.rewrites = rewrites;
    }

    Column code(Object cell, int code) {
        codes.put(cell, code);
        return this;
    }

    double encode(Object cell) {
        int code = findCode(cell);
        if (code == -1 && !kind.equals("category")) {
            double number = kind.equals("date") ? toDays(cell) : toAmount(cell);
            if (Double.isFinite(number)) return number;
        } else if (code >= 0 || !required) {
            return code == $(missing) ? Double.NaN : code;
        }
        throw new IllegalArgumentException("The column " + name + " cannot take " + cell);
    }

    int findCode(Object cell) {
        boolean isFloat = cell instanceof Double || cell instanceof Float;
        if (cell == null || isFloat && Double.isNaN(toNumber(cell))) return $(missing);
        if (!isFloat) {
            String text = cell.toString();
            Integer code = codes.get(text);
            if (code == null) code = codes.get(PADDING.matcher(text).replaceAll(""));
            if (code != null) return code;
            if (!kind.equals("category") && GAPS.contains(text.trim())) return $(missing);
        }
        if (cell instanceof String && !parses) return -1;
        return codes.getOrDefault(toNumber(cell) + 0.0, -1);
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
        if (cell instanceof Number || cell instanceof Boolean) return toNumber(cell);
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
    if (cell instanceof Boolean) return (Boolean) cell ? 1 : 0;
    String text = cell.toString().trim();
    boolean isNumber = text.matches("[-+]?(\\d+\\.?\\d*|\\.\\d+)([eE][-+]?\\d+)?");
    return isNumber ? Double.parseDouble(text) : Double.NaN;
}

// Tables are text, since an array's initialiser counts against the limit on a method's size.
private static double[] reals(String... lines) {
    return Arrays.stream(String.join(" ", lines).split(" ")).mapToDouble(Double::valueOf).toArray();
}

private static int[] wholes(String... lines) {
    return Arrays.stream(reals(lines)).mapToInt(number -> (int) number).toArray();
}

$(functions)
}
"""

_DRIVER = r"""
import java.io.*;
import java.util.*;

public class PolycarveCheck {
    static Object cell(String word) throws IOException {
        if (word.equals("null")) return null;
        if (word.equals("true") || word.equals("false")) return Boolean.valueOf(word);
        if (word.charAt(0) != '"') return Double.valueOf(word);
        String text = word.substring(0, word.length() - 1);
        if (!text.contains("\\")) return text.substring(1);
        Properties reader = new Properties(); // it knows JSON's escapes, but for backspace
        reader.load(new StringReader("k=" + text.replace("\\\\", "\\u005c").replace("\\b", "\b")));
        return reader.getProperty("k").substring(1);
    }

    public static void main(String[] _arguments) throws IOException {
        System.out.println("Java " + System.getProperty("java.version"));
        BufferedReader _file = new BufferedReader(new FileReader("rows.json"));
        List<Object> _names = cells(_file.readLine());
        for (String _line; (_line = _file.readLine()) != null; ) {
            Map<String, Object> _row = new HashMap<>();
            for (Object _cell : cells(_line)) _row.put((String) _names.get(_row.size()), _cell);
            $(path).Prediction _p = $(path).predict(_row);
?classes             int _k = $(path).CLASSES.indexOf(_p.label);
?classes             Object[] _answer = {_k, _p.probabilities, _p.score, _p.rule};
?number             Object[] _answer = {_p.value, _p.rule};
            System.out.println(Arrays.deepToString(_answer));
        }
    }

    static List<Object> cells(String line) throws IOException {
        List<Object> cells = new ArrayList<>();
        for (String word : line.substring(1, line.length() - 1).split(",\t")) cells.add(cell(word));
        return cells;
    }
}
"""


def _literal(value: Any) -> str:
    if isinstance(value, dict):
        *facts, rewrites, codes = value.values()
        calls = (f"\n        .code({_literal(cell)}, {code})" for cell, code in codes)
        return f"new Column({json.dumps([*facts, *chain(*rewrites)])[1:-1]}){''.join(calls)}"
    if isinstance(value, bool | str | float):
        return json.dumps(value)
    return f"{value}L" if abs(value) < 2**63 else f'new java.math.BigInteger("{value}")'


JAVA = Language(
    syntax=_SYNTAX,
    literal=_literal,
    frame=_FRAME,
    file="$(name).java",
    drivers={"PolycarveCheck.java": _DRIVER},
    commands=[
        ["javac", f"-J{_QUICK_START}", "-d", ".", "$(name).java", "PolycarveCheck.java"],
        ["java", _QUICK_START, "-cp", ".", "PolycarveCheck"],
    ],
)


def _parts(net: PolytopeNet, name: str) -> dict[str, str]:
    """Return the frame's own parts. Refuse a name or a net that would not compile."""
    *package, short = name.split(".")
    # A class of this name would hide one that the code itself uses.
    used = re.findall(r"\b[A-Z]\w+(?=[.(<\[:]| \w+(?:[,;)]| [=:]))", _FRAME + _DRIVER)
    are_words = all(re.fullmatch(r"[A-Za-z]\w*", part, re.ASCII) for part in (*package, short))
    if not are_words or {*package, short} & {*_KEYWORDS.split(), *used, "Math", "IOException"}:
        raise PolycarveError(
            f"{name!r} cannot name the Java class. Name it, and its file, like Risk.java; "
            "or with a package, com.example.Risk."
        )
    program = lower(net)
    spellings = sum(3 + len(column["codes"]) for column in describe_columns(program))
    if net.size > _MAX_SIZE or len(program.inputs) > _MAX_INPUTS or spellings > _MAX_SPELLINGS:
        raise PolycarveError(
            f"A Java class holds a model of at most size {_MAX_SIZE:,}, {_MAX_INPUTS:,} inputs "
            f"and {_MAX_SPELLINGS:,} spellings of levels. Fit with a smaller max_size."
        )
    statement = f"package {'.'.join(package)};\n\n" if package else ""
    return {"path": name, "name": short, "package": statement}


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
    net = as_net(model)
    return JAVA.write(net, **_parts(net, name))


def _check(net: PolytopeNet, X: Any, name: str = "Model") -> Check:
    return JAVA.check(net, X, **_parts(net, name))


TARGET = Target(to_java, _check, options=("name",), is_named_as_file=True)
