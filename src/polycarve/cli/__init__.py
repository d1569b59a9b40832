"""The command line. Each command is a module with `add_arguments(parser)` and `run(args)`."""

import argparse
import io
import os
import signal
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module
from typing import NoReturn

from polycarve import __version__
from polycarve.errors import PolycarveError

COMMANDS = {
    "fit": "learn a scorecard, rules or a formula from a table",
    "predict": "give each row of a table its label or number, points and reasons",
    "score": "measure a model on a table: ranking, calibration, cut-offs, groups and drift",
    "rules": "print a model's rules, or build a model from rule text",
    "explain": "say why a row gets its label, and what would change it",
    "optimise": "find the cheapest row that gets a class, or a number in a range",
    "export": "write a model as SQL, source code, ONNX, a workbook, PMML or linear constraints",
    "plot": "draw a model to PNG or SVG",
    "report": "write one page that a reviewer can read and print",
    "tour": "write a page that tours a table's 2-D projections",
    "demo": "run the main job on a real data set",
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        """Leave out the usage, which would bury the message under twenty lines."""
        self.exit(2, f"{self.prog}: error: {message}\nSee: {self.prog} --help\n")


class _Terminated(KeyboardInterrupt):
    """SIGTERM, which unwinds as Ctrl-C does, so that drafts and temporary files are removed."""


def _terminate(*_: object) -> None:
    raise _Terminated


def _show_warning(message: Warning | str, *_: object, **__: object) -> None:
    # A `TableNote`'s own text names Python's parameters, and its argument the flags.
    note(str(message.args[0] if isinstance(message, UserWarning) and message.args else message))


def program() -> int:
    """Run as the process's own program, which alone may set signal handlers."""
    signal.signal(signal.SIGTERM, _terminate)
    return main()


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command and return the exit status."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # printed rules must read back on any system
        sys.stdout.reconfigure(encoding="utf-8")
    try:
        args = _parse(list(sys.argv[1:] if argv is None else argv))
        with warnings.catch_warnings():
            warnings.showwarning = _show_warning
            return import_module(f"polycarve.cli.{args.command}").run(args) or 0
    except BrokenPipeError:  # the reader, such as `head`, has all it wants
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (PolycarveError, OSError) as error:
        print(f"polycarve: error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt as stop:
        print("polycarve: interrupted.", file=sys.stderr)
        return 128 + (signal.SIGTERM if isinstance(stop, _Terminated) else signal.SIGINT)


def _parse(words: list[str]) -> argparse.Namespace:
    parser = _Parser(
        prog="polycarve", description="Turn a table into a few readable rules that are the model."
    )
    parser.add_argument("--version", action="version", version=f"polycarve {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary)
        if words[:1] == [name]:  # import only the command that runs
            import_module(f"polycarve.cli.{name}").add_arguments(command)
    return parser.parse_args(words or ["--help"])


def note(message: str) -> None:
    """Tell the user something, apart from the command's output."""
    print(f"polycarve: note: {message}", file=sys.stderr)
