"""`polycarve report`: write one page that a reviewer can read and print."""

import argparse
import os
import sys
from pathlib import Path

from polycarve.atomic import write_text
from polycarve.cli.measure_options import (
    add_measure_options,
    add_threshold_options,
    add_wording_options,
    read_wording,
    with_threshold,
)
from polycarve.cli.rules import read_model
from polycarve.cli.table_options import add_table_options, check_output, table_options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", help="the model file, or rule text")
    parser.add_argument(
        "file", help="the labelled table, a folder of Parquet files, or - for standard input"
    )
    add_page_options(parser, "report.html")
    parser.add_argument(
        "--show-rows",
        action="store_true",
        help="draw individual rows in the pictures (default: pool them)",
    )
    add_measure_options(parser)
    add_threshold_options(parser)
    add_wording_options(parser)
    add_table_options(parser, "score")


def add_page_options(parser: argparse.ArgumentParser, example: str) -> None:
    """Add the flags of a command that writes a page."""
    parser.add_argument(
        "-o", "--output", required=True, metavar=example, help="the page, or - for standard output"
    )
    parser.add_argument("--title", help="the page's heading (default: from the files' names)")


def publish(html: str, output: str) -> None:
    """Write a page to a file or to standard output."""
    if output == "-":
        sys.stdout.buffer.write(html.encode())
    else:
        write_text(output, html)
        print(f"Wrote {output}. Open it in a browser.")


def file_name(path: str) -> str:
    """Return a file's name for a heading. Its folder is nobody's business."""
    return (
        "standard input" if path == "-" else os.fsencode(Path(path).name).decode(errors="replace")
    )


def run(args: argparse.Namespace) -> None:
    from polycarve.report import report

    check_output(args.output, args.model, args.file, args.wording)
    net = with_threshold(read_model(args.model)[0], args.threshold, args.positive)
    page = report(
        net,
        args.file,
        costs=args.costs,
        wording=read_wording(args.wording),
        against=args.against,
        show_rows=args.show_rows,
        title=args.title or f"{file_name(args.model)} on {file_name(args.file)}",
        **vars(table_options(args)),
    )
    publish(page.html, args.output)
