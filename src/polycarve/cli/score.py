"""`polycarve score`: measure a model on a table."""

import argparse
import json

from polycarve.cli import note
from polycarve.cli.measure_options import (
    add_measure_options,
    add_threshold_options,
    with_threshold,
)
from polycarve.cli.table_options import add_scheduler_option, add_table_options, table_options
from polycarve.errors import PolycarveError
from polycarve.large.scoring import evaluate
from polycarve.model.loading import load
from polycarve.model.text import format_net


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", help="a model file or rule text")
    add("file", help="the table, a folder of Parquet files, or - for standard input")
    add_measure_options(parser)
    add_threshold_options(parser)
    add("--json", action="store_true", help="print every measure and table as JSON")
    add("--rules", action="store_true", help="also print the model, counted on this table")
    add_scheduler_option(parser)
    add_table_options(parser, "score")


def run(args: argparse.Namespace) -> None:
    net = with_threshold(load(args.model), args.threshold, args.positive)
    options = vars(table_options(args))
    result = evaluate(net, args.file, costs=args.costs, scheduler=args.scheduler, **options)
    if not result.labelled:
        lacking = f"{args.file} has no labels that the model knows of"
        if "drift" not in result.tables and not result.groups:
            raise PolycarveError(f"{lacking}. Name the column of labels with --target.")
        note(f"{lacking}, so only drift and shares are measured. See --target.")
    elif result.labelled < result.rows:
        unlabelled = result.rows - result.labelled
        note(f"Rows with no label count only toward drift and shares: {unlabelled:,}.")

    rules = format_net(result.net or net, brief=True) if args.rules else None
    if args.json:
        content = result.to_dict() | ({"rules": rules} if rules else {})
        print(json.dumps(content, indent=2, ensure_ascii=False))
        return
    print(*filter(None, (rules, str(result))), sep="\n\n")
    if result.origin == "training":
        print("\nThese are the training rows, so expect a lower score on new ones.")
