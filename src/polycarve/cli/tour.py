"""`polycarve tour`: write a page that tours a table's 2-D projections."""

import argparse

from polycarve.cli import note
from polycarve.cli.report import add_page_options, file_name, publish
from polycarve.cli.rules import read_model
from polycarve.cli.table_options import (
    add_table_options,
    check_output,
    open_training,
    read_for_model,
)
from polycarve.errors import PolycarveError

_COLUMN_FLAGS = ("task", "drop", "columns", "categorical", "numeric", "dates", "special", "ordered")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", help="the table, or - for standard input")
    parser.add_argument(
        "--model", help="a model file or rule text, whose planes and answers to add"
    )
    add_page_options(parser, "tour.html")
    parser.add_argument(
        "--max-rows",
        type=int,
        default=20_000,
        metavar="N",
        help="sample a table that has more rows (default: %(default)s)",
    )
    add_table_options(parser, "train")


def run(args: argparse.Namespace) -> None:
    from polycarve.report import tour

    check_output(args.output, args.file, args.model)
    options = {"max_rows": args.max_rows, "title": args.title or f"Tour of {file_name(args.file)}"}
    if args.model is None:
        training = open_training(args.file, args).read()
        page, rows = tour(training, **options), training.rows
    else:
        for flag in _COLUMN_FLAGS:
            if getattr(args, flag, None):
                raise PolycarveError(f"The model decides the columns. Leave out --{flag}.")
        net = read_model(args.model)[0]
        table = read_for_model(args.file, net, args, labels="optional")
        page, rows = tour(table.features, table.labels, net, **options), len(table.features)
    if rows > args.max_rows:
        note(f"The page shows a sample of {args.max_rows:,} of {rows:,} rows.")
    publish(page.html, args.output)
