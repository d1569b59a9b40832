"""`polycarve export`: write a model in another language or format, and check it there."""

import argparse
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from polycarve.atomic import atomic_open
from polycarve.cli import note
from polycarve.cli.export_constraints import CONSTRAINT_FLAGS, add_constraint_options
from polycarve.cli.measure_options import add_reason_options, read_wording
from polycarve.cli.rules import read_model
from polycarve.cli.table_options import add_table_options, check_output, read_for_model
from polycarve.errors import PolycarveError
from polycarve.export.sql.dialects import DIALECTS
from polycarve.export.sql.query import OUTPUTS
from polycarve.export.targets import TARGETS, Target, check_export, export_model, find_target
from polycarve.model.net import PolytopeNet

# Each flag, with the keywords that may take it and what turns its text into their value.
_FLAGS: dict[str, tuple[str, Callable[[PolytopeNet, Any], Any] | None]] = {
    "class": ("of label", None),
    "select": ("output", None),
    "from": ("source", None),
    "keep": ("keep", lambda _, lists: [name for names in lists for name in names.split(",")]),
    "wording": ("wording", lambda _, path: read_wording(path)),
    **{flag: (flag, None) for flag in ("name", "bits", "data", "inputs", "reasons", "against")},
    **{flag: (flag, None) for flag in ("self_test", "connection", "table", "rows")},
    **CONSTRAINT_FLAGS,
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", help="a model file, or rule text")
    add(
        "--to",
        choices=["sql", *TARGETS],
        metavar="FORMAT",
        help=f"one of {', '.join(TARGETS)} (default: from the ending of the output)",
    )
    add("-o", "--output", metavar="FILE", help="where to write (default: standard output)")
    add(
        "--check",
        nargs="?",
        const="",
        metavar="FILE",
        help="run the export on this file's rows, or on --table, and report those that differ",
    )
    add("--class", metavar="LABEL", help="the class of an LP or MPS file, or of an SQL probability")
    add("--select", choices=OUTPUTS, help="what SQL or ONNX gives (SQL's default: label)")
    add("--name", help="the prefix of C's identifiers (default: m), or Java's class")
    add = parser.add_argument_group("SQL").add_argument
    add("--dialect", choices=DIALECTS, help="the database, with --to sql (default: sqlite)")
    add("--from", metavar="TABLE", help="write a whole query over this table, not an expression")
    add("--keep", metavar="A,B", action="append", help="columns, such as a key, that it carries")
    add(
        "--self-test",
        action="store_true",
        default=None,
        help="write a query that counts the database's wrong answers on rows of its own",
    )
    add("--connection", metavar="URI", help="check on your own database: a URI, or a file")
    add("--table", metavar="NAME", help="check on this table of it, with the types that it has")
    add_reason_options(parser.add_argument_group("reason codes, in SQL and PMML"))
    add = parser.add_argument_group("integer C").add_argument
    add("--bits", type=int, choices=(8, 16), help="the width of integer weights (default: 16)")
    add("--data", metavar="FILE", help="held-out rows on which to measure its agreement")
    add = parser.add_argument_group("Excel").add_argument
    add("--rows", type=int, metavar="N", help="the rows with formulas (default: at most 1,000)")
    add = parser.add_argument_group("ONNX").add_argument
    add("--inputs", choices=("matrix", "columns"), help="one input, or one for each column")
    add_constraint_options(parser, "LP and MPS (repeat a flag for each column)")
    add_table_options(parser, "predict")


def run(args: argparse.Namespace) -> int:
    to = _format(args)
    target, checks = find_target(to), _is_checked(args)
    inputs = args.model, args.check, args.data, args.hull, args.wording, args.connection
    check_output(args.output, *inputs)
    net = read_model(args.model)[0]
    options = _options(net, args, to, target)
    paths = filter(None, dict.fromkeys([args.check, args.data, args.hull]))
    tables = {path: read_for_model(path, net, args).features for path in paths}
    if "data" in target.options:
        options["data"] = tables.get(args.data or args.check)
    if args.hull:
        options["hull"] = tables[args.hull]
    if target.is_named_as_file and to in _named_by(args.output):
        options.setdefault("name", Path(args.output).stem)
    writing = {word: value for word, value in options.items() if word in target.options}
    content = export_model(net, to, **writing)
    to_file = args.output not in (None, "-")
    to_screen = not to_file and (args.output or not checks)
    if to_screen and isinstance(content, bytes) and sys.stdout.isatty():
        raise PolycarveError(f"--to {to} does not give text. Name a file with -o.")
    if target.describe and (remark := target.describe(net, **writing)):
        note(remark)
    if checks:
        if args.check and "file" in target.check_options:
            options["file"] = args.check
        report = check_export(net, tables.get(args.check), to, **options)
        print(report, file=sys.stderr if args.output == "-" else sys.stdout)
        if not report:
            note("Nothing was written, since the check failed.")
            return 1
    if to_file:
        with atomic_open(args.output) as file:
            file.write(content.encode() if isinstance(content, str) else content)
        note(f"Wrote {args.output}.")
    elif to_screen and isinstance(content, str):
        sys.stdout.write(content)
    elif to_screen and isinstance(content, bytes):
        sys.stdout.buffer.write(content)
        sys.stdout.buffer.flush()
    return 0


def _named_by(output: str | None) -> list[str]:
    """Return the targets whose files have this one's ending."""
    suffix = Path(output or "").suffix.lower()
    return [name for name, entry in TARGETS.items() if suffix in entry.suffixes.split()]


def _format(args: argparse.Namespace) -> str:
    """Return the name of the target."""
    to = args.to or next(iter(_named_by(args.output)), args.dialect)
    if to == "sql" or (to in DIALECTS and not args.to):
        return args.dialect or "sqlite"
    if to is None:
        raise PolycarveError(f"Name the format with --to: {', '.join(TARGETS)}.")
    if args.dialect not in (None, to):
        raise PolycarveError(f"--to {to} and --dialect {args.dialect} disagree. Give one.")
    return to


def _is_checked(args: argparse.Namespace) -> bool:
    if args.check and args.table:
        raise PolycarveError("Check either a file or a --table. Leave one of them out.")
    if not (args.check or args.table) and (args.check is not None or args.connection is not None):
        raise PolycarveError("Say which rows to check: --check FILE, or --table NAME.")
    return bool(args.check or args.table)


def _keyword(flag: str, target: Target) -> str | None:
    known = target.options + target.check_options
    return next((word for word in _FLAGS[flag][0].split() if word in known), None)


def _options(net: PolytopeNet, args: argparse.Namespace, to: str, target: Target) -> dict[str, Any]:
    """Turn the flags into the target's keywords, and refuse those that it would ignore."""
    options = {}
    for flag, (_, read) in _FLAGS.items():
        if (value := vars(args)[flag]) in (None, []):
            continue
        if (word := _keyword(flag, target)) is None:
            owners = (name for name in TARGETS if _keyword(flag, find_target(name)))
            named = dict.fromkeys("sql" if name in DIALECTS else name for name in owners)
            raise PolycarveError(
                f"--{flag.replace('_', '-')} goes with --to {' or '.join(named)}, not {to}. "
                "Leave it out."
            )
        options[word] = read(net, value) if read else value
    return options
