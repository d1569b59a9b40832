"""`polycarve fit`: learn a model from a table, print it, and score it honestly."""

import argparse
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from polycarve.atomic import atomic_open
from polycarve.cli import note
from polycarve.cli.learner_options import add_learner_options, at_least, make_learner
from polycarve.cli.measure_options import add_costs_option
from polycarve.cli.table_options import (
    add_scheduler_option,
    add_table_options,
    check_output,
    open_training,
)
from polycarve.errors import PolycarveError
from polycarve.evaluation.costs import class_costs, cost_threshold
from polycarve.evaluation.held_out import LARGE, HeldOutScore, held_out_score
from polycarve.evaluation.splits import N_FOLDS
from polycarve.evaluation.steadiness import RESAMPLES, steadiness
from polycarve.evaluation.summary import positive_name
from polycarve.model.arguments import class_index
from polycarve.model.net import PolytopeNet
from polycarve.model.text import format_net
from polycarve.tables.schema import Level
from polycarve.tables.training import TrainingTable

if TYPE_CHECKING:
    from polycarve.large.source import LongTable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("file", help="the table, a folder of Parquet files, or - for standard input")
    add("-o", "--output", metavar="MODEL.json", help="where to save the model")
    add(
        "--folds",
        type=at_least(0),
        metavar="N",
        help=f"extra fits for the held-out score; 0 skips it (default: {N_FOLDS}, or one split "
        f"from {LARGE:,} different rows up)",
    )
    add(
        "--steadiness",
        type=at_least(1),
        nargs="?",
        const=RESAMPLES,
        metavar="N",
        help=f"also fit on N resamples (default: {RESAMPLES}), and show what returns",
    )
    add_costs_option(parser, "Sets the cheapest --threshold")
    add_scheduler_option(parser)
    add_learner_options(parser)
    add_table_options(parser, "train")


def run(args: argparse.Namespace) -> None:
    from polycarve.large.source import LONG, scan_table

    check_output(args.output, args.file, args.init)
    check_writable(args.output)
    if args.steadiness and args.scheduler is not None:
        raise PolycarveError("--steadiness draws from rows in memory. Leave out --scheduler.")
    source = open_training(args.file, args)
    if args.scheduler is not None or (source.estimate_rows() >= LONG and not args.steadiness):
        how = {"scheduler": args.scheduler, "n_jobs": args.n_jobs}
        _fit_long_table(scan_table(source, **how, verbose=_verbose(args)), args)
    else:
        fit_table(source.read(), args)
    if not args.output:
        note("The model was not saved. To keep it, add -o model.json.")


def fit_table(table: TrainingTable, args: argparse.Namespace) -> None:
    """Fit on all rows, save and print the model, then measure the fit on held-out rows."""
    learner = _learner(table, args)
    _publish(learner.fit(table).net_, f"all {table.rows:,} rows", learner, args)
    if args.folds != 0:
        try:
            _print_score(held_out_score(learner, table, folds=args.folds, costs=args.costs), args)
        except PolycarveError as error:
            print(f"\nNo held-out score. {error}")
    if args.steadiness:
        print(f"\n{steadiness(learner, table, resamples=args.steadiness)}")


def _fit_long_table(table: "LongTable", args: argparse.Namespace) -> None:
    """Fit in a few passes over a long table. A share of its rows is kept for the score."""
    from polycarve.large.holding import HeldBack

    learner, everything = _learner(table, args), f"all {table.rows:,} rows"
    if args.folds == 0:
        _publish(learner.fit(table).net_, everything, learner, args)
        return
    if args.folds and args.folds > 1:
        note(f"A streamed table is scored on one split, not on {args.folds} folds.")
    held_back = HeldBack(table, args.random_state)
    net = learner.fit(held_back).net_
    try:
        score = held_back.score(net, args.costs, _verbose(args))
    except PolycarveError as error:
        _publish(net, everything, learner, args)
        print(f"\nNo held-out score. {error}")
        return
    rows = f"{table.rows - score.rows:,} of {table.rows:,} rows"
    _publish(score.net or net, rows, learner, args)
    _print_score(score, args)


def _verbose(args: argparse.Namespace) -> bool | str:
    return "auto" if args.verbose is None else args.verbose


def _learner(table: "TrainingTable | LongTable", args: argparse.Namespace) -> Any:
    """Return the estimator that the flags describe, and say if it will predict a number."""
    learner = make_learner(args, [column.name for column in table.columns], table.classes)
    if args.costs is not None:
        _use_costs(learner, tuple(table.classes), args)
    if not table.classes and args.task != "regression":
        note(f"The target {table.target_name!r} is continuous, so the model predicts a number.")
    return learner


def _use_costs(learner: Any, classes: tuple[Level, ...], args: argparse.Namespace) -> None:
    """Set the cheapest threshold. Without `--positive`, a costlier class is the positive one."""
    if args.threshold is not None:
        raise PolycarveError("--costs sets the threshold. Give it or --threshold, not both.")
    if not classes:
        raise PolycarveError("--costs has no meaning for a target that is a number. Leave it out.")
    net = PolytopeNet((), classes)
    each = class_costs(net, args.costs)
    assert each is not None
    if args.positive is not None:
        net = replace(net, positive=class_index(net, args.positive))
    elif isinstance(args.costs, dict) and len(classes) == 2 and each[0] != each[1]:
        net = replace(net, positive=int(each.argmax()))
        learner.positive = classes[net.positive]
        if learner.monotonic_cst and net.positive == 0:  # they were given for the second class
            learner.monotonic_cst = {name: -sign for name, sign in learner.monotonic_cst.items()}
    learner.threshold = cost_threshold(net, args.costs)


def _print_score(score: HeldOutScore, args: argparse.Namespace) -> None:
    print(f"\n{score}", flush=True)
    if args.init is not None:
        print("This is too high if the rules of --init were made from the same rows.")


def _publish(net: PolytopeNet, rows: str, learner: Any, args: argparse.Namespace) -> None:
    """Save the model, if asked, and print it."""
    if args.output:
        net.save(args.output)
    print(format_net(net, brief=True))
    print(
        f"\nSize {net.size}, reading {len(net.used_columns):,} of {len(net.columns):,} columns, "
        f"fitted on {rows}.{f' Saved as {args.output}.' if args.output else ''}",
        flush=True,
    )
    if len(net.classes) == 2:
        given = learner.threshold and f", given from a probability of {learner.threshold:.4g} up"
        print(f"The positive class is {positive_name(net)}{given or ''}.", flush=True)


class _Writable(Exception):
    """Abandons a trial write."""


def check_writable(output: str | None) -> None:
    """Fail now, and not after a long fit, if the model could not be saved."""
    if output == "-":
        raise PolycarveError("The rules go to standard output. Give -o a file name for the model.")
    if output is not None and not Path(output).is_fifo():  # a trial would end a pipe's reader
        with suppress(_Writable), atomic_open(output):
            raise _Writable
