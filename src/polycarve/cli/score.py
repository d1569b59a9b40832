"""`polycarve score`: measure a model on a labelled table."""

import argparse

from polycarve.cli import note
from polycarve.cli.measures import class_table, summary
from polycarve.cli.table_options import add_scheduler_option, add_table_options, table_options
from polycarve.errors import PolycarveError
from polycarve.files.matching import ModelSource
from polycarve.large.cluster import file_parts
from polycarve.large.scoring import score_parts
from polycarve.learn.pool import ThreadPool
from polycarve.model.counts import with_support
from polycarve.model.loading import load
from polycarve.model.text import format_level, format_net
from polycarve.tables.fingerprint import digest


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", help="the model file")
    parser.add_argument(
        "file", help="the labelled table, a folder of Parquet files, or - for standard input"
    )
    parser.add_argument(
        "--rules", action="store_true", help="also print the rules, counted on this table"
    )
    add_scheduler_option(parser)
    add_table_options(parser, "score")


def run(args: argparse.Namespace) -> None:
    net = load(args.model)
    stream = ModelSource(args.file, net, table_options(args), "required").stream()
    with file_parts(stream.parts(), args.scheduler) as parts, ThreadPool(1, "auto") as crew:
        parts.say = crew.say
        score = score_parts(net, parts)
    tally = score.tally
    if not tally.weight:
        raise PolycarveError(f"{args.file} has no labelled rows with any weight. Give some.")
    if score.stray is not None:
        first = format_level(score.stray)
        if score.strays == tally.rows:
            known = ", ".join(map(format_level, net.classes[:12]))
            raise PolycarveError(
                f"No label in the column {stream.sample.target!r}, such as {first}, is a class of "
                f"the model ({known}). Name the right column with --target."
            )
        note(f"Labels that are no class, such as {first}, count as wrong: {score.strays:,}.")

    if args.rules:
        print(format_net(with_support(net, score.counts), brief=True), end="\n\n")
    print(f"Score on {tally.rows:,} {'weighted rows' if args.weight else 'rows'}:")
    print(summary(net.classes, [tally]), class_table(net.classes, tally), sep="\n\n")
    if net.training and net.training.fingerprint == digest(score.hashed):
        print("\nThese are the training rows, so expect a lower score on new ones.")
