"""Runs the examples of a page. `python tests/manual.py [PAGE ...]` rewrites the output they show.

A page's blocks run in order, in one namespace and one empty folder:

- A `python` block is run. A `text` block right after it shows what it prints.
- In a `console` block each `$` line is run. The lines below it show what it prints, notes included.
- Output that is not shown is not checked. A line of `...` stands for any number of lines.
- A block with `title="NAME"` is written to that file.
- `<!-- not run -->` on the line before a block skips it. A block inside a comment is run unseen.
"""

import io
import platform
import re
import runpy
import shlex
import sys
import tempfile
import textwrap
import warnings
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import chdir, redirect_stderr, redirect_stdout
from difflib import SequenceMatcher
from functools import cache
from multiprocessing import get_context
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

import numpy as np

from polycarve.cli import main

ROOT = Path(__file__).resolve().parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
GAP = "..."
AVX_512 = re.compile("AVX512|X86_V4")  # as NumPy's versions name it
VERSION = re.compile(r"\b\d+\.\d+\.\d+\b")  # of an engine, which differs between machines
BLOCK = re.compile(
    r"^(?P<skip> *<!-- not run -->\n+)?(?P<indent> *)```(?P<language>\w+)(?P<options>.*)\n"
    r"(?P<body>(?:.*\n)*?) *```$",
    re.MULTILINE,
)
COMMAND = re.compile(r"^ *\$ (?P<words>(?:.*\\\n)*.*)\n(?P<body>(?:(?! *\$ ).*\n)*)", re.MULTILINE)


class Output(NamedTuple):
    """What an example printed, and the characters of the page that show it."""

    start: int
    end: int
    indent: str
    shown: list[str]
    printed: list[str]


def outputs(page: Path) -> list[Output]:
    """Run a page's examples, and return the outputs that it shows."""
    return _worker().submit(_outputs_in_empty_folder, page).result()


@cache
def _worker() -> ProcessPoolExecutor:
    """Start the process that runs the examples, with the instructions that most x86 chips share.

    Wider vectors add in another order, and that can steer a fit to another model.
    """
    variables = {"MPLBACKEND": "agg"}
    if platform.machine() == "x86_64":
        found = np.show_config("dicts")["SIMD Extensions"].get("found", [])
        variables |= {
            "NUMBA_CPU_NAME": "haswell",
            "NUMBA_CPU_FEATURES": "",
            "OPENBLAS_CORETYPE": "Haswell",
            "NPY_DISABLE_CPU_FEATURES": " ".join(filter(AVX_512.match, found)),
        }
    worker = ProcessPoolExecutor(1, get_context("spawn"))
    with patch.dict("os.environ", variables):
        worker.submit(int).result()  # the first task starts the process
    return worker


def _outputs_in_empty_folder(page: Path) -> list[Output]:
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        return list(_run_blocks(page))


def _run_blocks(page: Path) -> Iterator[Output]:
    text, namespace = page.read_text(encoding="utf-8"), {"__name__": "__main__"}

    def output(span: tuple[int, int], indent: str, printed: str) -> Output:
        shown = [line.removeprefix(indent) for line in text[slice(*span)].splitlines()]
        return Output(*span, indent, _trimmed(shown), _trimmed(printed.splitlines()))

    for block in BLOCK.finditer(text):
        body, indent = textwrap.dedent(block["body"]), block["indent"]
        if block["skip"]:
            continue
        if name := re.search(r'title="(.+)"', block["options"]):
            Path(name[1]).write_text(body, encoding="utf-8")
        elif block["language"] == "python":
            padding = "\n" * text.count("\n", 0, block.start("body"))  # for a traceback's lines
            with redirect_stdout(io.StringIO()) as printed:
                exec(compile(padding + body, str(page), "exec"), namespace)
            after = BLOCK.search(text, block.end())
            adjoins = after and not text[block.end() : after.start("indent")].strip()
            if adjoins and after["language"] == "text" and not after["options"]:
                yield output(after.span("body"), after["indent"], printed.getvalue())
        elif block["language"] == "console":
            for command in COMMAND.finditer(text, *block.span("body")):
                answer = _run(split(command["words"]), fails="error:" in command["body"])
                if command["body"].strip():
                    yield output(command.span("body"), indent, answer)


def split(command: str) -> list[str]:
    return shlex.split(command.replace("\\\n", ""), comments=True)


def _trimmed(lines: list[str]) -> list[str]:
    return "\n".join(line.rstrip() for line in lines).strip("\n").split("\n")


def _run(words: list[str], fails: bool) -> str:
    """Run a command in this process, which has compiled the kernels already."""
    written, status = io.BytesIO(), 0  # tables are written as bytes
    printed = io.TextIOWrapper(written, "utf-8", write_through=True)
    with redirect_stdout(printed), redirect_stderr(printed), warnings.catch_warnings():
        match words:
            case ["polycarve", *arguments]:
                status = main(arguments)
            case ["python", script, *arguments] if script.startswith("examples/"):
                folders = [str(ROOT / "examples"), *sys.path]
                with patch.multiple(sys, argv=[script, *arguments], path=folders):
                    runpy.run_path(str(ROOT / script), run_name="__main__")
            case ["cat", name]:
                print(Path(name).read_text(encoding="utf-8"))
            case ["head", "-n", count, name]:
                print(*Path(name).read_text(encoding="utf-8").splitlines()[: int(count)], sep="\n")
            case _:
                raise AssertionError(f"Put <!-- not run --> before the block of: {words}")
    answer = written.getvalue().decode()
    assert bool(status) == fails, f"{shlex.join(words)} gave {status}:\n{answer}"
    return answer


def excerpt(shown: list[str], printed: list[str]) -> list[str]:
    """Return the printed lines as the page should show them, with gaps where it has them."""
    pattern = "".join(
        "(?:.*\n)*?" if line == GAP else re.escape(VERSION.sub("", line)) + "\n" for line in shown
    )
    if re.fullmatch(pattern, VERSION.sub("", "\n".join(printed) + "\n")):
        return shown
    parts: list[list[str]] = [[]]
    for line in shown:
        if line == GAP:
            parts.append([])
        else:
            parts[-1].append(line)
    lines, end = [], 0
    for k, part in enumerate(parts):
        start = end
        if part:
            is_last = k == len(parts) - 1
            expected = len(printed) - len(part) if is_last else end
            start = _likest(part[0], printed, end, expected) if k else 0
            end = _likest(part[-1], printed, start, start + len(part) - 1) + 1
            end = len(printed) if is_last else end
        lines += [GAP] * bool(k) + printed[start:end]
    return lines


def _likest(line: str, printed: list[str], start: int, expected: int) -> int:
    """Find the line from `start` that is most like `line`, apart from its numbers."""

    def shape(text: str) -> str:
        return " ".join(re.sub(r"[\d.,]*\d", "0", text).split())

    def likeness(at: int) -> tuple[float, int]:
        ratio = SequenceMatcher(None, shape(line), shape(printed[at])).ratio()
        return ratio if ratio > 0.7 else 0, -abs(at - expected)

    return max(range(start, len(printed)), key=likeness, default=start)


def refresh(page: Path) -> bool:
    """Rewrite the outputs that a page shows, and say whether any changed."""
    text = before = page.read_text(encoding="utf-8")
    for one in reversed(outputs(page)):
        if (lines := excerpt(one.shown, one.printed)) != one.shown:
            body = "".join((one.indent + line).rstrip() + "\n" for line in lines)
            text = text[: one.start] + body + text[one.end :]
    if text != before:
        page.write_text(text, encoding="utf-8")
    return text != before


if __name__ == "__main__":
    failed = False
    for path in [Path(name).resolve() for name in sys.argv[1:]] or PAGES:
        try:
            if refresh(path):
                print(f"Rewrote {path}", flush=True)
        except (Exception, SystemExit):  # the other pages can still be refreshed
            failed = True
            print(f"An example of {path} failed:", flush=True)
            sys.excepthook(*sys.exc_info())
    sys.exit(failed)
