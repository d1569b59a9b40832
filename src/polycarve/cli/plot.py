"""`polycarve plot`: draw a model to PNG or SVG."""

import argparse
from pathlib import Path
from typing import Any, NamedTuple

from polycarve.atomic import atomic_open
from polycarve.cli.column_values import wanted
from polycarve.cli.rules import read_model
from polycarve.cli.table_options import add_table_options, check_output, read_for_model
from polycarve.errors import PolycarveError
from polycarve.model.net import PolytopeNet


class _Kind(NamedTuple):
    """The flags that a kind of picture needs, those that it may take, and if it needs labels."""

    needed: tuple[str, ...] = ()
    optional: tuple[str, ...] = ()
    labels: bool = False


_KINDS = {
    "regions": _Kind(optional=("axes", "row", "pooled")),
    "shapes": _Kind(),
    "shape": _Kind(("shape",)),
    "rule": _Kind(("rule",), ("conditions", "pooled")),
    "counterfactual": _Kind(("file", "row"), ("axes", "to")),
    "calibration": _Kind(("file",), labels=True),
    "roc": _Kind(("file",), labels=True),
    "gains": _Kind(("file",), labels=True),
    "predicted": _Kind(("file",), ("pooled",), labels=True),
    "residuals": _Kind(("file",), ("pooled",), labels=True),
    "path": _Kind(),
    "network": _Kind(optional=("row",)),
    "cells": _Kind(),
}
_IMPLIED = {"shape": "shape", "rule": "rule", "to": "counterfactual"}  # kinds, by flag


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", help="the model file, or rule text")
    add("file", nargs="?", help="a table whose rows are drawn, or - for standard input")
    add("-o", "--output", required=True, metavar="PICTURE", help="a .png or .svg file")
    add("--kind", choices=_KINDS, help="what to draw (default: regions, or as the flags imply)")
    add("--shape", metavar="COLUMN", help="draw what this column does; --kind shapes draws all")
    add("--axes", nargs="+", metavar="COLUMN", help="the one or two columns to draw")
    add("--row", type=int, metavar="N", help="the row, from 0, to slice through, trace or change")
    add("--rule", type=int, metavar="N", help="draw this rule on the axes of its own planes")
    add("--conditions", type=int, nargs="+", metavar="N", help="which of its conditions, from 1")
    add("--to", metavar="WANTED", help="draw the least change that gives --row this class or range")
    add("--pooled", action="store_true", default=None, help="pool rows, so that none shows alone")
    add("--size", type=float, nargs=2, metavar=("W", "H"), help="in inches (default: 7 4.8)")
    add("--dpi", type=int, default=150, metavar="N", help="pixels an inch (default: %(default)s)")
    add_table_options(parser, "score")


def run(args: argparse.Namespace) -> None:
    from polycarve.plot import canvas

    kind = _check(args)
    ax = _draw(kind, read_model(args.model)[0], args)
    ax.figure.set_size_inches(args.size or ax.figure.get_size_inches())
    picture = canvas.render(ax, Path(args.output).suffix.lower()[1:], args.dpi)
    with atomic_open(args.output) as file:
        file.write(picture)
    print(f"Wrote {args.output}.")


def _check(args: argparse.Namespace) -> str:
    """Refuse flags that do not go together, and return the kind of picture."""
    check_output(args.output, args.model, args.file)
    if Path(args.output).suffix.lower() not in (".png", ".svg"):
        raise PolycarveError(f"Cannot tell the format of {args.output}. End it in .png or .svg.")
    if not all(3 <= side <= 30 for side in args.size or ()) or not 30 <= args.dpi <= 600:
        raise PolycarveError("Give a --size of 3 to 30 inches a side, and a --dpi of 30 to 600.")
    implied = (kind for flag, kind in _IMPLIED.items() if getattr(args, flag) is not None)
    kind = args.kind or next(implied, "regions")
    needed, optional, _ = _KINDS[kind]
    for flag in ("axes", "row", "shape", "rule", "conditions", "to", "pooled"):
        if getattr(args, flag) is not None and flag not in optional + needed:
            raise PolycarveError(f"--{flag} does not apply to a {kind} picture. Leave it out.")
    for flag in needed if args.row is None else (*needed, "file"):
        if getattr(args, flag) is None:
            what = "a table after the model" if flag == "file" else f"--{flag}"
            raise PolycarveError(f"This picture needs {what}. Add it.")
    return kind


def _read(net: PolytopeNet, args: argparse.Namespace, labels: Any) -> Any:
    """Read the table. --row counts the file's rows, so with it none may drop out unlabelled."""
    if args.row is None:
        return read_for_model(args.file, net, args, labels)
    every = read_for_model(args.file, net, args, "no")
    labelled = read_for_model(args.file, net, args, labels) if Path(args.file).is_file() else every
    return labelled if len(labelled.features) == len(every.features) else every


def _draw(kind: str, net: PolytopeNet, args: argparse.Namespace) -> Any:
    """Draw on a figure of its own, and return the axes, or the first of several."""
    from matplotlib.figure import Figure

    import polycarve
    from polycarve import plot
    from polycarve.plot.canvas import SIZE, detached_axes
    from polycarve.plot.rows import choose_row
    from polycarve.tables.encode import decode, encode

    X = y = weights = row = None
    if args.file is not None and kind != "path":
        table = _read(net, args, "required" if _KINDS[kind].labels else "optional")
        X, y, weights = table.features, table.labels, table.weights
    if args.row is not None:
        row = decode(net.columns, choose_row(net, args.row, encode(net.columns, X)))
    ax, pooled = detached_axes(args.size or SIZE), bool(args.pooled)
    match kind:
        case "regions":
            return plot.regions(net, X, y, columns=args.axes, row=args.row, pooled=pooled, ax=ax)
        case "shapes":
            return plot.shapes(net, X, figure=Figure()).axes[0]
        case "shape":
            return plot.shape(net, args.shape, X, ax=ax)
        case "rule":
            return plot.rule(net, args.rule, X, y, conditions=args.conditions, pooled=pooled, ax=ax)
        case "counterfactual":
            answer = polycarve.counterfactual(
                net, row, to=None if args.to is None else wanted(net, args.to)
            )
            return plot.counterfactual(net, row, answer, X, y, columns=args.axes, ax=ax)
        case "calibration" | "roc" | "gains":
            return getattr(plot, kind)(net, X, y, weights, ax=ax)
        case "predicted" | "residuals":
            return getattr(plot, kind)(net, X, y, pooled=pooled, ax=ax)
        case "path":
            return plot.path(net, ax=ax)
        case "network":
            return plot.network(net, row, ax=ax)
        case _:
            return plot.cells(net, X=X, y=y, ax=ax)
