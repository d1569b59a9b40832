"""`polycarve rules`: print a model's rules, or build a model from rule text."""

import argparse
import sys
from pathlib import Path

from polycarve.atomic import write_text
from polycarve.cli import note
from polycarve.cli.table_options import add_table_options, check_output, read_for_model
from polycarve.model.file.saving import MAX_BYTES
from polycarve.model.loading import from_bytes, is_model_file, read_bytes
from polycarve.model.net import PolytopeNet
from polycarve.model.text import format_net


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", help="a model file or rule text, or - for standard input")
    parser.add_argument(
        "-o", "--output", metavar="FILE", help="write a model (.json) or rule text (.txt)"
    )
    parser.add_argument(
        "--full",
        action="store_true",
        help="print every rule's number, every digit and level, and the details of unused columns",
    )
    parser.add_argument("--simplify", action="store_true", help="remove idle conditions and rules")
    parser.add_argument(
        "--data", metavar="TABLE", help="count each rule's support and precision on this table"
    )
    add_table_options(parser, "score")


def run(args: argparse.Namespace) -> None:
    check_output(args.output, args.model, args.data)
    net, text = read_model(args.model)
    if args.simplify:
        net = net.simplify()
    if args.data:
        table = read_for_model(args.data, net, args, labels="required")
        net = net.recount(table.features, table.labels, table.weights)
    if args.output in (None, "-"):
        print(net.rules(args.full))
    elif {".json": True, ".txt": False}.get(Path(args.output).suffix.lower(), bool(text)):
        net.save(args.output)
        note(f"Saved a model of size {net.size} as {args.output}.")
    else:
        # With every level listed, a misspelt one is caught when the edited text is read.
        write_text(args.output, format_net(net, args.full, levels=True) + "\n")


def read_model(path: str) -> tuple[PolytopeNet, str | None]:
    """Read a model file or rule text, and return the net with the text, if it was that."""
    data = sys.stdin.buffer.read(MAX_BYTES + 1) if path == "-" else read_bytes(path)
    net = from_bytes(data, path)
    return net, None if is_model_file(data, path) else data.decode()
