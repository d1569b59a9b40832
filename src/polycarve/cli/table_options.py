"""The flags that say how to read a table, and the ways in which commands read one."""

import argparse
import os
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from polycarve.errors import PolycarveError
from polycarve.files.options import FILE_CHOICES, FileOptions
from polycarve.tables.options import CHOICES

if TYPE_CHECKING:
    from polycarve.files.matching import Labels
    from polycarve.files.model_table import ModelTable
    from polycarve.files.training import TrainingSource
    from polycarve.model.net import PolytopeNet


def add_table_options(
    parser: argparse.ArgumentParser, use: Literal["train", "score", "predict"]
) -> None:
    """Add the reading flags. The command adds the file's own positional argument.

    Every use gets the format flags (`--format`, `--sheet`, ...). "score" adds `--target` and
    `--weight`. "train" adds those and the flags that give columns a role or a type.
    """
    if use != "predict":
        add = parser.add_argument_group("columns").add_argument
        add("--target", metavar="COLUMN", help="the column to predict: classes or a number")
        add("--weight", metavar="COLUMN", help="a column of row weights")
    if use == "train":
        names: dict[str, Any] = {"metavar": "A,B", "action": "append"}
        add("--task", choices=CHOICES["task"], help="whether the target is classes or a number")
        add(
            "--group",
            metavar="COLUMN",
            help="rows that share it are held out together (default: a repeated identifier; "
            "or 'none')",
        )
        add("--time", metavar="COLUMN", help="hold out the latest rows, and not random ones")
        add("--drop", help="columns to leave out", **names)
        add("--columns", help="the only columns to learn from", **names)
        add("--categorical", help="columns to read as categories", **names)
        add("--numeric", help="columns to read as numbers; dates count days since 1970", **names)
        add("--dates", action="store_true", help="use all dates, as days since 1970")
        add(
            "--special",
            metavar="COLUMN=CODES",
            action="append",
            help="numbers that are codes and no amounts, as in age=-9,999 (default: those that "
            "are plain; or COLUMN=none, or none)",
        )
        add(
            "--ordered",
            metavar="COLUMN[=LEVELS]",
            action="append",
            help="a category whose levels have an order, as in size=S,M,L",
        )
    summary = "Each of these is worked out from the file, or remembered by the model, unless given."
    add = parser.add_argument_group("reading the table", summary).add_argument
    add(
        "--format", choices=FILE_CHOICES["format"], help="the format, whatever the file's extension"
    )
    add("--sheet", metavar="NAME", help="a workbook's sheet, by name or by number from 1")
    add("--encoding", metavar="NAME", help="such as utf-8, cp1252 or shift_jis")
    add("--separator", metavar="CHAR", help="what stands between cells; also 'tab' or 'space'")
    add("--quote", metavar="CHAR", help="what stands round cells, or 'none'")
    add("--header-row", type=int, metavar="N", help="the header's row, from 1")
    add("--no-header", dest="header_row", action="store_const", const=0, help="there is none")
    add("--empty-rows", choices=FILE_CHOICES["empty_rows"], help="rows of bare separators")
    add("--decimal", choices=CHOICES["decimal"], metavar="MARK", help="'.' or ','")
    add("--percent", choices=CHOICES["percent"], help="whether 12%% is 12 or 0.12")
    add("--date-order", choices=CHOICES["date_order"], help="whether day or month comes first")
    add("--case", choices=CHOICES["case"], help="whether Yes and yes are one level")
    add("--missing", metavar="WORD", action="append", help="one more word for a missing cell")
    add(
        "--not-missing", metavar="WORD", action="append", help="a word, such as NA, that is a level"
    )


def add_scheduler_option(parser: argparse.ArgumentParser) -> None:
    """Add the flag that sends the reading of the table to a cluster."""
    parser.add_argument(
        "--scheduler",
        metavar="ADDRESS",
        help="a Dask scheduler whose workers read the table; they must see it at the same path",
    )


def table_options(args: argparse.Namespace) -> FileOptions:
    """Return what the flags of `add_table_options` say."""
    return FileOptions(
        **{f.name: getattr(args, f.name) for f in fields(FileOptions) if f.name in args}
    )


def open_training(path: str, args: argparse.Namespace) -> "TrainingSource":
    """Open a table to learn from, to be read whole (`read`) or in pieces (`stream`)."""
    from polycarve.files.training import TrainingSource

    return TrainingSource(path, table_options(args))


def read_for_model(
    path: str, net: "PolytopeNet", args: argparse.Namespace, labels: "Labels" = "no"
) -> "ModelTable":
    """Read a whole table as the model's schema says, matching names and levels.

    `labels` is "no", "optional" or "required". They come from `--target`, or else from the column
    that the model was trained on; with "optional", a table without it gives `labels=None`. Where
    labels are read, rows with none are left out and counted. Otherwise rows match one for one.
    """
    from polycarve.files.matching import ModelSource

    return ModelSource(path, net, table_options(args), labels).read()


def check_output(output: str | None, *inputs: str | None) -> None:
    """Refuse an output that is one of the inputs under any name, or would join a folder of them.

    An output of None or `-` is standard output, and an input of `-` is standard input.
    """
    output = "/dev/stdout" if output in (None, "-") else str(output)
    target = Path(output).resolve()
    for path in filter(None, inputs):
        if os.path.isdir(path):
            read_later = ".parq" in target.name.lower() or ".pq" in target.name.lower()
            if read_later and target.is_relative_to(Path(path).resolve()):
                raise PolycarveError(
                    f"The output {output} is inside the input {path}. Move it out."
                )
        elif target.is_file() and (path == "-" or os.path.exists(path)):
            given = os.fstat(0) if path == "-" else os.stat(path)
            if os.path.samestat(given, target.stat()):
                raise PolycarveError(
                    f"The output {output} would overwrite an input. Choose another name."
                )
