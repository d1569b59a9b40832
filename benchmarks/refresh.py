"""Run the benchmarks again, and put their tables into the pages. Use an idle machine.

A script's tables go, in order, between the lines `<!-- measured -->` and `<!-- end -->` of the page
with its name, or after the lines `<!-- measured: NAME -->` of docs/benchmarks.md. The README's
`<!-- headline -->` takes the first table of accuracy.py.
"""

import argparse
import re
import subprocess
import sys
from pathlib import Path

from polycarve.atomic import write_text

ROOT = Path(__file__).resolve().parents[1]
MAIN_PAGE = ROOT / "docs/benchmarks.md"
_TABLE = re.compile(r"(?:^\|.*\n)+", re.MULTILINE)


def places():
    """Return each script's page, and the marker of its blocks."""
    named = re.findall(r"^<!-- measured: (\w+) -->$", MAIN_PAGE.read_text("utf-8"), re.MULTILINE)
    found = {name: (MAIN_PAGE, f"measured: {name}") for name in named}
    return found | {p.stem: (p, "measured") for p in sorted(ROOT.glob("docs/benchmarks/*.md"))}


def run(name, data):
    """Run a script, show what it prints, and return its tables."""
    script = ROOT / "benchmarks" / f"{name}.py"
    command = [sys.executable, "-u", script]
    if data and '"--data"' in script.read_text("utf-8"):
        command += "--data", data
    printed = ""
    with subprocess.Popen(command, stdout=subprocess.PIPE, encoding="utf-8") as process:
        for line in process.stdout:
            print(line, end="", flush=True)
            printed += line
    if process.returncode:
        raise ValueError(f"{name}.py failed")
    return _TABLE.findall(printed)


def rewrite(page, marker, tables):
    """Put a table into each of the page's blocks that has this marker."""
    text = page.read_text("utf-8")
    block = rf"^<!-- {marker} -->\n(.*?)^<!-- end -->$"
    blocks = list(re.finditer(block, text, re.MULTILINE | re.DOTALL))
    if len(tables) != len(blocks):
        raise ValueError(f"{page.name} has {len(blocks)} blocks for {len(tables)} tables")
    for block, table in reversed(list(zip(blocks, tables, strict=True))):
        text = f"{text[: block.start(1)]}\n{table}\n{text[block.end(1) :]}"
    write_text(page, text)


def main():
    known = places()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"of {', '.join(known)}")
    parser.add_argument("--data", type=Path, metavar="FOLDER", help="for the scripts that take it")
    args = parser.parse_args()
    if unknown := set(args.names).difference(known):
        parser.error(f"there is no benchmark {min(unknown)!r}")
    failures = []
    for name in args.names or known:
        try:
            tables = run(name, args.data)
            rewrite(*known[name], tables)
            if name == "accuracy":
                rewrite(ROOT / "README.md", "headline", tables[:1])
        except ValueError as error:
            failures.append(f"Not refreshed: {error}.")
    sys.exit("\n".join(failures) or None)


if __name__ == "__main__":
    main()
