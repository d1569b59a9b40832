"""`polycarve explain`: why rows get their labels, what would change them, and audits."""

import argparse
import json
import math
from collections.abc import Iterator
from typing import Any

from polycarve.cli import note
from polycarve.cli.column_values import add_bounds, assignment, number, read_bounds, split, wanted
from polycarve.cli.table_options import add_table_options, read_for_model
from polycarve.errors import PolycarveError
from polycarve.model.loading import load
from polycarve.model.net import PolytopeNet
from polycarve.reasons import audit
from polycarve.reasons.arguments import number_range
from polycarve.reasons.counterfactual import counterfactual
from polycarve.reasons.distance import distance
from polycarve.reasons.explain import explain
from polycarve.reasons.overview import overview

REFUTED, UNKNOWN = 3, 4  # exit statuses of an audit
_AUDITS = ("always", "ignores", "agrees_with", "never_fires")
_ROWS = ("row", "all", "only")
# Each lifts one of a counterfactual's defaults, and has its keyword's name.
_LIFTS = {
    "allow_missing": "let a change empty a cell",
    "extrapolate": "let a change leave the training data's ranges and polytope",
    "allow_codes": "let a number change to a special code",
    "free_dummies": "let dummy columns change one by one",
    "allow_idle": "keep changes that save almost no cost",
}
_CHANGE = ("rising", "falling", "fractions", "max_changes", "count", *_LIFTS)

Answer = tuple[dict[str, Any], str]  # for JSON, and in words


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "With a table and no other flag, prints each rule's support and precision and each "
        f"column's importance. If the model predicts a number, write a range for CLASS: 40..60, "
        f"40.. or ..60. An audit exits with 0 if proved, {REFUTED} if refuted and {UNKNOWN} if "
        "neither."
    )
    add = parser.add_argument
    add("model", help="the model file")
    add("file", nargs="?", help="the table, or - for standard input; an audit needs none")
    add("--row", type=int, metavar="N", help="explain this row, counted from 0 below the header")
    add("--all", action="store_true", help="explain every row")
    add("--only", metavar="CLASS", help="explain every row that the model gives this class")
    add("--json", action="store_true", help="print JSON: one object, or one line for each row")
    add("--within", type=float, metavar="AMOUNT", help="predicted numbers this near count as equal")
    add("--time-limit", type=float, metavar="SECONDS", help="for each search")

    many: dict[str, Any] = {"action": "append", "default": []}
    names: dict[str, Any] = {"metavar": "A,B", **many}
    group = parser.add_argument_group("what would change the label")
    add = group.add_argument
    add("--to", metavar="CLASS", help="find the cheapest change that gives this class")
    add("--to-any", action="store_true", help="find the cheapest change to any other class")
    add("--frozen", help="columns that may not change", **names)
    add("--rising", help="numbers or ordered levels that may only rise", **names)
    add("--falling", help="numbers or ordered levels that may only fall", **names)
    add_bounds(group)
    add("--scale", metavar="A=NUMBER", **many, help="the change in A that costs 1")
    add("--fractions", action="store_true", help="let whole-number columns take fractions")
    add("--max-changes", type=int, metavar="N", help="the most columns that may change")
    for name, effect in _LIFTS.items():
        add(_flag(name), action="store_true", help=effect)
    add("--count", type=int, metavar="N", help="give up to N different answers")

    add = parser.add_argument_group("how safe the label is").add_argument
    add("--distance", action="store_true", help="bound the distance from any other label")
    add("--norm", choices=("1", "2", "inf"), help="of the scaled changes (default: 2)")
    add("--exact", action="store_true", help="solve for it exactly, as --row always does")

    group = parser.add_argument_group("audits, over all inputs or those within --bounds")
    group.add_argument("--when", metavar="CONDITIONS", help="for --always: 'age > 30 and ...'")
    group.add_argument("--no-missing", action="store_true", help="leave out rows with empty cells")
    add = group.add_mutually_exclusive_group().add_argument
    add("--always", metavar="CLASS", help="the label is always this")
    add("--ignores", metavar="COLUMN", help="this column never changes the label")
    add("--agrees-with", metavar="MODEL", help="this other model always gives the same label")
    add("--never-fires", type=int, metavar="RULE", help="this rule can never fire")
    add_table_options(parser, "score")


def run(args: argparse.Namespace) -> int:
    _check_flags(args)
    net = load(args.model)
    if args.to_any and net.is_regressor:
        raise PolycarveError("This model predicts a number. Give a range, as in --to 40..60.")
    if _given(args, *_AUDITS):
        verdict = _audit(net, args)
        _show((verdict.to_dict(), str(verdict)), args)
        return {"proved": 0, "refuted": REFUTED, "unknown": UNKNOWN}[verdict.status]
    if _given(args, *_ROWS, "to", "to_any", "distance"):
        for answer in _rows(net, read_for_model(args.file, net, args).features, args):
            _show(answer, args)
        return 0
    table = read_for_model(args.file, net, args, labels="optional")
    seen = overview(net, table.features, table.labels)
    _show((seen.to_dict(), str(seen)), args)
    return 0


def _flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"


def _given(args: argparse.Namespace, *names: str) -> list[str]:
    values = {_flag(name): getattr(args, name) for name in names}
    return [flag for flag, v in values.items() if v is not None and v is not False and v != []]


def _check_flags(args: argparse.Namespace) -> None:
    """Refuse a flag that would have no effect, so that no one believes it was honoured."""
    change = ("to", "to_any")
    for flags, needed in [
        (_CHANGE, change),
        (("frozen", "scale"), (*change, "distance")),
        (("bounds",), (*change, *_AUDITS)),
        (("time_limit",), (*change, "distance", *_AUDITS)),
        (("norm", "exact"), ("distance",)),
        (("within",), ("distance", "ignores", "agrees_with")),
        (("when",), ("always",)),
        (("no_missing",), _AUDITS),
    ]:
        if (idle := _given(args, *flags)) and not _given(args, *needed):
            options = " or ".join(map(_flag, needed))
            raise PolycarveError(f"{idle[0]} has no effect here. Add {options}.")
    for rivals in change, _ROWS:
        if len(both := _given(args, *rivals)) > 1:
            raise PolycarveError(f"Give either {both[0]} or {both[1]}.")
    if _given(args, *_AUDITS):
        if _given(args, "file", *_ROWS, *change, "distance"):
            raise PolycarveError("An audit covers all inputs. Leave out the table and its flags.")
    elif args.file is None:
        raise PolycarveError("Name the table to explain: polycarve explain model.json data.csv")
    if args.weight:
        raise PolycarveError("explain counts every row once. For weights, use score --rules.")


def _show(answer: Answer, args: argparse.Namespace) -> None:
    print(json.dumps(answer[0], ensure_ascii=False) if args.json else answer[1])


def _audit(net: PolytopeNet, args: argparse.Namespace) -> audit.Verdict:
    bounds = read_bounds(net, args.bounds)
    scope = {"bounds": bounds, "missing": not args.no_missing, **_limit(args)}
    if args.always is not None:
        return audit.always(net, wanted(net, args.always), args.when or "", **scope)
    if args.ignores is not None:
        return audit.ignores(net, args.ignores, within=args.within or 0.0, **scope)
    if args.agrees_with is not None:
        return audit.agree(net, load(args.agrees_with), within=args.within or 0.0, **scope)
    return audit.never_fires(net, args.never_fires, **scope)


def _chosen(net: PolytopeNet, table: Any, args: argparse.Namespace) -> list[int]:
    """Return the positions of the rows to explain."""
    start = args.row or 0
    if not 0 <= start < len(table):
        rows = f"Its rows are numbered 0 to {len(table) - 1}." if len(table) else "It is empty."
        raise PolycarveError(f"{args.file} has no row {start}. {rows}")
    if args.only is None:
        return list(range(len(table))) if args.row is None else [start]
    only = wanted(net, args.only)
    if not net.is_regressor:
        return (net.predict_index(table) == net.classes.index(only)).nonzero()[0].tolist()
    (low, high), numbers = number_range(only), net.predict(table)
    return ((low <= numbers) & (numbers <= high)).nonzero()[0].tolist()


def _rows(net: PolytopeNet, table: Any, args: argparse.Namespace) -> Iterator[Answer]:
    chosen, single = _chosen(net, table, args), args.row is not None
    if not chosen:
        note(f"The model gives no row {args.only!r}.")
        return
    table = table[chosen]
    shared = {"scale": _scales(net, args.scale), "frozen": _names(net, args.frozen), **_limit(args)}
    changing, norm = bool(_given(args, "to", "to_any")), args.norm or "2"
    options: dict[str, Any] = shared | {
        "to": None if args.to is None else wanted(net, args.to),
        "bounds": read_bounds(net, args.bounds),
        "rising": _names(net, args.rising),
        "falling": _names(net, args.falling),
        "integer": () if args.fractions else None,
        "max_changes": args.max_changes,
        **{name: getattr(args, name) for name in _LIFTS},
        "count": 1 if args.count is None else args.count,
    }
    far, within = None, args.within or 0.0
    if args.distance:
        far = distance(net, table, norm, exact=single or args.exact, within=within, **shared)
    names = [column.name for column in net.columns]
    for i, row in enumerate(table.iter_rows(named=True)):
        record: dict[str, Any] = {"row": chosen[i]}
        lines = []
        if changing or _given(args, *_ROWS):
            why = explain(net, row)
            record, lines = record | why.to_dict(), [str(why)]
        if far:
            lower, upper = float(far.lower[i]), float(far.upper[i])
            witness = [None if cell != cell else cell for cell in far.witness[i].tolist()]
            record["distance"] = {
                "norm": norm,
                "lower": lower if lower < math.inf else None,
                "upper": upper if upper < math.inf else None,
                "witness": dict(zip(names, witness, strict=True)) if upper < math.inf else None,
            }
            lines.append(_distance_words(lower, upper, norm, within))
        if changing:
            change = counterfactual(net, row, **options)
            record["counterfactual"] = change.to_dict()
            lines.append(str(change))
        text = "\n\n".join(lines)
        yield record, f"Row {chosen[i]}: {text}" + "\n" * ("\n" in text and not single)


def _distance_words(lower: float, upper: float, norm: str, within: float) -> str:
    other = f"a prediction that differs by over {within:g}" if within else "any other label"
    if lower == math.inf:
        return f"No change gives {other}."
    low, high = f"{lower:.4g}", f"{upper:.4g}"
    span = low if low == high else f"at least {low}" if upper == math.inf else f"{low} to {high}"
    return f"Distance from {other}, in scaled L{norm}: {span}"


def _limit(args: argparse.Namespace) -> dict[str, Any]:
    return {} if args.time_limit is None else {"time_limit": args.time_limit}


def _names(net: PolytopeNet, lists: list[str]) -> list[str]:
    known = {column.name for column in net.columns}
    return [name for text in lists for name in split(text, known)]


def _scales(net: PolytopeNet, texts: list[str]) -> dict[int, float]:
    pairs = (assignment(net, text) for text in texts)
    return {j: number(net, j, value) for j, value in pairs}
