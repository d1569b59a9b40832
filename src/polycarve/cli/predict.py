"""`polycarve predict`: label each row of a table, a piece at a time."""

import argparse
import sys
from collections.abc import Iterable, Iterator
from functools import partial
from typing import TYPE_CHECKING

from polycarve.cli.table_options import (
    add_scheduler_option,
    add_table_options,
    check_output,
    table_options,
)
from polycarve.errors import PolycarveError

if TYPE_CHECKING:
    import polars as pl

    from polycarve.files.notes import Findings
    from polycarve.files.predictions import Predictions
    from polycarve.files.stream import TablePart, TableStream
    from polycarve.files.tables import ModelTable
    from polycarve.model.net import PolytopeNet

_OUTPUT_CELLS = 2_000_000  # at a time: a row may have a thousand probabilities


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the command's arguments."""
    add = parser.add_argument
    add("model", help="the model file")
    add("file", help="the table, a folder of Parquet files, or - for standard input")
    add("-o", "--output", help="a .csv, .tsv, .jsonl or .parquet file (default: standard output)")
    add("--probabilities", action="store_true", help="add each class's probability")
    add(
        "--rule",
        action="store_true",
        help="add the deciding rule (0 for 'otherwise'), or for a vote the rules that fired",
    )
    add("--keep", metavar="A,B", action="append", help="input columns to carry along")
    add("--keep-all", action="store_true", help="carry every input column along")
    add("--threshold", type=float, metavar="P", help="give the positive class from probability P")
    add(
        "--positive", metavar="CLASS", help="the class for --threshold (default: the second of two)"
    )
    add_scheduler_option(parser)
    add_table_options(parser, "predict")


def run(args: argparse.Namespace) -> None:
    """Write one row for each row of the table, in its order."""
    from polycarve.files.matching import ModelSource
    from polycarve.files.write import write_table
    from polycarve.model.loading import load

    check_output(args.output, args.model, args.file)
    net = _with_threshold(load(args.model), args)
    carry = args.keep_all or args.keep or ()
    stream = ModelSource(args.file, net, table_options(args), carry=carry).stream()
    write_table(_outputs(net, stream, args), args.output)


def _with_threshold(net: "PolytopeNet", args: argparse.Namespace) -> "PolytopeNet":
    from polycarve.files.notes import note
    from polycarve.model.arguments import class_index

    if args.threshold is None:
        if args.positive is not None:
            raise PolycarveError("--positive only says what --threshold applies to. Add that.")
        return net
    if args.positive is not None:
        return net.with_cutoff(args.threshold, net.classes[class_index(net, args.positive)])
    if len(net.classes) != 2:
        raise PolycarveError(f"The model has {len(net.classes)} classes. Name one with --positive.")
    label = "+1" if net.classes == ("+1", "-1") else net.classes[1]  # as text, +1 sorts first
    note(f"The threshold is on the probability of {label!r}. Pass --positive for the other class.")
    return net.with_cutoff(args.threshold, label)


def _label(
    predictions: "Predictions", tables: "Iterable[ModelTable]"
) -> Iterator[tuple["pl.DataFrame", "Findings"]]:
    from polycarve.files.notes import Findings

    step = _OUTPUT_CELLS // predictions.width + 1
    for table in tables:
        for start in range(0, max(table.features.height, 1), step):
            carried = None if table.carried is None else table.carried.slice(start, step)
            frame = predictions.frame(table.features.slice(start, step), carried)
            yield frame, Findings() if start else table.findings


def _label_part(
    predictions: "Predictions", part: "TablePart[ModelTable]"
) -> list[tuple["pl.DataFrame", "Findings"]]:
    return list(_label(predictions, part.read()))


def _answers(
    predictions: "Predictions", stream: "TableStream[ModelTable]", scheduler: str | None
) -> Iterator[tuple["pl.DataFrame", "Findings"]]:
    # A file that cannot be split would come back from its worker all at once.
    if scheduler is None or len(stream.parts()) == 1:
        yield from _label(predictions, stream.tables(report=False))
        return
    from polycarve.large.cluster import connect, in_order_on

    with connect(scheduler) as client:
        for answers in in_order_on(client, partial(_label_part, predictions), stream.parts()):
            yield from answers


def _outputs(
    net: "PolytopeNet", stream: "TableStream[ModelTable]", args: argparse.Namespace
) -> Iterator["pl.DataFrame"]:
    from tqdm import tqdm

    from polycarve.files.notes import Findings, note
    from polycarve.files.predictions import Predictions

    name = str(args.output).lower().removesuffix(".gz")
    typed = name.endswith((".parquet", ".pq", ".parq", ".jsonl", ".ndjson"))
    predictions = Predictions(net, args.probabilities, args.rule, typed)
    findings, rows = Findings(), 0
    # A bar would break into the rows if both went to one terminal.
    shown = sys.stderr.isatty() and (args.output not in (None, "-") or not sys.stdout.isatty())
    total = stream.estimate_rows() if shown else None
    style = {"unit": " rows", "unit_scale": True, "delay": 1, "leave": False}
    with tqdm(total=total, disable=not shown, **style) as bar:
        for frame, found in _answers(predictions, stream, args.scheduler):
            findings += found
            yield frame
            rows += frame.height
            bar.update(frame.height)
    findings.report()
    if not rows:
        note(f"{stream.source.name} has no rows, so neither has the output.")
