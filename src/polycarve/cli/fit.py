"""`polycarve fit`: learn a model from a table, print it, and score it honestly."""

import argparse
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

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
from polycarve.files.training import TrainingSource
from polycarve.large.parts import LONG
from polycarve.model.arguments import class_index
from polycarve.model.net import PolytopeNet
from polycarve.model.text import format_level, format_net
from polycarve.tables.schema import Level
from polycarve.tables.training import TrainingTable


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
    check_output(args.output, args.file, args.init)
    check_writable(args.output)
    source = open_training(args.file, args)
    # Resamples are drawn from rows in memory.
    if args.scheduler is not None or (source.estimate_rows() >= LONG and not args.steadiness):
        fit_long_table(source, args)
    else:
        fit_table(source.read(), args)
    if not args.output:
        note("The model was not saved. To keep it, add -o model.json.")


def fit_table(table: TrainingTable, args: argparse.Namespace) -> None:
    """Fit on all rows, save and print the model, then measure the fit on held-out rows."""
    learner = _learner(args, [c.name for c in table.columns], table.classes, table.target_name)
    publish(learner.fit(table).net_, f"all {table.rows:,} rows", args.output)
    if args.folds != 0:
        try:
            _print_score(held_out_score(learner, table, folds=args.folds, costs=args.costs), args)
        except PolycarveError as error:
            print(f"\nNo held-out score. {error}")
    if args.steadiness:
        print(f"\n{steadiness(learner, table, resamples=args.steadiness)}")


def fit_long_table(source: TrainingSource, args: argparse.Namespace) -> None:
    """Fit in a few passes over a long table. A share of its rows is kept for the score."""
    raise NotImplementedError


def _learner(
    args: argparse.Namespace, columns: Sequence[str], classes: Sequence[Level], target: str | None
) -> Any:
    """Return the estimator that the flags describe, and say if it will predict a number."""
    if len(classes) == 1:
        raise PolycarveError(
            f"Every row has the label {format_level(classes[0])}, so there is nothing to learn. "
            "Give rows of at least two classes, or check --target."
        )
    learner = make_learner(args, columns, classes)
    if args.costs is not None:
        learner.set_params(**_cheapest_cutoff(args, classes))
    if not classes and args.task != "regression":
        note(f"The target {target!r} is continuous, so the model predicts a number.")
    return learner


def _cheapest_cutoff(args: argparse.Namespace, classes: Sequence[Level]) -> dict[str, Any]:
    """Return the estimator's options for `--costs`. The costlier class is the positive one."""
    if not classes:
        raise PolycarveError("--costs has no meaning for a number. Leave it out.")
    if args.threshold is not None:
        raise PolycarveError("--costs sets the threshold. Give it or --threshold, not both.")
    net = PolytopeNet((), tuple(classes))
    options = {}
    if isinstance(args.costs, dict) and len(classes) == 2:
        each = class_costs(net, args.costs)
        k = int(each.argmax()) if args.positive is None else class_index(net, args.positive)
        net, options["positive"] = replace(net, positive=k), classes[k]
    return {**options, "threshold": cost_threshold(net, args.costs)}


def _print_score(score: HeldOutScore, args: argparse.Namespace) -> None:
    print(f"\n{score}", flush=True)
    if args.init is not None:
        print("This is too high if the rules of --init were made from the same rows.")


def publish(net: PolytopeNet, rows: str, output: str | None) -> None:
    """Save the model, if asked, and print it."""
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
