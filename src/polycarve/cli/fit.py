"""`polycarve fit`: learn rules from a table, print them, and score them honestly."""

import argparse
import warnings
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from polycarve.atomic import atomic_open
from polycarve.cli import note
from polycarve.cli.held_out import LARGE, PARTS, held_out_report, streamed_report
from polycarve.cli.learner_options import (
    add_learner_options,
    at_least,
    make_learner,
)
from polycarve.cli.table_options import (
    add_scheduler_option,
    add_table_options,
    check_output,
    open_training,
)
from polycarve.errors import PolycarveError
from polycarve.large.parts import LONG
from polycarve.model.net import PolytopeNet
from polycarve.model.text import format_net

if TYPE_CHECKING:
    from polycarve.files.training import TrainingSource
    from polycarve.tables.training import TrainingTable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "file", help="the table, a folder of Parquet files, or - for standard input"
    )
    parser.add_argument("-o", "--output", metavar="MODEL.json", help="where to save the model")
    parser.add_argument(
        "--folds",
        type=at_least(0),
        metavar="N",
        help=f"extra fits for the held-out score; 0 skips it (default: {PARTS}, or one split "
        f"from {LARGE:,} different rows up)",
    )
    add_scheduler_option(parser)
    add_learner_options(parser)
    add_table_options(parser, "train")


def run(args: argparse.Namespace) -> None:
    check_output(args.output, args.file, args.init)
    check_writable(args.output)
    source = open_training(args.file, args)
    if args.scheduler is not None or source.estimate_rows() >= LONG:
        fit_stream(source, args)
    else:
        fit_table(source.read(), args)
    if not args.output:
        note("The model was not saved. To keep it, add -o model.json.")


def fit_table(table: "TrainingTable", args: argparse.Namespace) -> None:
    """Fit on all rows, save and print the model, then measure the fit on held-out rows."""
    classes = table.labels.unique().sort().to_list()
    learner: Any = make_learner(args, table.features.columns, classes)
    learner.fit(table.features, table.labels, sample_weight=table.weights)
    net = with_file_facts(learner.net_, table.target, table.dates)
    publish(net, f"all {len(table.labels):,} rows", args.output)
    if args.folds != 0:
        with warnings.catch_warnings(action="ignore"):  # the first fit has said it all
            print("\n" + held_out_report(learner, table, net, args.folds))


def fit_stream(source: "TrainingSource", args: argparse.Namespace) -> None:
    """Fit in a few passes over a long table. A share of its rows is kept for the score."""
    from polycarve.large.cluster import file_parts
    from polycarve.large.holding import Holding
    from polycarve.large.source import Streamed
    from polycarve.learn.pool import ThreadPool

    if args.folds and args.folds > 1:
        note(f"A streamed table is scored on one split, not on {args.folds} folds.")
    verbose = "auto" if args.verbose is None else args.verbose
    stream, score = source.stream(), None
    pieces, target, dates = stream.parts(), stream.sample.target, stream.sample.dates
    del stream  # its sample takes tens of megabytes
    with (
        file_parts(pieces, args.scheduler, args.n_jobs) as parts,
        ThreadPool(args.n_jobs, verbose) as crew,
    ):
        parts.say = crew.say
        whole = Streamed(parts)
        holding = None if args.folds == 0 else Holding(whole, args.random_state % 2**32)
        learner = make_learner(args, [column.name for column in whole.columns], whole.classes)
        learner._fit_source(holding or whole, crew)
        net = learner.net_
        if holding:
            net, score = holding.judge(net)
    net = with_file_facts(net, target, dates)
    total = int(whole.class_rows.sum())
    rows = f"{total - score.rows:,} of" if score and score.rows else "all"
    publish(net, f"{rows} {total:,} rows", args.output)
    if score:
        print("\n" + streamed_report(learner, net, score))


def with_file_facts(net: PolytopeNet, target: str, dates: tuple[str, ...]) -> PolytopeNet:
    """Add what only the file knew: the label column's name, and which numbers are dates."""
    columns = tuple(replace(c, date=True) if c.name in dates else c for c in net.columns)
    training = net.training and replace(net.training, target=target)
    return replace(net, columns=columns, training=training)


def publish(net: PolytopeNet, rows: str, output: str | None) -> None:
    """Save the model, if asked, and print its rules."""
    if output:
        net.save(output)
    print(format_net(net, brief=True))
    print(
        f"\nSize {net.size}, reading {len(net.used_columns):,} of {len(net.columns):,} columns, "
        f"fitted on {rows}.{f' Saved as {output}.' if output else ''}",
        flush=True,
    )


class _Writable(Exception):
    """Abandons a trial write."""


def check_writable(output: str | None) -> None:
    """Fail now, and not after a long fit, if the model could not be saved."""
    if output == "-":
        raise PolycarveError("The rules go to standard output. Give -o a file name for the model.")
    if output is not None and not Path(output).is_fifo():  # a trial would end a pipe's reader
        with suppress(_Writable), atomic_open(output):
            raise _Writable
