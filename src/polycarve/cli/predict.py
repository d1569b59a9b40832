"""`polycarve predict`: answer for each row of a table, a piece at a time."""

import argparse
import sys
from collections.abc import Iterable, Iterator
from functools import partial

import polars as pl
from tqdm import tqdm

from polycarve.cli import note
from polycarve.cli.measure_options import (
    add_costs_option,
    add_reason_options,
    add_threshold_options,
    read_wording,
    threshold_class,
)
from polycarve.cli.table_options import (
    add_scheduler_option,
    add_table_options,
    check_output,
    table_options,
)
from polycarve.errors import PolycarveError
from polycarve.evaluation.costs import cost_threshold
from polycarve.evaluation.predictions import Predictions
from polycarve.files.matching import ModelSource
from polycarve.files.model_table import ModelTable
from polycarve.files.stream import TablePart, TableStream
from polycarve.files.write import keeps_types, write_table
from polycarve.large.cluster import connect, in_order_on
from polycarve.model.loading import load
from polycarve.tables.notes import Findings

Answer = tuple[pl.DataFrame, Findings]  # some rows of the output, and what reading them counted
_OUTPUT_CELLS = 2_000_000  # at a time: a row may have a thousand probabilities


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the command's arguments."""
    add = parser.add_argument
    add("model", help="a model file or rule text")
    add("file", help="the table, a folder of Parquet files, or - for standard input")
    add("-o", "--output", help="a .csv, .tsv, .jsonl, .parquet or .xlsx file (default: print it)")
    add("--probabilities", action="store_true", help="add each class's probability")
    add("--points", action="store_true", help="add the points on the model's card")
    add(
        "--interval",
        type=float,
        nargs="?",
        const=0.9,
        metavar="SHARE",
        help="for a number, add bounds that hold this share of new rows (default: 0.9)",
    )
    add_reason_options(parser)
    add(
        "--rule",
        action="store_true",
        help="add the deciding rule (0 for 'otherwise'), or for a vote the rules that fired",
    )
    add(
        "--outside",
        action="store_true",
        help="mark the rows that are unlike the training rows, and name the columns at fault",
    )
    add("--keep", metavar="A,B", action="append", help="input columns to carry along")
    add("--keep-all", action="store_true", help="carry every input column along")
    add_threshold_options(parser)
    add_costs_option(parser, "Sets the cheapest --threshold")
    add_scheduler_option(parser)
    add_table_options(parser, "predict")


def run(args: argparse.Namespace) -> None:
    """Write one row for each row of the table, in its order."""
    check_output(args.output, args.model, args.file, args.wording)
    net, threshold = load(args.model), args.threshold
    if args.costs is not None:
        if threshold is not None or args.positive is not None:
            raise PolycarveError("--costs sets the threshold and its class. Give it alone.")
        threshold = cost_threshold(net, args.costs)
    predictions = Predictions(
        net,
        threshold=threshold,
        positive=threshold_class(net, threshold, args.positive),
        probabilities=args.probabilities,
        points=args.points,
        interval=args.interval,
        rule=args.rule,
        outside=args.outside,
        reasons=args.reasons,
        wording=read_wording(args.wording),
        against=args.against,
        typed=keeps_types(args.output),
    )
    carry = args.keep_all or args.keep or ()
    stream = ModelSource(args.file, net, table_options(args), carry=carry).stream()
    write_table(_outputs(predictions, stream, args), args.output)


def _label(predictions: Predictions, tables: Iterable[ModelTable]) -> Iterator[Answer]:
    step = _OUTPUT_CELLS // predictions.width + 1
    for table in tables:
        for start in range(0, max(table.features.height, 1), step):
            carried = None if table.carried is None else table.carried.slice(start, step)
            frame = predictions(table.features.slice(start, step), carried)
            yield frame, Findings() if start else table.findings


def _label_part(predictions: Predictions, part: TablePart[ModelTable]) -> list[Answer]:
    return list(_label(predictions, part.read()))


def _answers(
    predictions: Predictions, stream: TableStream[ModelTable], scheduler: str | None
) -> Iterator[Answer]:
    # A file that cannot be split would come back from its worker all at once.
    if scheduler is None or len(stream.parts()) == 1:
        yield from _label(predictions, stream.tables())
        return
    with connect(scheduler) as client:
        for answers in in_order_on(client, partial(_label_part, predictions), stream.parts()):
            yield from answers


def _outputs(
    predictions: Predictions, stream: TableStream[ModelTable], args: argparse.Namespace
) -> Iterator[pl.DataFrame]:
    findings, rows = Findings(), 0
    # A bar would break into the rows if both went to one terminal.
    shown = sys.stderr.isatty() and (args.output not in (None, "-") or not sys.stdout.isatty())
    total = stream.source.estimate_rows() if shown else None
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
